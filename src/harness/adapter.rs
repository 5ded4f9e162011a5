//! What the driver needs from a provider. An adapter only translates: it starts nothing and never waits.

use std::path::PathBuf;
use std::time::Instant;

use indexmap::IndexMap;
use serde::Serialize;

use super::conversation::{Call, Conversation, Reply};
use super::message::UserMessage;
use super::plan::Plan;
use crate::confinement::RunFolder;
use crate::error::Result;
use crate::policy::{Policy, Verdict};
use crate::process::{PrivateFolder, Waker};

/// Whether a provider has a feature itself, has it imitated by this package, or lacks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Support {
    Native,
    Emulated,
    None,
}

/// What a provider can do. An option that needs a feature marked `none` is refused before launch.
#[derive(Clone, Copy, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Capabilities {
    /// `text_delta` and `thinking_delta` events.
    pub streaming: Support,
    /// `tool_input_delta` events.
    pub tool_input_streaming: Support,
    /// The policy judges each tool call before it runs.
    pub tool_policy: Support,
    /// Reads stay inside `cwd` and `readPaths`.
    pub confined_reads: Support,
    /// The `denyRead` option.
    pub deny_read: Support,
    /// The `writeScope` option.
    pub write_scope: Support,
    /// The `canUseTool` option.
    pub can_use_tool: Support,
    /// The `subagents` option.
    pub subagents: Support,
    /// The `mcpServers` option.
    pub mcp_servers: Support,
    /// The `tools` option.
    pub tools: Support,
    /// The `skills` option.
    pub skills: Support,
    /// The `sandbox` option.
    pub sandbox: Support,
    /// The `outputSchema` option.
    pub output_schema: Support,
    /// The `persistSession`, `resume` and `fork` options.
    pub resume: Support,
    /// The `maxTurns` option.
    pub max_turns: Support,
    /// The `maxBudgetUsd` option.
    pub max_budget_usd: Support,
    /// The `maxRetries` option.
    pub max_retries: Support,
    /// The `fallbackModel` option.
    pub fallback_model: Support,
    /// The `limits` option, and `reading` in the result.
    pub limits: Support,
    /// PDF attachments. Every provider takes images.
    pub pdf_attachments: Support,
    /// `costUsd` in the result.
    pub cost: Support,
    /// `usage` in the result.
    pub usage: Support,
}

/// One agent CLI.
pub struct Provider {
    /// Its name on `PATH`.
    pub program: &'static str,
    /// The command that installs it.
    pub install_command: &'static str,
    /// The oldest release that the tests run.
    pub oldest_version: &'static str,
    /// Names its config folder.
    pub config_variable: &'static str,
    /// Its config folder, under the home folder, when that variable is not set.
    pub default_config_folder: &'static str,
    /// Carries the caller's `apiKey`.
    pub api_key_variable: &'static str,
    /// Passed from the host unless the caller picked an account or a key.
    pub login_variables: &'static [&'static str],
    /// Other credentials of the CLI's that a caller may pass in `env`. No command gets them.
    pub other_credential_variables: &'static [&'static str],
    /// Passed from the host: settings of the CLI's that cannot change who is billed.
    pub setting_variables: &'static [&'static str],
    /// It reads files only through its shell. So an intent to read brings `readOnlyShell`, and commands are sandboxed.
    pub reads_through_shell: bool,
    pub capabilities: Capabilities,
    /// The arguments that make it report its login.
    pub login_args: &'static [&'static str],
    /// The way it is logged in, if it is, from that command's success, stdout and stderr.
    pub auth_method: fn(bool, &str, &str) -> Option<String>,
    /// Turns a plan into a command line, or refuses what this CLI cannot do.
    pub launch: for<'plan> fn(&'plan Plan, &Setup) -> Result<Launch<'plan>>,
}

/// What the driver has made ready before the CLI is launched.
pub struct Setup<'a> {
    /// Present when the agent has a shell.
    pub run_folder: Option<&'a RunFolder>,
    /// Makes the driver call [`Adapter::poll`].
    pub waker: &'a Waker,
}

/// How to start the CLI for one session.
pub struct Launch<'plan> {
    /// These show in the process table, so they hold none of the caller's text.
    pub args: Vec<String>,
    /// Added to the plan's environment, over anything there.
    pub env: IndexMap<String, String>,
    /// Files that the CLI needs. They are removed once it has gone.
    pub files: Option<PrivateFolder>,
    /// Programs that come with the CLI. They go at the end of the commands' `PATH`, and can be read in the sandbox.
    pub program_folders: Vec<PathBuf>,
    /// What no command may see.
    pub hidden: Vec<PathBuf>,
    pub adapter: Box<dyn Adapter + 'plan>,
}

/// Speaks one CLI's protocol, for one session.
pub trait Adapter {
    /// The CLI has just been started. Call [`Conversation::ready`] once it may be given a message.
    fn start(&mut self, conversation: &mut Conversation);

    /// Starts a turn. Call [`Conversation::end_turn`] once the CLI has finished it, and could take another.
    fn begin_turn(&mut self, message: &UserMessage, conversation: &mut Conversation);

    /// Adds to the running turn. Text that comes too late must not start a turn of its own.
    fn steer(&mut self, text: &str, conversation: &mut Conversation);

    /// Stops the running turn. The CLI is ended unless [`Conversation::end_turn`] follows soon.
    fn interrupt(&mut self, conversation: &mut Conversation);

    /// One line of stdout, valid UTF-8 with no lone surrogate escapes. An error sets the line aside with a warning.
    fn line(&mut self, line: &str, conversation: &mut Conversation) -> serde_json::Result<()>;

    /// The policy's verdict on a call. Override it for the tools that only this provider has.
    fn verdict(&self, call: &Call, policy: &Policy) -> Verdict {
        call.judged_by(policy)
    }

    /// The answer to [`Conversation::submit`] or [`Conversation::call_host_tool`].
    fn reply(&mut self, reply: Reply, conversation: &mut Conversation);

    /// Called each time the driver wakes. Gives the time at which it must wake next, if there is one.
    fn poll(&mut self, _now: Instant, _conversation: &mut Conversation) -> Option<Instant> {
        None
    }

    /// The CLI has exited by itself. The session then fails as `cli`, unless this names a better cause.
    fn exited(&mut self, _stderr: &str, _conversation: &mut Conversation) {}
}
