//! Claude Code, driven over its stream-json protocol.

mod ending;
mod gate;
mod host_tools;
mod instructions;
mod launch;
mod progress;
mod rules;
mod saved_output;

use std::borrow::Cow;
use std::time::Instant;

use serde::Deserialize;
use serde_json::{Value, json};

use self::gate::Gate;
use self::host_tools::HostTools;
use self::progress::Progress;
use super::adapter::{Adapter, Capabilities, Provider, Support};
use super::mailbox::Answer;
use super::plan::Plan;
use super::run::Run;
use crate::error::FailureKind;

pub static PROVIDER: Provider = Provider {
    program: "claude",
    install_command: "npm install --global @anthropic-ai/claude-code",
    config_variable: "CLAUDE_CONFIG_DIR",
    api_key_variable: "ANTHROPIC_API_KEY",
    login_variables: &["CLAUDE_CODE_OAUTH_TOKEN"],
    capabilities: Capabilities {
        streaming: Support::Native,
        tool_policy: Support::Native,
        confined_reads: Support::Native,
        deny_read: Support::Native,
        write_scope: Support::Native,
        can_use_tool: Support::Native,
        subagents: Support::Native,
        mcp_servers: Support::Native,
        tools: Support::Native,
        skills: Support::Native,
        sandbox: Support::Native,
        output_schema: Support::Native,
        resume: Support::Native,
        max_turns: Support::Native,
        max_budget_usd: Support::Native,
        limits: Support::Native,
        cost: Support::Native,
        usage: Support::Native,
    },
    login_args: &["--setting-sources=", "auth", "status", "--json"],
    auth_method: |_, stdout, _| {
        let status: Value = serde_json::from_str(stdout).ok()?;
        (status["loggedIn"] == true).then(|| text(&status["authMethod"]))
    },
    launch: launch::launch,
};

const INITIALIZE_ID: &str = "initialize";
const UPDATE_ADVICE: &str = "Update it with `claude update`";

/// As much of a line as it takes to route it. Nearly all lines are fragments, and they need no more than this.
#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(rename = "type", borrow, default)]
    kind: Cow<'a, str>,
    #[serde(borrow)]
    event: Option<&'a serde_json::value::RawValue>,
    request_id: Option<Value>,
    parent_tool_use_id: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct StreamEvent<'a> {
    #[serde(borrow)]
    delta: Option<Delta<'a>>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    #[serde(borrow, default)]
    text: Cow<'a, str>,
}

struct Conversation<'plan> {
    plan: &'plan Plan,
    gate: Gate<'plan>,
    host_tools: HostTools<'plan>,
    progress: Progress<'plan>,
    is_prompted: bool,
    /// The last result line, while it is not yet known to be the final one.
    result: Option<Value>,
    /// The CLI has said that it is working, so it will also say when it is idle.
    awaits_idle: bool,
}

impl<'plan> Conversation<'plan> {
    fn new(plan: &'plan Plan) -> Self {
        Self {
            plan,
            gate: Gate::new(plan),
            host_tools: HostTools::new(plan),
            progress: Progress::new(plan),
            is_prompted: false,
            result: None,
            awaits_idle: false,
        }
    }

    fn handshake(&self, response: &Value, run: &mut Run) {
        let confirmed = |field: &str| response["response"][field] == true;
        if response["subtype"] != "success" {
            run.stop(FailureKind::Cli, "claude refused the session's set-up");
        } else if !confirmed("hooks_applied") || !confirmed("hook_on_failure_supported") {
            let fault = "claude did not confirm that the policy hook is in place and fails closed";
            run.stop(FailureKind::Cli, format!("{fault}, so the prompt was not sent. {UPDATE_ADVICE}"));
        } else if self.plan.options.sandbox == Some(true) && !confirmed("sandbox_enabled") {
            run.stop(FailureKind::Cli, ending::NO_SANDBOX);
        } else if self.plan.options.limits.is_some() && is_billed_by_use(&response["response"]["account"]) {
            let fault = "limits cannot be enforced: claude is not on a subscription, so it gets no readings";
            run.stop(FailureKind::Auth, format!("{fault}. The prompt was not sent"));
        } else {
            run.ready();
        }
    }

    fn request(&mut self, id: Value, mut request: Value, run: &mut Run) {
        match request["subtype"].as_str() {
            Some("hook_callback") => self.gate.judge(id, take(&mut request, "input"), run),
            Some("can_use_tool") => self.gate.confirm(&id, request, run),
            Some("mcp_message") => self.host_tools.serve(id, take(&mut request, "message"), run),
            _ => refuse(&id, run),
        }
    }

    fn finish(&mut self, run: &mut Run) {
        if let Some(result) = self.result.take() {
            ending::record(result, self.progress.api_error(), self.gate.rejected_answer(), run);
            if self.plan.options.limits.is_some() && run.result.success && run.result.reading.is_none() {
                run.warn("claude reported no reading, so the limits could not be checked");
            }
            run.conclude();
        }
    }
}

impl Adapter for Conversation<'_> {
    fn start(&mut self, run: &mut Run) {
        let request = launch::initialize_request(self.plan);
        send(&json!({ "type": "control_request", "request_id": INITIALIZE_ID, "request": request }), run);
    }

    fn prompt(&mut self, text: &str, run: &mut Run) {
        self.is_prompted = true;
        let message = json!({ "role": "user", "content": [{ "type": "text", "text": text }] });
        // `client_composed` keeps a leading `/` from running a command, and `@path` from pulling in a file.
        send(&json!({ "type": "user", "message": message, "parent_tool_use_id": null, "client_composed": true }), run);
    }

    fn line(&mut self, line: &str, run: &mut Run) -> serde_json::Result<()> {
        let envelope: Envelope = serde_json::from_str(line)?;
        if envelope.kind == "stream_event" {
            let event: StreamEvent = serde_json::from_str(envelope.event.map_or("{}", |event| event.get()))?;
            let delta = event.delta.filter(|_| envelope.parent_tool_use_id.is_none());
            run.fragment(delta.as_ref().map(|delta| &*delta.text));
            return Ok(());
        }
        let id = envelope.request_id.unwrap_or_default();
        let mut line: Value = serde_json::from_str(line).inspect_err(|_| match &*envelope.kind {
            "control_request" => refuse(&id, run),
            "result" => run.stop(FailureKind::Cli, "claude's result is nested too deeply to read"),
            _ => {}
        })?;
        match &*envelope.kind {
            "control_request" => self.request(id, take(&mut line, "request"), run),
            "control_response" if line["response"]["request_id"] == INITIALIZE_ID => {
                self.handshake(&line["response"], run)
            }
            "control_cancel_request" => self.gate.cancel(&id, run),
            "system" if line["subtype"] == "session_state_changed" => {
                self.awaits_idle = line["state"] != "idle";
                if !self.awaits_idle {
                    self.finish(run);
                }
            }
            "result" => {
                self.gate.note_denials(&line["permission_denials"], run);
                let has_more_to_do = line["is_error"] != true && (self.awaits_idle || self.progress.has_open_tasks());
                if !self.is_prompted && line["is_error"] != true {
                    run.stop(FailureKind::Cli, "claude gave a result before it had confirmed the policy hook");
                }
                self.result = Some(line);
                if !has_more_to_do {
                    self.finish(run);
                }
            }
            _ => self.progress.follow(line, &mut self.gate, run),
        }
        Ok(())
    }

    fn answer(&mut self, id: u32, answer: Answer, run: &mut Run) {
        if self.host_tools.awaits(id) {
            self.host_tools.answer(id, answer, run);
        } else {
            self.gate.answer(id, answer, run);
        }
    }

    fn tick(&mut self, now: Instant, run: &mut Run) -> Option<Instant> {
        self.gate.expire(now, run)
    }

    /// An interrupted turn still reports what it cost, which a terminated one does not.
    fn interrupt(&mut self, run: &mut Run) -> bool {
        if self.is_prompted {
            let request = json!({ "subtype": "interrupt" });
            send(&json!({ "type": "control_request", "request_id": "interrupt", "request": request }), run);
        }
        self.is_prompted
    }

    fn exited(&mut self, stderr: &str, run: &mut Run) {
        self.finish(run);
        if let Some(message) = ending::explain_exit(stderr).filter(|_| !self.is_prompted) {
            run.result.fail(FailureKind::Cli, message);
        }
    }
}

/// Whether the account in the CLI's handshake is an API key, a gateway or a cloud provider.
fn is_billed_by_use(account: &Value) -> bool {
    let is_other_than = |field: &str, usual: &str| account[field].as_str().is_some_and(|value| value != usual);
    account["subscriptionType"].is_null()
        && (is_other_than("apiProvider", "firstParty")
            || is_other_than("apiKeySource", "none")
            || account["tokenSource"] == "ANTHROPIC_AUTH_TOKEN")
}

fn send(line: &Value, run: &mut Run) {
    run.send(line.to_string().as_bytes());
    run.send(b"\n");
}

fn respond(request_id: &Value, response: Value, run: &mut Run) {
    let response = json!({ "subtype": "success", "request_id": request_id, "response": response });
    send(&json!({ "type": "control_response", "response": response }), run);
}

/// For a hook, an error blocks the call.
fn refuse(request_id: &Value, run: &mut Run) {
    let response =
        json!({ "subtype": "error", "request_id": request_id, "error": "the host cannot answer this request" });
    send(&json!({ "type": "control_response", "response": response }), run);
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// Moves a field out. Unlike indexing, it does not panic when `object` is something else.
fn take(object: &mut Value, field: &str) -> Value {
    object.get_mut(field).map(Value::take).unwrap_or_default()
}
