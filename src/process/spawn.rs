//! `posix_spawn`, called directly. `std::process::Command` can pass a fourth descriptor only by forking, which takes
//! longer the more memory the host has, and it cannot ask macOS to close all the others.
#![expect(unsafe_code, reason = "posix_spawn has no safe wrapper")]

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_short, c_void};
use std::mem::{self, MaybeUninit};
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::sync::LazyLock;
use std::{io, process, ptr};

use libc::{posix_spawn_file_actions_t, posix_spawnattr_t};
use rustix::io::fcntl_dupfd_cloexec;
use rustix::process::Pid;

use super::os;
use super::spawn_lock::SpawnLock;

type AddChdir = unsafe extern "C" fn(*mut posix_spawn_file_actions_t, *const c_char) -> c_int;

/// Looked up at run time, because Node 20 also runs on glibc 2.28, which lacks it.
static ADD_CHDIR: LazyLock<Option<AddChdir>> = LazyLock::new(|| {
    // SAFETY: the name ends in NUL. The function has this signature wherever it exists, and null is `None`.
    unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, c"posix_spawn_file_actions_addchdir_np".as_ptr());
        mem::transmute::<*mut c_void, Option<AddChdir>>(address)
    }
});

/// A program to start, in the form that the system takes.
pub struct Spawn {
    /// The program's absolute path, then its arguments.
    pub argv: Vec<CString>,
    /// Each is `NAME=value`.
    pub envp: Vec<CString>,
    pub cwd: Option<CString>,
}

impl Spawn {
    /// Starts it as the leader of a new process group, with every signal at its default. `descriptors` become its
    /// 0, 1, 2 and so on. The caller must reap it.
    pub fn start(&self, descriptors: &[BorrowedFd], _: &SpawnLock) -> io::Result<Pid> {
        // One that has a low number itself could be overwritten before its turn to be copied.
        let lowest_safe = descriptors.len() as RawFd;
        let mut sources: Vec<RawFd> = descriptors.iter().map(AsRawFd::as_raw_fd).collect();
        let mut copies = Vec::new();
        for (source, descriptor) in sources.iter_mut().zip(descriptors).filter(|(source, _)| **source < lowest_safe) {
            let copy = fcntl_dupfd_cloexec(descriptor, lowest_safe)?;
            *source = copy.as_raw_fd();
            copies.push(copy);
        }
        if self.cwd.is_some() && ADD_CHDIR.is_none() { self.fork_and_exec(sources) } else { self.posix_spawn(&sources) }
    }

    fn posix_spawn(&self, sources: &[RawFd]) -> io::Result<Pid> {
        let (mut actions, mut attributes) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        let (actions, attributes) = (actions.as_mut_ptr(), attributes.as_mut_ptr());
        // SAFETY: each object is used only between its `init` and its `destroy`, and does not move.
        unsafe {
            check(libc::posix_spawn_file_actions_init(actions))?;
            let outcome = check(libc::posix_spawnattr_init(attributes)).and_then(|()| {
                let outcome = self.posix_spawn_with(sources, actions, attributes);
                libc::posix_spawnattr_destroy(attributes);
                outcome
            });
            libc::posix_spawn_file_actions_destroy(actions);
            outcome
        }
    }

    /// # Safety
    /// `actions` and `attributes` must be initialised.
    unsafe fn posix_spawn_with(
        &self,
        sources: &[RawFd],
        actions: *mut posix_spawn_file_actions_t,
        attributes: *mut posix_spawnattr_t,
    ) -> io::Result<Pid> {
        let flags = libc::POSIX_SPAWN_SETPGROUP | libc::POSIX_SPAWN_SETSIGDEF | libc::POSIX_SPAWN_SETSIGMASK;
        let (argv, envp) = (pointers(&self.argv), pointers(&self.envp));
        let mut signals = MaybeUninit::uninit();
        let mut pid = 0;
        // SAFETY: `signals` is filled before each use. The strings and both null-ended lists outlive the calls.
        unsafe {
            for (target, &source) in (0..).zip(sources) {
                check(libc::posix_spawn_file_actions_adddup2(actions, source, target))?;
            }
            if let (Some(cwd), Some(add_chdir)) = (&self.cwd, *ADD_CHDIR) {
                check(add_chdir(actions, cwd.as_ptr()))?;
            }
            // Node ignores SIGPIPE and SIGXFSZ, and a child would inherit that. Naming every signal also spares glibc
            // a system call for each, to ask how it is handled.
            libc::sigfillset(signals.as_mut_ptr());
            libc::sigdelset(signals.as_mut_ptr(), libc::SIGKILL);
            libc::sigdelset(signals.as_mut_ptr(), libc::SIGSTOP);
            check(libc::posix_spawnattr_setsigdefault(attributes, signals.as_ptr()))?;
            libc::sigemptyset(signals.as_mut_ptr());
            check(libc::posix_spawnattr_setsigmask(attributes, signals.as_ptr()))?;
            check(libc::posix_spawnattr_setpgroup(attributes, 0))?;
            check(libc::posix_spawnattr_setflags(attributes, (flags | os::SPAWN_FLAGS) as c_short))?;
            check(libc::posix_spawn(&mut pid, argv[0], actions, attributes, argv.as_ptr(), envp.as_ptr()))?;
        }
        Ok(Pid::from_raw(pid).expect("a child's id is positive"))
    }

    /// The slow way, for a C library whose `posix_spawn` cannot change folder.
    fn fork_and_exec(&self, sources: Vec<RawFd>) -> io::Result<Pid> {
        let mut command = process::Command::new(os_str(&self.argv[0]));
        command.args(self.argv[1..].iter().map(|arg| os_str(arg))).env_clear().process_group(0);
        command.envs(self.envp.iter().filter_map(|variable| variable.to_str().ok()?.split_once('=')));
        if let Some(cwd) = &self.cwd {
            command.current_dir(os_str(cwd));
        }
        // SAFETY: between fork and exec this calls only `dup2`, which is async-signal-safe, and allocates nothing.
        unsafe {
            command.pre_exec(move || {
                for (target, &source) in (0..).zip(&sources) {
                    if libc::dup2(source, target) == -1 {
                        return Err(io::Error::last_os_error());
                    }
                }
                Ok(())
            });
        }
        Ok(Pid::from_child(&command.spawn()?))
    }
}

/// The `posix_spawn` functions return the errno instead of setting it.
fn check(code: c_int) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) }
}

fn pointers(strings: &[CString]) -> Vec<*mut c_char> {
    strings.iter().map(|string| string.as_ptr().cast_mut()).chain([ptr::null_mut()]).collect()
}

fn os_str(string: &CStr) -> &OsStr {
    OsStr::from_bytes(string.to_bytes())
}

#[cfg(test)]
mod tests {
    use std::os::fd::AsFd;

    use rustix::process::{WaitOptions, waitpid};

    use super::*;

    /// What a shell writes to descriptor 3, when `start` is given one pipe for all four.
    fn report(start: impl Fn(&Spawn, [BorrowedFd; 4], &SpawnLock) -> io::Result<Pid>) -> String {
        let argv = [c"/bin/sh", c"-c", c"kill -0 -$$ && echo $(pwd) $NAME >&3"].map(CString::from).into();
        let spawn = Spawn { argv, envp: vec![c"NAME=a=b".into()], cwd: Some(c"/usr".into()) };
        let spawn_lock = SpawnLock::acquire();
        let (reader, writer) = io::pipe().unwrap();
        let pid = start(&spawn, [writer.as_fd(); 4], &spawn_lock).unwrap();
        drop((writer, spawn_lock));
        waitpid(Some(pid), WaitOptions::empty()).unwrap();
        io::read_to_string(reader).unwrap()
    }

    #[test]
    fn a_child_gets_its_group_folder_variables_and_descriptors() {
        assert_eq!(report(|spawn, descriptors, spawn_lock| spawn.start(&descriptors, spawn_lock)), "/usr a=b\n");
    }

    #[test]
    fn the_slow_way_gives_it_the_same() {
        let start = |spawn: &Spawn, descriptors: [BorrowedFd; 4], _: &SpawnLock| {
            spawn.fork_and_exec(descriptors.map(|descriptor| descriptor.as_raw_fd()).into())
        };
        assert_eq!(report(start), "/usr a=b\n");
    }
}
