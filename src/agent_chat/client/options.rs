//! What the client takes and gives. The doc comments are those of the TypeScript types.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::agent_chat::dispatch_error;
use crate::agent_chat::options::inputs;
use crate::agent_chat::roster::RosterRow;
use crate::agent_chat::verbs::{ProfileGuard, results};
use crate::error::Result;
use crate::process::Timeout;
use crate::text::{Text, shortened};

/// Stands for "no limit", and can still be added to an instant.
pub(super) const FOREVER: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

/// A number of milliseconds, zero or more.
#[derive(Clone, Copy, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(type = "number"))]
#[serde(try_from = "f64")]
pub struct Millis(Timeout);

impl TryFrom<f64> for Millis {
    type Error = &'static str;

    fn try_from(milliseconds: f64) -> Result<Self, Self::Error> {
        Timeout::new(milliseconds).map(Self).ok_or("expected a number of milliseconds that is not negative")
    }
}

impl Millis {
    pub fn duration(self) -> Duration {
        Duration::from_millis(self.0.milliseconds() as u64).min(FOREVER)
    }

    /// As a deadline, where zero means none.
    pub(super) fn limit(self) -> Duration {
        if self.duration().is_zero() { FOREVER } else { self.duration() }
    }
}

inputs! {
    /// Options of `createClient`.
    pub struct ClientOptions {
        /// The absolute path of the `agent-chat` executable.
        pub bin_path: String,
        /// The profiles that `dispatch` may start.
        #[cfg_attr(test, ts(type = "readonly string[]"))]
        pub allowed_profiles: Vec<Text>,
        /// The folder of installed profiles. The default is `installedProfilesDir()`.
        pub profiles_dir: Option<String>,
        /// The deadline of each run of the CLI. The default is 90 s, and 0 sets none.
        pub timeout_ms: Option<Millis>,
        /// How long `agents` and `agent` reuse a roster. The default is 12 s.
        pub roster_max_age_ms: Option<Millis>,
        /// The pause between polls, which is also at least twice as long as the last read took. The default is 5 s.
        pub poll_ms: Option<Millis>,
        /// How long to watch for an agent whose spawn or resume had an unknown outcome. The default is 60 s.
        pub reconcile_ms: Option<Millis>,
        /// How long a call keeps trying while the broker is down. The default is 15 minutes, and 0 fails at once.
        pub broker_wait_ms: Option<Millis>,
    }

    /// Options of `agents` and `agent`.
    pub struct AgentsOptions {
        /// The oldest roster to accept, in place of `rosterMaxAgeMs`. With 0, none that was already read is used.
        pub max_age_ms: Option<Millis>,
    }

    /// Options of `dispatch`.
    pub struct DispatchOptions {
        /// What to do when the name is taken. The default is `refuse`.
        pub if_exists: Option<IfExists>,
    }

    /// What `beforeSend` may change about one attempt to start an agent.
    pub struct SendChanges {
        /// The Claude configuration folder, which picks the account that pays. It replaces the request's.
        pub config_dir: Option<Text>,
    }

    /// Options of `waitForExit`.
    pub struct WaitOptions {
        /// How long to wait before throwing `DispatchTimeoutError`. The default, like 0, sets no limit.
        pub timeout_ms: Option<Millis>,
    }

    /// How long `wake` waits.
    pub struct WakeWait {
        /// How long to wait for an agent that is starting or detached. The default is the client's `timeoutMs`.
        pub wait_ms: Option<Millis>,
    }
}

/// `join` accepts an agent with the same name, profile and folder, running or exited, as after a daemon's restart.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum IfExists {
    Refuse,
    Join,
}

macro_rules! outcomes {
    ($($item:item)+) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Serialize)]
        #[cfg_attr(test, derive(ts_rs::TS), ts(rename_all = "kebab-case"))]
        #[serde(rename_all = "kebab-case")]
        $item
    )+};
}

outcomes! {
    pub enum WakeRoute { Message, Resume }
    pub enum ParkOutcome { Parked, AlreadyGone, StillLive }
    pub enum BrokerAvailability { Up, Down, Unknown }
}

results! {
    /// How the text reached the agent.
    pub struct Woken {
        /// `message` for a live agent, and `resume` for one that had exited.
        #[cfg_attr(test, ts(inline))]
        pub via: WakeRoute,
    }

    /// What became of an agent's worktree.
    pub struct Parked {
        /// The agent's name.
        pub name: Text,
        /// The lines that the CLI printed, without blank ones.
        pub lines: Vec<String>,
        /// `already-gone` means that there was nothing to park. After `still-live`, park again once it has exited.
        #[cfg_attr(test, ts(inline))]
        pub outcome: ParkOutcome,
    }

    /// What a client knows of its broker.
    pub struct ClientStatus {
        /// What the last run of the CLI showed. It is `unknown` before the first, and after one that got no answer.
        #[cfg_attr(test, ts(inline))]
        pub broker: BrokerAvailability,
        /// When `broker` took that value.
        #[cfg_attr(test, ts(type = "Date"))]
        pub since: u64,
        /// How many calls are waiting for the broker to come back.
        pub waiting: usize,
    }
}

/// What `dispatch` did.
pub enum DispatchOutcome {
    Started,
    Joined(Box<RosterRow<'static>>),
}

/// [`ClientOptions`], checked and with its defaults.
pub struct ClientSettings {
    pub bin: String,
    pub timeout: Timeout,
    pub(super) guard: ProfileGuard,
    pub(super) wake_wait: Duration,
    pub(super) roster_max_age: Duration,
    pub(super) poll: Duration,
    pub(super) reconcile: Duration,
    pub(super) broker_wait: Duration,
}

impl ClientSettings {
    /// The binary need not exist yet, since a daemon may start while agent-chat is being upgraded.
    pub fn new(options: ClientOptions) -> Result<Self> {
        if !options.bin_path.starts_with('/') {
            return Err(dispatch_error(format!(
                "invalid options.binPath: must be absolute, got '{}'",
                shortened(&options.bin_path)
            )));
        }
        let or_seconds = |given: Option<Millis>, seconds| given.unwrap_or(Millis(Timeout::seconds(seconds)));
        let timeout = or_seconds(options.timeout_ms, 90);
        Ok(Self {
            bin: options.bin_path,
            timeout: timeout.0,
            guard: ProfileGuard { allowed: options.allowed_profiles, folder: options.profiles_dir },
            wake_wait: timeout.limit(),
            roster_max_age: or_seconds(options.roster_max_age_ms, 12).duration(),
            poll: or_seconds(options.poll_ms, 5).duration(),
            reconcile: or_seconds(options.reconcile_ms, 60).duration(),
            broker_wait: or_seconds(options.broker_wait_ms, 900).duration(),
        })
    }
}
