//! Paths in messages.

use std::io;
use std::path::{Path, PathBuf};

use crate::text::shortened;

const MAX_PATHS_NAMED: usize = 20;

pub fn quote(path: &Path) -> String {
    let path = if path.as_os_str().is_empty() { Path::new(".") } else { path };
    format!("{:?}", shortened(&path.to_string_lossy()))
}

pub fn list(paths: &[PathBuf]) -> String {
    let named = paths.iter().take(MAX_PATHS_NAMED).map(|path| quote(path)).collect::<Vec<_>>().join(", ");
    match paths.len().saturating_sub(MAX_PATHS_NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

/// `error`, led by the path that it is about.
pub fn naming(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", quote(path)))
}
