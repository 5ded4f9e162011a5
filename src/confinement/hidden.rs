//! Which secret files are hidden from commands, when their reads are confined.

use std::collections::{BTreeMap, HashMap};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::outputs::{list_files, paths_in};
use crate::fs::{if_present, read_capped};
use crate::git::{Git, Repository, Stop};

pub struct HiddenSecrets {
    git: Option<Git>,
    /// What is hidden of each secret file or folder. That is decided once, so a command cannot uncover a file by adding
    /// its name to git's index.
    decided: HashMap<PathBuf, Vec<PathBuf>>,
    /// Git cannot read a hidden file, so `git add -A` would fail on one. This file has git ignore them.
    excludes_file: PathBuf,
    excludes: Vec<u8>,
}

impl HiddenSecrets {
    /// `excludes_file` takes the place of `user_excludes` for commands, so it starts as a copy.
    pub fn new(git: Option<Git>, excludes_file: PathBuf, user_excludes: Option<&Path>) -> io::Result<Self> {
        let copied = user_excludes.filter(|file| file.is_file()).map(|file| read_capped(file, 1)).transpose()?;
        let mut excludes = copied.unwrap_or_default();
        excludes.push(b'\n');
        fs::write(&excludes_file, &excludes)?;
        Ok(Self { git, decided: HashMap::new(), excludes_file, excludes })
    }

    /// All of `secrets` but what git tracks: `git diff` dies on a tracked file that it cannot read.
    pub fn among(&mut self, secrets: &[&Path], stop: Stop) -> io::Result<Vec<PathBuf>> {
        let mut new_by_repository: BTreeMap<PathBuf, Vec<&Path>> = BTreeMap::new();
        for &secret in secrets {
            if self.decided.contains_key(secret) {
                continue;
            }
            match Repository::find(secret.parent().unwrap_or(secret)) {
                Ok(Some(repository)) => new_by_repository.entry(repository.top).or_default().push(secret),
                Ok(None) | Err(_) => drop(self.decided.insert(secret.to_owned(), vec![secret.to_owned()])),
            }
        }
        for (top, new) in new_by_repository {
            self.decide(&top, &new, stop)?;
        }
        Ok(secrets.iter().filter_map(|&secret| self.decided.get(secret)).flatten().cloned().collect())
    }

    fn decide(&mut self, top: &Path, secrets: &[&Path], stop: Stop) -> io::Result<()> {
        let listed = match self.git.as_ref().map(|git| list_files(git, top, &[], stop)) {
            Some(Ok(listed)) => listed,
            Some(Err(error)) if error.kind() == io::ErrorKind::Interrupted => return Err(error),
            // Where git cannot answer the host, it will not work for a command either.
            Some(Err(_)) | None => Vec::new(),
        };
        let mut tracked: Vec<&[u8]> = paths_in(&listed).map(|path| path.as_os_str().as_bytes()).collect();
        tracked.sort_unstable();
        for &secret in secrets {
            let mut hidden = Vec::new();
            untracked_parts(top, secret, &tracked, &mut hidden)?;
            for path in hidden.iter().filter_map(|path| path.strip_prefix(top).ok()) {
                self.excludes.extend(ignore_pattern(path));
            }
            self.decided.insert(secret.to_owned(), hidden);
        }
        fs::write(&self.excludes_file, &self.excludes)
    }
}

/// `tracked` is sorted.
fn untracked_parts(top: &Path, path: &Path, tracked: &[&[u8]], parts: &mut Vec<PathBuf>) -> io::Result<()> {
    let name = path.strip_prefix(top).unwrap_or(path).as_os_str().as_bytes();
    if tracked.binary_search(&name).is_ok() {
        return Ok(());
    }
    let inside = [name, b"/"].concat();
    let next = tracked.get(tracked.partition_point(|&each| each < inside.as_slice()));
    if !next.is_some_and(|next| next.starts_with(&inside)) {
        parts.push(path.to_owned());
        return Ok(());
    }
    for entry in if_present(fs::read_dir(path))?.into_iter().flatten() {
        untracked_parts(top, &entry?.path(), tracked, parts)?;
    }
    Ok(())
}

/// A line of a `.gitignore` that matches `path` alone.
fn ignore_pattern(path: &Path) -> Vec<u8> {
    let mut line = vec![b'/'];
    for &byte in path.as_os_str().as_bytes() {
        match byte {
            b'\n' | b'\r' => line.push(b'?'),
            b'*' | b'?' | b'[' | b'\\' | b' ' => line.extend([b'\\', byte]),
            _ => line.push(byte),
        }
    }
    line.push(b'\n');
    line
}
