//! Bindings for `harness`.
