use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::{Mutex as Queue, OwnedMutexGuard};

use crate::process::lock;
use crate::text::Text;

/// Lets changes to one name run one at a time, in the order they were asked for.
#[derive(Default)]
pub struct NameLocks(Mutex<HashMap<Text, Arc<Queue<()>>>>);

pub struct NameTurn<'a> {
    locks: &'a NameLocks,
    name: &'a Text,
    held: Option<OwnedMutexGuard<()>>,
}

impl NameLocks {
    pub async fn lock<'a>(&'a self, name: &'a Text) -> NameTurn<'a> {
        // Made before the wait, so that a caller who gives up tidies too.
        let mut turn = NameTurn { locks: self, name, held: None };
        let queue = Arc::clone(lock(&self.0).entry(name.clone()).or_default());
        turn.held = Some(queue.lock_owned().await);
        turn
    }
}

impl Drop for NameTurn<'_> {
    fn drop(&mut self) {
        self.held = None;
        let mut queues = lock(&self.locks.0);
        if queues.get(self.name).is_some_and(|queue| Arc::strong_count(queue) == 1) {
            queues.remove(self.name);
        }
    }
}
