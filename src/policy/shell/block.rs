//! Groups, branches, loops and functions.

use std::rc::Rc;

use super::expand::{Arg, SOME_FILE, UNKNOWN};
use super::syntax::{Block, BlockKind, Word};
use super::world::{Function, Outcome, World, Worlds};
use super::{Context, Judge, Judged};

/// Under `shell`, a loop over more values than this is judged once, with the value unknown.
const MAX_UNROLLED: usize = 256;

impl Judge<'_> {
    pub fn block(&self, block: &Block, words: &[Word], world: &World, context: Context) -> Judged<Outcome> {
        let start = Worlds::from(world.clone());
        let after = match &block.kind {
            BlockKind::Group => self.in_turn(block, start, context)?,
            BlockKind::Subshell => self.in_turn(block, start.clone(), context).map(|_| start)?,
            BlockKind::Branches => self.in_any_case(block, start, context)?,
            BlockKind::While => {
                let after = self.repeatedly(block, start, context)?;
                self.refuse_if_read_only("run `while` loops")?;
                after
            }
            BlockKind::For(variable) if self.read_only => {
                self.read_only_loop(variable, &self.expand_all(words, world)?, block, world, context)?
            }
            BlockKind::For(variable) => self.each(variable, self.expand_all(words, world)?, block, world, context)?,
            BlockKind::Function(name, body) => {
                // Bash calls some functions by itself, so a body is judged even if no call is seen.
                let unknown = vec![Arg::new(SOME_FILE); 10];
                self.script(body, world.with_arguments(&unknown).into(), context)?;
                self.refuse_if_read_only("define functions")?;
                let mut world = world.clone();
                world.functions.insert(name.clone(), Function(Rc::clone(body)));
                world.into()
            }
        };
        Ok(Outcome::either(after))
    }

    /// `None` unless `args` call a function that the script has defined.
    pub fn function_call(
        &self,
        settings: &[Arg],
        args: &[Arg],
        world: &World,
        context: Context,
    ) -> Judged<Option<Outcome>> {
        let Some((name, function)) = args.first().and_then(|name| world.functions.get_key_value(&name.text)) else {
            return Ok(None);
        };
        // It may have been unset, or be defined in only one branch, so the name is judged as a program's too.
        self.guarded_command(settings, args, world, context)?;
        let mut inside = self.assign(settings, world, context)?.with_arguments(args);
        // A function that calls itself is followed once.
        inside.functions.remove(name);
        let mut after = self.script(&function.0, inside.into(), context)?.all();
        for world in &mut after.0 {
            *world = world.with_arguments(&[]);
            world.functions.entry(name.clone()).or_insert_with(|| function.clone());
        }
        // It may return early, and its variables may be local.
        after.add(world.clone().into());
        Ok(Some(Outcome::either(after)))
    }

    pub fn in_turn(&self, block: &Block, start: Worlds, context: Context) -> Judged<Worlds> {
        block.parts.iter().try_fold(start, |worlds, part| {
            let after = self.script(part, worlds.clone(), context)?.all();
            Ok(if after.0.is_empty() { worlds } else { after })
        })
    }

    /// Each part may be skipped.
    fn in_any_case(&self, block: &Block, mut worlds: Worlds, context: Context) -> Judged<Worlds> {
        for part in &block.parts {
            worlds.add(self.script(part, worlds.clone(), context)?.all());
        }
        Ok(worlds)
    }

    fn repeatedly(&self, block: &Block, mut worlds: Worlds, context: Context) -> Judged<Worlds> {
        loop {
            let (before, mut round) = (worlds.clone(), worlds.clone());
            for part in &block.parts {
                round = self.script(part, round, context)?.all();
                worlds.add(round.clone());
                if round.0.is_empty() {
                    round = worlds.clone();
                }
            }
            if worlds == before {
                return Ok(worlds);
            }
        }
    }

    fn each(&self, variable: &str, values: Vec<Arg>, block: &Block, world: &World, context: Context) -> Judged<Worlds> {
        values.iter().try_for_each(|value| self.check_names_no_secret(value, world))?;
        if !(1..=MAX_UNROLLED).contains(&values.len()) {
            let is_local = |value: &Arg| world.place(value).is_ok_and(|place| place.real.starts_with(&self.policy.cwd));
            let value = if values.iter().all(is_local) { Arg::new(SOME_FILE) } else { Arg::unknown() };
            return self.repeatedly(block, world.with_variable(variable, value).into(), context);
        }
        values.into_iter().try_fold(Worlds::from(world.clone()), |worlds, value| {
            // The words that a command prints are taken as `xargs` would take them.
            let value = if value.text == UNKNOWN.to_string() { Arg::new(SOME_FILE) } else { value };
            let worlds = worlds.0.iter().map(|world| world.with_variable(variable, value.clone())).collect();
            self.in_turn(block, Worlds(worlds), context)
        })
    }
}
