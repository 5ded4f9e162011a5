//! The host's side of the launcher, which confines, filters and tracks each shell command of a run.
#![allow(dead_code)]

use std::io;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::git::Stop;
use crate::policy::Policy;
use crate::secrets::Inventory;

type Env = IndexMap<String, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level {
    pub confine_writes: bool,
    pub confine_reads: bool,
    pub network: bool,
    pub protect_caches: bool,
}

/// What the system held a run's commands to.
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
    pub is_optional: bool,
    pub env: &'a Env,
    pub secrets: &'a Inventory,
    pub loads_startup_files: bool,
    pub readable: &'a [PathBuf],
    pub hidden: &'a [PathBuf],
}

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
    #[error("a trial command could not be confined: {0}")]
    Trial(String),
    #[error("the run was stopped")]
    Stopped,
}

pub struct RunFolder(PathBuf);

impl RunFolder {
    pub fn create(launcher: &Path, _: &Env) -> Result<Self, Unavailable> {
        Err(Unavailable::Launcher { path: launcher.to_owned(), cause: io::ErrorKind::Unsupported.into() })
    }

    pub fn shell(&self) -> PathBuf {
        self.0.join("bash")
    }

    pub fn temp_folder(&self) -> PathBuf {
        self.0.join("tmp")
    }
}

#[derive(Debug)]
pub struct Ticket(String);

impl Ticket {
    pub fn before(&self, command: &str) -> String {
        format!("{} || exit 126\n{command}", self.0)
    }

    pub fn command_line(&self) -> String {
        self.0.clone()
    }
}

pub struct Finished {
    pub was_started: bool,
    pub fault: Option<String>,
    pub warnings: Vec<String>,
}

pub struct Confinement(Held);

impl Confinement {
    pub fn start(_: RunFolder, _: Request, _: Stop) -> Result<Self, Unavailable> {
        Err(Unavailable::Stopped)
    }

    pub fn held(&self) -> Held {
        self.0
    }

    pub fn issue(&mut self, _: &str, _: &Policy, _: &Path, _: &Inventory) -> io::Result<Ticket> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn finish(&mut self, _: Ticket) -> Finished {
        Finished { was_started: false, fault: None, warnings: Vec::new() }
    }

    pub fn allow_read(&mut self, _: &Path) {}

    pub fn could_write(&self, _: &Path) -> bool {
        true
    }

    pub fn settle_turn(&mut self) -> Vec<String> {
        Vec::new()
    }

    pub fn close(self) -> Vec<String> {
        Vec::new()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum Check {
    Launcher,
    Writes,
    Sandbox,
    CleanUp,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Finding {
    pub check: Check,
    pub ok: bool,
    pub detail: String,
    pub fix: Option<String>,
}

pub fn diagnose(_: &Path, _: &Env, _: Stop) -> Vec<Finding> {
    Vec::new()
}
