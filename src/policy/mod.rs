//! May this tool call run? The policy looks at the file system, and starts nothing.

mod access;
mod globs;
mod intent;
pub(crate) mod paths;
mod scope;
mod secrets;
mod shell;
mod tools;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

pub use intent::ToolIntent;
pub use scope::{PROTECTED_NAMES, Scope};
use secrets::Secrets;

use crate::error::{Class, Error, Result};

/// The error is the reason for a denial, written for the model.
type Judged<T = ()> = std::result::Result<T, String>;

/// What an agent may read, write and run.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct PolicyOptions {
    /// The work folder.
    pub cwd: PathBuf,
    /// The kinds of work allowed, which decide the tools that exist.
    #[cfg_attr(test, ts(type = "readonly ToolIntent[]"))]
    pub tool_intents: Vec<ToolIntent>,
    /// Globs under `cwd` that may be written. By default `.almanac` for `writeWiki` and all of `cwd` for `writeRepo`.
    #[cfg_attr(test, ts(optional, type = "readonly string[] | undefined"))]
    pub write_scope: Option<Vec<String>>,
    /// Files or folders outside `cwd` that may be read. Secret files stay denied.
    #[cfg_attr(test, ts(optional, type = "readonly string[] | undefined"))]
    pub read_paths: Option<Vec<PathBuf>>,
    /// Globs for more secret files, matched at any depth and in any case.
    #[cfg_attr(test, ts(optional, type = "readonly string[] | undefined"))]
    pub deny_read: Option<Vec<String>>,
    /// Leading words, such as `"git commit"`, of commands that `shell` would otherwise deny.
    #[cfg_attr(test, ts(optional, type = "readonly string[] | undefined"))]
    pub allow_commands: Option<Vec<String>>,
}

/// A tool call, under Claude Code's names.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ToolCall {
    /// The tool, such as `Bash` or `Write`.
    pub tool: String,
    /// Its input, such as `{ command }` or `{ file_path, content }`.
    #[cfg_attr(test, ts(type = "unknown"))]
    pub input: Value,
}

/// Whether a tool call may run. A denial's `reason` is shown to the model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(test, derive(ts_rs::TS), ts(type = "{ allow: true } | { allow: false; reason: string }"))]
pub enum Verdict {
    Allow,
    Deny(String),
}

impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("allow", &(*self == Self::Allow))?;
        if let Self::Deny(reason) = self {
            map.serialize_entry("reason", reason)?;
        }
        map.end()
    }
}

#[derive(Clone, Debug)]
pub struct Policy {
    cwd: PathBuf,
    home: Option<PathBuf>,
    intents: Vec<ToolIntent>,
    read_paths: Vec<PathBuf>,
    secrets: Secrets,
    scope: Scope,
    scope_is_default: bool,
    allowed_commands: Vec<Vec<String>>,
}

impl Policy {
    /// `options.cwd` is absolute. `home` is what `~` means to the agent.
    pub fn new(options: PolicyOptions, home: Option<&Path>) -> Result<Self> {
        let cwd = options.cwd.canonicalize().ok().filter(|cwd| cwd.is_dir());
        let cwd = cwd.ok_or_else(|| invalid("cwd", format!("{:?} is not a folder", options.cwd)))?;
        let home = home.filter(|home| home.is_absolute());
        let read_path = |path: &PathBuf| {
            let expanded = path.strip_prefix("~").ok().zip(home).map(|(rest, home)| home.join(rest));
            paths::resolve(&cwd, expanded.as_ref().unwrap_or(path))
                .filter(|_| !path.as_os_str().is_empty())
                .ok_or_else(|| invalid("readPaths", format!("{path:?} is not a usable path")))
        };
        let leading_words = |command: &String| match command.split_whitespace().map(String::from).collect::<Vec<_>>() {
            words if words.is_empty() || command.contains('*') => {
                Err(invalid("allowCommands", format!("{command:?} must be leading words, such as \"git commit\"")))
            }
            words => Ok(words),
        };
        Ok(Self {
            read_paths: options.read_paths.iter().flatten().map(read_path).collect::<Result<_>>()?,
            secrets: Secrets::new(&options.deny_read.unwrap_or_default(), &cwd, home)
                .map_err(|fault| invalid("denyRead", fault))?,
            scope: match &options.write_scope {
                Some(patterns) => Scope::new(patterns).map_err(|fault| invalid("writeScope", fault))?,
                None => default_scope(&options.tool_intents),
            },
            scope_is_default: options.write_scope.is_none(),
            allowed_commands: options.allow_commands.iter().flatten().map(leading_words).collect::<Result<_>>()?,
            intents: options.tool_intents,
            home: home.map(Path::to_owned),
            cwd,
        })
    }

    /// The policy for a subagent. An intent that this policy lacks is an error, which names `option`.
    pub fn narrowed(&self, intents: &[ToolIntent], option: &str) -> Result<Self> {
        if let Some(extra) = intents.iter().find(|&&intent| !self.has(intent)) {
            let name = serde_json::json!(extra);
            return Err(invalid(option, format!("a subagent cannot have {name}, which its parent lacks")));
        }
        let scope = if self.scope_is_default { default_scope(intents) } else { self.scope.clone() };
        Ok(Self { intents: intents.to_vec(), scope, ..self.clone() })
    }

    pub fn judge(&self, tool: &str, input: &Value) -> Verdict {
        self.judge_from(&self.cwd, tool, input)
    }

    /// Judges a call whose relative paths start at `folder`. Claude's shell keeps its folder between calls.
    pub fn judge_from(&self, folder: &Path, tool: &str, input: &Value) -> Verdict {
        let judged = match paths::resolve(&self.cwd, folder) {
            Some(folder) => self.check_call(&folder, tool, input),
            None => Err("Cannot tell where the current folder is.".to_owned()),
        };
        judged.map_or_else(Verdict::Deny, |()| Verdict::Allow)
    }

    /// The real path of the work folder.
    pub fn cwd(&self) -> &Path {
        &self.cwd
    }

    /// The real paths of what may be read besides the work folder.
    pub fn read_paths(&self) -> &[PathBuf] {
        &self.read_paths
    }

    /// Whether the absolute `path` is a secret file or lies in a secret folder, by name alone.
    pub fn is_secret(&self, path: &Path) -> bool {
        self.secrets.holds(path, &self.cwd)
    }

    /// Globs for the secret files and folders. Each is absolute or starts with `**/`.
    pub fn secret_patterns(&self) -> impl Iterator<Item = String> {
        self.secrets.patterns()
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    pub fn has(&self, intent: ToolIntent) -> bool {
        self.intents.iter().any(|held| held.covers(intent))
    }

    pub fn can_write(&self) -> bool {
        self.has(ToolIntent::WriteWiki) || self.has(ToolIntent::Shell)
    }

    /// Claude Code's built-in tools that exist under this policy.
    pub fn tools(&self) -> Vec<&'static str> {
        let tools: indexmap::IndexSet<_> = self.intents.iter().flat_map(|intent| intent.tools()).copied().collect();
        tools.into_iter().collect()
    }

    /// The secret patterns as rules for Claude Code's `--disallowedTools`.
    pub fn deny_rules(&self) -> Vec<String> {
        let folders = self.read_paths.iter().filter(|path| !path.is_file());
        let left_by_cd = self.has(ToolIntent::ReadOnlyShell).then_some(&self.cwd);
        self.secrets.deny_rules(&folders.chain(left_by_cd).map(PathBuf::as_path).collect::<Vec<_>>())
    }

    /// Variables for the agent's shell. They keep `npx` from fetching a tool that the project lacks, and git's reading
    /// commands from writing the index, fetching, or starting a file monitor.
    pub fn shell_environment(&self) -> &'static [(&'static str, &'static str)] {
        if self.has(ToolIntent::Shell) {
            let may_fetch = self.allowed_commands.iter().any(|words| matches!(words[0].as_str(), "npx" | "npm"));
            return if may_fetch { &[] } else { &[("npm_config_yes", "false")] };
        }
        if !self.has(ToolIntent::ReadOnlyShell) {
            return &[];
        }
        &[
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("GIT_NO_LAZY_FETCH", "1"),
            ("GIT_CONFIG_COUNT", "2"),
            ("GIT_CONFIG_KEY_0", "core.fsmonitor"),
            ("GIT_CONFIG_VALUE_0", "false"),
            ("GIT_CONFIG_KEY_1", "safe.bareRepository"),
            ("GIT_CONFIG_VALUE_1", "explicit"),
        ]
    }
}

fn default_scope(intents: &[ToolIntent]) -> Scope {
    let patterns: &[&str] = if intents.contains(&ToolIntent::WriteRepo) {
        &["**"]
    } else if intents.contains(&ToolIntent::WriteWiki) {
        &[".almanac/**"]
    } else {
        &[]
    };
    Scope::new(patterns).expect("the default patterns are valid")
}

fn invalid(option: &str, fault: impl Display) -> Error {
    Class::AgentInvalidArgumentError.error(format!("invalid {option}: {fault}"))
}

/// The model's own words, cut short, for a reason.
fn quote(text: &str) -> String {
    match text.char_indices().nth(120) {
        Some((end, _)) => format!("`{}…`", &text[..end]),
        None => format!("`{text}`"),
    }
}

#[cfg(test)]
mod tests;
