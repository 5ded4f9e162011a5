//! What is wrong with a caller's value, and where, in JavaScript's terms.

use std::fmt::{self, Display};

use serde::de::{self, Expected, Unexpected};

use crate::error::{Class, Error};
use crate::text::shortened;

pub type Names = &'static [&'static str];
pub type ReadResult<T> = std::result::Result<T, ReadError>;

#[derive(Debug, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct ReadError {
    place: String,
    cause: String,
}

impl ReadError {
    pub fn unknown_key(key: &str, declared: &[&str]) -> Self {
        Self {
            place: format!(".{}", shortened(key)),
            cause: format!("unknown key; the keys are {}", declared.join(", ")),
        }
    }

    pub fn into_error(self, name: &str, class: Class) -> Error {
        class.error(format!("invalid {name}{self}"))
    }

    pub fn inside(self, step: fmt::Arguments) -> Self {
        Self { place: format!("{step}{}", self.place), ..self }
    }
}

impl From<napi::Error> for ReadError {
    fn from(_: napi::Error) -> Self {
        de::Error::custom("could not be read")
    }
}

impl de::Error for ReadError {
    fn custom<T: Display>(cause: T) -> Self {
        Self { place: String::new(), cause: cause.to_string() }
    }

    fn invalid_type(found: Unexpected, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Bool(_) => "a boolean",
            Unexpected::Signed(_) | Unexpected::Unsigned(_) | Unexpected::Float(_) => "a number",
            Unexpected::Str(_) | Unexpected::Char(_) | Unexpected::Bytes(_) => "a string",
            Unexpected::Unit | Unexpected::Option => "null or undefined",
            Unexpected::Seq => "an array",
            Unexpected::Other(kind) if kind.starts_with(['A', 'E', 'I', 'O']) => &format!("an {kind}"),
            Unexpected::Other(kind) => &format!("a {kind}"),
            _ => "an object",
        };
        Self::custom(format!("expected {}, got {found}", in_javascript_terms(expected)))
    }

    fn invalid_value(_: Unexpected, expected: &dyn Expected) -> Self {
        Self::custom(format!("expected {}", in_javascript_terms(expected)))
    }

    fn unknown_variant(_: &str, expected: Names) -> Self {
        Self::custom(format!("expected one of {}", expected.join(", ")))
    }

    fn unknown_field(key: &str, expected: Names) -> Self {
        Self::unknown_key(key, expected)
    }

    fn missing_field(key: &'static str) -> Self {
        Self::custom("is required").inside(format_args!(".{key}"))
    }
}

fn in_javascript_terms(expected: &dyn Expected) -> String {
    let rust = expected.to_string();
    match rust.as_str() {
        "f64" => "a number",
        "i32" | "i64" => "a whole number",
        "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number that is not negative",
        "a nonzero u32" | "a nonzero u64" => "a whole number above 0",
        "a sequence" => "an array",
        "a map" => "an object",
        "path string" => "a string",
        other => other,
    }
    .to_owned()
}
