//! The checkpoint around each turn that can write, and what the turn's result says of it.

use std::path::Path;
use std::time::{Duration, Instant};

use super::conversation::Conversation;
use super::options::RevertMode;
use super::plan::{Plan, SessionKind};
use crate::changes::{Checkpoint, Diff, Reach, Request};
use crate::error::FailureKind;
use crate::git::Stop;
use crate::policy::ToolIntent;

/// A turn that timed out or was aborted has changed files too, so the work after it gets this long in any case.
const LEAST_TIME_TO_COMPARE: Duration = Duration::from_secs(5);
const LEAST_TIME_TO_REVERT: Duration = Duration::from_secs(120);

/// Lives as long as the session.
#[derive(Default)]
pub struct Workspace(Option<Checkpoint>);

impl Workspace {
    /// Runs before the turn's message is sent. If `stop` cuts it short, the driver fails the turn.
    pub fn before_turn(
        &mut self,
        plan: &Plan,
        conversation: &mut Conversation,
        private_folder: Option<&Path>,
        stop: Stop,
    ) {
        if !plan.policy.can_write() {
            return;
        }
        let checkpoint = self.0.get_or_insert_with(|| new_checkpoint(plan, private_folder));
        if plan.options.patch == Some(true) && !checkpoint.has_git() {
            return conversation.fail_turn(FailureKind::Cli, "options.patch needs git, and there is none on PATH");
        }
        match checkpoint.take(stop) {
            Ok(warnings) => warnings.iter().for_each(|warning| conversation.warn(warning.to_string())),
            Err(_) if stop() => {}
            Err(error) => conversation.fail_turn(FailureKind::Cli, format!("no checkpoint could be made: {error}")),
        }
    }

    /// Runs once the turn's verdict is known, however it ended. `is_over` says that its time is up or it was aborted.
    pub fn after_turn(&mut self, plan: &Plan, conversation: &mut Conversation, is_over: Stop) {
        match self.0.as_mut().filter(|checkpoint| checkpoint.is_taken()) {
            Some(checkpoint) => finish(plan, conversation, checkpoint, is_over),
            None => report_no_changes(plan, conversation),
        }
        // The copies go before the result does, since the caller may exit as soon as it has that.
        if plan.kind != SessionKind::Open {
            self.0 = None;
        }
    }
}

fn finish(plan: &Plan, conversation: &mut Conversation, checkpoint: &mut Checkpoint, is_over: Stop) {
    let may_revert = plan.options.revert.unwrap_or_default() != RevertMode::Never;
    let earliest = Instant::now() + if may_revert { LEAST_TIME_TO_REVERT } else { LEAST_TIME_TO_COMPARE };
    let stop = || Instant::now() >= earliest && is_over();

    let overwritten = match checkpoint.compare(&|path| could_have_written(plan, conversation, path), &stop) {
        Ok(mut diff) => {
            report(plan, conversation, &mut diff, &stop);
            diff.overwritten()
        }
        Err(_) => {
            conversation.fail_turn(FailureKind::Timeout, "the run was ended before its changes had been listed");
            conversation.turn.result.reverted = may_revert.then_some(false);
            conversation.turn.result.backup_dir = checkpoint.hand_over();
            return;
        }
    };
    conversation.turn.result.backup_dir = checkpoint.back_up(&overwritten).unwrap_or_else(|error| {
        conversation.warn(format!("backupDir is the whole checkpoint, as no backup could be made of it: {error}"));
        checkpoint.hand_over()
    });
}

/// Whether the turn could have changed `path`, which is relative to the work folder. If not, a person did.
fn could_have_written(plan: &Plan, conversation: &Conversation, path: &Path) -> bool {
    if !conversation.was_sent() {
        return false;
    }
    let has_shell = plan.policy.has(ToolIntent::Shell);
    // We know which files a file tool writes, but not what a command, a tool of the caller's or a user's hook does.
    let has_other_writers = has_shell || plan.policy.has(ToolIntent::Mcp) || plan.trusts_settings();
    let absolute = plan.policy.cwd().join(path);
    (has_other_writers && plan.policy.scope().contains(path))
        || absolute.ancestors().any(|written| conversation.turn.written.contains(written))
        || (has_shell && conversation.safeguards.could_write(&absolute))
}

fn new_checkpoint(plan: &Plan, private_folder: Option<&Path>) -> Checkpoint {
    let reach = if !plan.policy.has(ToolIntent::Shell) {
        Reach::Scope
    } else if plan.level.confine_writes {
        Reach::ScopeFolders
    } else {
        Reach::WorkFolder
    };
    // The home folder or the temporary folder may lie in the work folder. What we and the CLI keep there is no change.
    let home = plan.cli.env.get("HOME").map(Path::new);
    let temp_folder = plan.cli.temp_folder();
    let exclude = [plan.log_path.clone(), private_folder.map(Path::to_owned), plan.cli.config_folder()];
    let name_starts = [Some(temp_folder.join("agent-dispatch-")), home.map(|home| home.join(".claude.json"))];
    Checkpoint::new(&Request {
        policy: &plan.policy,
        reach,
        env: &plan.command_env,
        state_home: plan.state_home.as_deref(),
        temp_folder,
        exclude: &exclude.into_iter().flatten().collect::<Vec<_>>(),
        exclude_starting: &name_starts.into_iter().flatten().collect::<Vec<_>>(),
    })
}

/// The order matters: leaving the scope, or a patch that cannot be made, is a failure that `on-failure` undoes.
fn report(plan: &Plan, conversation: &mut Conversation, diff: &mut Diff, stop: Stop) {
    let changes = diff.changes();
    let outside_scope = |count: usize| {
        let files = if count == 1 { "file" } else { "files" };
        format!("{count} {files} changed outside the write scope: see changes.outsideScope")
    };
    match (diff.count_outside_scope_by_run(), changes.outside_scope.len()) {
        (0, 0) => {}
        (0, by_others) => conversation.warn(outside_scope(by_others)),
        (by_run, _) => conversation.fail_turn(FailureKind::Scope, outside_scope(by_run)),
    }
    conversation.turn.result.changes = Some(changes);

    if plan.options.patch == Some(true) {
        match diff.patch(stop) {
            Ok(patch) => {
                warn_of_secrets(conversation, &patch);
                conversation.turn.result.patch = Some(patch);
            }
            Err(error) => {
                let message = format!("no patch could be made: {error}");
                if !conversation.turn.result.success {
                    conversation.warn(&message);
                }
                conversation.fail_turn(FailureKind::Cli, message);
            }
        }
    }
    let result = &mut conversation.turn.result;
    if is_revert_due(plan, result.success) {
        let reverted = diff.revert(stop);
        (result.reverted, result.discarded_dir) = (Some(reverted.is_complete), reverted.discarded);
    }
    diff.warnings.iter().for_each(|warning| conversation.warn(warning.to_string()));
}

/// A patch is often published, and with a placeholder in it, it would no longer be what the turn did.
fn warn_of_secrets(conversation: &mut Conversation, patch: &str) {
    let added: String = patch.split_inclusive('\n').filter_map(|line| line.strip_prefix('+')).collect();
    if conversation.safeguards.redact(&added) != added {
        conversation.warn("the patch adds what looks like a secret value: read it before you publish it");
    }
}

/// For a turn that could not write, or that ended before its checkpoint and so before its prompt.
fn report_no_changes(plan: &Plan, conversation: &mut Conversation) {
    let result = &mut conversation.turn.result;
    result.patch = (plan.options.patch == Some(true)).then(String::new);
    result.reverted = is_revert_due(plan, result.success).then_some(true);
}

fn is_revert_due(plan: &Plan, has_succeeded: bool) -> bool {
    match plan.options.revert.unwrap_or_default() {
        RevertMode::Never => false,
        RevertMode::OnFailure => !has_succeeded,
        RevertMode::Always => true,
    }
}
