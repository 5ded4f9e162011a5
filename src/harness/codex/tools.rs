//! Codex's tools under the policy's names.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use super::hook::ToolUse;
use super::patch::{Patch, PatchCall};
use super::protocol::{DynamicTool, McpServerStatus};
use crate::harness::conversation::{Call, host_tools};
use crate::harness::events::Origin;
use crate::harness::plan::{HOST_SERVER, Plan};
use crate::policy::paths::normalize;

/// They touch nothing outside the conversation. A hook gets a tool's namespace and name run together.
const HARMLESS: &[&str] = &[
    "clockcurr_time",
    "clocksleep",
    "exec",
    "request_user_input_async",
    "send_message_to_user_async",
    "tool_search",
    "update_plan",
    "wait",
    "write_stdin",
];

/// The policy's tools that Codex has a counterpart for.
const COUNTERPARTS: &[&str] = &["Bash", "Read", "Write", "Edit", "WebSearch", "delete_file", "move_file"];

/// What a call that Codex asks about would do.
pub enum Action {
    /// `line` is what starts the launcher, once the command is allowed.
    Command {
        line: Option<String>,
    },
    Patch {
        patch: Patch,
        is_typed: bool,
    },
    ViewImage,
    Mcp,
    /// The policy offers no such tool, and says so.
    Unknown,
}

/// One of Codex's calls, as one or more of the policy's.
pub struct Translation {
    pub action: Action,
    pub calls: Vec<Call>,
    pub folder: PathBuf,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct BuiltInInput {
    /// A command, or a patch.
    command: String,
    path: PathBuf,
}

pub struct Tools<'plan> {
    plan: &'plan Plan,
    /// The server's and the tool's own names, by the name that a hook is given.
    mcp_names: HashMap<String, (String, String)>,
}

impl<'plan> Tools<'plan> {
    pub fn new(plan: &'plan Plan, servers: &[McpServerStatus]) -> Self {
        let mut mcp_names = HashMap::new();
        for server in servers {
            for tool in server.tools.keys() {
                let hooks_name = mcp_name(&server.name, tool).replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                mcp_names.insert(hooks_name, (server.name.clone(), tool.clone()));
            }
        }
        Self { plan, mcp_names }
    }

    /// For the `started` event.
    pub fn names(&self) -> Vec<String> {
        let built_in = self.plan.policy.tools().into_iter().filter(|tool| COUNTERPARTS.contains(tool));
        let in_process = self.plan.tool_schemas.keys().map(|tool| mcp_name(HOST_SERVER, tool));
        let mut served: Vec<_> = self.mcp_names.values().map(|(server, tool)| mcp_name(server, tool)).collect();
        served.sort();
        built_in.map(str::to_owned).chain(in_process).chain(served).collect()
    }

    /// An in-process tool is judged when Codex calls it.
    pub fn needs_no_verdict(&self, name: &str) -> bool {
        HARMLESS.contains(&name)
            || name.strip_prefix(HOST_SERVER).is_some_and(|tool| self.plan.tool_schemas.contains_key(tool))
    }

    /// `None` for a patch that names no file.
    pub fn translate(&self, tool_use: ToolUse) -> Option<Translation> {
        let ToolUse { tool_use_id: id, tool_name, tool_input, cwd: folder, .. } = tool_use;
        let built_in = BuiltInInput::deserialize(&tool_input).unwrap_or_default();
        let is_typed = tool_name == "Bash" && Patch::is_typed_in(&built_in.command);
        let one = |tool: &str, input: Value| vec![PatchCall { tool: tool.to_owned(), input }];
        let (action, calls) = match tool_name.as_str() {
            name if name == "apply_patch" || is_typed => {
                let patch = Patch::parse(&built_in.command, &folder)?;
                let calls = patch.calls();
                (Action::Patch { patch, is_typed }, calls)
            }
            "Bash" => {
                let mut input = json!({ "command": built_in.command });
                if folder != self.plan.policy.cwd() {
                    input["workdir"] = json!(folder.to_string_lossy());
                }
                (Action::Command { line: None }, one("Bash", input))
            }
            "view_image" => {
                let path = normalize(&folder, &built_in.path);
                (Action::ViewImage, one("Read", json!({ "file_path": path.to_string_lossy() })))
            }
            name => match self.mcp_names.get(name) {
                Some((server, tool)) => (Action::Mcp, one(&mcp_name(server, tool), tool_input)),
                None if name.starts_with("mcp__") => (Action::Mcp, one(name, tool_input)),
                None => (Action::Unknown, one(name, tool_input)),
            },
        };
        let number = |(index, PatchCall { tool, input })| {
            let id = if index == 0 { id.clone() } else { format!("{id}.{index}") };
            Call { folder: Some(folder.clone()), ..main_agents_call(id, tool, input) }
        };
        let calls = calls.into_iter().enumerate().map(number).collect();
        Some(Translation { action, calls, folder })
    }
}

pub fn main_agents_call(id: String, tool: String, input: Value) -> Call {
    Call { id, tool, input, origin: Origin::default(), folder: None }
}

pub fn mcp_name(server: &str, tool: &str) -> String {
    format!("mcp__{server}__{tool}")
}

/// The caller's tools, in a namespace so that none can clash with one of Codex's.
pub fn offered_host_tools(plan: &Plan) -> Vec<DynamicTool<'_>> {
    let listed = host_tools(plan).into_iter().filter(|tool| !plan.has_file_tool(tool.name));
    let tools: Vec<_> = listed
        .map(|tool| DynamicTool::Function {
            name: tool.name,
            description: tool.description,
            input_schema: tool.input_schema,
        })
        .collect();
    if tools.is_empty() {
        return Vec::new();
    }
    vec![DynamicTool::Namespace { name: HOST_SERVER, description: "Tools of the program that started you.", tools }]
}
