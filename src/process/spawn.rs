//! `posix_spawn`, called directly, since `std::process::Command` cannot ask macOS to close the host's other
//! descriptors. Unlike `fork`, it takes no longer when the host holds more memory.
#![expect(unsafe_code, reason = "posix_spawn has no safe wrapper")]

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_short, c_void};
use std::mem::{self, MaybeUninit};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::sync::LazyLock;
use std::{io, process, ptr};

use libc::{posix_spawn_file_actions_t, posix_spawnattr_t};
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
    /// Starts it as the leader of a new process group, with every signal at its default. `streams` become its stdin,
    /// stdout and stderr. The caller must reap it.
    pub fn start(&self, streams: [BorrowedFd; 3], _: &SpawnLock) -> io::Result<Pid> {
        // A host that has closed one of its own streams hands out that low number, which copying could overwrite.
        let has_low_number = streams.iter().any(|stream| stream.as_raw_fd() <= libc::STDERR_FILENO);
        if has_low_number || (self.cwd.is_some() && ADD_CHDIR.is_none()) {
            return self.spawn_through_std(streams);
        }
        let (mut actions, mut attributes) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        let (actions, attributes) = (actions.as_mut_ptr(), attributes.as_mut_ptr());
        // SAFETY: each object is used only between its `init` and its `destroy`, and does not move.
        unsafe {
            check(libc::posix_spawn_file_actions_init(actions))?;
            let outcome = check(libc::posix_spawnattr_init(attributes)).and_then(|()| {
                let outcome = self.posix_spawn(streams, actions, attributes);
                libc::posix_spawnattr_destroy(attributes);
                outcome
            });
            libc::posix_spawn_file_actions_destroy(actions);
            outcome
        }
    }

    /// # Safety
    /// `actions` and `attributes` must be initialised.
    unsafe fn posix_spawn(
        &self,
        streams: [BorrowedFd; 3],
        actions: *mut posix_spawn_file_actions_t,
        attributes: *mut posix_spawnattr_t,
    ) -> io::Result<Pid> {
        let flags = libc::POSIX_SPAWN_SETPGROUP | libc::POSIX_SPAWN_SETSIGDEF | libc::POSIX_SPAWN_SETSIGMASK;
        let (argv, envp) = (pointers(&self.argv), pointers(&self.envp));
        let mut signals = MaybeUninit::uninit();
        let mut pid = 0;
        // SAFETY: `signals` is filled before each use. The strings and both null-ended lists outlive the calls.
        unsafe {
            for (target, stream) in (0..).zip(streams) {
                check(libc::posix_spawn_file_actions_adddup2(actions, stream.as_raw_fd(), target))?;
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

    /// For the rare cases that std knows how to handle, if need be by forking.
    fn spawn_through_std(&self, streams: [BorrowedFd; 3]) -> io::Result<Pid> {
        let mut command = process::Command::new(os_str(&self.argv[0]));
        command.args(self.argv[1..].iter().map(|arg| os_str(arg))).env_clear().process_group(0);
        command.envs(self.envp.iter().filter_map(|variable| variable.to_str().ok()?.split_once('=')));
        if let Some(cwd) = &self.cwd {
            command.current_dir(os_str(cwd));
        }
        let [stdin, stdout, stderr] = streams.map(|stream| stream.try_clone_to_owned());
        command.stdin(stdin?).stdout(stdout?).stderr(stderr?);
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

    /// What a shell prints about itself, when `start` starts it.
    fn report(start: impl Fn(&Spawn, [BorrowedFd; 3], &SpawnLock) -> io::Result<Pid>) -> String {
        let argv = [c"/bin/sh", c"-c", c"kill -0 -$$ && echo $(pwd) $NAME"].map(CString::from).into();
        let spawn = Spawn { argv, envp: vec![c"NAME=a=b".into()], cwd: Some(c"/usr".into()) };
        let spawn_lock = SpawnLock::acquire();
        let (reader, writer) = io::pipe().unwrap();
        let pid = start(&spawn, [writer.as_fd(); 3], &spawn_lock).unwrap();
        drop((writer, spawn_lock));
        waitpid(Some(pid), WaitOptions::empty()).unwrap();
        io::read_to_string(reader).unwrap()
    }

    #[test]
    fn a_child_gets_its_own_group_its_folder_and_its_variables() {
        assert_eq!(report(Spawn::start), "/usr a=b\n");
    }

    #[test]
    fn through_std_it_gets_the_same() {
        assert_eq!(report(|spawn, streams, _| spawn.spawn_through_std(streams)), "/usr a=b\n");
    }
}
