//! What the shell's folder and variables may be at one point of a script.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Judged;
use super::expand::{Arg, shown};
use crate::policy::access::Place;

/// Past this many possibilities, nothing is taken as known.
const MAX_WORLDS: usize = 8;

#[derive(Clone, PartialEq)]
pub struct Folder {
    /// As `cd` spelled it, which is what `cd ..` shortens.
    pub named: PathBuf,
    pub real: PathBuf,
}

#[derive(Clone, Default, PartialEq)]
pub struct World {
    /// `None` once only running can tell.
    pub folder: Option<Folder>,
    pub previous_folder: Option<Folder>,
    pub variables: BTreeMap<String, String>,
}

impl World {
    pub fn real_folder(&self) -> Option<&Path> {
        self.folder.as_ref().map(|folder| folder.real.as_path())
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        match name {
            "PWD" => self.folder.as_ref()?.named.to_str(),
            // Numbers, whose value matters to no rule.
            "?" | "$" | "!" | "#" => Some("0"),
            _ => self.variables.get(name).map(String::as_str),
        }
    }

    pub fn moved_to(&self, folder: Option<Folder>) -> Self {
        Self { folder, previous_folder: self.folder.clone(), variables: self.variables.clone() }
    }

    /// Where `arg` leads, if that can be told without running anything.
    pub fn place<'arg>(&self, arg: &'arg Arg) -> Judged<Place<'arg>> {
        match (arg.known(), self.real_folder()) {
            (Some(text), Some(folder)) => Place::find(folder, text),
            (Some(text), None) if text.starts_with('/') => Place::find(Path::new("/"), text),
            _ => Err(format!(
                "Cannot tell where {} leads before the command runs. Write the path, and any `cd` before it, in full.",
                shown(std::slice::from_ref(arg))
            )),
        }
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct Worlds(pub Vec<World>);

impl Worlds {
    pub fn add(&mut self, others: Self) {
        for world in others.0 {
            if !self.0.contains(&world) {
                self.0.push(world);
            }
        }
        if self.0.len() > MAX_WORLDS {
            let mut merged = self.0.swap_remove(0);
            merged.previous_folder = None;
            for other in &self.0 {
                merged.folder.take_if(|folder| other.folder.as_ref() != Some(folder));
                merged.variables.retain(|name, value| other.variables.get(name) == Some(value));
            }
            self.0 = vec![merged];
        }
    }
}

impl From<World> for Worlds {
    fn from(world: World) -> Self {
        Self(vec![world])
    }
}

/// The worlds after a command, by its exit status.
#[derive(Default)]
pub struct Outcome {
    pub success: Worlds,
    pub failure: Worlds,
}

impl Outcome {
    pub fn either(worlds: impl Into<Worlds>) -> Self {
        let success = worlds.into();
        Self { failure: success.clone(), success }
    }

    pub fn add(&mut self, other: Self) {
        self.success.add(other.success);
        self.failure.add(other.failure);
    }

    pub fn all(mut self) -> Worlds {
        self.success.add(self.failure);
        self.success
    }
}
