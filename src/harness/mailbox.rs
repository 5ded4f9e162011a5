//! Between a session's thread and JavaScript. Neither side ever waits for the other while holding the lock.
//!
//! Messages pile up as JSON text, and a callback tells JavaScript to fetch the pile. A busy event loop therefore gets
//! fewer and larger batches, with neighbouring deltas merged, and never a queue of callbacks.

use std::collections::VecDeque;
use std::mem::take;
use std::sync::{Mutex, MutexGuard};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::events::{DeltaKind, Event, Origin};
use super::message::{GivenAttachment, GivenMessage};
use super::outcome::Outcome;
use crate::process::{Waker, lock};

/// With this much unfetched, the session stops reading the CLI until JavaScript has caught up.
const BACKLOG_BYTES: usize = 4 << 20;
const BACKLOG_MESSAGES: usize = 256;

/// To JavaScript. Turns are numbered there.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Message {
    /// It belongs to the oldest turn that has not ended.
    Event(Event),
    Question {
        id: u32,
        question: Question,
    },
    /// The answer to this question is no longer wanted.
    Withdrawn {
        id: u32,
    },
    /// The CLI is waiting for its first message.
    Ready {},
    /// The answer to the oldest steer that has none.
    Steered {
        delivered: bool,
    },
    TurnEnded {
        turn: u32,
        outcome: Outcome,
    },
    /// The last message: nothing of the session is left. Every turn that has not ended, or is sent later, ends so.
    Closed(Outcome),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Question {
    CanUseTool {
        id: String,
        tool: String,
        input: Value,
        #[serde(flatten)]
        origin: Origin,
    },
    CallTool {
        name: String,
        input: Value,
    },
    /// Does the schema library's own parser take this answer?
    ParseOutput {
        output: Value,
    },
}

/// What a callback of the host came to.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Answer {
    Returned(Value),
    Image(GivenAttachment),
    Threw(String),
}

/// A message that waits for its turn.
pub struct QueuedTurn {
    pub id: u32,
    pub message: GivenMessage,
}

/// From JavaScript, for the driver's next round.
#[derive(Default)]
pub struct Inbox {
    pub answers: Vec<(u32, Answer)>,
    /// Each with the turn that it is meant for.
    pub steers: Vec<(u32, String)>,
    /// Turns that were aborted while they waited.
    pub dropped_turns: Vec<u32>,
}

type Notify = Box<dyn Fn() + Send>;

struct Delta {
    kind: DeltaKind,
    message_id: String,
    text: String,
}

#[derive(Default)]
struct State {
    inbox: Inbox,
    queue: VecDeque<QueuedTurn>,
    /// The last turn that was aborted after the driver had taken it.
    aborted_turn: Option<u32>,
    /// A reader of the turn's events has fallen behind.
    is_paused: bool,
    /// Messages, each after a comma.
    pile: Vec<u8>,
    pile_count: usize,
    /// Follows the pile, and may yet grow.
    delta: Option<Delta>,
    notify: Option<Notify>,
    has_notified: bool,
}

impl State {
    fn push(&mut self, json: &[u8]) {
        self.pile.push(b',');
        self.pile.extend_from_slice(json);
        self.pile_count += 1;
    }

    fn seal_delta(&mut self) {
        if let Some(Delta { kind, message_id, text }) = self.delta.take() {
            self.push(&encode(&Message::Event(kind.event(message_id, text))));
        }
    }

    fn notify(&mut self) {
        let has_news = !self.pile.is_empty() || self.delta.is_some();
        if let Some(notify) = self.notify.as_ref().filter(|_| has_news && !self.has_notified) {
            notify();
            self.has_notified = true;
        }
    }

    fn is_backlogged(&self) -> bool {
        let bytes = self.pile.len() + self.delta.as_ref().map_or(0, |delta| delta.text.len());
        bytes >= BACKLOG_BYTES || self.pile_count >= BACKLOG_MESSAGES
    }
}

fn encode(message: &Message) -> Vec<u8> {
    serde_json::to_vec(message).expect("messages have string keys and UTF-8 paths only")
}

#[derive(Default)]
pub struct Mailbox {
    state: Mutex<State>,
    pub(super) waker: Waker,
}

/// For JavaScript's thread.
impl Mailbox {
    /// Sets the callback, or with `None` lets go of it.
    pub fn listen(&self, notify: Option<Notify>) {
        let mut state = self.lock();
        state.notify = notify;
        state.has_notified = false;
        state.notify();
    }

    /// The messages so far, as a JSON array.
    pub fn fetch(&self) -> String {
        let mut state = self.lock();
        if state.is_backlogged() {
            self.waker.wake();
        }
        state.seal_delta();
        let pile = take(&mut state.pile);
        state.pile_count = 0;
        state.has_notified = false;
        drop(state);
        format!("[{}]", String::from_utf8_lossy(pile.get(1..).unwrap_or_default()))
    }

    pub fn queue_turn(&self, turn: QueuedTurn, is_aborted: bool) {
        self.change(
            |state| if is_aborted { state.inbox.dropped_turns.push(turn.id) } else { state.queue.push_back(turn) },
        );
    }

    pub fn abort_turn(&self, id: u32) {
        self.change(|state| match state.queue.iter().position(|turn| turn.id == id) {
            Some(index) => {
                state.queue.remove(index);
                state.inbox.dropped_turns.push(id);
            }
            None => state.aborted_turn = state.aborted_turn.max(Some(id)),
        });
    }

    pub fn steer(&self, turn: u32, text: String) {
        self.change(|state| state.inbox.steers.push((turn, text)));
    }

    pub fn answer(&self, question: u32, answer: Answer) {
        self.change(|state| state.inbox.answers.push((question, answer)));
    }

    pub fn set_paused(&self, is_paused: bool) {
        self.change(|state| state.is_paused = is_paused);
    }

    pub fn close(&self) {
        self.waker.stop();
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.lock());
        self.waker.wake();
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

/// For the session's thread.
impl Mailbox {
    pub(super) fn collect(&self) -> Inbox {
        take(&mut self.lock().inbox)
    }

    pub(super) fn next_turn(&self) -> Option<QueuedTurn> {
        let mut state = self.lock();
        // JavaScript must first hear of the turns that were dropped, or it would give them this one's events.
        if state.inbox.dropped_turns.is_empty() { state.queue.pop_front() } else { None }
    }

    /// Adds text to a turn that is still waiting, if this one is.
    pub(super) fn append_to_queued(&self, id: u32, text: &str) -> bool {
        let mut state = self.lock();
        let turn = state.queue.iter_mut().find(|turn| turn.id == id);
        turn.map(|turn| turn.message.text += text).is_some()
    }

    pub(super) fn is_closing(&self) -> bool {
        self.waker.is_stopped()
    }

    pub(super) fn is_aborted(&self, turn: u32) -> bool {
        self.lock().aborted_turn == Some(turn) || self.is_closing()
    }

    /// Whether JavaScript has all the events that it can take for now.
    pub(super) fn is_full(&self) -> bool {
        let state = self.lock();
        state.is_paused || state.is_backlogged()
    }

    /// Adds to the pile. JavaScript hears of it at the next [`Self::notify`].
    pub(super) fn post(&self, message: &Message) {
        let json = encode(message);
        let mut state = self.lock();
        state.seal_delta();
        state.push(&json);
    }

    pub(super) fn post_delta(&self, kind: DeltaKind, message_id: &str, text: &str) {
        let mut state = self.lock();
        match &mut state.delta {
            Some(delta) if delta.kind == kind && delta.message_id == message_id => delta.text.push_str(text),
            _ => {
                state.seal_delta();
                state.delta = Some(Delta { kind, message_id: message_id.to_owned(), text: text.to_owned() });
            }
        }
    }

    pub(super) fn notify(&self) {
        self.lock().notify();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn turn(id: u32) -> QueuedTurn {
        QueuedTurn { id, message: GivenMessage { text: "Go.".into(), attachments: None } }
    }

    #[test]
    fn deltas_merge_only_within_one_kind_and_message() {
        let mailbox = Mailbox::default();
        mailbox.post_delta(DeltaKind::Thinking, "1", "a");
        mailbox.post_delta(DeltaKind::Text, "1", "b");
        mailbox.post_delta(DeltaKind::Text, "1", "c");
        mailbox.post_delta(DeltaKind::Text, "2", "d");
        let messages: Vec<Value> = serde_json::from_str(&mailbox.fetch()).unwrap();
        let texts: Vec<_> = messages.iter().map(|message| &message["event"]["text"]).collect();
        assert_eq!(texts, ["a", "bc", "d"]);
    }

    #[test]
    fn aborting_a_waiting_turn_leaves_the_running_one() {
        let mailbox = Mailbox::default();
        (1..=3).for_each(|id| mailbox.queue_turn(turn(id), false));
        mailbox.next_turn();
        mailbox.abort_turn(2);
        assert!(!mailbox.is_aborted(1));
        assert_eq!(mailbox.collect().dropped_turns, [2]);
        assert_eq!(mailbox.next_turn().unwrap().id, 3);
    }

    #[test]
    fn a_late_abort_of_an_old_turn_does_not_undo_that_of_the_running_one() {
        let mailbox = Mailbox::default();
        mailbox.abort_turn(2);
        mailbox.abort_turn(1);
        assert!(mailbox.is_aborted(2));
    }
}
