//! The command line, environment and `initialize` request of a Claude Code run.

use std::{fs, io};

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::protocol::SlashCommand;
use super::{HOST_TOOL_PREFIX, instructions, rules};
use crate::error::Result;
use crate::harness::adapter::{Adapter, Launch, Setup};
use crate::harness::cli::find_program;
use crate::harness::conversation::{Conversation, host_tools};
use crate::harness::options::{McpServer, McpTransport, SettingsMode};
use crate::harness::plan::{HOST_SERVER, Plan};
use crate::harness::{invalid, word};
use crate::policy::{Policy, ToolIntent};
use crate::process::PrivateFolder;

/// How much longer the CLI waits for our hook than we wait for `canUseTool`, so that the denial is ours.
const HOOK_MARGIN_SECONDS: u64 = 30;
/// The CLI's timers overflow not far past this.
const LONGEST_HOOK_SECONDS: u64 = 2_000_000;

/// The tools whose output can hold what a file or a server holds. The launcher filters what commands print.
const FILTERED_TOOLS: &str = "^(Read|Grep|Glob|Edit|Write|NotebookEdit|Skill|WebFetch|mcp__.*)$";

const ALWAYS_SET: &[&str] = &[
    // In the background, a subagent outlives the first result, and its denials are never reported.
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS",
    // Built-in agents would have every tool of the session.
    "CLAUDE_AGENT_SDK_DISABLE_BUILTIN_AGENTS",
    "CLAUDE_CODE_DISABLE_FILE_MENTIONS",
    // Between tool calls the CLI would send the changed lines of a file, past every filter (2.1.358).
    "CLAUDE_CODE_DISABLE_ATTACHMENTS",
    // `cat` and the like must reach the launcher too.
    "CLAUDE_CODE_DISABLE_IN_PROCESS_SHELL_READS",
    // Otherwise most causes of a failed start are only on stderr, in prose.
    "CLAUDE_CODE_STARTUP_FAILURE_RESULTS",
    "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR",
    "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS",
];

/// Without these, memory files and recent commit subjects reach the model whatever the flags say.
const SET_WHEN_ISOLATED: &[&str] = &["CLAUDE_CODE_DISABLE_AUTO_MEMORY", "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS"];

pub fn launch<'plan>(plan: &'plan Plan, setup: &Setup, adapter: Box<dyn Adapter + 'plan>) -> Result<Launch<'plan>> {
    let mut args = arguments(plan);
    let files = write_server_config(plan, &mut args)
        .map_err(|error| invalid("options.mcpServers", format!("could not write to the temporary folder: {error}")))?;
    let mut hidden: Vec<_> = files.iter().map(|folder| folder.path().to_owned()).collect();
    hidden.extend(plan.cli.config_folder().map(|folder| folder.join(".credentials.json")));
    Ok(Launch { args, env: environment(plan, setup)?, files, program_folders: Vec::new(), hidden, adapter })
}

pub fn skills(plan: &Plan) -> &[String] {
    plan.options.skills.as_deref().unwrap_or_default()
}

/// Whether the CLI's `name`, which may start with a plugin's, stands for the caller's `skill`.
pub fn names_skill(name: &str, skill: &str) -> bool {
    name == skill || name.strip_suffix(skill).is_some_and(|plugin| plugin.ends_with(':'))
}

/// The CLI's own list of skills is one of the attachments that we turn off.
pub fn skill_list(plan: &Plan, commands: &[SlashCommand]) -> Option<String> {
    let offered = commands.iter().filter(|command| skills(plan).iter().any(|skill| names_skill(&command.name, skill)));
    let lines: Vec<_> = offered.map(|skill| format!("- {}: {}", skill.name, skill.description)).collect();
    (!lines.is_empty()).then(|| format!("These skills are available through the Skill tool:\n{}", lines.join("\n")))
}

/// The built-in tools that exist for an agent under `policy`.
fn tools(plan: &Plan, policy: &Policy) -> Vec<&'static str> {
    let mut tools = policy.tools();
    tools.retain(|&tool| tool != "Agent" || !plan.subagent_policies.is_empty());
    tools.retain(|tool| !matches!(*tool, "delete_file" | "move_file"));
    tools
}

fn arguments(plan: &Plan) -> Vec<String> {
    let options = &plan.options;
    let mut tools = tools(plan, &plan.policy);
    tools.extend((!skills(plan).is_empty()).then_some("Skill"));
    let is_isolated = !plan.trusts_settings();
    let needs_customizing =
        !skills(plan).is_empty() || plan.policy.has(ToolIntent::Mcp) || plan.policy.has_file_tools();
    let mut other_paths = plan.policy.read_paths().iter().chain(plan.policy.write_paths());
    let reaches_outside = plan.has_shell() || other_paths.any(|path| !path.starts_with(plan.policy.cwd()));
    // Fragments are also the sign of life during a long answer, and show where one was cut off and continued.
    let needs_fragments = plan.wants_events || !plan.is_read_only_preset;
    let switches = [
        ("--print", true),
        ("--output-format=stream-json", true),
        ("--input-format=stream-json", true),
        ("--verbose", true),
        // What the CLI would ask a person it asks us, and we confirm only what our hook has approved.
        ("--permission-mode=default", true),
        ("--permission-prompt-tool=stdio", true),
        // A second fence around the work folder, for runs that never need to leave it.
        ("--restricted", is_isolated && !reaches_outside),
        ("--setting-sources=", is_isolated),
        ("--strict-mcp-config", is_isolated || !plan.policy.has(ToolIntent::Mcp)),
        ("--safe-mode", is_isolated && !needs_customizing),
        ("--no-session-persistence", !plan.keeps_session()),
        ("--fork-session", plan.forks()),
        ("--include-partial-messages", needs_fragments),
    ];
    let values = [
        ("tools", Some(tools.join(","))),
        ("model", options.model.clone()),
        ("effort", options.effort.map(word)),
        ("fallback-model", options.fallback_model.clone()),
        ("max-turns", options.max_turns.map(|turns| turns.to_string())),
        ("max-budget-usd", options.max_budget_usd.map(|usd| usd.to_string())),
        ("resume", options.resume.clone()),
    ];
    // One bad key voids a whole settings file, so the deny rules go on the command line.
    let rules = rules::deny_rules(&plan.policy).into_iter().map(|rule| format!("--disallowedTools={rule}"));
    (switches.iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| (*flag).to_owned()))
        .chain(values.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value?))))
        .chain(rules)
        .collect()
}

fn environment(plan: &Plan, setup: &Setup) -> Result<IndexMap<String, String>> {
    let mut env = IndexMap::new();
    let mut set = |name: &str, value: &str| drop(env.insert(name.to_owned(), value.to_owned()));
    ALWAYS_SET.iter().for_each(|name| set(name, "1"));
    if !plan.trusts_settings() {
        SET_WHEN_ISOLATED.iter().for_each(|name| set(name, "1"));
        set("ENABLE_CLAUDEAI_MCP_SERVERS", "false");
    }
    if let Some(retries) = plan.options.max_retries {
        set("CLAUDE_CODE_MAX_RETRIES", &retries.to_string());
    }
    if let Some(folder) = setup.run_folder {
        // The CLI tells the model which shell `SHELL` names, and the policy reads commands as bash does.
        let bash = find_program("bash", plan.cli.env.get("PATH"))
            .or_else(|| find_program("bash", Some(&"/bin".to_owned())))
            .ok_or_else(|| invalid("options.toolIntents", "a shell intent needs bash on PATH"))?;
        set("SHELL", &bash.to_string_lossy());
        set("CLAUDE_CODE_SHELL", &folder.shell().to_string_lossy());
    }
    Ok(env)
}

/// Server definitions may hold credentials, so they go in a private file.
fn write_server_config(plan: &Plan, args: &mut Vec<String>) -> io::Result<Option<PrivateFolder>> {
    let Some(servers) = plan.options.mcp_servers.as_ref().filter(|servers| !servers.is_empty()) else {
        return Ok(None);
    };
    let servers: Map<_, _> = servers.iter().map(|(name, server)| (name.clone(), server_config(server, plan))).collect();
    let folder = plan.cli.private_folder()?;
    let path = folder.path().join("mcp-config.json");
    fs::write(&path, json!({ "mcpServers": servers }).to_string())?;
    args.push(format!("--mcp-config={}", path.display()));
    Ok(Some(folder))
}

fn server_config(server: &McpServer, plan: &Plan) -> Value {
    // A program inherits the CLI's environment, so its login is blanked, unless the caller names it for this server.
    let blanked = plan.cli.credential_names().map(|name| (name.clone(), String::new()));
    let env: IndexMap<_, _> = blanked.chain(server.env.clone().unwrap_or_default()).collect();
    let default = if server.command.is_some() { McpTransport::Stdio } else { McpTransport::Http };
    without_nulls(json!({
        "type": server.transport.unwrap_or(default),
        "command": server.command,
        "args": server.args,
        "env": server.command.is_some().then_some(env),
        "url": server.url,
        "headers": server.headers,
    }))
}

fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

/// All of the caller's text but the prompt travels in this request.
pub fn initialize_request(plan: &Plan, conversation: &mut Conversation) -> Value {
    let mut appended = Vec::new();
    if plan.options.settings_mode == Some(SettingsMode::Project) {
        appended = instructions::read(plan, conversation);
    }
    appended.extend(plan.appended_system.iter().cloned());
    // Otherwise a resumed session silently keeps its first system prompt (2.1.358).
    let has_new_prompt =
        plan.options.resume.is_some() && !(plan.system_blocks.is_empty() && plan.appended_system.is_empty());
    without_nulls(json!({
        "hooks": hooks(plan),
        "systemPrompt": (!plan.system_blocks.is_empty()).then_some(&plan.system_blocks),
        "appendSystemPrompt": (!appended.is_empty()).then(|| appended.join("\n\n")),
        "systemPromptSnapshot": has_new_prompt.then_some(false),
        "jsonSchema": plan.schema.as_ref().map(|schema| &schema.portable_for_claude),
        "agents": agents(plan),
        "forwardSubagentText": true,
        "skills": skills(plan),
        "sdkMcpServers": (!host_tools(plan).is_empty()).then_some([HOST_SERVER]),
    }))
}

fn hooks(plan: &Plan) -> Value {
    let timeout = (plan.can_use_tool_timeout.as_secs() + HOOK_MARGIN_SECONDS).min(LONGEST_HOOK_SECONDS);
    // A filter that times out lets the original through, so it must outlast any pause of ours.
    let filter =
        |tools: &str| json!([{ "matcher": tools, "hookCallbackIds": ["filter"], "timeout": LONGEST_HOOK_SECONDS }]);
    json!({
        // Without `onFailure`, a hook that errs lets the tool run.
        "PreToolUse": [{ "hookCallbackIds": ["policy"], "timeout": timeout, "onFailure": "block" }],
        "PostToolUse": filter(FILTERED_TOOLS),
        "PostToolUseFailure": filter("^mcp__"),
    })
}

fn agents(plan: &Plan) -> Map<String, Value> {
    let servers = plan.options.mcp_servers.iter().flatten().map(|(name, _)| name.as_str());
    let servers: Vec<_> = servers.chain((!plan.tool_schemas.is_empty()).then_some(HOST_SERVER)).collect();
    let specs = plan.options.subagents.iter().flatten().zip(plan.subagent_policies.values());
    specs
        .map(|((role, spec), policy)| {
            let mut names: Vec<_> = tools(plan, policy).into_iter().map(str::to_owned).collect();
            let file_tools = policy.tools().into_iter().filter(|tool| plan.has_file_tool(tool));
            names.extend(file_tools.map(|tool| format!("{HOST_TOOL_PREFIX}{tool}")));
            if policy.has(ToolIntent::Mcp) {
                names.extend(servers.iter().map(|server| format!("mcp__{server}__*")));
            }
            let definition = json!({
                "description": spec.description,
                "prompt": spec.prompt,
                "tools": names,
                "model": spec.model,
                "effort": spec.effort,
                "maxTurns": spec.max_turns,
            });
            (role.clone(), without_nulls(definition))
        })
        .collect()
}
