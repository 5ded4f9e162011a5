//! The files git tracks, read from its index (`man gitformat-index`, versions 2 to 4).
//!
//! The index only refines the answer, so one that cannot be read is treated as empty.

use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::content::{self, Digest, Hash};
use super::ignores::Repository;
use super::walk::Stamp;

const MAX_INDEX_BYTES: u64 = 256 << 20;

#[derive(Default)]
pub struct Index {
    /// Paths relative to the work folder, end to end.
    names: Vec<u8>,
    /// Sorted by path, as git keeps them.
    entries: Vec<Entry>,
    written: (i64, u32),
    pub hash: Hash,
}

struct Entry {
    name: Range<usize>,
    changed: (i64, u32),
    modified: (i64, u32),
    size: u32,
    digest: Digest,
}

impl Index {
    /// The entries under `root`.
    pub fn read(repository: &Repository, root: &Path) -> Option<Self> {
        let file = repository.git_folder.join("index");
        let written = file.metadata().ok().map(|file| (file.mtime(), file.mtime_nsec() as u32))?;
        let prefix = root.strip_prefix(&repository.top).ok()?.join("");
        let bytes = content::read(&file, MAX_INDEX_BYTES)?;
        Self::parse(&bytes, bytes_of(&prefix), written, repository.hash())
    }

    fn parse(bytes: &[u8], prefix: &[u8], written: (i64, u32), hash: Hash) -> Option<Self> {
        let number = |at: usize| Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?));
        let time = |at: usize| Some((i64::from(number(at)?), number(at + 4)?));
        let version = number(4).filter(|version| bytes.starts_with(b"DIRC") && (2..=4).contains(version))?;
        let mut index = Self { written, hash, ..Self::default() };
        let flags_at = match hash {
            Hash::Sha1 => 60,
            Hash::Sha256 => 72,
        };
        let mut name = Vec::new();
        let mut start = 12;
        for _ in 0..number(8)? {
            let flags = number(start + flags_at)? >> 16;
            let mut at = start + flags_at + if flags & 0x4000 == 0 { 2 } else { 4 };
            // Version 4 says how much of the previous name to drop, and gives only the rest.
            let dropped = if version == 4 { varint(bytes, &mut at)? } else { name.len() };
            name.truncate(name.len().checked_sub(dropped)?);
            let end = at + memchr::memchr(0, bytes.get(at..)?)?;
            name.extend_from_slice(&bytes[at..end]);
            if name.len() != (flags & 0xfff) as usize || index.names.len() as u64 > MAX_INDEX_BYTES {
                return None;
            }
            if let Some(own) = name.strip_prefix(prefix) {
                index.entries.push(Entry {
                    name: index.names.len()..index.names.len() + own.len(),
                    changed: time(start)?,
                    modified: time(start + 8)?,
                    size: number(start + 36)?,
                    digest: *bytes[start + 40..].first_chunk()?,
                });
                index.names.extend_from_slice(own);
            }
            start = if version == 4 { end + 1 } else { start + (end + 1 - start).next_multiple_of(8) };
        }
        Some(index)
    }

    fn name(&self, entry: &Entry) -> &[u8] {
        &self.names[entry.name.clone()]
    }

    fn first_from(&self, name: &[u8]) -> Option<&Entry> {
        self.entries.get(self.entries.partition_point(|entry| self.name(entry) < name))
    }

    fn entry(&self, file: &Path) -> Option<&Entry> {
        self.first_from(bytes_of(file)).filter(|entry| self.name(entry) == bytes_of(file))
    }

    pub fn tracks(&self, file: &Path) -> bool {
        self.entry(file).is_some()
    }

    pub fn tracks_any_in(&self, folder: &Path) -> bool {
        let prefix = folder.join("");
        self.first_from(bytes_of(&prefix)).is_some_and(|entry| self.name(entry).starts_with(bytes_of(&prefix)))
    }

    /// What `file` held when it had this stamp, if git knows. As in git, an entry no older than the index proves nothing.
    pub fn digest(&self, file: &Path, stamp: &Stamp) -> Option<&Digest> {
        let entry = self.entry(file)?;
        let is_current =
            (entry.changed, entry.modified, entry.size.into()) == (stamp.changed, stamp.modified, stamp.size);
        (is_current && entry.modified < self.written).then_some(&entry.digest)
    }
}

fn bytes_of(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

fn varint(bytes: &[u8], at: &mut usize) -> Option<usize> {
    let mut value = 0usize;
    loop {
        let byte = *bytes.get(*at)?;
        *at += 1;
        value |= usize::from(byte & 0x7f);
        if byte < 0x80 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(0x80)?;
    }
}
