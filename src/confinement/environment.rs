//! The shell that commands run in, and their variables.

use std::path::{Path, PathBuf};

use agent_dispatch_launcher::protocol::FALLBACK_PROGRAMS;

use super::{Env, Request, RunFolder, Unavailable};

const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// The policy reads commands as bash does, so no other shell will do.
pub fn find_bash(env: &Env) -> Result<PathBuf, Unavailable> {
    let path = format!("{}:{SYSTEM_PATH}", env.get("PATH").map_or("", String::as_str));
    which::which_in("bash", Some(path), "/").map_err(|_| Unavailable::Trial("there is no bash on PATH".to_owned()))
}

pub fn for_commands(request: &Request, folder: &RunFolder, bash: &Path) -> Env {
    let mut env = request.env.clone();
    if !request.loads_startup_files {
        env.retain(|name, _| !changes_what_bash_runs(name));
    }
    let path = env.get("PATH").filter(|path| !path.is_empty()).map_or(SYSTEM_PATH, String::as_str);
    let path = format!("{path}:{}", folder.path().join(FALLBACK_PROGRAMS).display());
    env.insert("PATH".to_owned(), path);
    for name in ["TMPDIR", "TMP", "TEMP"] {
        if name == "TMPDIR" || env.contains_key(name) {
            set_path(&mut env, name, &folder.temp_folder());
        }
    }
    set_path(&mut env, "SHELL", bash);
    // Nobody is there to close an editor.
    env.insert("GIT_EDITOR".to_owned(), "true".to_owned());
    env
}

/// With these, what the policy judged is not what would run.
fn changes_what_bash_runs(name: &str) -> bool {
    matches!(name, "BASH_ENV" | "SHELLOPTS" | "BASHOPTS" | "CDPATH" | "GLOBIGNORE") || name.starts_with("BASH_FUNC_")
}

pub fn set_path(env: &mut Env, name: &str, path: &Path) {
    env.insert(name.to_owned(), path.to_string_lossy().into_owned());
}

/// The variable `name`, if it holds an absolute path.
pub fn path_in(env: &Env, name: &str) -> Option<PathBuf> {
    env.get(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// Adds to the settings that git takes from its environment.
pub fn add_git_setting(env: &mut Env, key: &str, value: &str) {
    let count: usize = env.get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
    env.insert(format!("GIT_CONFIG_KEY_{count}"), key.to_owned());
    env.insert(format!("GIT_CONFIG_VALUE_{count}"), value.to_owned());
    env.insert("GIT_CONFIG_COUNT".to_owned(), count.saturating_add(1).to_string());
}
