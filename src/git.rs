//! Finding a git repository, and asking git about it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use indexmap::IndexMap;

use crate::fs::{if_present, read_capped};
use crate::process::{Child, Command, Exit, KillScope, Waker};

/// Asked often, perhaps from several threads. Long work ends as soon as it says true.
pub type Stop<'a> = &'a (dyn Fn() -> bool + Sync);

/// Fails as [`io::ErrorKind::Interrupted`] once `stop` says true.
pub fn heed(stop: Stop) -> io::Result<()> {
    if stop() { Err(io::ErrorKind::Interrupted.into()) } else { Ok(()) }
}

const STOP_CHECK_INTERVAL: Duration = Duration::from_millis(20);

const ONLY_LOOK: [(&str, &str); 5] = [
    // Do not refresh the index.
    ("GIT_OPTIONAL_LOCKS", "0"),
    // Do not fetch a missing object, which runs a program that the config names. Git before 2.45 knows only the second.
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_ALLOW_PROTOCOL", "none"),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    // All output is read at the end.
    ("GIT_FLUSH", "0"),
];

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
    /// The first git on `PATH` whose real path `is_trusted`. `npm run` puts a folder of the project's first on `PATH`,
    /// where an agent could leave a program of that name.
    pub fn find_where(env: &IndexMap<String, String>, is_trusted: impl Fn(&Path) -> bool) -> Option<Self> {
        let mut programs = which::which_in_all("git", env.get("PATH"), "/").ok()?;
        let program = programs.find(|program| {
            program.is_absolute() && is_trusted(program) && program.canonicalize().is_ok_and(|real| is_trusted(&real))
        })?;
        let mut env = env.clone();
        // The others name a repository, an index or a trace file, as they do for a host that a git hook started.
        env.retain(|name, _| !name.starts_with("GIT_") || name.starts_with("GIT_CONFIG_") || name == "GIT_EXEC_PATH");
        env.extend(ONLY_LOOK.map(|(name, value)| (name.to_owned(), value.to_owned())));
        Some(Self { program, env })
    }

    pub fn with_variable(&self, name: &str, value: &str) -> Self {
        let mut git = self.clone();
        git.env.insert(name.into(), value.into());
        git
    }

    /// This git without the system's, the user's and the environment's config.
    pub fn without_config(&self) -> Self {
        let mut git = self.clone();
        git.env.retain(|name, _| !name.starts_with("GIT_CONFIG_"));
        git.with_variable("GIT_CONFIG_GLOBAL", "/dev/null")
            .with_variable("GIT_CONFIG_NOSYSTEM", "1")
            .with_variable("GIT_ATTR_NOSYSTEM", "1")
    }

    /// The file that git reads under `name` in the user's config folder, such as `ignore`.
    pub fn user_file(&self, name: &str) -> Option<PathBuf> {
        let folder = |variable: &str| self.env.get(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
        let config = folder("XDG_CONFIG_HOME").or_else(|| Some(folder("HOME")?.join(".config")))?;
        Some(config.join("git").join(name))
    }

    /// Runs git in `folder` and gives its stdout. Being stopped is [`io::ErrorKind::Interrupted`].
    pub fn output(&self, folder: &Path, args: &[&str], input: &[u8], stop: Stop) -> io::Result<Vec<u8>> {
        self.run(folder, args, input, &[Exit::Status(0)], stop)
    }

    /// [`Self::output`] for a command that exits with 1 when nothing matches, such as `check-ignore`.
    pub fn matches(&self, folder: &Path, args: &[&str], input: &[u8], stop: Stop) -> io::Result<Vec<u8>> {
        self.run(folder, args, input, &[Exit::Status(0), Exit::Status(1)], stop)
    }

    fn run(&self, folder: &Path, args: &[&str], input: &[u8], good: &[Exit], stop: Stop) -> io::Result<Vec<u8>> {
        // A file monitor is a program that the repository's config names. Without the second setting, git 2.47 expands
        // a sparse index if a folder outside it exists, and that writes objects.
        let settings = ["-c", "core.fsmonitor=false", "-c", "sparse.expectFilesOutsideOfPatterns=true"];
        let all_args = settings.iter().chain(args);
        let command = Command {
            program: self.program.clone(),
            args: all_args.map(|&arg| arg.to_owned()).collect(),
            env: self.env.clone().into_iter().collect(),
            cwd: Some(folder.to_owned()),
            scope: KillScope::Group,
        };
        let mut child = Child::spawn(&command, &Waker::default(), None)
            .map_err(|error| io::Error::other(format!("git could not be started: {error}")))?;
        child.write(input);
        child.close_stdin();
        let mut stdout = Vec::new();
        let exit = loop {
            heed(stop)?;
            child.pump(Some(Instant::now() + STOP_CHECK_INTERVAL));
            stdout.append(&mut child.stdout);
            if let Some(exit) = child.exit() {
                break exit;
            }
        };
        child.drain();
        stdout.append(&mut child.stdout);
        if good.contains(&exit) {
            return Ok(stdout);
        }
        let stderr = String::from_utf8_lossy(&child.stderr);
        let kind = if matches!(exit, Exit::Status(_)) { REFUSED } else { io::ErrorKind::Other };
        Err(io::Error::new(kind, format!("git {exit}: {}", stderr.lines().next().unwrap_or_default())))
    }
}

/// The kind of error for a git that ran and said no, as it would to anyone. Any other kind says nothing of the repository.
pub const REFUSED: io::ErrorKind = io::ErrorKind::InvalidData;
