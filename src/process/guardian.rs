//! Ends our children when the host dies, even by SIGKILL.
//!
//! The guardian is a shell that waits for the end of a pipe which only the host holds open. What it must then do is
//! kept in a nameless file that both share. So telling it costs one write, never blocks, and outlives the guardian
//! itself, which is replaced if it dies.

use std::collections::HashMap;
use std::ffi::CString;
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::mem::ManuallyDrop;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitOptions, waitpid};

use super::members::{HOST_ID, RUN_VARIABLE};
use super::shortage::retry_for;
use super::spawn::Spawn;
use super::spawn_lock::SpawnLock;
use super::{KillScope, detach, lock, os};

const SCRIPT: &str = include_str!("guardian.sh");
const SMALLEST_SLOT: usize = 32;
const RESTART_PAUSE: Duration = Duration::from_millis(20);

static GUARDIAN: Mutex<Option<Arc<Guardian>>> = Mutex::new(None);

/// Something that the guardian must end or remove if the host dies: one line of its file.
pub enum Cleanup<'a> {
    /// A child whose id we do not have yet. The host can die in that moment, and in a burst it often would.
    Starting {
        stdout_inode: u64,
    },
    Running {
        leader: Pid,
        scope: KillScope,
    },
    Folder(&'a Path),
}

impl Cleanup<'_> {
    fn line(&self) -> Vec<u8> {
        match self {
            Self::Starting { stdout_inode } => format!("starting {stdout_inode}").into(),
            Self::Running { leader, scope: KillScope::Group } => format!("group {leader}").into(),
            Self::Running { leader, scope: KillScope::Tree } => format!("tree {leader}").into(),
            Self::Folder(path) => [b"folder ", path.as_os_str().as_encoded_bytes()].concat(),
        }
    }
}

/// A cleanup that the guardian holds until this is dropped.
pub struct Registration {
    guardian: Arc<Guardian>,
    offset: usize,
    size: usize,
}

impl Registration {
    pub fn new(cleanup: &Cleanup, spawn_lock: &SpawnLock) -> io::Result<Self> {
        let guardian = Guardian::get(spawn_lock)?;
        let line = cleanup.line();
        let size = (line.len() + 1).next_power_of_two().max(SMALLEST_SLOT);
        let offset = lock(&guardian.slots).take(size);
        let registration = Self { guardian, offset, size };
        registration.write(line).map(|()| registration)
    }

    /// `cleanup` must fit the smallest slot, as a running child does.
    pub fn replace(&self, cleanup: &Cleanup) -> io::Result<()> {
        self.write(cleanup.line())
    }

    /// Goes on trying a clean-up that has failed, for as long as a shortage is the reason. Whatever cannot be done
    /// stays with the guardian, which tries once more when the host exits.
    pub fn finish_in_background(self, step: impl FnMut() -> io::Result<()> + Send + 'static) {
        let registration = ManuallyDrop::new(self);
        // Without a thread, too, it stays with the guardian.
        let _ = detach(move || {
            if retry_for(Duration::MAX, step).is_ok() {
                drop(ManuallyDrop::into_inner(registration));
            }
        });
    }

    fn write(&self, mut line: Vec<u8>) -> io::Result<()> {
        line.resize(self.size, b'\n');
        self.guardian.cleanups.write_all_at(&line, self.offset as u64)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // It overwrites bytes that exist, so it needs no new space. If it fails even so, the slot's next use clears it.
        let _ = self.write(Vec::new());
        lock(&self.guardian.slots).free.entry(self.size).or_default().push(self.offset);
    }
}

/// Hands out places in the guardian's file.
#[derive(Default)]
struct Slots {
    /// The offsets of unused slots, by their size.
    free: HashMap<usize, Vec<usize>>,
    end: usize,
}

impl Slots {
    /// Slots are aligned to their size, so none spans two pages and a kill cannot leave one half written.
    fn take(&mut self, size: usize) -> usize {
        self.free.get_mut(&size).and_then(Vec::pop).unwrap_or_else(|| {
            self.end = self.end.next_multiple_of(size) + size;
            self.end - size
        })
    }
}

struct Guardian {
    cleanups: File,
    slots: Mutex<Slots>,
    /// Nothing is written to it. The shell reads its end when the host dies.
    host_pipe: (PipeReader, PipeWriter),
}

impl Guardian {
    fn get(spawn_lock: &SpawnLock) -> io::Result<Arc<Self>> {
        let mut current = lock(&GUARDIAN);
        if let Some(guardian) = &*current {
            return Ok(Arc::clone(guardian));
        }
        let guardian =
            Arc::new(Self { cleanups: os::nameless_file()?, slots: Mutex::default(), host_pipe: io::pipe()? });
        // The thread comes first, so that a shell is never left with nobody to reap it.
        let (send_shell, first_shell) = mpsc::channel();
        let kept = Arc::clone(&guardian);
        detach(move || first_shell.recv().map_or((), |shell| kept.keep_alive(shell)))?;
        let _ = send_shell.send(guardian.start(spawn_lock)?);
        Ok(Arc::clone(current.insert(guardian)))
    }

    /// Takes no new descriptor, so a shell can be replaced while there is none to be had.
    fn start(&self, spawn_lock: &SpawnLock) -> io::Result<Pid> {
        // The script goes in a variable, to keep it out of `ps`.
        let argv = ["/bin/sh", "-c", r#"eval "$SCRIPT""#, "agent-dispatch-guardian", RUN_VARIABLE, &HOST_ID];
        let script = ["SCRIPT=", os::GUARDIAN_FUNCTIONS, SCRIPT].concat();
        let spawn = Spawn {
            argv: argv.into_iter().map(CString::new).collect::<Result<_, _>>()?,
            envp: vec![c"PATH=/usr/bin:/bin".into(), CString::new(script)?],
            cwd: Some(c"/".into()),
        };
        // The shell opens a stderr of its own.
        let streams = [self.host_pipe.0.as_fd(), self.cleanups.as_fd(), self.host_pipe.0.as_fd()];
        spawn.start(streams, spawn_lock).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => io::Error::other("/bin/sh is needed to end children if this process dies"),
            _ => error,
        })
    }

    fn keep_alive(&self, first: Pid) {
        let mut shell = Ok(first);
        loop {
            if let Ok(shell) = shell {
                // It fails only if other code has reaped the shell, which is then just as gone.
                let _ = retry_on_intr(|| waitpid(Some(shell), WaitOptions::empty()));
            }
            thread::sleep(RESTART_PAUSE);
            shell = self.start(&SpawnLock::acquire());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_never_overlap_and_are_aligned_to_their_size() {
        let mut slots = Slots::default();
        let mut random = fastrand::Rng::with_seed(1);
        let mut end = 0;
        for _ in 0..200 {
            let size = SMALLEST_SLOT << random.u32(0..6);
            let offset = slots.take(size);
            assert!(offset >= end && offset.is_multiple_of(size));
            end = offset + size;
        }
    }

    #[test]
    fn the_line_of_any_child_fits_the_smallest_slot() {
        let running = Cleanup::Running { leader: Pid::from_raw(i32::MAX).unwrap(), scope: KillScope::Group };
        for cleanup in [running, Cleanup::Starting { stdout_inode: u64::MAX }] {
            assert!(cleanup.line().len() < SMALLEST_SLOT);
        }
    }
}
