//! The arguments that a word becomes: variables, then braces, `~` and wildcards, as Bash would expand them now.

use std::path::Path;

use super::arg::{Arg, PIPE_PATH, Unknown};
use super::budget::WorkBudget;
use super::state::ShellState;
use super::syntax::{Modifier, Part, Script, Word};
use super::wildcard;
use crate::policy::{Judged, Policy, globs};

const MAX_SEQUENCE: u32 = 64;
const MAX_VALUE_BYTES: usize = 4096;
const MAX_TRIMMED_BYTES: usize = 256;

/// What a set of rules makes of the values that only running can tell.
pub trait ExpansionRules {
    fn policy(&self) -> &Policy;

    fn budget(&self) -> &WorkBudget;

    /// Called wherever our expansion may differ from Bash's.
    fn tolerate(&self, uncertainty: Uncertainty) -> Judged;

    /// The value of `$(script)`.
    fn output_of(&self, script: &Script, state: &ShellState) -> Judged<Arg>;

    /// The value of `$?`, `$$`, `$RANDOM` and the like.
    fn some_number(&self) -> Arg;
}

#[derive(Clone, Copy)]
pub enum Uncertainty {
    /// The value of a variable, or the part of it that is asked for.
    Variable,
    /// A value with `\` or `(` outside quotes, whose effect depends on the version and options of Bash.
    SyntaxInValue,
    /// Braces that are too many, or that versions of Bash read differently.
    Braces,
    /// The folder in which a wildcard looks.
    WildcardFolder,
    /// Any wildcard: it is matched now, and the script may make more files before it gets there.
    WildcardMatches,
}

/// One character of a word that is being expanded.
#[derive(Clone, Copy, PartialEq)]
enum Symbol {
    /// It may still mean something to the shell.
    Bare(char),
    Quoted(char),
    /// Even empty quotes keep a word alive, and stop `~` and `{a..z}` from expanding.
    Quotes,
    Gap(Unknown),
}

use Symbol::{Bare, Quoted};

impl Symbol {
    fn bare(&self) -> Option<char> {
        if let Bare(character) = self { Some(*character) } else { None }
    }
}

pub fn words(rules: &impl ExpansionRules, words: &[Word], state: &ShellState) -> Judged<Vec<Arg>> {
    let mut args = Vec::with_capacity(words.len());
    for each in words {
        match each.literal_text() {
            Some(text) => {
                rules.budget().spend(1 + text.len() / 64 + text.matches('/').count())?;
                args.push(Arg::new(text));
            }
            None => args.extend(word(rules, each, state)?),
        }
    }
    Ok(args)
}

pub fn word(rules: &impl ExpansionRules, word: &Word, state: &ShellState) -> Judged<Vec<Arg>> {
    let mut args = Vec::new();
    for field in fields(rules, word, state, Splitting::IntoFields)? {
        let Some(alternatives) = braces(field) else {
            rules.tolerate(Uncertainty::Braces)?;
            args.push(Arg::unknown(Unknown::Text));
            continue;
        };
        for symbols in alternatives.into_iter().filter(|symbols| !symbols.is_empty()) {
            let symbols = with_home(symbols, rules.policy());
            let arg = to_arg(&symbols);
            rules.budget().spend(1 + arg.text.len() / 64 + arg.text.matches('/').count())?;
            let matches = matching_files(rules, &symbols, &arg, state)?;
            if matches.is_empty() {
                args.push(arg);
            }
            args.extend(matches);
        }
    }
    // `rm "$file"` in a loop over `*` is as broad as `rm *`.
    if let ([only], Some(value)) = (&mut args[..], word.lone_variable().and_then(|name| state.variables.get(name)))
        && value.text == only.text
        && value.pattern.is_some()
    {
        only.pattern.clone_from(&value.pattern);
    }
    Ok(args)
}

/// An assignment or a here-document, in which nothing splits or matches files.
pub fn whole(rules: &impl ExpansionRules, word: &Word, state: &ShellState) -> Judged<Arg> {
    let symbols = fields(rules, word, state, Splitting::Never)?.pop().unwrap_or_default();
    Ok(to_arg(&with_home(symbols, rules.policy())))
}

/// The `name=value` words before a command. Each sees those before it.
pub fn assignments(rules: &impl ExpansionRules, words: &[Word], state: &ShellState) -> Judged<Vec<Arg>> {
    let mut so_far = (words.len() > 1).then(|| state.clone());
    let mut expanded = Vec::new();
    for word in words {
        let assignment = whole(rules, word, so_far.as_ref().unwrap_or(state))?;
        if let (Some(so_far), Some((name, value))) = (&mut so_far, assignment.as_assignment()) {
            so_far.variables.insert(name.to_owned(), value);
        }
        expanded.push(assignment);
    }
    Ok(expanded)
}

#[derive(Clone, Copy, PartialEq)]
enum Splitting {
    IntoFields,
    Never,
}

/// The word with its values put in, and split at the spaces of those outside quotes.
fn fields(
    rules: &impl ExpansionRules,
    word: &Word,
    state: &ShellState,
    splitting: Splitting,
) -> Judged<Vec<Vec<Symbol>>> {
    let mut done = Vec::new();
    let mut field = Vec::new();
    for part in &word.0 {
        let (value, is_quoted) = match part {
            Part::Bare(text) => {
                rules.budget().spend(text.len() / 256)?;
                field.extend(text.chars().map(Bare));
                continue;
            }
            Part::Quoted(text) => {
                rules.budget().spend(text.len() / 256)?;
                field.push(Symbol::Quotes);
                field.extend(text.chars().map(Quoted));
                continue;
            }
            Part::PipeFrom(_) | Part::PipeTo(_) => (Arg::new(PIPE_PATH), true),
            Part::Computed(_) => (Arg::unknown(Unknown::Text), true),
            Part::Output { script, quoted } => (rules.output_of(script, state)?, *quoted),
            Part::Variable { name, .. } if matches!(name.as_str(), "?" | "$" | "!" | "#" | "RANDOM") => {
                (rules.some_number(), true)
            }
            Part::Variable { name, quoted, modifier } => (variable(rules, name, modifier.as_ref(), state)?, *quoted),
        };
        rules.budget().spend(value.text.len() / 64)?;
        let splits = !is_quoted && splitting == Splitting::IntoFields;
        if splits && state.variables.contains_key("IFS") {
            field.push(Symbol::Gap(Unknown::Text));
            continue;
        }
        if splits && value.text.contains(['\\', '(']) {
            rules.tolerate(Uncertainty::SyntaxInValue)?;
        }
        for (at, character) in value.text.char_indices() {
            match (value.gap_at(at), character) {
                (Some(kind), _) => field.push(Symbol::Gap(kind)),
                (None, ' ' | '\t' | '\n') if splits => done.push(std::mem::take(&mut field)),
                (None, '*' | '?' | '[' | ']' | '!' | '^' | '-') if splits => field.push(Bare(character)),
                (None, _) => field.push(Quoted(character)),
            }
        }
    }
    done.push(field);
    Ok(done)
}

fn variable(rules: &impl ExpansionRules, name: &str, modifier: Option<&Modifier>, state: &ShellState) -> Judged<Arg> {
    let value = match (state.variable(name), modifier) {
        (Some(value), None) if value.text.len() <= MAX_VALUE_BYTES => Some(value),
        (Some(value), Some(Modifier::Default)) if (1..=MAX_VALUE_BYTES).contains(&value.text.len()) => Some(value),
        (Some(value), Some(Modifier::Trim(trim))) if value.text.len() <= MAX_TRIMMED_BYTES => {
            rules.budget().spend(32)?;
            // A temporary path only stands for the real one, so a piece of it could be anything.
            if value.text.contains(&*rules.policy().temp_folder.to_string_lossy()) {
                rules.tolerate(Uncertainty::Variable)?;
            }
            Some(value.slice(wildcard::trimmed(&value.text, trim)))
        }
        _ => None,
    };
    let value = value.unwrap_or_else(|| Arg::unknown(Unknown::Text));
    if value.known().is_none() {
        rules.tolerate(Uncertainty::Variable)?;
    }
    Ok(value)
}

/// `None` if there are too many results, or braces are left that Bash's looser matching might still expand.
fn braces(field: Vec<Symbol>) -> Option<Vec<Vec<Symbol>>> {
    if !field.contains(&Bare('{')) {
        return Some(vec![field]);
    }
    let mut listed = Vec::new();
    let mut open = None;
    for symbol in field {
        if symbol == Bare('}')
            && let Some(start) = open.take()
            && let Some(list) = sequence(&listed[start..])
        {
            listed.splice(start.., list.chars().map(Bare));
        }
        listed.push(symbol);
        if symbol == Bare('{') {
            open = Some(listed.len());
        }
    }
    let may_expand = |symbols: &Vec<Symbol>| {
        let marks: String = symbols.iter().filter_map(Symbol::bare).collect();
        let inside = marks.split_once('{').and_then(|(_, rest)| rest.rsplit_once('}'));
        inside.is_some_and(|(inside, _)| inside.contains(',') || inside.contains(".."))
    };
    globs::expand_lists(listed, Symbol::bare).filter(|all| !all.iter().any(may_expand))
}

/// `1..3` as `1,2,3`, and `a..c` as `a,b,c`.
fn sequence(symbols: &[Symbol]) -> Option<String> {
    let text: String = symbols.iter().map(Symbol::bare).collect::<Option<_>>()?;
    let (first, last) = text.split_once("..")?;
    let number = |text: &str| text.parse::<u32>().ok().filter(|number| number.to_string() == text);
    let items: Vec<String> = match (number(first), number(last), first.as_bytes(), last.as_bytes()) {
        (Some(first), Some(last), ..) if last.checked_sub(first)? < MAX_SEQUENCE => {
            (first..=last).map(|number| number.to_string()).collect()
        }
        (.., &[first @ b'a'..=b'z'], &[last @ b'a'..=b'z']) => (first..=last).map(|c| char::from(c).into()).collect(),
        _ => return None,
    };
    (items.len() > 1).then(|| items.join(","))
}

/// Expands a `~` at the start of a word, or after its `name=`.
fn with_home(mut symbols: Vec<Symbol>, policy: &Policy) -> Vec<Symbol> {
    let name =
        symbols.iter().take_while(|symbol| matches!(symbol, Bare('a'..='z' | 'A'..='Z' | '0'..='9' | '_'))).count();
    let start = if name > 0 && symbols.get(name) == Some(&Bare('=')) { name + 1 } else { 0 };
    // In an assignment, `~` also expands after a colon.
    if start > 0 && symbols.windows(2).any(|pair| pair == [Bare(':'), Bare('~')]) {
        let hidden = |symbol| if symbol == Bare('~') { Symbol::Gap(Unknown::Text) } else { symbol };
        return symbols.into_iter().map(hidden).collect();
    }
    if symbols.get(start) == Some(&Bare('~')) {
        let is_own = symbols.get(start + 1).is_none_or(|&next| next == Bare('/'));
        let home = match policy.home.as_deref().and_then(Path::to_str) {
            Some(home) if is_own => home.chars().map(Quoted).collect(),
            _ => vec![Symbol::Gap(Unknown::Text)],
        };
        symbols.splice(start..=start, home);
    }
    symbols
}

/// The files that `symbols` match, if they hold a wildcard. `arg` is the same word as plain text.
fn matching_files(rules: &impl ExpansionRules, symbols: &[Symbol], arg: &Arg, state: &ShellState) -> Judged<Vec<Arg>> {
    if !symbols.iter().any(|symbol| matches!(symbol, Bare('*' | '?' | '['))) {
        return Ok(Vec::new());
    }
    let pattern = to_pattern(symbols);
    if !wildcard::has_wildcard(&pattern) {
        return Ok(Vec::new());
    }
    rules.tolerate(Uncertainty::WildcardMatches)?;
    let folder = state.real_folder().or(pattern.starts_with('/').then_some(Path::new("/")));
    let Some(folder) = folder.filter(|_| arg.known().is_some()) else {
        return rules.tolerate(Uncertainty::WildcardFolder).map(|()| Vec::new());
    };
    let names = wildcard::matches(&pattern, folder, rules.budget())?;
    Ok(names.into_iter().map(|name| Arg::matched(name, &pattern)).collect())
}

fn to_arg(symbols: &[Symbol]) -> Arg {
    let mut arg = Arg::new(String::with_capacity(symbols.len()));
    for symbol in symbols {
        match *symbol {
            Bare(character) | Quoted(character) => arg.text.push(character),
            Symbol::Quotes => {}
            Symbol::Gap(kind) => arg.push_gap(kind),
        }
    }
    arg
}

/// A shell pattern, in which a backslash quotes.
fn to_pattern(symbols: &[Symbol]) -> String {
    let mut pattern = String::with_capacity(symbols.len());
    for symbol in symbols {
        match *symbol {
            Quoted(character) if character.is_ascii_punctuation() && character != '/' => {
                pattern.extend(['\\', character])
            }
            Bare(character) | Quoted(character) => pattern.push(character),
            Symbol::Quotes | Symbol::Gap(_) => {}
        }
    }
    pattern
}

#[cfg(test)]
mod tests;
