//! What an earlier thread was given, which Codex does not tell but writes in its transcript.

use std::path::Path;

use memchr::memmem;
use serde::Deserialize;
use serde_json::json;

const MAX_MIB: u64 = 256;

/// One JSON object a line.
pub struct Transcript(Vec<u8>);

#[derive(Deserialize)]
#[serde(tag = "type", content = "payload", rename_all = "snake_case")]
enum Line {
    TurnContext { model: String },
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
        let mut lines = self.0.rsplit(|&byte| byte == b'\n');
        lines.find_map(|line| serde_json::from_slice(line).ok()).map(|Line::TurnContext { model }| model)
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
