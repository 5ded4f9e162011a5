//! Splits a command's arguments into flags and operands, as `getopt` does.
//!
//! A specification lists flags between spaces. `-abc` are three short ones and `--all` a long one. A closing `=` means
//! that they take a value, `==` two, and `?` that they may have one attached. `-#` admits a count such as `-20`.

use super::arg::Arg;

pub type Spec<'a> = &'a [&'static str];

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Nothing,
    Value,
    TwoValues,
    AttachedValue,
}

pub struct Flag {
    /// `-a` or `--all`.
    pub name: String,
    pub value: Option<Arg>,
    pub is_listed: bool,
}

#[derive(Default)]
pub struct ParsedArgs<'a> {
    pub flags: Vec<Flag>,
    pub operands: Vec<&'a Arg>,
    /// Everything from the first operand on. Programs that do not reorder their arguments take all of it as operands.
    pub tail: &'a [Arg],
}

impl<'a> ParsedArgs<'a> {
    pub fn new(args: &'a [Arg], spec: Spec) -> Self {
        Self::read(args, spec, false)
    }

    /// Stops at the first operand, as a program that runs another does.
    pub fn leading(args: &'a [Arg], spec: Spec) -> Self {
        Self::read(args, spec, true)
    }

    fn read(args: &'a [Arg], spec: Spec, stops: bool) -> Self {
        let mut parsed = Self::default();
        let mut rest = args.iter();
        let mut flags_ended = false;
        while let Some(arg) = rest.next() {
            if flags_ended || !arg.text.starts_with('-') || arg.text == "-" {
                if parsed.operands.is_empty() {
                    parsed.tail = &args[args.len() - rest.len() - 1..];
                }
                parsed.operands.push(arg);
                if stops {
                    break;
                }
            } else if arg.text == "--" {
                flags_ended = true;
            } else if arg.text.starts_with("--") {
                parsed.read_long(arg, spec, &mut rest);
            } else {
                parsed.read_short(arg, spec, &mut rest);
            }
        }
        parsed
    }

    fn read_long(&mut self, arg: &Arg, spec: Spec, rest: &mut impl Iterator<Item = &'a Arg>) {
        let (name, attached) = arg.as_assignment().map_or((&*arg.text, None), |(name, value)| (name, Some(value)));
        let exact = entries(spec).find(|(listed, _)| *listed == name);
        // Programs take any unambiguous start of a long flag.
        let meant = exact.or_else(|| entries(spec).find(|(listed, _)| listed.starts_with(name)));
        let (name, takes) = meant.unwrap_or((name, Takes::Nothing));
        let is_listed = exact.is_some() && (attached.is_none() || matches!(takes, Takes::Value | Takes::AttachedValue));
        if takes == Takes::TwoValues {
            let flag = |value: &Arg| Flag { name: name.to_owned(), value: Some(value.clone()), is_listed };
            return self.flags.extend(rest.take(2).map(flag));
        }
        let value = attached.or_else(|| (takes == Takes::Value).then(|| rest.next().cloned()).flatten());
        self.flags.push(Flag { name: name.to_owned(), value, is_listed });
    }

    fn read_short(&mut self, cluster: &Arg, spec: Spec, rest: &mut impl Iterator<Item = &'a Arg>) {
        for (at, letter) in cluster.text.char_indices().skip(1) {
            let is_it = |listed: &str| listed[1..].contains(letter) || (letter.is_ascii_digit() && listed == "-#");
            let takes =
                entries(spec).find(|(listed, _)| !listed.starts_with("--") && is_it(listed)).map(|entry| entry.1);
            let attached = || Some(cluster.after(at + letter.len_utf8())).filter(|value| !value.text.is_empty());
            let value = match takes {
                Some(Takes::Value) => attached().or_else(|| rest.next().cloned()),
                Some(Takes::AttachedValue) => attached(),
                _ => None,
            };
            let ends_cluster = value.is_some();
            self.flags.push(Flag { name: format!("-{letter}"), value, is_listed: takes.is_some() });
            if ends_cluster {
                break;
            }
        }
    }

    /// Whether any of `names`, given between spaces, is present.
    pub fn has(&self, names: &str) -> bool {
        self.flags.iter().any(|flag| is_among(&flag.name, names))
    }

    pub fn values(&self, names: &'static str) -> impl Iterator<Item = &Arg> {
        self.flags.iter().filter(move |flag| is_among(&flag.name, names)).filter_map(|flag| flag.value.as_ref())
    }

    pub fn unlisted(&self) -> Option<&str> {
        self.flags.iter().find(|flag| !flag.is_listed).map(|flag| flag.name.as_str())
    }
}

fn entries(spec: Spec<'_>) -> impl Iterator<Item = (&'static str, Takes)> {
    spec.iter().flat_map(|list| list.split_ascii_whitespace()).map(|entry| match entry.split_at(entry.len() - 1) {
        (name, "=") => name.strip_suffix('=').map_or((name, Takes::Value), |name| (name, Takes::TwoValues)),
        (name, "?") => (name, Takes::AttachedValue),
        _ => (entry, Takes::Nothing),
    })
}

/// The rule tables keep lists of words as one string.
pub fn is_among(word: &str, list: &str) -> bool {
    // Most words are in no list, which a search for the text finds out much sooner than splitting does.
    list.contains(word) && list.split_ascii_whitespace().any(|listed| listed == word)
}

/// Whether `program` with the arguments `rest` starts with `words`, an entry of `allowCommands`.
pub fn is_called(words: &[String], program: &str, rest: &[Arg]) -> bool {
    words[0] == program && words[1..].iter().eq(rest.iter().take(words.len() - 1).map(|arg| &arg.text))
}
