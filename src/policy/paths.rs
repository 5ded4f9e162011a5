//! Where a path really leads.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// Linux follows this many links in one path, and macOS fewer.
const MAX_LINKS: u8 = 40;

/// No system call takes a longer path.
const MAX_PATH_BYTES: usize = 4096;

/// Follows `path` from the real folder `base` as the kernel would. Parts that do not exist yet are kept as written,
/// and a dangling link leads to where its target would be created. `None` if that cannot be told.
pub fn resolve(base: &Path, path: &Path) -> Option<PathBuf> {
    let bytes = path.as_os_str().as_encoded_bytes();
    if bytes.len() > MAX_PATH_BYTES || bytes.contains(&0) {
        return None;
    }
    let mut real = base.to_owned();
    follow(&mut real, path.strip_prefix(base).unwrap_or(path), &mut 0)?;
    Some(if cfg!(target_os = "macos") { as_stored(real) } else { real })
}

fn follow(real: &mut PathBuf, path: &Path, links: &mut u8) -> Option<()> {
    for component in path.components() {
        step(real, component);
        if !matches!(component, Component::Normal(_)) {
            continue;
        }
        if real.as_os_str().len() >= libc::PATH_MAX as usize {
            // Too long to look at, yet reachable through a link.
            return None;
        }
        if let Ok(target) = fs::read_link(&real) {
            *links += 1;
            // Links such as /proc/self lead somewhere else for the process that will use them.
            if *links > MAX_LINKS || real.starts_with("/proc") {
                return None;
            }
            real.pop();
            follow(real, &target, links)?;
        }
    }
    Some(())
}

fn step(path: &mut PathBuf, component: Component) {
    match component {
        Component::CurDir => {}
        Component::ParentDir => drop(path.pop()),
        other => path.push(other),
    }
}

/// The spelling that a case-insensitive volume holds, for as much of `path` as exists.
fn as_stored(path: PathBuf) -> PathBuf {
    let stored = path.ancestors().find_map(|known| {
        let mut stored = known.canonicalize().ok()?;
        stored.extend(path.strip_prefix(known).ok()?);
        Some(stored)
    });
    stored.unwrap_or(path)
}

/// `path` from `base` with `..` applied to the text, as Node and the shell's `cd` do.
pub fn normalize(base: &Path, path: &Path) -> PathBuf {
    let mut normal = base.to_owned();
    path.components().for_each(|component| step(&mut normal, component));
    normal
}

/// `path` without the leading folders it shares with `other`.
pub fn past_shared<'path>(path: &'path Path, other: &Path) -> &'path Path {
    let shared = path.components().zip(other.components()).take_while(|(ours, theirs)| ours == theirs).count();
    let mut rest = path.components();
    rest.by_ref().take(shared).for_each(drop);
    rest.as_path()
}

/// One spelling for all the names that a case-insensitive volume takes as the same.
pub fn fold(name: &str) -> String {
    if name.is_ascii() {
        return name.to_ascii_lowercase();
    }
    let skipped_by_hfs = |c: &char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    name.chars().filter(|c| !skipped_by_hfs(c)).flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect()
}
