//! What Codex answers to our requests.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::HookSource;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Initialized {
    /// `CLIENT/VERSION (SYSTEM) …`, where the version is Codex's.
    pub user_agent: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AccountStatus {
    pub account: Option<IgnoredAny>,
    pub requires_openai_auth: bool,
}

#[derive(Deserialize)]
pub struct Page<T> {
    pub data: Vec<T>,
}

#[derive(Deserialize)]
pub struct FolderHooks {
    pub hooks: Vec<ListedHook>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedHook {
    pub key: String,
    pub event_name: String,
    pub source: HookSource,
    pub enabled: bool,
    pub current_hash: String,
}

#[derive(Deserialize)]
pub struct ThreadRead {
    pub thread: ThreadInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ThreadOpened {
    pub thread: ThreadInfo,
    pub model: String,
    pub approval_policy: serde_json::Value,
}

#[derive(Deserialize)]
pub struct ThreadInfo {
    pub id: String,
    /// Its transcript.
    pub path: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct McpServerStatus {
    pub name: String,
    pub tools: IndexMap<String, IgnoredAny>,
    pub tools_error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunningCommand {
    pub item_id: String,
    pub process_id: String,
}
