//! Answers the host, and cleans up when the host closes the run or dies.
//!
//! It stays outside the run's namespaces and Landlock domain. So it sees the real files, and commands cannot signal it.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, mem};

use agent_dispatch_launcher::protocol::{Obstacle, Ready, Reply, Request, Setup};
use rustix::stdio::{dup2_stdin, dup2_stdout};

use crate::channel::{receive, send};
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
    let mut supervisor =
        Supervisor { holder, guard: Guard::new(setup.guarded), made_folders: Vec::new(), is_idle: true };

    // However the conversation ends, the clean-up follows.
    let mut sent = send(io::stdout(), &Ok::<_, Obstacle>(ready));
    while let (Ok(()), Ok(Some(request))) = (&sent, receive(&mut host)) {
        sent = send(io::stdout(), &supervisor.answer(request));
    }
    send(io::stdout(), &supervisor.close())
}

/// Tries each way to isolate the holder, the strongest first.
fn start_holder(setup: &Setup) -> Result<(BufReader<UnixStream>, Ready), Obstacle> {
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

fn fork_holder(setup: &Setup, isolation: os::Isolation) -> io::Result<(BufReader<UnixStream>, Ready)> {
    let (ours, theirs) = UnixStream::pair()?;
    let null = File::open("/dev/null")?;
    if let Fork::Child = isolation.fork()? {
        // The host must see its pipes close when the supervisor exits.
        let detached = dup2_stdin(&null).and_then(|()| dup2_stdout(&null));
        drop((ours, null));
        let outcome = detached.map_err(io::Error::from).and_then(|()| holder::main(theirs, setup, isolation));
        std::process::exit(outcome.is_err().into());
    }
    drop(theirs);
    ours.set_read_timeout(Some(HOLDER_PATIENCE))?;
    ours.set_write_timeout(Some(HOLDER_PATIENCE))?;
    let mut holder = BufReader::new(ours);
    let ready: Result<Ready, String> = receive(&mut holder)?.ok_or(io::ErrorKind::UnexpectedEof)?;
    Ok((holder, ready.map_err(io::Error::other)?))
}

struct Supervisor {
    holder: BufReader<UnixStream>,
    guard: Guard,
    made_folders: Vec<PathBuf>,
    is_idle: bool,
}

impl Supervisor {
    fn answer(&mut self, request: Request) -> Reply {
        self.try_answer(request).unwrap_or_else(|error| Reply { fault: Some(error.to_string()), ..Reply::default() })
    }

    fn try_answer(&mut self, request: Request) -> io::Result<Reply> {
        match request {
            Request::RemoveIfEmpty(folders) => {
                self.made_folders.extend(folders);
                Ok(Reply::default())
            }
            Request::Issue(ref job) => {
                // The last leftover may have exited since the last look, and what changes next is a person's.
                let warnings = if self.is_idle { Vec::new() } else { self.try_answer(Request::Restore)?.warnings };
                self.guard.watch(&job.rules)?;
                Ok(Reply { warnings, ..self.ask_holder(&request)? })
            }
            Request::Finish(_) | Request::Restore => {
                let reply = self.ask_holder(&request)?;
                let warnings = self.guard.restore();
                if reply.is_idle {
                    self.guard.stop_watching();
                }
                Ok(Reply { warnings, ..reply })
            }
        }
    }

    fn ask_holder(&mut self, request: &Request) -> io::Result<Reply> {
        let reply = send(self.holder.get_ref(), request).and_then(|()| receive::<Reply>(&mut self.holder));
        let reply = reply.ok().flatten().ok_or_else(|| io::Error::other("the launcher was killed or stopped"))?;
        self.is_idle = reply.is_idle;
        Ok(reply)
    }

    fn close(mut self) -> Reply {
        // The holder exits once each keeper has ended its own command's processes. Whatever remains is ours.
        let _ = self.holder.get_ref().shutdown(Shutdown::Write);
        let _ = self.holder.get_ref().set_read_timeout(Some(GRACE * 2));
        let _ = self.holder.read_to_end(&mut Vec::new());
        let is_idle = end_leftovers();

        let mut warnings = self.guard.restore();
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
