//! The git commands that only read.

use std::path::Path;

use super::{Allowlist, refuse_command};
use crate::fs::if_present;
use crate::git::Repository;
use crate::policy::access::{ResolvedPath, look_failed};
use crate::policy::shell::arg::Arg;
use crate::policy::shell::flags::{ParsedArgs, Spec, is_among};
use crate::policy::shell::programs::{GIT_GLOBAL_FLAGS, GIT_SHOWS_ONLY_NAMES};
use crate::policy::shell::state::ShellState;
use crate::policy::{Judged, paths, quote};

/// Settings for `-c` that start no program.
const SETTINGS: &str =
    "color.ui=false color.ui=never color.ui=always core.pager=cat core.quotepath=off core.quotepath=false";

const DIFF: &str = "-abpRsuwWz -BCMU? -GS= --abbrev? --binary --check --color? --color-moved? --color-words? \
    --compact-summary --diff-algorithm= --diff-filter= --dirstat? --exit-code --find-copies? --find-renames? --full-index \
    --function-context --histogram --ignore-all-space --ignore-blank-lines --ignore-space-at-eol --ignore-space-change \
    --minimal --name-only --name-status --no-color --no-ext-diff --no-patch --no-prefix --no-renames --no-textconv \
    --numstat --patch --patience --pickaxe-all --pickaxe-regex --quiet --raw --relative --shortstat --stat? --summary \
    --unified? --word-diff? --ignore-cr-at-eol --ignore-submodules? --inter-hunk-context= --patch-with-stat \
    --stat-count= --stat-name-width= --stat-width= --text --word-diff-regex=";

const HISTORY: &str = "-# -cEFgim -n= --abbrev-commit --after= --all --all-match --ancestry-path --author= --before= \
    --branches? --cherry-pick --committer= --count --date= --date-order --decorate? --first-parent --follow --format? \
    --full-history --graph --grep= --invert-grep --left-right --max-count= --max-parents? --merges --no-decorate \
    --no-merges --no-walk --not --oneline --parents --pretty? --regexp-ignore-case --relative-date --remotes? --reverse \
    --simplify-by-decoration --since= --skip= --source --tags? --topo-order --until= --boundary --cc --cherry \
    --cherry-mark --extended-regexp --fixed-strings --left-only --min-parents? --no-abbrev-commit --no-notes \
    --right-only --walk-reflogs";

const REFS: &str =
    "--color? --contains? --format= --merged? --no-color --no-contains? --no-merged? --points-at= --sort=";

/// With one of these, `branch` and `tag` take their operands as filters rather than as names to create.
const LISTING_FLAGS: &str = "-l --list --contains --no-contains --merged --no-merged --points-at";

#[derive(Clone, Copy)]
enum GitOperands {
    /// Revisions and paths.
    Any,
    None,
    One,
    OnlyWhenListing,
    /// `REV:path`. A bare object id could be any secret that was ever added.
    FilesAtRevisions,
    Among(&'static str),
}

/// A longer name comes before one that it starts with.
#[rustfmt::skip]
const COMMANDS: &[(&str, GitOperands, Spec)] = &[
    ("status", GitOperands::Any, &["-bsvz -u? --branch --ignored? --long --no-renames --porcelain? --short --show-stash --untracked-files?"]),
    ("diff", GitOperands::Any, &[DIFF, "--cached --merge-base --staged"]),
    ("diff-files", GitOperands::Any, &[DIFF]),
    ("diff-index", GitOperands::Any, &[DIFF, "--cached"]),
    ("range-diff", GitOperands::Any, &["-s --no-color --no-patch"]),
    ("show-branch", GitOperands::Any, &["-ar --all --list --remotes"]),
    ("check-attr", GitOperands::Any, &["-a --all"]),
    ("diff-tree", GitOperands::Any, &[DIFF, "-r --no-commit-id --root"]),
    ("log", GitOperands::Any, &[DIFF, HISTORY, "-L="]),
    ("show", GitOperands::Any, &[DIFF, HISTORY]),
    ("rev-list", GitOperands::Any, &[HISTORY]),
    ("shortlog", GitOperands::Any, &["-ens --email --numbered --summary", HISTORY]),
    ("reflog show", GitOperands::Any, &[HISTORY]),
    ("reflog", GitOperands::Among("HEAD"), &[HISTORY]),
    ("blame", GitOperands::Any, &["-eflnpstw -CM? -L= --date= --line-porcelain --porcelain --show-email --since="]),
    ("ls-files", GitOperands::Any, &["-cdimostuz --cached --deleted --directory --eol --error-unmatch --exclude-standard \
        --full-name --ignored --modified --others --stage"]),
    ("ls-tree", GitOperands::Any, &["-dlrtz --full-name --long --name-only"]),
    ("cat-file", GitOperands::FilesAtRevisions, &["-epst"]),
    ("check-ignore", GitOperands::Any, &["-qv --verbose"]),
    ("rev-parse", GitOperands::Any, &["-q --abbrev-ref? --absolute-git-dir --git-common-dir --git-dir --is-inside-work-tree \
        --is-shallow-repository --quiet --short? --show-cdup --show-prefix --show-toplevel --symbolic-full-name --verify"]),
    ("merge-base", GitOperands::Any, &["-a --all --fork-point --is-ancestor"]),
    ("describe", GitOperands::Any, &["--abbrev? --all --always --contains --dirty? --exact-match --long --match= --tags"]),
    ("name-rev", GitOperands::Any, &["--name-only --tags"]),
    ("cherry", GitOperands::Any, &["-v"]),
    ("show-ref", GitOperands::Any, &["-dq --hash --head --heads --quiet --tags --verify"]),
    ("for-each-ref", GitOperands::Any, &[REFS, "--count="]),
    ("symbolic-ref", GitOperands::One, &["-q --quiet --short"]),
    ("branch", GitOperands::OnlyWhenListing, &[REFS, "-alrv --all --list --remotes --show-current --verbose"]),
    ("tag", GitOperands::OnlyWhenListing, &[REFS, "-l -n? --list"]),
    ("remote get-url", GitOperands::One, &["--all --push"]),
    ("remote", GitOperands::None, &["-v --verbose"]),
    ("stash list", GitOperands::None, &["--date= --oneline"]),
    ("stash show", GitOperands::One, &["-p --name-only --name-status --patch --stat"]),
    ("worktree list", GitOperands::None, &["-v --porcelain"]),
    ("submodule status", GitOperands::None, &[]),
    ("count-objects", GitOperands::None, &["-Hv"]),
    ("config", GitOperands::Among("user.name user.email remote.origin.url init.defaultBranch core.autocrlf"), &["--get"]),
    ("version", GitOperands::None, &[]),
];

impl Allowlist<'_> {
    pub(super) fn check_reading_git(&self, args: &[Arg], state: &ShellState) -> Judged {
        let refused = |advice: &str| refuse_command(args, advice);
        let global = ParsedArgs::leading(&args[1..], &[GIT_GLOBAL_FLAGS]);
        if global.unlisted().is_some()
            || global.values("-c").any(|setting| !is_among(&paths::fold(&setting.text), SETTINGS))
        {
            return refused("Leave out the options before git's command.");
        }
        let state = &global.values("-C").try_fold(state.clone(), |state, folder| state.entered(folder, self.policy))?;
        let folder = state.resolve(&Arg::new("."))?.real;
        self.policy.check_read(&ResolvedPath::find(&folder, ".")?)?;
        let top = work_tree(&folder)?;
        if global.tail.is_empty() && global.has("--version") {
            return Ok(());
        }

        let is_called =
            |name: &str| name.split(' ').eq(global.tail.iter().take(name.split(' ').count()).map(|arg| &arg.text));
        let Some(&(name, operands, flags)) = COMMANDS.iter().find(|(name, ..)| is_called(name)) else {
            return refused("Use git status, log, diff, show, blame or ls-files, and the Grep tool to search.");
        };
        let (words, rest) = args.split_at(args.len() - global.tail.len() + name.split(' ').count());
        let parsed = ParsedArgs::new(rest, flags);
        if let Some(flag) = parsed.unlisted() {
            return refused(&format!("{} is not among its harmless flags. Run it without that flag.", quote(flag)));
        }
        let mut values = parsed.flags.iter().filter_map(|flag| flag.value.as_ref());
        // `%G` and `%(signature)` start gpg. A value like a flag would be one if git did not take it as a value.
        let is_risky =
            |value: &Arg| ["%G", "signature"].iter().any(|word| value.text.contains('%') && value.text.contains(word));
        if values.any(|value| value.pattern.is_some() || value.text.starts_with("--") || is_risky(value))
            || words.iter().any(|word| word.pattern.is_some())
        {
            return refused("Give its flags plain, quoted values.");
        }
        let fits = match (operands, parsed.operands.as_slice()) {
            (GitOperands::Any, _) | (_, []) | (GitOperands::One, [_]) => true,
            (GitOperands::OnlyWhenListing, _) => parsed.has(LISTING_FLAGS),
            (GitOperands::FilesAtRevisions, all) => {
                !parsed.has("-p") && all.len() == 1 || all.iter().all(|arg| arg.text.contains(':'))
            }
            (GitOperands::Among(list), [only]) => is_among(&only.text, list),
            _ => false,
        };
        if !fits {
            return refused("Only the forms that list or show are.");
        }

        let mut places = Vec::new();
        for operand in parsed.operands.iter().copied().chain(parsed.values("-L").filter(|_| name == "log")) {
            if [":!", ":^", ":(exclude)"].iter().any(|magic| operand.text.starts_with(magic))
                && !operand.text.contains('/')
            {
                continue;
            }
            if operand.text.starts_with(":(") && !operand.text.starts_with(":(exclude)") {
                return refused("Name paths without `:(…)`.");
            }
            for (colon, _) in operand.text.match_indices(':') {
                let path = &operand.text[colon + 1..];
                let from_folder = path.starts_with("./") || path.starts_with("../") || name == "log";
                self.budget.spend(1 + path.len() / 8)?;
                self.policy.check_read(&ResolvedPath::find(top.filter(|_| !from_folder).unwrap_or(&folder), path)?)?;
            }
            let place = state.resolve(operand)?;
            if is_among(name, GIT_SHOWS_ONLY_NAMES) && !(name == "status" && parsed.has("-v")) {
                self.policy.check_inside(&place)?;
            } else {
                self.policy.check_read(&place)?;
            }
            places.push((place.real, paths::normalize(&folder, Path::new(&operand.text))));
        }
        // Given a path outside the repository, `git diff` compares whole folders on disk, untracked secrets included.
        let is_tracked_place = |path: &Path| top.is_some_and(|top| path.starts_with(top));
        let stays_inside = places.iter().all(|(real, named)| is_tracked_place(real) && is_tracked_place(named));
        let may_exist = |real: &Path| paths::may_exist(real) || self.policy.is_temporary(real);
        let both_exist = places.iter().filter(|(real, _)| may_exist(real)).count() > 1;
        if name == "diff" && both_exist && !stays_inside && places.iter().any(|(real, _)| paths::may_be_folder(real)) {
            return refused("Compare files, or paths inside the repository.");
        }
        Ok(())
    }
}

/// The top of the work tree that git would find from `folder`. A folder with a `HEAD` may pass for a bare repository,
/// whose `config` is an ordinary file that a model could have written to make git run anything.
fn work_tree(folder: &Path) -> Judged<Option<&Path>> {
    for candidate in folder.ancestors() {
        let failed = |error| look_failed(&candidate.to_string_lossy(), &error);
        if Repository::at(candidate).map_err(failed)?.is_some() {
            return Ok(Some(candidate));
        }
        if if_present(candidate.join("HEAD").symlink_metadata()).map_err(failed)?.is_some_and(|head| !head.is_dir()) {
            return Err("This folder looks like a bare repository. Run git from the work folder.".to_owned());
        }
    }
    Ok(None)
}
