//! One roster for all of a client's callers. A read blocks the broker for seconds, so only one runs at a time.

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout_at};

use super::Caller;
use super::errors::roster_unreadable;
use super::monitor::BrokerMonitor;
use super::snapshot::RosterSnapshot;
use crate::agent_chat::call::CallError;
use crate::error::Result;
use crate::process::lock;

/// The CLI gives up on the broker sooner, so a read that seems longer was held up by this process being stopped.
const LONGEST_READ: Duration = Duration::from_secs(60);

type RosterResult = Result<Arc<RosterSnapshot>>;

/// A read in flight. It is ended when its last receiver leaves.
#[derive(Clone)]
struct ReadInFlight {
    outcome: watch::Sender<Option<RosterResult>>,
    changes: u64,
}

#[derive(Default)]
struct RosterState {
    /// How many changes the client has finished.
    changes: u64,
    /// Dated by the wall clock, which unlike an `Instant` goes on while the machine sleeps.
    latest: Option<(SystemTime, Arc<RosterSnapshot>)>,
    reading: Option<ReadInFlight>,
    next_poll: Option<Instant>,
}

pub struct SharedRoster {
    poll: Duration,
    monitor: Arc<BrokerMonitor>,
    state: Mutex<RosterState>,
    read_began: Notify,
    /// Has one more owner for each [`Poller`].
    pollers: Arc<()>,
}

impl SharedRoster {
    pub fn new(poll: Duration, monitor: Arc<BrokerMonitor>) -> Self {
        Self { poll, monitor, state: Mutex::default(), read_began: Notify::new(), pollers: Arc::default() }
    }

    /// To be called after every change, even a failed one.
    pub fn note_change(&self) {
        let mut state = lock(&self.state);
        state.changes += 1;
        state.latest = None;
    }

    pub fn is_current(&self, snapshot: &RosterSnapshot) -> bool {
        snapshot.changes == lock(&self.state).changes
    }

    pub async fn no_older_than(self: &Arc<Self>, max_age: Duration, caller: &Caller) -> RosterResult {
        let latest = lock(&self.state).latest.clone();
        match latest {
            Some((read_at, snapshot)) if read_at.elapsed().is_ok_and(|age| age < max_age) => {
                caller.unless_aborted(async { snapshot }).await
            }
            _ => self.fresh(caller).await,
        }
    }

    /// The next read to finish that began after every change made so far.
    pub async fn fresh(self: &Arc<Self>, caller: &Caller) -> RosterResult {
        let changes = lock(&self.state).changes;
        let read = async {
            loop {
                let (began_after, mut outcome) = self.join_or_start(caller);
                let outcome = outcome.wait_for(Option::is_some).await.ok().and_then(|outcome| outcome.clone());
                if let Some(outcome) = outcome.filter(|_| began_after >= changes) {
                    return outcome;
                }
            }
        };
        caller.unless_aborted(read).await?
    }

    pub fn poller(self: &Arc<Self>) -> Poller {
        Poller {
            roster: Arc::clone(self),
            is_alone: Arc::strong_count(&self.pollers) == 1,
            _count: self.pollers.clone(),
        }
    }

    fn join_or_start(self: &Arc<Self>, caller: &Caller) -> (u64, watch::Receiver<Option<RosterResult>>) {
        let mut state = lock(&self.state);
        let changes = state.changes;
        let reading = state.reading.get_or_insert_with(|| {
            let reading = ReadInFlight { outcome: watch::Sender::new(None), changes };
            tokio::spawn(Arc::clone(self).read(reading.clone(), caller.clone()));
            self.read_began.notify_waiters();
            reading
        });
        (reading.changes, reading.outcome.subscribe())
    }

    /// Belongs to no caller: `first` lends its environment, but its abort ends the read only if nobody else waits.
    async fn read(self: Arc<Self>, reading: ReadInFlight, first: Caller) {
        let began = Instant::now();
        let mut abandoned = false;
        let nobody_waits = async {
            reading.outcome.closed().await;
            abandoned = true;
        };
        let result = first.run(first.cli.list(false, RosterSnapshot::parse), nobody_waits).await;
        // The broker never refuses to list, so a refusal here is the CLI's own failure.
        let result = result.map_err(|failure| match failure {
            CallError::Refused(refusal) => CallError::Other(refusal.into()),
            other => other,
        });
        self.monitor.record(result.as_ref().err());
        let outcome =
            result.map(|snapshot| Arc::new(snapshot.after_changes(reading.changes))).map_err(roster_unreadable);

        let now = Instant::now();
        let mut state = lock(&self.state);
        state.reading = None;
        state.next_poll = Some(now + pause_after_read(self.poll, now - began));
        if let Ok(snapshot) = &outcome
            && reading.changes == state.changes
        {
            state.latest = Some((SystemTime::now(), Arc::clone(snapshot)));
        }
        // Whoever joined while the CLI was being ended hears nothing, and starts another read.
        if !abandoned {
            reading.outcome.send_replace(Some(outcome));
        }
    }
}

/// A read blocks the broker, so polling leaves it free for two thirds of the time.
fn pause_after_read(poll: Duration, read_took: Duration) -> Duration {
    poll.max(2 * read_took.min(LONGEST_READ))
}

/// One caller's place in the shared poll. There is no polling task: all pollers sleep until the same instant, and the
/// first to wake starts the read that the others join.
pub struct Poller {
    roster: Arc<SharedRoster>,
    is_alone: bool,
    _count: Arc<()>,
}

impl Poller {
    /// Looks at once if nobody else is polling, and otherwise with the others.
    pub async fn first(&self, caller: &Caller) -> RosterResult {
        if self.is_alone { self.roster.fresh(caller).await } else { self.next(caller).await }
    }

    /// The next poll, or any read that is made for someone else before then.
    pub async fn next(&self, caller: &Caller) -> RosterResult {
        let read_began = self.roster.read_began.notified();
        let due = {
            let state = lock(&self.roster.state);
            if state.reading.is_some() { None } else { state.next_poll }
        };
        if let Some(due) = due {
            let _ = caller.unless_aborted(timeout_at(due, read_began)).await?;
        }
        self.roster.fresh(caller).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_read_lengthens_the_pause_but_an_hour_of_being_stopped_does_not() {
        let pause = |read| pause_after_read(Duration::from_secs(5), Duration::from_secs(read)).as_secs();
        assert_eq!([pause(1), pause(9), pause(3600)], [5, 18, 120]);
    }
}
