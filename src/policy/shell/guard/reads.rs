//! The files that a command names. Output is filtered for secrets anyway, so this is only the early, useful refusal.

use std::path::Path;

use super::invocation::Invocation;
use super::{ShellGuard, is_stream};
use crate::policy::access::ResolvedPath;
use crate::policy::shell::arg::Arg;
use crate::policy::shell::flags::{ParsedArgs, is_among};
use crate::policy::shell::programs::{self, Operands};
use crate::policy::shell::state::ShellState;
use crate::policy::{Judged, paths};

/// Flags whose value says what to leave out, or is prose.
const TEXT_FLAGS: &str = "--exclude --exclude-dir --ignore --ignore-pattern --message -m --grep --testNamePattern";

/// Commands that show nothing of a file but its name and what `ls -l` would, besides those in `programs`.
const SHOW_ONLY_NAMES: &str = "test [ echo printf";

impl ShellGuard<'_> {
    /// No command that could show a secret file may name one, and one known to show files must stay within the reads.
    pub(super) fn check_reads(&self, call: Invocation) -> Judged {
        if shows_only_names(call) {
            return Ok(());
        }
        let known = programs::find(call.program);
        let parsed = ParsedArgs::new(call.rest(), &[known.map_or("", |program| program.flags)]);
        let (scripts, files) = match known {
            Some(program)
                if parsed.has("-f --file") && matches!(program.operands, Operands::Search | Operands::Script(_)) =>
            {
                (Vec::new(), &parsed.operands[..])
            }
            Some(program) => program.split(&parsed),
            None => (Vec::new(), &[][..]),
        };
        for (at, arg) in call.args.iter().enumerate() {
            // An awk script can open files.
            let is_text = is_text(call, at)
                || (call.program != "awk"
                    && scripts.iter().any(|script| script.text == arg.text)
                    && files.iter().all(|file| file.text != arg.text));
            self.budget.spend((scripts.len() + if is_text { files.len() } else { 0 }) / 64)?;
            if !is_text || arg.pattern.is_some() {
                self.check_names_no_secret(arg, call.state)?;
            }
        }
        for file in files {
            // An unlisted flag may have taken this word as its value, so then only a file that exists counts.
            let is_file = parsed.unlisted().is_none()
                || call.state.resolve_if_path(file)?.is_some_and(|file| paths::may_exist(&file.real));
            if is_file {
                self.check_file_read(file, call.state)?;
            }
        }
        Ok(())
    }

    pub(super) fn check_file_read(&self, file: &Arg, state: &ShellState) -> Judged {
        if is_stream(file) || !state.can_resolve(file) {
            return Ok(());
        }
        self.policy.check_read(&state.resolve(file)?)
    }

    /// Looks at the argument as a path, and at the paths within it, as in `--file=.env`, `HEAD:.env` or `open('.env')`.
    pub(super) fn check_names_no_secret(&self, arg: &Arg, state: &ShellState) -> Judged {
        let folder = state.real_folder().unwrap_or(&self.policy.cwd);
        let text = arg.text.as_str();
        let is_code = |c: char| c.is_whitespace() || "'\"`()[]{}<>|&;,".contains(c);
        let attached = text.strip_prefix('-').and_then(|flag| flag.get(1..)).filter(|_| !text.starts_with("--"));
        let pieces =
            text.split(|c| is_code(c) || "=:@".contains(c)).chain(attached).filter(|piece| piece.len() < text.len());
        let is_path_like = !text.contains(is_code) && !text.contains("://");
        for (index, piece) in [text].into_iter().chain(pieces).enumerate().filter(|(_, piece)| !piece.is_empty()) {
            self.budget.spend(usize::from(is_path_like))?;
            // A word of code is followed on disk only if its name is a secret's.
            if index > 0 && !is_path_like && !self.policy.is_secret(&paths::normalize(folder, Path::new(piece))) {
                continue;
            }
            let Some(file) = ResolvedPath::find_if_path(folder, piece)? else { continue };
            let verdict = self.policy.check_not_secret(&file);
            // In code, prose or a setting, `user.key` is a file's name only if there is such a file.
            if verdict.is_err() && ((is_path_like && !may_be_property(piece)) || paths::may_exist(&file.real)) {
                return verdict;
            }
        }
        Ok(())
    }
}

/// As `app.env` is in `--set app.env=test`.
fn may_be_property(word: &str) -> bool {
    !word.contains('/')
        && word.rsplit_once('.').is_some_and(|(owner, name)| !owner.is_empty() && is_among(name, "env key"))
}

fn shows_only_names(call: Invocation) -> bool {
    match call.program {
        "find" => !call.rest().iter().any(|arg| is_among(&arg.text, "-delete -exec -execdir -ok -okdir -files0-from")),
        "git" => {
            let command = ParsedArgs::leading(call.rest(), &[programs::GIT_GLOBAL_FLAGS]).tail.first();
            command.is_some_and(|command| is_among(&command.text, programs::GIT_SHOWS_ONLY_NAMES))
        }
        "rg" => call.rest().iter().any(|arg| arg.text == "--files"),
        program => {
            is_among(program, SHOW_ONLY_NAMES)
                || programs::find(program).is_some_and(|program| matches!(program.operands, Operands::Paths))
        }
    }
}

/// Whether the argument at `at` is prose, something to search for, or something to leave out.
fn is_text(call: Invocation, at: usize) -> bool {
    let word = |offset: isize| call.args.get(at.wrapping_add_signed(offset)).map_or("", |arg| arg.text.as_str());
    let is_git_pattern = || {
        let before = call.args[..at]
            .iter()
            .rev()
            .take(16)
            .find(|arg| !arg.text.starts_with('-') || arg.text.starts_with("-f") || arg.text.starts_with("-e"));
        is_among(word(-1), "-S -G -e")
            || is_among(word(0).get(..2).unwrap_or_default(), "-S -G")
            || (before.is_some_and(|arg| arg.text == "grep") && !word(0).starts_with('-'))
    };
    is_among(word(-1), TEXT_FLAGS)
        || word(0).split_once('=').is_some_and(|(flag, _)| is_among(flag, TEXT_FLAGS))
        || (is_among(word(-1), "-name -iname -path") && (is_among(word(-2), "! -not") || word(1) == "-prune"))
        || (call.program == "git" && is_git_pattern())
}
