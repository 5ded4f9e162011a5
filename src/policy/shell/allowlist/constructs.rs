//! The syntax that the read-only shell accepts. Every `match` here is exhaustive, so a construct that the parser learns
//! is not accepted until it is listed.

use super::{Allowlist, check_variable, refuse};
use crate::policy::shell::arg::{Arg, PIPE_PATH, Unknown};
use crate::policy::shell::budget::WorkBudget;
use crate::policy::shell::expand::{self, ExpansionRules, Uncertainty};
use crate::policy::shell::state::{Exits, ShellState, States};
use crate::policy::shell::syntax::{BlockKind, Part, RedirectKind, Script, ShellBlock, ShellStep, Word};
use crate::policy::shell::walk::{self, InputSource, ShellContext, ShellRules};
use crate::policy::{Judged, Policy, globs, paths, scope};

impl ExpansionRules for Allowlist<'_> {
    fn policy(&self) -> &Policy {
        self.policy
    }

    fn budget(&self) -> &WorkBudget {
        self.budget
    }

    fn tolerate(&self, uncertainty: Uncertainty) -> Judged {
        match uncertainty {
            Uncertainty::Variable => refuse("expand a variable whose value it cannot tell"),
            Uncertainty::SyntaxInValue => refuse("expand a value with `\\` or `(` outside quotes"),
            Uncertainty::Braces => refuse("expand so long or so odd a list"),
            Uncertainty::WildcardFolder => refuse("expand a wildcard whose folder it cannot tell"),
            Uncertainty::WildcardMatches => {
                self.has_wildcard.set(true);
                Ok(())
            }
        }
    }

    fn output_of(&self, script: &Script, _: &ShellState) -> Judged<Arg> {
        Ok(if is_mktemp(script) { Arg::new(self.policy.some_temp_path()) } else { Arg::unknown(Unknown::Output) })
    }

    fn some_number(&self) -> Arg {
        Arg::unknown(Unknown::Text)
    }
}

impl ShellRules for Allowlist<'_> {
    fn word_part(&self, part: &Part, state: &ShellState, context: ShellContext) -> Judged {
        // No search in there may count on having been given input.
        let context = ShellContext { input: InputSource::Inherited, ..context };
        for script in part.scripts() {
            walk::script(self, script, state.clone().into(), context)?;
        }
        match part {
            Part::Bare(_) | Part::Quoted(_) | Part::Variable { .. } | Part::PipeFrom(_) => Ok(()),
            Part::Output { quoted, script } if *quoted || is_mktemp(script) => Ok(()),
            Part::Output { .. } | Part::Computed(_) | Part::PipeTo(_) => {
                refuse("compute arguments, except as `echo \"$(command)\"` or `<(command)`")
            }
        }
    }

    fn redirect(&self, kind: RedirectKind, target: &Arg, state: &ShellState) -> Judged {
        // `/dev/stdout` and its like reopen a descriptor, which could turn `1<file` into a way to write that file.
        if target.text == "/dev/null" {
            return Ok(());
        }
        match kind {
            RedirectKind::Read if target.text == PIPE_PATH => Ok(()),
            RedirectKind::Read => {
                let file = state.resolve(target)?;
                self.policy.check_read(&file)?;
                if paths::may_be_folder(&file.real) { refuse("redirect from a folder") } else { Ok(()) }
            }
            RedirectKind::Write | RedirectKind::Duplicate | RedirectKind::Text => self.check_temp_file(target, state),
        }
    }

    fn command(&self, assignments: &[Arg], args: &[Arg], state: &ShellState, context: ShellContext) -> Judged<Exits> {
        if !args.is_empty() {
            return self.check_command(assignments, args, state, context.input);
        }
        let mut state = state.clone();
        for assignment in assignments {
            let (name, value) = assignment.as_assignment().unwrap_or_default();
            check_variable(name)?;
            state.variables.insert(name.to_owned(), value);
        }
        Ok(Exits::either(state))
    }

    fn block(&self, block: &ShellBlock, words: &[Word], state: &ShellState, context: ShellContext) -> Judged<States> {
        let start = States::from(state.clone());
        match &block.kind {
            BlockKind::Group => walk::in_turn(self, block, start, context),
            BlockKind::Subshell => walk::in_turn(self, block, start.clone(), context).map(|_| start),
            BlockKind::Branches => walk::branches(self, block, start, context),
            BlockKind::For(variable) => {
                self.for_loop(variable, &expand::words(self, words, state)?, block, state, context)
            }
            BlockKind::While => refuse("run `while` loops"),
            BlockKind::Function(..) => refuse("define functions"),
        }
    }

    fn background(&self) -> Judged {
        refuse("run commands in the background")
    }

    fn piped_text(&self, _: &ShellStep, _: &ShellState) -> Judged<Option<Arg>> {
        Ok(None)
    }
}

impl Allowlist<'_> {
    /// The one place that may be written is the run's temporary folder. A `.git` there could point git at any config.
    fn check_temp_file(&self, target: &Arg, state: &ShellState) -> Judged {
        let is_temporary = |path: &std::path::Path| {
            self.policy.is_temporary(path) && path.file_name().is_some_and(|name| !scope::is_protected(name.as_ref()))
        };
        if !state.resolve(target).is_ok_and(|file| is_temporary(&file.real)) {
            return Err(
                "This shell is read-only, so it cannot redirect to a file, except in $TMPDIR. Let the output print."
                    .to_owned(),
            );
        }
        self.makes_files.set(true);
        Ok(())
    }

    /// A wildcard's matches come in an order that depends on the locale, so no round may affect the next.
    fn for_loop(
        &self,
        variable: &str,
        values: &[Arg],
        block: &ShellBlock,
        state: &ShellState,
        context: ShellContext,
    ) -> Judged<States> {
        check_variable(variable)?;
        if values.is_empty() {
            return refuse("loop without a list of values");
        }
        // Bash may match fewer names than we do, and with none it passes the pattern itself.
        let mut patterns: Vec<_> = values.iter().filter_map(|value| value.pattern.as_deref()).collect();
        patterns.dedup();
        let unmatched: Vec<_> = patterns.into_iter().map(|pattern| Arg::new(globs::unescape(pattern))).collect();
        for value in values.iter().chain(&unmatched) {
            if value.pattern.is_some() {
                self.check_listed(value, state)?;
            }
            // Inside the loop the name is one plain value, whatever matched it.
            let start = state.with_variable(variable, value.after(0));
            for end in walk::in_turn(self, block, start.clone().into(), context)?.0 {
                let changes =
                    |(name, value): (&String, &Arg)| name != variable && end.variables.get(name) != Some(value);
                if end.folder != start.folder || start.variables.iter().any(changes) {
                    return refuse("let a loop change the folder, or a variable from outside it");
                }
            }
        }
        let mut after = state.clone();
        after.variables.remove(variable);
        Ok(after.into())
    }
}

/// Whether `script` is exactly `mktemp` or `mktemp -d`.
fn is_mktemp(script: &Script) -> bool {
    let [step] = script.as_slice() else { return false };
    let words: Vec<_> = step.words.iter().map(Word::bare).collect();
    step.block.is_none()
        && step.redirects.is_empty()
        && matches!(words[..], [Some("mktemp")] | [Some("mktemp"), Some("-d")])
}
