//! Resumes whose outcome is unknown. The broker may still act on one, and until then the roster shows the old exit.

use std::sync::Mutex;
use std::time::Duration;

use tokio::time::Instant;

use crate::agent_chat::roster::{RosterRow, RowField};
use crate::process::lock;

pub struct UnconfirmedResumes {
    /// How long the broker is given to act.
    window: Duration,
    /// Each agent's row from before its resume, and when that resume is taken to have been lost.
    resumes: Mutex<Vec<(RosterRow<'static>, Instant)>>,
}

impl UnconfirmedResumes {
    pub fn new(window: Duration) -> Self {
        Self { window, resumes: Mutex::default() }
    }

    pub fn add(&self, before: RosterRow<'static>, now: Instant) {
        let mut resumes = lock(&self.resumes);
        resumes.retain(|&(_, lost_at)| now < lost_at);
        resumes.push((before, now + self.window));
    }

    /// Whether `row` may be about to come back to life. A row that shows a change confirms its agent's resumes.
    pub fn may_revive(&self, row: &RosterRow, now: Instant) -> bool {
        let same = |before: &RosterRow, field| before.text(field) == row.text(field);
        let is_unchanged = |before: &RosterRow| same(before, RowField::State) && same(before, RowField::ExitedAt);
        let mut resumes = lock(&self.resumes);
        resumes
            .retain(|(before, lost_at)| now < *lost_at && (!same(before, RowField::AgentId) || is_unchanged(before)));
        resumes.iter().any(|(before, _)| same(before, RowField::AgentId))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::agent_chat::roster::tests::rows;

    const WINDOW: Duration = Duration::from_secs(60);

    fn old_exit() -> Value {
        json!({ "state": "exited", "exitedAt": "first" })
    }

    /// What is said of each of `seen` in turn, `later` after a resume.
    fn may_revive(seen: &[Value], later: Duration) -> Vec<bool> {
        let (resumes, now) = (UnconfirmedResumes::new(WINDOW), Instant::now());
        resumes.add(rows(&[old_exit()]).remove(0), now);
        rows(seen).iter().map(|row| resumes.may_revive(row, now + later)).collect()
    }

    #[test]
    fn the_old_exit_is_doubted_until_the_window_has_passed() {
        assert_eq!(may_revive(&[old_exit()], WINDOW / 2), [true]);
        assert_eq!(may_revive(&[old_exit()], WINDOW), [false]);
    }

    #[test]
    fn a_later_exit_is_believed() {
        assert_eq!(may_revive(&[json!({ "state": "exited", "exitedAt": "second" })], Duration::ZERO), [false]);
    }

    #[test]
    fn seeing_the_agent_live_ends_the_doubt_and_seeing_another_does_not() {
        assert_eq!(may_revive(&[json!({}), old_exit()], Duration::ZERO), [false, false]);
        assert_eq!(may_revive(&[json!({ "agentId": "2" }), old_exit()], Duration::ZERO), [false, true]);
    }
}
