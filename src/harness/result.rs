//! What a turn comes to.

use std::iter::Sum;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::options::{Effort, OperationKind, ProviderName, SourceDescriptor};
use super::plan::Plan;
use crate::changes::Changes;
use crate::confinement::Held;
use crate::error::FailureKind;

/// Why a turn or a session failed. The message never holds the prompt, the model's text or file contents.
#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}

/// A count of tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "AgentUsage"))]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    /// Input that was neither read from the cache nor written to it.
    pub input_tokens: u64,
    /// Output, thinking included.
    pub output_tokens: u64,
    /// Input read from the prompt cache.
    pub cache_read_tokens: u64,
    /// Input written to the prompt cache.
    pub cache_write_tokens: u64,
}

impl Usage {
    /// What a running total has grown by.
    pub fn since(self, earlier: Self) -> Self {
        self.combine(earlier, u64::saturating_sub)
    }

    fn combine(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        Self {
            input_tokens: combine(self.input_tokens, other.input_tokens),
            output_tokens: combine(self.output_tokens, other.output_tokens),
            cache_read_tokens: combine(self.cache_read_tokens, other.cache_read_tokens),
            cache_write_tokens: combine(self.cache_write_tokens, other.cache_write_tokens),
        }
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |total, count| total.combine(count, u64::saturating_add))
    }
}

/// A tool call that was refused.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct PermissionDenial {
    /// The tool's name.
    pub tool: String,
    /// What the model passed to it.
    #[cfg_attr(test, ts(type = "unknown"))]
    pub input: Value,
}

/// How much of a subscription is used, as the provider last reported it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Reading {
    /// Percent of the five-hour window.
    pub five_hour: f64,
    /// Percent of the seven-day window, if that was reported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seven_day: Option<f64>,
    /// When the five-hour window resets.
    #[cfg_attr(test, ts(type = "Date"))]
    pub resets_at: f64,
    /// When the provider reported it.
    #[serde(default)]
    #[cfg_attr(test, ts(type = "Date"))]
    pub at: f64,
}

/// What a turn came to, whether it succeeded or failed.
#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields, rename = "HarnessReport"))]
#[serde(rename_all = "camelCase")]
pub struct RunResult {
    /// True exactly when there is no `failure`.
    pub success: bool,
    /// The agent's last message, or the provider's own words about a failure. Empty if there was neither.
    pub result: String,
    /// Why the run failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<FailureKind>,
    /// The failure in words. It never holds the prompt, the model's text or file contents.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// For a `rate_limit` or `limit` failure, when the window that is used up resets.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(type = "Date", optional))]
    pub retry_at: Option<f64>,
    /// The `warning` events, up to a hundred. Absent when there were none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(test, ts(type = "Array<string>", optional))]
    pub warnings: Vec<String>,
    /// The CLI's own name for the ending, such as `error_max_turns`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subtype: Option<String>,
    /// For a failed run, the CLI's exit status if it exited by itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_status: Option<i32>,
    /// For a failed run, the end of what the CLI wrote to stderr.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stderr: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(skip))]
    pub output: Option<Value>,
    /// The CLI that ran.
    pub provider: ProviderName,
    /// The id to pass as `resume`, if the session was kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    /// The models that were used.
    pub models: Vec<String>,
    /// The effort that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effort: Option<Effort>,
    /// The CLI's estimate for this turn alone, which is not a bill.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    /// The CLI's running total for the session, earlier runs included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_cost_usd: Option<f64>,
    /// Model responses in this turn, as the CLI counts them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turns: Option<u64>,
    /// Tokens for this turn alone, subagents included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// Usage in the provider's own shape, which is a running total for the session.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(type = "unknown", optional))]
    pub provider_native_usage: Option<Value>,
    /// From the prompt to the end.
    pub duration_ms: u64,
    /// Every refused call, also those of subagents and those to tools that were not offered.
    pub permission_denials: Vec<PermissionDenial>,
    /// How many subagents were started.
    pub subagent_count: u32,
    /// The last live reading of the subscription. An API key gives none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reading: Option<Reading>,
    /// What changed on disk, if the run could write.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
    /// With `patch: true`, text that `git apply`, run in `cwd`, takes to redo the turn. Empty if nothing changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
    /// Holds the earlier contents of changed files that git could not give back. Absent when there are none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backup_dir: Option<PathBuf>,
    /// True if `revert` put the files back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reverted: Option<bool>,
    /// What `revert` overwrote or removed, under the same relative paths.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub discarded_dir: Option<PathBuf>,
    /// What the system held shell commands to, if the agent had a shell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confinement: Option<Held>,
    /// Where the raw lines were logged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_path: Option<PathBuf>,
    /// As given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operation: Option<OperationKind>,
    /// As given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceDescriptor>,
    /// The provider's own closing line.
    #[serde(skip)]
    pub raw: Value,
}

impl RunResult {
    pub fn new(plan: &Plan) -> Self {
        Self {
            success: true,
            provider: plan.cli.name,
            effort: plan.options.effort,
            log_path: plan.log_path.clone(),
            operation: plan.options.operation,
            source: plan.options.source.clone(),
            ..Self::default()
        }
    }

    /// Records a failure, unless there is one already: the first is the cause, and later ones follow from it.
    pub fn fail(&mut self, kind: FailureKind, message: impl Into<String>) {
        if self.failure.is_none() {
            self.success = false;
            self.failure = Some(kind);
            self.error = Some(message.into());
        }
    }
}
