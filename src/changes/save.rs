//! Making sure that what a turn could overwrite can be had again: from git where that is exact, and else from a copy.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{fs, io};

use super::content::ObjectId;
use super::quote::naming;
use super::site::Site;
use super::snapshot::{File, Saved, Snapshot, Status};
use super::store::{self, MAX_FILE_GIB, MAX_FILES, MAX_TOTAL_GIB, Original};
use super::tracked::Committed;
use super::walk::Kind;
use super::warning::Warning;
use super::work_tree::{Conversion, WorkTree};
use crate::fs::is_absent;
use crate::git::{Git, Stop, heed};
use crate::parallel;

/// Of the other files that the turn cannot write, the newest are hashed, up to these totals.
const MAX_FILES_HASHED: usize = 2000;
const MAX_BYTES_HASHED: u64 = 16 << 20;

/// A file whose [`Saved`] is still to be settled.
struct Pending<'a> {
    folder: &'a Path,
    file: &'a mut File,
    tree: &'a WorkTree,
}

impl Pending<'_> {
    fn path(&self) -> PathBuf {
        self.folder.join(&self.file.name)
    }

    fn hash(&self, site: &Site, stop: Stop) -> Option<ObjectId> {
        heed(stop).ok()?;
        ObjectId::of_file(self.tree.settings.format, &site.walk.root.join(self.path()), &self.file.stamp, stop).ok()
    }
}

/// Sets each file's [`Saved`]. `checkpoint` holds the copies of `previous`, and those that are still right are kept.
pub fn save(
    site: &Site,
    snapshot: &mut Snapshot,
    previous: &Snapshot,
    checkpoint: &Path,
    warnings: &mut Vec<Warning>,
    stop: Stop,
) -> io::Result<()> {
    let reused = reuse(snapshot, previous, checkpoint)?;
    let has_attributes = snapshot.folders.values().any(|folder| folder.file(".gitattributes".as_ref()).is_some());
    let mut by_tree: BTreeMap<usize, Vec<Pending>> = BTreeMap::new();
    for (path, folder) in &mut snapshot.folders {
        let tree = &snapshot.trees[folder.tree];
        let unsettled = folder.files.iter_mut().filter(|file| file.saved == Saved::Nothing && is_worth_saving(file));
        by_tree.entry(folder.tree).or_default().extend(unsettled.map(|file| Pending { folder: path, file, tree }));
    }
    let mut pending = Vec::new();
    for (tree, mut files) in by_tree {
        let tree = &snapshot.trees[tree];
        if let Some(git) = &site.git
            && find_exact_blobs(git, tree, &mut files, has_attributes, stop).is_err()
        {
            // Without git's word, each file is hashed below.
            heed(stop)?;
        }
        pending.extend(files.into_iter().filter(|pending| pending.file.saved == Saved::Nothing));
    }

    let (mut committed, others): (Vec<_>, Vec<_>) =
        pending.into_iter().partition(|pending| pending.file.committed != Committed::Nothing);
    hash(site, &mut committed, stop)?;
    let not_in_git = committed.into_iter().chain(others).filter(|it| !matches!(it.file.saved, Saved::InGit(_)));
    let (exposed, mut safe): (Vec<_>, Vec<_>) = not_in_git.partition(|pending| site.may_write(&pending.path()));
    copy(site, exposed, reused, checkpoint, warnings, stop)?;

    safe.retain(|pending| pending.file.saved == Saved::Nothing && !pending.file.status.is_ignored());
    safe.sort_unstable_by_key(|pending| Reverse(pending.file.stamp.modified));
    let mut budget = Budget { files: MAX_FILES_HASHED, bytes: MAX_BYTES_HASHED };
    safe.retain(|pending| budget.spend(pending.file.stamp.size));
    hash(site, &mut safe, stop)
}

fn is_worth_saving(file: &File) -> bool {
    file.status != Status::BuildOutput && file.stamp.kind != Kind::Special
}

struct Budget {
    files: usize,
    bytes: u64,
}

impl Budget {
    fn spend(&mut self, size: u64) -> bool {
        let (Some(files), Some(bytes)) = (self.files.checked_sub(1), self.bytes.checked_sub(size)) else {
            return false;
        };
        *self = Self { files, bytes };
        true
    }
}

/// Carries over what is known of the files that nothing has touched, and removes the other copies.
/// Gives what is left of the limits.
fn reuse(snapshot: &mut Snapshot, previous: &Snapshot, checkpoint: &Path) -> io::Result<Budget> {
    let mut budget = Budget { files: MAX_FILES, bytes: MAX_TOTAL_GIB << 30 };
    for (path, earlier) in &previous.folders {
        let mut kept = HashSet::new();
        for file in snapshot.folders.get_mut(path).into_iter().flat_map(|folder| &mut folder.files) {
            let is_same =
                |old: &&File| (old.stamp, old.status, old.committed) == (file.stamp, file.status, file.committed);
            let Some(old) = earlier.file(&file.name).filter(is_same) else { continue };
            if old.saved == Saved::Copy {
                // A person may have cleared the store since.
                let copy = fs::symlink_metadata(checkpoint.join(path).join(&file.name));
                if !(copy.is_ok_and(|copy| copy.len() == file.stamp.size) && budget.spend(file.stamp.size)) {
                    continue;
                }
                kept.insert(&old.name);
            }
            (file.saved, file.conversion) = (old.saved, old.conversion);
        }
        for old in earlier.files.iter().filter(|old| old.saved == Saved::Copy && !kept.contains(&old.name)) {
            store::remove_copy(checkpoint, &path.join(&old.name))?;
        }
    }
    Ok(budget)
}

/// Settles, without reading them, the unchanged files that are byte for byte their blobs.
fn find_exact_blobs(
    git: &Git,
    tree: &WorkTree,
    files: &mut [Pending],
    has_attributes: bool,
    stop: Stop,
) -> io::Result<()> {
    let mut tracked: Vec<_> = files.iter_mut().filter(|pending| pending.file.status == Status::Tracked).collect();
    let mut sizes = Vec::new();
    if tree.may_convert(has_attributes) {
        let paths: Vec<_> = tracked.iter().map(|pending| pending.path()).collect();
        let blobs: Vec<_> = tracked.iter().filter_map(|pending| unchanged_blob(pending.file)).collect();
        // Only some of the sizes may be needed, but waiting to learn which takes longer than asking for all.
        let (conversions, measured) =
            parallel::join(|| tree.conversions(git, &paths, stop), || tree.blob_sizes(git, &blobs, stop));
        for (pending, conversion) in tracked.iter_mut().zip(conversions?) {
            pending.file.conversion = conversion;
        }
        sizes = measured?;
    }
    let mut sizes = sizes.into_iter();
    for Pending { file, .. } in tracked {
        let Some(blob) = unchanged_blob(file) else { continue };
        let has_same_size = sizes.next().flatten() == Some(file.stamp.size);
        let is_exact = match file.conversion {
            Conversion::None => true,
            Conversion::LineEndings => has_same_size,
            Conversion::Filter => false,
        };
        if is_exact {
            file.saved = Saved::InGit(blob);
        }
    }
    Ok(())
}

fn unchanged_blob(file: &File) -> Option<ObjectId> {
    match file.committed {
        Committed::Unchanged(blob) => Some(blob),
        _ => None,
    }
}

fn hash(site: &Site, files: &mut [Pending], stop: Stop) -> io::Result<()> {
    let hashes = parallel::map(files, |pending| pending.hash(site, stop));
    for (Pending { file, .. }, hash) in files.iter_mut().zip(hashes) {
        file.saved = match (hash, file.committed) {
            (Some(hash), Committed::Unchanged(blob) | Committed::Unverified(blob)) if hash == blob => {
                Saved::InGit(blob)
            }
            (Some(hash), _) => Saved::HashOnly(hash),
            (None, _) => Saved::Nothing,
        };
    }
    heed(stop)
}

fn copy(
    site: &Site,
    mut files: Vec<Pending>,
    mut budget: Budget,
    checkpoint: &Path,
    warnings: &mut Vec<Warning>,
    stop: Stop,
) -> io::Result<()> {
    // Past the limits, what is left out is ignored and large.
    files.sort_by_key(|pending| (pending.file.status.is_ignored(), pending.file.stamp.size));
    let (mut files, too_large): (Vec<_>, Vec<_>) = (files.into_iter())
        .partition(|pending| pending.file.stamp.size <= MAX_FILE_GIB << 30 && budget.spend(pending.file.stamp.size));
    if !too_large.is_empty() {
        warnings.push(Warning::TooLarge(too_large.iter().rev().map(Pending::path).collect()));
    }

    // Only a failure to write is fatal. It ends the other copies too, as the disk is most likely full.
    let failure = OnceLock::new();
    let outcomes = parallel::map(&files, |pending| {
        heed(&|| failure.get().is_some() || stop())?;
        let path = pending.path();
        let original = Original::open(&site.walk.root.join(&path), &pending.file.stamp)?;
        if let Err(error) = original.copy_to(&checkpoint.join(&path), stop) {
            failure.set(naming(&checkpoint.join(path), &error)).ok();
        }
        io::Result::Ok(())
    });
    heed(stop)?;
    if let Some(error) = failure.into_inner() {
        return Err(error);
    }
    let mut unreadable = Vec::new();
    for (pending, outcome) in files.iter_mut().zip(outcomes) {
        match outcome {
            Ok(()) => pending.file.saved = Saved::Copy,
            Err(error) if is_absent(&error) => {}
            Err(_) => unreadable.push(pending.path()),
        }
    }
    if !unreadable.is_empty() {
        warnings.push(Warning::NotCopied(unreadable));
    }
    Ok(())
}
