//! Carries a Codex hook's question to the host, and the answer back.
//!
//! Codex runs `LAUNCHER relay SOCKET` before each tool call, with the call as JSON on stdin, and reads the verdict from
//! stdout. The host ends its answer by closing the connection.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::ExitCode;

/// The launcher's first argument when it is the hook's command.
pub const VERB: &str = "relay";

/// With text on stderr, this status makes Codex refuse the call. Codex 0.160 lets it run after any other failure.
const REFUSE: u8 = 2;

/// `args` are those after the verb: the path of the host's socket.
pub fn main(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    let socket = args.into_iter().next().unwrap_or_default();
    match relay(Path::new(&socket)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("the call could not be checked, so it was not run: {error}");
            ExitCode::from(REFUSE)
        }
    }
}

fn relay(socket: &Path) -> io::Result<()> {
    // A socket's address holds about 100 bytes, which a temporary folder's path can pass.
    let (Some(folder), Some(name)) = (socket.parent(), socket.file_name()) else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    std::env::set_current_dir(folder)?;
    let mut host = UnixStream::connect(name)?;
    io::copy(&mut io::stdin().lock(), &mut host)?;
    host.shutdown(Shutdown::Write)?;
    let mut answer = Vec::new();
    host.read_to_end(&mut answer)?;
    // Codex takes no output for consent, so a host that went away must not look like one that answered.
    if answer.last() != Some(&b'\n') {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    io::stdout().write_all(&answer)
}
