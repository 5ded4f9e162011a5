//! `readOnlyShell`: an allowlist. What is not understood is denied.

mod git;
pub mod programs;
mod scripts;

use super::expand::{Arg, PIPE_PATH, shown};
use super::flags::{Parsed, is_among};
use super::syntax::Block;
use super::world::{Outcome, World, Worlds};
use super::{Context, Input, Judge, Judged};
use crate::policy::quote;
pub use git::GLOBAL_FLAGS as GIT_GLOBAL_FLAGS;
use programs::{Operands, Program};

/// Settings that may stand before a command.
const SETTINGS: &str = "LC_ALL=C LC_ALL=C.UTF-8 LC_ALL=en_US.UTF-8 LANG=C TZ=UTC NO_COLOR=1 PAGER=cat GIT_PAGER=cat";

const FIND_SWITCHES: &str = "( ) ! -a -and -o -or -not -depth -empty -executable -false -ls -print -print0 -prune -quit \
    -readable -true -xdev";
const FIND_TESTS: &str = "-name -iname -path -ipath -wholename -regex -iregex -regextype -type -size -maxdepth \
    -mindepth -mtime -mmin -ctime -cmin -newermt -perm -user -group -links -lname -printf";

const FILE_TESTS: &str = "-e -f -d -s -r -w -x -L -h";
const COMPARISONS: &str = "= == != -eq -ne -lt -le -gt -ge";

const USE_GREP: &str = "Use the Grep tool to search folders: it leaves out secret files.";

impl Judge<'_> {
    pub fn read_only_command(
        &self,
        settings: &[Arg],
        args: &[Arg],
        world: &World,
        context: Context,
    ) -> Judged<Outcome> {
        if args.is_empty() {
            let mut world = world.clone();
            for (name, value) in settings.iter().map(|setting| setting.text.split_once('=').unwrap_or_default()) {
                check_variable(name)?;
                world.variables.insert(name.to_owned(), Arg::new(value));
            }
            return Ok(Outcome::either(world));
        }
        if let Some(setting) = settings.iter().find(|setting| !is_among(&setting.text, SETTINGS)) {
            return Err(format!("This shell is read-only and cannot set {}. Leave it out.", quote(&setting.text)));
        }
        let (name, rest) = (&args[0], &args[1..]);
        let refused = |advice: &str| Err(format!("{} is not allowed in this read-only shell. {advice}", shown(args)));
        let printed_from = match name.text.as_str() {
            "echo" => 1,
            "printf" => 2,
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
                return self.change_folder(&rest[0], world);
            }
            ("cd", _) => return refused("Give `cd` one folder, by name."),
            ("echo", _) => {
                rest.iter().filter(|arg| arg.pattern.is_some()).try_for_each(|arg| self.check_listed(arg, world))?
            }
            ("printf", ["--", format, ..] | [format, ..]) if !has_wildcard && scripts::is_harmless_printf(format) => {}
            ("command", ["-v", _]) | ("set", ["-e" | "-u" | "-eu"] | ["-o" | "-eo" | "-euo", "pipefail"]) => {}
            ("date", _) if !has_wildcard && is_harmless_date(rest) => {}
            ("test", _) if !has_wildcard => self.check_test(rest, world)?,
            ("[", [.., "]"]) if !has_wildcard => self.check_test(&rest[..rest.len() - 1], world)?,
            ("date", _) => return refused("Give it only `-u`, `--date=` and a `+format`."),
            ("xargs", _) => {
                return refused("Name the files, use a wildcard, or count lines with `find … -exec wc -l {} +`.");
            }
            ("find", _) => self.check_find(rest, world)?,
            ("git", _) => self.check_reading_git(args, world)?,
            (other, _) => match programs::find(other) {
                Some(program) => self.check_program(program, args, world, context.input)?,
                None => {
                    return refused(
                        "It runs only inspection commands such as ls, cat, head, wc, find, grep on named files, and git \
                         status, log, diff and show. Use the Read, Glob and Grep tools for the rest.",
                    );
                }
            },
        }
        Ok(Outcome::either(world.clone()))
    }

    /// A wildcard's matches come in an order that depends on the locale, so no round may affect the next.
    pub fn read_only_loop(
        &self,
        variable: &str,
        values: &[Arg],
        block: &Block,
        world: &World,
        context: Context,
    ) -> Judged<Worlds> {
        check_variable(variable)?;
        if values.is_empty() {
            self.refuse_if_read_only("loop without a list of values")?;
        }
        let mut after = world.clone();
        // Bash may match fewer names than we do, and with none it passes the pattern itself.
        let mut unmatched: Vec<_> = values.iter().filter_map(|value| value.pattern.as_deref()).collect();
        unmatched.dedup();
        let unmatched: Vec<_> =
            unmatched.into_iter().map(|pattern| Arg::new(crate::policy::globs::unescape(pattern))).collect();
        for value in values.iter().chain(&unmatched) {
            if value.pattern.is_some() {
                self.check_listed(value, world)?;
            }
            let start = world.with_variable(variable, Arg::new(&value.text));
            for end in self.in_turn(block, start.clone().into(), context)?.0 {
                let changes =
                    |(name, value): (&String, &Arg)| name != variable && end.variables.get(name) != Some(value);
                if end.folder != start.folder || start.variables.iter().any(changes) {
                    self.refuse_if_read_only("let a loop change the folder, or a variable from outside it")?;
                }
            }
        }
        after.variables.remove(variable);
        Ok(after.into())
    }

    /// Tests of a file or of plain text, joined by `-a` or `-o`.
    fn check_test(&self, args: &[Arg], world: &World) -> Judged {
        for test in args.split(|arg| is_among(&arg.text, "-a -o")) {
            let is_plain = |arg: &Arg| !arg.text.starts_with('-') && !is_among(&arg.text, "! ( )");
            match &test[usize::from(test.first().is_some_and(|first| first.text == "!"))..] {
                [operator, path] if is_among(&operator.text, FILE_TESTS) && is_plain(path) => {
                    self.check_listed(path, world)?
                }
                [operator, text] if is_among(&operator.text, "-n -z") && is_plain(text) => {}
                [left, operator, right]
                    if is_among(&operator.text, COMPARISONS) && is_plain(left) && is_plain(right) => {}
                _ => return Err("This read-only shell runs only simple tests, such as `[ -f file ]`.".to_owned()),
            }
        }
        Ok(())
    }

    fn check_program(&self, program: &Program, args: &[Arg], world: &World, input: Input) -> Judged {
        let refused = |advice: &str| Err(format!("{} is not allowed in this read-only shell. {advice}", shown(args)));
        let parsed = Parsed::new(&args[1..], &[program.flags]);
        let searches = matches!(program.operands, Operands::Search);
        if let Some(flag) = parsed.unlisted() {
            let advice = if searches { USE_GREP } else { "Run it without that flag." };
            return refused(&format!("{} is not among its harmless flags. {advice}", quote(flag)));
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
                .try_for_each(|arg| self.check_listed(arg, world)),
            Operands::OneFile if parsed.tail.len() > 1 => {
                refused("It would write to its second file. Give it one, last.")
            }
            Operands::Script(is_harmless) if !scripts.iter().all(|script| is_harmless(&script.text)) => {
                refused("Its script may only select, replace and print text.")
            }
            // To BSD sed the first operand is the script, even if `-e` comes later.
            Operands::Script(is_harmless)
                if parsed.tail.iter().any(|arg| arg.text.starts_with('-') && arg.text.contains('e'))
                    && !is_harmless(&parsed.tail[0].text) =>
            {
                refused("Put its flags before its files.")
            }
            // With no file and nothing piped in, some searches start on the current folder.
            Operands::Search if files.is_empty() && matches!(input, Input::Inherited) => refused(USE_GREP),
            Operands::Search if files.is_empty() && args[0].text.ends_with("rg") && !matches!(input, Input::Pipe) => {
                refused(USE_GREP)
            }
            operands => named
                .filter(|file| file.text != "-" && file.text != PIPE_PATH && !self.is_stream(file))
                .try_for_each(|file| {
                    let place = world.place(file)?;
                    self.policy.check_read(&place)?;
                    if matches!(operands, Operands::Search | Operands::PlainFiles) && place.real.is_dir() {
                        return refused(&format!("{} is a folder. {USE_GREP}", quote(&file.text)));
                    }
                    Ok(())
                }),
        }
    }

    /// For a path whose name alone is shown. A wildcard may pass over a secret file, as a listing of its folder would.
    fn check_listed(&self, path: &Arg, world: &World) -> Judged {
        let place = world.place(path)?;
        if path.pattern.is_some() { self.policy.check_inside(&place) } else { self.policy.check_read(&place) }
    }

    fn check_find(&self, args: &[Arg], world: &World) -> Judged {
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
            .try_for_each(|arg| self.check_listed(arg, world))?;
        let mut words = expression.iter();
        while let Some(word) = words.next() {
            let value = if is_among(&word.text, FIND_SWITCHES) { None } else { words.next() };
            match value {
                None if !is_among(&word.text, FIND_SWITCHES) && is_among(&word.text, FIND_TESTS) => {
                    return Err(format!("`find` needs a value after {}.", quote(&word.text)));
                }
                Some(path) if word.text == "-newer" => self.check_listed(path, world)?,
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
    let parsed = Parsed::new(args, &["-Ru -I? --date= --iso-8601? --rfc-3339= --utc"]);
    parsed.unlisted().is_none() && parsed.operands.iter().all(|arg| arg.text.starts_with('+'))
}
