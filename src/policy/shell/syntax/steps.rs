//! Turns the tree's tokens into a flat list of steps.

use std::mem;
use std::ops::Range;

use tree_sitter::Node;

use super::tree::children;
use super::word::{self, Word};
use super::{Block, BlockKind, Joint, Redirect, RedirectKind, Script, Step, deeper, unreadable};
use crate::policy::Judged;

/// Words that Bash does not take for a command's name. Finding one there means that the tree has missed a block.
const KEYWORDS: [&str; 19] = [
    "if", "then", "elif", "else", "fi", "case", "esac", "for", "select", "while", "until", "do", "done", "function",
    "coproc", "{", "}", "[[", "]]",
];

/// Reads `nodes`, which are all that `range` of `source` holds.
pub fn read(source: &str, range: Range<usize>, nodes: Vec<Node>, depth: usize) -> Judged<Script> {
    let mut reader = Reader {
        source,
        depth: deeper(depth)?,
        at: range.start,
        script: Script::new(),
        step: Step::default(),
        pieces: Vec::new(),
        redirect: None,
        here_document: None,
    };
    // A long `a && b && …` is a deep tree, so the walk keeps its own stack.
    let mut pending = nodes;
    pending.reverse();
    while let Some(node) = pending.pop() {
        if is_only_grouping(node, source) {
            pending.extend(children(node).into_iter().rev());
        } else {
            reader.take(node)?;
        }
    }
    reader.skip_to(range.end)?;
    reader.end_step(Joint::Then)?;
    if reader.here_document.is_some() { Err(unreadable()) } else { Ok(reader.script) }
}

fn is_only_grouping(node: Node, source: &str) -> bool {
    match node.kind() {
        "program"
        | "list"
        | "pipeline"
        | "redirected_statement"
        | "negated_command"
        | "command"
        | "command_name"
        | "declaration_command"
        | "unset_command"
        | "variable_assignments"
        | "file_redirect"
        | "heredoc_redirect"
        | "herestring_redirect"
        | "unary_expression"
        | "binary_expression" => true,
        // `[` is an ordinary command, in which `>` still redirects.
        "test_command" => !opens_with(node, source, "[["),
        _ => false,
    }
}

fn opens_with(node: Node, source: &str, token: &str) -> bool {
    source.get(node.start_byte()..).is_some_and(|text| text.starts_with(token))
}

struct Reader<'a> {
    source: &'a str,
    depth: usize,
    /// The end of the last token.
    at: usize,
    script: Script,
    step: Step,
    /// The touching nodes of the word being read.
    pieces: Vec<Node<'a>>,
    /// An operator that awaits its target.
    redirect: Option<RedirectKind>,
    here_document: Option<HereDocument<'a>>,
}

struct HereDocument<'a> {
    /// Its step, and its place among that step's redirections.
    owner: (usize, usize),
    strips_tabs: bool,
    delimiter: &'a str,
    body: Option<Node<'a>>,
    body_start: Option<usize>,
}

impl<'a> Reader<'a> {
    fn text(&self, range: Range<usize>) -> Judged<&'a str> {
        self.source.get(range).ok_or_else(unreadable)
    }

    fn take(&mut self, node: Node<'a>) -> Judged {
        match (node.kind(), &mut self.here_document) {
            ("heredoc_body", Some(document)) => {
                document.body = Some(node);
                return Ok(());
            }
            ("heredoc_end", _) => return self.end_here_document(node),
            ("\n", _) => return Ok(()),
            _ => {}
        }
        self.skip_to(word::start_of(node, self.source))?;
        if self.here_document.as_ref().is_some_and(|document| document.body_start.is_some()) {
            return Err(unreadable());
        }
        self.at = node.end_byte();
        match node.kind() {
            "comment" if self.pieces.is_empty() => Ok(()),
            ";" => self.end_step(Joint::Then),
            "&&" => self.end_step(Joint::And),
            "||" => self.end_step(Joint::Or),
            "|" | "|&" => self.end_step(Joint::Pipe),
            "&" => self.end_step(Joint::Background),
            "<" => self.start_redirect(RedirectKind::Read),
            ">" | ">>" | ">|" => self.start_redirect(RedirectKind::Write),
            "&>" | "&>>" => self.end_word().and_then(|()| self.start_redirect(RedirectKind::Write)),
            ">&" | "<&" => self.start_redirect(RedirectKind::Duplicate),
            ">&-" | "<&-" => self.end_descriptor(),
            "<<<" => self.start_redirect(RedirectKind::Text),
            "<<" | "<<-" if self.here_document.is_none() => {
                self.end_descriptor()?;
                let owner = (self.script.len(), self.step.redirects.len());
                self.step.redirects.push(Redirect { kind: RedirectKind::Text, target: Word::default() });
                let strips_tabs = node.kind() == "<<-";
                self.here_document =
                    Some(HereDocument { owner, strips_tabs, delimiter: "", body: None, body_start: None });
                Ok(())
            }
            "heredoc_start" => {
                let delimiter = self.text(node.byte_range())?;
                self.here_document.as_mut().ok_or_else(unreadable)?.delimiter = delimiter;
                if self.text(self.at..self.source.len())?.starts_with([' ', '\t', '\n']) {
                    Ok(())
                } else {
                    Err(unreadable())
                }
            }
            "subshell"
            | "compound_statement"
            | "if_statement"
            | "case_statement"
            | "while_statement"
            | "for_statement"
            | "c_style_for_statement"
            | "function_definition"
            | "test_command" => self.take_block(node),
            _ => {
                self.pieces.push(node);
                Ok(())
            }
        }
    }

    /// Reads the space between two tokens, which alone decides where words and lines end.
    fn skip_to(&mut self, end: usize) -> Judged {
        let mut gap = self.text(self.at..end.min(self.source.len()))?.bytes();
        while let Some(byte) = gap.next() {
            match byte {
                b' ' | b'\t' => self.end_word()?,
                b'\n' => {
                    self.end_step(Joint::Then)?;
                    if let Some(document) = &mut self.here_document {
                        document.body_start.get_or_insert(end - gap.len());
                    }
                }
                b'\\' if gap.next() == Some(b'\n') => {}
                _ => return Err(unreadable()),
            }
        }
        self.at = end;
        Ok(())
    }

    fn word_range(&self) -> Option<Range<usize>> {
        Some(word::start_of(*self.pieces.first()?, self.source)..self.pieces.last()?.end_byte())
    }

    fn end_word(&mut self) -> Judged {
        let Some(range) = self.word_range() else { return Ok(()) };
        let word = word::read(self.source, range, &mem::take(&mut self.pieces), self.depth)?;
        let is_first = self.step.words.is_empty();
        match (self.redirect.take(), word.bare()) {
            (Some(kind), _) => self.step.redirects.push(Redirect { kind, target: word }),
            _ if self.step.block.is_some() => return Err(unreadable()),
            (None, Some("!")) if is_first => self.step.negated ^= true,
            (None, Some(name)) if is_first && KEYWORDS.contains(&name) => return Err(unreadable()),
            (None, _) => self.step.words.push(word),
        }
        Ok(())
    }

    /// Ends the word before a redirection. Digits there are a descriptor, and `{name}` would assign to a variable.
    fn end_descriptor(&mut self) -> Judged {
        let before =
            self.word_range().map(|range| self.text(range)).transpose()?.unwrap_or_default().replace("\\\n", "");
        let is_descriptor = before.bytes().all(|byte| byte.is_ascii_digit()) && before.len() < 10;
        if is_descriptor && self.redirect.is_none() {
            self.pieces.clear();
        } else if before.starts_with('{') {
            return Err(unreadable());
        }
        self.end_word()?;
        if self.redirect.is_some() { Err(unreadable()) } else { Ok(()) }
    }

    fn start_redirect(&mut self, kind: RedirectKind) -> Judged {
        self.end_descriptor()?;
        self.redirect = Some(kind);
        Ok(())
    }

    fn end_step(&mut self, joint: Joint) -> Judged {
        self.end_word()?;
        let is_empty = self.step.words.is_empty() && self.step.block.is_none() && self.step.redirects.is_empty();
        if self.redirect.is_some() || (is_empty && (joint != Joint::Then || self.step.negated)) {
            return Err(unreadable());
        }
        if !is_empty {
            self.script.push(Step { joint, ..mem::take(&mut self.step) });
        }
        Ok(())
    }

    /// Finds the body as Bash does, and insists that the tree ends it at the same line.
    fn end_here_document(&mut self, end: Node) -> Judged {
        let header = self.text(self.at..end.start_byte())?;
        let line_end =
            header.match_indices('\n').find(|&(at, _)| !header[..at].ends_with('\\')).ok_or_else(unreadable)?;
        self.skip_to(self.at + line_end.0 + 1)?;
        let document = self.here_document.take().ok_or_else(unreadable)?;
        let name = document.delimiter.trim_start_matches(['\'', '"', '\\']).trim_end_matches(['\'', '"']);
        let is_last = |line: &str| name == if document.strips_tabs { line.trim_start_matches('\t') } else { line };
        let expands = name == document.delimiter;

        let start = document.body_start.ok_or_else(unreadable)?;
        let rest = self.text(start..self.source.len())?;
        let length: usize = rest.split('\n').take_while(|line| !is_last(line)).map(|line| line.len() + 1).sum();
        let (body, after) = rest.split_at_checked(length).ok_or_else(unreadable)?;
        self.at = start + length + after.find('\n').unwrap_or(after.len());
        let ends_elsewhere = expands && (body.ends_with("\\\n") || body.replace("\\\n", "").split('\n').any(is_last));
        let is_plain =
            !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
        if self.at != end.end_byte() || ends_elsewhere || !is_plain {
            return Err(unreadable());
        }
        let step = self.script.get_mut(document.owner.0).ok_or_else(unreadable)?;
        step.redirects[document.owner.1].target = match expands {
            true => word::read_document(self.source, start..start + length, document.body.as_slice(), self.depth)?,
            false => Word::literal(body),
        };
        Ok(())
    }

    fn take_block(&mut self, node: Node<'a>) -> Judged {
        self.end_word()?;
        // `time` is the one word that may stand before a block.
        self.step.words.retain(|word| word.bare() != Some("time"));
        if !self.step.words.is_empty() || self.step.block.is_some() || self.redirect.is_some() {
            return Err(unreadable());
        }
        let is_expression = opens_with(node, self.source, "[[") || opens_with(node, self.source, "((");
        let kind = match (node.kind(), node.child_by_field_name("variable")) {
            _ if is_expression => BlockKind::Branches,
            ("subshell", _) => BlockKind::Subshell,
            ("compound_statement", _) => BlockKind::Group,
            ("for_statement", Some(variable)) => BlockKind::For(self.text(variable.byte_range())?.to_owned()),
            ("while_statement" | "c_style_for_statement", _) => BlockKind::While,
            _ => BlockKind::Branches,
        };
        let mut block = Block { kind, parts: Vec::new() };
        if is_expression {
            self.step.words.push(word::read_opaque(self.source, node, self.depth)?);
        } else {
            self.take_parts(node, &mut block.parts)?;
        }
        self.step.block = Some(block);
        Ok(())
    }

    /// Splits a block at its keywords. What is neither a keyword nor a statement is a word of the block's own.
    fn take_parts(&mut self, block: Node<'a>, parts: &mut Vec<Script>) -> Judged {
        let mut statements = Vec::new();
        let mut start = word::start_of(block, self.source);
        let mut cursor = block.walk();
        let mut more = cursor.goto_first_child();
        while more {
            let (node, field) = (cursor.node(), cursor.field_name());
            if matches!(node.kind(), "do_group" | "elif_clause" | "else_clause" | "case_item") {
                more = cursor.goto_first_child();
                continue;
            }
            let in_arithmetic = block.kind() == "c_style_for_statement" && cursor.depth() == 1 && field != Some("body");
            let is_word = matches!(field, Some("value" | "variable" | "name")) || (in_arithmetic && node.is_named());
            let is_keyword = !node.is_named() && (statements.is_empty() || !matches!(node.kind(), ";" | "&" | "\n"));
            if is_word || is_keyword {
                let (from, to) = (word::start_of(node, self.source), node.end_byte());
                parts.push(read(self.source, start..from, mem::take(&mut statements), self.depth)?);
                if is_word && block.kind() != "for_statement" {
                    self.step.words.push(word::read_opaque(self.source, node, self.depth)?);
                } else if field == Some("value") {
                    self.step.words.push(word::read(self.source, from..to, &[node], self.depth)?);
                }
                start = to;
            } else {
                statements.push(node);
            }
            more = loop {
                if cursor.goto_next_sibling() {
                    break true;
                }
                if !cursor.goto_parent() {
                    break false;
                }
            };
        }
        parts.push(read(self.source, start..block.end_byte(), statements, self.depth)?);
        parts.retain(|part| !part.is_empty());
        Ok(())
    }
}
