use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path};

use tempfile::{Builder, TempDir};

use super::guardian::{Duty, Ward};
use super::turn::Turn;

/// A folder that only this user can enter. It is removed when dropped, or by the guardian if the host dies first.
pub struct PrivateFolder {
    // Dropped in this order, so the guardian forgets the folder only once it is gone.
    folder: TempDir,
    _ward: Ward,
}

impl PrivateFolder {
    /// `parent` is the caller's temporary folder, as JavaScript sees it.
    pub fn create(parent: &Path) -> io::Result<Self> {
        let parent = path::absolute(parent)?;
        if parent.as_os_str().as_encoded_bytes().contains(&b'\n') {
            return Err(io::Error::other("the path of the temporary folder contains a line break"));
        }
        let folder =
            Builder::new().prefix("agent-dispatch-").permissions(Permissions::from_mode(0o700)).tempdir_in(parent)?;
        Ok(Self { _ward: Ward::new(&Duty::Folder(folder.path()), &Turn::take())?, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}
