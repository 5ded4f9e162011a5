//! Rules for a write scope that is narrower than the work folder. The kernel knows paths, and no globs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use agent_dispatch_launcher::rules::{Access, Rules};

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

/// Opens `cwd`, and protects each entry that exists now outside the scope. Gives the folders that hold part of the scope
/// and too much else for that, which stay open.
pub fn protect_the_rest(
    rules: &mut Rules,
    cwd: &Path,
    scope: &Scope,
    outputs: &BTreeSet<PathBuf>,
    stop: Stop,
) -> io::Result<Vec<PathBuf>> {
    let holders: BTreeSet<&Path> = outputs.iter().flat_map(|output| output.ancestors()).collect();
    let (mut protected, mut left_open) = (BTreeSet::new(), Vec::new());
    let mut queue = BTreeSet::from([(Need::HoldsScope, 0, cwd.to_owned())]);
    while let Some((need, depth, folder)) = queue.pop_first() {
        heed(stop)?;
        if need != Need::HoldsScope && protected.len() >= need.most_rules() {
            continue;
        }
        let Ok(outside) = entries_outside(&folder, cwd, scope, outputs) else {
            protected.insert(folder);
            continue;
        };
        let holds_scope = |(path, is_folder): &(PathBuf, bool)| *is_folder && scope.reaches_into(relative(path, cwd));
        let (partly_in_scope, outside): (Vec<_>, Vec<_>) = outside.into_iter().partition(holds_scope);
        if protected.len() + outside.len() > need.most_rules() && depth > 0 {
            left_open.extend((need == Need::HoldsScope).then_some(folder));
            continue;
        }
        // With no rule in it, nothing would keep the folder itself from being removed.
        if outside.is_empty() && need != Need::HoldsScope && !holders.contains(folder.as_path()) {
            continue;
        }
        protected.remove(&folder);
        queue.extend(partly_in_scope.into_iter().map(|(path, _)| (Need::HoldsScope, depth + 1, path)));
        for (path, is_folder) in outside {
            if is_folder {
                let need = if holders.contains(path.as_path()) { Need::HoldsOutput } else { Need::TakesNewEntries };
                queue.insert((need, depth + 1, path.clone()));
            }
            protected.insert(path);
        }
    }
    rules.set(cwd, Access::Write);
    protected.into_iter().for_each(|path| rules.set(path, Access::Read));
    Ok(left_open)
}

/// What in `folder` is not wholly writable, and whether each is a folder. Git's own folder has rules of its own.
fn entries_outside(
    folder: &Path,
    cwd: &Path,
    scope: &Scope,
    outputs: &BTreeSet<PathBuf>,
) -> io::Result<Vec<(PathBuf, bool)>> {
    let mut outside = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (path, is_folder) = (entry.path(), entry.file_type()?.is_dir());
        let inner = relative(&path, cwd);
        let is_in_scope = if is_folder { scope.contains_all_in(inner) } else { scope.contains(inner) };
        if !is_in_scope && !outputs.contains(&path) && inner != Path::new(".git") {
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
