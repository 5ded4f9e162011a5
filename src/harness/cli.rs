//! Finding an agent CLI, and the environment that it gets.

use std::env::{join_paths, split_paths};
use std::io;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Deserialize;

use super::invalid;
use super::options::{HarnessConfig, ProviderName};
use crate::error::{Class, Error, Result};
use crate::process::{Command, KillScope, PrivateFolder};

/// All that a CLI gets of the host's environment, with `LC_*` and the provider's own few. A list of what to remove
/// would go stale, since dozens of variables can change who is billed and where requests go.
const PASSED_ON: &[&str] = &[
    "HOME",
    "USER",
    "TMPDIR",
    "LANG",
    "LANGUAGE",
    "TZ",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
    "NODE_EXTRA_CA_CERTS",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "DO_NOT_TRACK",
];

/// What commands also get of the host's environment: where its toolchains, caches and git's user config are.
const PASSED_TO_COMMANDS: &[&str] = &[
    "CARGO_HOME",
    "DEVELOPER_DIR",
    "GOPATH",
    "GOROOT",
    "JAVA_HOME",
    "PYENV_ROOT",
    "RUSTUP_HOME",
    "VIRTUAL_ENV",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
];

/// Variables that are the CLI's own login when the switch beside them is set, and otherwise are for commands.
const CLOUD_CREDENTIALS: [(&str, &[&str]); 2] = [
    ("CLAUDE_CODE_USE_BEDROCK", &["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]),
    ("CLAUDE_CODE_USE_VERTEX", &["GOOGLE_APPLICATION_CREDENTIALS"]),
];

/// What JavaScript knows about the calling process.
#[derive(Clone, Deserialize)]
pub struct Host {
    pub env: IndexMap<String, String>,
    /// Empty if the folder is gone.
    pub cwd: PathBuf,
    pub home: Option<String>,
    pub user: Option<String>,
    /// Where the launcher should be.
    pub launcher: PathBuf,
}

impl Host {
    /// `path` made absolute as a shell would, so that it means the same in the CLI's working folder.
    pub fn resolve(&self, path: &Path, name: &str) -> Result<PathBuf> {
        if path.as_os_str().is_empty() || path.as_os_str().as_encoded_bytes().contains(&0) {
            return Err(invalid(name, "expected a path"));
        }
        let resolved = match (path.strip_prefix("~"), &self.home) {
            (Ok(rest), Some(home)) => Path::new(home).join(rest),
            _ => self.cwd.join(path),
        };
        if resolved.is_relative() {
            return Err(invalid(name, "is relative, and this process's working folder is gone"));
        }
        Ok(resolved)
    }

    /// Where state that outlives a run is kept, as the XDG specification has it.
    pub fn state_home(&self, cli: &Cli) -> Option<PathBuf> {
        let named = cli.env.get("XDG_STATE_HOME").or(self.env.get("XDG_STATE_HOME")).map(PathBuf::from);
        let usual = cli.env.get("HOME").map(|home| Path::new(home).join(".local/state"));
        named.into_iter().chain(usual).find(|folder| folder.is_absolute())
    }
}

pub struct Cli {
    pub name: ProviderName,
    pub program: PathBuf,
    pub env: IndexMap<String, String>,
}

impl HarnessConfig {
    /// Refuses what is wrong whatever the host is like.
    pub fn check(&self) -> Result<()> {
        if self.bin_path.as_ref().is_some_and(|path| path.is_relative()) {
            return Err(invalid("options.binPath", "expected an absolute path"));
        }
        if self.api_key.as_ref().is_some_and(|key| key.trim().is_empty() || key.contains('\0')) {
            return Err(invalid("options.apiKey", "expected a key; leave it out to use the CLI's login"));
        }
        let is_bad =
            |(name, value): &(&String, &String)| name.is_empty() || name.contains(['=', '\0']) || value.contains('\0');
        match self.env.iter().flatten().find(is_bad) {
            Some((name, _)) => Err(invalid("options.env", format!("{name:?} cannot be passed to a program"))),
            None => Ok(()),
        }
    }
}

/// The environment of a CLI. `account` is a config folder that overrides the one in `config`.
pub fn environment(config: &HarnessConfig, account: Option<PathBuf>, host: &Host) -> Result<IndexMap<String, String>> {
    config.check()?;
    let provider = config.provider.provider();
    let configured = config.config_dir.as_ref().map(|path| host.resolve(path, "options.configDir")).transpose()?;
    let account = account.or(configured);
    let uses_host_login = account.is_none() && config.api_key.is_none();
    let is_passed = |name: &str| {
        PASSED_ON.contains(&name)
            || name.starts_with("LC_")
            || provider.setting_variables.contains(&name)
            || uses_host_login && provider.login_variables.contains(&name)
    };
    let mut env = host.env.clone();
    env.retain(|name, value| is_passed(name) && !value.is_empty());
    // On macOS, Claude Code looks its saved login up by `USER`.
    for (name, known) in [("HOME", &host.home), ("USER", &host.user)] {
        if let Some(value) = known {
            env.entry(name.to_owned()).or_insert_with(|| value.clone());
        }
    }
    let hosts_folder = host.env.get(provider.config_variable).and_then(|path| host.resolve(Path::new(path), "").ok());
    let text = |path: PathBuf| path.to_string_lossy().into_owned();
    env.extend(hosts_folder.map(|path| (provider.config_variable.to_owned(), text(path))));
    env.insert("PATH".to_owned(), absolute_entries(host.env.get("PATH").map_or("", String::as_str)));
    env.insert("AGENT_CHAT_NO_AUTOSTART".to_owned(), "1".to_owned());
    env.extend(config.env.clone().unwrap_or_default());
    if let Some(account) = account {
        // On macOS any value picks another Keychain item than none does, which logs the user out (Claude Code 2.1.358).
        let usual = env.get("HOME").map(|home| Path::new(home).join(provider.default_config_folder));
        if usual.is_some_and(|usual| is_same_folder(&usual, &account)) {
            env.shift_remove(provider.config_variable);
        } else {
            env.insert(provider.config_variable.to_owned(), text(account));
        }
    }
    env.extend(config.api_key.clone().map(|key| (provider.api_key_variable.to_owned(), key)));
    Ok(env)
}

fn is_same_folder(one: &Path, other: &Path) -> bool {
    one == other || one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

/// A relative entry would let the work folder supply programs. So would an empty `PATH`.
fn absolute_entries(path: &str) -> String {
    let joined = join_paths(split_paths(path).filter(|entry| entry.is_absolute())).unwrap_or_default();
    if joined.is_empty() { "/usr/bin:/bin".to_owned() } else { joined.to_string_lossy().into_owned() }
}

/// The executable named `program` in the absolute entries of `path`.
pub fn find_program(program: &str, path: Option<&String>) -> Option<PathBuf> {
    let folders = split_paths(path?).filter(|folder| folder.is_absolute());
    which::which_in(program, join_paths(folders).ok().filter(|path| !path.is_empty()), "/").ok()
}

impl Cli {
    pub fn find(config: &HarnessConfig, env: IndexMap<String, String>, host: &Host) -> Result<Self> {
        let program = config.provider.provider().program;
        let found = match &config.bin_path {
            Some(path) => which::which_in(path, None::<&str>, "/")
                .map_err(|_| format!("binPath {} is not an executable file", path.display())),
            None => find_program(program, host.env.get("PATH")).ok_or_else(|| format!("{program} is not on PATH")),
        };
        Ok(Self { name: config.provider, program: found.map_err(|cause| missing(config.provider, &cause))?, env })
    }

    pub fn command(&self, args: Vec<String>, more_env: IndexMap<String, String>, cwd: &Path) -> Command {
        let mut env = self.env.clone();
        env.extend(more_env);
        let (program, cwd) = (self.program.clone(), Some(cwd.to_owned()));
        Command { program, args, env: env.into_iter().collect(), cwd, scope: KillScope::Tree }
    }

    /// A new private folder in the caller's temporary folder, for files that the command line names.
    pub fn private_folder(&self) -> io::Result<PrivateFolder> {
        PrivateFolder::create(self.temp_folder())
    }

    pub fn temp_folder(&self) -> &Path {
        Path::new(self.env.get("TMPDIR").map_or("/tmp", String::as_str))
    }

    /// The folder that holds the account's login and settings.
    pub fn config_folder(&self) -> Option<PathBuf> {
        let provider = self.name.provider();
        let usual = || Some(Path::new(self.env.get("HOME")?).join(provider.default_config_folder));
        self.env.get(provider.config_variable).map(PathBuf::from).or_else(usual)
    }

    /// The environment of the agent's commands: the CLI's without its credentials, and the host's toolchains.
    pub fn command_environment(&self, host: &Host) -> IndexMap<String, String> {
        let toolchains = host.env.iter().filter(|(name, _)| PASSED_TO_COMMANDS.contains(&name.as_str()));
        let own = self.env.iter().filter(|(name, _)| !self.is_credential(name));
        toolchains.chain(own).map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    /// The variables that log the CLI in.
    pub fn credential_names(&self) -> impl Iterator<Item = &String> {
        self.env.keys().filter(|name| self.is_credential(name))
    }

    /// Their values.
    pub fn credentials(&self) -> impl Iterator<Item = &String> {
        self.credential_names().map(|name| &self.env[name])
    }

    fn is_credential(&self, name: &str) -> bool {
        let provider = self.name.provider();
        name == provider.api_key_variable
            || provider.login_variables.contains(&name)
            || provider.other_credential_variables.contains(&name)
            || CLOUD_CREDENTIALS.iter().any(|(switch, names)| self.env.contains_key(*switch) && names.contains(&name))
    }
}

/// The refusal of a CLI that is too old. `fault` completes "claude …".
pub fn too_old(name: ProviderName, fault: &str) -> String {
    let provider = name.provider();
    let (program, oldest, install) = (provider.program, provider.oldest_version, provider.install_command);
    format!("this version of {program} is too old: it {fault}. Version {oldest} or later is needed: run `{install}`")
}

/// Whether `version`, such as `2.1.358`, comes before the oldest that works.
pub fn is_too_old(name: ProviderName, version: &str) -> bool {
    let numbers =
        |version: &str| -> Vec<u64> { version.split(['.', '-', '+']).map_while(|part| part.parse().ok()).collect() };
    numbers(version) < numbers(name.provider().oldest_version)
}

pub fn missing(name: ProviderName, cause: &str) -> Error {
    let install = name.provider().install_command;
    Class::AgentCliMissingError
        .error(format!("{cause}. Install it with `{install}`, or pass its absolute path as binPath."))
}
