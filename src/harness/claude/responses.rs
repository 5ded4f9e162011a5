//! Follows the main agent's responses in one turn: their deltas, their tokens, and those that are cut off.

use std::collections::HashMap;

use super::protocol::{AssistantLine, Delta, MessageHead, StopReason, StreamEvent, StreamLine};
use crate::harness::conversation::Conversation;
use crate::harness::events::{DeltaKind, Event, Origin};

/// A response that has begun to stream, and has no stop reason yet.
#[derive(Default)]
struct OpenResponse {
    head: MessageHead,
    /// Its finished text blocks.
    text: String,
    /// It broke off, and the CLI keeps the blocks that were finished.
    keeps_finished_blocks: bool,
}

#[derive(Default)]
pub struct Responses {
    open: Option<OpenResponse>,
    /// The message that each `assistant` line belonged to, by the line's uuid.
    message_ids: HashMap<String, String>,
    /// The earlier parts of an answer that the CLI had the model continue. Its result holds only the last (2.1.358).
    earlier_parts: String,
}

impl Responses {
    pub fn stream(&mut self, line: StreamLine, conversation: &mut Conversation) {
        if let (Some(open), Some(abandoned)) = (&mut self.open, line.abandoned_blocks) {
            open.keeps_finished_blocks = abandoned.from_block_index > 0;
        }
        match line.event {
            StreamEvent::MessageStart { message } => {
                self.discard_unfinished(conversation);
                self.open = Some(OpenResponse { head: message, ..OpenResponse::default() });
            }
            StreamEvent::ContentBlockDelta { delta } => {
                let id = self.open.as_ref().map_or("", |open| &open.head.id);
                match delta {
                    Delta::Text { text } => conversation.delta(DeltaKind::Text, id, &text),
                    Delta::Thinking { thinking } => conversation.delta(DeltaKind::Thinking, id, &thinking),
                    Delta::ToolInput { partial_json } => conversation.delta(DeltaKind::ToolInput, id, &partial_json),
                    Delta::Other => {}
                }
            }
            StreamEvent::MessageDelta { delta, usage } => {
                let Some(reason) = delta.stop_reason else { return };
                let Some(OpenResponse { head, text, .. }) = self.open.take() else { return };
                match reason {
                    StopReason::MaxTokens => self.earlier_parts += &text,
                    StopReason::ToolUse => self.earlier_parts.clear(),
                    _ => {}
                }
                conversation
                    .emit(Event::Usage { model: head.model, usage: usage.unwrap_or_default().over(head.usage) });
            }
            StreamEvent::Other => {}
        }
    }

    /// Takes in a finished block, before it is reported.
    pub fn note_block(&mut self, line: &AssistantLine, conversation: &mut Conversation) {
        let id = &line.message.id;
        // After a broken stream the CLI may ask again without streaming.
        if line.error.is_none() && self.open.as_ref().is_some_and(|open| open.head.id != *id) {
            self.discard_unfinished(conversation);
        }
        let mut replaced: Vec<_> = line.supersedes.iter().filter_map(|uuid| self.message_ids.remove(uuid)).collect();
        replaced.dedup();
        for message_id in replaced {
            conversation.emit(Event::MessageDiscarded { message_id });
        }
        self.message_ids.extend(line.uuid.clone().map(|uuid| (uuid, id.clone())));
    }

    pub fn note_text(&mut self, text: &str) {
        if let Some(open) = &mut self.open {
            open.text += text;
        }
    }

    /// The CLI is asking again, so a response that never finished is withdrawn.
    pub fn discard_unfinished(&mut self, conversation: &mut Conversation) {
        let Some(OpenResponse { head, text, keeps_finished_blocks }) = self.open.take() else { return };
        conversation.emit(Event::MessageDiscarded { message_id: head.id.clone() });
        if keeps_finished_blocks && !text.is_empty() {
            let id = format!("{}-kept", head.id);
            conversation.delta(DeltaKind::Text, &id, &text);
            conversation.text(id, text, Origin::default());
        }
    }

    pub fn whole_answer(&self, last_part: &str) -> String {
        format!("{}{last_part}", self.earlier_parts)
    }
}
