//! Empty folders that sandboxing a run puts in the work folder, and their removal.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::harness::invalid;

/// Codex makes these in each writable folder to mount them read-only, and leaves them if it ends during a command.
const MOUNT_POINTS: [&str; 4] = [".agents", ".aws", ".codex", ".git"];

/// Removes, when dropped, those of the run's folders that are still empty.
#[derive(Default)]
pub struct Leftovers {
    folders: BTreeSet<PathBuf>,
    /// Holds a shared lock, so that no run removes a folder from under another's sandbox.
    cwd: Option<File>,
}

impl Leftovers {
    /// Makes the `writable` folders, since the sandbox can only open up what exists.
    pub fn prepare(cwd: &Path, writable: &[PathBuf]) -> Result<Self> {
        let cwd = File::open(cwd).ok().filter(|cwd| !writable.is_empty() && cwd.try_lock_shared().is_ok());
        let mut leftovers = Self { folders: BTreeSet::new(), cwd };
        for folder in writable {
            let candidates = folder.ancestors().map(Path::to_owned).chain(MOUNT_POINTS.map(|name| folder.join(name)));
            leftovers.folders.extend(candidates.filter(|path| !path.exists()));
            fs::create_dir_all(folder)
                .map_err(|error| invalid("options.writeScope", format!("cannot create {folder:?}: {error}")))?;
        }
        Ok(leftovers)
    }
}

impl Drop for Leftovers {
    fn drop(&mut self) {
        if self.cwd.as_ref().is_some_and(|cwd| cwd.try_lock().is_err()) {
            return;
        }
        for folder in self.folders.iter().rev() {
            // Fails, as it should, if the run put anything there.
            let _ = fs::remove_dir(folder);
        }
    }
}
