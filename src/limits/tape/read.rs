//! Reads a tape into serde types. Any value can be skipped in one step, so a fault in one entry spares the next.

use std::borrow::Cow;
use std::fmt::Display;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Error, Expected, Unexpected, Visitor};

use super::{CELLS_PER_VALUE, KIND_BITS, Kind, WORDS};
use crate::limits::fault::Fault;
use crate::text::Text;

type Read<T> = Result<T, Fault>;
type Names = &'static [&'static str];

pub struct Tape<'a> {
    cells: &'a [f64],
    text: &'a [u16],
    /// The same text if it is all ASCII, as it nearly always is, so that no string needs converting by itself.
    ascii: Option<Vec<u8>>,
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

impl<'a> Tape<'a> {
    pub fn new(cells: &'a [f64], text: &'a [u16]) -> Self {
        let bytes = Text::from_utf16(text).into_bytes();
        Self { cells, text, ascii: (bytes.len() == text.len()).then_some(bytes) }
    }

    pub fn root(&self) -> Node<'_> {
        Node { tape: self, at: 0, unknown_keys: UnknownKeys::Refused }
    }
}

impl<'a> Node<'a> {
    pub fn read<T: DeserializeOwned>(self, unknown_keys: UnknownKeys) -> Read<T> {
        T::deserialize(Self { unknown_keys, ..self })
    }

    fn head(self) -> usize {
        self.tape.cells[self.at] as u32 as usize
    }

    fn kind(self) -> Kind {
        Kind::ALL[self.head() % (1 << KIND_BITS)]
    }

    fn len(self) -> usize {
        self.head() >> KIND_BITS
    }

    fn number(self) -> f64 {
        self.tape.cells[self.at + 1]
    }

    fn index(self) -> usize {
        self.number() as u32 as usize
    }

    /// The string as WTF-8, if this is one.
    #[inline]
    pub fn text(self) -> Option<Cow<'a, [u8]>> {
        let span = self.index()..self.index() + self.len();
        match (self.kind(), &self.tape.ascii) {
            (Kind::Word, _) => Some(WORDS[self.index()].as_bytes().into()),
            (Kind::Text, Some(ascii)) => Some(ascii[span].into()),
            (Kind::Text, None) => Some(Text::from_utf16(&self.tape.text[span]).into_bytes().into()),
            _ => None,
        }
    }

    /// The string for matching and for messages, or `""` if this is no string.
    #[inline]
    fn lossy(self) -> Cow<'a, str> {
        match (self.kind(), self.text().unwrap_or_default()) {
            (Kind::Word, _) => WORDS[self.index()].into(),
            (_, Cow::Borrowed(ascii)) => String::from_utf8_lossy(ascii),
            (_, Cow::Owned(wtf8)) => Text::from_wtf8(wtf8).to_string().into(),
        }
    }

    /// The items, if this is an array.
    pub fn items(self) -> Option<impl Iterator<Item = Self> + Clone> {
        (self.kind() == Kind::Array).then(|| self.children())
    }

    fn next_sibling(self) -> Self {
        let has_children = matches!(self.kind(), Kind::Array | Kind::Object | Kind::Instance);
        Self { at: if has_children { self.index() } else { self.at + CELLS_PER_VALUE }, ..self }
    }

    fn children(self) -> Children<'a> {
        let unknown_keys = match self.unknown_keys {
            UnknownKeys::IgnoredAtTop => UnknownKeys::Refused,
            same => same,
        };
        let first = Self { at: self.at + CELLS_PER_VALUE, unknown_keys, ..self };
        Children { parent: self, next: first, taken: 0 }
    }

    #[cold]
    fn is_not(self, expected: impl Display) -> Fault {
        let text = self.lossy();
        let found = match self.kind() {
            Kind::Undefined => Unexpected::Other("undefined"),
            Kind::Null => Unexpected::Unit,
            Kind::Boolean => Unexpected::Bool(self.number() != 0.0),
            Kind::Number => Unexpected::Float(self.number()),
            Kind::Text | Kind::Word => Unexpected::Str(&text),
            Kind::Array => Unexpected::Seq,
            Kind::Object => Unexpected::Map,
            Kind::Instance => Unexpected::Other("an instance of a class"),
            Kind::Other => Unexpected::Other("a value that JSON cannot hold"),
        };
        Fault::expected(expected, found)
    }

    /// No rule takes `NaN` or an infinity.
    fn finite(self) -> Option<f64> {
        (self.kind() == Kind::Number && self.number().is_finite()).then(|| self.number())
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
            Kind::Boolean => visitor.visit_bool(self.number() != 0.0),
            _ => Err(self.is_not("true or false")),
        }
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        visitor.visit_bytes(&self.text().ok_or_else(|| self.is_not("a string"))?)
    }

    /// `null` is a value like any other, for the field's type to refuse.
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        if self.kind() == Kind::Undefined { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        if self.kind() == Kind::Array { visitor.visit_seq(self.children()) } else { Err(self.is_not("an array")) }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        match self.kind() {
            Kind::Object => visitor.visit_map(self.children()),
            _ => Err(self.is_not(&visitor as &dyn Expected)),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, known: Names, visitor: V) -> Read<V::Value> {
        match self.kind() {
            Kind::Object | Kind::Instance => visitor.visit_map(Fields { children: self.children(), known }),
            _ => Err(self.is_not("an object")),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, variants: Names, visitor: V) -> Read<V::Value> {
        let text = self.lossy();
        if !variants.contains(&&*text) {
            return Err(self.is_not(format_args!("\"{}\"", variants.join("\" or \""))));
        }
        visitor.visit_enum(StrDeserializer::new(&text))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 u64 f32 char str string byte_buf unit unit_struct newtype_struct tuple tuple_struct
        identifier
    }
}

/// An array's items, or an object's keys and values.
#[derive(Clone)]
struct Children<'a> {
    parent: Node<'a>,
    next: Node<'a>,
    taken: usize,
}

impl<'a> Children<'a> {
    fn left(&self) -> usize {
        self.parent.len() - self.taken
    }

    /// The next item or key. A key is followed by [`Self::take_value`].
    fn peek(&self) -> Option<Node<'a>> {
        (self.left() > 0).then_some(self.next)
    }

    fn pass(&mut self, last: Node<'a>) {
        self.next = last.next_sibling();
        self.taken += 1;
    }

    fn take_value<'de, S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<S::Value> {
        let (key, value) = (self.next, self.next.next_sibling());
        self.pass(value);
        seed.deserialize(value).map_err(|fault| fault.under_key(key.lossy()))
    }
}

impl<'a> Iterator for Children<'a> {
    type Item = Node<'a>;

    fn next(&mut self) -> Option<Node<'a>> {
        self.peek().inspect(|&item| self.pass(item))
    }
}

impl<'de> de::SeqAccess<'de> for Children<'_> {
    type Error = Fault;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<Option<S::Value>> {
        let Some(item) = self.next() else { return Ok(None) };
        seed.deserialize(item).map(Some).map_err(|fault| fault.under_index(self.taken - 1))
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
    known: Names,
}

impl<'de> de::MapAccess<'de> for Fields<'_> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<Option<S::Value>> {
        while let Some(key) = self.children.peek() {
            let (name, value) = (key.lossy(), key.next_sibling());
            if self.children.parent.unknown_keys == UnknownKeys::Refused && !self.known.contains(&&*name) {
                return Err(Fault::unknown_field(&name, self.known));
            }
            if value.kind() != Kind::Undefined {
                return seed.deserialize(StrDeserializer::new(&name)).map(Some);
            }
            self.children.pass(value);
        }
        Ok(None)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<S::Value> {
        self.children.take_value(seed)
    }
}
