//! The provider's raw lines, as JSONL.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use serde_json::json;

const OWNER_ONLY: u32 = 0o600;

pub struct Log {
    file: BufWriter<File>,
    fault: Option<io::Error>,
}

impl Log {
    pub fn open(path: &Path) -> io::Result<Self> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        // Without O_NONBLOCK, a named pipe that nobody reads would hold the run's thread past any deadline.
        let file =
            File::options().append(true).create(true).mode(OWNER_ONLY).custom_flags(libc::O_NONBLOCK).open(path)?;
        if file.metadata()?.is_file() {
            file.set_permissions(Permissions::from_mode(OWNER_ONLY))?;
        }
        Ok(Self { file: BufWriter::with_capacity(64 << 10, file), fault: None })
    }

    /// A line that the adapter could not read is quoted, so that the file stays JSONL.
    pub fn record(&mut self, line: &str, was_read: bool) {
        let written = if was_read {
            writeln!(self.file, "{line}")
        } else {
            writeln!(self.file, "{}", json!({ "type": "unparsed", "text": line }))
        };
        self.fault = self.fault.take().or(written.err());
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.fault.take().map_or_else(|| self.file.flush(), Err)
    }
}
