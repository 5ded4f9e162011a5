//! May this path be read, or written? Every tool and shell command asks here.

use std::path::{Path, PathBuf};

use super::{Judged, Policy, paths, quote, scope};

/// A path as it was written, and where it leads.
pub struct Place<'text> {
    text: &'text str,
    /// Absolute, with links not followed.
    named: PathBuf,
    pub real: PathBuf,
}

impl<'text> Place<'text> {
    /// `folder` is a real path.
    pub fn find(folder: &Path, text: &'text str) -> Judged<Self> {
        Self::find_as(folder, Path::new(text), text)
    }

    pub fn find_as(folder: &Path, path: &Path, text: &'text str) -> Judged<Self> {
        let real = paths::resolve(folder, path)
            .ok_or_else(|| format!("Cannot tell where {} leads. Use a plain path in the work folder.", quote(text)))?;
        Ok(Self { text, named: paths::normalize(folder, path), real })
    }
}

impl Policy {
    pub(super) fn check_not_secret(&self, place: &Place) -> Judged {
        let is_secret = |path| self.is_secret(path);
        // A name outside `cwd` may be another spelling of `cwd` itself, whose own folders do not count.
        let by_name = place.named != place.real && place.named.starts_with(&self.cwd) && is_secret(&place.named);
        if by_name || is_secret(&place.real) {
            return Err(format!("{} is a secret file, or leads to one. Carry on without it.", quote(place.text)));
        }
        Ok(())
    }

    pub(super) fn check_inside(&self, place: &Place) -> Judged {
        if place.real.starts_with(&self.cwd) || self.read_paths.iter().any(|root| place.real.starts_with(root)) {
            return Ok(());
        }
        Err(format!(
            "{} leads outside the work folder. Use only files under {}.",
            quote(place.text),
            self.cwd.display()
        ))
    }

    pub(super) fn check_read(&self, place: &Place) -> Judged {
        self.check_inside(place)?;
        self.check_not_secret(place)
    }

    pub(super) fn check_write(&self, place: &Place) -> Judged {
        self.check_change(place, |path| self.scope.contains(path))
    }

    /// Allows a change to `place` if `in_scope` accepts its real path, relative to `cwd`.
    pub(super) fn check_change(&self, place: &Place, in_scope: impl Fn(&Path) -> bool) -> Judged {
        self.check_not_secret(place)?;
        let is_protected = |path: &Path| path.strip_prefix(&self.cwd).is_ok_and(scope::is_protected);
        if is_protected(&place.named) || is_protected(&place.real) {
            return Err(format!("{} belongs to git or an agent CLI and is never writable.", quote(place.text)));
        }
        if place.real.strip_prefix(&self.cwd).is_ok_and(in_scope) {
            return Ok(());
        }
        Err(format!("{} leads outside the write scope. {}", quote(place.text), self.scope.advice()))
    }
}
