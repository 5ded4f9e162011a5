//! A caller's JSON Schema: the judge of an answer, and the plainer form of it that a model is shown.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use jsonschema::{Draft, Validator};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use super::invalid;
use crate::error::Result;

const MAX_BYTES: usize = 4 << 20;
/// Compiling and validating recurse through references, so their number bounds the stack that is needed.
const MAX_REFERENCES: usize = 2000;
const MAX_FAULTS_SHOWN: usize = 10;

/// The key under which an answer that is not an object travels.
const WRAPPER: &str = "value";

/// Keywords that mean the same in every draft, and that the CLIs and their APIs all take.
const PLAIN: &[&str] = &[
    "type",
    "const",
    "required",
    "title",
    "description",
    "default",
    "format",
    "minimum",
    "maximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "uniqueItems",
    "minProperties",
    "maxProperties",
];

/// Keywords that constrain nothing.
const BOOKKEEPING: &[&str] = &["$schema", "$id", "$anchor", "$comment", "$defs", "definitions", "$vocabulary"];

pub struct Schema {
    /// An object schema in the keywords that drafts 07 and 2020-12 share. What it cannot enforce, it describes in
    /// words.
    pub portable: Value,
    is_wrapped: bool,
    validator: Validator,
}

impl Schema {
    /// `name` is the argument or option that `text` came from.
    pub fn parse(text: &str, name: &str) -> Result<Self> {
        if text.len() > MAX_BYTES {
            return Err(invalid(name, format!("larger than {} MiB", MAX_BYTES >> 20)));
        }
        let source: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| invalid(name, format!("not JSON: {error}")))?;
        if !source.is_object() && source != true {
            return Err(invalid(name, "expected a JSON Schema, which is an object"));
        }
        let mut references = HashSet::new();
        collect_references(&source, &mut references);
        if references.len() > MAX_REFERENCES {
            return Err(invalid(name, format!("refers to more than {MAX_REFERENCES} different schemas")));
        }
        let options = || jsonschema::options().offline();
        let validator = match options().build(&source) {
            // A schema that names no draft may well be written in draft 07, whose tuples 2020-12 refuses.
            Err(error) if source.get("$schema").is_none() => {
                options().with_draft(Draft::Draft7).build(&source).or(Err(error))
            }
            built => built,
        }
        .map_err(|error| {
            invalid(name, format!("not a usable JSON Schema at #{}: {}", error.instance_path(), error.masked()))
        })?;

        let describes_object = match source.get("type") {
            Some(kind) => kind == "object",
            None => source.get("properties").is_some(),
        };
        let portable = Translation { root: &source, definitions: IndexMap::new() }.document(!describes_object);
        Ok(Self { portable, is_wrapped: !describes_object, validator })
    }

    /// The caller's value inside an answer to [`Self::portable`].
    pub fn unwrap(&self, mut answer: Value) -> Option<Value> {
        if self.is_wrapped { answer.get_mut(WRAPPER).map(Value::take) } else { Some(answer) }
    }

    /// The first rule that `value` breaks. It names a place in the schema, since even a value's keys are model text.
    pub fn broken_rule(&self, value: &Value) -> Option<String> {
        self.validator.validate(value).err().map(|error| format!("#{}", error.schema_path()))
    }

    /// What is wrong with an answer to [`Self::portable`], for the model that gave it.
    pub fn feedback(&self, answer: &Value) -> Option<String> {
        let Some(value) = (if self.is_wrapped { answer.get(WRAPPER) } else { Some(answer) }) else {
            return Some(format!("\"{WRAPPER}\" is a required property"));
        };
        let faults = self.validator.iter_errors(value).take(MAX_FAULTS_SHOWN);
        let faults: Vec<_> = faults.map(|error| format!("at #{}: {}", error.instance_path(), error.masked())).collect();
        (!faults.is_empty()).then(|| faults.join("; "))
    }
}

fn collect_references<'a>(value: &'a Value, found: &mut HashSet<&'a str>) {
    found.extend(["$ref", "$dynamicRef"].iter().filter_map(|keyword| value[keyword].as_str()));
    let fields = value.as_object().into_iter().flat_map(Map::values);
    fields.chain(value.as_array().into_iter().flatten()).for_each(|inner| collect_references(inner, found));
}

struct Translation<'a> {
    root: &'a Value,
    /// The target of each `$ref` met so far, by reference. Its index names it in the translated `$defs`.
    definitions: IndexMap<&'a str, &'a Value>,
}

impl<'a> Translation<'a> {
    fn document(mut self, wrap: bool) -> Value {
        let mut document = self.schema(self.root, !wrap);
        if wrap {
            document =
                json!({ "properties": { WRAPPER: document }, "required": [WRAPPER], "additionalProperties": false });
        }
        document["type"] = "object".into();
        let mut translated = Map::new();
        while let Some((_, &target)) = self.definitions.get_index(translated.len()) {
            translated.insert(format!("d{}", translated.len()), self.schema(target, false));
        }
        if !translated.is_empty() {
            document["$defs"] = translated.into();
        }
        document
    }

    /// A tool's input schema may not have alternatives at its top.
    fn schema(&mut self, schema: &'a Value, is_top: bool) -> Value {
        let Some(keywords) = schema.as_object() else { return schema.clone() };
        let has = |keyword: &str| keywords.contains_key(keyword);
        let (mut kept, mut described) = (Map::new(), Map::new());
        for (keyword, value) in keywords {
            let (name, translated) = match (keyword.as_str(), value) {
                (name, _) if BOOKKEEPING.contains(&name) => continue,
                // Draft 07 wants at least one choice, and none twice.
                ("enum", Value::Array(choices)) => {
                    let distinct: IndexSet<_> = choices.iter().collect();
                    ("enum", (!distinct.is_empty()).then(|| distinct.into_iter().cloned().collect()))
                }
                (name, _) if PLAIN.contains(&name) => (name, Some(value.clone())),
                (name @ ("exclusiveMinimum" | "exclusiveMaximum"), Value::Number(_)) => (name, Some(value.clone())),
                ("properties", Value::Object(properties)) => {
                    let translate = |(key, schema): (&String, _)| (key.clone(), self.schema(schema, false));
                    ("properties", Some(properties.iter().map(translate).collect()))
                }
                ("additionalProperties", _) if !has("patternProperties") => {
                    ("additionalProperties", Some(self.schema(value, false)))
                }
                ("items", _) if !value.is_array() && !has("prefixItems") => ("items", Some(self.schema(value, false))),
                (name @ ("allOf" | "anyOf" | "oneOf"), Value::Array(choices))
                    if !is_top && (name != "oneOf" || !has("anyOf")) =>
                {
                    // Loosened choices may overlap, which `oneOf` would refuse.
                    let choices = choices.iter().map(|choice| self.schema(choice, false)).collect();
                    (if name == "allOf" { "allOf" } else { "anyOf" }, Some(choices))
                }
                ("$ref", Value::String(reference)) => ("$ref", self.reference(reference)),
                (name, _) => (name, None),
            };
            match translated {
                Some(translated) => kept.insert(name.to_owned(), translated),
                None => described.insert(name.to_owned(), self.relinked(value)),
            };
        }
        if !described.is_empty() {
            let before = kept.get("description").and_then(Value::as_str).unwrap_or_default();
            let description = format!("{before}\nMust also satisfy this JSON Schema: {}", Value::Object(described));
            kept.insert("description".to_owned(), description.trim_start().into());
        }
        kept.into()
    }

    /// `value` with its references pointing into the translated `$defs`, so that the model is shown their targets.
    fn relinked(&mut self, value: &'a Value) -> Value {
        match value {
            Value::Array(items) => items.iter().map(|item| self.relinked(item)).collect(),
            Value::Object(fields) => (fields.iter())
                .map(|(key, inner)| {
                    let target =
                        inner.as_str().filter(|_| key == "$ref").and_then(|reference| self.reference(reference));
                    (key.clone(), target.unwrap_or_else(|| self.relinked(inner)))
                })
                .collect(),
            _ => value.clone(),
        }
    }

    fn reference(&mut self, reference: &'a str) -> Option<Value> {
        let target = match reference.strip_prefix('#')? {
            pointer if pointer.is_empty() || pointer.starts_with('/') => {
                self.root.pointer(&percent_decode_str(pointer).decode_utf8_lossy())?
            }
            anchor => self.root.get("$defs")?.as_object()?.values().find(|schema| schema["$anchor"] == anchor)?,
        };
        let (index, _) = self.definitions.insert_full(reference, target);
        Some(format!("#/$defs/d{index}").into())
    }
}
