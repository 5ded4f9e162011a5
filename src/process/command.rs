//! What to start, and starting it.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::{fs, process};

use rustix::fs::{Access, access, fstat};
use rustix::io::{Errno, ioctl_fionbio};
use rustix::process::Pid;

use super::family::{Family, RUN_VARIABLE, new_run_id};
use super::guardian::{Duty, Ward};
use super::os;
use super::turn::Turn;

/// A program and all that it gets. Nothing is inherited but the folder, when `cwd` is `None`.
#[derive(Clone, Debug, Default)]
pub struct Command {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
    pub scope: Scope,
}

/// Which processes end with the child.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scope {
    /// Its process group, and only when the child has to be ended. A daemon in its own session lives on.
    #[default]
    Group,
    /// Everything it started, even after a normal exit: its group, its descendants, and orphans that still carry the
    /// `AGENT_DISPATCH_RUN` value it was given.
    Tree,
}

/// Why nothing was started.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("the deadline had passed")]
    Late,
    #[error("aborted")]
    Stopped,
    /// The cause, which never quotes an argument or a variable's value.
    #[error("{0}")]
    Failed(String),
}

impl From<io::Error> for StartError {
    fn from(error: io::Error) -> Self {
        Self::Failed(match Errno::from_io_error(&error) {
            Some(Errno::NOENT) => "it does not exist, or the interpreter on its #! line does not (ENOENT)".into(),
            Some(Errno::ACCESS) => "it is not an executable file, or permission is denied (EACCES)".into(),
            Some(Errno::TOOBIG) => "the arguments and environment together are too large (E2BIG)".into(),
            Some(Errno::MFILE | Errno::NFILE) => "out of file descriptors (EMFILE)".into(),
            Some(Errno::AGAIN) => "out of processes or threads (EAGAIN)".into(),
            Some(Errno::TXTBSY) => "it is open for writing (ETXTBSY)".into(),
            _ => error.to_string(),
        })
    }
}

/// A child that has just started, with our ends of its streams, which never block.
pub(super) struct Started {
    pub family: Family,
    pub ward: Ward,
    pub stdin: OwnedFd,
    pub stdout: OwnedFd,
    pub stderr: OwnedFd,
}

impl Command {
    /// Names the faults that the kernel would report as one vague code, or blame on the program.
    pub(super) fn check(&self) -> Result<(), StartError> {
        let refuse = |cause: String| Err(StartError::Failed(cause));
        if !self.program.is_absolute() {
            return refuse("the binary path must be absolute".into());
        }
        if self.program.as_os_str().as_encoded_bytes().contains(&0) {
            return refuse("the binary path contains a NUL byte".into());
        }
        for (index, arg) in self.args.iter().enumerate() {
            if let Some(fault) = string_fault(arg, 0) {
                return refuse(format!("args[{index}] {fault}"));
            }
        }
        for (name, value) in &self.env {
            if name.is_empty() || name.contains(['=', '\0']) {
                return refuse("the name of an environment variable is empty, or contains `=` or a NUL byte".into());
            }
            if let Some(fault) = string_fault(value, name.len() + 1) {
                return refuse(format!("the environment variable {name} {fault}"));
            }
        }
        let Some(cwd) = &self.cwd else { return Ok(()) };
        let fault = match fs::metadata(cwd) {
            Ok(found) if !found.is_dir() => "is not a directory".into(),
            Ok(_) if access(cwd, Access::EXEC_OK).is_ok() => return Ok(()),
            Ok(_) => "cannot be entered: permission denied".into(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => "does not exist".into(),
            Err(error) => format!("cannot be used: {error}"),
        };
        refuse(format!("the working folder (cwd) '{}' {fault}", cwd.display()))
    }

    pub(super) fn start(&self, turn: &Turn) -> io::Result<Started> {
        match self.start_as(process::Command::new(&self.program), turn) {
            // As `execvp` does, and `posix_spawn` does not, for a script with no `#!` line.
            Err(error) if Errno::from_io_error(&error) == Some(Errno::NOEXEC) => {
                let mut shell = process::Command::new("/bin/sh");
                shell.arg(&self.program);
                self.start_as(shell, turn)
            }
            started => started,
        }
    }

    // No `pre_exec`: it would make std fork, which takes longer the more memory the host has.
    fn start_as(&self, mut command: process::Command, turn: &Turn) -> io::Result<Started> {
        command.args(&self.args).env_clear().envs(self.env.iter().map(|(name, value)| (name, value))).process_group(0);
        if let Some(cwd) = &self.cwd {
            command.current_dir(cwd);
        }
        let run_id = (self.scope == Scope::Tree).then(new_run_id);
        command.envs(run_id.iter().map(|id| (RUN_VARIABLE, id)));

        let (their_stdin, stdin) = io::pipe()?;
        let (stdout, their_stdout) = os::stdout_pair()?;
        let (stderr, their_stderr) = io::pipe()?;
        let (stdin, stderr) = (OwnedFd::from(stdin), OwnedFd::from(stderr));
        for ours in [&stdin, &stdout, &stderr] {
            ioctl_fionbio(ours, true)?;
        }

        let ward = Ward::new(&Duty::Starting { stdout_inode: fstat(&their_stdout)?.st_ino }, turn)?;
        let leader = Pid::from_child(&command.stdin(their_stdin).stdout(their_stdout).stderr(their_stderr).spawn()?);
        ward.replace(&Duty::Running { leader, scope: self.scope });
        Ok(Started { family: Family::new(leader, run_id), ward, stdin, stdout, stderr })
    }
}

fn string_fault(text: &str, prefix_bytes: usize) -> Option<String> {
    let bytes = prefix_bytes + text.len();
    if text.contains('\0') {
        return Some("contains a NUL byte".into());
    }
    (bytes > os::MAX_ARGUMENT_BYTES)
        .then(|| format!("is too long: {bytes} bytes, where the system allows {}", os::MAX_ARGUMENT_BYTES))
}
