//! Commands that run other commands.

use super::invocation::Invocation;
use super::tables::{self, Wrapper, find_verb};
use super::{ShellGuard, mentions, writes};
use crate::policy::Judged;
use crate::policy::shell::arg::{Arg, PIPE_PATH, Unknown, shown};
use crate::policy::shell::flags::{ParsedArgs, is_among};
use crate::policy::shell::state::{Exits, ShellState};
use crate::policy::shell::walk::{self, InputSource, ShellContext};
use crate::policy::shell::{programs, syntax};

const UNSEEN_SCRIPT: &str = "the script it would run cannot be seen. Run the commands directly.";

impl ShellGuard<'_> {
    /// Judges what `call` would run. `Some` if that accounts for all of its arguments.
    pub(super) fn nested(&self, call: Invocation) -> Judged<Option<Exits>> {
        let Invocation { program, state, context, .. } = call;
        let words: Vec<&str> = call.rest().iter().map(|arg| arg.text.as_str()).collect();
        // How many words, after the program's own, call it by this name.
        let words_of = |name: &str| match name.strip_prefix(program)? {
            "" => Some(0),
            verb => {
                let verb = verb.strip_prefix('+')?;
                find_verb(verb, call.rest()).filter(|&at| words[at] == verb).map(|at| at + 1)
            }
        };
        for wrapper in tables::WRAPPERS.iter().filter(|wrapper| wrapper.names.contains(program)) {
            for name in wrapper.names.split_ascii_whitespace() {
                if let Some(count) = words_of(name) {
                    return self.wrapped(wrapper, name, &call.rest()[count..], call).map(Some);
                }
            }
        }
        match program {
            "eval" => return self.run_text(&Arg::join(call.rest(), " "), state, context).map(Some),
            "trap" => {
                if let [action, _, ..] = ParsedArgs::leading(call.rest(), &[]).tail {
                    self.run_text(action, state, context)?;
                }
            }
            "source" | "." if call.rest().first().is_some_and(is_piped_script) => return call.refused(UNSEEN_SCRIPT),
            "find" => self.found(call)?,
            _ if is_among(program, tables::SHELLS) => self.shell(call)?,
            _ if is_among(program, tables::INTERPRETERS) => self.interpreter(call)?,
            _ if is_among(program, tables::COMMAND_RUNNERS) => self.check_code(&Arg::join(call.rest(), " "), call)?,
            _ if is_among(program, "git gh man") || programs::find(program).is_some() || writes::is_writer(program) => {
            }
            _ => {
                // Any other program could be a wrapper.
                self.check_words(&words, call)?;
                // `git-push` is `git push`.
                if let Some(command) = program.strip_prefix("git-") {
                    let args = [&[Arg::new("git"), Arg::new(command)], call.rest()].concat();
                    self.check_command(&[], &args, state, context)?;
                }
            }
        }
        Ok(None)
    }

    pub(super) fn run_text(&self, script: &Arg, state: &ShellState, context: ShellContext) -> Judged<Exits> {
        let unseen =
            || format!("{} is known only once it runs. Write the commands out.", shown(std::slice::from_ref(script)));
        let text = script.known().ok_or_else(unseen)?;
        self.budget.spend(text.len() / 4)?;
        walk::script(self, &syntax::parse(text, context.depth, self.budget)?, state.clone().into(), context)
    }

    fn wrapped(&self, wrapper: &Wrapper, name: &str, rest: &[Arg], call: Invocation) -> Judged<Exits> {
        let unchanged = Exits::either(call.state.clone());
        let parsed = ParsedArgs::leading(rest, &[wrapper.flags]);
        // `flock` and `script` also take flags after their own operand.
        let later = ParsedArgs::leading(parsed.tail.get(wrapper.own_operands..).unwrap_or_default(), &[wrapper.flags]);
        let mut command = later.tail.to_vec();
        let own = &call.args[1..call.args.len() - command.len()];
        own.iter().try_for_each(|arg| self.check_names_no_secret(arg, call.state))?;
        let mut state = call.state.clone();
        match name {
            "command" if parsed.has("-v -V") => return Ok(unchanged),
            "watch" => return self.run_text(&Arg::join(&command, " "), &state, call.context).map(|_| unchanged),
            "env" => {
                if let Some(folder) = parsed.values("-C --chdir").last() {
                    state = state.entered(folder, self.policy)?;
                }
                if let Some(text) = parsed.values("-S --split-string").next() {
                    let script = Arg::join([&Arg::new("env"), text].into_iter().chain(&command), " ");
                    return self.run_text(&script, &state, call.context).map(|_| unchanged);
                }
                command.retain(|arg| arg.text != "-");
            }
            "time" | "strace" | "ltrace" => {
                parsed.values("-o --output").try_for_each(|file| self.check_file_written(file, &state))?;
            }
            "xargs" => {
                if let InputSource::Text(names) = call.context.input {
                    self.check_names_no_secret(names, &state)?;
                }
                let found = Arg::unknown(Unknown::FoundFile);
                let marker = parsed.values("-I -J -i --replace").last().map(|marker| marker.text.as_str());
                match marker.or(parsed.has("-i --replace").then_some("{}")) {
                    Some(marker) => command.iter_mut().for_each(|arg| *arg = arg.replace(marker, &found)),
                    None if command.is_empty() => {}
                    None => command.push(found),
                }
            }
            "flock" | "script" | "npx" | "bunx" | "npm+exec" | "npm+x" | "bun+x" => {
                for script in parsed.values("-c --command --call").chain(later.values("-c --command")) {
                    self.run_text(script, &state, call.context)?;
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
        let exits = self.check_command(settings, command, &state, call.context)?;
        Ok(if is_among(name, "builtin command time") { exits } else { unchanged })
    }

    /// `npx` fetches a package that the project lacks.
    fn check_runs_installed(&self, parsed: &ParsedArgs, call: Invocation) -> Judged {
        let folder = call.state.real_folder().unwrap_or(&self.policy.cwd);
        let is_installed = |tool: &Arg| {
            is_among(&tool.text, tables::PROJECT_TOOLS)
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

    fn shell(&self, call: Invocation) -> Judged {
        // `+o name` and `+x` are flags too.
        let as_flag = |arg: &Arg| {
            arg.strip_prefix("+").map_or_else(|| arg.clone(), |flag| Arg::join([&Arg::new("-"), &flag], ""))
        };
        let args: Vec<Arg> = call.rest().iter().map(as_flag).collect();
        let parsed = ParsedArgs::leading(&args, &["-oO= --rcfile= --init-file="]);
        // Unknown text in a flag, or in a bare name, could make a `-c`.
        let mut up_to_script = args.iter().take(args.len() - parsed.tail.len() + 1);
        if up_to_script.any(|arg| arg.may_be_anything() && !arg.text.contains('/')) {
            return call.refused(UNSEEN_SCRIPT);
        }
        let mut state = call.state.clone();
        let script = match (parsed.tail, call.context.input) {
            ([script, positional @ ..], _) if parsed.has("-c --command") => {
                state = state.with_arguments(positional);
                script
            }
            _ if parsed.has("-n --version") => return Ok(()),
            ([file, ..], _) if !parsed.has("-s") && !is_piped_script(file) => return Ok(()),
            ([file, ..], _) if file.text == PIPE_PATH => return call.refused(UNSEEN_SCRIPT),
            (_, InputSource::Text(script)) => script,
            (_, InputSource::File) => return Ok(()),
            _ => return call.refused(UNSEEN_SCRIPT),
        };
        self.run_text(script, &state, ShellContext { input: InputSource::Pipe, ..call.context }).map(drop)
    }

    /// Other languages are not parsed. Inline code that starts programs is searched for commands that are denied by name.
    fn interpreter(&self, call: Invocation) -> Judged {
        let parsed = ParsedArgs::leading(call.rest(), &["-ceEmWX= --eval= --print="]);
        if call.program == "python"
            && let Some(module) = parsed.values("-m").next()
            && let Some(at) = call.rest().iter().position(|arg| arg.text.ends_with(&module.text))
        {
            let after = &call.rest()[at + 1..];
            let args = [std::slice::from_ref(module), after].concat();
            return self.check_command(&[], &args, call.state, call.context).map(drop);
        }
        let reads_script =
            !parsed.has("-c -e -E --eval --print --version") && parsed.tail.first().is_none_or(is_piped_script);
        let input = match call.context.input {
            InputSource::Pipe if reads_script => return call.refused(UNSEEN_SCRIPT),
            InputSource::Text(code) => Some(code),
            _ => None,
        };
        input.iter().try_for_each(|code| self.check_names_no_secret(code, call.state))?;
        let mut codes =
            call.rest().iter().chain(input).filter(|code| mentions::starts_programs(call.program, &code.text));
        codes.try_for_each(|code| self.check_code(code, call))
    }

    /// What `find` does to its matches is judged as if done to anything under its starting points.
    fn found(&self, call: Invocation) -> Judged {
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
                word.text == "-name" && rest.first().is_some_and(|name| is_among(&name.text, tables::DEBRIS));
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
                    rest.first().map_or(Ok(()), |file| self.check_file_written(file, call.state))?;
                    continue;
                }
                _ => continue,
            };
            let removes_matches = command.split_first().is_some_and(|(name, rest)| {
                name.text == "rm" && rest.iter().all(|arg| is_among(&arg.text, "{} -r -f -rf -fr -v --"))
            });
            for start in starts {
                if finds_debris && removes_matches {
                    self.check_folder_filled(Some(start), call.state)?;
                    continue;
                }
                let path = Arg::join([start, &Arg::unknown(Unknown::FoundFile)], "/");
                let args: Vec<Arg> = command.iter().map(|arg| arg.replace("{}", &path)).collect();
                let within = |reason| format!("In {}: {reason}", shown(call.args));
                self.check_command(&[], &args, call.state, call.context).map_err(within)?;
            }
        }
        Ok(())
    }
}

fn is_piped_script(file: &Arg) -> bool {
    file.text == "-" || file.is_wholly_unknown() || file.text.starts_with("/dev/") || file.text.starts_with("/proc/")
}
