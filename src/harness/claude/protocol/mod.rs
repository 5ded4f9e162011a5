//! The lines that Claude Code prints, as far as we read them. Kinds and fields that are not named here are passed over.

mod control;
mod messages;
mod reports;

use serde::Deserialize;
use serde_json::Value;

pub use self::control::*;
pub use self::messages::*;
pub use self::reports::*;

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
        request: Box<Request>,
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
