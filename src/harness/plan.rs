//! A run's options, checked. Whatever can be refused is refused here, before anything starts.

use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;
use serde::Deserialize;

use super::adapter::{Capabilities, Support};
use super::cli::{self, Cli, Host};
use super::events::Origin;
use super::invalid;
use super::message::check_text;
use super::options::{HarnessConfig, McpTransport, RunOptions, SettingsMode};
use super::schema::Schema;
use crate::confinement::Level;
use crate::error::Result;
use crate::policy::{Policy, PolicyOptions, ToolIntent};

const HOUR_MS: f64 = 3_600_000.0;
const DEFAULT_IDLE_MS: f64 = 600_000.0;
const DEFAULT_CAN_USE_TOOL_MS: f64 = 60_000.0;
/// Longer than any run, and short enough to add to a clock.
const LONGEST_MS: f64 = 24.0 * 3650.0 * HOUR_MS;

/// The MCP server that holds the in-process tools.
pub const HOST_SERVER: &str = "host";

/// The function that the caller used, as far as that matters here.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub kind: SessionKind,
    /// The output schema's library has a parser of its own, such as zod's with its refinements.
    pub parses_output: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum SessionKind {
    /// One turn, whose message comes with the options.
    Run,
    /// The same, and its events can be iterated.
    Stream,
    /// One turn, whose message comes later.
    Prepared,
    /// Any number of turns.
    Open,
}

impl SessionKind {
    pub fn starts_with_message(self) -> bool {
        matches!(self, Self::Run | Self::Stream)
    }
}

pub struct Plan {
    pub cli: Cli,
    pub options: RunOptions,
    pub kind: SessionKind,
    pub parses_output: bool,
    pub wants_events: bool,
    /// `agentRun`, whose failures are errors.
    pub is_read_only_preset: bool,
    pub host: Host,
    /// Replaces the CLI's system prompt, unless it is empty.
    pub system_blocks: Vec<String>,
    /// Follows the system prompt.
    pub appended_system: Vec<String>,
    /// What shell commands are held to.
    pub level: Level,
    /// The environment of shell commands and of git. It holds none of the CLI's credentials.
    pub command_env: IndexMap<String, String>,
    pub state_home: Option<PathBuf>,
    /// The main agent's. Its `cwd` is the real path of the work folder.
    pub policy: Policy,
    pub subagent_policies: IndexMap<String, Policy>,
    pub schema: Option<Schema>,
    /// The input schemas of `options.tools`, by tool name.
    pub tool_schemas: IndexMap<String, Schema>,
    pub timeout: Duration,
    pub idle_timeout: Duration,
    pub can_use_tool_timeout: Duration,
    pub log_path: Option<PathBuf>,
}

impl Plan {
    pub fn new(config: &HarnessConfig, mut options: RunOptions, entry: Entry, host: &Host) -> Result<Self> {
        check_supported(config, &options)?;
        check_words(&options)?;
        check_extensions(&options)?;
        let env = cli::environment(config, account(config, &options, host)?, host)?;
        let reads_through_shell = config.provider.provider().reads_through_shell;
        let level = confinement_level(&options, reads_through_shell);
        if reads_through_shell {
            let subagents = options.subagents.iter_mut().flatten().map(|(_, spec)| &mut spec.tool_intents);
            subagents.chain([&mut options.tool_intents]).for_each(add_shell_for_reading);
        }

        let source_paths = options.source.iter().flat_map(|source| source.paths.iter().flatten());
        let policy_options = PolicyOptions {
            cwd: host.resolve(&options.cwd, "options.cwd")?,
            tool_intents: options.tool_intents.clone(),
            write_scope: options.write_scope.clone(),
            read_paths: Some(options.read_paths.iter().flatten().chain(source_paths).map(PathBuf::from).collect()),
            deny_read: options.deny_read.clone(),
            allow_commands: options.allow_commands.clone(),
            allow_read: options.allow_read.clone(),
            write_paths: options.write_paths.as_ref().map(|paths| paths.iter().map(PathBuf::from).collect()),
        };
        let mut policy = Policy::new(policy_options, env.get("HOME").map(AsRef::as_ref))?;
        if level.confine_reads {
            policy = policy.with_hidden_secrets();
        }
        if options.mcp_servers.as_ref().is_some_and(|servers| servers.contains_key(HOST_SERVER))
            && (has_any(&options.tools) || policy.has_file_tools())
        {
            return Err(invalid("options.mcpServers.host", "this name is taken by the server of the in-process tools"));
        }
        let subagent_policies = (options.subagents.iter().flatten())
            .map(|(role, spec)| {
                let name = format!("options.subagents.{role}.toolIntents");
                Ok((role.clone(), policy.narrowed(&spec.tool_intents, &name)?))
            })
            .collect::<Result<_>>()?;

        let schema =
            options.output_schema.as_ref().map(|text| Schema::parse(text, "options.outputSchema")).transpose()?;
        let tool_schemas = tool_schemas(&options)?;
        let prompt = options.prompt.take().unwrap_or_default();
        let written = |blocks: Option<Vec<String>>| {
            blocks.into_iter().flatten().filter(|block| !block.trim().is_empty()).collect()
        };
        let timeout = duration(options.timeout_ms.unwrap_or(HOUR_MS), "options.timeoutMs")?;
        let idle_timeout = duration(options.idle_timeout_ms.unwrap_or(DEFAULT_IDLE_MS), "options.idleTimeoutMs")?;
        let can_use_tool_ms = options.can_use_tool_timeout_ms.unwrap_or(DEFAULT_CAN_USE_TOOL_MS);
        let can_use_tool_timeout = duration(can_use_tool_ms, "options.canUseToolTimeoutMs")?;
        let log_path = options.log_path.as_ref().map(|path| host.resolve(path, "options.logPath")).transpose()?;

        // Last, so that a bad option is named even where there is no CLI.
        let cli = Cli::find(config, env, host)?;
        Ok(Self {
            kind: entry.kind,
            parses_output: entry.parses_output,
            wants_events: options.on_event.is_some() || matches!(entry.kind, SessionKind::Stream | SessionKind::Open),
            is_read_only_preset: false,
            host: host.clone(),
            system_blocks: written(prompt.system_blocks),
            appended_system: written(prompt.append_system),
            level,
            command_env: cli.command_environment(host),
            state_home: host.state_home(&cli),
            policy,
            subagent_policies,
            schema,
            tool_schemas,
            timeout,
            idle_timeout,
            can_use_tool_timeout,
            log_path,
            options,
            cli,
        })
    }

    pub fn capabilities(&self) -> Capabilities {
        self.cli.name.provider().capabilities
    }

    /// Whether the CLI keeps a transcript. A resumed session is kept unless the caller says otherwise.
    pub fn keeps_session(&self) -> bool {
        self.options.persist_session.unwrap_or(self.options.resume.is_some())
    }

    pub fn forks(&self) -> bool {
        self.options.fork == Some(true)
    }

    pub fn has_shell(&self) -> bool {
        self.policy.has(ToolIntent::ReadOnlyShell)
    }

    /// Whether the user's and the project's own settings, hooks and start-up files are loaded.
    pub fn trusts_settings(&self) -> bool {
        self.options.settings_mode == Some(SettingsMode::UserProjectLocal)
    }

    /// Whether the CLI may still write as it exits: its transcript, or what a user's hook does.
    pub fn needs_clean_exit(&self) -> bool {
        self.keeps_session() || self.trusts_settings()
    }

    /// Whether `name` is one of our tools that delete and move files. A caller's tool of that name takes its place.
    pub fn has_file_tool(&self, name: &str) -> bool {
        matches!(name, "delete_file" | "move_file")
            && self.policy.has_file_tools()
            && !self.tool_schemas.contains_key(name)
    }

    /// The policy of the agent that made a call. `None` for a subagent that is not part of the run.
    pub fn policy_of(&self, origin: &Origin) -> Option<&Policy> {
        match &origin.subagent {
            Some(role) => self.subagent_policies.get(role),
            None => Some(&self.policy),
        }
    }

    /// Tells every policy where the commands' `$TMPDIR` is.
    pub fn use_temp_folder(&mut self, folder: &Path) {
        for policy in self.subagent_policies.values_mut().chain([&mut self.policy]) {
            *policy = policy.clone().with_temp_folder(folder);
        }
    }
}

fn confinement_level(options: &RunOptions, is_always_sandboxed: bool) -> Level {
    let is_sandboxed = is_always_sandboxed || options.sandbox == Some(true);
    Level {
        confine_writes: is_sandboxed || options.sandbox != Some(false),
        confine_reads: !options.unconfined_reads.unwrap_or(!is_sandboxed),
        network: options.network.unwrap_or(!is_sandboxed),
        protect_caches: is_sandboxed,
    }
}

fn add_shell_for_reading(intents: &mut Vec<ToolIntent>) {
    if intents.contains(&ToolIntent::ReadRepo) || intents.contains(&ToolIntent::SearchRepo) {
        intents.push(ToolIntent::ReadOnlyShell);
    }
}

fn duration(milliseconds: f64, name: &str) -> Result<Duration> {
    if milliseconds > 0.0 {
        Ok(Duration::from_secs_f64(milliseconds.min(LONGEST_MS) / 1000.0))
    } else {
        Err(invalid(name, "expected a number of milliseconds above 0"))
    }
}

fn has_any<T>(items: &Option<impl AsRef<[T]>>) -> bool {
    items.as_ref().is_some_and(|items| !items.as_ref().is_empty())
}

fn has_entries<T>(map: &Option<IndexMap<String, T>>) -> bool {
    map.as_ref().is_some_and(|map| !map.is_empty())
}

fn check_supported(config: &HarnessConfig, options: &RunOptions) -> Result<()> {
    let provider = config.provider.provider();
    let (can, program) = (provider.capabilities, provider.program);
    let needs = [
        ("denyRead", has_any(&options.deny_read), can.deny_read),
        ("writeScope", options.write_scope.is_some(), can.write_scope),
        ("canUseTool", options.can_use_tool.is_some(), can.can_use_tool),
        ("subagents", has_entries(&options.subagents), can.subagents),
        ("mcpServers", has_entries(&options.mcp_servers), can.mcp_servers),
        ("tools", has_any(&options.tools), can.tools),
        ("skills", has_any(&options.skills), can.skills),
        ("sandbox", options.sandbox == Some(true), can.sandbox),
        ("outputSchema", options.output_schema.is_some(), can.output_schema),
        ("persistSession", options.persist_session == Some(true), can.resume),
        ("resume", options.resume.is_some(), can.resume),
        ("maxTurns", options.max_turns.is_some(), can.max_turns),
        ("maxBudgetUsd", options.max_budget_usd.is_some(), can.max_budget_usd),
        ("maxRetries", options.max_retries.is_some(), can.max_retries),
        ("fallbackModel", options.fallback_model.is_some(), can.fallback_model),
        ("limits", options.limits.is_some(), can.limits),
    ];
    if let Some((name, ..)) = needs.iter().find(|(_, is_given, support)| *is_given && *support == Support::None) {
        return Err(invalid(&format!("options.{name}"), format!("{program} cannot enforce it")));
    }
    Ok(())
}

/// Checks what goes on the command line.
fn check_words(options: &RunOptions) -> Result<()> {
    let is_word = |text: &str| {
        (1..=2048).contains(&text.len()) && !text.starts_with('-') && text.bytes().all(|byte| byte.is_ascii_graphic())
    };
    for (name, model) in [("options.model", &options.model), ("options.fallbackModel", &options.fallback_model)] {
        if model.as_deref().is_some_and(|model| !is_word(model)) {
            return Err(invalid(name, "expected a model id or alias"));
        }
    }
    if options.fallback_model.is_some() && options.fallback_model == options.model {
        return Err(invalid("options.fallbackModel", "must differ from model"));
    }
    if options.fork == Some(true) && options.resume.is_none() {
        return Err(invalid("options.fork", "needs resume"));
    }
    if options.resume.as_deref().is_some_and(|id| !is_name(id) || id.starts_with('-')) {
        return Err(invalid("options.resume", "expected a session id"));
    }
    if options.max_budget_usd.is_some_and(|usd| !(usd > 0.0 && usd.is_finite())) {
        return Err(invalid("options.maxBudgetUsd", "expected a finite number above 0"));
    }
    Ok(())
}

fn is_name(text: &str) -> bool {
    (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

fn check_name(text: &str, option: &str) -> Result<()> {
    if is_name(text) {
        return Ok(());
    }
    Err(invalid(option, "a name has 1 to 64 letters, digits, hyphens or underscores"))
}

/// Checks subagents, MCP servers and in-process tools.
fn check_extensions(options: &RunOptions) -> Result<()> {
    for (option, is_given, intent, word) in [
        ("options.subagents", has_entries(&options.subagents), ToolIntent::Subagents, "subagents"),
        ("options.mcpServers", has_entries(&options.mcp_servers), ToolIntent::Mcp, "mcp"),
        ("options.tools", has_any(&options.tools), ToolIntent::Mcp, "mcp"),
    ] {
        if is_given && !options.tool_intents.contains(&intent) {
            return Err(invalid(option, format!("needs \"{word}\" in toolIntents")));
        }
    }
    for (role, spec) in options.subagents.iter().flatten() {
        check_name(role, "options.subagents")?;
        check_text(&spec.description, &format!("options.subagents.{role}.description"))?;
        check_text(&spec.prompt, &format!("options.subagents.{role}.prompt"))?;
    }
    for (name, server) in options.mcp_servers.iter().flatten() {
        check_name(name, "options.mcpServers")?;
        let option = format!("options.mcpServers.{name}");
        let is_local = server.transport.map_or(server.command.is_some(), |transport| transport == McpTransport::Stdio);
        if server.command.is_some() != is_local || server.url.is_some() == is_local {
            return Err(invalid(&option, "expected a command (stdio) or a url (http, sse)"));
        }
    }
    Ok(())
}

fn tool_schemas(options: &RunOptions) -> Result<IndexMap<String, Schema>> {
    let mut schemas = IndexMap::new();
    for (index, tool) in options.tools.iter().flatten().enumerate() {
        let option = format!("options.tools[{index}]");
        check_name(&tool.name, &format!("{option}.name"))?;
        let schema = Schema::parse(&tool.input_schema, &format!("{option}.inputSchema"))?;
        if schemas.insert(tool.name.clone(), schema).is_some() {
            return Err(invalid(&format!("{option}.name"), "another tool has this name"));
        }
    }
    Ok(schemas)
}

/// The config folder that `limits` picks.
fn account(config: &HarnessConfig, options: &RunOptions, host: &Host) -> Result<Option<PathBuf>> {
    let Some(limits) = &options.limits else { return Ok(None) };
    let key_variable = config.provider.provider().api_key_variable;
    if config.api_key.is_some() || config.env.as_ref().is_some_and(|env| env.contains_key(key_variable)) {
        return Err(invalid("options.limits", "cannot be enforced with an apiKey, which yields no readings"));
    }
    if limits.ceiling_five_hour.is_nan() || limits.reserve_seven_day.is_nan() {
        return Err(invalid("options.limits", "ceiling_five_hour and reserve_seven_day must be numbers"));
    }
    host.resolve(&limits.config_dir, "options.limits.config_dir").map(Some)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn level(sandbox: Option<bool>, network: Option<bool>, is_always_sandboxed: bool) -> [bool; 3] {
        let level = confinement_level(&RunOptions { sandbox, network, ..RunOptions::default() }, is_always_sandboxed);
        [level.confine_writes, level.confine_reads, level.network]
    }

    #[test]
    fn by_default_only_writes_are_confined() {
        assert_eq!(level(None, None, false), [true, false, true]);
        assert_eq!(level(Some(false), None, false), [false, false, true]);
    }

    #[test]
    fn network_changes_its_own_row_alone() {
        assert_eq!(level(Some(true), None, false), [true, true, false]);
        assert_eq!(level(Some(true), Some(true), false), [true, true, true]);
        assert_eq!(level(None, Some(false), false), [true, false, false]);
    }

    #[test]
    fn a_provider_that_is_always_sandboxed_stays_so() {
        assert_eq!(level(Some(false), None, true), [true, true, false]);
    }
}
