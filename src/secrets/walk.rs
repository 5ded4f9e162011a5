//! Finds the paths with a secret's name. It lists folders and opens no file, and later lists only those that changed.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use indexmap::IndexMap;

use super::Findings;
use super::stamp::Stamp;
use crate::fs::is_absent;
use crate::git::{Stop, heed};
use crate::parallel;
use crate::policy::Policy;

/// Published packages hold no secrets of the user's, and the sample keys in their tests must stay readable.
pub const PACKAGE_FOLDERS: [&str; 2] = ["node_modules", "site-packages"];
const KERNEL_FOLDERS: [&str; 3] = ["/proc", "/sys", "/dev"];

const MAX_FOLDERS: usize = 500_000;
/// A quick search checks this many of the shallowest folders, and as many of the rest in turn.
const QUICK_FOLDERS: usize = 750;
/// One `stat` is too little work to hand to a thread.
const FOLDERS_PER_BATCH: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    Quick,
    Full,
}

pub struct Tree {
    /// Shallow folders come first.
    folders: IndexMap<PathBuf, Stamp>,
    unsearched: Vec<PathBuf>,
    /// Those of [`PACKAGE_FOLDERS`] that `denyRead` does not name.
    skipped_names: Vec<&'static str>,
    quick_searches: usize,
}

#[derive(Default)]
pub struct Found {
    pub secrets: Vec<PathBuf>,
    /// Folders that hold a `.git`.
    pub work_trees: Vec<PathBuf>,
}

#[derive(Default)]
struct Listing {
    stamp: Stamp,
    folders: Vec<PathBuf>,
    secrets: Vec<PathBuf>,
    is_work_tree: bool,
}

impl Tree {
    pub fn new(roots: Vec<PathBuf>, policy: &Policy) -> Self {
        let is_skipped = |name: &&str| !policy.secret_patterns().any(|pattern| pattern.contains(name));
        Self {
            folders: roots.into_iter().map(|root| (root, Stamp::Unknown)).collect(),
            unsearched: Vec::new(),
            skipped_names: PACKAGE_FOLDERS.into_iter().filter(is_skipped).collect(),
            quick_searches: 0,
        }
    }

    pub fn unsearched(&self) -> impl Iterator<Item = &Path> {
        self.unsearched.iter().map(PathBuf::as_path)
    }

    /// What is in the folders that are new or have changed.
    pub fn search(
        &mut self,
        policy: &Policy,
        effort: Effort,
        findings: &mut Findings,
        stop: Stop,
    ) -> io::Result<Found> {
        let mut found = Found::default();
        let due = self.due(effort);
        let mut level = self.changed(&due);
        // Stamps are kept only once the search has ended well, so that a later one misses nothing.
        let mut stamps = Vec::new();
        let mut listed: HashSet<usize> = level.iter().copied().collect();
        while !level.is_empty() {
            let listings = parallel::map(&level, |&index| self.list(self.path(index), policy, stop));
            heed(stop)?;
            let mut below = Vec::new();
            for (index, listing) in level.into_iter().zip(listings) {
                let path = self.path(index).to_owned();
                self.unsearched.retain(|unsearched| *unsearched != path);
                let listing = match listing {
                    Ok(listing) => listing,
                    Err(error) if is_absent(&error) => Listing { stamp: Stamp::at(&path), ..Listing::default() },
                    Err(error) => {
                        findings.tolerate(&path, error)?;
                        self.unsearched.push(path.clone());
                        Listing { stamp: Stamp::at(&path), ..Listing::default() }
                    }
                };
                stamps.push((index, listing.stamp));
                found.secrets.extend(listing.secrets);
                found.work_trees.extend(listing.is_work_tree.then_some(path));
                below.extend(listing.folders.into_iter().filter_map(|folder| self.add(folder, findings)));
            }
            below.retain(|&index| listed.insert(index));
            level = below;
        }
        stamps.into_iter().for_each(|(index, stamp)| self.folders[index] = stamp);
        Ok(found)
    }

    fn path(&self, index: usize) -> &Path {
        self.folders.get_index(index).expect("folders are never removed").0
    }

    /// The index of `folder`, if it has to be listed.
    fn add(&mut self, folder: PathBuf, findings: &mut Findings) -> Option<usize> {
        if self.folders.len() >= MAX_FOLDERS {
            findings.warn(format!("Only the first {MAX_FOLDERS} folders were searched for secrets."));
            return None;
        }
        let entry = self.folders.entry(folder);
        let index = entry.index();
        matches!(entry.or_default(), Stamp::Unknown | Stamp::Absent).then_some(index)
    }

    fn due(&mut self, effort: Effort) -> Vec<usize> {
        let count = self.folders.len();
        if effort == Effort::Full || count <= 2 * QUICK_FOLDERS {
            return (0..count).collect();
        }
        self.quick_searches += 1;
        let turn = self.quick_searches * QUICK_FOLDERS;
        let deep = (turn..turn + QUICK_FOLDERS).map(|index| QUICK_FOLDERS + index % (count - QUICK_FOLDERS));
        (0..QUICK_FOLDERS).chain(deep).collect()
    }

    fn changed(&self, indexes: &[usize]) -> Vec<usize> {
        let batches: Vec<_> = indexes.chunks(FOLDERS_PER_BATCH).collect();
        let has_changed = |index: &usize| !self.folders[*index].is_current(self.path(*index));
        parallel::map(&batches, |batch| batch.iter().copied().filter(has_changed).collect::<Vec<_>>()).concat()
    }

    fn list(&self, folder: &Path, policy: &Policy, stop: Stop) -> io::Result<Listing> {
        heed(stop)?;
        let mut listing = Listing { stamp: Stamp::of(&fs::metadata(folder)?), ..Listing::default() };
        let mut is_cache = false;
        let mut path = folder.to_owned();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let name = entry.file_name();
            path.push(&name);
            is_cache |= name == "CACHEDIR.TAG";
            if name == ".git" {
                listing.is_work_tree = true;
            } else if policy.is_secret(&path) {
                listing.secrets.push(path.clone());
            } else if crate::fs::if_present(entry.file_type())?.is_some_and(|kind| kind.is_dir())
                && !self.skips(&path, &name)
            {
                listing.folders.push(path.clone());
            }
            path.pop();
        }
        if is_cache && folder != policy.cwd() {
            listing.folders.clear();
        }
        Ok(listing)
    }

    fn skips(&self, folder: &Path, name: &OsStr) -> bool {
        self.skipped_names.iter().any(|skipped| name == *skipped)
            || KERNEL_FOLDERS.iter().any(|kernel| folder.as_os_str() == *kernel)
    }
}
