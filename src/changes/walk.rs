//! Listing folders, on several threads. Links are never followed, and nothing called `.git` is looked into.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{io, iter};

use crate::fs::{if_present, is_absent};
use crate::git::{Stop, heed};
use crate::parallel;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Executable,
    Link,
    /// Anything else, such as a socket. Git does not see these.
    Special,
}

/// What the file system says of a file. Any write changes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub kind: Kind,
    pub access: Access,
    pub size: u64,
    pub modified: Duration,
    /// The `ctime`, which no program can set back.
    pub changed: Duration,
    pub inode: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub permissions: u32,
    pub owner: u32,
    pub group: u32,
}

impl Access {
    /// With every permission for the owner.
    pub fn opened(self) -> Self {
        Self { permissions: self.permissions | 0o700, ..self }
    }
}

impl From<Metadata> for Stamp {
    fn from(file: Metadata) -> Self {
        let kind = match (file.is_file(), file.is_symlink()) {
            (true, _) if file.mode() & 0o100 == 0 => Kind::File,
            (true, _) => Kind::Executable,
            (_, true) => Kind::Link,
            _ => Kind::Special,
        };
        let time = |seconds: i64, nanoseconds: i64| Duration::new(seconds.max(0) as u64, nanoseconds as u32);
        Self {
            kind,
            access: Access { permissions: file.mode() & 0o7777, owner: file.uid(), group: file.gid() },
            size: file.len(),
            modified: time(file.mtime(), file.mtime_nsec()),
            changed: time(file.ctime(), file.ctime_nsec()),
            inode: file.ino(),
        }
    }
}

pub struct Listing {
    pub access: Access,
    /// Sorted by name.
    pub files: Vec<(OsString, Stamp)>,
    pub folders: Vec<PathBuf>,
    pub has_git: bool,
}

/// By path relative to the work folder. A folder that is gone has no entry.
pub type Listings = HashMap<PathBuf, io::Result<Listing>>;

pub struct Walk {
    pub root: PathBuf,
    /// Files and folders that are passed over, relative to `root`.
    pub excluded: Vec<PathBuf>,
    /// So is any name that starts as one of these does, in the same folder.
    pub excluded_starts: Vec<PathBuf>,
}

impl Walk {
    /// Lists the root, and each folder below that `is_wanted` at the moment when its turn comes.
    pub fn list_all(&self, is_wanted: impl Fn(&Path) -> bool + Sync, stop: Stop) -> io::Result<Listings> {
        let mut all = Listings::new();
        let mut level = vec![PathBuf::new()];
        while !level.is_empty() {
            let listings = self.list_each(&level, |folder| folder.as_os_str().is_empty() || is_wanted(folder), stop)?;
            level = listings.values().flatten().flat_map(|listing| listing.folders.clone()).collect();
            all.extend(listings);
        }
        Ok(all)
    }

    pub fn list_each(
        &self,
        folders: &[PathBuf],
        is_wanted: impl Fn(&Path) -> bool + Sync,
        stop: Stop,
    ) -> io::Result<Listings> {
        let listings = parallel::map(folders, |folder| is_wanted(folder).then(|| self.list(folder, stop)));
        heed(stop)?;
        let listed = iter::zip(folders, listings).filter_map(|(folder, listing)| Some((folder.clone(), listing?)));
        Ok(listed.filter(|(_, listing)| !listing.as_ref().is_err_and(is_absent)).collect())
    }

    fn list(&self, folder: &Path, stop: Stop) -> io::Result<Listing> {
        // With a trailing slash, a link in the root's place would be followed.
        let absolute: PathBuf = self.root.iter().chain(folder).collect();
        let metadata = fs::symlink_metadata(&absolute)?;
        if !metadata.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        let (names, starts) = (names_in(folder, &self.excluded), names_in(folder, &self.excluded_starts));
        let access = Stamp::from(metadata).access;
        let mut listing = Listing { access, files: Vec::new(), folders: Vec::new(), has_git: false };
        for (count, entry) in fs::read_dir(&absolute)?.enumerate() {
            if count % 1024 == 0 {
                heed(stop)?;
            }
            let entry = entry?;
            let name = entry.file_name();
            if name == ".git" {
                listing.has_git = true;
            } else if names.contains(&name.as_bytes()) || starts.iter().any(|start| name.as_bytes().starts_with(start))
            {
                continue;
            } else if if_present(entry.file_type())?.is_some_and(|kind| kind.is_dir()) {
                listing.folders.push(folder.join(name));
            } else if let Some(metadata) = if_present(entry.metadata())? {
                listing.files.push((name, metadata.into()));
            }
        }
        listing.files.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        Ok(listing)
    }
}

fn names_in<'a>(folder: &Path, paths: &'a [PathBuf]) -> Vec<&'a [u8]> {
    let inside = paths.iter().filter(|path| path.parent() == Some(folder));
    inside.filter_map(|path| Some(path.file_name()?.as_bytes())).collect()
}
