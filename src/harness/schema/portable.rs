//! The form of a schema that a model is shown. It lets through all that the caller's schema does.
//!
//! Claude Code 2.1.358 takes only draft 07 and no unknown keyword, and passes the schema on as a tool's input.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::{Map, Value, json};

use super::keywords::{Holds, holds, reference};
use super::normalize::Document;

/// The key under which an answer travels that could not be a tool's input by itself.
pub const WRAPPER: &str = "value";

/// The API takes only `^[\w.-]{1,64}$` as a top-level key of a tool's input.
const MAX_KEY_BYTES: usize = 64;

/// A definition is deep if a chain of this many references starts in it, as one does in any that is recursive.
const DEEP_CHAIN_LENGTH: usize = 3;

/// What becomes of a reference to a deep definition, where several choices of one union have such references.
#[derive(Clone, Copy, PartialEq)]
pub enum DeepUnions {
    Kept,
    /// Claude Code follows every choice to its end, even after a wrong tag. With 8 choices, a good answer that is 8
    /// levels deep takes it half a minute.
    Described,
}

struct Translation {
    /// Empty if deep unions are kept.
    deep: HashSet<usize>,
    is_in_deep_union: bool,
    /// The definitions referred to so far. The position here names each in the translated `$defs`.
    used: IndexSet<usize>,
}

/// The portable schema, and whether an answer to it has the caller's value under [`WRAPPER`].
pub fn translate(document: &Document, deep_unions: DeepUnions) -> (Value, bool) {
    let deep = if deep_unions == DeepUnions::Described { deep_definitions(document) } else { HashSet::new() };
    let mut translation = Translation { deep, is_in_deep_union: false, used: IndexSet::new() };
    let root = &document.definitions[0].1;
    // pydantic and TypeBox write a recursive type as a reference at the top.
    let mut top = root;
    while let Some(index) = reference(top).filter(|_| top.as_object().is_some_and(|keywords| keywords.len() == 1)) {
        top = &document.definitions[index].1;
    }
    let is_wrapped = !can_be_tool_input(top);
    let mut portable = if is_wrapped {
        let value = translation.schema(root, false);
        json!({ "properties": { WRAPPER: value }, "required": [WRAPPER], "additionalProperties": false })
    } else {
        translation.schema(top, true)
    };
    portable["type"] = "object".into();
    let mut definitions = Map::new();
    while let Some(&index) = translation.used.get_index(definitions.len()) {
        definitions
            .insert(format!("d{}", definitions.len()), translation.schema(&document.definitions[index].1, false));
    }
    if !definitions.is_empty() {
        portable["$defs"] = definitions.into();
    }
    (portable, is_wrapped)
}

fn deep_definitions(document: &Document) -> HashSet<usize> {
    let all = 0..document.definitions.len();
    let one_longer = |deep: HashSet<usize>, _| {
        all.clone().filter(|&index| refers_to(&document.definitions[index].1, &deep)).collect()
    };
    (0..DEEP_CHAIN_LENGTH).fold(all.clone().collect(), one_longer)
}

fn refers_to(value: &Value, targets: &HashSet<usize>) -> bool {
    let mut inner = value.as_object().into_iter().flat_map(Map::values).chain(value.as_array().into_iter().flatten());
    !targets.is_empty()
        && (reference(value).is_some_and(|index| targets.contains(&index))
            || inner.any(|inner| refers_to(inner, targets)))
}

fn can_be_tool_input(schema: &Value) -> bool {
    let is_plain = |key: &String| {
        (1..=MAX_KEY_BYTES).contains(&key.len())
            && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
    };
    match schema["properties"].as_object() {
        Some(properties) => schema.get("type").is_none_or(|kind| kind == "object") && properties.keys().all(is_plain),
        // Its keys would be known only from the parts that cannot stand at the top.
        None => {
            schema["type"] == "object"
                && ["$ref", "allOf", "anyOf", "oneOf"].iter().all(|keyword| schema.get(keyword).is_none())
        }
    }
}

impl Translation {
    fn schema(&mut self, schema: &Value, is_top: bool) -> Value {
        let Some(keywords) = schema.as_object() else { return schema.clone() };
        let has = |keyword: &str| keywords.contains_key(keyword);
        let (mut kept, mut described) = (Map::new(), Map::new());
        for (keyword, value) in keywords {
            let name = match keyword.as_str() {
                "title" | "description" | "default" | "properties" => Some(keyword.as_str()),
                "additionalProperties" => (!has("patternProperties")).then_some("additionalProperties"),
                "items" => (!has("prefixItems")).then_some("items"),
                "$ref"
                    if self.is_in_deep_union && reference(schema).is_some_and(|index| self.deep.contains(&index)) =>
                {
                    None
                }
                "$ref" => value.is_number().then_some("$ref"),
                // A tool's input may not have alternatives at its top.
                "allOf" | "anyOf" | "oneOf" if is_top => None,
                "allOf" | "anyOf" => Some(keyword.as_str()),
                // Loosened choices may overlap, which `oneOf` would refuse.
                "oneOf" => (!has("anyOf")).then_some("anyOf"),
                // Draft 07 wants at least one choice.
                "enum" if *value == json!([]) => None,
                "dependentRequired" => None,
                name => (holds(name) == Some(Holds::Assertion)).then_some(name),
            };
            let was_in_deep_union = self.is_in_deep_union;
            if let (Some("anyOf"), Value::Array(choices)) = (name, value) {
                self.is_in_deep_union |= choices.iter().filter(|choice| refers_to(choice, &self.deep)).count() > 1;
            }
            match name {
                Some(name) => {
                    kept.insert(name.to_owned(), self.keyword(keyword, value, |this, inner| this.schema(inner, false)))
                }
                None => described.insert(keyword.clone(), self.keyword(keyword, value, Self::exact)),
            };
            self.is_in_deep_union = was_in_deep_union;
        }
        if !described.is_empty() {
            let before = kept.get("description").and_then(Value::as_str).unwrap_or_default();
            let description = format!("{before}\nMust also satisfy this JSON Schema: {}", Value::Object(described));
            kept.insert("description".to_owned(), description.trim_start().into());
        }
        kept.into()
    }

    /// `schema` as it is, but for its references.
    fn exact(&mut self, schema: &Value) -> Value {
        let Some(keywords) = schema.as_object() else { return schema.clone() };
        keywords.iter().map(|(keyword, value)| (keyword.clone(), self.keyword(keyword, value, Self::exact))).collect()
    }

    /// The keyword's value, with each schema in it put through `translate`.
    fn keyword(&mut self, keyword: &str, value: &Value, translate: fn(&mut Self, &Value) -> Value) -> Value {
        match (holds(keyword), value) {
            (Some(Holds::Schema), _) => translate(self, value),
            (Some(Holds::SchemaList), Value::Array(schemas)) => {
                schemas.iter().map(|inner| translate(self, inner)).collect()
            }
            (Some(Holds::SchemaMap), Value::Object(schemas)) => {
                schemas.iter().map(|(key, inner)| (key.clone(), translate(self, inner))).collect()
            }
            _ => match value.as_u64().filter(|_| keyword == "$ref") {
                Some(index) => format!("#/$defs/d{}", self.used.insert_full(index as usize).0).into(),
                None => value.clone(),
            },
        }
    }
}
