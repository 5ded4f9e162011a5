//! Waiting for an agent to end.

use std::sync::Arc;

use tokio::time::{Instant, timeout};

use super::options::FOREVER;
use super::shared_roster::{Poller, Snapshot};
use super::{Caller, Client, WaitOptions, no_such_agent};
use crate::agent_chat::names::check_peer_name;
use crate::agent_chat::roster::{Field, Row};
use crate::error::{Class, Result};
use crate::text::Text;

/// A wait of hours should outlast a stray bad read, but not a CLI that is broken for good.
const MOST_FAULTS_IN_A_ROW: usize = 5;

impl Client {
    pub async fn wait_for_exit(&self, caller: &Caller, name: &Text, options: &WaitOptions) -> Result<Row<'static>> {
        check_peer_name(name)?;
        let limit = options.timeout_ms.map_or(FOREVER, |limit| limit.limit());
        timeout(limit, self.follow(caller, name)).await.unwrap_or_else(|_| {
            let message = format!("waiting for \"{name}\" to exit timed out after {}ms", limit.as_millis());
            Err(Class::DispatchTimeoutError.error(message))
        })
    }

    async fn follow(&self, caller: &Caller, name: &Text) -> Result<Row<'static>> {
        let poller = self.roster.poller();
        let first = self.outlast_failures(caller, &poller, poller.first(caller).await).await?;
        let mut last_seen = first.newest(name).ok_or_else(|| no_such_agent(name))?.clone();
        drop(first);
        while !last_seen.has_ended() {
            let snapshot = self.outlast_failures(caller, &poller, poller.next(caller).await).await?;
            match snapshot.named(name).find(|row| row.text(Field::AgentId) == last_seen.text(Field::AgentId)) {
                Some(row) => last_seen = row.clone(),
                None => break,
            }
        }
        Ok(last_seen)
    }

    /// Polls on from a failed `look`. A failure must never read as "the agent has left the roster".
    async fn outlast_failures(
        &self,
        caller: &Caller,
        poller: &Poller,
        mut look: Result<Arc<Snapshot>>,
    ) -> Result<Arc<Snapshot>> {
        let give_up_at = Instant::now() + self.settings.broker_wait;
        let mut faults = 0;
        while let Err(error) = &look {
            faults += usize::from(error.class == Class::DispatchError);
            if caller.is_aborted() || faults == MOST_FAULTS_IN_A_ROW || Instant::now() >= give_up_at {
                break;
            }
            look = poller.next(caller).await;
        }
        look
    }
}
