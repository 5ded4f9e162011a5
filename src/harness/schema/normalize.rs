//! Rewrites a schema of any draft, or of OpenAPI, as draft 2020-12 with every reference resolved.
//!
//! Generators mix dialects and often name none. So each spelling is taken wherever it can mean only one thing.

use std::ptr;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value, json};

use super::budget::Budget;
use super::keywords::{Holds, applies_in_place, holds};
use super::references::{References, Scope};
use super::{Place, Unusable};

/// A schema that is both used in place and referred to is copied, so the result can outgrow its source.
const MAX_BYTES: usize = 16 << 20;
/// About what a keyword takes as text, apart from its value.
const KEYWORD_BYTES: usize = 16;

pub struct Document {
    /// The root, and then the target of each reference. Here a `$ref` holds an index into this list.
    pub definitions: Vec<(Place, Value)>,
    /// Before draft 2019-09, `format` was a rule and not a note.
    pub asserts_formats: bool,
}

struct Normalizer<'a, 'b> {
    references: References<'a>,
    is_draft_07_or_older: bool,
    targets: IndexMap<(*const Value, Scope<'a>), (Place, &'a Value)>,
    /// For each definition begun, those that it applies to the same value.
    in_place_references: Vec<Vec<usize>>,
    bytes: usize,
    budget: &'b mut Budget,
}

#[derive(Clone)]
struct Position<'a> {
    place: Place,
    scope: Scope<'a>,
    /// Whether the schema here judges the same value as the definition that it is part of.
    is_in_place: bool,
}

pub fn normalize(source: &Value, budget: &mut Budget) -> Result<Document, Unusable> {
    let dialect = source["$schema"].as_str().unwrap_or_default();
    let references = References::new(source, if dialect.contains("draft-04") { "id" } else { "$id" }, budget)?;
    let mut normalizer = Normalizer {
        references,
        is_draft_07_or_older: dialect.contains("draft-0"),
        targets: IndexMap::new(),
        in_place_references: Vec::new(),
        bytes: 0,
        budget,
    };
    normalizer.define(source, &Scope::default(), "#");
    let mut definitions = Vec::new();
    while let Some(((_, scope), (place, schema))) = normalizer.targets.get_index(definitions.len()) {
        let (position, schema) = (Position { place: place.clone(), scope: scope.clone(), is_in_place: true }, *schema);
        normalizer.in_place_references.push(Vec::new());
        definitions.push((position.place.clone(), normalizer.schema(schema, position)?));
    }
    if let Some(index) = find_loop(&normalizer.in_place_references) {
        return Err(definitions[index].0.unusable("its references go round in a loop"));
    }
    Ok(Document { definitions, asserts_formats: normalizer.is_draft_07_or_older })
}

impl<'a> Normalizer<'a, '_> {
    fn define(&mut self, target: &'a Value, from: &Scope<'a>, reference: &str) -> usize {
        let entry = self.targets.entry((ptr::from_ref(target), self.references.enter(from, target)));
        let index = entry.index();
        entry.or_insert_with(|| (Place::new(reference), target));
        index
    }

    fn schema(&mut self, schema: &'a Value, mut position: Position<'a>) -> Result<Value, Unusable> {
        self.spend(0)?;
        let keywords = match schema {
            Value::Object(keywords) => keywords,
            Value::Bool(_) => return Ok(schema.clone()),
            _ => return Err(position.place.unusable("expected a schema, which is an object or a boolean")),
        };
        position.scope = self.references.enter(&position.scope, schema);
        let has_only_reference = self.is_draft_07_or_older && keywords.contains_key("$ref");
        let mut normal = Map::new();
        for (keyword, value) in keywords {
            let Some(name) = current_name(keyword, schema) else { continue };
            let Some(kind) = holds(name).filter(|&kind| !has_only_reference || kind == Holds::Annotation) else {
                continue;
            };
            let is_in_place = position.is_in_place && applies_in_place(name);
            let inner = Position { place: position.place.join(keyword), scope: position.scope.clone(), is_in_place };
            let value = match (kind, value) {
                (Holds::Schema, _) => self.schema(value, inner)?,
                (Holds::SchemaList, Value::Array(schemas)) if !schemas.is_empty() || name == "prefixItems" => {
                    let each = |(index, schema): (usize, _)| self.schema(schema, inner.join(&index.to_string()));
                    schemas.iter().enumerate().map(each).collect::<Result<_, _>>()?
                }
                (Holds::SchemaList, _) => return Err(inner.place.unusable("expected a list of schemas")),
                (Holds::SchemaMap, Value::Object(schemas)) => {
                    let each = |(key, schema): (&String, &'a Value)| {
                        self.spend(key.len())?;
                        let schema = match schema {
                            // Draft 07's `dependencies` may list properties in place of a schema.
                            Value::Array(_) if keyword == "dependencies" => {
                                json!({ "required": self.plain("required", schema)? })
                            }
                            _ => self.schema(schema, inner.join(key))?,
                        };
                        Ok((key.clone(), schema))
                    };
                    schemas.iter().map(each).collect::<Result<_, Unusable>>()?
                }
                (Holds::SchemaMap, _) => return Err(inner.place.unusable("expected an object of schemas")),
                _ => self.plain(name, value)?,
            };
            normal.insert(name.to_owned(), value);
        }
        self.add_references(schema, &position, &mut normal)?;
        Ok(if schema["nullable"] == true { or_null(normal) } else { normal.into() })
    }

    fn plain(&mut self, keyword: &str, value: &Value) -> Result<Value, Unusable> {
        self.spend(value.to_string().len())?;
        Ok(match (keyword, value) {
            // A repeat changes nothing, but validators refuse it.
            ("enum" | "required" | "type", Value::Array(items)) => {
                items.iter().collect::<IndexSet<_>>().into_iter().cloned().collect()
            }
            _ => value.clone(),
        })
    }

    fn add_references(
        &mut self,
        schema: &Value,
        position: &Position<'a>,
        normal: &mut Map<String, Value>,
    ) -> Result<(), Unusable> {
        for keyword in ["$ref", "$dynamicRef", "$recursiveRef"] {
            let Some(reference) = schema.get(keyword) else { continue };
            let place = position.place.join(keyword);
            let reference = reference.as_str().ok_or_else(|| place.unusable("expected a string"))?;
            let link = match self.references.resolve(&position.scope, reference, keyword != "$ref") {
                Some(target) => {
                    let index = self.define(target, &position.scope, reference);
                    if position.is_in_place {
                        self.in_place_references.last_mut().expect("a definition is begun").push(index);
                    }
                    Value::from(index)
                }
                // The answer is itself a schema. The `jsonschema` crate carries the drafts.
                None if reference.contains("://json-schema.org/") => Value::from(reference),
                None => {
                    return Err(place.unusable(format!("{reference:?} is not in this schema, and nothing is fetched")));
                }
            };
            if !normal.contains_key("$ref") {
                normal.insert("$ref".into(), link);
            } else if let Value::Array(parts) = normal.entry("allOf").or_insert(json!([])) {
                parts.push(json!({ "$ref": link }));
            }
        }
        Ok(())
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Unusable> {
        self.bytes += bytes + KEYWORD_BYTES;
        if self.bytes > MAX_BYTES {
            return Err(Unusable::TooCostly);
        }
        Ok(self.budget.step()?)
    }
}

impl Position<'_> {
    fn join(&self, step: &str) -> Self {
        Self { place: self.place.join(step), scope: self.scope.clone(), is_in_place: self.is_in_place }
    }
}

/// What draft 2020-12 calls this keyword of `schema`, if it has a use for it.
fn current_name<'k>(keyword: &'k str, schema: &Value) -> Option<&'k str> {
    match keyword {
        "items" if schema["items"].is_array() => Some("prefixItems"),
        "additionalItems" => schema["items"].is_array().then_some("items"),
        "dependencies" => Some("dependentSchemas"),
        // In draft 04 and OpenAPI 3.0 these are flags on the bound.
        "exclusiveMinimum" | "exclusiveMaximum" if schema[keyword].is_boolean() => None,
        "minimum" if schema["exclusiveMinimum"] == true => Some("exclusiveMinimum"),
        "maximum" if schema["exclusiveMaximum"] == true => Some("exclusiveMaximum"),
        "title" | "description" if !schema[keyword].is_string() => None,
        "prefixItems" if schema[keyword] == json!([]) => None,
        _ => Some(keyword),
    }
}

/// OpenAPI 3.0's `nullable: true`.
fn or_null(mut schema: Map<String, Value>) -> Value {
    let mut outer: Map<_, _> =
        ["title", "description"].into_iter().filter_map(|keyword| schema.shift_remove_entry(keyword)).collect();
    outer.insert("anyOf".into(), json!([schema, { "type": "null" }]));
    outer.into()
}

/// A definition that would be applied to one value for ever.
fn find_loop(references: &[Vec<usize>]) -> Option<usize> {
    let mut referrers = vec![0; references.len()];
    references.iter().flatten().for_each(|&target| referrers[target] += 1);
    // Take away those that nothing refers to, again and again. Only a loop keeps any alive.
    let mut free: Vec<_> = (0..references.len()).filter(|&index| referrers[index] == 0).collect();
    while let Some(index) = free.pop() {
        for &target in &references[index] {
            referrers[target] -= 1;
            free.extend((referrers[target] == 0).then_some(target));
        }
    }
    referrers.iter().position(|&count| count > 0)
}
