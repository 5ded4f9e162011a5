//! What a turn reports as it goes, in the same terms for every provider.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::result::{Reading, Usage};

/// The subagent that something happened in. Both fields are absent for the main agent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    /// The role of the subagent that this happened in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subagent: Option<String>,
    /// The `id` of that subagent's `subagent_started` event.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subagent_id: Option<String>,
}

/// Something that happened during a turn.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "ProgressEvent"))]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Event {
    Started {
        /// The provider's id for the session.
        #[serde(default)]
        session_id: String,
        /// The main agent's model, if the provider names it.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        model: Option<String>,
        /// The tools that exist, if the provider lists them.
        #[serde(default)]
        tools: Vec<String>,
    },
    TextDelta {
        /// The message that it is part of.
        message_id: String,
        /// The next piece of the main agent's message. Neighbouring pieces may be merged.
        text: String,
    },
    ThinkingDelta {
        /// The message that it is part of.
        message_id: String,
        /// The next piece of the main agent's thinking, or of the provider's summary of it.
        text: String,
    },
    ToolInputDelta {
        /// The message that it is part of.
        message_id: String,
        /// The next piece of a tool call's input, or of a structured answer, as JSON text.
        text: String,
    },
    Text {
        /// The same as on its deltas.
        #[serde(default)]
        message_id: String,
        /// A whole message.
        text: String,
        #[serde(flatten)]
        origin: Origin,
    },
    MessageDiscarded {
        /// A message that was cut off and is asked for again. Remove what you have shown of it.
        message_id: String,
    },
    ToolUse {
        /// Pairs the call with its result.
        id: String,
        /// The tool's name.
        tool: String,
        /// What the model passed to it.
        #[cfg_attr(test, ts(type = "unknown"))]
        input: Value,
        #[serde(flatten)]
        origin: Origin,
    },
    ToolResult {
        /// The id of the call.
        id: String,
        /// The tool's name.
        tool: String,
        /// The text that the model gets. Images and documents are only in the log.
        text: String,
        /// Whether the call failed or was refused.
        is_error: bool,
        #[serde(flatten)]
        origin: Origin,
    },
    PermissionDenied {
        /// The id of the call.
        id: String,
        /// The tool's name.
        tool: String,
        /// What the model passed to it.
        #[cfg_attr(test, ts(type = "unknown"))]
        input: Value,
        /// Why it was refused.
        reason: String,
        #[serde(flatten)]
        origin: Origin,
    },
    SubagentStarted {
        /// The same on every event about this subagent.
        id: String,
        /// Its role.
        subagent: String,
        /// The main agent's title for the task.
        description: String,
    },
    SubagentProgress {
        /// The same on every event about this subagent.
        id: String,
        /// Its role.
        subagent: String,
        /// What it is doing now.
        description: String,
        /// Its tool calls so far.
        tool_uses: u64,
    },
    SubagentFinished {
        /// The same on every event about this subagent.
        id: String,
        /// Its role.
        subagent: String,
        /// False if it failed, was stopped, or was cut off at its `maxTurns`.
        success: bool,
    },
    Usage {
        /// The model that answered.
        model: String,
        /// The tokens of this one response of the main agent's.
        usage: Usage,
    },
    /// The conversation was summarised to make room.
    Compacted,
    Retry {
        /// Counts from 1.
        attempt: u64,
        /// The pause before the next request.
        delay_ms: u64,
        /// The HTTP status of the failed request, if there was a response.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        status: Option<u64>,
        /// The provider's name for the failure, such as `overloaded`.
        reason: String,
    },
    RateLimit {
        /// The provider's verdict: `allowed`, `allowed_warning` or `rejected`.
        status: String,
        /// The subscription's use, if it was reported.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        reading: Option<Reading>,
    },
    Warning {
        /// Something that did not stop the run, but that its owner should know.
        message: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeltaKind {
    Text,
    Thinking,
    ToolInput,
}

impl DeltaKind {
    pub fn event(self, message_id: String, text: String) -> Event {
        match self {
            Self::Text => Event::TextDelta { message_id, text },
            Self::Thinking => Event::ThinkingDelta { message_id, text },
            Self::ToolInput => Event::ToolInputDelta { message_id, text },
        }
    }
}
