//! JSON as `JSON.parse` reads it: lone surrogates, huge numbers and any depth are legal, and the last duplicate key
//! wins. Values stay raw until they are asked for, so serde_json's own limits never apply.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::text::Text;

/// A value that is known to be valid JSON.
#[derive(Clone, Copy)]
pub struct Json<'a>(&'a str);

impl<'a> Json<'a> {
    pub fn parse(text: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str(text).map(|value: &RawValue| Self(value.get()))
    }

    pub fn elements(self) -> Option<impl Iterator<Item = Self>> {
        let elements: Vec<&RawValue> = serde_json::from_str(self.0).ok()?;
        Some(elements.into_iter().map(|value| Self(value.get())))
    }

    /// Gives `each` the [`fields`](Self::fields) of every element of `text`, in one pass. `None` if it is no JSON array.
    /// serde cannot ask what an element is without reading it, so the brackets and commas are stepped over here.
    pub fn read_records<const N: usize>(
        text: &'a str,
        keys: &[&str; N],
        mut each: impl FnMut([Option<Self>; N]),
    ) -> Option<()> {
        let after_space = |text: &'a str| text.trim_start_matches([' ', '\t', '\n', '\r']);
        let mut rest = after_space(after_space(text).strip_prefix('[')?);
        let mut has_more = !rest.starts_with(']');
        while has_more {
            let mut element = serde_json::Deserializer::from_str(rest);
            each(if rest.starts_with('{') {
                element.deserialize_map(Fields(keys)).ok()?
            } else {
                element.deserialize_ignored_any(IgnoredAny).map(|_| [None; N]).ok()?
            });
            rest = after_space(&rest[element.into_iter::<IgnoredAny>().byte_offset()..]);
            has_more = rest.starts_with(',');
            rest = after_space(&rest[usize::from(has_more)..]);
        }
        after_space(rest.strip_prefix(']')?).is_empty().then_some(())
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
        while let Some((key, value)) = object.next_entry::<&RawValue, &RawValue>()? {
            let key = Json(key.get()).bytes().unwrap_or_default();
            if let Some(position) = self.0.iter().position(|wanted| wanted.as_bytes() == &*key) {
                found[position] = Some(Json(value.get()));
            }
        }
        Ok(found)
    }
}
