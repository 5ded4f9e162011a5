//! Takes secret values out of text.
//!
//! Each detector marks spans, and every span gives way to the placeholder. No span crosses a line end, so lines keep
//! their numbers. The launcher starts afresh for every command, so nothing here is compiled before it is needed.

mod assignments;
mod known;
pub mod names;
mod private_keys;
mod stream;
mod tokens;
pub mod urls;
pub mod values;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use known::KnownValues;
use private_keys::KeyBlock;
pub use stream::{IDLE_TIME, Stream};

/// What stands in for a secret. It is spelled in two parts so that an agent can edit this file.
pub const PLACEHOLDER: &str = concat!("[secret hidden", " by agent-dispatch]");

type Span = Range<usize>;

/// Whether `text` holds the placeholder, so that writing it could replace a real value.
pub fn holds_placeholder(text: &str) -> bool {
    // In a `sed` script the brackets would be escaped.
    text.contains(PLACEHOLDER.trim_matches(['[', ']']))
}

/// Hides the values it was given, and whatever gives itself away by its shape or by the name it is assigned to.
#[derive(Clone, Default)]
pub struct Redactor {
    known: Arc<KnownValues>,
}

impl Redactor {
    pub fn new(values: &[String]) -> Self {
        Self { known: Arc::new(KnownValues::new(values)) }
    }

    pub fn redact<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let spans = self.find(text.as_bytes(), &mut KeyBlock::default());
        if spans.is_empty() {
            return Cow::Borrowed(text);
        }
        let mut output = Vec::with_capacity(text.len());
        replace(text.as_bytes(), 0..text.len(), &spans, &mut output);
        Cow::Owned(String::from_utf8_lossy(&output).into_owned())
    }

    pub fn stream(&self) -> Stream<'_> {
        Stream::new(self)
    }

    /// The secrets in `text`, in order and apart. `key_block` carries a private key over from the text before.
    fn find(&self, text: &[u8], key_block: &mut KeyBlock) -> Vec<Span> {
        let mut spans = Vec::new();
        self.known.find(text, &mut spans);
        key_block.find(text, &mut spans);
        tokens::find(text, &mut spans);
        urls::find(text, &mut spans);
        assignments::find(text, &mut spans);
        spans.sort_unstable_by_key(|span| span.start);
        spans.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        spans
    }
}

impl fmt::Debug for Redactor {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Redactor").finish_non_exhaustive()
    }
}

/// Appends `part` of `text` to `output`, with the placeholder for whatever `spans` cover.
fn replace(text: &[u8], part: Span, spans: &[Span], output: &mut Vec<u8>) {
    let mut at = part.start;
    for span in spans.iter().filter(|span| span.end.min(part.end) > span.start.max(part.start)) {
        output.extend_from_slice(&text[at..span.start.max(at)]);
        output.extend_from_slice(PLACEHOLDER.as_bytes());
        at = span.end.min(part.end);
    }
    output.extend_from_slice(&text[at..part.end]);
}

/// Where the run of bytes that starts at `start` ends.
fn run_end(text: &[u8], start: usize, belongs: impl Fn(u8) -> bool) -> usize {
    start + text[start..].iter().take_while(|&&byte| belongs(byte)).count()
}

/// Where the run of bytes that ends at `end` starts.
fn run_start(text: &[u8], end: usize, belongs: impl Fn(u8) -> bool) -> usize {
    end - text[..end].iter().rev().take_while(|&&byte| belongs(byte)).count()
}

/// Whether `before` ends in an escape such as `\n`, `%3D` or a colour code, whose last letter is no part of a word.
fn ends_in_escape(before: &[u8]) -> bool {
    let before = &before[before.len().saturating_sub(24)..];
    match before {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', b'0'..=b'9', _] => true,
        [code @ .., b'm' | b'K'] => {
            code[..run_start(code, code.len(), |byte| byte.is_ascii_digit() || byte == b';')].ends_with(b"\x1b[")
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests;
