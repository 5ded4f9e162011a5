//! Reads a tape into serde types. Any value can be skipped in one step, so a fault in one entry spares the next.

use std::fmt::Display;

use serde::de::value::{BytesDeserializer, StrDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Error, Expected, Unexpected, Visitor};

use super::{Cell, KIND_BITS, Kind, WORDS};
use crate::limits::fault::{Fault, clipped};

type Read<T> = Result<T, Fault>;
type Names = &'static [&'static str];

/// More than a fault ever quotes.
const MAX_EXCERPT_CHARS: usize = 200;

pub struct Tape<'a> {
    pub cells: &'a [Cell],
    /// WTF-8.
    pub text: &'a [u8],
}

/// What a struct does with a key that it does not declare.
#[derive(Clone, Copy, PartialEq)]
pub enum UnknownKeys {
    Refused,
    Ignored,
    /// Ignored in the outermost object, and refused inside it.
    IgnoredAtTop,
}

/// One value on a tape.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    tape: &'a Tape<'a>,
    at: usize,
    unknown_keys: UnknownKeys,
}

impl Tape<'_> {
    pub fn root(&self) -> Node<'_> {
        Node { tape: self, at: 0, unknown_keys: UnknownKeys::Refused }
    }
}

impl<'a> Node<'a> {
    pub fn read<T: DeserializeOwned>(self, unknown_keys: UnknownKeys) -> Read<T> {
        T::deserialize(Self { unknown_keys, ..self })
    }

    #[inline]
    fn kind(self) -> Kind {
        Kind::ALL[self.tape.cells[self.at][0] as usize % (1 << KIND_BITS)]
    }

    #[inline]
    fn len(self) -> usize {
        self.tape.cells[self.at][0] as usize >> KIND_BITS
    }

    #[inline]
    fn second(self) -> usize {
        self.tape.cells[self.at][1] as usize
    }

    /// The number, finite or not, if this is one.
    #[inline]
    pub fn number(self) -> Option<f64> {
        let [low, high] = (self.kind() == Kind::Number).then(|| self.tape.cells[self.at + 1])?;
        Some(f64::from_bits(u64::from(high) << 32 | u64::from(low)))
    }

    /// The string as WTF-8, if this is one.
    #[inline(always)]
    fn text(self) -> Option<&'a [u8]> {
        match self.kind() {
            Kind::Word => Some(WORDS[self.second()].as_bytes()),
            Kind::Text => Some(&self.tape.text[self.second()..][..self.len()]),
            _ => None,
        }
    }

    /// The start of the string, for a message, or `""` if this is no string.
    #[cold]
    fn excerpt(self) -> String {
        clipped(self.text().unwrap_or_default(), MAX_EXCERPT_CHARS).into_owned()
    }

    /// The value under `key`, if this is an object that has one.
    pub fn property(self, key: &[u8]) -> Option<Self> {
        let mut children = (self.kind() == Kind::Object).then(|| self.children())?;
        let mut entries = std::iter::from_fn(|| Some((children.peek()?, children.pass_entry())));
        entries.find(|(name, _)| name.text() == Some(key)).map(|(_, value)| value)
    }

    #[inline]
    fn next_sibling(self) -> Self {
        Self { at: self.at + 1 + if self.kind() >= Kind::Number { self.second() } else { 0 }, ..self }
    }

    #[inline]
    pub fn children(self) -> Children<'a> {
        let unknown_keys = match self.unknown_keys {
            UnknownKeys::IgnoredAtTop => UnknownKeys::Refused,
            same => same,
        };
        Children { next: Self { at: self.at + 1, unknown_keys, ..self }, len: self.len(), taken: 0 }
    }

    #[cold]
    fn is_not(self, expected: impl Display) -> Fault {
        let text = self.excerpt();
        let found = match self.kind() {
            Kind::Undefined => Unexpected::Other("undefined"),
            Kind::Null => Unexpected::Unit,
            Kind::Boolean => Unexpected::Bool(self.second() != 0),
            Kind::Number => Unexpected::Float(self.number().unwrap_or_default()),
            Kind::Text | Kind::Word => Unexpected::Str(&text),
            Kind::Array => Unexpected::Seq,
            Kind::Object | Kind::Record => Unexpected::Map,
            Kind::Instance => Unexpected::Other("an instance of a class"),
            Kind::Opaque => Unexpected::Other("a Map, Set or other built-in object"),
            Kind::TooDeep => Unexpected::Other("data that is nested too deeply"),
            Kind::Other => Unexpected::Other("a value that JSON cannot hold"),
        };
        Fault::expected(expected, found)
    }

    /// No rule takes `NaN` or an infinity.
    #[inline]
    fn finite(self) -> Option<f64> {
        self.number().filter(|number| number.is_finite())
    }
}

impl<'de> de::Deserializer<'de> for Node<'_> {
    type Error = Fault;

    /// For the kinds of number that word their own expectation.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        match self.finite() {
            Some(number) => visitor.visit_f64(number),
            None if self.kind() == Kind::Null => visitor.visit_unit(),
            None => Err(self.is_not(&visitor as &dyn Expected)),
        }
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        visitor.visit_f64(self.finite().ok_or_else(|| self.is_not("a number"))?)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        match self.kind() {
            Kind::Boolean => visitor.visit_bool(self.second() != 0),
            _ => Err(self.is_not("true or false")),
        }
    }

    #[inline]
    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        visitor.visit_bytes(self.text().ok_or_else(|| self.is_not("a string"))?)
    }

    /// `null` is a value like any other, for the field's type to refuse.
    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        if self.kind() == Kind::Undefined { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        if self.kind() != Kind::Array {
            return Err(self.is_not("an array"));
        }
        let mut items = self.children();
        visitor.visit_seq(&mut items).map_err(|fault| fault.under_index(items.taken - 1))
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Read<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        match self.kind() {
            Kind::Object => visitor.visit_map(self.children()),
            _ => Err(self.is_not(&visitor as &dyn Expected)),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, known: Names, visitor: V) -> Read<V::Value> {
        let only = (self.unknown_keys == UnknownKeys::Refused).then_some(known);
        match self.kind() {
            Kind::Object | Kind::Instance => visitor.visit_map(Fields { children: self.children(), only }),
            _ => Err(self.is_not("an object")),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, variants: Names, visitor: V) -> Read<V::Value> {
        let text = self.text();
        match variants.iter().find(|variant| text == Some(variant.as_bytes())) {
            Some(variant) => visitor.visit_enum(StrDeserializer::new(variant)),
            None => Err(self.is_not(format_args!("\"{}\"", variants.join("\" or \"")))),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 u64 f32 char str string byte_buf unit unit_struct newtype_struct tuple_struct
        identifier
    }
}

/// An array's items, or an object's keys and values.
pub struct Children<'a> {
    next: Node<'a>,
    len: usize,
    taken: usize,
}

impl<'a> Children<'a> {
    #[inline]
    fn left(&self) -> usize {
        self.len - self.taken
    }

    /// The next item or key.
    #[inline]
    fn peek(&self) -> Option<Node<'a>> {
        (self.left() > 0).then_some(self.next)
    }

    #[inline]
    fn pass(&mut self, last: Node<'a>) -> Node<'a> {
        self.next = last.next_sibling();
        self.taken += 1;
        last
    }

    /// The value after the next key, which is always one cell.
    #[inline]
    fn peek_value(&self) -> Node<'a> {
        Node { at: self.next.at + 1, ..self.next }
    }

    #[inline]
    fn pass_entry(&mut self) -> Node<'a> {
        self.pass(self.peek_value())
    }

    #[inline]
    fn take_value<'de, S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<S::Value> {
        let key = self.next;
        seed.deserialize(self.pass_entry()).map_err(|fault| fault.under_key(key.text().unwrap_or_default()))
    }
}

impl<'a> Iterator for Children<'a> {
    type Item = Node<'a>;

    #[inline]
    fn next(&mut self) -> Option<Node<'a>> {
        self.peek().map(|item| self.pass(item))
    }
}

impl<'de> de::SeqAccess<'de> for Children<'_> {
    type Error = Fault;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<Option<S::Value>> {
        let Some(item) = self.next() else { return Ok(None) };
        seed.deserialize(item).map(Some)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.left())
    }
}

impl<'de> de::MapAccess<'de> for Children<'_> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<Option<S::Value>> {
        self.peek().map(|key| seed.deserialize(key)).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<S::Value> {
        self.take_value(seed)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.left())
    }
}

/// A struct's fields, leaving out those that are `undefined`.
struct Fields<'a> {
    children: Children<'a>,
    /// The keys allowed, if others are refused.
    only: Option<Names>,
}

impl<'de> de::MapAccess<'de> for Fields<'_> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<Option<S::Value>> {
        while let Some(key) = self.children.peek() {
            let name = key.text().unwrap_or_default();
            if let Some(known) = self.only.filter(|known| !known.iter().any(|each| each.as_bytes() == name)) {
                return Err(Fault::unknown_field(&key.excerpt(), known));
            }
            if self.children.peek_value().kind() != Kind::Undefined {
                return seed.deserialize(BytesDeserializer::new(name)).map(Some);
            }
            self.children.pass_entry();
        }
        Ok(None)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<S::Value> {
        self.children.take_value(seed)
    }
}
