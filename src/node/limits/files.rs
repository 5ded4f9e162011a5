//! Reads the limits file and the grants file.

use std::borrow::Cow;
use std::io;
use std::path::Path;

use serde_json::json;

use super::calls::parse_block;
use super::tape::{JsonDocument, JsonFault, MAX_CELLS, UnknownKeys};
use crate::error::{Class, Error, Result};
use crate::limits::parse::{GrantsFile, ParsedLimits, WrittenGrants, parse_grants};
use crate::limits::value::Str;

const MAX_FILE_MIB: u64 = 16;

/// `key` is the top-level property that holds the block, unless the whole file does.
pub fn load_limits(path: &Str, key: Option<&Str>) -> Result<ParsedLimits> {
    let bytes = read(path).map_err(|error| unreadable(path, &error))?;
    let text = decode(&bytes);
    let document = parse_json(path, &text)?;
    let tape = document.tape();
    let block = match key {
        None => tape.root(),
        Some(key) => tape
            .root()
            .property(key.as_bytes())
            .ok_or_else(|| Class::LimitsBlockMissingError.error(format!("{} has no {key} block", path.as_prose())))?,
    };
    let mut parsed = parse_block(block)?;
    if !document.repeated_keys.is_empty() {
        parsed.repeated_keys = Some(document.repeated_keys.iter().map(|key| key.as_str().into()).collect());
    }
    Ok(parsed)
}

/// A missing grants file is an empty one. Any other failure would lose `asked`, and the owner would be asked again.
/// That includes a path below a file, where no grant could ever be saved.
pub fn read_grants(path: &Str) -> Result<GrantsFile> {
    let bytes = match read(path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(parse_grants(WrittenGrants::default())),
        Err(error) => return Err(unreadable(path, &error)),
    };
    match parse_json(path, &decode(&bytes))?.tape().root().read(UnknownKeys::IgnoredAtTop) {
        Ok(written) => Ok(parse_grants(written)),
        Err(fault) => Err(Class::LimitsConfigError.error(format!("{} refused: {fault}", path.as_prose()))),
    }
}

fn read(path: &Str) -> io::Result<Vec<u8>> {
    crate::fs::read_capped(Path::new(&*path.lossy()), MAX_FILE_MIB)
}

/// As `fs::read_text` decodes, without its copy of the file.
fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

fn parse_json<'a>(path: &Str, text: &'a str) -> Result<JsonDocument<'a>> {
    JsonDocument::parse(text).map_err(|fault| match fault {
        JsonFault::Syntax(why) => Class::LimitsConfigError
            .error(format!("{} is not JSON: {why}", path.as_prose()))
            .with("cause", json!({ "name": "SyntaxError", "message": why })),
        JsonFault::TooManyValues => {
            unreadable(path, &io::Error::other(format!("it holds more than {} values", MAX_CELLS / 2)))
        }
    })
}

/// The cause's `errno` is negative, as Node has it. Node also knows its `code`, which js/limits/files.ts adds.
fn unreadable(path: &Str, error: &io::Error) -> Error {
    let path = path.as_prose();
    let mut cause = json!({ "message": error.to_string(), "path": path });
    if let Some(errno) = error.raw_os_error() {
        cause["errno"] = json!(-errno);
    }
    Class::LimitsConfigError.error(format!("cannot read {path}: {error}")).with("cause", cause)
}
