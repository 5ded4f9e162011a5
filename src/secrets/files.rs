//! Reads the secret files, and reads each again when it changes.

use std::path::{Path, PathBuf};
use std::{fs, io};

use indexmap::IndexMap;

use super::stamp::Stamp;
use super::{Findings, is_out_of_reach};
use crate::fs::{if_present, is_absent, read_start};
use crate::git::{Stop, heed};
use crate::policy::Policy;

/// Terraform's state is the largest file of credentials that is in common use.
const MAX_FILE_MIB: u64 = 64;
/// `denyRead` may name a folder of bulk data. So much is read of each of its files, and of so many files in all.
const MAX_NESTED_FILE_MIB: u64 = 1;
const MAX_NESTED_FILES: usize = 1000;

#[derive(Default)]
pub struct SecretFiles {
    watched: IndexMap<PathBuf, Watched>,
    nested_count: usize,
}

#[derive(Default)]
struct Watched {
    stamp: Stamp,
    /// Whether it was found inside a secret folder.
    is_nested: bool,
    /// Its real path, while it exists and all of it is secret.
    hidden_as: Option<PathBuf>,
}

impl SecretFiles {
    /// The paths need not exist.
    pub fn watch(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        for path in paths {
            self.watched.entry(path).or_default();
        }
    }

    pub fn existing(&self) -> impl Iterator<Item = &Path> {
        self.watched.values().filter_map(|watched| watched.hidden_as.as_deref())
    }

    pub fn read_changed(&mut self, policy: &Policy, findings: &mut Findings, stop: Stop) -> io::Result<()> {
        // Reading a folder adds its entries at the end.
        let mut index = 0;
        while let Some((path, watched)) = self.watched.get_index(index) {
            if !watched.stamp.is_current(path) {
                heed(stop)?;
                let (path, is_nested, stamp) = (path.clone(), watched.is_nested, Stamp::at(path));
                let hidden_as = match self.read(&path, is_nested, policy, findings) {
                    Ok(hidden_as) => hidden_as,
                    Err(error) if is_absent(&error) => None,
                    Err(error) => findings.tolerate(&path, error).map(|()| path.canonicalize().ok())?,
                };
                self.watched[index] = Watched { stamp, is_nested, hidden_as };
            }
            index += 1;
        }
        Ok(())
    }

    /// Takes the values from `path`, and gives its real path if all of it is secret.
    fn read(
        &mut self,
        path: &Path,
        is_nested: bool,
        policy: &Policy,
        findings: &mut Findings,
    ) -> io::Result<Option<PathBuf>> {
        let metadata = match fs::metadata(path) {
            // Such as every name in a home folder that belongs to someone else.
            Err(error) if is_out_of_reach(&error) => return Ok(None),
            metadata => metadata?,
        };
        if !policy.is_secret_file(path) {
            return Ok(None);
        }
        if metadata.is_file() {
            let limit_mib = if is_nested { MAX_NESTED_FILE_MIB } else { MAX_FILE_MIB };
            if metadata.len() > limit_mib << 20 {
                findings
                    .warn(format!("Only the first {limit_mib} MiB of {} were searched for secrets.", path.display()));
            }
            findings.values.add_file(path, &read_start(path, limit_mib << 20)?);
        } else if !metadata.is_dir() {
            // A pipe gives its text only once, and a link to `/dev/null` must not hide that device.
            return Ok(None);
        } else if (is_nested && path.is_symlink()) || !self.watch_inside(path, policy, findings)? {
            return Ok(None);
        }
        if_present(path.canonicalize())
    }

    /// Says whether all that is in `folder` is secret, which `allowRead` can change.
    fn watch_inside(&mut self, folder: &Path, policy: &Policy, findings: &mut Findings) -> io::Result<bool> {
        let mut is_all_secret = true;
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            is_all_secret &= policy.is_secret(&path);
            if self.watched.contains_key(&path) {
                continue;
            }
            if self.nested_count == MAX_NESTED_FILES {
                findings.warn(format!(
                    "Only the first {MAX_NESTED_FILES} files in secret folders were searched for secrets."
                ));
                return Ok(true);
            }
            self.nested_count += 1;
            self.watched.insert(path, Watched { is_nested: true, ..Watched::default() });
        }
        Ok(is_all_secret)
    }
}
