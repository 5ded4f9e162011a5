//! The files a run may change.

use std::path::Path;
use std::sync::Arc;

use globset::GlobSet;

use super::{globs, paths};

/// Git and the agent CLIs run what these name, so writing one would be a way to run anything.
pub const PROTECTED_NAMES: [&str; 5] = [".git", ".claude", ".claude.json", ".mcp.json", ".codex"];

/// Globs over paths relative to the work folder.
#[derive(Clone, Debug)]
pub struct Scope {
    patterns: Vec<String>,
    compiled: Arc<GlobSet>,
}

impl Scope {
    pub fn new(given: &[impl AsRef<str>]) -> Result<Self, String> {
        let mut patterns = Vec::new();
        for pattern in given.iter().map(AsRef::as_ref) {
            for text in globs::alternatives(pattern).ok_or("a pattern has too many {a,b} alternatives")? {
                if text.is_empty() || text.starts_with(['/', '!']) || text.split('/').any(|n| matches!(n, ".." | "~")) {
                    return Err(format!("{pattern:?} must be a glob under cwd, such as \"docs/**\""));
                }
                let mut names: Vec<&str> = text.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
                // A plain path stands for the file or for all of the folder.
                if text.ends_with('/') || !text.contains(globs::WILDCARDS) {
                    patterns.push(names.join("/"));
                    names.push("**");
                }
                patterns.push(names.join("/"));
            }
        }
        patterns.retain(|pattern| !pattern.is_empty());
        let compiled = globs::compile(patterns.clone()).map_err(|error| error.to_string())?;
        Ok(Self { patterns, compiled })
    }

    pub fn contains(&self, file: &Path) -> bool {
        self.compiled.is_match(file) && !is_protected(file)
    }

    /// Whether everything that could lie in `folder` is in scope.
    pub fn contains_all_in(&self, folder: &Path) -> bool {
        // No pattern names NUL, so only wildcards can match these.
        ["\0", "\0/\0/\0/\0/\0/\0/\0/\0"].iter().all(|below| self.contains(&folder.join(below)))
    }

    /// Whether anything in `folder` could be in scope.
    pub fn reaches_into(&self, folder: &Path) -> bool {
        let reaches = |pattern: &String| {
            let (fixed, rest) = globs::split_fixed(pattern);
            let deep_enough = |below: &Path| rest.contains("**") || below.iter().count() <= rest.matches('/').count();
            Path::new(fixed).starts_with(folder) || folder.strip_prefix(fixed).is_ok_and(deep_enough)
        };
        self.patterns.iter().any(reaches) && !is_protected(folder)
    }

    /// Each pattern's folders before its first wildcard, or all of a plain path.
    pub fn fixed_parts(&self) -> impl Iterator<Item = &str> {
        self.patterns.iter().map(|pattern| globs::split_fixed(pattern).0)
    }

    /// What to tell a model that tried to write elsewhere.
    pub fn advice(&self) -> String {
        match self.patterns.as_slice() {
            [] => "This run may not write files.".to_owned(),
            [all] if all == "**" => "Write only inside the work folder.".to_owned(),
            patterns => format!("Write only to {} in the work folder.", patterns.join(", ")),
        }
    }
}

pub fn is_protected(path: &Path) -> bool {
    paths::fold(&path.to_string_lossy()).split('/').any(|name| PROTECTED_NAMES.contains(&name))
}
