//! A turn's result, in the form that its entry promises.

use serde::Serialize;

use super::plan::Plan;
use super::read_only::{self, AgentRunReport};
use super::result::RunResult;
use crate::error::Error;

/// How a turn's promise settles: it rejects with `error` if there is one. A turn that was refused has no `result`.
#[derive(Default, Serialize)]
pub struct Outcome {
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Box<RunResult>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    report: Option<AgentRunReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Error>,
}

impl Outcome {
    pub fn refused(error: Error) -> Self {
        Self { error: Some(error), ..Self::default() }
    }

    pub fn of(result: RunResult, plan: &Plan) -> Self {
        let (report, error) = match plan.is_read_only_preset.then(|| read_only::report(&result, plan)) {
            Some(Ok(report)) => (Some(report), None),
            Some(Err(error)) => (None, Some(error)),
            None => (None, None),
        };
        Self { result: Some(Box::new(result)), report, error }
    }
}
