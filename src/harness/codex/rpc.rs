//! Matches Codex's responses to our requests.

use std::collections::HashMap;

use super::handshake::Step;
use super::protocol::{Outgoing, Request, RequestId, Response};
use crate::harness::conversation::Conversation;

/// Why a request was sent.
pub enum Purpose {
    Handshake(Step),
    StartTurn,
    Steer,
    Interrupt,
    ListCommands,
    EndCommand,
}

#[derive(Default)]
pub struct Rpc {
    sent: u64,
    unanswered: HashMap<u64, Purpose>,
}

impl Rpc {
    pub fn request(&mut self, request: Request, purpose: Purpose, conversation: &mut Conversation) {
        self.sent += 1;
        self.unanswered.insert(self.sent, purpose);
        conversation.send(&Outgoing::Request { id: self.sent, request });
    }

    pub fn take_purpose(&mut self, id: u64) -> Option<Purpose> {
        self.unanswered.remove(&id)
    }

    pub fn is_ending_commands(&self) -> bool {
        self.unanswered.values().any(|purpose| matches!(purpose, Purpose::EndCommand))
    }
}

pub fn respond(id: RequestId, result: Response, conversation: &mut Conversation) {
    conversation.send(&Outgoing::Response { id, result });
}
