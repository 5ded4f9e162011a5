//! One spawn at a time. Parallel spawns fight the JavaScript thread for the address-space lock, and on macOS, which
//! cannot make a pipe close-on-exec atomically, they would inherit each other's pipes.

use std::convert::Infallible;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::lock;

const RECHECK: Duration = Duration::from_millis(50);

static TAKEN: Mutex<bool> = Mutex::new(false);
static RELEASED: Condvar = Condvar::new();

/// Held while a child and its pipes are made. Unlike a mutex, a wait for it can be given up.
pub struct SpawnLock(());

impl SpawnLock {
    pub fn acquire() -> Self {
        let Ok(spawn_lock) = Self::acquire_if(|| Ok::<(), Infallible>(()));
        spawn_lock
    }

    /// Waits only while `still_wanted` allows, so a spawn that hangs on a dead disk costs no other call its deadline.
    pub fn acquire_if<E>(still_wanted: impl Fn() -> Result<(), E>) -> Result<Self, E> {
        let mut taken = lock(&TAKEN);
        while *taken {
            still_wanted()?;
            taken = RELEASED.wait_timeout(taken, RECHECK).unwrap_or_else(PoisonError::into_inner).0;
        }
        *taken = true;
        drop(taken);
        let spawn_lock = Self(());
        still_wanted().map(|()| spawn_lock)
    }
}

impl Drop for SpawnLock {
    fn drop(&mut self) {
        *lock(&TAKEN) = false;
        RELEASED.notify_one();
    }
}
