//! What one command may do with files, in a form that each system can enforce.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    Hidden,
    Read,
    Write,
    /// The folder of this name in the run's folder takes the path's place, and may be written. It needs mounts.
    Private(String),
}

/// Each rule covers a real path and all below it. The deepest rule wins.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rules {
    /// For the paths that no rule covers.
    pub elsewhere: Access,
    /// Sorted, so a folder comes before what is in it.
    #[serde(with = "raw_keys")]
    pub paths: BTreeMap<PathBuf, Access>,
}

impl Rules {
    pub fn new(elsewhere: Access) -> Self {
        Self { elsewhere, paths: BTreeMap::new() }
    }

    pub fn set(&mut self, path: impl Into<PathBuf>, access: Access) {
        self.paths.insert(path.into(), access);
    }

    pub fn access(&self, path: &Path) -> &Access {
        path.ancestors().find_map(|above| self.paths.get(above)).unwrap_or(&self.elsewhere)
    }

    pub fn can_write(&self, path: &Path) -> bool {
        *self.access(path) == Access::Write
    }

    /// Whether the folder that holds `path` may be written.
    pub fn can_write_beside(&self, path: &Path) -> bool {
        path.parent().is_some_and(|folder| self.can_write(folder))
    }

    /// The folders that must not be renamed, since that would take a protected path out from under its rule.
    pub fn pinned_folders(&self) -> BTreeSet<&Path> {
        let protected = self.paths.iter().filter(|(_, access)| matches!(access, Access::Hidden | Access::Read));
        let folders = protected.flat_map(|(path, _)| path.ancestors().skip(1));
        let mut pinned: BTreeSet<&Path> = folders.collect();
        pinned.retain(|folder| self.can_write_beside(folder));
        pinned
    }
}

/// A file's name need not be UTF-8, but a JSON string must be. Such a path is sent as its bytes.
mod raw_keys {
    use std::ffi::OsString;
    use std::os::unix::ffi::{OsStrExt, OsStringExt};

    use serde::{Deserializer, Serializer};

    use super::*;

    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum RawPath {
        Text(String),
        Bytes(Vec<u8>),
    }

    pub fn serialize<S: Serializer>(paths: &BTreeMap<PathBuf, Access>, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(paths.iter().map(|(path, access)| match path.to_str() {
            Some(text) => (RawPath::Text(text.to_owned()), access),
            None => (RawPath::Bytes(path.as_os_str().as_bytes().to_owned()), access),
        }))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<PathBuf, Access>, D::Error> {
        let entries = Vec::<(RawPath, Access)>::deserialize(deserializer)?.into_iter();
        let entries = entries.map(|(path, access)| match path {
            RawPath::Text(text) => (text.into(), access),
            RawPath::Bytes(bytes) => (OsString::from_vec(bytes).into(), access),
        });
        Ok(entries.collect())
    }
}

#[cfg(test)]
mod tests {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    use super::*;

    fn repository() -> Rules {
        let mut rules = Rules::new(Access::Read);
        rules.set("/work", Access::Write);
        rules.set("/work/.git/modules/lib/hooks", Access::Read);
        rules
    }

    #[test]
    fn the_deepest_rule_wins() {
        let rules = repository();
        assert!(rules.can_write(Path::new("/work/.git/index")));
        assert!(!rules.can_write(Path::new("/work/.git/modules/lib/hooks/pre-commit")));
    }

    #[test]
    fn a_rule_does_not_cover_a_longer_name() {
        assert!(!repository().can_write(Path::new("/work-old/file")));
    }

    #[test]
    fn every_folder_that_could_carry_a_protected_path_away_is_pinned() {
        let expected = ["/work/.git", "/work/.git/modules", "/work/.git/modules/lib"].map(Path::new);
        assert_eq!(repository().pinned_folders(), expected.into());
    }

    #[test]
    fn a_name_that_is_not_utf8_survives_json() {
        let mut rules = repository();
        rules.set(OsStr::from_bytes(b"/work/caf\xe9"), Access::Hidden);
        assert_eq!(serde_json::from_slice::<Rules>(&serde_json::to_vec(&rules).unwrap()).unwrap(), rules);
    }
}
