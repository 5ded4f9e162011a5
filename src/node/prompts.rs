//! Bindings for `prompts`.
