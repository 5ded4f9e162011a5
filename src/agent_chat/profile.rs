//! The guard that keeps a daemon from opening a terminal window on someone's desk.

use std::fs::OpenOptions;
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;

use super::dispatch_error;
use super::environment::join;
use super::json::Json;
use super::names::{PROFILE_NAME, Pattern};
use crate::error::Result;
use crate::text::Text;

const MAX_PROFILE_BYTES: u64 = 4 << 20;

/// Profiles can hold secrets, so a value is shown only if it looks like a surface.
static SHOWABLE: Pattern = Pattern::new("^[a-z-]{1,32}$");

pub fn assert_installed_headless(profile: &Text, folder: &str) -> Result<()> {
    PROFILE_NAME.check("profile name", profile)?;
    let path = join(folder, &format!("{profile}.json"));
    let refuse = |fault: String| {
        dispatch_error(format!(
            "installed profile '{profile}' {fault}. Run `agent-chat profiles install` to restore it"
        ))
    };
    let text = read(&path).map_err(|cause| refuse(format!("is unreadable at {path}: {cause}")))?;
    let json = Json::parse(&text).map_err(|fault| {
        // The broker refuses such a file too, so reading past the mark would only move the failure.
        let cause = if text.starts_with('\u{feff}') { "it starts with a byte order mark" } else { &fault.to_string() };
        refuse(format!("at {path} is not valid JSON: {cause}"))
    })?;
    let surface = match json.fields(&["surface"]) {
        [None] => "missing".into(),
        [Some(value)] => match value.text() {
            Some(surface) if surface == *"headless" => return Ok(()),
            Some(surface) if SHOWABLE.matches(surface.as_bytes()) => format!("\"{surface}\""),
            _ => format!("of type {}", value.type_name()),
        },
    };
    Err(refuse(format!("at {path} has surface {surface}, not \"headless\"")))
}

fn read(path: &str) -> io::Result<String> {
    let bytes = read_start(path, MAX_PROFILE_BYTES + 1)?;
    if bytes.len() as u64 > MAX_PROFILE_BYTES {
        return Err(io::Error::other("it is larger than 4 MiB"));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The first bytes of a regular file. Opening a FIFO would block without `O_NONBLOCK`.
pub(super) fn read_start(path: &str, most: u64) -> io::Result<Vec<u8>> {
    let file = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::with_capacity(4096);
    file.take(most).read_to_end(&mut bytes).map(|_| bytes)
}
