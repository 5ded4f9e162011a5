//! Files that are never shown to the model.

use std::path::Path;
use std::sync::Arc;

use globset::GlobSet;

use super::{globs, paths};

/// Names of secret files and folders, at any depth. A `*` stands first or last.
const SECRET_NAMES: [&str; 11] = [
    ".env*",
    ".Renviron*",
    ".netrc",
    ".git-credentials",
    "*.pem",
    "*.key",
    "id_rsa*",
    "id_dsa*",
    "id_ecdsa*",
    "id_ed25519*",
    ".ssh",
];

#[derive(Clone, Debug)]
pub struct Secrets {
    /// The caller's patterns. Each is absolute or starts with `**/`.
    added: Vec<String>,
    compiled: Arc<GlobSet>,
}

impl Secrets {
    pub fn new(deny_read: &[String], cwd: &Path, home: Option<&Path>) -> Result<Self, String> {
        let mut added = Vec::new();
        for pattern in deny_read {
            for alternative in globs::alternatives(pattern).ok_or("a pattern has too many {a,b} alternatives")? {
                added.extend(readings(&alternative, cwd, home).map_err(|fault| format!("{pattern:?} {fault}"))?);
            }
        }
        let with_contents = added.iter().flat_map(|pattern| [paths::fold(pattern), paths::fold(pattern) + "/**"]);
        let compiled = globs::compile(with_contents.collect()).map_err(|error| error.to_string())?;
        Ok(Self { added, compiled })
    }

    /// Whether the absolute `path` is secret, or lies in a secret folder. The folders above `cwd` do not count, so that
    /// a project kept under `~/.envs` can be read.
    pub fn holds(&self, path: &Path, cwd: &Path) -> bool {
        let own = paths::fold(&paths::past_shared(path, cwd).to_string_lossy());
        let built_in = own.split('/').any(|name| SECRET_NAMES.iter().any(|secret| is_named(name.as_bytes(), secret)));
        if built_in || self.added.is_empty() {
            return built_in;
        }
        let is_absolute = |index: &usize| self.added[index / 2].starts_with('/');
        self.compiled.is_match(&own)
            || self.compiled.matches(paths::fold(&path.to_string_lossy())).iter().any(is_absolute)
    }

    pub fn patterns(&self) -> impl Iterator<Item = String> {
        SECRET_NAMES.iter().map(|name| format!("**/{name}")).chain(self.added.iter().cloned())
    }

    /// The same patterns as Claude Code's deny rules, which keep secrets out of Grep and Glob results. Its relative
    /// rules hold only under its current folder, so they are repeated under each of `other_roots`.
    pub fn deny_rules(&self, other_roots: &[&Path]) -> Vec<String> {
        let mut rules = Vec::new();
        for pattern in self.patterns() {
            if pattern.starts_with('/') {
                rules.push(format!("/{pattern}"));
                continue;
            }
            rules.extend(other_roots.iter().map(|root| format!("/{}/{pattern}", literal(root))));
            rules.push(pattern);
        }
        // A parenthesis would end the rule, and the CLI drops a malformed rule without a word.
        rules.iter().map(|rule| format!("Read({})", rule.replace(['(', ')'], "?"))).collect()
    }
}

fn is_named(name: &[u8], pattern: &str) -> bool {
    let (part, fixed) = match pattern.as_bytes() {
        [b'*', end @ ..] => (name.get(name.len().saturating_sub(end.len())..), end),
        [start @ .., b'*'] => (name.get(..start.len()), start),
        whole => (Some(name), whole),
    };
    part.is_some_and(|part| part.eq_ignore_ascii_case(fixed))
}

/// What a caller may mean by `pattern`. A leading `/` is the root to some and `cwd` to others, so both are denied.
fn readings(pattern: &str, cwd: &Path, home: Option<&Path>) -> Result<Vec<String>, &'static str> {
    let pattern = pattern.trim_end_matches("/**").trim_end_matches('/').trim_start_matches("./");
    if matches!(pattern, "" | ".") || pattern.starts_with('!') {
        return Err("must name files to deny");
    }
    let under = |base: &Path, pattern: &str| -> Result<String, &'static str> {
        let (fixed, rest) = globs::split_fixed(pattern);
        let real = paths::resolve(Path::new("/"), &base.join(fixed)).ok_or("cannot be followed")?;
        Ok::<_, &str>(format!("{}/{rest}", literal(&real)).trim_end_matches('/').to_owned())
    };
    if let Some(rest) = pattern.strip_prefix("~/") {
        Ok(vec![under(home.ok_or("needs a home folder")?, rest)?])
    } else if pattern.starts_with('/') {
        Ok(vec![under(cwd, pattern)?, under(cwd, pattern.trim_start_matches('/'))?])
    } else if pattern.split('/').any(|name| name == "..") {
        Ok(vec![under(cwd, pattern)?])
    } else {
        Ok(vec![format!("**/{}", pattern.trim_start_matches("**/"))])
    }
}

/// A pattern for `path` that reads the same in every glob dialect.
fn literal(path: &Path) -> String {
    path.to_string_lossy().trim_end_matches('/').replace(['*', '[', ']', '{', '}', '\\'], "?")
}
