//! Drives one run from launch to its last message, on a thread of its own.

use std::mem::take;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, thread};

use serde::de::IgnoredAny;
use serde_json::Value;

use super::adapter::{Adapter, Launch};
use super::events::one_line;
use super::lines::{Lines, MAX_LINE_BYTES};
use super::log::Log;
use super::mailbox::{Mailbox, Message};
use super::plan::Plan;
use super::result::RunResult;
use super::run::Run;
use super::workspace::Workspace;
use super::{cli, invalid};
use crate::error::{Class, FailureKind, Result};
use crate::process::{Child, Exit, PrivateFolder, StartError};

/// How long a prepared CLI may take to start. The run's own deadline begins only with its prompt.
const STARTUP_LIMIT: Duration = Duration::from_secs(60);
/// How long an interrupted CLI has to report what it spent.
const REPORT_GRACE: Duration = Duration::from_millis(250);
/// How long a CLI that has given its result has to exit by itself.
const EXIT_GRACE: Duration = Duration::from_secs(1);
/// A CLI writes each fragment separately, and waking for each costs far more than reading it. Once a stream is well
/// under way, a pause lets fragments gather, unless they come fast enough to fill the pipe meanwhile.
const GATHER_PAUSE: Duration = Duration::from_millis(4);
const GATHER_AFTER_FRAGMENTS: u32 = 32;
const GATHER_BELOW_BYTES: usize = 128 << 10;
/// Schemas are compiled and applied recursively. Only the pages that are touched take memory.
const STACK_BYTES: usize = 64 << 20;
const STDERR_TAIL_BYTES: usize = 16 << 10;

/// One run, before its options are checked.
pub struct Job<MakePlan> {
    pub make_plan: MakePlan,
    /// `None` for a prepared run, whose prompt comes through the mailbox.
    pub prompt: Option<String>,
    pub called_at: Instant,
    /// Makes the last message.
    pub report: fn(&RunResult, &Plan) -> Value,
}

impl<MakePlan: FnOnce() -> Result<Plan> + Send + 'static> Job<MakePlan> {
    /// The mailbox then gets `Done` or `Failed`, whatever happens.
    pub fn start(self, mailbox: Arc<Mailbox>) -> io::Result<()> {
        let builder = thread::Builder::new().name("agent-run".into()).stack_size(STACK_BYTES);
        builder.spawn(move || self.run(&mailbox)).map(drop)
    }

    fn run(self, mailbox: &Mailbox) {
        let outcome = catch_unwind(AssertUnwindSafe(|| self.launch(mailbox)))
            .unwrap_or_else(|_| Err(Class::AgentRunError.error("the run was ended by a bug in agent-dispatch")));
        if let Err(error) = outcome {
            mailbox.post(&Message::Failed(error));
            mailbox.ring();
        }
    }

    fn launch(self, mailbox: &Mailbox) -> Result<()> {
        let plan = (self.make_plan)()?;
        let clock = self.prompt.is_some().then_some(self.called_at);
        let deadline = self.called_at + if clock.is_some() { plan.timeout } else { STARTUP_LIMIT };
        let is_over = || Instant::now() >= deadline || mailbox.waker.is_stopped();
        let Launch { args, env, files, adapter } = (plan.cli.name.provider().launch)(&plan, &is_over)?;
        let log = plan.log_path.as_deref().map(Log::open).transpose();
        let log = log.map_err(|error| invalid("options.logPath", format!("cannot be written: {error}")))?;
        let command = plan.cli.command(args, env, plan.policy.cwd());

        let mut run = Run::new(&plan, mailbox);
        let settle = |run: &mut Run, clock: Option<Instant>| {
            run.result.duration_ms = clock.map_or(0, |start| start.elapsed().as_millis() as u64);
            if !run.result.success {
                run.result.output = None;
            }
            mailbox.post(&Message::Done((self.report)(&run.result, &plan)));
            mailbox.ring();
        };
        let child = match Child::spawn(&command, &mailbox.waker, Some(deadline)) {
            Ok(child) => child,
            Err(error) => {
                match error {
                    StartError::Late => time_out(&plan, clock, &mut run),
                    StartError::Stopped => abort(&mut run),
                    StartError::Failed(cause) => {
                        let message = format!("{} could not be started: {cause}", command.program.display());
                        if cause.contains("(ENOENT)") || cause.contains("(EACCES)") {
                            return Err(cli::missing(plan.cli.name, &message));
                        }
                        run.result.fail(FailureKind::Cli, message);
                    }
                }
                drop((files, adapter));
                settle(&mut run, clock);
                return Ok(());
            }
        };

        let (lines, last_heard) = (Lines::default(), Instant::now());
        let mut driver = Driver {
            plan: &plan,
            mailbox,
            child,
            files,
            adapter,
            run,
            lines,
            log,
            clock,
            deadline,
            last_heard,
            workspace: None,
        };
        driver.converse(self.prompt);
        driver.check_output();
        if driver.can_settle_early() {
            settle(&mut driver.run, driver.clock);
            driver.await_exit();
            return Ok(());
        }
        driver.end()?;
        let Driver { child, files, adapter, mut run, workspace, clock, deadline, .. } = driver;
        drop((child, files, adapter));
        if let Some(workspace) = workspace {
            workspace.report_changes(&plan, deadline, mailbox, &mut run);
        }
        settle(&mut run, clock);
        Ok(())
    }
}

fn abort(run: &mut Run) {
    run.stop(FailureKind::Aborted, "the run was aborted");
}

fn time_out(plan: &Plan, clock: Option<Instant>, run: &mut Run) {
    match clock {
        Some(_) => run.stop(FailureKind::Timeout, format!("the run timed out after {} ms", plan.timeout.as_millis())),
        None => run.stop(FailureKind::Cli, format!("the CLI was not ready after {} s", STARTUP_LIMIT.as_secs())),
    }
}

struct Driver<'a> {
    plan: &'a Plan,
    mailbox: &'a Mailbox,
    child: Child,
    /// After `child`, which may need them until it is dropped.
    files: Option<PrivateFolder>,
    adapter: Box<dyn Adapter + 'a>,
    run: Run<'a>,
    lines: Lines,
    log: Option<Log>,
    /// When the caller gave the prompt.
    clock: Option<Instant>,
    deadline: Instant,
    last_heard: Instant,
    workspace: Option<Workspace>,
}

impl Driver<'_> {
    /// Returns once the CLI has given its last word, has exited, or must be stopped.
    fn converse(&mut self, mut prompt: Option<String>) {
        self.adapter.start(&mut self.run);
        self.flush();
        if prompt.is_some() {
            self.note_workspace();
        }
        let mut is_parked = false;
        while !(self.run.is_concluded || self.run.is_stopping) {
            if let Some(given) = self.collect_mail() {
                let now = Instant::now();
                (prompt, self.clock, self.deadline, is_parked) =
                    (Some(given), Some(now), now + self.plan.timeout, false);
                self.note_workspace();
            }
            if self.run.is_ready && self.clock.is_none() && !is_parked {
                is_parked = true;
                self.mailbox.post(&Message::Ready {});
            }
            let now = Instant::now();
            let is_timed = !is_parked;
            let is_idle = is_timed && self.clock.is_some() && !self.run.is_tool_running() && !self.child.stdout_paused;
            let stall = is_idle.then(|| self.last_heard + self.plan.idle_timeout);
            if self.mailbox.waker.is_stopped() {
                abort(&mut self.run);
            } else if is_timed && now >= self.deadline {
                time_out(self.plan, self.clock, &mut self.run);
            } else if stall.is_some_and(|stall| now >= stall) {
                let silence = self.plan.idle_timeout.as_millis();
                self.run
                    .stop(FailureKind::Stalled, format!("the CLI was silent for {silence} ms with no tool running"));
            } else {
                if let Some(text) = prompt.take_if(|_| self.run.is_ready) {
                    self.adapter.prompt(&text, &mut self.run);
                }
                let next_tick = self.adapter.tick(now, &mut self.run);
                self.flush();
                self.child.stdout_paused = is_timed && self.mailbox.is_backlogged();
                let bytes =
                    self.listen([is_timed.then_some(self.deadline), stall, next_tick].into_iter().flatten().min());
                if self.child.exit().is_some() {
                    return self.read_last_words();
                }
                if self.run.fragment_streak >= GATHER_AFTER_FRAGMENTS && bytes < GATHER_BELOW_BYTES {
                    self.flush();
                    thread::sleep(GATHER_PAUSE);
                }
            }
        }
    }

    /// Passes on the host's answers, and gives the prompt of a prepared run if it has come.
    fn collect_mail(&mut self) -> Option<String> {
        let inbox = self.mailbox.collect();
        for (id, answer) in inbox.answers {
            self.adapter.answer(id, answer, &mut self.run);
        }
        inbox.prompt
    }

    fn note_workspace(&mut self) {
        self.workspace = Workspace::note(self.plan, self.files.as_ref(), self.deadline, self.mailbox);
        self.last_heard = Instant::now();
    }

    /// Sends what the adapter has for the CLI, the log and the host.
    fn flush(&mut self) {
        self.child.write(&take(&mut self.run.input));
        if self.run.is_input_closed {
            self.child.close_stdin();
        }
        if let Some(Err(error)) = self.log.as_mut().map(Log::flush) {
            self.log = None;
            self.run.warn(format!("the log is incomplete, since it could not be written: {error}"));
        }
        self.mailbox.ring();
    }

    /// Waits for the CLI or the host, and reads what came. Gives the number of new bytes.
    fn listen(&mut self, until: Option<Instant>) -> usize {
        let before = self.child.stdout.len();
        self.child.pump(until);
        let bytes = self.child.stdout.len() - before;
        if bytes > 0 || self.child.stdout_paused {
            self.last_heard = Instant::now();
        }
        self.read_lines();
        let excess = self.child.stderr.len().saturating_sub(STDERR_TAIL_BYTES);
        self.child.stderr.drain(..excess);
        bytes
    }

    fn read_lines(&mut self) {
        let Self { lines, child, adapter, run, log, .. } = self;
        let outcome = lines.drain(&mut child.stdout, |line| {
            let streak = run.fragment_streak;
            // serde would also fill a struct from an array.
            let was_read = line.starts_with('{')
                && if run.is_concluded {
                    serde_json::from_str(line).map(|IgnoredAny| ())
                } else {
                    adapter.line(line, run)
                }
                .is_ok();
            if run.fragment_streak == streak {
                run.fragment_streak = 0;
            }
            if let Some(log) = log {
                log.record(line, was_read);
            }
            if !was_read && !run.is_concluded {
                run.warn(format!("set aside a line of the CLI's output: {}", one_line(line)));
            }
        });
        if outcome.is_err() {
            run.stop(
                FailureKind::Cli,
                format!("the CLI printed a line longer than the limit of {} MiB", MAX_LINE_BYTES >> 20),
            );
        }
    }

    fn read_last_words(&mut self) {
        self.child.drain();
        self.child.stdout.push(b'\n');
        self.read_lines();
        if !self.run.is_concluded {
            self.adapter.exited(&self.stderr(), &mut self.run);
        }
        let (program, Some(exit)) = (self.plan.cli.name.provider().program, self.child.exit()) else { return };
        if !self.run.is_concluded {
            self.run.result.fail(FailureKind::Cli, format!("{program} {exit} without a result; stderr may say why"));
        }
    }

    fn stderr(&self) -> String {
        let stderr = &self.child.stderr;
        String::from_utf8_lossy(&stderr[stderr.len().saturating_sub(STDERR_TAIL_BYTES)..]).into_owned()
    }

    fn check_output(&mut self) {
        let (result, Some(schema)) = (&mut self.run.result, &self.plan.schema) else { return };
        match result.output.as_ref().map(|output| schema.broken_rule(output)) {
            None => result.fail(FailureKind::NoOutput, "the run ended without a structured answer"),
            Some(Some(rule)) => {
                result.fail(FailureKind::InvalidOutput, format!("the answer breaks the schema at {rule}"))
            }
            Some(None) => {}
        }
    }

    /// The CLI's own exit takes about as long as a short run. Nobody need wait for it when nothing depends on it.
    fn can_settle_early(&mut self) -> bool {
        self.flush();
        let needs_exit = self.workspace.is_some() || self.plan.keeps_session() || self.child.exit().is_some();
        self.run.result.success && !needs_exit && self.child.is_alone()
    }

    fn await_exit(&mut self) {
        self.child.close_stdin();
        self.listen_until(EXIT_GRACE, |_| false);
    }

    fn listen_until(&mut self, grace: Duration, is_done: impl Fn(&Run) -> bool) {
        let until = Instant::now() + grace;
        self.child.stdout_paused = false;
        while self.child.exit().is_none() && !is_done(&self.run) && Instant::now() < until {
            self.flush();
            self.listen(Some(until));
        }
    }

    /// Ends the CLI and all that it started.
    fn end(&mut self) -> Result<()> {
        // Descendants can be told from strangers only while the CLI lives.
        self.child.is_alone();
        if !self.run.is_stopping {
            self.await_exit();
        } else if !self.run.is_concluded && self.adapter.interrupt(&mut self.run) {
            let last_message = self.run.result.result.clone();
            self.listen_until(REPORT_GRACE, |run| run.is_concluded);
            if self.run.result.result.is_empty() {
                self.run.result.result = last_message;
            }
        }
        let own_exit = self.child.exit().filter(|_| !self.run.is_stopping);
        self.child.end();
        self.flush();
        if let Some(exit @ Exit::Status(status)) = own_exit.filter(|exit| *exit != Exit::Status(0)) {
            let (program, stderr) = (self.plan.cli.name.provider().program, self.stderr());
            // What npm installs is a stub that exits so, until its install script has swapped in the real binary.
            if matches!(status, 126 | 127) && !self.run.is_ready {
                let cause = format!("{} is not a working {program}: it {exit}", self.plan.cli.program.display());
                return Err(cli::missing(self.plan.cli.name, &format!("{cause} ({})", one_line(&stderr))));
            }
            self.run.result.fail(FailureKind::Cli, format!("{program} {exit} after its result; stderr may say why"));
        }
        if !self.run.result.success {
            self.run.result.stderr = Some(self.stderr());
            self.run.result.exit_status =
                own_exit.and_then(|exit| if let Exit::Status(status) = exit { Some(status) } else { None });
        }
        Ok(())
    }
}
