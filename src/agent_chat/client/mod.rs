//! What every daemon would write around the verbs: a shared roster, recovery, and waiting.
//!
//! The rule throughout is that a request is sent again only when the broker is known not to have acted on it.

mod caller;
mod dispatch;
mod errors;
mod monitor;
mod name_locks;
mod options;
mod outage;
mod shared_roster;
mod snapshot;
mod unconfirmed_resumes;
mod wait;
mod wake;

use std::sync::Arc;

pub use caller::{BeforeSend, Caller, spawn};
pub use dispatch::Dispatch;
pub use options::*;
pub use wake::Wake;

use self::errors::{NO_AGENT_PHRASE, change_failed, nothing_sent};
use self::monitor::BrokerMonitor;
use self::name_locks::NameLocks;
use self::outage::Outage;
use self::shared_roster::SharedRoster;
use self::snapshot::RosterSnapshot;
use self::unconfirmed_resumes::UnconfirmedResumes;
use super::call::CallError;
use super::names::check_peer_name;
use super::options::{ParkOptions, RetireOptions};
use super::roster::RosterRow;
use super::verbs::{PreparedCall, RetireResult, non_blank_lines};
use crate::error::{Class, Result};
use crate::process::ExecFault;
use crate::text::Text;

/// A read is made again if it is overtaken by a change or goes unanswered, but every call must end.
const MAX_READS_PER_CALL: usize = 3;

/// How the broker refuses to park when there is nothing to park, and when the agent has not exited.
const GONE_PHRASES: [&str; 3] =
    ["is not on disk; nothing to park", "holds no worktree agent-chat allocated", NO_AGENT_PHRASE];
const LIVE_PHRASE: &str = "park takes only an agent whose process has exited";

pub struct Client {
    pub settings: ClientSettings,
    roster: Arc<SharedRoster>,
    monitor: Arc<BrokerMonitor>,
    outage: Outage,
    names: NameLocks,
    resumes: UnconfirmedResumes,
}

impl Client {
    pub fn new(settings: ClientSettings) -> Self {
        let monitor = Arc::<BrokerMonitor>::default();
        Self {
            roster: Arc::new(SharedRoster::new(settings.poll, Arc::clone(&monitor))),
            outage: Outage::new(settings.broker_wait, Arc::clone(&monitor)),
            names: NameLocks::default(),
            resumes: UnconfirmedResumes::new(settings.reconcile),
            monitor,
            settings,
        }
    }

    pub fn status(&self) -> ClientStatus {
        self.monitor.status()
    }

    pub async fn agents(&self, caller: &Caller, max_age: Option<Millis>) -> Result<Arc<RosterSnapshot>> {
        let max_age = max_age.map_or(self.settings.roster_max_age, Millis::duration);
        let read = || async { Ok(self.roster.no_older_than(max_age, caller).await?) };
        let mut reads = 0;
        loop {
            let snapshot = self.outage.retry_while_down(caller, read).await?;
            reads += 1;
            if reads == MAX_READS_PER_CALL || self.roster.is_current(&snapshot) {
                return Ok(snapshot);
            }
        }
    }

    pub async fn agent(
        &self,
        caller: &Caller,
        name: &Text,
        max_age: Option<Millis>,
    ) -> Result<Option<RosterRow<'static>>> {
        check_peer_name(name)?;
        Ok(self.agents(caller, max_age).await?.newest(name).cloned())
    }

    pub async fn retire(&self, caller: &Caller, name: &Text, options: &RetireOptions) -> Result<RetireResult> {
        self.change_in_turn(caller, name, || caller.cli.retire(name, options)).await.map_err(change_failed)
    }

    pub async fn park(&self, caller: &Caller, name: &Text, options: &ParkOptions) -> Result<Parked> {
        let parked = |lines, outcome| Ok(Parked { name: name.clone(), lines, outcome });
        let failure = match self.change_in_turn(caller, name, || caller.cli.park(name, options)).await {
            Ok(report) => return parked(report.lines, ParkOutcome::Parked),
            Err(failure) => failure,
        };
        match &failure {
            CallError::Refused(refusal) if failure.is_refusal_with(&[LIVE_PHRASE]) => {
                parked(non_blank_lines(refusal.reason.split('\n')), ParkOutcome::StillLive)
            }
            CallError::Refused(refusal) if failure.is_refusal_with(&GONE_PHRASES) => {
                parked(non_blank_lines(refusal.reason.split('\n')), ParkOutcome::AlreadyGone)
            }
            _ => Err(failure.into()),
        }
    }

    /// Fresh rows to decide a change on. Many changes share one read, so one that goes unanswered is made again.
    async fn rows_before_change(&self, caller: &Caller) -> Result<Arc<RosterSnapshot>> {
        for _ in 1..MAX_READS_PER_CALL {
            match self.roster.fresh(caller).await {
                Err(error) if error.class == Class::DispatchTimeoutError => {}
                answered => return answered,
            }
        }
        self.roster.fresh(caller).await.map_err(nothing_sent)
    }

    /// A change that needs no look at the roster.
    async fn change_in_turn<T: Send + 'static>(
        &self,
        caller: &Caller,
        name: &Text,
        prepare: impl Fn() -> Result<PreparedCall<T>>,
    ) -> Result<T, CallError> {
        // Preparing checks the input, which need not wait for its turn.
        drop(prepare()?);
        let _turn = caller.unless_aborted(self.names.lock(name)).await?;
        self.outage.retry_while_down(caller, || async { self.change(caller, prepare()?).await }).await
    }

    /// Runs a verb that changes something. An abort waits until the CLI is gone, so no change to the name overlaps it.
    /// Every unknown outcome comes back as [`CallError::Other`], with the class `DispatchTimeoutError`.
    async fn change<T: Send + 'static>(&self, caller: &Caller, call: PreparedCall<T>) -> Result<T, CallError> {
        let result = caller.run(call, caller.aborted()).await;
        self.roster.note_change();
        self.monitor.record(result.as_ref().err());
        result.map_err(|failure| match failure {
            CallError::Exec(run) if matches!(run.fault, ExecFault::Aborted | ExecFault::TooMuchOutput(_)) => {
                Class::DispatchTimeoutError.error(format!("{run}, so the outcome is unknown")).into()
            }
            CallError::Exec(_) => CallError::Other(failure.into()),
            other => other,
        })
    }
}
