//! Reads a caller's JavaScript value into a serde type.
//!
//! napi's own deserializer walks every property, cycles included, and quotes strings in its errors. This one reads
//! only the fields a struct declares, names the place of a fault, and never shows a value.

use std::fmt::{self, Display};

use napi::ValueType;
use napi::bindgen_prelude::{
    FromNapiValue, JsObjectValue, JsValue, KeyCollectionMode, KeyConversion, KeyFilter, Object, Unknown, Utf16String,
};
use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Expected, IntoDeserializer, Unexpected, Visitor};

use crate::error::{Class, Error, Result};
use crate::text::Text;

const MAX_DEPTH: u8 = 128;

/// Reads `value`, ignoring unknown keys. A fault is an error of `class` that starts from `name`.
pub fn read<T: DeserializeOwned>(value: Unknown, name: &str, class: Class) -> Result<T> {
    Reader { value, depth: 0, exact: false }.read(name, class)
}

/// As [`read`], but a struct refuses keys that it does not declare.
pub fn read_exact<T: DeserializeOwned>(value: Unknown, name: &str, class: Class) -> Result<T> {
    Reader { value, depth: 0, exact: true }.read(name, class)
}

/// Reads one object into several structs, and can then refuse the keys that none of them declared.
pub struct Parts<'a> {
    whole: Reader<'a>,
    name: &'a str,
    class: Class,
    declared: Vec<&'static str>,
}

impl<'a> Parts<'a> {
    pub fn of(value: Unknown<'a>, name: &'a str, class: Class) -> Self {
        Self { whole: Reader { value, depth: 0, exact: false }, name, class, declared: Vec::new() }
    }

    pub fn read<T: DeserializeOwned>(&mut self) -> Result<T> {
        let _ = T::deserialize(FieldNames(&mut self.declared));
        self.whole.read(self.name, self.class)
    }

    pub fn refuse_other_keys(self) -> Result<()> {
        self.whole.refuse_keys_but(&self.declared).map_err(|fault| fault.into_error(self.name, self.class))
    }
}

/// Notes the fields that a struct asks for, and gives it nothing.
struct FieldNames<'a>(&'a mut Vec<&'static str>);

impl<'de> de::Deserializer<'de> for FieldNames<'_> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Read<V::Value> {
        Err(de::Error::custom(""))
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, fields: Names, visitor: V) -> Read<V::Value> {
        self.0.extend(fields);
        self.deserialize_any(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct newtype_struct
        seq tuple tuple_struct map enum identifier ignored_any
    }
}

#[derive(Clone, Copy)]
struct Reader<'env> {
    value: Unknown<'env>,
    depth: u8,
    exact: bool,
}

impl<'env> Reader<'env> {
    fn read<T: DeserializeOwned>(self, name: &str, class: Class) -> Result<T> {
        T::deserialize(self).map_err(|fault| fault.into_error(name, class))
    }

    fn refuse_keys_but(self, declared: &[&str]) -> Read<()> {
        match self.own_keys()?.iter().find(|key| !declared.contains(&key.as_str())) {
            Some(key) => Err(Fault::unknown_key(key, declared)),
            None => Ok(()),
        }
    }

    fn cast<T: FromNapiValue>(self) -> Read<T> {
        Ok(T::from_unknown(self.value)?)
    }

    fn nested(self, value: Unknown<'env>) -> Read<Self> {
        if self.depth == MAX_DEPTH {
            return Err(de::Error::custom(format!("nested more than {MAX_DEPTH} levels deep")));
        }
        Ok(Self { value, depth: self.depth + 1, ..self })
    }

    fn is_record(self) -> Read<bool> {
        Ok(self.value.get_type()? == ValueType::Object && !self.value.is_array()?)
    }

    fn own_keys(self) -> Read<Vec<String>> {
        let keys = self.cast::<Object>()?.get_all_property_names(
            KeyCollectionMode::OwnOnly,
            KeyFilter::Enumerable,
            KeyConversion::NumbersToStrings,
        )?;
        let mut names = Vec::new();
        for index in 0..keys.get_array_length()? {
            let key: Unknown = keys.get_element(index)?;
            if key.get_type()? == ValueType::String {
                names.push(String::from_unknown(key)?);
            }
        }
        Ok(names)
    }

    fn properties<K: AsRef<str>>(
        self,
        keys: impl IntoIterator<Item = K>,
    ) -> Read<Properties<'env, impl Iterator<Item = K>, K>> {
        Ok(Properties { parent: self, object: self.cast()?, keys: keys.into_iter(), current: None })
    }
}

impl<'de> de::Deserializer<'de> for Reader<'_> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        match self.value.get_type()? {
            ValueType::Undefined | ValueType::Null => visitor.visit_unit(),
            ValueType::Boolean => visitor.visit_bool(self.cast()?),
            ValueType::String => visitor.visit_string(self.cast()?),
            ValueType::Number => {
                let number: f64 = self.cast()?;
                let whole = number as i64;
                let is_whole = (whole as f64).to_bits() == number.to_bits();
                if is_whole { visitor.visit_i64(whole) } else { visitor.visit_f64(number) }
            }
            ValueType::Object if self.value.is_array()? => {
                let array: Object = self.cast()?;
                visitor.visit_seq(Elements { parent: self, indexes: 0..array.get_array_length()?, array })
            }
            ValueType::Object => visitor.visit_map(self.properties(self.own_keys()?)?),
            other => Err(de::Error::invalid_type(Unexpected::Other(&other.to_string().to_lowercase()), &visitor)),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, fields: Names, visitor: V) -> Read<V::Value> {
        if !self.is_record()? {
            return Err(de::Error::custom("expected an object"));
        }
        if self.exact {
            self.refuse_keys_but(fields)?;
        }
        visitor.visit_map(self.properties(fields.iter().copied())?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        match self.value.get_type()? {
            ValueType::Undefined | ValueType::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    /// How [`Text`] asks for a string with its lone surrogates.
    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        match self.value.get_type()? {
            ValueType::String => visitor.visit_byte_buf(Text::from_utf16(&self.cast::<Utf16String>()?).into_bytes()),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, variants: Names, visitor: V) -> Read<V::Value> {
        match self.value.get_type()? {
            ValueType::String => visitor.visit_enum(self.cast::<String>()?.into_deserializer()),
            ValueType::Object => visitor.visit_enum(MapAccessDeserializer::new(self.properties(self.own_keys()?)?)),
            _ => Err(de::Error::unknown_variant("", variants)),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Read<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string byte_buf unit unit_struct seq tuple tuple_struct map
        identifier
    }
}

struct Elements<'env> {
    parent: Reader<'env>,
    array: Object<'env>,
    indexes: std::ops::Range<u32>,
}

impl<'de> de::SeqAccess<'de> for Elements<'_> {
    type Error = Fault;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<Option<S::Value>> {
        let Some(index) = self.indexes.next() else { return Ok(None) };
        let element = self.parent.nested(self.array.get_element(index)?)?;
        seed.deserialize(element).map(Some).map_err(|fault| fault.inside(format_args!("[{index}]")))
    }
}

/// An object's properties, leaving out those that are `undefined`.
struct Properties<'env, I, K> {
    parent: Reader<'env>,
    object: Object<'env>,
    keys: I,
    current: Option<(K, Unknown<'env>)>,
}

impl<'de, I: Iterator<Item = K>, K: AsRef<str>> de::MapAccess<'de> for Properties<'_, I, K> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<Option<S::Value>> {
        for key in self.keys.by_ref() {
            if let Some(value) = self.object.get::<Unknown>(key.as_ref())? {
                let name = seed.deserialize(StrDeserializer::<Fault>::new(key.as_ref()))?;
                self.current = Some((key, value));
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<S::Value> {
        let (key, value) = self.current.take().expect("serde asks for a key before its value");
        seed.deserialize(self.parent.nested(value)?).map_err(|fault| fault.inside(format_args!(".{}", key.as_ref())))
    }
}

type Names = &'static [&'static str];
type Read<T> = std::result::Result<T, Fault>;

#[derive(Debug, thiserror::Error)]
#[error("{place}: {cause}")]
struct Fault {
    place: String,
    cause: String,
}

impl Fault {
    fn unknown_key(key: &str, declared: &[&str]) -> Self {
        Self { place: format!(".{key}"), cause: format!("unknown key; the keys are {}", declared.join(", ")) }
    }

    fn into_error(self, name: &str, class: Class) -> Error {
        class.error(format!("invalid {name}{self}"))
    }

    fn inside(self, step: fmt::Arguments) -> Self {
        Self { place: format!("{step}{}", self.place), ..self }
    }
}

impl From<napi::Error> for Fault {
    fn from(_: napi::Error) -> Self {
        de::Error::custom("could not be read")
    }
}

impl de::Error for Fault {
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
