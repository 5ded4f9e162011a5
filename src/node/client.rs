//! Bindings for `client`.
