// Parsing, resolving and checking a block. Nothing is remembered between calls: each looks up what it needs afresh.
import type {
  Grant,
  LimitsBlock,
  LimitsFinding,
  LimitsOverride,
  ParsedLimits,
  ResolvedCapacity,
  ResolvedPace,
  ResolvedShepherd,
  ResolveResult,
  StrictFinding,
} from "../generated/limits.js";
import { Layout } from "../generated/limits-tape.js";
import { callWithTape, epochMs, fitsOnTape, isMap, optionalEpochMs } from "./tape.js";

/** The spawn to find limits for. */
export interface ResolveInput {
  /** The pool that would pay. */
  pool: string;
  /** The agent's profile. One that the block does not mention adds nothing. */
  profile?: string | undefined;
  /** The seat that starts it. One that the block does not mention adds nothing. */
  seat?: string | undefined;
  /** The moment of the spawn. */
  now: Date;
  /** Grants, as from `readGrants`. Invalid ones are skipped. */
  grants?: readonly Grant[] | undefined;
  /** The ids of the questions that the owner is known to have answered. A grant for any other does nothing. */
  answeredQuestions?: ReadonlySet<string> | undefined;
  /** When the pool's five-hour window ends. A grant that lasts longer does nothing. Defaults to five hours from `now`. */
  fiveHourResetsAt?: Date | undefined;
}

/** What to check a block against. */
export interface CheckOptions {
  /** The moment at which overrides count as expired. */
  now: Date;
  /** The config folders that exist. If given, a pool with any other is a finding. */
  knownConfigDirs?: readonly string[] | undefined;
  /** The profiles that exist. If given, a mention of any other is a finding. */
  knownProfiles?: readonly string[] | undefined;
  /** Gives each finding a `severity`, and adds the slips that leave a block valid but change what it means. */
  strict?: boolean | undefined;
}

/**
 * Validates a limits block. A fault in one pool, profile, seat, override or section affects that entry alone.
 * @throws LimitsConfigError for any other fault.
 */
export function parseLimits(raw: unknown): ParsedLimits {
  return callWithTape("parseLimits", [raw]);
}

/** The limits for one spawn, or the reason that it has none. To decide whether it may start, call `admit`. */
export function resolveLimits(parsed: ParsedLimits, input: ResolveInput): ResolveResult {
  const { defaults, pools, profiles, seats, overrides } = blockOf(parsed);
  const spawn = spawnOf(input);
  const { profile, seat } = spawn;
  const pool = input?.pool;
  // Rust would give the same answer for the whole block. Sending only what bears on this spawn is far quicker.
  return callWithTape("resolveLimits", [
    pool,
    spawn,
    optionalEpochMs(input?.fiveHourResetsAt),
    defaults,
    entryOf(pools, pool),
    entryOf(parsed.closedPools, pool),
    entryOf(profiles, profile),
    entryOf(parsed.closedProfiles, profile),
    entryOf(seats, seat),
    entryOf(parsed.closedSeats, seat),
    withoutOtherPools(overrides, pool),
  ]);
}

/**
 * Everything in a block that its owner should look at: closed entries, expired overrides, unknown names and so on.
 * @throws TypeError unless `now` is a valid `Date`.
 */
export function checkLimits(parsed: ParsedLimits, options: CheckOptions & { strict: true }): StrictFinding[];
export function checkLimits(parsed: ParsedLimits, options: CheckOptions & { strict?: false }): LimitsFinding[];
export function checkLimits(parsed: ParsedLimits, options: CheckOptions): LimitsFinding[] | StrictFinding[];
export function checkLimits(parsed: ParsedLimits, options: CheckOptions): LimitsFinding[] | StrictFinding[] {
  const { now, knownConfigDirs, knownProfiles, strict } = options ?? {};
  const check = strict ? "checkLimitsStrictly" : "checkLimits";
  return callWithTape(check, [parsed, epochMs(now), knownConfigDirs, knownProfiles]);
}

/** The host's capacity, with the settings of `seat` if it is named and valid. */
export function resolveCapacity(parsed: ParsedLimits, seat?: string): ResolvedCapacity {
  const { capacity, seats } = blockOf(parsed);
  return callWithTape("resolveCapacity", [capacity, seat, entryOf(seats, seat), entryOf(parsed.closedSeats, seat)]);
}

/** The shepherd's limits. */
export function resolveShepherd(parsed: ParsedLimits): ResolvedShepherd {
  return callWithTape("resolveShepherd", [blockOf(parsed).shepherd]);
}

/** The pace section, with its gaps filled from `PACE_DEFAULTS`. */
export function resolvePace(parsed: ParsedLimits): ResolvedPace {
  return callWithTape("resolvePace", [blockOf(parsed).pace]);
}

function blockOf(parsed: ParsedLimits): LimitsBlock {
  if (parsed?.limits == null) throw new TypeError("expected the result of parseLimits or loadLimits");
  return parsed.limits;
}

// The helpers below only leave things out. A value of the wrong type crosses as it is, for Rust to refuse.

function entryOf(map: unknown, name: unknown): unknown {
  if (typeof name !== "string") return undefined;
  if (!isMap(map)) return map;
  return Object.hasOwn(map, name) ? map[name] : undefined;
}

function withoutOtherPools(overrides: LimitsOverride[] | undefined, pool: string): unknown {
  if (overrides === undefined) return [];
  if (!fitsOnTape(overrides)) return overrides;
  const kept = [];
  let namesSeen = 0;
  for (const override of overrides) {
    const pools = override?.pools;
    if (Array.isArray(pools)) {
      // Overrides that share one long list would otherwise take time without bound.
      namesSeen += pools.length;
      if (namesSeen > Layout.MaxCells) return overrides;
      if (pools.findIndex((name) => name === pool || typeof name !== "string") === -1) continue;
    }
    kept.push(override);
  }
  return kept;
}

/** `Spawn` of src/limits/resolve.rs. Of `answeredQuestions`, which only grows, just the grants' own questions cross. */
export function spawnOf(input: Omit<ResolveInput, "pool">) {
  const { now, profile, seat, grants, answeredQuestions } = input ?? {};
  const spawn = { now: epochMs(now), profile: profile ?? undefined, seat: seat ?? undefined };
  if (grants == null) return spawn;
  if (!fitsOnTape(grants) || typeof answeredQuestions?.has !== "function") {
    return { ...spawn, grants, answeredQuestions: answeredQuestions ?? undefined };
  }
  const questions = grants.map((grant) => grant?.question);
  const answered = questions.filter((question) => typeof question === "string" && answeredQuestions.has(question));
  return { ...spawn, grants, answeredQuestions: answered };
}
