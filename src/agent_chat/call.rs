//! One run of the CLI.

use serde::Serialize;

use super::argv::Argv;
use super::dispatch_error;
use super::environment::ChatHost;
use super::private_text::{self, TextRoute};
use super::refusal::{self, Refusal};
use crate::error::{Class, Error};
use crate::process::{
    Command, Exec, ExecFailure, ExecFault, ExecOutput, StartError, Timeout, Variables, Waker, check_binary,
};

/// Which CLI to run, for which host, and how long one run may take.
#[derive(Clone, Debug)]
pub struct ChatCli {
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

/// How whoever waits for a run can stop it, and hears about it.
pub struct CallSupervisor<'a> {
    pub waker: &'a Waker,
    pub notify: &'a dyn Fn(Notice),
}

/// Why a call failed. The client acts on the first two, so they keep their facts until they reach the caller.
#[derive(Debug)]
pub enum CallError {
    /// The CLI could not start, or did not exit by itself.
    Exec(ExecFailure),
    Refused(Refusal),
    Other(Error),
}

impl CallError {
    /// Whether the broker is known to have got nothing.
    pub fn is_broker_down(&self) -> bool {
        matches!(self, Self::Other(error) if error.class == Class::BrokerUnavailableError)
    }

    /// Whether this is a refusal that holds one of `phrases`. Most of the broker's refusals have no code.
    pub fn is_refusal_with(&self, phrases: &[&str]) -> bool {
        matches!(self, Self::Refused(refusal) if phrases.iter().any(|phrase| refusal.reason.contains(phrase)))
    }
}

impl From<Error> for CallError {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<CallError> for Error {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Exec(failure) if matches!(failure.fault, ExecFault::TimedOut(_) | ExecFault::Killed(_)) => {
                Class::DispatchTimeoutError.error(failure.to_string())
            }
            CallError::Exec(failure) => dispatch_error(failure.to_string()),
            CallError::Refused(refusal) => refusal.into(),
            CallError::Other(error) => error,
        }
    }
}

/// One run of the CLI, ready to start.
pub struct CliRun {
    pub exec: Exec,
    /// The verb as observers name it: `agent ls`, `debug`, `ask`.
    verb: String,
    preload: Option<String>,
}

impl ChatCli {
    /// The error for a call that could not get a thread.
    pub fn not_started(&self, cause: impl Into<StartError>) -> Error {
        CallError::Exec(ExecFailure::not_started(&self.bin, cause)).into()
    }

    pub(super) fn call(&self, argv: Argv) -> CliRun {
        self.call_with(argv, self.host.agent_chat_env(), None, String::new())
    }

    pub(super) fn call_with(&self, Argv(argv): Argv, env: Variables, cwd: Option<&str>, input: String) -> CliRun {
        let args: Vec<String> = argv.iter().map(|word| word.lossy().into_owned()).collect();
        let verb = args[..if args[0] == "agent" { 2 } else { 1 }].join(" ");
        let cwd = match cwd {
            // A deploy can delete a daemon's folder, and a Node program fails as soon as it asks where it stands.
            None if std::env::current_dir().is_err() => Some("/".into()),
            given => given.map(Into::into),
        };
        let env = env.into_iter().collect();
        let command = Command { program: self.bin.clone().into(), args, env, cwd, ..Command::default() };
        CliRun { exec: Exec::new(command, input.into_bytes(), self.timeout), verb, preload: None }
    }

    /// A call whose arguments hold text that others must not see.
    pub(super) fn private_call(&self, argv: Argv) -> CliRun {
        CliRun { preload: Some(self.host.preload.clone()), ..self.call(argv) }
    }
}

pub(super) fn check_cli(bin: &str) -> Result<(), Error> {
    check_binary(bin, "agent-chat").map_err(|error| dispatch_error(error.message))
}

impl CliRun {
    /// Gives stdout, or the error that a non-zero exit stands for.
    pub fn run(self, supervisor: &CallSupervisor) -> Result<String, CallError> {
        let verb = self.verb.clone();
        stdout_or_refusal(&verb, self.run_to_any_exit(supervisor)?)
    }

    pub fn run_to_any_exit(self, supervisor: &CallSupervisor) -> Result<ExecOutput, CallError> {
        let verb = self.verb.clone();
        let result = self.execute(supervisor);
        let outcome = match &result {
            Ok(ExecOutput { status: 0, .. }) => CallOutcome::Ok,
            Ok(_) => CallOutcome::Refused,
            Err(CallError::Exec(ExecFailure { fault: ExecFault::TimedOut(_), .. })) => CallOutcome::Timeout,
            Err(_) => CallOutcome::Error,
        };
        (supervisor.notify)(Notice::Ended { verb, outcome });
        result
    }

    fn execute(mut self, supervisor: &CallSupervisor) -> Result<ExecOutput, CallError> {
        check_cli(self.exec.program())?;
        // No argument can hold a NUL. Left where it is, such text gets the usual refusal.
        let has_nul = self.exec.command.args.iter().any(|arg| arg.contains('\0'));
        if let Some(preload) = self.preload.filter(|_| !has_nul)
            && private_text::conceal(&mut self.exec, &preload)? == TextRoute::CommandLine
        {
            let message = format!(
                "{} is not a Node script, so message text goes on its command line, where other users can read it. \
                 Give the path of agent-chat itself rather than a wrapper.",
                self.exec.program()
            );
            (supervisor.notify)(Notice::TextExposed { message });
        }
        self.exec.run(supervisor.waker, None).map_err(CallError::Exec)
    }
}

pub(super) fn stdout_or_refusal(verb: &str, output: ExecOutput) -> Result<String, CallError> {
    if output.status == 0 {
        return Ok(output.stdout);
    }
    Err(refusal::explain(if verb == "debug" { "send" } else { verb }, &output))
}
