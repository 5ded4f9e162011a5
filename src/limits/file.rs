//! The limits file and the grants file.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::parse::{IgnoredEntry, ParsedLimits, parse, sort_list};
use super::shape::Grant;
use super::tape::{JsonTape, MAX_CELLS, Node, UnknownKeys};
use super::value::{Entry, Str};
use crate::error::{Class, Error, Result};

const MAX_FILE_MIB: u64 = 16;
const MAX_FILE_BYTES: u64 = MAX_FILE_MIB << 20;

#[derive(Deserialize)]
struct Request {
    path: Str,
    /// The top-level property that holds the block, unless the whole file does.
    key: Option<Str>,
}

pub fn load_limits(request: Node) -> Result<ParsedLimits> {
    let Request { path, key } = request.read(UnknownKeys::Ignored)?;
    let document = read_json(&path, read_text(&path))?;
    let tape = document.tape();
    let Some(key) = key else { return parse(tape.root()) };
    let missing = || Class::LimitsBlockMissingError.error(format!("{path} has no {key} block"));
    parse(tape.root().property(key.as_bytes()).ok_or_else(missing)?)
}

/// A missing grants file is an empty one. Any other failure would lose `asked`, and the owner would be asked again.
pub fn read_grants(request: Node) -> Result<GrantsFile> {
    let Request { path, .. } = request.read(UnknownKeys::Ignored)?;
    let written: WrittenGrants = match read_text(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => WrittenGrants::default(),
        text => (read_json(&path, text)?.tape().root().read(UnknownKeys::IgnoredAtTop))
            .map_err(|fault| Class::LimitsConfigError.error(format!("{path} refused: {fault}")))?,
    };
    let (grants, ignored) = sort_list(written.grants.unwrap_or_default());
    Ok(GrantsFile { grants, asked: written.asked.unwrap_or_default(), ignored })
}

fn read_json(path: &Str, text: io::Result<String>) -> Result<JsonTape> {
    let text = text.map_err(|error| unreadable(path, &error))?;
    if let Err(error) = serde_json::from_str::<IgnoredAny>(&text) {
        let fault = syntax_fault(&text, &error);
        let refusal = Class::LimitsConfigError.error(format!("{path} is not JSON: {fault}"));
        return Err(refusal.with("cause", json!({ "name": "SyntaxError", "message": fault })));
    }
    let too_many = || io::Error::other(format!("it holds more than {} values", MAX_CELLS / 2));
    JsonTape::of_valid(text).ok_or_else(|| unreadable(path, &too_many()))
}

/// The cause's `errno` is negative, as Node has it. Node also knows its `code`, which js/limits/files.ts adds.
fn unreadable(path: &Str, error: &io::Error) -> Error {
    let mut cause = json!({ "message": error.to_string(), "path": path.to_string() });
    if let Some(errno) = error.raw_os_error() {
        cause["errno"] = json!(-errno);
    }
    Class::LimitsConfigError.error(format!("cannot read {path}: {error}")).with("cause", cause)
}

/// A file's text, without a leading byte-order mark.
fn read_text(path: &Str) -> io::Result<String> {
    // Opening a named pipe would otherwise block the event loop until a writer came.
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path.to_string())?;
    let metadata = file.metadata()?;
    if !metadata.is_file() && !metadata.is_dir() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    if metadata.len() <= MAX_FILE_BYTES {
        bytes.reserve(metadata.len() as usize + 1);
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    }
    if metadata.len().max(bytes.len() as u64) > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is larger than {MAX_FILE_MIB} MiB")));
    }
    let mut text = String::from_utf8(bytes).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into());
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}

/// Where and why `text` is not JSON. It quotes nothing, since the file may also hold secrets.
fn syntax_fault(text: &str, error: &serde_json::Error) -> String {
    if text.trim().is_empty() {
        return "the file is empty".into();
    }
    if text.chars().take(4).any(|character| character == '\0') {
        return "it seems to be UTF-16; save it as UTF-8".into();
    }
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);

    // serde_json counts bytes, from 1, and places a line break at column 0 of the line after it.
    let line_start: usize = text.split_inclusive('\n').take(error.line() - 1).map(str::len).sum();
    let offset = if error.is_eof() { text.len() } else { (line_start + error.column()).saturating_sub(1) };
    let (before, after) = text.split_at(text.floor_char_boundary(offset));
    let line = before.matches('\n').count() + 1;
    let column = before.chars().rev().take_while(|&character| character != '\n').count() + 1;
    let cause = match after.chars().next() {
        None => "the file ends too soon".into(),
        Some('}' | ']') if before.trim_end().ends_with(',') => "JSON allows no comma after the last item".into(),
        Some('/' | '#') => "JSON allows no comments".into(),
        Some('\'' | '‘' | '’' | '“' | '”') => "JSON needs straight double quotes".into(),
        Some('`') => "JSON allows no Markdown fence".into(),
        Some(_) if after.starts_with("NaN") || after.starts_with("Infinity") => "JSON has no NaN or Infinity".into(),
        Some(found) if !found.is_ascii() => format!("{cause}, found U+{:04X}", u32::from(found)),
        Some(_) => cause.to_owned(),
    };
    format!("line {line}, column {column}: {cause}")
}

#[derive(Default, Deserialize)]
struct WrittenGrants {
    grants: Option<Vec<Entry<Grant>>>,
    asked: Option<Vec<Str>>,
}

/// What a grants file holds.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct GrantsFile {
    /// The valid grants in order, expired ones too.
    pub grants: Vec<Grant>,
    /// The `liftKey` of each window that the owner has been asked about.
    pub asked: Vec<Str>,
    /// The invalid grants.
    pub ignored: Vec<IgnoredEntry>,
}
