//! What the guard makes of the shell's syntax. It accepts all of it, and judges the commands inside.

use super::ShellGuard;
use crate::policy::shell::arg::{Arg, Unknown};
use crate::policy::shell::budget::WorkBudget;
use crate::policy::shell::expand::{self, ExpansionRules, Uncertainty};
use crate::policy::shell::flags::ParsedArgs;
use crate::policy::shell::state::{Exits, ShellState, States};
use crate::policy::shell::syntax::{Part, RedirectKind, Script, ShellBlock, ShellStep, Word};
use crate::policy::shell::walk::{self, InputSource, ShellContext, ShellRules};
use crate::policy::{Judged, Policy};

impl ExpansionRules for ShellGuard<'_> {
    fn policy(&self) -> &Policy {
        self.policy
    }

    fn budget(&self) -> &WorkBudget {
        self.budget
    }

    fn tolerate(&self, _: Uncertainty) -> Judged {
        Ok(())
    }

    /// Output is not predicted. `$(pwd)` and `$(mktemp)` are only other ways to name a folder that is known.
    fn output_of(&self, script: &Script, state: &ShellState) -> Judged<Arg> {
        let value = match script.as_slice() {
            [step] if step.block.is_none() => match step.words.first().and_then(Word::bare) {
                Some("pwd") => state.variable("PWD"),
                Some("mktemp") => Some(self.made_by_mktemp(&expand::words(self, &step.words[1..], state)?, state)),
                _ => None,
            },
            _ => None,
        };
        Ok(value.unwrap_or_else(|| Arg::unknown(Unknown::Output)))
    }

    /// No rule depends on which.
    fn some_number(&self) -> Arg {
        Arg::new("0")
    }
}

impl ShellRules for ShellGuard<'_> {
    fn word_part(&self, part: &Part, state: &ShellState, context: ShellContext) -> Judged {
        let input = if matches!(part, Part::PipeTo(_)) { InputSource::Pipe } else { context.input };
        for script in part.scripts() {
            walk::script(self, script, state.clone().into(), ShellContext { input, ..context })?;
        }
        Ok(())
    }

    fn redirect(&self, kind: RedirectKind, target: &Arg, state: &ShellState) -> Judged {
        match kind {
            RedirectKind::Read => self.check_file_read(target, state),
            _ => self.check_file_written(target, state),
        }
    }

    fn command(&self, assignments: &[Arg], args: &[Arg], state: &ShellState, context: ShellContext) -> Judged<Exits> {
        match self.function_call(assignments, args, state, context)? {
            Some(exits) => Ok(exits),
            None => self.check_command(assignments, args, state, context),
        }
    }

    fn block(&self, block: &ShellBlock, words: &[Word], state: &ShellState, context: ShellContext) -> Judged<States> {
        self.check_block(block, words, state, context)
    }

    fn background(&self) -> Judged {
        Ok(())
    }

    /// `echo code | node` and `cat <<EOF | python` spell out the script that the next command runs.
    fn piped_text(&self, step: &ShellStep, state: &ShellState) -> Judged<Option<Arg>> {
        let Some((name, words)) = step.words.split_first().filter(|_| step.block.is_none()) else { return Ok(None) };
        match (name.bare(), step.redirects.as_slice()) {
            (Some("cat"), [text]) if words.is_empty() && text.kind == RedirectKind::Text && text.is_input => {
                expand::whole(self, &text.target, state).map(Some)
            }
            (Some("echo"), []) => {
                let text = Arg::join(&expand::words(self, words, state)?, " ");
                Ok(text.known().is_some_and(|text| !text.starts_with('-')).then_some(text))
            }
            _ => Ok(None),
        }
    }
}

impl ShellGuard<'_> {
    /// A path in the folder where `mktemp` with these arguments makes one.
    fn made_by_mktemp(&self, args: &[Arg], state: &ShellState) -> Arg {
        let parsed = ParsedArgs::new(args, &["-p= --suffix= --tmpdir?"]);
        let template = parsed.operands.first().copied();
        let folder = match parsed.values("-p --tmpdir").last() {
            Some(folder) => folder.clone(),
            None => match template {
                Some(template) if !parsed.has("-t --tmpdir") => return template.clone(),
                _ => state.variable("TMPDIR").unwrap_or_else(|| Arg::unknown(Unknown::Text)),
            },
        };
        Arg::join([&folder, template.unwrap_or(&Arg::new("tmp.XXXXXXXXXX"))], "/")
    }
}
