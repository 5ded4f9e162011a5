//! The variables that the CLI gets, and the folders that follow from them.

use serde::Deserialize;

use crate::process::{HostProcess, Variables};

/// The variables by which the broker tells which agent is calling, and on which account.
pub const CALLER_IDENTITY_VARS: [&str; 3] = ["AGENT_CHAT_NAME", "AGENT_CHAT_AGENT_ID", "CLAUDE_CONFIG_DIR"];

/// The values of [`CALLER_IDENTITY_VARS`], in order.
pub type Identity = [Option<String>; 3];

/// Read in JavaScript on each call.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChatHost {
    host: HostProcess,
    agent_chat_home: Option<String>,
    /// The script that carries private text into a Node CLI.
    pub(super) preload: String,
}

impl ChatHost {
    /// A broker that the CLI started for us would inherit this bare environment and give it to every agent.
    pub fn agent_chat_env(&self) -> Variables {
        let mut variables = self.host.minimal_env();
        variables.insert("AGENT_CHAT_NO_AUTOSTART".into(), "1".into());
        variables.extend(non_empty("AGENT_CHAT_HOME", self.agent_chat_home.as_deref()));
        variables
    }

    pub fn caller_env(&self, identity: &Identity) -> Variables {
        let mut variables = self.agent_chat_env();
        let pairs = CALLER_IDENTITY_VARS.into_iter().zip(identity);
        variables.extend(pairs.filter_map(|(name, value)| non_empty(name, value.as_deref())));
        variables
    }

    pub fn profiles_dir(&self) -> String {
        match self.agent_chat_home.as_deref() {
            Some(home) if !home.is_empty() => join(home, "profiles"),
            _ => join(self.host.home.as_deref().unwrap_or("/"), ".agent-chat/profiles"),
        }
    }
}

fn non_empty(name: &str, value: Option<&str>) -> Option<(String, String)> {
    value.filter(|value| !value.is_empty()).map(|value| (name.into(), value.into()))
}

/// Node's `path.join`, which the broker finds its files with: `..` is resolved by the text, not by following links.
pub(super) fn join(folder: &str, name: &str) -> String {
    let root = if folder.starts_with('/') { "/" } else { "" };
    let mut parts = Vec::new();
    for part in folder.split('/').chain([name]) {
        match part {
            "" | "." => {}
            ".." if !root.is_empty() || parts.last().is_some_and(|&last| last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("{root}{}", parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_join_as_in_node() {
        assert_eq!(join("/a//b/../c/", "d"), "/a/c/d");
        assert_eq!(join("/../a", "d"), "/a/d");
        assert_eq!(join("../a/..", "d"), "../d");
    }
}
