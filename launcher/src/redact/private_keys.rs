//! The body of a private key. Whatever stands around its lines is kept: line numbers, diff marks, quotes or `\n`.

use memchr::memmem;

use super::values::{looks_generated, noise};
use super::{Span, ends_in_escape, run_end, run_start};

/// Source that only mentions the opening line has no body after it. This much other text ends the block.
const MAX_GAP_BYTES: usize = 512;
const MIN_LINE_BYTES: usize = 32;

#[derive(Clone, Copy, Default)]
pub enum KeyBlock {
    #[default]
    Outside,
    Inside {
        has_body: bool,
        /// Bytes since the opening line or the last line of the body.
        gap: usize,
    },
}

impl KeyBlock {
    pub fn find(&mut self, text: &[u8], spans: &mut Vec<Span>) {
        let mut at = self.follow(text, 0, spans);
        for label in memmem::find_iter(text, b"PRIVATE KEY") {
            if label >= at && is_opening(&text[label.saturating_sub(24)..label]) {
                *self = Self::Inside { has_body: false, gap: 0 };
                at = self.follow(text, label, spans);
            }
        }
    }

    /// Marks the body from `at` on, and says how far that went.
    fn follow(&mut self, text: &[u8], mut at: usize, spans: &mut Vec<Span>) -> usize {
        while let Self::Inside { has_body, gap } = *self
            && at < text.len()
        {
            let start = run_end(text, at, |byte| !is_base64(byte));
            let end = run_end(text, run_end(text, start, is_base64), |byte| byte == b'=');
            let word = &text[start..end];
            let is_boundary = matches!(word, b"END" | b"BEGIN") && text[..start].ends_with(b"-");
            if is_boundary || gap + (start - at) > MAX_GAP_BYTES {
                *self = Self::Outside;
                break;
            }
            // The `n` of `\n` and the `+` of a diff are in base64's alphabet too.
            let is_marked = !word.is_empty()
                && (ends_in_escape(&text[..=start]) || (word[0] == b'+' && matches!(text[..start], [] | [.., b'\n'])));
            let line = start + usize::from(is_marked)..end;
            *self =
                if is_full_line(&text[line.clone()]) || (has_body && is_last_line(&text[line.clone()], &text[end..])) {
                    spans.push(line);
                    Self::Inside { has_body: true, gap: 0 }
                } else {
                    Self::Inside { has_body, gap: gap + (end - at) }
                };
            at = end;
        }
        at
    }
}

/// Whether `before` ends in `BEGIN `, `BEGIN RSA ` or the like.
fn is_opening(before: &[u8]) -> bool {
    let words = &before[run_start(before, before.len(), |byte| byte.is_ascii_alphanumeric() || byte == b' ')..];
    words.trim_ascii_start().starts_with(b"BEGIN ")
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/')
}

/// A hash in hexadecimal has no capitals.
fn is_full_line(word: &[u8]) -> bool {
    word.len() >= MIN_LINE_BYTES && word.iter().any(u8::is_ascii_uppercase) && looks_generated(word)
}

/// `after` tells it from part of the file name that `grep` puts before each line.
fn is_last_line(word: &[u8], after: &[u8]) -> bool {
    let ends_line = !matches!(after, [b'.' | b':' | b'_', ..] | [b'-', b'0'..=b'9' | b'A'..=b'z', ..]);
    ends_line && word.len() >= 4 && (word.ends_with(b"=") || noise(word) * 3 >= word.len())
}
