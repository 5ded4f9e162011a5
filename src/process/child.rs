//! A running child, driven by the thread that owns it.

use std::collections::VecDeque;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, thread};

use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, read, retry_on_intr, write};
use rustix::process::{Signal, WaitId, WaitIdOptions, WaitOptions, waitid, waitpid};

use super::command::{Command, KillScope, Started};
use super::guardian::Registration;
use super::members::Members;
use super::os::{self, WakeFd};
use super::spawn_lock::SpawnLock;
use super::start_error::StartError;
use super::{Waker, detach};

/// A stream is not read while its buffer holds more than this.
pub const MAX_OUTPUT_BYTES: usize = 64 << 20;

/// Time between SIGTERM and SIGKILL. Claude Code's own clean-up takes up to 1.5 s.
const GRACE: Duration = Duration::from_secs(2);
/// A process that outlasts SIGKILL by this much is stuck in the kernel or belongs to another user.
const KILL_PATIENCE: Duration = Duration::from_secs(1);
/// After an exit, output may still come from a helper such as `tee`. Wait this long for silence, and no longer in all.
const DRAIN_SILENCE: Duration = Duration::from_millis(100);
const DRAIN_LIMIT: Duration = Duration::from_millis(500);
/// A child that prints without pause must not keep its owner from the clock.
const BYTES_PER_PUMP: usize = 1 << 20;
/// macOS refuses a `poll` of more than 24 days.
const LONGEST_POLL: Duration = Duration::from_secs(3600);

/// How a child ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Status(i32),
    Signal(i32),
    /// Something else in the host reaped it.
    Unknown,
}

/// Dropping it ends whatever its [`KillScope`] says must not remain, which may block for the grace period.
pub struct Child {
    /// Output so far. The owner may take from these at any time.
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// While set, stdout is left unread, which makes the child wait.
    pub stdout_paused: bool,
    members: Members,
    registration: Option<Registration>,
    must_end: bool,
    exit: Option<Exit>,
    unsent: VecDeque<u8>,
    close_stdin_when_sent: bool,
    stdin_pipe: Option<OwnedFd>,
    stdout_pipe: Option<OwnedFd>,
    stderr_pipe: Option<OwnedFd>,
    wake_fd: Arc<WakeFd>,
    /// Readable once the child has exited. Where the kernel has no such thing, the child is looked at on each tick.
    exit_watch: Option<OwnedFd>,
    tick: Duration,
}

impl Child {
    /// Starts `command`, unless `deadline` passes or `waker` is stopped first.
    pub fn spawn(command: &Command, waker: &Waker, deadline: Option<Instant>) -> Result<Self, StartError> {
        Self::spawn_with_secret(command, None, waker, deadline)
    }

    /// As [`spawn`](Self::spawn). The child can read `secret`, once, from [`SECRET_DESCRIPTOR`](super::SECRET_DESCRIPTOR).
    /// Up to 4 KiB always fit.
    pub fn spawn_with_secret(
        command: &Command,
        secret: Option<&[u8]>,
        waker: &Waker,
        deadline: Option<Instant>,
    ) -> Result<Self, StartError> {
        let checked = command.check()?;
        let spawn_lock = SpawnLock::acquire_if(|| match deadline {
            _ if waker.is_stopped() => Err(StartError::Stopped),
            Some(deadline) if Instant::now() >= deadline => Err(StartError::Late),
            _ => Ok(()),
        })?;
        let wake_fd = Arc::new(WakeFd::new()?);
        let Started { members, registration, stdin, stdout, stderr } = checked.start(secret, &spawn_lock)?;
        drop(spawn_lock);
        waker.attach(&wake_fd);
        Ok(Self {
            stdout: Vec::new(),
            stderr: Vec::new(),
            stdout_paused: false,
            exit_watch: os::watch_exit(members.leader).ok(),
            members,
            registration: Some(registration),
            must_end: command.scope == KillScope::Tree,
            exit: None,
            unsent: VecDeque::new(),
            close_stdin_when_sent: false,
            stdin_pipe: Some(stdin),
            stdout_pipe: Some(stdout),
            stderr_pipe: Some(stderr),
            wake_fd,
            tick: Duration::from_millis(1),
        })
    }

    /// Sends what fits now and queues the rest. Input that the child never reads is dropped without an error.
    pub fn write(&mut self, bytes: &[u8]) {
        self.unsent.extend(bytes);
        self.feed();
    }

    /// Closes stdin once all that was written has been sent.
    pub fn close_stdin(&mut self) {
        self.close_stdin_when_sent = true;
        self.feed();
    }

    /// How the child ended, if it had by the last [`pump`](Self::pump).
    pub fn exit(&self) -> Option<Exit> {
        self.exit
    }

    /// Waits for output, the child's exit, a wake or `until`, and moves the bytes that are ready. It may return early.
    pub fn pump(&mut self, until: Option<Instant>) {
        let mut wait = until.map_or(LONGEST_POLL, |until| until.saturating_duration_since(Instant::now()));
        let is_ticking = self.exit.is_none() && self.exit_watch.is_none();
        if is_ticking {
            wait = wait.min(self.next_tick());
        }
        let has_room = |buffer: &[u8]| buffer.len() <= MAX_OUTPUT_BYTES;
        let [was_woken, exited, can_write, has_stdout, has_stderr] = wait_for(
            [
                Some(PollFd::from_borrowed_fd(self.wake_fd.as_fd(), PollFlags::IN)),
                watching(&self.exit_watch, PollFlags::IN, true),
                watching(&self.stdin_pipe, PollFlags::OUT, !self.unsent.is_empty()),
                watching(&self.stdout_pipe, PollFlags::IN, has_room(&self.stdout) && !self.stdout_paused),
                watching(&self.stderr_pipe, PollFlags::IN, has_room(&self.stderr)),
            ],
            wait.min(LONGEST_POLL),
        );
        if was_woken {
            self.wake_fd.clear();
        }
        if exited || is_ticking {
            // macOS can announce an exit just before it can be waited for. Ticks then take over.
            self.exit_watch = None;
            self.exit = self.peek_exit();
        }
        if can_write {
            self.feed();
        }
        if has_stdout {
            capture(&mut self.stdout_pipe, &mut self.stdout);
        }
        if has_stderr {
            capture(&mut self.stderr_pipe, &mut self.stderr);
        }
    }

    /// After the exit, reads the rest of the output, without waiting long for a grandchild that holds the pipes.
    pub fn drain(&mut self) {
        self.stdout_paused = false;
        let limit = Instant::now() + DRAIN_LIMIT;
        let mut silent_until = Instant::now() + DRAIN_SILENCE;
        while self.stdout_pipe.is_some() || self.stderr_pipe.is_some() {
            let before = self.stdout.len() + self.stderr.len();
            self.pump(Some(silent_until.min(limit)));
            let now = Instant::now();
            if self.stdout.len() + self.stderr.len() > before {
                silent_until = now + DRAIN_SILENCE;
            }
            if now >= silent_until.min(limit) {
                return;
            }
        }
    }

    /// Whether nothing in the child's scope is running, the child itself aside.
    pub fn is_alone(&mut self) -> bool {
        let leader = self.members.leader;
        self.members.living().is_some_and(|living| living.iter().all(|member| member.pid == leader))
    }

    /// Sends SIGTERM to the child's group and SIGKILL, after the grace period, to all that is left in its scope.
    /// Returns as soon as all is gone.
    pub fn end(&mut self) {
        if self.must_end {
            // Descendants can only be told from strangers while their parents live.
            self.members.living();
        }
        (self.must_end, self.stdout_paused, self.stdin_pipe) = (false, false, None);
        self.members.signal_group(Signal::TERM);
        self.members.signal_group(Signal::CONT);
        let mut all_gone = false;
        self.wait_until(GRACE, |members| {
            let Some(living) = members.living() else { return false };
            all_gone = living.is_empty();
            !living.iter().any(|member| member.group == members.leader)
        });
        // Also when the group looks empty: a member that forks and exits can slip through a look at the table.
        self.members.signal_group(Signal::KILL);
        if !all_gone {
            self.wait_until(KILL_PATIENCE, Members::kill_living);
        }
        if self.exit.is_none() {
            self.members.kill_living();
        }
    }

    /// Keeps reading output until the child has exited and `is_done`, or until `patience` runs out.
    fn wait_until(&mut self, patience: Duration, mut is_done: impl FnMut(&mut Members) -> bool) {
        let limit = Instant::now() + patience;
        let mut next_look = Instant::now();
        self.tick = Duration::from_millis(1);
        while Instant::now() < limit {
            if self.exit.is_some() && Instant::now() >= next_look {
                if is_done(&mut self.members) {
                    return;
                }
                next_look = Instant::now() + self.next_tick();
            }
            self.pump(Some(if self.exit.is_some() { next_look.min(limit) } else { limit }));
        }
    }

    fn next_tick(&mut self) -> Duration {
        let tick = self.tick;
        self.tick = (tick * 2).min(Duration::from_millis(25));
        tick
    }

    /// Leaves the child a zombie, so that its id cannot pass to another process while we may still signal it.
    fn peek_exit(&self) -> Option<Exit> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let Ok(status) = retry_on_intr(|| waitid(WaitId::Pid(self.members.leader), options)) else {
            return Some(Exit::Unknown);
        };
        let status = status?;
        status.exit_status().map(Exit::Status).or(status.terminating_signal().map(Exit::Signal))
    }

    fn feed(&mut self) {
        while let Some(pipe) = &self.stdin_pipe
            && !self.unsent.is_empty()
        {
            // Node ignores SIGPIPE, as Rust programs do, so a closed pipe is only an error.
            match retry_on_intr(|| write(pipe, self.unsent.as_slices().0)) {
                Ok(sent) => drop(self.unsent.drain(..sent)),
                Err(Errno::AGAIN) => return,
                Err(_) => self.stdin_pipe = None,
            }
        }
        self.unsent = VecDeque::new();
        if self.close_stdin_when_sent {
            self.stdin_pipe = None;
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if self.must_end || self.exit.is_none() {
            self.end();
        }
        // The guardian forgets the id before it can be reused.
        self.registration = None;
        let leader = self.members.leader;
        let reap = move || _ = retry_on_intr(|| waitpid(Some(leader), WaitOptions::empty()));
        match self.exit {
            Some(Exit::Unknown) => {}
            Some(_) => reap(),
            None => drop(detach(reap)),
        }
    }
}

fn watching(fd: &Option<OwnedFd>, flags: PollFlags, wanted: bool) -> Option<PollFd<'_>> {
    fd.as_ref().filter(|_| wanted).map(|fd| PollFd::new(fd, flags))
}

/// Which of `watched` are ready.
fn wait_for<const N: usize>(watched: [Option<PollFd>; N], wait: Duration) -> [bool; N] {
    let mut fds: Vec<PollFd> = watched.iter().flatten().cloned().collect();
    let timeout = Timespec::try_from(wait).ok();
    if poll(&mut fds, timeout.as_ref()).is_err_and(|error| error != Errno::INTR) {
        // Short of memory or descriptors. Every descriptor is non-blocking, so trying them all is safe.
        thread::sleep(wait.min(Duration::from_millis(5)));
        return watched.map(|fd| fd.is_some());
    }
    let mut ready = fds.iter().map(|fd| !fd.revents().is_empty());
    watched.map(|fd| fd.is_some() && ready.next() == Some(true))
}

fn capture(pipe: &mut Option<OwnedFd>, buffer: &mut Vec<u8>) {
    let enough = (buffer.len() + BYTES_PER_PUMP).min(MAX_OUTPUT_BYTES + 1);
    while let Some(fd) = pipe
        && buffer.len() < enough
    {
        buffer.reserve(8192);
        match read(&*fd, spare_capacity(buffer)) {
            Ok(1..) | Err(Errno::INTR) => {}
            Err(Errno::AGAIN) => return,
            Ok(0) | Err(_) => *pipe = None,
        }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        macro_rules! names {
            ($($signal:ident)+) => { [$((libc::$signal, stringify!($signal))),+] };
        }
        let names = names!(SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2
            SIGPIPE SIGALRM SIGTERM SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGSYS);
        match *self {
            Self::Status(status) => write!(formatter, "exited with status {status}"),
            Self::Signal(signal) => match names.iter().find(|(number, _)| *number == signal) {
                Some((_, name)) => write!(formatter, "was killed by {name}"),
                None => write!(formatter, "was killed by signal {signal}"),
            },
            Self::Unknown => formatter.write_str("ended, but other code in this process took its exit status"),
        }
    }
}
