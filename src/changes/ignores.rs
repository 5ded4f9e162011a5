//! Asking git what it ignores, by the rules of one moment.
//!
//! The rule files are copied into a scratch repository, so that the question can also be asked by the rules of before
//! a turn, and with no repository at all.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::content::ObjectFormat;
use super::scratch::Scratch;
use super::site::Site;
use super::store;
use super::work_tree::WorkTree;
use crate::build_output::is_build_output;
use crate::fs::read_start;
use crate::git::{Git, Stop};

pub const GITIGNORE: &str = ".gitignore";

/// Rules past this much of a file are not applied, which can only make more files count.
const MAX_RULE_BYTES: u64 = 16 << 20;

/// As for git, a file that cannot be read has no rules, and nor has a `.gitignore` that is a link.
pub fn read_rules(file: &Path) -> Option<Vec<u8>> {
    if file.ends_with(GITIGNORE) && file.is_symlink() {
        return None;
    }
    read_start(file, MAX_RULE_BYTES).ok()
}

/// An untracked path, relative to the work folder.
pub struct Candidate {
    path: PathBuf,
    is_folder: bool,
}

impl Candidate {
    pub fn file(path: PathBuf) -> Self {
        Self { path, is_folder: false }
    }

    pub fn folder(path: PathBuf) -> Self {
        Self { path, is_folder: true }
    }

    fn is_in_build_output(&self, root: &Path) -> bool {
        let mut folders = self.path.ancestors().skip(usize::from(!self.is_folder));
        folders.any(|folder| !folder.as_os_str().is_empty() && is_build_output(&root.join(folder)))
    }
}

/// Those of `candidates` that git ignores. Each comes with a position in `trees`.
/// `rules_in` gives the content of a file of rules, by its absolute path.
pub fn ignored(
    site: &Site,
    trees: &[WorkTree],
    candidates: Vec<(usize, Candidate)>,
    rules_in: impl Fn(&Path) -> Option<Vec<u8>>,
    stop: Stop,
) -> io::Result<HashSet<PathBuf>> {
    let Some(git) = &site.git else {
        // The best guess, so that a build does not count as leaving the scope.
        let guessed = candidates.into_iter().filter(|(_, candidate)| candidate.is_in_build_output(&site.walk.root));
        return Ok(guessed.map(|(_, candidate)| candidate.path).collect());
    };
    let mut by_tree: BTreeMap<usize, Vec<Candidate>> = BTreeMap::new();
    for (tree, candidate) in candidates {
        by_tree.entry(tree).or_default().push(candidate);
    }
    let mut ignored = HashSet::new();
    for (tree, candidates) in by_tree {
        ignored.extend(ignored_in(git, &site.places, &trees[tree], &candidates, &rules_in, stop)?);
    }
    Ok(ignored)
}

fn ignored_in(
    git: &Git,
    places: &[PathBuf],
    tree: &WorkTree,
    candidates: &[Candidate],
    rules_in: impl Fn(&Path) -> Option<Vec<u8>>,
    stop: Stop,
) -> io::Result<Vec<PathBuf>> {
    let paths: Vec<_> = candidates.iter().map(|candidate| tree.path_from_top(&candidate.path)).collect();
    let folders: HashSet<_> = paths.iter().flat_map(|path| path.ancestors().skip(1)).collect();
    let in_folders = folders.into_iter().map(|folder| folder.join(GITIGNORE)).map(|file| (tree.top.join(&file), file));
    let elsewhere =
        tree.settings.exclude_files.iter().cloned().zip([".git/info/exclude", ".git/ignore"].map(PathBuf::from));
    let rule_files: Vec<_> =
        in_folders.chain(elsewhere).filter_map(|(file, copy)| Some((copy, rules_in(&file)?))).collect();
    if rule_files.is_empty() {
        return Ok(Vec::new());
    }

    let scratch = Scratch::create(git, places, ObjectFormat::default())?;
    for (path, rules) in rule_files {
        scratch.write(&path, &rules)?;
    }
    let mut input = Vec::new();
    for (candidate, path) in candidates.iter().zip(&paths) {
        if candidate.is_folder {
            // Git looks whether a path is a folder. A trailing slash would not do: `logs/*` matches `logs/`.
            store::create_folders(&scratch.top().join(path))?;
        }
        // Without `./`, a leading colon would be read as pathspec magic.
        input.extend([b"./", path.as_os_str().as_bytes(), b"\0"].concat());
    }
    let case = format!("core.ignorecase={}", tree.settings.ignores_case);
    let args = ["-c", &case, "check-ignore", "--no-index", "--stdin", "-z"];
    let output = scratch.git.matches(scratch.top(), &args, &input, stop)?;
    let matched: HashSet<_> =
        output.split(|&byte| byte == 0).filter_map(|path| path.strip_prefix(b"./")).map(OsStr::from_bytes).collect();
    let ignored = candidates.iter().zip(&paths).filter(|(_, path)| matched.contains(path.as_os_str()));
    Ok(ignored.map(|(candidate, _)| candidate.path.clone()).collect())
}
