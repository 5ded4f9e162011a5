//! Whether a CLI is installed and logged in.

use std::path::Path;

use indexmap::IndexMap;
use serde::Serialize;

use super::cli::{self, Cli, Host};
use super::failed;
use super::options::HarnessConfig;
use crate::error::{FailureKind, Result};
use crate::process::{Exec, Timeout, Waker};

const TIMEOUT_SECONDS: u32 = 30;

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
    /// The oldest version that works.
    oldest_version: &'static str,
    /// Whether it is installed, and no older than that.
    supported: bool,
    /// Whether it has a credential. The credential is not tried, so it may have expired.
    logged_in: bool,
    /// The provider's name for that kind of credential.
    #[serde(skip_serializing_if = "Option::is_none")]
    auth_method: Option<String>,
}

pub fn status(config: &HarnessConfig, host: &Host, waker: &Waker) -> Result<HarnessStatus> {
    let provider = config.provider.provider();
    let mut status = HarnessStatus { oldest_version: provider.oldest_version, ..HarnessStatus::default() };
    let Ok(cli) = Cli::find(config, cli::environment(config, None, host)?, host) else { return Ok(status) };
    // In the root folder, so that no project's settings answer for the account.
    let ask = |args: &[&str]| {
        let command = cli.command(args.iter().map(|&arg| arg.to_owned()).collect(), IndexMap::new(), Path::new("/"));
        match Exec::new(command, Vec::new(), Timeout::seconds(TIMEOUT_SECONDS)).run(waker, None) {
            Ok(output) => Ok(output),
            Err(_) if waker.is_stopped() => Err(failed(FailureKind::Aborted, "the status check was aborted")),
            // A CLI that could not be asked may well be installed and logged in.
            Err(failure) => Err(failed(FailureKind::Cli, format!("the status is unknown: {failure}"))),
        }
    };
    let output = ask(&["--version"])?;
    if output.status != 0 {
        return Ok(status);
    }
    let is_version = |word: &&str| word.starts_with(|first: char| first.is_ascii_digit());
    status.installed = true;
    status.version = output.stdout.split_whitespace().find(is_version).map(str::to_owned);
    status.supported = !status.version.as_ref().is_some_and(|version| cli::is_too_old(config.provider, version));
    // A run prefers a key to any login, but the report of Codex 0.177 overlooks the key.
    status.auth_method = if cli.env.contains_key(provider.api_key_variable) {
        Some("api_key".to_owned())
    } else {
        let login = ask(provider.login_args)?;
        (provider.auth_method)(login.status == 0, &login.stdout, &login.stderr)
    };
    status.logged_in = status.auth_method.is_some();
    Ok(status)
}
