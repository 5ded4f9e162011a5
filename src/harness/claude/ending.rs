//! Reads how a run ended. No message made here quotes the CLI, whose words may hold the prompt or the model's text.

use serde_json::Value;

use super::{UPDATE_ADVICE, text};
use crate::error::FailureKind;
use crate::harness::result::Usage;
use crate::harness::run::Run;

pub const NO_SANDBOX: &str = "claude's sandbox is unavailable. On Linux it needs bubblewrap and socat";
const UNKNOWN_SESSION: &str = "claude has no saved session with the id given as resume";
const BROKEN_SCHEMA: &str = "the model gave no answer that matches the schema";

/// Takes in the final result line. Its cost and `modelUsage` are totals that include subagents, unlike its `usage`.
pub fn record(line: Value, api_error: Option<&str>, rejected_answer: bool, run: &mut Run) {
    let result = &mut run.result;
    result.subtype = line["subtype"].as_str().map(str::to_owned);
    result.cost_usd = line["total_cost_usd"].as_f64();
    result.turns = line["num_turns"].as_u64();
    result.session_id = line["session_id"].as_str().map(str::to_owned).or(result.session_id.take());
    if line["result"].is_string() {
        result.result = text(&line["result"]);
    }
    if let Some(models) = line["modelUsage"].as_object() {
        let total =
            |field: &str| models.values().filter_map(|usage| usage[field].as_u64()).fold(0, u64::saturating_add);
        result.usage = Some(Usage {
            input_tokens: total("inputTokens"),
            output_tokens: total("outputTokens"),
            cache_read_tokens: total("cacheReadInputTokens"),
            cache_write_tokens: total("cacheCreationInputTokens"),
        });
        result.models = models.keys().cloned().collect();
        result.provider_native_usage = Some(line["modelUsage"].clone());
    }
    if let Some((kind, message)) = failure(&line, api_error) {
        result.fail(kind, message);
    } else if let Some(answer) = line.get("structured_output").filter(|answer| !answer.is_null()) {
        run.set_portable_output(answer.clone());
    } else if rejected_answer {
        result.fail(FailureKind::InvalidOutput, BROKEN_SCHEMA);
    }
    run.result.raw = line;
}

fn failure(line: &Value, api_error: Option<&str>) -> Option<(FailureKind, String)> {
    let says = |field: &str, start: &str| {
        line.pointer(field).and_then(Value::as_str).is_some_and(|text| text.starts_with(start))
    };
    let (kind, message) = match line["subtype"].as_str().unwrap_or_default() {
        "success" if line["is_error"] != true => return None,
        "error_max_turns" => (FailureKind::MaxTurns, "the run reached maxTurns"),
        "error_max_budget_usd" => (FailureKind::MaxBudget, "the run passed maxBudgetUsd"),
        "error_max_structured_output_retries" => (FailureKind::InvalidOutput, BROKEN_SCHEMA),
        _ if line["stop_reason"] == "refusal" => (FailureKind::Refusal, "the model refused the request"),
        _ if says("/terminal_reason", "aborted") => (FailureKind::Aborted, "claude was interrupted"),
        _ if says("/result", "Not logged in") => {
            (FailureKind::Auth, "claude is not logged in. Run `claude auth login`")
        }
        _ if says("/result", "Prompt is too long") => {
            (FailureKind::Api, "the conversation is too long for the model's context window")
        }
        _ if says("/errors/0", "No conversation found") => (FailureKind::Cli, UNKNOWN_SESSION),
        _ if says("/errors/0", "Sandbox required") => (FailureKind::Cli, NO_SANDBOX),
        "success" => return Some(api_failure(line["api_error_status"].as_u64(), api_error)),
        _ => (FailureKind::Cli, "claude failed during the run"),
    };
    Some((kind, message.to_owned()))
}

pub fn api_failure(status: Option<u64>, api_error: Option<&str>) -> (FailureKind, String) {
    let (kind, what) = match (status, api_error) {
        (Some(401 | 403), _) | (None, Some("authentication_failed" | "oauth_org_not_allowed")) => {
            (FailureKind::Auth, "the API did not accept claude's login or key")
        }
        (Some(429), _) | (None, Some("rate_limit")) => {
            (FailureKind::RateLimit, "the account is at its rate or usage limit")
        }
        (_, Some("model_not_found")) => (FailureKind::Api, "the API does not offer this model"),
        (_, Some("billing_error")) => {
            (FailureKind::Api, "the API refused the request because of the account's billing")
        }
        _ => (FailureKind::Api, "the request to the API failed"),
    };
    (kind, status.map_or(what.to_owned(), |status| format!("{what} (HTTP {status})")))
}

/// Why the CLI exited before it was given the prompt, if its stderr shows a known cause.
pub fn explain_exit(stderr: &str) -> Option<String> {
    if let Some((_, rest)) = stderr.split_once("unknown option '") {
        let flag: String = rest.chars().take_while(|c| c.is_ascii_alphabetic() || *c == '-').collect();
        return Some(format!("this version of claude is too old: it does not know {flag}. {UPDATE_ADVICE}"));
    }
    let known = [("No conversation found", UNKNOWN_SESSION), ("sandbox required", NO_SANDBOX)];
    known.into_iter().find(|(sign, _)| stderr.contains(sign)).map(|(_, message)| message.to_owned())
}
