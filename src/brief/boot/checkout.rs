//! Reads a real checkout for a boot packet. Whatever cannot be read is absent, so the agent can still start.

use std::fs;
use std::path::PathBuf;

use serde::Deserialize;

use super::types::GitState;
use crate::process::{Command, Exec, Host, MAX_OUTPUT_BYTES, Scope, Timeout, Waker};
use crate::text::{Text, trim};

const DEFAULT_BASE_REF: &str = "origin/main";
const GIT_TIMEOUT_MS: f64 = 10_000.0;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Checkout {
    repo_root: PathBuf,
    git_bin: PathBuf,
    base_ref: Option<String>,
}

impl Checkout {
    pub fn exists(&self, path: &str) -> bool {
        self.repo_root.join(path).exists()
    }

    /// Only a regular file is opened, since a FIFO would block the event loop.
    pub fn read_file(&self, path: &str) -> Option<String> {
        let path = self.repo_root.join(path);
        fs::metadata(&path).ok().filter(|file| file.is_file() && file.len() <= MAX_OUTPUT_BYTES as u64)?;
        Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
    }

    /// `waker` and `watch` are passed on to [`Exec::run`].
    pub fn git_state(
        &self,
        task_id: &str,
        captured_at: Text,
        host: &Host,
        waker: &Waker,
        watch: &dyn Fn(),
    ) -> Option<GitState> {
        // Git would take such a name for an option, and `log --output` writes a file.
        let base = Some(self.base_ref.as_deref().unwrap_or(DEFAULT_BASE_REF)).filter(|base| !base.starts_with('-'))?;
        let git = |args: &[&str]| {
            let command = Command {
                program: self.git_bin.clone(),
                args: args.iter().map(|&arg| arg.to_owned()).collect(),
                env: host.minimal_env().into_iter().collect(),
                cwd: Some(self.repo_root.clone()),
                scope: Scope::Group,
            };
            let output = Exec::new(command, Vec::new(), Timeout::new(GIT_TIMEOUT_MS)?).run(waker, Some(watch)).ok()?;
            (output.status == 0).then(|| trim(&output.stdout).to_owned())
        };
        let log = |range: &[&str]| {
            // Without `--`, git refuses a branch that has the name of a file.
            let output = git(&[&["log", "--oneline", "--max-count=20"], range, &["--"]].concat());
            output.unwrap_or_default().lines().map(Text::from).collect()
        };
        Some(GitState {
            captured_at,
            base_ref: base.into(),
            base_sha: git(&["rev-parse", base])?.into(),
            head_sha: git(&["rev-parse", "HEAD"])?.into(),
            ahead: log(&[&format!("{base}..HEAD")]),
            landed: log(&["--fixed-strings", &format!("--grep={task_id}"), base]),
            open_prs: None,
        })
    }
}
