//! Groups, branches, loops and functions.

use std::rc::Rc;

use super::ShellGuard;
use crate::policy::Judged;
use crate::policy::shell::arg::{Arg, Unknown};
use crate::policy::shell::expand;
use crate::policy::shell::state::{Exits, Function, ShellState, States};
use crate::policy::shell::syntax::{BlockKind, ShellBlock, Word};
use crate::policy::shell::walk::{self, ShellContext};

/// A loop over more values than this is judged once, with the value unknown.
const MAX_UNROLLED: usize = 256;

impl ShellGuard<'_> {
    pub(super) fn check_block(
        &self,
        block: &ShellBlock,
        words: &[Word],
        state: &ShellState,
        context: ShellContext,
    ) -> Judged<States> {
        let start = States::from(state.clone());
        match &block.kind {
            BlockKind::Group => walk::in_turn(self, block, start, context),
            BlockKind::Subshell => walk::in_turn(self, block, start.clone(), context).map(|_| start),
            BlockKind::Branches => walk::branches(self, block, start, context),
            BlockKind::While => self.repeatedly(block, start, context),
            BlockKind::For(variable) => self.each(variable, expand::words(self, words, state)?, block, state, context),
            BlockKind::Function(name, body) => {
                // Bash calls some functions by itself, so a body is judged even if no call is seen.
                let unknown = vec![Arg::unknown(Unknown::FoundFile); 10];
                walk::script(self, body, state.with_arguments(&unknown).into(), context)?;
                let mut state = state.clone();
                state.functions.insert(name.clone(), Function(Rc::clone(body)));
                Ok(state.into())
            }
        }
    }

    /// `None` unless `args` call a function that the script has defined.
    pub(super) fn function_call(
        &self,
        settings: &[Arg],
        args: &[Arg],
        state: &ShellState,
        context: ShellContext,
    ) -> Judged<Option<Exits>> {
        let Some((name, function)) = args.first().and_then(|name| state.functions.get_key_value(&name.text)) else {
            return Ok(None);
        };
        // It may have been unset, or be defined in only one branch, so the name is judged as a program's too.
        self.check_command(settings, args, state, context)?;
        let mut inside = self.assign(settings, state, context)?.with_arguments(args);
        // A function that calls itself is followed once.
        inside.functions.remove(name);
        let mut after = walk::script(self, &function.0, inside.into(), context)?.all();
        for state in &mut after.0 {
            *state = state.with_arguments(&[]);
            state.functions.entry(name.clone()).or_insert_with(|| function.clone());
        }
        // It may return early, and its variables may be local.
        after.add(state.clone().into());
        Ok(Some(Exits::either(after)))
    }

    fn repeatedly(&self, block: &ShellBlock, mut states: States, context: ShellContext) -> Judged<States> {
        loop {
            let (before, mut round) = (states.clone(), states.clone());
            for part in &block.parts {
                round = walk::script(self, part, round, context)?.all();
                states.add(round.clone());
                if round.0.is_empty() {
                    round = states.clone();
                }
            }
            if states == before {
                return Ok(states);
            }
        }
    }

    fn each(
        &self,
        variable: &str,
        values: Vec<Arg>,
        block: &ShellBlock,
        state: &ShellState,
        context: ShellContext,
    ) -> Judged<States> {
        if !(1..=MAX_UNROLLED).contains(&values.len()) {
            let mut kind = Unknown::FoundFile;
            for value in &values {
                self.check_names_no_secret(value, state)?;
                if !state.resolve_if_path(value)?.is_some_and(|file| file.real.starts_with(&self.policy.cwd)) {
                    kind = Unknown::Text;
                }
            }
            return self.repeatedly(block, state.with_variable(variable, Arg::unknown(kind)).into(), context);
        }
        values.into_iter().try_fold(States::from(state.clone()), |states, value| {
            // The words that a command prints are taken as `xargs` would take them.
            let value = if value.is_wholly_unknown() { Arg::unknown(Unknown::FoundFile) } else { value };
            let states = states.0.iter().map(|state| state.with_variable(variable, value.clone())).collect();
            walk::in_turn(self, block, States(states), context)
        })
    }
}
