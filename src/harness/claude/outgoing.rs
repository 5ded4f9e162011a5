//! The lines that we write to Claude Code.

use serde::Serialize;
use serde_json::{Value, json};

use super::protocol::{HookEvent, OurRequest};
use crate::harness::conversation::Conversation;
use crate::harness::message::Attachment;

/// `request` is an object, which gets `kind` as its subtype.
pub fn request(kind: OurRequest, mut request: Value, conversation: &mut Conversation) {
    request["subtype"] = json!(kind);
    conversation.send(&json!({ "type": "control_request", "request_id": kind, "request": request }));
}

pub fn respond(request_id: &Value, response: impl Serialize, conversation: &mut Conversation) {
    let response = json!({ "subtype": "success", "request_id": request_id, "response": response });
    conversation.send(&json!({ "type": "control_response", "response": response }));
}

pub fn refuse(request_id: &Value, conversation: &mut Conversation) {
    let response =
        json!({ "subtype": "error", "request_id": request_id, "error": "the host cannot answer this request" });
    conversation.send(&json!({ "type": "control_response", "response": response }));
}

/// The CLI runs a call if it does not know the keys of our answer (2.1.358), so only this type writes one.
#[derive(Serialize)]
#[serde(tag = "permissionDecision", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Permission<'a> {
    Allow {
        #[serde(skip_serializing_if = "Option::is_none")]
        updated_input: Option<&'a Value>,
    },
    Deny {
        permission_decision_reason: &'a str,
    },
}

pub fn permit(request_id: &Value, permission: Permission, conversation: &mut Conversation) {
    let mut output = json!(permission);
    output["hookEventName"] = json!(HookEvent::PreToolUse);
    respond(request_id, json!({ "hookSpecificOutput": output }), conversation);
}

/// Lets a tool's output go to the model, or `replacement` in its place.
pub fn pass_output(request_id: &Value, replacement: Option<Value>, conversation: &mut Conversation) {
    let replace = |output| json!({ "hookSpecificOutput": { "hookEventName": HookEvent::PostToolUse, "updatedToolOutput": output } });
    respond(request_id, replacement.map_or(json!({}), replace), conversation);
}

pub fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

pub fn attachment_block(attachment: &Attachment) -> Value {
    let source = json!({ "type": "base64", "media_type": attachment.media_type, "data": attachment.base64 });
    json!({ "type": if attachment.is_pdf() { "document" } else { "image" }, "source": source })
}

pub fn user_message(content: Vec<Value>) -> Value {
    let message = json!({ "role": "user", "content": content });
    // `client_composed` keeps a leading `/` from running a command, and `@path` from pulling in a file.
    json!({ "type": "user", "message": message, "parent_tool_use_id": null, "client_composed": true })
}

/// A message that joins the running turn. If it comes too late, the CLI only adds it to the transcript (2.1.358).
pub fn steer(text: &str, uuid: &str) -> Value {
    let mut line = user_message(vec![text_block(text)]);
    line["uuid"] = uuid.into();
    line["shouldQuery"] = false.into();
    line
}
