//! Stands in for the shell that an agent CLI starts.

use std::env;
use std::ffi::OsString;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixStream;
use std::path::Path;

use agent_dispatch_launcher::protocol::{FALLBACK_PROGRAMS, find_ticket};

use crate::channel::{SOCKET, send_descriptor};

/// Has the holder run the command whose ticket is in `args`, and gives its exit status. `program` is the link in the
/// run's folder that started this process. The rest of `args` is ignored: it is the CLI's wrapper, or the script with
/// which Claude Code would load the user's start-up files.
pub fn main(program: &Path, args: &[OsString]) -> io::Result<u8> {
    let ticket = args.iter().find_map(|arg| find_ticket(arg.as_bytes()));
    let ticket = ticket.ok_or_else(|| io::Error::other("this command was not approved, so it was not run"))?;
    env::set_current_dir(program.parent().unwrap_or(program))?;
    offer_ripgrep();
    let mut socket = UnixStream::connect(SOCKET)?;
    let mut status = [0];
    let answered = send_descriptor(&socket, ticket, io::stdout().as_fd()).and_then(|()| socket.read_exact(&mut status));
    answered.map_err(|_| io::Error::other("this command was refused or cut off"))?;
    Ok(status[0])
}

/// Claude Code 2.1.358 tells its model that `rg` exists, and acts as ripgrep when started under that name.
fn offer_ripgrep() {
    if let Some(claude) = env::var_os("CLAUDE_CODE_EXECPATH").and_then(|path| Path::new(&path).canonicalize().ok()) {
        // From the second command on, the link exists.
        let _ = symlink(claude, Path::new(FALLBACK_PROGRAMS).join("rg"));
    }
}
