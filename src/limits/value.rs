//! The kinds of value that shapes are made of. Each refuses what it cannot hold, and nothing is coerced.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::ops::Deref;

use serde::de::{self, MapAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;

use super::fault::clipped;
use crate::text::Text;

/// The largest whole number that JavaScript holds exactly.
pub const MAX_WHOLE: f64 = 9_007_199_254_740_991.0;

/// How much of a name a message shows.
const MAX_NAME_CHARS: usize = 200;
/// How much of a path or a reason a message shows.
const MAX_PROSE_CHARS: usize = 4096;

/// Any string, as WTF-8, so that a name with a lone surrogate comes back as it went in. A block is mostly short names,
/// and holding those inline halves the time to read one.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Str(SmallVec<[u8; 24]>);

/// The derived one would copy byte by byte.
impl Clone for Str {
    fn clone(&self) -> Self {
        Self(SmallVec::from_slice(&self.0))
    }
}

impl Str {
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The whole text, with U+FFFD for each lone surrogate.
    pub fn lossy(&self) -> Cow<'_, str> {
        match str::from_utf8(&self.0) {
            Ok(text) => text.into(),
            Err(_) => Text::from_wtf8(self.as_bytes()).to_string().into(),
        }
    }

    /// A path or a reason, for a message.
    pub fn as_prose(&self) -> Cow<'_, str> {
        clipped(&self.0, MAX_PROSE_CHARS)
    }

    /// `<label>:<self>`.
    pub fn labelled(&self, label: &[u8]) -> Self {
        let mut joined = SmallVec::from_slice(label);
        joined.push(b':');
        joined.extend_from_slice(&self.0);
        Self(joined)
    }
}

impl From<&str> for Str {
    fn from(text: &str) -> Self {
        Self(SmallVec::from_slice(text.as_bytes()))
    }
}

/// A name, for a message.
impl Display for Str {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&clipped(&self.0, MAX_NAME_CHARS))
    }
}

impl Serialize for Str {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Str {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Wtf8;
        impl Visitor<'_> for Wtf8 {
            type Value = Str;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Str, E> {
                Ok(Str(SmallVec::from_slice(bytes)))
            }

            fn visit_str<E>(self, text: &str) -> Result<Str, E> {
                Ok(text.into())
            }
        }
        deserializer.deserialize_bytes(Wtf8)
    }
}

/// A string that is not empty.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Name(Str);

impl Deref for Name {
    type Target = Str;

    fn deref(&self) -> &Str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = Str::deserialize(deserializer)?;
        if name.0.is_empty() {
            return Err(de::Error::invalid_value(Unexpected::Str(""), &"a name"));
        }
        Ok(Self(name))
    }
}

/// The numbers that a field takes, both ends included.
pub struct Range {
    pub wording: &'static str,
    pub whole: bool,
    pub min: f64,
    pub max: f64,
}

/// The lower end of a range that starts just above 0.
pub const ABOVE_ZERO: f64 = 0f64.next_up();

impl Visitor<'_> for Range {
    type Value = f64;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.wording)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<f64, E> {
        let fits = (self.min..=self.max).contains(&value) && (!self.whole || value.fract() == 0.0);
        if fits { Ok(value) } else { Err(E::invalid_value(Unexpected::Float(value), &self)) }
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<f64, E> {
        self.visit_f64(value as f64)
    }
}

macro_rules! numbers {
    ($($name:ident: $wording:literal, whole = $whole:literal, $min:expr, $max:expr;)+) => {$(
        #[doc = $wording]
        #[derive(Clone, Copy, Debug, PartialEq, Serialize)]
        #[serde(transparent)]
        pub struct $name(pub f64);

        impl $name {
            pub const RANGE: Range = Range { wording: $wording, whole: $whole, min: $min, max: $max };
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(Self::RANGE).map(Self)
            }
        }
    )+};
}

numbers! {
    VersionOne: "1, the only version so far", whole = true, 1.0, 1.0;
    Whole: "a whole number", whole = true, -MAX_WHOLE, MAX_WHOLE;
    Count: "a whole number, 0 or more", whole = true, 0.0, MAX_WHOLE;
    PositiveCount: "a whole number, 1 or more", whole = true, 1.0, MAX_WHOLE;
    Amount: "a number, 0 or more", whole = false, 0.0, f64::MAX;
    PositiveAmount: "a number above 0", whole = false, ABOVE_ZERO, f64::MAX;
    HoursOfWeek: "a number from 0 to 168", whole = false, 0.0, 168.0;
}

impl Default for VersionOne {
    fn default() -> Self {
        Self(1.0)
    }
}

impl From<usize> for Count {
    fn from(count: usize) -> Self {
        Self(count as f64)
    }
}

/// A value or `null`. In these shapes an `Option` is a field that may be absent, and is never `null`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Nullable<T>(pub Option<T>);

impl<T: Serialize> Serialize for Nullable<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Some(value) => value.serialize(serializer),
            None => serializer.serialize_unit(),
        }
    }
}

impl<'de> Deserialize<'de> for Nullable<f64> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct NumberOrNull;
        impl Visitor<'_> for NumberOrNull {
            type Value = Option<f64>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a number or null")
            }

            fn visit_f64<E>(self, value: f64) -> Result<Option<f64>, E> {
                Ok(Some(value))
            }

            fn visit_u64<E>(self, value: u64) -> Result<Option<f64>, E> {
                Ok(Some(value as f64))
            }

            fn visit_unit<E>(self) -> Result<Option<f64>, E> {
                Ok(None)
            }
        }
        deserializer.deserialize_any(NumberOrNull).map(Self)
    }
}

/// A part that fails alone: the value, or the reason it was refused. Reading goes on with the next part.
#[derive(Clone, Debug)]
pub struct Entry<T>(pub Result<T, String>);

impl<T> Entry<T> {
    pub fn valid(&self) -> Option<&T> {
        self.0.as_ref().ok()
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Entry<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(T::deserialize(deserializer).map_err(|fault| fault.to_string())))
    }
}

/// A caller's `Date`, which may be an Invalid Date or no `Date` at all.
#[derive(Clone, Copy, Debug)]
pub struct Date(Option<f64>);

impl Date {
    /// Milliseconds since 1970, if it is valid.
    pub fn epoch_ms(self) -> Option<f64> {
        self.0
    }
}

impl<'de> Deserialize<'de> for Date {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(f64::deserialize(deserializer).ok().filter(|epoch_ms| epoch_ms.is_finite())))
    }
}

/// An object's entries, in JavaScript's order.
#[derive(Clone, Debug)]
pub struct Map<T>(pub Vec<(Str, T)>);

impl<T> Map<T> {
    /// One entry, or none if either half is missing.
    pub fn of(name: Option<&Str>, value: Option<T>) -> Self {
        match (name, value) {
            (Some(name), Some(value)) => Self(vec![(name.clone(), value)]),
            _ => Self::default(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Str, &T)> + Clone {
        self.0.iter().map(|(name, value)| (name, value))
    }

    pub fn get(&self, wanted: &Str) -> Option<&T> {
        self.iter().find_map(|(name, value)| (name == wanted).then_some(value))
    }
}

impl<T> Default for Map<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Serialize> Serialize for Map<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Map<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Entries<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Entries<T> {
            type Value = Map<T>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("an object with one key per name")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Map<T>, A::Error> {
                let mut map = Vec::with_capacity(entries.size_hint().unwrap_or(0));
                while let Some(entry) = entries.next_entry()? {
                    map.push(entry);
                }
                Ok(Map(map))
            }
        }
        deserializer.deserialize_map(Entries(PhantomData))
    }
}
