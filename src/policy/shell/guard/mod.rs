//! `shell`: a guard rail. It denies what it can see to be harmful, and a command whose name it cannot tell.

mod git;
mod mentions;
mod nested;
mod output;
mod rules;
mod writes;

use std::path::Path;

use super::expand::{Arg, SOME_FILE, UNKNOWN, shown};
use super::flags::{Parsed, is_among};
use super::read_only::programs::{self, Operands};
use super::world::{Outcome, World};
use super::{Context, Judge, Judged};
use crate::policy::access::Place;
use crate::policy::{paths, quote};

/// Flags whose value says what to leave out, or is prose.
const TEXT_FLAGS: &str = "--exclude --exclude-dir --ignore --ignore-pattern --message -m --grep --testNamePattern";

/// One command, once its name is known.
#[derive(Clone, Copy)]
struct Call<'a> {
    /// Without its folder or version, in lower case.
    program: &'a str,
    /// The name as written comes first.
    args: &'a [Arg],
    world: &'a World,
    context: Context<'a>,
}

impl<'a> Call<'a> {
    fn rest(&self) -> &'a [Arg] {
        &self.args[1..]
    }

    fn refused<T>(&self, why: &str) -> Judged<T> {
        Err(format!("{} is not allowed: {why}", shown(self.args)))
    }
}

impl Judge<'_> {
    pub fn guarded_command(&self, settings: &[Arg], args: &[Arg], world: &World, context: Context) -> Judged<Outcome> {
        let with_settings = self.assign(settings, world, context)?;
        let Some(name) = args.first() else { return Ok(Outcome::either(with_settings)) };
        let program = program_name(name, world);
        let call = Call { program: &program, args, world: &with_settings, context: context.deeper()? };
        self.budget.spend(args.iter().map(|arg| 1 + arg.text.len() / 64).sum())?;
        if program.contains(UNKNOWN) {
            return call.refused("its name is known only once it runs. Write the command out.");
        }
        if let Some(outcome) = self.builtin(call)? {
            return Ok(outcome);
        }
        if !self.is_lifted(&program, call.rest()) && !self.is_lifted(&name.text, call.rest()) {
            self.check_by_name(call)?;
            self.check_writes(call)?;
        }
        if let Some(outcome) = self.nested(call)? {
            return Ok(if settings.is_empty() { outcome } else { Outcome::either(world.clone()) });
        }
        self.check_reads(call)?;
        Ok(Outcome::either(world.clone()))
    }

    /// Whether `allowCommands` names this command.
    fn is_lifted(&self, program: &str, rest: &[Arg]) -> bool {
        let starts_with = |words: &Vec<String>| {
            words[0] == program && words[1..].iter().eq(rest.iter().take(words.len() - 1).map(|arg| &arg.text))
        };
        self.policy.allowed_commands.iter().any(starts_with)
    }

    pub fn assign(&self, settings: &[Arg], world: &World, context: Context) -> Judged<World> {
        let mut world = world.clone();
        for (name, value) in settings.iter().filter_map(|setting| setting.text.split_once('=')) {
            let value = Arg::new(value);
            self.check_names_no_secret(&value, &world)?;
            if name.starts_with("GIT_CONFIG") && value.text != "/dev/null" && name != "GIT_CONFIG_NOSYSTEM"
                || is_among(name, "BASH_ENV CDPATH GIT_EXEC_PATH")
            {
                return Err(format!("Setting {} is not allowed: it changes what commands do.", quote(name)));
            }
            if is_among(name, rules::COMMAND_VARIABLES) {
                self.run_text(&value, &world, context)?;
            }
            let variable = name.split(['+', '[']).next().unwrap_or(name);
            let before = if name.ends_with('+') { world.variable(variable) } else { Some("") };
            // An element is not followed, nor an empty value, which `${name:=value}` replaces unseen.
            let value = match before {
                Some(before) if !name.contains('[') && !value.text.is_empty() => {
                    Arg::new(before.to_owned() + &value.text)
                }
                _ => Arg::unknown(),
            };
            world.variables.insert(variable.to_owned(), value);
        }
        Ok(world)
    }

    /// The commands that change the shell itself.
    fn builtin(&self, call: Call) -> Judged<Option<Outcome>> {
        let Call { world, context, .. } = call;
        Ok(Some(match call.args[0].text.as_str() {
            "cd" | "pushd" | "popd" => match Parsed::new(call.rest(), &[]).operands.first() {
                Some(folder) if folder.text != "-" => self.change_folder(folder, world)?,
                None if call.program == "cd" => {
                    self.change_folder(&world.variable("HOME").map_or_else(Arg::unknown, Arg::new), world)?
                }
                _ => Outcome::either(World { previous_folder: None, ..world.moved_to(world.previous_folder.clone()) }),
            },
            "export" | "declare" | "typeset" | "local" | "readonly" => {
                let mut world = self.assign(call.rest(), world, context)?;
                // A reference or an attribute makes a variable differ from what was assigned.
                if call.rest().iter().any(|arg| arg.text.starts_with('-') && arg.text.contains(['n', 'l', 'u', 'i'])) {
                    world.variables.clear();
                }
                Outcome::either(world)
            }
            "read" | "unset" | "mapfile" | "readarray" | "getopts" | "printf" => {
                self.check_reads(call)?;
                let mut world = world.clone();
                // A name may be attached to a flag, as in `printf -vname`, or be the default one.
                let is_set = |name: &str| {
                    is_among(name, "IFS REPLY MAPFILE OPTARG")
                        || call.rest().iter().any(|arg| {
                            let text = arg.text.split('[').next().unwrap_or_default();
                            text == name || (text.starts_with('-') && text.ends_with(name)) || text.contains(UNKNOWN)
                        })
                };
                world.variables.retain(|name, _| !is_set(name));
                // A line that is read is taken as `xargs` would take it.
                if call.program == "read"
                    && let [name] = Parsed::new(call.rest(), &["-adinNptu="]).operands[..]
                {
                    world.variables.insert(name.text.clone(), Arg::new(SOME_FILE));
                }
                Outcome::either(world)
            }
            "shift" => Outcome::either(world.with_arguments(&[])),
            "set" if !Parsed::new(call.rest(), &["-o="]).operands.is_empty() => {
                self.check_reads(call)?;
                let world = world.with_arguments(&[]);
                Outcome::either(world)
            }
            "exit" => Outcome::default(),
            _ => return Ok(None),
        }))
    }

    fn check_by_name(&self, call: Call) -> Judged {
        if is_among(call.program, rules::OPAQUE) || (call.program == "hash" && Parsed::new(call.rest(), &[]).has("-p"))
        {
            return call.refused("what it would run cannot be judged. Run the command directly.");
        }
        if call.program == "git" {
            return self.check_git(call);
        }
        let words: Vec<&str> = call.rest().iter().map(|arg| arg.text.as_str()).collect();
        let own = || Parsed::new(call.rest(), &["--cwd= --gemfile= --path="]);
        let is_bare = || own().operands.is_empty() && !own().has("-v --version -h --help");
        let runs_remote = call.program == "go"
            && words.first() == Some(&"run")
            && words.iter().skip(1).find(|word| !word.starts_with('-')).is_some_and(|module| module.contains('@'));
        if has_verb(rules::INSTALLS, call.program, &words)
            || (is_among(call.program, rules::INSTALL_WHEN_BARE) && is_bare())
            || runs_remote
        {
            return call
                .refused("it installs from the network. Work with what is installed, and report what is missing.");
        }
        if has_verb(rules::HISTORY_CHANGES, call.program, &words) {
            return call.refused(git::LEAVE_HISTORY);
        }
        if has_verb(rules::PUBLISHES, call.program, &words) {
            return call.refused("it publishes. Leave that to the person who started this run.");
        }
        Ok(())
    }

    /// No argument may name a secret file, and a program known to show files must stay within what may be read.
    fn check_reads(&self, call: Call) -> Judged {
        let known = programs::find(call.program);
        let parsed = Parsed::new(call.rest(), &[known.map_or("", |program| program.flags)]);
        let (mut scripts, mut files) = known.map_or((Vec::new(), &[][..]), |program| program.split(&parsed));
        if parsed.has("-f --file")
            && known.is_some_and(|program| matches!(program.operands, Operands::Search | Operands::Script(_)))
        {
            (scripts, files) = (Vec::new(), &parsed.operands);
        }
        let shows_content = known.is_some_and(|program| !matches!(program.operands, Operands::Paths));
        for (at, arg) in call.args.iter().enumerate() {
            let is_text = is_text(call, at)
                || (call.program != "awk"
                    && scripts.iter().any(|script| script.text == arg.text)
                    && files.iter().all(|file| file.text != arg.text));
            self.budget.spend((scripts.len() + if is_text { files.len() } else { 0 }) / 64)?;
            let is_only_listed = arg.pattern.is_some() && known.is_some() && !shows_content;
            if !is_only_listed && (!is_text || arg.pattern.is_some()) {
                self.check_names_no_secret(arg, call.world)?;
            }
        }
        for file in files.iter().filter(|file| shows_content && !self.is_stream(file) && file.text != "/dev/stdin") {
            // An unlisted flag may have taken this word as its value, so then only a file that exists counts.
            if let Ok(place) = call.world.place(file)
                && (parsed.unlisted().is_none() || place.real.exists())
            {
                self.policy.check_read(&place)?;
            }
        }
        Ok(())
    }

    /// Looks at the argument as a path, and at the paths within it, as in `--file=.env`, `HEAD:.env` or `open('.env')`.
    pub fn check_names_no_secret(&self, arg: &Arg, world: &World) -> Judged {
        let folder = world.real_folder().unwrap_or(&self.policy.cwd);
        let text = arg.text.replace(UNKNOWN, "…");
        let is_code = |c: char| c.is_whitespace() || "'\"`()[]{}<>|&;,".contains(c);
        let attached = text.strip_prefix('-').and_then(|flag| flag.get(1..)).filter(|_| !text.starts_with("--"));
        let pieces =
            text.split(|c| is_code(c) || "=:@".contains(c)).chain(attached).filter(|piece| piece.len() < text.len());
        // In code, prose or an address, `user.key` is a file's name only if there is such a file.
        let is_path_like = !text.contains(is_code) && !text.contains("://");
        for (index, piece) in
            [text.as_str()].into_iter().chain(pieces).enumerate().filter(|(_, piece)| !piece.is_empty())
        {
            self.budget.spend(usize::from(is_path_like))?;
            let looks_secret = || self.policy.is_secret(&paths::normalize(folder, Path::new(piece)));
            if (index == 0 || is_path_like || looks_secret())
                && let Ok(place) = Place::find(folder, piece)
                && (is_path_like || place.real.exists())
            {
                self.policy.check_not_secret(&place)?;
            }
        }
        Ok(())
    }
}

/// Whether the argument at `at` is prose, something to search for, or something to leave out.
fn is_text(call: Call, at: usize) -> bool {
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

fn joined(args: &[Arg]) -> Arg {
    Arg::new(args.iter().map(|arg| arg.text.as_str()).collect::<Vec<_>>().join(" "))
}

/// `/usr/bin/Python3.12` is `python`, and so is a link to it.
fn program_name(name: &Arg, world: &World) -> String {
    let linked = name.text.contains('/').then(|| world.place(name).ok()).flatten();
    let linked = linked.and_then(|place| Some(paths::fold(place.real.file_name()?.to_str()?)));
    let written = || paths::fold(name.text.rsplit('/').next().unwrap_or_default());
    let name = linked.filter(|name| is_among(name, "git rm bash")).unwrap_or_else(written);
    match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        unversioned @ ("python" | "pip" | "perl" | "ruby" | "php" | "lua") => unversioned.to_owned(),
        _ => name,
    }
}

/// Whether `table` lists the command.
fn has_verb(table: &[(&str, &str)], program: &str, words: &[&str]) -> bool {
    let Some((_, verbs)) = table.iter().find(|(programs, _)| is_among(program, programs)) else { return false };
    *verbs == "*" || find_verb(verbs, words).is_some()
}

/// Where one of `verbs`, or a word that could be one, stands. A word after a flag may be that flag's value, so the
/// search goes on past it.
fn find_verb(verbs: &str, words: &[&str]) -> Option<usize> {
    let mut may_be_value = false;
    let mut rest = words.iter();
    while let Some(&word) = rest.next() {
        if word.starts_with(['-', '+']) {
            may_be_value = !word.contains('=');
            continue;
        }
        let second = rest.clone().find(|word| !word.starts_with('-'));
        let is_it = |verb: &str| match verb.split_once('+') {
            Some((one, two)) => one == word && second.is_some_and(|second| two == "*" || two == *second),
            None => verb == word,
        };
        if word.contains(UNKNOWN) && !may_be_value || verbs.split_ascii_whitespace().any(is_it) {
            return Some(words.len() - rest.len() - 1);
        }
        if is_among(word, "workspace workspaces recursive") {
            may_be_value = true;
        } else if !std::mem::take(&mut may_be_value) || is_among(word, rules::RUNS_OWN_CODE) {
            break;
        }
    }
    None
}
