//! The state of a session and of its current turn, which is all that an adapter can touch.
//!
//! What is the same for every provider is decided here: which calls run (`gate`), what in-process tools answer
//! (`host_tools`), and what a turn has spent (`accounting`).

mod accounting;
mod file_tools;
mod gate;
mod host_tools;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

use self::accounting::Account;
pub use self::accounting::{Totals, Window};
pub use self::gate::{Call, CallOutcome, Decision};
use self::gate::{OpenCall, PendingApproval};
pub use self::host_tools::{ToolOutput, host_tools};
use super::adapter::Adapter;
use super::events::{DeltaKind, Event, Origin};
use super::mailbox::{Answer, Mailbox, Message, Question};
use super::plan::Plan;
use super::result::{Failure, RunResult};
use super::safeguards::Safeguards;
use crate::error::FailureKind;

/// The result lists this many. Each is an event all the same.
const MAX_LISTED_WARNINGS: usize = 100;

/// What the adapter has been waiting for.
pub enum Reply {
    Decision { call_id: String, decision: Decision },
    ToolOutput { request_id: String, output: ToolOutput },
}

/// What belongs to one turn. Between turns there is a blank one, which nobody sees.
pub struct Turn {
    pub result: RunResult,
    pub(super) progress: TurnProgress,
    /// Files that the turn's file tools were allowed to change.
    pub written: HashSet<PathBuf>,
    /// The end of a pause that the CLI has announced.
    pub(super) retry_ends: Option<Instant>,
    /// Calls with no result yet, by id.
    calls: IndexMap<String, OpenCall>,
    /// The ids of the calls that were reported as refused.
    denied: HashSet<String>,
    /// Calls that wait for `canUseTool`, by question, oldest first.
    approvals: IndexMap<u32, PendingApproval>,
    /// The adapter's id for each running in-process tool, by question.
    host_calls: HashMap<u32, String>,
}

/// How far the CLI has got with a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TurnProgress {
    /// No caller is waiting for this turn.
    Blank,
    NotSent,
    Sent,
    Ended,
}

impl Turn {
    fn new(plan: &Plan, progress: TurnProgress) -> Self {
        Self {
            result: RunResult::new(plan),
            progress,
            written: HashSet::new(),
            retry_ends: None,
            calls: IndexMap::new(),
            denied: HashSet::new(),
            approvals: IndexMap::new(),
            host_calls: HashMap::new(),
        }
    }
}

pub struct Conversation<'a> {
    pub turn: Turn,
    plan: &'a Plan,
    mailbox: &'a Mailbox,
    session_id: Option<String>,
    account: Account,
    questions_asked: u32,
    replies: Vec<Reply>,
    /// Warnings from between turns, for the next one.
    held_warnings: Vec<String>,
    pub(super) safeguards: Safeguards,
    /// Bytes for the CLI's stdin.
    pub(super) unsent: Vec<u8>,
    pub(super) is_ready: bool,
    /// Why the session cannot go on.
    pub(super) failure: Option<Failure>,
    /// Lines of streamed fragments since the last line of another kind.
    pub(super) fragment_streak: u32,
}

/// For adapters.
impl Conversation<'_> {
    /// Queues one line of JSON for the CLI.
    pub fn send(&mut self, line: &impl Serialize) {
        serde_json::to_writer(&mut self.unsent, line).expect("protocol messages have string keys only");
        self.unsent.push(b'\n');
    }

    /// The CLI may be given a message.
    pub fn ready(&mut self) {
        self.is_ready = true;
    }

    /// The CLI has finished the turn, and `turn.result` holds what it reported.
    pub fn end_turn(&mut self) {
        if self.turn.progress == TurnProgress::Sent {
            self.turn.progress = TurnProgress::Ended;
        }
    }

    /// Fails the turn, which is interrupted if the CLI is still at it. The session lives on.
    pub fn fail_turn(&mut self, kind: FailureKind, message: impl Into<String>) {
        self.turn.result.fail(kind, message);
    }

    /// Ends the CLI at once. The running turn and all later ones fail this way.
    pub fn fail_session(&mut self, kind: FailureKind, message: impl Into<String>) {
        self.failure.get_or_insert_with(|| Failure { kind, message: message.into() });
    }

    /// Whether a turn is running and nothing has gone wrong. Only then may a tool call be approved.
    pub fn is_working(&self) -> bool {
        self.turn.progress == TurnProgress::Sent && self.turn.result.success && self.failure.is_none()
    }

    /// Whether the turn's message has reached the CLI.
    pub fn was_sent(&self) -> bool {
        matches!(self.turn.progress, TurnProgress::Sent | TurnProgress::Ended)
    }

    /// The CLI has begun a turn. It is reported once for each.
    pub fn started(&mut self, session_id: String, model: Option<String>, tools: Vec<String>) {
        self.set_session_id(session_id.clone());
        self.turn.result.models.extend(model.clone());
        self.emit(Event::Started { session_id, model, tools });
    }

    pub fn set_session_id(&mut self, id: String) {
        self.session_id = Some(id);
    }

    /// Reports an event that needs no more than that. The others have methods of their own.
    pub fn emit(&mut self, event: Event) {
        match &event {
            Event::SubagentStarted { .. } => self.turn.result.subagent_count += 1,
            Event::Retry { delay_ms, .. } => {
                self.turn.retry_ends = Instant::now().checked_add(Duration::from_millis(*delay_ms));
            }
            _ => {}
        }
        if self.plan.wants_events {
            self.mailbox.post(&Message::Event(event));
        }
    }

    /// A streamed piece of the main agent's message.
    pub fn delta(&mut self, kind: DeltaKind, message_id: &str, text: &str) {
        self.fragment_streak += 1;
        if self.plan.wants_events && !text.is_empty() {
            self.mailbox.post_delta(kind, message_id, text);
        }
    }

    /// A whole message. The main agent's last one is the turn's `result`.
    pub fn text(&mut self, message_id: String, text: String, origin: Origin) {
        if origin.subagent.is_none() {
            self.turn.result.result.clone_from(&text);
        }
        self.emit(Event::Text { message_id, text, origin });
    }

    pub fn warn(&mut self, message: impl Into<String>) {
        let message = message.into();
        let is_between_turns = self.turn.progress == TurnProgress::Blank;
        let list = if is_between_turns { &mut self.held_warnings } else { &mut self.turn.result.warnings };
        if list.len() < MAX_LISTED_WARNINGS {
            list.push(message.clone());
        }
        if !is_between_turns {
            self.emit(Event::Warning { message });
        }
    }

    /// Tells of an MCP server that did not connect. An agent that is left with no tools at all cannot do its work.
    pub fn report_absent_server(&mut self, name: &str, status: &str, has_other_tools: bool) {
        let message = format!("the MCP server {name:?} is not connected ({status}), so its tools are missing");
        self.warn(message.clone());
        if !has_other_tools {
            self.fail_turn(FailureKind::Cli, message);
        }
    }

    /// Sets the turn's `output` from an answer to the schema's portable form. The driver checks it.
    pub fn set_portable_output(&mut self, answer: Value) {
        let Some(schema) = &self.plan.schema else { return };
        self.turn.result.output = schema.unwrap(answer);
        if self.turn.result.output.is_none() {
            self.fail_turn(FailureKind::InvalidOutput, "the answer does not have the shape that was asked for");
        }
    }

    /// Takes secret values out of every string in a tool's output, and says whether there were any. If they cannot
    /// be known the session fails, and the output must not be passed on.
    pub fn redact(&mut self, output: &mut Value) -> Option<bool> {
        self.refresh_secrets().then(|| self.safeguards.redact_json(output))
    }

    /// The secret files that exist.
    pub fn secret_files(&self) -> &[PathBuf] {
        self.safeguards.secret_files()
    }

    /// Lets commands read a file that the CLI has told the model about.
    pub fn allow_read(&mut self, path: &std::path::Path) {
        self.safeguards.allow_read(path);
    }
}

/// For the driver.
impl<'a> Conversation<'a> {
    pub(super) fn new(plan: &'a Plan, mailbox: &'a Mailbox) -> Self {
        Self {
            turn: Turn::new(plan, TurnProgress::Blank),
            plan,
            mailbox,
            session_id: None,
            account: Account::default(),
            questions_asked: 0,
            replies: Vec::new(),
            held_warnings: Vec::new(),
            safeguards: Safeguards::default(),
            unsent: Vec::new(),
            is_ready: false,
            failure: None,
            fragment_streak: 0,
        }
    }

    pub(super) fn session_id(&self) -> Option<&str> {
        self.session_id.as_deref()
    }

    pub(super) fn open_turn(&mut self) {
        self.turn = Turn::new(self.plan, TurnProgress::NotSent);
        for message in std::mem::take(&mut self.held_warnings) {
            self.warn(message);
        }
    }

    /// Gives the result of the turn, with the session's facts filled in.
    pub(super) fn close_turn(&mut self) -> RunResult {
        let mut result = std::mem::replace(&mut self.turn, Turn::new(self.plan, TurnProgress::Blank)).result;
        self.account.close_turn(&mut result);
        result.session_id.clone_from(&self.session_id);
        result.confinement = self.safeguards.held();
        if !result.success {
            result.output = None;
        }
        result
    }

    /// Drops what the turn is still waiting for from the host, and refuses the calls among it.
    pub(super) fn withdraw_questions(&mut self) {
        self.deny_pending_approvals();
        self.abandon_host_calls();
    }

    /// With no turn to come, held warnings can only go to `onEvent`.
    pub(super) fn release_warnings(&mut self) {
        for message in std::mem::take(&mut self.held_warnings) {
            self.emit(Event::Warning { message });
        }
    }

    pub(super) fn ask(&mut self, question: Question) -> u32 {
        self.questions_asked += 1;
        self.mailbox.post(&Message::Question { id: self.questions_asked, question });
        self.questions_asked
    }

    pub(super) fn take_answer(&mut self, question: u32, answer: Answer, adapter: &dyn Adapter) {
        if self.turn.host_calls.contains_key(&question) {
            self.take_tool_answer(question, answer);
        } else {
            self.take_approval(question, answer, adapter);
        }
    }

    /// Hands the adapter every reply that is due.
    pub(super) fn deliver_replies(&mut self, adapter: &mut dyn Adapter) {
        while !self.replies.is_empty() {
            for reply in std::mem::take(&mut self.replies) {
                adapter.reply(reply, self);
            }
        }
    }

    /// Looks for secrets that have changed since the last look. False if that failed, and with it the session.
    fn refresh_secrets(&mut self) -> bool {
        let mailbox = self.mailbox;
        match self.safeguards.refresh(&|| mailbox.is_closing()) {
            Ok(warnings) => {
                warnings.into_iter().for_each(|warning| self.warn(warning));
                true
            }
            Err(Failure { kind, message }) => {
                self.fail_session(kind, message);
                false
            }
        }
    }
}
