//! Follows a script's lists, pipes and redirections, and hands each thing that it finds to a set of rules.

use super::arg::Arg;
use super::expand::{self, ExpansionRules};
use super::state::{Exits, ShellState, States};
use super::syntax::{Joint, Part, RedirectKind, Script, ShellBlock, ShellStep, Word, deeper};
use crate::policy::Judged;

/// No method has a default, so each set of rules says for itself what it makes of every construct.
pub trait ShellRules: ExpansionRules {
    /// One part of a word, with any script that it runs.
    fn word_part(&self, part: &Part, state: &ShellState, context: ShellContext) -> Judged;

    /// A redirection to or from a file.
    fn redirect(&self, kind: RedirectKind, target: &Arg, state: &ShellState) -> Judged;

    /// A simple command. `args` is empty if it only assigns.
    fn command(&self, assignments: &[Arg], args: &[Arg], state: &ShellState, context: ShellContext) -> Judged<Exits>;

    /// Gives the states that the block can leave.
    fn block(&self, block: &ShellBlock, words: &[Word], state: &ShellState, context: ShellContext) -> Judged<States>;

    /// A list that ends in `&`.
    fn background(&self) -> Judged;

    /// The text that `step` writes into a pipe, if the script spells it out and the rules care.
    fn piped_text(&self, step: &ShellStep, state: &ShellState) -> Judged<Option<Arg>>;
}

#[derive(Clone, Copy, Default)]
pub struct ShellContext<'a> {
    pub input: InputSource<'a>,
    pub depth: usize,
}

impl ShellContext<'_> {
    pub fn deeper(self) -> Judged<Self> {
        Ok(Self { depth: deeper(self.depth)?, ..self })
    }
}

/// Where a command's standard input comes from.
#[derive(Clone, Copy, Default)]
pub enum InputSource<'a> {
    #[default]
    Inherited,
    Pipe,
    File,
    Text(&'a Arg),
}

pub fn script(rules: &impl ShellRules, script: &Script, start: States, context: ShellContext) -> Judged<Exits> {
    let context = context.deeper()?;
    let mut exits = Exits { success: start.clone(), failure: States::default() };
    let mut list_start = start;
    let mut joint = Joint::Then;
    for steps in script.split_inclusive(|step| step.joint != Joint::Pipe) {
        let states = match joint {
            Joint::And => std::mem::take(&mut exits.success),
            Joint::Or => std::mem::take(&mut exits.failure),
            _ => std::mem::take(&mut exits).all(),
        };
        if states.0.is_empty() {
            // It seems never to run, and is judged all the same.
            pipeline(rules, steps, &list_start, context)?;
        } else {
            exits.add(pipeline(rules, steps, &states, context)?);
            if matches!(joint, Joint::Then | Joint::Background) {
                list_start = states;
            }
        }
        joint = steps[steps.len() - 1].joint;
        if joint == Joint::Background {
            rules.background()?;
            exits = Exits::either(list_start.clone());
        }
    }
    Ok(exits)
}

/// The parts of `block`, one after another.
pub fn in_turn(rules: &impl ShellRules, block: &ShellBlock, start: States, context: ShellContext) -> Judged<States> {
    block.parts.iter().try_fold(start, |states, part| {
        let after = script(rules, part, states.clone(), context)?.all();
        Ok(if after.0.is_empty() { states } else { after })
    })
}

/// The parts of `block`, any of which may be skipped.
pub fn branches(
    rules: &impl ShellRules,
    block: &ShellBlock,
    mut states: States,
    context: ShellContext,
) -> Judged<States> {
    for part in &block.parts {
        states.add(script(rules, part, states.clone(), context)?.all());
    }
    Ok(states)
}

fn pipeline(rules: &impl ShellRules, steps: &[ShellStep], states: &States, context: ShellContext) -> Judged<Exits> {
    let mut exits = Exits::default();
    for state in &states.0 {
        let mut piped = None;
        for (index, each) in steps.iter().enumerate() {
            let input =
                if index == 0 { context.input } else { piped.as_ref().map_or(InputSource::Pipe, InputSource::Text) };
            exits.add(step(rules, each, state, ShellContext { input, ..context })?);
            piped = if each.joint == Joint::Pipe { rules.piped_text(each, state)? } else { None };
        }
    }
    Ok(match steps {
        [only] if only.negated => Exits { success: exits.failure, failure: exits.success },
        [_] => exits,
        // Each part of a pipeline has a shell of its own.
        _ => Exits::either(states.clone()),
    })
}

fn step(rules: &impl ShellRules, step: &ShellStep, state: &ShellState, context: ShellContext) -> Judged<Exits> {
    rules.budget().spend(state.size())?;
    let words = step.words.iter().chain(step.redirects.iter().map(|redirect| &redirect.target));
    for part in words.flat_map(|word| &word.0) {
        rules.word_part(part, state, context)?;
    }

    let mut input = context.input;
    let mut text = None;
    let mut may_not_start = false;
    for redirect in &step.redirects {
        if redirect.kind == RedirectKind::Text {
            let expanded = expand::whole(rules, &redirect.target, state)?;
            text = if redirect.is_input { Some(expanded) } else { text };
            continue;
        }
        for target in expand::word(rules, &redirect.target, state)? {
            let is_descriptor = target.text == "-" || target.text.bytes().all(|byte| byte.is_ascii_digit());
            if !(redirect.kind == RedirectKind::Duplicate && is_descriptor) {
                rules.redirect(redirect.kind, &target, state)?;
            }
        }
        may_not_start |= redirect.target.bare() != Some("/dev/null");
        if redirect.is_input {
            input = match (redirect.kind, &redirect.target.0[..]) {
                (RedirectKind::Read, [Part::PipeFrom(_)]) => InputSource::Pipe,
                (RedirectKind::Read, _) => InputSource::File,
                _ => InputSource::Inherited,
            };
            text = None;
        }
    }

    let context = ShellContext { input: text.as_ref().map_or(input, InputSource::Text), ..context };
    let mut exits = match &step.block {
        Some(block) => Exits::either(rules.block(block, &step.words, state, context)?),
        None => {
            let (assignments, words) = step.words.split_at(step.words.iter().take_while(|word| word.assigns()).count());
            let assignments = expand::assignments(rules, assignments, state)?;
            rules.command(&assignments, &expand::words(rules, words, state)?, state, context)?
        }
    };
    if may_not_start {
        exits.failure.add(state.clone().into());
    }
    Ok(exits)
}
