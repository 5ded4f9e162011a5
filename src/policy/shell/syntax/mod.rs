//! A Bash script, in the few shapes that the rules need.
//!
//! tree-sitter finds the tokens and the nesting. Its grammar was made for editors, and differs from Bash over where a
//! word or a line ends and what a redirection belongs to. So those are read again from the text, and a script on which
//! the two readings disagree is refused.

mod here_document;
mod lexer;
mod steps;
mod tree;
mod word;

use std::rc::Rc;

use super::budget::WorkBudget;
use crate::policy::Judged;
use here_document::ScriptText;
pub use word::{Modifier, Part, Trim, Word};

/// Linux passes no longer argument to `bash -c`.
const MAX_SCRIPT_BYTES: usize = 128 << 10;

/// Of blocks, substitutions and commands that run commands. It bounds every recursion over a script.
pub const MAX_DEPTH: usize = 32;

pub type Script = Vec<ShellStep>;

#[derive(Default)]
pub struct ShellStep {
    pub negated: bool,
    /// Leading assignments included. For a block, the words that it expands itself.
    pub words: Vec<Word>,
    pub block: Option<ShellBlock>,
    pub redirects: Vec<Redirect>,
    pub joint: Joint,
}

/// What follows a step.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Joint {
    #[default]
    Then,
    And,
    Or,
    Pipe,
    Background,
}

pub struct ShellBlock {
    pub kind: BlockKind,
    /// The scripts between its keywords.
    pub parts: Vec<Script>,
}

pub enum BlockKind {
    Group,
    Subshell,
    /// `if`, `case`, `[[` or `((`: each part may or may not run.
    Branches,
    /// A definition, which has a name and a body in place of parts.
    Function(String, Rc<Script>),
    While,
    For(String),
}

pub struct Redirect {
    pub kind: RedirectKind,
    pub target: Word,
    /// Whether it replaces standard input.
    pub is_input: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RedirectKind {
    Read,
    Write,
    /// `>&` or `<&`, to a descriptor or else to a file.
    Duplicate,
    /// A here-document or here-string. The target is the text.
    Text,
}

/// `depth` is how deeply `source` itself is nested.
pub fn parse(source: &str, depth: usize, budget: &WorkBudget) -> Judged<Script> {
    if source.len() > MAX_SCRIPT_BYTES {
        return Err("The command is longer than 128 KiB. Split it up, and use the Write tool for long text.".to_owned());
    }
    if source.contains('\0') {
        return Err("The command holds a NUL character. Leave it out.".to_owned());
    }
    let source = ScriptText::without_documents(source, budget)?;
    let tree = tree::parse(source.as_bytes(), budget)?;
    let script = steps::read(&source, 0..source.len(), vec![tree.root_node()], depth)?;
    if source.is_all_claimed() { Ok(script) } else { Err(unreadable()) }
}

pub fn deeper(depth: usize) -> Judged<usize> {
    if depth >= MAX_DEPTH {
        return Err(format!("The command is nested more than {MAX_DEPTH} levels deep. Split it into simple commands."));
    }
    Ok(depth + 1)
}

fn unreadable() -> String {
    "The command could not be parsed with certainty. Check its quoting, or split it into simple commands.".to_owned()
}

#[cfg(test)]
mod tests;
