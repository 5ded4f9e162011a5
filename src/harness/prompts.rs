//! Layering prompt modules into a prompt.
