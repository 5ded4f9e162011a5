//! Why a program was not started.

use std::path::PathBuf;
use std::{fmt, io};

use rustix::io::Errno;

use super::os::MAX_ARGUMENT_BYTES;
use crate::text::shortened;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("the deadline had passed")]
    Late,
    #[error("aborted")]
    Stopped,
    #[error("{0}")]
    Failed(StartFailure),
}

/// What was wrong with a command, or what the system refused. It never quotes an argument or a variable's value.
#[derive(Debug, thiserror::Error)]
pub enum StartFailure {
    #[error("the binary path must be absolute")]
    RelativeProgram,
    #[error("the name of an environment variable is empty, or contains `=` or a NUL byte")]
    BadVariableName,
    #[error("{0} contains a NUL byte")]
    ContainsNul(CommandPart),
    #[error("{part} is too long: {bytes} bytes, where the system allows {MAX_ARGUMENT_BYTES}")]
    TooLong { part: CommandPart, bytes: usize },
    #[error("the working folder (cwd) '{}' {}", shortened(&.path.to_string_lossy()), describe_folder_error(.error))]
    WorkingFolder { path: PathBuf, error: io::Error },
    #[error("the working folder (cwd) is relative, and this process's own working folder is gone")]
    HostFolderGone,
    /// The system refused to start the program, or to give us what supervising it takes.
    #[error("{}", describe_system_error(.0))]
    System(io::Error),
}

#[derive(Debug)]
pub enum CommandPart {
    Program,
    Argument(usize),
    Variable(String),
    WorkingFolder,
}

impl StartFailure {
    /// The system's own reason, if the system refused the program.
    pub fn errno(&self) -> Option<Errno> {
        match self {
            Self::System(error) => Errno::from_io_error(error),
            _ => None,
        }
    }

    /// Whether the program, or the interpreter on its `#!` line, is not there or may not be executed.
    pub fn is_program_missing(&self) -> bool {
        matches!(self.errno(), Some(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS))
    }
}

impl From<StartFailure> for StartError {
    fn from(failure: StartFailure) -> Self {
        Self::Failed(failure)
    }
}

impl From<io::Error> for StartError {
    fn from(error: io::Error) -> Self {
        Self::Failed(StartFailure::System(error))
    }
}

impl fmt::Display for CommandPart {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Program => formatter.write_str("the binary path"),
            Self::Argument(index) => write!(formatter, "args[{index}]"),
            Self::Variable(name) => write!(formatter, "the environment variable {}", shortened(name)),
            Self::WorkingFolder => formatter.write_str("the working folder (cwd)"),
        }
    }
}

fn describe_folder_error(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "does not exist".into(),
        io::ErrorKind::NotADirectory => "is not a directory".into(),
        io::ErrorKind::PermissionDenied => "cannot be entered: permission denied".into(),
        _ => format!("cannot be used: {error}"),
    }
}

fn describe_system_error(error: &io::Error) -> String {
    match Errno::from_io_error(error) {
        Some(Errno::NOENT) => "it does not exist, or the interpreter on its #! line does not (ENOENT)".into(),
        Some(Errno::ACCESS) => "it is not an executable file, or permission is denied (EACCES)".into(),
        Some(Errno::TOOBIG) => "the arguments and environment together are too large (E2BIG)".into(),
        Some(Errno::MFILE) => "out of file descriptors (EMFILE)".into(),
        Some(Errno::NFILE) => "the system is out of file descriptors (ENFILE)".into(),
        Some(Errno::AGAIN) => "out of processes or threads (EAGAIN)".into(),
        Some(Errno::TXTBSY) => "it is open for writing (ETXTBSY)".into(),
        _ => error.to_string(),
    }
}
