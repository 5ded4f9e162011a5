//! Codex.

use super::adapter::{Capabilities, Provider, Support};

pub static PROVIDER: Provider = Provider {
    program: "codex",
    install_command: "npm install --global @openai/codex",
    oldest_version: "0.160.0",
    default_config_folder: ".codex",
    other_credential_variables: &["OPENAI_API_KEY"],
    setting_variables: &[],
    reads_through_shell: true,
    config_variable: "CODEX_HOME",
    api_key_variable: "CODEX_API_KEY",
    login_variables: &[],
    capabilities: Capabilities {
        streaming: Support::None,
        tool_policy: Support::None,
        confined_reads: Support::Native,
        deny_read: Support::Emulated,
        write_scope: Support::Emulated,
        can_use_tool: Support::None,
        subagents: Support::Emulated,
        mcp_servers: Support::None,
        tools: Support::None,
        skills: Support::None,
        sandbox: Support::Native,
        output_schema: Support::Native,
        resume: Support::Native,
        max_turns: Support::None,
        max_budget_usd: Support::None,
        limits: Support::None,
        tool_input_streaming: Support::None,
        max_retries: Support::None,
        fallback_model: Support::None,
        pdf_attachments: Support::None,
        cost: Support::None,
        usage: Support::Native,
    },
    login_args: &["login", "status"],
    auth_method,
    launch: |_, _| Err(super::invalid("options.provider", "this build has no adapter for codex")),
};

/// The CLI's own line goes on to show part of the key, so it is not passed on.
fn auth_method(succeeded: bool, stdout: &str, stderr: &str) -> Option<String> {
    let says = |words: &str| stdout.contains(words) || stderr.contains(words);
    let known = [("using ChatGPT", "chatgpt"), ("API key", "api_key")];
    succeeded.then(|| known.iter().find(|(words, _)| says(words)).map_or("other", |(_, name)| name).to_owned())
}
