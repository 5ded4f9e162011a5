// Generated from Rust by `npm run generate`. Do not edit.
import * as z from "zod";

/** How far the owner may raise a pool's ceiling for one window. */
export const liftSchema = z.strictObject({
  ceiling_five_hour: z.number(),
  ask: z.literal("owner"),
});

/** One account and its limits. */
export const poolSchema = z.strictObject({
  ceiling_five_hour: z.number(),
  reserve_seven_day: z.number(),
  per_day_points: z.number().optional(),
  sonnet_band_points: z.number().optional(),
  dispatch_seven_day_points: z.number().optional(),
  dispatch_five_hour_points: z.number().optional(),
  pick_margin_five_hour: z.number().optional(),
  config_dir: z.string().min(1),
  human_uses: z.boolean().optional(),
  lift: liftSchema.optional(),
});

/** Limits for one agent profile. */
export const profileSchema = z.strictObject({
  ceiling_five_hour: z.number().optional(),
  reserve_seven_day: z.number().optional(),
  per_day_points: z.number().optional(),
  sonnet_band_points: z.number().optional(),
  dispatch_seven_day_points: z.number().optional(),
  dispatch_five_hour_points: z.number().optional(),
  pick_margin_five_hour: z.number().optional(),
  pools: z
    .record(
      z.string(),
      z.strictObject({
        ceiling_five_hour: z.number().optional(),
        reserve_seven_day: z.number().optional(),
        per_day_points: z.number().optional(),
        sonnet_band_points: z.number().optional(),
        dispatch_seven_day_points: z.number().optional(),
        dispatch_five_hour_points: z.number().optional(),
        pick_margin_five_hour: z.number().optional(),
      }),
    )
    .optional(),
  band_fallback: z.string().min(1).optional(),
  context_tokens: z.number().int().min(1).optional(),
});

/** Limits for one coordinator seat. A seat can tighten its pool's limits but never loosen them. */
export const seatSchema = z.strictObject({
  pool: z.string().min(1).optional(),
  overflow_pool: z.string().min(1).optional(),
  pools: z.array(z.string().min(1)).optional(),
  per_run_points: z.number().optional(),
  per_day_points: z.number().optional(),
  implementers: z.number().int().min(0).optional(),
  hand_reserve: z.number().int().min(0).optional(),
  brief_gate: z.enum(["off", "shadow", "on"]).optional(),
});

/** A change that ends by itself. Here `per_day_points` may be `null`, which takes the cap away. */
export const overrideSchema = z.strictObject({
  ceiling_five_hour: z.number().optional(),
  reserve_seven_day: z.number().optional(),
  per_day_points: z.number().nullable().optional(),
  sonnet_band_points: z.number().optional(),
  dispatch_seven_day_points: z.number().optional(),
  dispatch_five_hour_points: z.number().optional(),
  pick_margin_five_hour: z.number().optional(),
  pools: z.array(z.string().min(1)).optional(),
  profiles: z.array(z.string().min(1)).optional(),
  seats: z.array(z.string().min(1)).optional(),
  until: z.iso.datetime({ offset: true }),
  decision: z.string().min(1),
});

/** How many agents and worktrees the host holds. */
export const capacitySchema = z.strictObject({
  max_agents: z.number().int().min(1).optional(),
  reserve_slots: z.number().int().min(0).optional(),
  max_worktrees_per_repo: z.number().int().min(1).optional(),
  reserve_worktrees: z.number().int().min(0).optional(),
});

/** Limits on the shepherd's own spawns. */
export const shepherdSchema = z.strictObject({
  spawn_gate: z
    .strictObject({
      load5: z.number().gt(0).optional(),
      build_load5: z.number().gt(0).optional(),
    })
    .optional(),
  review: z
    .strictObject({
      max_concurrent: z.number().int().min(1).optional(),
    })
    .optional(),
});

/** How spending is spread over the week. */
export const paceSchema = z.strictObject({
  mode: z.enum(["off", "shadow", "on"]),
  buffer_points: z.number().min(0).optional(),
  finish_hours_before_reset: z.number().min(0).max(168).optional(),
});

/** A limits block as it is written. */
export const limitsSchema = z.strictObject({
  $schema: z.string().optional(),
  version: z.literal(1),
  defaults: z
    .strictObject({
      ceiling_five_hour: z.number().optional(),
      reserve_seven_day: z.number().optional(),
      per_day_points: z.number().optional(),
      sonnet_band_points: z.number().optional(),
      dispatch_seven_day_points: z.number().optional(),
      dispatch_five_hour_points: z.number().optional(),
      pick_margin_five_hour: z.number().optional(),
      human_uses: z.boolean().optional(),
      present_ceiling_five_hour: z.number().optional(),
      present_within_minutes: z.number().optional(),
    })
    .optional(),
  pools: z.record(z.string(), poolSchema),
  funds: z.record(z.string(), z.array(z.string().min(1))).optional(),
  profiles: z.record(z.string(), profileSchema).optional(),
  seats: z.record(z.string(), seatSchema).optional(),
  overrides: z.array(overrideSchema).optional(),
  capacity: capacitySchema.optional(),
  shepherd: shepherdSchema.optional(),
  pace: paceSchema.optional(),
});

/** An owner's yes to a lift question. */
export const grantSchema = z.strictObject({
  pool: z.string().min(1),
  ceiling_five_hour: z.number(),
  until: z.iso.datetime({ offset: true }),
  question: z.string().min(1),
});

/** The one thing that stops more work: a limit, or the lack of work that can start. */
export const limitsBindingSchema = z.discriminatedUnion("kind", [
  z.strictObject({
    kind: z.literal("lever"),
    refusal: z.string().min(1),
    initiative: z.string().min(1),
    task: z.string().min(1).optional(),
    lever: z.string().min(1),
    value: z.number().nullable(),
    reading: z.number().nullable(),
    headroom: z.number().nullable(),
    source: z.string(),
  }),
  z.strictObject({
    kind: z.literal("supply"),
    ready: z.number().int().min(0),
    mix: z.record(z.string(), z.number().int().min(0)),
  }),
]);

/** What holds one seat back. */
export const seatReportSchema = z.strictObject({
  binding: limitsBindingSchema,
  roles: z.strictObject({
    implementers: z.strictObject({
      cap: z.number().int().min(0),
      used: z.number().int().min(0),
      live: z.number().int().min(0),
      spawning: z.number().int().min(0),
      hand: z.number().int().min(0),
      ledger: z.number().int().min(0),
      handReserve: z
        .strictObject({
          reserve: z.number().int().min(0),
          remaining: z.number().int(),
        })
        .nullable(),
      ledgerOnly: z.array(
        z.strictObject({
          initiative: z.string(),
          task: z.string(),
          slice: z.string().optional(),
          phase: z.string(),
          agentName: z.string().optional(),
          stale: z.string().nullable(),
          disposition: z.string().nullable(),
        }),
      ),
    }),
    reviewers: z.strictObject({
      cap: z.number().int().min(0),
      used: z.number().int().min(0),
      live: z.number().int().min(0),
      spawning: z.number().int().min(0),
      hand: z.number().int().min(0),
      ledger: z.number().int().min(0),
      handReserve: z
        .strictObject({
          reserve: z.number().int().min(0),
          remaining: z.number().int(),
        })
        .nullable(),
      ledgerOnly: z.array(
        z.strictObject({
          initiative: z.string(),
          task: z.string(),
          slice: z.string().optional(),
          phase: z.string(),
          agentName: z.string().optional(),
          stale: z.string().nullable(),
          disposition: z.string().nullable(),
        }),
      ),
    }),
    planners: z.strictObject({
      cap: z.number().int().min(0),
      used: z.number().int().min(0),
      live: z.number().int().min(0),
      spawning: z.number().int().min(0),
      hand: z.number().int().min(0),
      ledger: z.number().int().min(0),
      handReserve: z
        .strictObject({
          reserve: z.number().int().min(0),
          remaining: z.number().int(),
        })
        .nullable(),
      ledgerOnly: z.array(
        z.strictObject({
          initiative: z.string(),
          task: z.string(),
          slice: z.string().optional(),
          phase: z.string(),
          agentName: z.string().optional(),
          stale: z.string().nullable(),
          disposition: z.string().nullable(),
        }),
      ),
    }),
  }),
  pools: z.array(
    z.strictObject({
      pool: z.string().min(1),
      fiveHour: z
        .strictObject({
          value: z.number(),
          ageMinutes: z.number().min(0),
        })
        .nullable(),
      sevenDay: z
        .strictObject({
          value: z.number(),
          ageMinutes: z.number().min(0),
        })
        .nullable(),
      band: z.string().nullable(),
      pace: z.number().nullable(),
      reserve: z.string().nullable(),
    }),
  ),
  refusals: z.record(
    z.string(),
    z.strictObject({
      count: z.number().int().min(0),
      blockers: z.array(
        z.strictObject({
          pr: z.number().int().min(1),
          repo: z.string().optional(),
          refusals: z.number().int().min(0),
          slices: z.array(z.string()),
          files: z.array(z.string()),
          status: z.enum(["stalled", "registered", "not-ours", "unknown"]),
        }),
      ),
    }),
  ),
  planBlocked: z.strictObject({
    depBlocked: z.number().int().min(0),
    dead: z.record(z.string(), z.number().int().min(0)),
  }),
  supply: z.strictObject({
    ready: z.number().int().min(0),
    waiting: z.number().int().min(0),
    seeded: z.number().int().min(0),
    readyAgeMinutes: z.strictObject({
      p50: z.number().nullable(),
      p90: z.number().nullable(),
    }),
    outOfScope: z.number().int().min(0),
  }),
  worktrees: z.strictObject({
    repos: z.record(
      z.string(),
      z.strictObject({
        active: z.number().int().min(0),
        perRepoPerSeat: z.number().int().min(0).nullable(),
      }),
    ),
    ceiling: z.number().int().nullable(),
    budget: z.number().int().min(0).nullable(),
  }),
  contradictions: z.strictObject({
    items: z.array(
      z.strictObject({
        initiative: z.string(),
        task: z.string(),
        slice: z.string().optional(),
        class: z.string(),
        proposed: z.string(),
        since: z.string(),
        disposition: z.string().nullable(),
      }),
    ),
    undisposed: z.number().int().min(0).nullable(),
  }),
});

/** The shepherd's runs, or why they could not be read. */
export const shepherdReportSchema = z.union([
  z.strictObject({
    runs: z.record(z.string(), z.number().int().min(0)),
    held: z.array(
      z.strictObject({
        run: z.string(),
        reason: z.string(),
      }),
    ),
    reviews: z.strictObject({
      inFlight: z.number().int().min(0),
      maxConcurrent: z.number().int().min(0).nullable(),
    }),
  }),
  z.strictObject({
    error: z.string().min(1),
  }),
]);

/** What holds each seat back. */
export const limitsReportSchema = z.strictObject({
  v: z.literal(1),
  at: z.iso.datetime({ offset: true }),
  seats: z.record(z.string(), seatReportSchema),
  shepherd: shepherdReportSchema.nullable(),
});
