//! Running tree-sitter on text from a model.

use std::cell::RefCell;
use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::{Judged, WorkBudget, unreadable};

/// The grammar keeps every reading of a pipeline open, and an error after a long one takes it minutes, uninterruptibly.
const MAX_BARS: usize = 1000;

/// An ordinary character of a word, to the grammar.
pub const PLAIN: u8 = b'%';

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new({
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar suits this tree-sitter");
        parser
    });
}

/// Refuses a tree with any error: the parser recovers by dropping text, which the shell would still run.
pub fn parse(source: &[u8], budget: &WorkBudget) -> Judged<Tree> {
    if memchr::memchr_iter(b'|', source).count() > MAX_BARS {
        return Err(format!(
            "The command has more than {MAX_BARS} `|`. Split it up, and use the Write tool for long text."
        ));
    }
    let text = masked(source);
    budget.spend(8)?;
    let mut progress = |state: &ParseState| {
        if state.has_error() || budget.check_time().is_err() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let tree = PARSER.with_borrow_mut(|parser| {
        let options = ParseOptions::new().progress_callback(&mut progress);
        let tree = parser.parse_with_options(&mut |at, _| text.get(at..).unwrap_or_default(), None, Some(options));
        // Otherwise the next parse would resume one that was cut short.
        parser.reset();
        tree
    });
    tree.filter(|tree| !tree.root_node().has_error())
        .ok_or_else(|| budget.check_time().err().unwrap_or_else(unreadable))
}

/// Hides, byte for byte, what is plain text to Bash but trips the grammar: it takes `\r` and `\ ` for spaces, and its
/// scanner hands wide characters to `isdigit`, which reads out of bounds.
fn masked(source: &[u8]) -> Vec<u8> {
    let is_ordinary = |byte: u8| byte.is_ascii_graphic() || matches!(byte, b' ' | b'\t' | b'\n');
    let mut text: Vec<u8> = source.iter().map(|&byte| if is_ordinary(byte) { byte } else { PLAIN }).collect();
    let mut at = 0;
    while at + 1 < text.len() {
        if text[at] == b'\\' {
            // These keep a meaning: a quote may close single quotes, and a line break may end a comment.
            if !matches!(text[at + 1], b'\'' | b'\n') {
                text[at..at + 2].fill(PLAIN);
            }
            at += 1;
        } else if text[at..].starts_with(b" - ") {
            // The grammar fails on `python - <file`.
            text[at + 1] = PLAIN;
        }
        at += 1;
    }
    text
}

pub fn children<'tree>(node: Node<'tree>) -> Vec<Node<'tree>> {
    node.children(&mut node.walk()).collect()
}
