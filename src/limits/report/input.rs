//! What the limits report is made from. The caller gathers these facts, and they are trusted.

use indexmap::IndexMap;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

use super::output::BlockerStatus;

/// One planning pass, as the report needs it.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct LimitsPlanInput {
    /// Every seat to report on.
    pub seats: Vec<LimitsSeatInput>,
    /// The names of the agents that are running.
    pub live_agents: Vec<String>,
    /// Whether the ledger's claims carry their dispositions.
    pub dispositions_stamped: bool,
    /// The shepherd's runs, or why they could not be read.
    pub shepherd: Option<LimitsShepherdInput>,
}

/// One seat's part of a planning pass.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct LimitsSeatInput {
    /// The seat's name.
    pub seat: String,
    /// The work that was not started, in the order it was considered.
    pub refusals: Vec<LimitsRefusal>,
    /// The cap and use of each role.
    #[cfg_attr(test, ts(type = "Record<LimitsRole, LimitsRoleInput>"))]
    pub roles: RoleInputs,
    /// The work on hand.
    #[cfg_attr(test, ts(inline))]
    pub supply: SupplyInput,
    /// The seat's pools.
    pub pools: Vec<LimitsPoolInput>,
    /// The seat's worktrees.
    pub worktrees: LimitsWorktreesInput,
    /// What is known of the pull requests that block work.
    pub prs: Option<Vec<LimitsPrStatus>>,
}

#[derive(Deserialize)]
pub struct RoleInputs {
    pub implementers: LimitsRoleInput,
    pub reviewers: LimitsRoleInput,
    pub planners: LimitsRoleInput,
}

/// A kind of agent that a seat caps.
#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename_all = "snake_case"))]
pub enum LimitsRole {
    Implementers,
    Reviewers,
    Planners,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct SupplyInput {
    /// How many tasks could start now.
    pub ready: f64,
    /// How many wait on something else.
    pub waiting: f64,
    /// How long each ready task has been ready.
    pub ready_ages_minutes: Vec<f64>,
}

/// One piece of work that was not started.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct LimitsRefusal {
    /// The initiative it belongs to.
    pub initiative: String,
    /// The task, unless the whole initiative was refused.
    pub task: Option<String>,
    /// The slice of the task.
    pub slice: Option<String>,
    /// The sort of refusal, such as `role-cap` or `file-overlap`.
    pub kind: String,
    /// The planner's own words.
    pub reason: String,
    /// The limit that refused it.
    pub gate: Option<LimitsGateReading>,
    /// What it waits for.
    pub blocker: Option<LimitsBlockerRef>,
}

/// A limit and the reading that met it.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LimitsGateReading {
    /// The setting to change.
    pub lever: String,
    /// Its value.
    pub value: Option<f64>,
    /// What was measured against it.
    pub reading: Option<f64>,
    /// The room that is left.
    pub headroom: Option<f64>,
    /// Where the setting comes from.
    pub source: String,
}

/// The task or pull request that refused work waits for.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(type = "{ task: string; state: string } | { pr: number; repo: string }"))]
pub struct LimitsBlockerRef {
    pub pr: Option<f64>,
    pub repo: Option<String>,
}

/// The cap and use of one role.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct LimitsRoleInput {
    /// The most agents at once.
    pub cap: f64,
    /// How many count against the cap.
    pub used: f64,
    /// How many were started by hand.
    pub hand: f64,
    /// How many places are kept for those.
    pub hand_reserve: Option<f64>,
}

/// What is known of one pull request.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LimitsPrStatus {
    /// Its number.
    pub pr: f64,
    /// Its standing with the shepherd.
    #[cfg_attr(test, ts(type = r#""stalled" | "registered" | "not-ours""#))]
    pub status: BlockerStatus,
}

/// One pool's usage.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct LimitsPoolInput {
    /// The pool's name.
    pub pool: String,
    /// The use of the five-hour window.
    pub five_hour: Option<LimitsPoolReading>,
    /// The use of the seven-day window.
    pub seven_day: Option<LimitsPoolReading>,
    /// The band that the pool is in.
    pub band: Option<String>,
    /// Its standing against the pace.
    pub pace: Option<f64>,
    /// The state of its reserve.
    pub reserve: Option<String>,
}

/// One usage reading.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct LimitsPoolReading {
    /// The percentage used.
    pub value: f64,
    /// When it was read, in a form that `Date.parse` takes.
    #[cfg_attr(test, ts(type = "string"))]
    pub read_at: Option<String>,
}

/// One seat's worktrees.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct LimitsWorktreesInput {
    /// How many are in use in each repository.
    pub active: IndexMap<String, f64>,
    /// The most that a seat may have in one repository.
    pub per_repo_per_seat: Option<f64>,
    /// The most on the host.
    pub total_ceiling: Option<f64>,
    /// How many of those to leave free.
    pub left_free: Option<f64>,
    /// How many more this pass may make.
    pub budget: Option<f64>,
}

/// The shepherd's runs and its cap on reviews, or why they could not be read.
#[derive(Deserialize)]
#[cfg_attr(
    test,
    derive(ts_rs::TS),
    ts(type = "{ runs: Array<LimitsShepherdRun>; maxConcurrent?: number | undefined } | { error: string }")
)]
pub struct LimitsShepherdInput {
    pub error: Option<String>,
    #[serde(default)]
    pub runs: Vec<LimitsShepherdRun>,
    #[serde(rename = "maxConcurrent")]
    pub max_concurrent: Option<f64>,
}

/// One of the shepherd's runs.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct LimitsShepherdRun {
    /// The run's id.
    pub id: String,
    /// The step it has reached.
    pub phase: String,
    /// Why it is held, if it is.
    pub hold_reason: Option<String>,
    /// Whether its review is running.
    pub review_in_flight: Option<bool>,
}

/// The claim ledger.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LimitsLedger {
    /// Every claim, finished ones too.
    pub claims: Vec<LimitsClaim>,
}

/// A seat's hold on one task.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct LimitsClaim {
    /// The task.
    pub task_id: String,
    /// The initiative it belongs to.
    pub initiative: String,
    /// The slice of the task.
    pub slice: Option<String>,
    /// The seat that holds it.
    pub seat: Option<String>,
    /// The step it has reached, such as `spawning`, `implementing` or `done`.
    pub phase: String,
    /// While spawning, the step that the new agent will take.
    pub next_phase: Option<String>,
    /// The agent that works on it.
    pub agent_name: Option<String>,
    /// Anything but `undefined` while that agent is being started again.
    #[serde(default, deserialize_with = "is_given")]
    #[cfg_attr(test, ts(type = "unknown", optional))]
    pub respawn: bool,
    /// How the claim contradicts what is running, if it does.
    pub stale: Option<LimitsStaleness>,
    /// What was decided about that.
    pub disposition: Option<String>,
}

fn is_given<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    IgnoredAny::deserialize(deserializer).map(|_| true)
}

/// How a claim contradicts what is running.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LimitsStaleness {
    /// The sort of contradiction.
    pub class: String,
    /// What is proposed to settle it.
    pub proposed: String,
    /// When it was first seen.
    pub since: String,
}
