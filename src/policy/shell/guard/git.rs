//! Git under `shell`: anything that leaves history, other repositories and uncommitted work alone.

use super::invocation::Invocation;
use super::{ShellGuard, tables};
use crate::policy::shell::arg::Arg;
use crate::policy::shell::flags::{ParsedArgs, is_among};
use crate::policy::shell::programs::GIT_GLOBAL_FLAGS;
use crate::policy::{Judged, paths};

pub const LEAVE_HISTORY: &str =
    "it can change history or discard work. Leave your changes in the working tree, and edit files to undo them.";

const OTHER_GLOBAL_FLAGS: &str = "--git-dir= --work-tree= --namespace= --config-env= --attr-source= --exec-path?";

/// Flags that make a git command run another program.
const RUNNING_FLAGS: &str = "--upload-pack= --exec= --open-files-in-pager?";

impl ShellGuard<'_> {
    pub(super) fn check_git(&self, call: Invocation) -> Judged {
        let global = ParsedArgs::leading(call.rest(), &[GIT_GLOBAL_FLAGS, OTHER_GLOBAL_FLAGS]);
        let is_harmless = |setting: &Arg| {
            tables::HARMLESS_GIT_SETTINGS.split_ascii_whitespace().any(|start| match start.contains('=') {
                true => paths::fold(&setting.text) == start,
                false => paths::fold(&setting.text).starts_with(start),
            })
        };
        if !global.values("-c --config-env").all(is_harmless) || global.values("--exec-path").next().is_some() {
            return call.refused("that setting can make git run other commands. Leave it out.");
        }
        global.values("--git-dir --work-tree").try_for_each(|folder| self.check_file_read(folder, call.state))?;
        let Some((command, rest)) = global.tail.split_first() else { return Ok(()) };
        let state =
            &global.values("-C").try_fold(call.state.clone(), |state, folder| state.entered(folder, self.policy))?;
        if self.is_lifted("git", global.tail) {
            return Ok(());
        }
        let args = &[&call.args[..1], global.tail].concat();
        let call = Invocation { args, state, ..call };
        if !is_ordinary(&command.text, rest) {
            return call.refused(LEAVE_HISTORY);
        }
        let parsed = ParsedArgs::new(rest, &["--output= --output-directory=", RUNNING_FLAGS]);
        if parsed.has("--upload-pack --exec --open-files-in-pager") || (command.text == "grep" && parsed.has("-O")) {
            return call.refused("that flag makes git run another command. Leave it out.");
        }
        parsed.values("--output").try_for_each(|file| self.check_file_written(file, state))?;
        let short = ParsedArgs::new(rest, &["-o= --output-directory="]);
        match command.text.as_str() {
            "mv" => self.check_writes(Invocation { program: "mv", args: global.tail, ..call }),
            "archive" => short.values("-o").try_for_each(|file| self.check_file_written(file, state)),
            "format-patch" if !parsed.has("--stdout") => {
                self.check_folder_filled(short.values("-o --output-directory").last(), state)
            }
            "apply" if parsed.has("--unsafe-paths") => call.refused("it could write anywhere."),
            "apply" if parsed.has("--apply") || !parsed.has("--check --stat --numstat --summary") => {
                self.check_folder_filled(None, state)
            }
            _ => Ok(()),
        }
    }
}

pub fn is_ordinary(command: &str, rest: &[Arg]) -> bool {
    let parsed = ParsedArgs::new(rest, &["--delete --force --move --copy --unset --unset-all --edit --remove-section"]);
    let first = parsed.operands.first().map(|arg| arg.text.as_str());
    match command {
        "branch" => !parsed.has("-d -D -f -m -M -C --delete --force --move"),
        "tag" => !parsed.has("-d -f --delete --force"),
        "stash" => rest.first().is_some_and(|word| is_among(&word.text, "list show")),
        "reflog" => parsed
            .operands
            .first()
            .is_none_or(|word| word.known().is_some_and(|word| !is_among(word, "expire delete drop write"))),
        "symbolic-ref" => parsed.operands.len() < 2 && !parsed.has("-d --delete"),
        "config" => {
            let reads = parsed.has("--get --get-all --get-regexp -l --list") || matches!(first, Some("get" | "list"));
            let changes = parsed.has("-e --edit --unset --unset-all --remove-section") || first == Some("edit");
            reads || (parsed.operands.len() == 1 && !changes)
        }
        // A refspec with a destination moves a local branch.
        "fetch" => {
            !parsed.operands.iter().skip(1).any(|arg| arg.text.contains(':') && !arg.text.contains(":refs/remotes/"))
        }
        _ => match tables::GIT_BY_FIRST_WORD.iter().find(|(name, _)| *name == command) {
            Some((_, words)) => first.is_none_or(|word| is_among(word, words)),
            None => is_among(command, tables::ORDINARY_GIT),
        },
    }
}
