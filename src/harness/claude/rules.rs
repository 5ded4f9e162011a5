//! Keeps secret files out of Claude Code's own Grep and Glob.
//!
//! The CLI's deny rules cannot say what the policy says. In 2.1.358 they also refuse a command that only mentions the
//! file, such as `ls -l .env`, and an exception (`Read(!.env.example)`) lifts them for Read but not for Grep or Glob. So
//! a search is told which files to pass over, and what it found is checked again before the model sees it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::policy::{Policy, ToolIntent, paths};

/// Each becomes an argument of ripgrep. Any more are left to [`without_secret_files`].
const MAX_EXCLUDED_FILES: usize = 1000;

/// Rules for `--disallowedTools`, as a second fence. There are none where they would refuse what the policy allows.
pub fn deny_rules(policy: &Policy) -> Vec<String> {
    if policy.has(ToolIntent::ReadOnlyShell) {
        return Vec::new();
    }
    // A parenthesis would end the rule, and the CLI drops a malformed rule without a word.
    let globs = policy.exact_secret_globs().into_iter().filter(|glob| !glob.contains(['(', ')']));
    // To the CLI, one `/` is the project's folder and two are the root.
    globs.map(|glob| if glob.starts_with('/') { format!("Read(/{glob})") } else { format!("Read({glob})") }).collect()
}

/// Grep's `input`, with `secret_files` excluded through its `glob`. `None` if none lies under the searched folder.
///
/// Dropping their lines afterwards is not enough: they would use up `head_limit`, which also tells that they matched.
pub fn grep_input(policy: &Policy, input: &Value, secret_files: &[PathBuf]) -> Option<Value> {
    let searched = policy.tool_path(input["path"].as_str().unwrap_or("."))?;
    let below = secret_files.iter().filter_map(|file| file.strip_prefix(&searched).ok()).take(MAX_EXCLUDED_FILES);
    let exclusions: Vec<String> = below.map(exclusion).collect();
    if exclusions.is_empty() {
        return None;
    }
    // The last glob that matches wins, so ours go after the model's.
    let glob = format!("{} {}", input["glob"].as_str().unwrap_or_default(), exclusions.join(" "));
    let mut fields = input.as_object()?.clone();
    fields.insert("glob".to_owned(), glob.trim_start().into());
    Some(fields.into())
}

/// The CLI splits `glob` at spaces and commas, so those, and the characters of a glob, are matched by a wildcard.
fn exclusion(file: &Path) -> String {
    let mut glob = "!/".to_owned();
    for character in file.to_string_lossy().chars() {
        if character.is_whitespace() || ",*?[]{}\\".contains(character) {
            glob.push_str(&"?".repeat(character.len_utf8()));
        } else {
            glob.push(character);
        }
    }
    glob
}

/// The `tool_response` of Grep or Glob.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct SearchResponse {
    filenames: Vec<String>,
    /// Grep's matching lines, or its count for each file.
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<String>,
    #[serde(flatten)]
    totals: Map<String, Value>,
}

impl SearchResponse {
    fn lower(&mut self, totals: &[&str], by: u64) {
        for (_, total) in self.totals.iter_mut().filter(|(name, _)| totals.contains(&name.as_str())) {
            *total = total.as_u64().unwrap_or_default().saturating_sub(by).into();
        }
    }
}

/// The `response` of Grep or Glob to `input`, without what came from files that Read would refuse.
///
/// # Errors
/// If the response has a shape that is not known, and so cannot be checked.
pub fn without_secret_files(policy: &Policy, input: &Value, response: &Value) -> serde_json::Result<Value> {
    let mut found = SearchResponse::deserialize(response)?;
    let listed = found.filenames.len();
    found.filenames.retain(|name| policy.may_read(name));
    found.lower(&["numFiles", "totalFiles", "totalMatches"], (listed - found.filenames.len()) as u64);

    // The lines of one named file, which the policy has judged, do not start with its name.
    let searched = policy.tool_path(input["path"].as_str().unwrap_or("."));
    if let Some(content) = found.content.take_if(|_| !searched.is_some_and(|path| path.is_file())) {
        let (kept, dropped) = readable_lines(policy, &content);
        found.lower(&["numLines", "totalLines"], (content.lines().count() - kept.len()) as u64);
        if input["output_mode"] == "count" {
            let count = |line: &&str| line.rsplit(':').next()?.parse::<u64>().ok();
            found.lower(&["numMatches"], dropped.iter().filter_map(count).sum());
            found.lower(&["numFiles"], dropped.len() as u64);
        }
        found.content = Some(kept.join("\n"));
    }
    serde_json::to_value(found)
}

/// The lines to keep, and those from other files. A `--` stands between groups of lines, and is kept only there.
fn readable_lines<'a>(policy: &Policy, content: &'a str) -> (Vec<&'a str>, Vec<&'a str>) {
    let (mut kept, mut dropped) = (Vec::new(), Vec::new());
    let mut last_readable = None;
    for line in content.lines() {
        if line == "--" {
            kept.extend(kept.last().is_some_and(|last| *last != "--").then_some(line));
            continue;
        }
        let file = file_of(line, policy.cwd());
        if file.is_some_and(|file| last_readable == Some(file) || policy.may_read(file)) {
            last_readable = file;
            kept.push(line);
        } else {
            dropped.push(line);
        }
    }
    kept.pop_if(|last| *last == "--");
    (kept, dropped)
}

/// A line starts with its file's name and then `:` or `-`, which a name may hold too. So the disk is asked.
fn file_of<'a>(line: &'a str, cwd: &Path) -> Option<&'a str> {
    let mut starts = line.rmatch_indices([':', '-']).map(|(end, _)| &line[..end]);
    starts.find(|start| !start.is_empty() && !start.contains('\0') && paths::may_exist(&cwd.join(start)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tempfile::TempDir;

    use super::*;
    use crate::policy::PolicyOptions;

    fn project(allow_read: &[&str]) -> (TempDir, Policy) {
        let folder = tempfile::tempdir().unwrap();
        for name in [".env", ".env-example", "a", "a-b.pem", "c:1:d.js"] {
            std::fs::write(folder.path().join(name), "").unwrap();
        }
        let options = PolicyOptions {
            cwd: folder.path().into(),
            allow_read: Some(allow_read.iter().map(|&glob| glob.to_owned()).collect()),
            ..Default::default()
        };
        (folder, Policy::new(options, None).unwrap())
    }

    #[test]
    fn deny_rules_are_given_only_where_no_file_is_excepted() {
        let has_rule = |policy: Policy| deny_rules(&policy).contains(&"Read(**/.env*)".to_owned());
        assert!(has_rule(project(&[]).1.with_every_secret_name()));
        assert!(!has_rule(project(&[".env.test"]).1.with_every_secret_name()));
        assert!(!has_rule(project(&[]).1));
    }

    #[test]
    fn grep_is_told_to_pass_over_the_secret_files_under_its_folder() {
        let (_folder, policy) = project(&[]);
        let files = [".env", "app/[id]/my key.pem"].map(|name| policy.cwd().join(name));
        let glob = |input: Value| grep_input(&policy, &input, &files).map(|input| input["glob"].clone());
        assert_eq!(glob(json!({ "glob": "*.js" })), Some(json!("*.js !/.env !/app/?id?/my?key.pem")));
        assert_eq!(glob(json!({ "path": "app" })), Some(json!("!/?id?/my?key.pem")));
        assert_eq!(glob(json!({ "path": "src" })), None);
    }

    #[test]
    fn lines_are_dropped_by_the_file_that_they_came_from() {
        let (_folder, policy) = project(&[]);
        let content = ".env:1:x\n.env-2-y\n--\n.env-example:1:x\n--\na-b.pem:1:x\n--\nc:1:d.js:2:.env:\n--\ngone:1:x";
        let response = json!({ "filenames": [], "content": content, "numLines": 10 });
        assert_eq!(
            without_secret_files(&policy, &json!({}), &response).unwrap(),
            json!({ "filenames": [], "content": ".env-example:1:x\n--\nc:1:d.js:2:.env:", "numLines": 3 })
        );
    }

    #[test]
    fn totals_do_not_tell_that_a_secret_matched() {
        let (_folder, policy) = project(&[]);
        let counts = json!({ "filenames": [], "content": ".env:3\na:1", "numFiles": 2, "numMatches": 4 });
        assert_eq!(
            without_secret_files(&policy, &json!({ "output_mode": "count" }), &counts).unwrap(),
            json!({ "filenames": [], "content": "a:1", "numFiles": 1, "numMatches": 1 })
        );
        let names = json!({ "filenames": [".env", "a"], "numFiles": 2, "truncated": false });
        assert_eq!(
            without_secret_files(&policy, &json!({}), &names).unwrap(),
            json!({ "filenames": ["a"], "numFiles": 1, "truncated": false })
        );
    }

    #[test]
    fn a_response_of_another_shape_is_an_error() {
        assert!(without_secret_files(&project(&[]).1, &json!({}), &json!(".env:1:x")).is_err());
    }
}
