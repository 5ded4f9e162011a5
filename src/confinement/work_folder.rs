//! What a shell may write in the work folder, under each scope.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io, mem};

use agent_dispatch_launcher::protocol::Tier;
use agent_dispatch_launcher::rules::{Access, Rules};

use super::outputs;
use super::scope::{self, Listing};
use crate::git::{Git, Repository, Stop, heed};
use crate::policy::{Policy, Scope, paths};

pub struct WorkFolder {
    cwd: PathBuf,
    run_scope: Scope,
    tier: Tier,
    /// With the top of the work tree. Without git nothing is ignored, so nothing counts as build output.
    git: Option<(Git, PathBuf)>,
    /// Build output above and within the work folder. Git is asked once, when it first matters.
    outputs_above: Option<BTreeSet<PathBuf>>,
    outputs_within: Option<BTreeSet<PathBuf>>,
    /// The files outside the run's scope, as listed for this turn.
    listing: Listing,
    /// What appeared outside the scope during earlier turns. It is the run's own, so it stays writable.
    made_by_commands: BTreeSet<PathBuf>,
    /// Folders made for commands, each after the one that holds it.
    pub made_folders: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

impl WorkFolder {
    pub fn new(policy: &Policy, tier: Tier, git: Option<&Git>, repository: Option<&Repository>) -> Self {
        Self {
            cwd: policy.cwd().to_owned(),
            run_scope: policy.scope().clone(),
            tier,
            git: git.cloned().zip(repository.map(|repository| repository.top.clone())),
            outputs_above: None,
            outputs_within: None,
            listing: Listing::default(),
            made_by_commands: BTreeSet::new(),
            made_folders: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Adds the rules for `scope`.
    pub fn open(&mut self, rules: &mut Rules, scope: &Scope, stop: Stop) -> io::Result<()> {
        let is_whole = scope.contains_all_in(Path::new(""));
        let outputs = self.outputs(is_whole, stop)?;
        if is_whole {
            rules.set(&self.cwd, Access::Write);
        } else if self.tier.can_subtract() && *scope == self.run_scope {
            // This lets a command make new entries outside the scope, which the run's list of changes then shows. For a
            // subagent with a scope of its own, nothing would.
            self.protect_the_rest(rules, &outputs, stop)?;
        } else {
            if self.tier.can_subtract() {
                rules.set(&self.cwd, Access::Read);
            }
            scope::folders(&self.cwd, scope).iter().for_each(|folder| self.grant(rules, folder));
        }
        for output in &outputs {
            if !rules.can_write(output) {
                self.grant(rules, output);
            }
        }
        Ok(())
    }

    fn protect_the_rest(&mut self, rules: &mut Rules, outputs: &BTreeSet<PathBuf>, stop: Stop) -> io::Result<()> {
        let exempt = outputs.iter().chain(&self.made_by_commands).chain(rules.paths.keys()).cloned().collect();
        let earlier = mem::replace(&mut self.listing, Listing::take(&self.cwd, &self.run_scope, &exempt, stop)?);
        if let (None, Some(folder)) = (earlier.left_open.first(), self.listing.left_open.first()) {
            let folder = folder.display();
            self.warnings.push(format!("{folder} has too many files outside the write scope to protect each of them."));
        }
        rules.set(&self.cwd, Access::Write);
        self.listing.protected.iter().for_each(|path| rules.set(path, Access::Read));
        Ok(())
    }

    /// What appears outside the scope from now until the next command is a person's.
    pub fn end_turn(&mut self) {
        self.made_by_commands.extend(self.listing.take_new_entries());
    }

    fn outputs(&mut self, is_whole: bool, stop: Stop) -> io::Result<BTreeSet<PathBuf>> {
        let Some((git, top)) = &self.git else { return Ok(BTreeSet::new()) };
        let mut or_warn = |found: io::Result<BTreeSet<PathBuf>>| {
            heed(stop)?;
            let warning = |error| format!("Build output outside the write scope is read-only for commands: {error}.");
            self.warnings.extend(found.as_ref().err().map(warning));
            io::Result::Ok(found.unwrap_or_default())
        };
        if self.outputs_above.is_none() {
            self.outputs_above = Some(or_warn(outputs::above(git, top, &self.cwd, stop))?);
        }
        if self.outputs_within.is_none() && !is_whole {
            self.outputs_within = Some(or_warn(outputs::within(git, &self.cwd, stop))?);
        }
        Ok(self.outputs_above.iter().chain(&self.outputs_within).flatten().cloned().collect())
    }

    /// Only what exists can be granted, so a missing path is made, as a folder. If that fails, so will the command.
    pub fn grant(&mut self, rules: &mut Rules, path: &Path) {
        // A command may have put a link in the place of one of its folders.
        if paths::resolve(Path::new("/"), path).is_none_or(|real| real != path) {
            return;
        }
        let missing: Vec<&Path> = path.ancestors().take_while(|folder| folder.symlink_metadata().is_err()).collect();
        let made = missing.into_iter().rev().filter(|folder| fs::create_dir(folder).is_ok());
        self.made_folders.extend(made.map(Path::to_owned));
        rules.set(path, Access::Write);
    }
}
