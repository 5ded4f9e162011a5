//! `execSafe`, `execSafeAsync` and `resolveBinaryPath`.

use indexmap::IndexMap;
use napi::Env;
use napi::bindgen_prelude::{External, Unknown};
use napi_derive::napi;

use super::channel::Callback;
use super::job::{self, Job};
use super::read::{Printable, read};
use crate::error::{Class, Result};
use crate::process::{self, Command, Exec, ExecFailure, ExecOutput, KillScope, Timeout, Waker};

/// `[stdout, stderr, status]`
type Captured = (String, String, i32);

fn captured(ExecOutput { stdout, stderr, status }: ExecOutput) -> Captured {
    (stdout, stderr, status)
}

pub fn read_timeout(value: Unknown, class: Class) -> Result<Timeout> {
    let invalid = || class.error("invalid timeoutMs: expected a number of milliseconds, or 0 for no deadline");
    read(value, "timeoutMs", class).ok().and_then(Timeout::new).ok_or_else(invalid)
}

/// The arguments of both calls, in one array.
type Arguments<'env> = (Unknown<'env>, Unknown<'env>, Unknown<'env>, Unknown<'env>, Unknown<'env>, Unknown<'env>);

fn read_exec((bin, args, env, timeout, cwd, input): Arguments) -> Result<Exec> {
    let class = Class::ExecError;
    // Untyped callers pass numbers and booleans, which `node:child_process` prints.
    let env: IndexMap<String, Printable> = read(env, "env", class)?;
    let args: Vec<Printable> = read(args, "args", class)?;
    let command = Command {
        program: read(bin, "binary path", class)?,
        args: args.into_iter().map(|Printable(arg)| arg).collect(),
        env: env.into_iter().map(|(name, Printable(value))| (name, value)).collect(),
        cwd: read(cwd, "cwd", class)?,
        scope: KillScope::Group,
    };
    let input: Option<String> = read(input, "input", class)?;
    Ok(Exec::new(command, input.unwrap_or_default().into_bytes(), read_timeout(timeout, class)?))
}

#[napi(catch_unwind)]
pub fn exec_blocking(env: &Env, arguments: Arguments) -> napi::Result<Captured> {
    let waker = Waker::default();
    let any_value = arguments.0;
    // Nothing interrupts a native call when its Worker is terminated, but from then on Node refuses calls such as this.
    let stop_if_terminated = || {
        if env.strict_equals(any_value, any_value).is_err() {
            waker.stop();
        }
    };
    let output = read_exec(arguments)?.run(&waker, Some(&stop_if_terminated));
    Ok(captured(output.map_err(crate::error::Error::from)?))
}

#[napi(catch_unwind)]
pub fn exec_start(arguments: Arguments, aborted: bool, done: Callback) -> napi::Result<External<Job>> {
    let exec = read_exec(arguments)?;
    let program = exec.program().to_owned();
    let run = |waker: &Waker, _: &_| Ok(captured(exec.run(waker, None)?));
    job::start(aborted, &done, run, |error| ExecFailure::not_started(&program, error).into())
}

#[napi(catch_unwind)]
pub fn check_binary(path: Unknown, purpose: String) -> napi::Result<()> {
    let path: String = read(path, &format!("{purpose} binary path"), Class::ExecError)?;
    Ok(process::check_binary(&path, &purpose)?)
}

#[napi(catch_unwind)]
pub fn minimal_env(host: Unknown) -> napi::Result<String> {
    let host: process::HostProcess = read(host, "host", Class::ExecError)?;
    Ok(super::to_json(&host.minimal_env()))
}
