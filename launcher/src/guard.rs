//! Puts git's hooks and config back where the kernel could not keep a command from changing them.
//!
//! A path is watched only while a command could change it. What a person changes at any other time is kept.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use agent_dispatch_launcher::rules::Rules;

/// Far beyond any real hook, even a compiled one.
const LARGEST_FILE: u64 = 256 << 20;

#[derive(Debug, PartialEq, Eq)]
enum Entry {
    Absent,
    File {
        mode: u32,
        content: Vec<u8>,
    },
    Link(PathBuf),
    Folder {
        mode: u32,
        entries: BTreeMap<OsString, Entry>,
    },
    /// A pipe, a socket or a device.
    Special,
}

impl Entry {
    fn read(path: &Path) -> io::Result<Self> {
        let Some(metadata) = look_at(path)? else { return Ok(Self::Absent) };
        let mode = mode_of(&metadata);
        if metadata.is_symlink() {
            return fs::read_link(path).map(Self::Link);
        }
        if metadata.is_dir() {
            let entries = names_in(path)?.into_iter().map(|name| Ok((name.clone(), Self::read(&path.join(name))?)));
            return Ok(Self::Folder { mode, entries: entries.collect::<io::Result<_>>()? });
        }
        if !metadata.is_file() {
            return Ok(Self::Special);
        }
        if metadata.len() > LARGEST_FILE {
            return Err(ErrorKind::FileTooLarge.into());
        }
        Ok(Self::File { mode, content: read_start(path, LARGEST_FILE)? })
    }

    /// Whether `path` is still this entry, leaving aside what a folder holds. One that cannot be read is not.
    fn is_at(&self, path: &Path) -> io::Result<bool> {
        let Some(metadata) = look_at(path)? else { return Ok(*self == Self::Absent) };
        Ok(match self {
            Self::Absent => false,
            Self::File { mode, content } => {
                let has_same_mode = metadata.is_file() && mode_of(&metadata) == *mode;
                has_same_mode && read_start(path, content.len() as u64 + 1).is_ok_and(|now| now == *content)
            }
            Self::Link(target) => fs::read_link(path).is_ok_and(|now| now == *target),
            Self::Folder { mode, .. } => metadata.is_dir() && mode_of(&metadata) == *mode,
            Self::Special => !metadata.is_file() && !metadata.is_dir() && !metadata.is_symlink(),
        })
    }

    /// Makes this entry, a folder without what it holds. Nothing may be at `path`.
    fn create(&self, path: &Path) -> io::Result<()> {
        match self {
            Self::Absent | Self::Special => Ok(()),
            Self::File { mode, content } => {
                let mut file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
                file.write_all(content)?;
                file.set_permissions(Permissions::from_mode(*mode))
            }
            Self::Link(target) => symlink(target, path),
            Self::Folder { mode, .. } => {
                fs::create_dir(path)?;
                fs::set_permissions(path, Permissions::from_mode(*mode))
            }
        }
    }
}

fn look_at(path: &Path) -> io::Result<Option<fs::Metadata>> {
    match fs::symlink_metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        outcome => outcome.map(Some),
    }
}

fn mode_of(metadata: &fs::Metadata) -> u32 {
    metadata.permissions().mode() & 0o7777
}

fn names_in(folder: &Path) -> io::Result<Vec<OsString>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
}

fn read_start(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    // A leftover could swap in a named pipe, whose opening would wait for a writer.
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOFOLLOW).open(path)?;
    let mut content = Vec::with_capacity(file.metadata()?.len().min(limit) as usize + 1);
    file.take(limit).read_to_end(&mut content)?;
    Ok(content)
}

pub struct Guard {
    /// Each lies in a real folder.
    paths: Vec<PathBuf>,
    watched: BTreeMap<PathBuf, Entry>,
}

impl Guard {
    pub fn new(paths: Vec<PathBuf>) -> Self {
        Self { paths, watched: BTreeMap::new() }
    }

    /// Remembers each path that a command under `rules` could change, unless it is watched already.
    pub fn watch(&mut self, rules: &Rules) -> io::Result<()> {
        for path in &self.paths {
            // A mount can protect only what exists.
            let is_open = rules.can_write(path) || rules.can_write_beside(path) && look_at(path)?.is_none();
            if is_open && !self.watched.contains_key(path) {
                let unreadable = |error| io::Error::other(format!("{} could not be saved: {error}", path.display()));
                self.watched.insert(path.clone(), Entry::read(path).map_err(unreadable)?);
            }
        }
        Ok(())
    }

    pub fn stop_watching(&mut self) {
        self.watched.clear();
    }

    /// Undoes each change to a watched path, and gives a warning for it.
    pub fn restore(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for (path, saved) in &self.watched {
            let Some(git_folder) = path.parent() else { continue };
            let outcome = match git_folder.canonicalize() {
                Ok(real) if real == git_folder => restore(path, saved, git_folder, &mut warnings),
                // Following the link could overwrite another repository's files.
                Ok(_) => Err(io::Error::other("its folder has been replaced by a link")),
                // The whole work tree or submodule was removed.
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
                Err(error) => Err(error),
            };
            if let Err(error) = outcome {
                warnings.push(format!("{} may have been changed, and could not be put back: {error}", path.display()));
            }
        }
        warnings
    }
}

fn restore(path: &Path, saved: &Entry, git_folder: &Path, warnings: &mut Vec<String>) -> io::Result<()> {
    if !saved.is_at(path)? {
        let mut warning = format!("{} changed while a command ran, and was put back as it was.", path.display());
        if look_at(path)?.is_some() {
            warning += &format!(" The changed one is kept as {}.", displace(path, git_folder)?.display());
        }
        saved.create(path)?;
        warnings.push(warning);
    }
    if let Entry::Folder { entries, .. } = saved {
        for name in names_in(path)?.iter().filter(|name| !entries.contains_key(*name)) {
            restore(&path.join(name), &Entry::Absent, git_folder, warnings)?;
        }
        for (name, entry) in entries {
            restore(&path.join(name), entry, git_folder, warnings)?;
        }
    }
    Ok(())
}

/// Moves `path` into a new folder, where git does not look, and gives its new path.
fn displace(path: &Path, git_folder: &Path) -> io::Result<PathBuf> {
    let mut number = 1;
    loop {
        let folder = git_folder.join(format!("agent-dispatch-displaced-{number}"));
        match fs::create_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            outcome => {
                let kept = folder.join(path.file_name().unwrap_or_default());
                return outcome.and_then(|()| fs::rename(path, &kept)).map(|()| kept);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use agent_dispatch_launcher::rules::Access;
    use tempfile::TempDir;

    use super::*;

    /// A git folder with a config and one hook, and a guard that watches them.
    fn watched() -> (TempDir, PathBuf, Guard) {
        let root = tempfile::tempdir().unwrap();
        let git = root.path().canonicalize().unwrap().join(".git");
        fs::create_dir_all(git.join("hooks")).unwrap();
        fs::write(git.join("config"), "[core]").unwrap();
        fs::write(git.join("hooks/pre-push"), "lint").unwrap();
        fs::set_permissions(git.join("hooks/pre-push"), Permissions::from_mode(0o755)).unwrap();
        let mut guard = Guard::new(["config", "hooks", "commondir"].map(|name| git.join(name)).into());
        guard.watch(&Rules::new(Access::Write)).unwrap();
        (root, git, guard)
    }

    #[test]
    fn nothing_changed_gives_no_warning() {
        assert_eq!(watched().2.restore(), [""; 0]);
    }

    #[test]
    fn a_changed_config_is_put_back_and_the_change_is_kept() {
        let (_root, git, guard) = watched();
        fs::write(git.join("config"), "[evil]").unwrap();
        assert_eq!(guard.restore().len(), 1);
        assert_eq!(fs::read(git.join("config")).unwrap(), b"[core]");
        assert_eq!(fs::read(git.join("agent-dispatch-displaced-1/config")).unwrap(), b"[evil]");
    }

    #[test]
    fn hooks_replaced_by_a_link_come_back_and_its_target_is_untouched() {
        let (root, git, guard) = watched();
        let before = Entry::read(&git.join("hooks")).unwrap();
        fs::create_dir(root.path().join("other")).unwrap();
        fs::write(root.path().join("other/file"), "").unwrap();
        fs::remove_dir_all(git.join("hooks")).unwrap();
        symlink("../other", git.join("hooks")).unwrap();
        guard.restore();
        assert_eq!(Entry::read(&git.join("hooks")).unwrap(), before);
        assert_eq!(names_in(&root.path().join("other")).unwrap(), ["file"]);
    }

    #[test]
    fn a_git_folder_replaced_by_a_link_is_not_followed() {
        let (root, git, guard) = watched();
        fs::rename(&git, root.path().join("other")).unwrap();
        fs::write(root.path().join("other/config"), "[theirs]").unwrap();
        symlink("other", &git).unwrap();
        assert!(guard.restore()[0].contains("could not be put back"));
        assert_eq!(fs::read(root.path().join("other/config")).unwrap(), b"[theirs]");
    }

    #[test]
    fn a_change_while_nothing_is_watched_is_kept() {
        let (_root, git, mut guard) = watched();
        guard.stop_watching();
        fs::write(git.join("config"), "[person]").unwrap();
        guard.watch(&Rules::new(Access::Write)).unwrap();
        assert_eq!(guard.restore(), [""; 0]);
        assert_eq!(fs::read(git.join("config")).unwrap(), b"[person]");
    }

    #[test]
    fn any_series_of_changes_is_undone() {
        let names = ["config", "commondir", "hooks", "hooks/pre-push", "hooks/new", "hooks/new/deeper"];
        for seed in 0..100 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (_root, git, guard) = watched();
            for _ in 0..5 {
                let path = git.join(random.choice(names).unwrap());
                let _ = match random.u8(0..5) {
                    0 => fs::write(&path, "changed"),
                    1 => fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)),
                    2 => fs::create_dir(&path),
                    3 => symlink("/nowhere/at/all", &path),
                    _ => fs::set_permissions(&path, Permissions::from_mode(0o700)),
                };
            }
            guard.restore();
            for (path, saved) in &guard.watched {
                assert_eq!(Entry::read(path).unwrap(), *saved, "seed {seed}");
            }
        }
    }
}
