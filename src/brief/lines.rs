//! Lines and white space in WTF-8.

use memchr::memchr_iter;

use crate::text::is_space;

pub fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// Each line without its LF or CRLF. Text that ends in a line break has an empty last line.
pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let text = without_bom(text);
    let mut next = 0;
    memchr_iter(b'\n', text).chain([text.len()]).map(move |end| {
        let line = &text[std::mem::replace(&mut next, end + 1)..end];
        line.strip_suffix(b"\r").filter(|_| end < text.len()).unwrap_or(line)
    })
}

fn is_spaces(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_ok_and(|text| text.chars().all(is_space))
}

/// The length of the white space character that `text` starts with. None is longer than three bytes.
pub fn leading_space(text: &[u8]) -> Option<usize> {
    match text.first()? {
        byte if byte.is_ascii() => is_space(char::from(*byte)).then_some(1),
        _ => (2..=text.len().min(3)).find(|&length| is_spaces(&text[..length])),
    }
}

/// JavaScript's `trim`.
pub fn trim(mut text: &[u8]) -> &[u8] {
    while let Some(length) = leading_space(text) {
        text = &text[length..];
    }
    while let Some(last) = text.iter().rposition(|&byte| starts_character(byte))
        && leading_space(&text[last..]).is_some()
    {
        text = &text[..last];
    }
    text
}

fn starts_character(byte: u8) -> bool {
    byte & 0xc0 != 0x80
}

/// JavaScript's `length`. A character of four bytes is two units.
pub fn utf16_length(text: &[u8]) -> usize {
    text.iter().map(|&byte| usize::from(starts_character(byte)) + usize::from(byte >= 0xf0)).sum()
}
