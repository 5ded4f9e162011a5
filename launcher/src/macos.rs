//! macOS: `sandbox-exec` confines each command, and its session tells which processes are a command's.
#![expect(unsafe_code, reason = "libproc has no safe wrapper")]

use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;
use std::{fs, io, ptr};

use agent_dispatch_launcher::protocol::{Level, Obstacle, Ready, SHELL, Setup, Tier};
use agent_dispatch_launcher::rules::Rules;
use rustix::process::{Pid, getpid, getsid};

use crate::process::{Fork, fork, has_children};
use crate::seatbelt;

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// Fails inside another sandbox, since they do not nest.
pub fn check_support() -> Result<(), String> {
    let profile = "(version 1)(allow default)(deny file-write*)";
    match Command::new(SANDBOX_EXEC).args(["-p", profile, "/usr/bin/true"]).output() {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => Err(format!("sandbox-exec fails here: {}", String::from_utf8_lossy(&output.stderr).trim())),
        Err(error) => Err(format!("sandbox-exec could not be started: {error}")),
    }
}

/// The holder needs no set-up here, as commands share nothing but the machine.
#[derive(Clone, Copy)]
pub struct Isolation(Level);

impl Isolation {
    pub fn choices(level: Level) -> Vec<Self> {
        vec![Self(level)]
    }

    pub fn obstacle(self, error: &io::Error) -> Obstacle {
        Obstacle::Other(error.to_string())
    }

    pub fn fork(self) -> io::Result<Fork> {
        fork()
    }

    pub fn enter(self, _: &Setup) -> io::Result<Sandbox> {
        let tier = if self.0.confine_writes { Tier::Seatbelt } else { Tier::Unconfined };
        Ok(Sandbox { ready: Ready { tier, has_overlays: false, confines_signals: self.0.confine_reads } })
    }
}

/// What confines the commands of a run.
pub struct Sandbox {
    pub ready: Ready,
}

impl Sandbox {
    /// Bash, to be started under `rules`.
    pub fn shell(self, setup: &Setup, rules: &Rules) -> io::Result<Command> {
        if self.ready.tier == Tier::Unconfined && setup.level.network {
            return Ok(Command::new(&setup.bash));
        }
        let mut shell = Command::new(SANDBOX_EXEC);
        shell.arg("-p").arg(seatbelt::profile(rules, setup.level.network)).arg(&setup.bash);
        Ok(shell)
    }
}

/// Makes the run's shell a copy of the launcher. The package may lie in the work folder, where a command can remove or replace it.
pub fn pin_shell(run_folder: &Path) -> io::Result<()> {
    let (shell, next) = (run_folder.join(SHELL), run_folder.join("next-shell"));
    // A copy is a clone on APFS, and shares nothing that a command could write.
    fs::copy(&shell, &next)?;
    fs::rename(next, shell)
}

/// Orphans always go to launchd.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

/// Not told here. At worst a command uses another's ticket, which runs what the host approved and filters its output.
pub fn is_from_a_command(_: &UnixStream) -> bool {
    false
}

pub fn has_leftovers() -> bool {
    has_children() || !leftovers().is_empty()
}

/// The other members of the session that this process leads. A marker in the environment would not do: with System
/// Integrity Protection on, that of `sh` or `sleep` cannot be read.
pub fn leftovers() -> Vec<Pid> {
    let list = |ids: &mut [libc::c_int]| {
        let buffer = if ids.is_empty() { ptr::null_mut() } else { ids.as_mut_ptr().cast() };
        // SAFETY: the call writes no more bytes than it is told the buffer has. With no buffer it only counts.
        usize::try_from(unsafe { libc::proc_listallpids(buffer, size_of_val(ids) as libc::c_int) }).unwrap_or(0)
    };
    let mut ids = vec![0; list(&mut []) * 2];
    let count = list(&mut ids);
    let leader = getpid();
    let processes = ids.into_iter().take(count).filter_map(Pid::from_raw);
    processes.filter(|&process| process != leader && getsid(Some(process)) == Ok(leader)).collect()
}
