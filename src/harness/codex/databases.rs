//! Codex's empty databases, kept from one session's home for the next.
//!
//! Creating them is half of Codex's start-up. The copy is made when Codex has just started, before it is given a key or
//! any text, and is kept only in this process's memory.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use crate::fs::read_capped;

/// Each is well under 1 MiB in Codex 0.177.
const MAX_FILE_MIB: u64 = 4;

type Files = Vec<(OsString, Vec<u8>)>;

/// With the program that made them.
static KEPT: Mutex<Option<(PathBuf, Arc<Files>)>> = Mutex::new(None);

fn kept() -> MutexGuard<'static, Option<(PathBuf, Arc<Files>)>> {
    KEPT.lock().unwrap_or_else(PoisonError::into_inner)
}

fn kept_for(program: &Path) -> Option<Arc<Files>> {
    kept().as_ref().filter(|(maker, _)| maker == program).map(|(_, files)| Arc::clone(files))
}

/// Puts them in a new home, if `program` has made any. If it was upgraded since, it migrates them as it would a user's.
pub fn seed(program: &Path, home: &Path) -> io::Result<()> {
    kept_for(program)
        .iter()
        .flat_map(|files| files.iter())
        .try_for_each(|(name, bytes)| fs::write(home.join(name), bytes))
}

pub fn keep(program: &Path, home: &Path) {
    if kept_for(program).is_some() {
        return;
    }
    // Codex is running, so only what two readings agree on is known to be whole. A later session can try again.
    if let (Ok(first), Ok(second)) = (read(home), read(home))
        && first == second
    {
        *kept() = Some((program.to_owned(), Arc::new(first)));
    }
}

/// For when Codex did not start, in case they were the cause.
pub fn forget() {
    *kept() = None;
}

/// SQLite rebuilds a `-shm` file from the log beside it.
fn read(home: &Path) -> io::Result<Files> {
    let mut files = Vec::new();
    for entry in home.read_dir()? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "sqlite" || extension == "sqlite-wal") {
            files.push((path.file_name().unwrap_or_default().to_owned(), read_capped(&path, MAX_FILE_MIB)?));
        }
    }
    files.sort();
    Ok(files)
}
