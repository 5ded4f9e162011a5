//! One writer for each transcript. With two, both would succeed, and one's messages would vanish from the history.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::invalid;
use super::plan::Plan;
use crate::error::Result;
use crate::fs::if_present;

/// The kernel drops the lock if this process dies.
pub struct SessionLock {
    /// Where lock files may go, in order of preference.
    folders: Vec<PathBuf>,
    /// The last id that was asked for.
    id: Option<String>,
    file: Option<LockFile>,
}

impl SessionLock {
    /// Locks the session that `plan` resumes, if it will write to one.
    pub fn new(plan: &Plan) -> Result<Self> {
        let user = rustix::process::geteuid().as_raw();
        let state = plan.state_home.iter().map(|home| home.join("agent-dispatch/session-locks"));
        let folders = state.chain([plan.cli.temp_folder().join(format!("agent-dispatch-locks-{user}"))]).collect();
        let mut lock = Self { folders, id: None, file: None };
        let Some(id) = plan.options.resume.as_ref().filter(|_| plan.keeps_session() && !plan.forks()) else {
            return Ok(lock);
        };
        match lock.hold(id) {
            Ok(()) => Ok(lock),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                Err(invalid("options.resume", "that session is in use. Wait for it to close, or add fork: true"))
            }
            Err(error) => Err(invalid("options.resume", format!("that session cannot be locked: {error}"))),
        }
    }

    /// Takes the lock of `id`, unless that has been tried already. One in use is [`io::ErrorKind::WouldBlock`].
    pub fn hold(&mut self, id: &str) -> io::Result<()> {
        if self.id.as_deref() == Some(id) {
            return Ok(());
        }
        self.id = Some(id.to_owned());
        let name: String = id.chars().filter(char::is_ascii_alphanumeric).take(64).collect();
        let mut outcome = Err(io::ErrorKind::NotFound.into());
        for folder in &self.folders {
            outcome = LockFile::take(folder, &name.to_lowercase());
            if !outcome.as_ref().is_err_and(is_unwritable) {
                break;
            }
        }
        self.file = Some(outcome?);
        Ok(())
    }

    pub fn release(&mut self) {
        self.file = None;
    }
}

/// Only a lasting cause may send us to the next folder, since every other process must end up in the same one.
fn is_unwritable(error: &io::Error) -> bool {
    crate::fs::is_absent(error)
        || matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem)
}

struct LockFile {
    path: PathBuf,
    _file: File,
}

impl LockFile {
    fn take(folder: &Path, name: &str) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let path = folder.join(format!("{name}.lock"));
        loop {
            let file = File::options().append(true).create(true).custom_flags(libc::O_NOFOLLOW).open(&path)?;
            match file.try_lock() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => return Err(io::ErrorKind::WouldBlock.into()),
                Err(TryLockError::Error(error)) => return Err(error),
            }
            // The last holder may have removed the file between our opening and our locking it.
            let inode = file.metadata()?.ino();
            if if_present(fs::metadata(&path))?.is_some_and(|current| current.ino() == inode) {
                return Ok(Self { path, _file: file });
            }
        }
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        // A file that stays behind is unlocked, and so harmless.
        let _ = fs::remove_file(&self.path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lock(folders: &[&Path]) -> SessionLock {
        SessionLock { folders: folders.iter().map(PathBuf::from).collect(), id: None, file: None }
    }

    #[test]
    fn a_session_has_one_holder_at_a_time_and_leaves_no_file() {
        let folder = tempfile::tempdir().unwrap();
        let mut first = lock(&[folder.path()]);
        first.hold("a-1").unwrap();
        assert_eq!(lock(&[folder.path()]).hold("A-1").unwrap_err().kind(), io::ErrorKind::WouldBlock);
        lock(&[folder.path()]).hold("b").unwrap();
        first.release();
        lock(&[folder.path()]).hold("a-1").unwrap();
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }

    #[test]
    fn a_folder_that_cannot_be_made_gives_way_to_the_next() {
        let folder = tempfile::tempdir().unwrap();
        lock(&[Path::new("/dev/null/state"), folder.path()]).hold("a").unwrap();
    }
}
