//! Where a path really leads.

use std::borrow::Cow;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use crate::fs::is_absent;

/// Linux follows this many links in one path, and macOS fewer.
const MAX_LINKS: u8 = 40;

/// No system call takes a longer path.
const MAX_PATH_BYTES: usize = 4096;

/// Why a path could not be followed.
pub enum FollowError {
    /// It is too long, loops, or leads through `/proc`. Looking again would not help.
    NotFollowable,
    LookFailed(io::Error),
}

/// Follows `path` from the real folder `base` as the kernel would. Parts that do not exist yet are kept as written,
/// and a dangling link leads to where its target would be created.
pub fn try_resolve(base: &Path, path: &Path) -> Result<PathBuf, FollowError> {
    let bytes = path.as_os_str().as_encoded_bytes();
    if bytes.len() > MAX_PATH_BYTES || bytes.contains(&0) {
        return Err(FollowError::NotFollowable);
    }
    let mut real = base.to_owned();
    follow(&mut real, path.strip_prefix(base).unwrap_or(path), &mut 0)?;
    if cfg!(target_os = "macos") { as_stored(real).map_err(FollowError::LookFailed) } else { Ok(real) }
}

/// As [`try_resolve`], for a caller that refuses the path whatever the cause.
pub fn resolve(base: &Path, path: &Path) -> Option<PathBuf> {
    try_resolve(base, path).ok()
}

fn follow(real: &mut PathBuf, path: &Path, links: &mut u8) -> Result<(), FollowError> {
    for component in path.components() {
        step(real, component);
        if !matches!(component, Component::Normal(_)) {
            continue;
        }
        if real.as_os_str().len() >= libc::PATH_MAX as usize {
            // Too long to look at, yet reachable through a link.
            return Err(FollowError::NotFollowable);
        }
        match fs::read_link(&real) {
            Ok(target) => {
                *links += 1;
                // Links such as /proc/self lead somewhere else for the process that will use them.
                if *links > MAX_LINKS || real.starts_with("/proc") {
                    return Err(FollowError::NotFollowable);
                }
                real.pop();
                follow(real, &target, links)?;
            }
            // EINVAL says that it is no link.
            Err(error) if error.kind() == ErrorKind::InvalidInput || is_nothing_there(&error) => {}
            Err(error) => return Err(FollowError::LookFailed(error)),
        }
    }
    Ok(())
}

/// A word of a command may be too long to be any file's name.
pub fn is_nothing_there(error: &io::Error) -> bool {
    is_absent(error) || error.kind() == ErrorKind::InvalidFilename
}

/// Whether something is at `path`, or might be because the look failed.
pub fn may_exist(path: &Path) -> bool {
    !path.symlink_metadata().is_err_and(|error| is_nothing_there(&error))
}

/// Whether `path` leads to a folder, or might because the look failed.
pub fn may_be_folder(path: &Path) -> bool {
    path.metadata().map_or_else(|error| !is_nothing_there(&error), |metadata| metadata.is_dir())
}

fn step(path: &mut PathBuf, component: Component) {
    match component {
        Component::CurDir => {}
        Component::ParentDir => drop(path.pop()),
        other => path.push(other),
    }
}

/// The spelling that a case-insensitive volume holds, for as much of `path` as exists.
fn as_stored(path: PathBuf) -> io::Result<PathBuf> {
    for (missing, known) in path.ancestors().enumerate() {
        match known.canonicalize() {
            Ok(mut stored) => {
                stored.extend(path.iter().skip(path.iter().count() - missing));
                return Ok(stored);
            }
            Err(error) if is_nothing_there(&error) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(path)
}

/// `path` from `base` with `..` applied to the text, as Node and the shell's `cd` do.
pub fn normalize(base: &Path, path: &Path) -> PathBuf {
    let mut normal = base.to_owned();
    path.components().for_each(|component| step(&mut normal, component));
    normal
}

/// How many leading names two absolute paths share.
pub fn shared_names(path: &Path, other: &Path) -> usize {
    path.iter().zip(other).skip(1).take_while(|(ours, theirs)| ours == theirs).count()
}

/// One spelling for `é` as one character and as two. Editors write the first, and macOS has long stored the second.
pub fn composed(name: &str) -> Cow<'_, str> {
    if name.is_ascii() { name.into() } else { name.nfc().collect() }
}

/// One spelling for all the names that a case-insensitive volume takes as the same.
pub fn fold(name: &str) -> String {
    if name.is_ascii() {
        return name.to_ascii_lowercase();
    }
    let skipped_by_hfs = |c: &char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let letters = name.nfd().filter(|c| !skipped_by_hfs(c));
    letters.flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc().collect()
}
