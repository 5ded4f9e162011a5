//! Answers the CLI's hooks. `PreToolUse` is the only place that sees every call, subagents' included.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::outgoing::{self, Permission};
use super::protocol::{Hook, HookEvent};
use super::saved_output::SavedOutputs;
use super::{ANSWER_TOOL, launch, rules};
use crate::error::FailureKind;
use crate::harness::conversation::{Call, Conversation, Decision};
use crate::harness::events::Origin;
use crate::harness::plan::Plan;
use crate::policy::{Policy, Verdict};

pub struct Hooks<'plan> {
    plan: &'plan Plan,
    /// The CLI's request id for each call that waits for its decision, by call id.
    waiting: HashMap<String, Value>,
    pub saved_outputs: SavedOutputs,
}

impl<'plan> Hooks<'plan> {
    pub fn new(plan: &'plan Plan) -> Self {
        Self { plan, waiting: HashMap::new(), saved_outputs: SavedOutputs::new() }
    }

    /// Answers what needs no decision. Gives the call that the gate must decide, if this is one.
    pub fn receive(&mut self, request_id: Value, hook: Hook, conversation: &mut Conversation) -> Option<Call> {
        let Hook {
            hook_event_name,
            tool_use_id,
            tool_name,
            tool_input,
            tool_response,
            error,
            cwd,
            agent_id,
            agent_type,
        } = hook;
        let subagent = agent_id.as_ref().map(|_| agent_type.unwrap_or_default());
        let call = Call {
            id: tool_use_id,
            tool: super::tool_name(tool_name, self.plan),
            input: tool_input,
            origin: Origin { subagent, subagent_id: agent_id },
            folder: cwd.map(PathBuf::from),
        };
        match hook_event_name {
            HookEvent::PreToolUse if call.tool == ANSWER_TOOL => self.check_answer(&request_id, &call, conversation),
            HookEvent::PreToolUse => {
                self.waiting.insert(call.id.clone(), request_id);
                return Some(without_overrides(call));
            }
            HookEvent::PostToolUse => self.filter_output(&request_id, &call, tool_response, conversation),
            HookEvent::PostToolUseFailure => check_error(&request_id, error, conversation),
        }
        None
    }

    pub fn verdict(&self, call: &Call, policy: &Policy) -> Verdict {
        let is_offered_skill = || launch::skills(self.plan).iter().any(|skill| skill == call.field("skill"));
        match call.tool.as_str() {
            "Skill" if call.origin.subagent.is_none() && is_offered_skill() => Verdict::Allow,
            "Read" if self.saved_outputs.holds(call.field("file_path")) => Verdict::Allow,
            "Grep" if self.saved_outputs.holds(call.field("path")) => Verdict::Allow,
            _ if starts_subagent(call) && !self.may_start(policy, call.field("subagent_type")) => {
                Verdict::Deny("Only the subagents that are offered can be started.".to_owned())
            }
            _ => call.judged_by(policy),
        }
    }

    pub fn decide(&mut self, call_id: &str, decision: Decision, conversation: &mut Conversation) {
        let Some(request_id) = self.waiting.remove(call_id) else { return };
        match decision {
            Decision::Allow { input } => {
                let input = self.input_to_run(call_id, input, conversation);
                outgoing::permit(&request_id, Permission::Allow { updated_input: Some(&input) }, conversation);
            }
            Decision::Deny(reason) => {
                outgoing::permit(&request_id, Permission::Deny { permission_decision_reason: &reason }, conversation);
            }
        }
    }

    /// The CLI has stopped waiting for a hook.
    pub fn cancel(&mut self, request_id: &Value, conversation: &mut Conversation) {
        for (call_id, _) in self.waiting.extract_if(|_, waiting| waiting == request_id) {
            conversation.cancel(&call_id);
        }
    }

    fn input_to_run(&self, call_id: &str, mut input: Value, conversation: &Conversation) -> Value {
        if let Some(ticket) = conversation.ticket(call_id) {
            input["command"] = ticket.before(input["command"].as_str().unwrap_or_default()).into();
        } else if conversation.open_call(call_id).is_some_and(|call| call.tool == "Grep") {
            return rules::grep_input(&self.plan.policy, &input, conversation.secret_files()).unwrap_or(input);
        }
        input
    }

    /// The CLI checks only the portable schema. Checking the caller's here lets the model mend its answer.
    fn check_answer(&self, request_id: &Value, call: &Call, conversation: &mut Conversation) {
        let faults = self.plan.schema.as_ref().and_then(|schema| schema.feedback(&call.input));
        let reason = faults.map(|faults| format!("The answer does not match the schema: {faults}"));
        let permission = match &reason {
            Some(reason) => Permission::Deny { permission_decision_reason: reason },
            None => Permission::Allow { updated_input: None },
        };
        outgoing::permit(request_id, permission, conversation);
    }

    /// Any fault in our answer would send the original to the model (2.1.358), so on a fault there is no answer.
    fn filter_output(&self, request_id: &Value, call: &Call, mut output: Value, conversation: &mut Conversation) {
        let mut is_changed = false;
        if matches!(call.tool.as_str(), "Grep" | "Glob") && !self.saved_outputs.holds(call.field("path")) {
            let Ok(kept) = rules::without_secret_files(&self.plan.policy, &call.input, &output) else {
                let message = format!("the output of {} has a form that cannot be checked for secrets", call.tool);
                return conversation.fail_session(FailureKind::Cli, message);
            };
            is_changed = kept != output;
            output = kept;
        }
        if let Some(is_redacted) = conversation.redact(&mut output) {
            outgoing::pass_output(request_id, (is_changed || is_redacted).then_some(output), conversation);
        }
    }

    /// A subagent may not get more done by starting one that is allowed more than it is.
    fn may_start(&self, parent: &Policy, role: &str) -> bool {
        let spec = self.plan.options.subagents.as_ref().and_then(|specs| specs.get(role));
        spec.is_some_and(|spec| spec.tool_intents.iter().all(|&intent| parent.has(intent)))
    }
}

fn starts_subagent(call: &Call) -> bool {
    matches!(call.tool.as_str(), "Agent" | "Task")
}

/// The CLI would let the model override the caller's choices for a subagent, and with them what the run costs.
fn without_overrides(mut call: Call) -> Call {
    if starts_subagent(&call)
        && let Some(input) = call.input.as_object_mut()
    {
        input.retain(|key, _| !matches!(key.as_str(), "model" | "effort"));
    }
    call
}

/// A hook cannot rewrite an error (2.1.358), so the only way to keep a secret in one from the model is to stop.
fn check_error(request_id: &Value, mut error: Value, conversation: &mut Conversation) {
    match conversation.redact(&mut error) {
        Some(false) => outgoing::pass_output(request_id, None, conversation),
        Some(true) => {
            let message =
                "an MCP tool failed with a message that holds a secret, so the run was ended before the model saw it";
            conversation.fail_session(FailureKind::Cli, message);
        }
        None => {}
    }
}

/// The CLI asks again about files that it deems sensitive, such as `.vscode/`, although the hook has allowed the call.
pub fn confirm(request_id: &Value, call: Call, conversation: &mut Conversation) {
    if conversation.is_approved(&call.id) && conversation.is_working() {
        return outgoing::respond(request_id, json!({ "behavior": "allow" }), conversation);
    }
    let reason = "The policy has not approved this call.";
    outgoing::respond(request_id, json!({ "behavior": "deny", "message": reason }), conversation);
    conversation.deny(conversation.open_call(&call.id).cloned().unwrap_or(call), reason.to_owned());
}
