//! Starts, feeds, captures and ends programs. Knows nothing about agents.
//!
//! One blocking supervisor, [`Child`], serves every kind of call. Each call drives it on a thread of its own, so none
//! waits for another. It installs no signal handler, because libuv would replace it.
//!
//! Deadlines are `Instant`s. They run on while the host is stopped, as its children do, and they stand still while the
//! machine sleeps, as its children do.

mod binary;
mod child;
mod command;
mod exec;
mod exit;
mod guardian;
mod host;
mod members;
mod private_folder;
mod shortage;
mod spawn;
mod spawn_lock;
mod start_error;
mod streams;
mod table;
mod threads;
mod waker;

#[cfg_attr(target_os = "linux", path = "os/linux.rs")]
#[cfg_attr(target_os = "macos", path = "os/macos.rs")]
mod os;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use binary::check_binary;
pub use child::Child;
pub use command::{Command, KillScope};
pub use exec::{Exec, ExecFailure, ExecFault, ExecOutput, Timeout};
pub use exit::Exit;
pub use host::{HostProcess, Variables};
pub use private_folder::{PrivateFolder, remove_tree};
pub use shortage::{is_shortage, retry_during_shortage};
pub use start_error::{StartError, StartFailure};
pub use streams::MAX_OUTPUT_BYTES;
pub use threads::detach;
pub use waker::Waker;

/// Locks without regard to poison: one call's panic must not fail every later call.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
