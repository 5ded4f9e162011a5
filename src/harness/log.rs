//! The provider's raw lines, as JSONL.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use serde_json::json;

const OWNER_ONLY: u32 = 0o600;

pub struct Log {
    file: File,
    /// Whole lines only. Each flush is then one append, which the lines of another run cannot tear.
    unwritten: String,
}

impl Log {
    pub fn open(path: &Path) -> io::Result<Self> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        // Without O_NONBLOCK, a named pipe that nobody reads would hold the session's thread past any deadline.
        let file =
            File::options().append(true).create(true).mode(OWNER_ONLY).custom_flags(libc::O_NONBLOCK).open(path)?;
        if file.metadata()?.is_file() {
            file.set_permissions(Permissions::from_mode(OWNER_ONLY))?;
        }
        Ok(Self { file, unwritten: String::new() })
    }

    /// A line that the adapter could not read is quoted, so that the file stays JSONL.
    pub fn record(&mut self, line: &str, was_read: bool) {
        if was_read {
            self.unwritten += line;
        } else {
            self.unwritten += &json!({ "type": "unparsed", "text": line }).to_string();
        }
        self.unwritten.push('\n');
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.file.write_all(std::mem::take(&mut self.unwritten).as_bytes())
    }
}
