//! The Codex adapter, over `codex exec --json`.
