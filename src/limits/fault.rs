//! Why a value is refused, worded for the person who edits the file.

use std::fmt::{self, Display};

use serde::de::{self, Expected, Unexpected};

use crate::error::{Class, Error};

const MAX_QUOTED_CHARS: usize = 80;
const MIN_LIKENESS: f64 = 0.8;

/// A fault and its place, such as `lift.ask: expected "owner", got the string "me"`.
#[derive(Debug)]
pub struct Fault(Box<Parts>);

/// Boxed, because every read returns a `Result` that has room for one.
#[derive(Debug)]
struct Parts {
    place: String,
    cause: String,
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
    pub fn under_key(self, key: impl Display) -> Self {
        self.under(key.to_string())
    }

    #[cold]
    pub fn under_index(self, index: usize) -> Self {
        self.under(format!("[{index}]"))
    }

    fn under(mut self, step: String) -> Self {
        let place = &mut self.0.place;
        let dot = if place.is_empty() || place.starts_with('[') { "" } else { "." };
        *place = format!("{step}{dot}{place}");
        self
    }
}

impl Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Parts { place, cause } = &*self.0;
        write!(formatter, "{place}{}{cause}", if place.is_empty() { "" } else { ": " })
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
        Self(Box::new(Parts { place: String::new(), cause: cause.to_string() }))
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

fn quoted(text: &str) -> String {
    match text.char_indices().nth(MAX_QUOTED_CHARS) {
        Some((end, _)) => format!("\"{}…\"", &text[..end]),
        None => format!("\"{text}\""),
    }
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
