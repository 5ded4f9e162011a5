//! Between a run's thread and JavaScript. Neither side ever waits for the other while holding the lock.
//!
//! Messages pile up as JSON text, and a bell tells JavaScript to fetch the pile. A busy event loop therefore gets
//! fewer and larger batches, with neighbouring deltas merged, and never a queue of callbacks.

use std::mem::take;
use std::sync::{Mutex, MutexGuard};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::events::Event;
use crate::error::Error;
use crate::process::{Waker, lock};

/// With this much unfetched, the run stops reading the CLI until JavaScript has caught up.
const BACKLOG_BYTES: usize = 4 << 20;
const BACKLOG_MESSAGES: usize = 256;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Message {
    Event(Event),
    Question {
        id: u32,
        question: Question,
    },
    /// A prepared run is waiting for its prompt.
    Ready {},
    Done(Value),
    Failed(Error),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Question {
    CanUseTool {
        tool: String,
        input: Value,
        #[serde(skip_serializing_if = "Option::is_none")]
        subagent: Option<String>,
    },
    CallTool {
        name: String,
        input: Value,
    },
}

/// What a callback of the host came to.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Answer {
    Returned(Value),
    Threw(String),
}

#[derive(Default)]
pub struct Inbox {
    pub prompt: Option<String>,
    pub answers: Vec<(u32, Answer)>,
}

type Bell = Box<dyn Fn() + Send>;

#[derive(Default)]
struct State {
    inbox: Inbox,
    /// Messages, each after a comma.
    pile: Vec<u8>,
    pile_count: usize,
    /// Text that follows the pile, and may yet grow.
    delta: String,
    bell: Option<Bell>,
    has_rung: bool,
}

impl State {
    fn push(&mut self, json: &[u8]) {
        self.pile.push(b',');
        self.pile.extend_from_slice(json);
        self.pile_count += 1;
    }

    fn seal_delta(&mut self) {
        if !self.delta.is_empty() {
            let text = take(&mut self.delta);
            self.push(&encode(&Message::Event(Event::TextDelta { text })));
        }
    }

    fn ring(&mut self) {
        let has_news = !self.pile.is_empty() || !self.delta.is_empty();
        if let Some(bell) = self.bell.as_ref().filter(|_| has_news && !self.has_rung) {
            bell();
            self.has_rung = true;
        }
    }

    fn is_backlogged(&self) -> bool {
        self.pile.len() + self.delta.len() >= BACKLOG_BYTES || self.pile_count >= BACKLOG_MESSAGES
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

impl Mailbox {
    fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Sets the bell, or with `None` lets go of it.
    pub fn listen(&self, bell: Option<Bell>) {
        let mut state = self.lock();
        (state.bell, state.has_rung) = (bell, false);
        state.ring();
    }

    /// The messages so far, as a JSON array.
    pub fn fetch(&self) -> String {
        let mut state = self.lock();
        if state.is_backlogged() {
            self.waker.wake();
        }
        state.seal_delta();
        let pile = take(&mut state.pile);
        (state.pile_count, state.has_rung) = (0, false);
        drop(state);
        format!("[{}]", String::from_utf8_lossy(pile.get(1..).unwrap_or_default()))
    }

    /// Leaves something for the run's thread, and wakes it.
    pub fn deliver(&self, change: impl FnOnce(&mut Inbox)) {
        change(&mut self.lock().inbox);
        self.waker.wake();
    }

    pub fn stop(&self) {
        self.waker.stop();
    }

    pub(super) fn collect(&self) -> Inbox {
        take(&mut self.lock().inbox)
    }

    /// Adds to the pile. JavaScript hears of it at the next [`Self::ring`].
    pub(super) fn post(&self, message: &Message) {
        let json = encode(message);
        let mut state = self.lock();
        state.seal_delta();
        state.push(&json);
    }

    pub(super) fn post_delta(&self, text: &str) {
        self.lock().delta.push_str(text);
    }

    pub(super) fn ring(&self) {
        self.lock().ring();
    }

    pub(super) fn is_backlogged(&self) -> bool {
        self.lock().is_backlogged()
    }
}
