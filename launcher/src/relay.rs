//! Carries a Codex hook's question to the host, and the answer back.
