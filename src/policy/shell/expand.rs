//! The arguments that a word becomes.

use std::path::Path;

use super::syntax::{EMPTY_QUOTES, Part, Word, push_quoted};
use super::wildcard;
use super::world::World;
use super::{Judge, Judged};
use crate::policy::{globs, quote};

/// Stands in an argument for text that only running can tell. No real argument holds it.
pub const UNKNOWN: char = '\0';

/// Ends a path that a search fills in: any file under the folder before it. It starts as unknown text does.
pub const SOME_FILE: &str = "\0\u{2}";

/// What Bash passes for `<(…)`.
pub const PIPE_PATH: &str = "/dev/fd/63";

const MAX_SEQUENCE: u32 = 64;
const MAX_VALUE_BYTES: usize = 4096;
const MAX_TRIMMED_BYTES: usize = 256;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Arg {
    pub text: String,
    /// The wildcard pattern that this file name matched.
    pub pattern: Option<String>,
}

impl Arg {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), pattern: None }
    }

    pub fn unknown() -> Self {
        Self::new(UNKNOWN)
    }

    pub fn known(&self) -> Option<&str> {
        (!self.text.contains(UNKNOWN)).then_some(&self.text)
    }
}

/// A command as a reason names it.
pub fn shown(args: &[Arg]) -> String {
    let words: Vec<_> = args.iter().take(4).map(|arg| arg.text.replace(SOME_FILE, "…").replace(UNKNOWN, "…")).collect();
    quote(&words.join(" "))
}

impl Judge<'_> {
    /// Expands braces, `~`, known variables and wildcards, as Bash would at this moment.
    pub fn expand(&self, word: &Word, world: &World) -> Judged<Vec<Arg>> {
        let mut args = Vec::new();
        for field in self.fields(word, world, true)? {
            let alternatives = if field.contains('{') { braces(&field) } else { Some(vec![field]) };
            // Such a word could list any folder.
            let may_list = |pattern: &String| {
                wildcard::has_wildcard(pattern) && (world.folder.is_none() || self.with_home(pattern).contains(UNKNOWN))
            };
            if self.read_only && alternatives.as_ref().is_none_or(|all| all.iter().any(may_list)) {
                self.refuse_if_read_only("expand so long a list, or a wildcard whose folder it cannot tell")?;
            }
            for pattern in alternatives.unwrap_or_else(|| vec![UNKNOWN.into()]).iter().filter(|text| !text.is_empty()) {
                let pattern = self.with_home(pattern).replace(EMPTY_QUOTES, "");
                let folder = world.real_folder().or(pattern.starts_with('/').then_some(Path::new("/")));
                let matches = match folder {
                    Some(folder) if !pattern.contains(UNKNOWN) => wildcard::matches(&pattern, folder, &self.budget)?,
                    _ => Vec::new(),
                };
                self.budget.spend(1 + pattern.len() / 64 + pattern.matches('/').count())?;
                if matches.is_empty() {
                    args.push(Arg::new(globs::unescape(&pattern)));
                }
                args.extend(matches.into_iter().map(|text| Arg { text, pattern: Some(pattern.clone()) }));
            }
        }
        // `rm "$file"` in a loop over `*` is as broad as `rm *`.
        let mut parts = word
            .0
            .iter()
            .filter(|part| !matches!(part, Part::Pattern(text) if text.starts_with(EMPTY_QUOTES) && text.len() == 1));
        if let (Some(Part::Variable { name, trim: None, .. }), None, [only]) =
            (parts.next(), parts.next(), &mut args[..])
            && let Some(value) = world.variables.get(name).filter(|value| !self.read_only && value.text == only.text)
        {
            only.pattern.clone_from(&value.pattern);
        }
        Ok(args)
    }

    pub fn expand_all(&self, words: &[Word], world: &World) -> Judged<Vec<Arg>> {
        words.iter().try_fold(Vec::new(), |mut args, word| {
            args.extend(self.expand(word, world)?);
            Ok(args)
        })
    }

    /// Expands an assignment or a here-document, in which nothing splits or matches files.
    pub fn expand_whole(&self, word: &Word, world: &World) -> Judged<Arg> {
        let pattern = self.with_home(&self.fields(word, world, false)?.concat());
        Ok(Arg::new(globs::unescape(&pattern.replace(EMPTY_QUOTES, ""))))
    }

    fn with_home(&self, pattern: &str) -> String {
        let is_name = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        // In an assignment, `~` also expands after a colon.
        if pattern.split_once('=').is_some_and(|(name, value)| is_name(name) && value.contains(":~")) {
            return pattern.replace('~', &UNKNOWN.to_string());
        }
        let (before, after) = match pattern.split_once('~') {
            Some((before, after)) if before.is_empty() || before.strip_suffix('=').is_some_and(is_name) => {
                (before, after)
            }
            _ => return pattern.to_owned(),
        };
        let (user, path) = after.split_at(after.find('/').unwrap_or(after.len()));
        let mut expanded = before.to_owned();
        match self.policy.home.as_deref().and_then(Path::to_str) {
            Some(home) if user.is_empty() => home.chars().for_each(|character| push_quoted(&mut expanded, character)),
            _ => expanded.push(UNKNOWN),
        }
        expanded + path
    }

    /// The word's patterns, once the values that are known have been put in.
    fn fields(&self, word: &Word, world: &World, splits: bool) -> Judged<Vec<String>> {
        let mut done = Vec::new();
        let mut field = String::new();
        for part in &word.0 {
            let (value, quoted) = match part {
                Part::Pattern(pattern) => {
                    self.budget.spend(pattern.len() / 256)?;
                    field.push_str(pattern);
                    continue;
                }
                Part::PipeFrom(_) | Part::PipeTo(_) => (Some(PIPE_PATH.to_owned()), true),
                Part::Computed(_) => (None, true),
                Part::Output { script, quoted } => (self.foreseen_output(script, world)?, *quoted),
                // A number, whose value matters to no rule of `shell`.
                Part::Variable { name, .. } if matches!(name.as_str(), "?" | "$" | "!" | "#" | "RANDOM") => {
                    ((!self.read_only).then(|| "0".to_owned()), true)
                }
                Part::Variable { name, quoted, trim } => {
                    let most = if trim.is_some() { MAX_TRIMMED_BYTES } else { MAX_VALUE_BYTES };
                    let value = world
                        .variable(name)
                        .filter(|value| value.len() <= most && !(self.read_only && value.contains(UNKNOWN)));
                    if value.is_none() {
                        self.refuse_if_read_only("expand a variable whose value it cannot tell")?;
                    }
                    let value = value.map(|value| trim.as_ref().map_or(value, |trim| wildcard::trimmed(value, trim)));
                    self.budget.spend(if trim.is_some() { 32 } else { 0 })?;
                    (value.map(str::to_owned), *quoted)
                }
            };
            self.budget.spend(value.as_ref().map_or(0, String::len) / 64)?;
            match value {
                Some(value) if quoted || !splits => value.chars().for_each(|each| push_quoted(&mut field, each)),
                Some(value) if world.variable("IFS").is_none() => {
                    // What these do to a wildcard depends on the version and options of Bash.
                    if value.contains(['\\', '(']) {
                        self.refuse_if_read_only("expand a value with `\\` or `(` outside quotes")?;
                    }
                    for character in value.chars() {
                        match character {
                            ' ' | '\t' | '\n' => done.push(std::mem::take(&mut field)),
                            '*' | '?' | '[' | ']' | '!' | '^' | '-' => field.push(character),
                            other => push_quoted(&mut field, other),
                        }
                    }
                }
                _ => field.push(UNKNOWN),
            }
        }
        done.push(field);
        Ok(done)
    }
}

/// `None` if there are too many results, or braces are left that Bash's looser matching might still expand.
fn braces(pattern: &str) -> Option<Vec<String>> {
    let mut listed = String::new();
    let (mut copied, mut open) = (0, None);
    for (at, character) in globs::unquoted(pattern) {
        if character == '{' {
            open = Some(at + 1);
        } else if character == '}'
            && let Some(start) = open.take()
            && let Some(list) = sequence(&pattern[start..at])
        {
            listed.extend([&pattern[copied..start], &list]);
            copied = at;
        }
    }
    let may_expand = |text: &String| {
        let marks: String = globs::unquoted(text).map(|(_, character)| character).collect();
        let inside = marks.split_once('{').and_then(|(_, rest)| rest.rsplit_once('}'));
        inside.is_some_and(|(inside, _)| inside.contains(',') || inside.contains(".."))
    };
    globs::alternatives(&(listed + &pattern[copied..])).filter(|all| !all.iter().any(may_expand))
}

/// `1..3` as `1,2,3`, and `a..c` as `a,b,c`.
fn sequence(text: &str) -> Option<String> {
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
