//! Temporary folders that never outlive the host.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};

use super::guardian::{Cleanup, Registration};
use super::shortage::retry_during_shortage;
use super::spawn_lock::SpawnLock;
use crate::fs::if_present;

const OWNER_ONLY: u32 = 0o700;

/// A folder that only this user can enter. It is removed when dropped, or by the guardian if the host dies first.
/// Dropping it may block for some seconds while file descriptors are short.
pub struct PrivateFolder {
    path: PathBuf,
    /// `None` only while it is being dropped.
    registration: Option<Registration>,
}

impl PrivateFolder {
    /// `parent` is the caller's temporary folder, as JavaScript sees it.
    pub fn create(parent: &Path) -> io::Result<Self> {
        let parent = path::absolute(parent)?;
        // The guardian reads one path from each line.
        if parent.as_os_str().as_encoded_bytes().contains(&b'\n') {
            return Err(io::Error::other("the path of the temporary folder contains a line break"));
        }
        // `tempfile` picks the name, but its own way to make a folder would drop the errno from a failure.
        let create = |path: &Path| {
            // The guardian comes first, so that the folder is at no moment unguarded.
            let registration = Registration::new(&Cleanup::Folder(path), &SpawnLock::acquire())?;
            rustix::fs::mkdir(path, rustix::fs::Mode::RWXU)?;
            Ok(Self { path: path.to_owned(), registration: Some(registration) })
        };
        let mut names = tempfile::Builder::new();
        Ok(names.prefix("agent-dispatch-").disable_cleanup(true).make_in(parent, create)?.into_file())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for PrivateFolder {
    fn drop(&mut self) {
        if remove_tree(&self.path).is_err()
            && let Some(registration) = self.registration.take()
        {
            let path = self.path.clone();
            registration.finish_in_background(move || remove_tree(&path));
        }
    }
}

/// Removes a folder and all that it holds, read-only subfolders too. It follows no link, and outlasts a shortage.
pub fn remove_tree(folder: &Path) -> io::Result<()> {
    retry_during_shortage(|| match if_present(fs::remove_dir_all(folder)) {
        // Go's module cache, for one, is made of folders that their owner may not change.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            make_folders_writable(folder)?;
            fs::remove_dir_all(folder)
        }
        outcome => outcome.map(drop),
    })
}

fn make_folders_writable(top: &Path) -> io::Result<()> {
    let mut pending = vec![top.to_owned()];
    while let Some(folder) = pending.pop() {
        if !fs::symlink_metadata(&folder)?.is_dir() {
            continue;
        }
        fs::set_permissions(&folder, Permissions::from_mode(OWNER_ONLY))?;
        for entry in fs::read_dir(&folder)? {
            pending.push(entry?.path());
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mode(path: &Path) -> u32 {
        path.metadata().unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn it_is_private_and_goes_when_dropped() {
        let parent = tempfile::tempdir().unwrap();
        let folder = PrivateFolder::create(parent.path()).unwrap();
        assert_eq!(mode(folder.path()), OWNER_ONLY);
        fs::write(folder.path().join("file"), "").unwrap();
        drop(folder);
        assert_eq!(parent.path().read_dir().unwrap().count(), 0);
    }

    #[test]
    fn a_missing_parent_is_reported_with_its_errno() {
        let error = PrivateFolder::create(Path::new("/no/such/folder")).err().unwrap();
        assert_eq!(error.raw_os_error(), Some(libc::ENOENT));
    }

    #[test]
    fn closed_subfolders_are_opened_and_what_a_link_leads_to_is_left_alone() {
        let parent = tempfile::tempdir().unwrap();
        let path = |name: &str| parent.path().join(name);
        fs::create_dir_all(path("top/closed/inner")).unwrap();
        fs::create_dir(path("outside")).unwrap();
        std::os::unix::fs::symlink(path("outside"), path("top/closed/link")).unwrap();
        for (name, mode) in [("top/closed/inner", 0o500), ("top/closed", 0), ("outside", 0o500)] {
            fs::set_permissions(path(name), Permissions::from_mode(mode)).unwrap();
        }
        make_folders_writable(&path("top")).unwrap();
        assert_eq!(mode(&path("top/closed/inner")), OWNER_ONLY);
        remove_tree(&path("top")).unwrap();
        assert!(!path("top").exists());
        assert_eq!(mode(&path("outside")), 0o500);
    }

    #[test]
    fn a_folder_that_is_gone_already_is_no_failure() {
        remove_tree(Path::new("/no/such/folder")).unwrap();
    }
}
