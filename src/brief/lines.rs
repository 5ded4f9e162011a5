//! Lines and white space in WTF-8.

use memchr::memchr2;

use crate::text::is_space;

pub fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// Each line without its LF, CRLF or CR, as in Markdown. Text that ends in a line break has an empty last line.
pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut unread = Some(without_bom(text));
    std::iter::from_fn(move || {
        let text = unread.take()?;
        let Some(end) = memchr2(b'\n', b'\r', text) else { return Some(text) };
        unread = Some(text[end..].strip_prefix(b"\r\n").unwrap_or(&text[end + 1..]));
        Some(&text[..end])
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_end_reads_the_same() {
        for text in ["a\n\nb\n", "a\r\n\r\nb\r\n", "a\r\rb\r", "\u{feff}a\n\r\nb\r"] {
            assert_eq!(lines(text.as_bytes()).collect::<Vec<_>>(), ["a", "", "b", ""].map(str::as_bytes), "{text:?}");
        }
    }

    #[test]
    fn length_is_in_utf16_units() {
        assert_eq!(utf16_length("aé€😀".as_bytes()), 5);
    }
}
