//! Judges every command of a Bash script, in each folder and with each value that it might run with.

mod block;
mod budget;
mod expand;
mod flags;
mod guard;
mod read_only;
mod syntax;
mod wildcard;
mod world;

use std::path::Path;

use rustix::fs::Access;

use super::access::Place;
use super::{Judged, Policy, ToolIntent, paths};
use budget::Budget;
use expand::{Arg, PIPE_PATH};
use syntax::{Joint, Part, Redirect, RedirectKind, Script, Step, Word, deeper};
use world::{Folder, Outcome, World, Worlds};

pub fn check(policy: &Policy, folder: &Path, command: &str) -> Judged {
    let judge = Judge { policy, read_only: !policy.has(ToolIntent::Shell), budget: Budget::new() };
    let home = policy.home.as_deref().and_then(Path::to_str).map(|home| ("HOME".to_owned(), Arg::new(home)));
    let world = World {
        folder: Some(Folder { named: folder.to_owned(), real: folder.to_owned() }),
        // The read-only shell shows nothing of the environment.
        variables: home.into_iter().filter(|_| !judge.read_only).collect(),
        ..World::default()
    };
    judge
        .script(&syntax::parse(command, 0, &judge.budget)?, world.into(), Context { input: Input::Inherited, depth: 0 })
        .map(drop)
}

struct Judge<'a> {
    policy: &'a Policy,
    read_only: bool,
    budget: Budget,
}

#[derive(Clone, Copy)]
struct Context<'a> {
    input: Input<'a>,
    depth: usize,
}

impl Context<'_> {
    fn deeper(self) -> Judged<Self> {
        Ok(Self { depth: deeper(self.depth)?, ..self })
    }
}

/// Where a command's standard input comes from.
#[derive(Clone, Copy)]
enum Input<'a> {
    Inherited,
    Pipe,
    File,
    Text(&'a Arg),
}

impl Judge<'_> {
    fn script(&self, script: &Script, start: Worlds, context: Context) -> Judged<Outcome> {
        let context = context.deeper()?;
        let mut state = Outcome { success: start.clone(), failure: Worlds::default() };
        let (mut list_start, mut joint) = (start, Joint::Then);
        for pipeline in script.split_inclusive(|step| step.joint != Joint::Pipe) {
            let worlds = match joint {
                Joint::And => std::mem::take(&mut state.success),
                Joint::Or => std::mem::take(&mut state.failure),
                _ => std::mem::take(&mut state).all(),
            };
            if worlds.0.is_empty() {
                // It seems never to run, and is judged all the same.
                self.pipeline(pipeline, &list_start, context)?;
            } else {
                state.add(self.pipeline(pipeline, &worlds, context)?);
                if matches!(joint, Joint::Then | Joint::Background) {
                    list_start = worlds;
                }
            }
            joint = pipeline[pipeline.len() - 1].joint;
            if joint == Joint::Background {
                self.refuse_if_read_only("run commands in the background")?;
                state = Outcome::either(list_start.clone());
            }
        }
        Ok(state)
    }

    fn pipeline(&self, steps: &[Step], worlds: &Worlds, context: Context) -> Judged<Outcome> {
        let mut outcome = Outcome::default();
        for world in &worlds.0 {
            let mut piped = None;
            for (index, step) in steps.iter().enumerate() {
                let input = if index == 0 { context.input } else { piped.as_ref().map_or(Input::Pipe, Input::Text) };
                outcome.add(self.step(step, world, Context { input, ..context })?);
                piped = if step.joint == Joint::Pipe { self.piped_text(step, world)? } else { None };
            }
        }
        Ok(match steps {
            [only] if only.negated => Outcome { success: outcome.failure, failure: outcome.success },
            [_] => outcome,
            // Each part of a pipeline has a shell of its own.
            _ => Outcome::either(worlds.clone()),
        })
    }

    fn step(&self, step: &Step, world: &World, context: Context) -> Judged<Outcome> {
        self.budget.spend(world.size())?;
        for word in step.words.iter().chain(step.redirects.iter().map(|redirect| &redirect.target)) {
            self.substitutions(word, world, context)?;
        }
        let (mut input, mut text) = (context.input, None);
        let mut may_not_start = false;
        for redirect in &step.redirects {
            if redirect.kind == RedirectKind::Text {
                let expanded = self.expand_whole(&redirect.target, world)?;
                text = if redirect.is_input { Some(expanded) } else { text };
                continue;
            }
            self.redirect(redirect, world)?;
            may_not_start |= redirect.target.bare() != Some("/dev/null");
            if redirect.is_input {
                let is_pipe =
                    redirect.kind == RedirectKind::Read && matches!(redirect.target.0[..], [Part::PipeFrom(_)]);
                input = match redirect.kind {
                    _ if is_pipe => Input::Pipe,
                    RedirectKind::Read => Input::File,
                    _ => Input::Inherited,
                };
                text = None;
            }
        }
        let input = text.as_ref().map_or(input, Input::Text);
        let context = Context { input, ..context };
        let mut outcome = match &step.block {
            Some(block) => self.block(block, &step.words, world, context)?,
            None => self.simple_command(step, world, context)?,
        };
        if may_not_start {
            outcome.failure.add(world.clone().into());
        }
        Ok(outcome)
    }

    fn substitutions(&self, word: &Word, world: &World, context: Context) -> Judged {
        for part in &word.0 {
            // In the read-only shell, no search may count on having been given input.
            let inherited = if self.read_only { Input::Inherited } else { context.input };
            let (scripts, input) = match part {
                Part::Pattern(_) | Part::Variable { .. } => continue,
                Part::Computed(scripts) => (&scripts[..], inherited),
                Part::Output { script, .. } | Part::PipeFrom(script) => (std::slice::from_ref(script), inherited),
                Part::PipeTo(script) => (std::slice::from_ref(script), Input::Pipe),
            };
            for script in scripts {
                self.script(script, world.clone().into(), Context { input, ..context })?;
            }
            if !matches!(part, Part::Output { quoted: true, .. } | Part::PipeFrom(_)) {
                self.refuse_if_read_only("compute arguments, except as `echo \"$(command)\"` or `<(command)`")?;
            }
        }
        Ok(())
    }

    fn redirect(&self, redirect: &Redirect, world: &World) -> Judged {
        for target in self.expand(&redirect.target, world)? {
            let is_descriptor = target.text == "-" || target.text.bytes().all(|byte| byte.is_ascii_digit());
            match redirect.kind {
                _ if self.is_stream(&target) => {}
                RedirectKind::Duplicate if is_descriptor => {}
                RedirectKind::Read if !self.read_only && target.known().is_none() => {}
                RedirectKind::Read if target.text == PIPE_PATH => {}
                RedirectKind::Read => {
                    let place = world.place(&target)?;
                    self.policy.check_read(&place)?;
                    if place.real.is_dir() {
                        self.refuse_if_read_only("redirect from a folder")?;
                    }
                }
                _ if self.read_only => {
                    return Err(
                        "This shell is read-only, so it cannot redirect to a file. Let the output print.".to_owned()
                    );
                }
                _ if target.known().is_none() => self.check_file_written(&target, world)?,
                _ => self.policy.check_write(&world.place(&target)?)?,
            }
        }
        Ok(())
    }

    /// A path that holds nothing. The others reopen a descriptor, which could turn `<file` into a way to write it.
    fn is_stream(&self, arg: &Arg) -> bool {
        let others = [PIPE_PATH, "/dev/stdout", "/dev/stderr", "/dev/fd/1", "/dev/fd/2", "/dev/zero", "/dev/urandom"];
        arg.text == "/dev/null" || (!self.read_only && others.contains(&arg.text.as_str()))
    }

    fn simple_command(&self, step: &Step, world: &World, context: Context) -> Judged<Outcome> {
        let (assignments, words) =
            step.words.split_at(step.words.iter().take_while(|word| word.assigns().is_some()).count());
        // Each assignment sees those before it.
        let mut assigned = Vec::new();
        let mut so_far = (assignments.len() > 1).then(|| world.clone());
        for word in assignments {
            let setting = self.expand_whole(word, so_far.as_ref().unwrap_or(world))?;
            if let (Some(so_far), Some((name, value))) = (&mut so_far, setting.text.split_once('=')) {
                so_far.variables.insert(name.to_owned(), Arg::new(value));
            }
            assigned.push(setting);
        }
        let assignments = assigned;
        let args = self.expand_all(words, world)?;
        if self.read_only {
            return self.read_only_command(&assignments, &args, world, context);
        }
        if let Some(outcome) = self.function_call(&assignments, &args, world, context)? {
            return Ok(outcome);
        }
        // What `echo` prints into a pipe may become another command's arguments.
        let prints_text =
            step.joint != Joint::Pipe && args.first().is_some_and(|name| matches!(&*name.text, "echo" | "printf"));
        if prints_text && assignments.is_empty() && args.get(1).is_none_or(|flag| !flag.text.starts_with("-v")) {
            return Ok(Outcome::either(world.clone()));
        }
        self.guarded_command(&assignments, &args, world, context)
    }

    /// `cd` applies `..` to the folder's name, and follows links only if that leads nowhere.
    fn change_folder(&self, target: &Arg, world: &World) -> Judged<Outcome> {
        let (Some(text), Some(from)) = (target.known(), &world.folder) else {
            let folder = world.place(target).ok().map(|place| Folder { named: place.real.clone(), real: place.real });
            return Ok(Outcome { success: world.moved_to(folder).into(), failure: world.clone().into() });
        };
        let named = paths::normalize(&from.named, Path::new(text));
        let (by_name, by_links) = (Place::find_as(&from.real, &named, text)?, Place::find(&from.real, text)?);
        self.policy.check_read(&by_name)?;
        let mut outcome = Outcome::default();
        if by_links.real != by_name.real {
            self.policy.check_read(&by_links)?;
            outcome
                .success
                .add(world.moved_to(Some(Folder { named: by_links.real.clone(), real: by_links.real })).into());
        }
        if rustix::fs::access(from.named.join(text).join("."), Access::EXEC_OK).is_err() || !by_name.real.is_dir() {
            outcome.failure.add(world.clone().into());
        }
        outcome.success.add(world.moved_to(Some(Folder { named, real: by_name.real })).into());
        Ok(outcome)
    }

    fn refuse_if_read_only(&self, action: &str) -> Judged {
        if self.read_only {
            return Err(format!(
                "This shell is read-only and does not {action}. Run plain commands, one step at a time."
            ));
        }
        Ok(())
    }
}
