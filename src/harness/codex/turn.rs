//! The model's side of one turn: its messages, its responses against `maxTurns`, and its retries.

use super::hook::WaitingHook;
use super::protocol::{Delta, TurnError};
use super::strict::StrictSchema;
use crate::error::FailureKind;
use crate::harness::conversation::Conversation;
use crate::harness::events::{DeltaKind, Event, Origin};
use crate::harness::plan::Plan;

pub struct Turn<'plan> {
    plan: &'plan Plan,
    /// Known once Codex has started the turn. Until then it can be neither steered nor interrupted.
    pub id: Option<String>,
    pub waiting_steers: Vec<String>,
    /// The API may answer with another model than the thread's.
    pub model: String,
    /// A summary is being made, whose request is not one of the agent's.
    pub is_compacting: bool,
    responses: u64,
    /// Whether the response in progress has called a tool, and so will be followed by another.
    has_called_tool: bool,
    /// Since the last response.
    retries: u64,
    /// The message or thought that is being streamed.
    unfinished: Option<String>,
    /// Model requests that must not be sent.
    held_requests: Vec<WaitingHook>,
}

impl<'plan> Turn<'plan> {
    pub fn new(plan: &'plan Plan, model: String) -> Self {
        Self {
            plan,
            id: None,
            waiting_steers: Vec::new(),
            model,
            is_compacting: false,
            responses: 0,
            has_called_tool: false,
            retries: 0,
            unfinished: None,
            held_requests: Vec::new(),
        }
    }

    pub fn delta(&mut self, kind: DeltaKind, delta: Delta, conversation: &mut Conversation) {
        conversation.delta(kind, &delta.item_id, &delta.delta);
        self.unfinished = Some(delta.item_id);
    }

    pub fn thought_ended(&mut self) {
        self.unfinished = None;
    }

    pub fn message(&mut self, id: String, text: String, conversation: &mut Conversation) {
        self.unfinished = None;
        if !text.is_empty() {
            conversation.text(id, text, Origin::default());
        }
    }

    pub fn tool_called(&mut self, conversation: &mut Conversation) {
        self.has_called_tool = true;
        self.needs_another_response(conversation);
    }

    pub fn response_ended(&mut self, conversation: &mut Conversation) {
        // A script that calls no tool shows only here.
        self.needs_another_response(conversation);
        self.responses += 1;
        self.retries = 0;
        conversation.turn.result.turns = Some(self.responses);
        if std::mem::take(&mut self.has_called_tool) {
            self.needs_another_response(conversation);
        }
    }

    /// The turn goes on past the responses counted so far, which fails it if they are all that it may have.
    pub fn needs_another_response(&self, conversation: &mut Conversation) {
        if let Some(most) = self.plan.options.max_turns.filter(|most| self.responses >= most.get().into()) {
            conversation.fail_turn(FailureKind::MaxTurns, format!("the run reached maxTurns ({most})"));
        }
    }

    /// A hook cannot stop a model request, but it can hold one until the turn has been interrupted.
    pub fn before_request(&mut self, hook: WaitingHook, conversation: &mut Conversation) {
        self.needs_another_response(conversation);
        if conversation.is_working() {
            hook.pass();
        } else {
            self.held_requests.push(hook);
        }
    }

    pub fn retry(&mut self, error: &TurnError, conversation: &mut Conversation) {
        if let Some(message_id) = self.unfinished.take() {
            conversation.emit(Event::MessageDiscarded { message_id });
        }
        self.retries += 1;
        let (kind, reason) = error.explain();
        if self.plan.options.max_retries.is_some_and(|most| self.retries > most.into()) {
            conversation.fail_turn(kind, reason);
        } else {
            // Codex does not say how long it will wait.
            let status = error.http_status().map(u64::from);
            conversation.emit(Event::Retry { attempt: self.retries, delay_ms: 0, status, reason });
        }
    }
}

/// Takes the turn's last message for its structured answer. Codex checks nothing about it.
pub fn read_output(strict: Option<&StrictSchema>, conversation: &mut Conversation) {
    match serde_json::from_str(without_code_fence(&conversation.turn.result.result)) {
        Ok(mut answer) => {
            if let Some(strict) = strict {
                strict.restore(&mut answer);
            }
            conversation.set_portable_output(answer);
        }
        Err(_) if conversation.turn.result.result.is_empty() => {}
        Err(_) => conversation.fail_turn(FailureKind::InvalidOutput, "the agent's last message is not JSON"),
    }
}

/// A model that was only asked in words for JSON often fences it.
fn without_code_fence(message: &str) -> &str {
    let message = message.trim();
    let fenced = message.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    fenced.map_or(message, |inside| inside.trim_start_matches("json"))
}
