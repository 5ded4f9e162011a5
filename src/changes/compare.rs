//! What differs from the snapshot. Stamps tell that, so nothing that the turn did to `.git` can hide a change.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::content::{self, ObjectId};
use super::ignores::{self, Candidate, GITIGNORE};
use super::scratch::Scratch;
use super::site::Site;
use super::snapshot::{File, Saved, Snapshot, Status};
use super::walk::{Access, Kind, Listings, Stamp};
use super::warning::Warning;
use crate::git::{Stop, heed};
use crate::parallel;

/// The files that changed during a turn, as sorted paths relative to `cwd`.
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

/// A file's stamps before and after the turn.
pub type Sides = [Option<Stamp>; 2];

/// A path whose stamp differs.
pub struct Change {
    pub path: PathBuf,
    pub before: Option<File>,
    pub after: Option<Stamp>,
    /// As it was before the turn. A new file has its folder's, unless it lies outside the scope.
    pub status: Status,
    /// A position in [`Snapshot::trees`].
    pub tree: usize,
    /// Whether it is still a file, or still a link, with the same bytes.
    pub has_same_content: bool,
    /// Whether the run could have made this change. If not, a person did.
    pub is_by_run: bool,
}

impl Change {
    /// The stamps before and after, as git sees them. `None` if it sees no change.
    pub fn visible(&self) -> Option<Sides> {
        let sides = [self.before.as_ref().map(|file| file.stamp), self.after];
        match sides.map(|stamp| stamp.filter(|stamp| stamp.kind != Kind::Special)) {
            [None, None] => None,
            [Some(before), Some(after)] if self.has_same_content && before.kind == after.kind => None,
            sides => Some(sides),
        }
    }
}

/// A folder that was made, removed or given other permissions.
pub struct FolderChange {
    pub path: PathBuf,
    pub before: Option<Access>,
    pub after: Option<Access>,
    pub has_git: bool,
}

/// All that differs after a turn. Its paths are sorted, and relative to the work folder.
pub struct Diff<'a> {
    pub(super) site: &'a Site,
    pub(super) snapshot: &'a Snapshot,
    /// The folder with the copies.
    pub(super) checkpoint: &'a Path,
    pub(super) files: Vec<Change>,
    /// Only those that the run could have changed.
    pub(super) folders: Vec<FolderChange>,
    /// Folders that can no longer be listed. What happened in them is not known.
    pub(super) unreadable: Vec<PathBuf>,
    pub warnings: Vec<Warning>,
}

impl<'a> Diff<'a> {
    pub(super) fn new(
        site: &'a Site,
        snapshot: &'a Snapshot,
        checkpoint: &'a Path,
        could_write: &dyn Fn(&Path) -> bool,
        stop: Stop,
    ) -> io::Result<Self> {
        let mut diff = Self {
            site,
            snapshot,
            checkpoint,
            files: Vec::new(),
            folders: Vec::new(),
            unreadable: Vec::new(),
            warnings: Vec::new(),
        };
        let mut listings = site.walk.list_all(|folder| !snapshot.skipped.contains(folder), stop)?;
        listings.retain(|folder, _| !snapshot.skipped.contains(folder));
        diff.collect(listings);

        diff.files.sort_unstable_by(|one, other| one.path.cmp(&other.path));
        for change in &mut diff.files {
            change.is_by_run = could_write(&change.path);
        }

        let sameness = parallel::map(&diff.files, |change| diff.has_same_content(change, stop));
        diff.files.iter_mut().zip(sameness).for_each(|(change, is_same)| change.has_same_content = is_same);
        diff.mark_ignored_outside_scope(stop)?;

        // A folder may also have been made, or removed, on the way to a file that the run could write.
        let files_by_run = diff.files.iter().filter(|change| change.is_by_run);
        let on_the_way: HashSet<_> = files_by_run.flat_map(|change| change.path.ancestors().skip(1)).collect();
        diff.folders.retain(|FolderChange { path, before, after, .. }| {
            could_write(path) || (before.is_some() != after.is_some() && on_the_way.contains(path.as_path()))
        });
        diff.folders.sort_unstable_by(|one, other| one.path.cmp(&other.path));
        heed(stop)?;
        Ok(diff)
    }

    fn collect(&mut self, listings: Listings) {
        let snapshot = self.snapshot;
        self.unreadable =
            listings.iter().filter(|(_, listing)| listing.is_err()).map(|(path, _)| path.clone()).collect();
        for (path, folder) in &snapshot.folders {
            if !listings.contains_key(path) && !self.is_unknown(path) {
                self.folders.push(FolderChange {
                    path: path.clone(),
                    before: Some(folder.access),
                    after: None,
                    has_git: false,
                });
                folder.files.iter().for_each(|file| self.add(path.join(&file.name), Some(file), None));
            }
        }
        for (path, listing) in listings {
            let listing = match listing {
                Ok(listing) => listing,
                Err(error) => {
                    self.warnings.push(Warning::Unreadable(path, error));
                    continue;
                }
            };
            let earlier = snapshot.folders.get(&path);
            let mut old_files = earlier.into_iter().flat_map(|folder| &folder.files).peekable();
            for (name, stamp) in &listing.files {
                while let Some(gone) = old_files.next_if(|old| old.name < *name) {
                    self.add(path.join(&gone.name), Some(gone), None);
                }
                let old = old_files.next_if(|old| old.name == *name);
                if old.is_none_or(|old| old.stamp != *stamp) {
                    self.add(path.join(name), old, Some(*stamp));
                }
            }
            old_files.for_each(|gone| self.add(path.join(&gone.name), Some(gone), None));
            let before = earlier.map(|folder| folder.access);
            if before.is_none_or(|before| before.permissions != listing.access.permissions) {
                self.folders.push(FolderChange { path, before, after: Some(listing.access), has_git: listing.has_git });
            }
        }
    }

    fn add(&mut self, path: PathBuf, before: Option<&File>, after: Option<Stamp>) {
        let above = self.snapshot.folder_above(&path).map(|(_, folder)| (folder.tree, folder.status));
        let (tree, inherited) = above.unwrap_or((0, Status::Untracked));
        let status = match before {
            Some(file) => file.status,
            None if self.snapshot.trees[tree].tracked.has(&path) => Status::Tracked,
            None => inherited,
        };
        let before = before.cloned();
        self.files.push(Change { path, before, after, status, tree, has_same_content: false, is_by_run: false });
    }

    /// Whether `path` lies in a folder that can no longer be listed.
    fn is_unknown(&self, path: &Path) -> bool {
        self.unreadable.iter().any(|folder| path.starts_with(folder))
    }

    /// A file that cannot be compared counts as changed.
    fn has_same_content(&self, change: &Change, stop: Stop) -> bool {
        let (Some(before), Some(after)) = (&change.before, &change.after) else { return false };
        if before.stamp.size != after.size || (before.stamp.kind == Kind::Link) != (after.kind == Kind::Link) || stop()
        {
            return false;
        }
        let path = self.site.walk.root.join(&change.path);
        match before.saved {
            Saved::InGit(known) | Saved::HashOnly(known) => {
                let format = self.snapshot.trees[change.tree].settings.format;
                ObjectId::of_file(format, &path, after, stop).is_ok_and(|hash| hash == known)
            }
            Saved::Copy => {
                content::are_same(&path, &self.checkpoint.join(&change.path), after.kind, stop).is_ok_and(|same| same)
            }
            Saved::Nothing => false,
        }
    }

    /// Old folders keep the rules they had, so that editing a `.gitignore` hides nothing. A new one may bring its own,
    /// as `.pytest_cache` does.
    fn mark_ignored_outside_scope(&mut self, stop: Stop) -> io::Result<()> {
        let Self { site, snapshot, .. } = *self;
        let is_open = |change: &Change| {
            change.before.is_none() && change.status == Status::Untracked && !site.scope.contains(&change.path)
        };
        let open = self.files.iter().filter(|change| is_open(change));
        let candidates = open.map(|change| (change.tree, Candidate::file(change.path.clone()))).collect();
        let new_files: HashSet<_> = self
            .folders
            .iter()
            .filter(|it| it.before.is_none())
            .map(|it| site.walk.root.join(&it.path).join(GITIGNORE))
            .collect();
        let rules_in = |file: &Path| {
            if new_files.contains(file) { ignores::read_rules(file) } else { snapshot.rules.get(file).cloned() }
        };
        match ignores::ignored(site, &snapshot.trees, candidates, rules_in, stop) {
            Ok(ignored) => {
                let changes = self.files.iter_mut().filter(|change| ignored.contains(&change.path));
                changes.for_each(|change| change.status = Status::Ignored);
            }
            Err(error) => {
                heed(stop)?;
                self.warnings.push(Warning::IgnoresUnknown(error));
            }
        }
        Ok(())
    }

    /// The changes that count, each with its visible stamps and whether it lies in the scope.
    fn counted(&self) -> impl Iterator<Item = (&Change, Sides, bool)> {
        self.files.iter().filter_map(|change| {
            let is_in_scope = self.site.scope.contains(&change.path);
            (is_in_scope || !change.status.is_ignored()).then_some((change, change.visible()?, is_in_scope))
        })
    }

    pub fn changes(&self) -> Changes {
        let mut changes = Changes::default();
        for (change, sides, is_in_scope) in self.counted() {
            let path = change.path.to_string_lossy().into_owned();
            if !is_in_scope {
                changes.outside_scope.push(path.clone());
            }
            match sides {
                [None, _] => changes.created.push(path),
                [_, None] => changes.deleted.push(path),
                _ => changes.updated.push(path),
            }
        }
        for list in [&mut changes.created, &mut changes.updated, &mut changes.deleted, &mut changes.outside_scope] {
            list.sort_unstable();
        }
        changes
    }

    /// How many of the changes outside the scope the run could have made.
    pub fn count_outside_scope_by_run(&self) -> usize {
        self.counted().filter(|(change, _, is_in_scope)| change.is_by_run && !is_in_scope).count()
    }

    /// The files that were changed or deleted, in the scope or by the run, and whose earlier content only the checkpoint has.
    pub fn overwritten(&self) -> Vec<PathBuf> {
        let is_covered = |change: &Change| change.is_by_run || self.site.scope.contains(&change.path);
        let changed = self.files.iter().filter(|change| !change.has_same_content && is_covered(change));
        let copied = changed.filter(|change| change.before.as_ref().is_some_and(|file| file.saved == Saved::Copy));
        let mut paths: Vec<_> = copied.map(|change| change.path.clone()).collect();
        for (path, folder) in self.snapshot.folders.iter().filter(|(path, _)| self.is_unknown(path)) {
            paths
                .extend(folder.files.iter().filter(|file| file.saved == Saved::Copy).map(|file| path.join(&file.name)));
        }
        paths
    }

    /// Those of `candidates` that git ignores by the rules as they are now.
    pub(super) fn ignored_now(&self, candidates: Vec<(usize, Candidate)>, stop: Stop) -> io::Result<HashSet<PathBuf>> {
        ignores::ignored(self.site, &self.snapshot.trees, candidates, ignores::read_rules, stop)
    }

    /// Reads blobs, each from the repository at its position in [`Snapshot::trees`]. One that is lost is left out.
    pub(super) fn read_blobs(
        &self,
        wanted: impl Iterator<Item = (usize, ObjectId)>,
        stop: Stop,
    ) -> io::Result<HashMap<ObjectId, Vec<u8>>> {
        let mut by_tree: HashMap<usize, Vec<ObjectId>> = HashMap::new();
        wanted.for_each(|(tree, blob)| by_tree.entry(tree).or_default().push(blob));
        let mut blobs = HashMap::new();
        for (tree, ids) in by_tree {
            let tree = &self.snapshot.trees[tree];
            let (Some(git), Some(repository)) = (&self.site.git, &tree.repository) else { continue };
            let scratch = Scratch::create(git, &self.site.places, tree.settings.format)?;
            blobs.extend(scratch.read_blobs(&repository.common_folder.join("objects"), &ids, stop)?);
        }
        Ok(blobs)
    }
}

/// The bytes that a file had, from the blob that was taken to be the same.
///
/// Their sizes differ if the file was checked out under an `autocrlf` that is no longer set. Git does not notice that
/// until the file is touched. If a carriage return on every line makes up the difference, that is what the file had.
pub fn checked_out(blob: Option<&Vec<u8>>, stamp: &Stamp) -> io::Result<Vec<u8>> {
    let blob = blob.ok_or_else(|| io::Error::other("git no longer has its content"))?;
    if blob.len() as u64 == stamp.size {
        return Ok(blob.clone());
    }
    let with_returns = blob.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]);
    if with_returns.len() as u64 == stamp.size {
        return Ok(with_returns);
    }
    Err(io::Error::other("git has it only in another form"))
}
