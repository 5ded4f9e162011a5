//! Reads a real checkout for a boot packet. A file that cannot be read is left out, so the agent can still start.

use std::path::PathBuf;
use std::{fs, io};

use serde::Deserialize;

use super::types::GitState;
use crate::error::{Class, Result};
use crate::fs::read_text;
use crate::process::{Command, Exec, HostProcess, KillScope, Timeout, Waker, is_shortage};
use crate::text::{Text, shortened, trim};

const DEFAULT_BASE_REF: &str = "origin/main";
const GIT_TIMEOUT_SECONDS: u32 = 10;
const MAX_FILE_MIB: u64 = 64;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Checkout {
    repo_root: PathBuf,
    git_bin: PathBuf,
    base_ref: Option<String>,
}

impl Checkout {
    pub fn exists(&self, path: &str) -> Result<bool> {
        Ok(unless_unreadable(path, fs::metadata(self.repo_root.join(path)))?.is_some())
    }

    pub fn read_file(&self, path: &str) -> Result<Option<String>> {
        unless_unreadable(path, read_text(&self.repo_root.join(path), MAX_FILE_MIB))
    }

    /// `waker` and `watch` are passed on to [`Exec::run`].
    pub fn git_state(
        &self,
        task_id: &str,
        captured_at: Text,
        host: &HostProcess,
        waker: &Waker,
        watch: &dyn Fn(),
    ) -> Option<GitState> {
        let base = self.base_ref.as_deref().unwrap_or(DEFAULT_BASE_REF);
        // Git would take such a name for an option, and `log --output` writes a file.
        if base.starts_with('-') {
            return None;
        }
        let git = |args: &[&str]| {
            let command = Command {
                program: self.git_bin.clone(),
                args: args.iter().map(|&arg| arg.to_owned()).collect(),
                env: host.minimal_env().into_iter().collect(),
                cwd: Some(self.repo_root.clone()),
                scope: KillScope::Group,
            };
            Exec::new(command, Vec::new(), Timeout::seconds(GIT_TIMEOUT_SECONDS)).run(waker, Some(watch)).ok()
        };
        let commit = |name: &str| {
            let output = git(&["rev-parse", name]).filter(|output| output.status == 0)?;
            Some(Text::from(trim(&output.stdout)))
        };
        // A log that git refuses is empty. One that never ran, or timed out, must not read as "no commits".
        let log = |range: &[&str]| {
            // Without `--`, git refuses a branch that has the name of a file.
            let output = git(&[&["log", "--oneline", "--max-count=20"], range, &["--"]].concat())?;
            let printed = if output.status == 0 { trim(&output.stdout) } else { "" };
            Some(printed.lines().map(Text::from).collect())
        };
        Some(GitState {
            captured_at,
            base_ref: base.into(),
            base_sha: commit(base)?,
            head_sha: commit("HEAD")?,
            ahead: log(&[&format!("{base}..HEAD")])?,
            landed: log(&["--fixed-strings", &format!("--grep={task_id}"), base])?,
            open_prs: None,
        })
    }
}

/// A shortage or a failing disk says nothing about the file, so it is an error rather than a packet with parts missing.
fn unless_unreadable<T>(path: &str, look: io::Result<T>) -> Result<Option<T>> {
    match look {
        Err(cause) if is_shortage(&cause) || cause.raw_os_error() == Some(libc::EIO) => {
            Err(Class::Error.error(format!("could not read '{}': {cause}", shortened(path))))
        }
        look => Ok(look.ok()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn running_out_of_descriptors_is_not_a_missing_file() {
        let look = |errno| unless_unreadable::<()>("plan.md", Err(io::Error::from_raw_os_error(errno)));
        assert_eq!(look(libc::ENOENT).unwrap(), None);
        assert!(look(libc::EMFILE).is_err());
    }
}
