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
pub const REFUSE: u8 = 2;

/// The last words of a hook that got no answer.
pub const FAILED: &str = "The call could not be checked, so it was not run.";

/// `args` are those after the verb: the path of the host's socket.
pub fn main(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    match relay(args.into_iter().next().unwrap_or_default().as_ref()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("the host did not answer: {error}");
            ExitCode::from(REFUSE)
        }
    }
}

fn relay(socket: &Path) -> io::Result<()> {
    let mut host = UnixStream::connect(socket)?;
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
