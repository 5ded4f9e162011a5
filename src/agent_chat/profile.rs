//! The guard that keeps a daemon from opening a terminal window on someone's desk.

use super::dispatch_error;
use super::environment::join;
use super::json::Json;
use super::names::{PROFILE_NAME, Pattern};
use crate::error::Result;
use crate::fs::read_capped;
use crate::text::{Text, shortened};

const MAX_PROFILE_MIB: u64 = 4;

/// Profiles can hold secrets, so a value is shown only if it looks like a surface, or is a known one misspelt.
static SHOWABLE: Pattern = Pattern::new("^(?:[a-z-]{1,32}|(?i-u: {0,4}(?:headless|iterm-(?:pane|tab|window)) {0,4}))$");

pub fn assert_installed_headless(profile: &Text, folder: &str) -> Result<()> {
    PROFILE_NAME.check("profile name", profile)?;
    let path = join(folder, &format!("{profile}.json"));
    let bytes = read_capped(path.as_ref(), MAX_PROFILE_MIB);
    let (profile, path) = (profile.shortened(), shortened(&path));
    let refuse = |fault: String| {
        dispatch_error(format!(
            "installed profile '{profile}' {fault}. Run `agent-chat profiles install` to restore it"
        ))
    };
    let bytes = bytes.map_err(|cause| refuse(format!("is unreadable at {path}: {cause}")))?;
    let text = String::from_utf8_lossy(&bytes);
    let json = Json::parse(&text).map_err(|fault| {
        // The broker refuses such a file too, so reading past the mark would only move the failure.
        let cause = if text.starts_with('\u{feff}') { "it starts with a byte order mark" } else { &fault.to_string() };
        refuse(format!("at {path} is not valid JSON: {cause}"))
    })?;
    let surface = match json.fields(&["surface"]) {
        [None] => "missing".into(),
        [Some(value)] => match value.text() {
            Some(surface) if surface == *"headless" => return Ok(()),
            Some(surface) if SHOWABLE.matches(surface.as_bytes()) => format!("\"{surface}\""),
            _ => format!("of type {}", value.type_name()),
        },
    };
    Err(refuse(format!("at {path} has surface {surface}, not \"headless\"")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(file: &str) -> Result<(), String> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("worker.json"), file).unwrap();
        assert_installed_headless(&"worker".into(), folder.path().to_str().unwrap()).map_err(|error| error.message)
    }

    #[test]
    fn only_the_exact_word_passes() {
        assert_eq!(check("{\r\n\"surface\": \"headless\"\r\n}"), Ok(()));
        assert!(check(r#"{"nested":{"surface":"headless"}}"#).unwrap_err().contains("has surface missing"));
    }

    #[test]
    fn a_known_surface_in_another_spelling_is_shown() {
        for surface in ["Headless", "HEADLESS", "headless ", "iTerm-Pane"] {
            let message = check(&format!(r#"{{"surface":"{surface}"}}"#)).unwrap_err();
            assert!(message.contains(&format!(r#"has surface "{surface}", not "headless""#)), "{message}");
        }
    }

    #[test]
    fn a_value_that_may_be_a_secret_is_not_shown() {
        assert!(check(r#"{"surface":"SwordFish"}"#).unwrap_err().contains("has surface of type string"));
    }
}
