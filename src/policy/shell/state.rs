//! What the shell's folder and variables may be at one point of a script.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustix::fs::Access;

use super::arg::Arg;
use super::syntax::Script;
use crate::policy::access::ResolvedPath;
use crate::policy::{Judged, Policy, paths, quote};

/// Past this many possibilities, nothing is taken as known.
const MAX_STATES: usize = 8;

#[derive(Clone, PartialEq)]
pub struct CurrentFolder {
    /// As `cd` spelled it, which is what `cd ..` shortens.
    pub named: Rc<Path>,
    pub real: Rc<Path>,
}

impl CurrentFolder {
    pub fn at(real: PathBuf) -> Self {
        let real = Rc::from(real);
        Self { named: Rc::clone(&real), real }
    }
}

/// One possibility. A variable that is not listed has a value that only running can tell.
#[derive(Clone, Default, PartialEq)]
pub struct ShellState {
    /// `None` once only running can tell.
    pub folder: Option<CurrentFolder>,
    pub previous_folder: Option<CurrentFolder>,
    pub variables: Variables,
    pub functions: BTreeMap<String, Function>,
}

/// A state is copied for every command, and few commands assign. So copies share the map until one changes it.
#[derive(Clone, Default, PartialEq)]
pub struct Variables(Rc<BTreeMap<String, Arg>>);

impl Deref for Variables {
    type Target = BTreeMap<String, Arg>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Variables {
    fn deref_mut(&mut self) -> &mut Self::Target {
        Rc::make_mut(&mut self.0)
    }
}

#[derive(Clone)]
pub struct Function(pub Rc<Script>);

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl ShellState {
    /// A new shell in the real `folder`, which knows only `$TMPDIR`.
    pub fn new(policy: &Policy, folder: &Path) -> Self {
        let mut variables = Variables::default();
        variables.insert("TMPDIR".to_owned(), Arg::new(policy.temp_folder.to_string_lossy()));
        Self { folder: Some(CurrentFolder::at(folder.to_owned())), variables, ..Self::default() }
    }

    pub fn real_folder(&self) -> Option<&Path> {
        self.folder.as_ref().map(|folder| &*folder.real)
    }

    pub fn variable(&self, name: &str) -> Option<Arg> {
        match name {
            "PWD" => self.folder.as_ref()?.named.to_str().map(Arg::new),
            _ => self.variables.get(name).cloned(),
        }
    }

    pub fn with_variable(&self, name: &str, value: Arg) -> Self {
        let mut state = self.clone();
        state.variables.insert(name.to_owned(), value);
        state
    }

    /// The state of a function or a script whose `$0`, `$1` and so on are `args`.
    pub fn with_arguments(&self, args: &[Arg]) -> Self {
        let mut state = self.clone();
        state.variables.retain(|name, _| name.parse::<usize>().is_err());
        state.variables.extend(args.iter().take(10).enumerate().map(|(at, arg)| (at.to_string(), arg.clone())));
        state
    }

    /// What a copy of this state costs, in the units of the budget.
    pub fn size(&self) -> usize {
        1 + self.functions.len() + self.variables.values().map(|value| 1 + value.text.len() / 256).sum::<usize>()
    }

    pub fn moved_to(&self, folder: Option<CurrentFolder>) -> Self {
        Self { folder, previous_folder: self.folder.clone(), ..self.clone() }
    }

    /// The folder that the path `arg` starts from, if it and all of `arg` are known.
    fn base_of(&self, arg: &Arg) -> Option<&Path> {
        let is_absolute = arg.known()?.starts_with('/');
        self.real_folder().or(is_absolute.then_some(Path::new("/")))
    }

    pub fn can_resolve(&self, arg: &Arg) -> bool {
        self.base_of(arg).is_some()
    }

    /// Where `arg` leads. It is a denial if only running can tell.
    pub fn resolve<'arg>(&self, arg: &'arg Arg) -> Judged<ResolvedPath<'arg>> {
        let unknown = || {
            let advice = "Write it, and any `cd` before it, as a plain path in the work folder or in $TMPDIR.";
            format!("Cannot tell where {} leads before the command runs. {advice}", quote(&arg.text))
        };
        ResolvedPath::find(self.base_of(arg).ok_or_else(unknown)?, &arg.text)
    }

    /// `None` if only running can tell, or if `arg` cannot be a path. A look that fails is still a denial.
    pub fn resolve_if_path<'arg>(&self, arg: &'arg Arg) -> Judged<Option<ResolvedPath<'arg>>> {
        self.base_of(arg).map_or(Ok(None), |folder| ResolvedPath::find_if_path(folder, &arg.text))
    }

    /// The state of a program that moves to `target` itself, as `git -C` does.
    pub fn entered(&self, target: &Arg, policy: &Policy) -> Judged<Self> {
        if !self.can_resolve(target) {
            return Ok(self.moved_to(None));
        }
        let folder = self.resolve(target)?;
        policy.check_read(&folder)?;
        Ok(self.moved_to(Some(CurrentFolder::at(folder.real))))
    }

    /// `cd` applies `..` to the folder's name, and follows links only if that leads nowhere.
    pub fn after_cd(&self, target: &Arg, policy: &Policy) -> Judged<Exits> {
        let (Some(text), Some(from)) = (target.known(), &self.folder) else {
            return Ok(Exits { success: self.entered(target, policy)?.into(), failure: self.clone().into() });
        };
        let named = paths::normalize(&from.named, Path::new(text));
        let by_name = ResolvedPath::find_as(&from.real, &named, text)?;
        policy.check_read(&by_name)?;
        let mut exits = Exits::default();
        if ResolvedPath::find(&from.real, text)?.real != by_name.real {
            exits.success.add(self.entered(target, policy)?.into());
        }
        if rustix::fs::access(from.named.join(text).join("."), Access::EXEC_OK).is_err() || !by_name.real.is_dir() {
            exits.failure.add(self.clone().into());
        }
        exits.success.add(self.moved_to(Some(CurrentFolder { named: named.into(), real: by_name.real.into() })).into());
        Ok(exits)
    }
}

/// Every state that the shell may be in.
#[derive(Clone, Default, PartialEq)]
pub struct States(pub Vec<ShellState>);

impl States {
    pub fn add(&mut self, others: Self) {
        for state in others.0 {
            if !self.0.contains(&state) {
                self.0.push(state);
            }
        }
        if self.0.len() > MAX_STATES {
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

impl From<ShellState> for States {
    fn from(state: ShellState) -> Self {
        Self(vec![state])
    }
}

/// The states after a command, by its exit status.
#[derive(Default)]
pub struct Exits {
    pub success: States,
    pub failure: States,
}

impl Exits {
    pub fn either(states: impl Into<States>) -> Self {
        let success = states.into();
        Self { failure: success.clone(), success }
    }

    pub fn add(&mut self, other: Self) {
        self.success.add(other.success);
        self.failure.add(other.failure);
    }

    pub fn all(mut self) -> States {
        self.success.add(self.failure);
        self.success
    }
}
