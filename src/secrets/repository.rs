//! Secrets that git can print: those in its config, and in secret files that were once staged or committed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use indexmap::IndexMap;

use super::Findings;
use super::history::{self, Blob};
use super::stamp::Stamp;
use super::walk::Effort;
use crate::git::{Git, REFUSED, Repository, Stop, heed};
use crate::policy::Policy;

/// Each costs a few starts of git.
const MAX_REPOSITORIES: usize = 32;
/// Of old secret files in one repository, the newest are read up to this size in all.
const MAX_BLOB_MIB: usize = 32;

/// A change to one of these, in git's folder, brings new credentials or new history.
const WATCHED_FILES: [&str; 2] = ["config", "FETCH_HEAD"];

pub struct Repositories {
    /// Commands have no git either if this is `None`.
    git: Option<Git>,
    cache_folder: Option<PathBuf>,
    /// By common folder, since linked work trees share their history.
    watched: IndexMap<PathBuf, Watched>,
    blobs_read: HashSet<String>,
}

struct Watched {
    repository: Repository,
    stamps: [Stamp; WATCHED_FILES.len()],
    object_stamps: Vec<Stamp>,
}

/// These change with each commit, stash or staged file, and cost far less to look at than starting git.
fn object_stamps(repository: &Repository) -> Vec<Stamp> {
    let folders =
        fs::read_dir(repository.common_folder.join("objects")).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let Ok(folders) = folders else { return vec![Stamp::Unknown] };
    let paths = folders.iter().map(fs::DirEntry::path).chain([repository.git_folder.join("index")]);
    paths.map(|path| Stamp::at(&path)).collect()
}

impl Repositories {
    pub fn new(policy: &Policy, env: &IndexMap<String, String>, own: Option<Repository>) -> Self {
        let folder = |name: &str| env.get(name).map(PathBuf::from).filter(|folder| folder.is_absolute());
        // Not under `~/.cache`, which commands may write.
        let state_home = folder("XDG_STATE_HOME").or_else(|| Some(folder("HOME")?.join(".local/state")));
        let is_writable = |program: &Path| {
            program.starts_with(policy.cwd()) || policy.write_paths().iter().any(|path| program.starts_with(path))
        };
        let git = Git::find_where(env, |program| !is_writable(program));
        let mut repositories = Self {
            // Only the look at staged files needs the index, which could be a pipe that never ends.
            git: git.map(|git| git.with_variable("GIT_INDEX_FILE", "/nonexistent/index")),
            cache_folder: state_home.map(|folder| folder.join("agent-dispatch/history")),
            watched: IndexMap::new(),
            blobs_read: HashSet::new(),
        };
        own.into_iter().for_each(|repository| repositories.add(repository));
        repositories
    }

    pub fn watch(&mut self, work_trees: &[PathBuf], findings: &mut Findings) -> io::Result<()> {
        for top in work_trees {
            match Repository::at(top) {
                Ok(Some(repository)) if self.watched.len() < MAX_REPOSITORIES => self.add(repository),
                Ok(Some(repository)) if !self.watched.contains_key(&repository.common_folder) => {
                    findings
                        .warn(format!("The history of only {MAX_REPOSITORIES} repositories was searched for secrets."));
                }
                Ok(_) => {}
                Err(error) => findings.tolerate(&top.join(".git"), error)?,
            }
        }
        Ok(())
    }

    fn add(&mut self, repository: Repository) {
        self.watched.entry(repository.common_folder.clone()).or_insert(Watched {
            repository,
            stamps: Default::default(),
            object_stamps: Vec::new(),
        });
    }

    pub fn read_changed(
        &mut self,
        policy: &Policy,
        effort: Effort,
        findings: &mut Findings,
        stop: Stop,
    ) -> io::Result<()> {
        let Some(git) = &self.git else { return Ok(()) };
        for Watched { repository, stamps, object_stamps: known_objects } in self.watched.values_mut() {
            let Repository { top, git_folder, common_folder } = &*repository;
            let current =
                [common_folder.join(WATCHED_FILES[0]), git_folder.join(WATCHED_FILES[1])].map(|path| Stamp::at(&path));
            let is_unchanged = current == *stamps && !current.contains(&Stamp::Unknown);
            if current[0] == Stamp::Absent || (is_unchanged && effort == Effort::Quick) {
                continue;
            }
            let objects = object_stamps(repository);
            if is_unchanged && objects == *known_objects && !objects.contains(&Stamp::Unknown) {
                continue;
            }
            let outcome = read_config(git, top, findings, stop).and_then(|()| {
                let mut blobs =
                    history::secret_blobs(git, repository, policy, self.cache_folder.as_deref(), findings, stop)?;
                blobs.retain(|blob| !self.blobs_read.contains(&blob.id));
                read_blobs(git, top, &blobs, findings, stop)?;
                self.blobs_read.extend(blobs.into_iter().map(|blob| blob.id));
                Ok(())
            });
            heed(stop)?;
            let explain =
                |error| format!("The history of {} could not be searched for secrets: {error}", top.display());
            match outcome {
                Ok(()) => {
                    *stamps = current;
                    *known_objects = objects;
                }
                // It is damaged or someone else's, so commands cannot read it either. It is asked again next time.
                Err(error) if error.kind() == REFUSED => findings.warn(explain(error)),
                Err(error) => return Err(io::Error::other(explain(error))),
            }
        }
        Ok(())
    }
}

fn read_config(git: &Git, top: &Path, findings: &mut Findings, stop: Stop) -> io::Result<()> {
    let config = git.output(top, &["config", "--list", "-z"], b"", stop)?;
    for (key, value) in String::from_utf8_lossy(&config).split('\0').filter_map(|entry| entry.split_once('\n')) {
        // `url.<base>.insteadOf` has its URL in the key.
        findings.values.add_setting("url", key);
        let (name, value) = match key.rsplit('.').next().unwrap_or(key) {
            "extraheader" => value.split_once(':').unwrap_or_default(),
            "smtppass" => ("password", value),
            // An alias or a branch may be called anything.
            _ if key.starts_with("alias.") => ("command", value),
            name => (name, value),
        };
        findings.values.add_setting(name, value);
    }
    Ok(())
}

fn read_blobs(git: &Git, top: &Path, blobs: &[Blob], findings: &mut Findings, stop: Stop) -> io::Result<()> {
    if blobs.is_empty() {
        return Ok(());
    }
    let ask = |format: &str, blobs: &[&Blob]| {
        let ids: String = blobs.iter().flat_map(|blob| [&blob.id, "\n"]).collect();
        git.output(top, &["cat-file", format], ids.as_bytes(), stop)
    };
    // A folder is a tree, and what a partial clone lacks is "missing".
    let kinds = ask("--batch-check=%(objecttype) %(objectsize)", &blobs.iter().collect::<Vec<_>>())?;
    let kinds = String::from_utf8_lossy(&kinds);
    let sizes = kinds.lines().map(|line| line.strip_prefix("blob ")?.parse::<usize>().ok());
    let (mut wanted, mut wanted_sizes, mut room) = (Vec::new(), Vec::new(), MAX_BLOB_MIB << 20);
    for (blob, size) in blobs.iter().zip(sizes).filter_map(|(blob, size)| Some((blob, size?))) {
        if size > room {
            findings.warn(format!("Only {MAX_BLOB_MIB} MiB of old secret files in {} were searched.", top.display()));
            continue;
        }
        room -= size;
        wanted.push(blob);
        wanted_sizes.push(size);
    }
    // With an empty header, each blob stands between two line ends.
    let contents = ask("--batch=", &wanted)?;
    let mut start = 1;
    for (blob, size) in wanted.into_iter().zip(wanted_sizes) {
        heed(stop)?;
        let bytes = contents.get(start..start + size).ok_or(io::ErrorKind::UnexpectedEof)?;
        findings.values.add_file(&top.join(&blob.path), bytes);
        start += size + 2;
    }
    Ok(())
}
