//! Takes here-documents out of a script, since the grammar fails on many everyday ones.
//!
//! Where they are is only a guess, from a rough scan of the quoting. The reader of steps must meet each one's operator
//! and line end as real tokens, or the script is refused.

use std::cell::Cell;
use std::ops::Deref;

use super::tree::PLAIN;
use super::{WorkBudget, unreadable};
use crate::policy::Judged;

/// A script in which `<<EOF` has become `<%%%%`, and the lines that belong to it are gone.
pub struct ScriptText<'a> {
    text: String,
    documents: Vec<HereDocument<'a>>,
    claimed: Cell<usize>,
    /// For the scripts within it that are parsed by themselves.
    pub budget: &'a WorkBudget,
}

pub struct HereDocument<'a> {
    /// Offsets in the new text.
    operator: usize,
    pub line_end: usize,
    pub body: &'a str,
    pub expands: bool,
}

struct Delimiter<'a> {
    name: &'a str,
    expands: bool,
    strips_tabs: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Parentheses,
    Arithmetic,
    Braces,
    Quotes,
}

impl Deref for ScriptText<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl<'a> ScriptText<'a> {
    pub fn unchanged(text: String, budget: &'a WorkBudget) -> Self {
        Self { text, documents: Vec::new(), claimed: Cell::new(0), budget }
    }

    pub fn without_documents(script: &'a str, budget: &'a WorkBudget) -> Judged<Self> {
        let mut source = Self::unchanged(String::new(), budget);
        let (mut at, mut copied) = (0, 0);
        let mut within = Vec::new();
        let mut pending = Vec::new();
        let scanned = if script.contains("<<") { script.as_bytes() } else { &[] };
        while at < scanned.len() {
            let takes_commands = matches!(within.last(), None | Some(Within::Parentheses));
            match &scanned[at..] {
                [b'<', b'<', b'<', ..] => at += 3,
                [b'<', b'<', ..] if takes_commands => {
                    let (delimiter, rest) = Delimiter::read(&script[at + 2..]).ok_or_else(unreadable)?;
                    source.text.push_str(&script[copied..at]);
                    pending.push((source.text.len(), delimiter));
                    copied = script.len() - rest.len();
                    source.text.push('<');
                    source.text.extend(std::iter::repeat_n(char::from(PLAIN), copied - at - 1));
                    at = copied;
                }
                [b'\n', ..] if !pending.is_empty() => {
                    source.text.push_str(&script[copied..=at]);
                    let line_end = source.text.len() - 1;
                    if source.text[pending[0].0..line_end].replace("\\\n", "").contains('\n') {
                        return Err(unreadable());
                    }
                    let mut rest = &script[at + 1..];
                    for (operator, delimiter) in pending.drain(..) {
                        let body;
                        (body, rest) = delimiter.split(rest, !within.is_empty()).ok_or_else(unreadable)?;
                        source.documents.push(HereDocument { operator, line_end, body, expands: delimiter.expands });
                    }
                    copied = script.len() - rest.len();
                    at = copied;
                }
                _ => at += token_length(scanned, at, &mut within),
            }
        }
        source.text.push_str(&script[copied..]);
        if pending.is_empty() { Ok(source) } else { Err(unreadable()) }
    }

    /// The here-document, if any, for which the `<` at `operator` stands.
    pub fn claim(&self, operator: usize) -> Option<&HereDocument<'a>> {
        let found = self.documents.binary_search_by_key(&operator, |document| document.operator).ok()?;
        self.claimed.set(self.claimed.get() + 1);
        Some(&self.documents[found])
    }

    pub fn is_all_claimed(&self) -> bool {
        self.claimed.get() == self.documents.len()
    }
}

/// A body that expands, as a string in double quotes for the grammar to find the substitutions in.
pub fn as_string(body: &str) -> Vec<u8> {
    let mut text = body.as_bytes().to_vec();
    let mut within = vec![Within::Quotes];
    let mut at = 0;
    while at < text.len() {
        if within.len() == 1 && matches!(text[at], b'"' | b'`') {
            text[at] = PLAIN;
        }
        at += token_length(&text, at, &mut within);
    }
    [b"\"", &text[..], b"\""].concat()
}

/// Passes over what starts at `at`, and notes what it opens or closes.
fn token_length(text: &[u8], at: usize, within: &mut Vec<Within>) -> usize {
    let rest = &text[at..];
    let up_to = |closer: u8, from: usize, escapes: bool| {
        let mut length = from;
        while length < rest.len() && rest[length] != closer {
            length += if escapes && rest[length] == b'\\' { 2 } else { 1 };
        }
        length
    };
    let starts_word = at == 0 || b" \t\n;&|(".contains(&text[at - 1]);
    let (length, opened): (usize, &[Within]) = match (rest, within.last()) {
        ([b'\\', ..] | [b'$', b'$', ..], _) => (2, &[]),
        ([b'`', ..], _) => (up_to(b'`', 1, true) + 1, &[]),
        ([b'$', b'(', b'(', ..], _) => (3, &[Within::Arithmetic; 2]),
        ([b'$', b'(', ..], _) => (2, &[Within::Parentheses]),
        ([b'$', b'{', ..], _) => (2, &[Within::Braces]),
        ([b'"', ..], Some(Within::Quotes))
        | ([b'}', ..], Some(Within::Braces))
        | ([b')', ..], Some(Within::Parentheses | Within::Arithmetic)) => {
            within.pop();
            (1, &[])
        }
        (_, Some(Within::Quotes)) => (1, &[]),
        ([b'"', ..], _) => (1, &[Within::Quotes]),
        ([b'$', b'\'', ..], _) => (up_to(b'\'', 2, true) + 1, &[]),
        ([b'\'', ..], _) => (up_to(b'\'', 1, false) + 1, &[]),
        (_, Some(Within::Braces)) => (1, &[]),
        ([b'(', ..], Some(Within::Arithmetic)) => (1, &[Within::Arithmetic]),
        ([b'(', b'(', ..], _) => (2, &[Within::Arithmetic; 2]),
        ([b'(', ..], _) => (1, &[Within::Parentheses]),
        ([b'#', ..], _) if starts_word => (up_to(b'\n', 1, false), &[]),
        _ => (1, &[]),
    };
    within.extend(opened);
    length
}

impl<'a> Delimiter<'a> {
    /// Reads what follows `<<`, if it is quoted as a whole or not at all.
    fn read(text: &'a str) -> Option<(Self, &'a str)> {
        let strips_tabs = text.starts_with('-');
        let word = text[usize::from(strips_tabs)..].trim_start_matches([' ', '\t']);
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
        let (name, rest) = match word.chars().next()? {
            quote @ ('\'' | '"') => word[1..].split_once(quote)?,
            first => {
                let word = &word[usize::from(first == '\\')..];
                word.split_at(word.find(|c| !is_plain(c))?)
            }
        };
        let is_whole = !name.is_empty() && rest.starts_with([' ', '\t', '\n', ';', '&', '|', '>', ')']);
        let expands = word.starts_with(is_plain);
        (is_whole && !name.contains(['\\', '$', '`', '\n', '\t']))
            .then_some((Self { name, expands, strips_tabs }, rest))
    }

    /// The body with which `text` starts, and what follows its closing line.
    fn split(&self, text: &'a str, is_nested: bool) -> Option<(&'a str, &'a str)> {
        let after_name = |line: &'_ str| {
            let line = if self.strips_tabs { line.trim_start_matches('\t') } else { line };
            // In a substitution, Bash also ends the body at `EOF)`.
            line.strip_prefix(self.name).map(|after| (after.is_empty(), is_nested && after.contains(')')))
        };
        let is_last = |line: &str| after_name(line).is_some_and(|(is_all, _)| is_all);
        let may_be_last = |line: &str| after_name(line).is_some_and(|(is_all, closes)| is_all || closes);
        let length = text.split('\n').take_while(|line| !is_last(line)).map(|line| line.len() + 1).sum();
        let (body, after) = text.split_at_checked(length)?;
        let joined = if self.expands { &body.replace("\\\n", "") } else { body };
        let ends_elsewhere = (self.expands && body.ends_with("\\\n")) || joined.split('\n').any(may_be_last);
        (!ends_elsewhere).then(|| (body, after.split_once('\n').map_or("", |(_, rest)| rest)))
    }
}
