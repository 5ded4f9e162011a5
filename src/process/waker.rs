//! Interrupting a wait from another thread.

use std::sync::{Arc, Mutex, Weak};

use super::lock;
use super::os::WakeFd;

/// Lets other threads interrupt the one that is waiting on a child. It holds no descriptor, so it may outlive the call.
#[derive(Clone, Default)]
pub struct Waker(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    wake_fd: Weak<WakeFd>,
    woken_early: bool,
    stopped: bool,
}

impl Waker {
    /// Makes the current or next [`Child::pump`](super::Child::pump) return.
    pub fn wake(&self) {
        let mut state = lock(&self.0);
        match state.wake_fd.upgrade() {
            Some(wake_fd) => wake_fd.notify(),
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

    pub(super) fn attach(&self, wake_fd: &Arc<WakeFd>) {
        let mut state = lock(&self.0);
        state.wake_fd = Arc::downgrade(wake_fd);
        if state.woken_early || state.stopped {
            wake_fd.notify();
        }
    }
}
