//! What git tracks, and how it last saw each file.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::content::ObjectId;
use super::walk::Stamp;

/// What the last commit has of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Committed {
    /// The file is untracked, or has a staged change. A staged blob is lost at the next `git add`.
    Nothing,
    /// Nothing has written the file since git found that it matches this blob.
    Unchanged(ObjectId),
    /// The file may or may not match this blob.
    Unverified(ObjectId),
}

/// An entry of git's index.
pub struct Entry {
    name: OsString,
    blob: Option<ObjectId>,
    /// `None` if git's record of the file cannot be relied on.
    seen: Option<Seen>,
}

/// The part of a [`Stamp`] that the index records. It keeps only the low 32 bits of each number.
#[derive(PartialEq, Eq)]
struct Seen {
    changed: Duration,
    modified: Duration,
    inode: u32,
    size: u32,
}

impl Entry {
    /// Git's own test can be switched off, with `assume-unchanged`, `skip-worktree` or `core.trustctime`, and it compares
    /// whole seconds. So the record is compared here, and in full.
    pub fn committed(&self, stamp: &Stamp) -> Committed {
        let (inode, size) = (stamp.inode as u32, stamp.size as u32);
        let now = Seen { changed: stamp.changed, modified: stamp.modified, inode, size };
        match self.blob {
            None => Committed::Nothing,
            Some(blob) if self.seen == Some(now) => Committed::Unchanged(blob),
            Some(blob) => Committed::Unverified(blob),
        }
    }
}

/// By folder, relative to the work folder. Each folder above a tracked file is there, and its entries are sorted.
#[derive(Default)]
pub struct Tracked(HashMap<PathBuf, Vec<Entry>>);

impl Tracked {
    /// Reads the output of `git ls-files --stage --debug -z`, run in `base` on an index that was `written` then.
    /// `is_committed` says whether a path has no staged change.
    pub fn parse(
        mut output: &[u8],
        base: &Path,
        written: Duration,
        is_committed: impl Fn(&[u8]) -> bool,
    ) -> io::Result<Self> {
        let mut runs: Vec<(&[u8], Vec<Entry>)> = Vec::new();
        while !output.is_empty() {
            let (path, blob, seen) = next_record(&mut output)
                .ok_or_else(|| io::Error::other("git listed its index in a form that is not known"))?;
            let (folder, name) = path.split_at(memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1));
            let entry = Entry {
                name: OsStr::from_bytes(name).to_owned(),
                blob: is_committed(path).then_some(blob),
                // A second edit in the tick of the first leaves no trace, unless that tick was over when git looked.
                seen: seen.filter(|seen| seen.changed < written),
            };
            match runs.last_mut() {
                Some((last, entries)) if *last == folder => entries.push(entry),
                _ => runs.push((folder, vec![entry])),
            }
        }
        let mut tracked = Self::default();
        for (folder, entries) in runs {
            tracked
                .0
                .entry(base.iter().chain(Path::new(OsStr::from_bytes(folder))).collect())
                .or_default()
                .extend(entries);
        }
        let above: HashSet<_> = tracked.0.keys().flat_map(|folder| folder.ancestors().skip(1)).collect();
        for folder in above.into_iter().map(Path::to_owned).collect::<Vec<_>>() {
            tracked.0.entry(folder).or_default();
        }
        Ok(tracked)
    }

    pub fn entries_in(&self, folder: &Path) -> &[Entry] {
        self.0.get(folder).map_or(&[], Vec::as_slice)
    }

    pub fn has_any_in(&self, folder: &Path) -> bool {
        self.0.contains_key(folder)
    }

    /// Whether `path` is a tracked file or a submodule.
    pub fn has(&self, path: &Path) -> bool {
        let entry = path.parent().zip(path.file_name()).and_then(|(folder, name)| find(self.entries_in(folder), name));
        entry.is_some()
    }
}

pub fn find<'a>(entries: &'a [Entry], name: &OsStr) -> Option<&'a Entry> {
    entries.binary_search_by(|entry| entry.name.as_os_str().cmp(name)).ok().map(|found| &entries[found])
}

/// A record is `MODE ID STAGE\tPATH\0`, then indented lines with git's record of the file. Git does not promise the form
/// of those lines, so a file whose lines are not understood is read and hashed instead.
fn next_record<'a>(output: &mut &'a [u8]) -> Option<(&'a [u8], ObjectId, Option<Seen>)> {
    let mut until = |end: u8| {
        let (field, rest) = output.split_at(memchr::memchr(end, output)?);
        *output = &rest[1..];
        Some(field)
    };
    let (_mode, blob, _stage, path) = (until(b' ')?, until(b' ')?, until(b'\t')?, until(0)?);
    let record = *output;
    while output.starts_with(b" ") {
        *output = &output[memchr::memchr(b'\n', output)? + 1..];
    }
    Some((path, ObjectId::from_hex(blob)?, parse_seen(&record[..record.len() - output.len()])))
}

/// As of git 2.47.
fn parse_seen(mut lines: &[u8]) -> Option<Seen> {
    let mut number = |label: &str| {
        let rest = lines.trim_ascii_start().strip_prefix(label.as_bytes())?;
        let (digits, rest) = rest.split_at(rest.iter().position(|byte| !byte.is_ascii_digit())?);
        lines = rest;
        digits.iter().try_fold(0_u32, |sum, digit| sum.checked_mul(10)?.checked_add((digit - b'0').into()))
    };
    let changed = Duration::new(number("ctime: ")?.into(), number(":")?);
    let modified = Duration::new(number("mtime: ")?.into(), number(":")?);
    let (_, inode, _, _) = (number("dev: ")?, number("ino: ")?, number("uid: ")?, number("gid: ")?);
    Some(Seen { changed, modified, inode, size: number("size: ")? })
}
