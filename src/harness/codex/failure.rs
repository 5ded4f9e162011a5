//! Why a model request failed. Codex's own message may quote the request, so ours is in our own words.

use super::protocol::{ErrorInfo, ErrorName, TurnError};
use crate::error::FailureKind;

pub const NOT_LOGGED_IN: &str = "codex's login is missing or was refused: run `codex login`";
const RATE_LIMITED: &str = "the account is rate limited";
const REFUSED: &str = "the model refused the request";

impl TurnError {
    pub fn http_status(&self) -> Option<u16> {
        match &self.codex_error_info {
            Some(ErrorInfo::Http(stages)) => stages.values().find_map(|failure| failure.http_status_code),
            _ => None,
        }
    }

    pub fn explain(&self) -> (FailureKind, String) {
        let (kind, cause) = match (&self.codex_error_info, self.http_status()) {
            (Some(ErrorInfo::Named(name)), _) => by_name(*name),
            (_, Some(401 | 403)) => (FailureKind::Auth, NOT_LOGGED_IN),
            (_, Some(429)) => (FailureKind::RateLimit, RATE_LIMITED),
            _ => by_message(&self.message),
        };
        (kind, self.http_status().map_or(cause.to_owned(), |status| format!("{cause} (HTTP {status})")))
    }
}

fn by_name(name: ErrorName) -> (FailureKind, &'static str) {
    match name {
        ErrorName::Unauthorized => (FailureKind::Auth, NOT_LOGGED_IN),
        ErrorName::RateLimitExceeded => (FailureKind::RateLimit, RATE_LIMITED),
        ErrorName::UsageLimitExceeded
        | ErrorName::ApiKeySpendLimitExceeded
        | ErrorName::ProjectSpendLimitExceeded
        | ErrorName::OrganizationSpendLimitExceeded => {
            (FailureKind::RateLimit, "the account has reached a usage limit")
        }
        ErrorName::CyberPolicy | ErrorName::BioPolicy | ErrorName::MisalignmentPolicyViolation => {
            (FailureKind::Refusal, REFUSED)
        }
        ErrorName::ContextWindowExceeded => (FailureKind::Api, "the conversation is too long for the model"),
        ErrorName::ModelNotFound => (FailureKind::Api, "the API does not know this model"),
        ErrorName::ServerOverloaded | ErrorName::InternalServerError => {
            (FailureKind::Api, "the API is overloaded, or has failed")
        }
    }
}

/// Codex 0.177 has no name for these.
fn by_message(message: &str) -> (FailureKind, &'static str) {
    if ["usage policy", "content_filter"].iter().any(|phrase| message.contains(phrase)) {
        (FailureKind::Refusal, REFUSED)
    } else if message.contains("max_output_tokens") {
        (FailureKind::Api, "the answer was cut off at the model's limit on output tokens")
    } else {
        (FailureKind::Api, "the model request failed")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn explain(info: Value, message: &str) -> (FailureKind, String) {
        serde_json::from_value::<TurnError>(json!({ "message": message, "codexErrorInfo": info })).unwrap().explain()
    }

    #[test]
    fn a_status_counts_at_any_stage_of_the_request() {
        let failure = explain(json!({ "aNewStage": { "httpStatusCode": 429 } }), "");
        assert_eq!(failure, (FailureKind::RateLimit, format!("{RATE_LIMITED} (HTTP 429)")));
    }

    #[test]
    fn an_unknown_error_is_the_apis_and_is_not_quoted() {
        for info in [json!("aNewName"), json!({ "new": 1 }), json!(null)] {
            assert_eq!(explain(info, "the prompt"), (FailureKind::Api, "the model request failed".to_owned()));
        }
    }
}
