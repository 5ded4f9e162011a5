//! What a run comes to.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;

use super::options::{Effort, Limits, OperationKind, ProviderName, SourceDescriptor};
use crate::changes::Changes;
use crate::error::FailureKind;

/// Tokens for a whole run, subagents included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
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
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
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
}

impl Limits {
    /// Why a run must stop at these percentages, if it must.
    pub fn breach(&self, five_hour: Option<f64>, seven_day: Option<f64>) -> Option<String> {
        let Self { ceiling_five_hour: ceiling, reserve_seven_day: reserve, .. } = self;
        if let Some(used) = five_hour.filter(|used| used >= ceiling) {
            return Some(format!("the five-hour window is {used}% used, and the ceiling is {ceiling}%"));
        }
        let used = seven_day.filter(|used| used + reserve >= 100.0)?;
        Some(format!("the seven-day window is {used}% used, and {reserve}% is reserved"))
    }
}

/// What a run came to, whether it succeeded or failed.
#[derive(Debug, Serialize)]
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
    /// The CLI's estimate, which is not a bill.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    /// Turns, as the CLI counts them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turns: Option<u64>,
    /// Tokens for the whole run, subagents included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// Usage in the provider's own shape.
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
    pub fn new(plan: &super::plan::Plan) -> Self {
        Self {
            success: true,
            result: String::new(),
            failure: None,
            error: None,
            subtype: None,
            exit_status: None,
            stderr: None,
            output: None,
            provider: plan.cli.name,
            session_id: None,
            models: Vec::new(),
            effort: plan.options.effort,
            cost_usd: None,
            turns: None,
            usage: None,
            provider_native_usage: None,
            duration_ms: 0,
            permission_denials: Vec::new(),
            subagent_count: 0,
            reading: None,
            changes: None,
            log_path: plan.log_path.clone(),
            operation: plan.options.operation,
            source: plan.options.source.clone(),
            raw: Value::Null,
        }
    }

    /// Records a failure, unless there is one already: the first is the cause, and later ones follow from it.
    pub fn fail(&mut self, kind: FailureKind, message: impl Into<String>) {
        if self.failure.is_none() {
            (self.success, self.failure, self.error) = (false, Some(kind), Some(message.into()));
        }
    }
}
