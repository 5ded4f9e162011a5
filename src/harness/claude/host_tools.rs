//! The MCP server behind the caller's in-process tools. The CLI relays its JSON-RPC over the control channel.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{respond, take, text};
use crate::harness::mailbox::{Answer, Question};
use crate::harness::plan::{HOST_SERVER, Plan};
use crate::harness::run::Run;

const METHOD_NOT_FOUND: i32 = -32601;

/// Where a reply goes.
struct Caller {
    request_id: Value,
    message_id: Value,
}

impl Caller {
    fn reply(&self, field: &str, value: Value, run: &mut Run) {
        let message = json!({ "jsonrpc": "2.0", "id": self.message_id, field: value });
        respond(&self.request_id, json!({ "mcp_response": message }), run);
    }

    fn tool_result(&self, text: &str, is_error: bool, run: &mut Run) {
        self.reply("result", json!({ "content": [{ "type": "text", "text": text }], "isError": is_error }), run);
    }
}

pub struct HostTools<'plan> {
    plan: &'plan Plan,
    /// By question.
    running: HashMap<u32, Caller>,
}

impl<'plan> HostTools<'plan> {
    pub fn new(plan: &'plan Plan) -> Self {
        Self { plan, running: HashMap::new() }
    }

    pub fn serve(&mut self, request_id: Value, mut message: Value, run: &mut Run) {
        // The control channel wants a reply even to a notification, which has no id.
        let caller = Caller { request_id, message_id: message.get("id").cloned().unwrap_or(0.into()) };
        let result = match message["method"].as_str().unwrap_or_default() {
            "initialize" => json!({
                "protocolVersion": message["params"]["protocolVersion"],
                "capabilities": { "tools": {} },
                "serverInfo": { "name": HOST_SERVER, "version": env!("CARGO_PKG_VERSION") },
            }),
            "tools/list" => json!({ "tools": self.listing() }),
            "tools/call" => return self.call(caller, take(&mut message, "params"), run),
            method if method == "ping" || method.starts_with("notifications/") => json!({}),
            _ => return caller.reply("error", json!({ "code": METHOD_NOT_FOUND, "message": "Method not found" }), run),
        };
        caller.reply("result", result, run);
    }

    fn listing(&self) -> Vec<Value> {
        let tools = self.plan.options.tools.iter().flatten().zip(self.plan.tool_schemas.values());
        tools
            .map(|(tool, schema)| json!({ "name": tool.name, "description": tool.description, "inputSchema": schema.portable }))
            .collect()
    }

    fn call(&mut self, caller: Caller, mut params: Value, run: &mut Run) {
        let name = text(&params["name"]);
        let Some(schema) = self.plan.tool_schemas.get(&name).filter(|_| !run.is_stopping()) else {
            return caller.tool_result("This tool is not available.", true, run);
        };
        let arguments = params.get_mut("arguments").map_or(json!({}), Value::take);
        if let Some(faults) = schema.feedback(&arguments) {
            return caller.tool_result(&format!("The input does not match the schema: {faults}"), true, run);
        }
        let input = schema.unwrap(arguments).unwrap_or_default();
        self.running.insert(run.ask(Question::CallTool { name, input }), caller);
    }

    pub fn awaits(&self, question: u32) -> bool {
        self.running.contains_key(&question)
    }

    pub fn answer(&mut self, question: u32, answer: Answer, run: &mut Run) {
        let Some(caller) = self.running.remove(&question) else { return };
        match answer {
            Answer::Returned(Value::String(text)) => caller.tool_result(&text, false, run),
            Answer::Returned(value) => caller.tool_result(&value.to_string(), false, run),
            Answer::Threw(error) => caller.tool_result(&error, true, run),
        }
    }
}
