// Generated from Rust by `npm run generate`. Do not edit.
import { addon } from "../addon.js";
import type { AgentUsage } from "./harness.js";

/**
 * Why an agent run failed.
 */
export type FailureKind =
  | "timeout"
  | "stalled"
  | "aborted"
  | "auth"
  | "rate_limit"
  | "api"
  | "refusal"
  | "max_turns"
  | "max_budget"
  | "limit"
  | "no_output"
  | "invalid_output"
  | "scope"
  | "cli";

/** Bad input, a refusal from agent-chat, or a CLI that did not start. */
export class DispatchError extends Error {
  override name = "DispatchError";
  /** The broker's refusal code, such as `machine_hold`, or one of the client's own, such as `name_held`. */
  declare readonly code?: string;
  /** Whether the broker said that the same request may succeed later. */
  declare readonly retryable?: boolean;
}

/** The broker got nothing, so a retry is safe. */
export class BrokerUnavailableError extends DispatchError {
  override name = "BrokerUnavailableError";
}

/** The outcome is unknown: the broker may have acted. Read the roster before trying again. */
export class DispatchTimeoutError extends DispatchError {
  override name = "DispatchTimeoutError";
}

/** A program could not be started, was killed, or printed more than the cap. */
export class ExecError extends Error {
  override name = "ExecError";
}

/** The deadline passed. The program may already have acted. */
export class ExecTimeoutError extends ExecError {
  override name = "ExecTimeoutError";
}

/** The caller's signal aborted the call. */
export class ExecAbortedError extends ExecError {
  override name = "ExecAbortedError";
}

/** `resumeArgs` was given a bad session id or message. */
export class ResumeError extends Error {
  override name = "ResumeError";
}

/** A stable prefix holds text that changes between agents. */
export class PrefixLintError extends Error {
  override name = "PrefixLintError";
  /** What was found, and where. */
  declare readonly violations: { section: string; rule: string; match: string }[];
  constructor(violations: Readonly<PrefixLintError["violations"]>) {
    super(addon().prefixLintMessage(violations));
    this.violations = violations as PrefixLintError["violations"];
  }
}

/** A limits or grants file, or the block in it, cannot be used. */
export class LimitsConfigError extends Error {
  override name = "LimitsConfigError";
}

/** The file is readable but has no block under the given key. */
export class LimitsBlockMissingError extends LimitsConfigError {}

/** The base of every error from `./run` and `./harness`. Messages never hold prompts, model text or file contents. */
export class AgentRunError extends Error {
  override name = "AgentRunError";
  /** Why it failed. */
  declare readonly kind: FailureKind | "invalid_argument";
  /** The CLI's estimate of what the run had cost, if it reported one. */
  declare readonly costUsd?: number;
  /** The tokens that the run had used, if the CLI reported them. */
  declare readonly usage?: AgentUsage;
  /** The CLI's id for the run, if it had one. */
  declare readonly sessionId?: string;
  /** For a `rate_limit` or `limit` failure, when the window that is used up resets. */
  declare readonly retryAt?: Date;
}

/** A bad argument, option or schema. Nothing was started. */
export class AgentInvalidArgumentError extends AgentRunError {
  override name = "AgentInvalidArgumentError";
  /** Always `invalid_argument`. */
  override readonly kind = "invalid_argument";
}

/** There is no usable agent CLI. */
export class AgentCliMissingError extends AgentRunError {
  override name = "AgentCliMissingError";
  /** Always `cli`. */
  override readonly kind = "cli";
}

/** The run passed its deadline and was ended. */
export class AgentTimeoutError extends AgentRunError {
  override name = "AgentTimeoutError";
  /** Always `timeout`. */
  declare readonly kind: "timeout";
  /** The deadline that passed. */
  declare readonly timeoutMs: number;
  /** The end of what the CLI wrote to stderr. */
  declare readonly stderr: string;
}

/** The run ended without a valid answer. */
export class AgentFailedError extends AgentRunError {
  override name = "AgentFailedError";
  /** Why it failed. */
  declare readonly kind: FailureKind;
  /** The CLI's exit status, if it had exited by itself. */
  declare readonly exitStatus?: number;
  /** The CLI's own name for the ending, such as `error_max_turns`. */
  declare readonly subtype?: string;
  /** The end of what the CLI wrote to stderr. */
  declare readonly stderr: string;
}

/** The run succeeded but gave no structured output. */
export class AgentNoOutputError extends AgentRunError {
  override name = "AgentNoOutputError";
  /** Always `no_output`. */
  declare readonly kind: "no_output";
  /** The CLI's own name for the ending. */
  declare readonly subtype?: string;
  /** The tool calls that were refused. */
  declare readonly permissionDenials: { tool: string; input: unknown }[];
}
