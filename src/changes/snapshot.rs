//! The work folder before a turn: each file's stamp, and what git makes of it.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};
use std::{io, thread};

use super::content::ObjectId;
use super::ignores::{self, Candidate, GITIGNORE};
use super::site::Site;
use super::tracked::{self, Committed};
use super::walk::{Access, Listing, Listings, Stamp};
use super::warning::Warning;
use super::work_tree::{Conversion, WorkTree};
use crate::build_output::{self, is_build_output};
use crate::git::{Repository, Stop, heed};
use crate::parallel;

/// What git makes of a file. For a folder, what it makes of a new file there that no rule names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Tracked,
    Untracked,
    Ignored,
    /// Ignored, and in a folder that a build can make again.
    BuildOutput,
}

impl Status {
    pub fn is_ignored(self) -> bool {
        matches!(self, Self::Ignored | Self::BuildOutput)
    }
}

/// Where a file's content can be had from later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Saved {
    /// This committed blob has exactly its bytes.
    InGit(ObjectId),
    /// The checkpoint's folder has a copy.
    Copy,
    /// Nowhere, but the hash tells an edit from a touch.
    HashOnly(ObjectId),
    Nothing,
}

#[derive(Clone, Debug)]
pub struct File {
    pub name: OsString,
    pub stamp: Stamp,
    pub status: Status,
    pub committed: Committed,
    pub conversion: Conversion,
    pub saved: Saved,
}

pub struct Folder {
    pub access: Access,
    pub status: Status,
    /// A position in [`Snapshot::trees`].
    pub tree: usize,
    /// Sorted by name.
    pub files: Vec<File>,
}

impl Folder {
    pub fn file(&self, name: &OsStr) -> Option<&File> {
        self.files.binary_search_by(|file| file.name.as_os_str().cmp(name)).ok().map(|found| &self.files[found])
    }
}

/// Its paths are relative to the work folder.
#[derive(Default)]
pub struct Snapshot {
    /// The first covers the work folder itself.
    pub trees: Vec<WorkTree>,
    pub folders: HashMap<PathBuf, Folder>,
    /// Folders that are not looked into: ignored ones that the turn cannot write, and ones that cannot be read.
    pub skipped: HashSet<PathBuf>,
    /// Each file of ignore rules that is in force, by its absolute path.
    pub rules: HashMap<PathBuf, Vec<u8>>,
}

/// A folder that is about to be looked at.
struct Visit {
    path: PathBuf,
    status: Status,
    tree: usize,
}

impl Visit {
    fn matters(&self, site: &Site, trees: &[WorkTree]) -> bool {
        let tracked = &trees[self.tree].tracked;
        !self.status.is_ignored()
            || site.scope.reaches_into(&self.path)
            || (self.status == Status::Ignored && site.may_write_outside_scope(&self.path))
            || tracked.has_any_in(&self.path)
            || tracked.has(&self.path)
    }
}

impl Snapshot {
    pub fn take(site: &Site, warnings: &mut Vec<Warning>, stop: Stop) -> io::Result<Self> {
        let root = &site.walk.root;
        let repository = Repository::find(root)?;
        // The scope is listed whatever git says of it. The rest is listed for as long as there is nothing better to do.
        let has_answered = AtomicBool::new(false);
        let is_wanted = |folder: &Path| !has_answered.load(Ordering::Relaxed) || site.scope.reaches_into(folder);
        let (tree, listings) = parallel::join(
            || {
                let asked = ask(site, WorkTree::new(root, Path::new(""), repository.clone()), stop);
                has_answered.store(true, Ordering::Relaxed);
                asked
            },
            || site.walk.list_all(is_wanted, stop),
        );
        let (tree, warning) = tree?;
        warnings.extend(warning);

        let mut snapshot = Self::default();
        for above in root.ancestors().skip(1).take_while(|folder| folder.starts_with(&tree.top)) {
            snapshot.note_rules(above.join(GITIGNORE));
        }
        snapshot.add_tree(tree);
        snapshot.descend(site, listings?, warnings, stop)?;
        snapshot.outwait_timestamps(stop)?;
        Ok(snapshot)
    }

    /// Goes down level by level, since git's word on a folder decides whether to look into it.
    fn descend(
        &mut self,
        site: &Site,
        mut listings: Listings,
        warnings: &mut Vec<Warning>,
        stop: Stop,
    ) -> io::Result<()> {
        let mut level = vec![Visit { path: PathBuf::new(), status: Status::Untracked, tree: 0 }];
        while !level.is_empty() {
            let unlisted: Vec<_> = level
                .iter()
                .filter(|visit| !listings.contains_key(&visit.path))
                .map(|visit| visit.path.clone())
                .collect();
            listings.extend(site.walk.list_each(&unlisted, |_| true, stop)?);
            let (mut visited, mut below) = (Vec::new(), Vec::new());
            for visit in level {
                match listings.remove(&visit.path) {
                    None => {}
                    Some(Err(error)) => {
                        if visit.status != Status::BuildOutput {
                            warnings.push(Warning::Unreadable(visit.path.clone(), error));
                        }
                        self.skipped.insert(visit.path);
                    }
                    Some(Ok(listing)) => {
                        visited.push(visit.path.clone());
                        below.extend(self.add_folder(site, visit, listing, warnings, stop)?);
                    }
                }
            }
            self.mark_ignored(site, &visited, &mut below, stop)?;
            self.skipped
                .extend(below.extract_if(.., |visit| !visit.matters(site, &self.trees)).map(|visit| visit.path));
            level = below;
        }
        Ok(())
    }

    /// Gives the folders below it.
    fn add_folder(
        &mut self,
        site: &Site,
        Visit { path, mut status, mut tree }: Visit,
        listing: Listing,
        warnings: &mut Vec<Warning>,
        stop: Stop,
    ) -> io::Result<Vec<Visit>> {
        let absolute = site.walk.root.join(&path);
        let is_nested = listing.has_git && !path.as_os_str().is_empty();
        let may_be_repository = is_nested && (!status.is_ignored() || self.trees[tree].tracked.has(&path));
        // Like git, take a folder whose `.git` cannot be read for a plain one.
        if may_be_repository && let Ok(Some(repository)) = Repository::at(&absolute) {
            let (nested, warning) = ask(site, WorkTree::new(&site.walk.root, &path, Some(repository)), stop)?;
            warnings.extend(warning);
            (status, tree) = (Status::Untracked, self.trees.len());
            self.add_tree(nested);
        }
        let is_durable = self.has_durable_objects(site, tree);
        let entries = self.trees[tree].tracked.entries_in(&path);
        let file = |(name, stamp): (OsString, Stamp)| {
            let entry = tracked::find(entries, &name);
            File {
                status: if entry.is_some() { Status::Tracked } else { status },
                committed: entry.filter(|_| is_durable).map_or(Committed::Nothing, |entry| entry.committed(&stamp)),
                conversion: Conversion::None,
                saved: Saved::Nothing,
                name,
                stamp,
            }
        };
        let folder =
            Folder { access: listing.access, status, tree, files: listing.files.into_iter().map(file).collect() };
        if !status.is_ignored() && folder.file(GITIGNORE.as_ref()).is_some() {
            self.note_rules(absolute.join(GITIGNORE));
        }
        self.folders.insert(path, folder);
        Ok(listing.folders.into_iter().map(|path| Visit { path, status, tree }).collect())
    }

    /// A clone inside the work folder loses its objects to the same `rm -r` as its files. A submodule's are kept above.
    fn has_durable_objects(&self, site: &Site, tree: usize) -> bool {
        let common_folder = |tree: usize| self.trees[tree].repository.as_ref().map(|found| &found.common_folder);
        common_folder(tree).is_some_and(|folder| {
            !folder.starts_with(&site.walk.root) || common_folder(0).is_some_and(|outer| folder.starts_with(outer))
        })
    }

    fn add_tree(&mut self, tree: WorkTree) {
        tree.settings.exclude_files.iter().for_each(|file| self.note_rules(file.clone()));
        self.trees.push(tree);
    }

    fn note_rules(&mut self, file: PathBuf) {
        self.rules.extend(ignores::read_rules(&file).map(|rules| (file, rules)));
    }

    /// Asks git about the untracked files in the `visited` folders, and about the folders `below` them.
    fn mark_ignored(&mut self, site: &Site, visited: &[PathBuf], below: &mut [Visit], stop: Stop) -> io::Result<()> {
        let mut candidates = Vec::new();
        for path in visited {
            let folder = &self.folders[path];
            let files = folder.files.iter().filter(|file| file.status == Status::Untracked);
            candidates.extend(files.map(|file| (folder.tree, Candidate::file(path.join(&file.name)))));
        }
        // A folder with tracked files is looked into in any case, so a clean repository needs no question at all.
        let is_open = |visit: &&Visit| {
            !self.trees[visit.tree].tracked.has_any_in(&visit.path)
                || build_output::NAMES.iter().any(|name| visit.path.file_name() == Some(name.as_ref()))
        };
        let folders = below.iter().filter(|visit| visit.status == Status::Untracked).filter(is_open);
        candidates.extend(folders.map(|visit| (visit.tree, Candidate::folder(visit.path.clone()))));
        let ignored = ignores::ignored(site, &self.trees, candidates, |file| self.rules.get(file).cloned(), stop)?;

        for path in visited.iter().filter(|_| !ignored.is_empty()) {
            for file in self.folders.get_mut(path).into_iter().flat_map(|folder| &mut folder.files) {
                if file.status == Status::Untracked && ignored.contains(&path.join(&file.name)) {
                    file.status = Status::Ignored;
                }
            }
        }
        for visit in below {
            if ignored.contains(&visit.path) {
                visit.status = Status::Ignored;
            }
            // With no git to confirm it, a folder called `build` may hold someone's work.
            if visit.status == Status::Ignored
                && site.git.is_some()
                && is_build_output(&site.walk.root.join(&visit.path))
            {
                visit.status = Status::BuildOutput;
            }
        }
        Ok(())
    }

    /// File times move in steps: a kernel tick, or up to two seconds on old file systems. Once the step of the latest
    /// change is over, any further edit gives its file a new change time.
    fn outwait_timestamps(&self, stop: Stop) -> io::Result<()> {
        const TICK: Duration = Duration::from_millis(20);
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let changes = self.folders.values().flat_map(|folder| &folder.files).map(|file| file.stamp.changed);
        let step_ends = changes
            .filter(|changed| *changed <= now + TICK)
            .map(|changed| changed + if changed.subsec_nanos() == 0 { Duration::from_secs(2) } else { TICK });
        let mut left = step_ends.max().unwrap_or_default().saturating_sub(now);
        while !left.is_zero() {
            heed(stop)?;
            thread::sleep(left.min(TICK));
            left = left.saturating_sub(TICK);
        }
        Ok(())
    }

    /// The nearest folder above `path` that was looked into.
    pub fn folder_above<'a>(&self, path: &'a Path) -> Option<(&'a Path, &Folder)> {
        path.ancestors().skip(1).find_map(|above| Some((above, self.folders.get(above)?)))
    }
}

/// A repository that git cannot read is no reason to stop. Its files are copied as if they were untracked.
fn ask(site: &Site, mut tree: WorkTree, stop: Stop) -> io::Result<(WorkTree, Option<Warning>)> {
    let answer = match &site.git {
        _ if tree.repository.is_none() => Ok(()),
        Some(git) => tree.ask(git, &site.places, stop),
        None => Err(io::Error::other("git is not on PATH")),
    };
    heed(stop)?;
    let warning = answer.err().map(|error| Warning::GitFailed(tree.top.clone(), error));
    Ok((tree, warning))
}
