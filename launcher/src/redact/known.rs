//! Values that are known to be secret, wherever they appear.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use aho_corasick::{AhoCorasick, MatchKind};
use memchr::memmem;

use super::{Span, ends_in_escape};

/// Anything shorter would match all over ordinary text.
const MIN_BYTES: usize = 4;
/// The same for one line of a value that has several, such as `},`.
const MIN_LINE_BYTES: usize = 8;
/// A longer value is matched piece by piece, so that a stream need keep only so much.
pub const MAX_BYTES: usize = 4096;
/// A shorter value of only letters, or only digits, could be part of an innocent word or number.
const MIN_UNMISTAKABLE_BYTES: usize = 12;
/// Searching this much text once for each value costs about as much as building the automaton.
const BYTES_WORTH_AN_AUTOMATON: usize = 64 << 10;
/// What it costs to start a search, counted in bytes searched.
const SEARCH_OVERHEAD_BYTES: usize = 1 << 10;

#[derive(Default)]
pub struct KnownValues {
    values: Vec<Box<[u8]>>,
    bytes_searched: AtomicUsize,
    automaton: OnceLock<Option<AhoCorasick>>,
}

impl KnownValues {
    pub fn new(values: &[String]) -> Self {
        let mut pieces = Vec::with_capacity(values.len());
        for value in values.iter().map(|value| value.trim()) {
            // U+FFFD stands for bytes that were not UTF-8, which a command would print as they are.
            for line in value.split(['\n', '\r', '\u{fffd}']).map(str::trim) {
                let min_bytes = if line.len() == value.len() { MIN_BYTES } else { MIN_LINE_BYTES };
                if line.len() >= min_bytes && !is_pem_boundary(line) {
                    let piece_bytes = line.len().div_ceil(line.len().div_ceil(MAX_BYTES));
                    pieces.extend(line.as_bytes().chunks(piece_bytes).map(Box::from));
                }
            }
        }
        Self { values: pieces, ..Self::default() }
    }

    pub fn find(&self, text: &[u8], spans: &mut Vec<Span>) {
        let mut found = |span: Span| {
            if !is_inside_word(text, &span) {
                spans.push(span);
            }
        };
        if let Some(automaton) = self.automaton_for(text) {
            return automaton.find_iter(text).for_each(|value| found(value.range()));
        }
        for value in &self.values {
            memmem::find_iter(text, value).for_each(|start| found(start..start + value.len()));
        }
    }

    /// Most commands print too little to pay for building one.
    fn automaton_for(&self, text: &[u8]) -> Option<&AhoCorasick> {
        let cost = text.len() + SEARCH_OVERHEAD_BYTES;
        if self.values.is_empty()
            || self.bytes_searched.fetch_add(cost, Ordering::Relaxed) + cost < BYTES_WORTH_AN_AUTOMATON
        {
            return None;
        }
        let build = || AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&self.values).ok();
        self.automaton.get_or_init(build).as_ref()
    }

    /// Where a value starts that `text` breaks off in the middle of. The first few bytes of one prove nothing.
    pub fn unfinished_start(&self, text: &[u8]) -> Option<usize> {
        let start_of = |value: &[u8]| {
            let earliest = text.len().saturating_sub(value.len() - 1);
            (earliest..(text.len() + 1).saturating_sub(MIN_BYTES)).find(|&start| value.starts_with(&text[start..]))
        };
        self.values.iter().filter_map(|value| start_of(value)).min()
    }
}

fn is_pem_boundary(line: &str) -> bool {
    line.starts_with("-----") && line.ends_with("-----") && line.len() < 50
}

fn is_inside_word(text: &[u8], span: &Span) -> bool {
    let (before, value, after) = (&text[..span.start], &text[span.clone()], &text[span.end..]);
    let is_plain = value.iter().all(u8::is_ascii_alphabetic) || value.iter().all(u8::is_ascii_digit);
    if !is_plain || value.len() >= MIN_UNMISTAKABLE_BYTES {
        return false;
    }
    // MySQL's clients take a password as `-pVALUE`.
    let continues_word =
        before.last().is_some_and(u8::is_ascii_alphanumeric) && !ends_in_escape(before) && !before.ends_with(b" -p");
    continues_word || after.first().is_some_and(u8::is_ascii_alphanumeric)
}
