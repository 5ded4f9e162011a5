//! What an earlier thread was given, which Codex does not tell but writes in its transcript.

use std::path::Path;

use memchr::memmem;
use serde::Deserialize;
use serde_json::json;

use super::protocol::Tokens;

const MAX_MIB: u64 = 256;

/// One JSON object a line.
pub struct Transcript(Vec<u8>);

#[derive(Deserialize)]
#[serde(tag = "type", content = "payload", rename_all = "snake_case")]
enum Line {
    TurnContext { model: String },
    EventMsg(Event),
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event {
    TokenCount { info: TokenCount },
}

#[derive(Deserialize)]
struct TokenCount {
    total_token_usage: Tokens,
}

impl Transcript {
    pub fn read(path: &Path) -> Option<Self> {
        crate::fs::read_capped(path, MAX_MIB).ok().map(Self)
    }

    /// Whether any of its strings is `text`.
    pub fn holds(&self, text: &str) -> bool {
        memmem::find(&self.0, json!(text).to_string().as_bytes()).is_some()
    }

    pub fn last_model(&self) -> Option<String> {
        self.newest_first().find_map(|line| match line {
            Line::TurnContext { model } => Some(model),
            Line::EventMsg(_) => None,
        })
    }

    pub fn total_tokens(&self) -> Option<Tokens> {
        self.newest_first().find_map(|line| match line {
            Line::EventMsg(Event::TokenCount { info }) => Some(info.total_token_usage),
            Line::TurnContext { .. } => None,
        })
    }

    /// Lines of other kinds are left out.
    fn newest_first(&self) -> impl Iterator<Item = Line> {
        self.0.rsplit(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn transcript(lines: &[serde_json::Value]) -> Transcript {
        Transcript(lines.iter().flat_map(|line| format!("{line}\n").into_bytes()).collect())
    }

    #[test]
    fn the_model_is_the_last_turns() {
        let line = |kind: &str, model: &str| json!({ "ordinal": 1, "type": kind, "payload": { "model": model } });
        let lines = [line("turn_context", "first"), line("turn_context", "second"), line("event_msg", "other")];
        assert_eq!(transcript(&lines).last_model().as_deref(), Some("second"));
    }

    #[test]
    fn part_of_a_string_is_not_held() {
        let transcript = transcript(&[json!({ "text": "Say \"no\".\nAlways." })]);
        assert!(transcript.holds("Say \"no\".\nAlways.") && !transcript.holds("Always."));
    }
}
