//! Empty folders that sandboxing a run puts in the work folder, and their removal.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::error::Result;
use crate::harness::invalid;
use crate::process::lock;

/// On Linux, Codex mounts these read-only in each writable folder. If they are missing it makes and removes them around
/// each command, which breaks the sandbox of another run in the same folder.
const MOUNT_POINTS: &[&str] = if cfg!(target_os = "linux") { &[".agents", ".aws", ".codex", ".git"] } else { &[] };

/// The folders that this process has made, by work folder, for the last run there to remove.
static MADE: Mutex<BTreeMap<PathBuf, BTreeSet<PathBuf>>> = Mutex::new(BTreeMap::new());

/// Removes, when dropped, those of the run's folders that are still empty.
#[derive(Default)]
pub struct Leftovers {
    cwd: Option<PathBuf>,
    /// A shared lock on `cwd`, so that no run removes a folder from under another's sandbox.
    in_use: Option<File>,
}

impl Leftovers {
    /// Makes the `writable` folders, since the sandbox can only open up what exists.
    pub fn prepare(cwd: &Path, writable: &[PathBuf]) -> Result<Self> {
        if writable.is_empty() {
            return Ok(Self::default());
        }
        // Declared before the guard, so that on a failure the guard is released first.
        let mut leftovers = Self { cwd: Some(cwd.to_owned()), in_use: None };
        let mut all_made = lock(&MADE);
        let made = all_made.entry(cwd.to_owned()).or_default();
        leftovers.in_use = File::open(cwd).ok().filter(|cwd| cwd.try_lock_shared().is_ok());
        for folder in writable {
            made.extend(folder.ancestors().filter(|path| !path.exists()).map(Path::to_owned));
            fs::create_dir_all(folder)
                .map_err(|error| invalid("options.writeScope", format!("cannot create {folder:?}: {error}")))?;
            made.extend(MOUNT_POINTS.iter().map(|name| folder.join(name)).filter(|path| fs::create_dir(path).is_ok()));
        }
        Ok(leftovers)
    }
}

impl Drop for Leftovers {
    fn drop(&mut self) {
        let Some(cwd) = &self.cwd else { return };
        let mut made = lock(&MADE);
        let in_use = self.in_use.take();
        if in_use.as_ref().is_some_and(|cwd| cwd.try_lock().is_err()) {
            return;
        }
        for folder in made.remove(cwd).unwrap_or_default().iter().rev() {
            // Fails, as it should, if the run put anything there.
            let _ = fs::remove_dir(folder);
        }
    }
}
