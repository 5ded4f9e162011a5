//! The state of one run, which is all that an adapter can touch.

use std::collections::HashSet;

use serde_json::Value;

use super::events::Event;
use super::mailbox::{Mailbox, Message, Question};
use super::plan::Plan;
use super::result::{PermissionDenial, RunResult};
use crate::error::FailureKind;

pub struct Run<'a> {
    pub result: RunResult,
    plan: &'a Plan,
    mailbox: &'a Mailbox,
    questions_asked: u32,
    running_tools: HashSet<String>,
    pub(super) input: Vec<u8>,
    pub(super) is_input_closed: bool,
    pub(super) is_ready: bool,
    pub(super) is_concluded: bool,
    pub(super) is_stopping: bool,
    /// Lines of streamed fragments since the last line of another kind.
    pub(super) fragment_streak: u32,
}

impl<'a> Run<'a> {
    pub(super) fn new(plan: &'a Plan, mailbox: &'a Mailbox) -> Self {
        Self {
            result: RunResult::new(plan),
            plan,
            mailbox,
            questions_asked: 0,
            running_tools: HashSet::new(),
            input: Vec::new(),
            is_input_closed: false,
            is_ready: false,
            is_concluded: false,
            is_stopping: false,
            fragment_streak: 0,
        }
    }

    /// Queues bytes for the CLI's stdin.
    pub fn send(&mut self, bytes: &[u8]) {
        self.input.extend_from_slice(bytes);
    }

    /// Closes the CLI's stdin once what is queued has been written.
    pub fn close_input(&mut self) {
        self.is_input_closed = true;
    }

    /// The CLI may be given the prompt.
    pub fn ready(&mut self) {
        self.is_ready = true;
    }

    /// The CLI has given its last word, and `result` holds it.
    pub fn conclude(&mut self) {
        self.is_concluded = true;
    }

    /// Fails the run and ends the CLI, which is still at work.
    pub fn stop(&mut self, kind: FailureKind, message: impl Into<String>) {
        self.result.fail(kind, message);
        self.is_stopping = true;
    }

    /// Once true, no tool call may be approved.
    pub fn is_stopping(&self) -> bool {
        self.is_stopping
    }

    pub(super) fn is_tool_running(&self) -> bool {
        !self.running_tools.is_empty()
    }

    /// Reports an event, and keeps what the result needs of it: the session id, denials, subagents and the reading.
    pub fn emit(&mut self, event: Event) {
        match &event {
            Event::Started { session_id, model, .. } => {
                self.result.session_id = Some(session_id.clone());
                self.result.models.extend(model.clone());
            }
            Event::ToolUse { id, .. } => drop(self.running_tools.insert(id.clone())),
            Event::ToolResult { id, .. } => drop(self.running_tools.remove(id)),
            Event::PermissionDenied { tool, input, .. } => {
                self.result.permission_denials.push(PermissionDenial { tool: tool.clone(), input: input.clone() });
            }
            Event::SubagentStarted { .. } => self.result.subagent_count += 1,
            Event::RateLimit { reading, .. } => self.result.reading = reading.or(self.result.reading),
            _ => {}
        }
        if self.plan.options.on_event.is_some() {
            self.mailbox.post(&Message::Event(event));
        }
    }

    /// A streamed fragment of the model's output. Only text is reported.
    pub fn fragment(&mut self, text: Option<&str>) {
        self.fragment_streak += 1;
        if let Some(text) = text.filter(|_| self.plan.options.on_event.is_some()) {
            self.mailbox.post_delta(text);
        }
    }

    pub fn warn(&mut self, message: impl Into<String>) {
        self.emit(Event::Warning { message: message.into() });
    }

    /// Puts a question to the host. Its answer comes to [`super::adapter::Adapter::answer`] with the id returned here.
    pub fn ask(&mut self, question: Question) -> u32 {
        self.questions_asked += 1;
        self.mailbox.post(&Message::Question { id: self.questions_asked, question });
        self.questions_asked
    }

    /// Sets `result.output` from an answer to the schema's portable form. The driver checks it.
    pub fn set_portable_output(&mut self, answer: Value) {
        let Some(schema) = &self.plan.schema else { return };
        self.result.output = schema.unwrap(answer);
        if self.result.output.is_none() {
            self.result.fail(FailureKind::InvalidOutput, "the answer does not have the shape that was asked for");
        }
    }
}
