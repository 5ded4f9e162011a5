//! Checkpoints: what a turn changed, a backup of what it overwrote, a patch, and a way back.
//!
//! Before a turn, [`snapshot`] stamps every file and asks git which are tracked and ignored, and [`save`] copies those
//! that git could not give back. Afterwards [`compare`] finds the stamps that differ, for [`patch`] and [`revert`].
//!
//! The user's `.git` is only read, and git is never asked anything that would run a program from a repository's config.

mod compare;
mod content;
mod ignores;
mod patch;
mod quote;
mod revert;
mod save;
mod scratch;
mod site;
mod snapshot;
mod store;
#[cfg(test)]
mod tests;
mod tracked;
mod walk;
mod warning;
mod work_tree;

use std::path::{Path, PathBuf};
use std::{fs, io, mem};

use crate::git::Stop;
use crate::process::remove_tree;
pub use compare::{Changes, Diff};
use site::Site;
pub use site::{Reach, Request};
use snapshot::Snapshot;
use store::Purpose;
pub use warning::Warning;

/// The work folder as it was before the latest turn. One serves a whole session, so that a file is copied only once
/// for as long as it stays the same. Dropping it removes its copies.
pub struct Checkpoint {
    site: Site,
    snapshot: Snapshot,
    copies: Copies,
}

/// The folder that holds a checkpoint's copies, under their own relative paths.
enum Copies {
    NotMade,
    /// A turn may be changing the originals, so it stays whatever happens.
    Needed(PathBuf),
    /// Whatever the last turn overwrote is in a backup.
    Spare(PathBuf),
}

impl Checkpoint {
    /// Nothing is looked at or copied until [`Self::take`].
    pub fn new(request: &Request) -> Self {
        let site = Site::new(request);
        store::remove_old(site.places.clone());
        Self { site, snapshot: Snapshot::default(), copies: Copies::NotMade }
    }

    pub fn has_git(&self) -> bool {
        self.site.git.is_some()
    }

    /// Before a turn. On failure, nothing of it is left on the disk.
    pub fn take(&mut self, stop: Stop) -> io::Result<Vec<Warning>> {
        let mut previous = mem::take(&mut self.snapshot);
        let folder = match mem::replace(&mut self.copies, Copies::NotMade) {
            Copies::Spare(folder) if store::touch(&folder).is_ok() => folder,
            _ => {
                previous = Snapshot::default();
                self.site.create_folder(Purpose::Checkpoint)?.keep()
            }
        };
        let mut warnings = Vec::new();
        let taken = Snapshot::take(&self.site, &mut warnings, stop).and_then(|mut snapshot| {
            save::save(&self.site, &mut snapshot, &previous, &folder, &mut warnings, stop)?;
            Ok(snapshot)
        });
        self.snapshot = taken.inspect_err(|_| drop(remove_tree(&folder)))?;
        self.copies = Copies::Needed(folder);
        Ok(warnings)
    }

    /// Whether a turn has begun and not yet ended.
    pub fn is_taken(&self) -> bool {
        matches!(self.copies, Copies::Needed(_))
    }

    /// After a turn. `could_write` says whether the turn could have changed a path, relative to the work folder.
    pub fn compare(&self, could_write: &dyn Fn(&Path) -> bool, stop: Stop) -> io::Result<Diff<'_>> {
        let Copies::Needed(folder) = &self.copies else { return Err(io::Error::other("no checkpoint was taken")) };
        Diff::new(&self.site, &self.snapshot, folder, could_write, stop)
    }

    /// Ends the turn, and gives a folder with the copies of [`Diff::overwritten`], if there are any.
    pub fn back_up(&mut self, overwritten: &[PathBuf]) -> io::Result<Option<PathBuf>> {
        let Copies::Needed(folder) = &self.copies else { return Ok(None) };
        let backup = if overwritten.is_empty() { None } else { Some(store::link_backup(folder, overwritten)?) };
        self.copies = Copies::Spare(folder.clone());
        Ok(backup)
    }

    /// Ends a turn that could not be compared or backed up, as on a full disk, and gives the folder with every copy.
    pub fn hand_over(&mut self) -> Option<PathBuf> {
        let Copies::Needed(folder) = mem::replace(&mut self.copies, Copies::NotMade) else { return None };
        // Only an empty folder can be removed, and only one that is still there can be touched.
        (fs::remove_dir(&folder).is_err() && store::touch(&folder).is_ok()).then_some(folder)
    }
}

impl Drop for Checkpoint {
    fn drop(&mut self) {
        if let Copies::Spare(folder) = &self.copies {
            // What cannot be removed now goes with the old backups.
            remove_tree(folder).ok();
        }
    }
}
