//! Tells a generated value from words, and a real one from a stand-in.

use memchr::memmem;

use super::names::words;

/// For each letter, those that commonly follow it in English words and in identifiers.
#[rustfmt::skip]
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwxy", "aeijlorsuy", "acehiklorstuy", "adegilorsuy", "abcdefgilmnpqrstvwxy", "aefilortu",
    "aeghilnorsu", "aeiortu", "abcdefgklmnoprstvxz", "aeosu", "aeisu", "adefilostuy", "abeimopsuy", "acdefgiknopstuvy",
    "abcdfgijklmnoprstuvwx", "aehiloprstuy", "u", "acdegikmnorstuvy", "acehikloprstuwy", "acehiloprstuwy",
    "abcdefgilmnprst", "aeio", "aehinors", "aceipt", "elmnopst", "aeio",
];

/// Parts of a value that show that a person made it up, in lower case.
#[rustfmt::skip]
const STAND_IN_PARTS: &[&str] = &[
    "example", "sample", "dummy", "placeholder", "changeme", "change-me", "change_me", "redacted", "your-", "your_",
    "xxxxx", "*****", ".....", "00000000", "550e8400", "123e4567",
];

/// Passwords of tutorials, fixtures and development databases. They are also words of ordinary source.
#[rustfmt::skip]
const STOCK_VALUES: &[&str] = &[
    "abc", "admin", "anonymous", "bar", "baz", "default", "demo", "dev", "development", "docker", "elastic", "empty",
    "fake", "false", "foo", "foobar", "guest", "hidden", "key", "local", "localhost", "mariadb", "minio", "minioadmin",
    "mock", "mongo", "mongodb", "mypass", "mypassword", "mysecret", "mysecretpassword", "mysql", "none", "null", "pass",
    "passwd", "password", "postgres", "postgresql", "production", "pwd", "rabbitmq", "redis", "root", "secret", "string",
    "test", "testing", "testpass", "testpassword", "todo", "token", "true", "undefined", "user", "username",
    "x-oauth-basic",
];

/// Whether enough of `value` is neither words nor a number for a machine to have drawn it.
pub fn looks_generated(value: &[u8]) -> bool {
    let noise = noise(value);
    noise >= 10 && noise * 5 >= value.len() * 2
}

/// How many letters and digits of `value` are in no word. A date or a version has none.
pub fn noise(value: &[u8]) -> usize {
    let digits = value.iter().filter(|byte| byte.is_ascii_digit()).count();
    let letters = value.iter().filter(|byte| byte.is_ascii_alphabetic()).count();
    // Hexadecimal spells words such as `face` by chance.
    if letters > 0 && digits > 0 && value.iter().all(|&byte| byte.is_ascii_hexdigit() || byte == b'-') {
        return digits + letters;
    }
    match letters - words(value).filter(|word| is_pronounceable(word)).map(<[u8]>::len).sum::<usize>() {
        0..=2 => 0,
        stray_letters => stray_letters + digits,
    }
}

/// Words that were run together, as in `webhooksecret`, have an odd pair of letters now and then.
fn is_pronounceable(word: &[u8]) -> bool {
    let is_odd = |pair: &&[u8]| {
        let followers = FOLLOWERS[usize::from(pair[0].to_ascii_lowercase() - b'a')];
        !followers.as_bytes().contains(&pair[1].to_ascii_lowercase())
    };
    word.len() >= 3 && word.windows(2).filter(is_odd).count() <= word.len() / 6
}

/// Whether `value` only stands where a secret would: `${TOKEN}`, `<password>`, `postgres`, `test123`.
pub fn is_stand_in(value: &[u8]) -> bool {
    let stem = &value[..super::run_start(value, value.len(), |byte| byte.is_ascii_digit() || byte == b'!')];
    let word = stem.strip_suffix(b"_").unwrap_or(stem);
    let is_stock = word.is_empty() || STOCK_VALUES.iter().any(|stock| word.eq_ignore_ascii_case(stock.as_bytes()));
    (is_stock && b"12345678".starts_with(value[stem.len()..].strip_suffix(b"!").unwrap_or(&value[stem.len()..])))
        || value.iter().all(|byte| Some(byte) == value.first())
        || is_reference(value)
}

/// Whether `value` says that it is made up, as `your-key-here` and `AKIAIOSFODNN7EXAMPLE` do.
pub fn looks_made_up(value: &[u8]) -> bool {
    let value = value.to_ascii_lowercase();
    STAND_IN_PARTS.iter().any(|part| memmem::find(&value, part.as_bytes()).is_some())
}

/// A variable or a slot in a template.
fn is_reference(value: &[u8]) -> bool {
    let is_name =
        |name: &[u8]| name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_') && noise(name) < 6;
    match value {
        [b'$' | b'#', b'{' | b'(', .., b'}' | b')'] => true,
        [b'{', .., b'}'] | [b'<', .., b'>'] | [b'[', .., b']'] => noise(value) < 8,
        [b'%', b'(', .., b')', b's'] => true,
        [b'%', name @ .., b'%'] | [b'$', name @ ..] => is_name(name),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drawn_values_look_generated_in_every_common_alphabet() {
        let mut random = fastrand::Rng::with_seed(1);
        let base62 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ".as_bytes();
        for alphabet in [&base62[..16], &base62[..36], &base62[10..], base62] {
            let mut draw = || (0..24).map(|_| alphabet[random.usize(..alphabet.len())]).collect::<Vec<_>>();
            let missed = (0..5000).filter(|_| !looks_generated(&draw())).count();
            assert!(missed <= 10, "{missed} of 5000 over {} characters", alphabet.len());
        }
    }

    #[test]
    fn identifiers_dates_and_versions_do_not() {
        for value in ["base64UrlEncodedAccessToken", "2024-01-15T10:30:00Z", "10.200.300.4000", "x-amz-security-token"]
        {
            assert!(!looks_generated(value.as_bytes()), "{value}");
        }
    }

    #[test]
    fn references_and_stock_passwords_are_stand_ins() {
        for value in ["${DB_PASSWORD}", "$TOKEN", "<password>", "{{ token }}", "Password123!", "postgres", "****", ""] {
            assert!(is_stand_in(value.as_bytes()), "{value}");
        }
    }

    #[test]
    fn a_password_that_only_starts_like_a_stand_in_is_none() {
        for value in ["$k9Xq2Lm7Zp4", "admin90417", "secretly-yours"] {
            assert!(!is_stand_in(value.as_bytes()), "{value}");
        }
    }
}
