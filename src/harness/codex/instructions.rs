//! What the model is told besides Codex's own instructions.

use std::io;
use std::path::Path;

use serde_json::json;

use crate::fs::{if_present, read_text};
use crate::git::Repository;
use crate::harness::conversation::Conversation;
use crate::harness::options::SettingsMode;
use crate::harness::plan::Plan;
use crate::policy::{Policy, PolicyOptions, ToolIntent, Verdict};

/// In each folder, the first of these that exists counts.
const PROJECT_FILES: [&str; 2] = ["AGENTS.override.md", "AGENTS.md"];
const MAX_FILE_MIB: u64 = 4;

/// `has_strict_schema` says that the API itself will hold the answer to the output schema.
pub fn developer_instructions(plan: &Plan, has_strict_schema: bool, conversation: &mut Conversation) -> String {
    let mut blocks = Vec::new();
    if plan.options.settings_mode == Some(SettingsMode::Project) {
        blocks = project_instructions(plan, conversation);
    }
    for (role, spec) in plan.options.subagents.iter().flatten() {
        blocks.push(format!(
            "You cannot start a {role} subagent. Where you would, do its work yourself as a separate step, then return \
             to your task.\n<role name=\"{role}\">\n{}\n\n{}\n</role>",
            spec.description, spec.prompt
        ));
    }
    if let Some(schema) = plan.schema.as_ref().filter(|_| !has_strict_schema) {
        blocks.push(format!("Your last message must be JSON alone, and meet this JSON Schema:\n{}", schema.portable));
    }
    blocks.extend(plan.appended_system.iter().cloned());
    blocks.join("\n\n")
}

/// The files from the top of the repository down to the work folder. Codex loads them only along with the project's
/// hooks and servers.
fn project_instructions(plan: &Plan, conversation: &mut Conversation) -> Vec<String> {
    let cwd = plan.policy.cwd();
    let top = Repository::find(cwd).ok().flatten().map_or(cwd.to_owned(), |repository| repository.top);
    // The run itself may have no intent to read.
    let reader = PolicyOptions {
        cwd: cwd.to_owned(),
        tool_intents: vec![ToolIntent::ReadRepo],
        read_paths: Some(vec![top.clone()]),
        deny_read: plan.options.deny_read.clone(),
        ..PolicyOptions::default()
    };
    let Ok(reader) = Policy::new(reader, plan.cli.env.get("HOME").map(Path::new)) else { return Vec::new() };
    let mut blocks = Vec::new();
    for folder in cwd.ancestors().take_while(|folder| folder.starts_with(&top)) {
        match folder_instructions(folder, &reader) {
            Ok(block) => blocks.extend(block),
            Err(error) => conversation.warn(format!("the AGENTS.md in {} was left out: {error}", folder.display())),
        }
    }
    blocks.reverse();
    blocks
}

fn folder_instructions(folder: &Path, reader: &Policy) -> io::Result<Option<String>> {
    for path in PROJECT_FILES.map(|name| folder.join(name)) {
        let Some(text) = if_present(read_text(&path, MAX_FILE_MIB))? else { continue };
        // A link must not show the model what Read would refuse.
        if reader.judge("Read", &json!({ "file_path": path.to_string_lossy() })) != Verdict::Allow {
            return Err(io::Error::other("it is, or leads to, a file that the run may not read"));
        }
        return Ok(Some(format!("Project instructions from {}:\n\n{}", path.display(), text.trim())));
    }
    Ok(None)
}
