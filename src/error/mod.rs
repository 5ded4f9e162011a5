//! Every error class, once. The JavaScript classes are generated from this list.

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure on its way to JavaScript, where it becomes an instance of `class` with `fields` set on it.
#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub class: Class,
    pub message: String,
    pub fields: Vec<(&'static str, Value)>,
}

impl Error {
    /// Adds a field. One named `cause` holds `{ message, code? }` and becomes an `Error` of its own.
    pub fn with(mut self, field: &'static str, value: impl Into<Value>) -> Self {
        self.fields.push((field, value.into()));
        self
    }
}

/// What the generator needs to write one class.
#[cfg(test)]
pub struct Declared {
    pub class: Class,
    pub parent: &'static str,
    pub doc: &'static str,
    pub fields: &'static [(&'static str, &'static str)],
}

macro_rules! error_classes {
    ($(
        $(#[doc = $doc:literal])+
        $class:ident extends $parent:ident { $(#[doc = $field_doc:literal] $field:literal,)* }
    )+) => {
        /// The JavaScript class of an [`Error`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
        pub enum Class {
            Error,
            TypeError,
            RangeError,
            SyntaxError,
            $($(#[doc = $doc])+ $class,)+
        }

        #[cfg(test)]
        pub const DECLARED: &[Declared] = &[$(Declared {
            class: Class::$class,
            parent: stringify!($parent),
            doc: concat!($($doc),+),
            fields: &[$(($field_doc, $field)),*],
        }),+];
    };
}

error_classes! {
    /// Bad input, a refusal from agent-chat, or a CLI that did not start.
    DispatchError extends Error {
        /// The broker's refusal code, such as `machine_hold`, or one of the client's own, such as `name_held`.
        "code?: string",
        /// Whether the broker said that the same request may succeed later.
        "retryable?: boolean",
    }
    /// The broker got nothing, so a retry is safe.
    BrokerUnavailableError extends DispatchError {}
    /// The outcome is unknown: the broker may have acted. Read the roster before trying again.
    DispatchTimeoutError extends DispatchError {}
    /// A program could not be started, was killed, or printed more than the cap.
    ExecError extends Error {}
    /// The deadline passed. The program may already have acted.
    ExecTimeoutError extends ExecError {}
    /// The caller's signal aborted the call.
    ExecAbortedError extends ExecError {}
    /// `resumeArgs` was given a bad session id or message.
    ResumeError extends Error {}
    /// A stable prefix holds text that changes between agents.
    PrefixLintError extends Error {
        /// What was found, and where.
        "violations: { section: string; rule: string; match: string }[]",
    }
    /// A limits or grants file, or the block in it, cannot be used.
    LimitsConfigError extends Error {}
    /// The file is readable but has no block under the given key.
    LimitsBlockMissingError extends LimitsConfigError {}
    /// The base of every error from `./run` and `./harness`. Messages never hold prompts, model text or file contents.
    AgentRunError extends Error {
        /// Why it failed.
        "kind: FailureKind | \"invalid_argument\"",
        /// The CLI's estimate of what the run had cost, if it reported one.
        "costUsd?: number",
        /// The tokens that the run had used, if the CLI reported them.
        "usage?: AgentUsage",
        /// The CLI's id for the run, if it had one.
        "sessionId?: string",
        /// For a `rate_limit` or `limit` failure, when the window that is used up resets.
        "retryAt?: Date",
    }
    /// A bad argument, option or schema. Nothing was started.
    AgentInvalidArgumentError extends AgentRunError {
        /// Always `invalid_argument`.
        "kind = \"invalid_argument\"",
    }
    /// There is no usable agent CLI.
    AgentCliMissingError extends AgentRunError {
        /// Always `cli`.
        "kind = \"cli\"",
    }
    /// The run passed its deadline and was ended.
    AgentTimeoutError extends AgentRunError {
        /// Always `timeout`.
        "kind: \"timeout\"",
        /// The deadline that passed.
        "timeoutMs: number",
        /// The end of what the CLI wrote to stderr.
        "stderr: string",
    }
    /// The run ended without a valid answer.
    AgentFailedError extends AgentRunError {
        /// Why it failed.
        "kind: FailureKind",
        /// The CLI's exit status, if it had exited by itself.
        "exitStatus?: number",
        /// The CLI's own name for the ending, such as `error_max_turns`.
        "subtype?: string",
        /// The end of what the CLI wrote to stderr.
        "stderr: string",
    }
    /// The run succeeded but gave no structured output.
    AgentNoOutputError extends AgentRunError {
        /// Always `no_output`.
        "kind: \"no_output\"",
        /// The CLI's own name for the ending.
        "subtype?: string",
        /// The tool calls that were refused.
        "permissionDenials: { tool: string; input: unknown }[]",
    }
}

impl Class {
    pub fn error(self, message: impl Into<String>) -> Error {
        Error { class: self, message: message.into(), fields: Vec::new() }
    }
}

/// Why an agent run failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    Timeout,
    Stalled,
    Aborted,
    Auth,
    RateLimit,
    Api,
    Refusal,
    MaxTurns,
    MaxBudget,
    Limit,
    NoOutput,
    InvalidOutput,
    Scope,
    Cli,
}
