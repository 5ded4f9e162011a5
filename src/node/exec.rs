//! Bindings for `exec`.
