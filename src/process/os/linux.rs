//! What the supervisor needs from Linux.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::event::{EventfdFlags, eventfd};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::{Errno, read, write};
use rustix::process::{Pid, PidfdFlags, child_subreaper, getpid, pidfd_open};

use super::table::Process;

/// The kernel's `MAX_ARG_STRLEN`, less the closing NUL.
pub const MAX_ARGUMENT_BYTES: usize = 131_071;

/// None is needed: libuv and Rust make every descriptor close-on-exec in the call that opens it.
pub const SPAWN_FLAGS: libc::c_int = 0;

/// See `guardian.sh`. `read` drops the NULs between variables, and takes a system call for each byte, so `grep` is
/// tried first.
pub const GUARDIAN_FUNCTIONS: &str = r#"
marked() { grep -lsF "$1" /proc/[0-9]*/environ | cut -d/ -f3; }
kill_marked_no_fork() {
  for process in /proc/[0-9]*; do
    while IFS= read -r text || [ -n "$text" ]; do
      case $text in *"$1"*) kill_with_group "${process#/proc/}" ;; esac
      text=
    done <"$process/environ"
  done
}
writing_to() { ls -l /proc/[0-9]*/fd/1 | grep -F "socket:[$1]" | cut -d/ -f3; }
"#;

/// A descriptor that another thread can make readable.
pub struct WakeFd(OwnedFd);

impl WakeFd {
    pub fn new() -> io::Result<Self> {
        Ok(Self(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?))
    }

    pub fn notify(&self) {
        // It fails only when the counter is full, and the descriptor is then readable already.
        let _ = write(&self.0, &1_u64.to_ne_bytes());
    }

    pub fn clear(&self) {
        // It fails only when there is nothing to clear.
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

/// Whether orphans become children of this process, as they do of a container's first process. Node reaps only the
/// children that it started, so the rest would stay zombies.
pub fn adopts_orphans() -> bool {
    getpid().is_init() || child_subreaper().is_ok_and(|flag| flag.is_some())
}

pub fn process_ids() -> io::Result<Vec<Pid>> {
    // An empty /proc, or that of another PID namespace, would say that none of our children is running.
    if fs::read_link("/proc/self")?.as_os_str() != getpid().to_string().as_str() {
        return Err(Errno::NOTSUP.into());
    }
    let mut ids = Vec::new();
    for entry in fs::read_dir("/proc")? {
        ids.extend(entry?.file_name().to_str().and_then(|name| Pid::from_raw(name.parse().ok()?)));
    }
    Ok(ids)
}

/// `None` for a process that is gone, hidden or the kernel's own.
pub fn process(pid: Pid) -> io::Result<Option<Process>> {
    let mut stat = [0; 1024];
    let length = if_visible(File::open(format!("/proc/{pid}/stat")).and_then(|mut file| file.read(&mut stat)))?;
    Ok(length.and_then(|length| parse_stat(pid, &stat[..length])))
}

/// `None` if the process is gone or another user's. Any other failure says nothing about it.
fn if_visible<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(error) => match Errno::from_io_error(&error) {
            Some(Errno::NOENT | Errno::SRCH | Errno::ACCESS | Errno::PERM) => Ok(None),
            _ => Err(error),
        },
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

/// The variables that a process started with, separated by NUL. `None` if it is gone or another user's.
pub fn environment(pid: Pid) -> io::Result<Option<Vec<u8>>> {
    if_visible(fs::read(format!("/proc/{pid}/environ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(name: &[u8], state: &str, threads: u32) -> Process {
        let fields = format!(") {state} 5 6 6 0 -1 4194304 0 0 0 0 0 0 0 0 20 0 {threads} 0 777 1000 10\n");
        parse_stat(Pid::INIT, &[b"1 (", name, fields.as_bytes()].concat()).unwrap()
    }

    #[test]
    fn a_name_cannot_pass_for_the_fields_after_it() {
        let process = parse(b"a) Z 1 1 \xff\n", "S", 1);
        assert_eq!((process.parent, Some(process.group)), (Pid::from_raw(5), Pid::from_raw(6)));
        assert_eq!((process.started, process.is_zombie), (777, false));
    }

    #[test]
    fn a_process_is_no_zombie_while_one_of_its_threads_runs() {
        assert!(parse(b"a", "Z", 1).is_zombie);
        assert!(!parse(b"a", "Z", 2).is_zombie);
    }

    #[test]
    fn a_shortage_does_not_mean_that_a_process_is_gone() {
        for errno in [Errno::MFILE, Errno::NFILE, Errno::NOMEM, Errno::IO] {
            assert!(if_visible::<()>(Err(errno.into())).is_err());
        }
    }
}
