//! What we send.

use serde::Serialize;
use serde_json::Value;

use super::RequestId;

/// We do nothing with these, and some are large.
const UNWANTED_NOTIFICATIONS: &[&str] = &[
    "item/commandExecution/outputDelta",
    "item/fileChange/outputDelta",
    "serverRequest/resolved",
    "thread/status/changed",
    "turn/diff/updated",
];

#[derive(Serialize)]
#[serde(untagged)]
pub enum Outgoing<'a> {
    Request {
        id: u64,
        #[serde(flatten)]
        request: Request<'a>,
    },
    Notification {
        method: &'static str,
    },
    Response {
        id: RequestId,
        result: Response,
    },
    Error {
        id: RequestId,
        error: ErrorObject,
    },
}

#[derive(Serialize)]
pub struct ErrorObject {
    code: i32,
    message: &'static str,
}

impl Outgoing<'_> {
    pub const INITIALIZED: Self = Self::Notification { method: "initialized" };

    /// The answer to a request that we do not know. Codex takes it for a refusal.
    pub fn unsupported(id: RequestId) -> Self {
        Self::Error { id, error: ErrorObject { code: -32601, message: "nobody is there to answer this" } }
    }
}

#[derive(Serialize)]
#[serde(tag = "method", content = "params", rename_all_fields = "camelCase")]
pub enum Request<'a> {
    #[serde(rename = "initialize")]
    Initialize { client_info: ClientInfo, capabilities: ClientCapabilities },
    #[serde(rename = "account/login/start")]
    Login(Login<'a>),
    #[serde(rename = "account/read")]
    ReadAccount {},
    #[serde(rename = "account/rateLimits/read")]
    ReadRateLimits,
    #[serde(rename = "hooks/list")]
    ListHooks { cwds: [&'a str; 1] },
    #[serde(rename = "mcpServerStatus/list")]
    ListMcpServers { thread_id: &'a str, detail: &'static str },
    #[serde(rename = "thread/read")]
    ReadThread { thread_id: &'a str },
    #[serde(rename = "thread/start")]
    StartThread {
        #[serde(flatten)]
        settings: ThreadSettings<'a>,
        ephemeral: bool,
        dynamic_tools: Vec<DynamicTool<'a>>,
    },
    #[serde(rename = "thread/resume")]
    ResumeThread {
        #[serde(flatten)]
        settings: ThreadSettings<'a>,
        thread_id: &'a str,
        exclude_turns: bool,
    },
    #[serde(rename = "thread/fork")]
    ForkThread {
        #[serde(flatten)]
        settings: ThreadSettings<'a>,
        thread_id: &'a str,
        exclude_turns: bool,
        ephemeral: bool,
    },
    #[serde(rename = "thread/inject_items")]
    AddToHistory { thread_id: &'a str, items: [HistoryItem<'a>; 1] },
    #[serde(rename = "thread/backgroundTerminals/list")]
    ListCommands { thread_id: &'a str },
    #[serde(rename = "thread/backgroundTerminals/terminate")]
    EndCommand { thread_id: &'a str, process_id: &'a str },
    #[serde(rename = "turn/start")]
    StartTurn {
        thread_id: &'a str,
        input: Vec<UserInput<'a>>,
        sandbox_policy: SandboxPolicy,
        #[serde(skip_serializing_if = "Option::is_none")]
        output_schema: Option<&'a Value>,
    },
    #[serde(rename = "turn/steer")]
    Steer { thread_id: &'a str, expected_turn_id: &'a str, input: [UserInput<'a>; 1] },
    #[serde(rename = "turn/interrupt")]
    Interrupt { thread_id: &'a str, turn_id: &'a str },
}

impl Request<'_> {
    pub const INITIALIZE: Self = Self::Initialize {
        client_info: ClientInfo { name: "agent-dispatch", version: env!("CARGO_PKG_VERSION") },
        // In-process tools, and ending a command, are experimental in Codex 0.177.
        capabilities: ClientCapabilities {
            experimental_api: true,
            opt_out_notification_methods: UNWANTED_NOTIFICATIONS,
        },
    };
}

#[derive(Serialize)]
pub struct ClientInfo {
    name: &'static str,
    version: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClientCapabilities {
    experimental_api: bool,
    opt_out_notification_methods: &'static [&'static str],
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Login<'a> {
    ApiKey { api_key: &'a str },
}

/// Sent however a thread is opened, since a resumed or forked one forgets most of them.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ThreadSettings<'a> {
    pub cwd: &'a str,
    pub model: Option<&'a str>,
    pub approval_policy: &'static str,
    pub approvals_reviewer: &'static str,
    pub sandbox: &'static str,
    /// Keys of `config.toml`.
    pub config: Value,
    pub base_instructions: Option<&'a str>,
    pub developer_instructions: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum DynamicTool<'a> {
    Namespace { name: &'a str, description: &'a str, tools: Vec<DynamicTool<'a>> },
    Function { name: &'a str, description: &'a str, input_schema: Value },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum HistoryItem<'a> {
    Message { role: &'static str, content: [HistoryContent<'a>; 1] },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum HistoryContent<'a> {
    InputText { text: &'a str },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum UserInput<'a> {
    Text { text: &'a str },
    Image { url: String },
}

#[derive(Clone, Copy, Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum SandboxPolicy {
    /// Codex confines nothing itself, and tells the model whether commands have the network.
    ExternalSandbox { network_access: NetworkAccess },
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum NetworkAccess {
    Restricted,
    Enabled,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum Response {
    Approval { decision: Consent },
    Elicitation { action: Consent, content: serde_json::Map<String, Value> },
    ToolOutput { success: bool, content_items: [ToolContent; 1] },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Consent {
    Accept,
    Decline,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ToolContent {
    InputText { text: String },
    InputImage { image_url: String },
}
