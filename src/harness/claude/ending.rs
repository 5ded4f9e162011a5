//! Reads why a turn or the CLI failed. No message made here quotes the CLI, whose words may hold the prompt or the
//! model's text.

use super::protocol::{ApiError, ResultLine, StopReason};
use crate::error::FailureKind;
use crate::harness::cli;
use crate::harness::options::ProviderName;
use crate::harness::result::Failure;

const UNKNOWN_SESSION: &str = "claude has no saved session with the id given as resume";
pub const BROKEN_SCHEMA: &str = "the model gave no answer that matches the schema";

/// `api_error` is the CLI's name for the failure of the main agent's last request.
pub fn failure(line: &ResultLine, api_error: Option<ApiError>) -> Option<Failure> {
    if let Some(reason) = &line.startup_failure_reason {
        return Some(startup_failure(reason));
    }
    let starts = |text: Option<&String>, start: &str| text.is_some_and(|text| text.starts_with(start));
    let (kind, message) = match line.subtype.as_deref().unwrap_or_default() {
        "success" if !line.is_error => return None,
        "error_max_turns" => (FailureKind::MaxTurns, "the run reached maxTurns"),
        "error_max_budget_usd" => (FailureKind::MaxBudget, "the run passed maxBudgetUsd"),
        "error_max_structured_output_retries" => (FailureKind::InvalidOutput, BROKEN_SCHEMA),
        _ if line.stop_reason == Some(StopReason::Refusal) => (FailureKind::Refusal, "the model refused the request"),
        _ if starts(line.terminal_reason.as_ref(), "aborted") => (FailureKind::Aborted, "claude was interrupted"),
        _ if starts(line.result.as_ref(), "Not logged in") => {
            (FailureKind::Auth, "claude is not logged in. Run `claude auth login`")
        }
        _ if starts(line.result.as_ref(), "Prompt is too long") => {
            (FailureKind::Api, "the conversation is too long for the model's context window")
        }
        _ if starts(line.errors.first(), "No conversation found") => (FailureKind::Cli, UNKNOWN_SESSION),
        "success" => return Some(api_failure(line.api_error_status, api_error)),
        _ => (FailureKind::Cli, "claude failed during the run"),
    };
    Some(Failure::new(kind, message))
}

/// `reason` is one of the CLI's own codes.
fn startup_failure(reason: &str) -> Failure {
    let (kind, cause) = match reason {
        "resume_target_not_found" => return Failure::new(FailureKind::Cli, UNKNOWN_SESSION),
        "org_signin_ended" | "gateway_signin_required" => {
            (FailureKind::Auth, ": its sign-in has ended. Run `claude auth login`")
        }
        "org_pin_api_key_conflict"
        | "org_pin_mismatch"
        | "org_verify_failed"
        | "provider_not_allowed"
        | "gateway_access_denied" => (FailureKind::Auth, ": the organisation does not accept this login"),
        "consumer_terms_review_in_terminal" | "consumer_terms_accept_on_web" => {
            (FailureKind::Auth, ": the account has new terms to accept. Run `claude` once in a terminal")
        }
        "cli_version_too_old" => (FailureKind::Cli, ": it is too old. Run `claude update`"),
        "config_file_invalid" => (FailureKind::Cli, ": one of its config files is not valid JSON"),
        _ => (FailureKind::Cli, ""),
    };
    let code: String = reason.chars().take_while(|c| c.is_ascii_lowercase() || *c == '_').take(64).collect();
    Failure::new(kind, format!("claude did not start ({code}){cause}"))
}

pub fn api_failure(status: Option<u64>, api_error: Option<ApiError>) -> Failure {
    let (kind, what) = match (status, api_error) {
        (Some(401 | 403), _) | (None, Some(ApiError::AuthenticationFailed | ApiError::OauthOrgNotAllowed)) => {
            (FailureKind::Auth, "the API did not accept claude's login or key")
        }
        (Some(429), _) | (None, Some(ApiError::RateLimit)) => {
            (FailureKind::RateLimit, "the account is at its rate or usage limit")
        }
        (_, Some(ApiError::ModelNotFound)) => (FailureKind::Api, "the API does not offer this model"),
        (_, Some(ApiError::BillingError)) => {
            (FailureKind::Api, "the API refused the request because of the account's billing")
        }
        _ => (FailureKind::Api, "the request to the API failed"),
    };
    Failure::new(kind, status.map_or(what.to_owned(), |status| format!("{what} (HTTP {status})")))
}

/// Why the CLI exited before its handshake, if its stderr shows a known cause.
pub fn explain_exit(stderr: &str) -> Option<String> {
    if let Some((_, rest)) = stderr.split_once("unknown option '") {
        let flag: String = rest.chars().take_while(|c| c.is_ascii_alphabetic() || *c == '-').collect();
        return Some(cli::too_old(ProviderName::Claude, &format!("does not know {flag}")));
    }
    stderr.contains("No conversation found").then(|| UNKNOWN_SESSION.to_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn failure_of(line: Value) -> Option<Failure> {
        failure(&serde_json::from_value(line).unwrap(), None)
    }

    #[test]
    fn an_api_error_is_a_failure_although_its_subtype_is_success() {
        assert!(failure_of(json!({ "subtype": "success" })).is_none());
        let line = json!({ "subtype": "success", "is_error": true, "api_error_status": 429 });
        assert_eq!(failure_of(line).unwrap().kind, FailureKind::RateLimit);
    }

    #[test]
    fn an_ended_sign_in_is_an_auth_failure() {
        let line = json!({ "subtype": "error_during_execution", "startup_failure_reason": "org_signin_ended" });
        assert_eq!(failure_of(line).unwrap().kind, FailureKind::Auth);
    }

    #[test]
    fn a_start_up_failure_that_we_do_not_know_is_still_named() {
        let failure = failure_of(json!({ "startup_failure_reason": "proxy_invalid" })).unwrap();
        assert_eq!(failure.message, "claude did not start (proxy_invalid)");
    }

    #[test]
    fn an_unknown_flag_names_the_oldest_version() {
        let message = explain_exit("error: unknown option '--restricted'").unwrap();
        assert!(message.contains("--restricted") && message.contains(super::super::PROVIDER.oldest_version));
    }
}
