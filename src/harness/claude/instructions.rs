//! A project's CLAUDE.md, read here because the CLI loads it only along with the project's hooks and `env`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use indexmap::IndexMap;
use serde_json::json;

use crate::fs::{if_present, read_text};
use crate::harness::conversation::Conversation;
use crate::harness::plan::Plan;
use crate::policy::{Policy, PolicyOptions, ToolIntent, Verdict};
use crate::text::{shortened, trim};

const MAX_FILES: usize = 64;
const MAX_FILE_MIB: u64 = 4;

/// The instruction files of the work folder and the files that they import with `@path`, one section for each.
/// A file that exists and is left out gives a warning.
pub fn read(plan: &Plan, conversation: &mut Conversation) -> Vec<String> {
    // The run itself may have no intent to read.
    let reader = PolicyOptions {
        cwd: plan.policy.cwd().to_owned(),
        tool_intents: vec![ToolIntent::ReadRepo],
        deny_read: plan.options.deny_read.clone(),
        allow_read: plan.options.allow_read.clone(),
        ..PolicyOptions::default()
    };
    let policy = match Policy::new(reader, plan.cli.env.get("HOME").map(Path::new)) {
        Ok(policy) => policy,
        Err(error) => {
            conversation.warn(format!("the project's instructions were left out: {error}"));
            return Vec::new();
        }
    };
    let mut files = IndexMap::new();
    // A stack, so that a file's imports follow it.
    let mut unread = vec![policy.cwd().join(".claude/CLAUDE.md"), policy.cwd().join("CLAUDE.md")];
    while let Some(path) = unread.pop() {
        match read_file(&path, &policy, &files) {
            Ok(Some((real, text))) => {
                if text.contains(char::REPLACEMENT_CHARACTER) {
                    conversation
                        .warn(format!("some of {} is not UTF-8, and reaches the model garbled", path.display()));
                }
                let folder = path.parent().unwrap_or(&path);
                unread.extend(imports(&text).into_iter().rev().map(|import| folder.join(import)));
                files.insert(real, text);
            }
            Ok(None) => {}
            Err(error) => {
                let name = path.to_string_lossy();
                conversation.warn(format!("the instructions in {} were left out: {error}", shortened(&name)));
            }
        }
    }
    files.into_iter().map(|(path, text)| format!("Project instructions from {}:\n\n{text}", path.display())).collect()
}

/// The real path and the text. `None` if there is no such file, or it has been read.
fn read_file(path: &Path, policy: &Policy, files: &IndexMap<PathBuf, String>) -> io::Result<Option<(PathBuf, String)>> {
    let Some(real) = if_present(path.canonicalize())? else { return Ok(None) };
    if files.contains_key(&real) || fs::metadata(&real)?.is_dir() {
        return Ok(None);
    }
    if files.len() == MAX_FILES {
        return Err(io::Error::other(format!("there are more than {MAX_FILES} files")));
    }
    // A link or an import must not show the model what Read would refuse.
    if policy.judge("Read", &json!({ "file_path": path.to_string_lossy() })) != Verdict::Allow {
        return Err(io::Error::other("it is a secret file, or lies outside the work folder"));
    }
    let text = trim(&read_text(&real, MAX_FILE_MIB)?).replace("\r\n", "\n");
    Ok(Some((real, text)))
}

fn imports(text: &str) -> Vec<&str> {
    // Splitting at backticks leaves the prose in the even pieces, and code imports nothing.
    let words = text.split('`').step_by(2).flat_map(str::split_whitespace);
    words
        .filter_map(|word| word.strip_prefix('@'))
        .map(|path| path.trim_end_matches(['.', ',', ';', ':', ')']))
        .collect()
}
