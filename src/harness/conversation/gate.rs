//! Decides each tool call: the policy first, then the caller's `canUseTool`. A command that may run gets a ticket.

use std::path::{Path, PathBuf};
use std::time::Instant;

use agent_dispatch_launcher::redact::holds_placeholder;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Conversation, Reply};
use crate::confinement::Ticket;
use crate::error::FailureKind;
use crate::harness::adapter::Adapter;
use crate::harness::events::{Event, Origin};
use crate::harness::mailbox::{Answer, Message, Question};
use crate::harness::result::PermissionDenial;
use crate::policy::{Policy, Verdict};

const ENDING: &str = "The turn is ending.";
const PLACEHOLDER_WRITTEN: &str = "This holds the placeholder that stands for a secret, so it could overwrite the \
    real value. Change only the text around the secret, with a small edit.";

/// A tool call, under Claude Code's names.
#[derive(Clone, Debug)]
pub struct Call {
    pub id: String,
    pub tool: String,
    pub input: Value,
    pub origin: Origin,
    /// Where its relative paths start, if that is not the work folder.
    pub folder: Option<PathBuf>,
}

impl Call {
    pub fn judged_by(&self, policy: &Policy) -> Verdict {
        policy.judge_from(self.folder_under(policy), &self.tool, &self.input)
    }

    /// A string in the input, or an empty one.
    pub fn field(&self, name: &str) -> &str {
        self.input[name].as_str().unwrap_or_default()
    }

    fn folder_under<'a>(&'a self, policy: &'a Policy) -> &'a Path {
        self.folder.as_deref().unwrap_or(policy.cwd())
    }

    /// The text that the call could put in a file.
    fn text_to_write(&self) -> &str {
        match self.tool.as_str() {
            "Write" => self.field("content"),
            "Edit" => self.field("new_string"),
            "NotebookEdit" => self.field("new_source"),
            "Bash" => self.field("command"),
            _ => "",
        }
    }

    fn paths_to_write(&self) -> impl Iterator<Item = &str> {
        let fields: &[&str] = match self.tool.as_str() {
            "Write" | "Edit" => &["file_path"],
            "NotebookEdit" => &["notebook_path"],
            "delete_file" => &["path"],
            "move_file" => &["from", "to"],
            _ => &[],
        };
        fields.iter().map(|field| self.field(field))
    }
}

pub enum Decision {
    /// Run the call with `input`, which `canUseTool` may have changed. `Bash` runs only with its [`Conversation::ticket`].
    Allow { input: Value },
    /// The reason is for the model.
    Deny(String),
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallOutcome {
    Succeeded,
    Failed,
    /// The CLI did not try it: it was refused, malformed or cancelled.
    NotRun,
}

/// A call that has been reported, and has no result yet.
pub(super) struct OpenCall {
    call: Call,
    is_approved: bool,
    ticket: Option<Ticket>,
}

pub(super) struct PendingApproval {
    call: Call,
    deadline: Instant,
}

/// What `canUseTool` may return.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct HostVerdict {
    allow: bool,
    reason: Option<String>,
    input: Option<Map<String, Value>>,
}

impl Conversation<'_> {
    /// Reports a call, once, whether the CLI's stream or its hook tells of it first.
    pub fn tool_use(&mut self, call: &Call) {
        if !self.turn.calls.contains_key(&call.id) {
            let Call { id, tool, input, origin, .. } = call.clone();
            self.turn.calls.insert(id.clone(), OpenCall { call: call.clone(), is_approved: false, ticket: None });
            self.emit(Event::ToolUse { id, tool, input, origin });
        }
    }

    /// A call that has no result yet.
    pub fn open_call(&self, id: &str) -> Option<&Call> {
        self.turn.calls.get(id).map(|open| &open.call)
    }

    /// What the launcher needs to run this approved command.
    pub fn ticket(&self, id: &str) -> Option<&Ticket> {
        self.turn.calls.get(id)?.ticket.as_ref()
    }

    pub fn is_denied(&self, id: &str) -> bool {
        self.turn.denied.contains(id)
    }

    pub fn is_approved(&self, id: &str) -> bool {
        self.turn.calls.get(id).is_some_and(|open| open.is_approved)
    }

    /// Asks whether `call` may run. The answer comes to [`Adapter::reply`].
    pub fn submit(&mut self, call: Call, adapter: &dyn Adapter) {
        self.tool_use(&call);
        match self.verdict(&call, adapter) {
            Verdict::Allow if self.plan.options.can_use_tool.is_some() && self.is_working() => {
                let Call { id, tool, input, origin, .. } = call.clone();
                let question = self.ask(Question::CanUseTool { id, tool, input, origin });
                let deadline = Instant::now() + self.plan.can_use_tool_timeout;
                self.turn.approvals.insert(question, PendingApproval { call, deadline });
            }
            verdict => self.decide(call, verdict),
        }
    }

    /// What the policy of the calling agent says, with no regard to `canUseTool`.
    pub fn verdict(&self, call: &Call, adapter: &dyn Adapter) -> Verdict {
        match self.plan.policy_of(&call.origin) {
            None => Verdict::Deny("This subagent is not part of the run.".to_owned()),
            Some(_) if holds_placeholder(call.text_to_write()) => Verdict::Deny(PLACEHOLDER_WRITTEN.to_owned()),
            Some(policy) if call.tool == "Bash" => adapter.verdict(call, &self.safeguards.policy_for_commands(policy)),
            Some(policy) => adapter.verdict(call, policy),
        }
    }

    /// Reports a refused call, once, however many ways the CLI tells of it.
    pub fn deny(&mut self, call: Call, reason: String) {
        let Call { id, tool, input, origin, .. } = call;
        if id.is_empty() || self.turn.denied.insert(id.clone()) {
            self.turn.result.permission_denials.push(PermissionDenial { tool: tool.clone(), input: input.clone() });
            self.emit(Event::PermissionDenied { id, tool, input, reason, origin });
        }
    }

    /// The CLI has stopped waiting for the decision on this call, and does not run it.
    pub fn cancel(&mut self, call_id: &str) {
        let question = self.turn.approvals.iter().find(|(_, pending)| pending.call.id == call_id).map(|(id, _)| *id);
        if let Some(call) = question.and_then(|question| self.withdraw_approval(question)) {
            self.deny(call, "The call was still waiting for canUseTool.".to_owned());
        }
    }

    /// Notes a file that an allowed call changes, for a tool whose input the gate cannot read.
    pub fn note_write(&mut self, path: &Path) {
        // The entry itself, which is what a move or a deletion changes, and where it leads.
        let resolve = |path: &Path| crate::policy::paths::resolve(self.plan.policy.cwd(), path);
        let entry = path.parent().and_then(resolve).zip(path.file_name()).map(|(folder, name)| folder.join(name));
        self.turn.written.extend(entry.into_iter().chain(resolve(path)));
    }

    /// Reports the end of a call. `text` is what the model gets.
    pub fn tool_result(&mut self, id: &str, text: String, outcome: CallOutcome) {
        let Some(OpenCall { call, ticket, .. }) = self.turn.calls.shift_remove(id) else { return };
        let must_have_started = outcome != CallOutcome::NotRun && self.is_working();
        if let Some(ticket) = ticket {
            self.return_ticket(ticket, must_have_started);
        }
        let Call { id, tool, origin, .. } = call;
        self.emit(Event::ToolResult { id, tool, text, is_error: outcome != CallOutcome::Succeeded, origin });
    }

    pub(in crate::harness) fn is_tool_running(&self) -> bool {
        !self.turn.calls.is_empty()
    }

    /// Voids the tickets of the commands that never got a result.
    pub(in crate::harness) fn return_tickets(&mut self) {
        let tickets: Vec<_> = self.turn.calls.values_mut().filter_map(|open| open.ticket.take()).collect();
        for ticket in tickets {
            self.return_ticket(ticket, false);
        }
    }

    /// Denies the calls that `canUseTool` has kept waiting too long, and gives the next deadline.
    pub(in crate::harness) fn expire_approvals(&mut self, now: Instant) -> Option<Instant> {
        loop {
            let (&question, pending) = self.turn.approvals.first()?;
            if pending.deadline > now {
                return Some(pending.deadline);
            }
            let call = self.withdraw_approval(question)?;
            let verdict = self.unanswered("did not answer in time");
            self.decide(call, verdict);
        }
    }

    pub(super) fn deny_pending_approvals(&mut self) {
        let questions: Vec<_> = self.turn.approvals.keys().copied().collect();
        for question in questions {
            if let Some(call) = self.withdraw_approval(question) {
                self.decide(call, Verdict::Deny(ENDING.to_owned()));
            }
        }
    }

    pub(super) fn take_approval(&mut self, question: u32, answer: Answer, adapter: &dyn Adapter) {
        let Some(PendingApproval { mut call, .. }) = self.turn.approvals.shift_remove(&question) else { return };
        let verdict = match read_verdict(answer) {
            Ok(HostVerdict { allow: true, input, .. }) => {
                if let Some(input) = input {
                    call.input = input.into();
                }
                // Also for the same input: a link may have changed while a person was thinking.
                self.verdict(&call, adapter)
            }
            Ok(HostVerdict { reason, .. }) => {
                let reason = reason.filter(|reason| !reason.is_empty());
                Verdict::Deny(reason.unwrap_or_else(|| "The host refused this call.".to_owned()))
            }
            Err(fault) => self.unanswered(&fault),
        };
        self.decide(call, verdict);
    }

    fn withdraw_approval(&mut self, question: u32) -> Option<Call> {
        let pending = self.turn.approvals.shift_remove(&question)?;
        self.mailbox.post(&Message::Withdrawn { id: question });
        Some(pending.call)
    }

    /// The model learns only that it was refused. What went wrong in the host is for the host.
    fn unanswered(&mut self, fault: &str) -> Verdict {
        self.warn(format!("canUseTool {fault}, so the call was denied"));
        Verdict::Deny("The host could not approve this call.".to_owned())
    }

    fn decide(&mut self, call: Call, verdict: Verdict) {
        let call_id = call.id.clone();
        let decision = match verdict {
            Verdict::Allow => self.approve(call).unwrap_or_else(|| Decision::Deny(ENDING.to_owned())),
            Verdict::Deny(reason) => {
                self.deny(call, reason.clone());
                Decision::Deny(reason)
            }
        };
        self.replies.push(Reply::Decision { call_id, decision });
    }

    /// `None` if the turn is ending, or must end because the call could not be made safe.
    fn approve(&mut self, call: Call) -> Option<Decision> {
        if !self.is_working() || !self.refresh_secrets() {
            return None;
        }
        let policy = self.plan.policy_of(&call.origin)?;
        let folder = call.folder_under(policy);
        let mut ticket = None;
        if call.tool == "Bash" {
            match self.safeguards.issue_ticket(call.field("command"), policy, folder) {
                Ok(issued) => ticket = Some(issued),
                Err(error) => {
                    self.fail_session(FailureKind::Cli, format!("a command could not be confined: {error}"));
                    return None;
                }
            }
        }
        for path in call.paths_to_write() {
            self.note_write(&folder.join(path));
        }
        let open = self.turn.calls.get_mut(&call.id)?;
        open.is_approved = true;
        open.ticket = ticket;
        Some(Decision::Allow { input: call.input })
    }

    fn return_ticket(&mut self, ticket: Ticket, must_have_started: bool) {
        let Some(finished) = self.safeguards.return_ticket(ticket) else { return };
        finished.warnings.into_iter().for_each(|warning| self.warn(warning));
        if let Some(fault) = finished.fault {
            self.fail_session(FailureKind::Cli, format!("the launcher could not run a command: {fault}"));
        } else if must_have_started && !finished.was_started {
            let program = self.plan.cli.name.provider().program;
            let advice = "If binPath is a wrapper, it must pass on its environment and share this machine's files";
            self.fail_session(FailureKind::Cli, format!("{program} did not give a command to the launcher. {advice}"));
        }
    }
}

/// The error completes "canUseTool …".
fn read_verdict(answer: Answer) -> Result<HostVerdict, String> {
    const KEYS: [&str; 3] = ["allow", "reason", "input"];
    let verdict = match answer {
        Answer::Returned(Value::Object(verdict)) => verdict,
        Answer::Threw(error) => return Err(format!("threw ({})", crate::text::shortened(&error))),
        _ => return Err("returned no verdict".to_owned()),
    };
    // A key such as `updatedInput` means that the caller expects a change that would not be made.
    if let Some(key) = verdict.keys().find(|key| !KEYS.contains(&key.as_str())) {
        return Err(format!(
            "returned the key {}, but knows only allow, reason and input",
            crate::text::shortened(key)
        ));
    }
    serde_json::from_value(verdict.into()).map_err(|_| "returned no verdict".to_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(value: Value) -> Result<HostVerdict, String> {
        read_verdict(Answer::Returned(value))
    }

    #[test]
    fn a_verdict_may_carry_a_new_input() {
        let verdict = read(json!({ "allow": true, "input": { "command": "ls" } })).unwrap();
        assert_eq!(verdict.input.unwrap()["command"], "ls");
    }

    #[test]
    fn a_key_of_another_library_is_named() {
        assert!(read(json!({ "allow": true, "updatedInput": {} })).unwrap_err().contains("updatedInput"));
    }

    #[test]
    fn only_an_object_with_a_boolean_is_a_verdict() {
        for value in
            [json!(true), json!([true]), json!({}), json!({ "allow": 1 }), json!({ "allow": true, "input": 1 })]
        {
            assert_eq!(read(value).unwrap_err(), "returned no verdict");
        }
    }
}
