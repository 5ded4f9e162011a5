//! The proof that the host approved a command.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use agent_dispatch_launcher::protocol::{NOT_RUN, TICKET_DIGITS, TICKET_PREFIX};

use super::supervisor::{spawn, wait_for};
use crate::git::Stop;
use crate::process::Exit;

#[derive(Debug)]
pub struct Ticket {
    pub(super) word: String,
    shell: PathBuf,
}

/// How a command that the host ran itself ended.
pub(super) struct Outcome {
    pub exit: Exit,
    pub output: String,
}

impl Outcome {
    pub fn is_success(&self) -> bool {
        self.exit == Exit::Status(0)
    }
}

impl Ticket {
    pub(super) fn new(shell: PathBuf) -> io::Result<Self> {
        let mut random = [0; 16];
        File::open("/dev/urandom")?.read_exact(&mut random)?;
        Ok(Self { word: format!("{TICKET_PREFIX}{:0TICKET_DIGITS$x}", u128::from_ne_bytes(random)), shell })
    }

    /// The text for a CLI whose shell is the launcher. Any other shell stops at its first line. The command follows only
    /// because Claude Code 2.1.358 reads it to tell a failure from, say, a `grep` with no match.
    pub fn before(&self, command: &str) -> String {
        format!("{} || exit {NOT_RUN}\n{command}", self.word)
    }

    /// The text for a CLI that runs an ordinary shell.
    pub fn command_line(&self) -> String {
        format!("{} {}", quoted(&self.shell), self.word)
    }

    /// Runs the command as a CLI would.
    pub(super) fn redeem(&self, stop: Stop) -> io::Result<Outcome> {
        let mut client = spawn(&self.shell, &self.word).map_err(io::Error::other)?;
        let exit = wait_for(&mut client, stop, |client| client.exit())?;
        client.drain();
        let output = [client.stdout.as_slice(), &client.stderr].concat();
        Ok(Outcome { exit, output: String::from_utf8_lossy(&output).into_owned() })
    }
}

/// `path` as one word for a shell.
pub(super) fn quoted(path: &Path) -> String {
    // Only a NUL cannot be quoted, and no path holds one.
    shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned()
}
