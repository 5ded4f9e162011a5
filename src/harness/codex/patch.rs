//! Codex's patches, as calls that the policy knows: `Write`, `Edit`, `delete_file` and `move_file`.
//!
//! Codex reads the patch again for itself, and says which files it found before it changes any. The caller compares
//! those with [`Patch::paths`], so a patch that the two read differently is refused.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::policy::paths::normalize;

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";
const ADD: &str = "*** Add File: ";
const DELETE: &str = "*** Delete File: ";
const UPDATE: &str = "*** Update File: ";
const MOVE: &str = "*** Move to: ";

#[derive(Debug, PartialEq)]
pub struct Patch {
    sections: Vec<Section>,
}

/// What a patch does to one file. Paths are absolute.
#[derive(Debug, PartialEq)]
enum Section {
    Add { path: PathBuf, content: String },
    Delete { path: PathBuf },
    Update { path: PathBuf, new_path: Option<PathBuf>, hunks: String },
}

/// One step of a patch, under the policy's name and with its input.
#[derive(Debug, PartialEq, Deserialize, Serialize)]
#[serde(tag = "tool", content = "input")]
enum Step {
    Write {
        file_path: PathBuf,
        content: String,
    },
    /// The strings are those of all the hunks, one after another.
    Edit {
        file_path: PathBuf,
        old_string: String,
        new_string: String,
    },
    #[serde(rename = "delete_file")]
    Delete {
        path: PathBuf,
    },
    #[serde(rename = "move_file")]
    Move {
        from: PathBuf,
        to: PathBuf,
    },
}

#[derive(Debug, PartialEq, Deserialize, Serialize)]
pub struct PatchCall {
    pub tool: String,
    pub input: Value,
}

impl Patch {
    /// `None` if it names no file. Relative paths start at `folder`.
    pub fn parse(text: &str, folder: &Path) -> Option<Self> {
        let mut sections = Vec::new();
        for line in text.lines().skip_while(|line| line.trim() != BEGIN) {
            // In a hunk, a leading space marks a line of the file, whatever that says.
            let in_hunk = matches!(sections.last(), Some(Section::Update { .. }));
            let marker = if in_hunk { line.trim_end() } else { line.trim() };
            let path_after = |prefix| marker.strip_prefix(prefix).map(|path| normalize(folder, Path::new(path)));
            if marker == END {
                break;
            } else if let Some(path) = path_after(ADD) {
                sections.push(Section::Add { path, content: String::new() });
            } else if let Some(path) = path_after(DELETE) {
                sections.push(Section::Delete { path });
            } else if let Some(path) = path_after(UPDATE) {
                sections.push(Section::Update { path, new_path: None, hunks: String::new() });
            } else {
                match sections.last_mut() {
                    Some(Section::Add { content, .. }) => push_line(content, line.strip_prefix('+').unwrap_or(line)),
                    Some(Section::Update { new_path, .. }) if marker.starts_with(MOVE) => *new_path = path_after(MOVE),
                    Some(Section::Update { hunks, .. }) => push_line(hunks, line),
                    _ => {}
                }
            }
        }
        (!sections.is_empty()).then_some(Self { sections })
    }

    /// Whether a shell command is a patch. Codex applies such a command itself, and starts no shell.
    pub fn is_typed_in(command: &str) -> bool {
        let rest = ["apply_patch", "applypatch"].iter().find_map(|name| command.trim_start().strip_prefix(name));
        // Only the here-document's delimiter may follow the patch.
        let is_alone = command.trim_end().lines().nth_back(1).is_some_and(|line| line.trim() == END);
        is_alone && rest.is_some_and(|rest| rest.trim_start().starts_with("<<"))
    }

    pub fn calls(&self) -> Vec<PatchCall> {
        self.sections.iter().flat_map(Section::steps).filter_map(|step| convert(&step)).collect()
    }

    /// Every file that it reads, writes or removes.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.sections
            .iter()
            .flat_map(|section| match section {
                Section::Add { path, .. } | Section::Delete { path } => [Some(path), None],
                Section::Update { path, new_path, .. } => [Some(path), new_path.as_ref()],
            })
            .flatten()
    }

    /// The patch whose calls are `calls`: this one's, with the inputs that `canUseTool` changed.
    /// `None` if no patch can say that.
    pub fn with_calls(&self, calls: &[PatchCall], folder: &Path) -> Option<Self> {
        let mut steps = calls.iter().map(convert::<Step>);
        let mut next = || steps.next().flatten();
        let place = |path: PathBuf| (!path.to_string_lossy().contains('\n')).then(|| normalize(folder, &path));
        let mut sections = Vec::new();
        for section in &self.sections {
            sections.push(match (section, next()?) {
                (_, Step::Write { file_path, content }) => Section::Add { path: place(file_path)?, content },
                (_, Step::Delete { path }) => Section::Delete { path: place(path)? },
                (Section::Update { new_path, hunks, .. }, Step::Edit { file_path, old_string, new_string }) => {
                    let path = place(file_path)?;
                    let new_path = match new_path.as_ref().and_then(|_| next()) {
                        Some(Step::Move { from, to }) if normalize(folder, &from) == path => Some(place(to)?),
                        None if new_path.is_none() => None,
                        _ => return None,
                    };
                    let hunks = if old_string == side(hunks, '-') && new_string == side(hunks, '+') {
                        hunks.clone()
                    } else {
                        format!("@@\n{}{}", marked('-', &old_string), marked('+', &new_string))
                    };
                    Section::Update { path, new_path, hunks }
                }
                _ => return None,
            });
        }
        Some(Self { sections })
    }

    /// The patch typed as a command.
    pub fn as_command(&self) -> String {
        format!("apply_patch <<'END_OF_PATCH'\n{}\nEND_OF_PATCH", self.text())
    }

    pub fn text(&self) -> String {
        let section = |section: &Section| match section {
            Section::Add { path, content } => format!("{ADD}{}\n{}", path.display(), marked('+', content)),
            Section::Delete { path } => format!("{DELETE}{}\n", path.display()),
            Section::Update { path, new_path, hunks } => {
                let moved = new_path.as_ref().map(|to| format!("{MOVE}{}\n", to.display())).unwrap_or_default();
                format!("{UPDATE}{}\n{moved}{hunks}", path.display())
            }
        };
        format!("{BEGIN}\n{}{END}", self.sections.iter().map(section).collect::<String>())
    }
}

impl Section {
    fn steps(&self) -> Vec<Step> {
        match self {
            Self::Add { path, content } => vec![Step::Write { file_path: path.clone(), content: content.clone() }],
            Self::Delete { path } => vec![Step::Delete { path: path.clone() }],
            Self::Update { path, new_path, hunks } => {
                let (old_string, new_string) = (side(hunks, '-'), side(hunks, '+'));
                let mut steps = vec![Step::Edit { file_path: path.clone(), old_string, new_string }];
                steps.extend(new_path.clone().map(|to| Step::Move { from: path.clone(), to }));
                steps
            }
        }
    }
}

/// Between a [`Step`] and a [`PatchCall`], which are the same as JSON.
fn convert<T: for<'de> Deserialize<'de>>(from: &impl Serialize) -> Option<T> {
    serde_json::from_value(serde_json::to_value(from).ok()?).ok()
}

/// The lines of `hunks` before the change (`-`) or after it (`+`).
fn side(hunks: &str, mark: char) -> String {
    let lines =
        hunks.lines().filter_map(|line| if line.is_empty() { Some(line) } else { line.strip_prefix([mark, ' ']) });
    lines.collect::<Vec<_>>().join("\n")
}

fn marked(mark: char, text: &str) -> String {
    text.lines().map(|line| format!("{mark}{line}\n")).collect()
}

fn push_line(text: &mut String, line: &str) {
    text.push_str(line);
    text.push('\n');
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const FOLDER: &str = "/work";

    fn parse(body: &str) -> Patch {
        Patch::parse(&format!("{BEGIN}\n{body}\n{END}"), Path::new(FOLDER)).unwrap()
    }

    fn calls(body: &str) -> Value {
        json!(parse(body).calls())
    }

    fn changed(body: &str, index: usize, input: Value) -> Option<String> {
        let patch = parse(body);
        let mut calls = patch.calls();
        calls[index].input = input;
        Some(patch.with_calls(&calls, Path::new(FOLDER))?.text())
    }

    #[test]
    fn an_added_file_is_a_write() {
        let write = json!([{ "tool": "Write", "input": { "file_path": "/work/a b", "content": "x\n\n" } }]);
        assert_eq!(calls("*** Add File: a b\n+x\n+"), write);
    }

    #[test]
    fn a_moved_file_is_an_edit_and_a_move() {
        let edit = json!({ "file_path": "/work/a", "old_string": "same\nold", "new_string": "same\nnew" });
        let moved = json!({ "from": "/work/a", "to": "/b" });
        assert_eq!(
            calls("*** Update File: a\n*** Move to: ../b\n@@ fn main\n same\n-old\n+new\n*** End of File"),
            json!([{ "tool": "Edit", "input": edit }, { "tool": "move_file", "input": moved }])
        );
    }

    #[test]
    fn a_header_may_be_indented_or_end_in_crlf() {
        assert_eq!(
            calls("  *** Delete File: a \r"),
            json!([{ "tool": "delete_file", "input": { "path": "/work/a" } }])
        );
    }

    #[test]
    fn a_line_of_the_file_is_no_header() {
        assert_eq!(parse("*** Update File: a\n@@\n *** Delete File: b\n+*** Add File: c").paths().count(), 1);
    }

    #[test]
    fn text_with_no_file_is_no_patch() {
        assert_eq!(Patch::parse("*** Add File: a\n+x", Path::new(FOLDER)), None);
    }

    #[test]
    fn only_a_here_document_is_a_typed_patch() {
        let command = parse("*** Delete File: a").as_command();
        assert!(Patch::is_typed_in(&command));
        assert!(!Patch::is_typed_in(&format!("ls; {command}")) && !Patch::is_typed_in(&format!("{command}\nls")));
    }

    #[test]
    fn a_changed_input_changes_its_section_alone() {
        let text = changed(
            "*** Add File: a\n+x\n*** Update File: b\n@@ f\n-1\n+2",
            0,
            json!({ "file_path": "c", "content": "y" }),
        );
        assert_eq!(
            text.unwrap(),
            format!("{BEGIN}\n*** Add File: /work/c\n+y\n*** Update File: /work/b\n@@ f\n-1\n+2\n{END}")
        );
    }

    #[test]
    fn a_changed_path_cannot_add_a_section() {
        assert_eq!(changed("*** Delete File: a", 0, json!({ "path": "a\n*** Delete File: b" })), None);
    }

    #[test]
    fn a_move_must_start_at_the_edited_file() {
        assert_eq!(changed("*** Update File: a\n*** Move to: b\n@@\n+x", 1, json!({ "from": "c", "to": "b" })), None);
    }

    #[test]
    fn any_patch_reads_back_from_its_own_text() {
        let lines = [
            "*** Add File: a",
            "*** Update File: ../b",
            "*** Delete File: é",
            "*** Move to: c",
            "@@",
            "+x",
            "-y",
            " z",
            "",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let body: Vec<_> = (0..random.usize(..8)).map(|_| lines[random.usize(..lines.len())]).collect();
            let patch = parse(&format!("*** Delete File: first\n{}", body.join("\n")));
            assert_eq!(Patch::parse(&patch.text(), Path::new("/")).as_ref(), Some(&patch));
            assert_eq!(patch.with_calls(&patch.calls(), Path::new(FOLDER)), Some(patch));
        }
    }
}
