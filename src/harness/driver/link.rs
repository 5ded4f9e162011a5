//! The running CLI: starting it, moving lines between it and its adapter, and ending it.

use std::mem::take;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use super::session::Session;
use super::state::TurnCut;
use crate::confinement::RunFolder;
use crate::error::{FailureKind, Result};
use crate::harness::adapter::{Adapter, Launch, Setup};
use crate::harness::conversation::Conversation;
use crate::harness::lines::{Lines, MAX_LINE_BYTES};
use crate::harness::log::Log;
use crate::harness::progress_line::one_line;
use crate::harness::result::{Failure, RunResult};
use crate::harness::safeguards::Safeguards;
use crate::harness::{cli, invalid};
use crate::process::{Child, Exit, PrivateFolder, StartError};

/// How long a CLI with nothing left to do has to exit by itself.
const EXIT_GRACE: Duration = Duration::from_secs(1);
/// A CLI writes each fragment separately, and waking for each costs far more than reading it. Once a stream is well
/// under way, a pause lets fragments gather, unless they come fast enough to fill the pipe meanwhile.
const GATHER_PAUSE: Duration = Duration::from_millis(4);
const GATHER_AFTER_FRAGMENTS: u32 = 32;
const GATHER_BELOW_BYTES: usize = 128 << 10;
const STDERR_TAIL_BYTES: usize = 16 << 10;

pub struct Link<'a> {
    // Dropped in this order: the CLI may need its files until it has gone.
    child: Child,
    pub adapter: Box<dyn Adapter + 'a>,
    files: Option<PrivateFolder>,
    lines: Lines,
    log: Option<Log>,
    pub last_heard: Instant,
}

/// What a CLI that has gone leaves to explain a failure.
pub struct ExitReport {
    stderr: String,
    /// If it exited by itself.
    status: Option<i32>,
}

impl ExitReport {
    pub fn explain(&self, result: &mut RunResult) {
        if !result.success {
            result.stderr = Some(self.stderr.clone());
            result.exit_status = self.status;
        }
    }
}

impl<'a> Link<'a> {
    /// Starts the CLI, and the safeguards while it boots. `None` if the session has failed before there was a CLI.
    pub fn start(
        session: &mut Session<'a>,
        run_folder: Result<Option<RunFolder>, Failure>,
        deadline: Instant,
    ) -> Result<Option<Self>> {
        let (plan, mailbox) = (session.plan, session.mailbox);
        let stop = || Instant::now() >= deadline || mailbox.is_closing();
        let fail = |session: &mut Session, failure: Failure| {
            // Work that was cut short fails in many ways, none of which is the cause.
            let cut = if mailbox.is_closing() { TurnCut::Aborted } else { TurnCut::TimedOut };
            let Failure { kind, message } = if stop() { session.failure_for(cut) } else { failure };
            session.conversation.fail_session(kind, message);
        };
        let run_folder = match run_folder {
            Ok(folder) => folder,
            Err(failure) => {
                fail(session, failure);
                return Ok(None);
            }
        };
        let setup = Setup { run_folder: run_folder.as_ref(), waker: &mailbox.waker };
        let Launch { args, env, files, program_folders, mut hidden, adapter } =
            (plan.cli.name.provider().launch)(plan, &setup)?;
        let log = plan.log_path.as_deref().map(Log::open).transpose();
        let log = log.map_err(|error| invalid("options.logPath", format!("cannot be written: {error}")))?;
        let command = plan.cli.command(args, env, plan.policy.cwd());
        let child = match Child::spawn(&command, &mailbox.waker, Some(deadline)) {
            Ok(child) => child,
            Err(error) => {
                let message = format!("{} could not be started: {error}", command.program.display());
                if matches!(error, StartError::Failed(failure) if failure.is_program_missing()) {
                    return Err(cli::missing(plan.cli.name, &message));
                }
                fail(session, Failure::new(FailureKind::Cli, message));
                return Ok(None);
            }
        };
        let mut link = Self { child, adapter, files, lines: Lines::default(), log, last_heard: Instant::now() };
        link.adapter.start(&mut session.conversation);
        link.flush(session);

        hidden.extend(plan.log_path.clone());
        match Safeguards::start(plan, run_folder, &program_folders, &hidden, &stop) {
            Ok(safeguards) => session.conversation.safeguards = safeguards,
            Err(failure) => fail(session, failure),
        }
        Ok(Some(link))
    }

    pub fn exit(&self) -> Option<Exit> {
        self.child.exit()
    }

    pub fn is_paused(&self) -> bool {
        self.child.stdout_paused
    }

    pub fn private_folder(&self) -> Option<&Path> {
        self.files.as_ref().map(PrivateFolder::path)
    }

    /// Acts on what is due by `now`, and gives the time at which more will be.
    pub fn poll(&mut self, now: Instant, conversation: &mut Conversation) -> Option<Instant> {
        let adapter_wakes_at = self.adapter.poll(now, conversation);
        let approval_expires_at = conversation.expire_approvals(now);
        conversation.deliver_replies(&mut *self.adapter);
        adapter_wakes_at.into_iter().chain(approval_expires_at).min()
    }

    /// Sends what is queued, waits for the CLI or the host, and reads what came.
    pub fn exchange(&mut self, session: &mut Session, until: Option<Instant>, must_pause: bool) {
        self.flush(session);
        self.child.stdout_paused = must_pause;
        let had_exited = self.exit().is_some();
        let before = self.child.stdout.len();
        self.child.pump(until);
        let bytes = self.child.stdout.len() - before;
        if bytes > 0 || must_pause {
            self.last_heard = Instant::now();
        }
        if self.exit().is_some() && !had_exited {
            self.child.drain();
            // Its last line may have no end.
            self.child.stdout.push(b'\n');
        }
        self.read_lines(&mut session.conversation);
        self.write_log(&mut session.conversation);
        let excess = self.child.stderr.len().saturating_sub(STDERR_TAIL_BYTES);
        self.child.stderr.drain(..excess);
        if session.conversation.fragment_streak >= GATHER_AFTER_FRAGMENTS && (1..GATHER_BELOW_BYTES).contains(&bytes) {
            self.flush(session);
            thread::sleep(GATHER_PAUSE);
        }
    }

    /// Lets the adapter name the cause of an exit that nobody asked for.
    pub fn explain_exit(&mut self, conversation: &mut Conversation) -> Exit {
        self.adapter.exited(&self.stderr(), conversation);
        self.exit().unwrap_or(Exit::Unknown)
    }

    /// Whether the CLI is all that is left: it has no private files, and nothing that it started is running.
    pub fn is_harmless(&mut self) -> bool {
        self.files.is_none() && self.child.is_alone()
    }

    /// Ends the CLI and all that it started, and removes its files. One that is at rest may first exit by itself.
    pub fn shut_down(mut self, is_at_rest: bool, session: &mut Session) -> Result<ExitReport> {
        // Descendants can be told from strangers only while the CLI lives.
        self.child.is_alone();
        if is_at_rest && session.conversation.is_ready {
            self.flush(session);
            self.child.close_stdin();
            let until = Instant::now() + EXIT_GRACE;
            while self.exit().is_none() && Instant::now() < until {
                self.exchange(session, Some(until), false);
            }
        }
        let status = match self.exit() {
            Some(Exit::Status(status)) => Some(status),
            _ => None,
        };
        if !self.child.end() {
            session.conversation.warn("some of the run's processes could not be confirmed gone; ending them goes on");
        }
        self.flush(session);
        let stderr = self.stderr();
        // What npm installs is a stub that exits so, until its install script has swapped in the real binary.
        if let Some(status @ (126 | 127)) = status.filter(|_| !session.conversation.is_ready) {
            let cli = &session.plan.cli;
            let (path, program) = (cli.program.display(), cli.name.provider().program);
            let cause =
                format!("{path} is not a working {program}: it exited with status {status} ({})", one_line(&stderr));
            return Err(cli::missing(cli.name, &cause));
        }
        Ok(ExitReport { stderr, status })
    }

    /// Sends what there is for the CLI and the host.
    fn flush(&mut self, session: &mut Session) {
        let conversation = &mut session.conversation;
        let unsent = take(&mut conversation.unsent);
        // After a failure, any answer could let the CLI go on with what has not been checked.
        if conversation.failure.is_none() {
            self.child.write(&unsent);
        }
        session.mailbox.notify();
    }

    fn write_log(&mut self, conversation: &mut Conversation) {
        if let Some(Err(error)) = self.log.as_mut().map(Log::flush) {
            self.log = None;
            conversation.warn(format!("the log is incomplete, since it could not be written: {error}"));
        }
    }

    fn read_lines(&mut self, conversation: &mut Conversation) {
        let Self { lines, child, adapter, log, .. } = self;
        let outcome = lines.drain(&mut child.stdout, |line| {
            let streak = conversation.fragment_streak;
            // serde would also fill a struct from an array.
            let was_read = line.starts_with('{') && adapter.line(line, conversation).is_ok();
            conversation.deliver_replies(&mut **adapter);
            if conversation.fragment_streak == streak {
                conversation.fragment_streak = 0;
            }
            if let Some(log) = log {
                log.record(line, was_read);
            }
            if !was_read {
                conversation.warn(format!("set aside a line of the CLI's output: {}", one_line(line)));
            }
        });
        if outcome.is_err() {
            let limit = MAX_LINE_BYTES >> 20;
            conversation
                .fail_session(FailureKind::Cli, format!("the CLI printed a line longer than the limit of {limit} MiB"));
        }
    }

    fn stderr(&self) -> String {
        let stderr = &self.child.stderr;
        String::from_utf8_lossy(&stderr[stderr.len().saturating_sub(STDERR_TAIL_BYTES)..]).into_owned()
    }
}
