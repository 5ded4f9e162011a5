//! Holds what a run's commands share, and forks a keeper for each ticket that is shown to it.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufReader, PipeReader, PipeWriter};
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};

use agent_dispatch_launcher::protocol::{Job, Reply, Request, Setup};
use agent_dispatch_launcher::redact::Redactor;
use rustix::io::retry_on_intr;
use rustix::process::{WaitOptions, wait};

use crate::channel::{SOCKET, is_readable, receive, receive_descriptor, send, wait_readable};
use crate::keeper::{Keeper, Report};
use crate::os;
use crate::process::{Fork, fork, reap_children};

/// A real client shows its ticket at once. Beyond this many silent ones, the oldest is dropped.
const MOST_WAITING_CLIENTS: usize = 256;

pub fn main(control: UnixStream, endings: UnixStream, setup: &Setup, isolation: os::Isolation) -> io::Result<()> {
    let prepared = isolation.enter(setup).and_then(|sandbox| Ok((sandbox, UnixListener::bind(SOCKET)?)));
    send(&control, &prepared.as_ref().map(|(sandbox, _)| sandbox.ready).map_err(io::Error::to_string))?;
    let (sandbox, listener) = prepared?;
    os::adopt_orphans()?;
    let holder = Holder {
        control: BufReader::new(control),
        listener,
        sandbox,
        waiting_clients: Vec::new(),
        lifeline: io::pipe()?,
        issued: HashMap::new(),
        started: HashSet::new(),
        keepers: Vec::new(),
        fault: None,
        redactor: Redactor::new(&[]),
    };
    if let Some((keeper, sandbox)) = holder.serve()? {
        return keeper.run(setup, sandbox, &endings);
    }
    while retry_on_intr(|| wait(WaitOptions::empty())).is_ok() {}
    Ok(())
}

struct Holder {
    control: BufReader<UnixStream>,
    listener: UnixListener,
    sandbox: os::Sandbox,
    waiting_clients: Vec<UnixStream>,
    /// Keepers watch the reading end. It closes when the run is over.
    lifeline: (PipeReader, PipeWriter),
    /// Jobs by their unused tickets.
    issued: HashMap<String, Job>,
    /// The tickets that were used and are not yet finished.
    started: HashSet<String>,
    /// Where each keeper that still has processes reports.
    keepers: Vec<PipeReader>,
    fault: Option<String>,
    redactor: Redactor,
}

impl Holder {
    /// Returns `None` when the run is over. In a forked child it returns that child's keeper, which closes the holder's
    /// descriptors there.
    fn serve(mut self) -> io::Result<Option<(Keeper, os::Sandbox)>> {
        loop {
            let mut sources = vec![Some(self.control.get_ref().as_fd()), Some(self.listener.as_fd())];
            sources.extend(self.waiting_clients.iter().map(|client| Some(client.as_fd())));
            let ready = wait_readable(&sources, None)?;
            if ready[0] {
                let Some(request) = receive(&mut self.control)? else { return Ok(None) };
                let reply = self.answer(request)?;
                send(self.control.get_ref(), &reply)?;
            } else if let Some(index) = ready[2..].iter().position(|&is_ready| is_ready) {
                let client = self.waiting_clients.remove(index);
                match self.redeem(client) {
                    Ok(None) => {}
                    Ok(Some(keeper)) => return Ok(Some((keeper, self.sandbox))),
                    Err(error) => self.fault = Some(format!("a command could not be started: {error}")),
                }
            } else if let Ok((client, _)) = self.listener.accept()
                && !os::is_from_a_command(&client)
            {
                if self.waiting_clients.len() == MOST_WAITING_CLIENTS {
                    self.waiting_clients.remove(0);
                }
                self.waiting_clients.push(client);
            }
        }
    }

    fn answer(&mut self, request: Request) -> io::Result<Reply> {
        let mut was_started = false;
        match request {
            Request::Issue(mut job) => {
                if let Some(values) = job.secret_values.take() {
                    self.redactor = Redactor::new(&values);
                }
                self.issued.insert(job.ticket.clone(), job);
            }
            Request::Finish(ticket) => {
                self.issued.remove(&ticket);
                was_started = self.started.remove(&ticket);
            }
            Request::Restore | Request::RemoveIfEmpty(_) => {}
        }
        self.read_reports()?;
        let is_idle = self.issued.is_empty() && self.keepers.is_empty() && self.fault.is_none();
        Ok(Reply { was_started, fault: self.fault.clone(), is_idle, warnings: Vec::new() })
    }

    fn read_reports(&mut self) -> io::Result<()> {
        reap_children();
        for pipe in std::mem::take(&mut self.keepers) {
            if !is_readable(pipe.as_fd())? {
                self.keepers.push(pipe);
                continue;
            }
            match receive(&mut BufReader::new(pipe))? {
                Some(Report::Done) => {}
                Some(Report::Fault(fault)) => self.fault = Some(fault),
                None => self.fault = Some("the process that filtered a command's output was killed".to_owned()),
            }
        }
        Ok(())
    }

    /// Forks for a client with a good ticket, and gives the keeper in the child. Any other client is hung up on.
    fn redeem(&mut self, client: UnixStream) -> io::Result<Option<Keeper>> {
        let Ok((ticket, Some(output))) = receive_descriptor(&client) else { return Ok(None) };
        let Some(job) = self.issued.remove(&ticket) else { return Ok(None) };
        self.started.insert(ticket);
        let (reports, report) = io::pipe()?;
        let lifeline = self.lifeline.0.try_clone()?;
        match fork()? {
            Fork::Parent => {
                self.keepers.push(reports);
                Ok(None)
            }
            Fork::Child => {
                let redactor = std::mem::take(&mut self.redactor);
                Ok(Some(Keeper { job, redactor, client, output: output.into(), report, lifeline }))
            }
        }
    }
}
