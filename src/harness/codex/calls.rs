//! Follows each tool call from its hook to its result, and approves only what the hook was told.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::hook::WaitingHook;
use super::patch::PatchCall;
use super::protocol::{Approval, Consent, FileChange};
use super::tools::{Action, Translation};
use crate::harness::conversation::{Call, CallOutcome, Conversation, Decision};
use crate::policy::paths::normalize;

const REFUSED_WITH_PATCH: &str = "Another part of this patch was refused, so none of it was applied.";
const CANNOT_CHANGE: &str = "The host changed this call in a way that cannot be applied.";
const NOT_RUN: &str = "Codex did not run this call: its input was wrong, or did not match the file.";
const STILL_RUNNING: &str = "The command was still running when the turn ended.";
const TURN_ENDED: &str = "The turn ended before this call had.";

struct OpenCall {
    action: Action,
    calls: Vec<Call>,
    folder: PathBuf,
    stage: Stage,
}

enum Stage {
    /// The gate is deciding `calls[index]`. Those before it are allowed.
    Judging {
        index: usize,
        hook: WaitingHook,
    },
    Allowed,
    /// Allowed before the last model request, and not started. Codex reports nothing of a call that it finds wrong.
    Overdue,
    Started(Start),
}

/// What Codex says it is about to do.
pub enum Start {
    Patch(Vec<FileChange>),
    Mcp { server: String, is_approved: bool },
    Other,
}

/// What Codex is to run in place of the model's input.
enum Input {
    Unchanged,
    Replaced(Value),
}

/// The calls that have no result yet, by Codex's id.
#[derive(Default)]
pub struct Calls {
    open: IndexMap<String, OpenCall>,
    /// Codex's id for each call that the gate is deciding, by the gate's.
    judged: HashMap<String, String>,
}

impl Calls {
    /// Gives the first call for the gate.
    pub fn open(&mut self, id: String, translation: Translation, hook: WaitingHook) -> Call {
        let Translation { action, calls, folder } = translation;
        let first = calls[0].clone();
        self.judged.insert(first.id.clone(), id.clone());
        self.open.insert(id, OpenCall { action, calls, folder, stage: Stage::Judging { index: 0, hook } });
        first
    }

    pub fn is_allowed_patch(&self, id: &str) -> bool {
        self.open.get(id).is_some_and(|open| matches!(open.action, Action::Patch { .. }) && open.is_allowed())
    }

    /// Takes the gate's decision. Gives the next call for the gate, if the same patch has another.
    pub fn decided(&mut self, call_id: &str, decision: Decision, conversation: &mut Conversation) -> Option<Call> {
        let id = self.judged.remove(call_id)?;
        let open = self.open.get_mut(&id)?;
        let Stage::Judging { index, hook } = std::mem::replace(&mut open.stage, Stage::Allowed) else { return None };
        let reason = match decision {
            Decision::Deny(reason) => reason,
            Decision::Allow { input, .. } => {
                open.calls[index].input = input;
                if let Some(next) = open.calls.get(index + 1).cloned() {
                    open.stage = Stage::Judging { index: index + 1, hook };
                    self.judged.insert(next.id.clone(), id);
                    return Some(next);
                }
                if let Some(input) = open.input_for_codex(conversation) {
                    match input {
                        Input::Unchanged => hook.pass(),
                        Input::Replaced(input) => hook.allow(input),
                    }
                    return None;
                }
                conversation.deny(open.calls[index].clone(), CANNOT_CHANGE.to_owned());
                CANNOT_CHANGE.to_owned()
            }
        };
        hook.deny(&reason);
        conversation.tool_result(call_id, reason, CallOutcome::NotRun);
        self.finish(&id, REFUSED_WITH_PATCH, CallOutcome::NotRun, conversation);
        None
    }

    /// False if no hook allowed this call.
    pub fn started(&mut self, id: &str, start: Start) -> bool {
        let Some(open) = self.open.get_mut(id).filter(|open| open.is_allowed()) else { return false };
        open.stage = Stage::Started(start);
        true
    }

    pub fn approve_command(&self, approval: &Approval, conversation: &mut Conversation) -> Consent {
        let words = approval.command.as_deref().and_then(shlex::split).unwrap_or_default();
        self.approve(&approval.item_id, conversation, |open| match (&open.action, words.as_slice()) {
            // Codex takes the shell from those installed. `-lc` would load the user's profile.
            (Action::Command { line: Some(line) }, [_shell, flag, script]) => flag == "-c" && script == line,
            _ => false,
        })
    }

    pub fn approve_patch(&self, approval: &Approval, conversation: &mut Conversation) -> Consent {
        self.approve(&approval.item_id, conversation, |open| match (&open.action, &open.stage) {
            (Action::Patch { patch, .. }, Stage::Started(Start::Patch(changes))) => {
                let judged: BTreeSet<_> = patch.paths().collect();
                changes
                    .iter()
                    .flat_map(|change| change.kind.move_path.iter().chain([&change.path]))
                    .all(|path| judged.contains(path))
            }
            _ => false,
        })
    }

    /// Codex names only the server here, so each allowed call to it is good for one approval.
    pub fn approve_mcp_call(&mut self, name: &str, conversation: &Conversation) -> Consent {
        for open in self.open.values_mut().filter(|_| conversation.is_working()) {
            if let Stage::Started(Start::Mcp { server, is_approved }) = &mut open.stage
                && server == name
                && !*is_approved
            {
                *is_approved = true;
                return Consent::Accept;
            }
        }
        Consent::Decline
    }

    fn approve(&self, id: &str, conversation: &mut Conversation, is_as_judged: impl Fn(&OpenCall) -> bool) -> Consent {
        let Some(open) = self.open.get(id).filter(|_| conversation.is_working()) else { return Consent::Decline };
        if is_as_judged(open) {
            return Consent::Accept;
        }
        conversation.deny(open.calls[0].clone(), "Codex would not have run this call as it was judged.".to_owned());
        Consent::Decline
    }

    pub fn finish(&mut self, id: &str, text: &str, outcome: CallOutcome, conversation: &mut Conversation) {
        let Some(open) = self.open.shift_remove(id) else { return };
        // Codex cannot start a shell in a folder that is not there, and that is no fault of the launcher's.
        let outcome =
            if outcome == CallOutcome::Failed && !open.folder.is_dir() { CallOutcome::NotRun } else { outcome };
        for call in &open.calls {
            self.judged.remove(&call.id);
            conversation.cancel(&call.id);
            conversation.tool_result(&call.id, text.to_owned(), outcome);
        }
        if let Stage::Judging { hook, .. } = open.stage {
            hook.deny(text);
        }
    }

    /// A response and its calls are over, but for those of a script that Codex has left running.
    pub fn response_ended(&mut self, conversation: &mut Conversation) {
        self.drop_overdue(conversation);
        for open in self.open.values_mut().filter(|open| matches!(open.stage, Stage::Allowed)) {
            open.stage = Stage::Overdue;
        }
    }

    /// Call this when the model is heard from again.
    pub fn drop_overdue(&mut self, conversation: &mut Conversation) {
        for id in self.ids(|open| matches!(open.stage, Stage::Overdue)) {
            self.finish(&id, NOT_RUN, CallOutcome::NotRun, conversation);
        }
    }

    pub fn running_commands(&self) -> Vec<String> {
        self.ids(|open| matches!((&open.action, &open.stage), (Action::Command { .. }, Stage::Started(_))))
    }

    /// Gives every call that is left its result.
    pub fn turn_ended(&mut self, conversation: &mut Conversation) {
        if conversation.is_working() {
            for id in self.running_commands() {
                self.finish(&id, STILL_RUNNING, CallOutcome::Succeeded, conversation);
            }
            self.response_ended(conversation);
            self.drop_overdue(conversation);
        }
        for id in self.ids(|_| true) {
            self.finish(&id, TURN_ENDED, CallOutcome::NotRun, conversation);
        }
    }

    fn ids(&self, is_wanted: impl Fn(&OpenCall) -> bool) -> Vec<String> {
        self.open.iter().filter(|(_, open)| is_wanted(open)).map(|(id, _)| id.clone()).collect()
    }
}

impl OpenCall {
    fn is_allowed(&self) -> bool {
        !matches!(self.stage, Stage::Judging { .. })
    }

    /// What the gate allowed, in Codex's terms. `None` if it has no words for that.
    fn input_for_codex(&mut self, conversation: &Conversation) -> Option<Input> {
        let first = &self.calls[0];
        let input = match &mut self.action {
            Action::Command { line } => {
                *line = Some(conversation.ticket(&first.id)?.command_line());
                json!({ "command": line })
            }
            Action::Patch { patch, is_typed } => {
                let as_allowed = |call: &Call| PatchCall { tool: call.tool.clone(), input: call.input.clone() };
                let allowed = patch.with_calls(&self.calls.iter().map(as_allowed).collect::<Vec<_>>(), &self.folder)?;
                if allowed == *patch {
                    return Some(Input::Unchanged);
                }
                *patch = allowed;
                json!({ "command": if *is_typed { patch.as_command() } else { patch.text() } })
            }
            // Codex asks no approval for this tool, so it is given the very path that was judged.
            Action::ViewImage => json!({ "path": normalize(&self.folder, Path::new(first.field("file_path"))) }),
            Action::Mcp => first.input.clone(),
            Action::Unknown => return None,
        };
        Some(Input::Replaced(input))
    }
}
