//! What `shell` denies by name, and the programs that run other programs.

use crate::policy::shell::arg::Arg;
use crate::policy::shell::flags::is_among;

/// Programs, and the words after which they fetch packages. `a+b` is two words, and `*` is anything.
#[rustfmt::skip]
pub const INSTALLS: &[(&str, &str)] = &[
    ("npm", "install i in ins inst insta instal isnt isnta isntal isntall add ci clean-install ic install-clean \
        install-test it install-ci-test cit sit update up upgrade udpate create init+* link dedupe audit+fix"),
    ("pnpm", "install i add update up upgrade dlx create fetch install-test it"),
    ("yarn", "install add up upgrade upgrade-interactive dlx create focus global+add global+upgrade"),
    ("bun", "install i add a update create"),
    ("deno", "install i add"),
    ("corepack", "install prepare use up"),
    ("pip", "install download wheel"),
    ("uv", "add sync lock pip+install pip+sync tool+install tool+run tool+upgrade python+install"),
    ("pipx", "install run upgrade inject"),
    ("poetry pipenv pdm rye pixi", "install add update sync"),
    ("conda mamba micromamba", "install create update upgrade env+create env+update"),
    ("cargo", "install binstall add update fetch"),
    ("rustup", "install update toolchain+install component+add target+add"),
    ("go", "get install mod+download"),
    ("gem bundle bundler", "install i add update"),
    ("composer", "install i require update upgrade create-project"),
    ("dotnet", "add+package tool+install tool+update workload+install"),
    ("apt apt-get aptitude dnf yum microdnf zypper apk brew port snap flatpak",
        "install reinstall add in update upgrade dist-upgrade full-upgrade tap bundle"),
    ("nvm fnm pyenv rbenv asdf mise volta luarocks opam cabal stack pod playwright", "install"),
    ("docker podman", "pull compose+pull image+pull"),
    ("mix", "deps.get deps.update"),
    ("dart flutter", "pub+get pub+add pub+upgrade"),
    ("uvx pnpx cpan cpanm easy_install pacman nix-env", "*"),
];

/// Alone, or with flags only, these install too.
pub const INSTALL_WHEN_BARE: &str = "yarn bundle";

/// Package managers' words for running a project's own code. What follows them is not theirs to read.
const RUNS_OWN_CODE: &str = "run run-script test t start exec x build check clippy bench vet fmt list ls show view \
    info help why search";

/// Other programs' ways to commit, push, check out or merge.
pub const HISTORY_CHANGES: &[(&str, &str)] = &[
    ("npm pnpm yarn", "version+*"),
    ("glab", "mr+merge mr+checkout mr+rebase"),
    ("hg jj sl svn", "commit ci push pull checkout co update revert rebase merge purge abandon restore"),
];

/// Pushes to somewhere other than a git remote.
pub const PUBLISHES: &[(&str, &str)] = &[
    ("npm pnpm yarn bun cargo poetry uv", "publish unpublish npm+publish"),
    ("gem docker podman", "push"),
    ("twine", "upload"),
];

/// These change who runs a command or what a name means, so what follows cannot be judged.
pub const OPAQUE: &str = "sudo doas su pkexec runuser chroot alias enable fc coproc parallel at batch crontab";

pub const SHELLS: &str = "sh bash zsh dash ksh mksh ash fish csh tcsh";

pub const INTERPRETERS: &str = "python node nodejs deno bun perl ruby php lua awk gawk mawk";

/// Programs that take whole command lines among their other arguments.
pub const COMMAND_RUNNERS: &str = "concurrently entr hyperfine nodemon screen ssh tmux watchexec";

/// Names of what tools leave behind. `find` may remove these anywhere in the scope.
pub const DEBRIS: &str = "*.pyc *.pyo __pycache__ .pytest_cache .mypy_cache *.egg-info *.o *.class *.tsbuildinfo \
    *.orig *.rej *.bak *.tmp *.swp *~ *.log .DS_Store";

/// Variables whose value some program runs as a command.
pub const COMMAND_VARIABLES: &str = "EDITOR VISUAL PAGER PROMPT_COMMAND GIT_EDITOR GIT_PAGER GIT_SEQUENCE_EDITOR \
    GIT_EXTERNAL_DIFF GIT_SSH GIT_SSH_COMMAND GIT_ASKPASS";

/// Tools that projects run through `npx` from their own dependencies.
pub const PROJECT_TOOLS: &str = "tsc tsx eslint prettier biome vitest jest mocha playwright vite next webpack turbo nx";

pub struct Wrapper {
    /// Each is a program, or `program+word`.
    pub names: &'static str,
    /// The flags that take a value.
    pub flags: &'static str,
    /// How many operands of its own come before the command.
    pub own_operands: usize,
}

const fn wrapper(names: &'static str, flags: &'static str, own_operands: usize) -> Wrapper {
    Wrapper { names, flags, own_operands }
}

#[rustfmt::skip]
pub const WRAPPERS: &[Wrapper] = &[
    wrapper("builtin command nohup setsid chronic unbuffer busybox cross-env noglob corepack", "", 0),
    wrapper("env", "-CPSu= --chdir= --split-string= --unset=", 0),
    wrapper("exec", "-a=", 0),
    wrapper("time", "-fo= --format= --output=", 0),
    wrapper("nice ionice", "-cn= --adjustment= --class= --classdata=", 0),
    wrapper("stdbuf", "-eio= --error= --input= --output=", 0),
    wrapper("caffeinate", "-tw=", 0),
    wrapper("strace ltrace", "-eopPs=", 0),
    wrapper("xvfb-run", "-efns=", 0),
    wrapper("sudo doas", "-gu= --group= --user=", 0),
    wrapper("timeout gtimeout", "-ks= --kill-after= --signal=", 1),
    wrapper("taskset chrt direnv+exec", "", 1),
    wrapper("flock", "-cEw= --command= --timeout=", 1),
    wrapper("script", "-c= --command=", 1),
    wrapper("watch", "-n= --interval=", 0),
    wrapper("xargs", "-adEIJLnPs= -eil? --arg-file= --delimiter= --max-args= --max-chars= --max-procs= --replace?", 0),
    wrapper("npx bunx npm+exec npm+x bun+x", "-cpw= --call= --package= --workspace=", 0),
    wrapper("pnpm+exec yarn+exec bundle+exec poetry+run pipenv+run pdm+run mise+exec", "", 0),
    wrapper("uv+run", "-p= --directory= --extra= --group= --package= --project= --python= --with=", 0),
    wrapper("conda+run mamba+run micromamba+run", "-np= --name= --prefix=", 0),
];

/// Git commands that leave history and uncommitted work alone. Any other, which could be an alias, is denied.
pub const ORDINARY_GIT: &str = "add annotate blame cat-file check-attr check-ignore check-ref-format cherry \
    count-objects describe diff diff-files diff-index diff-tree fetch for-each-ref fsck grep hash-object help log \
    ls-files ls-remote ls-tree merge-base merge-tree name-rev range-diff rev-list rev-parse shortlog show show-branch \
    show-ref stage status var verify-commit verify-tag version whatchanged apply archive format-patch mv";

/// Where `git` may be a word of prose, only these after it are taken for a command.
pub const GIT_CHANGES: &str = "commit push reset checkout clean rm rebase merge pull switch restore cherry-pick revert \
    am stash branch tag update-ref filter-branch";

/// Git commands that are ordinary with no operand, or with one of these first.
pub const GIT_BY_FIRST_WORD: &[(&str, &str)] = &[
    ("remote", "show get-url"),
    ("bisect", "log"),
    ("worktree", "list"),
    ("submodule", "status summary"),
    ("notes", "list show"),
    ("lfs", "ls-files status env version"),
];

/// Git's settings that start no program, by their first letters.
pub const HARMLESS_GIT_SETTINGS: &str = "advice. color. user. commit.gpgsign core.quotepath core.autocrlf core.pager=cat \
    core.pager= core.filemode core.whitespace diff.renames diff.algorithm diff.context diff.mnemonicprefix \
    diff.noprefix log.date log.showsignature=false status.";

/// The words after which `table` lists `program`.
pub fn verbs_of(table: &[(&str, &'static str)], program: &str) -> Option<&'static str> {
    table.iter().find(|(programs, _)| is_among(program, programs)).map(|(_, verbs)| *verbs)
}

/// Whether `table` lists the command.
pub fn has_verb(table: &[(&str, &'static str)], program: &str, args: &[Arg]) -> bool {
    verbs_of(table, program).is_some_and(|verbs| verbs == "*" || find_verb(verbs, args).is_some())
}

/// Where one of `verbs`, or a word that could be one, stands. A word after a flag may be that flag's value, so the
/// search goes on past it.
pub fn find_verb(verbs: &str, args: &[Arg]) -> Option<usize> {
    let mut may_be_value = false;
    for (at, arg) in args.iter().enumerate() {
        let word = arg.text.as_str();
        if word.starts_with(['-', '+']) {
            may_be_value = !word.contains('=');
            continue;
        }
        let second = args[at + 1..].iter().find(|arg| !arg.text.starts_with('-'));
        let is_it = |verb: &str| match verb.split_once('+') {
            Some((one, two)) => one == word && second.is_some_and(|second| two == "*" || two == second.text),
            None => verb == word,
        };
        if (arg.known().is_none() && !may_be_value) || verbs.split_ascii_whitespace().any(is_it) {
            return Some(at);
        }
        if is_among(word, "workspace workspaces recursive") {
            may_be_value = true;
        } else if !std::mem::take(&mut may_be_value) || is_among(word, RUNS_OWN_CODE) {
            break;
        }
    }
    None
}
