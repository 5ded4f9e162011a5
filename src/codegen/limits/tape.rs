//! What JavaScript must know of the tape.

use serde_json::{Value, json};

use crate::codegen::emit;
use crate::limits::resolve::fold;
use crate::limits::tape::{JsonTape, KIND_BITS, Kind, MAP_WORDS, MAX_CELLS, MAX_DEPTH, RECORDS, UnknownKeys, WORDS};

/// A value of each of [`RECORDS`], for its keys.
fn sample_records() -> [Value; RECORDS.len()] {
    let pool = json!({ "config_dir": "/", "ceiling_five_hour": 1, "reserve_seven_day": 1 });
    let request = json!({ "now": 0, "pool": "", "poolLimits": pool, "overrides": [] });
    let request = JsonTape::of_valid(request.to_string()).unwrap().tape().root().read(UnknownKeys::Refused);
    let limits = json!(fold(&request.unwrap()).unwrap());
    [limits.clone(), limits["sources"].clone()]
}

fn cases(bodies: impl IntoIterator<Item = String>) -> String {
    bodies.into_iter().enumerate().map(|(index, body)| format!("    case {index}: {body}\n")).collect()
}

#[test]
#[ignore = "run by `npm run generate`"]
fn limits_tape() {
    let kinds: String = Kind::ALL.iter().map(|&kind| format!("  {kind:?} = {},\n", kind as u8)).collect();
    let words = json!(WORDS);
    let stores = cases(WORDS.iter().map(|word| format!("object.{word} = value; break;")));
    let literals = cases(sample_records().map(|record| {
        let fields = record.as_object().unwrap().keys().map(|key| format!("      {key}: tape.read(),\n"));
        format!("return {{\n{}    }};", fields.collect::<String>())
    }));
    let source = format!(
        "\
// biome-ignore-all lint/suspicious/noConstEnum: tsc inlines them into the hot loops, and no entry exports them
// biome-ignore-all lint/suspicious/noDuplicateEnumValues: Layout holds unrelated constants

export const enum Kind {{
{kinds}}}

export const enum Layout {{
  KindBits = {KIND_BITS},
  MapWords = {MAP_WORDS},
  MaxDepth = {MAX_DEPTH},
  MaxCells = {MAX_CELLS},
}}

export const WORDS: readonly string[] = {words};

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
