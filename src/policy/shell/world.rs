//! What the shell's folder and variables may be at one point of a script.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Judged;
use super::expand::{Arg, shown};
use super::syntax::Script;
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
    pub variables: BTreeMap<String, Arg>,
    pub functions: BTreeMap<String, Function>,
}

#[derive(Clone)]
pub struct Function(pub Rc<Script>);

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl World {
    pub fn real_folder(&self) -> Option<&Path> {
        self.folder.as_ref().map(|folder| folder.real.as_path())
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        match name {
            "PWD" => self.folder.as_ref()?.named.to_str(),
            _ => self.variables.get(name).map(|value| value.text.as_str()),
        }
    }

    pub fn with_variable(&self, name: &str, value: Arg) -> Self {
        let mut world = self.clone();
        world.variables.insert(name.to_owned(), value);
        world
    }

    /// The world of a function or a script whose `$0`, `$1` and so on are `args`.
    pub fn with_arguments(&self, args: &[Arg]) -> Self {
        let mut world = self.clone();
        world.variables.retain(|name, _| name.parse::<usize>().is_err());
        world.variables.extend(args.iter().take(10).enumerate().map(|(at, arg)| (at.to_string(), arg.clone())));
        world
    }

    /// What a copy of this world costs, in the units of the budget.
    pub fn size(&self) -> usize {
        1 + self.functions.len() + self.variables.values().map(|value| 1 + value.text.len() / 256).sum::<usize>()
    }

    pub fn moved_to(&self, folder: Option<Folder>) -> Self {
        Self { folder, previous_folder: self.folder.clone(), ..self.clone() }
    }

    /// Where `arg` leads, if that can be told without running anything.
    pub fn place<'arg>(&self, arg: &'arg Arg) -> Judged<Place<'arg>> {
        match (arg.known(), self.real_folder()) {
            (Some(text), Some(folder)) => Place::find(folder, text),
            (Some(text), None) if text.starts_with('/') => Place::find(Path::new("/"), text),
            _ => Err(format!(
                "Cannot tell where {} leads before the command runs. Write it, and any `cd` before it, as a plain path in the work folder.",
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
                merged.functions.extend(other.functions.clone());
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
