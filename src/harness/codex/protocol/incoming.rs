//! What Codex sends.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::de::{Error, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, from_str};

pub enum Incoming<'a> {
    /// What `result` holds depends on the request that had this id.
    Response {
        id: u64,
        result: Result<&'a str, RpcError>,
    },
    /// A request that cannot be read must still be answered.
    Request {
        id: RequestId,
        request: serde_json::Result<ServerRequest>,
    },
    Notification(Notification),
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(untagged)]
pub enum RequestId {
    Number(u64),
    Text(String),
}

#[derive(Debug, Deserialize)]
pub struct RpcError {
    pub message: String,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    id: Option<RequestId>,
    method: Option<&'a str>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    error: Option<RpcError>,
}

impl<'a> Incoming<'a> {
    pub fn parse(line: &'a str) -> serde_json::Result<Self> {
        let Envelope { id, method, params, result, error } = from_str(line)?;
        let text = |value: Option<&'a RawValue>| value.map_or("null", RawValue::get);
        match (id, method) {
            (Some(id), Some(method)) => Ok(Self::Request { id, request: ServerRequest::parse(method, text(params)) }),
            (None, Some(method)) => Notification::parse(method, text(params)).map(Self::Notification),
            (Some(RequestId::Number(id)), None) => {
                Ok(Self::Response { id, result: error.map_or(Ok(text(result)), Err) })
            }
            _ => Err(Error::missing_field("method")),
        }
    }
}

pub enum ServerRequest {
    ApproveCommand(Approval),
    ApprovePatch(Approval),
    Elicitation(Elicitation),
    CallTool(DynamicToolCall),
    Other,
}

impl ServerRequest {
    fn parse(method: &str, params: &str) -> serde_json::Result<Self> {
        Ok(match method {
            "item/commandExecution/requestApproval" => Self::ApproveCommand(from_str(params)?),
            "item/fileChange/requestApproval" => Self::ApprovePatch(from_str(params)?),
            "mcpServer/elicitation/request" => Self::Elicitation(from_str(params)?),
            "item/tool/call" => Self::CallTool(from_str(params)?),
            _ => Self::Other,
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    pub item_id: String,
    /// The words that Codex would run, quoted as for a shell.
    pub command: Option<String>,
}

/// Codex asking whether an MCP tool may run, or an MCP server asking the user something.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Elicitation {
    pub server_name: String,
    #[serde(rename = "_meta")]
    pub meta: Option<ElicitationMeta>,
}

#[derive(Deserialize)]
pub struct ElicitationMeta {
    pub codex_approval_kind: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DynamicToolCall {
    pub call_id: String,
    pub tool: String,
    pub arguments: Value,
}

pub enum Notification {
    TurnStarted(TurnChange),
    TurnCompleted(TurnChange),
    ItemStarted(ItemChange),
    ItemCompleted(ItemChange),
    TextDelta(Delta),
    ThinkingDelta(Delta),
    HookStarted(HookChange),
    HookCompleted(HookChange),
    Usage(UsageUpdate),
    RateLimits(RateLimitsUpdate),
    Rerouted(Rerouted),
    Error(ErrorReport),
    Warning(Warning),
    Other,
}

impl Notification {
    fn parse(method: &str, params: &str) -> serde_json::Result<Self> {
        Ok(match method {
            "turn/started" => Self::TurnStarted(from_str(params)?),
            "turn/completed" => Self::TurnCompleted(from_str(params)?),
            "item/started" => Self::ItemStarted(from_str(params)?),
            "item/completed" => Self::ItemCompleted(from_str(params)?),
            "item/agentMessage/delta" => Self::TextDelta(from_str(params)?),
            "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta" => Self::ThinkingDelta(from_str(params)?),
            "hook/started" => Self::HookStarted(from_str(params)?),
            "hook/completed" => Self::HookCompleted(from_str(params)?),
            "thread/tokenUsage/updated" => Self::Usage(from_str(params)?),
            "account/rateLimits/updated" => Self::RateLimits(from_str(params)?),
            "model/rerouted" => Self::Rerouted(from_str(params)?),
            "error" => Self::Error(from_str(params)?),
            "warning" => Self::Warning(from_str(params)?),
            _ => Self::Other,
        })
    }
}

#[derive(Deserialize)]
pub struct TurnChange {
    pub turn: TurnReport,
}

#[derive(Deserialize)]
pub struct TurnReport {
    pub id: String,
    pub status: Status,
    pub error: Option<TurnError>,
}

/// Of a turn, an item or a hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Status {
    Completed,
    Failed,
    Declined,
    Blocked,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct ItemChange {
    pub item: Item,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Item {
    AgentMessage {
        id: String,
        text: String,
    },
    Reasoning {},
    CommandExecution {
        id: String,
        status: Status,
        aggregated_output: Option<String>,
    },
    FileChange {
        id: String,
        status: Status,
        changes: Vec<FileChange>,
    },
    McpToolCall {
        id: String,
        server: String,
        status: Status,
        result: Option<McpResult>,
        error: Option<RpcError>,
    },
    ImageView {
        id: String,
    },
    WebSearch {
        id: String,
        query: String,
    },
    ContextCompaction {},
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct FileChange {
    pub path: PathBuf,
    pub kind: FileChangeKind,
}

#[derive(Deserialize)]
pub struct FileChangeKind {
    pub move_path: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct McpResult {
    content: Vec<McpContent>,
    structured_content: Option<Value>,
}

#[derive(Deserialize)]
struct McpContent {
    text: Option<String>,
    resource: Option<Box<McpContent>>,
}

impl McpResult {
    pub fn into_text(self) -> String {
        let texts = self.content.into_iter().filter_map(|block| block.text.or_else(|| block.resource?.text));
        texts.chain(self.structured_content.map(|value| value.to_string())).collect::<Vec<_>>().join("\n")
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Delta {
    pub item_id: String,
    pub delta: String,
}

#[derive(Deserialize)]
pub struct HookChange {
    pub run: HookRun,
}

#[derive(Deserialize)]
pub struct HookRun {
    pub source: HookSource,
    pub status: Status,
    pub entries: Vec<HookOutput>,
}

#[derive(Deserialize)]
pub struct HookOutput {
    pub text: String,
}

#[derive(PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum HookSource {
    /// The command line, so ours.
    SessionFlags,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UsageUpdate {
    pub turn_id: String,
    pub token_usage: TokenUsage,
}

#[derive(Deserialize)]
pub struct TokenUsage {
    /// Of the whole thread, earlier runs included.
    pub total: Tokens,
    pub last: Tokens,
}

/// `input_tokens` includes those read from and written to the cache. The aliases are for transcripts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Tokens {
    #[serde(alias = "input_tokens")]
    pub input_tokens: u64,
    #[serde(alias = "cached_input_tokens")]
    pub cached_input_tokens: u64,
    #[serde(alias = "cache_write_input_tokens")]
    pub cache_write_input_tokens: u64,
    #[serde(alias = "output_tokens")]
    pub output_tokens: u64,
    #[serde(alias = "reasoning_output_tokens")]
    pub reasoning_output_tokens: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RateLimitsUpdate {
    pub rate_limits: RateLimits,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RateLimits {
    pub limit_id: Option<String>,
    pub primary: Option<RateWindow>,
    pub secondary: Option<RateWindow>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RateWindow {
    pub used_percent: f64,
    pub window_duration_mins: Option<u64>,
    /// In seconds since 1970.
    pub resets_at: Option<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rerouted {
    pub to_model: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ErrorReport {
    pub error: TurnError,
    pub will_retry: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnError {
    pub message: String,
    pub codex_error_info: Option<ErrorInfo>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum ErrorInfo {
    Named(ErrorName),
    /// One key, which says at what stage the request failed.
    Http(IndexMap<String, HttpFailure>),
    Unknown(IgnoredAny),
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ErrorName {
    Unauthorized,
    UsageLimitExceeded,
    ApiKeySpendLimitExceeded,
    ProjectSpendLimitExceeded,
    OrganizationSpendLimitExceeded,
    RateLimitExceeded,
    ContextWindowExceeded,
    ModelNotFound,
    ServerOverloaded,
    InternalServerError,
    CyberPolicy,
    BioPolicy,
    MisalignmentPolicyViolation,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HttpFailure {
    pub http_status_code: Option<u16>,
}

#[derive(Deserialize)]
pub struct Warning {
    pub message: String,
}
