// Generated from Rust by `npm run generate`. Do not edit.

/**
 * A limits block as it is written.
 */
export type Limits = {
  /**
   * Where an editor finds the JSON Schema. Nothing else reads it.
   */
  $schema?: string | undefined;
  /**
   * The version of the format.
   */
  version: 1;
  /**
   * Values for every pool that does not set its own.
   */
  defaults?: LimitsDefaults | undefined;
  /**
   * The accounts that agents may spend from, by name.
   */
  pools: Record<string, PoolLimits>;
  /**
   * The pools that may pay for each initiative. Resolving does not read this.
   */
  funds?: Record<string, Array<string>> | undefined;
  /**
   * Limits for each agent profile.
   */
  profiles?: Record<string, ProfileLimits> | undefined;
  /**
   * Limits for each coordinator seat.
   */
  seats?: Record<string, SeatLimits> | undefined;
  /**
   * Changes that end by themselves. A later one wins.
   */
  overrides?: Array<LimitsOverride> | undefined;
  /**
   * How many agents and worktrees the host holds.
   */
  capacity?: CapacityLimits | undefined;
  /**
   * Limits on the shepherd's own spawns.
   */
  shepherd?: ShepherdLimits | undefined;
  /**
   * How spending is spread over the week.
   */
  pace?: PaceLimits | undefined;
};

/**
 * Values for every pool that does not set its own.
 */
export type LimitsDefaults = {
  /**
   * The percentage of the five-hour window at which new work stops. Clamped to 0 to 100.
   */
  ceiling_five_hour?: number | undefined;
  /**
   * The percentage of the seven-day window to leave unspent. Clamped to 0 to 100.
   */
  reserve_seven_day?: number | undefined;
  /**
   * The seven-day points that one day may spend. Deprecated in favour of `pace`.
   */
  per_day_points?: number | undefined;
  /**
   * The width, in points, of the band before a limit in which work moves to a cheaper model.
   */
  sonnet_band_points?: number | undefined;
  /**
   * The seven-day points that one dispatch is expected to spend.
   */
  dispatch_seven_day_points?: number | undefined;
  /**
   * The five-hour points that one dispatch is expected to spend.
   */
  dispatch_five_hour_points?: number | undefined;
  /**
   * The five-hour points that a pool needs in hand to be picked.
   */
  pick_margin_five_hour?: number | undefined;
  /**
   * Whether a person also works on the account.
   */
  human_uses?: boolean | undefined;
  /**
   * The five-hour ceiling while a person is present. Clamped to 0 to 100.
   */
  present_ceiling_five_hour?: number | undefined;
  /**
   * How recent, in minutes, their last activity must be for them to count as present.
   */
  present_within_minutes?: number | undefined;
};

/**
 * One account and its limits.
 */
export type PoolLimits = {
  /**
   * The percentage of the five-hour window at which new work stops. Clamped to 0 to 100.
   */
  ceiling_five_hour: number;
  /**
   * The percentage of the seven-day window to leave unspent. Clamped to 0 to 100.
   */
  reserve_seven_day: number;
  /**
   * The seven-day points that one day may spend. Deprecated in favour of `pace`.
   */
  per_day_points?: number | undefined;
  /**
   * The width, in points, of the band before a limit in which work moves to a cheaper model.
   */
  sonnet_band_points?: number | undefined;
  /**
   * The seven-day points that one dispatch is expected to spend.
   */
  dispatch_seven_day_points?: number | undefined;
  /**
   * The five-hour points that one dispatch is expected to spend.
   */
  dispatch_five_hour_points?: number | undefined;
  /**
   * The five-hour points that a pool needs in hand to be picked.
   */
  pick_margin_five_hour?: number | undefined;
  /**
   * The account's Claude config folder.
   */
  config_dir: string;
  /**
   * Whether a person also works on the account.
   */
  human_uses?: boolean | undefined;
  /**
   * How far the owner may raise the ceiling for one window.
   */
  lift?: Lift | undefined;
};

/**
 * How far the owner may raise a pool's ceiling for one window.
 */
export type Lift = {
  /**
   * The highest ceiling that a grant can give.
   */
  ceiling_five_hour: number;
  /**
   * Who is asked.
   */
  ask: "owner";
};

/**
 * Limits for one agent profile.
 */
export type ProfileLimits = {
  /**
   * The percentage of the five-hour window at which new work stops. Clamped to 0 to 100.
   */
  ceiling_five_hour?: number | undefined;
  /**
   * The percentage of the seven-day window to leave unspent. Clamped to 0 to 100.
   */
  reserve_seven_day?: number | undefined;
  /**
   * The seven-day points that one day may spend. Deprecated in favour of `pace`.
   */
  per_day_points?: number | undefined;
  /**
   * The width, in points, of the band before a limit in which work moves to a cheaper model.
   */
  sonnet_band_points?: number | undefined;
  /**
   * The seven-day points that one dispatch is expected to spend.
   */
  dispatch_seven_day_points?: number | undefined;
  /**
   * The five-hour points that one dispatch is expected to spend.
   */
  dispatch_five_hour_points?: number | undefined;
  /**
   * The five-hour points that a pool needs in hand to be picked.
   */
  pick_margin_five_hour?: number | undefined;
  /**
   * Limits for this profile on single pools.
   */
  pools?: Record<string, ProfilePoolLimits> | undefined;
  /**
   * The profile to use instead inside the cheaper-model band.
   */
  band_fallback?: string | undefined;
  /**
   * The size of the profile's context window.
   */
  context_tokens?: number | undefined;
};

/**
 * Limits for one profile on one pool.
 */
export type ProfilePoolLimits = {
  /**
   * The percentage of the five-hour window at which new work stops. Clamped to 0 to 100.
   */
  ceiling_five_hour?: number | undefined;
  /**
   * The percentage of the seven-day window to leave unspent. Clamped to 0 to 100.
   */
  reserve_seven_day?: number | undefined;
  /**
   * The seven-day points that one day may spend. Deprecated in favour of `pace`.
   */
  per_day_points?: number | undefined;
  /**
   * The width, in points, of the band before a limit in which work moves to a cheaper model.
   */
  sonnet_band_points?: number | undefined;
  /**
   * The seven-day points that one dispatch is expected to spend.
   */
  dispatch_seven_day_points?: number | undefined;
  /**
   * The five-hour points that one dispatch is expected to spend.
   */
  dispatch_five_hour_points?: number | undefined;
  /**
   * The five-hour points that a pool needs in hand to be picked.
   */
  pick_margin_five_hour?: number | undefined;
};

/**
 * Limits for one coordinator seat. A seat can tighten its pool's limits but never loosen them.
 */
export type SeatLimits = {
  /**
   * The seat's usual pool.
   */
  pool?: string | undefined;
  /**
   * The pool to use when that one is full.
   */
  overflow_pool?: string | undefined;
  /**
   * Every pool that the seat may use.
   */
  pools?: Array<string> | undefined;
  /**
   * The seven-day points that one run of the seat may spend. Deprecated in favour of `pace`.
   */
  per_run_points?: number | undefined;
  /**
   * The seven-day points that one day may spend, if that is less than the pool allows. Deprecated in favour of `pace`.
   */
  per_day_points?: number | undefined;
  /**
   * How many implementers the seat may run at once.
   */
  implementers?: number | undefined;
  /**
   * How many of those are kept for agents started by hand.
   */
  hand_reserve?: number | undefined;
  /**
   * Whether the seat's briefs are checked before a dispatch.
   */
  brief_gate?: BriefGate | undefined;
};

/**
 * Whether briefs are checked: not at all, only to report, or to refuse.
 */
export type BriefGate = "off" | "shadow" | "on";

/**
 * A change that ends by itself. Here `per_day_points` may be `null`, which takes the cap away.
 */
export type LimitsOverride = {
  /**
   * The percentage of the five-hour window at which new work stops. Clamped to 0 to 100.
   */
  ceiling_five_hour?: number | undefined;
  /**
   * The percentage of the seven-day window to leave unspent. Clamped to 0 to 100.
   */
  reserve_seven_day?: number | undefined;
  /**
   * The seven-day points that one day may spend. Deprecated in favour of `pace`.
   */
  per_day_points?: number | null | undefined;
  /**
   * The width, in points, of the band before a limit in which work moves to a cheaper model.
   */
  sonnet_band_points?: number | undefined;
  /**
   * The seven-day points that one dispatch is expected to spend.
   */
  dispatch_seven_day_points?: number | undefined;
  /**
   * The five-hour points that one dispatch is expected to spend.
   */
  dispatch_five_hour_points?: number | undefined;
  /**
   * The five-hour points that a pool needs in hand to be picked.
   */
  pick_margin_five_hour?: number | undefined;
  /**
   * The pools it applies to. Absent means all, and `[]` none.
   */
  pools?: Array<string> | undefined;
  /**
   * The profiles it applies to. Absent means all, and `[]` none.
   */
  profiles?: Array<string> | undefined;
  /**
   * The seats it applies to. Absent means all, and `[]` none.
   */
  seats?: Array<string> | undefined;
  /**
   * When it ends, with a zone, such as `2030-01-31T18:00:00Z`.
   */
  until: string;
  /**
   * The decision that called for it.
   */
  decision: string;
};

/**
 * An owner's yes to a lift question.
 */
export type Grant = {
  /**
   * The pool whose ceiling it sets.
   */
  pool: string;
  /**
   * The ceiling granted. The pool's lift caps it.
   */
  ceiling_five_hour: number;
  /**
   * When it ends, which must be within the current five-hour window.
   */
  until: string;
  /**
   * The id of the question that the owner answered.
   */
  question: string;
};

/**
 * How many agents and worktrees the host holds.
 */
export type CapacityLimits = {
  /**
   * The most agents at once.
   */
  max_agents?: number | undefined;
  /**
   * How many agent slots to leave free.
   */
  reserve_slots?: number | undefined;
  /**
   * The most worktrees in one repository.
   */
  max_worktrees_per_repo?: number | undefined;
  /**
   * How many worktrees to leave free.
   */
  reserve_worktrees?: number | undefined;
};

/**
 * Limits on the shepherd's own spawns.
 */
export type ShepherdLimits = {
  /**
   * The load above which it starts nothing.
   */
  spawn_gate?: SpawnGateLimits | undefined;
  /**
   * Limits on its reviews.
   */
  review?: ReviewLimits | undefined;
};

/**
 * The load above which the shepherd starts nothing.
 */
export type SpawnGateLimits = {
  /**
   * The five-minute load average, for any agent.
   */
  load5?: number | undefined;
  /**
   * The five-minute load average, for an agent that builds.
   */
  build_load5?: number | undefined;
};

/**
 * Limits on the shepherd's reviews.
 */
export type ReviewLimits = {
  /**
   * The most reviews at once.
   */
  max_concurrent?: number | undefined;
};

/**
 * How spending is spread over the week.
 */
export type PaceLimits = {
  /**
   * Whether the pace is enforced.
   */
  mode: PaceMode;
  /**
   * How many points spending may run ahead of the pace.
   */
  buffer_points?: number | undefined;
  /**
   * How many hours before the weekly reset the budget should be spent.
   */
  finish_hours_before_reset?: number | undefined;
};

/**
 * Whether the pace is followed: not at all, only to report, or to hold work back.
 */
export type PaceMode = "off" | "shadow" | "on";

/**
 * A block's valid entries, and why each of the others was left out. It is plain data with no hidden state.
 */
export type ParsedLimits = {
  /**
   * The valid entries, as written.
   */
  limits: LimitsBlock;
  /**
   * Why each invalid pool is closed.
   */
  closedPools: Record<string, string>;
  /**
   * Why each invalid profile is closed.
   */
  closedProfiles: Record<string, string>;
  /**
   * Why each invalid seat is closed.
   */
  closedSeats: Record<string, string>;
  /**
   * The invalid overrides. `resolveLimits` ignores them, and `admit` stays closed while there are any.
   */
  ignoredOverrides: Array<IgnoredEntry>;
  /**
   * Why each invalid section is ignored. These close nothing.
   */
  ignoredSections: Partial<Record<LimitsSection, string>>;
  /**
   * The keys that the file wrote more than once, such as `pools.main.lift`, if any. Only `loadLimits` can tell.
   */
  repeatedKeys?: Array<string> | undefined;
};

/**
 * The valid entries of a block, unclamped.
 */
export type LimitsBlock = {
  /**
   * The version of the format.
   */
  version: 1;
  /**
   * Values for every pool that does not set its own.
   */
  defaults?: LimitsDefaults | undefined;
  /**
   * The valid pools.
   */
  pools: Record<string, PoolLimits>;
  /**
   * The pools that may pay for each initiative.
   */
  funds: Record<string, Array<string>>;
  /**
   * The valid profiles.
   */
  profiles: Record<string, ProfileLimits>;
  /**
   * The valid seats.
   */
  seats: Record<string, SeatLimits>;
  /**
   * The valid overrides, expired ones too.
   */
  overrides: Array<LimitsOverride>;
  /**
   * The capacity section, if it was given and valid.
   */
  capacity?: CapacityLimits | undefined;
  /**
   * The shepherd section, if it was given and valid.
   */
  shepherd?: ShepherdLimits | undefined;
  /**
   * The pace section, if it was given and valid.
   */
  pace?: PaceLimits | undefined;
};

/**
 * An item of a list that was left out.
 */
export type IgnoredEntry = {
  /**
   * Its place in the list as written, from 0.
   */
  index: number;
  /**
   * What is wrong with it.
   */
  reason: string;
};

/**
 * What a grants file holds.
 */
export type GrantsFile = {
  /**
   * The valid grants in order, expired ones too.
   */
  grants: Array<Grant>;
  /**
   * The `liftKey` of each window that the owner has been asked about.
   */
  asked: Array<string>;
  /**
   * The invalid grants.
   */
  ignored: Array<IgnoredEntry>;
};

/**
 * The limits that hold, or the reason that nothing may be started.
 */
export type ResolveResult =
  | {
      /**
       * The block has limits for this input. It does not mean that there is room to spend: ask `admit`.
       */
      open: true;
      /**
       * Those limits.
       */
      limits: ResolvedLimits;
    }
  | {
      /**
       * Nothing may be started.
       */
      open: false;
      /**
       * What is wrong, for the person who edits the block.
       */
      reason: string;
    };

/**
 * The limits for one pool, profile and seat at one moment, each within its bounds. A `null` cap is no cap.
 */
export type ResolvedLimits = {
  /**
   * Whether a person also works on the account.
   */
  human_uses: boolean;
  /**
   * The percentage of the five-hour window at which new work stops. Clamped to 0 to 100.
   */
  ceiling_five_hour: number;
  /**
   * The percentage of the seven-day window to leave unspent. Clamped to 0 to 100.
   */
  reserve_seven_day: number;
  /**
   * The seven-day points that one day may spend. Deprecated in favour of `pace`.
   */
  per_day_points: number | null;
  /**
   * The width, in points, of the band before a limit in which work moves to a cheaper model.
   */
  sonnet_band_points: number;
  /**
   * The seven-day points that one dispatch is expected to spend.
   */
  dispatch_seven_day_points: number;
  /**
   * The five-hour points that one dispatch is expected to spend.
   */
  dispatch_five_hour_points: number;
  /**
   * The five-hour points that a pool needs in hand to be picked.
   */
  pick_margin_five_hour: number;
  /**
   * The five-hour ceiling while a person is present. Clamped to 0 to 100.
   */
  present_ceiling_five_hour: number;
  /**
   * How recent, in minutes, their last activity must be for them to count as present.
   */
  present_within_minutes: number;
  /**
   * The seven-day points that one run of the seat may spend. Deprecated in favour of `pace`.
   */
  per_run_points: number | null;
  /**
   * The pool's name.
   */
  pool: string;
  /**
   * The account's Claude config folder.
   */
  config_dir: string;
  /**
   * The pool's lift as written, or `null`.
   */
  lift: Lift | null;
  /**
   * The profile to use instead inside the cheaper-model band, or `null`.
   */
  band_fallback: string | null;
  /**
   * The size of the profile's context window, or `null`.
   */
  context_tokens: number | null;
  /**
   * The layer that set each field.
   */
  sources: Record<ResolvedField, LimitLayer>;
  /**
   * `override:<decision>` and `grant:<question>` for each one that set a field, even if a later layer set it again.
   */
  applied: string[];
  /**
   * The fields that were pulled into their bounds.
   */
  clamped: ResolvedField[];
};

/**
 * Where a value came from. A later layer wins.
 */
export type LimitLayer = "code" | "defaults" | "pool" | "profile" | "profile_pool" | "override" | "grant" | "seat";

/**
 * Something in a block that its owner should look at.
 */
export type LimitsFinding = {
  /**
   * What sort of thing it is.
   */
  kind: LimitsFindingKind;
  /**
   * Where it is and what is wrong.
   */
  message: string;
};

/**
 * The sorts of finding.
 */
export type LimitsFindingKind =
  | "invalid_pool"
  | "invalid_profile"
  | "invalid_seat"
  | "ignored_override"
  | "ignored_section"
  | "invalid_pace"
  | "expired_override"
  | "unknown_pool"
  | "unknown_profile"
  | "unknown_config_dir"
  | "clamped"
  | "deprecated_key";

/**
 * A finding of the strict check.
 */
export type StrictFinding = {
  /**
   * What sort of thing it is.
   */
  kind: LimitsFindingKind | StrictFindingKind;
  /**
   * Where it is and what is wrong.
   */
  message: string;
  /**
   * Whether it must be mended.
   */
  severity: FindingSeverity;
};

/**
 * The sorts of finding that only the strict check makes.
 */
export type StrictFindingKind =
  | "repeated_key"
  | "unknown_seat"
  | "empty_selector"
  | "empty_override"
  | "invalid_config_dir"
  | "shadowed"
  | "liftable_freeze";

/**
 * An `error` is a part of the block that cannot do what it was written for. A `warning` may be meant.
 */
export type FindingSeverity = "error" | "warning";

/**
 * A dispatch may start.
 */
export type Admission = {
  /**
   * The pool's limits now.
   */
  limits: ResolvedLimits;
  /**
   * The points left before each limit.
   */
  headroom: Headroom;
  /**
   * Whether either headroom is at most `sonnet_band_points`. If so, use the profile in `limits.band_fallback`.
   */
  inBand: boolean;
};

/**
 * The points left in each window, after charging the dispatches in `started`.
 */
export type Headroom = {
  /**
   * Before the five-hour ceiling.
   */
  fiveHour: number;
  /**
   * Before the seven-day reserve.
   */
  sevenDay: number;
};

/**
 * Why nothing may start on a pool.
 */
export type GateRefusal = {
  /**
   * The first test that failed.
   */
  code: GateCode;
  /**
   * The figures, and the layer that set the limit.
   */
  reason: string;
};

/**
 * The gate's tests, in the order they are made. Only `pickPool` gives `margin`.
 */
export type GateCode =
  "config" | "closed" | "no_reading" | "five_hour" | "seven_day" | "per_run" | "per_day" | "margin";

/**
 * One value from a section, with where it came from.
 */
export type ResolvedSetting<T> = {
  /**
   * The value, or `null` when it is unset and the caller's own default applies.
   */
  value: T | null;
  /**
   * Where it came from.
   */
  source: SettingSource;
};

/**
 * Where a setting came from.
 */
export type SettingSource = "capacity" | "shepherd" | "seat" | "unset";

/**
 * The host's capacity, with one seat's share of it.
 */
export type ResolvedCapacity = {
  /**
   * The most agents at once.
   */
  max_agents: ResolvedSetting<number>;
  /**
   * How many agent slots to leave free.
   */
  reserve_slots: ResolvedSetting<number>;
  /**
   * The most worktrees in one repository.
   */
  max_worktrees_per_repo: ResolvedSetting<number>;
  /**
   * How many worktrees to leave free.
   */
  reserve_worktrees: ResolvedSetting<number>;
  /**
   * How many of the seat's implementers are kept for agents started by hand.
   */
  hand_reserve: ResolvedSetting<number>;
  /**
   * Whether the seat's briefs are checked before a dispatch.
   */
  brief_gate: ResolvedSetting<BriefGate>;
};

/**
 * The shepherd's limits.
 */
export type ResolvedShepherd = {
  /**
   * The load above which it starts nothing.
   */
  spawn_gate: {
    /**
     * The five-minute load average, for any agent.
     */
    load5: ResolvedSetting<number>;
    /**
     * The five-minute load average, for an agent that builds.
     */
    build_load5: ResolvedSetting<number>;
  };
  /**
   * Limits on its reviews.
   */
  review: {
    /**
     * The most reviews at once.
     */
    max_concurrent: ResolvedSetting<number>;
  };
};

/**
 * The pace section with its gaps filled, if there is a valid one.
 */
export type ResolvedPace =
  | {
      /**
       * The block has no valid pace section.
       */
      present: false;
    }
  | {
      /**
       * The block has a valid pace section.
       */
      present: true;
      /**
       * Whether the pace is enforced.
       */
      mode: PaceMode;
      /**
       * How many points spending may run ahead of the pace.
       */
      buffer_points: number;
      /**
       * How many hours before the weekly reset the budget should be spent.
       */
      finish_hours_before_reset: number;
    };

/** A field that every layer can reach. */
export type LayeredField =
  | "human_uses"
  | "ceiling_five_hour"
  | "reserve_seven_day"
  | "per_day_points"
  | "sonnet_band_points"
  | "dispatch_seven_day_points"
  | "dispatch_five_hour_points"
  | "pick_margin_five_hour"
  | "present_ceiling_five_hour"
  | "present_within_minutes";

/** A field that has a source. */
export type ResolvedField = LayeredField | "per_run_points";

/** A section that is ignored when invalid. */
export type LimitsSection = "capacity" | "shepherd" | "pace";

/** The value of each field that no layer sets. */
export const LIMIT_DEFAULTS: Readonly<Pick<ResolvedLimits, LayeredField>> = Object.freeze({
  human_uses: false,
  ceiling_five_hour: 100,
  reserve_seven_day: 0,
  per_day_points: null,
  sonnet_band_points: 10,
  dispatch_seven_day_points: 2,
  dispatch_five_hour_points: 10,
  pick_margin_five_hour: 0,
  present_ceiling_five_hour: 70,
  present_within_minutes: 15,
});

/** The range that each resolved number is clamped to. */
export const LIMIT_BOUNDS: Readonly<
  Record<Exclude<ResolvedField, "human_uses">, Readonly<{ min: number; max: number }>>
> = Object.freeze({
  ceiling_five_hour: Object.freeze({ min: 0, max: 100 }),
  reserve_seven_day: Object.freeze({ min: 0, max: 100 }),
  per_day_points: Object.freeze({ min: 0, max: Infinity }),
  sonnet_band_points: Object.freeze({ min: 0, max: Infinity }),
  dispatch_seven_day_points: Object.freeze({ min: 0, max: Infinity }),
  dispatch_five_hour_points: Object.freeze({ min: 0, max: Infinity }),
  pick_margin_five_hour: Object.freeze({ min: 0, max: Infinity }),
  present_ceiling_five_hour: Object.freeze({ min: 0, max: 100 }),
  present_within_minutes: Object.freeze({ min: 0, max: Infinity }),
  per_run_points: Object.freeze({ min: 0, max: Infinity }),
});

/** The values that a pace section leaves out. */
export const PACE_DEFAULTS: Readonly<{ mode: PaceMode; buffer_points: number; finish_hours_before_reset: number }> =
  Object.freeze({ mode: "shadow", buffer_points: 3, finish_hours_before_reset: 24 });

/** Every `BriefGate`. */
export const BRIEF_GATES = Object.freeze(["off", "shadow", "on"] as const);

/** Every `PaceMode`. */
export const PACE_MODES = Object.freeze(["off", "shadow", "on"] as const);

/** The reason of a `claimed` refusal that only means the task is already in hand. */
export const BOOKKEEPING_REASON = "held in the burndown claim ledger";

/** The kinds of refusal that a limit causes. */
export const CAP_KINDS: ReadonlySet<string> = new Set(["role-cap", "worktrees", "slots", "budget"]);
