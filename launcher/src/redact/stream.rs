//! Filters output that arrives in pieces.

use std::time::Duration;

use super::private_keys::KeyBlock;
use super::tokens::{has_prefix, is_token_byte};
use super::values::noise;
use super::{Redactor, known, replace, run_start};

/// How long a stream may be quiet before [`Stream::flush_idle`] is due.
pub const IDLE_TIME: Duration = Duration::from_millis(100);

/// A last word that merely might grow into a token waits this many times [`IDLE_TIME`].
const MAX_IDLE_FLUSHES: u32 = 30;
/// A longer line is passed on in parts.
const MAX_LINE_BYTES: usize = 256 << 10;
/// How much is kept on either side of a cut in a long line, so that a secret across the cut is still seen whole.
const OVERLAP_BYTES: usize = 2 * known::MAX_BYTES;

/// Whole lines come out at once. Each method appends what is safe to pass on to `output`.
pub struct Stream<'r> {
    redactor: &'r Redactor,
    /// The unfinished line. What has been passed on of it stays, as context for the rest.
    line: Vec<u8>,
    passed: usize,
    /// As it stood at the start of `line`.
    key_block: KeyBlock,
    idle_flushes: u32,
}

impl<'r> Stream<'r> {
    pub(super) fn new(redactor: &'r Redactor) -> Self {
        Self { redactor, line: Vec::new(), passed: 0, key_block: KeyBlock::default(), idle_flushes: 0 }
    }

    pub fn push(&mut self, bytes: &[u8], output: &mut Vec<u8>) {
        self.idle_flushes = 0;
        let (lines, rest) = bytes.split_at(memchr::memrchr2(b'\n', b'\r', bytes).map_or(0, |end| end + 1));
        if !lines.is_empty() {
            self.line.extend_from_slice(lines);
            let spans = self.redactor.find(&self.line, &mut self.key_block);
            replace(&self.line, self.passed..self.line.len(), &spans, output);
            self.line.clear();
            self.passed = 0;
        }
        self.line.extend_from_slice(rest);
        if self.line.len() > MAX_LINE_BYTES {
            self.pass_on(self.line.len() - OVERLAP_BYTES, output);
            self.line.drain(..self.passed - OVERLAP_BYTES);
            self.passed = OVERLAP_BYTES;
        }
    }

    /// Whether [`Self::flush_idle`] has anything left to do.
    pub fn wants_flush(&self) -> bool {
        self.passed < self.line.len() && self.idle_flushes < MAX_IDLE_FLUSHES
    }

    /// Passes on an unfinished line, such as a prompt, but for the start of a secret at its end.
    pub fn flush_idle(&mut self, output: &mut Vec<u8>) {
        self.idle_flushes += 1;
        let mut end = self.redactor.known.unfinished_start(&self.line).unwrap_or(self.line.len());
        let word_start = run_start(&self.line, self.line.len(), is_token_byte);
        let word = &self.line[word_start..];
        if self.idle_flushes < MAX_IDLE_FLUSHES && (has_prefix(word) || noise(word) >= 4) {
            end = end.min(word_start);
        }
        self.pass_on(end, output);
    }

    /// Passes on everything. More may still be pushed.
    pub fn finish(&mut self, output: &mut Vec<u8>) {
        self.pass_on(self.line.len(), output);
    }

    /// Passes on the line up to `end`, or to the end of a secret that lies across it.
    fn pass_on(&mut self, end: usize, output: &mut Vec<u8>) {
        if end <= self.passed {
            return;
        }
        let spans = self.redactor.find(&self.line, &mut self.key_block.clone());
        let end = spans.iter().find(|span| span.start < end && end < span.end).map_or(end, |span| span.end);
        replace(&self.line, self.passed..end, &spans, output);
        self.passed = end;
    }
}
