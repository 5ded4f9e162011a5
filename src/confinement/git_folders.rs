//! The parts of a repository that git runs or obeys, which no command may leave changed.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::fs::{if_present, read_text};
use crate::git::Repository;

/// `commondir` is among them because git takes its hooks and config from the folder that it names.
const CONTROL_FILES: [&str; 4] = ["hooks", "config", "config.worktree", "commondir"];

/// Submodules nest no deeper, and a loop of links must end.
const DEEPEST: usize = 16;

#[derive(Debug, Default)]
pub struct GitFolders {
    /// What `git add` and the like write.
    pub writable: Vec<PathBuf>,
    /// The control files of the work folder's own repository, which need not exist.
    pub own: Vec<PathBuf>,
    /// Those of its submodules. `git submodule update` rewrites some, to the same effect.
    pub of_submodules: Vec<PathBuf>,
    /// Those of its other work trees, which `git gc` removes when the work tree is gone.
    pub of_other_work_trees: Vec<PathBuf>,
}

impl GitFolders {
    pub fn find(repository: &Repository) -> io::Result<Self> {
        let Repository { top, git_folder, common_folder } = repository;
        // The work folder decides what `commondir` says, so it may name any folder on the machine.
        if !common_folder.join("objects").is_dir() || !common_folder.join("HEAD").exists() {
            return Ok(Self::default());
        }
        let mut writable = vec![common_folder.clone(), git_folder.clone()];
        writable.dedup();
        let own = writable.iter().flat_map(|folder| control_files(folder)).chain(pointer_file(top)).collect();
        let mut folders = Self { writable, own, ..Self::default() };
        folders.add_modules(&common_folder.join("modules"), 0)?;
        for work_tree in subfolders(&common_folder.join("worktrees"))? {
            folders.add_modules(&work_tree.join("modules"), 0)?;
            if work_tree != *git_folder {
                folders.of_other_work_trees.extend(control_files(&work_tree));
            }
        }
        folders.add_checked_out(top, 0)?;
        Ok(folders)
    }

    /// A submodule's name may hold slashes, so its git folder lies at any depth.
    fn add_modules(&mut self, folder: &Path, depth: usize) -> io::Result<()> {
        for module in subfolders(folder)?.iter().filter(|_| depth < DEEPEST) {
            if module.join("HEAD").is_file() {
                self.of_submodules.extend(control_files(module));
                self.add_modules(&module.join("modules"), depth + 1)?;
            } else {
                self.add_modules(module, depth + 1)?;
            }
        }
        Ok(())
    }

    /// In the work tree, a submodule has a `.git` file that points to its folder, or that folder itself.
    fn add_checked_out(&mut self, top: &Path, depth: usize) -> io::Result<()> {
        let text = if_present(read_text(&top.join(".gitmodules"), 1))?.unwrap_or_default();
        let paths = text.lines().filter_map(|line| line.split_once('=')).filter(|(key, _)| key.trim() == "path");
        for (_, path) in paths.filter(|_| depth < DEEPEST) {
            let Some(module) = if_present(top.join(path.trim().trim_matches('"')).canonicalize())? else { continue };
            if module == top || !module.starts_with(top) {
                continue;
            }
            match pointer_file(&module) {
                Some(file) => self.of_submodules.push(file),
                None if module.join(".git").is_dir() => self.of_submodules.extend(control_files(&module.join(".git"))),
                None => continue,
            }
            self.add_checked_out(&module, depth + 1)?;
        }
        Ok(())
    }
}

fn control_files(git_folder: &Path) -> [PathBuf; 4] {
    CONTROL_FILES.map(|name| git_folder.join(name))
}

fn pointer_file(top: &Path) -> Option<PathBuf> {
    Some(top.join(".git")).filter(|marker| marker.symlink_metadata().is_ok_and(|found| !found.is_dir()))
}

fn subfolders(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in if_present(fs::read_dir(folder))?.into_iter().flatten() {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            found.push(entry.path());
        }
    }
    Ok(found)
}
