//! `readOnlyShell`: an allowlist. What is not understood is denied.

mod git;
pub mod programs;
mod scripts;

use super::expand::{Arg, shown};
use super::flags::{Parsed, is_among};
use super::world::{Outcome, World};
use super::{Context, Input, Judge, Judged};
use crate::policy::quote;
pub use git::GLOBAL_FLAGS as GIT_GLOBAL_FLAGS;
use programs::{Operands, Program};

/// Settings that may stand before a command.
const SETTINGS: &str = "LC_ALL=C LC_ALL=C.UTF-8 LC_ALL=en_US.UTF-8 LANG=C TZ=UTC NO_COLOR=1 PAGER=cat GIT_PAGER=cat";

const FIND_SWITCHES: &str = "( ) ! -a -and -o -or -not -depth -empty -executable -false -ls -print -print0 -prune -quit \
    -readable -true -xdev";
const FIND_TESTS: &str = "-name -iname -path -ipath -wholename -regex -iregex -regextype -type -size -maxdepth \
    -mindepth -mtime -mmin -ctime -cmin -newermt -perm -user -group -links -printf";

const TEST_OPERATORS: &str = "-e -f -d -s -r -w -x -L -h";

const USE_GREP: &str = "Use the Grep tool to search folders: it leaves out secret files.";

impl Judge<'_> {
    pub fn read_only_command(
        &self,
        settings: &[Arg],
        args: &[Arg],
        world: &World,
        context: Context,
    ) -> Judged<Outcome> {
        if let Some(setting) = settings.iter().find(|setting| args.is_empty() || !is_among(&setting.text, SETTINGS)) {
            return Err(format!("This shell is read-only and cannot set {}. Leave it out.", quote(&setting.text)));
        }
        let Some((name, rest)) = args.split_first() else { return Ok(Outcome::either(world.clone())) };
        let refused = |advice: &str| Err(format!("{} is not allowed in this read-only shell. {advice}", shown(args)));
        if args.iter().any(|arg| arg.known().is_none()) {
            return refused("Write its arguments out in full.");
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
            ("printf", [format, ..]) if !has_wildcard && scripts::is_harmless_printf(format) => {}
            ("command", ["-v", _]) | ("date", [] | ["-u"]) => {}
            ("date", [format] | ["-u", format]) if format.starts_with('+') => {}
            ("test", [operator, _]) | ("[", [operator, _, "]"]) if is_among(operator, TEST_OPERATORS) => {
                self.check_listed(&rest[1], world)?;
            }
            ("test", ["!", operator, _]) | ("[", ["!", operator, _, "]"]) if is_among(operator, TEST_OPERATORS) => {
                self.check_listed(&rest[2], world)?;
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
            operands => named.filter(|file| file.text != "-" && !self.is_stream(file)).try_for_each(|file| {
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
        let (starts, expression) = args.split_at(args.iter().take_while(is_start).count());
        starts
            .iter()
            .chain(starts.is_empty().then_some(&Arg::new(".")))
            .try_for_each(|arg| self.check_listed(arg, world))?;
        let mut words = expression.iter();
        while let Some(word) = words.next() {
            let value = if is_among(&word.text, FIND_SWITCHES) { None } else { words.next() };
            match value {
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
