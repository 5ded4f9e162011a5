//! `readOnlyShell`: an allowlist. What is not understood is denied.
//!
//! [`constructs`] lists the syntax that is accepted, and this file the commands. Most of those are rows of
//! `programs.rs` and [`git`].

mod constructs;
mod git;
mod scripts;
mod search;

use std::cell::Cell;
use std::path::Path;

use super::arg::{Arg, PIPE_PATH, shown};
use super::budget::WorkBudget;
use super::flags::{ParsedArgs, is_among, is_called};
use super::programs::{self, Operands, Program};
use super::state::{Exits, ShellState};
use super::syntax::Script;
use super::walk::{self, InputSource, ShellContext};
use crate::policy::{Judged, Policy, paths, quote};
use search::Links;

/// Settings that may stand before a command.
const SETTINGS: &str = "LC_ALL=C LC_ALL=C.UTF-8 LC_ALL=en_US.UTF-8 LANG=C TZ=UTC NO_COLOR=1 PAGER=cat GIT_PAGER=cat";

const FIND_SWITCHES: &str = "( ) ! -a -and -o -or -not -depth -empty -executable -false -ls -print -print0 -prune -quit \
    -readable -true -xdev";
const FIND_TESTS: &str = "-name -iname -path -ipath -wholename -regex -iregex -regextype -type -size -maxdepth \
    -mindepth -mtime -mmin -ctime -cmin -newermt -perm -user -group -links -lname -printf";

const FILE_TESTS: &str = "-e -f -d -s -r -w -x -L -h";
const COMPARISONS: &str = "= == != -eq -ne -lt -le -gt -ge";

struct Allowlist<'a> {
    policy: &'a Policy,
    budget: &'a WorkBudget,
    has_wildcard: Cell<bool>,
    /// Whether the script makes files, which it can only in the temporary folder.
    makes_files: Cell<bool>,
}

pub fn check(policy: &Policy, budget: &WorkBudget, folder: &Path, script: &Script) -> Judged {
    let allowlist = Allowlist { policy, budget, has_wildcard: Cell::new(false), makes_files: Cell::new(false) };
    walk::script(&allowlist, script, ShellState::new(policy, folder).into(), ShellContext::default())?;
    // Such a wildcard could match a name that was not there to be judged.
    if allowlist.has_wildcard.get() && allowlist.makes_files.get() {
        return refuse("use a wildcard in a script that writes a temporary file");
    }
    Ok(())
}

fn refuse<T>(action: &str) -> Judged<T> {
    Err(format!("This shell is read-only and does not {action}. Run plain commands, one step at a time."))
}

fn refuse_command<T>(args: &[Arg], advice: &str) -> Judged<T> {
    Err(format!("{} is not allowed in this read-only shell. {advice}", shown(args)))
}

impl Allowlist<'_> {
    fn check_command(&self, settings: &[Arg], args: &[Arg], state: &ShellState, input: InputSource) -> Judged<Exits> {
        if let Some(setting) = settings.iter().find(|setting| !is_among(&setting.text, SETTINGS)) {
            return Err(format!("This shell is read-only and cannot set {}. Leave it out.", quote(&setting.text)));
        }
        let (name, rest) = (&args[0], &args[1..]);
        let refused = |advice: &str| refuse_command(args, advice);
        // Text that is only printed need not be known.
        let printed_from = match (name.text.as_str(), rest.first()) {
            ("echo", _) => 1,
            ("printf", Some(first)) if first.text == "--" => 3,
            ("printf", _) => 2,
            _ => args.len(),
        };
        if args.iter().take(printed_from).any(|arg| arg.known().is_none()) {
            return refused("Run the inner command first, then write the arguments out in full.");
        }
        if name.pattern.is_some() || args.iter().any(|arg| arg.pattern.is_some() && arg.text.starts_with(['-', '+'])) {
            return refused("A wildcard there matches a name that is not a plain file argument. Start it with `./`.");
        }
        let texts: Vec<&str> = rest.iter().map(|arg| arg.text.as_str()).collect();
        let has_wildcard = rest.iter().any(|arg| arg.pattern.is_some());
        let in_system_folder = ["/usr/bin/", "/bin/"].iter().find_map(|folder| name.text.strip_prefix(folder));
        match (in_system_folder.unwrap_or(&name.text), texts.as_slice()) {
            ("cd", [folder]) if name.text == "cd" && !has_wildcard && !folder.starts_with('-') => {
                return state.after_cd(&rest[0], self.policy);
            }
            ("cd", _) => return refused("Give `cd` one folder, by name."),
            _ if self.policy.allowed_commands.iter().any(|words| is_called(words, &name.text, rest)) => {
                self.check_admitted(args, state)?
            }
            ("mktemp", [] | ["-d"]) => {}
            ("echo", _) => {
                rest.iter().filter(|arg| arg.pattern.is_some()).try_for_each(|arg| self.check_listed(arg, state))?
            }
            ("printf", ["--", format, ..] | [format, ..]) if !has_wildcard && scripts::is_harmless_printf(format) => {}
            ("command", ["-v", _]) | ("set", ["-e" | "-u" | "-eu"] | ["-o" | "-eo" | "-euo", "pipefail"]) => {}
            ("date", _) if !has_wildcard && is_harmless_date(rest) => {}
            ("test", _) if !has_wildcard => self.check_test(rest, state)?,
            ("[", [.., "]"]) if !has_wildcard => self.check_test(&rest[..rest.len() - 1], state)?,
            ("date", _) => return refused("Give it only `-u`, `--date=` and a `+format`."),
            ("xargs", _) => {
                return refused("Name the files, use a wildcard, or count lines with `find … -exec wc -l {} +`.");
            }
            ("find", _) => self.check_find(rest, state)?,
            ("git", _) => self.check_reading_git(args, state)?,
            (other, _) => match programs::find(other) {
                Some(program) => self.check_program(program, args, state, input)?,
                None => {
                    return refused(
                        "It runs only inspection commands such as ls, cat, head, wc, find, grep, and git \
                         status, log, diff and show. Use the Read, Glob and Grep tools for the rest.",
                    );
                }
            },
        }
        Ok(Exits::either(state.clone()))
    }

    /// A command from `allowCommands`. What its arguments mean is not known, so they only may not name a secret file.
    fn check_admitted(&self, args: &[Arg], state: &ShellState) -> Judged {
        for arg in &args[1..] {
            let value = arg.as_assignment().map(|(_, value)| value);
            for path in [arg].into_iter().chain(&value) {
                if let Some(file) = state.resolve_if_path(path)?.filter(|file| paths::may_exist(&file.real)) {
                    self.policy.check_not_secret(&file)?;
                }
            }
        }
        Ok(())
    }

    /// Tests of a file or of plain text, joined by `-a` or `-o`.
    fn check_test(&self, args: &[Arg], state: &ShellState) -> Judged {
        for test in args.split(|arg| is_among(&arg.text, "-a -o")) {
            let is_plain = |arg: &Arg| !arg.text.starts_with('-') && !is_among(&arg.text, "! ( )");
            match &test[usize::from(test.first().is_some_and(|first| first.text == "!"))..] {
                [operator, path] if is_among(&operator.text, FILE_TESTS) && is_plain(path) => {
                    self.check_listed(path, state)?
                }
                [operator, text] if is_among(&operator.text, "-n -z") && is_plain(text) => {}
                [left, operator, right]
                    if is_among(&operator.text, COMPARISONS) && is_plain(left) && is_plain(right) => {}
                _ => return Err("This read-only shell runs only simple tests, such as `[ -f file ]`.".to_owned()),
            }
        }
        Ok(())
    }

    fn check_program(&self, program: &Program, args: &[Arg], state: &ShellState, input: InputSource) -> Judged {
        let refused = |advice: &str| refuse_command(args, advice);
        let parsed = ParsedArgs::new(&args[1..], &[program.flags]);
        if let Some(flag) = parsed.unlisted() {
            return refused(&format!("{} is not among its harmless flags. Run it without that flag.", quote(flag)));
        }
        // GNU grep would take the next word as its value and BSD grep would not, so the files cannot be told.
        if parsed.flags.iter().any(|flag| flag.name == "--context" && flag.value.is_none()) {
            return refused("Write `--context=N` or `-C N`.");
        }
        let (scripts, files) = program.split(&parsed);
        let values = parsed.flags.iter().filter_map(|flag| flag.value.as_ref());
        if let Some(pattern) = values.chain(scripts.iter().copied()).find_map(|arg| arg.pattern.as_ref()) {
            return refused(&format!("The shell would expand {}. Put it in quotes.", quote(pattern)));
        }
        // BSD programs take every word after the first operand as an operand, even one that looks like a flag.
        let as_bsd_reads = parsed.tail.iter().skip(1).filter(|arg| !files.iter().any(|file| std::ptr::eq(*file, *arg)));
        let named = files.iter().copied().chain(as_bsd_reads);
        match program.operands {
            Operands::Text => Ok(()),
            _ if matches!(program.operands, Operands::Paths) || parsed.has("--files") => named
                .chain(files.is_empty().then_some(&Arg::new(".")))
                .try_for_each(|arg| self.check_listed(arg, state)),
            Operands::OneFile if parsed.tail.len() > 1 => {
                refused("It would write to its second file. Give it one, last.")
            }
            Operands::Script(language)
                if !scripts.iter().all(|script| scripts::is_harmless(language, &script.text)) =>
            {
                refused("Its script may only select, replace and print text.")
            }
            // To BSD sed the first operand is the script, even if `-e` comes later.
            Operands::Script(language)
                if parsed.tail.iter().any(|arg| arg.text.starts_with('-') && arg.text.contains('e'))
                    && !scripts::is_harmless(language, &parsed.tail[0].text) =>
            {
                refused("Put its flags before its files.")
            }
            operands => {
                let links = if parsed.has("-R --dereference-recursive") { Links::Followed } else { Links::Skipped };
                // With no file, grep searches the current folder if told to recurse, and rg unless it is piped to.
                let reads_input = match input {
                    InputSource::Inherited => false,
                    _ if args[0].text.ends_with("rg") => matches!(input, InputSource::Pipe),
                    _ => links == Links::Skipped && !parsed.has("-r --recursive"),
                };
                let here =
                    (matches!(operands, Operands::Search) && files.is_empty() && !reads_input).then(|| Arg::new("."));
                for name in named.chain(&here).filter(|name| !matches!(&*name.text, "-" | "/dev/null" | PIPE_PATH)) {
                    let file = state.resolve(name)?;
                    self.policy.check_read(&file)?;
                    match operands {
                        Operands::Search if paths::may_be_folder(&file.real) => self.check_searched(&file, links)?,
                        Operands::PlainFiles if paths::may_be_folder(&file.real) => {
                            return refused(&format!("{} is a folder. Compare one file at a time.", quote(&name.text)));
                        }
                        _ => {}
                    }
                }
                Ok(())
            }
        }
    }

    /// For a path of which no more is shown than a listing of its folder would show. It may be a secret file's.
    fn check_listed(&self, path: &Arg, state: &ShellState) -> Judged {
        self.policy.check_inside(&state.resolve(path)?)
    }

    fn check_find(&self, args: &[Arg], state: &ShellState) -> Judged {
        let is_start = |arg: &&Arg| !arg.text.starts_with('-') && !matches!(&*arg.text, "(" | "!");
        let (starts, mut expression) = args.split_at(args.iter().take_while(is_start).count());
        // A count, like a size, shows nothing that a file holds.
        if let Some((before, last)) = expression.split_last_chunk::<5>()
            && last.iter().all(|arg| arg.pattern.is_none())
            && let ["-exec", "wc", "-l" | "-c" | "-w", "{}", "+" | ";"] = last.each_ref().map(|arg| arg.text.as_str())
        {
            expression = before;
        }
        starts
            .iter()
            .chain(starts.is_empty().then_some(&Arg::new(".")))
            .try_for_each(|arg| self.check_listed(arg, state))?;
        let mut words = expression.iter();
        while let Some(word) = words.next() {
            let value = if is_among(&word.text, FIND_SWITCHES) { None } else { words.next() };
            match value {
                None if !is_among(&word.text, FIND_SWITCHES) && is_among(&word.text, FIND_TESTS) => {
                    return Err(format!("`find` needs a value after {}.", quote(&word.text)));
                }
                Some(path) if word.text == "-newer" => self.check_listed(path, state)?,
                _ if !is_among(&word.text, FIND_SWITCHES) && !is_among(&word.text, FIND_TESTS) => {
                    let word = quote(&word.text);
                    return Err(format!(
                        "`find` with {word} is not allowed in this read-only shell. Let it only print names."
                    ));
                }
                _ => {}
            }
            if let Some(pattern) = value.unwrap_or(word).pattern.as_ref() {
                return Err(format!(
                    "The shell would expand {} before `find` saw it. Put it in quotes.",
                    quote(pattern)
                ));
            }
        }
        Ok(())
    }
}

/// The variables that steer Bash and other programs are in capitals, but for proxies, which nothing here uses.
fn check_variable(name: &str) -> Judged {
    let is_own = name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_own {
        return Ok(());
    }
    Err(format!("This shell is read-only and cannot set {}. Use a plain name in lower case.", quote(name)))
}

/// An operand that is no `+format` would set the clock, as would `-d` on older BSDs when run by root.
fn is_harmless_date(args: &[Arg]) -> bool {
    let parsed = ParsedArgs::new(args, &["-Ru -I? --date= --iso-8601? --rfc-3339= --utc"]);
    parsed.unlisted().is_none() && parsed.operands.iter().all(|arg| arg.text.starts_with('+'))
}

#[cfg(test)]
mod tests;
