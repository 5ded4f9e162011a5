export {
  AgentCliMissingError,
  AgentFailedError,
  AgentInvalidArgumentError,
  AgentNoOutputError,
  AgentRunError,
  AgentTimeoutError,
  type FailureKind,
} from "./generated/errors.js";
export type {
  AgentUsage,
  Capabilities,
  Effort,
  HarnessConfig,
  HarnessStatus,
  Held,
  McpServer,
  OperationKind,
  PermissionDenial,
  ProviderName,
  Reading,
  RevertMode,
  SettingsMode,
  SourceDescriptor,
  SourceKind,
  SubagentSpec,
  Support,
} from "./generated/harness.js";
export * from "./harness/create.js";
export type * from "./harness/types.js";
export * from "./policy.js";
export * from "./prompts.js";
