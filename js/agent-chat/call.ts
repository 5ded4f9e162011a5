import type { Callback } from "../addon.js";
import type { Notice } from "../generated/agent-chat.js";
import type { AgentRow } from "../generated/roster.js";
import { awaitJob, type Job } from "../job.js";
import { beginRun, type EndOfRun } from "./observers.js";
import { type RosterOffer, takeRows } from "./rows.js";

type PackedAnswer = [value: string, rows: RosterOffer | null];

/** Takes any number of notices, then one answer. */
export type Listener = Callback<string | PackedAnswer>;

export interface Answer<T> {
  value: T;
  rows: AgentRow[];
}

let hasWarned = false;

/** Starts a native call and waits for its answer. If `runsAtOnce`, observers see its first run begin before this returns. */
export async function awaitCall<T>(
  start: (aborted: boolean, listener: Listener) => Job,
  signal: AbortSignal | undefined,
  { runsAtOnce = false, rowsOf = takeRows } = {},
): Promise<Answer<T>> {
  let endOfRun: EndOfRun | undefined;
  const hear = (notice: Notice): void => {
    if (notice.type === "began") endOfRun = beginRun();
    else if (notice.type === "ended") endOfRun?.(notice.verb, notice.outcome);
    else if (!hasWarned) {
      hasWarned = true;
      process.emitWarning(notice.message, { code: "AGENT_DISPATCH_TEXT_IN_ARGV" });
    }
  };
  const [value, rows] = await awaitJob<PackedAnswer>((aborted, done) => {
    const job = start(aborted, (failure, message) =>
      typeof message === "string" ? hear(JSON.parse(message)) : done(failure, message),
    );
    if (runsAtOnce) endOfRun = beginRun();
    return job;
  }, signal);
  return { value: JSON.parse(value), rows: rows === null ? [] : await rowsOf(rows) };
}
