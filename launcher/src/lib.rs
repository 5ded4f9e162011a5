//! What the launcher shares with the addon.

pub mod redact;
pub mod relay;
