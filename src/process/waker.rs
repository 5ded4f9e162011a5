use std::sync::{Arc, Mutex, Weak};

use super::lock;
use super::os::Bell;

/// Lets other threads interrupt the one that is waiting on a child. It holds no descriptor, so it may outlive the call.
#[derive(Clone, Default)]
pub struct Waker(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    bell: Weak<Bell>,
    woken_early: bool,
    stopped: bool,
}

impl Waker {
    /// Makes the current or next [`Child::pump`](super::Child::pump) return.
    pub fn wake(&self) {
        let mut state = lock(&self.0);
        match state.bell.upgrade() {
            Some(bell) => bell.ring(),
            None => state.woken_early = true,
        }
    }

    /// Asks the work to end, and wakes it to see that.
    pub fn stop(&self) {
        lock(&self.0).stopped = true;
        self.wake();
    }

    pub fn is_stopped(&self) -> bool {
        lock(&self.0).stopped
    }

    pub(super) fn attach(&self, bell: &Arc<Bell>) {
        let mut state = lock(&self.0);
        state.bell = Arc::downgrade(bell);
        if state.woken_early || state.stopped {
            bell.ring();
        }
    }
}
