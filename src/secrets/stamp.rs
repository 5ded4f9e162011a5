//! Tells whether a file or folder has changed since it was read.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// The kernel's clock for files moves in ticks, so a second change this soon may leave the same time.
const CLOCK_TICK: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stamp {
    /// Must be read at the next look.
    #[default]
    Unknown,
    Absent,
    Present {
        inode: u64,
        size: u64,
        changed: (i64, i64),
    },
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let changed = (metadata.ctime(), metadata.ctime_nsec());
        let time = SystemTime::UNIX_EPOCH + Duration::new(changed.0.max(0) as u64, changed.1 as u32);
        if time.elapsed().is_ok_and(|age| age < CLOCK_TICK) {
            return Self::Unknown;
        }
        Self::Present { inode: metadata.ino(), size: metadata.len(), changed }
    }

    pub fn at(path: &Path) -> Self {
        match fs::metadata(path) {
            Ok(metadata) => Self::of(&metadata),
            Err(error) if crate::fs::is_absent(&error) => Self::Absent,
            Err(_) => Self::Unknown,
        }
    }

    pub fn is_current(self, path: &Path) -> bool {
        self != Self::Unknown && self == Self::at(path)
    }
}
