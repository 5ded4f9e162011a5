//! The command line, environment and `initialize` request of a Claude Code run.

use std::{fs, io};

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::{Conversation, instructions};
use crate::error::{Class, Result};
use crate::harness::adapter::Launch;
use crate::harness::cli::find_program;
use crate::harness::invalid;
use crate::harness::options::{McpServer, McpTransport, SettingsMode};
use crate::harness::plan::{HOST_SERVER, Plan};
use crate::policy::{Policy, ToolIntent};
use crate::process::PrivateFolder;

/// How much longer the CLI waits for our hook than we wait for `canUseTool`, so that the denial is ours.
const HOOK_MARGIN_SECONDS: u64 = 30;
/// The CLI's timers overflow not far past this.
const LONGEST_HOOK_SECONDS: u64 = 2_000_000;

const ALWAYS_SET: &[&str] = &[
    // In the background, a subagent outlives the first result, and its denials are never reported.
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS",
    // Built-in agents would have every tool of the session.
    "CLAUDE_AGENT_SDK_DISABLE_BUILTIN_AGENTS",
    "CLAUDE_CODE_DISABLE_FILE_MENTIONS",
    "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR",
    "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS",
];

/// Without these, memory files and recent commit subjects reach the model whatever the flags say.
const SET_WHEN_ISOLATED: &[&str] = &["CLAUDE_CODE_DISABLE_AUTO_MEMORY", "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS"];

/// A sandboxed command can read outside the work folder, as compilers must, but not these.
const HOME_CREDENTIALS: &[&str] = &["~/.ssh", "~/.netrc", "~/.git-credentials", "~/.claude/.credentials.json"];

pub fn launch<'plan>(plan: &'plan Plan, _is_over: &dyn Fn() -> bool) -> Result<Launch<'plan>> {
    let mut args = arguments(plan);
    let files = write_files(plan, &mut args).map_err(|error| {
        Class::AgentInvalidArgumentError.error(format!("could not write to the temporary folder: {error}"))
    })?;
    Ok(Launch { args, env: environment(plan)?, files, adapter: Box::new(Conversation::new(plan)) })
}

fn is_isolated(plan: &Plan) -> bool {
    plan.options.settings_mode != Some(SettingsMode::UserProjectLocal)
}

pub fn skills(plan: &Plan) -> &[String] {
    plan.options.skills.as_deref().unwrap_or_default()
}

/// The built-in tools that exist for an agent under `policy`.
fn tools(plan: &Plan, policy: &Policy) -> Vec<&'static str> {
    let mut tools = policy.tools();
    tools.retain(|&tool| tool != "Agent" || !plan.subagent_policies.is_empty());
    tools
}

fn arguments(plan: &Plan) -> Vec<String> {
    let options = &plan.options;
    let mut tools = tools(plan, &plan.policy);
    tools.extend((!skills(plan).is_empty()).then_some("Skill"));
    let needs_customizing = !skills(plan).is_empty() || plan.policy.has(ToolIntent::Mcp);
    let reads_outside = plan.policy.read_paths().iter().any(|path| !path.starts_with(plan.policy.cwd()));
    let switches = [
        ("--print", true),
        ("--output-format=stream-json", true),
        ("--input-format=stream-json", true),
        ("--verbose", true),
        // Whatever our hook has not approved is refused, with nobody to ask.
        ("--permission-mode=dontAsk", true),
        ("--permission-prompts=none", true),
        // A second fence around the work folder. The CLI's way to widen it, `--add-dir`, would also let sandboxed
        // commands write there, so with `readPaths` the hook is the only one.
        ("--restricted", is_isolated(plan) && !reads_outside),
        ("--setting-sources=", is_isolated(plan)),
        ("--strict-mcp-config", is_isolated(plan) || !plan.policy.has(ToolIntent::Mcp)),
        ("--safe-mode", is_isolated(plan) && !needs_customizing),
        ("--no-session-persistence", !plan.keeps_session()),
        // Fragments are also the sign of life during a long answer.
        ("--include-partial-messages", options.on_event.is_some() || plan.idle_timeout < plan.timeout),
    ];
    let values = [
        ("tools", Some(tools.join(","))),
        ("model", options.model.clone()),
        ("effort", options.effort.map(|effort| effort.as_str().to_owned())),
        ("max-turns", options.max_turns.map(|turns| turns.to_string())),
        ("max-budget-usd", options.max_budget_usd.map(|usd| usd.to_string())),
        ("resume", options.resume.clone()),
    ];
    // One bad key voids a whole settings file, so the deny rules go on the command line.
    let rules = super::rules::deny_rules(&plan.policy).into_iter().map(|rule| format!("--disallowedTools={rule}"));
    (switches.iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| (*flag).to_owned()))
        .chain(values.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value?))))
        .chain(rules)
        .collect()
}

fn environment(plan: &Plan) -> Result<IndexMap<&'static str, String>> {
    let switches = ALWAYS_SET.iter().chain(SET_WHEN_ISOLATED.iter().filter(|_| is_isolated(plan)));
    let mut env: IndexMap<_, _> = switches.map(|&name| (name, "1".to_owned())).collect();
    env.extend(is_isolated(plan).then(|| ("ENABLE_CLAUDEAI_MCP_SERVERS", "false".to_owned())));
    if plan.policy.tools().contains(&"Bash") {
        // The policy reads commands as bash does, and left to itself the CLI may pick zsh.
        let bash = find_program("bash", plan.cli.env.get("PATH"))
            .or_else(|| find_program("bash", Some(&"/bin".to_owned())))
            .ok_or_else(|| invalid("options.toolIntents", "a shell intent needs bash on PATH"))?;
        env.extend(["SHELL", "CLAUDE_CODE_SHELL"].map(|name| (name, bash.to_string_lossy().into_owned())));
        env.extend(plan.policy.shell_environment().iter().map(|&(name, value)| (name, value.to_owned())));
    }
    Ok(env)
}

/// Settings and server definitions, which may hold credentials, go in private files.
fn write_files(plan: &Plan, args: &mut Vec<String>) -> io::Result<Option<PrivateFolder>> {
    let servers = plan.options.mcp_servers.as_ref().filter(|servers| !servers.is_empty()).map(|servers| {
        let servers: Map<_, _> = servers.iter().map(|(name, server)| (name.clone(), server_config(server))).collect();
        ("mcp-config", json!({ "mcpServers": servers }))
    });
    let settings = (plan.options.sandbox == Some(true)).then(|| ("settings", sandbox_settings(&plan.policy)));
    if servers.is_none() && settings.is_none() {
        return Ok(None);
    }
    let folder = plan.cli.private_folder()?;
    for (flag, content) in servers.into_iter().chain(settings) {
        let path = folder.path().join(format!("{flag}.json"));
        fs::write(&path, content.to_string())?;
        args.push(format!("--{flag}={}", path.display()));
    }
    Ok(Some(folder))
}

/// The sandbox hides only the files that rules in settings name: it does not see those on the command line.
fn sandbox_settings(policy: &Policy) -> Value {
    let rules: Vec<_> = super::rules::deny_rules(policy).iter().map(|rule| in_any_case(rule)).collect();
    json!({
        "permissions": { "deny": rules },
        "sandbox": {
            "enabled": true,
            "failIfUnavailable": true,
            "allowUnsandboxedCommands": false,
            "filesystem": { "denyRead": HOME_CREDENTIALS },
        },
    })
}

/// Unlike the CLI's tools, its sandbox tells `.pem` from `.PEM`. The fixed folder that a rule starts from stays as it is.
fn in_any_case(rule: &str) -> String {
    let Some((folder, name)) = rule.split_once("**/").filter(|(_, name)| !name.contains(['[', '\\'])) else {
        return rule.to_owned();
    };
    let either = |c: char| match c {
        'a'..='z' | 'A'..='Z' => format!("[{}{}]", c.to_ascii_lowercase(), c.to_ascii_uppercase()),
        _ => c.to_string(),
    };
    format!("{folder}**/{}", name.chars().map(either).collect::<String>())
}

fn server_config(server: &McpServer) -> Value {
    let default = if server.command.is_some() { McpTransport::Stdio } else { McpTransport::Http };
    without_nulls(json!({
        "type": server.transport.unwrap_or(default),
        "command": server.command,
        "args": server.args,
        "env": server.env,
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
pub fn initialize_request(plan: &Plan) -> Value {
    let timeout = (plan.can_use_tool_timeout.as_secs() + HOOK_MARGIN_SECONDS).min(LONGEST_HOOK_SECONDS);
    let project = (plan.options.settings_mode == Some(SettingsMode::Project)).then(|| instructions::read(plan));
    let project = project.filter(|text| !text.is_empty());
    let blocks: Vec<_> = plan.system_blocks.iter().filter(|block| !block.trim().is_empty()).collect();
    without_nulls(json!({
        "subtype": "initialize",
        // Without `onFailure`, a hook that errs lets the tool run.
        "hooks": { "PreToolUse": [{ "hookCallbackIds": ["policy"], "timeout": timeout, "onFailure": "block" }] },
        "systemPrompt": (!blocks.is_empty()).then_some(blocks),
        "appendSystemPrompt": project,
        // Otherwise a resumed session silently keeps its first system prompt.
        "systemPromptSnapshot": plan.options.resume.is_some().then_some(false).filter(|_| !plan.system_blocks.is_empty()),
        "jsonSchema": plan.schema.as_ref().map(|schema| &schema.portable),
        "agents": agents(plan),
        "forwardSubagentText": true,
        "skills": skills(plan),
        "sdkMcpServers": (!plan.tool_schemas.is_empty()).then_some([HOST_SERVER]),
    }))
}

fn agents(plan: &Plan) -> Map<String, Value> {
    let servers = plan.options.mcp_servers.iter().flatten().map(|(name, _)| name.as_str());
    let servers: Vec<_> = servers.chain((!plan.tool_schemas.is_empty()).then_some(HOST_SERVER)).collect();
    let specs = plan.options.subagents.iter().flatten().zip(plan.subagent_policies.values());
    specs
        .map(|((role, spec), policy)| {
            let mut names: Vec<_> = tools(plan, policy).into_iter().map(str::to_owned).collect();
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
