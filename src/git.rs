//! Finding a git repository, and asking git about it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use indexmap::IndexMap;

use crate::fs::{if_present, read_capped};
use crate::process::{Child, Command, Exit, Scope, Waker};

/// Asked often, perhaps from several threads. Long work ends as soon as it says true.
pub type Stop<'a> = &'a (dyn Fn() -> bool + Sync);

const STOP_CHECK_INTERVAL: Duration = Duration::from_millis(20);

/// A work tree and its git folders, as real paths.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    /// The top of the work tree.
    pub top: PathBuf,
    /// Holds this work tree's `HEAD` and index.
    pub git_folder: PathBuf,
    /// Holds the objects, config and hooks. It differs from `git_folder` only in a linked work tree.
    pub common_folder: PathBuf,
}

impl Repository {
    /// The nearest repository at or above `folder`, which is a real path. As for git, a `.git` with no `HEAD` is none.
    pub fn find(folder: &Path) -> io::Result<Option<Self>> {
        for top in folder.ancestors() {
            if let Some(repository) = Self::at(top)? {
                return Ok(Some(repository));
            }
        }
        Ok(None)
    }

    /// The repository whose work tree starts exactly at `top`.
    pub fn at(top: &Path) -> io::Result<Option<Self>> {
        let marker = top.join(".git");
        let Some(metadata) = if_present(fs::metadata(&marker))? else { return Ok(None) };
        // In a linked work tree or a submodule, `.git` is a file that says where the folder is.
        let git_folder =
            if metadata.is_dir() { Some(marker.canonicalize()?) } else { follow(top, ".git", "gitdir: ")? };
        let Some(git_folder) = git_folder else { return Ok(None) };
        if if_present(fs::symlink_metadata(git_folder.join("HEAD")))?.is_none() {
            return Ok(None);
        }
        let common_folder = follow(&git_folder, "commondir", "")?.unwrap_or_else(|| git_folder.clone());
        Ok(Some(Self { top: top.to_owned(), git_folder, common_folder }))
    }
}

/// The folder that `file` names after `label`, if both exist.
fn follow(folder: &Path, file: &str, label: &str) -> io::Result<Option<PathBuf>> {
    let Some(bytes) = if_present(read_capped(&folder.join(file), 1))? else { return Ok(None) };
    let Some(path) = bytes.trim_ascii_end().strip_prefix(label.as_bytes()) else { return Ok(None) };
    if_present(folder.join(OsStr::from_bytes(path)).canonicalize())
}

/// The git of a run's `PATH`, with that run's environment, so that it sees the same user config as the agent's commands.
#[derive(Clone, Debug)]
pub struct Git {
    program: PathBuf,
    env: IndexMap<String, String>,
}

impl Git {
    /// `None` if `PATH` has no git.
    pub fn find(env: &IndexMap<String, String>) -> Option<Self> {
        let program = which::which_in("git", env.get("PATH"), "/").ok()?;
        let mut env = env.clone();
        // Looking must not write the index or fetch.
        env.insert("GIT_OPTIONAL_LOCKS".into(), "0".into());
        env.insert("GIT_NO_LAZY_FETCH".into(), "1".into());
        Some(Self { program, env })
    }

    pub fn with_variable(&self, name: &str, value: &str) -> Self {
        let mut git = self.clone();
        git.env.insert(name.into(), value.into());
        git
    }

    /// Runs git in `folder` and gives its stdout. Being stopped is [`io::ErrorKind::Interrupted`].
    pub fn output(&self, folder: &Path, args: &[&str], input: &[u8], stop: Stop) -> io::Result<Vec<u8>> {
        // A file monitor is a program that the repository's config names.
        let all_args = ["-c", "core.fsmonitor=false"].iter().chain(args);
        let command = Command {
            program: self.program.clone(),
            args: all_args.map(|&arg| arg.to_owned()).collect(),
            env: self.env.clone().into_iter().collect(),
            cwd: Some(folder.to_owned()),
            scope: Scope::Group,
        };
        let mut child = Child::spawn(&command, &Waker::default(), None)
            .map_err(|error| io::Error::other(format!("git could not be started: {error}")))?;
        child.write(input);
        child.close_stdin();
        let mut stdout = Vec::new();
        let exit = loop {
            if stop() {
                return Err(io::ErrorKind::Interrupted.into());
            }
            child.pump(Some(Instant::now() + STOP_CHECK_INTERVAL));
            stdout.append(&mut child.stdout);
            if let Some(exit) = child.exit() {
                break exit;
            }
        };
        child.drain();
        stdout.append(&mut child.stdout);
        if exit == Exit::Status(0) {
            return Ok(stdout);
        }
        let stderr = String::from_utf8_lossy(&child.stderr);
        Err(io::Error::other(format!("git {exit}: {}", stderr.lines().next().unwrap_or_default())))
    }
}
