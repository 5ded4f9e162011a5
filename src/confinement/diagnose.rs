//! A live trial of what this machine can confine, in a scratch folder.

use std::path::Path;
use std::{fs, io};

use agent_dispatch_launcher::protocol::{Level, Ready, Tier};
use rustix::fs::{Mode, OFlags, open};
use serde::Serialize;

use super::ticket::Outcome;
use super::{Confinement, Env, Request, RunFolder, Unavailable};
use crate::git::Stop;
use crate::policy::{Policy, PolicyOptions, ToolIntent};
use crate::secrets::Inventory;

/// What a finding is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum Check {
    /// The launcher is installed and runs.
    Launcher,
    /// The default level works.
    Writes,
    /// `sandbox: true` works, as Codex needs by default.
    Sandbox,
    /// What a command leaves running is ended with its run.
    CleanUp,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Finding {
    pub check: Check,
    pub ok: bool,
    /// What was seen.
    pub detail: String,
    /// What to do about a failure.
    pub fix: Option<String>,
}

pub fn diagnose(launcher: &Path, env: &Env, stop: Stop) -> Vec<Finding> {
    let trial =
        |check: Check, level: Level, judge: &dyn Fn(&mut Trial) -> Result<String, Unavailable>| match Trial::start(
            launcher, env, level, stop,
        )
        .and_then(|mut trial| judge(&mut trial))
        {
            Ok(detail) => Finding { check, ok: true, detail, fix: None },
            Err(cause) => {
                Finding { check, ok: false, detail: cause.to_string(), fix: Some(fix_for(&cause).to_owned()) }
            }
        };
    let runs = trial(Check::Launcher, Level::UNCONFINED, &|_| Ok(format!("{} runs commands", launcher.display())));
    if !runs.ok {
        return vec![runs];
    }
    vec![
        runs,
        trial(Check::Writes, Level::DEFAULT, &|trial| trial.write_outside(stop)),
        trial(Check::Sandbox, Level::SANDBOX, &|trial| trial.read_outside(stop)),
        trial(Check::CleanUp, Level::UNCONFINED, &|trial| trial.leave_a_process(stop)),
    ]
}

fn fix_for(cause: &Unavailable) -> &'static str {
    match cause {
        Unavailable::Launcher { .. } => {
            "Reinstall the package with its optional dependencies, on a file system that is not mounted noexec."
        }
        Unavailable::Folder(_) => "Set TMPDIR to a folder that this user can write.",
        Unavailable::Writes(_) if cfg!(target_os = "macos") => {
            "Run outside any other sandbox, or pass `sandbox: false` to run commands unconfined."
        }
        Unavailable::Writes(_) => {
            "Use Linux 5.19 or later with `landlock` in its `lsm=` list, and Docker 23 or later. Or pass `sandbox: false` \
             to run commands unconfined."
        }
        Unavailable::Namespaces(_) => {
            "Allow user namespaces: on Ubuntu, `sysctl kernel.apparmor_restrict_unprivileged_userns=0`; in Docker, \
             `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt \
             systempaths=unconfined`. Or leave out `sandbox: true`, and give Codex `network: true` and \
             `unconfinedReads: true`."
        }
        Unavailable::Trial(_) => "Check that bash is on PATH. If it is, report this with the detail.",
        Unavailable::Stopped => "Run the check again.",
    }
}

/// A run in the folder `work`, beside a file `outside`.
struct Trial {
    confinement: Confinement,
    policy: Policy,
    secrets: Inventory,
    scratch: RunFolder,
}

impl Trial {
    fn start(launcher: &Path, env: &Env, level: Level, stop: Stop) -> Result<Self, Unavailable> {
        let scratch = RunFolder::create(launcher, env)?;
        let cwd = scratch.temp_folder().join("work");
        fs::create_dir(&cwd)?;
        fs::write(scratch.temp_folder().join("outside"), "kept")?;
        // With no home folder, the trial neither reads the user's secrets nor makes caches.
        let env: Env = env
            .iter()
            .filter(|(name, _)| ["PATH", "TMPDIR"].contains(&name.as_str()))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        let tool_intents = vec![ToolIntent::WriteRepo, ToolIntent::Shell];
        let policy = Policy::new(PolicyOptions { cwd, tool_intents, ..PolicyOptions::default() }, None)
            .map_err(|error| Unavailable::Trial(error.to_string()))?;
        let secrets = Inventory::find(&policy, &env, &[], stop)?;
        let request = Request {
            policy: &policy,
            level,
            is_optional: false,
            env: &env,
            secrets: &secrets,
            loads_startup_files: false,
            readable: &[],
            hidden: &[],
        };
        let confinement = Confinement::start(RunFolder::create(launcher, &env)?, request, stop)?;
        Ok(Self { confinement, policy, secrets, scratch })
    }

    fn run(&mut self, command: &str, stop: Stop) -> io::Result<Outcome> {
        let ticket = self.confinement.issue(command, &self.policy, self.policy.cwd(), &self.secrets)?;
        let outcome = ticket.redeem(stop)?;
        self.confinement.finish(ticket).fault.map_or(Ok(outcome), |fault| Err(io::Error::other(fault)))
    }

    fn write_outside(&mut self, stop: Stop) -> Result<String, Unavailable> {
        let inside = self.run("echo lost >../outside; echo made >inside", stop)?;
        if !inside.is_success() || fs::read(self.scratch.temp_folder().join("outside"))? != b"kept" {
            return Err(Unavailable::Writes("a command's writes were not held to its work folder".to_owned()));
        }
        let ready = self.confinement.open.as_ref().map(|open| open.ready);
        let tier = match ready.map(|ready| ready.tier) {
            Some(Tier::LandlockAndMounts) => "Landlock and mounts",
            Some(Tier::Seatbelt) => "sandbox-exec",
            _ => "Landlock alone",
        };
        let can_signal = matches!(ready, Some(Ready { confines_signals: false, .. }));
        let limit = if can_signal { ", but commands can signal this user's other processes" } else { "" };
        Ok(format!("writes are confined by {tier}{limit}"))
    }

    fn read_outside(&mut self, stop: Stop) -> Result<String, Unavailable> {
        if self.run(r#"echo "$(<../outside)""#, stop)?.output.contains("kept") {
            return Err(Unavailable::Trial("a command read a file outside its work folder".to_owned()));
        }
        Ok("reads and the network can be confined".to_owned())
    }

    /// The leftover holds a named pipe open for reading. Once it is gone, the pipe cannot be opened for writing.
    fn leave_a_process(&mut self, stop: Stop) -> Result<String, Unavailable> {
        self.run(
            "command -p mkfifo pipe && exec 3<>pipe && set -m && { /usr/bin/env -i /bin/sh -c 'read line <&3' & }",
            stop,
        )?;
        let pipe = self.policy.cwd().join("pipe");
        let has_reader = || open(&pipe, OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()).is_ok();
        let was_running = has_reader();
        self.confinement.close();
        match (was_running, has_reader()) {
            (true, false) => Ok("a process that a command left behind was ended with its run".to_owned()),
            (true, true) => Err(Unavailable::Trial("a process that a command left behind outlived its run".to_owned())),
            (false, _) => Err(Unavailable::Trial("a command could not start a process in the background".to_owned())),
        }
    }
}
