export * from "./agent-chat/argv.js";
export { agentChatEnv, assertInstalledHeadless, callerEnv, installedProfilesDir } from "./agent-chat/environment.js";
export { type AgentChatCall, observeAgentChatCalls } from "./agent-chat/observers.js";
export * from "./agent-chat/roster.js";
export * from "./agent-chat/verbs.js";
export * from "./brief/index.js";
export { execSafe, execSafeAsync, minimalEnv, resolveBinaryPath } from "./exec.js";
export {
  type AgentRecord,
  type AgentRole,
  type AnswersPage,
  ASK_LABEL_PATTERN,
  type AskRequest,
  CALLER_IDENTITY_VARS,
  type DispatchRequest,
  type DispatchResult,
  type LaunchedBy,
  type MessageOptions,
  type ParkOptions,
  PEER_NAME_PATTERN,
  type RetireOptions,
  type RetireResult,
  type ServiceAnswer,
  type SpawnAsCallerRequest,
  type SpawnPlacement,
  TASK_ID_PATTERN,
  type WakeSource,
} from "./generated/agent-chat.js";
export {
  BrokerUnavailableError,
  DispatchError,
  DispatchTimeoutError,
  ExecAbortedError,
  ExecError,
  ExecTimeoutError,
  PrefixLintError,
  ResumeError,
} from "./generated/errors.js";
export type { SafeExecResult } from "./generated/exec.js";
export type { AgentRow } from "./generated/roster.js";
