//! Matching a path against the table. This runs for every file of a tree, so the table is indexed.

use std::sync::LazyLock;

use super::table::SECRET_FILES;

enum NamePattern {
    Exactly(String),
    StartsWith(String),
    EndsWith(String),
}

struct TableEntry {
    name: NamePattern,
    /// The folders just above it, with a `/` at each end.
    folders: String,
    is_home_only: bool,
}

struct TableIndex {
    by_first_byte: Vec<Vec<TableEntry>>,
    by_last_byte: Vec<Vec<TableEntry>>,
}

static INDEX: LazyLock<TableIndex> = LazyLock::new(|| {
    let buckets = || (0..=u8::MAX).map(|_| Vec::new()).collect();
    let mut index = TableIndex { by_first_byte: buckets(), by_last_byte: buckets() };
    for entry in entries().map(TableEntry::new) {
        match &entry.name {
            NamePattern::Exactly(text) | NamePattern::StartsWith(text) => {
                index.by_first_byte[first_byte(text)].push(entry)
            }
            NamePattern::EndsWith(text) => index.by_last_byte[last_byte(text)].push(entry),
        }
    }
    index
});

pub fn entries() -> impl Iterator<Item = &'static str> {
    SECRET_FILES.iter().flat_map(|(_, entries)| entries.iter().copied())
}

/// Whether the table lists `name` in `folder`, which ends in `/`. Both are folded.
pub fn is_listed(folder: &str, name: &str, is_home: impl Fn(&str) -> bool) -> bool {
    let mut candidates = INDEX.by_first_byte[first_byte(name)].iter().chain(&INDEX.by_last_byte[last_byte(name)]);
    candidates.any(|entry| {
        entry.is_named(name)
            && folder.strip_suffix(&entry.folders).is_some_and(|above| !entry.is_home_only || is_home(above))
    })
}

impl TableEntry {
    fn new(written: &str) -> Self {
        let path = format!("/{}", written.trim_start_matches("~/").to_ascii_lowercase());
        let (folders, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        let name = match (name.strip_prefix('*'), name.strip_suffix('*')) {
            (Some(end), _) => NamePattern::EndsWith(end.to_owned()),
            (_, Some(start)) => NamePattern::StartsWith(start.to_owned()),
            _ => NamePattern::Exactly(name.to_owned()),
        };
        Self { name, folders: folders.to_owned(), is_home_only: written.starts_with("~/") }
    }

    fn is_named(&self, name: &str) -> bool {
        match &self.name {
            NamePattern::Exactly(text) => name == text,
            NamePattern::StartsWith(text) => name.starts_with(text),
            NamePattern::EndsWith(text) => name.ends_with(text),
        }
    }
}

fn first_byte(text: &str) -> usize {
    text.bytes().next().unwrap_or_default().into()
}

fn last_byte(text: &str) -> usize {
    text.bytes().next_back().unwrap_or_default().into()
}
