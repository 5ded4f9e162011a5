//! Routes Claude Code's lines, and takes each turn from its message to its result.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::hooks::{self, Hooks};
use super::host_tools::HostServer;
use super::protocol::{
    ApiError, AssistantLine, Block, Content, ControlResponse, Handshake, Init, Line, ModelUsage, OurRequest, Request,
    ResultLine, Retry, SessionState, System, Unreadable, UnreadableKind, UsageReport,
};
use super::responses::Responses;
use super::subagents::Subagents;
use super::{ANSWER_TOOL, ending, launch, outgoing, readings, tool_name};
use crate::error::FailureKind;
use crate::harness::adapter::Adapter;
use crate::harness::cli;
use crate::harness::conversation::{Call, CallOutcome, Conversation, Reply, Totals};
use crate::harness::events::{Event, Origin};
use crate::harness::message::UserMessage;
use crate::harness::plan::Plan;
use crate::harness::result::Failure;
use crate::policy::{Policy, Verdict};

/// What is known of the running turn.
#[derive(Default)]
struct TurnState {
    responses: Responses,
    subagents: Subagents,
    has_started: bool,
    /// Why the main agent's last request failed, if it did.
    api_error: Option<ApiError>,
    /// The model gave an answer that broke the schema.
    has_rejected_answer: bool,
    /// The last result line, parsed and as it came, while it is not yet known to be the final one.
    result: Option<(Box<ResultLine>, Value)>,
}

pub struct Claude<'plan> {
    plan: &'plan Plan,
    hooks: Hooks<'plan>,
    host_server: HostServer,
    /// Absent between turns.
    turn: Option<TurnState>,
    has_had_turn: bool,
    /// The CLI has said that it is working, so it will also say when it is idle.
    awaits_idle: bool,
    /// For the first message.
    skill_list: Option<String>,
    steer_ids: HashSet<String>,
}

impl Adapter for Claude<'_> {
    fn start(&mut self, conversation: &mut Conversation) {
        let request = launch::initialize_request(self.plan, conversation);
        outgoing::request(OurRequest::Initialize, request, conversation);
    }

    fn begin_turn(&mut self, message: &UserMessage, conversation: &mut Conversation) {
        self.turn = Some(TurnState::default());
        self.has_had_turn = true;
        let mut content: Vec<_> = self.skill_list.take().iter().map(|list| outgoing::text_block(list)).collect();
        content.extend(message.attachments.iter().map(outgoing::attachment_block));
        content.push(outgoing::text_block(&message.text));
        conversation.send(&outgoing::user_message(content));
    }

    fn steer(&mut self, text: &str, conversation: &mut Conversation) {
        let uuid = format!("{:08x}-0000-4000-8000-{:012x}", fastrand::u32(..), fastrand::u64(..1 << 48));
        conversation.send(&outgoing::steer(text, &uuid));
        self.steer_ids.insert(uuid);
    }

    fn interrupt(&mut self, conversation: &mut Conversation) {
        outgoing::request(OurRequest::Interrupt, json!({ "cancel_queued": true }), conversation);
    }

    fn line(&mut self, text: &str, conversation: &mut Conversation) -> serde_json::Result<()> {
        match serde_json::from_str(text).inspect_err(|_| fail_if_vital(text, conversation))? {
            Line::StreamEvent(line) => {
                if let Some(turn) = self.turn.as_mut().filter(|_| line.parent_tool_use_id.is_none()) {
                    turn.responses.stream(line, conversation);
                }
            }
            Line::Assistant(line) => self.assistant(line, conversation),
            Line::User(line) => self.tool_results(line.message.content, conversation),
            Line::System(line) => self.system(line, conversation),
            Line::RateLimitEvent { rate_limit_info } => readings::report(rate_limit_info, conversation),
            Line::Result(line) => self.result(line, serde_json::from_str(text)?, conversation),
            Line::ControlRequest { request_id, request } => self.request(request_id, *request, conversation),
            Line::ControlResponse { response } => self.response(response, conversation),
            Line::ControlCancelRequest { request_id } => self.hooks.cancel(&request_id, conversation),
            Line::Other => {}
        }
        Ok(())
    }

    fn verdict(&self, call: &Call, policy: &Policy) -> Verdict {
        self.hooks.verdict(call, policy)
    }

    fn reply(&mut self, reply: Reply, conversation: &mut Conversation) {
        match reply {
            Reply::Decision { call_id, decision } => self.hooks.decide(&call_id, decision, conversation),
            Reply::ToolOutput { request_id, output } => self.host_server.answer(&request_id, output, conversation),
        }
    }

    fn exited(&mut self, stderr: &str, conversation: &mut Conversation) {
        self.finish_turn(conversation);
        if let Some(message) = ending::explain_exit(stderr).filter(|_| !self.has_had_turn) {
            conversation.fail_session(FailureKind::Cli, message);
        }
    }
}

impl<'plan> Claude<'plan> {
    pub fn new(plan: &'plan Plan) -> Self {
        Self {
            plan,
            hooks: Hooks::new(plan),
            host_server: HostServer::default(),
            turn: None,
            has_had_turn: false,
            awaits_idle: false,
            skill_list: None,
            steer_ids: HashSet::new(),
        }
    }

    fn request(&mut self, id: Value, request: Request, conversation: &mut Conversation) {
        match request {
            Request::HookCallback { input } => {
                if let Some(call) = self.hooks.receive(id, input, conversation) {
                    conversation.submit(call, self);
                }
            }
            Request::CanUseTool { tool_use_id, tool_name, input } => {
                hooks::confirm(&id, self.call(tool_use_id, tool_name, input, Origin::default()), conversation);
            }
            Request::McpMessage { message } => self.host_server.serve(id, message, self.plan, conversation),
            Request::Other => outgoing::refuse(&id, conversation),
        }
    }

    fn response(&mut self, ControlResponse { request_id, response }: ControlResponse, conversation: &mut Conversation) {
        match request_id {
            OurRequest::Initialize => match response.map(Handshake::deserialize) {
                Some(Ok(handshake)) => self.handshake(&handshake, conversation),
                _ => conversation.fail_session(FailureKind::Cli, "claude refused the session's set-up"),
            },
            OurRequest::GetUsage => {
                match response.map(UsageReport::deserialize) {
                    Some(Ok(UsageReport { session })) => {
                        conversation.set_earlier_totals(totals(Some(session.total_cost_usd), session.model_usage));
                    }
                    _ => conversation
                        .warn("claude did not say what the session had cost, so this turn's cost includes that"),
                }
                conversation.ready();
            }
            OurRequest::Interrupt => {}
        }
    }

    fn handshake(&mut self, handshake: &Handshake, conversation: &mut Conversation) {
        if !handshake.hooks_applied || !handshake.hook_on_failure_supported {
            let fault = "did not confirm that the policy hook is in place and fails closed, so the prompt was not sent";
            return conversation.fail_session(FailureKind::Cli, cli::too_old(self.plan.cli.name, fault));
        }
        if self.plan.options.limits.is_some() && handshake.account.is_billed_by_use() {
            let fault = "limits cannot be enforced: claude is not on a subscription, so it gets no readings";
            return conversation.fail_session(FailureKind::Auth, format!("{fault}. The prompt was not sent"));
        }
        self.skill_list = launch::skill_list(self.plan, &handshake.commands);
        if self.plan.options.resume.is_some() {
            outgoing::request(OurRequest::GetUsage, json!({ "skip_behaviors": true }), conversation);
        } else {
            conversation.ready();
        }
    }

    fn system(&mut self, line: System, conversation: &mut Conversation) {
        if let System::SessionStateChanged { state } = line {
            self.awaits_idle = state != SessionState::Idle;
            if !self.awaits_idle {
                self.finish_turn(conversation);
            }
            return;
        }
        let Some(turn) = &mut self.turn else { return };
        match line {
            System::Init(init) if !turn.has_started => {
                turn.has_started = true;
                self.started(init, conversation);
            }
            System::ApiRetry(retry) => {
                turn.responses.discard_unfinished(conversation);
                report_retry(retry, conversation);
            }
            System::PermissionDenied { tool_use_id, message } => {
                if let Some(call) = conversation.open_call(&tool_use_id).filter(|call| call.tool != ANSWER_TOOL) {
                    conversation.deny(call.clone(), message);
                }
            }
            System::CompactBoundary => conversation.emit(Event::Compacted),
            System::TaskStarted(task) => turn.subagents.started(task, conversation),
            System::TaskProgress(task) => turn.subagents.progressed(task, conversation),
            System::TaskNotification(task) => turn.subagents.finished(task, conversation),
            System::Init(_) | System::SessionStateChanged { .. } | System::Other => {}
        }
    }

    fn started(&self, init: Init, conversation: &mut Conversation) {
        let has_answer_tool = init.tools.as_ref().is_none_or(|tools| tools.iter().any(|tool| tool == ANSWER_TOOL));
        let has_other_tools = init.tools.as_ref().is_none_or(|tools| tools.iter().any(|tool| tool != ANSWER_TOOL));
        // Only this line still calls the subagent tool by its old name (2.1.358).
        let name = |tool: String| if tool == "Task" { "Agent".to_owned() } else { tool_name(tool, self.plan) };
        conversation.started(init.session_id, init.model, init.tools.into_iter().flatten().map(name).collect());
        if self.plan.schema.is_some() && !has_answer_tool {
            conversation.fail_session(FailureKind::Cli, "claude did not accept the schema");
        }
        for skill in launch::skills(self.plan) {
            if init.skills.as_ref().is_some_and(|names| !names.iter().any(|name| launch::names_skill(name, skill))) {
                let advice = "a user's or project's needs settingsMode user-project-local";
                conversation.warn(format!("the skill {skill} was not found; {advice}"));
            }
        }
        for server in
            init.mcp_servers.iter().filter(|server| !matches!(server.status.as_str(), "connected" | "disabled"))
        {
            conversation.report_absent_server(&server.name, &server.status, has_other_tools);
        }
    }

    fn call(&self, id: String, tool: String, input: Value, origin: Origin) -> Call {
        Call { id, tool: tool_name(tool, self.plan), input, origin, folder: None }
    }

    fn assistant(&mut self, line: AssistantLine, conversation: &mut Conversation) {
        let Some(turn) = &mut self.turn else { return };
        let origin = match &line.parent_tool_use_id {
            Some(call_id) => turn.subagents.note_message(call_id, line.error.is_some()),
            None => {
                turn.api_error = line.error;
                turn.responses.note_block(&line, conversation);
                Origin::default()
            }
        };
        if line.error.is_some() {
            return;
        }
        for block in line.message.content {
            match block {
                Block::Text { text } => {
                    if let Some(turn) = self.turn.as_mut().filter(|_| origin.subagent.is_none()) {
                        turn.responses.note_text(&text);
                    }
                    conversation.text(line.message.id.clone(), text, origin.clone());
                }
                Block::ToolUse { id, name, input } => {
                    conversation.tool_use(&self.call(id, name, input, origin.clone()))
                }
                Block::ToolResult { .. } | Block::Other => {}
            }
        }
    }

    fn tool_results(&mut self, content: Content, conversation: &mut Conversation) {
        let Content::Blocks(blocks) = content else { return };
        for block in blocks {
            if let Block::ToolResult { tool_use_id, content, is_error } = block {
                let text = content.map(Content::into_text).unwrap_or_default();
                self.tool_result(&tool_use_id, text, is_error == Some(true), conversation);
            }
        }
    }

    fn tool_result(&mut self, id: &str, text: String, is_error: bool, conversation: &mut Conversation) {
        let Some((call, turn)) = conversation.open_call(id).cloned().zip(self.turn.as_mut()) else { return };
        if call.tool == ANSWER_TOOL {
            turn.has_rejected_answer |= is_error;
        } else if is_error
            && !conversation.is_approved(id)
            && let Verdict::Deny(reason) = conversation.verdict(&call, self)
        {
            // The CLI turns some calls away before the hook, such as those to tools that do not exist.
            conversation.deny(call, reason);
        }
        if let Some(path) = self.hooks.saved_outputs.note(&text) {
            conversation.allow_read(&path);
        }
        let outcome = match is_error {
            false => CallOutcome::Succeeded,
            true if text.starts_with("<tool_use_error>") || conversation.is_denied(id) => CallOutcome::NotRun,
            true => CallOutcome::Failed,
        };
        conversation.tool_result(id, text, outcome);
    }

    fn result(&mut self, mut line: Box<ResultLine>, raw: Value, conversation: &mut Conversation) {
        let is_steer = line.user_message_uuid.as_ref().is_some_and(|uuid| self.steer_ids.remove(uuid));
        if is_steer && line.num_turns == Some(0) {
            return conversation.warn("a steer came too late for its turn; the model sees it with the next message");
        }
        let Some(turn) = &mut self.turn else {
            if !self.has_had_turn {
                let early =
                    || Failure::new(FailureKind::Cli, "claude gave a result before it had confirmed the policy hook");
                let Failure { kind, message } = ending::failure(&line, None).unwrap_or_else(early);
                conversation.fail_session(kind, message);
            }
            return;
        };
        let denials = std::mem::take(&mut line.permission_denials);
        let has_more_to_do = self.awaits_idle || (!line.is_error && turn.subagents.any_running());
        turn.result = Some((line, raw));
        for denial in denials.into_iter().filter(|denial| denial.tool_name != ANSWER_TOOL) {
            let call = self.call(denial.tool_use_id, denial.tool_name, denial.tool_input, Origin::default());
            conversation.deny(call, "Claude Code's own rules refused this call.".to_owned());
        }
        if !has_more_to_do {
            self.finish_turn(conversation);
        }
    }

    /// Ends the turn, if it has a result.
    fn finish_turn(&mut self, conversation: &mut Conversation) {
        let Some(mut turn) = self.turn.take_if(|turn| turn.result.is_some()) else { return };
        let Some((line, raw)) = turn.result.take() else { return };
        turn.subagents.abandon(conversation);
        let failure = ending::failure(&line, turn.api_error);
        let ResultLine { subtype, result: text, session_id, num_turns, total_cost_usd, model_usage, .. } = *line;
        if let Some(id) = session_id {
            conversation.set_session_id(id);
        }
        if total_cost_usd.is_some() || model_usage.is_some() {
            conversation.set_totals(totals(total_cost_usd, model_usage.unwrap_or_default()));
        }
        let result = &mut conversation.turn.result;
        result.subtype = subtype;
        result.turns = num_turns;
        result.provider_native_usage = raw.get("modelUsage").cloned();
        result.raw = raw;
        if let Some(text) = text.filter(|text| !text.is_empty()) {
            result.result = if failure.is_some() { text } else { turn.responses.whole_answer(&text) };
        }
        match (failure, line.structured_output) {
            (Some(Failure { kind, message }), _) => conversation.fail_turn(kind, message),
            (None, Some(answer)) => conversation.set_portable_output(answer),
            (None, None) if turn.has_rejected_answer => {
                conversation.fail_turn(FailureKind::InvalidOutput, ending::BROKEN_SCHEMA);
            }
            (None, None) => {}
        }
        if self.plan.options.limits.is_some() && conversation.turn.result.success && !conversation.has_reading() {
            conversation.warn("claude reported no reading, so the limits could not be checked");
        }
        conversation.end_turn();
    }
}

fn totals(cost_usd: Option<f64>, by_model: IndexMap<String, ModelUsage>) -> Totals {
    Totals { cost_usd, usage: by_model.into_iter().map(|(model, usage)| (model, usage.into())).collect() }
}

fn report_retry(
    Retry { attempt, retry_delay_ms, error_status: status, error }: Retry,
    conversation: &mut Conversation,
) {
    conversation.emit(Event::Retry { attempt, delay_ms: retry_delay_ms as u64, status, reason: error });
    // One retry may follow a refreshed token. The CLI would go on trying a bad key for three minutes (2.1.358).
    if status == Some(401) && attempt > 1 {
        let Failure { kind, message } = ending::api_failure(status, None);
        conversation.fail_turn(kind, message);
    }
}

/// A request that we cannot read may be a tool's output, which the CLI would send on unfiltered if we refused it.
fn fail_if_vital(line: &str, conversation: &mut Conversation) {
    let what = match serde_json::from_str(line) {
        Ok(Unreadable { kind: UnreadableKind::ControlRequest }) => "a request of claude's",
        Ok(Unreadable { kind: UnreadableKind::Result }) => "claude's result",
        Err(_) => return,
    };
    conversation
        .fail_session(FailureKind::Cli, format!("{what} is nested too deeply, or has a form that is not known"));
}
