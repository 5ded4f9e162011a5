//! The files a run may change.

use std::path::Path;
use std::sync::Arc;

use globset::GlobSet;
use unicode_normalization::UnicodeNormalization;

use super::{globs, paths, quote};
use crate::text::shortened;

/// Git and the agent CLIs run what these name, so writing one would be a way to run anything.
pub const PROTECTED_NAMES: [&str; 5] = [".git", ".claude", ".claude.json", ".mcp.json", ".codex"];

/// Globs over paths relative to the work folder.
#[derive(Clone, Debug)]
pub struct Scope {
    patterns: Vec<String>,
    /// For each pattern, the path before its first wildcard, spelled as the work folder has it.
    fixed_parts: Vec<String>,
    compiled: Arc<GlobSet>,
}

impl PartialEq for Scope {
    fn eq(&self, other: &Self) -> bool {
        self.patterns == other.patterns
    }
}

impl Scope {
    pub fn new(given: &[impl AsRef<str>], cwd: &Path) -> Result<Self, String> {
        let mut patterns = Vec::new();
        for pattern in given.iter().map(AsRef::as_ref) {
            for text in globs::readings(pattern, cwd)? {
                if text.is_empty() || text.starts_with(['/', '!']) || text.split('/').any(|n| matches!(n, ".." | "~")) {
                    return Err(format!("{} must be a glob under cwd, such as \"docs/**\"", quote(pattern)));
                }
                let mut names: Vec<&str> = text.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
                // A plain path stands for the file or for all of the folder.
                if text.ends_with('/') || !globs::has_wildcard(&text) {
                    patterns.push(names.join("/"));
                    names.push("**");
                }
                patterns.push(names.join("/"));
            }
        }
        patterns.retain(|pattern| !pattern.is_empty());
        let fixed_part = |pattern: &String| as_stored(&globs::unescape(globs::split_fixed(pattern).0), cwd);
        let fixed_parts = patterns.iter().map(fixed_part).collect();
        let compiled = globs::compile(patterns.iter().map(|pattern| paths::composed(pattern).into()).collect())?;
        Ok(Self { patterns, fixed_parts, compiled })
    }

    pub fn contains(&self, file: &Path) -> bool {
        self.compiled.is_match(&*paths::composed(&file.to_string_lossy())) && !is_protected(file)
    }

    /// Whether everything that could lie in `folder` is in scope.
    pub fn contains_all_in(&self, folder: &Path) -> bool {
        // No pattern names NUL, so only wildcards can match these.
        ["\0", "\0/\0/\0/\0/\0/\0/\0/\0"].iter().all(|below| self.contains(&folder.join(below)))
    }

    /// Whether anything in `folder` could be in scope.
    pub fn reaches_into(&self, folder: &Path) -> bool {
        let text = folder.to_string_lossy();
        let composed = paths::composed(&text);
        let folder = Path::new(&*composed);
        let reaches = |(pattern, fixed): (&String, &String)| {
            let (fixed, rest) = (paths::composed(fixed), globs::split_fixed(pattern).1);
            let deep_enough = |below: &Path| rest.contains("**") || below.iter().count() <= rest.matches('/').count();
            Path::new(&*fixed).starts_with(folder) || folder.strip_prefix(&*fixed).is_ok_and(deep_enough)
        };
        self.patterns.iter().zip(&self.fixed_parts).any(reaches) && !is_protected(folder)
    }

    /// Each pattern's folders before its first wildcard, or all of a plain path. These are paths, not globs.
    pub fn fixed_parts(&self) -> impl Iterator<Item = &str> {
        self.fixed_parts.iter().map(String::as_str)
    }

    /// What to tell a model that tried to write elsewhere.
    pub fn advice(&self) -> String {
        match self.patterns.as_slice() {
            [] => "This run may not write files.".to_owned(),
            [all] if all == "**" => "Write only inside the work folder.".to_owned(),
            patterns => {
                format!("Write only to {} in the work folder.", shortened(&globs::unescape(&patterns.join(", "))))
            }
        }
    }
}

/// `path` with each name in the Unicode form that exists under `cwd`. Linux takes the two forms for different names.
fn as_stored(path: &str, cwd: &Path) -> String {
    let mut stored = String::new();
    for name in path.split_inclusive('/') {
        let forms = (!name.is_ascii()).then(|| [name.to_owned(), name.nfc().collect(), name.nfd().collect()]);
        let existing = forms.into_iter().flatten().find(|form| paths::may_exist(&cwd.join(&stored).join(form)));
        stored.push_str(existing.as_deref().unwrap_or(name));
    }
    stored
}

pub fn is_protected(path: &Path) -> bool {
    paths::fold(&path.to_string_lossy()).split('/').any(|name| PROTECTED_NAMES.contains(&name))
}
