//! An argument of a command, parts of which may be known only once the script runs.

use std::ops::Range;

use crate::policy::quote;

/// What Bash passes for `<(…)`.
pub const PIPE_PATH: &str = "/dev/fd/63";

/// How a gap is shown. It has no meaning of its own: `Arg::gaps` alone says what is unknown.
const ELLIPSIS: char = '…';

/// What fills a gap in an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unknown {
    /// Anything, or nothing: a variable that the script did not set, say.
    Text,
    /// What a command prints.
    Output,
    /// A path that `find`, `xargs` or `read` supplies, taken to lie under the folder that comes before it.
    FoundFile,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Arg {
    pub text: String,
    /// By their offsets in `text`, in order.
    gaps: Vec<(usize, Unknown)>,
    /// The wildcard pattern that this file name matched.
    pub pattern: Option<String>,
}

/// An argument, cut at its first gap.
pub struct Gap<'a> {
    pub before: &'a str,
    pub kind: Unknown,
    pub after: &'a str,
}

impl Arg {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn matched(text: String, pattern: &str) -> Self {
        Self { pattern: Some(pattern.to_owned()), ..Self::new(text) }
    }

    pub fn unknown(kind: Unknown) -> Self {
        let mut arg = Self::default();
        arg.push_gap(kind);
        arg
    }

    /// `args` as one text, with `separator` between them.
    pub fn join<'a>(args: impl IntoIterator<Item = &'a Self>, separator: &str) -> Self {
        let mut joined = Self::default();
        for (index, arg) in args.into_iter().enumerate() {
            joined.text.push_str(if index == 0 { "" } else { separator });
            joined.gaps.extend(arg.gaps.iter().map(|&(at, kind)| (joined.text.len() + at, kind)));
            joined.text.push_str(&arg.text);
        }
        joined
    }

    pub fn push_gap(&mut self, kind: Unknown) {
        self.gaps.push((self.text.len(), kind));
        self.text.push(ELLIPSIS);
    }

    /// The text, if all of it is known.
    pub fn known(&self) -> Option<&str> {
        self.gaps.is_empty().then_some(&self.text)
    }

    pub fn first_gap(&self) -> Option<Gap<'_>> {
        let &(at, kind) = self.gaps.first()?;
        Some(Gap { before: &self.text[..at], kind, after: &self.text[at + ELLIPSIS.len_utf8()..] })
    }

    pub fn gap_at(&self, offset: usize) -> Option<Unknown> {
        self.gaps.binary_search_by_key(&offset, |&(at, _)| at).ok().map(|index| self.gaps[index].1)
    }

    /// Whether it has a gap that could hold a flag or a script, and not only a path.
    pub fn may_be_anything(&self) -> bool {
        self.gaps.iter().any(|&(_, kind)| kind != Unknown::FoundFile)
    }

    /// Whether it is one such gap and no more.
    pub fn is_wholly_unknown(&self) -> bool {
        self.may_be_anything() && self.text.len() == ELLIPSIS.len_utf8()
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        let first = self.gaps.partition_point(|&(at, _)| at < range.start);
        let inside = self.gaps[first..].iter().take_while(|(at, _)| *at < range.end);
        Self { gaps: inside.map(|&(at, kind)| (at - range.start, kind)).collect(), ..Self::new(&self.text[range]) }
    }

    pub fn after(&self, offset: usize) -> Self {
        self.slice(offset..self.text.len())
    }

    pub fn strip_prefix(&self, prefix: &str) -> Option<Self> {
        self.text.starts_with(prefix).then(|| self.after(prefix.len()))
    }

    /// The two sides of `name=value`.
    pub fn as_assignment(&self) -> Option<(&str, Self)> {
        let (name, _) = self.text.split_once('=')?;
        Some((name, self.after(name.len() + 1)))
    }

    /// The last name of a path.
    pub fn file_name(&self) -> Self {
        let path = self.text.trim_end_matches('/');
        self.slice(path.rfind('/').map_or(0, |slash| slash + 1)..path.len())
    }

    pub fn replace(&self, marker: &str, with: &Self) -> Self {
        if marker.is_empty() || !self.text.contains(marker) {
            return self.clone();
        }
        let (mut pieces, mut start) = (Vec::new(), 0);
        for (at, _) in self.text.match_indices(marker) {
            pieces.extend([self.slice(start..at), with.clone()]);
            start = at + marker.len();
        }
        pieces.push(self.after(start));
        Self::join(&pieces, "")
    }
}

/// A command as a reason names it.
pub fn shown(args: &[Arg]) -> String {
    quote(&Arg::join(args.iter().take(4), " ").text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_gap(before: &str, after: &str) -> Arg {
        Arg::join([&Arg::new(before), &Arg::unknown(Unknown::Text), &Arg::new(after)], "")
    }

    #[test]
    fn no_character_makes_text_unknown() {
        assert!(Arg::new("a…\0\u{1}\u{2}").known().is_some());
    }

    #[test]
    fn a_gap_stays_with_the_part_that_holds_it() {
        assert_eq!(with_gap("name=a", "b").as_assignment(), Some(("name", with_gap("a", "b"))));
        assert_eq!(with_gap("", "/bin/tool").file_name().known(), Some("tool"));
        assert_eq!(with_gap("bin/", "/").file_name().known(), None);
    }

    #[test]
    fn a_marker_is_replaced_by_a_gap() {
        assert_eq!(Arg::new("a/{}.js").replace("{}", &Arg::unknown(Unknown::Text)), with_gap("a/", ".js"));
    }
}
