//! `shell`: a guard rail. It denies what it can see to be harmful, and a command whose name it cannot tell.
//!
//! The kernel holds paths and output is filtered, so the guard is for what neither can see: history, publishing,
//! installs, and broad removal inside the scope. Its checks of paths only give the model a reason early.

mod blocks;
mod constructs;
mod gh;
mod git;
mod invocation;
mod mentions;
mod nested;
mod reads;
mod tables;
mod writes;

use std::path::Path;

use super::arg::{Arg, Unknown};
use super::budget::WorkBudget;
use super::flags::{ParsedArgs, is_among, is_called};
use super::state::{Exits, ShellState};
use super::syntax::Script;
use super::walk::{self, ShellContext};
use crate::policy::{Judged, Policy, quote};
use invocation::{Invocation, program_name};
use tables::has_verb;

struct ShellGuard<'a> {
    policy: &'a Policy,
    /// The leading words of commands that may run although a rule denies them.
    lifted: &'a [Vec<String>],
    budget: &'a WorkBudget,
}

pub fn check(policy: &Policy, lifted: &[Vec<String>], budget: &WorkBudget, folder: &Path, script: &Script) -> Judged {
    let mut state = ShellState::new(policy, folder);
    state.variables.extend(policy.home.as_deref().and_then(Path::to_str).map(|home| ("HOME".into(), Arg::new(home))));
    walk::script(&ShellGuard { policy, lifted, budget }, script, state.into(), ShellContext::default()).map(drop)
}

/// A device or descriptor, rather than a file.
fn is_stream(arg: &Arg) -> bool {
    let is_stream =
        |name: &str| is_among(name, "null zero random urandom stdin stdout stderr") || name.starts_with("fd/");
    arg.text.strip_prefix("/dev/").is_some_and(|name| is_stream(name) && !name.contains(".."))
}

impl ShellGuard<'_> {
    fn check_command(
        &self,
        settings: &[Arg],
        args: &[Arg],
        state: &ShellState,
        context: ShellContext,
    ) -> Judged<Exits> {
        let with_settings = self.assign(settings, state, context)?;
        let Some(name) = args.first() else { return Ok(Exits::either(with_settings)) };
        self.check_exported(settings, state)?;
        if name.text == "echo" {
            return Ok(Exits::either(state.clone()));
        }
        let mut call = Invocation { program: "", args, state: &with_settings, context: context.deeper()? };
        self.budget.spend(args.iter().map(|arg| 1 + arg.text.len() / 64).sum())?;
        let Some(program) = program_name(name, state)? else {
            return call.refused("its name is known only once it runs. Write the command out.");
        };
        call.program = &program;
        if let Some(exits) = self.builtin(call)? {
            return Ok(exits);
        }
        if !self.is_lifted(&program, call.rest()) && !self.is_lifted(&name.text, call.rest()) {
            self.check_by_name(call)?;
            self.check_writes(call)?;
        }
        if let Some(exits) = self.nested(call)? {
            return Ok(if settings.is_empty() { exits } else { Exits::either(state.clone()) });
        }
        self.check_reads(call)?;
        Ok(Exits::either(state.clone()))
    }

    /// Whether `allowCommands` names this command.
    fn is_lifted(&self, program: &str, rest: &[Arg]) -> bool {
        self.lifted.iter().any(|words| is_called(words, program, rest))
    }

    /// A value that programs get, as in `ENV_FILE=.env make`, is as good as an argument.
    fn check_exported(&self, settings: &[Arg], state: &ShellState) -> Judged {
        let mut values = settings.iter().filter_map(Arg::as_assignment);
        values.try_for_each(|(_, value)| self.check_names_no_secret(&value, state))
    }

    fn assign(&self, settings: &[Arg], state: &ShellState, context: ShellContext) -> Judged<ShellState> {
        let mut state = state.clone();
        for (name, value) in settings.iter().filter_map(Arg::as_assignment) {
            if name.starts_with("GIT_CONFIG") && value.text != "/dev/null" && name != "GIT_CONFIG_NOSYSTEM"
                || is_among(name, "BASH_ENV CDPATH GIT_EXEC_PATH")
            {
                return Err(format!("Setting {} is not allowed: it changes what commands do.", quote(name)));
            }
            if is_among(name, tables::COMMAND_VARIABLES) {
                self.run_text(&value, &state, context)?;
            }
            let variable = name.split(['+', '[']).next().unwrap_or(name);
            let before = if name.ends_with('+') { state.variable(variable) } else { Some(Arg::default()) };
            // An element is not followed, nor an empty value, which `${name:=value}` replaces unseen.
            let value = match before {
                Some(before) if !name.contains('[') && !value.text.is_empty() => Arg::join([&before, &value], ""),
                _ => Arg::unknown(Unknown::Text),
            };
            state.variables.insert(variable.to_owned(), value);
        }
        Ok(state)
    }

    /// The commands that change the shell itself.
    fn builtin(&self, call: Invocation) -> Judged<Option<Exits>> {
        let Invocation { state, context, .. } = call;
        Ok(Some(match call.args[0].text.as_str() {
            "cd" | "pushd" | "popd" => match ParsedArgs::new(call.rest(), &[]).operands.first() {
                Some(folder) if folder.text != "-" => state.after_cd(folder, self.policy)?,
                None if call.program == "cd" => state
                    .after_cd(&state.variable("HOME").unwrap_or_else(|| Arg::unknown(Unknown::Text)), self.policy)?,
                _ => {
                    Exits::either(ShellState { previous_folder: None, ..state.moved_to(state.previous_folder.clone()) })
                }
            },
            "export" | "declare" | "typeset" | "local" | "readonly" => {
                if call.program == "export" {
                    self.check_exported(call.rest(), state)?;
                }
                let mut state = self.assign(call.rest(), state, context)?;
                // A reference or an attribute makes a variable differ from what was assigned.
                if call.rest().iter().any(|arg| arg.text.starts_with('-') && arg.text.contains(['n', 'l', 'u', 'i'])) {
                    state.variables.clear();
                }
                Exits::either(state)
            }
            "printf" if !call.rest().first().is_some_and(|flag| flag.text.starts_with("-v")) => {
                Exits::either(state.clone())
            }
            "read" | "unset" | "mapfile" | "readarray" | "getopts" | "printf" => {
                let mut state = state.clone();
                // A name may be attached to a flag, as in `printf -vname`, or be the default one.
                let is_set = |name: &str| {
                    is_among(name, "IFS REPLY MAPFILE OPTARG")
                        || call.rest().iter().any(|arg| {
                            let text = arg.text.split('[').next().unwrap_or_default();
                            text == name || (text.starts_with('-') && text.ends_with(name)) || arg.known().is_none()
                        })
                };
                state.variables.retain(|name, _| !is_set(name));
                // A line that is read is taken as `xargs` would take it.
                if call.program == "read"
                    && let [name] = ParsedArgs::new(call.rest(), &["-adinNptu="]).operands[..]
                {
                    state.variables.insert(name.text.clone(), Arg::unknown(Unknown::FoundFile));
                }
                Exits::either(state)
            }
            "shift" => Exits::either(state.with_arguments(&[])),
            "set" if !ParsedArgs::new(call.rest(), &["-o="]).operands.is_empty() => {
                self.check_reads(call)?;
                Exits::either(state.with_arguments(&[]))
            }
            "exit" => Exits::default(),
            _ => return Ok(None),
        }))
    }

    fn check_by_name(&self, call: Invocation) -> Judged {
        if is_among(call.program, tables::OPAQUE)
            || (call.program == "hash" && ParsedArgs::new(call.rest(), &[]).has("-p"))
        {
            return call.refused("what it would run cannot be judged. Run the command directly.");
        }
        match call.program {
            "git" => return self.check_git(call),
            "gh" => return self.check_gh(call),
            _ => {}
        }
        let own = || ParsedArgs::new(call.rest(), &["--cwd= --gemfile= --path="]);
        let is_bare = || own().operands.is_empty() && !own().has("-v --version -h --help");
        let runs_remote = || match call.rest() {
            [verb, rest @ ..] if call.program == "go" && verb.text == "run" => {
                rest.iter().find(|arg| !arg.text.starts_with('-')).is_some_and(|module| module.text.contains('@'))
            }
            _ => false,
        };
        if has_verb(tables::INSTALLS, call.program, call.rest())
            || (is_among(call.program, tables::INSTALL_WHEN_BARE) && is_bare())
            || runs_remote()
        {
            return call
                .refused("it installs from the network. Work with what is installed, and report what is missing.");
        }
        if has_verb(tables::HISTORY_CHANGES, call.program, call.rest()) {
            return call.refused(git::LEAVE_HISTORY);
        }
        if has_verb(tables::PUBLISHES, call.program, call.rest()) {
            return call.refused("it publishes. Leave that to the person who started this run.");
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
