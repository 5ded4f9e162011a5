//! The policy's rules about files, as rules for Codex's sandbox.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use walkdir::WalkDir;

use super::leftovers::Leftovers;
use super::settings::Arguments;
use super::{PROVIDER, installation};
use crate::error::Result;
use crate::harness::invalid;
use crate::harness::options::SettingsMode;
use crate::harness::plan::Plan;
use crate::policy::{PROTECTED_NAMES, Policy, ToolIntent, paths};

const PROFILE: &str = "agent-dispatch";
/// Codex reads a path that holds one of these as a pattern, which it can deny but not grant.
const WILDCARDS: [char; 4] = ['*', '?', '[', ']'];
/// Deeper than any path can go. Codex warns about a `**` unless it is given a depth.
const SCAN_DEPTH: u32 = 4096;

pub fn uses_files(policy: &Policy) -> bool {
    use ToolIntent::{ReadOnlyShell, ReadRepo, SearchRepo};
    policy.can_write() || [ReadRepo, SearchRepo, ReadOnlyShell].into_iter().any(|intent| policy.has(intent))
}

/// Codex's classic modes, in which any file can be read, and all of `cwd` or none of it written.
pub fn limit_writes_only(plan: &Plan, temporary: &Path, args: &mut Arguments) -> Result<Leftovers> {
    let cwd = plan.policy.cwd();
    if !plan.policy.can_write() {
        args.add(&["--sandbox", "read-only"]);
        return Ok(Leftovers::default());
    }
    args.add(&["--sandbox", "workspace-write"]);
    args.set("sandbox_workspace_write.writable_roots", json!([temporary.to_string_lossy()]));
    args.set("sandbox_workspace_write.exclude_slash_tmp", true);
    args.set("sandbox_workspace_write.exclude_tmpdir_env_var", true);
    args.set("sandbox_workspace_write.network_access", false);
    Leftovers::prepare(cwd, &[cwd.to_owned()])
}

/// A permission profile in which only the system's programs and what the policy lets the agent read exist.
pub fn confine(plan: &Plan, temporary: &Path, is_over: &dyn Fn() -> bool, args: &mut Arguments) -> Result<Leftovers> {
    let (policy, cwd) = (&plan.policy, plan.policy.cwd());
    let mut rules = Rules { cwd, absolute: Map::new(), in_cwd: Map::new() };
    let mut writable = writable_folders(policy);
    let leftovers = Leftovers::prepare(cwd, &writable)?;
    for path in installation::files(&plan.cli.program) {
        rules.grant(&path, "read", "options.binPath")?;
    }
    // Codex loads this through its sandbox. A link could lead anywhere.
    let instructions = cwd.join("AGENTS.md");
    let wants_instructions = plan.options.settings_mode == Some(SettingsMode::Project);
    if wants_instructions && !uses_files(policy) && instructions.symlink_metadata().is_ok_and(|found| found.is_file()) {
        rules.grant(&instructions, "read", "options.cwd")?;
    }
    if uses_files(policy) {
        let outside = policy.read_paths().iter().filter(|path| !path.starts_with(cwd) && path.exists());
        let readable: Vec<&Path> = outside.map(PathBuf::as_path).chain([cwd]).collect();
        for path in &readable {
            rules.grant(path, "read", "options.readPaths")?;
        }
        if let Some(history) = git_folder(cwd).filter(|_| policy.has(ToolIntent::ReadOnlyShell)) {
            rules.grant(&history, "read", "options.cwd")?;
        }
        for folder in &writable {
            rules.grant(folder, "write", "options.writeScope")?;
            for protected in PROTECTED_NAMES.iter().map(|name| folder.join(name)) {
                if protected.symlink_metadata().is_ok_and(|found| !found.is_symlink()) {
                    rules.grant(&protected, "read", "options.writeScope")?;
                }
            }
        }
        rules.grant(temporary, "write", "TMPDIR")?;
        writable.push(temporary.to_owned());
        let login = login_file(plan).filter(|login| readable.iter().any(|root| login.starts_with(root)));
        let secrets: Vec<PathBuf> =
            readable.iter().flat_map(|root| secrets_in(root, policy, is_over)).chain(login).collect();
        for secret in &secrets {
            rules.deny(secret, &writable)?;
        }
        // On Linux, a pattern that meets a hidden or unreadable folder keeps the sandbox from starting.
        if !secrets.iter().any(|secret| secret.is_dir()) {
            readable.iter().for_each(|root| rules.deny_later_secrets(root, policy));
        }
    }

    // A CLI that did not know these settings would otherwise run without them.
    args.add(&["--strict-config"]);
    args.set("default_permissions", PROFILE);
    args.set_listing(&format!("permissions.{PROFILE}.filesystem"), rules.into_table(), "its secret files")?;
    Ok(leftovers)
}

struct Rules<'a> {
    cwd: &'a Path,
    absolute: Map<String, Value>,
    /// Relative to `cwd`, whose own name may then hold wildcards.
    in_cwd: Map<String, Value>,
}

impl Rules<'_> {
    fn grant(&mut self, path: &Path, access: &str, option: &str) -> Result<()> {
        let (table, key) = match path.strip_prefix(self.cwd) {
            Ok(relative) if relative.as_os_str().is_empty() => (&mut self.in_cwd, Path::new(".")),
            Ok(relative) => (&mut self.in_cwd, relative),
            Err(_) => (&mut self.absolute, path),
        };
        let key = key.to_str().filter(|key| !key.contains(WILDCARDS));
        let unnameable = || invalid(option, format!("codex's sandbox cannot admit {path:?}, which reads as a pattern"));
        table.insert(key.ok_or_else(unnameable)?.to_owned(), access.into());
        Ok(())
    }

    fn deny(&mut self, secret: &Path, writable: &[PathBuf]) -> Result<()> {
        let unnameable =
            || invalid("options.cwd", format!("codex's sandbox cannot hide {secret:?}, which is not UTF-8"));
        let path = secret.to_str().ok_or_else(unnameable)?;
        // Patterns match files only.
        let contents = if secret.is_dir() { "/**" } else { "" };
        let holder = secret.parent().unwrap_or(secret);
        let can_be_moved = writable.iter().any(|folder| holder.starts_with(folder) && holder != folder);
        let keys = if can_be_moved {
            // Renaming a folder above it would take it out from under a rule about its path.
            let name = globset::escape(path.rsplit('/').next().unwrap_or(path));
            let under =
                |folder: &PathBuf| format!("{}/**/{name}{contents}", globset::escape(&folder.to_string_lossy()));
            writable.iter().map(under).collect()
        } else if path.contains(WILDCARDS) {
            vec![globset::escape(path) + contents]
        } else {
            vec![path.to_owned()]
        };
        self.absolute.extend(keys.into_iter().map(|key| (key, "deny".into())));
        Ok(())
    }

    /// Codex matches patterns anew for each command, so these hide a file that is saved while the run goes on.
    fn deny_later_secrets(&mut self, root: &Path, policy: &Policy) {
        let Some(folder) = root.to_str().filter(|name| root.is_dir() && globset::escape(name) == *name) else { return };
        for pattern in policy.secret_patterns().filter(|pattern| pattern.starts_with("**/")) {
            self.absolute.insert(format!("{folder}/{pattern}"), "deny".into());
            if !pattern["**/".len()..].contains(WILDCARDS) {
                self.absolute.insert(format!("{folder}/{pattern}/**"), "deny".into());
            }
        }
    }

    fn into_table(self) -> Map<String, Value> {
        let mut table = self.absolute;
        table.insert("glob_scan_max_depth".into(), SCAN_DEPTH.into());
        table.insert(":minimal".into(), "read".into());
        if !self.in_cwd.is_empty() {
            table.insert(":workspace_roots".into(), self.in_cwd.into());
        }
        table
    }
}

/// The secret files and folders in `root`, and the folders that cannot be searched for them. Links are left out, since
/// the sandbox judges what they lead to. The list is cut short if the run is over, and then nothing is launched.
fn secrets_in(root: &Path, policy: &Policy, is_over: &dyn Fn() -> bool) -> Vec<PathBuf> {
    let mut secrets = Vec::new();
    let mut walk = WalkDir::new(root).into_iter();
    while let Some(found) = walk.next().filter(|_| !is_over()) {
        match found {
            Ok(entry) if !entry.path_is_symlink() && policy.is_secret(entry.path()) => {
                if entry.file_type().is_dir() {
                    walk.skip_current_dir();
                }
                secrets.push(entry.into_path());
            }
            Ok(_) => {}
            Err(error) => secrets.extend(error.path().filter(|path| path.exists()).map(Path::to_owned)),
        }
    }
    secrets
}

/// Where the account's tokens are kept, which a run in the home folder could otherwise read.
fn login_file(plan: &Plan) -> Option<PathBuf> {
    let variable = |name: &str| plan.cli.env.get(name).map(PathBuf::from);
    let config = variable(PROVIDER.config_variable).or_else(|| Some(variable("HOME")?.join(".codex")))?;
    config.join("auth.json").canonicalize().ok()
}

/// The outermost folders that the write scope lies in. Builds write wherever they like, so `shell` gets all of `cwd`.
fn writable_folders(policy: &Policy) -> Vec<PathBuf> {
    let cwd = policy.cwd();
    if policy.has(ToolIntent::Shell) {
        return vec![cwd.to_owned()];
    }
    let folder_of = |fixed: &str| {
        let named = paths::resolve(cwd, Path::new(fixed))?;
        let is_folder = named.is_dir() || !named.exists() && (fixed.is_empty() || fixed.ends_with('/'));
        // A file is often replaced by renaming another over it, which takes its folder.
        let folder = if is_folder { &named } else { named.parent()? };
        let relative = folder.strip_prefix(cwd).ok()?;
        let is_protected =
            relative.iter().any(|name| PROTECTED_NAMES.iter().any(|each| name.eq_ignore_ascii_case(each)));
        (policy.can_write() && !is_protected && !policy.is_secret(folder)).then(|| folder.to_owned())
    };
    let sorted: BTreeSet<PathBuf> = policy.scope().fixed_parts().filter_map(folder_of).collect();
    let mut folders = Vec::from_iter(sorted);
    folders.dedup_by(|inner, outer| inner.starts_with(outer));
    folders
}

/// Where git keeps the history of `cwd`, if that is outside it: above a subfolder, or in a worktree's main checkout.
fn git_folder(cwd: &Path) -> Option<PathBuf> {
    let marker = cwd.ancestors().map(|folder| folder.join(".git")).find(|marker| marker.exists())?;
    let named_in = |file: &Path| {
        let text = file.is_file().then(|| fs::read_to_string(file).ok())??;
        file.parent()?.join(text.trim_start_matches("gitdir: ").trim_end()).canonicalize().ok()
    };
    if marker.symlink_metadata().ok()?.is_dir() {
        return Some(marker).filter(|marker| !marker.starts_with(cwd));
    }
    // The work folder could name any folder here, so that one must name it back.
    let own = named_in(&marker).filter(|own| !own.starts_with(cwd) && named_in(&own.join("gitdir")) == Some(marker))?;
    named_in(&own.join("commondir"))
}
