//! Strings as JavaScript sees them.

use std::borrow::Cow;
use std::fmt::{self, Write};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::RawValue;

/// JavaScript's `\s`. It differs from Rust's in having U+FEFF and lacking U+0085.
pub fn is_space(character: char) -> bool {
    character == '\u{feff}' || (character.is_whitespace() && character != '\u{85}')
}

/// JavaScript's `trim`.
pub fn trim(text: &str) -> &str {
    text.trim_matches(is_space)
}

/// How much of a value an error message shows.
const MAX_QUOTED_CHARACTERS: usize = 300;

/// `text` as an error message may quote it: whole if it is short, and otherwise its start and its size.
pub fn shortened(text: &str) -> Cow<'_, str> {
    match text.char_indices().nth(MAX_QUOTED_CHARACTERS) {
        Some((end, _)) => format!("{}… ({} bytes)", &text[..end], text.len()).into(),
        None => text.into(),
    }
}

/// A JavaScript string, which unlike a `String` may hold lone surrogates. It is stored as WTF-8, so
/// well-formed text is plain UTF-8 and ASCII can be searched for byte by byte.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(test, derive(ts_rs::TS), ts(type = "string", rename = "string"))]
pub struct Text(Vec<u8>);

impl Text {
    pub fn from_utf16(units: &[u16]) -> Self {
        let mut bytes = Vec::with_capacity(units.len());
        let mut rest = units;
        while !rest.is_empty() {
            let (ascii, after) = rest.split_at(ascii_length(rest));
            bytes.extend(ascii.iter().map(|&unit| unit as u8));
            let wide;
            (wide, rest) = after.split_at(after.iter().take_while(|&&unit| unit >= 0x80).count());
            for decoded in char::decode_utf16(wide.iter().copied()) {
                match decoded.map_err(|lone| lone.unpaired_surrogate()) {
                    Ok(character) => bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
                    Err(unit) => bytes.extend([0xed, 0x80 | (unit >> 6 & 0x3f) as u8, 0x80 | (unit & 0x3f) as u8]),
                }
            }
        }
        Self(bytes)
    }

    /// `bytes` must be WTF-8, such as pieces of other texts cut between characters.
    pub fn from_wtf8(bytes: impl Into<Vec<u8>>) -> Self {
        Self(bytes.into())
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }

    pub fn to_utf16(&self) -> Vec<u16> {
        let mut units = Vec::with_capacity(self.0.len());
        push_utf16(&mut units, &self.0);
        units
    }

    /// The text as a child process gets it: each lone surrogate becomes U+FFFD, so byte offsets stay the same.
    pub fn lossy(&self) -> Cow<'_, str> {
        str::from_utf8(&self.0).map_or_else(|_| String::from_utf16_lossy(&self.to_utf16()).into(), Cow::from)
    }

    /// As [`shortened`]. Text that is short keeps its lone surrogates.
    pub fn shortened(&self) -> Self {
        match shortened(&self.lossy()) {
            Cow::Borrowed(_) => self.clone(),
            Cow::Owned(start) => start.into(),
        }
    }
}

/// How many of the first units are ASCII. Whole blocks are tested without a branch, which compiles to SIMD.
fn ascii_length(units: &[u16]) -> usize {
    const BLOCK: usize = 16;
    let is_ascii = |block: &&[u16; BLOCK]| block.iter().fold(0, |bits, unit| bits | unit) < 0x80;
    let in_blocks = units.as_chunks().0.iter().take_while(is_ascii).count() * BLOCK;
    in_blocks + units[in_blocks..].iter().take_while(|&&unit| unit < 0x80).count()
}

/// Appends WTF-8 to a UTF-16 buffer.
pub fn push_utf16(units: &mut Vec<u16>, wtf8: &[u8]) {
    if wtf8.is_ascii() {
        return units.extend(wtf8.iter().map(|&byte| u16::from(byte)));
    }
    // UTF-8 decoding reports a surrogate's three bytes one at a time: 0xed, then six bits, then six more.
    for chunk in wtf8.utf8_chunks() {
        units.extend(chunk.valid().encode_utf16());
        match (chunk.invalid(), units.last_mut()) {
            ([0xed], _) => units.push(0xd),
            ([byte], Some(surrogate)) => *surrogate = *surrogate << 6 | u16::from(byte & 0x3f),
            _ => {}
        }
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl PartialEq<str> for Text {
    fn eq(&self, other: &str) -> bool {
        self.0 == other.as_bytes()
    }
}

impl fmt::Display for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.lossy())
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Ok(text) = str::from_utf8(&self.0) {
            return serializer.serialize_str(text);
        }
        let mut literal = String::from('"');
        for unit in self.to_utf16() {
            write!(literal, "\\u{unit:04x}").map_err(ser::Error::custom)?;
        }
        literal.push('"');
        RawValue::from_string(literal).map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl de::Visitor<'_> for Visitor {
            type Value = Text;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a string")
            }

            fn visit_str<E>(self, text: &str) -> Result<Text, E> {
                Ok(text.into())
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
                Ok(Text(bytes.into()))
            }

            fn visit_byte_buf<E>(self, bytes: Vec<u8>) -> Result<Text, E> {
                Ok(Text(bytes))
            }
        }
        // Asked for bytes, serde_json gives a string's WTF-8 rather than refusing `"\ud800"`.
        deserializer.deserialize_bytes(Visitor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_utf16_survives_the_round_trips() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet = [0x22, 0x5c, 0x41, 0x0a, 0xe9, 0x20ac, 0xd7ff, 0xd800, 0xdbff, 0xdc00, 0xdfff, 0xfffd];
        for _ in 0..5000 {
            let units: Vec<u16> = (0..random.usize(..8)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            let text = Text::from_utf16(&units);
            assert_eq!(text.to_utf16(), units);
            assert_eq!(text.lossy(), String::from_utf16_lossy(&units));
            assert_eq!(serde_json::from_str::<Text>(&serde_json::to_string(&text).unwrap()).unwrap(), text);
        }
    }

    #[test]
    fn a_long_value_is_cut_between_characters_and_gives_its_size() {
        assert_eq!(shortened(&"é".repeat(300)), "é".repeat(300));
        assert_eq!(shortened(&"é".repeat(301)), format!("{}… (602 bytes)", "é".repeat(300)));
    }

    #[test]
    fn trims_what_javascript_trims() {
        assert_eq!(trim("\u{feff}\u{a0}\u{2028} a \u{3000}\r\n"), "a");
        assert_eq!(trim("\u{85}\u{180e}a\u{200b}"), "\u{85}\u{180e}a\u{200b}");
    }
}
