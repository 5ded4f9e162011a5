//! Whether a CLI is installed and logged in.

use std::path::Path;

use indexmap::IndexMap;
use serde::Serialize;

use super::cli::{self, Cli, Host};
use super::options::HarnessConfig;
use crate::error::{Class, Result};
use crate::process::{Exec, Timeout, Waker};

const TIMEOUT_MS: f64 = 30_000.0;

/// What is known about a CLI without calling a model.
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct HarnessStatus {
    /// Whether it was found and starts.
    installed: bool,
    /// Such as `2.1.358`.
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<String>,
    /// Whether it has a credential. The credential is not tried, so it may have expired.
    logged_in: bool,
    /// The provider's name for that kind of credential.
    #[serde(skip_serializing_if = "Option::is_none")]
    auth_method: Option<String>,
}

pub fn status(config: &HarnessConfig, host: &Host, waker: &Waker) -> Result<HarnessStatus> {
    let Ok(cli) = Cli::find(config, cli::environment(config, None, host)?, host) else {
        return Ok(HarnessStatus::default());
    };
    // In the root folder, so that no project's settings answer for the account.
    let ask = |args: &[&str]| {
        let command = cli.command(args.iter().map(|&arg| arg.to_owned()).collect(), IndexMap::new(), Path::new("/"));
        Exec::new(command, Vec::new(), Timeout::new(TIMEOUT_MS)?).run(waker, None).ok()
    };
    let provider = config.provider.provider();
    let mut status = HarnessStatus::default();
    if let Some(output) = ask(&["--version"]).filter(|output| output.status == 0) {
        let is_version = |word: &&str| word.starts_with(|first: char| first.is_ascii_digit());
        status.installed = true;
        status.version = output.stdout.split_whitespace().find(is_version).map(str::to_owned);
        // A run prefers a key to any login, but Codex's own report overlooks the key.
        status.auth_method = if cli.env.contains_key(provider.api_key_variable) {
            Some("api_key".to_owned())
        } else {
            ask(provider.login_args)
                .and_then(|login| (provider.auth_method)(login.status == 0, &login.stdout, &login.stderr))
        };
        status.logged_in = status.auth_method.is_some();
    }
    if waker.is_stopped() {
        return Err(Class::AgentFailedError
            .error("the status check was aborted")
            .with("kind", "aborted")
            .with("stderr", ""));
    }
    Ok(status)
}
