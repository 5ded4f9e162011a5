//! What a caller may ask for, as it arrives. [`super::plan`] checks it.

use std::num::NonZeroU32;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::policy::ToolIntent;

/// A value that stays in JavaScript, such as a callback. Only its presence is known here.
pub type InJavaScript = Option<IgnoredAny>;

/// The agent CLI that a harness drives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum ProviderName {
    Claude,
    Codex,
}

/// Which CLI runs, and on whose account.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(rename_all = "camelCase")]
pub struct HarnessConfig {
    /// The CLI to drive.
    pub provider: ProviderName,
    /// Its absolute path. By default it is looked up on `PATH`.
    pub bin_path: Option<PathBuf>,
    /// The CLI's config folder, which picks the account.
    pub config_dir: Option<PathBuf>,
    /// Bills this API key instead of the CLI's login. Shell commands can read it.
    pub api_key: Option<String>,
    /// Variables to pass to the CLI besides the allowlist.
    #[cfg_attr(test, ts(type = "Record<string, string | undefined> | null", optional))]
    pub env: Option<IndexMap<String, String>>,
}

/// How hard the model thinks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl Effort {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Xhigh => "xhigh",
            Self::Max => "max",
        }
    }
}

/// What a run does to the wiki.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum OperationKind {
    Build,
    Absorb,
    Garden,
}

/// The kind of material that a run works from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum SourceKind {
    Session,
    File,
    Folder,
    GitDiff,
    Pr,
    Issue,
    Document,
}

/// The material that a run works from.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct SourceDescriptor {
    /// What it is.
    pub kind: SourceKind,
    /// Its files or folders. The run may read them, also outside `cwd`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paths: Option<Vec<String>>,
    /// A revision range, such as `main..HEAD`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub range: Option<String>,
    /// What the caller already knows about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Prompt {
    pub system_blocks: Option<Vec<String>>,
    pub user_prompt: Option<String>,
}

/// A helper that the main agent may call.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(rename_all = "camelCase")]
pub struct SubagentSpec {
    /// Tells the main agent when to call it.
    pub description: String,
    /// Its system prompt.
    pub prompt: String,
    /// What it may do, which cannot be more than the main agent may.
    pub tool_intents: Vec<ToolIntent>,
    /// Defaults to the main agent's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Defaults to the main agent's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effort: Option<Effort>,
    /// Ends the subagent after this many turns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_turns: Option<NonZeroU32>,
}

/// Which of the CLI's own files a run loads: none, the project's instructions only, or everything, which trusts the folder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum SettingsMode {
    #[default]
    Isolated,
    Project,
    UserProjectLocal,
}

/// How the CLI talks to an MCP server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum McpTransport {
    Stdio,
    Http,
    Sse,
}

/// An MCP server: a `command` to start, or a `url` to connect to.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct McpServer {
    /// Defaults to `stdio` with a `command` and to `http` with a `url`.
    #[serde(rename = "type")]
    pub transport: Option<McpTransport>,
    /// The program to start.
    pub command: Option<String>,
    /// The program's arguments.
    pub args: Option<Vec<String>>,
    /// Variables for the program.
    pub env: Option<IndexMap<String, String>>,
    /// Where the server listens.
    pub url: Option<String>,
    /// Headers for each request to `url`.
    pub headers: Option<IndexMap<String, String>>,
}

/// A tool whose handler runs in the host.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HostToolSpec {
    pub name: String,
    pub description: String,
    pub input_schema: String,
    #[serde(rename = "handler")]
    _handler: IgnoredAny,
}

/// The part of a `ResolvedLimits` that a run obeys.
#[derive(Deserialize)]
pub struct Limits {
    pub config_dir: PathBuf,
    pub ceiling_five_hour: f64,
    pub reserve_seven_day: f64,
    #[serde(flatten)]
    _other_fields: IgnoredAny,
}

/// The options of `status`, and of a prepared run's `run`.
#[derive(Deserialize)]
pub struct CallOptions {
    #[serde(rename = "signal")]
    _signal: InJavaScript,
}

/// The options that `run` and `prepare` share.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable, rename = "HarnessOptions"))]
#[serde(rename_all = "camelCase")]
pub struct RunOptions {
    /// The existing folder that the agent works in.
    pub cwd: PathBuf,
    #[cfg_attr(test, ts(skip))]
    pub prompt: Option<Prompt>,
    /// Decides which tools exist. The policy then judges each call.
    pub tool_intents: Vec<ToolIntent>,
    /// Globs under `cwd` that may be written. Defaults to `.almanac/` for `writeWiki`, and all of `cwd` for `writeRepo`.
    pub write_scope: Option<Vec<String>>,
    /// Files or folders outside `cwd` that may be read.
    pub read_paths: Option<Vec<String>>,
    /// Patterns of files to keep from the agent, besides the usual secret files.
    pub deny_read: Option<Vec<String>>,
    /// Leading words, such as `git commit`, of commands that `shell` would otherwise deny.
    pub allow_commands: Option<Vec<String>>,
    /// On Codex, accepts that commands can read any file, secret ones too. Claude Code ignores it.
    pub unconfined_reads: Option<bool>,
    /// A model id or alias. Defaults to the CLI's own.
    pub model: Option<String>,
    /// How hard the model thinks.
    pub effort: Option<Effort>,
    /// Fails the run as `max_turns` after this many turns.
    pub max_turns: Option<NonZeroU32>,
    /// Fails the run as `max_budget` once its estimated cost is past this. It is checked after each request.
    pub max_budget_usd: Option<f64>,
    /// Runs on this pool's account, and fails as `limit` once a live reading reaches its ceiling or reserve.
    #[cfg_attr(test, ts(type = "ResolvedLimits | null", optional))]
    pub limits: Option<Limits>,
    /// The deadline for the whole run. Defaults to an hour.
    pub timeout_ms: Option<f64>,
    /// Fails the run as `stalled` after this much silence while no tool is running. Defaults to ten minutes.
    pub idle_timeout_ms: Option<f64>,
    /// Helpers by role. They need the `subagents` intent.
    pub subagents: Option<IndexMap<String, SubagentSpec>>,
    /// Defaults to `isolated`.
    pub settings_mode: Option<SettingsMode>,
    /// The names of the skills to offer. Defaults to none.
    pub skills: Option<Vec<String>>,
    /// MCP servers by name. They need the `mcp` intent.
    pub mcp_servers: Option<IndexMap<String, McpServer>>,
    /// Tools that run in this process. They need the `mcp` intent, and the model knows them as `mcp__host__<name>`.
    #[cfg_attr(test, ts(type = "readonly HostTool[] | null", optional))]
    pub tools: Option<Vec<HostToolSpec>>,
    /// Has the last word on each call that the policy allows. A throw, a bad value or no answer in time denies.
    #[cfg_attr(test, ts(type = "CanUseTool | null", optional))]
    pub can_use_tool: InJavaScript,
    /// How long `canUseTool` may take. Defaults to a minute.
    pub can_use_tool_timeout_ms: Option<f64>,
    /// Confines shell commands with the CLI's sandbox, and fails the run if that is unavailable.
    pub sandbox: Option<bool>,
    /// JSON text.
    #[cfg_attr(test, ts(skip))]
    pub output_schema: Option<String>,
    /// Keeps the CLI's transcript, so that the session can be resumed.
    pub persist_session: Option<bool>,
    /// The id of a kept session to continue. Cost and usage then include its earlier runs.
    pub resume: Option<String>,
    /// A file, of mode 0600, to which the provider's raw lines are appended as they come.
    pub log_path: Option<PathBuf>,
    /// Comes back in the result.
    pub operation: Option<OperationKind>,
    /// Comes back in the result. Its `paths` may be read.
    pub source: Option<SourceDescriptor>,
    /// Gets every event, in order, before the run settles.
    #[cfg_attr(test, ts(type = "((event: HarnessEvent) => void) | null", optional))]
    pub on_event: InJavaScript,
    /// Ends the run as `aborted`.
    #[cfg_attr(test, ts(type = "AbortSignal | null", optional))]
    #[cfg_attr(not(test), expect(dead_code, reason = "declared so that the key is known"))]
    pub signal: InJavaScript,
}
