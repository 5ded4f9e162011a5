//! Ends our children when the host dies, even by SIGKILL.
//!
//! The guardian is a shell that waits for the end of a pipe which only the host holds open. What it must then do is
//! kept in a nameless file that both share. So telling it costs one write, never blocks, and outlives the guardian
//! itself, which is replaced if it dies.

use super::shortage::retry_for;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::mem::ManuallyDrop;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use rustix::process::Pid;

use super::members::{HOST_ID, RUN_VARIABLE};
use super::spawn_lock::SpawnLock;
use super::{KillScope, detach, lock, os};

const SCRIPT: &str = include_str!("guardian.sh");
const SMALLEST_SLOT: usize = 32;
const RESTART_PAUSE: Duration = Duration::from_millis(20);

static GUARDIAN: Mutex<Option<Arc<Guardian>>> = Mutex::new(None);

/// One line of the guardian's file.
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
    pub fn replace(&self, cleanup: &Cleanup) {
        // Writing over bytes that exist needs no new space, so there is nothing to fail on.
        let _ = self.write(cleanup.line());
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
        let _ = self.write(Vec::new());
        lock(&self.guardian.slots).free.entry(self.size).or_default().push(self.offset);
    }
}

#[derive(Default)]
struct Slots {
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
    lifeline: (PipeReader, PipeWriter),
}

impl Guardian {
    fn get(spawn_lock: &SpawnLock) -> io::Result<Arc<Self>> {
        let mut current = lock(&GUARDIAN);
        if let Some(guardian) = &*current {
            return Ok(Arc::clone(guardian));
        }
        let guardian =
            Arc::new(Self { cleanups: os::nameless_file()?, slots: Mutex::default(), lifeline: io::pipe()? });
        // The thread comes first, so that a shell is never left with nobody to reap it.
        let (send_shell, first_shell) = mpsc::channel();
        let kept = Arc::clone(&guardian);
        detach(move || first_shell.recv().map_or((), |shell| kept.keep_alive(shell)))?;
        let _ = send_shell.send(guardian.start(spawn_lock)?);
        Ok(Arc::clone(current.insert(guardian)))
    }

    fn start(&self, _: &SpawnLock) -> io::Result<Child> {
        Command::new("/bin/sh")
            .args(["-c", r#"eval "$SCRIPT""#, "agent-dispatch-guardian", RUN_VARIABLE, &HOST_ID])
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("SCRIPT", [os::GUARDIAN_FUNCTIONS, SCRIPT].concat())
            .current_dir("/")
            .process_group(0)
            .stdin(self.lifeline.0.try_clone()?)
            .stdout(self.cleanups.try_clone()?)
            .stderr(Stdio::null())
            .spawn()
            .map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => io::Error::other("/bin/sh is needed to end children if this process dies"),
                _ => error,
            })
    }

    fn keep_alive(&self, first: Child) {
        let mut shell = Ok(first);
        loop {
            let _ = shell.and_then(|mut shell| shell.wait());
            thread::sleep(RESTART_PAUSE);
            shell = self.start(&SpawnLock::acquire());
        }
    }
}
