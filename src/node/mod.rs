//! The Node binding: converts, calls the core, converts back.
//!
//! Every export is marked `catch_unwind`, because a panic that reaches Node aborts the host.

mod agent_chat;
mod brief;
mod channel;
mod client;
mod doctor;
mod exec;
mod harness;
mod job;
mod limits;
mod policy;
mod prompts;
mod read;
mod rows;
mod verbs;

use serde::Serialize;

use crate::error::Error;

/// Results cross as JSON text, so that JavaScript builds the objects in the caller's realm.
fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("results have string keys only")
}

/// The loader turns this message back into an instance of the class it names.
impl From<Error> for napi::Error {
    fn from(error: Error) -> Self {
        napi::Error::from_reason(to_json(&error))
    }
}
