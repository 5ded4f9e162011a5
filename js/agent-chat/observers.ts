import type { CallOutcome } from "../generated/agent-chat.js";
import { checkFunction, checkOptions } from "../options.js";

/** One run of the CLI. It holds no arguments and no output, so it is safe to log. */
export interface AgentChatCall {
  /** Such as `agent ls` or `ask`. A message is `debug`. */
  verb: string;
  /** How long it took, by the observer's clock. */
  ms: number;
  /** `ok` for exit 0, `refused` for any other exit, `timeout` for the deadline, and otherwise `error`. */
  outcome: CallOutcome;
}

/** Reports the end of a run to the observers that saw it begin. */
export type EndOfRun = (verb: string, outcome: CallOutcome) => void;

const observers = new Set<{ report: (call: AgentChatCall) => void; now: () => number }>();

/**
 * Calls `report` once for each run of the CLI, before the verb settles, until the returned function is called.
 * What `report` or `now` throws is ignored.
 */
export function observeAgentChatCalls(
  report: (call: AgentChatCall) => void,
  options?: { now?: (() => number) | undefined },
): () => void {
  checkFunction(report, TypeError, "report");
  const observer = { report, now: checkOptions(options, TypeError, ["now"]).now ?? Date.now };
  observers.add(observer);
  return () => void observers.delete(observer);
}

export function beginRun(): EndOfRun {
  const watching = [...observers].map(({ report, now }) => ({ report, now, began: ignoringErrors(now) }));
  return (verb, outcome) => {
    for (const { report, now, began } of watching) {
      if (began === undefined) continue;
      // An async reporter's rejection would otherwise end the process.
      ignoringErrors(() => Promise.resolve(report({ verb, ms: now() - began, outcome })).catch(() => {}));
    }
  };
}

function ignoringErrors<T>(call: () => T): T | undefined {
  try {
    return call();
  } catch {
    return undefined;
  }
}
