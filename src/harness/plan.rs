//! A run's options, checked. Whatever can be refused is refused here, before anything starts.

use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;

use super::adapter::{Capabilities, Support};
use super::cli::{self, Cli, Host};
use super::invalid;
use super::options::{HarnessConfig, McpTransport, RunOptions};
use super::schema::Schema;
use crate::error::Result;
use crate::policy::{Policy, PolicyOptions, ToolIntent};

const HOUR_MS: f64 = 3_600_000.0;
const DEFAULT_IDLE_MS: f64 = 600_000.0;
const DEFAULT_CAN_USE_TOOL_MS: f64 = 60_000.0;
/// Longer than any run, and short enough to add to a clock.
const LONGEST_MS: f64 = 24.0 * 3650.0 * HOUR_MS;
const MAX_PROMPT_BYTES: usize = 16 << 20;

/// The MCP server that holds the caller's in-process tools.
pub const HOST_SERVER: &str = "host";

pub struct Plan {
    pub cli: Cli,
    pub options: RunOptions,
    pub system_blocks: Vec<String>,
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
    pub fn new(config: &HarnessConfig, mut options: RunOptions, host: &Host) -> Result<Self> {
        check_supported(config, &options)?;
        check_words(&options)?;
        check_extensions(&options)?;
        let env = cli::environment(config, account(config, &options, host)?, host)?;

        let source_paths = options.source.iter().flat_map(|source| source.paths.iter().flatten());
        let policy_options = PolicyOptions {
            cwd: host.resolve(&options.cwd, "options.cwd")?,
            tool_intents: options.tool_intents.clone(),
            write_scope: options.write_scope.clone(),
            read_paths: Some(options.read_paths.iter().flatten().chain(source_paths).map(PathBuf::from).collect()),
            deny_read: options.deny_read.clone(),
            allow_commands: options.allow_commands.clone(),
            ..PolicyOptions::default()
        };
        let policy = Policy::new(policy_options, env.get("HOME").map(AsRef::as_ref))?;
        let subagent_policies = (options.subagents.iter().flatten())
            .map(|(role, spec)| {
                let name = format!("options.subagents.{role}.toolIntents");
                Ok((role.clone(), policy.narrowed(&spec.tool_intents, &name)?))
            })
            .collect::<Result<_>>()?;

        Ok(Self {
            system_blocks: options.prompt.take().and_then(|prompt| prompt.system_blocks).unwrap_or_default(),
            policy,
            subagent_policies,
            schema: options
                .output_schema
                .as_ref()
                .map(|text| Schema::parse(text, "options.outputSchema"))
                .transpose()?,
            tool_schemas: tool_schemas(&options)?,
            timeout: duration(options.timeout_ms.unwrap_or(HOUR_MS), "options.timeoutMs")?,
            idle_timeout: duration(options.idle_timeout_ms.unwrap_or(DEFAULT_IDLE_MS), "options.idleTimeoutMs")?,
            can_use_tool_timeout: duration(
                options.can_use_tool_timeout_ms.unwrap_or(DEFAULT_CAN_USE_TOOL_MS),
                "options.canUseToolTimeoutMs",
            )?,
            log_path: options.log_path.as_ref().map(|path| host.resolve(path, "options.logPath")).transpose()?,
            options,
            cli: Cli::find(config, env, host)?,
        })
    }

    pub fn capabilities(&self) -> Capabilities {
        self.cli.name.provider().capabilities
    }

    /// Whether the CLI keeps a transcript. A resumed session is kept unless the caller says otherwise.
    pub fn keeps_session(&self) -> bool {
        self.options.persist_session.unwrap_or(self.options.resume.is_some())
    }
}

pub fn check_prompt(text: &str, name: &str) -> Result<()> {
    if text.len() > MAX_PROMPT_BYTES {
        return Err(invalid(name, format!("larger than {} MiB", MAX_PROMPT_BYTES >> 20)));
    }
    if crate::text::trim(text).is_empty() {
        return Err(invalid(name, "is empty"));
    }
    Ok(())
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
    if options.model.as_deref().is_some_and(|model| !is_word(model)) {
        return Err(invalid("options.model", "expected a model id or alias"));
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
        check_prompt(&spec.description, &format!("options.subagents.{role}.description"))?;
        check_prompt(&spec.prompt, &format!("options.subagents.{role}.prompt"))?;
    }
    for (name, server) in options.mcp_servers.iter().flatten() {
        check_name(name, "options.mcpServers")?;
        let option = format!("options.mcpServers.{name}");
        if name == HOST_SERVER && has_any(&options.tools) {
            return Err(invalid(&option, "this name is taken by the server of `tools`"));
        }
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
