use fastrand::Rng;
use serde_json::{Map, json};

use super::*;

fn compiled(schema: Value) -> Schema {
    Schema::compile(&schema).unwrap()
}

fn refusal(schema: Value) -> String {
    Schema::compile(&schema).err().unwrap().to_string()
}

fn feedback(schema: &Schema, value: Value) -> String {
    schema.feedback(&if schema.is_wrapped { json!({ WRAPPER: value }) } else { value }).unwrap_or_default()
}

#[track_caller]
fn check(schema: Value, good: Value, bad: Value) -> Schema {
    let schema = compiled(schema);
    assert_eq!(feedback(&schema, good), "");
    assert!(schema.broken_rule(&bad).is_some());
    schema
}

/// As the session's thread has.
fn with_large_stack(work: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(16 << 20).spawn(work).unwrap().join().unwrap();
}

fn tree_of_eight_kinds() -> Schema {
    let kind = |kind: usize| {
        let properties = json!({ "children": { "items": { "$ref": "#" } }, "kind": { "const": kind }, "size": { "type": "number" } });
        json!({ "type": "object", "properties": properties, "required": ["kind"] })
    };
    compiled(json!({ "oneOf": (0..8).map(kind).collect::<Value>() }))
}

#[test]
fn a_wrong_leaf_deep_in_a_recursive_union_is_named() {
    with_large_stack(|| {
        let answer =
            (0..50).fold(json!({ "kind": 7, "size": "big" }), |child, _| json!({ "children": [child], "kind": 7 }));
        let schema = tree_of_eight_kinds();
        assert!(feedback(&schema, answer.clone()).ends_with("/children/0/size: value is not of type \"number\""));
        assert_eq!(schema.broken_rule(&answer).unwrap(), "#/oneOf/7/properties/size/type");
    });
}

#[test]
fn claude_is_told_of_recursion_in_words_only_where_a_union_would_multiply_it() {
    let item = |schema: &Value| schema["$defs"]["d0"]["anyOf"][0]["properties"]["children"]["items"].to_string();
    let tree = tree_of_eight_kinds();
    assert_eq!(item(&tree.portable), r##"{"$ref":"#/$defs/d0"}"##);
    assert!(item(&tree.portable_for_claude).starts_with(r#"{"description":"#));
    let list = compiled(json!({ "properties": { "next": { "anyOf": [{ "$ref": "#" }, { "type": "null" }] } } }));
    assert_eq!(list.portable_for_claude, list.portable);
}

#[test]
fn an_unknown_tag_is_answered_with_the_known_ones() {
    assert_eq!(
        feedback(&tree_of_eight_kinds(), json!({ "kind": 9 })),
        "at #/kind: expected 0 or 1 or 2 or 3 or 4 or 5 or 6 or 7"
    );
}

#[test]
fn a_value_that_fits_no_choice_is_told_what_would() {
    let schema =
        compiled(json!({ "anyOf": [{ "anyOf": [{ "const": "all" }, { "type": "array" }] }, { "type": "null" }] }));
    assert_eq!(feedback(&schema, json!(1)), r#"at #: expected "all" or type "array" or type "null""#);
}

#[test]
fn a_union_with_no_tag_is_explained_by_the_choice_with_those_keys() {
    let choice = |key: &str| json!({ "properties": { key: { "type": "string" } }, "required": [key] });
    let schema = compiled(json!({ "anyOf": [choice("a"), choice("b")] }));
    assert_eq!(feedback(&schema, json!({ "b": 1 })), "at #/b: value is not of type \"string\"");
}

#[test]
fn faults_are_few_and_short_and_the_rule_quotes_nothing_of_the_answer() {
    let schema = compiled(json!({ "type": "object", "additionalProperties": false }));
    let answer: Value = (0..1000).map(|index| (format!("{}{index}", "k".repeat(5000)), 1)).collect();
    assert!((1000..4000).contains(&feedback(&schema, answer.clone()).len()));
    assert_eq!(schema.broken_rule(&answer).unwrap(), "#/additionalProperties");
}

/// Definition `n` is `link` of a reference to `n + 1`, and the last is a string.
fn chain(length: usize, link: impl Fn(Value) -> Value) -> Value {
    let links = (0..length).map(|index| link(json!({ "$ref": format!("#/$defs/{}", index + 1) })));
    json!({ "$ref": "#/$defs/0", "$defs": links.chain([json!({ "type": "string" })]).collect::<Value>() })
}

#[test]
fn references_that_double_at_every_level_are_followed_once() {
    for keyword in ["allOf", "anyOf"] {
        let schema = compiled(chain(60, |next| json!({ keyword: [next, next], "unevaluatedProperties": false })));
        assert_eq!(feedback(&schema, json!("text")), "");
        assert!(feedback(&schema, json!({})).contains("\"string\""));
    }
}

#[test]
fn a_chain_too_long_for_the_stack_is_given_up() {
    with_large_stack(|| {
        assert!(feedback(&compiled(chain(5000, |next| json!({ "allOf": [next] }))), json!("")).contains("too costly"))
    });
}

#[test]
fn work_that_outlasts_its_budget_is_given_up() {
    let choices: Value = (0..3000).map(|_| json!({ "not": {} })).chain([json!({})]).collect();
    let schema = compiled(json!({ "items": { "anyOf": choices } }));
    assert!(feedback(&schema, vec![0; 1_000_000].into()).contains("too costly"));
}

#[test]
fn a_schema_that_grows_by_copying_is_refused() {
    let deep = (0..40).fold(json!({ "const": "x".repeat(1 << 20) }), |inner, _| json!({ "items": inner }));
    let references: Value =
        (0..40).map(|depth| json!({ "$ref": format!("#/$defs/deep{}", "/items".repeat(depth)) })).collect();
    assert_eq!(
        refusal(json!({ "$defs": { "deep": deep }, "anyOf": references })),
        "too large or too complex to compile"
    );
}

#[test]
fn a_loop_of_references_is_refused_and_recursion_is_not() {
    assert!(refusal(json!({ "anyOf": [{ "not": { "$ref": "#" } }] })).contains("loop"));
    check(json!({ "type": "array", "items": { "$ref": "#" } }), json!([[], [[]]]), json!([[1]]));
}

#[test]
fn a_mistake_in_a_schema_is_refused_with_its_place() {
    for (schema, place) in [
        (json!({ "properties": { "a": { "type": "word" } } }), "#/properties/a/type"),
        (json!({ "items": { "$ref": "https://example.com/a" } }), "#/items/$ref"),
        (json!({ "anyOf": [{ "pattern": "(" }] }), "#/anyOf/0/pattern"),
        (json!({ "properties": { "a": "string" } }), "#/properties/a"),
        (json!({ "allOf": {} }), "#/allOf"),
    ] {
        assert!(refusal(schema).contains(&format!("at {place}:")), "{place}");
    }
}

#[test]
fn a_reference_by_id_shows_the_model_its_target() {
    let plan = json!({ "$id": "Plan", "type": "object", "properties": { "next": { "$ref": "Plan" } } });
    let schema =
        check(json!({ "$defs": { "Plan": plan }, "$ref": "Plan" }), json!({ "next": {} }), json!({ "next": 1 }));
    let shown = json!({ "type": "object", "properties": { "next": { "$ref": "#/$defs/d0" } } });
    assert_eq!((&schema.portable["properties"], &schema.portable["$defs"]["d0"]), (&shown["properties"], &shown));
}

#[test]
fn ids_may_be_urls_urns_anchors_or_repeated() {
    for (id, reference) in
        [("word.json", "https://example.com/a/word.json"), ("urn:x:word", "urn:x:word#"), ("#word", "#word")]
    {
        let word = json!({ "$id": id, "type": "string" });
        let schema = json!({ "$id": "https://example.com/a/root", "$defs": { "default": word, "again": word }, "items": { "$ref": reference } });
        check(schema, json!(["a"]), json!([1]));
    }
}

#[test]
fn a_pointer_under_an_id_is_tried_there_and_then_from_the_top() {
    let list = json!({ "$id": "List", "prefixItems": [{ "$ref": "#/$defs/a" }, { "$ref": "#/$defs/b" }], "$defs": { "a": { "const": 1 } } });
    check(
        json!({ "$ref": "List", "$defs": { "list": list, "a": false, "b": { "const": 2 } } }),
        json!([1, 2]),
        json!([1, 1]),
    );
}

#[test]
fn a_dynamic_reference_takes_the_outermost_anchor() {
    let list =
        json!({ "$id": "list", "items": { "$dynamicRef": "#item" }, "$defs": { "any": { "$dynamicAnchor": "item" } } });
    let words =
        json!({ "$id": "words", "$ref": "list", "$defs": { "word": { "$dynamicAnchor": "item", "type": "string" } } });
    let schema =
        json!({ "prefixItems": [{ "$ref": "list" }, { "$ref": "words" }], "$defs": { "list": list, "words": words } });
    check(schema, json!([[1], ["a"]]), json!([[1], [1]]));
}

#[test]
fn an_answer_may_be_a_schema() {
    check(
        json!({ "$ref": "http://json-schema.org/draft-07/schema#" }),
        json!({ "type": "string" }),
        json!({ "type": 1 }),
    );
}

#[test]
fn openapis_spellings_are_understood() {
    let price = json!({ "type": "number", "minimum": 0, "exclusiveMinimum": true, "nullable": true, "x-order": 1 });
    let schema =
        json!({ "items": { "$ref": "#/components/schemas/Price" }, "components": { "schemas": { "Price": price } } });
    let schema = check(schema, json!([1, null]), json!([0]));
    assert_eq!(
        schema.portable["$defs"]["d0"],
        json!({ "anyOf": [{ "type": "number", "exclusiveMinimum": 0 }, { "type": "null" }] })
    );
}

#[test]
fn draft_07s_spellings_are_understood_with_no_draft_named() {
    check(json!({ "items": [{ "type": "string" }], "additionalItems": false }), json!(["a"]), json!(["a", 1]));
    check(
        json!({ "dependencies": { "a": ["b"], "c": { "required": ["d"] } } }),
        json!({ "a": 1, "b": 1 }),
        json!({ "c": 1 }),
    );
}

#[test]
fn draft_07_checks_formats_and_ignores_what_stands_beside_a_reference() {
    let item = json!({ "$ref": "#/definitions/day", "maxLength": 1 });
    let mut schema = json!({ "items": item, "definitions": { "day": { "format": "date" } } });
    check(schema.clone(), json!(["x"]), json!(["2031-01-02"]));
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    check(schema, json!(["2031-01-02"]), json!(["x"]));
}

#[test]
fn keys_that_the_api_refuses_at_the_top_travel_one_level_down() {
    for key in ["Invoice Number", "größe", "$ref", "", &"k".repeat(65)] {
        let schema = compiled(json!({ "type": "object", "properties": { key: { "type": "string" } } }));
        assert_eq!(schema.portable["properties"][WRAPPER]["properties"][key]["type"], "string");
        assert_eq!(schema.unwrap(json!({ WRAPPER: { key: "a" } })), Some(json!({ key: "a" })));
    }
}

#[test]
fn an_intersection_at_the_top_keeps_its_structure() {
    let schema = compiled(json!({ "type": "object", "allOf": [{ "properties": { "a": {} } }] }));
    assert_eq!(schema.portable["properties"][WRAPPER]["allOf"], json!([{ "properties": { "a": {} } }]));
}

fn random_value(random: &mut Rng, depth: usize) -> Value {
    match random.usize(..if depth == 0 { 3 } else { 7 }) {
        0 => Value::Null,
        1 => random.u8(..3).into(),
        2 => ["a", "b", "ab"][random.usize(..3)].into(),
        3 | 4 => (0..random.usize(..4)).map(|_| random_value(random, depth - 1)).collect(),
        _ => (0..random.usize(..4))
            .map(|_| (["a", "b", "ab"][random.usize(..3)], random_value(random, depth - 1)))
            .collect(),
    }
}

fn random_schema(random: &mut Rng, depth: usize) -> Value {
    let keywords = "type const required pattern minItems $ref minContains maxContains not if then else items contains \
        additionalProperties propertyNames unevaluatedItems unevaluatedProperties allOf anyOf oneOf prefixItems properties \
        patternProperties dependentSchemas";
    let keywords: Vec<_> = keywords.split(' ').take(if depth == 0 { 6 } else { usize::MAX }).collect();
    let mut schema = Map::new();
    for _ in 0..random.usize(..4) {
        let keyword = keywords[random.usize(..keywords.len())];
        let value = match (keyword, keywords::holds(keyword)) {
            (_, Some(keywords::Holds::Schema)) if random.usize(..4) == 0 => random.bool().into(),
            (_, Some(keywords::Holds::Schema)) => random_schema(random, depth - 1),
            (_, Some(keywords::Holds::SchemaList)) => (0..2).map(|_| random_schema(random, depth - 1)).collect(),
            (_, Some(keywords::Holds::SchemaMap)) => {
                json!({ "a": random_schema(random, depth - 1), "b": random_schema(random, 0) })
            }
            ("type", _) => ["object", "array", "string", "integer"][random.usize(..4)].into(),
            ("const", _) => random_value(random, 0),
            ("required", _) => json!(["a"]),
            ("pattern", _) => "^a".into(),
            ("$ref", _) => "#".into(),
            _ => random.u8(..3).into(),
        };
        schema.insert(keyword.to_owned(), value);
    }
    schema.into()
}

#[test]
fn verdicts_agree_with_the_jsonschema_crate_and_the_portable_form_refuses_no_good_answer() {
    let mut random = Rng::with_seed(4);
    let mut compared = 0;
    for _ in 0..1500 {
        let source = random_schema(&mut random, 3);
        let Ok(schema) = Schema::compile(&source) else { continue };
        let (reference, portable) =
            (jsonschema::validator_for(&source).unwrap(), jsonschema::draft7::new(&schema.portable).unwrap());
        for value in (0..20).map(|_| random_value(&mut random, 3)) {
            let is_valid = reference.is_valid(&value);
            assert_eq!(schema.broken_rule(&value).is_none(), is_valid, "{source} {value}");
            let can_be_sent = schema.is_wrapped || value.is_object();
            let answer = if schema.is_wrapped { json!({ WRAPPER: value }) } else { value };
            assert!(!is_valid || !can_be_sent || portable.is_valid(&answer), "{source} {answer}");
            compared += 1;
        }
    }
    assert!(compared > 15_000);
}
