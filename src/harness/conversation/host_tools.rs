//! The tools that run in this process: the caller's own, and the two that delete and move files.

use serde_json::Value;

use super::file_tools;
use super::{Conversation, Reply};
use crate::harness::mailbox::{Answer, Message, Question};
use crate::harness::message::Attachment;
use crate::harness::plan::Plan;

/// What the model is told of a tool.
pub struct ToolListing<'a> {
    pub name: &'a str,
    pub description: &'a str,
    pub input_schema: Value,
}

pub enum ToolOutput {
    Text(String),
    Image(Attachment),
    Error(String),
}

/// Every tool that [`Conversation::call_host_tool`] serves under this plan.
pub fn host_tools(plan: &Plan) -> Vec<ToolListing<'_>> {
    let callers = plan.options.tools.iter().flatten().zip(plan.tool_schemas.values());
    let callers = callers.map(|(tool, schema)| ToolListing {
        name: &tool.name,
        description: &tool.description,
        input_schema: schema.portable.clone(),
    });
    let ours = file_tools::ALL.iter().filter(|tool| plan.has_file_tool(tool.name));
    callers.chain(ours.map(|tool| tool.listing())).collect()
}

impl Conversation<'_> {
    /// Runs a tool whose call the gate has allowed. Its output comes to the adapter as a reply with `request_id`.
    pub fn call_host_tool(&mut self, request_id: String, name: &str, input: Value) {
        let file_tool = file_tools::ALL.iter().find(|tool| tool.name == name && self.plan.has_file_tool(name));
        let output = match (self.plan.tool_schemas.get(name), file_tool) {
            _ if !self.is_working() => ToolOutput::Error("The turn is ending.".to_owned()),
            (Some(schema), _) => match schema.feedback(&input) {
                Some(faults) => ToolOutput::Error(format!("The input does not match the schema: {faults}")),
                None => {
                    let input = schema.unwrap(input).unwrap_or_default();
                    let question = self.ask(Question::CallTool { name: name.to_owned(), input });
                    self.turn.host_calls.insert(question, request_id);
                    return;
                }
            },
            (None, Some(tool)) => tool.run(&self.plan.policy, &input).map_or_else(ToolOutput::Error, ToolOutput::Text),
            (None, None) => ToolOutput::Error("This tool is not available.".to_owned()),
        };
        self.replies.push(Reply::ToolOutput { request_id, output });
    }

    pub(super) fn take_tool_answer(&mut self, question: u32, answer: Answer) {
        let Some(request_id) = self.turn.host_calls.remove(&question) else { return };
        if !self.refresh_secrets() {
            return;
        }
        let output = match answer {
            Answer::Returned(mut value) => {
                self.safeguards.redact_json(&mut value);
                ToolOutput::Text(if let Value::String(text) = value { text } else { value.to_string() })
            }
            Answer::Image(image) => match image.into_image() {
                Ok(image) => ToolOutput::Image(image),
                Err(fault) => {
                    self.warn(format!("a tool's image {fault}"));
                    ToolOutput::Error(format!("The tool's image {fault}."))
                }
            },
            Answer::Threw(error) => ToolOutput::Error(self.safeguards.redact(&error).into_owned()),
        };
        self.replies.push(Reply::ToolOutput { request_id, output });
    }

    pub(super) fn abandon_host_calls(&mut self) {
        for (question, request_id) in std::mem::take(&mut self.turn.host_calls) {
            self.mailbox.post(&Message::Withdrawn { id: question });
            let output = ToolOutput::Error("The turn ended before the tool had answered.".to_owned());
            self.replies.push(Reply::ToolOutput { request_id, output });
        }
    }
}
