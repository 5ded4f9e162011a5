//! Variables that make commands do only what the policy takes them to do.

use indexmap::IndexMap;

use super::{Policy, ToolIntent};

/// Keep git's reading commands from writing the index or fetching.
const READ_ONLY_VARIABLES: [(&str, &str); 2] = [("GIT_OPTIONAL_LOCKS", "0"), ("GIT_NO_LAZY_FETCH", "1")];

/// Keep git from starting a file monitor, or obeying the config of a folder that only looks like a repository.
const READ_ONLY_GIT_SETTINGS: [(&str, &str); 2] = [("core.fsmonitor", "false"), ("safe.bareRepository", "explicit")];

impl Policy {
    /// What to set for the agent's commands, on top of `env`.
    pub fn command_variables(&self, env: &IndexMap<String, String>) -> Vec<(String, String)> {
        let owned = |(name, value): (&str, &str)| (name.to_owned(), value.to_owned());
        if self.has(ToolIntent::Shell) {
            // With nobody to ask, `npx` fetches a tool that the project lacks.
            let may_fetch = self.allowed_commands.iter().any(|words| matches!(words[0].as_str(), "npx" | "npm"));
            return if may_fetch { Vec::new() } else { vec![owned(("npm_config_yes", "false"))] };
        }
        if !self.has(ToolIntent::ReadOnlyShell) {
            return Vec::new();
        }
        let mut variables = READ_ONLY_VARIABLES.map(owned).to_vec();
        // The caller's settings, such as `safe.directory`, keep their numbers. Ours come last, and so win.
        let given = env.get("GIT_CONFIG_COUNT").and_then(|count| count.trim().parse::<u16>().ok());
        let mut count = usize::from(given.unwrap_or(0));
        for (key, value) in READ_ONLY_GIT_SETTINGS {
            variables.push((format!("GIT_CONFIG_KEY_{count}"), key.to_owned()));
            variables.push((format!("GIT_CONFIG_VALUE_{count}"), value.to_owned()));
            count += 1;
        }
        variables.push(("GIT_CONFIG_COUNT".to_owned(), count.to_string()));
        variables
    }
}
