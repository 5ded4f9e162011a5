//! Git under `shell`: anything that leaves history, other repositories and uncommitted work alone.

use super::super::expand::{Arg, UNKNOWN};
use super::super::flags::{Parsed, is_among};
use super::super::read_only::GIT_GLOBAL_FLAGS;
use super::super::{Judge, Judged};
use super::{Call, rules};
use crate::policy::paths;

pub const LEAVE_HISTORY: &str =
    "it can change history or discard work. Leave your changes in the working tree, and edit files to undo them.";

const OTHER_GLOBAL_FLAGS: &str = "--git-dir= --work-tree= --namespace= --config-env= --attr-source= --exec-path?";

/// Flags that make a git command run another program.
const RUNNING_FLAGS: &str = "--upload-pack= --exec= --open-files-in-pager?";

impl Judge<'_> {
    pub(super) fn check_git(&self, call: Call) -> Judged {
        let global = Parsed::leading(call.rest(), &[GIT_GLOBAL_FLAGS, OTHER_GLOBAL_FLAGS]);
        let is_harmless = |setting: &Arg| {
            rules::HARMLESS_GIT_SETTINGS.split_ascii_whitespace().any(|start| match start.contains('=') {
                true => paths::fold(&setting.text) == start,
                false => paths::fold(&setting.text).starts_with(start),
            })
        };
        if !global.values("-c --config-env").all(is_harmless) || global.values("--exec-path").next().is_some() {
            return call.refused("that setting can make git run other commands. Leave it out.");
        }
        for folder in global.values("--git-dir --work-tree").filter_map(|folder| call.world.place(folder).ok()) {
            self.policy.check_read(&folder)?;
        }
        let Some((command, rest)) = global.tail.split_first() else { return Ok(()) };
        let world = &self.git_folder(&global, call.world)?;
        if self.is_lifted("git", global.tail) {
            return Ok(());
        }
        let args = &[&call.args[..1], global.tail].concat();
        let call = Call { args, world, ..call };
        if !is_ordinary(&command.text, rest) {
            return call.refused(LEAVE_HISTORY);
        }
        let parsed = Parsed::new(rest, &["--output= --output-directory=", RUNNING_FLAGS]);
        if parsed.has("--upload-pack --exec --open-files-in-pager") || (command.text == "grep" && parsed.has("-O")) {
            return call.refused("that flag makes git run another command. Leave it out.");
        }
        parsed.values("--output").try_for_each(|file| self.check_file_written(file, world))?;
        let short = Parsed::new(rest, &["-o= --output-directory="]);
        match command.text.as_str() {
            "mv" => self.check_writes(Call { program: "mv", args: global.tail, ..call }),
            "archive" => short.values("-o").try_for_each(|file| self.check_file_written(file, world)),
            "format-patch" if !parsed.has("--stdout") => {
                self.check_folder_filled(short.values("-o --output-directory").last(), world)
            }
            "apply" if parsed.has("--unsafe-paths") => call.refused("it could write anywhere."),
            "apply" if parsed.has("--apply") || !parsed.has("--check --stat --numstat --summary") => {
                self.check_folder_filled(None, world)
            }
            _ => Ok(()),
        }
    }
}

pub fn is_ordinary(command: &str, rest: &[Arg]) -> bool {
    let parsed = Parsed::new(rest, &["--delete --force --move --copy --unset --unset-all --edit --remove-section"]);
    let first = parsed.operands.first().map(|arg| arg.text.as_str());
    match command {
        "branch" => !parsed.has("-d -D -f -m -M -C --delete --force --move"),
        "tag" => !parsed.has("-d -f --delete --force"),
        "stash" => rest.first().is_some_and(|word| is_among(&word.text, "list show")),
        "reflog" => first.is_none_or(|word| !is_among(word, "expire delete drop write") && !word.contains(UNKNOWN)),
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
        _ => match rules::GIT_BY_FIRST_WORD.iter().find(|(name, _)| *name == command) {
            Some((_, words)) => first.is_none_or(|word| is_among(word, words)),
            None => is_among(command, rules::ORDINARY_GIT),
        },
    }
}
