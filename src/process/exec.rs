//! Runs a program to its end and captures what it prints.

use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{env, io};

use super::{Child, Command, Exit, MAX_OUTPUT_BYTES, StartError, StartFailure, Waker};
use crate::error::{Class, Error};
use crate::text::shortened;

const WATCH_INTERVAL: Duration = Duration::from_millis(100);

/// A caller's `timeoutMs`, in whole milliseconds. Zero and infinity mean no deadline.
#[derive(Clone, Copy, Debug)]
pub struct Timeout(f64);

impl Timeout {
    /// `None` unless `milliseconds` is zero or more.
    pub fn new(milliseconds: f64) -> Option<Self> {
        (milliseconds >= 0.0).then(|| Self(milliseconds.ceil()))
    }

    pub fn seconds(seconds: u32) -> Self {
        Self(f64::from(seconds) * 1000.0)
    }

    pub fn deadline_from_now(self) -> Option<Instant> {
        let span = Duration::try_from_secs_f64(self.0 / 1000.0).ok().filter(|span| !span.is_zero())?;
        Instant::now().checked_add(span)
    }

    pub fn milliseconds(self) -> f64 {
        self.0
    }
}

/// What a program printed, and how it exited.
#[derive(Debug)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "SafeExecResult"))]
pub struct ExecOutput {
    /// All of stdout, decoded as UTF-8.
    pub stdout: String,
    /// All of stderr, decoded as UTF-8.
    pub stderr: String,
    /// The exit status.
    pub status: i32,
}

/// Why a call has no exit status to give, and for which program.
#[derive(Debug, thiserror::Error)]
#[error("{} {fault}", shortened(.program))]
pub struct ExecFailure {
    pub program: String,
    pub fault: ExecFault,
}

#[derive(Debug, thiserror::Error)]
pub enum ExecFault {
    #[error("could not be started: {0}")]
    NotStarted(StartError),
    #[error("was not started: aborted")]
    AbortedEarly,
    #[error("was aborted")]
    Aborted,
    #[error("timed out after {}ms", .0.milliseconds())]
    TimedOut(Timeout),
    #[error("{0}")]
    Killed(Exit),
    #[error("printed more than the cap of 64 MiB ({MAX_OUTPUT_BYTES} bytes) on {0}")]
    TooMuchOutput(&'static str),
}

impl ExecFailure {
    pub fn not_started(program: &str, cause: impl Into<StartError>) -> Self {
        Self { program: program.into(), fault: ExecFault::NotStarted(cause.into()) }
    }
}

impl From<ExecFailure> for Error {
    fn from(failure: ExecFailure) -> Self {
        let class = match failure.fault {
            ExecFault::TimedOut(_) => Class::ExecTimeoutError,
            ExecFault::AbortedEarly | ExecFault::Aborted => Class::ExecAbortedError,
            _ => Class::ExecError,
        };
        class.error(failure.to_string())
    }
}

/// One call. Its clock and its folder are fixed when it is made, whichever thread runs it later.
pub struct Exec {
    pub command: Command,
    pub input: Vec<u8>,
    /// The program as errors name it, even if `command` is changed to start it another way.
    program: String,
    /// The host's working folder at the time of the call, if the command needs it.
    host_folder: Option<io::Result<PathBuf>>,
    timeout: Timeout,
    deadline: Option<Instant>,
}

impl Exec {
    pub fn new(command: Command, input: Vec<u8>, timeout: Timeout) -> Self {
        let needs_folder = command.cwd.as_ref().is_none_or(|cwd| cwd.is_relative() && !cwd.as_os_str().is_empty());
        Self {
            program: command.program.display().to_string(),
            host_folder: needs_folder.then(env::current_dir),
            deadline: timeout.deadline_from_now(),
            command,
            input,
            timeout,
        }
    }

    pub fn program(&self) -> &str {
        &self.program
    }

    /// Blocks until the program is done. `watch`, if given, is called ten times a second and may stop `waker`.
    pub fn run(mut self, waker: &Waker, watch: Option<&dyn Fn()>) -> Result<ExecOutput, ExecFailure> {
        self.supervise(waker, watch).map_err(|fault| ExecFailure { program: self.program, fault })
    }

    /// Makes the command's folder absolute, since the host may have moved to another since the call.
    fn resolve_folder(&mut self) -> Result<(), StartFailure> {
        let Some(host_folder) = self.host_folder.take() else { return Ok(()) };
        self.command.cwd = match (host_folder, &self.command.cwd) {
            (Ok(folder), Some(relative)) => Some(folder.join(relative)),
            (Err(_), Some(_)) => return Err(StartFailure::HostFolderGone),
            // A process can stand in a folder that is deleted, or that it may not enter by name. Its child inherits that.
            (Err(_), None) => None,
            (Ok(folder), None) => match folder.join(".").metadata() {
                Err(error) if !crate::fs::is_absent(&error) => None,
                _ => Some(folder),
            },
        };
        Ok(())
    }

    fn supervise(&mut self, waker: &Waker, watch: Option<&dyn Fn()>) -> Result<ExecOutput, ExecFault> {
        self.resolve_folder().map_err(|failure| ExecFault::NotStarted(failure.into()))?;
        let mut child = Child::spawn(&self.command, waker, self.deadline).map_err(|error| match error {
            StartError::Late => ExecFault::TimedOut(self.timeout),
            StartError::Stopped => ExecFault::AbortedEarly,
            StartError::Failed(_) => ExecFault::NotStarted(error),
        })?;
        child.write(&std::mem::take(&mut self.input));
        child.close_stdin();
        let status = self.wait(&mut child, waker, watch).inspect_err(|_| _ = child.end())?;
        Ok(ExecOutput { stdout: decode(&mut child.stdout), stderr: decode(&mut child.stderr), status })
    }

    fn wait(&self, child: &mut Child, waker: &Waker, watch: Option<&dyn Fn()>) -> Result<i32, ExecFault> {
        loop {
            let next_watch = watch.map(|_| Instant::now() + WATCH_INTERVAL);
            child.pump(self.deadline.into_iter().chain(next_watch).min());
            if let Some(watch) = watch {
                watch();
            }
            if let Some(Exit::Status(_)) = child.exit() {
                child.drain();
            }
            match child.exit() {
                _ if child.stdout.len() > MAX_OUTPUT_BYTES => return Err(ExecFault::TooMuchOutput("stdout")),
                _ if child.stderr.len() > MAX_OUTPUT_BYTES => return Err(ExecFault::TooMuchOutput("stderr")),
                Some(Exit::Status(status)) => return Ok(status),
                Some(killed) => return Err(ExecFault::Killed(killed)),
                None if waker.is_stopped() => return Err(ExecFault::Aborted),
                None if self.deadline.is_some_and(|at| Instant::now() >= at) => {
                    return Err(ExecFault::TimedOut(self.timeout));
                }
                None => {}
            }
        }
    }
}

fn decode(bytes: &mut Vec<u8>) -> String {
    String::from_utf8(std::mem::take(bytes)).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timeout_is_rounded_up_and_is_never_negative() {
        assert_eq!(Timeout::new(0.2).unwrap().milliseconds(), 1.0);
        assert!(Timeout::new(-1.0).is_none() && Timeout::new(f64::NAN).is_none());
    }

    #[test]
    fn zero_and_a_time_beyond_the_clock_mean_no_deadline() {
        for milliseconds in [0.0, f64::MAX, f64::INFINITY] {
            assert_eq!(Timeout::new(milliseconds).unwrap().deadline_from_now(), None);
        }
    }
}
