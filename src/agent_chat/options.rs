//! What callers pass to the verbs. The doc comments are those of the TypeScript types.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::dispatch_error;
use crate::error::Result;
use crate::text::Text;

/// Declares input structs that are read from, and described to, JavaScript.
macro_rules! inputs {
    ($($item:item)+) => {$(
        #[derive(Clone, Debug, Default, serde::Deserialize)]
        #[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields, rename_all = "camelCase"))]
        #[serde(rename_all = "camelCase")]
        $item
    )+};
}
pub(super) use inputs;

/// A switch, which only `true` turns on.
#[derive(Clone, Copy, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(type = "boolean"))]
#[serde(from = "Value")]
pub struct Switch(bool);

impl From<Value> for Switch {
    fn from(value: Value) -> Self {
        Self(value == true)
    }
}

pub fn is_on(switch: Option<Switch>) -> bool {
    switch.is_some_and(|Switch(on)| on)
}

inputs! {
    /// Who started or woke an agent, for the broker's records.
    pub struct LaunchedBy {
        /// The daemon that is launching.
        #[cfg_attr(test, ts(optional, type = r#""shepherd""#))]
        pub launched_by: Option<Text>,
        /// Why. It is sent only together with `launchedBy`.
        pub launch_reason: Option<Text>,
    }

    /// What the broker records about an agent's job.
    pub struct AgentRecord {
        /// The part it plays.
        #[cfg_attr(test, ts(optional, type = "AgentRole"))]
        pub role: Option<Text>,
        /// The task it works on. It must match `TASK_ID_PATTERN`.
        pub task: Option<Text>,
    }

    /// Where an agent runs.
    pub struct SpawnPlacement {
        /// The machine, for a broker that has several.
        pub host: Option<Text>,
        /// The account, by name.
        pub account: Option<Text>,
        /// A surface to use in place of the profile's.
        pub surface: Option<Text>,
        /// Starts the agent with remote control on.
        pub remote_control: Option<Switch>,
    }

    /// What an agent starts with.
    pub struct SpawnContext {
        /// The broker's briefing to give it before the brief.
        pub briefing: Option<Text>,
        /// The Claude configuration folder, which picks the account that pays.
        pub config_dir: Option<Text>,
        /// An existing worktree for it to work in.
        pub worktree: Option<Text>,
    }

    /// Which agent to start.
    pub struct SpawnTarget {
        /// The agent's name. It must match `PEER_NAME_PATTERN`.
        pub peer_name: Text,
        /// The profile to start it with.
        pub profile: Text,
    }

    /// What an agent is to do.
    pub struct SpawnWork {
        /// The agent's instructions. They go on stdin, never on a command line.
        pub brief: String,
        /// The folder it starts in.
        pub cwd: String,
    }

    /// Where profiles are checked.
    pub struct ProfileLookup {
        /// The folder of installed profiles. The default is `installedProfilesDir()`.
        pub profiles_dir: Option<String>,
    }

    /// Which CLI to run.
    pub struct CliPath {
        /// The absolute path of the `agent-chat` executable.
        pub agent_chat_bin_path: String,
    }

    /// Which agent to start.
    pub struct CallerSpawnTarget {
        /// The agent's name. It must match `PEER_NAME_PATTERN`.
        pub name: Text,
        /// The profile to start it with. It may be a built-in or a visible one.
        pub profile: Text,
    }

    /// Which agents to list.
    pub struct ListOptions {
        /// Lists retired agents too, so that a name can appear more than once.
        pub include_retired: Option<Switch>,
    }

    /// Options of `retire`.
    pub struct RetireOptions {
        /// Retires the agent even where the broker would refuse.
        pub force: Option<Switch>,
        /// The agent on whose behalf this is done. Without it, the caller counts as the human.
        pub caller: Option<Text>,
    }

    /// Options of `parkAgent`.
    pub struct ParkOptions {
        /// Skips the broker's check for a pending fix round.
        pub no_fix_round_check: Option<Switch>,
    }

    /// Options of `messageAgent`.
    pub struct MessageOptions {
        /// What is waking the agent.
        #[cfg_attr(test, ts(optional, type = "WakeSource"))]
        pub source: Option<Text>,
    }

    /// A question for the human.
    pub struct AskRequest {
        /// The label that `readAnswers` finds the answer under. It must match `ASK_LABEL_PATTERN`.
        pub r#as: Text,
        /// The question. It goes on stdin, never on a command line.
        pub text: String,
        /// The task that it is about.
        pub task: Option<Text>,
        /// Answers to choose from.
        #[cfg_attr(test, ts(optional, type = "readonly string[]"))]
        pub options: Option<Vec<Text>>,
        /// The option to suggest.
        pub recommended: Option<Text>,
    }
}

/// The verbs ignore unknown keys, but not this one: limits spell it so, and without it the default account would pay.
#[derive(Deserialize)]
pub struct MisspeltAccount {
    config_dir: Option<IgnoredAny>,
}

impl MisspeltAccount {
    pub fn check(&self) -> Result<()> {
        match self.config_dir {
            Some(_) => Err(dispatch_error("invalid request.config_dir: the key is configDir")),
            None => Ok(()),
        }
    }
}

/// Every optional flag of `agent spawn`.
#[derive(Clone, Debug, Default)]
pub struct SpawnFlags {
    pub context: SpawnContext,
    pub placement: SpawnPlacement,
    pub launch: LaunchedBy,
    pub record: AgentRecord,
}

/// All that a spawn needs, but for the CLI.
#[derive(Clone, Debug)]
pub struct Spawn {
    pub target: SpawnTarget,
    pub work: SpawnWork,
    pub flags: SpawnFlags,
}
