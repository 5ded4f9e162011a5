//! Claude Code's tools, and what in each one's input needs judging.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::access::ResolvedPath;
use super::{FILE_TOOLS, Judged, Policy, ToolIntent, globs, paths, quote, shell, web};
use crate::text;

impl Policy {
    pub(super) fn check_call(&self, folder: &Path, tool: &str, input: &Value) -> Judged {
        // The CLI takes either name for its subagent tool.
        let tool = if tool == "Task" { "Agent" } else { tool };
        if !self.offers(tool) {
            let offered = self.tools().join(", ");
            let advice = if offered.is_empty() { "Answer without it".to_owned() } else { format!("Use {offered}") };
            return Err(format!("The tool {} is not available in this run. {advice}.", quote(tool)));
        }
        let optional = |key: &str| match &input[key] {
            Value::Null => Ok(None),
            Value::String(text) => Ok(Some(text.as_str())),
            _ => Err(format!("{tool} needs `{key}` as a string.")),
        };
        let required = |key: &str| optional(key)?.ok_or_else(|| format!("{tool} needs `{key}` as a string."));
        match tool {
            "Read" => self.check_path(folder, required("file_path")?, Self::check_read),
            "Write" | "Edit" => self.check_path(folder, required("file_path")?, Self::check_write),
            "NotebookEdit" => self.check_path(folder, required("notebook_path")?, Self::check_write),
            "Grep" => self.check_path(folder, optional("path")?.unwrap_or("."), Self::check_read),
            "Glob" => {
                let pattern = required("pattern")?;
                self.check_path(folder, optional("path")?.unwrap_or("."), |policy, base| {
                    policy.check_read(base)?;
                    policy.check_glob(&base.real, pattern)
                })
            }
            "Bash" if !matches!(input["dangerouslyDisableSandbox"], Value::Null | Value::Bool(false)) => {
                Err("Commands may not leave the sandbox. Run it without `dangerouslyDisableSandbox`.".to_owned())
            }
            "Bash" => shell::check(self, folder, required("command")?),
            "Agent" if !input["isolation"].is_null() => {
                Err("Subagents work in this folder. Call the tool without `isolation`.".to_owned())
            }
            "WebFetch" => web::check_address(required("url")?),
            "delete_file" => self.check_path(folder, required("path")?, Self::check_file_entry),
            "move_file" => {
                self.check_path(folder, required("from")?, Self::check_file_entry)?;
                self.check_path(folder, required("to")?, Self::check_file_entry)
            }
            _ => Ok(()),
        }
    }

    fn offers(&self, tool: &str) -> bool {
        // The tool through which a run with a schema gives its answer.
        tool == "StructuredOutput"
            || (tool.starts_with("mcp__") && self.has(ToolIntent::Mcp))
            || (FILE_TOOLS.contains(&tool) && self.has_file_tools())
            || self.intents.iter().any(|intent| intent.tools().contains(&tool))
    }

    /// The CLI trims a path, expands `~` and applies `..` to the text, whereas the kernel applies `..` after following
    /// links. A path must pass under both readings.
    fn check_path(&self, folder: &Path, written: &str, check: impl Fn(&Self, &ResolvedPath) -> Judged) -> Judged {
        check(self, &self.as_tools_read(folder, written)?)?;
        if text::trim(written) != written || written.contains("..") {
            check(self, &ResolvedPath::find(folder, written)?)?;
        }
        Ok(())
    }

    fn as_tools_read<'text>(&self, folder: &Path, written: &'text str) -> Judged<ResolvedPath<'text>> {
        let trimmed = Path::new(text::trim(written));
        let tidied = match (trimmed.strip_prefix("~"), &self.home) {
            (Ok(rest), Some(home)) => paths::normalize(home, rest),
            (Ok(_), None) => return Err("`~` has no meaning in this run. Use an absolute path.".to_owned()),
            (Err(_), _) => paths::normalize(folder, trimmed),
        };
        ResolvedPath::find_as(folder, &tidied, written)
    }

    /// The real path that a tool opens when it is given `written`.
    pub fn tool_path(&self, written: &str) -> Option<PathBuf> {
        self.as_tools_read(&self.cwd, written).ok().map(|place| place.real)
    }

    /// Whether the file that a search found may be shown. `path` is absolute, or starts at the work folder.
    pub fn may_read(&self, path: &str) -> bool {
        ResolvedPath::find(&self.cwd, path).and_then(|place| self.check_read(&place)).is_ok()
    }

    /// For a tool that removes or replaces the entry itself. A folder could hold anything, secret files included.
    fn check_file_entry(&self, place: &ResolvedPath) -> Judged {
        self.check_write(place)?;
        let entry = place.entry()?;
        self.check_write(&entry)?;
        if paths::may_be_folder(&entry.real) {
            return Err(format!("{} is a folder. Name one file at a time, by its whole path.", quote(place.text)));
        }
        Ok(())
    }

    /// A pattern can hold a folder of its own, as `/etc/*` and `../*` do.
    fn check_glob(&self, base: &Path, pattern: &str) -> Judged {
        for alternative in globs::alternatives(pattern).ok_or("The pattern has too many alternatives. Split it up.")? {
            let (fixed, rest) = globs::split_fixed(&alternative);
            if rest.split('/').any(|name| name == "..") {
                return Err("A pattern may not have `..` after a wildcard. Give the folder as `path`.".to_owned());
            }
            self.check_path(base, &globs::unescape(fixed), Self::check_read)?;
        }
        Ok(())
    }
}
