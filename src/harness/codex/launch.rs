//! The command line, environment and settings of a Codex session.

use std::io;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::{Map, Value, json};
use walkdir::WalkDir;

use super::adapter::AppServer;
use super::handshake::Handshake;
use super::home::PrivateFiles;
use super::hook::{self, HookChannel};
use super::{PROVIDER, databases, ripgrep, settings};
use crate::confinement::RunFolder;
use crate::error::{Error, Result};
use crate::harness::adapter::{Launch, Setup};
use crate::harness::invalid;
use crate::harness::options::{McpServer, McpTransport};
use crate::harness::plan::Plan;
use crate::policy::ToolIntent;

const ALWAYS_OFF: &[&str] = &[
    // Each gives the model tools that no intent asks for.
    "agents.enabled",
    "features.apps",
    "features.plugins",
    "features.goals",
    "features.image_generation",
    "features.browser_use",
    "features.computer_use",
    "tools.experimental_request_user_input.enabled",
    // What the model types into a terminal is shown to no hook.
    "features.unified_exec_tty",
    // The shell that starts the launcher is not confined, so it must load nothing.
    "features.shell_snapshot",
    "allow_login_shell",
    // A steer would cut off the response or script that is running.
    "features.instant_interrupt",
    // Would keep a run with no network busy until its deadline.
    "features.unbounded_connection_retries",
];

/// Off unless the caller asked for the user's settings.
const OFF_WHEN_ISOLATED: &[&str] = &["skills.include_instructions", "skills.bundled.enabled"];

/// As deep as Codex looks for skills.
const SKILL_DEPTH: usize = 7;
/// For a hook or an MCP tool. The deadlines that count are ours, and Codex 0.160 runs a call whose hook timed out.
const NO_TIMEOUT_SECONDS: u64 = 2_000_000;

pub fn launch<'plan>(plan: &'plan Plan, setup: &Setup) -> Result<Launch<'plan>> {
    refuse_what_cannot_hold(plan)?;
    let (files, folder) = PrivateFiles::create(plan.cli.temp_folder()).map_err(unwritable)?;
    let hooks = HookChannel::listen(&files.socket(), setup.waker.clone()).map_err(unwritable)?;
    let account = plan.cli.config_folder();
    let home = if plan.trusts_settings() {
        None
    } else {
        let account =
            account.as_ref().ok_or_else(|| invalid("options.configDir", "is needed, since there is no HOME"))?;
        let home = files.make_home(account, api_key(plan).is_none()).map_err(unwritable)?;
        databases::seed(&plan.cli.program, home.path()).map_err(unwritable)?;
        Some(home)
    };

    let text = |path: &Path| path.to_string_lossy().into_owned();
    let mut env = IndexMap::from([
        ("TMPDIR".to_owned(), text(&files.temporary())),
        // Hooks and the launcher are started by the user's shell. These keep zsh and bash from their start-up files.
        ("ZDOTDIR".to_owned(), text(&files.temporary())),
        ("SHLVL".to_owned(), "1".to_owned()),
        // Codex logs each failed call to stderr, with the model's text, and a failure quotes stderr.
        ("RUST_LOG".to_owned(), "error,codex_core::tools=off".to_owned()),
    ]);
    // `app-server` ignores this variable, and is given the key on stdin.
    env.extend(api_key(plan).map(|_| (PROVIDER.api_key_variable.to_owned(), String::new())));
    env.extend(home.as_ref().map(|home| (PROVIDER.config_variable.to_owned(), text(home.path()))));

    // The run's own link to the launcher stays good if the agent reinstalls this package.
    let launcher = setup.run_folder.map_or_else(|| plan.host.launcher.clone(), RunFolder::shell);
    let mut args = vec!["app-server".to_owned()];
    for (key, value) in
        switches(plan).into_iter().chain(hook_settings(plan, &hook::command(&launcher, &files.socket())))
    {
        args.extend(settings::argument(key, &value));
    }

    let hidden = account.iter().map(|account| account.join("auth.json")).chain([folder.path().to_owned()]).collect();
    let adapter = Box::new(AppServer::new(plan, hooks, Handshake::new(plan, home, thread_config(plan))));
    let program_folders = setup.run_folder.and_then(|_| ripgrep::folder(&plan.cli.program)).into_iter().collect();
    Ok(Launch { args, env, files: Some(folder), program_folders, hidden, adapter })
}

pub fn api_key(plan: &Plan) -> Option<&str> {
    plan.cli.env.get(PROVIDER.api_key_variable).map(String::as_str)
}

pub fn has_mcp_servers(plan: &Plan) -> bool {
    let are_given = plan.options.mcp_servers.as_ref().is_some_and(|servers| !servers.is_empty());
    plan.policy.has(ToolIntent::Mcp) && (are_given || plan.trusts_settings())
}

fn unwritable(error: io::Error) -> Error {
    invalid("TMPDIR", format!("cannot hold the run's private files: {error}"))
}

fn refuse_what_cannot_hold(plan: &Plan) -> Result<()> {
    let options = &plan.options;
    if options.can_use_tool.is_some() && plan.policy.has(ToolIntent::Web) {
        let cause = "codex cannot ask it about a web search, which runs at the API. Leave out the web intent";
        return Err(invalid("options.canUseTool", cause));
    }
    if let Some((role, _)) = options.subagents.iter().flatten().find(|(_, spec)| spec.max_turns.is_some()) {
        return Err(invalid(&format!("options.subagents.{role}.maxTurns"), "codex cannot enforce it"));
    }
    match options.mcp_servers.iter().flatten().find(|(_, server)| server.transport == Some(McpTransport::Sse)) {
        Some((name, _)) => Err(invalid(&format!("options.mcpServers.{name}.type"), "codex speaks only stdio and http")),
        None => Ok(()),
    }
}

/// The settings that go on the command line, where they outrank the user's. None holds the caller's text.
fn switches(plan: &Plan) -> Vec<(&'static str, Value)> {
    let is_isolated = !plan.trusts_settings();
    // Unless it is told, Codex marks the folder as trusted in `config.toml`, and then loads the folder's own config.
    let trust = json!({ "trust_level": if is_isolated { "untrusted" } else { "trusted" } });
    let mut switches = vec![
        ("projects", json!({ plan.policy.cwd().to_string_lossy(): trust })),
        ("web_search", json!(if plan.policy.has(ToolIntent::Web) { "live" } else { "disabled" })),
        ("features.hooks", json!(true)),
        ("features.shell_tool", json!(plan.has_shell())),
        ("features.view_image", json!(plan.policy.tools().contains(&"Read"))),
        ("shell_environment_policy.inherit", json!("all")),
    ];
    switches.extend(ALWAYS_OFF.iter().map(|&key| (key, json!(false))));
    if is_isolated {
        switches.extend(OFF_WHEN_ISOLATED.iter().map(|&key| (key, json!(false))));
        switches.push(("project_doc_max_bytes", json!(0)));
    }
    if api_key(plan).is_some() {
        // Otherwise logging in would replace the user's `auth.json`.
        switches.push(("cli_auth_credentials_store", json!("ephemeral")));
    }
    switches
}

fn hook_settings(plan: &Plan, command: &str) -> Vec<(&'static str, Value)> {
    let hook = json!({ "type": "command", "command": command, "timeout": NO_TIMEOUT_SECONDS });
    let mut blocking = hook.clone();
    blocking["onFailure"] = json!("block");
    let mut settings = vec![("hooks.PreToolUse", json!([{ "hooks": [blocking] }]))];
    if has_mcp_servers(plan) {
        settings.push(("hooks.PostToolUse", json!([{ "matcher": "^mcp__.*", "hooks": [hook] }])));
    }
    // It costs a process for each request, so it is there only when a request may have to be held back.
    if has_mcp_servers(plan) || plan.options.max_turns.is_some() || plan.options.limits.is_some() {
        settings.push(("hooks.PreModelRequest", json!([{ "hooks": [hook] }])));
    }
    settings
}

/// The settings that go on stdin, since they may be long or hold credentials.
fn thread_config(plan: &Plan) -> Map<String, Value> {
    let mut config = Map::new();
    for (name, server) in plan.options.mcp_servers.iter().flatten() {
        config.insert(format!("mcp_servers.{name}"), server_config(server));
    }
    if let Some(effort) = plan.options.effort {
        config.insert("model_reasoning_effort".to_owned(), json!(effort));
    }
    if !plan.trusts_settings() {
        // `$name` in a prompt pulls in the skill of that name, and no setting turns off all skills.
        let disabled = skills(plan).map(|path| json!({ "path": path.to_string_lossy(), "enabled": false }));
        config.insert("skills.config".to_owned(), disabled.collect());
        // Thinking is shown only as a summary, which the API may refuse to a key's organization.
        if plan.wants_events && api_key(plan).is_none() {
            config.insert("model_reasoning_summary".to_owned(), json!("auto"));
        }
    }
    config
}

fn server_config(server: &McpServer) -> Value {
    let fields = [
        ("command", json!(server.command)),
        ("args", json!(server.args)),
        ("env", json!(server.env)),
        ("url", json!(server.url)),
        ("http_headers", json!(server.headers)),
        // The mark by which a run's processes are found.
        ("env_vars", json!(server.command.as_ref().map(|_| ["AGENT_DISPATCH_RUN"]))),
        ("default_tools_approval_mode", json!("prompt")),
        ("tool_timeout_sec", json!(NO_TIMEOUT_SECONDS)),
    ];
    fields.into_iter().filter(|(_, value)| !value.is_null()).collect()
}

fn skills(plan: &Plan) -> impl Iterator<Item = PathBuf> {
    let owners = plan.policy.cwd().ancestors().chain(plan.cli.env.get("HOME").map(Path::new));
    owners
        .flat_map(|owner| [owner.join(".agents/skills"), owner.join(".codex/skills")])
        .flat_map(|folder| WalkDir::new(folder).follow_links(true).max_depth(SKILL_DEPTH))
        .flatten()
        .filter(|entry| entry.file_name() == "SKILL.md")
        .map(walkdir::DirEntry::into_path)
}
