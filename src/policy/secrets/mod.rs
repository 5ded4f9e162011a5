//! Files that are never shown to the model.

mod contents;
mod names;
mod patterns;
mod table;

use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use patterns::Patterns;

use super::{Policy, globs, invalid, paths};
use crate::error::Result;

#[derive(Clone, Debug)]
pub struct Secrets {
    denied: Patterns,
    allowed: Patterns,
    /// Whether templates, public keys and other look-alikes are secret too.
    pub includes_look_alikes: bool,
    /// The real path of the home folder, folded. Few calls need it.
    folded_home: OnceLock<Option<String>>,
}

/// What a match with the table is checked against.
#[derive(Clone, Copy, PartialEq)]
enum Evidence {
    Name,
    Contents,
}

impl Secrets {
    pub fn new(deny_read: &[String], allow_read: &[String], cwd: &Path, home: Option<&Path>) -> Result<Self> {
        Ok(Self {
            denied: Patterns::new(deny_read, cwd, home).map_err(|fault| invalid("denyRead", fault))?,
            allowed: Patterns::new(allow_read, cwd, home).map_err(|fault| invalid("allowRead", fault))?,
            includes_look_alikes: false,
            folded_home: OnceLock::new(),
        })
    }
}

impl Policy {
    /// Whether the absolute `path` is a secret file or lies in a secret folder, by name alone.
    pub fn is_secret(&self, path: &Path) -> bool {
        self.holds_secret(path, Evidence::Name)
    }

    /// As [`Self::is_secret`], but false for a PEM file with nothing private in it and for a virtualenv.
    pub fn is_secret_file(&self, path: &Path) -> bool {
        self.holds_secret(path, Evidence::Contents)
    }

    /// Where secret files and folders may lie outside the work folder: the table's in the home folder, and those that
    /// `denyRead` names in full. They need not exist.
    pub fn home_secrets(&self) -> Vec<PathBuf> {
        let entries = names::entries().chain(table::USUAL_IN_HOME.iter().copied()).filter(|entry| !entry.contains('*'));
        let home = self.real_home().or_else(|| self.home.clone());
        let in_home = entries.filter_map(|entry| Some(home.as_ref()?.join(entry.trim_start_matches("~/"))));
        let named = self.denied_globs().iter().filter(|glob| !globs::has_wildcard(glob));
        let paths = in_home.chain(named.map(|glob| globs::unescape(glob).into()));
        paths.filter(|path| self.is_secret(path)).collect()
    }

    /// Globs for every name in the table, look-alikes included, and for `denyRead`. Each is absolute or starts with `**/`.
    pub fn secret_patterns(&self) -> impl Iterator<Item = String> {
        let anywhere = names::entries().filter(|entry| !entry.starts_with("~/"));
        anywhere.map(|entry| format!("**/{entry}")).chain(self.denied_globs().iter().cloned())
    }

    /// Globs that match only secret files, for a tool that can make no exceptions. Each is absolute or starts with `**/`.
    pub fn exact_secret_globs(&self) -> Vec<String> {
        match &self.secrets {
            Secrets { allowed, .. } if !allowed.globs().is_empty() => Vec::new(),
            Secrets { includes_look_alikes: true, .. } => self.secret_patterns().collect(),
            _ => self.denied_globs().to_vec(),
        }
    }

    /// Everything but the folders that decides which names are secret, as the key of a cache.
    pub fn secret_rules(&self) -> impl Hash {
        (
            table::SECRET_FILES,
            self.secrets.denied.globs(),
            self.secrets.allowed.globs(),
            self.secrets.includes_look_alikes,
        )
    }

    fn denied_globs(&self) -> &[String] {
        self.secrets.denied.globs()
    }

    fn real_home(&self) -> Option<PathBuf> {
        paths::resolve(Path::new("/"), self.home.as_ref()?)
    }

    /// Goes down `path` one name at a time. `allowRead` overrides the table, and against `denyRead` the pattern that
    /// matches deeper wins, and then the more exact one.
    fn holds_secret(&self, path: &Path, evidence: Evidence) -> bool {
        let Secrets { denied, allowed, .. } = &self.secrets;
        let whole = paths::fold(&path.to_string_lossy());
        let whole = whole.trim_end_matches('/');
        // The folders above the work folder do not count, so that a project kept under `~/.envs` can be read.
        let shared = paths::shared_names(path, &self.cwd);
        // `allowRead: [".npmrc"]` means the project's, not the one in the home folder.
        let is_in_reach = !allowed.globs().is_empty() && self.may_read_under(path);

        let (mut is_listed, mut is_denied, mut is_allowed) = (false, false, false);
        let (mut start, mut own_start) = (0, 0);
        let mut names_below = whole.matches('/').count();
        for (depth, name) in whole.split('/').enumerate() {
            let end = start + name.len();
            if depth <= shared {
                own_start = end + 1;
            } else if !is_listed && self.is_in_table(&whole[..start], name) {
                let is_cleared = evidence == Evidence::Contents
                    && !self.secrets.includes_look_alikes
                    && path.ancestors().nth(names_below).is_some_and(|found| contents::is_harmless(found, name));
                is_listed = !is_cleared;
            }
            let (so_far, own) = (&whole[..end], whole.get(own_start..end).unwrap_or_default());
            match (denied.find(so_far, own), allowed.find(so_far, if is_in_reach { own } else { "" })) {
                (None, None) => {}
                (denial, allowance) => {
                    is_denied = denial >= allowance;
                    is_allowed = !is_denied;
                }
            }
            start = end + 1;
            names_below = names_below.saturating_sub(1);
        }
        is_denied || (is_listed && !is_allowed)
    }

    fn is_in_table(&self, folder: &str, name: &str) -> bool {
        let fold = |home: PathBuf| paths::fold(home.to_string_lossy().trim_end_matches('/'));
        // If the home folder cannot be followed, any folder might be it.
        let is_home = |above: &str| match self.secrets.folded_home.get_or_init(|| self.real_home().map(fold)) {
            Some(home) => home == above,
            None => self.home.is_some(),
        };
        names::is_listed(folder, name, is_home) && (self.secrets.includes_look_alikes || !table::is_look_alike(name))
    }
}

#[cfg(test)]
mod tests;
