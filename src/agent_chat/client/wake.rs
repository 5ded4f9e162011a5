//! Getting text to an agent at most once, whatever state it is in.

use tokio::time::{Instant, timeout_at};

use super::errors::{change_failed, no_such_agent, not_ready, nothing_sent};
use super::{BeforeSend, Caller, Client, WakeRoute, WakeWait, Woken};
use crate::agent_chat::call::CallError;
use crate::agent_chat::options::{LaunchedBy, MessageOptions};
use crate::agent_chat::roster::{RosterRow, RowField, receives_messages};
use crate::error::{Class, Result};
use crate::text::Text;

/// An agent can exit or come back between the read and the send. The broker then refuses, and we decide again.
const MAX_DECISIONS: usize = 3;
const CHANGED_STATE_PHRASES: [&str; 2] = ["is already live; message it instead", "no active session named"];

pub struct Wake {
    pub name: Text,
    pub text: Text,
    pub launch: LaunchedBy,
    pub message: MessageOptions,
    pub wait: WakeWait,
    pub before_send: Option<BeforeSend>,
}

impl Client {
    pub async fn wake(&self, caller: &Caller, wake: &Wake) -> Result<Woken> {
        // Preparing checks the input, which need not wait for the roster.
        drop(caller.cli.message(&wake.name, &wake.text, &wake.message)?);
        let _turn = caller.unless_aborted(self.names.lock(&wake.name)).await?;
        let mut decisions = 1;
        loop {
            match self.outage.retry_while_down(caller, || self.decide_and_send(caller, wake)).await {
                Err(failure) if decisions < MAX_DECISIONS && failure.is_refusal_with(&CHANGED_STATE_PHRASES) => {
                    decisions += 1;
                }
                result => return result.map(|via| Woken { via }).map_err(change_failed),
            }
        }
    }

    async fn decide_and_send(&self, caller: &Caller, wake: &Wake) -> Result<WakeRoute, CallError> {
        let Wake { name, text, launch, message, .. } = wake;
        let (via, row) = self.wait_for_route(caller, wake).await.map_err(nothing_sent)?;
        // An agent keeps the account that it started on, so there is nothing to change.
        caller.ask(wake.before_send.as_ref(), Some(via)).await?;
        match via {
            WakeRoute::Message => self.change(caller, caller.cli.message(name, text, message)?).await?,
            WakeRoute::Resume => {
                let result = self.change(caller, caller.cli.resume(name, text, launch)?).await;
                if matches!(&result, Err(CallError::Other(error)) if error.class == Class::DispatchTimeoutError) {
                    self.resumes.add(row, Instant::now());
                }
                result?;
            }
        }
        Ok(via)
    }

    async fn wait_for_route(&self, caller: &Caller, wake: &Wake) -> Result<(WakeRoute, RosterRow<'static>)> {
        let mut snapshot = self.rows_before_change(caller).await?;
        let deadline = Instant::now() + wake.wait.wait_ms.map_or(self.settings.wake_wait, |wait| wait.duration());
        let poller = self.roster.poller();
        loop {
            let row = snapshot.holder(&wake.name).ok_or_else(|| no_such_agent(&wake.name))?;
            let state = match route(row) {
                Ok(via) => return Ok((via, row.clone())),
                Err(state) => state,
            };
            snapshot = timeout_at(deadline, poller.next(caller)).await.map_err(|_| not_ready(&wake.name, state))??;
        }
    }
}

/// How to reach an agent, or else the state that it must leave first. Resuming one that is only starting or
/// reconnecting would put two processes on one conversation.
fn route(row: &RosterRow) -> Result<WakeRoute, &'static str> {
    match (row.text(RowField::State), row.text(RowField::Presence)) {
        (b"spawning", _) => Err("starting"),
        (_, presence) if receives_messages(presence) => Ok(WakeRoute::Message),
        (_, b"exited") => Ok(WakeRoute::Resume),
        _ => Err("detached"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::agent_chat::roster::tests::rows;

    fn route_for(state: &str, presence: &str) -> Result<WakeRoute, &'static str> {
        route(&rows(&[json!({ "state": state, "presence": presence })])[0])
    }

    #[test]
    fn a_live_agent_is_messaged_and_an_exited_one_resumed() {
        assert_eq!(route_for("live", "live"), Ok(WakeRoute::Message));
        assert_eq!(route_for("exited", "exited"), Ok(WakeRoute::Resume));
    }

    #[test]
    fn any_other_agent_is_waited_for() {
        assert_eq!(route_for("spawning", "live"), Err("starting"));
        assert_eq!(route_for("live", "detached"), Err("detached"));
        assert_eq!(route_for("new-state", "new-presence"), Err("detached"));
    }
}
