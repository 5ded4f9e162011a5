//! The client's own errors, each with the `code` that callers branch on.

use crate::agent_chat::call::CallError;
use crate::agent_chat::dispatch_error;
use crate::error::{Class, Error};
use crate::text::Text;

/// The broker's words for a name that is taken, and for one that nobody has.
pub const HELD_PHRASE: &str = "is held by a live agent; retire it or choose another";
pub const NO_AGENT_PHRASE: &str = "no agent named";

/// A code that the broker gave is kept.
fn with_code(error: Error, code: &str) -> Error {
    if error.fields.iter().any(|(field, _)| *field == "code") { error } else { error.with("code", code) }
}

pub fn name_held(name: &Text) -> Error {
    with_code(dispatch_error(format!("the name \"{name}\" {HELD_PHRASE}")), "name_held")
}

pub fn name_held_by_another_job(name: &Text) -> Error {
    let error = name_held(name);
    Error { message: format!("{error}: it has another profile or folder"), ..error }
}

pub fn no_such_agent(name: &Text) -> Error {
    with_code(dispatch_error(format!("{NO_AGENT_PHRASE} \"{name}\"")), "no_such_agent")
}

pub fn not_ready(name: &Text, state: &str) -> Error {
    let error = dispatch_error(format!("nothing was sent, as \"{name}\" is still {state}"));
    with_code(error, "not_ready").with("retryable", true)
}

pub fn roster_unreadable(failure: CallError) -> Error {
    if failure.is_broker_down() { failure.into() } else { with_code(failure.into(), "roster_unreadable") }
}

/// A roster read that timed out before a change must not be taken for the change's own unknown outcome.
pub fn nothing_sent(error: Error) -> Error {
    if error.class != Class::DispatchTimeoutError {
        return error;
    }
    let message = format!("nothing was sent, as the roster could not be read: {error}");
    Error { class: Class::DispatchError, message, ..error }.with("retryable", true)
}

/// The error for a change that failed. The broker may see what the roster did not yet show, and the code is the same.
pub fn change_failed(failure: CallError) -> Error {
    if failure.is_refusal_with(&[HELD_PHRASE]) {
        with_code(failure.into(), "name_held")
    } else if failure.is_refusal_with(&[NO_AGENT_PHRASE]) {
        with_code(failure.into(), "no_such_agent")
    } else {
        failure.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_that_timed_out_before_a_change_is_no_unknown_outcome() {
        let error = nothing_sent(roster_unreadable(Class::DispatchTimeoutError.error("late").into()));
        assert_eq!(error.class, Class::DispatchError);
        assert_eq!(error.fields, [("code", "roster_unreadable".into()), ("retryable", true.into())]);
    }

    #[test]
    fn an_outage_is_not_an_unreadable_roster() {
        assert_eq!(roster_unreadable(Class::BrokerUnavailableError.error("").into()).fields, []);
    }
}
