//! What a run reports as it goes, in the same terms for every provider.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::result::Reading;

/// Something that happened during a run. `subagent` is the role of the subagent that it happened in, if any.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "ProgressEvent"))]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Event {
    Started {
        /// The provider's id for the session.
        session_id: String,
        /// The main agent's model, if the provider names it.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        model: Option<String>,
        /// The tools that exist, if the provider lists them.
        tools: Vec<String>,
    },
    TextDelta {
        /// The next piece of the main agent's message. Neighbouring pieces may be merged.
        text: String,
    },
    Text {
        /// A whole message.
        text: String,
        /// The role of the subagent that wrote it.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        subagent: Option<String>,
    },
    ToolUse {
        /// Pairs the call with its result.
        id: String,
        /// The tool's name.
        tool: String,
        /// What the model passed to it.
        #[cfg_attr(test, ts(type = "unknown"))]
        input: Value,
        /// The role of the subagent that called it.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        subagent: Option<String>,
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
        /// The role of the subagent that called it.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        subagent: Option<String>,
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
        /// The role of the subagent that called it.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        subagent: Option<String>,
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
        /// False if it failed or was stopped.
        success: bool,
    },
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

/// The most characters of a caller's or model's text in a progress line.
const LINE_WIDTH: usize = 120;

/// The fields of any event that a progress line can show. `done` is made in JavaScript, so it is not an [`Event`].
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Shown {
    #[serde(rename = "type")]
    kind: String,
    subagent: Option<String>,
    model: Option<String>,
    text: String,
    tool: String,
    input: Value,
    is_error: bool,
    reason: String,
    description: String,
    success: bool,
    attempt: u64,
    delay_ms: f64,
    reading: Option<ShownReading>,
    message: String,
    result: ShownResult,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ShownReading {
    five_hour: f64,
    seven_day: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ShownResult {
    failure: Option<String>,
    error: String,
    duration_ms: f64,
    cost_usd: Option<f64>,
}

impl Shown {
    /// One line for a terminal, or nothing for an event that would only be noise there.
    pub fn line(&self) -> Option<String> {
        let body = match self.kind.as_str() {
            "started" => format!("started {}", self.model.as_deref().unwrap_or_default()),
            "text" if !self.text.trim().is_empty() => self.text.clone(),
            "tool_use" => format!("{} {}", self.tool, subject(&self.input)),
            "tool_result" if self.is_error => format!("{} failed", self.tool),
            "permission_denied" => format!("denied {}: {}", self.tool, self.reason),
            "subagent_started" => format!("started: {}", self.description),
            "subagent_finished" => (if self.success { "finished" } else { "failed" }).to_owned(),
            "retry" => format!("retry {} in {:.1} s: {}", self.attempt, self.delay_ms / 1000.0, self.reason),
            "rate_limit" => {
                let ShownReading { five_hour, seven_day } = self.reading.as_ref()?;
                let week = seven_day.map(|used| format!(", {used:.0}% of seven days")).unwrap_or_default();
                format!("used {five_hour:.0}% of five hours{week}")
            }
            "warning" => format!("warning: {}", self.message),
            "done" => {
                let ShownResult { failure, error, duration_ms, cost_usd } = &self.result;
                let cost = cost_usd.map(|usd| format!(", ${usd:.4}")).unwrap_or_default();
                let spent = format!("{:.1} s{cost}", duration_ms / 1000.0);
                failure
                    .as_ref()
                    .map_or(format!("done in {spent}"), |kind| format!("failed ({kind}) after {spent}: {error}"))
            }
            _ => return None,
        };
        let role = self.subagent.as_ref().map(|role| format!("[{role}] ")).unwrap_or_default();
        Some(one_line(&format!("{role}{body}")))
    }
}

fn subject(input: &Value) -> &str {
    const KEYS: [&str; 7] = ["command", "file_path", "pattern", "url", "query", "description", "path"];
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
