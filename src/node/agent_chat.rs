//! The synchronous exports around agent-chat: argument builders, environments, the profile guard and the roster parser.

use napi::Env;
use napi::bindgen_prelude::Unknown;
use napi_derive::napi;
use serde::de::DeserializeOwned;

use super::read::{Parts, read};
use super::rows::{PackedRows, packed_rows};
use super::to_json;
use crate::agent_chat::environment::ChatHost;
use crate::agent_chat::options::{ListOptions, SpawnFlags, is_on};
use crate::agent_chat::roster;
use crate::agent_chat::{argv, profile};
use crate::error::{Class, Result};
use crate::text::Text;

/// Reads an argument of a verb.
pub fn arg<T: DeserializeOwned>(value: Unknown, name: &str) -> Result<T> {
    read(value, name, Class::DispatchError)
}

pub fn options<T: DeserializeOwned + Default>(value: Unknown) -> Result<T> {
    arg(value, "options").map(Option::unwrap_or_default)
}

pub fn request_parts(request: Unknown) -> Parts {
    Parts::of(request, "request", Class::DispatchError)
}

pub fn spawn_flags(request: &mut Parts) -> Result<SpawnFlags> {
    Ok(SpawnFlags {
        context: request.read()?,
        placement: request.read()?,
        launch: request.read()?,
        record: request.read()?,
    })
}

#[napi(catch_unwind)]
pub fn build_spawn_args(request: Unknown) -> napi::Result<String> {
    let mut request = request_parts(request);
    Ok(to_json(&argv::spawn(&request.read()?, &spawn_flags(&mut request)?)?))
}

#[napi(catch_unwind)]
pub fn build_list_args(list: Unknown) -> napi::Result<String> {
    Ok(to_json(&argv::list(is_on(options::<ListOptions>(list)?.include_retired))))
}

#[napi(catch_unwind)]
pub fn build_retire_args(name: Unknown, force: Unknown) -> napi::Result<String> {
    Ok(to_json(&argv::retire(&arg(name, "peer name")?, arg(force, "force")?)))
}

#[napi(catch_unwind)]
pub fn build_park_args(name: Unknown, park: Unknown) -> napi::Result<String> {
    Ok(to_json(&argv::park(&arg(name, "peer name")?, &options(park)?)))
}

#[napi(catch_unwind)]
pub fn build_resume_args(name: Unknown, message: Unknown, launch: Unknown) -> napi::Result<String> {
    Ok(to_json(&argv::resume(&arg(name, "peer name")?, &arg(message, "message")?, &options(launch)?)))
}

#[napi(catch_unwind)]
pub fn build_message_args(name: Unknown, text: Unknown, message: Unknown) -> napi::Result<String> {
    Ok(to_json(&argv::message(&arg(name, "peer name")?, &arg(text, "text")?, &options(message)?)))
}

#[napi(catch_unwind)]
pub fn build_claude_resume_args(session_id: Unknown, message: Unknown) -> napi::Result<String> {
    let class = Class::ResumeError;
    Ok(to_json(&argv::claude_resume(&read(session_id, "session id", class)?, &read(message, "message", class)?)?))
}

#[napi(catch_unwind)]
pub fn agent_chat_env(host: Unknown, identity: Unknown) -> napi::Result<String> {
    let identity = arg::<Option<_>>(identity, "caller identity")?.unwrap_or_default();
    Ok(to_json(&arg::<ChatHost>(host, "host")?.caller_env(&identity)))
}

#[napi(catch_unwind)]
pub fn installed_profiles_dir(host: Unknown) -> napi::Result<String> {
    Ok(arg::<ChatHost>(host, "host")?.profiles_dir())
}

#[napi(catch_unwind)]
pub fn assert_installed_headless(name: Unknown, folder: Unknown) -> napi::Result<()> {
    Ok(profile::assert_installed_headless(&arg(name, "profile name")?, &arg::<String>(folder, "profiles folder")?)?)
}

#[napi(catch_unwind)]
pub fn parse_agent_rows<'env>(env: &'env Env, stdout: Unknown) -> napi::Result<PackedRows<'env>> {
    let roster = roster::parse_packed(&arg::<String>(stdout, "stdout")?)?;
    packed_rows(env, &roster, 0..roster.chunk_count())
}

#[napi(catch_unwind)]
pub fn receives_messages(presence: Unknown) -> bool {
    arg(presence, "presence").is_ok_and(|presence: Text| roster::receives_messages(presence.as_bytes()))
}
