//! `./run` and `./harness`.

use std::sync::Arc;
use std::time::Instant;

use napi::bindgen_prelude::{External, Unknown};
use napi_derive::napi;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::channel::{Callback, Channel};
use super::job::{self, Job};
use super::read::{read, read_exact};
use super::to_json;
use crate::error::{Class, Error, FailureKind, Result};
use crate::harness::cli::Host;
use crate::harness::events::Shown;
use crate::harness::mailbox::{Answer, Mailbox};
use crate::harness::options::{CallOptions, HarnessConfig, RunOptions};
use crate::harness::plan::{Plan, check_prompt};
use crate::harness::read_only::{self, AgentRunOptions};
use crate::harness::result::RunResult;
use crate::harness::{driver, invalid, status};
use crate::process::{StartError, Waker};

const INVALID: Class = Class::AgentInvalidArgumentError;

/// JavaScript's hold on a run. Losing it, to the garbage collector or with a terminated Worker, ends the run.
pub struct Session(Arc<Mailbox>);

impl Drop for Session {
    fn drop(&mut self) {
        self.0.stop();
    }
}

fn read_options<T: DeserializeOwned>(value: Unknown) -> Result<T> {
    read_exact(value, "options", INVALID)
}

fn read_prompt(value: Unknown, name: &str) -> Result<String> {
    let text: String = read(value, name, INVALID)?;
    check_prompt(&text, name).map(|()| text)
}

fn no_thread(error: StartError) -> Error {
    let error = Class::AgentFailedError.error(format!("nothing could be started: {error}"));
    error.with("kind", json!(FailureKind::Cli)).with("stderr", "")
}

fn start(
    prompt: Option<String>,
    aborted: bool,
    report: fn(&RunResult, &Plan) -> Value,
    make_plan: impl FnOnce() -> Result<Plan> + Send + 'static,
) -> napi::Result<External<Session>> {
    let mailbox = Arc::<Mailbox>::default();
    if aborted {
        mailbox.stop();
    }
    let (job, session) =
        (driver::Job { make_plan, prompt, called_at: Instant::now(), report }, Session(mailbox.clone()));
    job.start(mailbox).map_err(|error| no_thread(error.into()))?;
    Ok(External::new(session))
}

#[napi(catch_unwind)]
pub fn start_read_only_run(
    prompt: Unknown,
    schema: String,
    options: Unknown,
    prepared: bool,
    host: Unknown,
    aborted: bool,
) -> napi::Result<External<Session>> {
    let prompt = (!prepared).then(|| read_prompt(prompt, "prompt")).transpose()?;
    let (options, host): (AgentRunOptions, Host) = (read_options(options)?, read(host, "host", INVALID)?);
    start(prompt, aborted, read_only::report, move || options.plan(&schema, &host))
}

#[napi(catch_unwind)]
pub fn start_harness_run(
    config: Unknown,
    options: Unknown,
    prepared: bool,
    host: Unknown,
    aborted: bool,
) -> napi::Result<External<Session>> {
    const NAME: &str = "options.prompt.userPrompt";
    let (config, mut options): (HarnessConfig, RunOptions) = (read_options(config)?, read_options(options)?);
    let host: Host = read(host, "host", INVALID)?;
    let prompt = options.prompt.as_mut().and_then(|prompt| prompt.user_prompt.take());
    match &prompt {
        Some(_) if prepared => Err(invalid(NAME, "a prepared run takes its prompt as the argument of run()")),
        Some(text) => check_prompt(text, NAME),
        None if prepared => Ok(()),
        None => Err(invalid(NAME, "is required")),
    }?;
    start(prompt, aborted, |result, _| json!({ "result": result }), move || Plan::new(&config, options, &host))
}

/// `bell` is called when there are messages to fetch. While one is set, it keeps Node alive.
#[napi(catch_unwind)]
pub fn listen_to_run(session: &External<Session>, bell: Option<Callback>) -> napi::Result<()> {
    let channel = bell.map(|bell| Channel::<bool>::open(&bell, || {})).transpose()?;
    session.0.listen(channel.map(|channel| Box::new(move || channel.send(Ok(true))) as _));
    Ok(())
}

#[napi(catch_unwind)]
pub fn fetch_run_messages(session: &External<Session>) -> String {
    session.0.fetch()
}

#[napi(catch_unwind)]
pub fn prompt_run(session: &External<Session>, prompt: Unknown, options: Unknown, aborted: bool) -> napi::Result<()> {
    let (prompt, _): (_, CallOptions) = (read_prompt(prompt, "prompt")?, read_options(options)?);
    if aborted {
        session.0.stop();
    }
    session.0.deliver(|inbox| inbox.prompt = Some(prompt));
    Ok(())
}

#[napi(catch_unwind)]
pub fn answer_run(session: &External<Session>, id: u32, answer: Unknown) {
    let answer = read(answer, "answer", INVALID).unwrap_or_else(|error| Answer::Threw(error.message));
    session.0.deliver(|inbox| inbox.answers.push((id, answer)));
}

#[napi(catch_unwind)]
pub fn stop_run(session: &External<Session>) {
    session.0.stop();
}

/// Checks a harness's configuration, and gives its provider's capabilities.
#[napi(catch_unwind)]
pub fn harness_capabilities(config: Unknown) -> napi::Result<String> {
    let config: HarnessConfig = read_options(config)?;
    config.check()?;
    Ok(to_json(&config.provider.provider().capabilities))
}

#[napi(catch_unwind)]
pub fn harness_status(
    config: Unknown,
    options: Unknown,
    host: Unknown,
    aborted: bool,
    done: Callback,
) -> napi::Result<External<Job>> {
    read_options::<CallOptions>(options)?;
    let (config, host): (HarnessConfig, Host) = (read_options(config)?, read(host, "host", INVALID)?);
    let ask = move |waker: &Waker, _: &_| Ok(to_json(&status::status(&config, &host, waker)?));
    job::start(aborted, &done, ask, no_thread)
}

#[napi(catch_unwind)]
pub fn format_event(event: Unknown) -> Option<String> {
    read::<Shown>(event, "event", INVALID).ok()?.line()
}
