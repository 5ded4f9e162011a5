//! Events as lines for a terminal.

use serde::Deserialize;
use serde_json::Value;

use super::events::{Event, Origin};
use super::result::Reading;
use crate::error::FailureKind;

/// The most characters of a caller's or model's text in a progress line.
const LINE_WIDTH: usize = 120;

/// What a line shows of the result in a `done` event.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ResultSummary {
    failure: Option<FailureKind>,
    error: Option<String>,
    duration_ms: f64,
    cost_usd: Option<f64>,
}

impl ResultSummary {
    pub fn line(&self) -> String {
        let cost = self.cost_usd.map(|usd| format!(", ${usd:.4}")).unwrap_or_default();
        let spent = format!("{:.1} s{cost}", self.duration_ms / 1000.0);
        match self.failure {
            None => format!("done in {spent}"),
            Some(kind) => {
                let error = self.error.as_deref().unwrap_or_default();
                one_line(&format!("failed ({}) after {spent}: {error}", super::word(kind)))
            }
        }
    }
}

impl Event {
    /// One line, or nothing for an event that would only be noise.
    pub fn line(&self) -> Option<String> {
        let by_role = |role: &str, body: &str| format!("[{role}] {body}");
        let by =
            |origin: &Origin, body: &str| origin.subagent.as_ref().map_or(body.to_owned(), |role| by_role(role, body));
        let line = match self {
            Self::Started { model, .. } => format!("started {}", model.as_deref().unwrap_or_default()),
            Self::Text { text, origin, .. } if !text.trim().is_empty() => by(origin, text),
            Self::ToolUse { tool, input, origin, .. } => by(origin, &format!("{tool} {}", subject(input))),
            Self::ToolResult { tool, is_error: true, origin, .. } => by(origin, &format!("{tool} failed")),
            Self::PermissionDenied { tool, reason, origin, .. } => by(origin, &format!("denied {tool}: {reason}")),
            Self::SubagentStarted { subagent, description, .. } => {
                by_role(subagent, &format!("started: {description}"))
            }
            Self::SubagentFinished { subagent, success: true, .. } => by_role(subagent, "finished"),
            Self::SubagentFinished { subagent, success: false, .. } => by_role(subagent, "failed"),
            Self::Compacted => "summarised the conversation".to_owned(),
            Self::Retry { attempt, delay_ms, reason, .. } => {
                format!("retry {attempt} in {:.1} s: {reason}", *delay_ms as f64 / 1000.0)
            }
            Self::RateLimit { reading: Some(Reading { five_hour, seven_day, .. }), .. } => {
                let week = seven_day.map(|used| format!(", {used:.0}% of seven days")).unwrap_or_default();
                format!("used {five_hour:.0}% of five hours{week}")
            }
            Self::Warning { message } => format!("warning: {message}"),
            Self::Text { .. }
            | Self::TextDelta { .. }
            | Self::ThinkingDelta { .. }
            | Self::ToolInputDelta { .. }
            | Self::MessageDiscarded { .. }
            | Self::ToolResult { .. }
            | Self::SubagentProgress { .. }
            | Self::Usage { .. }
            | Self::RateLimit { .. } => return None,
        };
        Some(one_line(&line))
    }
}

fn subject(input: &Value) -> &str {
    const KEYS: [&str; 8] = ["command", "file_path", "pattern", "url", "query", "description", "path", "from"];
    KEYS.iter().find_map(|key| input[key].as_str()).unwrap_or_default()
}

/// Text from a model or a file must not move the cursor, recolour the terminal or reorder the line.
pub fn one_line(text: &str) -> String {
    let is_gap =
        |c: char| c.is_whitespace() || c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let words = text.split(is_gap).filter(|word| !word.is_empty());
    let mut characters = words.flat_map(|word| [" ", word]).skip(1).flat_map(str::chars);
    let mut line: String = characters.by_ref().take(LINE_WIDTH).collect();
    if characters.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}
