//! The serde deserializer over a JavaScript value.

use std::cell::Cell;
use std::ops::Range;

use napi::bindgen_prelude::{
    FromNapiValue, Function, JsObjectValue, JsValue, KeyCollectionMode, KeyConversion, KeyFilter, Object, Unknown,
    Utf16String,
};
use napi::{Env, ValueType};
use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{self, DeserializeSeed, Error as _, Expected, IntoDeserializer, Unexpected, Visitor};

use super::error::{Names, ReadError, ReadResult};
use crate::text::{Text, shortened};

const MAX_DEPTH: u8 = 128;
const MAX_ITEMS: usize = 1_000_000;
const MAX_TEXT_MIB: usize = 512;

/// What one read may still copy. A small value can stand for a huge one, by being sparse or by sharing its parts.
pub struct ReadBudget {
    /// Array elements and map entries. A struct's fields are few, and are not counted.
    items: Cell<usize>,
    text_bytes: Cell<usize>,
}

impl ReadBudget {
    pub fn new() -> Self {
        Self { items: MAX_ITEMS.into(), text_bytes: (MAX_TEXT_MIB << 20).into() }
    }

    fn take_items(&self, count: usize) -> ReadResult<()> {
        let too_many =
            || ReadError::custom(format!("too large: the limit is {MAX_ITEMS} elements and properties in all"));
        self.items.set(self.items.get().checked_sub(count).ok_or_else(too_many)?);
        Ok(())
    }

    fn take_text(&self, bytes: usize) -> ReadResult<()> {
        let too_much = || ReadError::custom(format!("too large: the limit is {MAX_TEXT_MIB} MiB of text in all"));
        self.text_bytes.set(self.text_bytes.get().checked_sub(bytes).ok_or_else(too_much)?);
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum UnknownKeys {
    Ignore,
    Refuse,
}

enum ObjectKind {
    /// Its data is in its properties.
    Record,
    Array,
    /// A Map, a Date, a Promise or the like, by name. Its properties would read as empty.
    Exotic(String),
}

#[derive(Clone, Copy)]
pub struct ValueReader<'a> {
    value: Unknown<'a>,
    depth: u8,
    unknown_keys: UnknownKeys,
    budget: &'a ReadBudget,
}

impl<'a> ValueReader<'a> {
    pub fn new(value: Unknown<'a>, unknown_keys: UnknownKeys, budget: &'a ReadBudget) -> Self {
        Self { value, depth: 0, unknown_keys, budget }
    }

    pub fn refuse_keys_but(self, declared: &[&str]) -> ReadResult<()> {
        let keys = self.keys(KeyCollectionMode::OwnOnly)?;
        match keys.iter().find(|(name, _)| !declared.contains(&name.as_str())) {
            Some((name, _)) => Err(ReadError::unknown_key(name, declared)),
            None => Ok(()),
        }
    }

    fn cast<T: FromNapiValue>(self) -> ReadResult<T> {
        Ok(T::from_unknown(self.value)?)
    }

    fn string(self) -> ReadResult<String> {
        let text: String = self.cast()?;
        self.budget.take_text(text.len())?;
        Ok(text)
    }

    fn nested(self, value: Unknown<'a>) -> ReadResult<Self> {
        if self.depth == MAX_DEPTH {
            return Err(ReadError::custom(format!("nested more than {MAX_DEPTH} levels deep")));
        }
        Ok(Self { value, depth: self.depth + 1, ..self })
    }

    fn object_kind(self) -> ReadResult<ObjectKind> {
        if self.value.is_array()? {
            return Ok(ObjectKind::Array);
        }
        // The quick test for an object literal of any realm. Node-API gives a Proxy no prototype.
        let prototype = self.cast::<Object>()?.get_prototype()?;
        if prototype.get_type()? == ValueType::Object
            && Object::from_unknown(prototype)?.get_prototype()?.get_type()? == ValueType::Null
        {
            return Ok(ObjectKind::Record);
        }
        // Unlike Node-API's own tests, `Object.prototype.toString` sees through a Proxy.
        let env = Env::from_raw(self.value.value().env);
        let to_string: Function<(), String> = Object::new(&env)?.get_named_property("toString")?;
        let tag = to_string.apply(self.value, ())?;
        Ok(match tag.trim_start_matches("[object ").trim_end_matches(']') {
            "Object" | "Module" => ObjectKind::Record,
            "Array" => ObjectKind::Array,
            name => ObjectKind::Exotic(shortened(name).into_owned()),
        })
    }

    /// The enumerable string keys, each as text and as it is, since text loses a lone surrogate.
    fn keys(self, mode: KeyCollectionMode) -> ReadResult<Vec<(String, Unknown<'a>)>> {
        let object: Object<'a> = self.cast()?;
        let keys = object.get_all_property_names(mode, KeyFilter::Enumerable, KeyConversion::NumbersToStrings)?;
        let count = keys.get_array_length()?;
        self.budget.take_items(count as usize)?;
        let mut named = Vec::new();
        for index in 0..count {
            let key: Unknown = keys.get_element(index)?;
            if key.get_type()? == ValueType::String {
                named.push((Self { value: key, ..self }.string()?, key));
            }
        }
        Ok(named)
    }

    /// Inherited keys count, as they do for a struct's fields and for the `env` of `node:child_process`.
    fn entries<'de>(self) -> ReadResult<impl de::MapAccess<'de, Error = ReadError>> {
        let object: Object = self.cast()?;
        let keys = self.keys(KeyCollectionMode::IncludePrototypes)?.into_iter();
        let remaining = keys.map(move |(name, key)| (name, object.get_property_unchecked(key)));
        Ok(Properties { parent: self, remaining, current: None })
    }

    fn elements(self) -> ReadResult<Elements<'a>> {
        let array: Object = self.cast()?;
        let length = array.get_named_property::<f64>("length")? as u32;
        self.budget.take_items(length as usize)?;
        Ok(Elements { parent: self, array, indexes: 0..length })
    }

    fn visit<'de, V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        match self.value.get_type()? {
            ValueType::Undefined | ValueType::Null => visitor.visit_unit(),
            ValueType::Boolean => visitor.visit_bool(self.cast()?),
            ValueType::String => visitor.visit_string(self.string()?),
            ValueType::Number => visit_number(self.cast()?, visitor),
            ValueType::Object => match self.object_kind()? {
                ObjectKind::Record => visitor.visit_map(self.entries()?),
                ObjectKind::Array => visitor.visit_seq(self.elements()?),
                ObjectKind::Exotic(name) => Err(wrong_kind(&name, &visitor)),
            },
            other => Err(wrong_kind(&other.to_string().to_lowercase(), &visitor)),
        }
    }
}

fn visit_number<'de, V: Visitor<'de>>(number: f64, visitor: V) -> ReadResult<V::Value> {
    let whole = number as i64;
    let is_whole = (whole as f64).to_bits() == number.to_bits();
    if is_whole { visitor.visit_i64(whole) } else { visitor.visit_f64(number) }
}

fn wrong_kind(found: &str, expected: &dyn Expected) -> ReadError {
    ReadError::invalid_type(Unexpected::Other(found), expected)
}

/// The value has a type of its own, so the visitor is shown what is there and says if that is wrong.
macro_rules! by_own_type {
    ($($method:ident($($unused:ty),*))+) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $unused,)* visitor: V) -> ReadResult<V::Value> {
            self.visit(visitor)
        }
    )+};
}

impl<'de> de::Deserializer<'de> for ValueReader<'_> {
    type Error = ReadError;

    /// Where any value will do, a `Date` is its milliseconds since 1970.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        if self.value.is_date()? {
            return visit_number(self.value.coerce_to_number()?.get_double()?, visitor);
        }
        self.visit(visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, fields: Names, visitor: V) -> ReadResult<V::Value> {
        if self.value.get_type()? != ValueType::Object {
            return Err(ReadError::custom("expected an object"));
        }
        match self.object_kind()? {
            ObjectKind::Record => {}
            ObjectKind::Array => return Err(ReadError::custom("expected an object")),
            ObjectKind::Exotic(name) => return Err(wrong_kind(&name, &"an object")),
        }
        if self.unknown_keys == UnknownKeys::Refuse {
            self.refuse_keys_but(fields)?;
        }
        let object: Object = self.cast()?;
        let remaining = fields.iter().map(|&name| (name, object.get_named_property_unchecked(name)));
        visitor.visit_map(Properties { parent: self, remaining, current: None })
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        match self.value.get_type()? {
            ValueType::Undefined | ValueType::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    /// How [`Text`] asks for a string with its lone surrogates.
    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        if self.value.get_type()? != ValueType::String {
            return self.visit(visitor);
        }
        let bytes = Text::from_utf16(&self.cast::<Utf16String>()?).into_bytes();
        self.budget.take_text(bytes.len())?;
        visitor.visit_byte_buf(bytes)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, variants: Names, visitor: V) -> ReadResult<V::Value> {
        match self.value.get_type()? {
            ValueType::String => visitor.visit_enum(self.string()?.into_deserializer()),
            ValueType::Object if matches!(self.object_kind()?, ObjectKind::Record) => {
                visitor.visit_enum(MapAccessDeserializer::new(self.entries()?))
            }
            _ => Err(ReadError::unknown_variant("", variants)),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> ReadResult<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        visitor.visit_unit()
    }

    by_own_type! {
        deserialize_bool() deserialize_char() deserialize_f32() deserialize_f64()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64()
        deserialize_str() deserialize_string() deserialize_byte_buf() deserialize_identifier()
        deserialize_unit() deserialize_unit_struct(&str)
        deserialize_seq() deserialize_tuple(usize) deserialize_tuple_struct(&str, usize) deserialize_map()
    }
}

struct Elements<'a> {
    parent: ValueReader<'a>,
    array: Object<'a>,
    indexes: Range<u32>,
}

impl<'de> de::SeqAccess<'de> for Elements<'_> {
    type Error = ReadError;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> ReadResult<Option<S::Value>> {
        let Some(index) = self.indexes.next() else { return Ok(None) };
        let element = self.parent.nested(self.array.get_element(index)?)?;
        seed.deserialize(element).map(Some).map_err(|error| error.inside(format_args!("[{index}]")))
    }
}

/// An object's properties, leaving out those that are `undefined`.
struct Properties<'a, I, K> {
    parent: ValueReader<'a>,
    remaining: I,
    current: Option<(K, Unknown<'a>)>,
}

impl<'de, 'a, I, K> de::MapAccess<'de> for Properties<'a, I, K>
where
    I: Iterator<Item = (K, napi::Result<Unknown<'a>>)>,
    K: AsRef<str>,
{
    type Error = ReadError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> ReadResult<Option<S::Value>> {
        for (key, value) in self.remaining.by_ref() {
            let value = value?;
            if value.get_type()? != ValueType::Undefined {
                let name = seed.deserialize(StrDeserializer::<ReadError>::new(key.as_ref()))?;
                self.current = Some((key, value));
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> ReadResult<S::Value> {
        let (key, value) = self.current.take().expect("serde asks for a key before its value");
        let value = seed.deserialize(self.parent.nested(value)?);
        value.map_err(|error| error.inside(format_args!(".{}", shortened(key.as_ref()))))
    }
}
