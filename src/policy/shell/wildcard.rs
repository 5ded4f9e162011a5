//! The files that a shell pattern matches. Where locales or versions of Bash differ, it matches more rather than fewer.

use std::ffi::OsString;
use std::ops::Range;
use std::path::Path;
use std::{fs, io};

use super::budget::WorkBudget;
use super::syntax::Trim;
use crate::policy::access::look_failed;
use crate::policy::globs::{self, unescape};
use crate::policy::{Judged, paths};

enum Token {
    Exactly(char),
    One,
    Among { members: String, negated: bool },
    Any,
}

pub fn has_wildcard(pattern: &str) -> bool {
    let last_bracket = pattern.rfind(']').unwrap_or(0);
    globs::unquoted(pattern)
        .any(|(at, character)| matches!(character, '*' | '?') || (character == '[' && at < last_bracket))
}

/// The existing paths that `pattern` matches from `folder`, as the shell would spell them.
pub fn matches(pattern: &str, folder: &Path, budget: &WorkBudget) -> Judged<Vec<String>> {
    if !has_wildcard(pattern) {
        return Ok(Vec::new());
    }
    let mut found = vec![String::new()];
    for (index, name) in pattern.split('/').enumerate() {
        budget.spend(found.len())?;
        if index > 0 {
            found.iter_mut().for_each(|path| path.push('/'));
        }
        if !has_wildcard(name) {
            found.iter_mut().for_each(|path| path.push_str(&unescape(name)));
            continue;
        }
        let tokens = tokens(name);
        for parent in std::mem::take(&mut found) {
            let failed = |error: io::Error| look_failed(if parent.is_empty() { "." } else { &parent }, &error);
            let entries = match fs::read_dir(folder.join(&parent)) {
                Err(error) if paths::is_nothing_there(&error) => continue,
                entries => entries.map_err(failed)?,
            };
            // Before 5.2, Bash lets a pattern match these two.
            let dots = [".", ".."].map(|name| Ok(OsString::from(name)));
            for name in entries.map(|entry| entry.map(|entry| entry.file_name())).chain(dots) {
                let name = name.map_err(failed)?;
                budget.spend(1 + tokens.len() / 64)?;
                if is_match(&tokens, &name.to_string_lossy()) {
                    let name = name.to_str().ok_or("A wildcard matches a name that is not UTF-8. Name the files.")?;
                    found.push(format!("{parent}{name}"));
                }
            }
        }
    }
    // Should Bash match nothing, it passes the pattern itself.
    found.push(unescape(pattern));
    found.retain(|path| paths::may_exist(&folder.join(path)));
    found.sort_unstable();
    found.dedup();
    Ok(found)
}

fn tokens(pattern: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        tokens.push(match character {
            '*' => Token::Any,
            '?' => Token::One,
            '\\' => Token::Exactly(characters.next().unwrap_or('\\')),
            '[' => {
                let rest = characters.as_str();
                let inside = rest.strip_prefix(['!', '^']).unwrap_or(rest);
                match inside.split_once(']') {
                    Some((members, after)) if !members.is_empty() && !members.contains(['[', '\\']) => {
                        characters = after.chars();
                        // What a range holds depends on the locale.
                        let negated = inside.len() < rest.len();
                        if members.contains('-') {
                            Token::One
                        } else {
                            Token::Among { members: members.into(), negated }
                        }
                    }
                    _ => {
                        characters = "".chars();
                        Token::Any
                    }
                }
            }
            other => Token::Exactly(other),
        });
    }
    tokens
}

fn is_match(tokens: &[Token], name: &str) -> bool {
    (!name.starts_with('.') || matches!(tokens.first(), Some(Token::Exactly('.')))) && covers(tokens, name)
}

/// What is left of `value` without the start or end that `trim` describes.
pub fn trimmed(value: &str, trim: &Trim) -> Range<usize> {
    let tokens = tokens(&trim.pattern);
    let cuts = value.char_indices().map(|(at, _)| at).chain([value.len()]);
    let mut kept = cuts.filter_map(|at| match trim.from_end {
        true => covers(&tokens, &value[at..]).then_some(0..at),
        false => covers(&tokens, &value[..at]).then_some(at..value.len()),
    });
    if trim.longest == trim.from_end { kept.next() } else { kept.next_back() }.unwrap_or(0..value.len())
}

fn covers(tokens: &[Token], name: &str) -> bool {
    // In the C locale `?` is one byte, so outside ASCII it may stand for any part of a name.
    let is_ascii = name.is_ascii();
    let name: Vec<char> = name.chars().collect();
    let (mut token, mut at, mut retry) = (0, 0, None);
    while at < name.len() || token < tokens.len() {
        let next = name.get(at);
        let fits = match tokens.get(token) {
            Some(Token::Exactly(character)) => next == Some(character),
            Some(Token::One) if is_ascii => next.is_some(),
            Some(Token::Among { members, negated }) if is_ascii => {
                next.is_some_and(|&c| members.contains(c) != *negated)
            }
            Some(_) => {
                token += 1;
                retry = Some((token, at + 1));
                continue;
            }
            None => false,
        };
        (token, at) = match retry {
            _ if fits => (token + 1, at + 1),
            Some((after_any, from)) if from <= name.len() => {
                retry = Some((after_any, from + 1));
                (after_any, from)
            }
            _ => return false,
        };
    }
    true
}
