//! Where copies are kept: one private folder, with a folder in it for each checkpoint and each backup.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use super::content;
use super::quote::naming;
use super::walk::{Kind, Stamp};
use crate::fs::if_present;
use crate::git::Stop;
use crate::process::{detach, remove_tree};

/// Of the copies in one checkpoint.
pub const MAX_FILE_GIB: u64 = 1;
pub const MAX_TOTAL_GIB: u64 = 8;
pub const MAX_FILES: usize = 500_000;

const KEPT_FOR: Duration = Duration::from_secs(14 * 24 * 60 * 60);

/// What a folder in the store is for. It gives the start of the folder's name.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// All that a turn could overwrite.
    Checkpoint,
    /// The earlier contents of what a turn changed.
    Backup,
    /// What a revert overwrote.
    Discarded,
    /// A repository made to ask git a question.
    Scratch,
    /// An old folder that is being removed.
    Expired,
}

impl Purpose {
    const ALL: [Self; 5] = [Self::Checkpoint, Self::Backup, Self::Discarded, Self::Scratch, Self::Expired];

    fn prefix(self) -> &'static str {
        match self {
            Self::Checkpoint => "checkpoint-",
            Self::Backup => "backup-",
            Self::Discarded => "discarded-",
            Self::Scratch => "scratch-",
            Self::Expired => "expired-",
        }
    }
}

/// The two places where the store can be. Neither need exist.
pub fn places(state_home: Option<&Path>, temp_folder: &Path) -> Vec<PathBuf> {
    let in_temp = temp_folder.join(format!("agent-dispatch-{}", rustix::process::geteuid().as_raw()));
    state_home.map(|home| home.join("agent-dispatch")).into_iter().chain([in_temp]).collect()
}

/// The first success of `create`, since a disk may be full or read-only. Otherwise the first failure, with its place.
pub fn in_first<T>(places: &[PathBuf], create: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
    let mut failure = None;
    for place in places {
        match create(place) {
            Ok(created) => return Ok(created),
            Err(error) => failure = failure.or(Some(naming(place, &error))),
        }
    }
    Err(failure.unwrap_or_else(|| io::ErrorKind::NotFound.into()))
}

/// In a shared temporary folder, another user could have taken the name first.
fn check_owner(place: &Path) -> io::Result<fs::Metadata> {
    let metadata = fs::symlink_metadata(place)?;
    if metadata.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it belongs to another user"));
    }
    Ok(metadata)
}

/// Makes the store at `place` if need be, and a new folder in it.
pub fn create(place: &Path, purpose: Purpose) -> io::Result<TempDir> {
    create_folders(place)?;
    let metadata = check_owner(place)?;
    if metadata.is_dir() && metadata.mode() & 0o077 != 0 {
        fs::set_permissions(place, Permissions::from_mode(metadata.mode() & 0o700))?;
    }
    tempfile::Builder::new().prefix(purpose.prefix()).permissions(Permissions::from_mode(0o700)).tempdir_in(place)
}

/// Removes what has not been touched for [`KEPT_FOR`], on a thread that nothing waits for.
pub fn remove_old(places: Vec<PathBuf>) {
    // What cannot be removed now is tried again by the next run.
    detach(move || {
        for place in places.iter().filter(|place| check_owner(place).is_ok()) {
            for entry in fs::read_dir(place).into_iter().flatten().flatten() {
                remove_if_old(place, &entry).ok();
            }
        }
    })
    .ok();
}

fn remove_if_old(place: &Path, entry: &fs::DirEntry) -> io::Result<()> {
    let name = entry.file_name().to_string_lossy().into_owned();
    if name.starts_with(Purpose::Expired.prefix()) {
        return remove_tree(&entry.path());
    }
    let is_ours = Purpose::ALL.iter().any(|purpose| name.starts_with(purpose.prefix()));
    if !is_ours || !entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > KEPT_FOR) {
        return Ok(());
    }
    // Removing a file makes its folder look new, and the host may exit half way.
    let expired = place.join(format!("{}{name}", Purpose::Expired.prefix()));
    fs::rename(entry.path(), &expired)?;
    remove_tree(&expired)
}

/// Makes a backup beside `checkpoint` of some of its copies. Hard links take no room, and the checkpoint stays whole.
pub fn link_backup(checkpoint: &Path, paths: &[PathBuf]) -> io::Result<PathBuf> {
    let backup = create(checkpoint.parent().unwrap_or(checkpoint), Purpose::Backup)?;
    for path in paths {
        let link = backup.path().join(path);
        with_folders(&link, || fs::hard_link(checkpoint.join(path), &link)).map_err(|error| naming(path, &error))?;
    }
    Ok(backup.keep())
}

/// Starts the folder's [`KEPT_FOR`] afresh.
pub fn touch(folder: &Path) -> io::Result<()> {
    File::open(folder)?.set_modified(SystemTime::now())
}

pub fn create_folders(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Makes `path` with `create`, and its folders if they are missing.
pub fn with_folders<T>(path: &Path, create: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match (create(), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == io::ErrorKind::NotFound => {
            create_folders(folder)?;
            create()
        }
        (outcome, _) => outcome,
    }
}

/// A file that has been opened to be copied. Failing to open one and failing to write its copy mean different things.
pub enum Original {
    File(File, u32),
    Link(PathBuf),
}

impl Original {
    pub fn open(path: &Path, stamp: &Stamp) -> io::Result<Self> {
        match stamp.kind {
            Kind::Link => Ok(Self::Link(fs::read_link(path)?)),
            _ => Ok(Self::File(content::open_file(path)?, stamp.access.permissions & 0o777 | 0o400)),
        }
    }

    pub fn copy_to(self, path: &Path, stop: Stop) -> io::Result<()> {
        match self {
            Self::Link(target) => with_folders(path, || symlink(&target, path)),
            Self::File(mut file, mode) => {
                let mut copy =
                    with_folders(path, || File::options().write(true).create_new(true).mode(mode).open(path))?;
                content::copy(&mut file, &mut copy, stop)
            }
        }
    }
}

/// Removes a copy, and the folders that this leaves empty, since a file may take the name of one.
pub fn remove_copy(checkpoint: &Path, path: &Path) -> io::Result<()> {
    if_present(fs::remove_file(checkpoint.join(path)))?;
    for folder in path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty()) {
        if fs::remove_dir(checkpoint.join(folder)).is_err() {
            break;
        }
    }
    Ok(())
}
