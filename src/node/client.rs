//! The client's methods, each run as a task.

use std::path;
use std::sync::Arc;

use napi::bindgen_prelude::{External, Unknown};
use napi_derive::napi;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::watch;

use super::agent_chat::{arg, request_parts, spawn_flags};
use super::channel::{Callback, Channel};
use super::job::{Job, panicked};
use super::read::{Parts, read_exact};
use super::verbs::{Message, notice, peer, rows, value};
use crate::agent_chat::call::Cli;
use crate::agent_chat::client::{self, AgentsOptions, Caller, Client, DispatchOptions, Settings, Wake};
use crate::agent_chat::options::{ProfileLookup, Spawn};
use crate::agent_chat::roster::{Packed, Row};
use crate::error::{Class, Result};

type Handle = External<Arc<Client>>;
/// `[host, aborted, done]`, which every method takes after the client.
type Context<'env> = (Unknown<'env>, bool, Callback<'env>);

fn options<T: DeserializeOwned>(value: Unknown) -> Result<T> {
    read_exact(value, "options", Class::DispatchError)
}

fn only_rows<'a>(found: impl IntoIterator<Item = &'a Row<'static>>) -> Message {
    let mut packed = Packed::default();
    found.into_iter().for_each(|row| packed.push(row));
    rows(packed, ())
}

fn start<F: Future<Output = Result<Message>> + Send + 'static>(
    client: &Handle,
    (host, aborted, done): Context,
    method: impl FnOnce(Arc<Client>, Caller) -> F,
) -> napi::Result<External<Job>> {
    let Settings { bin, timeout, .. } = &client.settings;
    let cli = Cli { bin: bin.clone(), host: arg(host, "host")?, timeout: *timeout };
    let (stop, abort) = watch::channel(aborted);
    let on_close = stop.clone();
    let channel = Arc::new(Channel::<Message>::open(&done, move || _ = on_close.send(true))?);
    let notices = Arc::clone(&channel);
    let notify = Arc::new(move |it| notices.send(Ok(notice(it))));
    let task = method(Arc::clone(client), Caller { cli: cli.clone(), notify, abort });
    client::spawn(async move { channel.send(tokio::spawn(task).await.unwrap_or_else(panicked)) })
        .map_err(|cause| cli.not_started(cause))?;
    Ok(Job::stopped_by(move || _ = stop.send(true)))
}

#[napi(catch_unwind)]
pub fn create_client(given: Unknown) -> napi::Result<Handle> {
    Ok(External::new(Arc::new(Client::new(Settings::new(options(given)?)?))))
}

#[napi(catch_unwind)]
pub fn client_agents(client: &Handle, context: Context, given: Unknown) -> napi::Result<External<Job>> {
    let max_age = options::<AgentsOptions>(given)?.max_age_ms;
    start(client, context, async move |client, caller| Ok(only_rows(&client.agents(&caller, max_age).await?.rows)))
}

#[napi(catch_unwind)]
pub fn client_agent(client: &Handle, context: Context, given: Unknown, name: Unknown) -> napi::Result<External<Job>> {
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
    client: &Handle,
    context: Context,
    given: Unknown,
    request: Unknown,
) -> napi::Result<External<Job>> {
    let mut request = request_parts(request);
    let mut spawn = Spawn { target: request.read()?, work: request.read()?, flags: spawn_flags(&mut request)? };
    let folder = request.read::<ProfileLookup>()?.profiles_dir;
    if request.read::<RepeatedPath>()?.agent_chat_bin_path.is_some_and(|bin| bin != client.settings.bin) {
        return Err(Class::DispatchError
            .error("invalid request.agentChatBinPath: it is not the client's binPath")
            .into());
    }
    request.refuse_other_keys()?;
    // The spawn comes after a roster read, by when the process may have changed its folder.
    spawn.work.cwd = path::absolute(&spawn.work.cwd).map_or(spawn.work.cwd, |cwd| cwd.display().to_string());
    let if_exists = options::<DispatchOptions>(given)?.if_exists;
    start(client, context, async move |client, caller| {
        client.dispatch(&caller, &spawn, folder, if_exists).await.map(value)
    })
}

#[napi(catch_unwind)]
pub fn client_wake(
    client: &Handle,
    context: Context,
    given: Unknown,
    name: Unknown,
    text: Unknown,
) -> napi::Result<External<Job>> {
    let mut given = Parts::of(given, "options", Class::DispatchError);
    let (name, text) = (peer(name)?, arg(text, "text")?);
    let wake = Wake { name, text, launch: given.read()?, message: given.read()?, wait: given.read()? };
    given.refuse_other_keys()?;
    start(client, context, async move |client, caller| client.wake(&caller, &wake).await.map(value))
}

#[napi(catch_unwind)]
pub fn client_wait_for_exit(
    client: &Handle,
    context: Context,
    given: Unknown,
    name: Unknown,
) -> napi::Result<External<Job>> {
    let (name, given) = (peer(name)?, options(given)?);
    start(client, context, async move |client, caller| {
        Ok(only_rows([&client.wait_for_exit(&caller, &name, &given).await?]))
    })
}

#[napi(catch_unwind)]
pub fn client_retire(client: &Handle, context: Context, given: Unknown, name: Unknown) -> napi::Result<External<Job>> {
    let (name, given) = (peer(name)?, options(given)?);
    start(client, context, async move |client, caller| client.retire(&caller, &name, &given).await.map(value))
}

#[napi(catch_unwind)]
pub fn client_park(client: &Handle, context: Context, given: Unknown, name: Unknown) -> napi::Result<External<Job>> {
    let (name, given) = (peer(name)?, options(given)?);
    start(client, context, async move |client, caller| client.park(&caller, &name, &given).await.map(value))
}
