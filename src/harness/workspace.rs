//! What each turn that could write did to the work folder.

use std::path::Path;
use std::time::{Duration, Instant};

use super::conversation::Conversation;
use super::plan::Plan;
use crate::changes::Snapshot;
use crate::error::FailureKind;
use crate::git::Stop;
use crate::policy::ToolIntent;

/// A turn that timed out or was aborted has changed files too, so the comparison gets this long in any case.
const LEAST_TIME_TO_COMPARE: Duration = Duration::from_secs(5);

/// Lives as long as the session.
#[derive(Default)]
pub struct Workspace(Option<Snapshot>);

impl Workspace {
    /// Runs before the turn's message is sent. If `stop` cuts it short, the driver fails the turn.
    pub fn before_turn(&mut self, plan: &Plan, _: &mut Conversation, private_folder: Option<&Path>, stop: Stop) {
        if !plan.policy.can_write() {
            return;
        }
        let ours = plan.log_path.as_deref().into_iter().chain(private_folder);
        let ours: Vec<_> = ours.filter_map(|path| path.canonicalize().ok()).collect();
        self.0 = Snapshot::take(&plan.policy, &ours, stop);
    }

    /// Runs once the turn's verdict is known, however it ended. `is_over` says that its time is up or it was aborted.
    pub fn after_turn(&mut self, plan: &Plan, conversation: &mut Conversation, is_over: Stop) {
        let Some(snapshot) = self.0.take() else { return };
        let earliest = Instant::now() + LEAST_TIME_TO_COMPARE;
        let Some(changes) = snapshot.changes(&|| Instant::now() >= earliest && is_over()) else {
            return conversation
                .fail_turn(FailureKind::Timeout, "the run was ended before its changes had been listed");
        };
        let count = changes.outside_scope.len();
        if count > 0 {
            let files = if count == 1 { "file" } else { "files" };
            let message = format!("{count} {files} changed outside the write scope: see changes.outsideScope");
            if plan.policy.has(ToolIntent::Shell) {
                conversation.fail_turn(FailureKind::Scope, message);
            } else {
                conversation.warn(message);
            }
        }
        conversation.turn.result.changes = Some(changes);
    }
}
