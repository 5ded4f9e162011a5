//! Runs one command: confines it, filters its output, and stays for as long as any of its processes does.

use std::fs::{self, File};
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::Duration;
use std::{env, thread};

use agent_dispatch_launcher::protocol::{FALLBACK_PROGRAMS, Job, NOT_RUN, Setup};
use agent_dispatch_launcher::redact::{IDLE_TIME, Redactor, Stream};
use agent_dispatch_launcher::rules::Access;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, ioctl_fionread, retry_on_intr};
use rustix::process::{Pid, WaitOptions, setsid, wait};
use serde::{Deserialize, Serialize};

use crate::channel::{send, send_descriptor, wait_readable};
use crate::os;
use crate::process::end_leftovers;

/// The command travels in this variable. As an argument it would match its own `pkill -f`.
const COMMAND_VARIABLE: &str = "AGENT_DISPATCH_COMMAND";
const RUN_COMMAND: &str = r#"eval "unset AGENT_DISPATCH_COMMAND; $AGENT_DISPATCH_COMMAND""#;
const LOAD_STARTUP_FILE: &str = "shopt -s expand_aliases; [ -f ~/.bashrc ] && . ~/.bashrc >/dev/null 2>&1; ";

const READ_SIZE: usize = 64 << 10;
/// How often a keeper looks whether its command's leftovers have exited. The end of their output is a sign that they are
/// about to, so it then starts again from the shortest.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(1);
const LONGEST_INTERVAL: Duration = Duration::from_millis(200);

/// A keeper's one message to the holder.
#[derive(Serialize, Deserialize)]
pub enum Report {
    /// Every process of the command is gone.
    Done,
    Fault(String),
}

pub struct Keeper {
    pub job: Job,
    pub redactor: Redactor,
    /// Takes the exit status. It closes early when the CLI kills the client, as it does on a timeout.
    pub client: UnixStream,
    /// The client's stdout.
    pub output: File,
    pub report: PipeWriter,
    pub lifeline: PipeReader,
}

/// How the wait for the shell ended.
enum Ending {
    /// The pipe is the command's output, which its leftovers may still write to.
    Exited {
        status: u8,
        pipe: Option<PipeReader>,
    },
    Cancelled,
}

impl Keeper {
    pub fn run(mut self, setup: &Setup, sandbox: os::Sandbox, endings: &UnixStream) -> io::Result<()> {
        // The client links `rg` to the CLI's own file, which the host has no way to name.
        if let Ok(program) = fs::read_link(setup.folder.join(FALLBACK_PROGRAMS).join("rg"))
            && matches!(self.job.rules.access(&program), Access::Hidden | Access::Private(_))
        {
            self.job.rules.set(program, Access::Read);
        }
        let ending = self.run_shell(setup, sandbox);
        let Self { client, output, report, lifeline, .. } = self;
        // A CLI may wait for the end of the output, which leftovers must not put off.
        drop(output);
        match ending {
            Ok(Ending::Exited { status, pipe }) if os::has_leftovers() => {
                let _ = (&client).write_all(&[status]);
                drop(client);
                let outcome = stay_with_leftovers(pipe, &lifeline);
                end_leftovers();
                report_end(report, &outcome.map_or_else(fault, |()| Report::Done), endings)
            }
            Ok(Ending::Exited { status, .. }) => {
                // In this order, so that all is settled by the time the CLI goes on.
                report_end(report, &Report::Done, endings)?;
                (&client).write_all(&[status])
            }
            outcome => {
                end_leftovers();
                report_end(report, &outcome.map_or_else(fault, |_| Report::Done), endings)
            }
        }
    }

    fn run_shell(&self, setup: &Setup, sandbox: os::Sandbox) -> io::Result<Ending> {
        setsid()?;
        os::adopt_orphans()?;
        let mut shell = sandbox.shell(setup, &self.job.rules)?;
        if let Err(error) = env::set_current_dir(&self.job.cwd) {
            return Ok(self.refuse(&format!("cannot enter {}: {error}", self.job.cwd.display())));
        }
        let (pipe, shell_output) = io::pipe()?;
        let startup = if setup.loads_startup_files { LOAD_STARTUP_FILE } else { "" };
        shell
            .args(["--norc", "--noprofile", "-c", &[startup, RUN_COMMAND].concat(), "bash"])
            .env_clear()
            .envs(self.job.env.iter().map(|(name, value)| (name, value)))
            .env(COMMAND_VARIABLE, &self.job.command)
            .stdin(Stdio::null())
            .stdout(shell_output.try_clone()?)
            .stderr(shell_output)
            .process_group(0);
        let child = match shell.spawn() {
            Ok(child) => child,
            Err(error) if matches!(error.kind(), ErrorKind::ArgumentListTooLong | ErrorKind::InvalidInput) => {
                return Ok(self.refuse(&format!("this command is too long, or holds a NUL: {error}")));
            }
            Err(error) => return Err(error),
        };
        drop(shell);
        let exit = watch_exit(Pid::from_child(&child))?;
        let mut filter = Filter { stream: self.redactor.stream(), output: &self.output, filtered: Vec::new() };
        let ending = self.pass_output(pipe, exit, &mut filter)?;
        filter.write(Stream::finish);
        Ok(ending)
    }

    /// Fails the command for a reason of its own, which is no fault of the run.
    fn refuse(&self, reason: &str) -> Ending {
        write_output(&self.output, format!("bash: {reason}\n").as_bytes());
        Ending::Exited { status: NOT_RUN, pipe: None }
    }

    fn pass_output(&self, pipe: PipeReader, mut exit: PipeReader, filter: &mut Filter) -> io::Result<Ending> {
        let mut pipe = Some(pipe);
        let mut buffer = vec![0; READ_SIZE];
        loop {
            let sources = [
                Some(self.client.as_fd()),
                Some(self.lifeline.as_fd()),
                Some(exit.as_fd()),
                pipe.as_ref().map(AsFd::as_fd),
            ];
            let ready = wait_readable(&sources, filter.stream.wants_flush().then_some(IDLE_TIME))?;
            let (is_cancelled, has_exited, has_output) = (ready[0] || ready[1], ready[2], ready[3]);
            if is_cancelled {
                return Ok(Ending::Cancelled);
            }
            if has_exited {
                // Only what is there now, since a leftover may never stop writing.
                if let Some(pipe) = &mut pipe {
                    buffer.resize(ioctl_fionread(&*pipe)? as usize, 0);
                    pipe.read_exact(&mut buffer)?;
                    filter.write(|stream, filtered| stream.push(&buffer, filtered));
                }
                let mut status = [0];
                exit.read_exact(&mut status)?;
                return Ok(Ending::Exited { status: status[0], pipe });
            }
            if has_output {
                let bytes = read_some(&mut pipe, &mut buffer)?;
                filter.write(|stream, filtered| stream.push(bytes, filtered));
            } else {
                filter.write(Stream::flush_idle);
            }
        }
    }
}

/// Tells the holder that the command's processes are gone, and waits while the supervisor restores git's files.
fn report_end(holder: PipeWriter, report: &Report, endings: &UnixStream) -> io::Result<()> {
    send(holder, report)?;
    let (mut released, release) = io::pipe()?;
    // A supervisor that is closing no longer listens, and restores them anyway.
    if send_descriptor(endings, b".", release.as_fd()).is_ok() {
        drop(release);
        released.read_to_end(&mut Vec::new())?;
    }
    Ok(())
}

fn fault(error: io::Error) -> Report {
    Report::Fault(error.to_string())
}

/// Gives a pipe that gets the shell's exit status. Until then, a thread reaps the orphans that come to the keeper.
fn watch_exit(shell: Pid) -> io::Result<PipeReader> {
    let (exit, mut writer) = io::pipe()?;
    thread::Builder::new().spawn(move || {
        while let Ok(Some((process, status))) = retry_on_intr(|| wait(WaitOptions::empty())) {
            if process == shell {
                let by_signal = status.terminating_signal().map(|signal| 128 + signal);
                let _ = writer.write_all(&[by_signal.or(status.exit_status()).map_or(NOT_RUN, |status| status as u8)]);
                return;
            }
        }
    })?;
    Ok(exit)
}

/// Throws away what leftovers print, since a server that logs to a closed pipe dies. Returns when they have all exited,
/// or when the run is over.
fn stay_with_leftovers(mut pipe: Option<PipeReader>, lifeline: &PipeReader) -> io::Result<()> {
    let mut buffer = vec![0; READ_SIZE];
    let mut interval = SHORTEST_INTERVAL;
    while os::has_leftovers() {
        let ready = wait_readable(&[Some(lifeline.as_fd()), pipe.as_ref().map(AsFd::as_fd)], Some(interval))?;
        if ready[0] {
            break;
        }
        let has_output_ended = ready[1] && read_some(&mut pipe, &mut buffer)?.is_empty();
        interval = if has_output_ended { SHORTEST_INTERVAL } else { LONGEST_INTERVAL.min(interval * 2) };
    }
    Ok(())
}

/// Reads from a pipe that is ready, and forgets it at its end.
fn read_some<'b>(pipe: &mut Option<PipeReader>, buffer: &'b mut [u8]) -> io::Result<&'b [u8]> {
    let count = pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(buffer))?;
    if count == 0 {
        *pipe = None;
    }
    Ok(&buffer[..count])
}

struct Filter<'k> {
    stream: Stream<'k>,
    output: &'k File,
    filtered: Vec<u8>,
}

impl<'k> Filter<'k> {
    /// Passes on whatever `step` gets out of the stream.
    fn write(&mut self, step: impl FnOnce(&mut Stream<'k>, &mut Vec<u8>)) {
        step(&mut self.stream, &mut self.filtered);
        write_output(self.output, &self.filtered);
        self.filtered.clear();
    }
}

/// Output that nobody takes any more is dropped. The descriptor is the CLI's, so it may be a non-blocking one.
fn write_output(output: &File, mut bytes: &[u8]) {
    while !bytes.is_empty() {
        match rustix::io::write(output, bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(Errno::AGAIN | Errno::INTR) => drop(poll(&mut [PollFd::new(output, PollFlags::OUT)], None)),
            Err(_) => return,
        }
    }
}
