//! Bindings for `limits`.
