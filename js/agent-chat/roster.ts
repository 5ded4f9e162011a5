import { addon } from "../addon.js";
import { type AgentRow, unpackRows } from "../generated/roster.js";

/** The roster with its retired agents. */
export interface AgentLineage {
  /** Every agent, in the CLI's order. */
  rows: AgentRow[];
  /** `false` if the CLI is too old to list retired agents, so that they are missing. */
  complete: boolean;
}

/** Reads the output of `agent ls --json`. Malformed rows are skipped, and unknown or mistyped optional fields dropped. */
export function parseAgentRows(stdout: string): AgentRow[] {
  const text = typeof stdout === "string" && !stdout.isWellFormed() ? escapeLoneSurrogates(stdout) : stdout;
  return unpackRows(addon().parseAgentRows(text));
}

/** UTF-8 cannot carry a lone surrogate to Rust, but its JSON escape can. One that follows a backslash stays invalid. */
const escapeLoneSurrogates = (json: string): string =>
  json.replace(/\\.|(\p{Cs})/gsu, (match, lone?: string) => (lone ? JSON.stringify(lone).slice(1, -1) : match));

/** Whether `messageAgent` can reach this agent now. One that has exited needs `resumeAgent`. */
export function receivesMessages(row: Pick<AgentRow, "presence"> & Partial<AgentRow>): boolean {
  return addon().receivesMessages(row.presence);
}
