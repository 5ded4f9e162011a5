//! Answers the host, and cleans up when the host closes the run or dies.
//!
//! It stays outside the run's namespaces and Landlock domain. So it sees the real files, and commands cannot signal it.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, mem};

use agent_dispatch_launcher::protocol::{Obstacle, Ready, Reply, Request, Setup};
use rustix::stdio::{dup2_stdin, dup2_stdout};

use crate::channel::{receive, receive_descriptor, send, wait_readable};
use crate::guard::Guard;
use crate::process::{Fork, GRACE, end_leftovers, survive_signals};
use crate::{holder, os};

/// The holder never blocks, so one that is silent this long has been stopped.
const HOLDER_PATIENCE: Duration = Duration::from_secs(10);

pub fn main() -> io::Result<()> {
    survive_signals();
    os::adopt_orphans()?;
    let mut host = io::stdin().lock();
    let Some(setup) = receive::<Setup>(&mut host)? else { return Ok(()) };
    env::set_current_dir(&setup.folder)?;
    let (holder, ready) = match start_holder(&setup) {
        Ok(started) => started,
        Err(obstacle) => return send(io::stdout(), &Err::<Ready, _>(obstacle)),
    };
    os::pin_shell(&setup.folder)?;
    let guard = Guard::new(setup.guarded);
    let mut supervisor = Supervisor { holder, guard, made_folders: Vec::new(), warnings: Vec::new() };

    // However the conversation ends, the clean-up follows.
    let _ = send(io::stdout(), &Ok::<_, Obstacle>(ready)).and_then(|()| supervisor.serve(&mut host));
    send(io::stdout(), &supervisor.close())
}

/// The supervisor's ends of its two sockets to the holder.
struct HolderLink {
    control: BufReader<UnixStream>,
    /// A keeper whose processes are all gone sends a descriptor here, and waits for it to be closed.
    /// `None` once the holder and every keeper have exited.
    endings: Option<UnixStream>,
}

/// Tries each way to isolate the holder, the strongest first.
fn start_holder(setup: &Setup) -> Result<(HolderLink, Ready), Obstacle> {
    if setup.level.confine_writes {
        os::check_support().map_err(Obstacle::Writes)?;
    }
    let mut obstacle = Obstacle::Other(String::new());
    for isolation in os::Isolation::choices(setup.level) {
        match fork_holder(setup, isolation) {
            Ok(started) => return Ok(started),
            Err(error) => obstacle = isolation.obstacle(&error),
        }
    }
    Err(obstacle)
}

fn fork_holder(setup: &Setup, isolation: os::Isolation) -> io::Result<(HolderLink, Ready)> {
    let (ours, theirs) = UnixStream::pair()?;
    let (endings, their_endings) = UnixStream::pair()?;
    let null = File::open("/dev/null")?;
    if let Fork::Child = isolation.fork()? {
        // The host must see its pipes close when the supervisor exits.
        let detached = dup2_stdin(&null).and_then(|()| dup2_stdout(&null));
        drop((ours, endings, null));
        let outcome =
            detached.map_err(io::Error::from).and_then(|()| holder::main(theirs, their_endings, setup, isolation));
        std::process::exit(outcome.is_err().into());
    }
    drop((theirs, their_endings));
    ours.set_read_timeout(Some(HOLDER_PATIENCE))?;
    ours.set_write_timeout(Some(HOLDER_PATIENCE))?;
    let mut control = BufReader::new(ours);
    let ready: Result<Ready, String> = receive(&mut control)?.ok_or(io::ErrorKind::UnexpectedEof)?;
    Ok((HolderLink { control, endings: Some(endings) }, ready.map_err(io::Error::other)?))
}

struct Supervisor {
    holder: HolderLink,
    guard: Guard,
    made_folders: Vec<PathBuf>,
    /// For the next reply to the host.
    warnings: Vec<String>,
}

impl Supervisor {
    /// Returns when the host has closed its end. It sends one request at a time, so none waits in its buffer.
    fn serve(&mut self, host: &mut io::StdinLock) -> io::Result<()> {
        loop {
            let ready = wait_readable(&[self.holder.endings.as_ref().map(AsFd::as_fd), Some(host.as_fd())], None)?;
            if ready[0] {
                self.note_ending();
                continue;
            }
            let Some(request) = receive(host)? else { return Ok(()) };
            let reply = self
                .answer(request)
                .unwrap_or_else(|error| Reply { fault: Some(error.to_string()), ..Reply::default() });
            send(io::stdout(), &Reply { warnings: mem::take(&mut self.warnings), ..reply })?;
        }
    }

    /// Restores before the CLI hears that the command has ended. What changes after that is a person's.
    fn note_ending(&mut self) {
        let Some(Ok((_, Some(waiting_keeper)))) = self.holder.endings.as_ref().map(receive_descriptor) else {
            self.holder.endings = None;
            return;
        };
        // A holder that does not answer fails the host's next request too.
        let _ = self.answer(Request::Restore);
        drop(waiting_keeper);
    }

    fn answer(&mut self, request: Request) -> io::Result<Reply> {
        match request {
            Request::RemoveIfEmpty(folders) => {
                self.made_folders.extend(folders);
                Ok(Reply::default())
            }
            Request::Issue(ref job) => {
                self.guard.watch(&job.rules)?;
                self.ask_holder(&request)
            }
            Request::Finish(_) | Request::Restore => {
                let reply = self.ask_holder(&request)?;
                self.warnings.extend(self.guard.restore());
                if reply.is_idle {
                    self.guard.stop_watching();
                }
                Ok(reply)
            }
        }
    }

    fn ask_holder(&mut self, request: &Request) -> io::Result<Reply> {
        let control = &mut self.holder.control;
        let reply = send(control.get_ref(), request).and_then(|()| receive::<Reply>(control));
        reply.ok().flatten().ok_or_else(|| io::Error::other("the launcher was killed or stopped"))
    }

    fn close(mut self) -> Reply {
        // The holder exits once each keeper has ended its own command's processes. Whatever remains is ours.
        let HolderLink { mut control, endings } = self.holder;
        drop(endings);
        let _ = control.get_ref().shutdown(Shutdown::Write);
        let _ = control.get_ref().set_read_timeout(Some(GRACE * 2));
        let _ = control.read_to_end(&mut Vec::new());
        let is_idle = end_leftovers();

        let mut warnings = self.warnings;
        warnings.extend(self.guard.restore());
        if !is_idle {
            warnings.push("A process that a command started could not be ended.".to_owned());
        }
        for folder in mem::take(&mut self.made_folders).iter().rev() {
            // One that has been filled is the run's output.
            let _ = fs::remove_dir(folder);
        }
        Reply { is_idle, warnings, ..Reply::default() }
    }
}
