//! `agentRun`: a Claude run that can only read its work folder, and whose failures are errors.

use std::num::NonZeroU32;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::cli::Host;
use super::invalid;
use super::options::{HarnessConfig, InJavaScript, Limits, ProviderName, RunOptions};
use super::plan::Plan;
use super::result::{PermissionDenial, RunResult};
use super::schema::Schema;
use crate::error::{Class, FailureKind, Result};
use crate::policy::ToolIntent;

const DEFAULT_MAX_TURNS: Option<NonZeroU32> = NonZeroU32::new(20);

/// Where a read-only run works, and what it may spend.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(rename_all = "camelCase")]
pub struct AgentRunOptions {
    /// The existing folder that the agent may read. Defaults to the current one.
    workdir: Option<PathBuf>,
    /// The deadline for the whole run. Defaults to ten minutes.
    timeout_ms: Option<f64>,
    /// A model id or alias. Defaults to `sonnet`.
    model: Option<String>,
    /// Defaults to 20.
    max_turns: Option<NonZeroU32>,
    /// A cap on the estimated cost, checked after each request. Defaults to 1.
    max_budget_usd: Option<f64>,
    /// The absolute path of `claude`. By default it is looked up on `PATH`.
    bin_path: Option<PathBuf>,
    /// Claude Code's config folder, which picks the account.
    config_dir: Option<PathBuf>,
    /// Patterns of files to keep from the agent, besides the usual secret files.
    deny_read: Option<Vec<String>>,
    /// Runs on this pool's account, and fails as `limit` once a live reading reaches its ceiling or reserve.
    #[cfg_attr(test, ts(type = "ResolvedLimits | null", optional))]
    limits: Option<Limits>,
    /// Gets every event, in order, before the run settles.
    #[cfg_attr(test, ts(type = "((event: HarnessEvent) => void) | null", optional))]
    on_event: InJavaScript,
    /// Ends the run as `aborted`.
    #[cfg_attr(test, ts(type = "AbortSignal | null", optional))]
    signal: InJavaScript,
}

impl AgentRunOptions {
    pub fn plan(self, schema: &str, host: &Host) -> Result<Plan> {
        let cwd = host.resolve(&self.workdir.unwrap_or_else(|| ".".into()), "options.workdir")?;
        if !cwd.is_dir() {
            return Err(invalid("options.workdir", format!("{} is not an existing folder", cwd.display())));
        }
        let schema = Some(Schema::parse(schema, "schema")?);
        let config = HarnessConfig {
            provider: ProviderName::Claude,
            bin_path: self.bin_path,
            config_dir: self.config_dir,
            api_key: None,
            env: None,
        };
        let options = RunOptions {
            cwd,
            tool_intents: vec![ToolIntent::ReadRepo, ToolIntent::SearchRepo],
            deny_read: self.deny_read,
            model: self.model.or_else(|| Some("sonnet".to_owned())),
            max_turns: self.max_turns.or(DEFAULT_MAX_TURNS),
            max_budget_usd: self.max_budget_usd.or(Some(1.0)),
            timeout_ms: self.timeout_ms.or(Some(600_000.0)),
            idle_timeout_ms: Some(f64::INFINITY),
            limits: self.limits,
            on_event: self.on_event,
            signal: self.signal,
            ..RunOptions::default()
        };
        Ok(Plan { schema, ..Plan::new(&config, options, host)? })
    }
}

/// What a read-only run reports beside its answer.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct AgentRunReport<'a> {
    /// The CLI's estimate. Under a subscription it is not what you pay.
    cost_usd: f64,
    /// Turns, as the CLI counts them.
    num_turns: u64,
    /// The models that were used.
    models: &'a [String],
    /// For correlation only: no transcript is kept.
    session_id: &'a str,
    /// Every refused call, also those to tools that were not offered.
    permission_denials: &'a [PermissionDenial],
    /// The CLI's own result line, for debugging. Its shape is not ours to promise.
    #[cfg_attr(test, ts(type = "unknown"))]
    raw: &'a Value,
}

/// The last message of a read-only run: beside the result, either a `report` or the `error` to reject with.
pub fn report(result: &RunResult, plan: &Plan) -> Value {
    match verdict(result, plan) {
        Ok(report) => json!({ "result": result, "report": report }),
        Err(error) => json!({ "result": result, "error": error }),
    }
}

fn verdict<'a>(result: &'a RunResult, plan: &Plan) -> Result<AgentRunReport<'a>> {
    let Some(kind) = result.failure else {
        return Ok(AgentRunReport {
            cost_usd: result.cost_usd.unwrap_or_default(),
            num_turns: result.turns.unwrap_or_default(),
            models: &result.models,
            session_id: result.session_id.as_deref().unwrap_or_default(),
            permission_denials: &result.permission_denials,
            raw: &result.raw,
        });
    };
    let stderr = ("stderr", json!(result.stderr.as_deref().unwrap_or_default()));
    let subtype = ("subtype", json!(result.subtype));
    let (class, fields) = match kind {
        FailureKind::Timeout => (Class::AgentTimeoutError, vec![("timeoutMs", json!(plan.options.timeout_ms)), stderr]),
        FailureKind::NoOutput => {
            (Class::AgentNoOutputError, vec![subtype, ("permissionDenials", json!(result.permission_denials))])
        }
        _ => (Class::AgentFailedError, vec![("exitStatus", json!(result.exit_status)), subtype, stderr]),
    };
    let mut error = class.error(result.error.clone().unwrap_or_default()).with("kind", json!(kind));
    error.fields.extend(fields.into_iter().filter(|(_, value)| !value.is_null()));
    Err(error)
}
