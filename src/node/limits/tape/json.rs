//! Lays a file's JSON on a tape, with the values that `JSON.parse` would give, in one pass of serde_json.
//!
//! Asked for a value of any type, serde_json fails a whole file for one `1e999` or lone surrogate. So a number, and any
//! string that might hold an escape, is taken as raw text. Strings without one stay where they lie in the file.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::{Cell, KIND_BITS, Kind, MAX_CELLS, Tape, double_cell};
use crate::limits::fault::KeyPath;
use crate::text::Text;

/// Deeper than any shape, and within serde_json's own limit of 128.
const MAX_JSON_DEPTH: usize = 100;
const MAX_REPEATED_KEYS: usize = 100;
/// Up to this many keys, comparing each pair is faster than hashing.
const FEW_KEYS: usize = 12;

pub struct JsonDocument<'a> {
    cells: Vec<Cell>,
    /// The file, followed by the decoded form of each string that has an escape.
    text: Cow<'a, [u8]>,
    /// The first [`MAX_REPEATED_KEYS`] keys that an object holds more than once.
    pub repeated_keys: Vec<KeyPath>,
}

#[derive(Debug)]
pub enum JsonFault {
    /// Where and why the text is not JSON.
    Syntax(String),
    /// It needs more than [`MAX_CELLS`].
    TooManyValues,
}

impl<'a> JsonDocument<'a> {
    pub fn parse(json: &'a str) -> Result<Self, JsonFault> {
        let cells = Vec::with_capacity(json.len() / 8);
        let has_escapes = memchr::memchr(b'\\', json.as_bytes()).is_some();
        let mut builder = Builder { json, has_escapes, cells, ..Builder::default() };
        let mut parser = serde_json::Deserializer::from_str(json);
        match (&mut builder).deserialize(&mut parser).and_then(|()| parser.end()) {
            Err(_) if builder.cells.len() > MAX_CELLS => Err(JsonFault::TooManyValues),
            Err(error) => Err(JsonFault::Syntax(syntax_fault(json, &error))),
            Ok(()) => {
                let Builder { cells, decoded, repeated_keys, .. } = builder;
                let text =
                    if has_escapes { [json.as_bytes(), &decoded].concat().into() } else { json.as_bytes().into() };
                Ok(Self { cells, text, repeated_keys })
            }
        }
    }

    pub fn tape(&self) -> Tape<'_> {
        Tape { cells: &self.cells, text: &self.text }
    }
}

#[derive(Default)]
struct Builder<'a> {
    json: &'a str,
    has_escapes: bool,
    /// The end of the last key, scalar or opening bracket.
    read_to: usize,
    depth: usize,
    cells: Vec<Cell>,
    decoded: Vec<u8>,
    /// Where each key of the objects still open is on the tape.
    keys: Vec<usize>,
    repeated_keys: Vec<KeyPath>,
}

impl<'de> DeserializeSeed<'de> for &mut Builder<'de> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        if self.cells.len() > MAX_CELLS {
            return Err(de::Error::custom("too many values"));
        }
        // serde_json cannot say what comes next without reading it, so look at the value's first byte.
        let ahead = &self.json.as_bytes()[self.read_to..];
        let gap = ahead.iter().take_while(|&&byte| byte <= b' ' || matches!(byte, b':' | b',' | b']' | b'}')).count();
        match ahead.get(gap) {
            Some(b'[' | b'{') if self.depth < MAX_JSON_DEPTH => {
                self.read_to += gap + 1;
                self.depth += 1;
                parser.deserialize_any(&mut *self)?;
                self.depth -= 1;
                Ok(())
            }
            Some(b'"') => NextString(self).deserialize(parser),
            _ => self.push_raw(<&RawValue>::deserialize(parser)?.get()),
        }
    }
}

/// Takes a key, or a value that is known to be a string.
struct NextString<'b, 'a>(&'b mut Builder<'a>);

impl<'de> DeserializeSeed<'de> for NextString<'_, 'de> {
    type Value = ();

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        let Self(builder) = self;
        if builder.has_escapes {
            return builder.push_raw(<&RawValue>::deserialize(parser)?.get());
        }
        let text = <&str>::deserialize(parser)?;
        let start = builder.offset_of(text);
        builder.read_to = start + text.len() + 1;
        builder.cells.push(Kind::Text.cell(text.len(), start));
        Ok(())
    }
}

impl<'de> Visitor<'de> for &mut Builder<'de> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an array or object")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let head = self.open();
        let mut len = 0;
        let mut placed = self.repeated_keys.len();
        while items.next_element_seed(&mut *self)?.is_some() {
            self.repeated_keys[placed..].iter_mut().for_each(|path| path.prepend_index(len));
            placed = self.repeated_keys.len();
            len += 1;
        }
        self.close(head, Kind::Array, len);
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let (head, first_key) = (self.open(), self.keys.len());
        while entries.next_key_seed(NextString(self))?.is_some() {
            let (key_at, placed) = (self.cells.len() - 1, self.repeated_keys.len());
            self.keys.push(key_at);
            entries.next_value_seed(&mut *self)?;
            if self.repeated_keys.len() > placed {
                let name = self.key(key_at).to_vec();
                self.repeated_keys[placed..].iter_mut().for_each(|path| path.prepend_key(&name));
            }
        }
        let len = self.merge_repeated_keys(first_key);
        self.keys.truncate(first_key);
        self.close(head, Kind::Object, len);
        Ok(())
    }
}

impl Builder<'_> {
    fn open(&mut self) -> usize {
        self.cells.push(Cell::default());
        self.cells.len() - 1
    }

    fn close(&mut self, head: usize, kind: Kind, len: usize) {
        self.cells[head] = kind.cell(len, self.cells.len() - head - 1);
    }

    fn offset_of(&self, slice_of_file: &str) -> usize {
        slice_of_file.as_ptr().addr() - self.json.as_ptr().addr()
    }

    /// `raw` is one valid value, and a slice of the file.
    #[inline]
    fn push_raw<E: de::Error>(&mut self, raw: &str) -> Result<(), E> {
        let start = self.offset_of(raw);
        self.read_to = start + raw.len();
        let cell = match raw.as_bytes()[0] {
            b'"' if !raw.as_bytes().contains(&b'\\') => Kind::Text.cell(raw.len() - 2, start + 1),
            b'"' => {
                let text: Text = serde_json::from_str(raw).map_err(E::custom)?;
                let start = self.json.len() + self.decoded.len();
                self.decoded.extend(text.as_bytes());
                Kind::Text.cell(text.as_bytes().len(), start)
            }
            b'n' => Kind::Null.cell(0, 0),
            b't' => Kind::Boolean.cell(0, 1),
            b'f' => Kind::Boolean.cell(0, 0),
            b'[' | b'{' => Kind::TooDeep.cell(0, 0),
            _ => {
                self.cells.push(Kind::Number.cell(0, 1));
                double_cell(raw.parse().map_err(E::custom)?)
            }
        };
        self.cells.push(cell);
        Ok(())
    }

    /// The text of the key in cell `at`.
    #[inline]
    fn key(&self, at: usize) -> &[u8] {
        let [head, start] = self.cells[at].map(|half| half as usize);
        let rest = match start.checked_sub(self.json.len()) {
            Some(start) => &self.decoded[start..],
            None => &self.json.as_bytes()[start..],
        };
        &rest[..head >> KIND_BITS]
    }

    /// In the object that has just ended, gives each key its first place and its last value. Counts the keys left.
    fn merge_repeated_keys(&mut self, first_key: usize) -> usize {
        let keys = &self.keys[first_key..];
        // A key's head holds its length, so most pairs differ there.
        let same = |a: usize, b: usize| self.cells[a][0] == self.cells[b][0] && self.key(a) == self.key(b);
        let is_new = |(count, &key): (usize, &usize)| keys[..count].iter().all(|&earlier| !same(earlier, key));
        if keys.len() <= FEW_KEYS && keys.iter().enumerate().all(is_new) {
            return keys.len();
        }
        let mut entries: IndexMap<&[u8], Range<usize>> = IndexMap::with_capacity(keys.len());
        let mut repeated = Vec::new();
        for (&key, end) in keys.iter().zip(keys[1..].iter().copied().chain([self.cells.len()])) {
            if let (place, Some(_)) = entries.insert_full(self.key(key), key..end) {
                repeated.push(place);
            }
        }
        let len = entries.len();
        if len < keys.len() {
            repeated.sort_unstable();
            repeated.dedup();
            repeated.truncate(MAX_REPEATED_KEYS - self.repeated_keys.len());
            let paths: Vec<_> = repeated.into_iter().map(|place| KeyPath::of(entries.keys()[place])).collect();
            let kept: Vec<Cell> = entries.into_values().flat_map(|entry| &self.cells[entry]).copied().collect();
            self.cells.splice(keys[0].., kept);
            self.repeated_keys.extend(paths);
        }
        len
    }
}

/// Where and why `text` is not JSON. It quotes nothing, since the file may also hold secrets.
fn syntax_fault(text: &str, error: &serde_json::Error) -> String {
    if text.trim().is_empty() {
        return "the file is empty".into();
    }
    if text.chars().take(4).any(|character| character == '\0') {
        return "it seems to be UTF-16 with no byte order mark, or UTF-32; save it as UTF-8".into();
    }
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);

    // serde_json counts bytes, from 1, and places a line break at column 0 of the line after it.
    let line_start: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let offset = if error.is_eof() { text.len() } else { (line_start + error.column()).saturating_sub(1) };
    let (before, after) = text.split_at(text.floor_char_boundary(offset));
    let line = before.matches('\n').count() + 1;
    let column = before.chars().rev().take_while(|&character| character != '\n').count() + 1;
    let cause = match after.chars().next() {
        None => "the file ends too soon".into(),
        Some('}' | ']') if before.trim_end().ends_with(',') => "JSON allows no comma after the last item".into(),
        Some('/' | '#') => "JSON allows no comments".into(),
        Some('\'' | '‘' | '’' | '“' | '”') => "JSON needs straight double quotes".into(),
        Some('`') => "JSON allows no Markdown fence".into(),
        Some(_) if after.starts_with("NaN") || after.starts_with("Infinity") => "JSON has no NaN or Infinity".into(),
        Some(found) if !found.is_ascii() => format!("{cause}, found U+{:04X}", u32::from(found)),
        Some(_) => cause.to_owned(),
    };
    format!("line {line}, column {column}: {cause}")
}

#[cfg(test)]
mod tests {
    use super::super::UnknownKeys;
    use super::*;
    use crate::limits::value::Map;

    fn repeats(json: &str) -> Vec<String> {
        JsonDocument::parse(json).unwrap().repeated_keys.iter().map(|path| path.as_str().into()).collect()
    }

    #[test]
    fn a_repeated_key_is_listed_once_with_its_path() {
        let json = r#"{"a":[0,{"b":{"c":1,"c":2,"\u0063":3}}],"d":{"c":1},"e":0,"e":0}"#;
        assert_eq!(repeats(json), ["a[1].b.c", "e"]);
    }

    #[test]
    fn the_list_of_repeated_keys_is_capped() {
        assert_eq!(repeats(&format!("[{}0]", r#"{"a":0,"a":0},"#.repeat(500))).len(), MAX_REPEATED_KEYS);
    }

    #[test]
    fn brackets_in_strings_and_empty_containers_mislead_nothing() {
        let document = JsonDocument::parse(r#"{"[":[],"{\"":[[],[ ],[1]],"":[[2]]}"#).unwrap();
        let lists: Map<Vec<Vec<f64>>> = document.tape().root().read(UnknownKeys::Refused).unwrap();
        let values: Vec<_> = lists.0.into_iter().map(|(_, list)| list).collect();
        assert_eq!(values, [vec![], vec![vec![], vec![], vec![1.0]], vec![vec![2.0]]]);
    }

    #[test]
    fn data_past_the_depth_is_a_fault_and_not_an_empty_list() {
        #[derive(Debug, Deserialize)]
        #[serde(transparent)]
        struct Nested(Vec<Nested>);
        let read = |depth: usize| {
            let json = "[".repeat(depth) + &"]".repeat(depth);
            JsonDocument::parse(&json).unwrap().tape().root().read::<Nested>(UnknownKeys::Refused)
        };
        assert!(read(MAX_JSON_DEPTH).is_ok());
        assert!(read(MAX_JSON_DEPTH + 1).unwrap_err().to_string().ends_with("nested too deeply"));
    }
}
