// Generated from Rust by `npm run generate`. Do not edit.
// biome-ignore-all lint/suspicious/noConstEnum: tsc inlines them into the hot loops, and no entry exports them

export const enum Kind {
  Undefined = 0,
  Null = 1,
  Other = 2,
  Opaque = 3,
  TooDeep = 4,
  Boolean = 5,
  Text = 6,
  Word = 7,
  Number = 8,
  Array = 9,
  Object = 10,
  Instance = 11,
  Record = 12,
}

export const enum Layout {
  KindBits = 4,
  MaxDepth = 8,
  MaxCells = 4000000,
}

export const WORDS: readonly string[] = [
  "pools",
  "funds",
  "profiles",
  "seats",
  "closedPools",
  "closedProfiles",
  "closedSeats",
  "version",
  "defaults",
  "overrides",
  "capacity",
  "shepherd",
  "pace",
  "ceiling_five_hour",
  "reserve_seven_day",
  "per_day_points",
  "sonnet_band_points",
  "dispatch_seven_day_points",
  "dispatch_five_hour_points",
  "pick_margin_five_hour",
  "human_uses",
  "present_ceiling_five_hour",
  "present_within_minutes",
  "config_dir",
  "lift",
  "ask",
  "owner",
  "band_fallback",
  "context_tokens",
  "pool",
  "overflow_pool",
  "per_run_points",
  "implementers",
  "hand_reserve",
  "brief_gate",
  "until",
  "decision",
  "question",
  "max_agents",
  "reserve_slots",
  "max_worktrees_per_repo",
  "reserve_worktrees",
  "spawn_gate",
  "load5",
  "build_load5",
  "review",
  "max_concurrent",
  "mode",
  "buffer_points",
  "finish_hours_before_reset",
  "limits",
  "ignoredOverrides",
  "ignoredSections",
  "index",
  "reason",
  "open",
  "code",
  "profile",
  "profile_pool",
  "override",
  "grant",
  "seat",
  "grants",
  "answeredQuestions",
  "reading",
  "fiveHour",
  "sevenDay",
  "at",
  "resetsAt",
  "started",
  "humanActiveAt",
  "spentToday",
  "spentThisRun",
  "fiveHourResetsAt",
  "maxReadingAgeMs",
  "headroom",
  "inBand",
  "refused",
  "severity",
  "now",
  "knownConfigDirs",
  "knownProfiles",
  "kind",
  "message",
  "expired_override",
  "deprecated_key",
  "value",
  "source",
  "unset",
  "present",
];

/** The key of every field of every shape. */
export const FIELD_KEYS: readonly string[] = [
  "$schema",
  "ask",
  "band_fallback",
  "brief_gate",
  "buffer_points",
  "build_load5",
  "capacity",
  "ceiling_five_hour",
  "closedPools",
  "closedProfiles",
  "closedSeats",
  "config_dir",
  "context_tokens",
  "decision",
  "defaults",
  "dispatch_five_hour_points",
  "dispatch_seven_day_points",
  "finish_hours_before_reset",
  "funds",
  "hand_reserve",
  "human_uses",
  "ignoredOverrides",
  "ignoredSections",
  "implementers",
  "index",
  "lift",
  "limits",
  "load5",
  "max_agents",
  "max_concurrent",
  "max_worktrees_per_repo",
  "mode",
  "overflow_pool",
  "overrides",
  "pace",
  "per_day_points",
  "per_run_points",
  "pick_margin_five_hour",
  "pool",
  "pools",
  "present_ceiling_five_hour",
  "present_within_minutes",
  "profiles",
  "question",
  "reason",
  "repeatedKeys",
  "reserve_seven_day",
  "reserve_slots",
  "reserve_worktrees",
  "review",
  "seats",
  "shepherd",
  "sonnet_band_points",
  "spawn_gate",
  "until",
  "version",
];

/** The keys under which an object is a map of names. */
export const MAP_KEYS: readonly string[] = [
  "closedPools",
  "closedProfiles",
  "closedSeats",
  "funds",
  "pools",
  "profiles",
  "seats",
];

/** `object[WORDS[index]] = value`, but several times faster, since V8 learns each store by itself. */
export function storeWord(object: Record<string, unknown>, index: number, value: unknown): void {
  switch (index) {
    case 0:
      object.pools = value;
      break;
    case 1:
      object.funds = value;
      break;
    case 2:
      object.profiles = value;
      break;
    case 3:
      object.seats = value;
      break;
    case 4:
      object.closedPools = value;
      break;
    case 5:
      object.closedProfiles = value;
      break;
    case 6:
      object.closedSeats = value;
      break;
    case 7:
      object.version = value;
      break;
    case 8:
      object.defaults = value;
      break;
    case 9:
      object.overrides = value;
      break;
    case 10:
      object.capacity = value;
      break;
    case 11:
      object.shepherd = value;
      break;
    case 12:
      object.pace = value;
      break;
    case 13:
      object.ceiling_five_hour = value;
      break;
    case 14:
      object.reserve_seven_day = value;
      break;
    case 15:
      object.per_day_points = value;
      break;
    case 16:
      object.sonnet_band_points = value;
      break;
    case 17:
      object.dispatch_seven_day_points = value;
      break;
    case 18:
      object.dispatch_five_hour_points = value;
      break;
    case 19:
      object.pick_margin_five_hour = value;
      break;
    case 20:
      object.human_uses = value;
      break;
    case 21:
      object.present_ceiling_five_hour = value;
      break;
    case 22:
      object.present_within_minutes = value;
      break;
    case 23:
      object.config_dir = value;
      break;
    case 24:
      object.lift = value;
      break;
    case 25:
      object.ask = value;
      break;
    case 26:
      object.owner = value;
      break;
    case 27:
      object.band_fallback = value;
      break;
    case 28:
      object.context_tokens = value;
      break;
    case 29:
      object.pool = value;
      break;
    case 30:
      object.overflow_pool = value;
      break;
    case 31:
      object.per_run_points = value;
      break;
    case 32:
      object.implementers = value;
      break;
    case 33:
      object.hand_reserve = value;
      break;
    case 34:
      object.brief_gate = value;
      break;
    case 35:
      object.until = value;
      break;
    case 36:
      object.decision = value;
      break;
    case 37:
      object.question = value;
      break;
    case 38:
      object.max_agents = value;
      break;
    case 39:
      object.reserve_slots = value;
      break;
    case 40:
      object.max_worktrees_per_repo = value;
      break;
    case 41:
      object.reserve_worktrees = value;
      break;
    case 42:
      object.spawn_gate = value;
      break;
    case 43:
      object.load5 = value;
      break;
    case 44:
      object.build_load5 = value;
      break;
    case 45:
      object.review = value;
      break;
    case 46:
      object.max_concurrent = value;
      break;
    case 47:
      object.mode = value;
      break;
    case 48:
      object.buffer_points = value;
      break;
    case 49:
      object.finish_hours_before_reset = value;
      break;
    case 50:
      object.limits = value;
      break;
    case 51:
      object.ignoredOverrides = value;
      break;
    case 52:
      object.ignoredSections = value;
      break;
    case 53:
      object.index = value;
      break;
    case 54:
      object.reason = value;
      break;
    case 55:
      object.open = value;
      break;
    case 56:
      object.code = value;
      break;
    case 57:
      object.profile = value;
      break;
    case 58:
      object.profile_pool = value;
      break;
    case 59:
      object.override = value;
      break;
    case 60:
      object.grant = value;
      break;
    case 61:
      object.seat = value;
      break;
    case 62:
      object.grants = value;
      break;
    case 63:
      object.answeredQuestions = value;
      break;
    case 64:
      object.reading = value;
      break;
    case 65:
      object.fiveHour = value;
      break;
    case 66:
      object.sevenDay = value;
      break;
    case 67:
      object.at = value;
      break;
    case 68:
      object.resetsAt = value;
      break;
    case 69:
      object.started = value;
      break;
    case 70:
      object.humanActiveAt = value;
      break;
    case 71:
      object.spentToday = value;
      break;
    case 72:
      object.spentThisRun = value;
      break;
    case 73:
      object.fiveHourResetsAt = value;
      break;
    case 74:
      object.maxReadingAgeMs = value;
      break;
    case 75:
      object.headroom = value;
      break;
    case 76:
      object.inBand = value;
      break;
    case 77:
      object.refused = value;
      break;
    case 78:
      object.severity = value;
      break;
    case 79:
      object.now = value;
      break;
    case 80:
      object.knownConfigDirs = value;
      break;
    case 81:
      object.knownProfiles = value;
      break;
    case 82:
      object.kind = value;
      break;
    case 83:
      object.message = value;
      break;
    case 84:
      object.expired_override = value;
      break;
    case 85:
      object.deprecated_key = value;
      break;
    case 86:
      object.value = value;
      break;
    case 87:
      object.source = value;
      break;
    case 88:
      object.unset = value;
      break;
    case 89:
      object.present = value;
      break;
  }
}

/** Builds a struct that crosses without its keys. */
export function readRecord(index: number, tape: { read(): unknown }): object | undefined {
  switch (index) {
    case 0:
      return {
        human_uses: tape.read(),
        ceiling_five_hour: tape.read(),
        reserve_seven_day: tape.read(),
        per_day_points: tape.read(),
        sonnet_band_points: tape.read(),
        dispatch_seven_day_points: tape.read(),
        dispatch_five_hour_points: tape.read(),
        pick_margin_five_hour: tape.read(),
        present_ceiling_five_hour: tape.read(),
        present_within_minutes: tape.read(),
        per_run_points: tape.read(),
        pool: tape.read(),
        config_dir: tape.read(),
        lift: tape.read(),
        band_fallback: tape.read(),
        context_tokens: tape.read(),
        sources: tape.read(),
        applied: tape.read(),
        clamped: tape.read(),
      };
    case 1:
      return {
        human_uses: tape.read(),
        ceiling_five_hour: tape.read(),
        reserve_seven_day: tape.read(),
        per_day_points: tape.read(),
        sonnet_band_points: tape.read(),
        dispatch_seven_day_points: tape.read(),
        dispatch_five_hour_points: tape.read(),
        pick_margin_five_hour: tape.read(),
        present_ceiling_five_hour: tape.read(),
        present_within_minutes: tape.read(),
        per_run_points: tape.read(),
      };
  }
}
