//! A prompt prefix that is the same for every agent, so that the provider's cache can serve it.

use std::sync::LazyLock;

use memchr::memmem;
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::lines::trim;
use crate::text::Text;

/// One part of a stable prefix.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct PrefixSection {
    /// Its heading.
    pub name: Text,
    /// Its body, which is trimmed.
    pub text: Text,
}

/// What else to look for in a stable prefix.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct StablePrefixOptions {
    /// The agent's own name, which must not appear.
    #[cfg_attr(test, ts(optional, type = "string | undefined"))]
    pub agent_name: Option<Text>,
}

/// Text in a prefix that would differ from one agent to the next.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct PrefixViolation {
    /// The section's name.
    pub section: Text,
    /// `agent name`, `worktree path`, `ISO date`, `40-hex sha` or `<spawner> fill-in`.
    pub rule: Text,
    /// The first text in the section that breaks the rule.
    pub r#match: Text,
}

/// A prefix that passed the lint.
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct StablePrefix {
    /// The sections, each under a `##` heading.
    pub text: Text,
    /// The SHA-256 of `text` as UTF-8, in hex.
    pub hash: String,
}

static ISO_DATE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\d{4}-\d{2}-\d{2}").expect("the pattern is valid"));

/// The first breach of each rule in each section.
pub fn lint(sections: &[PrefixSection], options: &StablePrefixOptions) -> Vec<PrefixViolation> {
    let agent_name = options.agent_name.as_ref().map(Text::as_bytes).filter(|name| !name.is_empty());
    let mut violations = Vec::new();
    for section in sections {
        let text = [section.name.as_bytes(), b"\n", section.text.as_bytes()].concat();
        let literal = |needle: &[u8]| memmem::find(&text, needle).map(|start| &text[start..start + needle.len()]);
        let rules = [
            ("agent name", agent_name.and_then(literal)),
            ("worktree path", literal(b"/.worktrees/")),
            ("ISO date", ISO_DATE.find(&text).map(|date| date.as_bytes())),
            ("40-hex sha", first_sha(&text)),
            ("<spawner> fill-in", literal(b"<spawner>")),
        ];
        violations.extend(rules.into_iter().filter_map(|(rule, found)| {
            let r#match = Text::from_wtf8(found?);
            Some(PrefixViolation { section: section.name.clone(), rule: rule.into(), r#match })
        }));
    }
    violations
}

/// The first run of exactly 40 hex digits. Such a run covers one of every 40 bytes, so only those need a look.
fn first_sha(text: &[u8]) -> Option<&[u8]> {
    const LENGTH: usize = 40;
    let is_hex = |byte: &&u8| byte.is_ascii_hexdigit();
    (0..text.len()).step_by(LENGTH).filter(|&probe| text[probe].is_ascii_hexdigit()).find_map(|probe| {
        let before = text[..probe].iter().rev().take(LENGTH).take_while(is_hex).count();
        let after = text[probe..].iter().take(LENGTH + 1).take_while(is_hex).count();
        (before + after == LENGTH).then(|| &text[probe - before..probe + after])
    })
}

pub fn lint_message(violations: &[PrefixViolation]) -> Text {
    let describe = |found: &PrefixViolation| {
        let (section, text) = (found.section.shortened(), found.r#match.shortened());
        [section.as_bytes(), b" has ", found.rule.as_bytes(), b" (", text.as_bytes(), b")"].concat()
    };
    let described: Vec<Vec<u8>> = violations.iter().map(describe).collect();
    Text::from_wtf8([&b"stablePrefix refused: "[..], &described.join(&b"; "[..])].concat())
}

pub fn stable_prefix(
    sections: &[PrefixSection],
    options: &StablePrefixOptions,
) -> Result<StablePrefix, Vec<PrefixViolation>> {
    let violations = lint(sections, options);
    if !violations.is_empty() {
        return Err(violations);
    }
    let render =
        |section: &PrefixSection| [b"## ", section.name.as_bytes(), b"\n\n", trim(section.text.as_bytes())].concat();
    let text = Text::from_wtf8(sections.iter().map(render).collect::<Vec<_>>().join(&b"\n\n"[..]));
    let hash = Sha256::digest(text.lossy().as_bytes()).iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(StablePrefix { text, hash })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sha_is_exactly_forty_digits_wherever_it_starts() {
        for offset in 0..90 {
            let is_found = |digits| first_sha(("x".repeat(offset) + &"a".repeat(digits)).as_bytes()).is_some();
            assert_eq!([39, 40, 41].map(is_found), [false, true, false], "{offset}");
        }
    }
}
