//! Answers the CLI's `PreToolUse` hook, which is the only place that sees every call, subagents' included.

use std::collections::HashSet;
use std::path::Path;
use std::time::Instant;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::saved_output::SavedOutputs;
use super::{launch, respond, take, text};
use crate::harness::events::Event;
use crate::harness::mailbox::{Answer, Question};
use crate::harness::plan::Plan;
use crate::harness::run::Run;
use crate::policy::{Policy, Verdict};

/// The tool through which the model gives a structured answer.
pub const ANSWER_TOOL: &str = "StructuredOutput";
const ENDING: &str = "The run is ending.";

#[derive(Clone)]
pub struct Call {
    pub id: String,
    pub tool: String,
    pub input: Value,
    pub subagent: Option<String>,
}

impl Call {
    fn starts_subagent(&self) -> bool {
        matches!(self.tool.as_str(), "Agent" | "Task")
    }
}

/// A call that waits for `canUseTool`.
struct Pending {
    request_id: Value,
    call: Call,
    deadline: Instant,
}

pub struct Gate<'plan> {
    plan: &'plan Plan,
    /// By question, oldest first.
    pending: IndexMap<u32, Pending>,
    approved: HashSet<String>,
    denied: HashSet<String>,
    rejected_answer: bool,
    saved_outputs: SavedOutputs,
}

impl<'plan> Gate<'plan> {
    pub fn new(plan: &'plan Plan) -> Self {
        Self {
            plan,
            pending: IndexMap::new(),
            approved: HashSet::new(),
            denied: HashSet::new(),
            rejected_answer: false,
            saved_outputs: SavedOutputs::new(),
        }
    }

    /// Whether the model gave an answer that broke the schema.
    pub fn rejected_answer(&self) -> bool {
        self.rejected_answer
    }

    pub fn judge(&mut self, request_id: Value, mut hook: Value, run: &mut Run) {
        let mut call = Call {
            id: text(&hook["tool_use_id"]),
            tool: text(&hook["tool_name"]),
            input: take(&mut hook, "tool_input"),
            subagent: hook["agent_id"].is_string().then(|| text(&hook["agent_type"])),
        };
        if run.is_stopping() {
            return decide(&request_id, Decision::Deny(ENDING), run);
        }
        if call.tool == ANSWER_TOOL {
            // The CLI checks only the portable schema. Checking the caller's here lets the model mend its answer.
            let faults = self.plan.schema.as_ref().and_then(|schema| schema.feedback(&call.input));
            let reason = faults.map(|faults| format!("The answer does not match the schema: {faults}"));
            return decide(&request_id, reason.as_deref().map_or(Decision::Allow, Decision::Deny), run);
        }
        if call.starts_subagent()
            && let Some(input) = call.input.as_object_mut()
        {
            // The CLI would let these override the caller's choices, and with them what the run costs.
            input.retain(|key, _| !matches!(key.as_str(), "model" | "effort"));
        }
        match self.verdict(&call, hook["cwd"].as_str()) {
            Verdict::Allow if self.plan.options.can_use_tool.is_some() => {
                let Call { tool, input, subagent, .. } = &call;
                let question =
                    Question::CanUseTool { tool: tool.clone(), input: input.clone(), subagent: subagent.clone() };
                let deadline = Instant::now() + self.plan.can_use_tool_timeout;
                self.pending.insert(run.ask(question), Pending { request_id, call, deadline });
            }
            verdict => self.settle(&request_id, call, verdict, run),
        }
    }

    fn verdict(&self, call: &Call, folder: Option<&str>) -> Verdict {
        let plan = self.plan;
        let Some(policy) = call.subagent.as_ref().map_or(Some(&plan.policy), |role| plan.subagent_policies.get(role))
        else {
            return Verdict::Deny("This subagent is not part of the run.".to_owned());
        };
        let named = |field: &str| call.input[field].as_str().unwrap_or_default();
        match call.tool.as_str() {
            "Skill" if call.subagent.is_none() && launch::skills(plan).iter().any(|skill| skill == named("skill")) => {
                return Verdict::Allow;
            }
            "Read" if self.saved_outputs.holds(named("file_path")) => return Verdict::Allow,
            "Grep" if self.saved_outputs.holds(named("path")) => return Verdict::Allow,
            _ if call.starts_subagent() && !self.may_start(policy, named("subagent_type")) => {
                return Verdict::Deny("Only the subagents that are offered can be started.".to_owned());
            }
            _ => {}
        }
        policy.judge_from(folder.map_or(policy.cwd(), Path::new), &call.tool, &call.input)
    }

    /// A subagent may not get more done by starting one that is allowed more than it is.
    fn may_start(&self, parent: &Policy, role: &str) -> bool {
        let spec = self.plan.options.subagents.as_ref().and_then(|specs| specs.get(role));
        spec.is_some_and(|spec| spec.tool_intents.iter().all(|&intent| parent.has(intent)))
    }

    fn settle(&mut self, request_id: &Value, call: Call, verdict: Verdict, run: &mut Run) {
        match verdict {
            Verdict::Allow if run.is_stopping() => decide(request_id, Decision::Deny(ENDING), run),
            Verdict::Allow => {
                let decision =
                    if call.starts_subagent() { Decision::AllowWithInput(&call.input) } else { Decision::Allow };
                decide(request_id, decision, run);
                self.approved.insert(call.id);
            }
            Verdict::Deny(reason) => {
                decide(request_id, Decision::Deny(&reason), run);
                self.deny(call, reason, run);
            }
        }
    }

    /// Reports a refused call, once, however many ways the CLI tells of it.
    pub fn deny(&mut self, call: Call, reason: String, run: &mut Run) {
        let Call { id, tool, input, subagent } = call;
        if tool != ANSWER_TOOL && (id.is_empty() || self.denied.insert(id.clone())) {
            run.emit(Event::PermissionDenied { id, tool, input, reason, subagent });
        }
    }

    pub fn answer(&mut self, question: u32, answer: Answer, run: &mut Run) {
        let Some(Pending { request_id, call, .. }) = self.pending.shift_remove(&question) else { return };
        let verdict = match answer {
            Answer::Returned(verdict) if verdict["allow"] == true => Verdict::Allow,
            Answer::Returned(verdict) if verdict["allow"] == false => {
                let reason = verdict["reason"].as_str().filter(|reason| !reason.is_empty());
                Verdict::Deny(reason.unwrap_or("The host refused this call.").to_owned())
            }
            Answer::Returned(_) => unanswered("returned no verdict", run),
            Answer::Threw(error) => unanswered(&format!("threw ({error})"), run),
        };
        self.settle(&request_id, call, verdict, run);
    }

    /// Denies the calls that `canUseTool` has kept waiting too long, and gives the next deadline.
    pub fn expire(&mut self, now: Instant, run: &mut Run) -> Option<Instant> {
        while self.pending.first()?.1.deadline <= now {
            let (_, Pending { request_id, call, .. }) = self.pending.shift_remove_index(0)?;
            let verdict = unanswered("did not answer in time", run);
            self.settle(&request_id, call, verdict, run);
        }
        Some(self.pending.first()?.1.deadline)
    }

    /// The CLI has stopped waiting for a hook, and does not run the call.
    pub fn cancel(&mut self, request_id: &Value, run: &mut Run) {
        let index = self.pending.values().position(|pending| pending.request_id == *request_id);
        if let Some((_, pending)) = index.and_then(|index| self.pending.shift_remove_index(index)) {
            self.deny(pending.call, "The call was still waiting for canUseTool.".to_owned(), run);
        }
    }

    /// Our flags turn permission prompts off. One that comes anyway is granted only for a call that the hook approved.
    pub fn confirm(&mut self, request_id: &Value, mut request: Value, run: &mut Run) {
        let id = text(&request["tool_use_id"]);
        if self.approved.contains(&id) && !run.is_stopping() {
            return respond(request_id, json!({ "behavior": "allow" }), run);
        }
        let reason = "The policy has not approved this call.";
        respond(request_id, json!({ "behavior": "deny", "message": reason }), run);
        let call = Call { id, tool: text(&request["tool_name"]), input: take(&mut request, "input"), subagent: None };
        self.deny(call, reason.to_owned(), run);
    }

    /// The CLI turns some calls away before the hook, such as those to tools that do not exist, and does not list them.
    pub fn note_outcome(&mut self, call: Call, output: &str, is_error: bool, run: &mut Run) {
        self.saved_outputs.note(output);
        let was_approved = self.approved.remove(&call.id);
        if call.tool == ANSWER_TOOL {
            self.rejected_answer |= is_error;
        } else if is_error
            && !was_approved
            && let Verdict::Deny(reason) = self.verdict(&call, None)
        {
            self.deny(call, reason, run);
        }
    }

    /// Takes in the list on a result line.
    pub fn note_denials(&mut self, denials: &Value, run: &mut Run) {
        for denial in denials.as_array().into_iter().flatten() {
            let (id, tool) = (text(&denial["tool_use_id"]), text(&denial["tool_name"]));
            let call = Call { id, tool, input: denial["tool_input"].clone(), subagent: None };
            self.deny(call, "Claude Code's own rules refused this call.".to_owned(), run);
        }
    }
}

/// The model learns only that it was refused. What went wrong in the host is for the host.
fn unanswered(fault: &str, run: &mut Run) -> Verdict {
    run.warn(format!("canUseTool {fault}, so the call was denied"));
    Verdict::Deny("The host could not approve this call.".to_owned())
}

enum Decision<'a> {
    Allow,
    AllowWithInput(&'a Value),
    Deny(&'a str),
}

/// The CLI runs the call if it does not know the keys of an answer, so this is the only place that writes one.
fn decide(request_id: &Value, decision: Decision, run: &mut Run) {
    let mut output = match decision {
        Decision::Allow => json!({ "permissionDecision": "allow" }),
        Decision::AllowWithInput(input) => json!({ "permissionDecision": "allow", "updatedInput": input }),
        Decision::Deny(reason) => json!({ "permissionDecision": "deny", "permissionDecisionReason": reason }),
    };
    output["hookEventName"] = "PreToolUse".into();
    respond(request_id, json!({ "hookSpecificOutput": output }), run);
}
