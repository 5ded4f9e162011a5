import { addon } from "./addon.js";
import type { PolicyOptions, ToolCall, Verdict } from "./generated/policy.js";
import { homeFolder, hostFolder } from "./host.js";

export type { Changes } from "./generated/changes.js";
export type { PolicyOptions, ToolCall, ToolIntent, Verdict } from "./generated/policy.js";

/**
 * Judges one tool call by the policy that runs use. It looks at the file system as it is now, and runs nothing.
 *
 * @throws `AgentInvalidArgumentError` for a bad option, or an input that is not JSON data. An input of the wrong shape
 * is a denial.
 */
export function judgeToolCall(options: PolicyOptions, call: ToolCall): Verdict {
  const reason = addon().denialReason(options, call, hostFolder(), homeFolder());
  return reason === null ? { allow: true } : { allow: false, reason };
}
