//! Credentials in URLs.

use memchr::memmem;

use super::tokens::{is_base64_token_byte, is_real};
use super::values::{is_stand_in, looks_generated, looks_made_up, noise};
use super::{Span, run_end};

const MAX_AUTHORITY_BYTES: usize = 2048;
const MIN_PASSWORD_BYTES: usize = 4;
const MIN_TOKEN_BYTES: usize = 20;

/// Whoever knows the rest of such a URL can post to it.
const WEBHOOKS: &[&str] = &["hooks.slack.com/services/", "discord.com/api/webhooks/", "discordapp.com/api/webhooks/"];

/// Marks the password in each URL, a token that stands in for the user, and the secret part of a webhook.
pub fn find(text: &[u8], spans: &mut Vec<Span>) {
    let mut separators = memmem::find_iter(text, b"://").peekable();
    while let Some(separator) = separators.next() {
        let start = separator + 3;
        let limit = separators.peek().map_or(text.len(), |&next| next).min(start + MAX_AUTHORITY_BYTES);
        let url = &text[start..run_end(&text[..limit], start, is_url_byte)];
        spans.extend(credential(url).map(|span| start + span.start..start + span.end));
    }
}

fn is_url_byte(byte: u8) -> bool {
    byte > b' ' && !matches!(byte, b'"' | b'\'' | b'`' | b'\\')
}

/// `url` starts after the scheme.
fn credential(url: &[u8]) -> Option<Span> {
    if let Some(webhook) = WEBHOOKS.iter().find(|webhook| url.starts_with(webhook.as_bytes())) {
        let path = webhook.len()..run_end(url, webhook.len(), is_base64_token_byte);
        return is_real(&url[path.clone()]).then_some(path);
    }
    // People leave `@`, `#` and `/` in a password unescaped, and many clients take that.
    let first_at = memchr::memchr(b'@', url)?;
    let authority_end = run_end(url, first_at, |byte| !matches!(byte, b'/' | b'?' | b',' | b';'));
    let at = memchr::memrchr(b'@', &url[..authority_end])?;
    let user = &url[..run_end(&url[..at], 0, |byte| byte != b':')];
    if user.iter().any(|byte| matches!(byte, b'/' | b'?' | b'#' | b'[')) {
        return None;
    }
    if user.len() < at && is_password(&url[user.len() + 1..at], user) {
        return Some(user.len() + 1..at);
    }
    // The key in a Sentry DSN is public, and is kept in source.
    let is_public = memmem::find(&url[at..], b"sentry").is_some();
    (user.len() >= MIN_TOKEN_BYTES && is_real(user) && !is_public).then_some(0..user.len())
}

fn is_password(password: &[u8], user: &[u8]) -> bool {
    if password.iter().any(|byte| matches!(byte, b'/' | b'?')) {
        // More often this is a port and a path, as in `localhost:4873/@scope/name`.
        let after_digits = password[run_end(password, 0, |byte| byte.is_ascii_digit())];
        return !matches!(after_digits, b'/' | b'?' | b'$' | b'{') && looks_generated(password);
    }
    // Capitals alone, as in `user:API_KEY@host`, are how manuals write a slot.
    let is_slot = password.iter().all(|&byte| byte.is_ascii_uppercase() || byte == b'_') && noise(password) < 6;
    password.len() >= MIN_PASSWORD_BYTES
        && password.iter().any(u8::is_ascii_alphanumeric)
        && password != user
        && !is_slot
        && !is_stand_in(password)
        && !looks_made_up(password)
}
