//! Putting back what a turn changed.
//!
//! Every write goes through a folder that was opened name by name without following links, so a link that the turn left
//! cannot lead a write out of the work folder. A file is replaced and never written into, as it may be a hard link.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use rustix::fs::{AtFlags, CWD, Mode, OFlags, mkdirat, openat, renameat, symlinkat, unlinkat};

use super::compare::{Change, Diff, FolderChange, checked_out};
use super::content::{self, ObjectId};
use super::ignores::Candidate;
use super::snapshot::{File, Saved, Status};
use super::store::{self, Original, Purpose};
use super::walk::{Access, Kind, Stamp};
use super::warning::Warning;
use crate::build_output::is_build_output;
use crate::fs::if_present;
use crate::git::{Stop, heed};

/// Blobs are read from git in batches of about this size.
const BATCH_BYTES: u64 = 64 << 20;

pub struct Reverted {
    /// Whether every file is back. If not, a warning names the others.
    pub is_complete: bool,
    /// Holds what was overwritten or removed.
    pub discarded: Option<PathBuf>,
}

impl Diff<'_> {
    /// Undoes what the run could have done. It goes on past a file that it cannot put back, and leaves that as it is.
    pub fn revert(&mut self, stop: Stop) -> Reverted {
        let mut revert = Revert { diff: self, discarded: None, failures: Vec::new(), stop };
        revert.run();
        let Revert { discarded, failures, .. } = revert;
        let is_complete = failures.is_empty() && self.unreadable.is_empty();
        let mut by_cause: IndexMap<String, Vec<PathBuf>> = IndexMap::new();
        for (path, error) in failures {
            by_cause.entry(error.to_string()).or_default().push(path);
        }
        self.warnings.extend(by_cause.into_iter().map(|(cause, paths)| Warning::NotReverted(paths, cause)));
        Reverted { is_complete, discarded }
    }
}

struct Revert<'a> {
    diff: &'a Diff<'a>,
    discarded: Option<PathBuf>,
    failures: Vec<(PathBuf, io::Error)>,
    stop: Stop<'a>,
}

impl<'a> Revert<'a> {
    fn run(&mut self) {
        let diff = self.diff;
        let rebuilt = self.rebuilt_output();
        let is_left = |path: &Path| path.ancestors().any(|folder| rebuilt.contains(folder));
        let files = diff.files.iter().filter(|change| change.is_by_run);
        let files: Vec<_> =
            files.filter(|change| change.status != Status::BuildOutput || !is_left(&change.path)).collect();
        let folders: Vec<_> = diff.folders.iter().filter(|folder| !is_left(&folder.path)).collect();

        // Nothing can be taken out of a folder that the turn made read-only.
        for folder in &folders {
            if let Some(access) = folder.after.filter(|access| *access != access.opened()) {
                self.attempt(&folder.path, |revert| revert.restore_folder(&folder.path, access.opened()));
            }
        }
        // First what is new, so that names are free and the disk has room.
        self.remove_files(&files);
        for folder in folders.iter().rev().filter(|folder| folder.before.is_none()) {
            self.attempt(&folder.path, |revert| revert.remove_folder(folder));
        }
        let old_folders = || folders.iter().filter_map(|folder| Some((&folder.path, folder.before?)));
        for (path, access) in old_folders() {
            self.attempt(path, |revert| revert.restore_folder(path, access.opened()));
        }
        self.restore_files(&files);
        for (path, access) in old_folders().rev().filter(|(_, access)| *access != access.opened()) {
            self.attempt(path, |revert| revert.restore_folder(path, access));
        }
    }

    fn attempt(&mut self, path: &Path, step: impl FnOnce(&mut Self) -> io::Result<()>) {
        if let Err(error) = heed(self.stop).and_then(|()| step(self)) {
            self.failures.push((path.to_owned(), error));
        }
    }

    /// The folders of build output in which an old file changed. They have no copies, and with only the new files gone
    /// they would be neither the old build nor the new one. So they are left as they are.
    fn rebuilt_output(&self) -> HashSet<&'a Path> {
        let snapshot = self.diff.snapshot;
        let is_output = |path: &&Path| snapshot.folders.get(*path).is_some_and(|it| it.status == Status::BuildOutput);
        let changed = self.diff.files.iter().filter(|it| it.status == Status::BuildOutput && it.before.is_some());
        changed.filter_map(|change| change.path.ancestors().filter(is_output).last()).collect()
    }

    /// The new folders that are build output. If git cannot tell, there are none, and their files are saved.
    fn new_output(&self) -> HashSet<PathBuf> {
        let Diff { site, snapshot, folders, .. } = self.diff;
        let named = folders.iter().filter(|it| it.before.is_none() && is_build_output(&site.walk.root.join(&it.path)));
        let candidate = |path: &PathBuf| Some((snapshot.folder_above(path)?.1.tree, Candidate::folder(path.clone())));
        let candidates = named.filter(|_| site.git.is_some()).filter_map(|folder| candidate(&folder.path)).collect();
        self.diff.ignored_now(candidates, self.stop).unwrap_or_default()
    }

    fn remove_files(&mut self, changes: &[&Change]) {
        let new_output = self.new_output();
        let identity = |stamp: &Stamp| (stamp.inode, stamp.size, stamp.modified);
        let unsaved = self.diff.files.iter().filter_map(|change| change.before.as_ref());
        let unsaved = unsaved.filter(|file| !is_saved(file) && file.status != Status::BuildOutput);
        let unsaved: HashSet<_> = unsaved.map(|file| identity(&file.stamp)).collect();
        for change in changes {
            let is_new = change.before.is_none() || matches!(change.visible(), Some([None, _]));
            let Some(after) = change.after.as_ref().filter(|_| is_new) else { continue };
            self.attempt(&change.path, |revert| {
                if unsaved.contains(&identity(after)) {
                    return Err(io::Error::other("it was moved here, and no copy of it was kept"));
                }
                let (folder, name) = revert.open_parent(&change.path)?;
                let is_output = change.path.ancestors().any(|folder| new_output.contains(folder));
                if !is_output && change.status != Status::BuildOutput {
                    revert.discard(&folder, name, &change.path)?;
                }
                if_present(unlinkat(&folder, name, AtFlags::empty()).map_err(io::Error::from)).map(drop)
            });
        }
    }

    /// A folder that still holds something stays: a person's file, one of ours, or one that is reported already.
    fn remove_folder(&self, change: &FolderChange) -> io::Result<()> {
        if change.has_git {
            return Err(io::Error::other("it holds a `.git`, which is never touched"));
        }
        let (folder, name) = self.open_parent(&change.path)?;
        match unlinkat(&folder, name, AtFlags::REMOVEDIR).map_err(io::Error::from) {
            Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => Ok(()),
            outcome => if_present(outcome).map(drop),
        }
    }

    fn restore_folder(&self, path: &Path, access: Access) -> io::Result<()> {
        let restore = |parent: BorrowedFd, name: &OsStr| match mkdirat(parent, name, Mode::RWXU) {
            Ok(()) | Err(rustix::io::Errno::EXIST) => set_access(&open_folder(parent, name)?, access),
            Err(error) => Err(error.into()),
        };
        if path.as_os_str().is_empty() {
            return restore(CWD, self.diff.site.walk.root.as_os_str());
        }
        let (parent, name) = self.open_parent(path)?;
        restore(parent.as_fd(), name)
    }

    fn restore_files(&mut self, changes: &[&Change]) {
        let needs_restoring = |change: &Change, before: &File| match change.after {
            Some(after) if change.has_same_content => after.access != before.stamp.access,
            _ => before.stamp.kind != Kind::Special,
        };
        let old = changes.iter().filter_map(|&change| Some((change, change.before.as_ref()?)));
        let mut old = old.filter(|(change, before)| needs_restoring(change, before)).peekable();
        while old.peek().is_some() {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            while let Some((change, before)) = old.next_if(|_| bytes < BATCH_BYTES) {
                bytes += before.stamp.size;
                batch.push((change, before));
            }
            let wanted = batch.iter().filter_map(|(change, before)| match before.saved {
                Saved::InGit(blob) => Some((change.tree, blob)),
                _ => None,
            });
            let blobs = self.diff.read_blobs(wanted, self.stop);
            for (change, before) in batch {
                self.attempt(&change.path, |revert| revert.restore_file(change, before, &blobs));
            }
        }
    }

    /// The earlier content is written in full beside the file before that is touched, so a full disk leaves it whole.
    fn restore_file(
        &mut self,
        change: &Change,
        before: &File,
        blobs: &io::Result<HashMap<ObjectId, Vec<u8>>>,
    ) -> io::Result<()> {
        let source = match (before.saved, blobs) {
            _ if change.has_same_content => Source::File(self.diff.site.walk.root.join(&change.path)),
            (Saved::Copy, _) => Source::File(self.diff.checkpoint.join(&change.path)),
            (Saved::InGit(blob), Ok(blobs)) => Source::Bytes(checked_out(blobs.get(&blob), &before.stamp)?),
            (Saved::InGit(_), Err(error)) => return Err(io::Error::other(format!("git cannot give it back: {error}"))),
            (Saved::HashOnly(_) | Saved::Nothing, _) => return Err(io::Error::other("no copy of it was kept")),
        };
        let (folder, name) = self.open_parent(&change.path)?;
        let draft = format!(".agent-dispatch-{:016x}", fastrand::u64(..));
        let outcome = source.write(&folder, &draft, &before.stamp, self.stop).and_then(|()| {
            if !change.has_same_content {
                self.discard(&folder, name, &change.path)?;
            }
            Ok(renameat(&folder, &draft, &folder, name)?)
        });
        if outcome.is_err() {
            unlinkat(&folder, &draft, AtFlags::empty()).ok();
        }
        outcome
    }

    /// Saves whatever is at `path` now, which is `name` in `folder`. It may be gone from there afterwards.
    fn discard(&mut self, folder: &fs::File, name: &OsStr, path: &Path) -> io::Result<()> {
        let absolute = self.diff.site.walk.root.join(path);
        let Some(metadata) = if_present(fs::symlink_metadata(&absolute))? else { return Ok(()) };
        let stamp = Stamp::from(metadata);
        if stamp.kind == Kind::Special {
            return Ok(());
        }
        let discarded = match &self.discarded {
            Some(discarded) => discarded,
            None => self.discarded.insert(self.diff.site.create_folder(Purpose::Discarded)?.keep()),
        };
        let saved = discarded.join(path);
        match store::with_folders(&saved, || Ok(renameat(folder, name, CWD, &saved)?)) {
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
                Original::open(&absolute, &stamp)?.copy_to(&saved, self.stop)
            }
            outcome => outcome,
        }
    }

    fn open_parent<'path>(&self, path: &'path Path) -> io::Result<(fs::File, &'path OsStr)> {
        let mut folder = open_folder(CWD, self.diff.site.walk.root.as_os_str())?;
        let mut names = path.iter();
        let name = names.next_back().ok_or(io::ErrorKind::InvalidInput)?;
        for name in names {
            folder = open_folder(&folder, name)?;
        }
        Ok((folder, name))
    }
}

enum Source {
    File(PathBuf),
    Bytes(Vec<u8>),
}

impl Source {
    /// The new file's time is now, so that a build tool sees that what it made during the turn is out of date.
    fn write(self, folder: &fs::File, name: &str, stamp: &Stamp, stop: Stop) -> io::Result<()> {
        if stamp.kind == Kind::Link {
            let target = match self {
                Self::File(path) => content::read(&path, stamp)?,
                Self::Bytes(bytes) => bytes,
            };
            return Ok(symlinkat(OsStr::from_bytes(&target), folder, name)?);
        }
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mut file = fs::File::from(openat(folder, name, flags, Mode::RUSR | Mode::WUSR)?);
        match self {
            Self::File(path) => content::copy(&mut content::open_file(&path)?, &mut file, stop)?,
            Self::Bytes(bytes) => file.write_all(&bytes)?,
        }
        set_access(&file, stamp.access)
    }
}

fn is_saved(file: &File) -> bool {
    matches!(file.saved, Saved::InGit(_) | Saved::Copy)
}

fn open_folder(parent: impl AsFd, name: &OsStr) -> io::Result<fs::File> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(openat(parent, name, flags, Mode::empty())?.into())
}

fn set_access(file: &fs::File, access: Access) -> io::Result<()> {
    // Only root may give a file to another user. For anyone else it stays theirs, as after `git checkout`.
    let is_theirs = fchown(file, Some(access.owner), Some(access.group)).is_ok();
    file.set_permissions(Permissions::from_mode(access.permissions & if is_theirs { 0o7777 } else { 0o1777 }))
}
