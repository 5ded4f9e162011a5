//! What every daemon would write around the verbs: a shared roster, recovery, and waiting.
//!
//! The rule throughout is that a request is sent again only when the broker is known not to have acted on it.

mod caller;
mod dispatch;
mod name_locks;
mod options;
mod outage;
mod shared_roster;
mod wait;
mod wake;

use std::sync::Arc;

pub use caller::{Caller, spawn};
pub use options::*;
pub use wake::Wake;

use self::name_locks::NameLocks;
use self::outage::Outage;
use self::shared_roster::{SharedRoster, Snapshot};
use super::call::CallError;
use super::dispatch_error;
use super::names::check_peer_name;
use super::options::{ParkOptions, RetireOptions};
use super::roster::Row;
use super::verbs::{Plan, RetireResult, tidy};
use crate::error::{Class, Error, Result};
use crate::process::Fault;
use crate::text::Text;

/// A read is made again if it is overtaken by a change or goes unanswered, but every call must end.
const MOST_READS_PER_CALL: usize = 3;

const GONE_PHRASES: [&str; 3] =
    ["is not on disk; nothing to park", "holds no worktree agent-chat allocated", "no agent named"];
const LIVE_PHRASE: &str = "park takes only an agent whose process has exited";

pub struct Client {
    pub settings: Settings,
    roster: Arc<SharedRoster>,
    outage: Outage,
    names: NameLocks,
}

impl Client {
    pub fn new(settings: Settings) -> Self {
        Self {
            roster: Arc::new(SharedRoster::new(settings.poll)),
            outage: Outage::new(settings.broker_wait),
            names: NameLocks::default(),
            settings,
        }
    }

    pub async fn agents(&self, caller: &Caller, max_age: Option<Millis>) -> Result<Arc<Snapshot>> {
        let mut reads = 0;
        loop {
            let read =
                || self.roster.no_older_than(max_age.map_or(self.settings.roster_max_age, Millis::duration), caller);
            let snapshot = self.outage.ride_out(caller, read).await?;
            reads += 1;
            if reads == MOST_READS_PER_CALL || self.roster.is_current(&snapshot) {
                return Ok(snapshot);
            }
        }
    }

    pub async fn agent(&self, caller: &Caller, name: &Text, max_age: Option<Millis>) -> Result<Option<Row<'static>>> {
        check_peer_name(name)?;
        Ok(self.agents(caller, max_age).await?.newest(name).cloned())
    }

    pub async fn retire(&self, caller: &Caller, name: &Text, options: &RetireOptions) -> Result<RetireResult> {
        self.change_once(caller, name, || caller.cli.retire(name, options)).await
    }

    pub async fn park(&self, caller: &Caller, name: &Text, options: &ParkOptions) -> Result<Parked> {
        let refusal = match self.change_once(caller, name, || caller.cli.park(name, options)).await {
            Ok(report) => return Ok(Parked { name: report.name, lines: report.lines, outcome: ParkOutcome::Parked }),
            Err(error) => error,
        };
        let outcome = match refusal_reason(&refusal) {
            Some(reason) if reason.contains(LIVE_PHRASE) => ParkOutcome::StillLive,
            Some(reason) if GONE_PHRASES.iter().any(|phrase| reason.contains(phrase)) => ParkOutcome::AlreadyGone,
            _ => return Err(refusal),
        };
        Ok(Parked {
            name: name.clone(),
            lines: tidy(refusal_reason(&refusal).unwrap_or_default().split('\n')),
            outcome,
        })
    }

    /// Fresh rows to decide a change on. Many changes share one read, so one that goes unanswered is made again.
    async fn rows_before_change(&self, caller: &Caller) -> Result<Arc<Snapshot>> {
        for _ in 1..MOST_READS_PER_CALL {
            match self.roster.fresh(caller).await {
                Err(error) if error.class == Class::DispatchTimeoutError => {}
                answered => return answered,
            }
        }
        self.roster.fresh(caller).await.map_err(nothing_sent)
    }

    /// A change that needs no look at the roster.
    async fn change_once<T: Send + 'static>(
        &self,
        caller: &Caller,
        name: &Text,
        plan: impl Fn() -> Result<Plan<T>>,
    ) -> Result<T> {
        // Planning checks the input, which need not wait for its turn.
        drop(plan()?);
        let _turn = caller.unless_aborted(self.names.lock(name)).await?;
        self.outage.ride_out(caller, || async { self.change(caller, plan()?).await }).await
    }

    /// Runs a verb that changes something. An abort waits until the CLI is gone, so no change to the name overlaps it.
    async fn change<T: Send + 'static>(&self, caller: &Caller, plan: Plan<T>) -> Result<T> {
        let result = caller.run(plan, caller.aborted()).await;
        self.roster.note_change();
        result.map_err(|error| match error {
            CallError::Exec(failure) if matches!(failure.fault, Fault::Aborted | Fault::TooMuchOutput(_)) => {
                Class::DispatchTimeoutError.error(format!("{failure}, so the outcome is unknown"))
            }
            other => other.into(),
        })
    }
}

/// The CLI's words, if `error` is the broker's refusal.
fn refusal_reason(error: &Error) -> Option<&str> {
    let refusal = error.message.strip_prefix("agent-chat refused ").filter(|_| error.class == Class::DispatchError)?;
    refusal.split_once(": ").map(|(_verb, reason)| reason)
}

/// A roster read that timed out before a change must not be taken for the change's own unknown outcome.
fn nothing_sent(error: Error) -> Error {
    if error.class != Class::DispatchTimeoutError {
        return error;
    }
    dispatch_error(format!("nothing was sent, as the roster could not be read: {error}")).with("retryable", true)
}

fn no_such_agent(name: &Text) -> Error {
    dispatch_error(format!("no agent named \"{name}\""))
}
