//! `pattern` as JavaScript reads it, with the lenient syntax of ECMA-262's annex B, which zod's patterns are written in.
//!
//! A pattern does not say which flags it had, so `\p{…}` and `\u{…}` are read as under `u`, and text is matched by code
//! point. It is translated for `fancy-regex`, which unlike JavaScript's engine can give up on runaway backtracking.

use std::fmt::Write;
use std::ops::RangeInclusive;

use fancy_regex::{Regex, RegexBuilder};

use super::budget::TooCostly;

const MAX_BYTES: usize = 64 << 10;
/// Room for `^.{1,10000}$`.
const MAX_COMPILED_BYTES: usize = 32 << 20;

const DIGIT: &str = "0-9";
const WORD: &str = "0-9A-Za-z_";
const SPACE: &str = r"\t-\r \x{a0}\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}";
const LINE_END: &str = r"\n\r\x{2028}\x{2029}";
const ANY: &str = r"\x{0}-\x{10ffff}";

const HIGH_SURROGATES: RangeInclusive<u32> = 0xd800..=0xdbff;
const LOW_SURROGATES: RangeInclusive<u32> = 0xdc00..=0xdfff;

pub struct Pattern {
    pub source: String,
    regex: Regex,
}

/// What a character or an escape stands for.
enum Atom {
    Unit(u32),
    /// In the target's syntax, and valid both inside a class and outside.
    Set(String),
}

impl Pattern {
    pub fn new(source: &str) -> Result<Self, String> {
        if source.len() > MAX_BYTES {
            return Err(format!("a pattern may have {} KiB", MAX_BYTES >> 10));
        }
        let translated = Reader { rest: source }
            .translate()
            .ok_or("the pattern has an open `[`, a reversed range or a last `\\`")?;
        match RegexBuilder::new(&translated).delegate_size_limit(MAX_COMPILED_BYTES).build() {
            Ok(regex) => Ok(Self { source: source.to_owned(), regex }),
            // Its position is one in the translation.
            Err(fancy_regex::Error::ParseError(_, fault)) => Err(format!("not a regular expression: {fault}")),
            Err(error) => Err(format!("the pattern cannot be compiled: {error}")),
        }
    }

    pub fn is_match(&self, text: &str) -> Result<bool, TooCostly> {
        self.regex.is_match(text).map_err(|_| TooCostly)
    }
}

struct Reader<'a> {
    rest: &'a str,
}

impl<'a> Reader<'a> {
    fn translate(mut self) -> Option<String> {
        let mut output = String::new();
        while !self.rest.is_empty() {
            if let Some(same) = self.group_opening().or_else(|| self.repetition()).or_else(|| self.back_reference()) {
                output.push_str(same);
            } else if self.rest.starts_with(['^', '$', '|', '(', ')', '*', '+', '?']) {
                output.push_str(self.take(1));
            } else if self.eat(".") {
                write!(output, "[^{LINE_END}]").ok()?;
            } else if self.eat(r"\b") {
                write!(output, "(?:(?<=[{WORD}])(?![{WORD}])|(?<![{WORD}])(?=[{WORD}]))").ok()?;
            } else if self.eat(r"\B") {
                write!(output, "(?:(?<=[{WORD}])(?=[{WORD}])|(?<![{WORD}])(?![{WORD}]))").ok()?;
            } else if self.eat(r"\A") {
                // Python's anchors, from pydantic. Nobody writes these to mean the letters.
                output.push('^');
            } else if self.eat(r"\Z") || self.eat(r"\z") {
                output.push('$');
            } else if self.eat("[") {
                output.push_str(&self.class()?);
            } else {
                match self.atom()? {
                    Atom::Unit(unit) => output.push_str(&class_of(false, String::new(), &[unit..=unit])),
                    Atom::Set(set) => output.push_str(&set),
                }
            }
        }
        Some(output)
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        taken
    }

    fn eat(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        let char = self.rest.chars().next()?;
        self.take(char.len_utf8());
        Some(char)
    }

    /// `(?:`, `(?<=`, `(?<name>`, `(?i)` and the like.
    fn group_opening(&mut self) -> Option<&'a str> {
        let end = self.rest.strip_prefix("(?")?.find([':', '=', '!', '>', ')'])?;
        Some(self.take("(?".len() + end + 1))
    }

    /// `{2}`, `{2,}` or `{2,5}`. Any other brace is a plain character.
    fn repetition(&mut self) -> Option<&'a str> {
        let inside = self.rest.strip_prefix('{')?;
        let counts = &inside[..inside.find(|char: char| !char.is_ascii_digit() && char != ',')?];
        let is_valid = counts.starts_with(|char: char| char.is_ascii_digit()) && counts.matches(',').count() <= 1;
        (is_valid && inside[counts.len()..].starts_with('}')).then(|| self.take(counts.len() + 2))
    }

    fn back_reference(&mut self) -> Option<&'a str> {
        let length = match self.rest.as_bytes() {
            [b'\\', b'1'..=b'9', more @ ..] => 2 + more.iter().take_while(|byte| byte.is_ascii_digit()).count(),
            [b'\\', b'k', b'<', ..] => self.rest.find('>')? + 1,
            _ => return None,
        };
        Some(self.take(length))
    }

    /// Reads what follows a `[`.
    fn class(&mut self) -> Option<String> {
        let is_negated = self.eat("^");
        let (mut sets, mut ranges) = (String::new(), Vec::new());
        while !self.eat("]") {
            let first = self.atom()?;
            let last = if !self.rest.starts_with("-]") && self.eat("-") { Some(self.atom()?) } else { None };
            let atoms = match (first, last) {
                (Atom::Unit(first), Some(Atom::Unit(last))) => {
                    ranges.push((first <= last).then_some(first..=last)?);
                    continue;
                }
                // Beside a set, as in `[\w-.]`, a hyphen is itself.
                (first, Some(last)) => vec![first, Atom::Unit('-'.into()), last],
                (only, None) => vec![only],
            };
            for atom in atoms {
                match atom {
                    Atom::Unit(unit) => ranges.push(unit..=unit),
                    Atom::Set(set) => sets.push_str(&set),
                }
            }
        }
        Some(class_of(is_negated, sets, &ranges))
    }

    fn atom(&mut self) -> Option<Atom> {
        if !self.eat("\\") {
            return Some(Atom::Unit(self.next()?.into()));
        }
        if let Some(unit) = self.digits(8, 1..=3) {
            return Some(Atom::Unit(unit));
        }
        let letter = self.next()?;
        let set =
            |members: &str| Some(Atom::Set(format!("[{}{members}]", if letter.is_uppercase() { "^" } else { "" })));
        let unit = match letter {
            'd' | 'D' => return set(DIGIT),
            'w' | 'W' => return set(WORD),
            's' | 'S' => return set(SPACE),
            'p' | 'P' if self.rest.starts_with('{') => {
                return set(&format!(r"\p{}", self.take(self.rest.find('}')? + 1)));
            }
            'b' => Some(0x08),
            't' => Some(0x09),
            'n' => Some(0x0a),
            'v' => Some(0x0b),
            'f' => Some(0x0c),
            'r' => Some(0x0d),
            'c' if self.rest.starts_with(|char: char| char.is_ascii_alphabetic()) => Some(u32::from(self.next()?) % 32),
            'x' => self.digits(16, 2..=2),
            'u' => self.code_point(),
            _ => None,
        };
        // Any other escape is the character itself.
        Some(Atom::Unit(unit.unwrap_or(letter.into())))
    }

    /// Reads what follows a `\u`.
    fn code_point(&mut self) -> Option<u32> {
        let mut braced = Reader { rest: self.rest };
        if braced.eat("{")
            && let Some(point) = braced.digits(16, 1..=6).filter(|_| braced.eat("}"))
        {
            self.rest = braced.rest;
            return Some(point);
        }
        let unit = self.digits(16, 4..=4)?;
        let mut pair = Reader { rest: self.rest };
        if HIGH_SURROGATES.contains(&unit)
            && pair.eat(r"\u")
            && let Some(low) = pair.digits(16, 4..=4).filter(|low| LOW_SURROGATES.contains(low))
        {
            self.rest = pair.rest;
            return Some(first_with(unit) + (low - LOW_SURROGATES.start()));
        }
        Some(unit)
    }

    fn digits(&mut self, radix: u32, count: RangeInclusive<usize>) -> Option<u32> {
        let found = self.rest.chars().take(*count.end()).take_while(|char| char.is_digit(radix)).count();
        count.contains(&found).then(|| u32::from_str_radix(self.take(found), radix).ok())?
    }
}

/// The first code point that starts with this high surrogate.
fn first_with(high: u32) -> u32 {
    0x10000 + ((high - HIGH_SURROGATES.start()) << 10)
}

/// Text here has no surrogates. A high one stands for every character that starts with it, and so a low one for nothing.
fn class_of(is_negated: bool, mut members: String, ranges: &[RangeInclusive<u32>]) -> String {
    for range in ranges {
        let within = |first: u32, last: u32| {
            Some((first.max(*range.start()), last.min(*range.end()))).filter(|(first, last)| first <= last)
        };
        let pairs = within(*HIGH_SURROGATES.start(), *HIGH_SURROGATES.end())
            .map(|(first, last)| (first_with(first), first_with(last) + 0x3ff));
        for (first, last) in [within(0, 0xd7ff), within(0xe000, 0x10ffff), pairs].into_iter().flatten() {
            members += &format!(r"\x{{{first:x}}}-\x{{{last:x}}}");
        }
    }
    match (members.is_empty(), is_negated) {
        (false, false) => format!("[{members}]"),
        (false, true) => format!("[^{members}]"),
        (true, true) => format!("[{ANY}]"),
        (true, false) if ranges.is_empty() => format!("[^{ANY}]"),
        (true, false) => format!("(?:[^{ANY}]?)"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(source: &str, matching: &str, other: &str) {
        let pattern = Pattern::new(source).unwrap();
        assert!(pattern.is_match(matching).unwrap() && !pattern.is_match(other).unwrap(), "{source}");
    }

    #[test]
    fn a_hyphen_beside_a_set_is_itself() {
        check(r"^[\w-.]+$", "a-b.c", "a,b");
        check(r"^[+-\d]$", "-", ",");
    }

    #[test]
    fn what_rust_gives_a_meaning_in_a_class_is_plain() {
        check(r"^[[a&&b~~]+$", "[&~a", "c");
    }

    #[test]
    fn stray_braces_and_needless_escapes_are_plain() {
        check(r"^{a}\_\/\<\e]x{,2}y{2}$", "{a}_/<e]x{,2}yy", "a");
    }

    #[test]
    fn digits_words_and_their_boundaries_are_ascii() {
        check(r"^\d\w$", "1a", "١é");
        check(r"\bcat\b", "écat", "scat");
    }

    #[test]
    fn a_dot_stops_at_every_line_end_and_an_empty_negated_class_at_none() {
        check("^.[^]$", "a\n", "\r\n");
        check("a[]|b", "b", "a");
    }

    #[test]
    fn characters_can_be_given_by_number() {
        check(r"^\x41\u0042\u{43}\cJ\0[\b]$", "ABC\n\0\x08", "ABC");
    }

    #[test]
    fn surrogates_stand_for_the_characters_that_they_spell() {
        check(r"^\uD83D\uDE00$", "😀", "😁");
        check(r"^[\uD800-\uDBFF][\uDC00-\uDFFF]$", "😀", "a");
        check(r"^[\u0080-\uFFFF]+$", "é😀", "a");
    }

    #[test]
    fn properties_lookarounds_and_back_references_work() {
        check(r"^[\p{L}\P{ASCII}]\p{Script=Greek}$", "éα", "1α");
        check(r"^(?=.*\d)(?<quote>['x]).*(?<!-)\k<quote>\1$", "'1''", "'1-''");
    }

    #[test]
    fn pythons_anchors_and_groups_work() {
        check(r"(?i)\A(?P<word>ab)\Z", "AB", "AabZ");
    }

    #[test]
    fn a_long_count_compiles() {
        check("^.{1,5000}$", "é", "");
    }

    #[test]
    fn runaway_backtracking_is_given_up() {
        assert!(Pattern::new(r"^(?:(a+)+\1?)+(?=b)").unwrap().is_match(&"a".repeat(60)).is_err());
    }

    #[test]
    fn what_javascript_refuses_is_refused() {
        for source in ["[a", "(a", "[z-a]", "a\\", "*"] {
            assert!(Pattern::new(source).is_err(), "{source}");
        }
    }
}
