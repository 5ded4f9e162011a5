import type { Grant, ResolvedLimits } from "../generated/limits.js";
import { callWithTape, epochMs } from "./tape.js";

/** How much of a pool's five-hour window is used. */
export interface FiveHourReading {
  /** The percentage used. */
  fiveHour: number;
  /** When the window ends. */
  resetsAt: Date;
}

/** A request to the owner to raise a pool's ceiling until its window ends. */
export interface LiftQuestion {
  /** The pool. */
  pool: string;
  /** The window's `liftKey`. Add it to `asked` once the question is sent. */
  key: string;
  /** When the window ends. */
  resetsAt: Date;
  /** The ceiling asked for. */
  liftTo: number;
  /** The question in words. */
  text: string;
}

/** The owner's answer to a lift question. */
export interface LiftAnswer {
  /** The id under which the question was sent. */
  questionId: string;
  /** Only `"yes"` grants anything. */
  answer: "yes" | "no";
}

/**
 * Names one window of one pool, so that the owner is asked about it once.
 * @throws RangeError for an Invalid Date.
 */
export function liftKey(pool: string, resetsAt: Date): string {
  return callWithTape("liftKey", [windowOf(pool, resetsAt)]);
}

/** The question to ask when a pool has reached its ceiling and has a higher lift, or `null` if there is none to ask. */
export function liftQuestion(input: {
  /** The pool's limits now. */
  limits: ResolvedLimits;
  /** Its usage now. */
  reading: FiveHourReading;
  /** The keys of the windows already asked about. It is not changed. */
  asked: ReadonlySet<string>;
}): LiftQuestion | null {
  const { limits, reading, asked } = input ?? {};
  if (typeof asked?.has !== "function") throw new TypeError("invalid input: asked: expected a Set");
  const window = windowOf(limits?.pool, reading?.resetsAt);
  // `asked` only grows, so no more than this window's key crosses.
  const keys = window.resetsAt === undefined ? [] : [callWithTape<string>("liftKey", [window])];
  const question = callWithTape<Pick<LiftQuestion, "key" | "liftTo" | "text"> | null>("liftQuestion", [
    window,
    { ceiling_five_hour: limits?.ceiling_five_hour, lift: limits?.lift ?? undefined },
    reading?.fiveHour,
    keys.filter((key) => asked.has(key)),
  ]);
  if (question === null) return null;
  const { key, liftTo, text } = question;
  return { pool: limits.pool, key, resetsAt: reading.resetsAt, liftTo, text };
}

/** The grant that a yes gives, lasting until the window ends, or `null` for any other answer. */
export function grantFromAnswer(question: LiftQuestion, answer: LiftAnswer): Grant | null {
  const reply = { questionId: answer?.questionId, answer: answer?.answer };
  return callWithTape("grantFromAnswer", [windowOf(question?.pool, question?.resetsAt), question?.liftTo, reply]);
}

/** `UsageWindow` of src/limits/lift.rs. */
function windowOf(pool: string, resetsAt: Date): { pool: string; resetsAt: string | undefined } {
  const time = epochMs(resetsAt);
  return { pool, resetsAt: Number.isNaN(time) ? undefined : new Date(time).toISOString() };
}
