//! What the launcher shares with the addon.

pub mod protocol;
pub mod redact;
pub mod relay;
pub mod rules;
