//! Turns the tree's tokens into a flat list of steps.

use std::mem;
use std::ops::Range;
use std::rc::Rc;

use tree_sitter::Node;

use super::here_document::{HereDocument, ScriptText};
use super::lexer;
use super::tree::children;
use super::word::Word;
use super::{BlockKind, Joint, Redirect, RedirectKind, Script, ShellBlock, ShellStep, deeper, unreadable};
use crate::policy::Judged;

/// Words that Bash does not take for a command's name. Finding one there means that the tree has missed a block.
const KEYWORDS: [&str; 19] = [
    "if", "then", "elif", "else", "fi", "case", "esac", "for", "select", "while", "until", "do", "done", "function",
    "coproc", "{", "}", "[[", "]]",
];

/// Reads `nodes`, which are all that `range` of `source` holds.
pub fn read(source: &ScriptText, range: Range<usize>, nodes: Vec<Node>, depth: usize) -> Judged<Script> {
    let mut reader = StepReader {
        source,
        depth: deeper(depth)?,
        at: range.start,
        script: Script::new(),
        step: ShellStep::default(),
        pieces: Vec::new(),
        redirect: None,
        document: None,
        documents_follow: None,
    };
    // A long `a && b && …` is a deep tree, so the walk keeps its own stack.
    let mut pending = nodes;
    pending.reverse();
    while let Some(node) = pending.pop() {
        if is_only_grouping(node, source) {
            pending.extend(children(node).into_iter().rev());
        } else {
            source.budget.spend(1)?;
            reader.take(node)?;
        }
    }
    reader.skip_to(range.end)?;
    reader.end_step(Joint::Then)?;
    if reader.documents_follow.is_some() { Err(unreadable()) } else { Ok(reader.script) }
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

struct StepReader<'a> {
    source: &'a ScriptText<'a>,
    depth: usize,
    /// The end of the last token.
    at: usize,
    script: Script,
    step: ShellStep,
    /// The touching nodes of the word being read.
    pieces: Vec<Node<'a>>,
    /// An operator that awaits its target, and whether it replaces standard input.
    redirect: Option<(RedirectKind, bool)>,
    /// The here-document that is that target.
    document: Option<&'a HereDocument<'a>>,
    /// Where this line must end, since here-documents were taken from after it.
    documents_follow: Option<usize>,
}

impl<'a> StepReader<'a> {
    fn text(&self, range: Range<usize>) -> Judged<&'a str> {
        self.source.get(range).ok_or_else(unreadable)
    }

    fn take(&mut self, node: Node<'a>) -> Judged {
        if node.kind() == "\n" {
            return Ok(());
        }
        self.skip_to(lexer::start_of(node, self.source))?;
        self.at = node.end_byte();
        match node.kind() {
            "comment" if self.pieces.is_empty() => Ok(()),
            ";" => self.end_step(Joint::Then),
            "&&" => self.end_step(Joint::And),
            "||" => self.end_step(Joint::Or),
            "|" | "|&" => self.end_step(Joint::Pipe),
            "&" => self.end_step(Joint::Background),
            "<" => {
                self.start_redirect(RedirectKind::Read, true)?;
                self.document = self.source.claim(self.at - 1);
                self.documents_follow = self.documents_follow.or(self.document.map(|document| document.line_end));
                Ok(())
            }
            ">" | ">>" | ">|" => self.start_redirect(RedirectKind::Write, false),
            "&>" | "&>>" => self.end_word().and_then(|()| self.start_redirect(RedirectKind::Write, false)),
            operator @ (">&" | "<&") => self.start_redirect(RedirectKind::Duplicate, operator == "<&"),
            operator @ (">&-" | "<&-") => {
                let is_input = self.end_descriptor(operator == "<&-")?;
                let target = Word::literal("-");
                self.step.redirects.push(Redirect { kind: RedirectKind::Duplicate, target, is_input });
                Ok(())
            }
            "<<<" => self.start_redirect(RedirectKind::Text, true),
            "<<" | "<<-" | "heredoc_redirect" => Err(unreadable()),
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
                    if self.documents_follow.take().is_some_and(|line_end| line_end + 1 != end - gap.len()) {
                        return Err(unreadable());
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
        Some(lexer::start_of(*self.pieces.first()?, self.source)..self.pieces.last()?.end_byte())
    }

    fn end_word(&mut self) -> Judged {
        let Some(range) = self.word_range() else { return Ok(()) };
        let word = lexer::read(self.source, range, &mem::take(&mut self.pieces), self.depth)?;
        let is_first = self.step.words.is_empty();
        match (self.redirect.take(), word.bare()) {
            (Some((kind, is_input)), _) => {
                let (kind, target) = match self.document.take() {
                    Some(document) => {
                        (RedirectKind::Text, lexer::read_document(document, self.depth, self.source.budget)?)
                    }
                    None => (kind, word),
                };
                self.step.redirects.push(Redirect { kind, target, is_input });
            }
            _ if self.step.block.is_some() => return Err(unreadable()),
            (None, Some("!")) if is_first => self.step.negated ^= true,
            (None, Some(name)) if is_first && KEYWORDS.contains(&name) => return Err(unreadable()),
            (None, _) => self.step.words.push(word),
        }
        Ok(())
    }

    /// Ends the word before a redirection, and tells whether that replaces standard input. Digits there are a
    /// descriptor, and `{name}` would assign to a variable.
    fn end_descriptor(&mut self, mut is_input: bool) -> Judged<bool> {
        let before =
            self.word_range().map(|range| self.text(range)).transpose()?.unwrap_or_default().replace("\\\n", "");
        let is_descriptor = !before.is_empty() && before.bytes().all(|byte| byte.is_ascii_digit());
        if is_descriptor && before.len() < 10 && self.redirect.is_none() {
            is_input = before.bytes().all(|digit| digit == b'0');
            self.pieces.clear();
        } else if is_descriptor || before.starts_with('{') {
            return Err(unreadable());
        }
        self.end_word()?;
        if self.redirect.is_some() { Err(unreadable()) } else { Ok(is_input) }
    }

    fn start_redirect(&mut self, kind: RedirectKind, is_input: bool) -> Judged {
        self.redirect = Some((kind, self.end_descriptor(is_input)?));
        Ok(())
    }

    fn end_step(&mut self, joint: Joint) -> Judged {
        self.end_word()?;
        let is_empty = self.step.words.is_empty() && self.step.block.is_none() && self.step.redirects.is_empty();
        if self.redirect.is_some() || (is_empty && (joint != Joint::Then || self.step.negated)) {
            return Err(unreadable());
        }
        if !is_empty {
            self.script.push(ShellStep { joint, ..mem::take(&mut self.step) });
        }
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
            // `select` is the same node, and may set its variable to anything.
            _ if opens_with(node, self.source, "select") && node.kind() == "for_statement" => return Err(unreadable()),
            ("for_statement", Some(variable)) => BlockKind::For(self.text(variable.byte_range())?.to_owned()),
            ("while_statement" | "c_style_for_statement", _) => BlockKind::While,
            _ => BlockKind::Branches,
        };
        let mut block = ShellBlock { kind, parts: Vec::new() };
        if is_expression {
            self.step.words.push(lexer::read_opaque(self.source, node, self.depth)?);
        } else {
            self.take_parts(node, &mut block.parts)?;
        }
        if let Some(name) = node.child_by_field_name("name").filter(|_| node.kind() == "function_definition") {
            let body = block.parts.drain(..).flatten().collect();
            block.kind = BlockKind::Function(self.text(name.byte_range())?.trim().to_owned(), Rc::new(body));
        }
        self.step.block = Some(block);
        Ok(())
    }

    /// Splits a block at its keywords. What is neither a keyword nor a statement is a word of the block's own.
    fn take_parts(&mut self, block: Node<'a>, parts: &mut Vec<Script>) -> Judged {
        let mut statements = Vec::new();
        let mut start = lexer::start_of(block, self.source);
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
                let (from, to) = (lexer::start_of(node, self.source), node.end_byte());
                parts.push(read(self.source, start..from, mem::take(&mut statements), self.depth)?);
                if is_word && block.kind() != "for_statement" {
                    self.step.words.push(lexer::read_opaque(self.source, node, self.depth)?);
                } else if field == Some("value") {
                    self.step.words.push(lexer::read(self.source, from..to, &[node], self.depth)?);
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
