//! Bindings for `policy`.
