//! Codex's settings as `-c key=value` arguments, whose values are TOML.

use serde_json::Value;

use crate::error::Result;
use crate::harness::invalid;

/// Linux refuses a longer argument.
const MAX_ARGUMENT_BYTES: usize = (128 << 10) - 1;

#[derive(Default)]
pub struct Arguments(pub Vec<String>);

impl Arguments {
    pub fn add(&mut self, words: &[&str]) {
        self.0.extend(words.iter().map(|&word| word.to_owned()));
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.add(&["-c", &format!("{key}={}", toml(&value.into()))]);
    }

    /// Sets a value that grows with the number of `things` found on disk.
    pub fn set_listing(&mut self, key: &str, value: impl Into<Value>, things: &str) -> Result<()> {
        self.set(key, value);
        if self.0.last().is_some_and(|argument| argument.len() > MAX_ARGUMENT_BYTES) {
            return Err(invalid(
                "options.cwd",
                format!("the paths of {things} pass the 128 KiB that codex can be given"),
            ));
        }
        Ok(())
    }
}

fn toml(value: &Value) -> String {
    let list = |items: Vec<String>| items.join(",");
    match value {
        Value::Array(items) => format!("[{}]", list(items.iter().map(toml).collect())),
        Value::Object(table) => {
            let entry = |(key, value): (&String, &Value)| format!("{}={}", toml(&key.as_str().into()), toml(value));
            format!("{{{}}}", list(table.iter().map(entry).collect()))
        }
        // JSON's escapes are all TOML's, which has one more control character to escape.
        scalar => scalar.to_string().replace('\u{7f}', "\\u007f"),
    }
}

#[cfg(test)]
#[test]
fn any_name_stays_inside_its_string() {
    let value = serde_json::json!({ "a\"=\"write\",\n\u{7f}": [1, false, "\\é"] });
    assert_eq!(toml(&value), r#"{"a\"=\"write\",\n\u007f"=[1,false,"\\é"]}"#);
}
