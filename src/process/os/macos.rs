//! What the supervisor needs from macOS.
#![expect(unsafe_code, reason = "libproc, sysctl and kevent have no safe wrappers")]

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::mem::{self, MaybeUninit};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::ptr;

use libc::{c_int, proc_bsdinfo};
use rustix::event::kqueue::{Event, EventFilter, EventFlags, ProcessEvents, kevent, kqueue};
use rustix::io::{Errno, ioctl_fionbio, read, write};
use rustix::process::Pid;

use super::table::Process;

/// `kern.argmax`. One argument has no smaller limit of its own.
pub const MAX_ARGUMENT_BYTES: usize = 1 << 20;

/// libuv marks a new socket close-on-exec in a second step here, so a child that starts in between would inherit it.
/// This flag closes every descriptor that the child is not expressly given.
pub const SPAWN_FLAGS: c_int = libc::POSIX_SPAWN_CLOEXEC_DEFAULT;

/// See `guardian.sh`. Only `ps` shows an environment here, so orphans are missed if the guardian cannot fork even after
/// it has killed the groups. Nothing cheap tells which process holds a pipe, so a child is unguarded for the instant in
/// which it starts.
pub const GUARDIAN_FUNCTIONS: &str = r#"
marked() {
  ps -xEww -o pid=,command= | while read -r pid rest; do
    case $rest in (*" $1"*) echo "$pid" ;; esac
  done
}
kill_marked_no_fork() { :; }
writing_to() { :; }
"#;

/// A descriptor that another thread can make readable.
pub struct WakeFd(PipeReader, PipeWriter);

impl WakeFd {
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        ioctl_fionbio(&reader, true)?;
        ioctl_fionbio(&writer, true)?;
        Ok(Self(reader, writer))
    }

    pub fn notify(&self) {
        // It fails only when the pipe is full, and it is then readable already.
        let _ = write(&self.1, &[1]);
    }

    pub fn clear(&self) {
        // It fails only when there is nothing to clear.
        let _ = read(&self.0, &mut [0; 512]);
    }
}

impl AsFd for WakeFd {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Our end, then the child's. A pipe grows to 64 KiB, which is what Node gives its children here.
pub fn stdout_pair() -> io::Result<(OwnedFd, OwnedFd)> {
    io::pipe().map(|(ours, theirs)| (ours.into(), theirs.into()))
}

/// Fails for a child that has exited already.
pub fn watch_exit(child: Pid) -> io::Result<OwnedFd> {
    let queue = kqueue()?;
    let filter = EventFilter::Proc { pid: child, flags: ProcessEvents::EXIT };
    let no_events: &mut [Event] = &mut [];
    // SAFETY: `kevent` is unsafe because a filter can name a descriptor that is closed later. This one names none.
    unsafe { kevent(&queue, &[Event::new(filter, EventFlags::ADD, ptr::null_mut())], no_events, None) }?;
    Ok(queue)
}

pub fn nameless_file() -> io::Result<File> {
    tempfile::tempfile().or_else(|_| tempfile::tempfile_in("/tmp"))
}

/// Orphans always go to launchd here.
pub fn adopts_orphans() -> bool {
    false
}

pub fn process_ids() -> io::Result<Vec<Pid>> {
    let list = |ids: &mut [c_int]| {
        let buffer = if ids.is_empty() { ptr::null_mut() } else { ids.as_mut_ptr().cast() };
        // SAFETY: the call writes no more bytes than it is told the buffer has. With no buffer it only counts.
        let count = unsafe { libc::proc_listallpids(buffer, size_of_val(ids) as c_int) };
        usize::try_from(count).ok().filter(|&count| count > 0).ok_or_else(io::Error::last_os_error)
    };
    let mut ids = vec![0; list(&mut [])? * 2];
    let count = list(&mut ids)?;
    Ok(ids.into_iter().take(count).filter_map(Pid::from_raw).collect())
}

/// `None` for a process that is gone, a zombie or another user's.
pub fn process(pid: Pid) -> io::Result<Option<Process>> {
    let mut info = MaybeUninit::<proc_bsdinfo>::zeroed();
    let size = mem::size_of::<proc_bsdinfo>() as c_int;
    // SAFETY: the buffer has the size that the call is told, and any bytes are a valid `proc_bsdinfo`.
    let (written, info) = unsafe {
        let written = libc::proc_pidinfo(pid.as_raw_pid(), libc::PROC_PIDTBSDINFO, 0, info.as_mut_ptr().cast(), size);
        (written, info.assume_init())
    };
    if written != size {
        let error = io::Error::last_os_error();
        return if matches!(Errno::from_io_error(&error), Some(Errno::SRCH | Errno::PERM)) {
            Ok(None)
        } else {
            Err(error)
        };
    }
    let id = |raw: u32| Pid::from_raw(raw.try_into().ok()?);
    Ok(id(info.pbi_pgid).map(|group| Process {
        pid,
        parent: id(info.pbi_ppid),
        group,
        started: info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec,
        is_zombie: info.pbi_status == libc::SZOMB,
    }))
}

/// The arguments and variables that a process started with, separated by NUL. `None` if it is gone or hidden.
pub fn environment(pid: Pid) -> io::Result<Option<Vec<u8>>> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid.as_raw_pid()];
    let mut block = vec![0_u8; MAX_ARGUMENT_BYTES];
    let mut length = block.len();
    // SAFETY: `name` has three items and `block` has `length` bytes, which is the most that the call writes.
    if unsafe { libc::sysctl(name.as_mut_ptr(), 3, block.as_mut_ptr().cast(), &mut length, ptr::null_mut(), 0) } != 0 {
        // XNU says EINVAL for a process that is gone or another user's, and EIO for one whose memory it cannot read.
        let error = io::Error::last_os_error();
        let is_hidden =
            matches!(Errno::from_io_error(&error), Some(Errno::INVAL | Errno::IO | Errno::SRCH | Errno::PERM));
        return if is_hidden { Ok(None) } else { Err(error) };
    }
    block.truncate(length);
    Ok(Some(block))
}
