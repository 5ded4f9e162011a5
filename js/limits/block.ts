// Parsing, resolving and checking a block. Nothing is remembered between calls: each looks up what it needs afresh.
import type {
  Grant,
  LimitsBlock,
  LimitsFinding,
  ParsedLimits,
  ResolvedCapacity,
  ResolvedPace,
  ResolvedShepherd,
  ResolveResult,
} from "../generated/limits.js";
import { callWithTape, epochMs } from "./tape.js";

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
}

/**
 * Validates a limits block. A fault in one pool, profile, seat, override or section affects that entry alone.
 * @throws LimitsConfigError for any other fault.
 */
export function parseLimits(raw: unknown): ParsedLimits {
  return callWithTape("parseLimits", raw);
}

/** The limits for one spawn, or the reason that it may not start. It reads no usage: compare the limits with your own. */
export function resolveLimits(parsed: ParsedLimits, input: ResolveInput): ResolveResult {
  const { defaults, pools, profiles, seats, overrides = [] } = blockOf(parsed);
  const { pool, profile, seat, grants, answeredQuestions, fiveHourResetsAt } = input;
  const places = callWithTape<number[]>("overridesForPool", [pool, overrides.map((override) => override?.pools)]);
  // The fields of `Request` in src/limits/resolve.rs, in order. Their keys would add a sixth to the time.
  return callWithTape("resolveLimits", [
    epochMs(input.now),
    pool,
    profile ?? undefined,
    seat ?? undefined,
    defaults,
    entryOf(pools, pool),
    entryOf(profiles, profile),
    entryOf(seats, seat),
    entryOf(parsed.closedPools, pool),
    entryOf(parsed.closedProfiles, profile),
    entryOf(parsed.closedSeats, seat),
    places.map((place) => overrides[place]),
    grants ?? undefined,
    Array.isArray(grants) ? Array.from(grants, (grant) => answeredQuestions?.has(grant?.question) === true) : undefined,
    fiveHourResetsAt === undefined ? undefined : epochMs(fiveHourResetsAt),
  ]);
}

/**
 * Everything in a block that its owner should look at: closed entries, expired overrides, unknown names and so on.
 * @throws TypeError unless `now` is a valid `Date`.
 */
export function checkLimits(parsed: ParsedLimits, options: CheckOptions): LimitsFinding[] {
  const { now, knownConfigDirs, knownProfiles } = options;
  return callWithTape("checkLimits", { parsed, now: epochMs(now), knownConfigDirs, knownProfiles });
}

/** The host's capacity, with the settings of `seat` if it is named and valid. */
export function resolveCapacity(parsed: ParsedLimits, seat?: string): ResolvedCapacity {
  const { capacity, seats } = blockOf(parsed);
  const request = { capacity, seatLimits: entryOf(seats, seat), seatClosed: entryOf(parsed.closedSeats, seat) };
  return callWithTape("resolveCapacity", request);
}

/** The shepherd's limits. */
export function resolveShepherd(parsed: ParsedLimits): ResolvedShepherd {
  return callWithTape("resolveShepherd", blockOf(parsed).shepherd);
}

/** The pace section, with its gaps filled from `PACE_DEFAULTS`. */
export function resolvePace(parsed: ParsedLimits): ResolvedPace {
  return callWithTape("resolvePace", blockOf(parsed).pace);
}

function blockOf(parsed: ParsedLimits): LimitsBlock {
  if (parsed?.limits == null) throw new TypeError("expected the result of parseLimits or loadLimits");
  return parsed.limits;
}

function entryOf<T>(map: Record<string, T> | undefined, name: string | undefined): T | undefined {
  return typeof name === "string" && map != null && Object.hasOwn(map, name) ? map[name] : undefined;
}
