//! The limits report. Its TypeScript types and zod objects come from these definitions.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::limits::value::{Amount, Count, Nullable, PositiveCount, VersionOne, Whole};

pub type Tally = IndexMap<String, Count>;

/// What holds each seat back.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
pub struct LimitsReport {
    /// The version of the format.
    pub v: VersionOne,
    /// When the report was made.
    #[cfg_attr(test, schemars(extend("format" = "date-time")))]
    pub at: String,
    /// The report for each seat.
    pub seats: IndexMap<String, SeatReport>,
    /// The shepherd's runs, if they were given.
    pub shepherd: Nullable<ShepherdReport>,
}

/// What holds one seat back.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct SeatReport {
    /// The one thing that stops more work.
    pub binding: LimitsBinding,
    /// The cap and use of each role.
    #[cfg_attr(test, ts(inline))]
    pub roles: RoleReports,
    /// The usage of each pool.
    pub pools: Vec<PoolReport>,
    /// The refused tasks, by kind.
    pub refusals: IndexMap<String, RefusalKindReport>,
    /// The tasks whose plan cannot go on.
    #[cfg_attr(test, ts(inline))]
    pub plan_blocked: PlanBlocked,
    /// The work on hand.
    pub supply: SupplyReport,
    /// The worktrees in use.
    pub worktrees: WorktreesReport,
    /// The claims that contradict what is running.
    #[cfg_attr(test, ts(inline))]
    pub contradictions: Contradictions,
}

/// The one thing that stops more work: a limit, or the lack of work that can start.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum LimitsBinding {
    Lever {
        /// The kind of the first refusal by a limit.
        #[cfg_attr(test, schemars(length(min = 1)))]
        refusal: String,
        /// The initiative.
        #[cfg_attr(test, schemars(length(min = 1)))]
        initiative: String,
        /// The task.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        #[cfg_attr(test, schemars(length(min = 1)))]
        task: Option<String>,
        /// The setting to change.
        #[cfg_attr(test, schemars(length(min = 1)))]
        lever: String,
        /// Its value.
        value: Nullable<f64>,
        /// What was measured against it.
        reading: Nullable<f64>,
        /// The room that is left.
        headroom: Nullable<f64>,
        /// Where the setting comes from.
        source: String,
    },
    Supply {
        /// How many tasks could start now.
        ready: Count,
        /// The refused tasks, counted by kind.
        mix: Tally,
    },
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
pub struct RoleReports {
    /// The agents that implement.
    pub implementers: RoleReport,
    /// The agents that review.
    pub reviewers: RoleReport,
    /// The agents that plan.
    pub planners: RoleReport,
}

/// The cap and use of one role.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct RoleReport {
    /// The most agents at once.
    pub cap: Count,
    /// How many count against the cap.
    pub used: Count,
    /// The claims whose agent is running or starting.
    pub live: Count,
    /// The claims whose agent is starting.
    pub spawning: Count,
    /// How many agents were started by hand.
    pub hand: Count,
    /// All of the role's claims.
    pub ledger: Count,
    /// The places kept for agents started by hand.
    #[cfg_attr(test, ts(inline))]
    pub hand_reserve: Nullable<HandReserve>,
    /// The claims with no agent behind them.
    pub ledger_only: Vec<LedgerOnlyClaim>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
pub struct HandReserve {
    /// How many places are kept.
    pub reserve: Count,
    /// How many are free, which is negative when overdrawn.
    pub remaining: Whole,
}

/// A claim with no agent behind it.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct LedgerOnlyClaim {
    /// The initiative.
    pub initiative: String,
    /// The task.
    pub task: String,
    /// The slice of the task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slice: Option<String>,
    /// The step it has reached.
    pub phase: String,
    /// The agent that worked on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_name: Option<String>,
    /// The sort of contradiction, if one was noted.
    pub stale: Nullable<String>,
    /// What was decided about it.
    pub disposition: Nullable<String>,
}

/// One pool's usage.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct PoolReport {
    /// The pool's name.
    #[cfg_attr(test, schemars(length(min = 1)))]
    pub pool: String,
    /// The use of the five-hour window.
    #[cfg_attr(test, ts(inline))]
    pub five_hour: Nullable<AgedReading>,
    /// The use of the seven-day window.
    #[cfg_attr(test, ts(inline))]
    pub seven_day: Nullable<AgedReading>,
    /// The band that the pool is in.
    pub band: Nullable<String>,
    /// Its standing against the pace.
    pub pace: Nullable<f64>,
    /// The state of its reserve.
    pub reserve: Nullable<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct AgedReading {
    /// The percentage used.
    pub value: f64,
    /// Whole minutes since it was read.
    pub age_minutes: Amount,
}

/// The refusals of one kind.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
pub struct RefusalKindReport {
    /// How many tasks were refused.
    pub count: Count,
    /// For `file-overlap` and `open-pr`, the five pull requests that block the most.
    pub blockers: Vec<RefusalBlocker>,
}

/// A pull request that blocks work.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema), ts(optional_fields))]
pub struct RefusalBlocker {
    /// Its number.
    pub pr: PositiveCount,
    /// Its repository.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repo: Option<String>,
    /// How many refusals name it.
    pub refusals: Count,
    /// The tasks and slices that it blocks.
    pub slices: Vec<String>,
    /// The files in the way.
    pub files: Vec<String>,
    /// Its standing with the shepherd.
    #[cfg_attr(test, ts(inline))]
    pub status: BlockerStatus,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum BlockerStatus {
    Stalled,
    Registered,
    NotOurs,
    Unknown,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct PlanBlocked {
    /// How many wait on another task.
    pub dep_blocked: Count,
    /// The rest, counted by cause.
    pub dead: Tally,
}

/// The work on hand.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct SupplyReport {
    /// How many tasks could start now.
    pub ready: Count,
    /// How many wait on something else.
    pub waiting: Count,
    /// How many are already held in the claim ledger.
    pub seeded: Count,
    /// How long the ready ones have waited.
    #[cfg_attr(test, ts(inline))]
    pub ready_age_minutes: Percentiles,
    /// How many lie outside the seat's scope.
    pub out_of_scope: Count,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
pub struct Percentiles {
    /// The median.
    pub p50: Nullable<f64>,
    /// The 90th percentile.
    pub p90: Nullable<f64>,
}

/// The worktrees in use.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
pub struct WorktreesReport {
    /// Those in each repository.
    #[cfg_attr(test, ts(inline))]
    pub repos: IndexMap<String, RepoWorktrees>,
    /// The most on the host, less those to leave free.
    pub ceiling: Nullable<Whole>,
    /// How many more this pass may make.
    pub budget: Nullable<Count>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct RepoWorktrees {
    /// How many are in use.
    pub active: Count,
    /// The most that the seat may have.
    pub per_repo_per_seat: Nullable<Count>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
pub struct Contradictions {
    /// Each such claim.
    pub items: Vec<ContradictionReport>,
    /// How many await a decision, or `null` when the ledger does not say.
    pub undisposed: Nullable<Count>,
}

/// A claim that contradicts what is running.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema), ts(optional_fields))]
pub struct ContradictionReport {
    /// The initiative.
    pub initiative: String,
    /// The task.
    pub task: String,
    /// The slice of the task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slice: Option<String>,
    /// The sort of contradiction.
    pub class: String,
    /// What is proposed to settle it.
    pub proposed: String,
    /// When it was first seen.
    pub since: String,
    /// What was decided about it.
    pub disposition: Nullable<String>,
}

/// The shepherd's runs, or why they could not be read.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(untagged)]
pub enum ShepherdReport {
    Read {
        /// The runs, counted by phase.
        runs: Tally,
        /// The runs that are held.
        #[cfg_attr(test, ts(inline))]
        held: Vec<HeldRun>,
        /// The reviews that are running.
        #[cfg_attr(test, ts(inline))]
        reviews: Reviews,
    },
    Unread {
        /// Why they could not be read.
        #[cfg_attr(test, schemars(length(min = 1)))]
        error: String,
    },
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
pub struct HeldRun {
    /// The run's id.
    pub run: String,
    /// Why it is held.
    pub reason: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Reviews {
    /// How many are running.
    pub in_flight: Count,
    /// The most at once.
    pub max_concurrent: Nullable<Count>,
}
