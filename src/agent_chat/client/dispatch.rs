//! Starting an agent at most once.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use tokio::time::timeout;

use super::errors::{HELD_PHRASE, change_failed, name_held, name_held_by_another_job};
use super::snapshot::RosterSnapshot;
use super::{BeforeSend, Caller, Client, DispatchOutcome, IfExists};
use crate::agent_chat::call::CallError;
use crate::agent_chat::options::Spawn;
use crate::agent_chat::roster::{RosterRow, RowField};
use crate::agent_chat::verbs::ProfileGuard;
use crate::error::{Class, Error, Result};

pub struct Dispatch {
    pub spawn: Spawn,
    pub profiles_dir: Option<String>,
    pub if_exists: IfExists,
    pub before_send: Option<BeforeSend>,
}

impl Client {
    pub async fn dispatch(&self, caller: &Caller, dispatch: &Dispatch) -> Result<DispatchOutcome> {
        let mut guard = self.settings.guard.clone();
        guard.folder = dispatch.profiles_dir.clone().or(guard.folder);
        // Preparing checks the input, which need not wait for the roster.
        drop(caller.cli.dispatch(&dispatch.spawn, &guard)?);
        let _turn = caller.unless_aborted(self.names.lock(&dispatch.spawn.target.peer_name)).await?;
        let attempt = || self.start_or_join(caller, dispatch, &guard);
        self.outage.retry_while_down(caller, attempt).await.map_err(change_failed)
    }

    async fn start_or_join(
        &self,
        caller: &Caller,
        Dispatch { spawn, if_exists, before_send, .. }: &Dispatch,
        guard: &ProfileGuard,
    ) -> Result<DispatchOutcome, CallError> {
        let before = self.rows_before_change(caller).await?;
        if let Some(joined) = join_holder(&before, spawn, *if_exists)? {
            return Ok(joined);
        }
        let mut to_send = spawn.clone();
        if let Some(config_dir) = caller.ask(before_send.as_ref(), None).await?.config_dir {
            to_send.flags.context.config_dir = Some(config_dir);
        }
        match self.change(caller, caller.cli.dispatch(&to_send, guard)?).await {
            Ok(_) => Ok(DispatchOutcome::Started),
            Err(CallError::Other(unknown)) if unknown.class == Class::DispatchTimeoutError => {
                Ok(self.reconcile(caller, spawn, &before, unknown).await?)
            }
            // Another process took the name after our read.
            Err(taken) if *if_exists == IfExists::Join && taken.is_refusal_with(&[HELD_PHRASE]) => {
                let after = self.rows_before_change(caller).await?;
                join_holder(&after, spawn, *if_exists)?.ok_or(taken)
            }
            Err(failure) => Err(failure),
        }
    }

    /// Watches for the agent that a spawn may have started. A failed read proves nothing, so the watch goes on.
    async fn reconcile(
        &self,
        caller: &Caller,
        spawn: &Spawn,
        before: &RosterSnapshot,
        unknown: Error,
    ) -> Result<DispatchOutcome> {
        let watch = async {
            let poller = self.roster.poller();
            let mut look = self.roster.fresh(caller).await;
            while !caller.is_aborted() {
                if look.is_ok_and(|after| has_started(spawn, before, &after)) {
                    return true;
                }
                look = poller.next(caller).await;
            }
            false
        };
        match timeout(self.settings.reconcile, watch).await {
            Ok(true) => Ok(DispatchOutcome::Started),
            _ => Err(Class::DispatchTimeoutError.error(format!(
                "the outcome is unknown, as \"{}\" has not appeared in the roster: {unknown}",
                spawn.target.peer_name
            ))),
        }
    }
}

/// Joins whoever holds the name, refuses because of them, or gives `None` if the spawn should be sent.
fn join_holder(roster: &RosterSnapshot, spawn: &Spawn, if_exists: IfExists) -> Result<Option<DispatchOutcome>> {
    let name = &spawn.target.peer_name;
    let Some(holder) = roster.holder(name) else { return Ok(None) };
    match if_exists {
        IfExists::Join if is_same_job(holder, spawn) => Ok(Some(DispatchOutcome::Joined(Box::new(holder.clone())))),
        // Whether an agent that has exited may be replaced is for the broker to say.
        _ if holder.has_ended() => Ok(None),
        IfExists::Join => Err(name_held_by_another_job(name)),
        IfExists::Refuse => Err(name_held(name)),
    }
}

fn has_started(spawn: &Spawn, before: &RosterSnapshot, after: &RosterSnapshot) -> bool {
    let name = &spawn.target.peer_name;
    let is_new =
        |row: &RosterRow| before.named(name).all(|old| old.text(RowField::AgentId) != row.text(RowField::AgentId));
    after.named(name).any(|row| is_new(row) && is_same_job(row, spawn))
}

/// Whether `row` has the profile and folder of `spawn`. A path that cannot be resolved matches only its own spelling.
fn is_same_job(row: &RosterRow, spawn: &Spawn) -> bool {
    let real = |path: &[u8]| {
        let path = Path::new(OsStr::from_bytes(path));
        fs::canonicalize(path).unwrap_or_else(|_| path.into())
    };
    let worktree = spawn.flags.context.worktree.as_ref().map(|worktree| worktree.as_bytes());
    let mut folders = [spawn.work.cwd.as_bytes()].into_iter().chain(worktree);
    row.text(RowField::Profile) == spawn.target.profile.as_bytes()
        && folders.any(|folder| real(folder) == real(row.text(RowField::Cwd)))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::agent_chat::options::{SpawnFlags, SpawnTarget, SpawnWork};
    use crate::agent_chat::roster::tests::printed;

    fn spawn_in(cwd: &str) -> Spawn {
        Spawn {
            target: SpawnTarget { peer_name: "a".into(), profile: "worker".into() },
            work: SpawnWork { brief: String::new(), cwd: cwd.into() },
            flags: SpawnFlags::default(),
        }
    }

    fn roster(rows: &[Value]) -> RosterSnapshot {
        RosterSnapshot::parse(&printed(rows)).unwrap()
    }

    fn decision(holder: Value, cwd: &str, if_exists: IfExists) -> &'static str {
        match join_holder(&roster(&[holder]), &spawn_in(cwd), if_exists) {
            Ok(Some(_)) => "join",
            Ok(None) => "send",
            Err(_) => "refuse",
        }
    }

    #[test]
    fn the_same_job_is_joined_until_it_is_retired() {
        assert_eq!(decision(json!({}), "/", IfExists::Join), "join");
        assert_eq!(decision(json!({ "state": "exited" }), "/", IfExists::Join), "join");
        assert_eq!(decision(json!({ "state": "retired" }), "/", IfExists::Join), "send");
    }

    #[test]
    fn another_job_is_never_joined() {
        assert_eq!(decision(json!({ "profile": "other" }), "/", IfExists::Join), "refuse");
        assert_eq!(decision(json!({ "cwd": "/elsewhere", "state": "exited" }), "/", IfExists::Join), "send");
    }

    #[test]
    fn without_join_a_running_holder_is_refused() {
        assert_eq!(decision(json!({}), "/", IfExists::Refuse), "refuse");
    }

    #[test]
    fn a_link_to_the_folder_is_the_same_folder() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link");
        std::os::unix::fs::symlink("/", &link).unwrap();
        assert_eq!(decision(json!({}), link.to_str().unwrap(), IfExists::Join), "join");
    }

    #[test]
    fn a_lost_reply_is_settled_only_by_a_new_agent_with_the_same_profile_and_folder() {
        let settles = |row| has_started(&spawn_in("/"), &roster(&[json!({ "agentId": "old" })]), &roster(&[row]));
        assert!(settles(json!({ "state": "exited" })));
        for other in [json!({ "agentId": "old" }), json!({ "profile": "" }), json!({ "cwd": "/elsewhere" })] {
            assert!(!settles(other.clone()), "{other}");
        }
    }
}
