//! Commands that run other commands.

use super::super::expand::{Arg, PIPE_PATH, SOME_FILE, UNKNOWN, shown};
use super::super::flags::{Parsed, is_among};
use super::super::read_only::programs;
use super::super::world::{Outcome, World};
use super::super::{Context, Input, Judge, Judged, syntax};
use super::rules::{self, Wrapper};
use super::{Call, find_verb, joined, mentions, writes};

const UNSEEN_SCRIPT: &str = "the script it would run cannot be seen. Run the commands directly.";

impl Judge<'_> {
    /// Judges what `call` would run. `Some` if that accounts for all of its arguments.
    pub(super) fn nested(&self, call: Call) -> Judged<Option<Outcome>> {
        let Call { program, world, context, .. } = call;
        let words: Vec<&str> = call.rest().iter().map(|arg| arg.text.as_str()).collect();
        // How many words, after the program's own, call it by this name.
        let words_of = |name: &str| match name.strip_prefix(program)? {
            "" => Some(0),
            verb => {
                let verb = verb.strip_prefix('+')?;
                find_verb(verb, &words).filter(|&at| words[at] == verb).map(|at| at + 1)
            }
        };
        for wrapper in rules::WRAPPERS {
            for name in wrapper.names.split_ascii_whitespace() {
                if let Some(count) = words_of(name) {
                    return self.wrapped(wrapper, name, &call.rest()[count..], call).map(Some);
                }
            }
        }
        match program {
            "eval" => return self.run_text(&joined(call.rest()), world, context).map(Some),
            "trap" => {
                if let [action, _, ..] = Parsed::leading(call.rest(), &[]).tail {
                    self.run_text(action, world, context)?;
                }
            }
            "source" | "." if call.rest().first().is_some_and(is_piped_script) => return call.refused(UNSEEN_SCRIPT),
            "find" => self.found(call)?,
            _ if is_among(program, rules::SHELLS) => self.shell(call)?,
            _ if is_among(program, rules::INTERPRETERS) => self.interpreter(call)?,
            _ if is_among(program, rules::COMMAND_RUNNERS) => self.check_code(&joined(call.rest()), call)?,
            _ if is_among(program, "git echo printf man")
                || programs::find(program).is_some()
                || writes::is_writer(program) => {}
            _ => {
                // Any other program could be a wrapper.
                self.check_words(&words, call)?;
                // `git-push` is `git push`.
                if let Some(command) = program.strip_prefix("git-") {
                    let args = [&[Arg::new("git"), Arg::new(command)], call.rest()].concat();
                    self.guarded_command(&[], &args, world, context)?;
                }
            }
        }
        Ok(None)
    }

    pub(super) fn run_text(&self, script: &Arg, world: &World, context: Context) -> Judged<Outcome> {
        let unseen =
            || format!("{} is known only once it runs. Write the commands out.", shown(std::slice::from_ref(script)));
        let text = script.known().ok_or_else(unseen)?;
        self.budget.spend(text.len() / 4)?;
        self.script(&syntax::parse(text, context.depth, &self.budget)?, world.clone().into(), context)
    }

    fn wrapped(&self, wrapper: &Wrapper, name: &str, rest: &[Arg], call: Call) -> Judged<Outcome> {
        let unchanged = Outcome::either(call.world.clone());
        let parsed = Parsed::leading(rest, &[wrapper.flags]);
        // `flock` and `script` also take flags after their own operand.
        let later = Parsed::leading(parsed.tail.get(wrapper.own_operands..).unwrap_or_default(), &[wrapper.flags]);
        let mut command = later.tail.to_vec();
        let own = &call.args[1..call.args.len() - command.len()];
        own.iter().try_for_each(|arg| self.check_names_no_secret(arg, call.world))?;
        let mut world = call.world.clone();
        match name {
            "command" if parsed.has("-v -V") => return Ok(unchanged),
            "watch" => return self.run_text(&joined(&command), &world, call.context).map(|_| unchanged),
            "env" => {
                if let Some(folder) = parsed.values("-C --chdir").last() {
                    world = self.change_folder(folder, &world)?.success.0.pop().unwrap_or_default();
                }
                if let Some(text) = parsed.values("-S --split-string").next() {
                    let script = joined(&[&[Arg::new("env"), text.clone()], &command[..]].concat());
                    return self.run_text(&script, &world, call.context).map(|_| unchanged);
                }
                command.retain(|arg| arg.text != "-");
            }
            "time" | "strace" | "ltrace" => {
                parsed.values("-o --output").try_for_each(|file| self.check_file_written(file, &world))?;
            }
            "xargs" => {
                let marker = parsed.values("-I -J -i --replace").last().map(|marker| marker.text.as_str());
                match marker.or(parsed.has("-i --replace").then_some("{}")) {
                    Some(marker) => command.iter_mut().for_each(|arg| arg.text = arg.text.replace(marker, SOME_FILE)),
                    None if command.is_empty() => {}
                    None => command.push(Arg::new(SOME_FILE)),
                }
            }
            "flock" | "script" | "npx" | "bunx" | "npm+exec" | "npm+x" | "bun+x" => {
                for script in parsed.values("-c --command --call").chain(later.values("-c --command")) {
                    self.run_text(script, &world, call.context)?;
                }
                if wrapper.own_operands == 0 {
                    self.check_runs_installed(&parsed, call)?;
                }
            }
            "uv+run" if parsed.has("--with") && !self.is_lifted(call.program, call.rest()) => {
                return call.refused("it installs from the network. Work with what is installed.");
            }
            _ => {}
        }
        let (settings, command) =
            command.split_at(command.iter().take_while(|arg| arg.text.contains('=') || arg.text == "!").count());
        let outcome = self.guarded_command(settings, command, &world, call.context)?;
        Ok(if is_among(name, "builtin command time") { outcome } else { unchanged })
    }

    /// `npx` fetches a package that the project lacks.
    fn check_runs_installed(&self, parsed: &Parsed, call: Call) -> Judged {
        let folder = call.world.real_folder().unwrap_or(&self.policy.cwd);
        let is_installed = |tool: &Arg| {
            is_among(&tool.text, rules::PROJECT_TOOLS)
                || folder.ancestors().map(|folder| folder.join("node_modules")).any(|modules| {
                    modules.join(".bin").join(&tool.text).is_file()
                        || modules.join(&tool.text).join("package.json").is_file()
                })
        };
        let may_fetch = parsed.has("-y --yes -p --package") || !parsed.tail.first().is_none_or(is_installed);
        if may_fetch && !parsed.has("--no --no-install --offline") && !self.is_lifted(call.program, call.rest()) {
            return call.refused("it would install from the network. Run only tools that the project has installed.");
        }
        Ok(())
    }

    fn shell(&self, call: Call) -> Judged {
        // `+o name` and `+x` are flags too.
        let as_flag =
            |arg: &Arg| arg.text.strip_prefix('+').map_or_else(|| arg.clone(), |flag| Arg::new(format!("-{flag}")));
        let args: Vec<Arg> = call.rest().iter().map(as_flag).collect();
        let parsed = Parsed::leading(&args, &["-oO= --rcfile= --init-file="]);
        // Unknown text in a flag, or in a bare name, could make a `-c`.
        let is_unsure = |text: &str| text.replace(SOME_FILE, "").contains(UNKNOWN) && !text.contains('/');
        if parsed
            .flags
            .iter()
            .map(|flag| &flag.name)
            .chain(parsed.tail.first().map(|file| &file.text))
            .any(|text| is_unsure(text))
        {
            return call.refused(UNSEEN_SCRIPT);
        }
        let mut world = call.world.clone();
        let script = match (parsed.tail, call.context.input) {
            ([script, positional @ ..], _) if parsed.has("-c --command") => {
                world = world.with_arguments(positional);
                script
            }
            _ if parsed.has("-n --version") => return Ok(()),
            ([file, ..], _) if !parsed.has("-s") && !is_piped_script(file) => return Ok(()),
            ([file, ..], _) if file.text == PIPE_PATH => return call.refused(UNSEEN_SCRIPT),
            (_, Input::Text(script)) => script,
            (_, Input::File) => return Ok(()),
            _ => return call.refused(UNSEEN_SCRIPT),
        };
        self.run_text(script, &world, Context { input: Input::Pipe, ..call.context }).map(drop)
    }

    /// Other languages are not parsed. Inline code that starts programs is searched for commands that are denied by name.
    fn interpreter(&self, call: Call) -> Judged {
        let parsed = Parsed::leading(call.rest(), &["-ceEmWX= --eval= --print="]);
        if call.program == "python"
            && let Some(module) = parsed.values("-m").next()
            && let Some(at) = call.rest().iter().position(|arg| arg.text.ends_with(&module.text))
        {
            let after = &call.rest()[at + 1..];
            let args = [std::slice::from_ref(module), after].concat();
            return self.guarded_command(&[], &args, call.world, call.context).map(drop);
        }
        let reads_script =
            !parsed.has("-c -e -E --eval --print --version") && parsed.tail.first().is_none_or(is_piped_script);
        let input = match call.context.input {
            Input::Pipe if reads_script => return call.refused(UNSEEN_SCRIPT),
            Input::Text(code) => Some(code),
            _ => None,
        };
        input.iter().try_for_each(|code| self.check_names_no_secret(code, call.world))?;
        let mut codes =
            call.rest().iter().chain(input).filter(|code| mentions::starts_programs(call.program, &code.text));
        codes.try_for_each(|code| self.check_code(code, call))
    }

    /// What `find` does to its matches is judged as if done to anything under its starting points.
    fn found(&self, call: Call) -> Judged {
        let args = &call.rest()[call.rest().iter().take_while(|arg| is_among(&arg.text, "-H -L -P -E")).count()..];
        let is_start = |arg: &&Arg| !arg.text.starts_with('-') && !matches!(&*arg.text, "(" | "!");
        let (starts, mut expression) = args.split_at(args.iter().take_while(is_start).count());
        let here = [Arg::new(".")];
        let starts = if starts.is_empty() { &here[..] } else { starts };
        let has_alternatives = expression.iter().any(|arg| is_among(&arg.text, "-o -or , ("));
        let (mut finds_debris, mut negated) = (false, false);
        while let Some((word, rest)) = expression.split_first() {
            expression = rest;
            let names_debris =
                word.text == "-name" && rest.first().is_some_and(|name| is_among(&name.text, rules::DEBRIS));
            finds_debris |= names_debris && !negated && !has_alternatives;
            negated = is_among(&word.text, "! -not");
            let command = match word.text.as_str() {
                "-delete" if !self.is_lifted("find", call.rest()) => &[Arg::new("rm"), Arg::new("{}")][..],
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    let command;
                    (command, expression) =
                        rest.split_at(rest.iter().take_while(|arg| !matches!(&*arg.text, ";" | "+")).count());
                    command
                }
                "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                    rest.first().map_or(Ok(()), |file| self.check_file_written(file, call.world))?;
                    continue;
                }
                _ => continue,
            };
            let removes_matches = command.split_first().is_some_and(|(name, rest)| {
                name.text == "rm" && rest.iter().all(|arg| is_among(&arg.text, "{} -r -f -rf -fr -v --"))
            });
            for start in starts {
                if finds_debris && removes_matches {
                    self.check_folder_filled(Some(start), call.world)?;
                    continue;
                }
                let path = format!("{}/{SOME_FILE}", start.text);
                let args: Vec<Arg> = command.iter().map(|arg| Arg::new(arg.text.replace("{}", &path))).collect();
                let within = |reason| format!("In {}: {reason}", shown(call.args));
                self.guarded_command(&[], &args, call.world, call.context).map_err(within)?;
            }
        }
        Ok(())
    }
}

fn is_piped_script(file: &Arg) -> bool {
    file.text == "-"
        || file.text == UNKNOWN.to_string()
        || file.text.starts_with("/dev/")
        || file.text.starts_with("/proc/")
}
