//! The strict schemas that Codex's API demands: every object closed, every key required, every value typed.

use serde_json::{Map, Value, json};

const KEPT: &[&str] = &[
    "type",
    "enum",
    "const",
    "title",
    "description",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minItems",
    "maxItems",
];

/// A portable schema made strict, in which `null` stands for an optional key that is left out.
pub struct StrictSchema<'a> {
    pub document: Value,
    portable: &'a Value,
}

impl<'a> StrictSchema<'a> {
    /// `None` if no strict schema can say it, as for a record, a tuple or a value of any type.
    pub fn new(portable: &'a Value) -> Option<Self> {
        let mut schema = Self { document: Value::Null, portable };
        schema.document = schema.tighten(portable)?;
        Some(schema)
    }

    /// Turns an answer to the strict schema into one to the portable schema.
    pub fn restore(&self, answer: &mut Value) {
        self.drop_stand_ins(answer, vec![self.portable]);
    }

    fn tighten(&self, schema: &'a Value) -> Option<Value> {
        let keywords = schema.as_object()?;
        let each = |schemas: &'a Value| -> Option<Map<String, Value>> {
            schemas.as_object()?.iter().map(|(name, schema)| Some((name.clone(), self.tighten(schema)?))).collect()
        };
        let (mut strict, mut described) = (Map::new(), Map::new());
        for (keyword, value) in keywords {
            let tightened = match keyword.as_str() {
                "allOf" => return None,
                "required" | "additionalProperties" => continue,
                "properties" | "$defs" => each(value)?.into(),
                "items" => self.tighten(value)?,
                "anyOf" => value.as_array()?.iter().map(|choice| self.tighten(choice)).collect::<Option<_>>()?,
                name if name == "$ref" || KEPT.contains(&name) => value.clone(),
                _ => {
                    described.insert(keyword.clone(), value.clone());
                    continue;
                }
            };
            strict.insert(keyword.clone(), tightened);
        }
        if !described.is_empty() {
            let before = schema["description"].as_str().unwrap_or_default();
            strict.insert(
                "description".into(),
                format!("{before}\nAlso: {}", Value::Object(described)).trim_start().into(),
            );
        }

        if keywords.contains_key("$ref") || keywords.contains_key("anyOf") {
            return as_alternatives(strict);
        }
        let kind = schema.get("type").cloned().or_else(|| implied_type(schema))?;
        if allows(&kind, "array") && !strict.contains_key("items") {
            return None;
        }
        if allows(&kind, "object") {
            self.close(schema, &mut strict)?;
        }
        strict.insert("type".into(), kind);
        Some(strict.into())
    }

    fn close(&self, schema: &'a Value, strict: &mut Map<String, Value>) -> Option<()> {
        let properties = strict.entry("properties").or_insert_with(|| json!({})).as_object_mut()?;
        let others = &schema["additionalProperties"];
        let wants_other_keys = *others != false && (properties.is_empty() || !others.is_null());
        let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        if wants_other_keys || required.any(|key| !properties.contains_key(key)) {
            return None;
        }
        for (_, property) in properties.iter_mut().filter(|(key, _)| self.null_means_absent(schema, key)) {
            *property = json!({ "anyOf": [property.take(), { "type": "null" }] });
        }
        let keys: Value = properties.keys().map(String::as_str).collect();
        strict.insert("required".into(), keys);
        strict.insert("additionalProperties".into(), false.into());
        Some(())
    }

    fn null_means_absent(&self, object: &'a Value, key: &str) -> bool {
        let is_required = object["required"].as_array().is_some_and(|keys| keys.iter().any(|each| each == key));
        let takes_null = |schema: &&Value| match (schema.get("const"), schema["enum"].as_array()) {
            (Some(only), _) => only.is_null(),
            (None, Some(choices)) => choices.contains(&Value::Null),
            (None, None) => allows(&schema["type"], "null"),
        };
        !is_required && !self.alternatives(vec![&object["properties"][key]]).iter().any(takes_null)
    }

    /// The schemas that `pending` stand for, once references and choices have been followed.
    fn alternatives(&self, mut pending: Vec<&'a Value>) -> Vec<&'a Value> {
        let (mut found, mut followed) = (Vec::new(), Vec::new());
        while let Some(schema) = pending.pop() {
            match (schema["$ref"].as_str(), schema["anyOf"].as_array()) {
                (Some(reference), _) if followed.contains(&reference) => {}
                (Some(reference), _) => {
                    followed.push(reference);
                    pending.extend(self.portable.pointer(reference.trim_start_matches('#')));
                }
                (None, Some(choices)) => pending.extend(choices),
                (None, None) => found.push(schema),
            }
        }
        found
    }

    fn drop_stand_ins(&self, value: &mut Value, schemas: Vec<&'a Value>) {
        let mut schemas = self.alternatives(schemas);
        match value {
            Value::Array(items) => {
                for item in items {
                    self.drop_stand_ins(item, schemas.iter().filter_map(|schema| schema.get("items")).collect());
                }
            }
            Value::Object(entries) => {
                schemas.retain(|schema| could_describe(schema, entries));
                entries.retain(|key, value| {
                    self.drop_stand_ins(value, schemas.iter().map(|schema| &schema["properties"][key]).collect());
                    let is_stand_in =
                        || !schemas.is_empty() && schemas.iter().all(|schema| self.null_means_absent(schema, key));
                    !(value.is_null() && is_stand_in())
                });
            }
            _ => {}
        }
    }
}

/// A reference may have nothing beside it, and a choice nothing but words.
fn as_alternatives(mut strict: Map<String, Value>) -> Option<Value> {
    if strict.keys().filter(|keyword| !matches!(keyword.as_str(), "title" | "description")).count() > 1 {
        return None;
    }
    if strict.len() > 1
        && let Some(reference) = strict.remove("$ref")
    {
        strict.insert("anyOf".into(), json!([{ "$ref": reference }]));
    }
    Some(strict.into())
}

/// Tells the members of a union apart, by their keys and their tags.
fn could_describe(schema: &Value, entries: &Map<String, Value>) -> bool {
    entries.iter().all(|(key, value)| {
        let Some(property) = schema["properties"].get(key) else { return false };
        value.is_null()
            || property.get("const").is_none_or(|only| only == value)
                && property["enum"].as_array().is_none_or(|choices| choices.contains(value))
    })
}

fn allows(kind: &Value, name: &str) -> bool {
    kind == name || kind.as_array().is_some_and(|kinds| kinds.iter().any(|kind| kind == name))
}

fn implied_type(schema: &Value) -> Option<Value> {
    if schema.get("properties").is_some() {
        return Some("object".into());
    }
    let choices = schema.get("const").map(std::slice::from_ref).or(schema["enum"].as_array().map(Vec::as_slice))?;
    let name = |choice: &Value| match choice {
        Value::Null => Some("null"),
        Value::Bool(_) => Some("boolean"),
        Value::Number(_) => Some("number"),
        Value::String(_) => Some("string"),
        Value::Array(_) | Value::Object(_) => None,
    };
    let names: indexmap::IndexSet<_> = choices.iter().map(name).collect::<Option<_>>()?;
    Some(if names.len() == 1 { names[0].into() } else { names.into_iter().collect() })
}
