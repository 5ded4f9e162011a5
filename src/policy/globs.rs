//! Glob patterns: compiling a caller's, and reading a model's.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};

use super::{paths, quote};

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

const MAX_ALTERNATIVES: usize = 256;
const MAX_BRACED_CHARACTERS: usize = 4096;
const MAX_PATTERN_BYTES: usize = 4096;
const REMEMBERED_SETS: usize = 64;

/// Compiling costs many times more than judging, and `judgeToolCall` brings the same patterns to every call.
pub fn compile(patterns: Vec<String>) -> Result<Arc<GlobSet>, String> {
    static COMPILED: LazyLock<Mutex<HashMap<Vec<String>, Arc<GlobSet>>>> = LazyLock::new(Mutex::default);
    let remembered = || COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(set) = remembered().get(&patterns) {
        return Ok(Arc::clone(set));
    }
    let mut builder = GlobSetBuilder::new();
    for pattern in &patterns {
        builder.add(glob(pattern).map_err(|error| format!("{} is not a glob: {}", quote(pattern), error.kind()))?);
    }
    let set = Arc::new(builder.build().map_err(|_| "the patterns are too large")?);
    let mut remembered = remembered();
    if remembered.len() == REMEMBERED_SETS {
        remembered.clear();
    }
    remembered.insert(patterns, Arc::clone(&set));
    Ok(set)
}

fn glob(pattern: &str) -> Result<Glob, globset::Error> {
    GlobBuilder::new(pattern).literal_separator(true).build()
}

/// The globs that a caller's `pattern` stands for, with no `{a,b}` lists left.
///
/// Web frameworks name folders `[tenant]` and `[...slug]`, so brackets always match themselves. They are a class of
/// characters as well, unless `cwd` has a file or folder of that very name.
pub fn readings(pattern: &str, cwd: &Path) -> Result<Vec<String>, String> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(format!("{} is longer than {MAX_PATTERN_BYTES} bytes", quote(pattern)));
    }
    if !pattern.contains(['{', '[']) {
        return Ok(vec![pattern.to_owned()]);
    }
    let too_many = || format!("{} has more than {MAX_ALTERNATIVES} alternatives", quote(pattern));
    let mut all = Vec::new();
    for alternative in alternatives(pattern).ok_or_else(too_many)? {
        let mut starts = vec![String::new()];
        for name in alternative.split_inclusive('/') {
            let literal = with_literal_brackets(name);
            let exists = |start: &str| match cwd.join(unescape(&[start, name].concat())).symlink_metadata() {
                Ok(_) => Ok(true),
                Err(error) if paths::is_nothing_there(&error) => Ok(false),
                Err(error) => Err(format!("{} could not be checked: {error}", quote(pattern))),
            };
            for start in std::mem::take(&mut starts) {
                if literal != name && glob(name).is_ok() && !exists(&start)? {
                    starts.push([&start, name].concat());
                }
                starts.push(start + &literal);
            }
            if all.len() + starts.len() > MAX_ALTERNATIVES {
                return Err(too_many());
            }
        }
        all.append(&mut starts);
    }
    Ok(all)
}

/// A bracket that is never closed is left alone, to be reported as a mistake.
fn with_literal_brackets(name: &str) -> String {
    let brackets: Vec<_> = unquoted(name).filter(|(_, character)| "[]".contains(*character)).collect();
    let mut literal = name.to_owned();
    if matches!(brackets[..], [(_, '['), .., (_, ']')]) {
        brackets.iter().rev().for_each(|&(at, _)| literal.insert(at, '\\'));
    }
    literal
}

/// A glob that matches only `text`.
pub fn escape(text: &str) -> String {
    let mut glob = String::with_capacity(text.len());
    for character in text.chars() {
        if "*?[]{}\\".contains(character) {
            glob.push('\\');
        }
        glob.push(character);
    }
    glob
}

/// `pattern` without the backslashes that quote its characters.
pub fn unescape(pattern: &str) -> String {
    let mut characters = pattern.chars();
    let mut text = String::with_capacity(pattern.len());
    while let Some(character) = characters.next() {
        text.extend(if character == '\\' { characters.next() } else { Some(character) });
    }
    text
}

pub fn has_wildcard(pattern: &str) -> bool {
    !split_fixed(pattern).1.is_empty()
}

/// The folders of `pattern` before its first wildcard, and the rest.
pub fn split_fixed(pattern: &str) -> (&str, &str) {
    match unquoted(pattern).find(|(_, character)| WILDCARDS.contains(character)) {
        Some((wildcard, _)) => pattern.split_at(pattern[..wildcard].rfind('/').map_or(0, |slash| slash + 1)),
        None => (pattern, ""),
    }
}

/// The characters of `pattern` that no backslash quotes, with their offsets.
pub fn unquoted(pattern: &str) -> impl Iterator<Item = (usize, char)> {
    let mut quoted = false;
    pattern.char_indices().filter(move |&(_, character)| {
        let was_quoted = quoted;
        quoted = !quoted && character == '\\';
        !was_quoted && !quoted
    })
}

/// Every text that `{a,b}` lists in `pattern` stand for, in order. `None` if there are too many.
pub fn alternatives(pattern: &str) -> Option<Vec<String>> {
    if !pattern.contains('{') {
        return Some(vec![pattern.to_owned()]);
    }
    if pattern.len() > MAX_PATTERN_BYTES {
        return None;
    }
    let mut bare = unquoted(pattern).peekable();
    let marked = pattern.char_indices().map(|each| (each.1, bare.next_if_eq(&each).is_some())).collect();
    let lists = expand_lists(marked, |&(character, is_bare)| is_bare.then_some(character))?;
    Some(lists.into_iter().map(|list| list.into_iter().map(|(character, _)| character).collect()).collect())
}

/// As [`alternatives`], for characters of any type. `bare` gives the character, unless it is quoted.
pub fn expand_lists<T: Copy>(pattern: Vec<T>, bare: impl Fn(&T) -> Option<char>) -> Option<Vec<Vec<T>>> {
    let mut done = Vec::new();
    let mut pending = vec![pattern];
    while let Some(text) = pending.pop() {
        let Some(marks) = first_list(text.iter().map(&bare)) else {
            done.push(text);
            continue;
        };
        if text.len() > MAX_BRACED_CHARACTERS || done.len() + pending.len() + marks.len() > MAX_ALTERNATIVES {
            return None;
        }
        let (before, after) = (&text[..marks[0]], &text[marks[marks.len() - 1] + 1..]);
        pending.extend(marks.windows(2).rev().map(|pair| [before, &text[pair[0] + 1..pair[1]], after].concat()));
    }
    Some(done)
}

/// The positions of the braces and commas of the list that opens first.
fn first_list(characters: impl Iterator<Item = Option<char>>) -> Option<Vec<usize>> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    let mut first: Option<Vec<usize>> = None;
    for (position, character) in characters.enumerate() {
        match (character, open.last_mut()) {
            (Some('{'), _) => open.push(vec![position]),
            (Some(','), Some(marks)) => marks.push(position),
            (Some('}'), Some(marks)) => {
                marks.push(position);
                let earlier = |marks: &Vec<usize>| first.as_ref().is_none_or(|first| marks[0] < first[0]);
                first = open.pop().filter(|marks| marks.len() > 2 && earlier(marks)).or(first);
            }
            _ => {}
        }
    }
    first
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_expand_in_the_shells_order() {
        assert_eq!(alternatives("a{b,c{d,}}{1,2}").unwrap(), ["ab1", "ab2", "acd1", "acd2", "ac1", "ac2"]);
        assert_eq!(alternatives(r"{a}\{b,c}{d\,e}").unwrap(), [r"{a}\{b,c}{d\,e}"]);
        assert_eq!(alternatives(&"{a,b}".repeat(40)), None);
    }
}
