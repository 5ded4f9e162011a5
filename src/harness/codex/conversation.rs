//! One prompt in, and Codex's events out as ours.

use std::collections::HashMap;

use serde::de::Error as _;
use serde_json::{Value, json};

use super::leftovers::Leftovers;
use super::strict::StrictSchema;
use crate::error::FailureKind;
use crate::harness::adapter::Adapter;
use crate::harness::events::Event;
use crate::harness::plan::Plan;
use crate::harness::result::Usage;
use crate::harness::run::Run;

const NO_SANDBOX: &str =
    "codex's sandbox could not start; stderr may say why. On Linux it needs unprivileged user namespaces";
const UNSEARCHABLE: &str =
    "codex's sandbox must search the work folder for secret files, and cannot read a folder; stderr names it";
const BINARY_HIDDEN: &str =
    "codex's sandbox could not find codex itself. Pass the real binary as binPath, or add its folder to readPaths";

pub struct Conversation<'a> {
    plan: &'a Plan,
    strict: Option<StrictSchema<'a>>,
    /// By item, the ids and tools of the calls that have been announced and have no result yet.
    open_calls: HashMap<String, Vec<(String, String)>>,
    _leftovers: Leftovers,
}

impl<'a> Conversation<'a> {
    pub fn new(plan: &'a Plan, strict: Option<StrictSchema<'a>>, leftovers: Leftovers) -> Self {
        Self { plan, strict, open_calls: HashMap::new(), _leftovers: leftovers }
    }

    /// What Codex has no setting for, in words.
    fn preamble(&self) -> String {
        let mut preamble = String::new();
        for (role, spec) in self.plan.options.subagents.iter().flatten() {
            preamble += &format!(
                "You cannot start a {role} subagent. Where you would, do its work yourself as a separate step, then return \
                 to your task.\n<role name=\"{role}\">\n{}\n\n{}\n</role>\n\n",
                spec.description, spec.prompt
            );
        }
        if let (Some(schema), None) = (&self.plan.schema, &self.strict) {
            preamble +=
                &format!("Your last message must be JSON alone, and meet this JSON Schema:\n{}\n\n", schema.portable);
        }
        preamble
    }

    fn thread_started(&self, id: String, run: &mut Run) {
        // Given a name that it does not know, Codex starts a new session without a word.
        if self.plan.options.resume.as_ref().is_some_and(|wanted| !wanted.eq_ignore_ascii_case(&id)) {
            return run.stop(FailureKind::Cli, "codex has no session with the id given as resume");
        }
        if run.result.session_id.is_none() {
            run.emit(Event::Started { session_id: id, model: self.plan.options.model.clone(), tools: Vec::new() });
        }
    }

    fn item(&mut self, item: &Value, is_complete: bool, run: &mut Run) {
        match item["type"].as_str() {
            Some("agent_message") if is_complete => {
                run.result.result = text(&item["text"]);
                run.emit(Event::Text { text: text(&item["text"]), subagent: None });
            }
            Some("error") if is_complete => {
                let message = text(&item["message"]);
                // The one byte is how `launch` probes the sandbox, and nothing that the caller could mend.
                if !(message.contains(" 1-byte ") && message.contains("project_doc_max_bytes")) {
                    run.warn(message);
                }
            }
            _ => self.tool_item(item, is_complete, run),
        }
    }

    fn tool_item(&mut self, item: &Value, is_complete: bool, run: &mut Run) {
        let item_id = text(&item["id"]);
        let mut open = self.open_calls.remove(&item_id).unwrap_or_default();
        for (index, (tool, input)) in tool_calls(item).into_iter().enumerate().skip(open.len()) {
            let id = if index == 0 { item_id.clone() } else { format!("{item_id}.{index}") };
            open.push((id.clone(), tool.clone()));
            run.emit(Event::ToolUse { id, tool, input, subagent: None });
        }
        if !is_complete {
            self.open_calls.insert(item_id, open);
            return;
        }
        let is_error = matches!(item["status"].as_str(), Some("failed" | "declined"));
        for (id, tool) in open {
            run.emit(Event::ToolResult { id, tool, text: tool_output(item), is_error, subagent: None });
        }
        if is_error && item["aggregated_output"].as_str().is_some_and(hides_own_binary) {
            run.stop(FailureKind::Cli, BINARY_HIDDEN);
        }
    }

    fn turn_completed(&self, native: &Value, run: &mut Run) {
        let count = |key: &str| native[key].as_u64().unwrap_or_default();
        let (cache_read_tokens, cache_write_tokens) = (count("cached_input_tokens"), count("cache_write_input_tokens"));
        let input_tokens = count("input_tokens").saturating_sub(cache_read_tokens).saturating_sub(cache_write_tokens);
        run.result.usage =
            Some(Usage { input_tokens, output_tokens: count("output_tokens"), cache_read_tokens, cache_write_tokens });
        run.result.provider_native_usage = Some(native.clone());
        run.result.turns = Some(1);

        let answer = without_code_fence(&run.result.result);
        if self.plan.schema.is_none() || answer.is_empty() {
            return;
        }
        let Ok(mut answer) = serde_json::from_str(answer) else {
            return run.result.fail(FailureKind::InvalidOutput, "the answer is not JSON");
        };
        if let Some(strict) = &self.strict {
            strict.restore(&mut answer);
        }
        run.set_portable_output(answer);
    }
}

impl Adapter for Conversation<'_> {
    fn start(&mut self, run: &mut Run) {
        run.ready();
    }

    fn prompt(&mut self, text: &str, run: &mut Run) {
        run.send(self.preamble().as_bytes());
        run.send(text.as_bytes());
        run.close_input();
    }

    fn line(&mut self, line: &str, run: &mut Run) -> serde_json::Result<()> {
        let event: Value = serde_json::from_str(line)?;
        let kind = event["type"].as_str().ok_or_else(|| serde_json::Error::missing_field("type"))?;
        match kind {
            "thread.started" => self.thread_started(text(&event["thread_id"]), run),
            "item.started" | "item.completed" => self.item(&event["item"], kind == "item.completed", run),
            // These also announce retries. Only `turn.failed` is fatal.
            "error" => run.warn(text(&event["message"])),
            "turn.completed" => self.turn_completed(&event["usage"], run),
            "turn.failed" => {
                run.result.result = text(&event["error"]["message"]);
                let (failure, message) = classify(&run.result.result);
                run.result.fail(failure, message);
            }
            _ => {}
        }
        if matches!(kind, "turn.completed" | "turn.failed") {
            run.result.subtype = Some(kind.to_owned());
            run.result.raw = event;
            run.conclude();
        }
        Ok(())
    }

    fn exited(&mut self, stderr: &str, run: &mut Run) {
        if stderr.contains("failed to enumerate unreadable glob paths") {
            run.result.fail(FailureKind::Cli, UNSEARCHABLE);
        } else if stderr.contains("fs sandbox helper failed") {
            run.result.fail(FailureKind::Cli, NO_SANDBOX);
        } else if stderr.contains("unexpected argument") || stderr.contains("unknown configuration field") {
            let cause = "this version of codex lacks a flag or setting that the run needs; stderr names it";
            run.result.fail(FailureKind::Cli, cause);
        }
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// An item as tool calls, under the names that Claude gives the same work.
fn tool_calls(item: &Value) -> Vec<(String, Value)> {
    let file_call = |change: &Value| {
        let tool = if change["kind"] == "add" { "Write" } else { "Edit" };
        (tool.to_owned(), json!({ "file_path": change["path"], "kind": change["kind"] }))
    };
    match item["type"].as_str() {
        Some("command_execution") => vec![("Bash".into(), json!({ "command": item["command"] }))],
        Some("file_change") => item["changes"].as_array().into_iter().flatten().map(file_call).collect(),
        Some("web_search") => vec![("WebSearch".into(), json!({ "query": item["query"] }))],
        Some("mcp_tool_call") => {
            vec![(format!("mcp__{}__{}", text(&item["server"]), text(&item["tool"])), item["arguments"].clone())]
        }
        _ => Vec::new(),
    }
}

fn tool_output(item: &Value) -> String {
    let blocks = item["result"]["content"].as_array().into_iter().flatten().map(|block| &block["text"]);
    let texts = [&item["aggregated_output"], &item["error"]["message"]].into_iter().chain(blocks);
    texts.filter_map(Value::as_str).collect::<Vec<_>>().join("\n")
}

fn hides_own_binary(output: &str) -> bool {
    output.starts_with("bwrap: execvp ") && output.contains("codex")
}

/// A model that was only asked in words for JSON often fences it.
fn without_code_fence(message: &str) -> &str {
    let message = message.trim();
    let fenced = message.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    fenced.map_or(message, |inside| inside.trim_start_matches("json"))
}

/// Codex reports a failure in prose only. That may quote the request, so the message is in our own words.
fn classify(prose: &str) -> (FailureKind, String) {
    let prose = prose.to_ascii_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| prose.contains(phrase));
    let status = ["unexpected status ", "last status: "]
        .iter()
        .find_map(|lead| prose.split_once(lead)?.1.get(..3)?.parse::<u16>().ok());
    let (kind, cause) = match status {
        Some(401 | 403) => (FailureKind::Auth, "codex's login is missing or was refused: run `codex login`"),
        None if says(&["access token", "sign in again"]) => {
            (FailureKind::Auth, "codex's login has expired: run `codex login`")
        }
        Some(429) => (FailureKind::RateLimit, "the account is rate limited"),
        None if says(&["usage limit", "rate limit", "quota exceeded", "out of credits"]) => {
            (FailureKind::RateLimit, "the account has reached a usage limit")
        }
        None if says(&["usage policy", "flagged", "content_filter"]) => {
            (FailureKind::Refusal, "the model refused the request")
        }
        _ => (FailureKind::Api, "the model request failed"),
    };
    (kind, status.map_or(cause.to_owned(), |status| format!("{cause} (HTTP {status})")))
}
