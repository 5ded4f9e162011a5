//! The rows of one read of the roster.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use crate::agent_chat::roster::{self, PackedRoster, RosterRow, RowField};
use crate::error::Result;
use crate::text::Text;

pub struct RosterSnapshot {
    rows: Vec<RosterRow<'static>>,
    /// Hundreds of waiters look up a name in each snapshot.
    by_name: HashMap<Vec<u8>, Vec<usize>>,
    packed: OnceLock<Arc<PackedRoster>>,
    /// How many changes the client had finished when the read began.
    pub(super) changes: u64,
}

impl RosterSnapshot {
    pub(super) fn parse(stdout: &str) -> Result<Self> {
        let mut rows = Vec::new();
        roster::parse(stdout, |row| rows.push(row.into_owned()))?;
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (index, row) in rows.iter().enumerate() {
            by_name.entry(row.text(RowField::Name).to_vec()).or_default().push(index);
        }
        Ok(Self { rows, by_name, packed: OnceLock::new(), changes: 0 })
    }

    pub(super) fn after_changes(self, changes: u64) -> Self {
        Self { changes, ..self }
    }

    /// Every row, packed once however many callers ask.
    pub fn packed(&self) -> Arc<PackedRoster> {
        Arc::clone(self.packed.get_or_init(|| Arc::new(PackedRoster::of(&self.rows))))
    }

    pub(super) fn named(&self, name: &Text) -> impl Iterator<Item = &RosterRow<'static>> {
        self.by_name.get(name.as_bytes()).into_iter().flatten().map(|&index| &self.rows[index])
    }

    /// The agent that holds `name`, or failing that the last that did.
    pub(super) fn newest(&self, name: &Text) -> Option<&RosterRow<'static>> {
        self.named(name).max_by_key(|row| (!row.is_retired(), !row.has_ended(), row.generation() as i64))
    }

    /// The agent that holds `name`. Exiting keeps a name, and being retired gives it up.
    pub(super) fn holder(&self, name: &Text) -> Option<&RosterRow<'static>> {
        self.newest(name).filter(|row| !row.is_retired())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::agent_chat::roster::tests::printed;

    #[test]
    fn a_running_agent_outranks_later_ones_that_have_ended() {
        let rows = [
            json!({ "agentId": "retired", "state": "retired", "generation": 3 }),
            json!({ "agentId": "running" }),
            json!({ "agentId": "exited", "state": "exited", "generation": 2 }),
        ];
        let snapshot = RosterSnapshot::parse(&printed(&rows)).unwrap();
        assert_eq!(snapshot.holder(&"a".into()).unwrap().text(RowField::AgentId), b"running");
    }

    #[test]
    fn a_retired_agent_holds_no_name() {
        let snapshot = RosterSnapshot::parse(&printed(&[json!({ "retired": true })])).unwrap();
        assert!(snapshot.newest(&"a".into()).is_some() && snapshot.holder(&"a".into()).is_none());
    }
}
