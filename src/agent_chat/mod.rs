//! Drives the `agent-chat` CLI: builds its arguments, runs it, and reads what it says.

pub mod answers;
pub mod argv;
pub mod call;
pub mod client;
pub mod environment;
pub mod names;
pub mod options;
pub mod profile;
pub mod roster;
pub mod verbs;

mod json;
mod private_text;
mod refusal;

use crate::error::{Class, Error};

fn dispatch_error(message: impl Into<String>) -> Error {
    Class::DispatchError.error(message)
}
