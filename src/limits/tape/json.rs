//! Lays a file's JSON on a tape, with the values that `JSON.parse` would give.
//!
//! serde_json checks the syntax, but cannot hand over the values: it fails a whole file for one `1e999` or lone
//! surrogate. So this walks text that it has passed, and leaves the strings where they lie.

use std::ops::Range;

use indexmap::IndexMap;
use memchr::memchr2;

use super::{Cell, KIND_BITS, Kind, MAX_CELLS, MAX_DEPTH, Tape, double_cell};
use crate::text::Text;

/// Up to this many keys, comparing each pair is faster than hashing.
const FEW_KEYS: usize = 12;

pub struct JsonTape {
    cells: Vec<Cell>,
    /// The file, followed by the decoded form of each string that has an escape.
    text: Vec<u8>,
    /// How far the file has been read.
    at: usize,
    /// Where each key of the objects still open is on the tape.
    keys: Vec<usize>,
}

impl JsonTape {
    /// `json` must be valid. Gives `None` if it needs more than [`MAX_CELLS`].
    pub fn of_valid(json: String) -> Option<Self> {
        let cells = Vec::with_capacity(json.len() / 8);
        let mut tape = Self { cells, text: json.into_bytes(), at: 0, keys: Vec::new() };
        tape.value(0)?;
        Some(tape)
    }

    pub fn tape(&self) -> Tape<'_> {
        Tape { cells: &self.cells, text: &self.text }
    }

    /// Moves to the next byte that starts a value or ends an array or object.
    fn next_token(&mut self) -> u8 {
        self.take_while(|byte| byte <= b' ' || byte == b',' || byte == b':');
        self.text[self.at]
    }

    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &[u8] {
        let rest = &self.text[self.at..];
        let count = rest.iter().take_while(|&&byte| wanted(byte)).count();
        self.at += count;
        &rest[..count]
    }

    fn value(&mut self, depth: usize) -> Option<()> {
        match self.next_token() {
            b'"' => self.string(),
            b'[' => self.container(Kind::Array, depth + 1)?,
            b'{' => self.container(Kind::Object, depth + 1)?,
            _ => match self.take_while(|byte| byte > b' ' && !matches!(byte, b',' | b']' | b'}')) {
                b"null" => self.cells.push(Kind::Null.cell(0, 0)),
                b"true" => self.cells.push(Kind::Boolean.cell(0, 1)),
                b"false" => self.cells.push(Kind::Boolean.cell(0, 0)),
                digits => {
                    let number = str::from_utf8(digits).ok()?.parse().ok()?;
                    self.cells.extend([Kind::Number.cell(0, 1), double_cell(number)]);
                }
            },
        }
        (self.cells.len() <= MAX_CELLS).then_some(())
    }

    /// Moves past a string, and tells whether it has an escape.
    fn pass_string(&mut self) -> bool {
        let mut escaped = false;
        loop {
            self.at += 1;
            self.at += memchr2(b'"', b'\\', &self.text[self.at..]).expect("a valid string ends");
            self.at += 1;
            if self.text[self.at - 1] == b'"' {
                return escaped;
            }
            escaped = true;
        }
    }

    fn string(&mut self) {
        let start = self.at;
        let cell = if self.pass_string() {
            let decoded: Text = serde_json::from_slice(&self.text[start..self.at]).expect("the string is valid");
            let end_of_text = self.text.len();
            self.text.extend(decoded.as_bytes());
            Kind::Text.cell(decoded.as_bytes().len(), end_of_text)
        } else {
            Kind::Text.cell(self.at - start - 2, start + 1)
        };
        self.cells.push(cell);
    }

    fn container(&mut self, kind: Kind, depth: usize) -> Option<()> {
        let (head, first_key) = (self.cells.len(), self.keys.len());
        self.cells.push(kind.cell(0, 0));
        self.at += 1;
        if depth > MAX_DEPTH {
            self.pass_rest_of_container();
            return Some(());
        }
        let mut len = 0;
        while !matches!(self.next_token(), b']' | b'}') {
            if kind == Kind::Object {
                self.keys.push(self.cells.len());
                self.string();
            }
            self.value(depth)?;
            len += 1;
        }
        self.at += 1;
        len -= self.drop_repeated_keys(first_key);
        self.keys.truncate(first_key);
        self.cells[head] = kind.cell(len, self.cells.len() - head - 1);
        Some(())
    }

    fn pass_rest_of_container(&mut self) {
        let mut open = 1;
        while open > 0 {
            match self.text[self.at] {
                b'"' => {
                    self.pass_string();
                    continue;
                }
                b'[' | b'{' => open += 1,
                b']' | b'}' => open -= 1,
                _ => {}
            }
            self.at += 1;
        }
    }

    /// In the object that has just ended, gives each key its first place and its last value. Counts what it drops.
    fn drop_repeated_keys(&mut self, first_key: usize) -> usize {
        let keys = &self.keys[first_key..];
        let name = |at: usize| {
            let [head, start] = self.cells[at].map(|half| half as usize);
            &self.text[start..][..head >> KIND_BITS]
        };
        let is_new = |(count, &key): (usize, &usize)| keys[..count].iter().all(|&earlier| name(earlier) != name(key));
        if keys.len() <= FEW_KEYS && keys.iter().enumerate().all(is_new) {
            return 0;
        }
        let ends = keys[1..].iter().copied().chain([self.cells.len()]);
        let entries: IndexMap<&[u8], Range<usize>> =
            keys.iter().zip(ends).map(|(&key, end)| (name(key), key..end)).collect();
        let dropped = keys.len() - entries.len();
        if dropped > 0 {
            let kept: Vec<Cell> = entries.into_values().flat_map(|entry| &self.cells[entry]).copied().collect();
            self.cells.splice(keys[0].., kept);
        }
        dropped
    }
}
