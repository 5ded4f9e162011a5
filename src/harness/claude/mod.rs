//! Claude Code, driven over its stream-json protocol.

mod adapter;
mod ending;
mod hooks;
mod host_tools;
mod instructions;
mod launch;
mod outgoing;
mod protocol;
mod readings;
mod responses;
mod rules;
mod saved_output;
mod subagents;

use self::protocol::AuthStatus;
use super::adapter::{Capabilities, Launch, Provider, Setup, Support};
use super::plan::Plan;
use crate::error::Result;

/// The tool through which the model gives a structured answer.
const ANSWER_TOOL: &str = "StructuredOutput";
/// Starts the CLI's name for each in-process tool.
const HOST_TOOL_PREFIX: &str = "mcp__host__";

pub static PROVIDER: Provider = Provider {
    program: "claude",
    install_command: "npm install --global @anthropic-ai/claude-code",
    oldest_version: "2.1.317",
    config_variable: "CLAUDE_CONFIG_DIR",
    default_config_folder: ".claude",
    api_key_variable: "ANTHROPIC_API_KEY",
    login_variables: &["CLAUDE_CODE_OAUTH_TOKEN"],
    other_credential_variables: &[
        "ANTHROPIC_AUTH_TOKEN",
        "ANTHROPIC_AWS_API_KEY",
        "ANTHROPIC_CUSTOM_HEADERS",
        "ANTHROPIC_FOUNDRY_API_KEY",
        "ANTHROPIC_IDENTITY_TOKEN",
        "AWS_BEARER_TOKEN_BEDROCK",
        "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE",
        "CLAUDE_CODE_OAUTH_REFRESH_TOKEN",
    ],
    setting_variables: &[
        "CLAUDE_CODE_CERT_STORE",
        "CLAUDE_CODE_CLIENT_CERT",
        "CLAUDE_CODE_CLIENT_KEY",
        "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        "DISABLE_AUTOUPDATER",
        "DISABLE_ERROR_REPORTING",
        "DISABLE_TELEMETRY",
    ],
    reads_through_shell: false,
    capabilities: Capabilities {
        streaming: Support::Native,
        tool_input_streaming: Support::Native,
        tool_policy: Support::Native,
        confined_reads: Support::Native,
        deny_read: Support::Native,
        write_scope: Support::Native,
        can_use_tool: Support::Native,
        subagents: Support::Native,
        mcp_servers: Support::Native,
        tools: Support::Native,
        skills: Support::Native,
        sandbox: Support::Native,
        output_schema: Support::Native,
        resume: Support::Native,
        max_turns: Support::Native,
        max_budget_usd: Support::Native,
        max_retries: Support::Native,
        fallback_model: Support::Native,
        limits: Support::Native,
        pdf_attachments: Support::Native,
        cost: Support::Native,
        usage: Support::Native,
    },
    login_args: &["--setting-sources=", "auth", "status", "--json"],
    auth_method: |_, stdout, _| {
        let status: AuthStatus = serde_json::from_str(stdout).ok()?;
        status.logged_in.then_some(status.auth_method)
    },
    launch,
};

fn launch<'plan>(plan: &'plan Plan, setup: &Setup) -> Result<Launch<'plan>> {
    launch::launch(plan, setup, Box::new(adapter::Claude::new(plan)))
}

/// The name by which the policy and events know a tool. Only our file tools differ, being MCP tools to the CLI.
fn tool_name(name: String, plan: &Plan) -> String {
    match name.strip_prefix(HOST_TOOL_PREFIX) {
        Some(short) if plan.has_file_tool(short) => short.to_owned(),
        _ => name,
    }
}
