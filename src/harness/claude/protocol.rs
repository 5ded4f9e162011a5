//! The lines that Claude Code prints, as far as we read them. Kinds and fields that are not named here are passed over.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use crate::harness::result::Usage;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Line {
    StreamEvent(StreamLine),
    Assistant(AssistantLine),
    User(UserLine),
    System(System),
    RateLimitEvent {
        rate_limit_info: RateLimitInfo,
    },
    Result(Box<ResultLine>),
    ControlRequest {
        request_id: Value,
        request: Request,
    },
    ControlResponse {
        response: ControlResponse,
    },
    ControlCancelRequest {
        request_id: Value,
    },
    #[serde(other)]
    Other,
}

/// What can still be told of a line that [`Line`] could not read.
#[derive(Deserialize)]
pub struct Unreadable {
    #[serde(rename = "type")]
    pub kind: UnreadableKind,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UnreadableKind {
    ControlRequest,
    Result,
}

#[derive(Deserialize)]
pub struct StreamLine {
    pub event: StreamEvent,
    pub parent_tool_use_id: Option<String>,
    pub abandoned_blocks: Option<AbandonedBlocks>,
}

#[derive(Deserialize)]
pub struct AbandonedBlocks {
    pub from_block_index: usize,
}

/// An event of the Messages API.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum StreamEvent {
    MessageStart {
        message: MessageHead,
    },
    ContentBlockDelta {
        delta: Delta,
    },
    MessageDelta {
        delta: MessageEnd,
        usage: Option<ApiUsage>,
    },
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct MessageHead {
    pub id: String,
    pub model: String,
    pub usage: ApiUsage,
}

#[derive(Deserialize)]
pub struct MessageEnd {
    pub stop_reason: Option<StopReason>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    MaxTokens,
    ToolUse,
    Refusal,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
pub enum Delta {
    #[serde(rename = "text_delta")]
    Text { text: String },
    #[serde(rename = "thinking_delta")]
    Thinking { thinking: String },
    #[serde(rename = "input_json_delta")]
    ToolInput { partial_json: String },
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub struct ApiUsage {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
}

impl ApiUsage {
    /// The end of a message repeats only the counts that have changed since its start.
    pub fn over(self, start: Self) -> Usage {
        let count = |end: Option<u64>, start: Option<u64>| end.or(start).unwrap_or_default();
        Usage {
            input_tokens: count(self.input_tokens, start.input_tokens),
            output_tokens: count(self.output_tokens, start.output_tokens),
            cache_read_tokens: count(self.cache_read_input_tokens, start.cache_read_input_tokens),
            cache_write_tokens: count(self.cache_creation_input_tokens, start.cache_creation_input_tokens),
        }
    }
}

/// One finished block of a model's message.
#[derive(Deserialize)]
pub struct AssistantLine {
    pub message: AssistantMessage,
    pub uuid: Option<String>,
    /// The `Agent` call that this subagent serves.
    pub parent_tool_use_id: Option<String>,
    /// If set, the message is the CLI's own account of a failed request.
    pub error: Option<ApiError>,
    /// The `uuid` of each earlier line that this one replaces.
    #[serde(default)]
    pub supersedes: Vec<String>,
}

#[derive(Deserialize)]
pub struct AssistantMessage {
    #[serde(default)]
    pub id: String,
    pub content: Vec<Block>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ApiError {
    AuthenticationFailed,
    OauthOrgNotAllowed,
    RateLimit,
    ModelNotFound,
    BillingError,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct UserLine {
    pub message: UserContent,
}

#[derive(Deserialize)]
pub struct UserContent {
    pub content: Content,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Content {
    Text(String),
    Blocks(Vec<Block>),
}

impl Content {
    pub fn into_text(self) -> String {
        let text_of = |block| if let Block::Text { text } = block { Some(text) } else { None };
        match self {
            Self::Text(text) => text,
            Self::Blocks(blocks) => blocks.into_iter().filter_map(text_of).collect::<Vec<_>>().join("\n"),
        }
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    Text {
        text: String,
    },
    ToolUse {
        id: String,
        name: String,
        #[serde(default)]
        input: Value,
    },
    ToolResult {
        tool_use_id: String,
        content: Option<Content>,
        is_error: Option<bool>,
    },
    #[serde(other)]
    Other,
}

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

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, serde::Serialize)]
#[expect(clippy::enum_variant_names, reason = "these are the CLI's names")]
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
#[derive(Clone, Copy, Deserialize, serde::Serialize)]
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
