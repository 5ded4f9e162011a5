//! Getting text to an agent at most once, whatever state it is in.

use tokio::time::{Instant, timeout_at};

use super::{Caller, Client, WakeRoute, WakeWait, Woken, no_such_agent, nothing_sent, refusal_reason};
use crate::agent_chat::dispatch_error;
use crate::agent_chat::options::{LaunchedBy, MessageOptions};
use crate::agent_chat::roster::{Field, receives_messages};
use crate::error::Result;
use crate::text::Text;

/// An agent can exit or come back between the read and the send. The broker then refuses, and we decide again.
const MOST_DECISIONS: usize = 3;
const CHANGED_STATE_PHRASES: [&str; 2] = ["is already live; message it instead", "no active session named"];

pub struct Wake {
    pub name: Text,
    pub text: Text,
    pub launch: LaunchedBy,
    pub message: MessageOptions,
    pub wait: WakeWait,
}

impl Client {
    pub async fn wake(&self, caller: &Caller, wake: &Wake) -> Result<Woken> {
        // Planning checks the input, which need not wait for the roster.
        drop(caller.cli.message(&wake.name, &wake.text, &wake.message)?);
        let _turn = caller.unless_aborted(self.names.lock(&wake.name)).await?;
        let mut decisions = 0;
        loop {
            let result = self.outage.ride_out(caller, || self.decide_and_send(caller, wake)).await;
            let reason = result.as_ref().err().and_then(refusal_reason).unwrap_or_default();
            decisions += 1;
            if decisions == MOST_DECISIONS || !CHANGED_STATE_PHRASES.iter().any(|phrase| reason.contains(phrase)) {
                return result;
            }
        }
    }

    async fn decide_and_send(&self, caller: &Caller, wake: &Wake) -> Result<Woken> {
        let Wake { name, text, launch, message, .. } = wake;
        let via = self.route(caller, wake).await.map_err(nothing_sent)?;
        match via {
            WakeRoute::Message => self.change(caller, caller.cli.message(name, text, message)?).await?,
            WakeRoute::Resume => drop(self.change(caller, caller.cli.resume(name, text, launch)?).await?),
        }
        Ok(Woken { via })
    }

    /// Resuming an agent that is only starting or reconnecting would put two processes on one conversation.
    async fn route(&self, caller: &Caller, Wake { name, wait, .. }: &Wake) -> Result<WakeRoute> {
        let mut snapshot = self.rows_before_change(caller).await?;
        let deadline = Instant::now() + wait.wait_ms.map_or(self.settings.wake_wait, |wait| wait.duration());
        let poller = self.roster.poller();
        loop {
            let row = snapshot.newest(name).filter(|row| !row.is_retired()).ok_or_else(|| no_such_agent(name))?;
            let state = match (row.text(Field::State), row.text(Field::Presence)) {
                (b"spawning", _) => "starting",
                (_, presence) if receives_messages(presence) => return Ok(WakeRoute::Message),
                (_, b"exited") => return Ok(WakeRoute::Resume),
                _ => "detached",
            };
            let still_waiting = |_| dispatch_error(format!("nothing was sent, as \"{name}\" is still {state}"));
            let next = timeout_at(deadline, poller.next(caller)).await;
            snapshot = next.map_err(|late| still_waiting(late).with("retryable", true))??;
        }
    }
}
