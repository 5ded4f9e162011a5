//! Which files a run changed, from a look at the work folder before it and another after.
//!
//! Git is never started: a repository's configuration can make it run any program.

mod content;
mod git_index;
mod ignores;
mod walk;

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, SystemTime};

use serde::Serialize;

use crate::policy::{Policy, paths};
use content::Digest;
use git_index::Index;
use ignores::Repository;
use walk::{Folders, Stamp, Walk};

/// Asked often, from several threads. Work ends as soon as it says true.
pub type Stop<'a> = &'a (dyn Fn() -> bool + Sync);

/// Files that git has no digest for are read before the run, up to these totals.
const MAX_FILES_READ: usize = 2000;
const MAX_BYTES_READ: u64 = 16 << 20;

/// The files that changed during a run, as sorted paths relative to `cwd`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Changes {
    /// Files that did not exist before.
    pub created: Vec<String>,
    /// Files whose content, kind or executable bit changed.
    pub updated: Vec<String>,
    /// Files that no longer exist.
    pub deleted: Vec<String>,
    /// Those of the other three lists that lie outside the write scope.
    pub outside_scope: Vec<String>,
}

/// The work folder before a run.
pub struct Snapshot {
    walk: Walk,
    folders: Folders,
    digests: HashMap<PathBuf, Digest>,
}

impl Snapshot {
    /// Blocks while it looks. `exclude` holds files and folders that never count. `None` if it was stopped.
    pub fn take(policy: &Policy, exclude: &[PathBuf], stop: Stop) -> Option<Self> {
        let root = policy.cwd();
        let relative = |path: &PathBuf| Some(paths::resolve(root, path)?.strip_prefix(root).ok()?.to_owned());
        let repository = Repository::around(root);
        let walk = Walk {
            root: root.to_owned(),
            scope: policy.scope().clone(),
            excluded: exclude.iter().filter_map(relative).collect(),
            index: repository.as_ref().and_then(|repository| Index::read(repository, root)).unwrap_or_default(),
            inherited: ignores::inherited(repository.as_ref(), root),
        };
        let folders = walk.run(&Folders::new(), stop)?;
        let mut snapshot = Self { walk, folders, digests: HashMap::new() };
        snapshot.read_untracked(stop)?;
        snapshot.outwait_timestamps(stop)?;
        Some(snapshot)
    }

    /// Blocks while it looks again. `None` if it was stopped.
    pub fn changes(&self, stop: Stop) -> Option<Changes> {
        let now = self.walk.run(&self.folders, stop)?;
        let mut changes = Changes::default();
        let mut note = |list: fn(&mut Changes) -> &mut Vec<String>, path: PathBuf| {
            let text = path.to_string_lossy().into_owned();
            if !self.walk.scope.contains(&path) {
                changes.outside_scope.push(text.clone());
            }
            list(&mut changes).push(text);
        };
        for folder in now.keys().chain(self.folders.keys().filter(|folder| !now.contains_key(*folder))) {
            let (before, after) = (files_in(&self.folders, folder), files_in(&now, folder));
            if before == after {
                continue;
            }
            for (name, stamp) in after {
                match stamp_of(before, name) {
                    None => note(|changes| &mut changes.created, folder.join(name)),
                    Some(old) if old == stamp || self.is_same(&folder.join(name), old, stamp, stop) => {}
                    Some(_) => note(|changes| &mut changes.updated, folder.join(name)),
                }
            }
            for (name, _) in before.iter().filter(|(name, _)| stamp_of(after, name).is_none()) {
                note(|changes| &mut changes.deleted, folder.join(name));
            }
        }
        for list in [&mut changes.created, &mut changes.updated, &mut changes.deleted, &mut changes.outside_scope] {
            list.sort_unstable();
        }
        (!stop()).then_some(changes)
    }

    /// Whether a file that was touched or rewritten still holds what it did.
    fn is_same(&self, path: &Path, old: &Stamp, new: &Stamp, stop: Stop) -> bool {
        let known = self.digests.get(path).or_else(|| self.walk.index.digest(path, old));
        (old.size, old.kind) == (new.size, new.kind)
            && known.is_some_and(|known| self.digest(path, new, stop) == Some(*known))
    }

    fn digest(&self, path: &Path, stamp: &Stamp, stop: Stop) -> Option<Digest> {
        content::digest(self.walk.index.hash, &self.walk.root.join(path), stamp, stop)
    }

    fn read_untracked(&mut self, stop: Stop) -> Option<()> {
        let mut unknown: Vec<_> = (self.folders.iter())
            .flat_map(|(path, folder)| folder.untracked.iter().map(move |&file| (path, &folder.files[file])))
            .collect();
        // The files that were changed last are the likeliest to be written again.
        unknown.sort_unstable_by_key(|(_, (_, stamp))| std::cmp::Reverse(stamp.modified));
        let mut bytes_left = MAX_BYTES_READ;
        for (folder, (name, stamp)) in unknown.into_iter().take(MAX_FILES_READ) {
            if let Some(left) = bytes_left.checked_sub(stamp.size) {
                bytes_left = left;
                let path = folder.join(name);
                self.digests.extend(self.digest(&path, stamp, stop).map(|sum| (path, sum)));
            }
        }
        (!stop()).then_some(())
    }

    /// File times move in steps: a kernel tick, or up to two seconds on old file systems. Once the step of the latest
    /// change is over, any further edit gives its file a new change time, which no program can set back.
    fn outwait_timestamps(&self, stop: Stop) -> Option<()> {
        const TICK: Duration = Duration::from_millis(20);
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let step_ends = self.folders.values().flat_map(|folder| &folder.files).filter_map(|(_, stamp)| {
            let changed = Duration::new(stamp.changed.0.try_into().ok()?, stamp.changed.1);
            let step = if stamp.changed.1 == 0 { Duration::from_secs(2) } else { TICK };
            (changed <= now + TICK).then(|| changed + step)
        });
        let mut left = step_ends.max().unwrap_or_default().saturating_sub(now);
        while !left.is_zero() && !stop() {
            thread::sleep(left.min(TICK));
            left = left.saturating_sub(TICK);
        }
        left.is_zero().then_some(())
    }
}

fn files_in<'a>(folders: &'a Folders, path: &Path) -> &'a [(OsString, Stamp)] {
    folders.get(path).map_or(&[], |folder| &folder.files)
}

fn stamp_of<'a>(files: &'a [(OsString, Stamp)], name: &OsString) -> Option<&'a Stamp> {
    files.binary_search_by(|(other, _)| other.cmp(name)).ok().map(|found| &files[found].1)
}
