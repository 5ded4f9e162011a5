//! Reads a non-zero exit: did the broker get the request, and might it have acted?

use super::call::CallError;
use super::dispatch_error;
use super::names::Pattern;
use crate::error::{Class, Error};
use crate::process::ExecOutput;
use crate::text::trim;

const EXIT_USAGE: i32 = 2;
const EXIT_UNAVAILABLE: i32 = 69;

/// The request left the CLI and its reply was lost. These outrank the exit status, which for `ask` says "unavailable".
static REPLY_LOST: Pattern = Pattern::new(concat!(
    r"^(?:broker restarting: .* Delivery is unknown .*",
    r"|broker did not answer [a-z_]+_result: the broker may still .*",
    r"|the broker did not answer park; .*",
    r"|broker too old: it did not answer service_ask; .*)$",
));
static DOWN: Pattern = Pattern::new(concat!(
    r"^(?:could not reach or start the agent-chat broker",
    r"|broker restarting: .* was NOT sent; retry it within [0-9]+ s\.",
    r"|(?:Error: )?connect (?:ECONNREFUSED|ENOENT) .*\.sock",
    r"|broker unavailable: no broker is listening and AGENT_CHAT_NO_AUTOSTART=1 forbids starting one)$",
));
static NO_REPLY: Pattern = Pattern::new("^broker did not answer [a-z_]+_result$");
static CODE: Pattern = Pattern::new(r"^code: (\S+)(?: retryable: (true|false))?$");

/// The broker, or the CLI on its behalf, said no. Nothing was done.
#[derive(Debug)]
pub struct Refusal {
    verb: String,
    /// The CLI's own words.
    pub reason: String,
}

/// Callers parse this message, so nothing is added after the CLI's words.
fn refused(verb: &str, reason: &str) -> String {
    format!("agent-chat refused {}: {reason}", if verb == "agent spawn" { "the spawn" } else { verb })
}

impl From<Refusal> for Error {
    fn from(Refusal { verb, reason }: Refusal) -> Self {
        let error = dispatch_error(refused(&verb, &reason));
        let last_line = reason.rsplit('\n').next().unwrap_or_default();
        let Some(found) = CODE.regex().captures(last_line.as_bytes()) else { return error };
        let error = error.with("code", String::from_utf8_lossy(&found[1]));
        match found.get(2) {
            Some(retryable) => error.with("retryable", retryable.as_bytes() == b"true"),
            None => error,
        }
    }
}

/// `verb` is the verb as messages name it.
pub fn explain(verb: &str, output: &ExecOutput) -> CallError {
    let (out, err) = (trim(&output.stdout), trim(&output.stderr));
    let out_or_err = if out.is_empty() { err } else { out };
    let err_or_out = if err.is_empty() { out } else { err };
    // Only a whole line of stderr counts: a refusal may quote these sentences.
    let said =
        |pattern: &Pattern| output.stderr.split(['\n', '\r', '\u{2028}', '\u{2029}']).any(|it| pattern.matches(it));

    CallError::Other(if said(&REPLY_LOST) {
        Class::DispatchTimeoutError.error(refused(verb, err))
    } else if output.status == EXIT_USAGE && matches!(verb, "ask" | "answers" | "dismiss") {
        dispatch_error(format!("agent-chat {verb} usage error: {err_or_out}"))
    } else if output.status == EXIT_UNAVAILABLE || said(&DOWN) {
        Class::BrokerUnavailableError.error(format!("agent-chat {verb} could not reach the broker: {err_or_out}"))
    } else if said(&NO_REPLY) {
        Class::DispatchTimeoutError.error(refused(verb, err))
    } else if out_or_err.is_empty() {
        dispatch_error(format!("agent-chat {verb} exited {}", output.status))
    } else {
        return CallError::Refused(Refusal { verb: verb.into(), reason: out_or_err.into() });
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const BROKER_DOWN: &str = "could not reach or start the agent-chat broker";

    fn failure(verb: &str, stdout: &str, stderr: &str, status: i32) -> CallError {
        explain(verb, &ExecOutput { stdout: stdout.into(), stderr: stderr.into(), status })
    }

    #[test]
    fn the_down_line_counts_only_as_a_whole_line_of_stderr() {
        assert!(failure("send", "", &format!("warning\r\n{BROKER_DOWN}\r\n"), 1).is_broker_down());
        assert!(!failure("send", BROKER_DOWN, "", 1).is_broker_down());
        assert!(!failure("send", "", &format!("you wrote: {BROKER_DOWN}"), 1).is_broker_down());
    }

    #[test]
    fn a_lost_reply_outranks_the_status_that_means_unavailable() {
        let lost = failure("ask", "", "broker too old: it did not answer service_ask; it needs a restart", 69);
        assert_eq!(Error::from(lost).class, Class::DispatchTimeoutError);
    }

    #[test]
    fn a_code_on_the_last_line_becomes_fields() {
        let error =
            Error::from(failure("agent spawn", "Not spawned: busy\ncode: machine_hold retryable: true\n", "", 1));
        assert_eq!(error.fields, [("code", "machine_hold".into()), ("retryable", true.into())]);
        assert_eq!(Error::from(failure("agent spawn", "code: x\nNot spawned", "", 1)).fields, []);
    }

    #[test]
    fn a_phrase_counts_only_in_a_refusal() {
        assert!(failure("agent park", "no agent named a", "", 1).is_refusal_with(&["no agent named"]));
        assert!(!failure("agent park", "no agent named a", "", 69).is_refusal_with(&["no agent named"]));
    }
}
