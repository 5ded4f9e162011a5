//! Finds the secret files and values that a run must keep from its model.
//!
//! The policy says which files are secret. `walk` finds them, `files` reads them, `formats` splits them into named
//! values, and `values` picks those that are secret. `repository` adds what only git still holds.

mod files;
mod formats;
mod history;
mod repository;
mod stamp;
mod values;
mod walk;

use std::path::{Path, PathBuf};
use std::{fmt, io};

use agent_dispatch_launcher::redact::Redactor;
use indexmap::{IndexMap, IndexSet};

use crate::git::{Repository, Stop};
use crate::policy::Policy;
use files::SecretFiles;
use repository::Repositories;
use values::Values;
use walk::{Effort, Tree};

pub struct Inventory {
    policy: Policy,
    tree: Tree,
    secret_files: SecretFiles,
    repositories: Repositories,
    findings: Findings,
    files: Vec<PathBuf>,
    redactor: Redactor,
    warnings: Vec<String>,
}

/// What every source adds to. Nothing is ever taken out: a value stays secret after its file has gone.
struct Findings {
    values: Values,
    warnings: IndexSet<String>,
}

impl Inventory {
    /// `env` is the commands' environment. `more_values` are known to be secret, such as the API key.
    pub fn find(
        policy: &Policy,
        env: &IndexMap<String, String>,
        more_values: &[String],
        stop: Stop,
    ) -> io::Result<Self> {
        let mut values = Values::new(policy.cwd());
        more_values.iter().for_each(|value| values.add_given(value));
        values.add_environment(env);

        let repository = Repository::find(policy.cwd())?;
        // One package of a monorepo often loads the `.env` at the top. A home folder under git is no project.
        let holds_home = |top: &&Path| env.get("HOME").is_some_and(|home| Path::new(home).starts_with(top));
        let top = repository.as_ref().map(|repository| repository.top.as_path()).filter(|top| !holds_home(top));
        let others = policy.read_paths().iter().chain(policy.write_paths()).map(PathBuf::as_path);
        let roots: Vec<&Path> = [policy.cwd()].into_iter().chain(top).chain(others).collect();
        let (secret_roots, roots): (Vec<_>, Vec<_>) =
            roots.into_iter().map(Path::to_owned).partition(|root| policy.is_secret(root));

        let mut inventory = Self {
            policy: policy.clone(),
            tree: Tree::new(roots, policy),
            secret_files: SecretFiles::default(),
            repositories: Repositories::new(policy, env, repository),
            findings: Findings { values, warnings: IndexSet::new() },
            files: Vec::new(),
            redactor: Redactor::default(),
            warnings: Vec::new(),
        };
        inventory.secret_files.watch(secret_roots.into_iter().chain(policy.home_secrets()));
        inventory.rescan(stop)?;
        Ok(inventory)
    }

    /// The secret files and folders that exist, and the folders that could not be searched. They are sorted.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    pub fn values(&self) -> &[String] {
        self.findings.values.as_slice()
    }

    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// What could not be searched. New warnings are added at the end.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Takes in what has changed, in a few milliseconds. In a very large tree it gets to the deep folders in turn.
    pub fn refresh(&mut self, stop: Stop) -> io::Result<()> {
        self.update(Effort::Quick, stop)
    }

    /// Takes in everything that has changed.
    pub fn rescan(&mut self, stop: Stop) -> io::Result<()> {
        self.update(Effort::Full, stop)
    }

    fn update(&mut self, effort: Effort, stop: Stop) -> io::Result<()> {
        let Self { policy, findings, .. } = self;
        let found = self.tree.search(policy, effort, findings, stop)?;
        self.secret_files.watch(found.secrets);
        self.secret_files.read_changed(policy, findings, stop)?;
        self.repositories.watch(&found.work_trees, findings)?;
        self.repositories.read_changed(policy, effort, findings, stop)?;

        self.files = self.secret_files.existing().chain(self.tree.unsearched()).map(Path::to_owned).collect();
        self.files.sort_unstable();
        self.files.dedup_by(|inner, outer| inner.starts_with(outer));
        if findings.values.take_has_grown() {
            self.redactor = Redactor::new(findings.values.as_slice());
        }
        if findings.values.is_full() {
            findings.warn(format!("Only the first {} secret values are hidden.", values::MAX_VALUES));
        }
        self.warnings.extend(findings.warnings.iter().skip(self.warnings.len()).cloned());
        Ok(())
    }
}

/// The secret values among variables or headers, such as an MCP server's.
pub fn credentials_in(settings: &IndexMap<String, String>) -> Vec<String> {
    let mut values = Values::new(Path::new("/"));
    values.add_environment(settings);
    values.as_slice().to_vec()
}

impl fmt::Debug for Inventory {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Inventory").field("files", &self.files).finish_non_exhaustive()
    }
}

impl Findings {
    const MAX_WARNINGS: usize = 20;

    fn warn(&mut self, warning: String) {
        let is_room = self.warnings.len() < Self::MAX_WARNINGS;
        self.warnings.insert(if is_room { warning } else { "More could not be searched for secrets.".to_owned() });
    }

    /// Warns of a path that the agent's commands cannot open either. Any other failure, such as a shortage of
    /// descriptors, could hide a secret that they can read, so it stays an error.
    fn tolerate(&mut self, path: &Path, error: io::Error) -> io::Result<()> {
        let message = format!("{} could not be searched for secrets: {error}", path.display());
        if !is_out_of_reach(&error) {
            return Err(io::Error::new(error.kind(), message));
        }
        self.warn(message);
        Ok(())
    }
}

fn is_out_of_reach(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EACCES | libc::EPERM | libc::ELOOP | libc::ENAMETOOLONG))
}

#[cfg(test)]
mod tests;
