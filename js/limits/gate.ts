// The spend gate. Rust judges every value, so one that is wrong crosses as it is and closes the gate there.
import type { Admission, GateRefusal, ParsedLimits } from "../generated/limits.js";
import { type ResolveInput, spawnOf } from "./block.js";
import { callWithTape, epochMs, isMap, optionalEpochMs } from "./tape.js";

/** How much of an account was used at one moment. A run's `reading` is one. */
export interface UsageReading {
  /** The percentage of the five-hour window. */
  fiveHour: number;
  /** The percentage of the seven-day window. Without it the gate is closed. */
  sevenDay?: number | undefined;
  /** When it was read. */
  at: Date;
  /** When the five-hour window ends. */
  resetsAt?: Date | undefined;
}

/** What you know of one pool's use. */
export interface PoolUsage {
  /** The latest reading. Without one the gate is closed. */
  reading?: UsageReading | undefined;
  /** The dispatches on this pool that the reading does not show yet. Each is charged its expected cost. Default 0. */
  started?: number | undefined;
  /** When a person last worked on the account. Without it, they count as present on a `human_uses` pool. */
  humanActiveAt?: Date | undefined;
  /** The seven-day points spent today. Needed if `per_day_points` is set. */
  spentToday?: number | undefined;
  /** The seven-day points spent in this run of the seat. Needed if `per_run_points` is set. */
  spentThisRun?: number | undefined;
  /** When the five-hour window ends. A grant that lasts longer does nothing. Defaults to the reading's `resetsAt`. */
  fiveHourResetsAt?: Date | undefined;
  /** The age past which a reading closes the gate. Default 900,000, which is 15 minutes. */
  maxReadingAgeMs?: number | undefined;
}

/** The dispatch that asks to start, and its pool's use. */
export interface AdmitInput extends Omit<ResolveInput, "fiveHourResetsAt">, PoolUsage {}

/** The dispatch that asks for a pool. A key of `PoolUsage` here counts for each pool that lacks its own. */
export interface PickPoolInput extends Omit<AdmitInput, "pool" | "reading"> {
  /** The pools to choose from, each with its use. */
  usage: Readonly<Record<string, PoolUsage | undefined>> | ReadonlyMap<string, PoolUsage | undefined>;
}

/** Whether a dispatch may start. */
export type AdmitResult = ({ open: true } & Admission) | ({ open: false } & GateRefusal);

/** The pool that should pay, if any may. `refused` says why each closed pool was passed over. */
export type PickPoolResult =
  | ({ open: true; pool: string; refused: Record<string, GateRefusal> } & Admission)
  | { open: false; refused: Record<string, GateRefusal> };

/** Whether one more dispatch may start on a pool. Whatever is unknown closes the gate. It reads no usage and no file. */
export function admit(parsed: ParsedLimits, input: AdmitInput): AdmitResult {
  type Verdict = { admission?: Admission; refusal: GateRefusal };
  const { admission, refusal } = callWithTape<Verdict>("admit", [parsed, spawnOf(input), input?.pool, usageOf(input)]);
  return admission ? { open: true, ...admission } : { open: false, ...refusal };
}

/**
 * Of the pools in `usage` that `admit` opens with `pick_margin_five_hour` in hand, the first with the most seven-day headroom.
 * @throws TypeError unless `usage` is a plain object or a `Map`.
 */
export function pickPool(parsed: ParsedLimits, input: PickPoolInput): PickPoolResult {
  type Choice = { picked?: Admission; refused: Record<string, GateRefusal> };
  const candidates = entriesOf(input?.usage).map(([pool, own]) => [pool, usageOf(own, input)]);
  const { picked, refused } = callWithTape<Choice>("pickPool", [candidates, parsed, spawnOf(input)]);
  return picked ? { open: true, pool: picked.limits.pool, ...picked, refused } : { open: false, refused };
}

function entriesOf(usage: PickPoolInput["usage"]): [string, PoolUsage | undefined][] {
  // A Map from another realm would fail `instanceof`.
  if (Object.prototype.toString.call(usage) === "[object Map]") return [...(usage as Map<string, PoolUsage>)];
  if (isMap(usage)) return Object.entries(usage as Record<string, PoolUsage>);
  throw new TypeError("pickPool: usage must be an object or a Map with one key for each pool");
}

function usageOf(own: PoolUsage | undefined, shared?: PoolUsage): object {
  const given = <Key extends keyof PoolUsage>(key: Key) => (own?.[key] === undefined ? shared?.[key] : own[key]);
  const maxAge = given("maxReadingAgeMs");
  return {
    reading: readingOf(own?.reading ?? undefined),
    started: given("started"),
    humanActiveAt: optionalEpochMs(given("humanActiveAt")),
    spentToday: given("spentToday"),
    spentThisRun: given("spentThisRun"),
    fiveHourResetsAt: optionalEpochMs(given("fiveHourResetsAt")),
    // Only finite numbers cross.
    maxReadingAgeMs: maxAge === Number.POSITIVE_INFINITY ? Number.MAX_VALUE : maxAge,
  };
}

function readingOf(reading: UsageReading | undefined): unknown {
  if (typeof reading !== "object") return reading;
  const { fiveHour, sevenDay, at, resetsAt } = reading;
  return { fiveHour, sevenDay, at: epochMs(at), resetsAt: optionalEpochMs(resetsAt) };
}
