//! What the supervisor needs from Linux.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::event::{EventfdFlags, eventfd};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::{Errno, read, write};
use rustix::process::{Pid, PidfdFlags, pidfd_open};

use super::members::Process;

/// The kernel's `MAX_ARG_STRLEN`, less the closing NUL.
pub const MAX_ARGUMENT_BYTES: usize = 131_071;

/// None is needed: libuv and Rust make every descriptor close-on-exec in the call that opens it.
pub const SPAWN_FLAGS: libc::c_int = 0;

pub const GUARDIAN_FUNCTIONS: &str = r#"
marked() { grep -lsF "$1" /proc/[0-9]*/environ | cut -d/ -f3; }
writing_to() { ls -l /proc/[0-9]*/fd/1 | grep -F "socket:[$1]" | cut -d/ -f3; }
"#;

/// A descriptor that another thread can make readable.
pub struct WakeFd(OwnedFd);

impl WakeFd {
    pub fn new() -> io::Result<Self> {
        Ok(Self(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?))
    }

    pub fn notify(&self) {
        let _ = write(&self.0, &1_u64.to_ne_bytes());
    }

    pub fn clear(&self) {
        let _ = read(&self.0, &mut [0; 8]);
    }
}

impl AsFd for WakeFd {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Our end, then the child's. A socket, as Node gives its children: it buffers three times as much as a pipe, and a
/// Node script that prints and calls `process.exit()` loses whatever did not fit.
pub fn stdout_pair() -> io::Result<(OwnedFd, OwnedFd)> {
    UnixStream::pair().map(|(ours, theirs)| (ours.into(), theirs.into()))
}

pub fn watch_exit(child: Pid) -> io::Result<OwnedFd> {
    Ok(pidfd_open(child, PidfdFlags::empty())?)
}

pub fn nameless_file() -> io::Result<File> {
    Ok(memfd_create("agent-dispatch-guardian", MemfdFlags::CLOEXEC)?.into())
}

pub fn process_ids() -> io::Result<Vec<Pid>> {
    let id = |entry: fs::DirEntry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
    Ok(fs::read_dir("/proc")?.flatten().filter_map(id).collect())
}

/// `None` for a process that is gone, hidden or the kernel's own.
pub fn process(pid: Pid) -> io::Result<Option<Process>> {
    let mut stat = [0; 1024];
    match File::open(format!("/proc/{pid}/stat")).and_then(|mut file| file.read(&mut stat)) {
        Ok(length) => Ok(parse_stat(pid, &stat[..length])),
        Err(error) if matches!(Errno::from_io_error(&error), Some(Errno::MFILE | Errno::NFILE)) => Err(error),
        Err(_) => Ok(None),
    }
}

/// The fields are those of proc_pid_stat(5). They follow the name, which may hold any bytes.
fn parse_stat(pid: Pid, stat: &[u8]) -> Option<Process> {
    let after_name = str::from_utf8(&stat[memchr::memrchr(b')', stat)? + 1..]).ok()?;
    let fields: Vec<&str> = after_name.split_ascii_whitespace().take(20).collect();
    let [state, parent, group, .., threads, _, started] = fields[..] else { return None };
    let id = |field: &str| Pid::from_raw(field.parse().ok().filter(|&id| id > 0)?);
    Some(Process {
        pid,
        parent: id(parent),
        group: id(group)?,
        started: started.parse().ok()?,
        // A process whose first thread has ended shows as a zombie while its other threads run.
        is_zombie: matches!(state, "Z" | "X") && matches!(threads, "0" | "1"),
    })
}

/// The variables that a process started with, separated by NUL.
pub fn environment(pid: Pid) -> io::Result<Vec<u8>> {
    fs::read(format!("/proc/{pid}/environ"))
}
