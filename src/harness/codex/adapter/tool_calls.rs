//! What Codex asks and tells about tool calls, through its hooks and on stdout.

use agent_dispatch_launcher::relay;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{AppServer, data_url};
use crate::error::FailureKind;
use crate::harness::codex::calls::Start;
use crate::harness::codex::hook::{ToolUse, WaitingHook};
use crate::harness::codex::protocol::*;
use crate::harness::codex::rpc::respond;
use crate::harness::codex::tools::{main_agents_call, mcp_name};
use crate::harness::conversation::{Call, CallOutcome, Conversation, Decision, ToolOutput};
use crate::harness::plan::HOST_SERVER;
use crate::harness::progress_line::one_line;
use crate::policy::Verdict;

const NO_PATCH: &str =
    "This patch names no file. Start it with `*** Begin Patch`, then a line such as `*** Add File: PATH`.";

impl AppServer<'_> {
    pub(super) fn before_tool(&mut self, tool_use: ToolUse, hook: WaitingHook, conversation: &mut Conversation) {
        self.is_hook_working = true;
        let is_judged = tool_use.parent_tool_use_id.as_ref().is_some_and(|parent| self.calls.is_allowed_patch(parent));
        if self.tools.needs_no_verdict(&tool_use.tool_name) || is_judged && tool_use.tool_name == "apply_patch" {
            return hook.pass();
        }
        let id = tool_use.tool_use_id.clone();
        let Some(translation) = self.tools.translate(tool_use) else { return hook.deny(NO_PATCH) };
        if let [_, _, ..] = translation.calls.as_slice()
            && let Some(reason) = self.refuse_by_policy(&translation.calls, conversation)
        {
            return hook.deny(&reason);
        }
        let first = self.calls.open(id, translation, hook);
        conversation.submit(first, self);
    }

    /// Reports each part of a patch that the policy refuses, so that `canUseTool` is not asked about the others in vain.
    fn refuse_by_policy(&self, calls: &[Call], conversation: &mut Conversation) -> Option<String> {
        let mut first_reason = None;
        for call in calls {
            if let Verdict::Deny(reason) = conversation.verdict(call, self) {
                conversation.tool_use(call);
                conversation.deny(call.clone(), reason.clone());
                conversation.tool_result(&call.id, reason.clone(), CallOutcome::NotRun);
                first_reason.get_or_insert(reason);
            }
        }
        first_reason.map(|reason| format!("{reason} No part of the patch was applied."))
    }

    pub(super) fn decided(&mut self, call_id: String, decision: Decision, conversation: &mut Conversation) {
        match (self.host_calls.get(&call_id), decision) {
            (Some((_, name)), Decision::Allow { input, .. }) => conversation.call_host_tool(call_id, name, input),
            (Some(_), Decision::Deny(reason)) => {
                self.host_tool_answered(&call_id, ToolOutput::Error(reason), conversation)
            }
            (None, decision) => {
                if let Some(next) = self.calls.decided(&call_id, decision, conversation) {
                    conversation.submit(next, self);
                }
            }
        }
    }

    pub(super) fn host_tool_answered(&mut self, call_id: &str, output: ToolOutput, conversation: &mut Conversation) {
        let Some((id, _)) = self.host_calls.remove(call_id) else { return };
        let success = !matches!(output, ToolOutput::Error(_));
        let (text, content) = match output {
            ToolOutput::Text(text) | ToolOutput::Error(text) => (text.clone(), ToolContent::InputText { text }),
            ToolOutput::Image(image) => (String::new(), ToolContent::InputImage { image_url: data_url(&image) }),
        };
        conversation.tool_result(call_id, text, if success { CallOutcome::Succeeded } else { CallOutcome::Failed });
        respond(id, Response::ToolOutput { success, content_items: [content] }, conversation);
    }

    pub(super) fn request(&mut self, id: RequestId, request: ServerRequest, conversation: &mut Conversation) {
        let response = match request {
            ServerRequest::ApproveCommand(asked) => {
                Response::Approval { decision: self.calls.approve_command(&asked, conversation) }
            }
            ServerRequest::ApprovePatch(asked) => {
                Response::Approval { decision: self.calls.approve_patch(&asked, conversation) }
            }
            ServerRequest::Elicitation(Elicitation { server_name, meta }) => {
                let action = match meta.and_then(|meta| meta.codex_approval_kind).as_deref() {
                    Some("mcp_tool_call") => self.calls.approve_mcp_call(&server_name, conversation),
                    _ => Consent::Decline,
                };
                Response::Elicitation { action, content: Map::new() }
            }
            ServerRequest::CallTool(DynamicToolCall { call_id, tool, arguments }) => {
                let call = main_agents_call(call_id.clone(), mcp_name(HOST_SERVER, &tool), arguments);
                self.host_calls.insert(call_id, (id, tool));
                return conversation.submit(call, self);
            }
            ServerRequest::Other => return conversation.send(&Outgoing::unsupported(id)),
        };
        respond(id, response, conversation);
    }

    pub(super) fn tool_started(&mut self, item: Item, conversation: &mut Conversation) {
        let (id, start) = match item {
            Item::FileChange { id, changes, .. } => (id, Start::Patch(changes)),
            Item::McpToolCall { id, server, .. } => (id, Start::Mcp { server, is_approved: false }),
            Item::CommandExecution { id, .. } | Item::ImageView { id } => (id, Start::Other),
            _ => return,
        };
        if !self.calls.started(&id, start) && !self.is_hook_working {
            conversation
                .fail_session(FailureKind::Cli, "codex skipped the hook that checks its tool calls, so none can run");
        }
    }

    pub(super) fn tool_completed(&mut self, item: Item, conversation: &mut Conversation) {
        let (id, status, text) = match item {
            Item::CommandExecution { id, status, aggregated_output } => {
                (id, status, aggregated_output.unwrap_or_default())
            }
            Item::FileChange { id, status: Status::Completed, .. } => {
                (id, Status::Completed, "The patch was applied.".to_owned())
            }
            Item::FileChange { id, status, .. } => (id, status, "The patch could not be applied.".to_owned()),
            Item::ImageView { id } => (id, Status::Completed, String::new()),
            Item::McpToolCall { id, status, result, error, .. } => {
                let text = error.map_or_else(|| result.unwrap_or_default().into_text(), |error| error.message);
                (id, status, filter_mcp_text(text, status, conversation))
            }
            Item::WebSearch { id, query } => {
                conversation.tool_use(&main_agents_call(id.clone(), "WebSearch".to_owned(), json!({ "query": query })));
                return conversation.tool_result(&id, String::new(), CallOutcome::Succeeded);
            }
            _ => return,
        };
        let outcome = match status {
            Status::Completed => CallOutcome::Succeeded,
            Status::Declined => CallOutcome::NotRun,
            _ => CallOutcome::Failed,
        };
        self.calls.finish(&id, &text, outcome, conversation);
    }
}

/// A hook of ours that cannot reach us refuses every call, and the model would carry on without its tools.
pub fn check_hook(run: &HookRun, conversation: &mut Conversation) {
    let output: String = run.entries.iter().map(|entry| entry.text.as_str()).collect();
    let has_failed = run.status == Status::Failed || run.status == Status::Blocked && output.ends_with(relay::FAILED);
    if has_failed && run.source == HookSource::SessionFlags && conversation.is_working() {
        let cause = one_line(output.trim_end_matches(relay::FAILED));
        conversation.fail_session(
            FailureKind::Cli,
            format!("codex could not run the hook that checks its tool calls: {cause}"),
        );
    }
}

/// Keeps secret values in an MCP tool's result from the model.
pub fn filter_output(mut output: Value, hook: WaitingHook, conversation: &mut Conversation) {
    match conversation.redact(&mut output) {
        Some(false) => hook.pass(),
        Some(true) => hook
            .replace_output(&McpResult::deserialize(&output).map_or_else(|_| output.to_string(), McpResult::into_text)),
        None => hook.replace_output("The result was withheld."),
    }
}

/// Gives the text for the `tool_result` event. Codex 0.177 shows no hook the result of a call that failed, so only
/// ending the session keeps a secret in that from the model.
fn filter_mcp_text(text: String, status: Status, conversation: &mut Conversation) -> String {
    let mut text = Value::String(text);
    let Some(held_secret) = conversation.redact(&mut text) else { return String::new() };
    if held_secret && status != Status::Completed {
        let cause = "an MCP tool's error holds a secret value, which codex cannot be made to leave out";
        conversation.fail_session(FailureKind::Cli, cause);
    }
    String::deserialize(text).unwrap_or_default()
}
