//! The MCP server behind the in-process tools. The CLI relays its JSON-RPC over the control channel.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::outgoing::{self, text_block};
use super::protocol::McpRequest;
use crate::harness::conversation::{Conversation, ToolOutput, host_tools};
use crate::harness::plan::{HOST_SERVER, Plan};

const METHOD_NOT_FOUND: i32 = -32601;

/// Where a reply goes.
struct ReturnAddress {
    request_id: Value,
    message_id: Value,
}

impl ReturnAddress {
    fn reply(&self, field: &str, value: Value, conversation: &mut Conversation) {
        let message = json!({ "jsonrpc": "2.0", "id": self.message_id, field: value });
        outgoing::respond(&self.request_id, json!({ "mcp_response": message }), conversation);
    }
}

#[derive(Default)]
pub struct HostServer {
    /// By request id, as JSON text.
    running: HashMap<String, ReturnAddress>,
}

impl HostServer {
    pub fn serve(&mut self, request_id: Value, request: McpRequest, plan: &Plan, conversation: &mut Conversation) {
        let McpRequest { id, method, params } = request;
        // The control channel wants a reply even to a notification.
        let address = ReturnAddress { request_id, message_id: id.unwrap_or(0.into()) };
        let result = match method.as_str() {
            "initialize" => json!({
                "protocolVersion": params.protocol_version,
                "capabilities": { "tools": {} },
                "serverInfo": { "name": HOST_SERVER, "version": env!("CARGO_PKG_VERSION") },
            }),
            "tools/list" => {
                let listed = host_tools(plan).into_iter().map(
                    |tool| json!({ "name": tool.name, "description": tool.description, "inputSchema": tool.input_schema }),
                );
                json!({ "tools": listed.collect::<Vec<_>>() })
            }
            "tools/call" => {
                let key = address.request_id.to_string();
                self.running.insert(key.clone(), address);
                return conversation.call_host_tool(key, &params.name, params.arguments.unwrap_or(json!({})));
            }
            method if method == "ping" || method.starts_with("notifications/") => json!({}),
            _ => {
                let error = json!({ "code": METHOD_NOT_FOUND, "message": "Method not found" });
                return address.reply("error", error, conversation);
            }
        };
        address.reply("result", result, conversation);
    }

    pub fn answer(&mut self, request_id: &str, output: ToolOutput, conversation: &mut Conversation) {
        let Some(address) = self.running.remove(request_id) else { return };
        let block = match &output {
            ToolOutput::Text(text) | ToolOutput::Error(text) => text_block(text),
            ToolOutput::Image(image) => json!({ "type": "image", "data": image.base64, "mimeType": image.media_type }),
        };
        let is_error = matches!(output, ToolOutput::Error(_));
        address.reply("result", json!({ "content": [block], "isError": is_error }), conversation);
    }
}
