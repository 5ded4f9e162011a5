//! Cuts a CLI's output into lines that serde_json will take.

use std::borrow::Cow;

use memchr::{memchr, memmem};

pub const MAX_LINE_BYTES: usize = 64 << 20;

#[derive(Debug, PartialEq, Eq)]
pub struct LineTooLong;

#[derive(Default)]
pub struct Lines {
    /// How much of the buffer is known to hold no line end, so that a long line is searched only once.
    searched: usize,
}

impl Lines {
    /// Removes the whole lines from `buffer` and passes on those that are not blank.
    pub fn drain(&mut self, buffer: &mut Vec<u8>, mut each: impl FnMut(&str)) -> Result<(), LineTooLong> {
        let mut start = 0;
        while let Some(end) = memchr(b'\n', &buffer[self.searched..]).map(|offset| self.searched + offset) {
            if end - start > MAX_LINE_BYTES {
                break;
            }
            let line = &mut buffer[start..end];
            mend_surrogates(line);
            let text = str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Cow::Borrowed);
            let text = crate::text::trim(&text);
            if !text.is_empty() {
                each(text);
            }
            (start, self.searched) = (end + 1, end + 1);
        }
        buffer.drain(..start);
        self.searched = buffer.len();
        if buffer.len() > MAX_LINE_BYTES {
            (*buffer, self.searched) = (Vec::new(), 0);
            return Err(LineTooLong);
        }
        Ok(())
    }
}

/// A CLI written in JavaScript escapes half of a pair where it cut a string short. That half becomes U+FFFD.
fn mend_surrogates(line: &mut [u8]) {
    let unit = |line: &[u8], at: usize| {
        let digits = line.get(at..at + 6)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut from = 0;
    while let Some(at) = memmem::find(&line[from..], br"\u").map(|offset| from + offset) {
        from = at + 2;
        let is_escaped = line[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
        match unit(line, at).filter(|_| !is_escaped) {
            Some(0xd800..0xdc00) if matches!(unit(line, at + 6), Some(0xdc00..0xe000)) => from = at + 12,
            Some(0xd800..0xe000) => line[at + 2..at + 6].copy_from_slice(b"fffd"),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(chunks: &[&[u8]]) -> Vec<String> {
        let (mut lines, mut buffer, mut found) = (Lines::default(), Vec::new(), Vec::new());
        for chunk in chunks {
            buffer.extend_from_slice(chunk);
            lines.drain(&mut buffer, |line| found.push(line.to_owned())).unwrap();
        }
        found
    }

    #[test]
    fn lines_are_the_same_wherever_the_stream_is_cut() {
        let stream = "\u{feff}{\"a\":\"é😀\"}\r\n\n  \nsecond\nunfinished".as_bytes();
        for cut in 0..=stream.len() {
            assert_eq!(read(&[&stream[..cut], &stream[cut..]]), ["{\"a\":\"é😀\"}", "second"]);
        }
    }

    #[test]
    fn only_lone_surrogates_are_replaced() {
        let line = br#""\ud83d \ud83d\ude00 \ude00 \\ud83d \\\ud83d \u00e9 \u""#;
        assert_eq!(read(&[line, b"\n"]), [r#""\ufffd \ud83d\ude00 \ufffd \\ud83d \\\ufffd \u00e9 \u""#]);
    }

    #[test]
    fn a_line_may_reach_the_limit_but_not_pass_it() {
        for (length, expected) in [(MAX_LINE_BYTES, Ok(())), (MAX_LINE_BYTES + 1, Err(LineTooLong))] {
            let mut buffer = vec![b'x'; length + 1];
            buffer[length] = b'\n';
            assert_eq!(Lines::default().drain(&mut buffer, |_| {}), expected);
        }
    }
}
