//! What to start, checking it, and starting it.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access, fstat};
use rustix::io::{Errno, ioctl_fionbio};
use rustix::process::Signal;

use super::guardian::{Cleanup, Registration};
use super::members::{Members, RUN_VARIABLE, new_run_id};
use super::os;
use super::spawn::Spawn;
use super::spawn_lock::SpawnLock;
use super::start_error::{CommandPart, StartFailure};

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
        let variables: BTreeMap<_, _> = given.chain(run_id.as_deref().map(|id| (RUN_VARIABLE, id))).collect();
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
    pub fn start(mut self, spawn_lock: &SpawnLock) -> io::Result<Started> {
        let (their_stdin, stdin) = io::pipe()?;
        let (stdout, their_stdout) = os::stdout_pair()?;
        let (stderr, their_stderr) = io::pipe()?;
        let (stdin, stderr) = (OwnedFd::from(stdin), OwnedFd::from(stderr));
        for ours in [&stdin, &stdout, &stderr] {
            ioctl_fionbio(ours, true)?;
        }
        let theirs = [their_stdin.as_fd(), their_stdout.as_fd(), their_stderr.as_fd()];

        let stdout_inode = fstat(&their_stdout)?.st_ino;
        let registration = Registration::new(&Cleanup::Starting { stdout_inode }, spawn_lock)?;
        let leader = match self.spawn.start(theirs, spawn_lock) {
            // As `execvp` does, and `posix_spawn` does not, for a script with no `#!` line.
            Err(error) if Errno::from_io_error(&error) == Some(Errno::NOEXEC) => {
                self.spawn.argv.insert(0, c"/bin/sh".into());
                self.spawn.start(theirs, spawn_lock)?
            }
            started => started?,
        };
        let recorded = registration.replace(&Cleanup::Running { leader, scope: self.scope });
        let members = Members::new(leader, self.run_id);
        if let Err(error) = recorded {
            // A child that the guardian does not know could outlive the host.
            members.signal_group(Signal::KILL);
            members.reap();
            return Err(error);
        }
        Ok(Started { members, registration, stdin, stdout, stderr })
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    fn shell() -> Command {
        Command { program: "/bin/sh".into(), ..Command::default() }
    }

    fn with_variables(variables: &[(&str, &str)]) -> Command {
        Command { env: variables.iter().map(|&(name, value)| (name.into(), value.into())).collect(), ..shell() }
    }

    fn refusal(command: Command) -> StartFailure {
        command.check().err().unwrap()
    }

    #[test]
    fn the_last_value_of_a_variable_counts() {
        assert_eq!(with_variables(&[("A", "1"), ("A", "2")]).check().unwrap().spawn.envp, [c"A=2".to_owned()]);
    }

    #[test]
    fn a_tree_gets_its_own_run_id_whatever_the_caller_passes_on() {
        let checked = Command { scope: KillScope::Tree, ..with_variables(&[(RUN_VARIABLE, "outer")]) }.check().unwrap();
        let expected = format!("{RUN_VARIABLE}={}", checked.run_id.unwrap());
        assert_eq!(checked.spawn.envp, [CString::new(expected).unwrap()]);
    }

    #[test]
    fn a_variable_needs_a_name_that_the_child_can_read_back() {
        for name in ["", "A=B", "A\0"] {
            assert!(matches!(refusal(with_variables(&[(name, "")])), StartFailure::BadVariableName));
        }
    }

    #[test]
    fn an_argument_at_the_limit_passes_and_one_byte_more_is_refused() {
        let with_argument = |bytes| Command { args: vec!["x".repeat(bytes)], ..shell() };
        assert!(with_argument(os::MAX_ARGUMENT_BYTES).check().is_ok());
        assert!(matches!(refusal(with_argument(os::MAX_ARGUMENT_BYTES + 1)), StartFailure::TooLong { .. }));
    }

    #[test]
    fn a_huge_name_or_folder_is_not_quoted_whole() {
        let huge = "x".repeat(100_000);
        assert!(refusal(with_variables(&[(&huge, "\0")])).to_string().len() < 1000);
        assert!(refusal(Command { cwd: Some(huge.into()), ..shell() }).to_string().len() < 1000);
    }

    #[test]
    fn a_missing_folder_is_not_taken_for_a_missing_program() {
        assert!(!refusal(Command { cwd: Some("/no/such/folder".into()), ..shell() }).is_program_missing());
        let checked = Command { program: "/no/such/program".into(), ..shell() }.check().unwrap();
        assert!(StartFailure::System(checked.start(&SpawnLock::acquire()).err().unwrap()).is_program_missing());
    }
}
