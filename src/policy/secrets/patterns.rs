//! The caller's `denyRead` and `allowRead`.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use globset::GlobSet;

use crate::policy::paths::FollowError;
use crate::policy::{globs, paths, quote};

/// Globs that are each absolute or start with `**/`.
#[derive(Clone, Debug, Default)]
pub struct Patterns {
    globs: Vec<String>,
    compiled: Option<Arc<GlobSet>>,
}

/// How exactly a pattern names a path. The later of two is the more exact.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    ByWildcard,
    ByName,
}

impl Patterns {
    pub fn new(given: &[String], cwd: &Path, home: Option<&Path>) -> Result<Self, String> {
        let mut found = Vec::new();
        for pattern in given {
            for reading in globs::readings(pattern, cwd)? {
                found.extend(anchored(&reading, cwd, home).map_err(|fault| format!("{} {fault}", quote(pattern)))?);
            }
        }
        if found.is_empty() {
            return Ok(Self::default());
        }
        let compiled = globs::compile(found.iter().map(|glob| paths::fold(glob)).collect())?;
        Ok(Self { globs: found, compiled: Some(compiled) })
    }

    pub fn globs(&self) -> &[String] {
        &self.globs
    }

    /// The most exact match. Absolute patterns are tried on `whole`, and the others on `own`, which is the end of it.
    pub fn find(&self, whole: &str, own: &str) -> Option<Match> {
        let compiled = self.compiled.as_ref()?;
        let matching = |path: &str, is_absolute: bool| {
            let is_of_kind = move |glob: &&String| glob.starts_with('/') == is_absolute;
            let may_match = !path.is_empty() && self.globs.iter().any(|glob| is_of_kind(&glob));
            let indices = if may_match && compiled.is_match(path) { compiled.matches(path) } else { Vec::new() };
            indices.into_iter().map(|index| &self.globs[index]).filter(is_of_kind)
        };
        let exactness = |glob: &String| {
            let last_name = glob.rsplit('/').next().unwrap_or(glob);
            if globs::has_wildcard(last_name) { Match::ByWildcard } else { Match::ByName }
        };
        matching(whole, true).chain(matching(own, false)).map(exactness).max()
    }
}

/// What a caller may mean by `pattern`. A leading `/` is the root to some and `cwd` to others, so it is taken as both.
fn anchored(pattern: &str, cwd: &Path, home: Option<&Path>) -> Result<Vec<String>, &'static str> {
    let pattern = pattern.trim_end_matches("/**").trim_end_matches('/').trim_start_matches("./");
    if matches!(pattern, "" | ".") || pattern.starts_with('!') {
        return Err("must name files");
    }
    let under = |base: &Path, pattern: &str| -> Result<String, &'static str> {
        let (fixed, rest) = globs::split_fixed(pattern);
        let named = base.join(globs::unescape(fixed));
        let real = match paths::try_resolve(Path::new("/"), &named) {
            Ok(real) => real,
            // Nothing behind that folder can be opened either.
            Err(FollowError::LookFailed(error)) if error.kind() == ErrorKind::PermissionDenied => named,
            Err(_) => return Err("cannot be followed"),
        };
        let folder = globs::escape(real.to_str().ok_or("leads to a name that is not UTF-8")?);
        Ok(format!("{}/{rest}", folder.trim_end_matches('/')).trim_end_matches('/').to_owned())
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
