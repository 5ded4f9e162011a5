// Generated from Rust by `npm run generate`. Do not edit.

/**
 * One planning pass, as the report needs it.
 */
export type LimitsPlanInput = {
  /**
   * Every seat to report on.
   */
  seats: ReadonlyArray<LimitsSeatInput>;
  /**
   * The names of the agents that are running.
   */
  liveAgents: ReadonlyArray<string>;
  /**
   * Whether the ledger's claims carry their dispositions.
   */
  dispositionsStamped: boolean;
  /**
   * The shepherd's runs, or why they could not be read.
   */
  shepherd?: LimitsShepherdInput | undefined;
};

/**
 * One seat's part of a planning pass.
 */
export type LimitsSeatInput = {
  /**
   * The seat's name.
   */
  seat: string;
  /**
   * The work that was not started, in the order it was considered.
   */
  refusals: ReadonlyArray<LimitsRefusal>;
  /**
   * The cap and use of each role.
   */
  roles: Record<LimitsRole, LimitsRoleInput>;
  /**
   * The work on hand.
   */
  supply: {
    /**
     * How many tasks could start now.
     */
    ready: number;
    /**
     * How many wait on something else.
     */
    waiting: number;
    /**
     * How long each ready task has been ready.
     */
    readyAgesMinutes: ReadonlyArray<number>;
  };
  /**
   * The seat's pools.
   */
  pools: ReadonlyArray<LimitsPoolInput>;
  /**
   * The seat's worktrees.
   */
  worktrees: LimitsWorktreesInput;
  /**
   * What is known of the pull requests that block work.
   */
  prs?: ReadonlyArray<LimitsPrStatus> | undefined;
};

/**
 * A kind of agent that a seat caps.
 */
export type LimitsRole = "implementers" | "reviewers" | "planners";

/**
 * One piece of work that was not started.
 */
export type LimitsRefusal = {
  /**
   * The initiative it belongs to.
   */
  initiative: string;
  /**
   * The task, unless the whole initiative was refused.
   */
  task?: string | undefined;
  /**
   * The slice of the task.
   */
  slice?: string | undefined;
  /**
   * The sort of refusal, such as `role-cap` or `file-overlap`.
   */
  kind: string;
  /**
   * The planner's own words.
   */
  reason: string;
  /**
   * The limit that refused it.
   */
  gate?: LimitsGateReading | undefined;
  /**
   * What it waits for.
   */
  blocker?: LimitsBlockerRef | undefined;
};

/**
 * A limit and the reading that met it.
 */
export type LimitsGateReading = {
  /**
   * The setting to change.
   */
  lever: string;
  /**
   * Its value.
   */
  value: number | null;
  /**
   * What was measured against it.
   */
  reading: number | null;
  /**
   * The room that is left.
   */
  headroom: number | null;
  /**
   * Where the setting comes from.
   */
  source: string;
};

/**
 * The task or pull request that refused work waits for.
 */
export type LimitsBlockerRef = { task: string; state: string } | { pr: number; repo: string };

/**
 * The cap and use of one role.
 */
export type LimitsRoleInput = {
  /**
   * The most agents at once.
   */
  cap: number;
  /**
   * How many count against the cap.
   */
  used: number;
  /**
   * How many were started by hand.
   */
  hand: number;
  /**
   * How many places are kept for those.
   */
  handReserve?: number | undefined;
};

/**
 * What is known of one pull request.
 */
export type LimitsPrStatus = {
  /**
   * Its number.
   */
  pr: number;
  /**
   * Its standing with the shepherd.
   */
  status: "stalled" | "registered" | "not-ours";
};

/**
 * One pool's usage.
 */
export type LimitsPoolInput = {
  /**
   * The pool's name.
   */
  pool: string;
  /**
   * The use of the five-hour window.
   */
  fiveHour?: LimitsPoolReading | undefined;
  /**
   * The use of the seven-day window.
   */
  sevenDay?: LimitsPoolReading | undefined;
  /**
   * The band that the pool is in.
   */
  band?: string | undefined;
  /**
   * Its standing against the pace.
   */
  pace?: number | undefined;
  /**
   * The state of its reserve.
   */
  reserve?: string | undefined;
};

/**
 * One usage reading.
 */
export type LimitsPoolReading = {
  /**
   * The percentage used.
   */
  value: number;
  /**
   * When it was read, in a form that `Date.parse` takes.
   */
  readAt: string;
};

/**
 * One seat's worktrees.
 */
export type LimitsWorktreesInput = {
  /**
   * How many are in use in each repository.
   */
  active: { [key in string]: number };
  /**
   * The most that a seat may have in one repository.
   */
  perRepoPerSeat?: number | undefined;
  /**
   * The most on the host.
   */
  totalCeiling?: number | undefined;
  /**
   * How many of those to leave free.
   */
  leftFree?: number | undefined;
  /**
   * How many more this pass may make.
   */
  budget?: number | undefined;
};

/**
 * The shepherd's runs and its cap on reviews, or why they could not be read.
 */
export type LimitsShepherdInput =
  { runs: ReadonlyArray<LimitsShepherdRun>; maxConcurrent?: number | undefined } | { error: string };

/**
 * One of the shepherd's runs.
 */
export type LimitsShepherdRun = {
  /**
   * The run's id.
   */
  id: string;
  /**
   * The step it has reached.
   */
  phase: string;
  /**
   * Why it is held, if it is.
   */
  holdReason?: string | undefined;
  /**
   * Whether its review is running.
   */
  reviewInFlight?: boolean | undefined;
};

/**
 * The claim ledger.
 */
export type LimitsLedger = {
  /**
   * Every claim, finished ones too.
   */
  claims: ReadonlyArray<LimitsClaim>;
};

/**
 * A seat's hold on one task.
 */
export type LimitsClaim = {
  /**
   * The task.
   */
  taskId: string;
  /**
   * The initiative it belongs to.
   */
  initiative: string;
  /**
   * The slice of the task.
   */
  slice?: string | undefined;
  /**
   * The seat that holds it.
   */
  seat?: string | undefined;
  /**
   * The step it has reached, such as `spawning`, `implementing` or `done`.
   */
  phase: string;
  /**
   * While spawning, the step that the new agent will take.
   */
  nextPhase?: string | undefined;
  /**
   * The agent that works on it.
   */
  agentName?: string | undefined;
  /**
   * Anything but `undefined` while that agent is being started again.
   */
  respawn?: unknown | undefined;
  /**
   * How the claim contradicts what is running, if it does.
   */
  stale?: LimitsStaleness | undefined;
  /**
   * What was decided about that.
   */
  disposition?: string | undefined;
};

/**
 * How a claim contradicts what is running.
 */
export type LimitsStaleness = {
  /**
   * The sort of contradiction.
   */
  class: string;
  /**
   * What is proposed to settle it.
   */
  proposed: string;
  /**
   * When it was first seen.
   */
  since: string;
};

/**
 * What holds each seat back.
 */
export type LimitsReport = {
  /**
   * The version of the format.
   */
  v: 1;
  /**
   * When the report was made.
   */
  at: string;
  /**
   * The report for each seat.
   */
  seats: { [key in string]: SeatReport };
  /**
   * The shepherd's runs, if they were given.
   */
  shepherd: ShepherdReport | null;
};

/**
 * What holds one seat back.
 */
export type SeatReport = {
  /**
   * The one thing that stops more work.
   */
  binding: LimitsBinding;
  /**
   * The cap and use of each role.
   */
  roles: {
    /**
     * The agents that implement.
     */
    implementers: RoleReport;
    /**
     * The agents that review.
     */
    reviewers: RoleReport;
    /**
     * The agents that plan.
     */
    planners: RoleReport;
  };
  /**
   * The usage of each pool.
   */
  pools: Array<PoolReport>;
  /**
   * The refused tasks, by kind.
   */
  refusals: { [key in string]: RefusalKindReport };
  /**
   * The tasks whose plan cannot go on.
   */
  planBlocked: {
    /**
     * How many wait on another task.
     */
    depBlocked: number;
    /**
     * The rest, counted by cause.
     */
    dead: { [key in string]: number };
  };
  /**
   * The work on hand.
   */
  supply: SupplyReport;
  /**
   * The worktrees in use.
   */
  worktrees: WorktreesReport;
  /**
   * The claims that contradict what is running.
   */
  contradictions: {
    /**
     * Each such claim.
     */
    items: Array<ContradictionReport>;
    /**
     * How many await a decision, or `null` when the ledger does not say.
     */
    undisposed: number | null;
  };
};

/**
 * The one thing that stops more work: a limit, or the lack of work that can start.
 */
export type LimitsBinding =
  | {
      kind: "lever";
      /**
       * The kind of the first refusal by a limit.
       */
      refusal: string;
      /**
       * The initiative.
       */
      initiative: string;
      /**
       * The task.
       */
      task?: string | undefined;
      /**
       * The setting to change.
       */
      lever: string;
      /**
       * Its value.
       */
      value: number | null;
      /**
       * What was measured against it.
       */
      reading: number | null;
      /**
       * The room that is left.
       */
      headroom: number | null;
      /**
       * Where the setting comes from.
       */
      source: string;
    }
  | {
      kind: "supply";
      /**
       * How many tasks could start now.
       */
      ready: number;
      /**
       * The refused tasks, counted by kind.
       */
      mix: { [key in string]: number };
    };

/**
 * The cap and use of one role.
 */
export type RoleReport = {
  /**
   * The most agents at once.
   */
  cap: number;
  /**
   * How many count against the cap.
   */
  used: number;
  /**
   * The claims whose agent is running or starting.
   */
  live: number;
  /**
   * The claims whose agent is starting.
   */
  spawning: number;
  /**
   * How many agents were started by hand.
   */
  hand: number;
  /**
   * All of the role's claims.
   */
  ledger: number;
  /**
   * The places kept for agents started by hand.
   */
  handReserve: {
    /**
     * How many places are kept.
     */
    reserve: number;
    /**
     * How many are free, which is negative when overdrawn.
     */
    remaining: number;
  } | null;
  /**
   * The claims with no agent behind them.
   */
  ledgerOnly: Array<LedgerOnlyClaim>;
};

/**
 * A claim with no agent behind it.
 */
export type LedgerOnlyClaim = {
  /**
   * The initiative.
   */
  initiative: string;
  /**
   * The task.
   */
  task: string;
  /**
   * The slice of the task.
   */
  slice?: string | undefined;
  /**
   * The step it has reached.
   */
  phase: string;
  /**
   * The agent that worked on it.
   */
  agentName?: string | undefined;
  /**
   * The sort of contradiction, if one was noted.
   */
  stale: string | null;
  /**
   * What was decided about it.
   */
  disposition: string | null;
};

/**
 * One pool's usage.
 */
export type PoolReport = {
  /**
   * The pool's name.
   */
  pool: string;
  /**
   * The use of the five-hour window.
   */
  fiveHour: {
    /**
     * The percentage used.
     */
    value: number;
    /**
     * Whole minutes since it was read.
     */
    ageMinutes: number;
  } | null;
  /**
   * The use of the seven-day window.
   */
  sevenDay: {
    /**
     * The percentage used.
     */
    value: number;
    /**
     * Whole minutes since it was read.
     */
    ageMinutes: number;
  } | null;
  /**
   * The band that the pool is in.
   */
  band: string | null;
  /**
   * Its standing against the pace.
   */
  pace: number | null;
  /**
   * The state of its reserve.
   */
  reserve: string | null;
};

/**
 * The refusals of one kind.
 */
export type RefusalKindReport = {
  /**
   * How many tasks were refused.
   */
  count: number;
  /**
   * For `file-overlap` and `open-pr`, the five pull requests that block the most.
   */
  blockers: Array<RefusalBlocker>;
};

/**
 * A pull request that blocks work.
 */
export type RefusalBlocker = {
  /**
   * Its number.
   */
  pr: number;
  /**
   * Its repository.
   */
  repo?: string | undefined;
  /**
   * How many refusals name it.
   */
  refusals: number;
  /**
   * The tasks and slices that it blocks.
   */
  slices: Array<string>;
  /**
   * The files in the way.
   */
  files: Array<string>;
  /**
   * Its standing with the shepherd.
   */
  status: "stalled" | "registered" | "not-ours" | "unknown";
};

/**
 * The work on hand.
 */
export type SupplyReport = {
  /**
   * How many tasks could start now.
   */
  ready: number;
  /**
   * How many wait on something else.
   */
  waiting: number;
  /**
   * How many are already held in the claim ledger.
   */
  seeded: number;
  /**
   * How long the ready ones have waited.
   */
  readyAgeMinutes: {
    /**
     * The median.
     */
    p50: number | null;
    /**
     * The 90th percentile.
     */
    p90: number | null;
  };
  /**
   * How many lie outside the seat's scope.
   */
  outOfScope: number;
};

/**
 * The worktrees in use.
 */
export type WorktreesReport = {
  /**
   * Those in each repository.
   */
  repos: {
    [key in string]: {
      /**
       * How many are in use.
       */
      active: number;
      /**
       * The most that the seat may have.
       */
      perRepoPerSeat: number | null;
    };
  };
  /**
   * The most on the host, less those to leave free.
   */
  ceiling: number | null;
  /**
   * How many more this pass may make.
   */
  budget: number | null;
};

/**
 * A claim that contradicts what is running.
 */
export type ContradictionReport = {
  /**
   * The initiative.
   */
  initiative: string;
  /**
   * The task.
   */
  task: string;
  /**
   * The slice of the task.
   */
  slice?: string | undefined;
  /**
   * The sort of contradiction.
   */
  class: string;
  /**
   * What is proposed to settle it.
   */
  proposed: string;
  /**
   * When it was first seen.
   */
  since: string;
  /**
   * What was decided about it.
   */
  disposition: string | null;
};

/**
 * The shepherd's runs, or why they could not be read.
 */
export type ShepherdReport =
  | {
      /**
       * The runs, counted by phase.
       */
      runs: { [key in string]: number };
      /**
       * The runs that are held.
       */
      held: Array<{
        /**
         * The run's id.
         */
        run: string;
        /**
         * Why it is held.
         */
        reason: string;
      }>;
      /**
       * The reviews that are running.
       */
      reviews: {
        /**
         * How many are running.
         */
        inFlight: number;
        /**
         * The most at once.
         */
        maxConcurrent: number | null;
      };
    }
  | {
      /**
       * Why they could not be read.
       */
      error: string;
    };
