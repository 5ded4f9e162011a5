//! What a run that could write did to its work folder.

use std::time::{Duration, Instant};

use super::adapter::Support;
use super::mailbox::Mailbox;
use super::plan::Plan;
use super::run::Run;
use crate::changes::Snapshot;
use crate::error::FailureKind;
use crate::policy::ToolIntent;
use crate::process::PrivateFolder;

/// A run that timed out or was aborted has changed files too, so the comparison gets this long in any case.
const LEAST_TIME_TO_COMPARE: Duration = Duration::from_secs(5);

pub struct Workspace(Snapshot);

impl Workspace {
    /// `None` if the run cannot write, or is over before it has begun.
    pub fn note(plan: &Plan, files: Option<&PrivateFolder>, deadline: Instant, mailbox: &Mailbox) -> Option<Self> {
        if !plan.policy.can_write() {
            return None;
        }
        let ours = plan.log_path.as_deref().into_iter().chain(files.map(PrivateFolder::path));
        let ours: Vec<_> = ours.filter_map(|path| path.canonicalize().ok()).collect();
        let waker = &mailbox.waker;
        Snapshot::take(&plan.policy, &ours, &|| Instant::now() >= deadline || waker.is_stopped()).map(Self)
    }

    pub fn report_changes(self, plan: &Plan, deadline: Instant, mailbox: &Mailbox, run: &mut Run) {
        let (earliest, waker) = (Instant::now() + LEAST_TIME_TO_COMPARE, &mailbox.waker);
        let is_over = || Instant::now() >= earliest && (Instant::now() >= deadline || waker.is_stopped());
        let Some(changes) = self.0.changes(&is_over) else {
            let kind = if waker.is_stopped() { FailureKind::Aborted } else { FailureKind::Timeout };
            return run.result.fail(kind, "the run was ended before its changes had been listed");
        };
        let count = changes.outside_scope.len();
        if count > 0 {
            let files = if count == 1 { "file" } else { "files" };
            let message = format!("{count} {files} changed outside the write scope: see changes.outsideScope");
            // Where every write was judged, a change elsewhere is someone else's.
            if plan.policy.has(ToolIntent::Shell) || plan.capabilities().tool_policy == Support::None {
                run.result.fail(FailureKind::Scope, message);
            } else {
                run.warn(message);
            }
        }
        run.result.changes = Some(changes);
    }
}
