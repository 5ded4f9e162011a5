//! What the model says and is told, whole and as it streams.

use serde::Deserialize;
use serde_json::Value;

use crate::harness::result::Usage;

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
