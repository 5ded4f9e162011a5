//! Makes each command's mount namespace for its keeper.
//!
//! A keeper cannot do that itself. It is in the run's Landlock domain, and no process in such a domain may mount.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::exit;

use agent_dispatch_launcher::rules::Rules;
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use super::{Doing, mounts};
use crate::channel::{receive, receive_descriptor, send, send_descriptor};
use crate::process::{Fork, fork, reap_children};

/// The way to reach the mounter, which exits when every copy of this is closed.
pub struct Mounter(UnixStream);

impl Mounter {
    pub fn start(run_folder: &Path) -> io::Result<Self> {
        let (ours, requests) = UnixStream::pair()?;
        if let Fork::Parent = fork()? {
            return Ok(Self(ours));
        }
        drop(ours);
        while let Ok((_, Some(keeper))) = receive_descriptor(&requests) {
            reap_children();
            if let Ok(Fork::Child) = fork() {
                exit(answer(&keeper.into(), run_folder).is_err().into());
            }
        }
        exit(0)
    }

    /// Moves this process into a new mount namespace, arranged as `rules` say.
    pub fn enter(self, rules: &Rules) -> io::Result<()> {
        let (ours, theirs) = UnixStream::pair()?;
        send_descriptor(&self.0, b".", theirs.as_fd())?;
        drop(theirs);
        send(&ours, rules)?;
        match receive_descriptor(&ours)? {
            (_, Some(namespace)) => move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Mount))
                .doing("entering the mounts"),
            (fault, None) if fault.is_empty() => Err(io::Error::other("the command's mounts could not be made")),
            (fault, None) => Err(io::Error::other(fault)),
        }
    }
}

/// Sends the keeper its namespace, or why there is none.
fn answer(mut keeper: &UnixStream, run_folder: &Path) -> io::Result<()> {
    let Some(rules) = receive::<Rules>(&mut BufReader::new(keeper))? else { return Ok(()) };
    let made = mounts::apply(&rules, run_folder).and_then(|()| File::open("/proc/self/ns/mnt"));
    match made.map(OwnedFd::from) {
        Ok(namespace) => send_descriptor(keeper, b".", namespace.as_fd()),
        Err(error) => keeper.write_all(error.to_string().as_bytes()),
    }
}
