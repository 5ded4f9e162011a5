//! One change at a time for each agent name.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::{Mutex as Queue, OwnedMutexGuard};

use crate::process::lock;
use crate::text::Text;

/// Lets changes to one name run one at a time, in the order they were asked for.
#[derive(Default)]
pub struct NameLocks(Mutex<HashMap<Text, Arc<Queue<()>>>>);

pub struct NameGuard<'a> {
    locks: &'a NameLocks,
    name: &'a Text,
    held: Option<OwnedMutexGuard<()>>,
}

impl NameLocks {
    pub async fn lock<'a>(&'a self, name: &'a Text) -> NameGuard<'a> {
        // Made before the wait, so that a caller who gives up also removes an unused queue.
        let mut guard = NameGuard { locks: self, name, held: None };
        let queue = Arc::clone(lock(&self.0).entry(name.clone()).or_default());
        guard.held = Some(queue.lock_owned().await);
        guard
    }
}

impl Drop for NameGuard<'_> {
    fn drop(&mut self) {
        self.held = None;
        let mut queues = lock(&self.locks.0);
        if queues.get(self.name).is_some_and(|queue| Arc::strong_count(queue) == 1) {
            queues.remove(self.name);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::task::{Context, Waker};

    use super::*;

    fn is_granted<'a>(lock: impl Future<Output = NameGuard<'a>>) -> bool {
        pin!(lock).poll(&mut Context::from_waker(Waker::noop())).is_ready()
    }

    #[tokio::test]
    async fn a_name_is_held_by_one_at_a_time_and_forgotten_when_free() {
        let (locks, a, b) = (NameLocks::default(), "a".into(), "b".into());
        let held = locks.lock(&a).await;
        assert!(!is_granted(locks.lock(&a)));
        assert!(is_granted(locks.lock(&b)));
        drop(held);
        assert!(lock(&locks.0).is_empty());
    }
}
