//! Runs on Claude Code and Codex.
//!
//! [`options`] become a checked [`plan`], which a provider's [`adapter`] turns into a command line. The [`driver`] runs
//! it on a thread of its own and talks to JavaScript through a [`mailbox`]. [`read_only`] is a preset of all this.

pub mod adapter;
pub mod claude;
pub mod cli;
pub mod codex;
pub mod driver;
pub mod events;
mod lines;
mod log;
pub mod mailbox;
pub mod options;
pub mod plan;
pub mod prompts;
mod providers;
pub mod read_only;
pub mod result;
pub mod run;
pub mod schema;
pub mod status;
mod workspace;

use std::fmt::Display;

use crate::error::{Class, Error};

/// Refuses an argument or option before anything starts.
pub fn invalid(name: &str, cause: impl Display) -> Error {
    Class::AgentInvalidArgumentError.error(format!("invalid {name}: {cause}"))
}
