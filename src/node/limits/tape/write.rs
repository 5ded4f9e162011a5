//! Writes serde types to a tape. A struct's `None` fields are left out.

use std::fmt;

use serde::ser::{self, Impossible, Serialize};

use super::{Cell, Kind, RECORDS, double_cell, word_index};
use crate::text::push_utf16;

type Wrote<T = ()> = Result<T, fmt::Error>;

/// Writes `value` over `cells` and gives its text, or the number of cells needed if they are too few.
pub fn write(value: &impl Serialize, cells: &mut [Cell]) -> Result<Vec<u16>, usize> {
    let mut writer = Writer { cells, end: 0, text: Vec::with_capacity(128), wrote_none: false };
    value.serialize(&mut writer).expect("results hold only what a tape can");
    if writer.end <= writer.cells.len() { Ok(writer.text) } else { Err(writer.end) }
}

struct Writer<'a> {
    cells: &'a mut [Cell],
    end: usize,
    text: Vec<u16>,
    wrote_none: bool,
}

impl<'a> Writer<'a> {
    #[inline]
    fn put(&mut self, at: usize, cell: Cell) {
        if let Some(room) = self.cells.get_mut(at) {
            *room = cell;
        }
    }

    #[inline]
    fn push(&mut self, kind: Kind, len: usize, second: usize) -> Wrote {
        self.put(self.end, kind.cell(len, second));
        self.end += 1;
        self.wrote_none = kind == Kind::Undefined;
        Ok(())
    }

    #[inline]
    fn open(&mut self, kind: Kind, len: usize) -> Wrote<Container<'_, 'a>> {
        let at = self.end;
        self.end += 1;
        Ok(Container { writer: self, kind, at, len })
    }
}

/// The methods for types that no result holds.
macro_rules! refuse {
    ($($method:ident($($argument:ty),*) -> $ok:ty;)+) => {$(
        fn $method(self, $(_: $argument),*) -> Wrote<$ok> {
            Err(fmt::Error)
        }
    )+};
}

impl<'w, 'a> ser::Serializer for &'w mut Writer<'a> {
    type Ok = ();
    type Error = fmt::Error;
    type SerializeSeq = Container<'w, 'a>;
    type SerializeMap = Container<'w, 'a>;
    type SerializeStruct = Container<'w, 'a>;
    type SerializeTuple = Impossible<(), fmt::Error>;
    type SerializeTupleStruct = Impossible<(), fmt::Error>;
    type SerializeTupleVariant = Impossible<(), fmt::Error>;
    type SerializeStructVariant = Impossible<(), fmt::Error>;

    fn serialize_none(self) -> Wrote {
        self.push(Kind::Undefined, 0, 0)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Wrote {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Wrote {
        self.push(Kind::Null, 0, 0)
    }

    fn serialize_bool(self, value: bool) -> Wrote {
        self.push(Kind::Boolean, 0, value.into())
    }

    fn serialize_f64(self, value: f64) -> Wrote {
        self.push(Kind::Number, 0, 1)?;
        self.put(self.end, double_cell(value));
        self.end += 1;
        Ok(())
    }

    #[inline(always)]
    fn serialize_str(self, text: &str) -> Wrote {
        match word_index(text) {
            Some(index) => self.push(Kind::Word, 0, index),
            None => self.serialize_bytes(text.as_bytes()),
        }
    }

    fn serialize_bytes(self, wtf8: &[u8]) -> Wrote {
        let start = self.text.len();
        push_utf16(&mut self.text, wtf8);
        self.push(Kind::Text, self.text.len() - start, start)
    }

    #[inline(always)]
    fn serialize_unit_variant(self, _: &str, _: u32, variant: &'static str) -> Wrote {
        self.serialize_str(variant)
    }

    fn serialize_seq(self, _: Option<usize>) -> Wrote<Self::SerializeSeq> {
        self.open(Kind::Array, 0)
    }

    fn serialize_map(self, _: Option<usize>) -> Wrote<Self::SerializeMap> {
        self.open(Kind::Object, 0)
    }

    #[inline]
    fn serialize_struct(self, name: &str, _: usize) -> Wrote<Self::SerializeStruct> {
        match RECORDS.iter().position(|&record| record == name) {
            Some(place) => self.open(Kind::Record, place),
            None => self.open(Kind::Object, 0),
        }
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Wrote {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(self, _: &str, _: u32, _: &str, _: &T) -> Wrote {
        Err(fmt::Error)
    }

    refuse! {
        serialize_i8(i8) -> (); serialize_i16(i16) -> (); serialize_i32(i32) -> (); serialize_i64(i64) -> ();
        serialize_u8(u8) -> (); serialize_u16(u16) -> (); serialize_u32(u32) -> (); serialize_u64(u64) -> ();
        serialize_f32(f32) -> (); serialize_char(char) -> (); serialize_unit_struct(&'static str) -> ();
        serialize_tuple(usize) -> Self::SerializeTuple;
        serialize_tuple_struct(&'static str, usize) -> Self::SerializeTupleStruct;
        serialize_tuple_variant(&'static str, u32, &'static str, usize) -> Self::SerializeTupleVariant;
        serialize_struct_variant(&'static str, u32, &'static str, usize) -> Self::SerializeStructVariant;
    }
}

/// An array or object whose own cell is filled in once its end is known.
struct Container<'w, 'a> {
    writer: &'w mut Writer<'a>,
    kind: Kind,
    at: usize,
    len: usize,
}

impl Container<'_, '_> {
    fn add(&mut self, value: &(impl Serialize + ?Sized)) -> Wrote {
        self.len += 1;
        value.serialize(&mut *self.writer)
    }

    fn close(self) -> Wrote {
        self.writer.put(self.at, self.kind.cell(self.len, self.writer.end - self.at - 1));
        self.writer.wrote_none = false;
        Ok(())
    }
}

impl ser::SerializeSeq for Container<'_, '_> {
    type Ok = ();
    type Error = fmt::Error;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, item: &T) -> Wrote {
        self.add(item)
    }

    fn end(self) -> Wrote {
        self.close()
    }
}

impl ser::SerializeMap for Container<'_, '_> {
    type Ok = ();
    type Error = fmt::Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Wrote {
        key.serialize(&mut *self.writer)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Wrote {
        self.add(value)
    }

    fn end(self) -> Wrote {
        self.close()
    }
}

impl ser::SerializeStruct for Container<'_, '_> {
    type Ok = ();
    type Error = fmt::Error;

    #[inline(always)]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, key: &'static str, value: &T) -> Wrote {
        if self.kind == Kind::Record {
            return value.serialize(&mut *self.writer);
        }
        let before = self.writer.end;
        ser::Serializer::serialize_str(&mut *self.writer, key)?;
        self.add(value)?;
        if self.writer.wrote_none {
            (self.writer.end, self.len) = (before, self.len - 1);
        }
        Ok(())
    }

    fn end(self) -> Wrote {
        self.close()
    }
}
