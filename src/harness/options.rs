//! What a caller may ask for, as it arrives. [`super::plan`] checks it.

use std::num::NonZeroU32;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::message::GivenAttachment;
use crate::policy::ToolIntent;

/// A value that stays in JavaScript, such as a callback. Only its presence is known here.
pub type InJavaScript = Option<IgnoredAny>;

/// The agent CLI that a harness drives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum ProviderName {
    #[default]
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
    /// Bills this API key instead of the CLI's login. No shell command gets it.
    pub api_key: Option<String>,
    /// Variables for the CLI and its commands, besides the few that are passed on from this process.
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
    /// Where it came from, such as the address of a pull request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// Its size in bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    /// What the caller already knows about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Prompt {
    pub system_blocks: Option<Vec<String>>,
    pub append_system: Option<Vec<String>>,
    pub user_prompt: Option<String>,
    pub attachments: Option<Vec<GivenAttachment>>,
}

/// When the files that a turn changed are put back as they were.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum RevertMode {
    #[default]
    Never,
    OnFailure,
    Always,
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

/// The options of `status`, of `send`, and of a prepared run's `run`.
#[derive(Deserialize)]
pub struct CallOptions {
    #[serde(rename = "signal")]
    _signal: InJavaScript,
}

/// The options that `run`, `stream`, `prepare` and `open` share.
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
    /// Folders outside `cwd` that may be written too. No checkpoint covers them.
    pub write_paths: Option<Vec<String>>,
    /// Files or folders outside `cwd` that may be read.
    pub read_paths: Option<Vec<String>>,
    /// Patterns of files to keep from the agent, besides the usual secret files.
    pub deny_read: Option<Vec<String>>,
    /// Patterns of files that are not secret after all.
    pub allow_read: Option<Vec<String>>,
    /// Leading words, such as `git commit`, of commands that `shell` or `readOnlyShell` would otherwise deny.
    pub allow_commands: Option<Vec<String>>,
    /// By default commands can write only in the scope. `true` also confines their reads and takes the network away,
    /// as is always so on Codex. `false` lifts the confinement on Claude Code.
    pub sandbox: Option<bool>,
    /// Whether commands can reach the network. By default they can, unless they are sandboxed.
    pub network: Option<bool>,
    /// Whether commands can read outside the work folder. By default they can, unless they are sandboxed.
    pub unconfined_reads: Option<bool>,
    /// Adds `patch` to the result: what the turn did, as text for `git apply`.
    pub patch: Option<bool>,
    /// When to put back the files that the turn changed. Defaults to `never`.
    pub revert: Option<RevertMode>,
    /// A model id or alias. Defaults to the CLI's own.
    pub model: Option<String>,
    /// The model to use when `model` is overloaded.
    pub fallback_model: Option<String>,
    /// How often a failed request is repeated. Defaults to the CLI's own number, which can take minutes.
    pub max_retries: Option<u32>,
    /// How hard the model thinks.
    pub effort: Option<Effort>,
    /// Fails a turn as `max_turns` after this many model responses.
    pub max_turns: Option<NonZeroU32>,
    /// Fails as `max_budget` once the estimated cost of the run or session is past this. It is checked after each request.
    pub max_budget_usd: Option<f64>,
    /// Runs on this pool's account, and fails as `limit` once a live reading reaches its ceiling or reserve.
    #[cfg_attr(test, ts(type = "ResolvedLimits | null", optional))]
    pub limits: Option<Limits>,
    /// The deadline for the run, or for each turn of a session. Defaults to an hour.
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
    /// JSON text.
    #[cfg_attr(test, ts(skip))]
    pub output_schema: Option<String>,
    /// Keeps the CLI's transcript, so that the session can be resumed.
    pub persist_session: Option<bool>,
    /// The id of a kept session to continue. It is refused while another run has that session.
    pub resume: Option<String>,
    /// With `resume`, continues under a new id and leaves the first session as it was.
    pub fork: Option<bool>,
    /// A file, of mode 0600, to which the provider's raw lines are appended as they come.
    pub log_path: Option<PathBuf>,
    /// Comes back in the result.
    pub operation: Option<OperationKind>,
    /// Comes back in the result. Its `paths` may be read.
    pub source: Option<SourceDescriptor>,
    /// Gets every event, in order, before its turn settles.
    #[cfg_attr(test, ts(type = "((event: HarnessEvent) => void) | null", optional))]
    pub on_event: InJavaScript,
    /// Ends the run as `aborted`, or closes the session.
    #[cfg_attr(test, ts(type = "AbortSignal | null", optional))]
    #[cfg_attr(not(test), expect(dead_code, reason = "declared so that the key is known"))]
    pub signal: InJavaScript,
}
