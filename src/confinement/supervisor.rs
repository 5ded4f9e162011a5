//! The conversation with the launcher's supervisor, which lives as long as the run.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use agent_dispatch_launcher::protocol::{Obstacle, Ready, Reply, Request, SUPERVISE, Setup, to_line};
use rustix::io::Errno;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Unavailable;
use crate::git::{Stop, heed};
use crate::process::{Child, Command, StartError, Waker};

const STOP_CHECK_INTERVAL: Duration = Duration::from_millis(20);

/// The launcher answers in about a millisecond, and cleans up in a few seconds at worst. Counted in waits and not by the
/// clock, so that a host which was stopped for a while does not give up on it.
const MOST_WAITS: u32 = 1500;

pub struct Supervisor {
    child: Child,
    /// Why the conversation broke off. A late answer could be taken for that of a later request.
    fault: Option<String>,
}

impl Supervisor {
    pub fn start(launcher: &Path, setup: &Setup, stop: Stop) -> Result<(Self, Ready), Unavailable> {
        let broken = |cause| Unavailable::Launcher { path: launcher.to_owned(), cause };
        let child = spawn(launcher, SUPERVISE).map_err(|error| match &error {
            StartError::Failed(failure) if failure.is_program_missing() || failure.errno() == Some(Errno::NOEXEC) => {
                broken(io::Error::other(error))
            }
            _ => Unavailable::Trial(format!("the launcher could not be started: {error}")),
        })?;
        let mut supervisor = Self { child, fault: None };
        supervisor.send(setup)?;
        let answer = supervisor.receive(stop).map_err(|error| match error.kind() {
            io::ErrorKind::InvalidData => broken(error),
            kind => io::Error::new(kind, format!("the launcher did not answer: {error}")).into(),
        });
        match answer? {
            Ok(ready) => Ok((supervisor, ready)),
            Err(Obstacle::Writes(reason)) => Err(Unavailable::Writes(reason)),
            Err(Obstacle::Namespaces(reason)) => Err(Unavailable::Namespaces(reason)),
            Err(Obstacle::Other(reason)) => Err(Unavailable::Trial(reason)),
        }
    }

    /// A failure to get an answer is given as the reply's fault.
    pub fn ask(&mut self, request: &Request) -> Reply {
        if self.fault.is_none() {
            match self.send(request).and_then(|()| self.receive(&|| false)) {
                Ok(reply) => return reply,
                Err(error) => self.fault = Some(format!("the launcher did not answer: {error}")),
            }
        }
        Reply { fault: self.fault.clone(), ..Reply::default() }
    }

    /// Has the supervisor clean up and exit, and gives its warnings.
    pub fn close(&mut self) -> Vec<String> {
        self.child.close_stdin();
        let last = self.receive::<Reply>(&|| false);
        let _ = wait_for(&mut self.child, &|| false, |child| child.exit());
        last.map_or_else(
            |error| vec![format!("The launcher may not have cleaned up: {error}.")],
            |reply| reply.warnings,
        )
    }

    fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.child.write(&to_line(message)?);
        Ok(())
    }

    fn receive<T: DeserializeOwned>(&mut self, stop: Stop) -> io::Result<T> {
        let has_line = |child: &Child| child.stdout.contains(&b'\n');
        wait_for(&mut self.child, stop, |child| (has_line(child) || child.exit().is_some()).then_some(()))?;
        if let Some(exit) = self.child.exit().filter(|_| !has_line(&self.child)) {
            self.child.drain();
            if !has_line(&self.child) {
                let said = String::from_utf8_lossy(&self.child.stderr);
                return Err(io::Error::other(
                    format!("it {exit} {}", said.lines().next().unwrap_or_default()).trim_end(),
                ));
            }
        }
        let end = memchr::memchr(b'\n', &self.child.stdout).unwrap_or_default();
        Ok(serde_json::from_slice(self.child.stdout.drain(..=end).as_slice())?)
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        if self.child.exit().is_none() {
            self.close();
        }
    }
}

/// The launcher needs no environment, and so holds nothing of the host's.
pub fn spawn(program: &Path, argument: &str) -> Result<Child, StartError> {
    let command = Command { program: program.to_owned(), args: vec![argument.to_owned()], ..Command::default() };
    Child::spawn(&command, &Waker::default(), None)
}

/// Reads what `child` prints until `look` finds what it waits for.
pub fn wait_for<T>(child: &mut Child, stop: Stop, look: impl Fn(&Child) -> Option<T>) -> io::Result<T> {
    let mut waits = 0;
    loop {
        if let Some(found) = look(child) {
            return Ok(found);
        }
        heed(stop)?;
        let until = Instant::now() + STOP_CHECK_INTERVAL;
        child.pump(Some(until));
        waits += u32::from(Instant::now() >= until);
        if waits > MOST_WAITS {
            return Err(io::ErrorKind::TimedOut.into());
        }
    }
}
