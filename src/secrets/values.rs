//! Picks the values to hide.
//!
//! Hiding a word that ordinary source also uses would stop the agent from editing that source. So a weak value, such as
//! the password `shop` of the project `shop`, is hidden only together with its name.

use std::collections::HashSet;
use std::path::Path;

use agent_dispatch_launcher::redact::names::{Meaning, meaning};
use agent_dispatch_launcher::redact::urls;
use agent_dispatch_launcher::redact::values::{is_stand_in, looks_generated, looks_made_up, noise};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use indexmap::IndexMap;
use percent_encoding::percent_decode_str;

use super::formats::{self, Entry, IDENTIFIER};
use crate::fs::read_text;

pub const MAX_VALUES: usize = 20_000;
/// Every command is handed all the values, so of an outsized one only the start is kept.
const MAX_VALUE_BYTES: usize = 64 << 10;
const MIN_PASSWORD_BYTES: usize = 6;
/// For a value whose name says nothing.
const MIN_UNNAMED_BYTES: usize = 12;
/// For a word with no name to go by.
const MIN_TOKEN_BYTES: usize = 20;

const TEMPLATE_ENDINGS: [&str; 3] = ["example", "sample", "template"];
/// A value of words alone that has one of these is a fixture, which tests repeat.
const FIXTURE_WORDS: [&str; 9] = ["test", "testing", "dev", "development", "local", "dummy", "fake", "mock", "example"];
/// Files in `~/.ssh` that hold only public keys and host names.
const PUBLIC_SSH_FILES: [&str; 3] = ["known_hosts", "authorized_keys", "allowed_signers"];

pub struct Values {
    list: Vec<String>,
    seen: HashSet<String>,
    has_grown: bool,
    project_name: String,
}

/// What else is known of the place that a value comes from.
#[derive(Default)]
struct Source<'a> {
    /// In a secret file even a value with an innocent name can be secret.
    is_secret_file: bool,
    /// Its values that are plainly no secret, such as the name of the database.
    settings: HashSet<&'a str>,
    /// The text of templates such as `.env.example` beside it.
    templates: String,
}

pub fn is_credential(name: &str) -> bool {
    meaning(name.as_bytes()).is_credential()
}

impl Values {
    pub fn new(cwd: &Path) -> Self {
        let project_name = cwd.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self { list: Vec::new(), seen: HashSet::new(), has_grown: false, project_name }
    }

    pub fn as_slice(&self) -> &[String] {
        &self.list
    }

    pub fn is_full(&self) -> bool {
        self.list.len() >= MAX_VALUES
    }

    /// Whether there are new values since this was last asked.
    pub fn take_has_grown(&mut self) -> bool {
        std::mem::take(&mut self.has_grown)
    }

    /// A value that the caller knows to be a credential.
    pub fn add_given(&mut self, value: &str) {
        self.add_setting("password", value);
    }

    pub fn add_setting(&mut self, name: &str, value: &str) {
        self.add_entry(name, value, None, &Source::default());
    }

    pub fn add_environment(&mut self, env: &IndexMap<String, String>) {
        let source = Source { settings: settings(env.iter()), ..Source::default() };
        for (name, value) in env.iter().filter(|(name, _)| *name != "PWD") {
            self.add_entry(name, value, Some(&format!("{name}={value}")), &source);
        }
    }

    pub fn add_file(&mut self, path: &Path, bytes: &[u8]) {
        let file_name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        if file_name.ends_with(".pub") || PUBLIC_SSH_FILES.iter().any(|public| file_name.starts_with(public)) {
            return;
        }
        let (text, encoding, _) = encoding_rs::UTF_8.decode(bytes);
        let entries = formats::entries(&file_name, &text);
        let settings = settings(entries.iter().map(|Entry { name, value, .. }| (name, value)));
        let source = Source { is_secret_file: true, settings, templates: templates_beside(path) };
        let first_new = self.list.len();
        for Entry { name, value, assignment } in &entries {
            self.add_entry(name, value, assignment.as_deref(), &source);
        }
        if encoding != encoding_rs::UTF_8 {
            // `cat` and `grep -a` print UTF-16 as it is, with a NUL between every two letters.
            let spread = |value: &String| value.chars().flat_map(|char| ['\0', char]).skip(1).collect::<String>();
            let wide: Vec<_> = self.list[first_new..].iter().map(spread).collect();
            wide.iter().for_each(|value| self.insert(value));
        }
    }

    fn add_entry(&mut self, name: &str, value: &str, assignment: Option<&str>, source: &Source) {
        let value = value.trim();
        let meaning = meaning(name.as_bytes());
        if let Some(entries) = formats::json_entries(name, value) {
            // Inside an identifier, such as a policy document, only a credential's name marks a secret.
            let entries = entries.iter().filter(|entry| name != IDENTIFIER || is_credential(&entry.name));
            return entries.for_each(|entry| self.add_entry(&entry.name, &entry.value, None, source));
        }
        if is_stand_in(value.as_bytes()) || value.contains("BEGIN CERTIFICATE") && !value.contains("PRIVATE") {
            return;
        }
        if value.contains("://") {
            return self.add_urls(name, value, source);
        }
        // A connection string: `Server=db;Password=…`.
        for (name, value) in
            value.split(';').filter(|part| part.len() < value.len()).filter_map(|part| part.split_once('='))
        {
            if is_credential(name) {
                self.add_entry(name, value, None, source);
            }
        }
        match meaning {
            _ if is_path(value) => {}
            Meaning::Password | Meaning::Token if self.is_weak(name, value, source) => {
                self.add_assignment(assignment, source)
            }
            Meaning::Password | Meaning::Token => self.add_secret(value),
            Meaning::Unknown if source.is_secret_file => self.add_unexplained(name, value, assignment, source),
            Meaning::Unknown | Meaning::Setting => {}
        }
    }

    fn is_weak(&self, name: &str, value: &str, source: &Source) -> bool {
        if looks_generated(value.as_bytes()) && !looks_made_up(value.as_bytes()) {
            return false;
        }
        let is_words = noise(value.as_bytes()) == 0 && !value.contains(|char: char| char.is_ascii_digit());
        let is_fixture = is_words && value.split(['-', '_', ' ']).any(|word| FIXTURE_WORDS.contains(&word));
        // `PASSWORD_HASHER=bcrypt` and `TOKEN_LIFETIME=86400` are about a credential, and are none.
        let is_about_one = !is_credential(name.rsplit(['_', '-', '.']).next().unwrap_or(name))
            && !name.to_lowercase().ends_with("key");
        let is_plain =
            value.chars().all(|char| char.is_ascii_alphabetic()) || value.chars().all(|char| char.is_ascii_digit());
        value.len() < MIN_PASSWORD_BYTES
            || is_fixture
            || (is_about_one && is_plain)
            || value == self.project_name
            || source.settings.contains(value)
            || source.templates.contains(value)
    }

    /// A value in a secret file whose name says nothing.
    fn add_unexplained(&mut self, name: &str, value: &str, assignment: Option<&str>, source: &Source) {
        let is_mixed = value.contains(|char: char| char.is_ascii_digit()) && value.contains(char::is_alphabetic);
        let is_variable = !name.contains(char::is_lowercase);
        if name.is_empty() || value.contains(char::is_whitespace) {
            self.add_tokens_in(value, |char| char.is_ascii_alphanumeric() || "+/_-.".contains(char));
        } else if value.len() >= MIN_UNNAMED_BYTES && noise(value.as_bytes()) >= 6 && !source.templates.contains(value)
        {
            self.add_secret(value);
        } else if (is_mixed && value.len() >= MIN_UNNAMED_BYTES) || (is_variable && value.len() >= MIN_TOKEN_BYTES) {
            self.add_assignment(assignment, source);
        }
    }

    fn add_urls(&mut self, name: &str, text: &str, source: &Source) {
        let mut spans = Vec::new();
        urls::find(text.as_bytes(), &mut spans);
        for written in spans.into_iter().filter_map(|span| text.get(span)) {
            // A weak one is still hidden inside its URL, by its shape.
            let is_also_a_name = text.matches(written).count() > 1;
            if !is_also_a_name && !self.is_weak("password", written, source) {
                self.add_secret(written);
                self.add_secret(&percent_decode_str(written).decode_utf8_lossy());
            }
        }
        for (parameter, value) in text.split(['?', '&', ';']).skip(1).filter_map(|part| part.split_once('=')) {
            if is_credential(parameter) && !self.is_weak(parameter, value, source) && !is_stand_in(value.as_bytes()) {
                self.add_secret(value);
            }
        }
        // The path of a webhook or an RPC endpoint is its key.
        if source.is_secret_file && name != IDENTIFIER && !name.contains("PUBLIC") {
            let path = text.splitn(4, '/').nth(3).unwrap_or_default();
            self.add_tokens_in(path, |char| char.is_ascii_alphanumeric() || "_-%".contains(char));
        }
    }

    fn add_tokens_in(&mut self, text: &str, belongs: impl Fn(char) -> bool) {
        for word in text.split(|char| !belongs(char)) {
            if word.len() >= MIN_TOKEN_BYTES && looks_generated(word.as_bytes()) {
                self.insert(word);
            }
        }
    }

    fn add_assignment(&mut self, assignment: Option<&str>, source: &Source) {
        if let Some(assignment) = assignment.filter(|assignment| !source.templates.contains(assignment)) {
            self.insert(assignment);
        }
    }

    /// Adds `value`, and the forms that it takes in headers and in JSON.
    fn add_secret(&mut self, value: &str) {
        let value = match value.split_once(' ') {
            Some(("Bearer" | "bearer" | "Basic" | "basic" | "Token" | "token", token)) => token,
            _ => value,
        };
        self.insert(value);
        if value.contains(['"', '\\']) && !value.contains('\n') {
            self.insert(&value.replace('\\', "\\\\").replace('"', "\\\""));
        }
        // Docker, npm and HTTP keep `user:password` in base64.
        let decoded = BASE64.decode(value).ok().and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_default();
        let password = decoded.split_once(':').map_or(decoded.as_str(), |(_, password)| password);
        if password.len() >= MIN_PASSWORD_BYTES
            && password.bytes().all(|byte| byte.is_ascii_graphic())
            && !is_stand_in(password.as_bytes())
        {
            self.insert(password);
        }
    }

    fn insert(&mut self, value: &str) {
        let value = &value[..value.floor_char_boundary(MAX_VALUE_BYTES)];
        if !self.is_full() && self.seen.insert(value.to_owned()) {
            self.list.push(value.to_owned());
            self.has_grown = true;
        }
    }
}

fn settings<'a>(entries: impl Iterator<Item = (&'a String, &'a String)>) -> HashSet<&'a str> {
    entries
        .filter(|(name, _)| meaning(name.as_bytes()) == Meaning::Setting && *name != IDENTIFIER)
        .map(|(_, value)| value.as_str())
        .collect()
}

/// Such as the value of `GOOGLE_APPLICATION_CREDENTIALS`. Base64 can start with a slash too.
fn is_path(value: &str) -> bool {
    let is_relative = ["./", "../", "~/"].iter().any(|start| value.starts_with(start));
    is_relative
        || (value.starts_with('/')
            && ((value[1..].contains('/') && !looks_generated(value.as_bytes())) || Path::new(value).exists()))
}

/// A template that cannot be read clears nothing, so more is hidden.
fn templates_beside(path: &Path) -> String {
    let candidates = TEMPLATE_ENDINGS
        .iter()
        .flat_map(|ending| [path.with_added_extension(ending), path.with_file_name(format!(".env.{ending}"))]);
    candidates.filter(|template| template != path).filter_map(|template| read_text(&template, 1).ok()).collect()
}
