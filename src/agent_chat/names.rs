//! What a name may look like. None of these can be taken for a flag or leave a folder.

use std::sync::OnceLock;

use regex::bytes::Regex;

use super::dispatch_error;
use crate::error::{Error, Result};
use crate::text::Text;

pub static PEER_NAME: Pattern = Pattern::new("^[a-z0-9][a-z0-9-]{0,63}$");
pub static TASK_ID: Pattern = Pattern::new("^[A-Za-z0-9][A-Za-z0-9._/-]{0,127}$");
pub static ASK_LABEL: Pattern = Pattern::new("^[a-z0-9][a-z0-9._-]{0,47}$");
pub static PROFILE_NAME: Pattern = Pattern::new("^[a-z0-9][a-z0-9._-]*$");

/// A regular expression that is compiled on first use. Those above mean the same in JavaScript, which exports them.
pub struct Pattern {
    pub source: &'static str,
    compiled: OnceLock<Regex>,
}

impl Pattern {
    pub const fn new(source: &'static str) -> Self {
        Self { source, compiled: OnceLock::new() }
    }

    pub fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| Regex::new(self.source).expect("patterns are constants"))
    }

    pub fn matches(&self, text: impl AsRef<[u8]>) -> bool {
        self.regex().is_match(text.as_ref())
    }

    /// `what` names the value in the error.
    pub fn check(&self, what: &str, value: &Text) -> Result<()> {
        if self.matches(value.as_bytes()) { Ok(()) } else { Err(invalid(what, value)) }
    }
}

pub fn invalid(what: &str, value: &Text) -> Error {
    dispatch_error(format!("invalid {what}: '{}'", value.shortened()))
}

pub fn check_peer_name(name: &Text) -> Result<()> {
    PEER_NAME.check("peer name", name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_no_flag_path_or_second_line() {
        assert!(check_peer_name(&"item-7".into()).is_ok());
        for name in ["", "-f", "a/b", "a\n", "A", &"a".repeat(65)] {
            assert!(check_peer_name(&name.into()).is_err(), "{name:?}");
        }
    }

    #[test]
    fn a_huge_name_is_not_quoted_whole() {
        assert!(check_peer_name(&"a".repeat(1 << 20).into()).unwrap_err().message.len() < 400);
    }
}
