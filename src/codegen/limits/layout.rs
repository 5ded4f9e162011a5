//! What JavaScript must know of the tape.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::schema_of;
use super::tape::{KIND_BITS, Kind, MAX_CELLS, MAX_DEPTH, RECORDS, WORDS};
use crate::codegen::emit;
use crate::limits::parse::ParsedLimits;
use crate::limits::resolve::resolve;
use crate::limits::samples::{block, spawn};
use crate::limits::shape::{Grant, Limits};

/// A value of each of [`RECORDS`], for its keys.
fn sample_records() -> [Value; RECORDS.len()] {
    let limits = json!(resolve(&block(json!({})), &"main".into(), &spawn(json!({})), None).unwrap());
    [limits.clone(), limits["sources"].clone()]
}

/// The key of every field of every shape, and whether it ever holds a map of names.
fn fields() -> BTreeMap<String, bool> {
    let mut fields = BTreeMap::new();
    for root in [schema_of::<Limits>(), schema_of::<ParsedLimits>(), schema_of::<Grant>()] {
        let definitions = root["definitions"].as_object().into_iter().flat_map(|all| all.values());
        let shapes = definitions.chain([&root]).filter_map(|shape| shape["properties"].as_object());
        for (key, field) in shapes.flatten() {
            *fields.entry(key.clone()).or_default() |= field["additionalProperties"].is_object();
        }
    }
    fields
}

fn cases(bodies: impl IntoIterator<Item = String>) -> String {
    bodies.into_iter().enumerate().map(|(index, body)| format!("    case {index}: {body}\n")).collect()
}

#[test]
#[ignore = "run by `npm run generate`"]
fn limits_tape() {
    let kinds: String = Kind::ALL.iter().map(|&kind| format!("  {kind:?} = {},\n", kind as u8)).collect();
    let words = json!(WORDS);
    let fields = fields();
    let field_keys = json!(fields.keys().collect::<Vec<_>>());
    let map_keys = json!(fields.keys().filter(|&key| fields[key]).collect::<Vec<_>>());
    let stores = cases(WORDS.iter().map(|word| format!("object.{word} = value; break;")));
    let literals = cases(sample_records().map(|record| {
        let fields = record.as_object().unwrap().keys().map(|key| format!("      {key}: tape.read(),\n"));
        format!("return {{\n{}    }};", fields.collect::<String>())
    }));
    let source = format!(
        "\
// biome-ignore-all lint/suspicious/noConstEnum: tsc inlines them into the hot loops, and no entry exports them

export const enum Kind {{
{kinds}}}

export const enum Layout {{
  KindBits = {KIND_BITS},
  MaxDepth = {MAX_DEPTH},
  MaxCells = {MAX_CELLS},
}}

export const WORDS: readonly string[] = {words};

/** The key of every field of every shape. */
export const FIELD_KEYS: readonly string[] = {field_keys};

/** The keys under which an object is a map of names. */
export const MAP_KEYS: readonly string[] = {map_keys};

/** `object[WORDS[index]] = value`, but several times faster, since V8 learns each store by itself. */
export function storeWord(object: Record<string, unknown>, index: number, value: unknown): void {{
  switch (index) {{
{stores}  }}
}}

/** Builds a struct that crosses without its keys. */
export function readRecord(index: number, tape: {{ read(): unknown }}): object | undefined {{
  switch (index) {{
{literals}  }}
}}
"
    );
    emit("js/generated/limits-tape.ts", &source);
}
