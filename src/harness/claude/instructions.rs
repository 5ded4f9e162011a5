//! A project's CLAUDE.md, read here because the CLI loads it only along with the project's hooks and `env`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::json;

use crate::harness::plan::Plan;
use crate::policy::{Policy, PolicyOptions, ToolIntent, Verdict};

const MAX_FILES: usize = 64;
const MAX_FILE_BYTES: u64 = 4 << 20;

/// The instruction files of the work folder and the files they import with `@path`, as one text.
pub fn read(plan: &Plan) -> String {
    // The run itself may have no intent to read.
    let reader = PolicyOptions {
        cwd: plan.policy.cwd().to_owned(),
        tool_intents: vec![ToolIntent::ReadRepo],
        deny_read: plan.options.deny_read.clone(),
        ..PolicyOptions::default()
    };
    let Ok(policy) = &Policy::new(reader, plan.cli.env.get("HOME").map(Path::new)) else { return String::new() };
    let mut files = IndexMap::new();
    for name in ["CLAUDE.md", ".claude/CLAUDE.md"] {
        collect(&policy.cwd().join(name), policy, &mut files);
    }
    let section = |(path, text): (PathBuf, String)| format!("Project instructions from {}:\n\n{text}", path.display());
    files.into_iter().map(section).collect::<Vec<_>>().join("\n\n")
}

fn collect(path: &Path, policy: &Policy, files: &mut IndexMap<PathBuf, String>) -> Option<()> {
    let real = path.canonicalize().ok().filter(|real| real.is_file() && !files.contains_key(real))?;
    // A link or an import must not show the model what Read would refuse.
    if files.len() == MAX_FILES || policy.judge("Read", &json!({ "file_path": path.to_str()? })) != Verdict::Allow {
        return None;
    }
    let mut bytes = Vec::new();
    File::open(&real).ok()?.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    let text = crate::text::trim(&String::from_utf8_lossy(&bytes)).to_owned();
    files.insert(real, text.clone());
    // Splitting at backticks leaves the prose in the even pieces, and code imports nothing.
    let words = text.split('`').step_by(2).flat_map(str::split_whitespace);
    for import in words.filter_map(|word| word.strip_prefix('@')) {
        collect(&path.parent()?.join(import.trim_end_matches(['.', ',', ';', ':', ')'])), policy, files);
    }
    Some(())
}
