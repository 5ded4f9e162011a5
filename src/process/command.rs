//! What to start, checking it, and starting it.

use std::ffi::CString;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access, fstat};
use rustix::io::{Errno, ioctl_fionbio, write};

use super::guardian::{Cleanup, Registration};
use super::members::{Members, RUN_VARIABLE, new_run_id};
use super::os;
use super::spawn::Spawn;
use super::spawn_lock::SpawnLock;
use super::start_error::{CommandPart, StartError, StartFailure};

/// The descriptor from which a child reads what [`Child::spawn_with_secret`](super::Child::spawn_with_secret) gave it.
pub const SECRET_DESCRIPTOR: i32 = 3;

/// A program and all that it gets. Nothing is inherited but the folder, when `cwd` is `None`.
#[derive(Clone, Debug, Default)]
pub struct Command {
    pub program: PathBuf,
    pub args: Vec<String>,
    /// If a name is there twice, its last value counts.
    pub env: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
    pub scope: KillScope,
}

/// Which processes end with the child.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum KillScope {
    /// Its process group, and only when the child has to be ended. A daemon in its own session lives on.
    #[default]
    Group,
    /// Everything it started, even after a normal exit: its group, its descendants, and orphans that still carry the
    /// `AGENT_DISPATCH_RUN` value it was given.
    Tree,
}

/// A command that has been checked, and put in the form that the system takes.
pub(super) struct CheckedCommand {
    spawn: Spawn,
    scope: KillScope,
    run_id: Option<String>,
}

/// A child that has just started, with our ends of its streams, which never block.
pub(super) struct Started {
    pub members: Members,
    pub registration: Registration,
    pub stdin: OwnedFd,
    pub stdout: OwnedFd,
    pub stderr: OwnedFd,
}

impl Command {
    /// Names the mistakes that the kernel would report as one vague code, or blame on the program.
    pub(super) fn check(&self) -> Result<CheckedCommand, StartFailure> {
        if !self.program.is_absolute() {
            return Err(StartFailure::RelativeProgram);
        }
        let mut argv = vec![c_string(self.program.as_os_str().as_encoded_bytes(), || CommandPart::Program)?];
        for (index, arg) in self.args.iter().enumerate() {
            argv.push(c_string(arg.as_bytes(), || CommandPart::Argument(index))?);
        }

        let run_id = (self.scope == KillScope::Tree).then(new_run_id);
        let given = self.env.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let variables: std::collections::BTreeMap<_, _> =
            given.chain(run_id.as_deref().map(|id| (RUN_VARIABLE, id))).collect();
        let mut envp = Vec::with_capacity(variables.len());
        for (name, value) in variables {
            if name.is_empty() || name.contains(['=', '\0']) {
                return Err(StartFailure::BadVariableName);
            }
            envp.push(c_string([name, "=", value].concat().as_bytes(), || CommandPart::Variable(name.to_owned()))?);
        }

        let cwd = self.cwd.as_deref().map(check_folder).transpose()?;
        Ok(CheckedCommand { spawn: Spawn { argv, envp, cwd }, scope: self.scope, run_id })
    }
}

impl CheckedCommand {
    pub fn start(mut self, secret: Option<&[u8]>, spawn_lock: &SpawnLock) -> Result<Started, StartError> {
        let (their_stdin, stdin) = io::pipe()?;
        let (stdout, their_stdout) = os::stdout_pair()?;
        let (stderr, their_stderr) = io::pipe()?;
        let (stdin, stderr) = (OwnedFd::from(stdin), OwnedFd::from(stderr));
        for ours in [&stdin, &stdout, &stderr] {
            ioctl_fionbio(ours, true).map_err(io::Error::from)?;
        }
        let secret = secret.map(filled_pipe).transpose()?;
        let mut theirs = vec![their_stdin.as_fd(), their_stdout.as_fd(), their_stderr.as_fd()];
        theirs.extend(secret.as_ref().map(AsFd::as_fd));

        let stdout_inode = fstat(&their_stdout).map_err(io::Error::from)?.st_ino;
        let registration = Registration::new(&Cleanup::Starting { stdout_inode }, spawn_lock)?;
        let leader = match self.spawn.start(&theirs, spawn_lock) {
            // As `execvp` does, and `posix_spawn` does not, for a script with no `#!` line.
            Err(error) if Errno::from_io_error(&error) == Some(Errno::NOEXEC) => {
                self.spawn.argv.insert(0, c"/bin/sh".into());
                self.spawn.start(&theirs, spawn_lock)?
            }
            started => started?,
        };
        registration.replace(&Cleanup::Running { leader, scope: self.scope });
        Ok(Started { members: Members::new(leader, self.run_id), registration, stdin, stdout, stderr })
    }
}

/// The reading end of a pipe that holds `bytes` and then ends. Unlike a file it can be read only once, and unlike a
/// socket it can be opened as `/dev/fd/3`.
fn filled_pipe(bytes: &[u8]) -> Result<OwnedFd, StartError> {
    let (reader, writer) = io::pipe()?;
    ioctl_fionbio(&writer, true).map_err(io::Error::from)?;
    if write(&writer, bytes).map_err(io::Error::from)? < bytes.len() {
        return Err(StartFailure::SecretTooLong { bytes: bytes.len() }.into());
    }
    Ok(reader.into())
}

fn c_string(bytes: &[u8], part: impl Fn() -> CommandPart) -> Result<CString, StartFailure> {
    if bytes.len() > os::MAX_ARGUMENT_BYTES {
        return Err(StartFailure::TooLong { part: part(), bytes: bytes.len() });
    }
    CString::new(bytes).map_err(|_| StartFailure::ContainsNul(part()))
}

fn check_folder(path: &Path) -> Result<CString, StartFailure> {
    let cwd = c_string(path.as_os_str().as_encoded_bytes(), || CommandPart::WorkingFolder)?;
    // With a slash at its end, a path that is not a folder fails as such.
    match access(path.join(""), Access::EXEC_OK) {
        Ok(()) => Ok(cwd),
        Err(errno) => Err(StartFailure::WorkingFolder { path: path.to_owned(), error: errno.into() }),
    }
}
