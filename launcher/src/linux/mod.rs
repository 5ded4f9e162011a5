//! Linux: Landlock holds writes, and namespaces add to it where the machine allows them.

mod landlock;
mod mounter;
mod mounts;
mod namespaces;

use std::collections::HashMap;
use std::fmt::Display;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;
use std::{fs, io, iter};

use agent_dispatch_launcher::protocol::{Ready, SHELL, Setup, Tier};
use agent_dispatch_launcher::rules::Rules;
use rustix::fd::OwnedFd;
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
use rustix::io::Errno;
use rustix::net::sockopt::socket_peercred;
use rustix::process::{Pid, getpid, set_child_subreaper};

pub use self::landlock::check_support;
pub use self::namespaces::Isolation;
pub use crate::process::has_children as has_leftovers;

/// The devices that ordinary programs open, all under `/dev`.
const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];

/// What confines the commands of a run.
pub struct Sandbox {
    pub ready: Ready,
    mounter: Option<mounter::Mounter>,
}

impl Sandbox {
    /// Bash, to be started under `rules`. This process moves into the command's view of the files.
    pub fn shell(self, setup: &Setup, rules: &Rules) -> io::Result<Command> {
        let mut shell = Command::new(&setup.bash);
        if let Some(mounter) = self.mounter {
            mounter.enter(rules)?;
        }
        if self.ready.tier != Tier::Unconfined {
            landlock::restrict_on_start(&mut shell, rules)?;
        }
        Ok(shell)
    }
}

/// Points the run's shell at the file that this process runs. The package may lie in the work folder, where a command
/// can remove or replace it.
pub fn pin_shell(run_folder: &Path) -> io::Result<()> {
    let next = run_folder.join("next-shell");
    symlink(Path::new("/proc").join(fs::read_link("/proc/self")?).join("exe"), &next)?;
    fs::rename(next, run_folder.join(SHELL))
}

/// Makes this process the parent of each orphan below it, so that neither `setsid` nor a double fork gets away.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(set_child_subreaper(Some(getpid()))?)
}

/// This process's descendants.
pub fn leftovers() -> Vec<Pid> {
    let mut children: HashMap<Pid, Vec<Pid>> = HashMap::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let process = entry.file_name().to_str().and_then(|name| Pid::from_raw(name.parse().ok()?));
        if let Some(process) = process
            && let Some(parent) = parent_of(process)
        {
            children.entry(parent).or_default().push(process);
        }
    }
    let mut descendants = Vec::new();
    let mut unvisited = vec![getpid()];
    while let Some(process) = unvisited.pop() {
        let found = children.remove(&process).unwrap_or_default();
        descendants.extend(&found);
        unvisited.extend(found);
    }
    descendants
}

/// Whether the other end of `socket` is one of the run's own processes, or may be. Such a process can read a ticket from
/// the client's arguments, and could try to use it first.
pub fn is_from_a_command(socket: &UnixStream) -> bool {
    // In a PID namespace, commands cannot see the client, and it has no id.
    !getpid().is_init() && socket_peercred(socket).map_or(true, |peer| may_descend_from(peer.pid, getpid()))
}

fn may_descend_from(process: Pid, ancestor: Pid) -> bool {
    let mut ancestors = iter::successors(parent_of(process), |&parent| parent_of(parent)).peekable();
    ancestors.peek().is_none() || ancestors.any(|each| each == ancestor)
}

fn parent_of(process: Pid) -> Option<Pid> {
    let stat = fs::read(format!("/proc/{process}/stat")).ok()?;
    // The line is `pid (name) state parent …`, and the name may hold anything.
    let after_name = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
    Pid::from_raw(after_name.split_whitespace().nth(1)?.parse().ok()?)
}

/// A handle on what is at a rule's path, which is the link itself if that is a link. `None` if nothing can be reached
/// there. No link on the way is followed: an earlier command could have put it there to widen the rule.
fn open_exactly(path: &Path) -> io::Result<Option<OwnedFd>> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    match openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
        Ok(handle) => Ok(Some(handle)),
        Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::ACCESS) => Ok(None),
        Err(error) => Err(error).doing(format_args!("opening {}", path.display())),
    }
}

/// An error number alone does not say which of many steps failed.
trait Doing<T> {
    fn doing(self, step: impl Display) -> io::Result<T>;
}

impl<T, E: Display> Doing<T> for Result<T, E> {
    fn doing(self, step: impl Display) -> io::Result<T> {
        self.map_err(|error| io::Error::other(format!("{step} failed: {error}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_or_a_process_that_is_gone_may_be_a_command_and_a_parent_is_not() {
        let mut child = Command::new("sleep").arg("60").spawn().unwrap();
        let id = Pid::from_child(&child);
        let while_running = (may_descend_from(id, getpid()), may_descend_from(getpid(), id));
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(while_running, (true, false));
        assert!(may_descend_from(id, getpid()));
    }
}
