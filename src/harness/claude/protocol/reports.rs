//! What the CLI tells of its own state, of the subscription and of a turn's result.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use super::messages::StopReason;
use crate::harness::result::Usage;

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum System {
    Init(Init),
    ApiRetry(Retry),
    PermissionDenied {
        tool_use_id: String,
        #[serde(default)]
        message: String,
    },
    SessionStateChanged {
        state: SessionState,
    },
    CompactBoundary,
    TaskStarted(Task),
    TaskProgress(Task),
    TaskNotification(Task),
    #[serde(other)]
    Other,
}

#[derive(PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SessionState {
    Idle,
    #[serde(other)]
    Busy,
}

/// Opens each turn.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Init {
    pub session_id: String,
    pub model: Option<String>,
    pub tools: Option<Vec<String>>,
    pub skills: Option<Vec<String>>,
    pub mcp_servers: Vec<ServerStatus>,
}

#[derive(Deserialize)]
pub struct ServerStatus {
    pub name: String,
    /// `connected`, or a word for why it is not.
    pub status: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Retry {
    pub attempt: u64,
    pub retry_delay_ms: f64,
    pub error_status: Option<u64>,
    pub error: String,
}

/// The three lines about a subagent share most of their fields.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Task {
    pub task_id: String,
    pub tool_use_id: Option<String>,
    pub description: String,
    pub subagent_type: Option<String>,
    /// A watcher or the like, which no turn waits for.
    pub ambient: bool,
    pub usage: Option<TaskUsage>,
    pub status: Option<TaskStatus>,
    pub summary: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TaskUsage {
    pub tool_uses: u64,
}

#[derive(PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskStatus {
    Completed,
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RateLimitInfo {
    pub status: String,
    /// The window that the next two fields describe: the one nearest its limit.
    pub rate_limit_type: Option<String>,
    pub utilization: Option<f64>,
    pub resets_at: Option<f64>,
    pub unified_windows: IndexMap<String, RateWindow>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RateWindow {
    /// From 0 to 1.
    pub utilization: Option<f64>,
    /// In seconds since 1970.
    pub resets_at: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ResultLine {
    pub subtype: Option<String>,
    pub is_error: bool,
    pub result: Option<String>,
    pub errors: Vec<String>,
    pub stop_reason: Option<StopReason>,
    pub terminal_reason: Option<String>,
    pub startup_failure_reason: Option<String>,
    pub api_error_status: Option<u64>,
    pub session_id: Option<String>,
    pub user_message_uuid: Option<String>,
    pub num_turns: Option<u64>,
    /// This and `model_usage` are running totals that include subagents.
    pub total_cost_usd: Option<f64>,
    #[serde(rename = "modelUsage")]
    pub model_usage: Option<IndexMap<String, ModelUsage>>,
    pub structured_output: Option<Value>,
    pub permission_denials: Vec<Denial>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ModelUsage {
    input_tokens: u64,
    output_tokens: u64,
    cache_read_input_tokens: u64,
    cache_creation_input_tokens: u64,
}

impl From<ModelUsage> for Usage {
    fn from(usage: ModelUsage) -> Self {
        Self {
            input_tokens: usage.input_tokens,
            output_tokens: usage.output_tokens,
            cache_read_tokens: usage.cache_read_input_tokens,
            cache_write_tokens: usage.cache_creation_input_tokens,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Denial {
    pub tool_use_id: String,
    pub tool_name: String,
    pub tool_input: Value,
}
