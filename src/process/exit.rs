//! How a child ended.

use std::fmt;

use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Status(i32),
    Signal(i32),
    /// Something else in the host reaped it.
    Unknown,
}

impl Exit {
    /// `None` while `child` runs. It is left a zombie, so that its id cannot pass to another process while we may
    /// still signal it.
    pub(super) fn peek(child: Pid) -> Option<Self> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let Ok(status) = retry_on_intr(|| waitid(WaitId::Pid(child), options)) else {
            return Some(Self::Unknown);
        };
        let status = status?;
        status.exit_status().map(Self::Status).or(status.terminating_signal().map(Self::Signal))
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        macro_rules! names {
            ($($signal:ident)+) => { [$((libc::$signal, stringify!($signal))),+] };
        }
        let names = names!(SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2
            SIGPIPE SIGALRM SIGTERM SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGSYS);
        match *self {
            Self::Status(status) => write!(formatter, "exited with status {status}"),
            Self::Signal(signal) => match names.iter().find(|(number, _)| *number == signal) {
                Some((_, name)) => write!(formatter, "was killed by {name}"),
                None => write!(formatter, "was killed by signal {signal}"),
            },
            Self::Unknown => formatter.write_str("ended, but other code in this process took its exit status"),
        }
    }
}
