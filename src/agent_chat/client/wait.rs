//! Waiting for an agent to end.

use std::sync::Arc;

use tokio::time::{Instant, timeout};

use super::errors::no_such_agent;
use super::options::FOREVER;
use super::shared_roster::Poller;
use super::snapshot::RosterSnapshot;
use super::{Caller, Client, WaitOptions};
use crate::agent_chat::names::check_peer_name;
use crate::agent_chat::roster::{RosterRow, RowField};
use crate::error::{Class, Result};
use crate::text::Text;

impl Client {
    pub async fn wait_for_exit(
        &self,
        caller: &Caller,
        name: &Text,
        options: &WaitOptions,
    ) -> Result<RosterRow<'static>> {
        check_peer_name(name)?;
        let limit = options.timeout_ms.map_or(FOREVER, |limit| limit.limit());
        timeout(limit, self.follow(caller, name)).await.unwrap_or_else(|_| {
            let message = format!("waiting for \"{name}\" to exit timed out after {}ms", limit.as_millis());
            Err(Class::DispatchTimeoutError.error(message))
        })
    }

    async fn follow(&self, caller: &Caller, name: &Text) -> Result<RosterRow<'static>> {
        let poller = self.roster.poller();
        let first = self.outlast_failures(caller, &poller, poller.first(caller).await).await?;
        let mut last_seen = first.newest(name).ok_or_else(|| no_such_agent(name))?.clone();
        drop(first);
        while self.resumes.may_revive(&last_seen, Instant::now()) || !last_seen.has_ended() {
            let snapshot = self.outlast_failures(caller, &poller, poller.next(caller).await).await?;
            match snapshot.named(name).find(|row| row.text(RowField::AgentId) == last_seen.text(RowField::AgentId)) {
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
        mut look: Result<Arc<RosterSnapshot>>,
    ) -> Result<Arc<RosterSnapshot>> {
        if look.is_ok() {
            return look;
        }
        let give_up_at = Instant::now() + self.settings.broker_wait;
        let _waiting = self.monitor.count_waiting();
        while look.is_err() && !caller.is_aborted() && Instant::now() < give_up_at {
            look = poller.next(caller).await;
        }
        look
    }
}
