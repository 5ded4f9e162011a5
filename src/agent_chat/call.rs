//! One run of the CLI.

use serde::Serialize;

use super::argv::Argv;
use super::environment::ChatHost;
use super::{dispatch_error, private_text, refusal};
use crate::error::{Class, Error};
use crate::process::{Command, Exec, ExecFailure, Fault, Output, StartError, Timeout, Variables, Waker, check_binary};

/// Which CLI to run, for which host, and how long one run may take.
#[derive(Clone, Debug)]
pub struct Cli {
    pub bin: String,
    pub host: ChatHost,
    pub timeout: Timeout,
}

/// How a run of the CLI ended.
#[derive(Clone, Copy, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum CallOutcome {
    Ok,
    Refused,
    Timeout,
    Error,
}

/// What JavaScript is told while a call goes on.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Notice {
    /// A run is starting later than the call that it belongs to.
    Began,
    Ended {
        verb: String,
        outcome: CallOutcome,
    },
    /// Private text has to go on the command line.
    TextExposed {
        message: String,
    },
}

/// What a run has from whoever is waiting for it.
pub struct Runner<'a> {
    pub waker: &'a Waker,
    pub notify: &'a dyn Fn(Notice),
}

/// Why a call failed. A failure to run stays apart, because the client must know whether the CLI had started.
#[derive(Debug)]
pub enum CallError {
    Exec(ExecFailure),
    Other(Error),
}

impl From<Error> for CallError {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<CallError> for Error {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Exec(failure) if matches!(failure.fault, Fault::TimedOut(_) | Fault::Killed(_)) => {
                Class::DispatchTimeoutError.error(failure.to_string())
            }
            CallError::Exec(failure) => dispatch_error(failure.to_string()),
            CallError::Other(error) => error,
        }
    }
}

pub struct Call {
    pub exec: Exec,
    /// The verb as observers name it: `agent ls`, `debug`, `ask`.
    verb: String,
    preload: Option<String>,
}

impl Cli {
    /// The error for a call that could not get a thread.
    pub fn not_started(&self, cause: impl Into<StartError>) -> Error {
        CallError::Exec(ExecFailure::not_started(&self.bin, cause)).into()
    }

    pub(super) fn call(&self, argv: Argv) -> Call {
        self.call_with(argv, self.host.agent_chat_env(), None, String::new())
    }

    pub(super) fn call_with(&self, Argv(argv): Argv, env: Variables, cwd: Option<&str>, input: String) -> Call {
        let args: Vec<String> = argv.iter().map(|word| word.lossy().into_owned()).collect();
        let verb = args[..if args[0] == "agent" { 2 } else { 1 }].join(" ");
        let (program, env, cwd) = (self.bin.clone().into(), env.into_iter().collect(), cwd.map(Into::into));
        let command = Command { program, args, env, cwd, ..Command::default() };
        Call { exec: Exec::new(command, input.into_bytes(), self.timeout), verb, preload: None }
    }

    /// A call whose arguments hold text that others must not see.
    pub(super) fn private_call(&self, argv: Argv) -> Call {
        Call { preload: Some(self.host.preload.clone()), ..self.call(argv) }
    }
}

pub(super) fn check_cli(bin: &str) -> Result<(), Error> {
    check_binary(bin, "agent-chat").map_err(|error| dispatch_error(error.message))
}

impl Call {
    /// Gives stdout, or the error that a non-zero exit stands for.
    pub fn run(self, runner: &Runner) -> Result<String, CallError> {
        let verb = self.verb.clone();
        Ok(stdout_or_refusal(&verb, self.run_to_any_exit(runner)?)?)
    }

    pub fn run_to_any_exit(self, runner: &Runner) -> Result<Output, CallError> {
        let verb = self.verb.clone();
        let result = self.execute(runner);
        let outcome = match &result {
            Ok(Output { status: 0, .. }) => CallOutcome::Ok,
            Ok(_) => CallOutcome::Refused,
            Err(CallError::Exec(ExecFailure { fault: Fault::TimedOut(_), .. })) => CallOutcome::Timeout,
            Err(_) => CallOutcome::Error,
        };
        (runner.notify)(Notice::Ended { verb, outcome });
        result
    }

    fn execute(mut self, runner: &Runner) -> Result<Output, CallError> {
        check_cli(self.exec.program())?;
        // No argument can hold a NUL. Left where it is, such text gets the usual refusal.
        let has_nul = self.exec.command.args.iter().any(|arg| arg.contains('\0'));
        if let Some(preload) = self.preload.filter(|_| !has_nul)
            && !private_text::conceal(&mut self.exec, &preload)
        {
            let message = format!(
                "{} is not a Node script, so message text goes on its command line, where other users can read it. \
                 Give the path of agent-chat itself rather than a wrapper.",
                self.exec.program()
            );
            (runner.notify)(Notice::TextExposed { message });
        }
        self.exec.run(runner.waker, None).map_err(CallError::Exec)
    }
}

pub(super) fn stdout_or_refusal(verb: &str, output: Output) -> Result<String, Error> {
    if output.status == 0 {
        return Ok(output.stdout);
    }
    Err(refusal::explain(if verb == "debug" { "send" } else { verb }, &output))
}
