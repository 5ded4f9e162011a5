//! May this tool call run? The policy looks at the file system, and starts nothing.

mod access;
mod environment;
mod globs;
mod intent;
pub(crate) mod paths;
mod scope;
mod secrets;
mod shell;
mod tools;
mod web;

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

pub use intent::ToolIntent;
pub use scope::{PROTECTED_NAMES, Scope};
use secrets::Secrets;

use crate::error::{Class, Error, Result};
use crate::text::shortened;

/// The error is the reason for a denial, written for the model.
type Judged<T = ()> = std::result::Result<T, String>;

const FILE_TOOLS: [&str; 2] = ["delete_file", "move_file"];

/// Stands for `$TMPDIR` until a run gives the policy its own folder.
const SOME_TEMP_FOLDER: &str = "/…/tmp";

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
    /// Globs for files that are not secret after all, such as `"test/fixtures/*.pem"`.
    #[cfg_attr(test, ts(optional, type = "readonly string[] | undefined"))]
    pub allow_read: Option<Vec<String>>,
    /// Folders outside `cwd` that may be read and written.
    #[cfg_attr(test, ts(optional, type = "readonly string[] | undefined"))]
    pub write_paths: Option<Vec<PathBuf>>,
    /// Leading words, such as `"git commit"`, of commands that `shell` or `readOnlyShell` would otherwise deny.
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
    write_paths: Vec<PathBuf>,
    temp_folder: PathBuf,
    /// Whether what is new in `/tmp` goes to a folder of the run's own.
    has_private_tmp: bool,
    secrets: Secrets,
    /// Whether commands cannot see secret files, so that searching a folder shows none.
    hides_secrets: bool,
    scope: Scope,
    scope_is_default: bool,
    allowed_commands: Vec<Vec<String>>,
    /// Whether this is the policy of a subagent whose parent has `shell`.
    parent_has_shell: bool,
    /// Whether `delete_file` and `move_file` exist even beside `shell`.
    keeps_file_tools: bool,
}

impl Policy {
    /// `options.cwd` is absolute. `home` is what `~` means to the agent.
    pub fn new(options: PolicyOptions, home: Option<&Path>) -> Result<Self> {
        let cwd = real_folder(&options.cwd)
            .map_err(|error| invalid("cwd", format!("{} is not a folder: {error}", quote_path(&options.cwd))))?;
        let home = home.filter(|home| home.is_absolute());
        let real_paths = |option: &str, given: Option<Vec<PathBuf>>| -> Result<Vec<PathBuf>> {
            let real_path = |path: &PathBuf| {
                let expanded = path.strip_prefix("~").ok().zip(home).map(|(rest, home)| home.join(rest));
                paths::resolve(&cwd, expanded.as_ref().unwrap_or(path))
                    .filter(|_| !path.as_os_str().is_empty())
                    .ok_or_else(|| invalid(option, format!("{} is not a usable path", quote_path(path))))
            };
            given.iter().flatten().map(real_path).collect()
        };
        let write_paths = real_paths("writePaths", options.write_paths)?;
        if let Some(inside) = write_paths.iter().find(|path| path.starts_with(&cwd)) {
            return Err(invalid(
                "writePaths",
                format!("{} is inside cwd, so it belongs in writeScope", quote_path(inside)),
            ));
        }
        let (deny_read, allow_read) = (options.deny_read.unwrap_or_default(), options.allow_read.unwrap_or_default());
        Ok(Self {
            read_paths: real_paths("readPaths", options.read_paths)?,
            write_paths,
            temp_folder: SOME_TEMP_FOLDER.into(),
            has_private_tmp: false,
            secrets: Secrets::new(&deny_read, &allow_read, &cwd, home)?,
            hides_secrets: false,
            scope: match &options.write_scope {
                Some(patterns) => Scope::new(patterns, &cwd).map_err(|fault| invalid("writeScope", fault))?,
                None => default_scope(&options.tool_intents),
            },
            scope_is_default: options.write_scope.is_none(),
            allowed_commands: options
                .allow_commands
                .iter()
                .flatten()
                .map(|text| leading_words(text))
                .collect::<Result<_>>()?,
            parent_has_shell: false,
            keeps_file_tools: false,
            intents: options.tool_intents,
            home: home.map(Path::to_owned),
            cwd,
        })
    }

    /// Keeps templates, public keys and other look-alikes secret too, as `agentRun` promises.
    pub fn with_every_secret_name(mut self) -> Self {
        self.secrets.includes_look_alikes = true;
        self
    }

    /// `folder` is the run's own `$TMPDIR`.
    pub fn with_temp_folder(mut self, folder: &Path) -> Self {
        self.temp_folder = paths::resolve(&self.cwd, folder).unwrap_or_else(|| folder.to_owned());
        self
    }

    /// For judging commands that have a `/tmp` of their own. File tools never do.
    pub fn with_private_tmp(mut self) -> Self {
        self.has_private_tmp = true;
        self
    }

    /// Adds real paths that may be read, such as the long output that a CLI saved.
    pub fn with_read_paths(mut self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        self.read_paths.extend(paths);
        self
    }

    /// For a run whose commands cannot see secret files.
    pub fn with_hidden_secrets(mut self) -> Self {
        self.hides_secrets = true;
        self
    }

    /// For a CLI whose patches delete and move files, whether or not the agent has a shell.
    pub fn with_file_tools(mut self) -> Self {
        self.keeps_file_tools = true;
        self
    }

    /// The policy for a subagent. An intent that this policy lacks is an error, which names `option`.
    pub fn narrowed(&self, intents: &[ToolIntent], option: &str) -> Result<Self> {
        if let Some(extra) = intents.iter().find(|&&intent| !self.has(intent)) {
            let name = serde_json::json!(extra);
            return Err(invalid(option, format!("a subagent cannot have {name}, which its parent lacks")));
        }
        let scope = if self.scope_is_default { default_scope(intents) } else { self.scope.clone() };
        let parent_has_shell = self.parent_has_shell || self.has(ToolIntent::Shell);
        Ok(Self { intents: intents.to_vec(), scope, parent_has_shell, ..self.clone() })
    }

    pub fn judge(&self, tool: &str, input: &Value) -> Verdict {
        self.check_call(&self.cwd, tool, input).map_or_else(Verdict::Deny, |()| Verdict::Allow)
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

    /// The real paths of the folders outside the work folder that may be written. An agent that cannot write has none.
    pub fn write_paths(&self) -> &[PathBuf] {
        if self.can_write() { &self.write_paths } else { &[] }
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

    /// The tools that exist under this policy: Claude Code's built-in ones, and our own two for files.
    pub fn tools(&self) -> Vec<&'static str> {
        let tools: indexmap::IndexSet<_> = self.intents.iter().flat_map(|intent| intent.tools()).copied().collect();
        tools.into_iter().chain(FILE_TOOLS.into_iter().filter(|_| self.has_file_tools())).collect()
    }

    /// Whether `delete_file` and `move_file` exist. With a shell, `rm` and `mv` do their work.
    pub fn has_file_tools(&self) -> bool {
        self.has(ToolIntent::WriteWiki) && (self.keeps_file_tools || !self.has(ToolIntent::Shell))
    }
}

fn default_scope(intents: &[ToolIntent]) -> Scope {
    let only =
        |pattern| Scope::new(Option::as_slice(&pattern), Path::new("/")).expect("the default patterns are valid");
    static EVERYTHING: OnceLock<Scope> = OnceLock::new();
    static WIKI: OnceLock<Scope> = OnceLock::new();
    static NOTHING: OnceLock<Scope> = OnceLock::new();
    let scope = if intents.contains(&ToolIntent::WriteRepo) {
        EVERYTHING.get_or_init(|| only(Some("**")))
    } else if intents.contains(&ToolIntent::WriteWiki) {
        WIKI.get_or_init(|| only(Some(".almanac/**")))
    } else {
        NOTHING.get_or_init(|| only(None))
    };
    scope.clone()
}

fn real_folder(path: &Path) -> io::Result<PathBuf> {
    let real = path.canonicalize()?;
    if real.metadata()?.is_dir() { Ok(real) } else { Err(io::ErrorKind::NotADirectory.into()) }
}

fn leading_words(command: &str) -> Result<Vec<String>> {
    let words: Vec<_> = command.split_whitespace().map(String::from).collect();
    if words.is_empty() || command.contains('*') {
        let fault = format!("{} must be leading words, such as \"git commit\"", quote(command));
        return Err(invalid("allowCommands", fault));
    }
    Ok(words)
}

fn invalid(option: &str, fault: impl Display) -> Error {
    Class::AgentInvalidArgumentError.error(format!("invalid {option}: {fault}"))
}

fn quote_path(path: &Path) -> String {
    quote(&path.to_string_lossy())
}

/// Someone else's words, cut short, for a reason or an error.
fn quote(text: &str) -> String {
    format!("`{}`", shortened(text))
}

#[cfg(test)]
mod tests;
