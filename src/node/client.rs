//! The client's methods, each run as a task.

use std::path;
use std::sync::Arc;

use napi::bindgen_prelude::{External, Unknown};
use napi_derive::napi;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::{oneshot, watch};

use super::agent_chat::{arg, request_parts, spawn_flags};
use super::channel::{Callback, Channel};
use super::job::{Job, panicked};
use super::read::{Parts, read_exact};
use super::to_json;
use super::verbs::{CallMessage, notice, peer, rows, value};
use crate::agent_chat::call::ChatCli;
use crate::agent_chat::client::{
    self, AgentsOptions, BeforeSend, Caller, Client, ClientSettings, Dispatch, DispatchOptions, DispatchOutcome,
    IfExists, SendChanges, Wake, WakeRoute,
};
use crate::agent_chat::options::{ProfileLookup, Spawn};
use crate::agent_chat::roster::{PackedRoster, RosterRow};
use crate::error::{Class, Result};

type ClientHandle = External<Arc<Client>>;
/// `[host, aborted, done]`, which every method takes after the client.
type MethodContext<'env> = (Unknown<'env>, bool, Callback<'env>);

fn options<T: DeserializeOwned>(value: Unknown) -> Result<T> {
    read_exact(value, "options", Class::DispatchError)
}

fn only_rows<'a>(found: impl IntoIterator<Item = &'a RosterRow<'a>>) -> CallMessage {
    rows(PackedRoster::of(found), ())
}

/// Where JavaScript puts the answer of one call to `beforeSend`.
pub struct SendPermit(Option<oneshot::Sender<SendChanges>>);

/// `ask` is given the route as JSON and a permit, which it must pass to [`allow_send`] or [`refuse_send`].
fn before_send(ask: Option<Callback>) -> napi::Result<Option<BeforeSend>> {
    let Some(ask) = ask else { return Ok(None) };
    let channel = Channel::<(String, External<SendPermit>)>::open(&ask, || {})?;
    Ok(Some(Box::new(move |via: Option<WakeRoute>| {
        let (answer, answered) = oneshot::channel();
        channel.send(Ok((to_json(&via), External::new(SendPermit(Some(answer))))));
        answered
    })))
}

#[napi(catch_unwind)]
pub fn allow_send(permit: &mut External<SendPermit>, changes: Unknown) -> napi::Result<()> {
    let changes = read_exact(changes, "options.beforeSend()", Class::DispatchError)?;
    if let Some(answer) = permit.0.take() {
        // The call may have been aborted meanwhile.
        let _ = answer.send(changes);
    }
    Ok(())
}

#[napi(catch_unwind)]
pub fn refuse_send(permit: &mut External<SendPermit>) {
    permit.0 = None;
}

fn start<F: Future<Output = Result<CallMessage>> + Send + 'static>(
    client: &ClientHandle,
    (host, aborted, done): MethodContext,
    method: impl FnOnce(Arc<Client>, Caller) -> F,
) -> napi::Result<External<Job>> {
    let ClientSettings { bin, timeout, .. } = &client.settings;
    let cli = ChatCli { bin: bin.clone(), host: arg(host, "host")?, timeout: *timeout };
    let (stop, abort) = watch::channel(aborted);
    let on_close = stop.clone();
    let channel = Arc::new(Channel::<CallMessage>::open(&done, move || _ = on_close.send(true))?);
    let notices = Arc::clone(&channel);
    let notify = Arc::new(move |it| notices.send(Ok(notice(it))));
    let task = method(Arc::clone(client), Caller { cli: cli.clone(), notify, abort });
    client::spawn(async move { channel.send(tokio::spawn(task).await.unwrap_or_else(panicked)) })
        .map_err(|cause| cli.not_started(cause))?;
    Ok(Job::stopped_by(move || _ = stop.send(true)))
}

#[napi(catch_unwind)]
pub fn create_client(given: Unknown) -> napi::Result<ClientHandle> {
    Ok(External::new(Arc::new(Client::new(ClientSettings::new(options(given)?)?))))
}

#[napi(catch_unwind)]
pub fn client_status(client: &ClientHandle) -> String {
    to_json(&client.status())
}

#[napi(catch_unwind)]
pub fn client_agents(client: &ClientHandle, context: MethodContext, given: Unknown) -> napi::Result<External<Job>> {
    let max_age = options::<AgentsOptions>(given)?.max_age_ms;
    start(client, context, async move |client, caller| Ok(rows(client.agents(&caller, max_age).await?.packed(), ())))
}

#[napi(catch_unwind)]
pub fn client_agent(
    client: &ClientHandle,
    context: MethodContext,
    given: Unknown,
    name: Unknown,
) -> napi::Result<External<Job>> {
    let (name, max_age) = (peer(name)?, options::<AgentsOptions>(given)?.max_age_ms);
    start(client, context, async move |client, caller| Ok(only_rows(&client.agent(&caller, &name, max_age).await?)))
}

/// A request written for `dispatchToAgentChat` may name the binary too.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RepeatedPath {
    agent_chat_bin_path: Option<String>,
}

#[napi(catch_unwind)]
pub fn client_dispatch(
    client: &ClientHandle,
    context: MethodContext,
    given: Unknown,
    request: Unknown,
    ask: Option<Callback>,
) -> napi::Result<External<Job>> {
    let mut request = request_parts(request);
    let mut spawn = Spawn { target: request.read()?, work: request.read()?, flags: spawn_flags(&mut request)? };
    let profiles_dir = request.read::<ProfileLookup>()?.profiles_dir;
    if request.read::<RepeatedPath>()?.agent_chat_bin_path.is_some_and(|bin| bin != client.settings.bin) {
        return Err(Class::DispatchError
            .error("invalid request.agentChatBinPath: it is not the client's binPath")
            .into());
    }
    request.refuse_other_keys()?;
    // The spawn comes after a roster read, by when the process may have changed its folder.
    spawn.work.cwd = path::absolute(&spawn.work.cwd).map_or(spawn.work.cwd, |cwd| cwd.display().to_string());
    let if_exists = options::<DispatchOptions>(given)?.if_exists.unwrap_or(IfExists::Refuse);
    let dispatch = Dispatch { spawn, profiles_dir, if_exists, before_send: before_send(ask)? };
    // The answer is the agent's name, with its row if it was joined.
    start(client, context, async move |client, caller| {
        let name = &dispatch.spawn.target.peer_name;
        Ok(match client.dispatch(&caller, &dispatch).await? {
            DispatchOutcome::Started => value(name),
            DispatchOutcome::Joined(row) => rows(PackedRoster::of([&*row]), name),
        })
    })
}

#[napi(catch_unwind)]
pub fn client_wake(
    client: &ClientHandle,
    context: MethodContext,
    given: Unknown,
    name: Unknown,
    text: Unknown,
    ask: Option<Callback>,
) -> napi::Result<External<Job>> {
    let mut given = Parts::of(given, "options", Class::DispatchError);
    let (name, text) = (peer(name)?, arg(text, "text")?);
    let wake = Wake {
        name,
        text,
        launch: given.read()?,
        message: given.read()?,
        wait: given.read()?,
        before_send: before_send(ask)?,
    };
    given.refuse_other_keys()?;
    start(client, context, async move |client, caller| client.wake(&caller, &wake).await.map(value))
}

#[napi(catch_unwind)]
pub fn client_wait_for_exit(
    client: &ClientHandle,
    context: MethodContext,
    given: Unknown,
    name: Unknown,
) -> napi::Result<External<Job>> {
    let (name, given) = (peer(name)?, options(given)?);
    start(client, context, async move |client, caller| {
        Ok(only_rows([&client.wait_for_exit(&caller, &name, &given).await?]))
    })
}

#[napi(catch_unwind)]
pub fn client_retire(
    client: &ClientHandle,
    context: MethodContext,
    given: Unknown,
    name: Unknown,
) -> napi::Result<External<Job>> {
    let (name, given) = (peer(name)?, options(given)?);
    start(client, context, async move |client, caller| client.retire(&caller, &name, &given).await.map(value))
}

#[napi(catch_unwind)]
pub fn client_park(
    client: &ClientHandle,
    context: MethodContext,
    given: Unknown,
    name: Unknown,
) -> napi::Result<External<Job>> {
    let (name, given) = (peer(name)?, options(given)?);
    start(client, context, async move |client, caller| client.park(&caller, &name, &given).await.map(value))
}
