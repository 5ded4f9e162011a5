//! What the driver needs from a provider. An adapter only translates: it starts nothing and never waits.

use std::time::Instant;

use indexmap::IndexMap;
use serde::Serialize;

use super::mailbox::Answer;
use super::plan::Plan;
use super::run::Run;
use crate::error::Result;
use crate::process::PrivateFolder;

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
    /// `text_delta` events.
    pub streaming: Support,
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
    /// The `persistSession` and `resume` options.
    pub resume: Support,
    /// The `maxTurns` option.
    pub max_turns: Support,
    /// The `maxBudgetUsd` option.
    pub max_budget_usd: Support,
    /// The `limits` option, and `reading` in the result.
    pub limits: Support,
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
    /// Names its config folder.
    pub config_variable: &'static str,
    /// Carries the caller's `apiKey`.
    pub api_key_variable: &'static str,
    /// Passed from the host unless the caller picked an account or a key.
    pub login_variables: &'static [&'static str],
    pub capabilities: Capabilities,
    /// The arguments that make it report its login.
    pub login_args: &'static [&'static str],
    /// The way it is logged in, if it is, from that command's success, stdout and stderr.
    pub auth_method: fn(bool, &str, &str) -> Option<String>,
    /// Turns a plan into a command line, or refuses what this CLI cannot do.
    /// Slow work may be cut short once `is_over` says so, since nothing is started after that.
    pub launch: for<'plan> fn(&'plan Plan, is_over: &dyn Fn() -> bool) -> Result<Launch<'plan>>,
}

/// How to start the CLI for one run.
pub struct Launch<'plan> {
    /// These show in the process table, so they hold none of the caller's text.
    pub args: Vec<String>,
    /// Added to the plan's environment, over anything there.
    pub env: IndexMap<&'static str, String>,
    /// Files that `args` name. They are removed once the CLI has gone.
    pub files: Option<PrivateFolder>,
    pub adapter: Box<dyn Adapter + 'plan>,
}

/// The conversation with one running CLI.
pub trait Adapter {
    /// The CLI has just been started. Call [`Run::ready`], now or later, once it may be given the prompt.
    fn start(&mut self, run: &mut Run);

    fn prompt(&mut self, text: &str, run: &mut Run);

    /// One line of stdout, valid UTF-8 with no lone surrogate escapes. An error sets the line aside with a warning.
    fn line(&mut self, line: &str, run: &mut Run) -> serde_json::Result<()>;

    /// The host's answer to [`Run::ask`].
    fn answer(&mut self, _id: u32, _answer: Answer, _run: &mut Run) {}

    /// Acts on the adapter's own deadlines, and gives the next one.
    fn tick(&mut self, _now: Instant, _run: &mut Run) -> Option<Instant> {
        None
    }

    /// The run is about to be ended early. True if the CLI was asked for a last report, which is worth a short wait.
    fn interrupt(&mut self, _run: &mut Run) -> bool {
        false
    }

    /// The CLI exited before [`Run::conclude`]. Unless this concludes the run, it fails as `cli`.
    fn exited(&mut self, _stderr: &str, _run: &mut Run) {}
}
