//! Splits a secret file into named values.
//!
//! One lenient reader serves dotenv, ini, TOML, YAML, properties, npmrc and XML, since the parsers of these formats
//! disagree and a file that none accepts still holds secrets. Where readings differ, it gives each.

use serde_json::{Map, Value};

use super::values::is_credential;

/// The name for a value that its format, and not its key, marks as a password.
const PASSWORD: &str = "password";
/// The name for a value that its format marks as no secret. It can still hold one, as a URL or JSON can.
pub const IDENTIFIER: &str = "id";

/// A quote that is still open after this many lines was never meant as one.
const MAX_QUOTED_LINES: usize = 200;

#[derive(Debug, PartialEq)]
pub struct Entry {
    /// Empty for text that stands alone.
    pub name: String,
    pub value: String,
    /// The name and value as the file spells them, if they share a line.
    pub assignment: Option<String>,
}

impl Entry {
    fn new(name: &str, value: &str) -> Self {
        Self { name: name.to_owned(), value: value.to_owned(), assignment: None }
    }
}

/// `file_name` is in lower case.
pub fn entries(file_name: &str, text: &str) -> Vec<Entry> {
    let mut entries = Vec::new();
    if text.contains('\0') {
        entries.push(Entry::new("", text));
    } else if let Some(entries) = json_entries("", text) {
        return entries;
    } else if file_name.ends_with("netrc") {
        read_netrc(text, &mut entries);
    } else if file_name.contains("pgpass") {
        read_pgpass(text, &mut entries);
    } else if is_one_word(text.trim()) {
        entries.push(Entry::new(PASSWORD, text.trim()));
    } else {
        read_lines(text, &mut entries);
    }
    entries
}

/// `None` unless `text` is a JSON object or list. That may be a whole file, or one value that is called `name`.
pub fn json_entries(name: &str, text: &str) -> Option<Vec<Entry>> {
    let json: Value = text.trim_start().starts_with(['{', '[']).then(|| serde_json::from_str(text).ok())??;
    let mut entries = Vec::new();
    read_json(name, &json, json.get("terraform_version").is_some(), &mut entries);
    Some(entries)
}

/// Such as all of `.vault-token`. In base64, `=` comes only at the end.
fn is_one_word(text: &str) -> bool {
    !text.contains(char::is_whitespace)
        && !text.trim_end_matches('=').contains(['=', '<'])
        && !is_empty_assignment(text)
}

fn is_empty_assignment(text: &str) -> bool {
    text.strip_suffix('=').is_some_and(|name| !name.contains(char::is_lowercase))
}

/// Terraform's state is full of ids that the source names too, so there only what is marked as secret counts.
fn read_json(name: &str, json: &Value, is_state: bool, entries: &mut Vec<Entry>) {
    match json {
        Value::String(text) if is_state && !is_credential(name) => entries.push(Entry::new(IDENTIFIER, text)),
        Value::String(text) => {
            entries.push(Entry { assignment: Some(format!("\"{name}\": {json}")), ..Entry::new(name, text) });
        }
        Value::Array(items) => items.iter().for_each(|item| read_json(name, item, is_state, entries)),
        Value::Object(fields) => {
            for (key, field) in fields {
                let name = match (key.as_str(), fields.get("name").and_then(Value::as_str)) {
                    ("value" | "result", _) if is_marked_sensitive(fields) => PASSWORD,
                    ("value", Some(own_name)) => own_name,
                    ("value", None) => name,
                    (key, _) => key,
                };
                read_json(name, field, is_state, entries);
            }
            for path in fields.get("sensitive_attributes").and_then(Value::as_array).into_iter().flatten() {
                let attribute = path[0]["value"].as_str().and_then(|name| fields.get("attributes")?.get(name));
                attribute.into_iter().for_each(|attribute| read_json(PASSWORD, attribute, is_state, entries));
            }
        }
        _ => {}
    }
}

/// A sensitive output of Terraform, or the attributes of its `random_password`.
fn is_marked_sensitive(fields: &Map<String, Value>) -> bool {
    fields.get("sensitive").is_some_and(|flag| flag == true) || fields.contains_key("min_special")
}

fn read_netrc(text: &str, entries: &mut Vec<Entry>) {
    let mut rest = text.trim_start();
    let mut previous = "";
    while !rest.is_empty() {
        let (word, after) = quoted(rest).or_else(|| rest.split_once(char::is_whitespace)).unwrap_or((rest, ""));
        match previous {
            PASSWORD => entries.extend(readings(word).map(|value| Entry::new(PASSWORD, &value))),
            // Some hosts take a token as the login.
            "login" | "account" => entries.push(Entry::new("", word)),
            _ => {}
        }
        (previous, rest) = (word, after.trim_start());
    }
}

/// Each line is `host:port:database:user:password`.
fn read_pgpass(text: &str, entries: &mut Vec<Entry>) {
    for line in text.lines() {
        let mut colons = line.match_indices(':').filter(|(at, _)| !line[..*at].ends_with('\\'));
        if let Some((at, _)) = colons.nth(3) {
            entries.push(Entry::new("user", line[..at].rsplit(':').next().unwrap_or_default()));
            entries.extend(readings(&line[at + 1..]).map(|value| Entry::new(PASSWORD, &value)));
        }
    }
}

fn read_lines(text: &str, entries: &mut Vec<Entry>) {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let lines: Vec<&str> = text.lines().collect();
    let mut index = 0;
    while let Some(&line) = lines.get(index) {
        let following = &lines[index + 1..];
        // A value that was commented out is often still valid.
        let statement = line.trim().trim_start_matches(['#', ';']).trim_start();
        let lines_taken = if let Some(label) = statement.strip_prefix("-----BEGIN ") {
            let body = following.iter().take_while(|line| !line.contains("-----END ")).count();
            if !label.contains("CERTIFICATE") && !label.contains("PUBLIC") {
                entries.extend(
                    following[..body].iter().filter(|line| !line.contains(": ")).map(|line| Entry::new(PASSWORD, line)),
                );
            }
            body
        } else if statement.starts_with('<') {
            read_xml(statement, entries);
            0
        } else if let Some((name, value)) = split_assignment(statement) {
            read_assignment(line, name, value, following, entries)
        } else {
            entries.push(Entry::new("", statement));
            0
        };
        index += 1 + lines_taken;
    }
}

/// `name=value`, `name: value`, `export name = value`, `- "name": value`, or npm's `//host/:name=value`.
fn split_assignment(statement: &str) -> Option<(&str, &str)> {
    let ends_name = |&(at, mark): &(usize, &str)| {
        mark == "=" || matches!(statement.as_bytes().get(at + 1), None | Some(b' ' | b'\t' | b'"'))
    };
    let (at, _) = statement.match_indices(['=', ':']).find(ends_name)?;
    let (before, value) = (statement[..at].trim_end(), statement[at + 1..].trim());
    let name = before.rsplit([' ', '\t', ':']).next()?.trim_matches(['"', '\'']);
    let is_padding = statement[at..].bytes().all(|byte| byte == b'=');
    (!name.is_empty() && !before.contains("://") && !is_padding).then_some((name, value))
}

/// Says how many of the `following` lines belong to the value.
fn read_assignment(line: &str, name: &str, value: &str, following: &[&str], entries: &mut Vec<Entry>) -> usize {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut add = |value: &str, is_on_line: bool| {
        let assignment = line.find(name).filter(|_| is_on_line).map(|start| line[start..].trim_end().to_owned());
        entries.extend(readings(value).map(|value| Entry {
            name: name.to_owned(),
            value,
            assignment: assignment.clone(),
        }));
    };
    if matches!(value, "|" | "|-" | "|+" | ">" | ">-" | ">+") {
        let block = following.iter().take_while(|next| next.trim().is_empty() || indent(next) > indent(line)).count();
        add(&following[..block].join("\n"), false);
        return block;
    }
    if let Some(quote) = ["\"\"\"", "'''", "\"", "'", "`"].into_iter().find(|&quote| value.starts_with(quote)) {
        if let Some((inside, _)) = quoted(value).filter(|_| quote.len() == 1) {
            add(inside, true);
            return 0;
        }
        let first = &value[quote.len()..];
        if let Some(inside) = first.strip_suffix(quote) {
            add(inside, true);
            return 0;
        }
        if let Some(last) = following.iter().take(MAX_QUOTED_LINES).position(|next| next.trim_end().ends_with(quote)) {
            add(format!("{first}\n{}", following[..=last].join("\n")).trim_end().trim_end_matches(quote), false);
            // The quote may as well be a slip, so lines that read as assignments are read again.
            return following[..=last].iter().take_while(|next| split_assignment(next.trim()).is_none()).count();
        }
    }
    // To a shell a comment starts at ` #`, to Node's dotenv at any `#`, and to Docker never.
    let plain = value
        .split(" #")
        .next()
        .unwrap_or(value)
        .trim_end()
        .trim_start_matches(['"', '\''])
        .trim_end_matches([',', ';']);
    add(plain, true);
    if let Some((start, _)) = plain.split_once('#') {
        add(start, false);
    }
    0
}

/// `<password>value</password>`, and NuGet's `<add key="Password" value="value" />`.
fn read_xml(line: &str, entries: &mut Vec<Entry>) {
    for (tag, text) in line.split('<').filter_map(|element| element.split_once('>')) {
        let attribute = |name: &str| Some(quoted(tag.split_once(name)?.1)?.0);
        let (name, value) = attribute(" key=").zip(attribute(" value=")).unwrap_or((tag, text.trim()));
        entries.push(Entry::new(name, value));
        if value.contains('&') {
            entries.push(Entry::new(name, &value.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")));
        }
    }
}

/// What is inside the quotes that `text` starts with, and what follows them.
fn quoted(text: &str) -> Option<(&str, &str)> {
    let quote = text.chars().next().filter(|char| matches!(char, '"' | '\'' | '`'))?;
    let inside = &text[1..];
    let mut is_escaped = false;
    let end = inside.find(|char| {
        let closes = char == quote && !is_escaped;
        is_escaped = char == '\\' && !is_escaped && quote == '"';
        closes
    })?;
    Some((&inside[..end], &inside[end + 1..]))
}

/// `value` as it is written, and as a program that undoes backslash escapes would print it.
fn readings(value: &str) -> impl Iterator<Item = String> {
    let mut unescaped = String::new();
    let mut chars = value.chars();
    while let Some(char) = chars.next() {
        unescaped.push(match (char == '\\').then(|| chars.next()).flatten() {
            Some('n' | 'r') => '\n',
            Some('t') => '\t',
            Some(escaped) => escaped,
            None => char,
        });
    }
    let differs = unescaped != value;
    [value.to_owned()].into_iter().chain(differs.then_some(unescaped))
}
