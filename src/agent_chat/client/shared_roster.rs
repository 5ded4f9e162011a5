//! One roster for all of a client's callers. A read blocks the broker for seconds, so only one runs at a time.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout_at};

use super::Caller;
use crate::agent_chat::roster::{self, Field, Row};
use crate::error::{Error, Result};
use crate::process::lock;
use crate::text::Text;

/// The rows of one read.
pub struct Snapshot {
    pub rows: Vec<Row<'static>>,
    /// Hundreds of waiters look up a name in each snapshot.
    by_name: HashMap<Vec<u8>, Vec<usize>>,
    /// How many changes the client had finished when the read began.
    changes: u64,
}

impl Snapshot {
    fn parse(stdout: &str) -> Result<Self> {
        let mut rows = Vec::new();
        roster::parse(stdout, |row| rows.push(row.into_owned()))?;
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (index, row) in rows.iter().enumerate() {
            by_name.entry(row.text(Field::Name).to_vec()).or_default().push(index);
        }
        Ok(Self { rows, by_name, changes: 0 })
    }

    pub(super) fn named(&self, name: &Text) -> impl Iterator<Item = &Row<'static>> {
        self.by_name.get(name.as_bytes()).into_iter().flatten().map(|&index| &self.rows[index])
    }

    /// The agent that holds `name`, or failing that the last that did.
    pub(super) fn newest(&self, name: &Text) -> Option<&Row<'static>> {
        let rank = |row: &Row| (!row.is_retired(), !row.has_ended(), row.generation() as i64);
        self.named(name).max_by_key(|row| rank(row))
    }
}

type Outcome = Result<Arc<Snapshot>>;

/// A read in flight. It is ended when its last receiver leaves.
#[derive(Clone)]
struct Reading {
    outcome: watch::Sender<Option<Outcome>>,
    changes: u64,
}

#[derive(Default)]
struct State {
    changes: u64,
    latest: Option<(Instant, Arc<Snapshot>)>,
    reading: Option<Reading>,
    next_poll: Option<Instant>,
}

pub struct SharedRoster {
    poll: Duration,
    state: Mutex<State>,
    read_began: Notify,
    /// Has one more owner for each [`Poller`].
    pollers: Arc<()>,
}

impl SharedRoster {
    pub fn new(poll: Duration) -> Self {
        Self { poll, state: Mutex::default(), read_began: Notify::new(), pollers: Arc::default() }
    }

    /// To be called after every change, even a failed one.
    pub fn note_change(&self) {
        let mut state = lock(&self.state);
        state.changes += 1;
        state.latest = None;
    }

    pub fn is_current(&self, snapshot: &Snapshot) -> bool {
        snapshot.changes == lock(&self.state).changes
    }

    pub async fn no_older_than(self: &Arc<Self>, max_age: Duration, caller: &Caller) -> Outcome {
        let latest = lock(&self.state).latest.clone().filter(|(read_at, _)| read_at.elapsed() < max_age);
        match latest {
            Some((_, snapshot)) => caller.unless_aborted(async { snapshot }).await,
            None => self.fresh(caller).await,
        }
    }

    /// The next read to finish that began after every change made so far.
    pub async fn fresh(self: &Arc<Self>, caller: &Caller) -> Outcome {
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

    fn join_or_start(self: &Arc<Self>, caller: &Caller) -> (u64, watch::Receiver<Option<Outcome>>) {
        let mut state = lock(&self.state);
        let changes = state.changes;
        let reading = state.reading.get_or_insert_with(|| {
            let reading = Reading { outcome: watch::Sender::new(None), changes };
            tokio::spawn(Arc::clone(self).read(reading.clone(), caller.clone()));
            self.read_began.notify_waiters();
            reading
        });
        (reading.changes, reading.outcome.subscribe())
    }

    /// Belongs to no caller: `first` lends its environment, but its abort ends the read only if nobody else waits.
    async fn read(self: Arc<Self>, reading: Reading, first: Caller) {
        let began = Instant::now();
        let mut abandoned = false;
        let nobody_waits = async {
            reading.outcome.closed().await;
            abandoned = true;
        };
        let result = first.run(first.cli.list(false, Snapshot::parse), nobody_waits).await.map_err(Error::from);
        let outcome = result.map(|snapshot| Arc::new(Snapshot { changes: reading.changes, ..snapshot }));

        let now = Instant::now();
        let mut state = lock(&self.state);
        state.reading = None;
        state.next_poll = Some(now + self.poll.max(2 * (now - began)));
        if let Ok(snapshot) = &outcome
            && reading.changes == state.changes
        {
            state.latest = Some((now, Arc::clone(snapshot)));
        }
        // Whoever joined while the CLI was being ended hears nothing, and starts another read.
        if !abandoned {
            reading.outcome.send_replace(Some(outcome));
        }
    }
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
    pub async fn first(&self, caller: &Caller) -> Outcome {
        if self.is_alone { self.roster.fresh(caller).await } else { self.next(caller).await }
    }

    /// The next poll, or any read that is made for someone else before then.
    pub async fn next(&self, caller: &Caller) -> Outcome {
        let read_began = self.roster.read_began.notified();
        let due =
            Some(lock(&self.roster.state)).filter(|state| state.reading.is_none()).and_then(|state| state.next_poll);
        if let Some(due) = due {
            let _ = caller.unless_aborted(timeout_at(due, read_began)).await?;
        }
        self.roster.fresh(caller).await
    }
}
