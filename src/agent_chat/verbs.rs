//! The verbs. Each checks its input at once and gives a [`PreparedCall`], which is run on another thread.

use serde::Serialize;

use super::answers::{self, AnswersPage};
use super::argv::{self, BLANK_RESUME, is_blank};
use super::call::{CallError, CallSupervisor, ChatCli, CliRun, Notice, check_cli, stdout_or_refusal};
use super::dispatch_error;
use super::environment::{CALLER_IDENTITY_VARS, Identity};
use super::names::{ASK_LABEL, PEER_NAME, check_peer_name, invalid};
use super::options::*;
use super::profile::assert_installed_headless;
use crate::error::Result;
use crate::process::Variables;
use crate::text::{Text, trim};

/// Blocking work that has passed its checks, and whose clock is running.
pub type PreparedCall<T> = Box<dyn FnOnce(&CallSupervisor) -> Result<T, CallError> + Send>;

/// Declares result structs that are written for, and described to, JavaScript.
macro_rules! results {
    ($($item:item)+) => {$(
        #[derive(Debug, Serialize)]
        #[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields, rename_all = "camelCase"))]
        #[serde(rename_all = "camelCase")]
        $item
    )+};
}
pub(super) use results;

results! {
    /// The agent that was started.
    pub struct DispatchResult {
        /// Its name.
        pub peer_name: Text,
    }

    /// The agent that was retired.
    pub struct RetireResult {
        /// Its name.
        pub name: Text,
        /// What the broker could not clean up, a line each.
        pub caveats: Vec<String>,
    }

    /// What the CLI said about an agent.
    pub struct AgentReport {
        /// The agent's name.
        pub name: Text,
        /// The lines that the CLI printed, without blank ones.
        pub lines: Vec<String>,
    }
}

/// The profiles that a daemon may start, and where they are installed.
#[derive(Clone, Debug)]
pub struct ProfileGuard {
    pub allowed: Vec<Text>,
    pub folder: Option<String>,
}

fn prepare<T>(call: CliRun, read: impl FnOnce(&str) -> Result<T> + Send + 'static) -> PreparedCall<T> {
    Box::new(move |supervisor| Ok(read(&call.run(supervisor)?)?))
}

fn report(call: CliRun, name: &Text) -> PreparedCall<AgentReport> {
    let name = name.clone();
    prepare(call, |stdout| Ok(AgentReport { name, lines: non_blank_lines(stdout.split('\n')) }))
}

pub(super) fn non_blank_lines<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<String> {
    lines.map(trim).filter(|line| !line.is_empty()).map(String::from).collect()
}

fn require_text(text: &Text, complaint: &str) -> Result<()> {
    if is_blank(text) { Err(dispatch_error(complaint)) } else { Ok(()) }
}

fn is_operand(text: &Text) -> bool {
    text.as_bytes().first().is_some_and(|&first| first != b'-')
}

impl ChatCli {
    pub fn dispatch(&self, spawn: &Spawn, guard: &ProfileGuard) -> Result<PreparedCall<DispatchResult>> {
        let SpawnTarget { peer_name, profile } = spawn.target.clone();
        check_peer_name(&peer_name)?;
        if !guard.allowed.contains(&profile) {
            return Err(dispatch_error(format!("unknown profile: '{}'", profile.shortened())));
        }
        assert_installed_headless(&profile, &guard.folder.clone().unwrap_or_else(|| self.host.profiles_dir()))?;
        if let Some(surface) = spawn.flags.placement.surface.as_ref().filter(|&surface| surface != "headless") {
            let surface = surface.shortened();
            return Err(dispatch_error(format!("invalid surface: '{surface}'; a dispatched agent must be headless")));
        }
        Ok(prepare(self.spawn_call(spawn, self.host.agent_chat_env())?, |_| Ok(DispatchResult { peer_name })))
    }

    pub fn spawn_as_caller(&self, spawn: &Spawn, identity: &Identity) -> Result<PreparedCall<AgentReport>> {
        let SpawnTarget { peer_name: name, profile } = spawn.target.clone();
        check_peer_name(&name)?;
        if !is_operand(&profile) {
            return Err(invalid("profile name", &profile));
        }
        Ok(prepare(self.spawn_call(spawn, self.host.caller_env(identity))?, |stdout| {
            let lines = stdout.split('\n').filter(|line| !trim(line).is_empty()).map(String::from).collect();
            Ok(AgentReport { name, lines })
        }))
    }

    fn spawn_call(&self, Spawn { target, work, flags }: &Spawn, env: Variables) -> Result<CliRun> {
        let argv = argv::spawn(target, flags)?;
        // For a spawn a bad path is a failed check, of which observers hear nothing.
        check_cli(&self.bin)?;
        Ok(self.call_with(argv, env, Some(&work.cwd), work.brief.clone()))
    }

    /// `read` is given the roster's JSON.
    pub fn list<T: 'static>(&self, include_retired: bool, read: fn(&str) -> Result<T>) -> PreparedCall<T> {
        prepare(self.call(argv::list(include_retired)), read)
    }

    /// Also says whether retired agents are included, which an old CLI cannot do.
    pub fn lineage<T: 'static>(&self, read: fn(&str) -> Result<T>) -> PreparedCall<(T, bool)> {
        let (cli, call) = (self.clone(), self.call(argv::list(true)));
        Box::new(move |supervisor| {
            let output = call.run_to_any_exit(supervisor)?;
            if output.status != 0 && output.stderr.contains("unknown option '--include-retired'") {
                (supervisor.notify)(Notice::Began);
                return Ok((cli.list(false, read)(supervisor)?, false));
            }
            Ok((read(&stdout_or_refusal("agent ls", output)?)?, true))
        })
    }

    pub fn retire(&self, name: &Text, options: &RetireOptions) -> Result<PreparedCall<RetireResult>> {
        check_peer_name(name)?;
        let mut env = self.host.agent_chat_env();
        if let Some(caller) = &options.caller {
            PEER_NAME.check("caller name", caller)?;
            env.insert(CALLER_IDENTITY_VARS[0].into(), caller.to_string());
        }
        let call = self.call_with(argv::retire(name, options.force), env, None, String::new());
        let name = name.clone();
        Ok(prepare(call, |stdout| Ok(RetireResult { name, caveats: non_blank_lines(stdout.split('\n').skip(1)) })))
    }

    pub fn park(&self, name: &Text, options: &ParkOptions) -> Result<PreparedCall<AgentReport>> {
        check_peer_name(name)?;
        Ok(report(self.call(argv::park(name, options)), name))
    }

    pub fn resume(&self, name: &Text, message: &Text, launch: &LaunchedBy) -> Result<PreparedCall<AgentReport>> {
        check_peer_name(name)?;
        require_text(message, BLANK_RESUME)?;
        Ok(report(self.private_call(argv::resume(name, message, launch)), name))
    }

    pub fn message(&self, name: &Text, text: &Text, options: &MessageOptions) -> Result<PreparedCall<()>> {
        check_peer_name(name)?;
        require_text(text, "a message needs non-empty text")?;
        Ok(prepare(self.private_call(argv::message(name, text, options)), |_| Ok(())))
    }

    pub fn ask(&self, request: AskRequest) -> Result<PreparedCall<Text>> {
        ASK_LABEL.check("ask label", &request.r#as)?;
        let call = self.call_with(argv::ask(&request), self.host.agent_chat_env(), None, request.text);
        Ok(prepare(call, answers::read_question_id))
    }

    pub fn answers(&self, label: &Text, since: Option<&Text>) -> Result<PreparedCall<AnswersPage>> {
        ASK_LABEL.check("ask label", label)?;
        Ok(prepare(self.call(argv::answers(label, since)), answers::read_page))
    }

    pub fn dismiss(&self, id: &Text) -> Result<PreparedCall<()>> {
        if !is_operand(id) {
            return Err(invalid("msg_id", id));
        }
        Ok(prepare(self.call(argv::dismiss(id)), |_| Ok(())))
    }
}
