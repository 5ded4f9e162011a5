//! Runs on Claude Code and Codex.

pub mod codex;
pub mod prompts;
