//! Turns the lines of a working CLI into events, and stops a run that should not go on.

use std::collections::HashMap;

use serde_json::Value;

use super::gate::{ANSWER_TOOL, Call, Gate};
use super::{ending, launch, take, text};
use crate::error::FailureKind;
use crate::harness::events::Event;
use crate::harness::plan::Plan;
use crate::harness::result::Reading;
use crate::harness::run::Run;

/// Past this a number is nonsense, and as seconds it would not make a valid `Date`.
const LARGEST_READING: f64 = 1e12;

pub struct Progress<'plan> {
    plan: &'plan Plan,
    /// Calls with no result yet, by id.
    calls: HashMap<String, Call>,
    /// Unfinished tasks by id, each with its role if it is a subagent.
    tasks: HashMap<String, Option<String>>,
    api_error: Option<String>,
    has_started: bool,
}

impl<'plan> Progress<'plan> {
    pub fn new(plan: &'plan Plan) -> Self {
        Self { plan, calls: HashMap::new(), tasks: HashMap::new(), api_error: None, has_started: false }
    }

    pub fn has_open_tasks(&self) -> bool {
        !self.tasks.is_empty()
    }

    /// The CLI's name for the failure of the main agent's last request, if it failed.
    pub fn api_error(&self) -> Option<&str> {
        self.api_error.as_deref()
    }

    pub fn follow(&mut self, line: Value, gate: &mut Gate, run: &mut Run) {
        match (line["type"].as_str().unwrap_or_default(), line["subtype"].as_str().unwrap_or_default()) {
            ("assistant", _) => self.assistant(line, run),
            ("user", _) => self.tool_results(line, gate, run),
            ("rate_limit_event", _) => self.rate_limit(&line["rate_limit_info"], run),
            ("system", "init") if !self.has_started => self.started(&line, run),
            ("system", "api_retry") => retry(&line, run),
            ("system", "permission_denied") => {
                if let Some(call) = self.calls.get(&text(&line["tool_use_id"])) {
                    gate.deny(call.clone(), text(&line["message"]), run);
                }
            }
            ("system", subtype) if subtype.starts_with("task_") => self.task(subtype, &line, run),
            _ => {}
        }
    }

    fn started(&mut self, line: &Value, run: &mut Run) {
        self.has_started = true;
        // Only this line still calls the subagent tool by its old name.
        let name = |tool: &Value| if tool == "Task" { "Agent".to_owned() } else { text(tool) };
        let tools: Vec<_> = line["tools"].as_array().into_iter().flatten().map(name).collect();
        let dropped_schema =
            self.plan.schema.is_some() && line["tools"].is_array() && !tools.iter().any(|tool| tool == ANSWER_TOOL);
        let model = line["model"].as_str().map(str::to_owned);
        run.emit(Event::Started { session_id: text(&line["session_id"]), model, tools });
        if dropped_schema {
            run.stop(FailureKind::Cli, "claude did not accept the schema");
        }
        let is_loaded = |skill: &str| {
            let is_named = |name: &str| name == skill || name.ends_with(&format!(":{skill}"));
            line["skills"].as_array().is_none_or(|names| names.iter().filter_map(Value::as_str).any(is_named))
        };
        for skill in launch::skills(self.plan).iter().filter(|skill| !is_loaded(skill)) {
            run.warn(format!(
                "the skill {skill} was not found; a user's or project's needs settingsMode user-project-local"
            ));
        }
        for server in line["mcp_servers"].as_array().into_iter().flatten() {
            if let Some(status @ ("failed" | "needs-auth")) = server["status"].as_str() {
                run.warn(format!("the MCP server {} is not connected: {status}", server["name"]));
            }
        }
    }

    fn assistant(&mut self, mut line: Value, run: &mut Run) {
        let parent = line["parent_tool_use_id"].as_str();
        let subagent =
            parent.map(|id| self.calls.get(id).map(|call| text(&call.input["subagent_type"])).unwrap_or_default());
        if subagent.is_none() {
            self.api_error = line["error"].as_str().map(str::to_owned);
        }
        for mut block in blocks(&mut line) {
            let subagent = subagent.clone();
            match block["type"].as_str() {
                Some("text") => {
                    let text = text(&block["text"]);
                    if subagent.is_none() {
                        run.result.result.clone_from(&text);
                    }
                    run.emit(Event::Text { text, subagent });
                }
                Some("tool_use") => {
                    let call = Call {
                        id: text(&block["id"]),
                        tool: text(&block["name"]),
                        input: take(&mut block, "input"),
                        subagent,
                    };
                    let Call { id, tool, input, subagent } = call.clone();
                    self.calls.insert(id.clone(), call);
                    run.emit(Event::ToolUse { id, tool, input, subagent });
                }
                _ => {}
            }
        }
    }

    fn tool_results(&mut self, mut line: Value, gate: &mut Gate, run: &mut Run) {
        for block in blocks(&mut line) {
            let Some(call) = block["tool_use_id"].as_str().and_then(|id| self.calls.remove(id)) else { continue };
            let text = match &block["content"] {
                Value::Array(parts) => {
                    parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n")
                }
                content => text(content),
            };
            let (id, tool, subagent) = (call.id.clone(), call.tool.clone(), call.subagent.clone());
            let is_error = block["is_error"] == true;
            gate.note_outcome(call, &text, is_error, run);
            run.emit(Event::ToolResult { id, tool, text, is_error, subagent });
        }
    }

    fn task(&mut self, subtype: &str, line: &Value, run: &mut Run) {
        let (id, description) = (text(&line["task_id"]), text(&line["description"]));
        match subtype {
            "task_started" if line["ambient"] != true => {
                let role = line["subagent_type"].as_str().map(str::to_owned);
                self.tasks.insert(id.clone(), role.clone());
                if let Some(subagent) = role {
                    run.emit(Event::SubagentStarted { id, subagent, description });
                }
            }
            "task_progress" => {
                if let Some(subagent) = self.tasks.get(&id).cloned().flatten() {
                    let tool_uses = line["usage"]["tool_uses"].as_u64().unwrap_or_default();
                    run.emit(Event::SubagentProgress { id, subagent, description, tool_uses });
                }
            }
            "task_notification" => {
                if let Some(subagent) = self.tasks.remove(&id).flatten() {
                    run.emit(Event::SubagentFinished { id, subagent, success: line["status"] == "completed" });
                }
            }
            _ => {}
        }
    }

    fn rate_limit(&self, info: &Value, run: &mut Run) {
        // Older CLIs report only the window that is nearest its limit.
        let window = |name: &str| info["unifiedWindows"].get(name).or((info["rateLimitType"] == name).then_some(info));
        let number =
            |name: &str, field: &str| window(name)?[field].as_f64().filter(|number| number.abs() < LARGEST_READING);
        // Rounded, since 0.57 * 100 falls just short of a ceiling of 57.
        let percent = |name: &str| Some((number(name, "utilization")? * 1e6).round() / 1e4);
        let (five_hour, seven_day) = (percent("five_hour"), percent("seven_day"));
        let resets_at = number("five_hour", "resetsAt");
        let reading = five_hour.zip(resets_at).map(|(five_hour, seconds)| Reading {
            five_hour,
            seven_day: seven_day.or(run.result.reading.and_then(|last| last.seven_day)),
            resets_at: seconds * 1000.0,
        });
        run.emit(Event::RateLimit { status: text(&info["status"]), reading });
        if let Some(breach) = self.plan.options.limits.as_ref().and_then(|limits| limits.breach(five_hour, seven_day)) {
            run.stop(FailureKind::Limit, format!("the run was stopped at its spend limit: {breach}"));
        }
    }
}

fn blocks(line: &mut Value) -> Vec<Value> {
    match take(&mut take(line, "message"), "content") {
        Value::Array(blocks) => blocks,
        _ => Vec::new(),
    }
}

fn retry(line: &Value, run: &mut Run) {
    let (attempt, status) = (line["attempt"].as_u64().unwrap_or_default(), line["error_status"].as_u64());
    let delay_ms = line["retry_delay_ms"].as_f64().unwrap_or_default() as u64;
    run.emit(Event::Retry { attempt, delay_ms, status, reason: text(&line["error"]) });
    // One retry may follow a refreshed token. The CLI would go on trying a bad key for three minutes.
    if status == Some(401) && attempt > 1 {
        let (kind, message) = ending::api_failure(status, None);
        run.stop(kind, message);
    }
}
