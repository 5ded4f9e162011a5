//! A plan as a `codex exec` command line.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::{Value, json};
use walkdir::WalkDir;

use super::PROVIDER;
use super::conversation::Conversation;
use super::sandbox;
use super::settings::Arguments;
use super::strict::StrictSchema;
use crate::error::{Error, Result};
use crate::harness::adapter::Launch;
use crate::harness::invalid;
use crate::harness::options::SettingsMode;
use crate::harness::plan::Plan;
use crate::policy::ToolIntent;

/// On by default, and each gives the model tools that no intent asks for, or runs code outside the sandbox.
const ALWAYS_OFF: &[&str] = &[
    "agents.enabled",
    "features.apps",
    "features.plugins",
    "features.goals",
    "features.image_generation",
    "features.browser_use",
    "features.computer_use",
    "tools.experimental_request_user_input.enabled",
    // Would keep a run with no network busy until its deadline.
    "features.unbounded_connection_retries",
];

/// Off unless the caller asked for the user's settings. A shell's start-up files often export credentials.
const OFF_WHEN_ISOLATED: &[&str] = &[
    "features.hooks",
    "features.shell_snapshot",
    "allow_login_shell",
    "skills.include_instructions",
    "skills.bundled.enabled",
];

/// As deep as Codex looks for skills.
const SKILL_DEPTH: usize = 7;

pub fn launch<'plan>(plan: &'plan Plan, is_over: &dyn Fn() -> bool) -> Result<Launch<'plan>> {
    let options = &plan.options;
    let is_confined = options.unconfined_reads != Some(true);
    refuse_what_cannot_hold(plan, is_confined)?;

    let mut args = Arguments::default();
    args.add(&["exec", "--json", "--skip-git-repo-check", "--color=never"]);
    if !plan.keeps_session() {
        args.add(&["--ephemeral"]);
    }
    if let Some(model) = &options.model {
        args.add(&["--model", model]);
    }
    if let Some(effort) = options.effort {
        args.set("model_reasoning_effort", effort.as_str());
    }
    choose_tools(plan, &mut args);
    isolate(plan, is_confined, &mut args)?;

    let files = plan.cli.private_folder().map_err(unwritable)?;
    let folder = files.path().canonicalize().map_err(unwritable)?;
    let private_file = |name: &str, text: &str| {
        let path = folder.join(name);
        fs::write(&path, text).map(|()| path.to_string_lossy().into_owned()).map_err(unwritable)
    };
    let instructions = plan.system_blocks.join("\n\n");
    if !instructions.trim().is_empty() {
        args.set("model_instructions_file", private_file("instructions.md", &instructions)?);
    }
    let strict = plan.schema.as_ref().and_then(|schema| StrictSchema::new(&schema.portable));
    if let Some(strict) = &strict {
        args.add(&["--output-schema", &private_file("schema.json", &strict.document.to_string())?]);
    }

    let temporary = folder.join("tmp");
    fs::create_dir(&temporary).map_err(unwritable)?;
    set_command_environment(plan, &temporary, &mut args);
    let leftovers = if is_confined {
        sandbox::confine(plan, &temporary, is_over, &mut args)?
    } else {
        sandbox::limit_writes_only(plan, &temporary, &mut args)?
    };

    if let Some(id) = &options.resume {
        args.add(&["resume", id]);
    }
    args.add(&["-"]);
    let adapter = Box::new(Conversation::new(plan, strict, leftovers));
    Ok(Launch { args: args.0, env: Default::default(), files: Some(files), adapter })
}

fn unwritable(error: io::Error) -> Error {
    invalid("TMPDIR", format!("cannot hold the run's private files: {error}"))
}

fn refuse_what_cannot_hold(plan: &Plan, is_confined: bool) -> Result<()> {
    let options = &plan.options;
    let has_any = |list: &Option<Vec<String>>| list.as_ref().is_some_and(|list| !list.is_empty());
    if !is_confined && has_any(&options.deny_read) {
        return Err(invalid("options.denyRead", "codex cannot enforce it with unconfinedReads"));
    }
    if is_confined && options.settings_mode == Some(SettingsMode::UserProjectLocal) {
        let cause = "codex's own rules and servers can read any file, so user-project-local needs unconfinedReads";
        return Err(invalid("options.settingsMode", cause));
    }
    if has_any(&options.allow_commands) {
        return Err(invalid("options.allowCommands", "codex cannot lift its sandbox for named commands"));
    }
    match options.subagents.iter().flatten().find(|(_, spec)| spec.max_turns.is_some()) {
        Some((role, _)) => Err(invalid(&format!("options.subagents.{role}.maxTurns"), "codex cannot enforce it")),
        None => Ok(()),
    }
}

fn choose_tools(plan: &Plan, args: &mut Arguments) {
    args.set("approval_policy", "never");
    args.set("web_search", if plan.policy.has(ToolIntent::Web) { "live" } else { "disabled" });
    for key in ALWAYS_OFF {
        args.set(key, false);
    }
    // Codex reads, searches and often edits through its shell.
    if !sandbox::uses_files(&plan.policy) {
        args.set("features.shell_tool", false);
        args.set("features.view_image", false);
    }
}

fn isolate(plan: &Plan, is_confined: bool, args: &mut Arguments) -> Result<()> {
    let mode = plan.options.settings_mode.unwrap_or_default();
    if mode == SettingsMode::UserProjectLocal {
        return Ok(());
    }
    // Trust is recorded in the user's config, so without that no project's `.codex/config.toml` is loaded either.
    args.add(&["--ignore-user-config", "--ignore-rules"]);
    for key in OFF_WHEN_ISOLATED {
        args.set(key, false);
    }
    if mode == SettingsMode::Isolated {
        // A sandbox that cannot start fails each command without an event. But Codex looks for AGENTS.md through it, so
        // asking for one byte of that file makes it fail at once, before anything is spent.
        args.set("project_doc_max_bytes", u8::from(is_confined && sandbox::uses_files(&plan.policy)));
    }
    // `$name` in a prompt pulls in the skill of that name, and no setting turns off all skills.
    let disabled: Vec<Value> =
        skills(plan).map(|path| json!({ "path": path.to_string_lossy(), "enabled": false })).collect();
    args.set_listing("skills.config", disabled, "the skills to switch off")
}

fn skills(plan: &Plan) -> impl Iterator<Item = PathBuf> {
    let variable = |name: &str| plan.cli.env.get(name).map(Path::new);
    let owners = plan.policy.cwd().ancestors().chain(variable("HOME"));
    let config_folders = owners.flat_map(|owner| [owner.join(".agents"), owner.join(".codex")]);
    config_folders
        .chain(variable(PROVIDER.config_variable).map(Path::to_owned))
        .flat_map(|folder| WalkDir::new(folder.join("skills")).follow_links(true).max_depth(SKILL_DEPTH))
        .flatten()
        .filter(|entry| entry.file_name() == "SKILL.md")
        .map(walkdir::DirEntry::into_path)
}

/// Commands inherit the CLI's environment, and with it the mark by which the run's processes are found.
fn set_command_environment(plan: &Plan, temporary: &Path, args: &mut Arguments) {
    args.set("shell_environment_policy.exclude", json!([PROVIDER.api_key_variable, "OPENAI_API_KEY"]));
    let temporary = temporary.to_string_lossy();
    let variables = json!({
        "TMPDIR": temporary,
        // Where zsh keeps here-documents.
        "TMPPREFIX": format!("{temporary}/zsh"),
        // An outermost bash whose input is a socket takes itself for an ssh session, and reads `.bashrc`.
        "SHLVL": "1",
        // Each folder that the sandbox admits is a mount of its own, at whose edge git would stop looking for `.git`.
        "GIT_DISCOVERY_ACROSS_FILESYSTEM": "1",
    });
    if sandbox::uses_files(&plan.policy) {
        args.set("shell_environment_policy.set", variables);
    }
}
