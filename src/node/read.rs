//! Reads a caller's JavaScript value into a serde type.
//!
//! napi's own deserializer walks every property, cycles included, and quotes strings in its errors. This one reads
//! only the fields a struct declares, does a bounded amount of work, names the place of a fault, and never shows a value.

mod error;
mod reader;

use std::fmt;

use napi::bindgen_prelude::Unknown;
use serde::de::{self, DeserializeOwned, Visitor};

use self::error::{Names, ReadError, ReadResult};
use self::reader::{ReadBudget, UnknownKeys, ValueReader};
use crate::error::{Class, Result};

/// Reads `value`, ignoring unknown keys. A fault is an error of `class` that starts from `name`.
pub fn read<T: DeserializeOwned>(value: Unknown, name: &str, class: Class) -> Result<T> {
    T::deserialize(ValueReader::new(value, UnknownKeys::Ignore, &ReadBudget::new()))
        .map_err(|error| error.into_error(name, class))
}

/// As [`read`], but a struct refuses keys that it does not declare.
pub fn read_exact<T: DeserializeOwned>(value: Unknown, name: &str, class: Class) -> Result<T> {
    T::deserialize(ValueReader::new(value, UnknownKeys::Refuse, &ReadBudget::new()))
        .map_err(|error| error.into_error(name, class))
}

/// Reads one object into several structs, and can then refuse the keys that none of them declared.
pub struct Parts<'a> {
    value: Unknown<'a>,
    name: &'a str,
    class: Class,
    declared: Vec<&'static str>,
}

impl<'a> Parts<'a> {
    pub fn of(value: Unknown<'a>, name: &'a str, class: Class) -> Self {
        Self { value, name, class, declared: Vec::new() }
    }

    pub fn read<T: DeserializeOwned>(&mut self) -> Result<T> {
        let _ = T::deserialize(FieldNames(&mut self.declared));
        read(self.value, self.name, self.class)
    }

    pub fn refuse_other_keys(self) -> Result<()> {
        let budget = ReadBudget::new();
        let reader = ValueReader::new(self.value, UnknownKeys::Refuse, &budget);
        reader.refuse_keys_but(&self.declared).map_err(|error| error.into_error(self.name, self.class))
    }
}

/// Notes the fields that a struct asks for, and gives it nothing.
struct FieldNames<'a>(&'a mut Vec<&'static str>);

impl<'de> de::Deserializer<'de> for FieldNames<'_> {
    type Error = ReadError;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> ReadResult<V::Value> {
        Err(de::Error::custom(""))
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, fields: Names, visitor: V) -> ReadResult<V::Value> {
        self.0.extend(fields);
        self.deserialize_any(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct newtype_struct
        seq tuple tuple_struct map enum identifier ignored_any
    }
}

/// A string, or a number or boolean as JavaScript prints it. `node:child_process` takes all three as arguments.
pub struct Printable(pub String);

impl<'de> de::Deserialize<'de> for Printable {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_string(Printer).map(Self)
    }
}

struct Printer;

impl Visitor<'_> for Printer {
    type Value = String;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_str<E>(self, text: &str) -> Result<String, E> {
        Ok(text.into())
    }

    fn visit_string<E>(self, text: String) -> Result<String, E> {
        Ok(text)
    }

    fn visit_bool<E>(self, value: bool) -> Result<String, E> {
        Ok(value.to_string())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<String, E> {
        self.visit_f64(number as f64)
    }

    fn visit_f64<E>(self, number: f64) -> Result<String, E> {
        Ok(ryu_js::Buffer::new().format(number).into())
    }
}
