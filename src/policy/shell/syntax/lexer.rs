//! Reads the quotes and expansions of one word from the text.

use std::collections::BTreeMap;
use std::ops::Range;

use tree_sitter::Node;

use super::here_document::{self, HereDocument, ScriptText};
use super::tree::{self, children};
use super::word::{Modifier, Part, Word, name_length};
use super::{Script, WorkBudget, deeper, parse, steps, unreadable};
use crate::policy::Judged;

/// Some tokens take in the space before them.
pub fn start_of(node: Node, source: &str) -> usize {
    let text = source.get(node.byte_range()).unwrap_or_default();
    let mut rest = text;
    while let Some(after) = rest.strip_prefix([' ', '\t', '\n']).or_else(|| rest.strip_prefix("\\\n")) {
        rest = after;
    }
    node.start_byte() + text.len() - rest.len()
}

pub fn read(source: &ScriptText, range: Range<usize>, nodes: &[Node], depth: usize) -> Judged<Word> {
    let mut lexer = Lexer::new(source, range, nodes, depth)?;
    if lexer.rest.starts_with('#') {
        return Err(unreadable());
    }
    lexer.unquoted()?;
    Ok(lexer.word)
}

pub fn read_document(document: &HereDocument, depth: usize, budget: &WorkBudget) -> Judged<Word> {
    let body = document.body;
    if !document.expands {
        return Ok(Word::literal(body));
    }
    let source = ScriptText::unchanged(format!("\"{body}\""), budget);
    let nests = ["$(", "${", "$["].iter().any(|opener| body.contains(opener));
    let tree = nests.then(|| tree::parse(&here_document::as_string(body), budget)).transpose()?;
    let root = tree.as_ref().map(|tree| tree.root_node());
    let mut lexer = Lexer::new(&source, 1..1 + body.len(), root.as_slice(), depth)?;
    lexer.quoted(None)?;
    Ok(lexer.word)
}

/// Arithmetic, a test or a `${…}`: only the commands in it matter.
pub fn read_opaque(source: &ScriptText, node: Node, depth: usize) -> Judged<Word> {
    Ok(Word(vec![Part::Computed(scripts_in(source, node, depth)?)]))
}

fn scripts_in(source: &ScriptText, node: Node, depth: usize) -> Judged<Vec<Script>> {
    let mut scripts = Vec::new();
    let mut pending = vec![node];
    while let Some(node) = pending.pop() {
        let text = source.get(start_of(node, source)..node.end_byte()).ok_or_else(unreadable)?;
        match node.kind() {
            "command_substitution" if text.starts_with('`') => {
                scripts.push(backquoted(&text[1..], depth, source.budget)?.0);
            }
            "command_substitution" | "process_substitution" => scripts.push(substituted(source, node, depth)?),
            // The grammar leaves some substitutions as text, and arithmetic runs even quoted ones.
            _ if node.child_count() == 0
                && node.is_named()
                && ["$(", "`", "<(", ">("].iter().any(|s| text.contains(s)) =>
            {
                return Err(unreadable());
            }
            _ => pending.extend(children(node).into_iter().rev()),
        }
    }
    Ok(scripts)
}

fn is_on_one_line(node: Node) -> bool {
    node.start_position().row == node.end_position().row
}

/// The script in `$(…)`, `<(…)` or `>(…)`.
fn substituted(source: &ScriptText, node: Node, depth: usize) -> Judged<Script> {
    match children(node).as_slice() {
        [open, inside @ .., close] if close.kind() == ")" => {
            steps::read(source, open.end_byte()..close.end_byte() - 1, inside.to_vec(), depth)
        }
        _ => Err(unreadable()),
    }
}

/// The script that `text` holds up to its closing backquote, and what follows that.
fn backquoted<'a>(text: &'a str, depth: usize, budget: &WorkBudget) -> Judged<(Script, &'a str)> {
    let mut inside = String::new();
    let mut characters = text.chars();
    loop {
        match characters.next().ok_or_else(unreadable)? {
            '`' => return Ok((parse(&inside, deeper(depth)?, budget)?, characters.as_str())),
            '\\' if characters.as_str().starts_with(['`', '\\', '$']) => inside.extend(characters.next()),
            // Whether this backslash stays depends on the quotes around the substitution.
            '\\' if characters.as_str().starts_with('"') => return Err(unreadable()),
            other => inside.push(other),
        }
    }
}

struct Lexer<'a> {
    source: &'a ScriptText<'a>,
    rest: &'a str,
    end: usize,
    depth: usize,
    has_braces: bool,
    /// The outermost nodes that nest, by where they start.
    nested: BTreeMap<usize, Node<'a>>,
    word: Word,
}

impl<'a> Lexer<'a> {
    fn new(source: &'a ScriptText<'a>, range: Range<usize>, nodes: &[Node<'a>], depth: usize) -> Judged<Self> {
        let rest = source.get(range.clone()).ok_or_else(unreadable)?;
        let mut nested = BTreeMap::new();
        let mut pending = if rest.contains(['(', '{', '[']) { nodes.to_vec() } else { Vec::new() };
        while let Some(node) = pending.pop() {
            match node.kind() {
                "command_substitution" | "process_substitution" | "expansion" | "arithmetic_expansion" | "array" => {
                    nested.insert(start_of(node, source), node);
                }
                _ => pending.extend(children(node)),
            }
        }
        Ok(Self { source, rest, end: range.end, depth, has_braces: rest.contains('{'), nested, word: Word::default() })
    }

    fn next(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    fn skip(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    /// Passes over the node that the last character opened.
    fn nested_node(&mut self) -> Judged<Node<'a>> {
        let node = *self.nested.get(&(self.end - self.rest.len() - 1)).ok_or_else(unreadable)?;
        self.rest = self.source.get(node.end_byte()..self.end).ok_or_else(unreadable)?;
        Ok(node)
    }

    fn unquoted(&mut self) -> Judged {
        while let Some(character) = self.next() {
            match character {
                '\\' => match self.next().ok_or_else(unreadable)? {
                    '\n' => {}
                    escaped => self.word.push_quoted(escaped),
                },
                '\'' => {
                    let (inside, rest) = self.rest.split_once('\'').ok_or_else(unreadable)?;
                    self.word.open_quotes();
                    inside.chars().for_each(|character| self.word.push_quoted(character));
                    self.rest = rest;
                }
                '"' => self.quoted(Some('"'))?,
                '$' if self.skip("\"") => self.quoted(Some('"'))?,
                '$' if self.skip("'") => self.c_quoted()?,
                '$' => self.dollar(false)?,
                '`' => self.backquotes()?,
                '<' | '>' => {
                    let node = self.nested_node()?;
                    let script = substituted(self.source, node, self.depth)?;
                    self.word.0.push(match character {
                        '>' => Part::PipeTo(script),
                        _ if is_on_one_line(node) => Part::PipeFrom(script),
                        _ => Part::Computed(vec![script]),
                    });
                }
                '(' => {
                    let array = scripts_in(self.source, self.nested_node()?, self.depth)?;
                    self.word.0.push(Part::Computed(array));
                }
                ' ' | '\t' | '\n' | ';' | '&' | '|' | ')' => return Err(unreadable()),
                plain => self.word.push_bare(plain),
            }
        }
        Ok(())
    }

    fn quoted(&mut self, closer: Option<char>) -> Judged {
        self.word.open_quotes();
        loop {
            let character = self.next();
            if character == closer {
                return Ok(());
            }
            match character.ok_or_else(unreadable)? {
                '\\' if self.skip("\n") => {}
                '\\' if self.rest.starts_with(|next| matches!(next, '$' | '`' | '\\') || Some(next) == closer) => {
                    let escaped = self.next().ok_or_else(unreadable)?;
                    self.word.push_quoted(escaped);
                }
                '$' => self.dollar(true)?,
                '`' => self.backquotes()?,
                plain => self.word.push_quoted(plain),
            }
        }
    }

    /// `$'…'`. Only escapes of ASCII characters are worked out.
    fn c_quoted(&mut self) -> Judged {
        self.word.open_quotes();
        loop {
            let character = match self.next().ok_or_else(unreadable)? {
                '\'' => return Ok(()),
                '\\' if self.rest.starts_with(|digit: char| digit.is_digit(8)) => self.coded(8, 3),
                '\\' => match self.next().ok_or_else(unreadable)? {
                    'n' => Some('\n'),
                    't' => Some('\t'),
                    'r' => Some('\r'),
                    'e' => Some('\x1b'),
                    'x' => self.coded(16, 2),
                    'u' => self.coded(16, 4),
                    itself @ ('\\' | '\'' | '"') => Some(itself),
                    _ => None,
                },
                plain => Some(plain),
            };
            match character {
                Some(character) => self.word.push_quoted(character),
                None => self.word.0.push(Part::Computed(Vec::new())),
            }
        }
    }

    fn coded(&mut self, radix: u32, most_digits: usize) -> Option<char> {
        let length = self.rest.chars().take(most_digits).take_while(|digit| digit.is_digit(radix)).count();
        let (digits, rest) = self.rest.split_at(length);
        self.rest = rest;
        u8::from_str_radix(digits, radix).ok().filter(|code| (1..0x80).contains(code)).map(char::from)
    }

    fn backquotes(&mut self) -> Judged {
        let (script, rest) = backquoted(self.rest, self.depth, self.source.budget)?;
        self.rest = rest;
        self.word.0.push(Part::Computed(vec![script]));
        Ok(())
    }

    fn dollar(&mut self, quoted: bool) -> Judged {
        let braced = self.rest.strip_prefix('{').map(|inside| inside.split_at(name_length(inside)));
        if let Some((name, rest)) = braced.filter(|(name, _)| !name.is_empty())
            && let Some((modifier, rest)) = Modifier::read(rest)
        {
            self.rest = rest;
            self.word.0.push(Part::Variable { name: name.to_owned(), quoted, modifier: Some(modifier) });
            return Ok(());
        }
        let (name, rest) = match braced {
            Some((name, rest)) if !name.is_empty() && rest.starts_with('}') => (name, &rest[1..]),
            _ if self.rest.starts_with(|next: char| next.is_ascii_digit() || "?$!#@*-".contains(next)) => {
                self.rest.split_at(1)
            }
            _ => self.rest.split_at(name_length(self.rest)),
        };
        // Bash joins lines before it reads a `$` or a name.
        let joined = rest.strip_prefix("\\\n");
        if joined.is_some_and(|next| name.is_empty() || !next.starts_with([' ', '\t'])) {
            return Err(unreadable());
        }
        // Braces expand first, so `$a{b,c}` is `$ab $ac`, and `{$,}a` is `$a a`.
        let marks: &[char] = if name.is_empty() { &[',', '}'] } else { &['{', ',', '}'] };
        if !quoted && braced.is_none() && rest.starts_with(marks) && self.has_braces {
            self.rest = rest;
            self.word.0.push(Part::Computed(Vec::new()));
        } else if !name.is_empty() {
            self.rest = rest;
            self.word.0.push(Part::Variable { name: name.to_owned(), quoted, modifier: None });
        } else if self.rest.starts_with(['(', '{', '[']) {
            let may_be_arithmetic = self.rest.starts_with("((");
            let node = self.nested_node()?;
            self.word.0.push(match node.kind() {
                "command_substitution" if is_on_one_line(node) && !may_be_arithmetic => {
                    Part::Output { script: substituted(self.source, node, self.depth)?, quoted }
                }
                _ => Part::Computed(scripts_in(self.source, node, self.depth)?),
            });
        } else {
            self.word.push_quoted('$');
        }
        Ok(())
    }
}
