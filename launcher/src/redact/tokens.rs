//! Tokens that their issuers mark with a prefix, and tokens after a word such as `Bearer` or `--token`.

use super::names::meaning;
use super::values::{looks_generated, looks_made_up};
use super::{Span, ends_in_escape, run_end, run_start};

/// No token here is shorter.
const MIN_BYTES: usize = 20;

/// Each prefix, and the least that follows it.
#[rustfmt::skip]
const PREFIXES: &[(&str, usize)] = &[
    // Code hosts and package registries
    ("ghp_", 30), ("gho_", 30), ("ghu_", 30), ("ghs_", 30), ("ghr_", 30), ("github_pat_", 30),
    ("glpat-", 20), ("gldt-", 20), ("glrt-", 20), ("glptt-", 20), ("glcbt-", 20), ("ATATT3", 40), ("ATBB", 28),
    ("npm_", 36), ("pypi-", 50), ("rubygems_", 40), ("dckr_pat_", 20), ("AKCp", 60),
    // Model providers
    ("sk-", 20), ("hf_", 30), ("gsk_", 40), ("xai-", 40), ("r8_", 35), ("pplx-", 40),
    // Clouds and infrastructure
    ("AKIA", 16), ("ASIA", 16), ("AIza", 35), ("ya29.", 30), ("GOCSPX-", 24), ("dop_v1_", 60), ("doo_v1_", 60),
    ("hvs.", 24), ("hvb.", 24), ("dp.pt.", 40), ("dp.st.", 40), ("dapi", 32), ("pul-", 40), ("tskey-", 24),
    ("nfp_", 36), ("sbp_", 40), ("sb_secret_", 20), ("pscale_pw_", 30), ("pscale_tkn_", 30), ("AGE-SECRET-KEY-1", 50),
    // Payments, messaging and monitoring
    ("sk_live_", 16), ("sk_test_", 16), ("rk_live_", 16), ("rk_test_", 16), ("whsec_", 24), ("sq0atp-", 20),
    ("sq0csp-", 40), ("shpat_", 32), ("shpss_", 32), ("shpca_", 32), ("xoxb-", 20), ("xoxp-", 20), ("xoxa-", 20),
    ("xoxr-", 20), ("xoxs-", 20), ("xoxe-", 20), ("xapp-", 20), ("SG.", 60), ("xkeysib-", 60), ("lin_api_", 40),
    ("ntn_", 40), ("PMAK-", 50), ("figd_", 40), ("sntrys_", 40), ("sntryu_", 40), ("glsa_", 32), ("glc_", 32),
    ("NRAK-", 27),
    // The first line of a PEM private key, in base64 as Kubernetes stores it: PKCS #8, RSA, EC and OpenSSH
    ("LS0tLS1CRUdJTiBQUklWQVRF", 60), ("LS0tLS1CRUdJTiBSU0EgUFJJ", 60), ("LS0tLS1CRUdJTiBFQyBQUklW", 60),
    ("LS0tLS1CRUdJTiBPUEVOU1NI", 60),
];

/// For each first byte, a bit for each second byte (modulo 64) that a prefix has after it.
const OPENINGS: [u64; 256] = {
    let mut openings = [0; 256];
    let mut index = 0;
    while index < PREFIXES.len() {
        let prefix = PREFIXES[index].0.as_bytes();
        openings[prefix[0] as usize] |= 1 << (prefix[1] % 64);
        index += 1;
    }
    openings
};

pub const fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

/// Takes in the rest of base64's alphabet. Most bytes of output come through here, so it is a table.
pub fn is_base64_token_byte(byte: u8) -> bool {
    static TABLE: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0;
        while byte < 128 {
            table[byte as usize] = is_token_byte(byte) || matches!(byte, b'+' | b'/' | b'~');
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

pub fn find(text: &[u8], spans: &mut Vec<Span>) {
    // A run that is long enough covers the last byte of the window, so most bytes need no look at all.
    let mut at = 0;
    while let Some(window) = text.get(at..at + MIN_BYTES) {
        if let Some(gap) = window.iter().rposition(|&byte| !is_base64_token_byte(byte)) {
            at += gap + 1;
            continue;
        }
        let run = at..run_end(text, at + MIN_BYTES, is_base64_token_byte);
        at = run.end;
        if is_announced(&text[..run.start]) && is_real(&text[run.clone()]) {
            spans.push(run.start..run_end(text, run.end, |byte| byte == b'='));
        } else {
            find_prefixed(text, run, spans);
        }
    }
}

fn find_prefixed(text: &[u8], run: Span, spans: &mut Vec<Span>) {
    let mut start = run.start;
    while start + MIN_BYTES <= run.end {
        let rest = &text[start..run.end];
        let may_open = OPENINGS[usize::from(rest[0])] & (1 << (rest[1] % 64)) != 0 || rest.starts_with(b"eyJ");
        let starts_word = || {
            // Inside base64, a prefix turns up after `+`, `/`, `-` or `_` by chance.
            start == run.start
                || ends_in_escape(&text[..start])
                || (!text[start - 1].is_ascii_alphanumeric()
                    && !looks_generated(&text[run.start.max(start.saturating_sub(32))..start]))
        };
        match (may_open && starts_word()).then(|| candidate(rest)).flatten() {
            Some((length, is_token)) => {
                if is_token {
                    spans.push(start..start + length);
                }
                start += length;
            }
            None => start += 1,
        }
    }
}

/// If `text` starts with a prefix: how far the word reaches, and whether it is a token.
fn candidate(text: &[u8]) -> Option<(usize, bool)> {
    if text.starts_with(b"eyJ") {
        let word = &text[..run_end(text, 0, is_token_byte)];
        let word = word.strip_suffix(b".").unwrap_or(word);
        return Some((word.len(), is_signed_web_token(word)));
    }
    let &(prefix, min_bytes) = PREFIXES.iter().find(|(prefix, _)| text.starts_with(prefix.as_bytes()))?;
    let end = run_end(text, prefix.len(), |byte| is_token_byte(byte) && (byte != b'.' || prefix.ends_with('.')));
    let body = &text[prefix.len()..end];
    let is_token = match prefix {
        "AKIA" | "ASIA" => body.len() == min_bytes && !body.iter().any(u8::is_ascii_lowercase) && is_real(body),
        // These four letters also start one line of base64 in a few million, but seldom one of just this length.
        "AIza" | "ATBB" | "AKCp" | "dapi" => (min_bytes..min_bytes + 12).contains(&body.len()) && is_real(body),
        _ => body.len() >= min_bytes && is_real(body),
    };
    Some((end, is_token))
}

fn is_signed_web_token(word: &[u8]) -> bool {
    let mut parts = word.split(|&byte| byte == b'.').skip(1);
    let (Some(claims), Some(signature)) = (parts.next(), parts.next()) else { return false };
    claims.starts_with(b"ey") && signature.len() >= MIN_BYTES && is_real(word)
}

/// Whether `before` ends in `Bearer `, `Authorization: Basic `, `--token ` or the like.
fn is_announced(before: &[u8]) -> bool {
    let [before @ .., b' '] = &before[before.len().saturating_sub(48)..] else { return false };
    let (earlier, word) = before.split_at(run_start(before, before.len(), is_token_byte));
    match word {
        b"Bearer" | b"bearer" | b"password" => true,
        b"Basic" | b"basic" | b"Token" | b"token" => matches!(earlier, [.., b':', b' '] | [.., b'"' | b'\'']),
        _ => word.starts_with(b"--") && meaning(word).is_credential(),
    }
}

pub fn is_real(token: &[u8]) -> bool {
    looks_generated(token) && !looks_made_up(token)
}

pub fn has_prefix(word: &[u8]) -> bool {
    candidate(word).is_some()
}
