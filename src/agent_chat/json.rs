//! JSON as `JSON.parse` reads it: lone surrogates, huge numbers and any depth are legal, and the last duplicate key
//! wins. Values stay raw until they are asked for, so serde_json's own limits never apply.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::text::Text;

/// A value that is known to be valid JSON.
#[derive(Clone, Copy)]
pub struct Json<'a>(&'a str);

impl<'a> Json<'a> {
    pub fn parse(text: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str(text).map(|value: &RawValue| Self(value.get()))
    }

    /// The elements of `text`, or `None` if it is not a JSON array.
    pub fn parse_array(text: &'a str) -> Option<impl Iterator<Item = Self>> {
        let elements: Vec<&RawValue> = serde_json::from_str(text).ok()?;
        Some(elements.into_iter().map(|value| Self(value.get())))
    }

    pub fn elements(self) -> Option<impl Iterator<Item = Self>> {
        Self::parse_array(self.0)
    }

    /// The values under `keys`. Anything but an object has none.
    pub fn fields<const N: usize>(self, keys: &[&str; N]) -> [Option<Self>; N] {
        serde_json::Deserializer::from_str(self.0).deserialize_map(Fields(keys)).unwrap_or([None; N])
    }

    /// A string's WTF-8.
    pub fn bytes(self) -> Option<Cow<'a, [u8]>> {
        let inside = self.0.strip_prefix('"')?.strip_suffix('"')?.as_bytes();
        if memchr::memchr(b'\\', inside).is_none() {
            return Some(inside.into());
        }
        serde_json::from_str(self.0).ok().map(|text: Text| text.into_bytes().into())
    }

    pub fn text(self) -> Option<Text> {
        self.bytes().map(Text::from_wtf8)
    }

    pub fn number(self) -> Option<f64> {
        self.0.parse().ok()
    }

    pub fn boolean(self) -> Option<bool> {
        self.0.parse().ok()
    }

    pub fn is_null(self) -> bool {
        self.0 == "null"
    }

    pub fn source(self) -> &'a str {
        self.0
    }

    /// JavaScript's `typeof`, with `null` by name.
    pub fn type_name(self) -> &'static str {
        match self.0.bytes().next() {
            Some(b'"') => "string",
            Some(b't' | b'f') => "boolean",
            Some(b'n') => "null",
            Some(b'[' | b'{') => "object",
            _ => "number",
        }
    }
}

struct Fields<'k, const N: usize>(&'k [&'k str; N]);

impl<'de, const N: usize> Visitor<'de> for Fields<'_, N> {
    type Value = [Option<Json<'de>>; N];

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut found = [None; N];
        while let Some(position) = object.next_key_seed(Position(self.0))? {
            let value: &RawValue = object.next_value()?;
            if let Some(position) = position {
                found[position] = Some(Json(value.get()));
            }
        }
        Ok(found)
    }
}

/// Reads a key as its position among those wanted.
struct Position<'k>(&'k [&'k str]);

impl<'de> DeserializeSeed<'de> for Position<'_> {
    type Value = Option<usize>;

    fn deserialize<D: Deserializer<'de>>(self, key: D) -> Result<Self::Value, D::Error> {
        key.deserialize_bytes(self)
    }
}

impl Visitor<'_> for Position<'_> {
    type Value = Option<usize>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a key")
    }

    fn visit_bytes<E: de::Error>(self, key: &[u8]) -> Result<Self::Value, E> {
        Ok(self.0.iter().position(|wanted| wanted.as_bytes() == key))
    }
}
