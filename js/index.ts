export * from "./brief/index.js";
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
