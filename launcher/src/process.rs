//! Forking, reaping, and ending what commands leave behind.
#![expect(unsafe_code, reason = "fork and signal have no safe wrappers")]

use std::io;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, wait};

use crate::os;

/// How long a leftover has between SIGTERM and SIGKILL. The host's guardian gives the whole launcher two seconds.
pub const GRACE: Duration = Duration::from_millis(500);
/// A process stuck in the kernel may not die, even of SIGKILL.
const KILL_PATIENCE: Duration = Duration::from_secs(2);
const LOOK_INTERVAL: Duration = Duration::from_millis(5);

pub enum Fork {
    Parent,
    Child,
}

impl Fork {
    pub fn from_result(result: impl Into<i64>) -> io::Result<Self> {
        match result.into() {
            -1 => Err(io::Error::last_os_error()),
            0 => Ok(Self::Child),
            _ => Ok(Self::Parent),
        }
    }
}

pub fn fork() -> io::Result<Fork> {
    // SAFETY: only the supervisor and the holder fork, and neither ever starts a thread.
    Fork::from_result(unsafe { libc::fork() })
}

/// Keeps a stray `pkill`, or the guardian's SIGTERM, from cutting the clean-up short. Unlike an ignored signal, a
/// handler is not passed on to commands.
pub fn survive_signals() {
    extern "C" fn do_nothing(_: libc::c_int) {}
    for signal in [libc::SIGTERM, libc::SIGINT, libc::SIGHUP] {
        // SAFETY: the handler touches nothing.
        unsafe { libc::signal(signal, do_nothing as *const () as libc::sighandler_t) };
    }
}

/// Reaps the children that have exited.
pub fn reap_children() {
    has_children();
}

/// Whether any child is still running. It reaps the others.
pub fn has_children() -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            outcome => return !matches!(outcome, Err(Errno::CHILD)),
        }
    }
}

/// Ends every process that this one answers for, and says whether all are gone.
pub fn end_leftovers() -> bool {
    if !os::has_leftovers() {
        return true;
    }
    signal(&os::leftovers(), &[Signal::TERM, Signal::CONT]);
    let start = Instant::now();
    while os::has_leftovers() {
        if start.elapsed() > GRACE + KILL_PATIENCE {
            return false;
        }
        if start.elapsed() > GRACE {
            signal(&os::leftovers(), &[Signal::KILL]);
        }
        sleep(LOOK_INTERVAL);
    }
    true
}

fn signal(processes: &[Pid], signals: &[Signal]) {
    for &process in processes {
        for &signal in signals {
            // It may have exited since it was listed.
            let _ = kill_process(process, signal);
        }
    }
}
