//! Starting an agent at most once.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use tokio::time::Instant;

use super::shared_roster::Snapshot;
use super::{Caller, Client, DispatchOutcome, Dispatched, IfExists, refusal_reason};
use crate::agent_chat::dispatch_error;
use crate::agent_chat::options::{Spawn, SpawnTarget};
use crate::agent_chat::roster::{Field, Row};
use crate::agent_chat::verbs::ProfileGuard;
use crate::error::{Class, Error, Result};

const HELD: &str = "is held by a live agent; retire it or choose another";

impl Client {
    pub async fn dispatch(
        &self,
        caller: &Caller,
        spawn: &Spawn,
        profiles_dir: Option<String>,
        if_exists: Option<IfExists>,
    ) -> Result<Dispatched> {
        let mut guard = self.settings.guard.clone();
        guard.folder = profiles_dir.or(guard.folder);
        // Planning checks the input, which need not wait for the roster.
        drop(caller.cli.dispatch(spawn, &guard)?);
        let name = &spawn.target.peer_name;
        let _turn = caller.unless_aborted(self.names.lock(name)).await?;
        let may_join = if_exists == Some(IfExists::Join);
        let outcome = self.outage.ride_out(caller, || self.start_or_join(caller, spawn, &guard, may_join)).await?;
        Ok(Dispatched { peer_name: name.clone(), outcome })
    }

    async fn start_or_join(
        &self,
        caller: &Caller,
        spawn: &Spawn,
        guard: &ProfileGuard,
        may_join: bool,
    ) -> Result<DispatchOutcome> {
        let name = &spawn.target.peer_name;
        let before = self.rows_before_change(caller).await?;
        // Whether an agent that has exited still holds its name is for the broker to say.
        match before.newest(name).filter(|holder| !holder.has_ended()) {
            Some(holder) if may_join && is_same_job(holder, spawn) => return Ok(DispatchOutcome::Joined),
            Some(_) if may_join => {
                return Err(dispatch_error(format!("the name \"{name}\" {HELD}: it has another profile or folder")));
            }
            Some(_) => return Err(dispatch_error(format!("the name \"{name}\" {HELD}"))),
            None => {}
        }
        match self.change(caller, caller.cli.dispatch(spawn, guard)?).await {
            Ok(_) => Ok(DispatchOutcome::Started),
            Err(unknown) if unknown.class == Class::DispatchTimeoutError => {
                self.reconcile(caller, &spawn.target, &before, unknown).await
            }
            Err(taken) if may_join && refusal_reason(&taken).is_some_and(|reason| reason.contains(HELD)) => {
                let after = self.rows_before_change(caller).await?;
                let holder = after.newest(name).filter(|holder| !holder.has_ended() && is_same_job(holder, spawn));
                holder.map(|_| DispatchOutcome::Joined).ok_or(taken)
            }
            Err(error) => Err(error),
        }
    }

    /// Watches for the agent that a spawn may have started. A failed read proves nothing, so the watch goes on.
    async fn reconcile(
        &self,
        caller: &Caller,
        SpawnTarget { peer_name, profile }: &SpawnTarget,
        before: &Snapshot,
        unknown: Error,
    ) -> Result<DispatchOutcome> {
        let is_ours = |row: &Row| {
            let is_new = before.named(peer_name).all(|old| old.text(Field::AgentId) != row.text(Field::AgentId));
            is_new && [profile.as_bytes(), b""].contains(&row.text(Field::Profile))
        };
        let watch = async {
            let poller = self.roster.poller();
            let mut look = self.roster.fresh(caller).await;
            while !caller.is_aborted() {
                if look.is_ok_and(|snapshot| snapshot.named(peer_name).any(is_ours)) {
                    return true;
                }
                look = poller.next(caller).await;
            }
            false
        };
        match tokio::time::timeout_at(Instant::now() + self.settings.reconcile, watch).await {
            Ok(true) => Ok(DispatchOutcome::Started),
            _ => Err(Class::DispatchTimeoutError.error(format!(
                "the outcome is unknown, as \"{peer_name}\" has not appeared in the roster: {unknown}"
            ))),
        }
    }
}

fn is_same_job(holder: &Row, spawn: &Spawn) -> bool {
    let real = |path: &[u8]| {
        let path = Path::new(OsStr::from_bytes(path));
        fs::canonicalize(path).unwrap_or_else(|_| path.into())
    };
    let worktree = spawn.flags.context.worktree.as_ref().map(|worktree| worktree.as_bytes());
    let mut folders = [spawn.work.cwd.as_bytes()].into_iter().chain(worktree);
    holder.text(Field::Profile) == spawn.target.profile.as_bytes()
        && folders.any(|folder| real(folder) == real(holder.text(Field::Cwd)))
}
