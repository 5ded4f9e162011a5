//! Rules for a write scope that is narrower than the work folder. The kernel knows paths, and no globs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io, mem};

use crate::git::{Stop, heed};
use crate::policy::{Scope, paths};

/// Why a folder should be protected entry by entry, and not whole. The most pressing comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    /// Part of it is in the scope.
    HoldsScope,
    /// Build output in it should be free to be removed and made again.
    HoldsOutput,
    /// Tests may want to make files in it.
    TakesNewEntries,
}

impl Need {
    /// Each rule is a mount, and makes every command about 20 microseconds slower.
    fn most_rules(self) -> usize {
        match self {
            Self::HoldsScope => 1000,
            Self::HoldsOutput => 300,
            Self::TakesNewEntries => 100,
        }
    }
}

/// The entries that exist outside a scope, each to be protected with all that it holds.
#[derive(Default)]
pub struct Listing {
    pub protected: BTreeSet<PathBuf>,
    /// The folders whose entries were listed. New ones can be made there.
    listed: BTreeSet<PathBuf>,
    /// Folders that hold part of the scope, and too much else to protect.
    pub left_open: Vec<PathBuf>,
}

impl Listing {
    /// Leaves out `exempt`, such as build output.
    pub fn take(cwd: &Path, scope: &Scope, exempt: &BTreeSet<PathBuf>, stop: Stop) -> io::Result<Self> {
        let holders: BTreeSet<&Path> = exempt.iter().flat_map(|path| path.ancestors()).collect();
        let mut listing = Self::default();
        let mut queue = BTreeSet::from([(Need::HoldsScope, 0, cwd.to_owned())]);
        while let Some((need, depth, folder)) = queue.pop_first() {
            heed(stop)?;
            let room = need.most_rules().saturating_sub(listing.protected.len());
            if room == 0 && need != Need::HoldsScope {
                continue;
            }
            let Ok(entries) = entries_outside(&folder, cwd, scope, exempt) else {
                listing.protected.insert(folder);
                continue;
            };
            let (partly_in_scope, outside): (Vec<_>, Vec<_>) = entries
                .into_iter()
                .partition(|(path, is_folder)| *is_folder && scope.reaches_into(relative(path, cwd)));
            if outside.len() > room && depth > 0 {
                listing.left_open.extend((need == Need::HoldsScope).then_some(folder));
                continue;
            }
            // With no rule in it, nothing would keep the folder itself from being removed.
            if outside.is_empty() && need == Need::TakesNewEntries {
                continue;
            }
            queue.extend(partly_in_scope.into_iter().map(|(path, _)| (Need::HoldsScope, depth + 1, path)));
            for (path, is_folder) in outside {
                if is_folder {
                    let need = if holders.contains(path.as_path()) { Need::HoldsOutput } else { Need::TakesNewEntries };
                    queue.insert((need, depth + 1, path.clone()));
                }
                listing.protected.insert(path);
            }
            listing.protected.remove(&folder);
            listing.listed.insert(folder);
        }
        Ok(listing)
    }

    /// What the listed folders now hold unprotected. A second call gives nothing.
    pub fn take_new_entries(&mut self) -> Vec<PathBuf> {
        let listed = mem::take(&mut self.listed);
        let entries = listed.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
        entries.filter(|path| !self.protected.contains(path) && !listed.contains(path)).collect()
    }
}

/// What in `folder` is not wholly writable, and whether each is a folder. Git's own folder has rules of its own.
fn entries_outside(
    folder: &Path,
    cwd: &Path,
    scope: &Scope,
    exempt: &BTreeSet<PathBuf>,
) -> io::Result<Vec<(PathBuf, bool)>> {
    let mut outside = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (path, is_folder) = (entry.path(), entry.file_type()?.is_dir());
        let inner = relative(&path, cwd);
        let is_in_scope = if is_folder { scope.contains_all_in(inner) } else { scope.contains(inner) };
        if !is_in_scope && !exempt.contains(&path) && inner != Path::new(".git") {
            outside.push((path, is_folder));
        }
    }
    Ok(outside)
}

fn relative<'p>(path: &'p Path, cwd: &Path) -> &'p Path {
    path.strip_prefix(cwd).unwrap_or(path)
}

/// The folders that the scope lies in, which need not exist. A file takes its whole folder, since `sed -i` and most
/// formatters replace a file by renaming another over it.
pub fn folders(cwd: &Path, scope: &Scope) -> BTreeSet<PathBuf> {
    let parts: BTreeSet<&str> = scope.fixed_parts().collect();
    let folder_of = |part: &str| {
        let path = paths::resolve(cwd, Path::new(part))?;
        let is_plain_path = parts.contains(part.trim_end_matches('/'));
        let is_folder = match path.metadata() {
            Ok(metadata) => metadata.is_dir(),
            Err(_) => !is_plain_path || looks_like_a_folder(&path),
        };
        let folder = if is_folder { &path } else { path.parent()? };
        folder.starts_with(cwd).then(|| folder.to_owned())
    };
    parts.iter().filter_map(|part| folder_of(part)).collect()
}

/// `docs` does, and `notes.md`, `Makefile` and `.nvmrc` do not.
fn looks_like_a_folder(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    !name.contains('.') && !name.starts_with(char::is_uppercase)
}
