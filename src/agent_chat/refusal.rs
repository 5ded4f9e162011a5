//! Reads a non-zero exit: did the broker get the request, and might it have acted?

use super::dispatch_error;
use super::names::Pattern;
use crate::error::{Class, Error};
use crate::process::Output;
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

/// `verb` is the verb as messages name it. Callers parse these messages, so nothing is added after the CLI's words.
pub fn explain(verb: &str, output: &Output) -> Error {
    let (out, err) = (trim(&output.stdout), trim(&output.stderr));
    let (out_first, err_first) = (if out.is_empty() { err } else { out }, if err.is_empty() { out } else { err });
    // Only a whole line of stderr counts: a refusal may quote these sentences.
    let said =
        |pattern: &Pattern| output.stderr.split(['\n', '\r', '\u{2028}', '\u{2029}']).any(|it| pattern.matches(it));
    let refused =
        |reason| format!("agent-chat refused {}: {reason}", if verb == "agent spawn" { "the spawn" } else { verb });

    if said(&REPLY_LOST) {
        Class::DispatchTimeoutError.error(refused(err))
    } else if output.status == EXIT_USAGE && matches!(verb, "ask" | "answers" | "dismiss") {
        dispatch_error(format!("agent-chat {verb} usage error: {err_first}"))
    } else if output.status == EXIT_UNAVAILABLE || said(&DOWN) {
        Class::BrokerUnavailableError.error(format!("agent-chat {verb} could not reach the broker: {err_first}"))
    } else if said(&NO_REPLY) {
        Class::DispatchTimeoutError.error(refused(err))
    } else if out_first.is_empty() {
        dispatch_error(format!("agent-chat {verb} exited {}", output.status))
    } else {
        with_code(dispatch_error(refused(out_first)), out_first)
    }
}

fn with_code(mut error: Error, reason: &str) -> Error {
    let last_line = reason.rsplit('\n').next().unwrap_or_default();
    let Some(found) = CODE.regex().captures(last_line.as_bytes()) else { return error };
    error = error.with("code", String::from_utf8_lossy(&found[1]));
    match found.get(2) {
        Some(retryable) => error.with("retryable", retryable.as_bytes() == b"true"),
        None => error,
    }
}
