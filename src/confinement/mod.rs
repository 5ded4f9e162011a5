//! The host's side of the launcher, which confines, filters and tracks each shell command of a run.
//!
//! The host decides what a command may touch, and `launcher/` has the kernel hold it to that. For each approved command
//! the host gives the launcher a job and the CLI a ticket, which is good for that job, once.

mod caches;
mod diagnose;
mod environment;
mod git_folders;
mod hidden;
mod layout;
mod outputs;
mod readable;
mod run_folder;
mod scope;
mod supervisor;
#[cfg(test)]
mod tests;
mod ticket;
mod work_folder;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{io, mem};

pub use agent_dispatch_launcher::protocol::Level;
use agent_dispatch_launcher::protocol::{self, Job, Ready, Reply, Setup, Tier};
use agent_dispatch_launcher::rules::Rules;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub use self::diagnose::diagnose;
#[cfg(test)]
pub use self::diagnose::{Check, Finding};
use self::layout::Layout;
pub use self::run_folder::RunFolder;
use self::supervisor::Supervisor;
pub use self::ticket::Ticket;
use crate::git::Stop;
use crate::policy::Policy;
use crate::secrets::Inventory;

type Env = IndexMap<String, String>;

/// How long git may take to answer a question that comes up in the middle of a run.
const GIT_PATIENCE: Duration = Duration::from_secs(30);

/// What the system held a run's commands to: `"full"` for their writes, reads and network, `"writes"` for at least
/// their writes, or `"none"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Held {
    Full,
    Writes,
    None,
}

pub struct Request<'a> {
    pub policy: &'a Policy,
    pub level: Level,
    /// Whether commands should run unconfined if the machine cannot confine them.
    pub is_optional: bool,
    /// The commands' whole environment.
    pub env: &'a Env,
    pub secrets: &'a Inventory,
    pub loads_startup_files: bool,
    /// What commands need of the CLI's own files, when reads are confined.
    pub readable: &'a [PathBuf],
    /// The CLI's files that commands should not see. Landlock alone cannot hide them.
    pub hidden: &'a [PathBuf],
}

/// Why a run's commands cannot be run as asked.
#[derive(Debug, thiserror::Error)]
pub enum Unavailable {
    #[error("the launcher {path:?} cannot be run ({cause}); reinstall the package")]
    Launcher { path: PathBuf, cause: io::Error },
    #[error("the run's temporary folder could not be made: {0}")]
    Folder(io::Error),
    #[error("this machine cannot confine commands: {0}")]
    Writes(String),
    #[error("this machine cannot confine reads or the network: {0}")]
    Namespaces(String),
    #[error("a trial command could not be run: {0}")]
    Trial(String),
    #[error("the run was stopped")]
    Stopped,
}

impl From<io::Error> for Unavailable {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::Interrupted { Self::Stopped } else { Self::Trial(error.to_string()) }
    }
}

/// What came of a ticket.
pub struct Finished {
    /// False if the CLI never took the ticket to the launcher.
    pub was_started: bool,
    /// Why a command could not be confined or filtered. The run must end.
    pub fault: Option<String>,
    pub warnings: Vec<String>,
}

/// The confinement of one run. Dropping it ends every process that its commands left behind.
pub struct Confinement {
    /// `None` once closed.
    open: Option<Open>,
    held: Held,
    /// The different rules that commands have had.
    rules_used: Vec<Rules>,
    warnings: Vec<String>,
}

struct Open {
    // Dropped in this order, so that nothing writes in the folder while it is removed.
    supervisor: Supervisor,
    folder: RunFolder,
    ready: Ready,
    layout: Layout,
    env: Vec<(String, String)>,
    /// The secret values that the launcher has.
    values_sent: Vec<String>,
}

impl Confinement {
    /// Starts the launcher, and runs a trial command as the CLI would.
    pub fn start(folder: RunFolder, mut request: Request, stop: Stop) -> Result<Self, Unavailable> {
        // A command that can write anywhere can move a hidden file into view.
        request.level.confine_writes |= request.level.confine_reads;
        let mut open = Open::start(folder, &request, stop)?;
        open.run_trial(&request, stop)?;
        // A prepared run may wait long for its prompt.
        open.layout.end_turn();
        let held = match open.ready.tier {
            Tier::Unconfined => Held::None,
            _ if request.level.confine_reads && !request.level.network => Held::Full,
            _ => Held::Writes,
        };
        Ok(Self { open: Some(open), held, rules_used: Vec::new(), warnings: Vec::new() })
    }

    pub fn held(&self) -> Held {
        self.held
    }

    /// Whether commands have a `/tmp` of the run's own, in which they can write and destroy nothing.
    pub fn has_private_tmp(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.ready.tier == Tier::LandlockAndMounts)
    }

    /// Approves `command` to run once in `cwd`, with the rights of the agent whose policy is `policy`.
    pub fn issue(&mut self, command: &str, policy: &Policy, cwd: &Path, secrets: &Inventory) -> io::Result<Ticket> {
        let open = self.open.as_mut().ok_or_else(|| io::Error::other("the run is over"))?;
        let deadline = Instant::now() + GIT_PATIENCE;
        let rules = open.layout.rules(policy, secrets, &|| Instant::now() >= deadline)?;
        if !self.rules_used.contains(&rules) {
            self.rules_used.push(rules.clone());
        }
        self.warnings.append(&mut open.layout.work_folder.warnings);
        let (ticket, mut reply) = open.issue(command, cwd, rules, secrets)?;
        self.warnings.append(&mut reply.warnings);
        Ok(ticket)
    }

    /// Voids `ticket`. Call it once the command's result has come, or the call has been dropped.
    pub fn finish(&mut self, ticket: Ticket) -> Finished {
        let Reply { was_started, fault, warnings, .. } = self.ask(&protocol::Request::Finish(ticket.word));
        Finished { was_started, fault, warnings }
    }

    /// Lets later commands read `path`, such as output that the CLI saved.
    pub fn allow_read(&mut self, path: &Path) {
        if let Some(open) = &mut self.open {
            open.layout.allow_read(path);
        }
    }

    /// Whether any command so far could have changed the absolute `path`.
    pub fn could_write(&self, path: &Path) -> bool {
        self.rules_used.iter().any(|rules| rules.can_write(path))
    }

    /// Puts git's hooks and config back if a leftover has changed them, and gives warnings.
    pub fn settle_turn(&mut self) -> Vec<String> {
        if let Some(open) = &mut self.open {
            open.layout.end_turn();
        }
        let reply = self.ask(&protocol::Request::Restore);
        reply.warnings.into_iter().chain(reply.fault.map(|fault| format!("The launcher failed: {fault}."))).collect()
    }

    /// Ends every leftover, puts git's hooks and config back, removes the run's folder, and gives warnings.
    pub fn close(&mut self) -> Vec<String> {
        if let Some(mut open) = self.open.take() {
            self.warnings.extend(open.supervisor.close());
        }
        mem::take(&mut self.warnings)
    }

    /// The reply's warnings include those that were waiting to be told.
    fn ask(&mut self, request: &protocol::Request) -> Reply {
        let mut reply = self.open.as_mut().map(|open| open.supervisor.ask(request)).unwrap_or_default();
        reply.warnings.splice(..0, self.warnings.drain(..));
        reply
    }
}

impl Open {
    fn start(folder: RunFolder, request: &Request, stop: Stop) -> Result<Self, Unavailable> {
        let survey = layout::Survey::take(&folder, request)?;
        let mut setup = Setup {
            folder: folder.path().to_owned(),
            bash: environment::find_bash(request.env)?,
            level: request.level,
            loads_startup_files: request.loads_startup_files,
            overlays: survey.overlays(),
            guarded: survey.guarded(),
        };
        let (supervisor, ready) = match Supervisor::start(folder.launcher(), &setup, stop) {
            Err(Unavailable::Writes(_)) if request.is_optional => {
                setup.level = Level::UNCONFINED;
                Supervisor::start(folder.launcher(), &setup, stop)?
            }
            started => started?,
        };
        let mut env = environment::for_commands(request, &folder, &setup.bash);
        let layout = Layout::new(survey, &folder, request, ready, &mut env, stop)?;
        Ok(Self { supervisor, folder, ready, layout, env: env.into_iter().collect(), values_sent: Vec::new() })
    }

    fn issue(
        &mut self,
        command: &str,
        cwd: &Path,
        mut rules: Rules,
        secrets: &Inventory,
    ) -> io::Result<(Ticket, Reply)> {
        let made_folders = mem::take(&mut self.layout.work_folder.made_folders);
        if !made_folders.is_empty() {
            self.supervisor.ask(&protocol::Request::RemoveIfEmpty(made_folders));
        }
        self.layout.show_real_tmp(&mut rules, command, &self.env);
        let secret_values = (secrets.values() != self.values_sent).then(|| secrets.values().to_vec());
        if let Some(values) = &secret_values {
            self.values_sent.clone_from(values);
        }
        let ticket = Ticket::new(self.folder.shell())?;
        let job = Job {
            ticket: ticket.word.clone(),
            command: command.to_owned(),
            cwd: cwd.to_owned(),
            env: self.env.clone(),
            rules,
            secret_values,
        };
        match self.supervisor.ask(&protocol::Request::Issue(job)) {
            Reply { fault: Some(fault), .. } => Err(io::Error::other(fault)),
            reply => Ok((ticket, reply)),
        }
    }

    /// Shows that a command starts under the run's own rules, can write its temporary folder, and cannot write beside it.
    fn run_trial(&mut self, request: &Request, stop: Stop) -> Result<(), Unavailable> {
        let rules = self.layout.rules(request.policy, request.secrets, stop)?;
        let forbidden = self.folder.path().join("trial");
        let is_forbidden = !rules.can_write(&forbidden);
        let command = format!(
            r#"cd -- {} && {{ : >../trial; }} 2>/dev/null; [ -w . ] || ! echo cannot write "$PWD""#,
            ticket::quoted(&self.folder.temp_folder())
        );
        let (ticket, _) = self.issue(&command, request.policy.cwd(), rules, request.secrets)?;
        let outcome = ticket.redeem(stop)?;
        if let Some(fault) = self.supervisor.ask(&protocol::Request::Finish(ticket.word)).fault {
            return Err(Unavailable::Trial(fault));
        }
        if !outcome.is_success() {
            return Err(Unavailable::Trial(format!("bash {}: {}", outcome.exit, outcome.output.trim())));
        }
        if is_forbidden && forbidden.try_exists()? {
            return Err(Unavailable::Writes("a trial command wrote where it should not".to_owned()));
        }
        Ok(())
    }
}
