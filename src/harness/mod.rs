//! Sessions on Claude Code and Codex. A run is a session of one turn.
//!
//! [`options`] become a checked [`plan`], which a provider's [`adapter`] turns into a command line. The [`driver`] runs
//! it on a thread of its own, keeps its [`conversation`], and talks to JavaScript through a [`mailbox`].
//! [`read_only`] is a preset of all this.

pub mod adapter;
mod claude;
pub mod cli;
mod codex;
mod conversation;
pub mod driver;
pub mod events;
mod lines;
mod log;
pub mod mailbox;
pub mod message;
pub mod options;
mod outcome;
pub mod plan;
pub mod progress_line;
pub mod prompts;
mod providers;
pub mod read_only;
pub mod result;
mod safeguards;
pub mod schema;
mod session_lock;
pub mod status;
mod workspace;

use std::fmt::Display;

use serde::Serialize;
use serde_json::json;

use crate::error::{Class, Error, FailureKind};

/// Refuses an argument or option before anything starts.
pub fn invalid(name: &str, cause: impl Display) -> Error {
    Class::AgentInvalidArgumentError.error(format!("invalid {name}: {cause}"))
}

/// A failure outside any turn, which therefore has no result to go in.
pub fn failed(kind: FailureKind, message: impl Into<String>) -> Error {
    Class::AgentFailedError.error(message).with("kind", word(kind)).with("stderr", "")
}

/// The name by which callers and CLIs know a variant.
fn word(variant: impl Serialize) -> String {
    json!(variant).as_str().unwrap_or_default().to_owned()
}
