//! The control channel: what the CLI asks of us, and how it answers us.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::reports::ModelUsage;

/// What the CLI asks of us.
#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum Request {
    HookCallback {
        input: Hook,
    },
    CanUseTool {
        #[serde(default)]
        tool_use_id: String,
        tool_name: String,
        #[serde(default)]
        input: Value,
    },
    McpMessage {
        message: McpRequest,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct Hook {
    #[serde(default)]
    pub hook_event_name: HookEvent,
    #[serde(default)]
    pub tool_use_id: String,
    pub tool_name: String,
    #[serde(default)]
    pub tool_input: Value,
    /// For `PostToolUse`.
    #[serde(default)]
    pub tool_response: Value,
    /// For `PostToolUseFailure`.
    #[serde(default)]
    pub error: Value,
    pub cwd: Option<String>,
    pub agent_id: Option<String>,
    pub agent_type: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize)]
pub enum HookEvent {
    #[default]
    PreToolUse,
    PostToolUse,
    PostToolUseFailure,
}

/// JSON-RPC for the server of the in-process tools.
#[derive(Deserialize)]
pub struct McpRequest {
    /// A notification has none.
    pub id: Option<Value>,
    #[serde(default)]
    pub method: String,
    #[serde(default)]
    pub params: McpParams,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct McpParams {
    pub protocol_version: Option<String>,
    pub name: String,
    pub arguments: Option<Value>,
}

/// The answer to a request of ours. An error has no `response`.
#[derive(Deserialize)]
pub struct ControlResponse {
    pub request_id: OurRequest,
    pub response: Option<Value>,
}

/// Our requests go by their kind, since only one of each is ever awaited.
#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum OurRequest {
    Initialize,
    GetUsage,
    #[serde(other)]
    Interrupt,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Handshake {
    pub hooks_applied: bool,
    pub hook_on_failure_supported: bool,
    pub account: Account,
    /// Slash commands, skills among them.
    pub commands: Vec<SlashCommand>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Account {
    subscription_type: Option<String>,
    api_provider: Option<String>,
    api_key_source: Option<String>,
    token_source: Option<String>,
}

impl Account {
    /// Whether it is an API key, a gateway or a cloud provider.
    pub fn is_billed_by_use(&self) -> bool {
        self.subscription_type.is_none()
            && (self.api_provider.as_deref().is_some_and(|provider| provider != "firstParty")
                || self.api_key_source.as_deref().is_some_and(|source| source != "none")
                || self.token_source.as_deref() == Some("ANTHROPIC_AUTH_TOKEN"))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SlashCommand {
    pub name: String,
    pub description: String,
}

#[derive(Deserialize)]
pub struct UsageReport {
    pub session: SessionUsage,
}

#[derive(Deserialize)]
pub struct SessionUsage {
    pub total_cost_usd: f64,
    pub model_usage: IndexMap<String, ModelUsage>,
}

/// What `claude auth status --json` prints.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AuthStatus {
    pub logged_in: bool,
    pub auth_method: String,
}
