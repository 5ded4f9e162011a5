//! The verbs, each run on a thread of its own.

use std::sync::Arc;

use napi::bindgen_prelude::{Either, External, Unknown};
use napi_derive::napi;
use serde::Serialize;

use super::agent_chat::{arg, options, request_parts, spawn_flags};
use super::channel::Callback;
use super::exec::read_timeout;
use super::job::{self, Job};
use super::rows::{RosterOffer, offer};
use super::to_json;
use crate::agent_chat::call::{CallSupervisor, ChatCli, Notice};
use crate::agent_chat::options::*;
use crate::agent_chat::roster::{PackedRoster, parse_packed};
use crate::agent_chat::verbs::{PreparedCall, ProfileGuard};
use crate::error::{Class, Result};
use crate::text::Text;

/// Any number of notices as JSON, then one answer: a value as JSON, and rows if it has any.
pub type CallMessage = Either<String, (String, Option<RosterOffer>)>;

pub fn notice(notice: Notice) -> CallMessage {
    Either::A(to_json(&notice))
}

pub fn value(value: impl Serialize) -> CallMessage {
    Either::B((to_json(&value), None))
}

pub fn rows(rows: impl Into<Arc<PackedRoster>>, value: impl Serialize) -> CallMessage {
    Either::B((to_json(&value), Some(offer(rows.into()))))
}

/// `[host, timeoutMs, aborted, done]`, which every verb takes first.
type VerbContext<'env> = (Unknown<'env>, Unknown<'env>, bool, Callback<'env>);

fn start<T: 'static>(
    (host, timeout, aborted, done): VerbContext,
    bin: String,
    prepare: impl FnOnce(&ChatCli) -> Result<PreparedCall<T>>,
    answer: fn(T) -> CallMessage,
) -> napi::Result<External<Job>> {
    let cli = ChatCli { bin, host: arg(host, "host")?, timeout: read_timeout(timeout, Class::DispatchError)? };
    let call = prepare(&cli)?;
    job::start(
        aborted,
        &done,
        move |waker, channel| Ok(answer(call(&CallSupervisor { waker, notify: &|it| channel.send(Ok(notice(it))) })?)),
        |cause| cli.not_started(cause),
    )
}

fn path(bin: Unknown) -> Result<String> {
    arg(bin, "agent-chat binary path")
}

pub fn peer(name: Unknown) -> Result<Text> {
    arg(name, "peer name")
}

#[napi(catch_unwind)]
pub fn dispatch(context: VerbContext, request: Unknown, allowed: Unknown) -> napi::Result<External<Job>> {
    let mut request = request_parts(request);
    request.read::<MisspeltAccount>()?.check()?;
    let spawn = Spawn { target: request.read()?, work: request.read()?, flags: spawn_flags(&mut request)? };
    let folder = request.read::<ProfileLookup>()?.profiles_dir;
    let guard = ProfileGuard { allowed: arg(allowed, "allowedProfiles")?, folder };
    start(context, request.read::<CliPath>()?.agent_chat_bin_path, |cli| cli.dispatch(&spawn, &guard), value)
}

#[napi(catch_unwind)]
pub fn spawn_as_caller(context: VerbContext, request: Unknown, identity: Unknown) -> napi::Result<External<Job>> {
    let mut request = request_parts(request);
    request.read::<MisspeltAccount>()?.check()?;
    let CallerSpawnTarget { name: peer_name, profile } = request.read()?;
    let spawn =
        Spawn { target: SpawnTarget { peer_name, profile }, work: request.read()?, flags: spawn_flags(&mut request)? };
    let prepare = |cli: &ChatCli| cli.spawn_as_caller(&spawn, &arg(identity, "caller identity")?);
    start(context, request.read::<CliPath>()?.agent_chat_bin_path, prepare, value)
}

#[napi(catch_unwind)]
pub fn list_agents(context: VerbContext, bin: Unknown, list: Unknown) -> napi::Result<External<Job>> {
    let include_retired = is_on(options::<ListOptions>(list)?.include_retired);
    start(context, path(bin)?, |cli| Ok(cli.list(include_retired, parse_packed)), |packed| rows(packed, ()))
}

#[napi(catch_unwind)]
pub fn list_lineage(context: VerbContext, bin: Unknown) -> napi::Result<External<Job>> {
    start(context, path(bin)?, |cli| Ok(cli.lineage(parse_packed)), |(packed, complete)| rows(packed, complete))
}

#[napi(catch_unwind)]
pub fn retire(context: VerbContext, bin: Unknown, name: Unknown, retire: Unknown) -> napi::Result<External<Job>> {
    start(context, path(bin)?, |cli| cli.retire(&peer(name)?, &options(retire)?), value)
}

#[napi(catch_unwind)]
pub fn park(context: VerbContext, bin: Unknown, name: Unknown, park: Unknown) -> napi::Result<External<Job>> {
    start(context, path(bin)?, |cli| cli.park(&peer(name)?, &options(park)?), value)
}

#[napi(catch_unwind)]
pub fn resume(
    context: VerbContext,
    bin: Unknown,
    name: Unknown,
    message: Unknown,
    launch: Unknown,
) -> napi::Result<External<Job>> {
    start(context, path(bin)?, |cli| cli.resume(&peer(name)?, &arg(message, "message")?, &options(launch)?), value)
}

#[napi(catch_unwind)]
pub fn message(
    context: VerbContext,
    bin: Unknown,
    name: Unknown,
    text: Unknown,
    message: Unknown,
) -> napi::Result<External<Job>> {
    start(context, path(bin)?, |cli| cli.message(&peer(name)?, &arg(text, "text")?, &options(message)?), value)
}

#[napi(catch_unwind)]
pub fn ask(context: VerbContext, bin: Unknown, request: Unknown) -> napi::Result<External<Job>> {
    start(context, path(bin)?, |cli| cli.ask(arg(request, "request")?), value)
}

#[napi(catch_unwind)]
pub fn answers(context: VerbContext, bin: Unknown, label: Unknown, since: Unknown) -> napi::Result<External<Job>> {
    let since: Option<Text> = arg(since, "since")?;
    start(context, path(bin)?, |cli| cli.answers(&arg(label, "ask label")?, since.as_ref()), value)
}

#[napi(catch_unwind)]
pub fn dismiss(context: VerbContext, bin: Unknown, id: Unknown) -> napi::Result<External<Job>> {
    start(context, path(bin)?, |cli| cli.dismiss(&arg(id, "msg_id")?), value)
}
