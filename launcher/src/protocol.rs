//! What the host and the launcher's supervisor say to each other, as lines of JSON.
//!
//! The host sends a [`Setup`] and gets a `Result<Ready, Obstacle>`. Then each [`Request`] gets a [`Reply`]. The end of
//! the host's input ends the run's processes, and gets a last reply.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::rules::Rules;

/// The argument that starts the supervisor.
pub const SUPERVISE: &str = "supervise";

/// The status of a command that was not run, which is what a shell gives for a file that it cannot execute.
pub const NOT_RUN: u8 = 126;

/// A ticket is this and [`TICKET_DIGITS`] random hex digits. It is spelled as a program that does not exist, so any
/// shell but the launcher fails on it.
pub const TICKET_PREFIX: &str = "/agent-dispatch-ticket/";
pub const TICKET_DIGITS: usize = 32;

/// In the run's folder, the launcher under the name that a CLI runs. Claude Code 2.1.358 silently ignores a shell
/// without `bash` or `zsh` in its name.
pub const SHELL: &str = "bash";

/// In the run's folder, a folder that is last on the commands' `PATH`.
pub const FALLBACK_PROGRAMS: &str = "bin";

/// What a run's commands are held to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Level {
    pub confine_writes: bool,
    pub confine_reads: bool,
    /// Whether the network is open.
    pub network: bool,
    /// Whether the tools' shared caches must stay as they are.
    pub protect_caches: bool,
}

impl Level {
    pub const UNCONFINED: Self =
        Self { confine_writes: false, confine_reads: false, network: true, protect_caches: false };
    pub const DEFAULT: Self = Self { confine_writes: true, ..Self::UNCONFINED };
    pub const SANDBOX: Self = Self { confine_writes: true, confine_reads: true, network: false, protect_caches: true };
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Setup {
    /// The run's folder. Commands cannot write it, but for the subfolders that their rules name.
    pub folder: PathBuf,
    pub bash: PathBuf,
    pub level: Level,
    pub loads_startup_files: bool,
    /// Folders whose changes should last only for the run.
    pub overlays: Vec<PathBuf>,
    /// Files and folders to put back if a command changes them.
    pub guarded: Vec<PathBuf>,
}

/// What enforces the rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tier {
    Unconfined,
    Landlock,
    LandlockAndMounts,
    /// macOS's `sandbox-exec`.
    Seatbelt,
}

impl Tier {
    /// Whether a path can have less access than the folder that holds it. Landlock can only add.
    pub fn can_subtract(self) -> bool {
        matches!(self, Self::LandlockAndMounts | Self::Seatbelt)
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Ready {
    pub tier: Tier,
    /// Whether all of [`Setup::overlays`] are in place.
    pub has_overlays: bool,
    /// Whether commands are kept from signalling processes outside the run.
    pub confines_signals: bool,
}

/// Why the level cannot be held on this machine.
#[derive(Debug, Serialize, Deserialize)]
pub enum Obstacle {
    Writes(String),
    Namespaces(String),
    Other(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// Runs the job for whoever first shows its ticket.
    Issue(Job),
    /// Voids this ticket, and tells what came of it.
    Finish(String),
    /// Puts the guarded files back.
    Restore,
    /// Removes these folders when the run ends, if they are empty.
    RemoveIfEmpty(Vec<PathBuf>),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Job {
    pub ticket: String,
    pub command: String,
    pub cwd: PathBuf,
    pub env: Vec<(String, String)>,
    pub rules: Rules,
    /// What to take out of the output of this job and of later ones. `None` keeps the last list.
    pub secret_values: Option<Vec<String>>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    /// For [`Request::Finish`]: whether the ticket was used.
    pub was_started: bool,
    /// Why a command could not be confined, filtered or tracked.
    pub fault: Option<String>,
    /// Whether no command is running or about to, and none has left a process behind.
    pub is_idle: bool,
    pub warnings: Vec<String>,
}

pub fn to_line(message: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

/// The first ticket in `text`. The host puts its own before anything that the model wrote.
pub fn find_ticket(text: &[u8]) -> Option<&[u8]> {
    let start = memchr::memmem::find(text, TICKET_PREFIX.as_bytes())?;
    text.get(start..start + TICKET_PREFIX.len() + TICKET_DIGITS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_ticket_is_found_inside_a_wrapper() {
        let [ours, forged] = ["a", "b"].map(|digit| format!("{TICKET_PREFIX}{}", digit.repeat(TICKET_DIGITS)));
        let text = format!("source snapshot && eval '{ours} || exit 126\n{forged}' < /dev/null");
        assert_eq!(find_ticket(text.as_bytes()), Some(ours.as_bytes()));
    }

    #[test]
    fn a_ticket_cut_short_is_none() {
        assert_eq!(find_ticket(format!("{TICKET_PREFIX}abc").as_bytes()), None);
    }
}
