//! Matching a path against the table. This runs for every file of a tree, so the table is indexed.

use std::sync::LazyLock;

use super::table::SECRET_FILES;

enum Name {
    Exactly(String),
    StartsWith(String),
    EndsWith(String),
}

struct Entry {
    name: Name,
    /// The folders just above it, with a `/` at each end.
    folders: String,
    is_home_only: bool,
}

struct Index {
    by_first_byte: Vec<Vec<Entry>>,
    by_last_byte: Vec<Vec<Entry>>,
}

static INDEX: LazyLock<Index> = LazyLock::new(|| {
    let buckets = || (0..=u8::MAX).map(|_| Vec::new()).collect();
    let mut index = Index { by_first_byte: buckets(), by_last_byte: buckets() };
    for entry in entries().map(Entry::new) {
        match &entry.name {
            Name::Exactly(text) | Name::StartsWith(text) => index.by_first_byte[first_byte(text)].push(entry),
            Name::EndsWith(text) => index.by_last_byte[last_byte(text)].push(entry),
        }
    }
    index
});

pub fn entries() -> impl Iterator<Item = &'static str> {
    SECRET_FILES.iter().flat_map(|(_, entries)| entries.iter().copied())
}

/// Whether the table lists `name` in `folder`, which ends in `/`. Both are folded, as is what `home` gives.
pub fn is_listed<'a>(folder: &str, name: &str, home: impl Fn() -> Option<&'a str>) -> bool {
    let mut candidates = INDEX.by_first_byte[first_byte(name)].iter().chain(&INDEX.by_last_byte[last_byte(name)]);
    candidates.any(|entry| {
        entry.is_named(name)
            && folder.strip_suffix(&entry.folders).is_some_and(|above| !entry.is_home_only || Some(above) == home())
    })
}

impl Entry {
    fn new(written: &str) -> Self {
        let path = format!("/{}", written.trim_start_matches("~/").to_ascii_lowercase());
        let (folders, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        let name = match (name.strip_prefix('*'), name.strip_suffix('*')) {
            (Some(end), _) => Name::EndsWith(end.to_owned()),
            (_, Some(start)) => Name::StartsWith(start.to_owned()),
            _ => Name::Exactly(name.to_owned()),
        };
        Self { name, folders: folders.to_owned(), is_home_only: written.starts_with("~/") }
    }

    fn is_named(&self, name: &str) -> bool {
        match &self.name {
            Name::Exactly(text) => name == text,
            Name::StartsWith(text) => name.starts_with(text),
            Name::EndsWith(text) => name.ends_with(text),
        }
    }
}

fn first_byte(text: &str) -> usize {
    text.bytes().next().unwrap_or_default().into()
}

fn last_byte(text: &str) -> usize {
    text.bytes().next_back().unwrap_or_default().into()
}
