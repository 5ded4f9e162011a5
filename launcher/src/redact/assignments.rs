//! Values that the name before them gives away: `API_KEY=…`, `"password": "…"`, `<token>…</token>`.
//!
//! Source is full of such names, so the value must also look like a secret, and not like code or a fixture.

use memchr::memmem;

use super::names::{Meaning, meaning};
use super::tokens::{is_base64_token_byte, is_real, is_token_byte};
use super::values::{is_stand_in, looks_made_up, noise};
use super::{Span, ends_in_escape, run_end, run_start};

const MIN_PASSWORD_BYTES: usize = 8;
const MIN_TOKEN_BYTES: usize = 16;
/// How far a name, or the padding of an aligned table, may reach from the separator.
const MAX_REACH_BYTES: usize = 96;

pub fn find(text: &[u8], spans: &mut Vec<Span>) {
    let mut examined = 0;
    for separator in memchr::memchr3_iter(b'=', b':', b'>', text) {
        if separator < examined {
            continue;
        }
        let Some(start) = value_start(text, separator) else { continue };
        let name = name_before(&text[separator.saturating_sub(MAX_REACH_BYTES)..separator]);
        let meaning = meaning(name);
        if !meaning.is_credential() {
            continue;
        }
        let value = start..value_end(text, start);
        examined = value.end;
        spans.extend(secret_in(text, value, meaning));
    }
}

fn is_quote(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'' | b'`')
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

fn is_value_byte(byte: u8) -> bool {
    byte > b' ' && !is_quote(byte) && byte != b'\\'
}

/// Where the value after `separator` starts, if one of any length does.
fn value_start(text: &[u8], separator: usize) -> Option<usize> {
    let near = &text[..text.len().min(separator + MAX_REACH_BYTES)];
    let mut start = separator + 1;
    match &text[separator..] {
        [b'=', b'>', ..] | [b':', b'=', ..] => start += 1,
        // A comparison or a path such as `token::Kind`.
        [b'=', b'=', ..] | [b':', b':', ..] => return None,
        _ => {}
    }
    start = run_end(near, start, is_blank);
    // Node colours the strings that it prints.
    if near[start..].starts_with(b"\x1b[") {
        start = near.len().min(run_end(near, start + 2, |byte| byte.is_ascii_digit() || byte == b';') + 1);
    }
    // JSON inside JSON has its quotes escaped.
    start = run_end(near, start, |byte| byte == b'\\');
    start += usize::from(near.get(start).copied().is_some_and(is_quote));
    text.get(start..start + MIN_PASSWORD_BYTES)?.iter().copied().all(is_value_byte).then_some(start)
}

fn name_before(before: &[u8]) -> &[u8] {
    let end = run_start(before, before.len(), |byte| is_blank(byte) || is_quote(byte) || matches!(byte, b'\\' | b']'));
    let start = run_start(before, end, is_token_byte);
    match &before[start..end] {
        // A type, as in `API_KEY: &str = "…"`.
        b"str" | b"string" | b"String" => match memchr::memrchr(b':', &before[..start]) {
            Some(colon) if start - colon <= ": &'static ".len() => name_before(&before[..colon]),
            _ => b"",
        },
        [_, name @ ..] if ends_in_escape(&before[..=start]) => name,
        // In `user.password`, and in `auth.ts:12`, the last part says what follows.
        name => match name.rsplit(|&byte| byte == b'.').next() {
            Some(last) if last != b"key" => last,
            _ => name,
        },
    }
}

fn value_end(text: &[u8], start: usize) -> usize {
    if is_quote(text[start - 1]) {
        return run_end(text, start, is_value_byte);
    }
    run_end(text, start, |byte| is_value_byte(byte) && !matches!(byte, b',' | b';' | b'<'))
}

fn secret_in(text: &[u8], value: Span, meaning: Meaning) -> Option<Span> {
    let (whole, after) = (&text[value.clone()], &text[value.end..]);
    let is_quoted = is_quote(text[value.start - 1]);
    if is_quoted && !matches!(after, [b'"' | b'\'' | b'`' | b'\\' | b'\r' | b'\n', ..] | []) {
        return None;
    }
    let is_whole_value =
        is_quoted || matches!(after, [b'\r' | b'\n' | b';', ..] | [b' ', b'#', ..] | [b'<', b'/', ..] | []);
    if is_whole_value && meaning == Meaning::Password && is_password(whole, is_quoted) {
        return Some(value);
    }
    // Anything but a token's own bytes makes it an expression, unless the next parameter of a URL starts there.
    let body_end = run_end(whole, 0, |byte| is_base64_token_byte(byte) || byte == b'%' || (is_quoted && byte == b':'));
    let (token, rest) = whole.split_at(run_end(whole, body_end, |byte| byte == b'='));
    let ends_cleanly = matches!(rest, [] | [b')' | b'}' | b']'] | [b'&', b'A'..=b'z', ..]);
    let is_code = !is_quoted && is_member_access(token);
    let is_url = memmem::find(token, b"://").is_some();
    (ends_cleanly && token.len() >= MIN_TOKEN_BYTES && !is_code && !is_url && is_real(token))
        .then_some(value.start..value.start + token.len())
}

/// Such as `ctx.req.jwt`, or `tt.bitwiseXOR`. Short names read as noise, but no token is made of such parts.
fn is_member_access(word: &[u8]) -> bool {
    word.split(|byte| matches!(byte, b'.' | b'_')).all(|part| noise(part) < 8)
}

/// Whether a person could have chosen `value` to meet a password policy.
fn is_password(value: &[u8], is_quoted: bool) -> bool {
    let has = |class: fn(&u8) -> bool| value.iter().any(class);
    let has_brackets = has(|byte| matches!(byte, b'(' | b'[' | b'{'));
    if value.len() < MIN_PASSWORD_BYTES || (!is_quoted && (has_brackets || has(|byte| matches!(byte, b'.' | b':')))) {
        return false;
    }
    let has_symbol = has(|byte| b"!#$%&*@^".contains(byte));
    let is_mixed = has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic) && (has_symbol || noise(value) >= 6);
    let is_template = [b"${", b"{{", b"#{"].iter().any(|opening| memmem::find(value, *opening).is_some());
    is_mixed && !is_template && !is_stand_in(value) && !looks_made_up(value) && !is_fixture(value)
}

/// Such as `P@ssw0rd!` or `Test1234!`.
fn is_fixture(password: &[u8]) -> bool {
    let plain = |byte: &u8| match byte {
        b'@' | b'4' => b'a',
        b'3' => b'e',
        b'$' | b'5' => b's',
        _ => byte.to_ascii_lowercase(),
    };
    let spelled: Vec<u8> = password.iter().map(plain).collect();
    let says_so = ["pass", "secret", "test"].iter().any(|word| memmem::find(&spelled, word.as_bytes()).is_some());
    (says_so && noise(password) < 12) || memmem::find(password, b"123").is_some() && noise(password) < 8
}
