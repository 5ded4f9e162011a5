//! Codex, driven over `codex app-server`.
//!
//! Codex's own sandbox is off. Two checks hold each call instead. A hook asks us first (`hook`), and we refuse with a
//! reason, or turn a command into one for our launcher. Codex then asks for approval of what it is about to do, and we
//! give that only for what the hook was told (`calls`). So a hook that is skipped or broken runs nothing.

mod adapter;
mod calls;
mod databases;
mod failure;
mod handshake;
mod home;
mod hook;
mod instructions;
mod launch;
mod meter;
mod patch;
mod protocol;
mod ripgrep;
mod rpc;
mod settings;
mod strict;
mod tools;
mod transcript;
mod turn;

use super::adapter::{Capabilities, Provider, Support};

pub static PROVIDER: Provider = Provider {
    program: "codex",
    install_command: "npm install --global @openai/codex",
    oldest_version: "0.160.0",
    config_variable: "CODEX_HOME",
    default_config_folder: ".codex",
    api_key_variable: "CODEX_API_KEY",
    login_variables: &[],
    other_credential_variables: &["OPENAI_API_KEY", "CODEX_ACCESS_TOKEN"],
    setting_variables: &[],
    reads_through_shell: true,
    capabilities: Capabilities {
        streaming: Support::Native,
        tool_input_streaming: Support::None,
        tool_policy: Support::Native,
        confined_reads: Support::Native,
        deny_read: Support::Native,
        write_scope: Support::Native,
        can_use_tool: Support::Native,
        subagents: Support::Emulated,
        mcp_servers: Support::Native,
        tools: Support::Native,
        skills: Support::None,
        sandbox: Support::Native,
        output_schema: Support::Native,
        resume: Support::Native,
        max_turns: Support::Emulated,
        max_budget_usd: Support::None,
        max_retries: Support::Emulated,
        fallback_model: Support::None,
        limits: Support::Native,
        pdf_attachments: Support::None,
        cost: Support::None,
        usage: Support::Native,
    },
    login_args: &["login", "status"],
    auth_method,
    launch: launch::launch,
};

/// The CLI's own line goes on to show part of the key, so it is not passed on.
fn auth_method(succeeded: bool, stdout: &str, stderr: &str) -> Option<String> {
    let says = |words: &str| stdout.contains(words) || stderr.contains(words);
    let known = [("using ChatGPT", "chatgpt"), ("API key", "api_key")];
    succeeded.then(|| known.iter().find(|(words, _)| says(words)).map_or("other", |(_, name)| name).to_owned())
}
