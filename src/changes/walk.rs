//! One look at every file that counts, on several threads.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, DirEntry, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use super::Stop;
use super::git_index::Index;
use super::ignores::Ignores;
use crate::policy::Scope;

const MAX_THREADS: usize = 8;

/// A thread is worth starting for this many folders.
const FOLDERS_PER_THREAD: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    Executable,
    Link,
    Special,
}

/// What the file system says of a file. Any write changes it.
#[derive(PartialEq, Eq)]
pub struct Stamp {
    pub kind: Kind,
    pub size: u64,
    pub modified: (i64, u32),
    pub changed: (i64, u32),
    inode: u64,
}

impl From<Metadata> for Stamp {
    fn from(file: Metadata) -> Self {
        let kind = match (file.is_file(), file.is_symlink()) {
            (true, _) if file.mode() & 0o100 == 0 => Kind::File,
            (true, _) => Kind::Executable,
            (_, true) => Kind::Link,
            _ => Kind::Special,
        };
        let (modified, changed) = ((file.mtime(), file.mtime_nsec() as u32), (file.ctime(), file.ctime_nsec() as u32));
        Self { kind, size: file.len(), modified, changed, inode: file.ino() }
    }
}

/// By path relative to the work folder.
pub type Folders = HashMap<PathBuf, Folder>;

pub struct Folder {
    /// Sorted by name.
    pub files: Vec<(OsString, Stamp)>,
    /// Positions in `files` of those that are not ignored and whose content git does not know.
    pub untracked: Vec<usize>,
    ignores: Ignores,
}

pub struct Walk {
    pub root: PathBuf,
    pub scope: Scope,
    pub excluded: Vec<PathBuf>,
    pub index: Index,
    pub inherited: Ignores,
}

struct Visit {
    path: PathBuf,
    inherited: Ignores,
    is_ignored: bool,
}

impl Walk {
    /// Folders that an `earlier` walk saw keep the ignore rules they had then, so that editing a `.gitignore` neither
    /// hides a change nor makes old files look new.
    pub fn run(&self, earlier: &Folders, stop: Stop) -> Option<Folders> {
        let cores = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let mut folders = Folders::new();
        let mut level = vec![Visit { path: PathBuf::new(), inherited: self.inherited.clone(), is_ignored: false }];
        while !level.is_empty() {
            let next = AtomicUsize::new(0);
            let work = || {
                let (mut found, mut below) = (Vec::new(), Vec::new());
                while let Some(visit) = level.get(next.fetch_add(1, Ordering::Relaxed)) {
                    found.push((visit.path.clone(), self.visit(visit, earlier, &mut below, stop)?));
                }
                Some((found, below))
            };
            let shares: Vec<_> = thread::scope(|threads| {
                let helpers: Vec<_> = (1..cores.min(level.len() / FOLDERS_PER_THREAD))
                    .filter_map(|_| thread::Builder::new().spawn_scoped(threads, work).ok())
                    .collect();
                [work()].into_iter().chain(helpers.into_iter().map(|helper| helper.join().ok()?)).collect()
            });
            level.clear();
            for share in shares {
                let (found, below) = share?;
                folders.extend(found);
                level.extend(below);
            }
        }
        Some(folders)
    }

    fn visit(&self, visit: &Visit, earlier: &Folders, below: &mut Vec<Visit>, stop: Stop) -> Option<Folder> {
        let absolute = self.root.join(&visit.path);
        let listing = fs::read_dir(&absolute).into_iter().flatten().map_while(Result::ok).take_while(|_| !stop());
        let mut entries: Vec<(OsString, DirEntry)> = listing.map(|entry| (entry.file_name(), entry)).collect();
        entries.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));

        let known = earlier.get(&visit.path);
        let mut ignores = known.map_or(&visit.inherited, |folder| &folder.ignores).clone();
        if known.is_none() && !visit.is_ignored && entries.iter().any(|(name, _)| name == ".gitignore") {
            ignores.add(&absolute, &absolute.join(".gitignore"));
        }

        let (mut files, mut untracked) = (Vec::with_capacity(entries.len()), Vec::new());
        for (name, entry) in entries.into_iter().take_while(|_| !stop()) {
            let path = visit.path.join(&name);
            if name == ".git" || self.excluded.iter().any(|excluded| excluded.as_os_str() == path.as_os_str()) {
                continue;
            }
            let matches_rule = |is_folder| visit.is_ignored || ignores.matches(&absolute.join(&name), is_folder);
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let is_ignored = matches_rule(true);
                if !is_ignored || self.counts_within(&path) {
                    below.push(Visit { path, inherited: ignores.clone(), is_ignored });
                }
                continue;
            }
            let is_ignored = !self.index.tracks(&path) && matches_rule(false);
            if is_ignored && !self.scope.contains(&path) {
                continue;
            }
            let Ok(stamp) = entry.metadata().map(Stamp::from) else { continue };
            if earlier.is_empty() && !is_ignored && self.index.digest(&path, &stamp).is_none() {
                untracked.push(files.len());
            }
            files.push((name, stamp));
        }
        (!stop()).then_some(Folder { files, untracked, ignores })
    }

    fn counts_within(&self, ignored_folder: &Path) -> bool {
        self.scope.reaches_into(ignored_folder) || self.index.tracks_any_in(ignored_folder)
    }
}
