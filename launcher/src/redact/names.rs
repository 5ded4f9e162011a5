//! What the name of a variable, field, header or flag says about its value.

use super::run_end;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// A secret that a person may have chosen, so it can be short and made of words.
    Password,
    /// A secret that a machine issued.
    Token,
    /// No secret, even if it looks like one: `TOKEN_URL`, `PUBLIC_KEY`, `COMMIT_SHA`.
    Setting,
    Unknown,
}

impl Meaning {
    pub fn is_credential(self) -> bool {
        matches!(self, Self::Password | Self::Token)
    }
}

const MAX_WORD_BYTES: usize = 32;

pub fn meaning(name: &[u8]) -> Meaning {
    let is_variable = !name.iter().any(u8::is_ascii_lowercase);
    let mut meaning = Meaning::Unknown;
    let mut buffer = [0; MAX_WORD_BYTES];
    let mut key_would_be_secret = false;
    let mut words = words(name).peekable();
    while let Some(word) = words.next() {
        let word = lower_case(word, &mut buffer);
        let is_last = words.peek().is_none();
        if is_last && ends_a_setting(word) {
            return Meaning::Setting;
        }
        match word {
            b"public" | b"publishable" | b"pub" => return Meaning::Setting,
            b"pass" | b"pwd" | b"pw" | b"pin" if is_last => meaning = Meaning::Password,
            b"auth" | b"authorization" | b"cookie" | b"pat" | b"jwt" | b"psk" if is_last => meaning = Meaning::Token,
            b"key" | b"keys" if key_would_be_secret => meaning = Meaning::Token,
            b"credential" | b"credentials" | b"creds" | b"bearer" | b"secrets" => meaning = Meaning::Token,
            [.., b'd' | b'e'] if ends_in_any(word, &["password", "passwd", "passphrase", "passcode"]) => {
                meaning = Meaning::Password;
            }
            [.., b't' | b'n' | b'y'] if ends_in_any(word, TOKEN_ENDINGS) => meaning = Meaning::Token,
            _ if is_last => {}
            _ if makes_harmless(word) && words.peek().is_some_and(|next| is_key_or_token(next)) => {
                return Meaning::Setting;
            }
            _ => {}
        }
        // In code a `sortKey` is rarely secret, but in an environment a `MAILGUN_KEY` mostly is.
        key_would_be_secret = is_variable || makes_key_secret(word);
    }
    meaning
}

const TOKEN_ENDINGS: &[&str] = &["secret", "token", "apikey", "accesskey", "secretkey", "privatekey", "authkey"];

#[rustfmt::skip]
fn makes_key_secret(word: &[u8]) -> bool {
    matches!(word,
        b"api" | b"access" | b"account" | b"admin" | b"app" | b"application" | b"auth" | b"client" | b"consumer"
        | b"deploy" | b"encryption" | b"hmac" | b"jwt" | b"licence" | b"license" | b"master" | b"private" | b"role"
        | b"server" | b"service" | b"shared" | b"signing" | b"subscription" | b"webhook" | b"write")
}

#[rustfmt::skip]
fn makes_harmless(word: &[u8]) -> bool {
    matches!(word,
        b"cache" | b"cancellation" | b"config" | b"continuation" | b"foreign" | b"gpg" | b"idempotency" | b"next" | b"page"
        | b"pagination" | b"partition" | b"site" | b"sort")
}

#[rustfmt::skip]
fn ends_a_setting(word: &[u8]) -> bool {
    matches!(word,
        b"account" | b"address" | b"algorithm" | b"arn" | b"audience" | b"branch" | b"bucket" | b"cert" | b"certificate"
        | b"checksum" | b"command" | b"commit" | b"count" | b"database" | b"digest" | b"dir" | b"directory" | b"domain"
        | b"driver" | b"email" | b"enabled" | b"endpoint" | b"env" | b"environment" | b"etag" | b"expiration"
        | b"expires" | b"expiry" | b"field" | b"file" | b"filename" | b"fingerprint" | b"format" | b"hash" | b"helper"
        | b"host" | b"hostname" | b"id" | b"ids" | b"image" | b"integrity" | b"issuer" | b"label" | b"length"
        | b"level" | b"limit" | b"lineage" | b"location" | b"method" | b"mode" | b"model" | b"name" | b"oid"
        | b"options" | b"path" | b"pattern" | b"policy" | b"port" | b"prefix" | b"project" | b"provider" | b"ref"
        | b"regex" | b"region" | b"registry" | b"release" | b"revision" | b"scope" | b"scopes" | b"server" | b"sha"
        | b"size" | b"sock" | b"source" | b"store" | b"tag" | b"timeout" | b"ttl" | b"type" | b"uri" | b"url"
        | b"user" | b"username" | b"uuid" | b"version" | b"zone")
}

fn is_key_or_token(word: &[u8]) -> bool {
    word.eq_ignore_ascii_case(b"key") || word.eq_ignore_ascii_case(b"token")
}

fn ends_in_any(word: &[u8], endings: &[&str]) -> bool {
    endings.iter().any(|ending| word.ends_with(ending.as_bytes()))
}

/// The end of `word` in lower case.
fn lower_case<'b>(word: &[u8], buffer: &'b mut [u8; MAX_WORD_BYTES]) -> &'b [u8] {
    let word = &word[word.len().saturating_sub(MAX_WORD_BYTES)..];
    let copy = &mut buffer[..word.len()];
    copy.copy_from_slice(word);
    copy.make_ascii_lowercase();
    copy
}

/// The runs of letters in `text`, split where camel case splits them: `myAPIKey_2` has `my`, `API` and `Key`.
pub(super) fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = run_end(text, at, |byte| !byte.is_ascii_alphabetic());
        let capitals_end = run_end(text, start, |byte| byte.is_ascii_uppercase());
        at = match capitals_end - start {
            0 | 1 => run_end(text, capitals_end, |byte| byte.is_ascii_lowercase()),
            _ if text.get(capitals_end).is_some_and(u8::is_ascii_lowercase) => capitals_end - 1,
            _ => capitals_end,
        };
        (at > start).then(|| &text[start..at])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_all(expected: Meaning, names: &str) {
        for name in names.split(' ') {
            assert_eq!(meaning(name.as_bytes()), expected, "{name}");
        }
    }

    #[test]
    fn passwords_are_named_in_any_style() {
        assert_all(Meaning::Password, "password PGPASSWORD db.passwd SMTP_PASS adminPassword2 Pwd key-passphrase");
    }

    #[test]
    fn tokens_are_named_in_any_style() {
        assert_all(Meaning::Token, "_authToken myAPIKey X-Api-Key MAILGUN_KEY SECRET_KEY_BASE client-key-data GH_PAT");
    }

    #[test]
    fn a_name_about_a_credential_is_a_setting() {
        assert_all(
            Meaning::Setting,
            "TOKEN_URL passwordFile PUBLIC_KEY CACHE_KEY nextPageToken SSH_AUTH_SOCK NODE_ENV",
        );
    }

    #[test]
    fn look_alikes_say_nothing() {
        assert_all(Meaning::Unknown, "key rowKey monkey author tokenizer MAX_TOKENS bypass passCount2x OLDPWD");
    }
}
