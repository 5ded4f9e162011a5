//! Reading a Markdown plan: one slice of it, and the files that it names.

use std::collections::HashSet;
use std::sync::LazyLock;

use memchr::memchr_iter;
use memchr::memmem::Finder;
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::lines::{leading_space, lines, trim};
use crate::text::Text;

/// A place in the repository that a task is expected to change.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct TouchPoint {
    /// The file, relative to the repository.
    pub path: Text,
    /// The line of interest, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<f64>,
}

/// The section whose heading mentions `slice`, or else every block that does.
pub fn slice_excerpt(plan: &[u8], slice: &[u8]) -> Option<Vec<u8>> {
    let finder = Finder::new(slice);
    let mentions = |line: &[u8]| mentions(line, &finder);
    under_heading(plan, mentions).or_else(|| blocks_with(plan, mentions))
}

fn mentions(text: &[u8], slice: &Finder) -> bool {
    let is_boundary = |byte: Option<&u8>| !byte.is_some_and(u8::is_ascii_alphanumeric);
    // One match may overlap the next, which `find_iter` would pass over.
    let mut from = 0;
    while let Some(start) = text.get(from..).and_then(|rest| slice.find(rest)).map(|found| from + found) {
        if is_boundary(text[..start].last()) && is_boundary(text.get(start + slice.needle().len())) {
            return true;
        }
        from = start + 1;
    }
    false
}

fn heading_level(line: &[u8]) -> Option<usize> {
    let level = line.iter().take_while(|&&byte| byte == b'#').count();
    ((1..=6).contains(&level) && leading_space(&line[level..]).is_some()).then_some(level)
}

fn under_heading(plan: &[u8], mentions: impl Fn(&[u8]) -> bool) -> Option<Vec<u8>> {
    let mut lines = lines(plan);
    let (heading, level) = lines.find_map(|line| Some((line, heading_level(line).filter(|_| mentions(line))?)))?;
    let body = lines.take_while(|line| heading_level(line).is_none_or(|other| other > level));
    let section: Vec<&[u8]> = [heading].into_iter().chain(body).collect();
    Some(trim(&section.join(&b'\n')).to_vec())
}

fn blocks_with(plan: &[u8], mentions: impl Fn(&[u8]) -> bool) -> Option<Vec<u8>> {
    let stands_alone = |line: &[u8]| line.starts_with(b"|");
    let lines: Vec<&[u8]> = lines(plan).collect();
    let blocks: Vec<Vec<u8>> = lines
        .split(|line| trim(line).is_empty())
        .flat_map(|paragraph| paragraph.chunk_by(|above, below| !stands_alone(above) && !stands_alone(below)))
        .filter(|block| block.iter().any(|line| mentions(line)))
        .map(|block| block.join(&b'\n'))
        .collect();
    (!blocks.is_empty()).then(|| blocks.join(&b"\n\n"[..]))
}

static LEADING_PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)^(?:[\w@.-]+/)+[\w@.-]+\.[A-Za-z][A-Za-z0-9]*").expect("the pattern is valid"));

/// The first mention of each path that starts a backtick span, leaving out paths that climb with `..`.
pub fn touch_points(text: &[u8]) -> impl Iterator<Item = TouchPoint> {
    let mut seen = HashSet::new();
    path_spans(text)
        .filter(move |&(path, _)| path.split(|&byte| byte == b'/').all(|part| part != b"..") && seen.insert(path))
        .map(|(path, rest)| TouchPoint { path: Text::from_wtf8(path), line: line_number(rest) })
}

/// Each span's path, and the rest of the span. Any backtick may open one, so a stray backtick hides no later path.
fn path_spans(text: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let mut ticks = memchr_iter(b'`', text).peekable();
    std::iter::from_fn(move || {
        loop {
            let span = &text[ticks.next()? + 1..*ticks.peek()?];
            if let Some(path) = LEADING_PATH.find(span) {
                ticks.next();
                return Some(span.split_at(path.end()));
            }
        }
    })
}

fn line_number(after_path: &[u8]) -> Option<f64> {
    let digits = after_path.strip_prefix(b":")?.split(|byte| !byte.is_ascii_digit()).next()?;
    str::from_utf8(digits).ok()?.parse().ok().filter(|line: &f64| line.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excerpt(plan: &str, slice: &str) -> Option<String> {
        slice_excerpt(plan.as_bytes(), slice.as_bytes()).map(|bytes| String::from_utf8(bytes).unwrap())
    }

    #[test]
    fn a_section_ends_at_the_next_heading_of_its_level_whatever_the_line_ends() {
        for end in ["\n", "\r\n", "\r"] {
            let plan = ["# Plan", "## S1", "one", "### Detail", "## S2", "two"].join(end);
            assert_eq!(excerpt(&plan, "S1").unwrap(), "## S1\none\n### Detail");
        }
    }

    #[test]
    fn a_slice_is_not_the_start_of_a_longer_name() {
        assert_eq!(excerpt("## S10\nten", "S1"), None);
    }

    #[test]
    fn without_a_heading_each_table_row_stands_alone() {
        assert_eq!(
            excerpt("| S1 | a |\n| S2 | b |\n\nAfter S1,\nship.", "S1").unwrap(),
            "| S1 | a |\n\nAfter S1,\nship."
        );
    }

    #[test]
    fn a_touch_point_is_listed_once_and_never_climbs() {
        let found: Vec<_> =
            touch_points(b"`a/b.svelte:7` `../c/d.ts` `a/b.svelte`").map(|it| (it.path, it.line)).collect();
        assert_eq!(found, [("a/b.svelte".into(), Some(7.0))]);
    }
}
