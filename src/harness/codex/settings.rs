//! Codex's settings as `-c key=value` arguments, whose values are TOML.

use serde_json::Value;

/// `key` is a dotted path. Codex splits it at every dot, so a name that may hold one goes inside `value`.
pub fn argument(key: &str, value: &Value) -> [String; 2] {
    ["-c".to_owned(), format!("{key}={}", toml(value))]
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
