//! Bindings for `brief`.
