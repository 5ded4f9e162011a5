//! Follows a turn's subagents, which the CLI calls tasks.

use std::collections::HashMap;

use super::protocol::{Task, TaskStatus};
use crate::harness::conversation::Conversation;
use crate::harness::events::{Event, Origin};

/// A subagent that reached its `maxTurns` still reports `completed`, with this in its summary (2.1.358).
const CUT_OFF: &str = "NOTE: this agent stopped at its";

struct OpenTask {
    /// Absent for a task that is no subagent.
    role: Option<String>,
    /// The `Agent` call that started it.
    call_id: Option<String>,
    /// Its last request to the model failed.
    has_failed: bool,
}

/// By task id.
#[derive(Default)]
pub struct Subagents(HashMap<String, OpenTask>);

impl Subagents {
    pub fn any_running(&self) -> bool {
        !self.0.is_empty()
    }

    /// Where a message comes from, given the call that it serves, and whether it tells of a failed request.
    pub fn note_message(&mut self, call_id: &str, is_error: bool) -> Origin {
        match self.0.iter_mut().find(|(_, task)| task.call_id.as_deref() == Some(call_id)) {
            Some((id, task)) => {
                task.has_failed = is_error;
                Origin { subagent: Some(task.role.clone().unwrap_or_default()), subagent_id: Some(id.clone()) }
            }
            None => Origin { subagent: Some(String::new()), subagent_id: None },
        }
    }

    pub fn started(&mut self, task: Task, conversation: &mut Conversation) {
        let Task { task_id: id, tool_use_id: call_id, subagent_type: role, description, ambient, .. } = task;
        if ambient {
            return;
        }
        self.0.insert(id.clone(), OpenTask { role: role.clone(), call_id, has_failed: false });
        if let Some(subagent) = role {
            conversation.emit(Event::SubagentStarted { id, subagent, description });
        }
    }

    pub fn progressed(&self, Task { task_id: id, description, usage, .. }: Task, conversation: &mut Conversation) {
        if let Some(subagent) = self.0.get(&id).and_then(|task| task.role.clone()) {
            let tool_uses = usage.unwrap_or_default().tool_uses;
            conversation.emit(Event::SubagentProgress { id, subagent, description, tool_uses });
        }
    }

    pub fn finished(&mut self, Task { task_id: id, status, summary, .. }: Task, conversation: &mut Conversation) {
        if let Some(OpenTask { role: Some(subagent), has_failed, .. }) = self.0.remove(&id) {
            let is_cut_off = summary.is_some_and(|summary| summary.trim_start().starts_with(CUT_OFF));
            let success = status == Some(TaskStatus::Completed) && !is_cut_off && !has_failed;
            conversation.emit(Event::SubagentFinished { id, subagent, success });
        }
    }

    /// The turn is over, so those that have not finished never will.
    pub fn abandon(&mut self, conversation: &mut Conversation) {
        for (id, task) in self.0.drain() {
            if let Some(subagent) = task.role {
                conversation.emit(Event::SubagentFinished { id, subagent, success: false });
            }
        }
    }
}
