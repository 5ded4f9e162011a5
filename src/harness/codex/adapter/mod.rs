//! One session with `codex app-server`: its turns here, and its tool calls in `tool_calls`.

mod tool_calls;

use std::collections::HashMap;
use std::time::Instant;

use super::calls::Calls;
use super::databases;
use super::handshake::{Handshake, Thread};
use super::hook::{HookChannel, HookEvent, WaitingHook};
use super::meter::Meter;
use super::protocol::*;
use super::rpc::{Purpose, Rpc};
use super::strict::StrictSchema;
use super::tools::Tools;
use super::turn::{self, Turn};
use crate::error::FailureKind;
use crate::harness::adapter::Adapter;
use crate::harness::cli;
use crate::harness::conversation::{Call, Conversation, Reply};
use crate::harness::events::{DeltaKind, Event};
use crate::harness::message::{Attachment, UserMessage};
use crate::harness::options::ProviderName;
use crate::harness::plan::Plan;
use crate::harness::progress_line::one_line;
use crate::policy::{Policy, Verdict};

pub struct AppServer<'plan> {
    plan: &'plan Plan,
    strict: Option<StrictSchema<'plan>>,
    rpc: Rpc,
    hooks: HookChannel,
    /// Whether a hook has ever asked about a call.
    is_hook_working: bool,
    handshake: Handshake<'plan>,
    thread: Thread,
    tools: Tools<'plan>,
    meter: Meter,
    turn: Option<Turn<'plan>>,
    calls: Calls,
    /// The request and the tool's name for each call to an in-process tool, by call id.
    host_calls: HashMap<String, (RequestId, String)>,
}

impl<'plan> AppServer<'plan> {
    pub fn new(plan: &'plan Plan, hooks: HookChannel, handshake: Handshake<'plan>) -> Self {
        Self {
            plan,
            strict: plan.schema.as_ref().and_then(|schema| StrictSchema::new(&schema.portable)),
            rpc: Rpc::default(),
            hooks,
            is_hook_working: false,
            handshake,
            thread: Thread::default(),
            tools: Tools::new(plan, &[]),
            meter: Meter::default(),
            turn: None,
            calls: Calls::default(),
            host_calls: HashMap::new(),
        }
    }

    /// A resumed session that is not kept runs as a copy, whose own id would lead nowhere.
    fn session_id(&self) -> String {
        self.plan.options.resume.as_ref().filter(|_| !self.plan.forks()).unwrap_or(&self.thread.id).clone()
    }

    fn response(&mut self, id: u64, result: Result<&str, RpcError>, conversation: &mut Conversation) {
        match (self.rpc.take_purpose(id), result) {
            (Some(Purpose::Handshake(step)), result) => {
                if let Some(thread) = self.handshake.advance(step, result, &mut self.rpc, conversation) {
                    self.thread_opened(thread, conversation);
                }
            }
            (Some(Purpose::StartTurn), Err(error)) => {
                conversation
                    .fail_turn(FailureKind::Cli, format!("codex refused the message: {}", one_line(&error.message)));
                self.end_turn(conversation);
            }
            (Some(Purpose::Steer), Err(_)) => conversation.warn("a steer came too late for its turn, and was dropped"),
            (Some(Purpose::ListCommands), result) => {
                let listed = result.ok().and_then(|result| serde_json::from_str::<Page<RunningCommand>>(result).ok());
                self.end_commands(listed.map(|page| page.data).unwrap_or_default(), conversation);
            }
            (Some(Purpose::EndCommand), _) if !self.rpc.is_ending_commands() => self.end_turn(conversation),
            _ => {}
        }
    }

    fn answer_hooks(&mut self, conversation: &mut Conversation) {
        while let Some((event, hook)) = self.hooks.next() {
            match event {
                Ok(event) => self.answer_hook(event, hook, conversation),
                Err(_) => hook.deny("This call could not be read. Try a smaller or simpler one."),
            }
        }
    }

    fn answer_hook(&mut self, event: HookEvent, hook: WaitingHook, conversation: &mut Conversation) {
        match (event, self.turn.as_mut().filter(|turn| turn.id.is_some())) {
            (HookEvent::PreToolUse(tool_use), Some(turn)) => {
                turn.tool_called(conversation);
                self.before_tool(tool_use, hook, conversation);
            }
            // A script of the model's may outlive its turn.
            (HookEvent::PreToolUse(_), None) => hook.deny("The turn is over."),
            (HookEvent::PostToolUse { tool_response }, _) => {
                tool_calls::filter_output(tool_response, hook, conversation)
            }
            (HookEvent::PreModelRequest {}, Some(turn)) => turn.before_request(hook, conversation),
            (HookEvent::PreModelRequest {}, None) => hook.pass(),
        }
    }

    fn thread_opened(&mut self, mut thread: Thread, conversation: &mut Conversation) {
        if let Some(limits) = thread.rate_limits.take() {
            self.meter.read(limits, conversation);
        }
        if let Some(total) = thread.earlier_tokens {
            self.meter.start_from(total);
        }
        self.tools = Tools::new(self.plan, &thread.mcp_servers);
        self.thread = thread;
        conversation.set_session_id(self.session_id());
        conversation.ready();
    }

    fn notification(&mut self, notification: Notification, conversation: &mut Conversation) {
        match (notification, &mut self.turn) {
            (Notification::TurnStarted(change), _) => self.turn_started(change.turn.id, conversation),
            (Notification::TurnCompleted(change), Some(turn)) if turn.id.as_ref() == Some(&change.turn.id) => {
                self.turn_completed(change.turn, conversation);
            }
            (Notification::ItemStarted(change), Some(_)) => self.item_started(change.item, conversation),
            (Notification::ItemCompleted(change), _) => self.item_completed(change.item, conversation),
            (Notification::TextDelta(delta), Some(turn)) => turn.delta(DeltaKind::Text, delta, conversation),
            (Notification::ThinkingDelta(delta), Some(turn)) => turn.delta(DeltaKind::Thinking, delta, conversation),
            (Notification::Usage(update), Some(turn)) if turn.id.as_ref() == Some(&update.turn_id) => {
                let is_new = self.meter.count(&update.token_usage, &turn.model, conversation);
                if is_new && !turn.is_compacting {
                    self.calls.response_ended(conversation);
                    turn.response_ended(conversation);
                }
            }
            (Notification::Usage(update), _) => self.meter.start_from(update.token_usage.total),
            (Notification::RateLimits(update), _) => self.meter.read(update.rate_limits, conversation),
            (Notification::Rerouted(rerouted), Some(turn)) => turn.model = rerouted.to_model,
            (Notification::Error(report), Some(turn)) if report.will_retry => turn.retry(&report.error, conversation),
            (Notification::HookStarted(change), _) if change.run.source == HookSource::SessionFlags => {
                self.hooks.announce();
                self.answer_hooks(conversation);
            }
            (Notification::HookCompleted(change), _) => tool_calls::check_hook(&change.run, conversation),
            (Notification::Warning(warning), _) => self.warning(warning.message, conversation),
            _ => {}
        }
    }

    fn warning(&self, message: String, conversation: &mut Conversation) {
        // Codex 0.177 carries on, and every call then fails where only the model sees it.
        if message.starts_with("Code Mode is unavailable") && !self.plan.options.tool_intents.is_empty() {
            let cause = "codex cannot run this model's tool calls, since its codex-code-mode-host is missing or broken";
            conversation.fail_session(FailureKind::Cli, format!("{cause}. Install it again"));
        }
        conversation.warn(message);
    }

    fn turn_started(&mut self, id: String, conversation: &mut Conversation) {
        let Some(turn) = self.turn.as_mut().filter(|turn| turn.id.is_none()) else {
            // Nobody asked for this turn, so nobody would see what it spends.
            let request = Request::Interrupt { thread_id: &self.thread.id, turn_id: &id };
            return self.rpc.request(request, Purpose::Interrupt, conversation);
        };
        turn.id = Some(id);
        for text in std::mem::take(&mut turn.waiting_steers) {
            self.steer(&text, conversation);
        }
        if !conversation.is_working() {
            self.interrupt(conversation);
        }
    }

    fn item_started(&mut self, item: Item, conversation: &mut Conversation) {
        let Some(turn) = &mut self.turn else { return };
        match item {
            Item::AgentMessage { .. } | Item::Reasoning {} => {
                turn.needs_another_response(conversation);
                self.calls.drop_overdue(conversation);
            }
            Item::ContextCompaction {} => turn.is_compacting = true,
            item => self.tool_started(item, conversation),
        }
    }

    fn item_completed(&mut self, item: Item, conversation: &mut Conversation) {
        match (item, &mut self.turn) {
            (Item::AgentMessage { id, text }, Some(turn)) => turn.message(id, text, conversation),
            (Item::Reasoning {}, Some(turn)) => turn.thought_ended(),
            (Item::ContextCompaction {}, Some(turn)) => {
                turn.is_compacting = false;
                conversation.emit(Event::Compacted);
            }
            (item, _) => self.tool_completed(item, conversation),
        }
    }

    fn turn_completed(&mut self, report: TurnReport, conversation: &mut Conversation) {
        match (report.status, report.error) {
            (Status::Completed, _) if self.plan.schema.is_some() => {
                turn::read_output(self.strict.as_ref(), conversation)
            }
            (Status::Completed, _) => {}
            (_, Some(error)) => {
                let (kind, message) = error.explain();
                conversation.fail_turn(kind, message);
            }
            _ => conversation.fail_turn(FailureKind::Cli, "codex stopped the turn, and gave no reason"),
        }
        // An interrupt leaves the command that the model was waiting for running (Codex 0.177).
        if report.status != Status::Completed && !self.calls.running_commands().is_empty() {
            self.rpc.request(Request::ListCommands { thread_id: &self.thread.id }, Purpose::ListCommands, conversation);
        } else {
            self.end_turn(conversation);
        }
    }

    /// Those of earlier turns live on.
    fn end_commands(&mut self, running: Vec<RunningCommand>, conversation: &mut Conversation) {
        let this_turns = self.calls.running_commands();
        for command in running.iter().filter(|command| this_turns.contains(&command.item_id)) {
            let request = Request::EndCommand { thread_id: &self.thread.id, process_id: &command.process_id };
            self.rpc.request(request, Purpose::EndCommand, conversation);
        }
        if !self.rpc.is_ending_commands() {
            self.end_turn(conversation);
        }
    }

    fn end_turn(&mut self, conversation: &mut Conversation) {
        self.calls.turn_ended(conversation);
        self.turn = None;
        conversation.end_turn();
    }
}

impl Adapter for AppServer<'_> {
    fn start(&mut self, conversation: &mut Conversation) {
        self.handshake.start(self.strict.is_some(), &mut self.rpc, conversation);
    }

    fn begin_turn(&mut self, message: &UserMessage, conversation: &mut Conversation) {
        let tools = self.tools.names();
        let has_tools = !tools.is_empty();
        conversation.started(self.session_id(), Some(self.thread.model.clone()), tools);
        for server in self.thread.mcp_servers.iter().filter(|server| server.tools_error.is_some()) {
            conversation.report_absent_server(&server.name, "failed", has_tools);
        }
        if !conversation.is_working() {
            return conversation.end_turn();
        }
        let images = message.attachments.iter().map(|image| UserInput::Image { url: data_url(image) });
        let network_access = if self.plan.level.network { NetworkAccess::Enabled } else { NetworkAccess::Restricted };
        let request = Request::StartTurn {
            thread_id: &self.thread.id,
            input: images.chain([UserInput::Text { text: &message.text }]).collect(),
            sandbox_policy: SandboxPolicy::ExternalSandbox { network_access },
            output_schema: self.strict.as_ref().map(|strict| &strict.document),
        };
        self.rpc.request(request, Purpose::StartTurn, conversation);
        self.turn = Some(Turn::new(self.plan, self.thread.model.clone()));
        self.meter.begin_turn();
    }

    fn steer(&mut self, text: &str, conversation: &mut Conversation) {
        let Some(turn) = &mut self.turn else { return };
        let Some(expected_turn_id) = &turn.id else { return turn.waiting_steers.push(text.to_owned()) };
        let request =
            Request::Steer { thread_id: &self.thread.id, expected_turn_id, input: [UserInput::Text { text }] };
        self.rpc.request(request, Purpose::Steer, conversation);
    }

    fn interrupt(&mut self, conversation: &mut Conversation) {
        if let Some(turn_id) = self.turn.as_ref().and_then(|turn| turn.id.as_ref()) {
            let request = Request::Interrupt { thread_id: &self.thread.id, turn_id };
            self.rpc.request(request, Purpose::Interrupt, conversation);
        }
    }

    fn line(&mut self, line: &str, conversation: &mut Conversation) -> serde_json::Result<()> {
        match Incoming::parse(line)? {
            Incoming::Response { id, result } => self.response(id, result, conversation),
            Incoming::Notification(notification) => self.notification(notification, conversation),
            Incoming::Request { id, request: Ok(request) } => self.request(id, request, conversation),
            Incoming::Request { id, request: Err(error) } => {
                conversation.send(&Outgoing::unsupported(id));
                return Err(error);
            }
        }
        Ok(())
    }

    fn verdict(&self, call: &Call, policy: &Policy) -> Verdict {
        match call.tool.as_str() {
            // A patch deletes and moves files whether or not the agent has a shell.
            "delete_file" | "move_file" => call.judged_by(&policy.clone().with_file_tools()),
            _ => call.judged_by(policy),
        }
    }

    fn reply(&mut self, reply: Reply, conversation: &mut Conversation) {
        match reply {
            Reply::Decision { call_id, decision } => self.decided(call_id, decision, conversation),
            Reply::ToolOutput { request_id, output } => self.host_tool_answered(&request_id, output, conversation),
        }
    }

    fn poll(&mut self, _now: Instant, conversation: &mut Conversation) -> Option<Instant> {
        self.answer_hooks(conversation);
        None
    }

    fn exited(&mut self, stderr: &str, conversation: &mut Conversation) {
        if !self.thread.id.is_empty() {
            return;
        }
        databases::forget();
        if ["unrecognized subcommand", "unexpected argument"].iter().any(|words| stderr.contains(words)) {
            conversation.fail_session(FailureKind::Cli, cli::too_old(ProviderName::Codex, "has no app-server"));
        }
    }
}

fn data_url(image: &Attachment) -> String {
    format!("data:{};base64,{}", image.media_type, image.base64)
}
