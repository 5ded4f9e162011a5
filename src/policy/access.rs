//! May this path be read, or written? Every tool and shell command asks here.

use std::io;
use std::path::{Path, PathBuf};

use super::paths::FollowError;
use super::{Judged, Policy, ToolIntent, paths, quote, scope};

/// A path as it was written, and where it leads.
pub struct ResolvedPath<'text> {
    pub text: &'text str,
    /// Absolute, with links not followed.
    named: PathBuf,
    pub real: PathBuf,
}

impl<'text> ResolvedPath<'text> {
    /// `folder` is a real path.
    pub fn find(folder: &Path, text: &'text str) -> Judged<Self> {
        Self::find_as(folder, Path::new(text), text)
    }

    /// Follows `path`, which is how the tool in question reads `text`.
    pub fn find_as(folder: &Path, path: &Path, text: &'text str) -> Judged<Self> {
        Self::follow(folder, path, text)?
            .ok_or_else(|| format!("Cannot tell where {} leads. Use a plain path in the work folder.", quote(text)))
    }

    /// For a word that need not be a path. A look that fails is still a denial.
    pub fn find_if_path(folder: &Path, text: &'text str) -> Judged<Option<Self>> {
        Self::follow(folder, Path::new(text), text)
    }

    fn follow(folder: &Path, path: &Path, text: &'text str) -> Judged<Option<Self>> {
        match paths::try_resolve(folder, path) {
            Ok(real) => Ok(Some(Self { text, named: paths::normalize(folder, path), real })),
            Err(FollowError::NotFollowable) => Ok(None),
            Err(FollowError::LookFailed(error)) => Err(look_failed(text, &error)),
        }
    }

    /// The entry in its folder: if that is a link, the link itself, which is what a removal or a rename acts on.
    pub fn entry(&self) -> Judged<Self> {
        let real = match self.named.parent().zip(self.named.file_name()) {
            Some((folder, name)) => Self::find_as(Path::new("/"), folder, self.text)?.real.join(name),
            None => self.real.clone(),
        };
        Ok(Self { text: self.text, named: self.named.clone(), real })
    }
}

/// The denial when the file system gave no answer about `path`.
pub fn look_failed(path: &str, error: &io::Error) -> String {
    format!("{} could not be checked: {error}. Try again, or carry on without it.", quote(path))
}

/// A private `/tmp` also shows the entries of the real one, which are someone else's.
fn is_new_in_tmp(path: &Path) -> bool {
    let entry = path.ancestors().find(|above| above.parent() == Some(Path::new("/tmp")));
    entry.is_some_and(|entry| matches!(crate::fs::if_present(entry.symlink_metadata()), Ok(None)))
}

impl Policy {
    /// Whether the real `path` lies in a folder that may be read.
    pub(super) fn may_read_under(&self, path: &Path) -> bool {
        let mut roots = [&self.cwd].into_iter().chain(&self.read_paths).chain(&self.write_paths);
        roots.any(|root| path.starts_with(root)) || self.is_temporary(path)
    }

    /// Whether the real `path` lies in the run's own temporary folder.
    pub(super) fn is_temporary(&self, path: &Path) -> bool {
        (path.starts_with(&self.temp_folder) && !path.starts_with(&self.cwd))
            || (self.has_private_tmp && is_new_in_tmp(path))
    }

    /// Stands for a path that `mktemp` will make.
    pub(super) fn some_temp_path(&self) -> String {
        format!("{}/tmp.XXXXXXXXXX", self.temp_folder.display())
    }

    pub(super) fn check_not_secret(&self, place: &ResolvedPath) -> Judged {
        let is_secret = |path| self.is_secret_file(path);
        // A name outside `cwd` may be another spelling of `cwd` itself, whose own folders do not count.
        let by_name = place.named.as_os_str() != place.real.as_os_str()
            && place.named.starts_with(&self.cwd)
            && is_secret(&place.named);
        if by_name || is_secret(&place.real) {
            return Err(format!("{} is a secret file, or leads to one. Carry on without it.", quote(place.text)));
        }
        Ok(())
    }

    pub(super) fn check_inside(&self, place: &ResolvedPath) -> Judged {
        if self.may_read_under(&place.real) {
            return Ok(());
        }
        Err(format!(
            "{} leads outside the work folder. Use only files under {}.",
            quote(place.text),
            self.cwd.display()
        ))
    }

    pub(super) fn check_read(&self, place: &ResolvedPath) -> Judged {
        self.check_inside(place)?;
        self.check_not_secret(place)
    }

    pub(super) fn check_write(&self, place: &ResolvedPath) -> Judged {
        self.check_change(place, |path| self.scope.contains(path))
    }

    /// Allows a change in the work folder if `in_scope` accepts the real path, relative to `cwd`, and any change in
    /// `writePaths` or the temporary folder.
    pub(super) fn check_change(&self, place: &ResolvedPath, in_scope: impl Fn(&Path) -> bool) -> Judged {
        if self.is_temporary(&place.real) {
            return Ok(());
        }
        self.check_not_secret(place)?;
        let inside = place.real.strip_prefix(&self.cwd).ok();
        let write_path = self.write_paths().iter().find(|root| inside.is_none() && place.real.starts_with(root));
        let above = write_path.map_or(&*self.cwd, |root| root.parent().unwrap_or(root));
        let is_protected = |path: &Path, above: &Path| path.strip_prefix(above).is_ok_and(scope::is_protected);
        if is_protected(&place.named, &self.cwd) || is_protected(&place.real, above) {
            return Err(format!("{} belongs to git or an agent CLI and is never writable.", quote(place.text)));
        }
        if write_path.is_some() || inside.is_some_and(in_scope) {
            return Ok(());
        }
        let mut advice = self.scope.advice();
        for root in self.write_paths() {
            advice += &format!(" {} is writable too.", root.display());
        }
        if self.has(ToolIntent::ReadOnlyShell) {
            advice += " Commands can keep temporary files in $TMPDIR.";
        }
        Err(format!("{} leads outside the write scope. {advice}", quote(place.text)))
    }
}
