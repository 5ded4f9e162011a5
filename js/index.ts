export * from "./brief/index.js";
export { execSafe, execSafeAsync, minimalEnv, resolveBinaryPath } from "./exec.js";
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
