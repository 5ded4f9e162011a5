//! What holds a session besides the policy: the inventory of its secrets, and the confinement of its commands.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::plan::Plan;
use super::result::Failure;
use crate::confinement::{Confinement, Finished, Held, Request, RunFolder, Ticket, Unavailable};
use crate::error::FailureKind;
use crate::git::Stop;
use crate::policy::{Policy, ToolIntent};
use crate::secrets::Inventory;

/// Empty for an agent with no tools.
#[derive(Default)]
pub struct Safeguards {
    secrets: Option<Inventory>,
    confinement: Option<Confinement>,
    /// A turn has begun since the work folder was searched for secrets.
    is_search_stale: bool,
    warnings_given: usize,
    /// Files outside the work folder that the CLI has told the model about.
    shown_files: Vec<PathBuf>,
}

/// Makes the folder that holds the commands' shell and `$TMPDIR`, if the agent has a shell.
pub fn create_run_folder(plan: &mut Plan) -> Result<Option<RunFolder>, Failure> {
    if !plan.has_shell() {
        return Ok(None);
    }
    let folder = RunFolder::create(&plan.host.launcher, &plan.command_env).map_err(|cause| explain(&cause, plan))?;
    plan.use_temp_folder(&folder.temp_folder());
    Ok(Some(folder))
}

impl Safeguards {
    /// Finds the secrets, and tries the launcher once. `program_folders` and `hidden` are the provider's own paths.
    pub fn start(
        plan: &Plan,
        run_folder: Option<RunFolder>,
        program_folders: &[PathBuf],
        hidden: &[PathBuf],
        stop: Stop,
    ) -> Result<Self, Failure> {
        if plan.options.tool_intents.is_empty() {
            return Ok(Self::default());
        }
        let secrets =
            Inventory::find(&plan.policy, &plan.command_env, &credentials(plan), stop).map_err(unknown_secrets)?;
        let mut env = plan.command_env.clone();
        env.extend(plan.policy.command_variables(&plan.command_env));
        if let Some(path) = env.get_mut("PATH") {
            path.extend(program_folders.iter().map(|folder| format!(":{}", folder.display())));
        }
        // The allowlist alone keeps `readOnlyShell` from writing, unless the caller has added to it.
        let only_inspects =
            !plan.policy.has(ToolIntent::Shell) && plan.options.allow_commands.iter().flatten().next().is_none();
        let request = Request {
            policy: &plan.policy,
            level: plan.level,
            is_optional: only_inspects && plan.level.network && !plan.level.confine_reads && !plan.level.protect_caches,
            env: &env,
            secrets: &secrets,
            loads_startup_files: plan.trusts_settings(),
            readable: program_folders,
            hidden,
        };
        let confinement = run_folder.map(|folder| Confinement::start(folder, request, stop)).transpose();
        let confinement = confinement.map_err(|cause| explain(&cause, plan))?;
        Ok(Self { secrets: Some(secrets), confinement, ..Self::default() })
    }

    /// Before a turn: searches again for secret files, unless this is the first. Gives any new warnings.
    pub fn rescan(&mut self, stop: Stop) -> Result<Vec<String>, Failure> {
        if let Some(secrets) = self.secrets.as_mut().filter(|_| self.is_search_stale) {
            secrets.rescan(stop).map_err(unknown_secrets)?;
        }
        self.is_search_stale = true;
        self.refresh(stop)
    }

    /// Reads the secret files that have changed. Gives any new warnings.
    pub fn refresh(&mut self, stop: Stop) -> Result<Vec<String>, Failure> {
        let Some(secrets) = &mut self.secrets else { return Ok(Vec::new()) };
        secrets.refresh(stop).map_err(unknown_secrets)?;
        let new = secrets.warnings()[self.warnings_given..].to_vec();
        self.warnings_given += new.len();
        Ok(new)
    }

    pub fn secret_files(&self) -> &[PathBuf] {
        self.secrets.as_ref().map_or(&[], Inventory::files)
    }

    pub fn redact<'text>(&self, text: &'text str) -> Cow<'text, str> {
        self.secrets.as_ref().map_or(Cow::Borrowed(text), |secrets| secrets.redactor().redact(text))
    }

    /// Redacts every string in `value`, and says whether any changed.
    pub fn redact_json(&self, value: &mut Value) -> bool {
        match value {
            Value::String(text) => {
                let Cow::Owned(redacted) = self.redact(text) else { return false };
                *text = redacted;
                true
            }
            Value::Array(items) => items.iter_mut().fold(false, |changed, item| self.redact_json(item) | changed),
            Value::Object(fields) => {
                // Some stretch of a large image's base64 is bound to look like a token.
                let is_image = fields.contains_key("mimeType") || fields.contains_key("media_type");
                let is_text = |name: &str| name != "base64" && !(is_image && matches!(name, "data" | "blob"));
                let texts = fields.iter_mut().filter(|(name, _)| is_text(name));
                texts.fold(false, |changed, (_, field)| self.redact_json(field) | changed)
            }
            _ => false,
        }
    }

    pub fn held(&self) -> Option<Held> {
        self.confinement.as_ref().map(Confinement::held)
    }

    /// Whether any command so far could have changed the absolute `path`.
    pub fn could_write(&self, path: &Path) -> bool {
        self.confinement.as_ref().is_some_and(|confinement| confinement.could_write(path))
    }

    pub fn issue_ticket(&mut self, command: &str, policy: &Policy, folder: &Path) -> io::Result<Ticket> {
        match (&mut self.confinement, &self.secrets) {
            (Some(confinement), Some(secrets)) => confinement.issue(command, policy, folder, secrets),
            _ => Err(io::Error::other("this run has no launcher")),
        }
    }

    pub fn return_ticket(&mut self, ticket: Ticket) -> Option<Finished> {
        self.confinement.as_mut().map(|confinement| confinement.finish(ticket))
    }

    /// `policy`, with what only the running session knows about its commands' files.
    pub fn policy_for_commands(&self, policy: &Policy) -> Policy {
        let policy = policy.clone().with_read_paths(self.shown_files.iter().cloned());
        if self.confinement.as_ref().is_some_and(Confinement::has_private_tmp) {
            policy.with_private_tmp()
        } else {
            policy
        }
    }

    pub fn allow_read(&mut self, path: &Path) {
        self.shown_files.extend(path.canonicalize());
        if let Some(confinement) = &mut self.confinement {
            confinement.allow_read(path);
        }
    }

    /// Puts back git's hooks and config, and gives warnings.
    pub fn settle_turn(&mut self) -> Vec<String> {
        self.confinement.as_mut().map(Confinement::settle_turn).unwrap_or_default()
    }

    /// Ends all that the commands left running, and gives warnings.
    pub fn end_commands(&mut self) -> Vec<String> {
        self.confinement.as_mut().map(Confinement::close).unwrap_or_default()
    }
}

/// The secrets that the caller has handed us, and that are in no command's environment.
fn credentials(plan: &Plan) -> Vec<String> {
    let servers = plan.options.mcp_servers.iter().flatten().map(|(_, server)| server);
    let settings = servers.flat_map(|server| server.env.iter().chain(&server.headers));
    plan.cli.credentials().cloned().chain(settings.flat_map(crate::secrets::credentials_in)).collect()
}

fn unknown_secrets(error: io::Error) -> Failure {
    Failure::new(FailureKind::Cli, format!("the secrets to keep from the model could not be found: {error}"))
}

/// Adds the options that would let the run go ahead.
fn explain(cause: &Unavailable, plan: &Plan) -> Failure {
    let is_always_sandboxed = plan.cli.name.provider().reads_through_shell;
    let advice = match cause {
        Unavailable::Namespaces(_) => ". To confine writes alone, pass network: true and unconfinedReads: true",
        Unavailable::Writes(_) | Unavailable::Trial(_) if !is_always_sandboxed => {
            ". To run commands unconfined, pass sandbox: false"
        }
        _ => "",
    };
    Failure::new(FailureKind::Cli, format!("{cause}{advice}"))
}
