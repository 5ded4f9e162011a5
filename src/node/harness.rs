//! `./run` and `./harness`.

use std::sync::Arc;

use napi::bindgen_prelude::{External, Unknown};
use napi_derive::napi;
use serde::de::DeserializeOwned;

use super::channel::{Callback, Channel};
use super::job::{self, Job};
use super::read::{read, read_exact};
use super::to_json;
use crate::error::{Class, Error, FailureKind, Result};
use crate::harness::cli::Host;
use crate::harness::driver::{self, Opening};
use crate::harness::events::Event;
use crate::harness::mailbox::{Answer, Mailbox, QueuedTurn};
use crate::harness::message::{GivenMessage, check_text};
use crate::harness::options::{CallOptions, HarnessConfig, RunOptions};
use crate::harness::plan::{Entry, Plan};
use crate::harness::progress_line::ResultSummary;
use crate::harness::read_only::AgentRunOptions;
use crate::harness::{failed, invalid, status};
use crate::process::{StartError, Waker};

const INVALID: Class = Class::AgentInvalidArgumentError;

/// JavaScript's hold on a session. Losing it, to the garbage collector or with a terminated Worker, closes the session.
pub struct Session(Arc<Mailbox>);

impl Drop for Session {
    fn drop(&mut self) {
        self.0.close();
    }
}

fn read_options<T: DeserializeOwned>(value: Unknown) -> Result<T> {
    read_exact(value, "options", INVALID)
}

fn read_text(value: Unknown, name: &str) -> Result<String> {
    let text: String = read(value, name, INVALID)?;
    check_text(&text, name).map(|()| text)
}

fn no_thread(error: StartError) -> Error {
    failed(FailureKind::Cli, format!("nothing could be started: {error}"))
}

fn start(
    opening: Opening,
    aborted: bool,
    make_plan: impl FnOnce() -> Result<Plan> + Send + 'static,
) -> napi::Result<External<Session>> {
    let mailbox = Arc::<Mailbox>::default();
    if aborted {
        mailbox.close();
    }
    driver::start(make_plan, opening, Arc::clone(&mailbox)).map_err(|error| no_thread(error.into()))?;
    Ok(External::new(Session(mailbox)))
}

#[napi(catch_unwind)]
pub fn start_read_only_session(
    prompt: Unknown,
    schema: String,
    options: Unknown,
    entry: Unknown,
    host: Unknown,
    aborted: bool,
) -> napi::Result<External<Session>> {
    let entry: Entry = read(entry, "entry", INVALID)?;
    let host: Host = read(host, "host", INVALID)?;
    let text = entry.kind.starts_with_message().then(|| read_text(prompt, "prompt")).transpose()?;
    let mut options: AgentRunOptions = read_options(options)?;
    let attachments = options.attachments.take().unwrap_or_default();
    start(Opening { text, attachments }, aborted, move || options.plan(&schema, entry, &host))
}

#[napi(catch_unwind)]
pub fn start_session(
    config: Unknown,
    options: Unknown,
    entry: Unknown,
    host: Unknown,
    aborted: bool,
) -> napi::Result<External<Session>> {
    const NAME: &str = "options.prompt.userPrompt";
    let config: HarnessConfig = read_options(config)?;
    let mut options: RunOptions = read_options(options)?;
    let entry: Entry = read(entry, "entry", INVALID)?;
    let host: Host = read(host, "host", INVALID)?;
    let prompt = options.prompt.get_or_insert_default();
    let opening =
        Opening { text: prompt.user_prompt.take(), attachments: prompt.attachments.take().unwrap_or_default() };
    match (&opening.text, entry.kind.starts_with_message()) {
        (Some(text), true) => check_text(text, NAME),
        (None, true) => Err(invalid(NAME, "is required")),
        (Some(_), false) => Err(invalid(NAME, "give it later, to run() or send()")),
        (None, false) => Ok(()),
    }?;
    start(opening, aborted, move || Plan::new(&config, options, entry, &host))
}

/// `notify` is called when there are messages to fetch. While one is set, it keeps Node alive.
#[napi(catch_unwind)]
pub fn listen_to_session(session: &External<Session>, notify: Option<Callback>) -> napi::Result<()> {
    let channel = notify.map(|notify| Channel::<bool>::open(&notify, || {})).transpose()?;
    session.0.listen(channel.map(|channel| Box::new(move || channel.send(Ok(true))) as _));
    Ok(())
}

#[napi(catch_unwind)]
pub fn fetch_session_messages(session: &External<Session>) -> String {
    session.0.fetch()
}

/// `name` is what the caller knows the message as.
#[napi(catch_unwind)]
pub fn queue_turn(
    session: &External<Session>,
    id: u32,
    message: Unknown,
    name: String,
    options: Unknown,
    aborted: bool,
) -> napi::Result<()> {
    let message: GivenMessage = read_exact(message, &name, INVALID)?;
    check_text(&message.text, &name)?;
    read_options::<CallOptions>(options)?;
    session.0.queue_turn(QueuedTurn { id, message }, aborted);
    Ok(())
}

#[napi(catch_unwind)]
pub fn steer_turn(session: &External<Session>, turn: u32, text: Unknown) -> napi::Result<()> {
    session.0.steer(turn, read_text(text, "text")?);
    Ok(())
}

#[napi(catch_unwind)]
pub fn abort_turn(session: &External<Session>, turn: u32) {
    session.0.abort_turn(turn);
}

#[napi(catch_unwind)]
pub fn answer_question(session: &External<Session>, id: u32, answer: Unknown) {
    session.0.answer(id, read(answer, "answer", INVALID).unwrap_or_else(|error| Answer::Threw(error.message)));
}

#[napi(catch_unwind)]
pub fn pause_session(session: &External<Session>, is_paused: bool) {
    session.0.set_paused(is_paused);
}

#[napi(catch_unwind)]
pub fn close_session(session: &External<Session>) {
    session.0.close();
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
    read::<Event>(event, "event", INVALID).ok()?.line()
}

#[napi(catch_unwind)]
pub fn format_result(result: Unknown) -> Option<String> {
    read::<ResultSummary>(result, "result", INVALID).ok().map(|summary| summary.line())
}
