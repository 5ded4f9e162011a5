//! Why a value is refused, worded for the person who edits the file.

use std::borrow::Cow;
use std::fmt::{self, Display};

use serde::de::{self, Expected, Unexpected};

use crate::error::{Class, Error};
use crate::text::Text;

const MAX_QUOTED_CHARS: usize = 80;
const MIN_LIKENESS: f64 = 0.8;

/// A fault and its place, such as `lift.ask: expected "owner", got the string "me"`.
#[derive(Debug)]
pub struct Fault(Box<Parts>);

/// Boxed, because every read returns a `Result` that has room for one.
#[derive(Debug)]
struct Parts {
    path: KeyPath,
    cause: String,
}

/// The way to a value, such as `overrides[2].until`. It is built from the inside out.
#[derive(Debug, Default)]
pub struct KeyPath(String);

impl KeyPath {
    /// `key` is WTF-8.
    pub fn of(key: &[u8]) -> Self {
        Self(clipped(key, MAX_QUOTED_CHARS).into_owned())
    }

    pub fn prepend_key(&mut self, key: &[u8]) {
        self.prepend(Self::of(key).as_str());
    }

    pub fn prepend_index(&mut self, index: usize) {
        self.prepend(&format!("[{index}]"));
    }

    fn prepend(&mut self, step: &str) {
        let dot = if self.0.is_empty() || self.0.starts_with('[') { "" } else { "." };
        self.0 = format!("{step}{dot}{}", self.0);
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Fault {
    pub fn expected(what: impl Display, found: Unexpected) -> Self {
        let found = match found {
            Unexpected::Bool(value) => value.to_string(),
            Unexpected::Float(value) => js_number(value),
            Unexpected::Str("") => "an empty string".into(),
            Unexpected::Str(text) => format!("the string {}", quoted(text)),
            Unexpected::Unit => "null".into(),
            Unexpected::Seq => "an array".into(),
            Unexpected::Map => "an object".into(),
            other => other.to_string(),
        };
        de::Error::custom(format!("expected {what}, got {found}"))
    }

    #[cold]
    pub fn under_key(mut self, key: impl AsRef<[u8]>) -> Self {
        self.0.path.prepend_key(key.as_ref());
        self
    }

    #[cold]
    pub fn under_index(mut self, index: usize) -> Self {
        self.0.path.prepend_index(index);
        self
    }
}

impl Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Parts { path: KeyPath(path), cause } = &*self.0;
        write!(formatter, "{path}{}{cause}", if path.is_empty() { "" } else { ": " })
    }
}

impl std::error::Error for Fault {}

/// A fault that nothing gives a better class to is in the caller's arguments.
impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Class::TypeError.error(format!("invalid input: {fault}"))
    }
}

impl de::Error for Fault {
    fn custom<T: Display>(cause: T) -> Self {
        Self(Box::new(Parts { path: KeyPath::default(), cause: cause.to_string() }))
    }

    fn invalid_type(found: Unexpected, expected: &dyn Expected) -> Self {
        Self::expected(expected, found)
    }

    fn invalid_value(found: Unexpected, expected: &dyn Expected) -> Self {
        Self::expected(expected, found)
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Self::custom(match nearest(key, known) {
            Some(meant) => format!("unknown key {}; did you mean \"{meant}\"?", quoted(key)),
            None => format!("unknown key {}; the keys here are {}", quoted(key), known.join(", ")),
        })
    }

    fn missing_field(key: &'static str) -> Self {
        Self::custom(format!("{key} is required"))
    }
}

/// A number as JavaScript's `String` prints it.
pub fn js_number(value: f64) -> String {
    ryu_js::Buffer::new().format(value).to_owned()
}

/// WTF-8 for a message: at most `max_chars` of it, with an ellipsis if there is more. Unlike `text::shortened` it
/// never looks past the cut, since one huge name can stand in every finding.
pub fn clipped(wtf8: &[u8], max_chars: usize) -> Cow<'_, str> {
    if wtf8.len() <= max_chars
        && let Ok(text) = str::from_utf8(wtf8)
    {
        return text.into();
    }
    let mut character_starts = (0..wtf8.len()).filter(|&at| wtf8[at] & 0xc0 != 0x80);
    match character_starts.nth(max_chars) {
        Some(end) => format!("{}…", Text::from_wtf8(&wtf8[..end])).into(),
        None => Text::from_wtf8(wtf8).to_string().into(),
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", clipped(text.as_bytes(), MAX_QUOTED_CHARS))
}

/// The known key that `key` most resembles, whatever its case and separators.
fn nearest(key: &str, known: &[&'static str]) -> Option<&'static str> {
    let letters = |word: &str| -> String {
        let kept = word.chars().take(MAX_QUOTED_CHARS).filter(|character| character.is_alphanumeric());
        kept.flat_map(char::to_lowercase).collect()
    };
    let written = letters(key);
    known
        .iter()
        .map(|&candidate| (strsim::jaro_winkler(&written, &letters(candidate)), candidate))
        .filter(|&(likeness, _)| likeness >= MIN_LIKENESS)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_clipped_between_characters() {
        assert_eq!([clipped("é€😀".as_bytes(), 3), clipped("é€😀".as_bytes(), 2)], ["é€😀", "é€…"]);
    }
}
