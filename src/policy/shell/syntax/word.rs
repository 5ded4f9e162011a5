//! A word, as its quoted and unquoted text and the expansions in it.

use super::Script;

#[derive(Default)]
pub struct Word(pub Vec<Part>);

pub enum Part {
    /// Text outside quotes, in which braces, `~` and wildcards expand.
    Bare(String),
    /// Text in quotes or after a backslash. It may be empty.
    Quoted(String),
    Variable {
        name: String,
        quoted: bool,
        modifier: Option<Modifier>,
    },
    /// What `$(…)` prints. It is on one line, so all versions of Bash agree on where it ends.
    Output {
        script: Script,
        quoted: bool,
    },
    /// Any other value that only running can tell, and the scripts that would run.
    Computed(Vec<Script>),
    /// `<(…)` on one line.
    PipeFrom(Script),
    /// `>(…)`.
    PipeTo(Script),
}

impl Part {
    /// The scripts that run when it expands.
    pub fn scripts(&self) -> &[Script] {
        match self {
            Self::Bare(_) | Self::Quoted(_) | Self::Variable { .. } => &[],
            Self::Computed(scripts) => scripts,
            Self::Output { script, .. } | Self::PipeFrom(script) | Self::PipeTo(script) => std::slice::from_ref(script),
        }
    }
}

/// The forms of `${name…}` that are followed. Any other is [`Part::Computed`].
pub enum Modifier {
    Trim(Trim),
    /// `${name:-plain}`, which is the variable's own value if it has one.
    Default,
}

/// What `${name%pattern}` and its relatives cut off. The pattern's only wildcard is `*`.
pub struct Trim {
    pub from_end: bool,
    pub longest: bool,
    pub pattern: String,
}

impl Modifier {
    /// Reads up to the closing brace, and gives what follows it.
    pub(super) fn read(text: &str) -> Option<(Self, &str)> {
        let operator = ["%%", "%", "##", "#", ":-"].into_iter().find(|operator| text.starts_with(operator))?;
        let after = &text[operator.len()..];
        let (pattern, rest) = after.split_at(after.find(|c: char| !c.is_ascii_alphanumeric() && !"*./_-".contains(c))?);
        let trim = Trim { from_end: text.starts_with('%'), longest: operator.len() == 2, pattern: pattern.to_owned() };
        Some((if operator == ":-" { Self::Default } else { Self::Trim(trim) }, rest.strip_prefix('}')?))
    }
}

impl Word {
    pub fn literal(text: &str) -> Self {
        Self(vec![Part::Quoted(text.to_owned())])
    }

    /// The text of a word with no quotes and no `$`.
    pub fn bare(&self) -> Option<&str> {
        if let [Part::Bare(text)] = self.0.as_slice() { Some(text) } else { None }
    }

    /// The text of a word in which nothing can expand. Most words are such.
    pub fn literal_text(&self) -> Option<&str> {
        match self.0.as_slice() {
            [Part::Bare(text)] if !text.contains(['{', '~', '*', '?', '[']) => Some(text),
            [Part::Quoted(text)] => Some(text),
            _ => None,
        }
    }

    /// The name in `$name` or `"$name"`.
    pub fn lone_variable(&self) -> Option<&str> {
        match self.0.as_slice() {
            [Part::Variable { name, modifier: None, .. }] => Some(name),
            [Part::Quoted(nothing), Part::Variable { name, modifier: None, .. }] if nothing.is_empty() => Some(name),
            _ => None,
        }
    }

    /// Whether it sets a variable, as `name=value` and `name[1]+=value` do.
    pub fn assigns(&self) -> bool {
        let Some(Part::Bare(start)) = self.0.first() else { return false };
        let (name, rest) = start.split_at(name_length(start));
        let ends_index = |part: &Part| matches!(part, Part::Bare(text) if text.contains("]=") || text.contains("]+="));
        let sets_element = rest.starts_with('[') && self.0.iter().any(ends_index);
        !name.is_empty() && (rest.starts_with('=') || rest.starts_with("+=") || sets_element)
    }

    pub(super) fn push_bare(&mut self, character: char) {
        match self.0.last_mut() {
            Some(Part::Bare(text)) => text.push(character),
            _ => self.0.push(Part::Bare(character.into())),
        }
    }

    pub(super) fn open_quotes(&mut self) {
        if !matches!(self.0.last(), Some(Part::Quoted(_))) {
            self.0.push(Part::Quoted(String::new()));
        }
    }

    pub(super) fn push_quoted(&mut self, character: char) {
        match self.0.last_mut() {
            Some(Part::Quoted(text)) => text.push(character),
            _ => self.0.push(Part::Quoted(character.into())),
        }
    }
}

pub(super) fn name_length(text: &str) -> usize {
    if text.starts_with(|first: char| first.is_ascii_digit()) {
        return 0;
    }
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}
