import type { PolicyOptions, ToolCall, Verdict } from "./generated/policy.js";
import { homeFolder } from "./host.js";
import { native } from "./native.js";

export type { Changes } from "./generated/changes.js";
export type { PolicyOptions, ToolCall, ToolIntent, Verdict } from "./generated/policy.js";

interface Addon {
  denialReason(options: PolicyOptions, call: ToolCall, hostCwd: string, home: string | undefined): string | null;
}

/**
 * Judges one tool call by the policy that runs use. It looks at the file system as it is now, and runs nothing.
 *
 * @throws `AgentInvalidArgumentError` for a bad option, or an input that is not JSON data. An input of the wrong shape
 * is a denial.
 */
export function judgeToolCall(options: PolicyOptions, call: ToolCall): Verdict {
  const reason = native<Addon>().denialReason(options, call, process.cwd(), homeFolder());
  return reason === null ? { allow: true } : { allow: false, reason };
}
