//! A running child, driven by the thread that owns it.

use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::event::{PollFd, PollFlags};
use rustix::process::Signal;

use super::command::{Command, Started};
use super::guardian::Registration;
use super::members::Members;
use super::os::{self, WakeFd};
use super::shortage::{SHORTAGE_PATIENCE, is_shortage, next_pause, retry_during_shortage};
use super::spawn_lock::SpawnLock;
use super::streams::{MAX_OUTPUT_BYTES, Stdin, capture, wait_for};
use super::{Exit, StartError, Waker};

/// Time between SIGTERM and SIGKILL. Claude Code's own clean-up takes up to 1.5 s.
const GRACE: Duration = Duration::from_secs(2);
/// A process that outlasts SIGKILL by this much is stuck in the kernel or belongs to another user.
const KILL_PATIENCE: Duration = Duration::from_secs(1);
/// After an exit, output may still come from a helper such as `tee`. Wait this long for silence, and no longer in all.
const DRAIN_SILENCE: Duration = Duration::from_millis(100);
const DRAIN_LIMIT: Duration = Duration::from_millis(500);
/// When a stopped or frozen host continues, Linux restarts `ppoll` with the time that was left before the stop.
/// Waiting in short steps bounds how late that makes a deadline.
const LONGEST_TIMED_WAIT: Duration = Duration::from_millis(250);

/// Dropping it ends whatever its [`KillScope`](super::KillScope) says must not remain, and may block as
/// [`end`](Self::end) does.
pub struct Child {
    /// Output so far. The owner may take from these at any time.
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// While set, stdout is left unread, which makes the child wait.
    pub stdout_paused: bool,
    stdin: Stdin,
    stdout_pipe: Option<OwnedFd>,
    stderr_pipe: Option<OwnedFd>,
    wake_fd: Arc<WakeFd>,
    state: State,
    members: Members,
    /// `None` until [`end`](Self::end) has been called.
    ending: Option<Ending>,
    /// `None` only while it is being dropped.
    registration: Option<Registration>,
}

enum State {
    /// It runs, and this descriptor becomes readable when it exits.
    Watched(OwnedFd),
    /// It runs, and the kernel gave no such descriptor, so we ask from time to time.
    Polled {
        since: Instant,
    },
    Exited(Exit),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    AllGone,
    /// Something outlasted SIGKILL, or the process table could not be read.
    Unconfirmed,
}

impl Child {
    /// Starts `command`, unless `deadline` passes or `waker` is stopped first.
    pub fn spawn(command: &Command, waker: &Waker, deadline: Option<Instant>) -> Result<Self, StartError> {
        let checked = command.check()?;
        let spawn_lock = SpawnLock::acquire_if(|| match deadline {
            _ if waker.is_stopped() => Err(StartError::Stopped),
            Some(deadline) if Instant::now() >= deadline => Err(StartError::Late),
            _ => Ok(()),
        })?;
        let wake_fd = Arc::new(WakeFd::new()?);
        let Started { members, registration, stdin, stdout, stderr } = checked.start(&spawn_lock)?;
        drop(spawn_lock);
        waker.attach(&wake_fd);
        Ok(Self {
            stdout: Vec::new(),
            stderr: Vec::new(),
            stdout_paused: false,
            stdin: Stdin::new(stdin),
            stdout_pipe: Some(stdout),
            stderr_pipe: Some(stderr),
            wake_fd,
            state: os::watch_exit(members.leader).map_or_else(|_| State::polled(), State::Watched),
            members,
            ending: None,
            registration: Some(registration),
        })
    }

    /// Sends what fits now and queues the rest. Input that the child never reads is dropped without an error.
    pub fn write(&mut self, bytes: &[u8]) {
        self.stdin.write(bytes);
    }

    /// Closes stdin once all that was written has been sent.
    pub fn close_stdin(&mut self) {
        self.stdin.close_when_sent();
    }

    /// How the child ended, if it had by the last [`pump`](Self::pump).
    pub fn exit(&self) -> Option<Exit> {
        match self.state {
            State::Exited(exit) => Some(exit),
            State::Watched(_) | State::Polled { .. } => None,
        }
    }

    /// Waits for output, the child's exit, a wake or `until`, and moves the bytes that are ready. It may return early.
    pub fn pump(&mut self, until: Option<Instant>) {
        let mut timeout = until.map(|until| until.saturating_duration_since(Instant::now()).min(LONGEST_TIMED_WAIT));
        let mut exit_fd = None;
        match &self.state {
            State::Watched(fd) => exit_fd = Some(PollFd::new(fd, PollFlags::IN)),
            State::Polled { since } => timeout = Some(next_pause(*since).min(timeout.unwrap_or(Duration::MAX))),
            State::Exited(_) => {}
        }
        let wants_stdout = self.stdout.len() <= MAX_OUTPUT_BYTES && !self.stdout_paused;
        let wants_stderr = self.stderr.len() <= MAX_OUTPUT_BYTES;
        let [was_woken, has_exited, can_write, has_stdout, has_stderr] = wait_for(
            [
                Some(PollFd::from_borrowed_fd(self.wake_fd.as_fd(), PollFlags::IN)),
                exit_fd,
                self.stdin.poll_fd(),
                self.stdout_pipe.as_ref().filter(|_| wants_stdout).map(|pipe| PollFd::new(pipe, PollFlags::IN)),
                self.stderr_pipe.as_ref().filter(|_| wants_stderr).map(|pipe| PollFd::new(pipe, PollFlags::IN)),
            ],
            timeout,
        );
        if was_woken {
            self.wake_fd.clear();
        }
        if has_exited {
            // macOS can announce an exit just before it can be waited for, so go on asking if need be.
            self.state = State::polled();
        }
        if let State::Polled { .. } = self.state
            && let Some(exit) = Exit::peek(self.members.leader)
        {
            self.state = State::Exited(exit);
        }
        if can_write {
            self.stdin.flush();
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

    /// Whether nothing in the child's scope is running, the child itself aside. False if that cannot be told.
    pub fn is_alone(&mut self) -> bool {
        let leader = self.members.leader;
        self.members.living().is_ok_and(|living| living.iter().all(|member| member.pid == leader))
    }

    /// Sends SIGTERM to the child's group and SIGKILL, after the grace period, to all that is left in its scope.
    /// Returns true as soon as all is gone. For a tree, it waits some seconds for a shortage of descriptors to pass.
    /// If it returns false, the work goes on in the background once the child is dropped.
    pub fn end(&mut self) -> bool {
        if self.ending.is_none() {
            self.ending = Some(self.terminate());
        }
        self.ending == Some(Ending::AllGone)
    }

    fn terminate(&mut self) -> Ending {
        let shortage_limit = Instant::now() + if self.members.is_tree() { SHORTAGE_PATIENCE } else { Duration::ZERO };
        if self.members.is_tree() {
            self.note_descendants();
            // An agent CLI takes the end of its input for an answer to what it has asked, and acts on it.
            self.stdin.hold_open();
        } else {
            self.stdin.close_now();
        }
        self.stdout_paused = false;
        self.members.signal_group(Signal::TERM);
        self.members.signal_group(Signal::CONT);
        if self.wait_for_group() {
            // A member that forks and exits can slip through a look at the table.
            self.members.signal_group(Signal::KILL);
            return Ending::AllGone;
        }
        self.kill_all(shortage_limit)
    }

    /// A descendant that has left the group and dropped its environment can be told from a stranger only while its
    /// parent lives. So the table is read before anything is asked to end.
    fn note_descendants(&mut self) {
        if self.members.living().is_err_and(|error| is_shortage(&error)) {
            // Stopped, the group spends nothing while we wait.
            self.members.signal_group(Signal::STOP);
            // This may free the one descriptor that a look takes.
            if let State::Watched(_) = self.state {
                self.state = State::polled();
            }
            // If the shortage lasts, later looks still find every descendant that has kept its environment.
            let _ = retry_during_shortage(|| self.members.living());
        }
    }

    /// Gives the child's group the grace period to exit. True if nothing at all was then left in its scope.
    fn wait_for_group(&mut self) -> bool {
        let began = Instant::now();
        let limit = began + GRACE;
        while self.exit().is_none() && Instant::now() < limit {
            self.pump(Some(limit));
        }
        while Instant::now() < limit {
            if let Ok(living) = self.members.living()
                && !living.iter().any(|member| member.group == self.members.leader)
            {
                return living.is_empty();
            }
            self.pump_for(next_pause(began));
        }
        false
    }

    fn kill_all(&mut self, shortage_limit: Instant) -> Ending {
        let began = Instant::now();
        let mut limit = began + KILL_PATIENCE;
        loop {
            // Taken first, so that a host which is stopped during the look gets another one.
            let is_last_look = Instant::now() >= limit;
            match self.members.kill_living() {
                Ok(true) if self.exit().is_some() => return Ending::AllGone,
                Err(error) if is_shortage(&error) && Instant::now() < shortage_limit => {
                    limit = Instant::now() + KILL_PATIENCE;
                }
                _ if is_last_look => return Ending::Unconfirmed,
                _ => {}
            }
            self.pump_for(next_pause(began));
        }
    }

    /// Pauses, but keeps reading: a process that is ending may block on a full pipe.
    fn pump_for(&mut self, pause: Duration) {
        let until = Instant::now() + pause;
        self.pump(Some(until));
        while Instant::now() < until {
            self.pump(Some(until));
        }
    }
}

impl State {
    fn polled() -> Self {
        Self::Polled { since: Instant::now() }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if self.members.is_tree() || self.exit().is_none() {
            self.end();
        }
        let Some(registration) = self.registration.take() else { return };
        if self.exit() == Some(Exit::Unknown) {
            // Its id may be another process's by now.
        } else if self.ending == Some(Ending::Unconfirmed) {
            let mut members = self.members.clone();
            registration.finish_in_background(move || kill_and_reap(&mut members));
        } else {
            // The guardian forgets the id before it can be reused.
            drop(registration);
            self.members.reap();
        }
    }
}

/// Fails only for a shortage. Any other obstacle, such as a process of another user, would not pass with time.
fn kill_and_reap(members: &mut Members) -> io::Result<()> {
    let began = Instant::now();
    loop {
        match members.kill_living() {
            Err(error) if is_shortage(&error) => return Err(error),
            Ok(false) if began.elapsed() < KILL_PATIENCE => thread::sleep(next_pause(began)),
            _ => break,
        }
    }
    members.reap();
    Ok(())
}

#[cfg(test)]
mod tests {
    use rustix::process::Pid;

    use super::*;
    use crate::process::KillScope;

    fn shell(script: &str, scope: KillScope) -> Child {
        let args = vec!["-c".into(), script.into()];
        let env = vec![("PATH".into(), "/usr/bin:/bin".into())];
        let command = Command { program: "/bin/sh".into(), args, env, cwd: None, scope };
        Child::spawn(&command, &Waker::default(), None).unwrap()
    }

    fn printed_pid(child: &mut Child) -> Pid {
        while !child.stdout.ends_with(b"\n") {
            child.pump(None);
        }
        Pid::from_raw(str::from_utf8(&child.stdout).unwrap().trim().parse().unwrap()).unwrap()
    }

    fn is_running(pid: Pid) -> bool {
        os::process(pid).unwrap().is_some_and(|process| !process.is_zombie)
    }

    #[test]
    fn an_exit_is_seen_without_a_descriptor_to_watch() {
        let mut child = shell("read line; exit 3", KillScope::Group);
        child.state = State::polled();
        child.close_stdin();
        while child.exit().is_none() {
            child.pump(None);
        }
        assert_eq!(child.exit(), Some(Exit::Status(3)));
    }

    #[test]
    fn ending_a_child_ends_its_group_and_says_so() {
        let mut child = shell("sleep 600 & echo $!; wait", KillScope::Group);
        let sleeper = printed_pid(&mut child);
        assert!(!child.is_alone());
        assert!(child.end());
        assert!(!is_running(sleeper));
    }

    #[test]
    fn a_tree_is_ended_even_after_a_normal_exit() {
        let mut child = shell("sleep 600 & echo $!", KillScope::Tree);
        let sleeper = printed_pid(&mut child);
        while child.exit().is_none() {
            child.pump(None);
        }
        drop(child);
        assert!(!is_running(sleeper));
    }

    #[test]
    fn a_tree_that_is_ended_never_sees_its_input_end() {
        let mut child = shell("trap '' TERM; echo $$; read line; echo acted >&2", KillScope::Tree);
        printed_pid(&mut child);
        assert!(child.end());
        assert_eq!((child.exit(), &child.stderr[..]), (Some(Exit::Signal(libc::SIGKILL)), &b""[..]));
    }

    #[test]
    fn nothing_starts_after_a_stop_or_the_deadline() {
        let command = Command { program: "/bin/sh".into(), ..Command::default() };
        let waker = Waker::default();
        assert!(matches!(Child::spawn(&command, &waker, Some(Instant::now())), Err(StartError::Late)));
        waker.stop();
        assert!(matches!(Child::spawn(&command, &waker, None), Err(StartError::Stopped)));
    }

    #[test]
    fn a_wake_that_came_before_the_spawn_is_not_lost() {
        let waker = Waker::default();
        waker.wake();
        let mut child =
            Child::spawn(&Command { program: "/bin/cat".into(), ..Command::default() }, &waker, None).unwrap();
        child.pump(None);
        assert_eq!(child.exit(), None);
    }
}
