//! Which objects in a repository's history and index are secret files.
//!
//! Listing a long history takes seconds, so the answer is kept, and later runs list only newer commits. What is kept
//! names objects and paths, and holds no value.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::Findings;
use super::walk::PACKAGE_FOLDERS;
use crate::fs::{if_present, read_capped};
use crate::git::{Git, Repository, Stop};
use crate::policy::Policy;

const MAX_COMMITS: usize = 50_000;
/// A smaller history is listed in a few milliseconds.
const MIN_OBJECTS_TO_KEEP: usize = 2000;
const MAX_CACHE_MIB: u64 = 64;
const MAX_CACHE_AGE: Duration = Duration::from_hours(30 * 24);

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Blob {
    pub id: String,
    /// From the top of the work tree.
    pub path: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Scan {
    /// Commits whose whole history has been listed.
    tips: HashSet<String>,
    /// Newest first.
    blobs: IndexSet<Blob>,
    is_cut_short: bool,
}

pub fn secret_blobs(
    git: &Git,
    repository: &Repository,
    policy: &Policy,
    cache_folder: Option<&Path>,
    findings: &mut Findings,
    stop: Stop,
) -> io::Result<Vec<Blob>> {
    let top = &repository.top;
    let ask = |args: &[&str], input: &str| {
        git.output(top, args, input.as_bytes(), stop).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    };
    let secret_blob = |(id, path): (&str, &str)| {
        let is_secret =
            policy.is_secret(&top.join(path)) && !path.split('/').any(|name| PACKAGE_FOLDERS.contains(&name));
        is_secret.then(|| Blob { id: id.to_owned(), path: path.to_owned() })
    };

    let cache = cache_folder.map(|folder| cache_path(folder, repository, policy));
    // A cache that is missing or damaged only means that everything is listed again.
    let mut scan: Scan = cache
        .as_deref()
        .and_then(|path| serde_json::from_slice(&read_capped(path, MAX_CACHE_MIB).ok()?).ok())
        .unwrap_or_default();
    let was_cached = !scan.tips.is_empty();

    // The reflog reaches stashes, and commits that were amended away.
    let tips = ask(&["rev-list", "--no-walk", "--ignore-missing", "--all", "--reflog"], "")?;
    let new_tips: String = tips.lines().filter(|&tip| !scan.tips.contains(tip)).map(|tip| format!("{tip}\n")).collect();
    if !new_tips.is_empty() {
        let old_tips: String = scan.tips.iter().map(|tip| format!("^{tip}\n")).collect();
        let limit = format!("--max-count={MAX_COMMITS}");
        let objects = ask(
            &["rev-list", "--objects", "--missing=allow-any", "--ignore-missing", &limit, "--stdin"],
            &(new_tips + &old_tips),
        )?;
        // A commit's line has no path.
        scan.is_cut_short |= objects.lines().take_while(|line| !line.contains(' ')).count() == MAX_COMMITS;
        scan.blobs =
            objects.lines().filter_map(|line| line.split_once(' ')).filter_map(secret_blob).chain(scan.blobs).collect();
        scan.tips = tips.lines().map(String::from).collect();
        if let Some(path) = cache.filter(|_| was_cached || objects.lines().nth(MIN_OBJECTS_TO_KEEP).is_some()) {
            // Without it the next run is slower, and just as safe.
            let _ = keep(&scan, &path);
        }
    }
    if scan.is_cut_short {
        findings.warn(format!("Only the newest {MAX_COMMITS} commits of {} were searched for secrets.", top.display()));
    }

    let staged = staged_changes(git, repository, stop)?;
    let mut fields = staged.split('\0');
    let changes = std::iter::from_fn(|| Some((fields.next()?.split(' ').nth(3)?, fields.next()?)));
    Ok(changes.filter_map(secret_blob).chain(scan.blobs).collect())
}

/// Each change is `:mode mode old-id new-id status` and then its path, each ended by a NUL.
fn staged_changes(git: &Git, repository: &Repository, stop: Stop) -> io::Result<String> {
    let index = repository.git_folder.join("index");
    let mut is_split = false;
    for entry in std::fs::read_dir(&repository.git_folder)? {
        is_split |= entry?.file_name().as_encoded_bytes().starts_with(b"sharedindex.");
    }
    // Git touches the shared part of a split index whenever it reads one, and the user's `.git` must not be written.
    if is_split || !if_present(index.metadata())?.is_some_and(|index| index.is_file()) {
        return Ok(String::new());
    }
    let git = git.with_variable("GIT_INDEX_FILE", &index.to_string_lossy());
    let args = ["diff", "--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--diff-filter=AMT"];
    Ok(String::from_utf8_lossy(&git.output(&repository.top, &args, b"", stop)?).into_owned())
}

/// One file for all the work trees of a repository, as long as the same names are secret in the same history.
fn cache_path(folder: &Path, repository: &Repository, policy: &Policy) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    // Deepening a shallow clone adds history behind commits that were already listed.
    let shallow = read_capped(&repository.common_folder.join("shallow"), MAX_CACHE_MIB).ok();
    let place = policy.cwd().strip_prefix(&repository.top).ok();
    (env!("CARGO_PKG_VERSION"), &repository.common_folder, place, shallow, policy.secret_rules()).hash(&mut hasher);
    folder.join(format!("{:016x}.json", hasher.finish()))
}

fn keep(scan: &Scan, path: &Path) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&serde_json::to_vec(scan)?)?;
    file.persist(path)?;
    // A daemon that clones afresh for each run would fill the folder.
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        if entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > MAX_CACHE_AGE) {
            std::fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
