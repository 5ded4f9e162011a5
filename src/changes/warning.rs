//! What a checkpoint could not do, for the run's `warning` events.

use std::path::PathBuf;
use std::{fmt, io};

use super::quote::{list, quote};
use super::store::{MAX_FILE_GIB, MAX_FILES, MAX_TOTAL_GIB};

#[derive(Debug)]
pub enum Warning {
    /// A folder that cannot be listed.
    Unreadable(PathBuf, io::Error),
    /// The top of a repository that git cannot be asked about.
    GitFailed(PathBuf, io::Error),
    IgnoresUnknown(io::Error),
    TooLarge(Vec<PathBuf>),
    NotCopied(Vec<PathBuf>),
    Filtered(Vec<PathBuf>),
    NotReverted(Vec<PathBuf>, String),
}

impl fmt::Display for Warning {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unreadable(folder, error) => {
                write!(out, "the folder {} cannot be read, so changes in it are not seen: {error}", quote(folder))
            }
            Self::GitFailed(top, error) => {
                write!(out, "the files of the repository at {} are copied as if untracked: {error}", quote(top))
            }
            Self::IgnoresUnknown(error) => write!(out, "`changes` may list new files that git ignores: {error}"),
            Self::TooLarge(files) => write!(
                out,
                "no backup is kept of {}: the limits are {MAX_FILE_GIB} GiB for a file, and {MAX_TOTAL_GIB} GiB or \
                 {MAX_FILES} files in all",
                list(files)
            ),
            Self::NotCopied(files) => write!(out, "no backup is kept of {}, which cannot be read", list(files)),
            Self::Filtered(files) => {
                write!(out, "git filters {}, and the patch holds the new content unfiltered", list(files))
            }
            Self::NotReverted(paths, cause) => write!(out, "could not revert {}: {cause}", list(paths)),
        }
    }
}
