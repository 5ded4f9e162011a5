//! Writes JSON Schemas as zod source. Unlike zod's `fromJSONSchema`, source gives `z.infer` the exact types.

use std::collections::HashMap;

use serde_json::Value;

use crate::limits::value::MAX_WHOLE;

#[derive(Default)]
pub struct Module {
    /// The export for each Rust type so far, which later ones refer to.
    exported: HashMap<String, &'static str>,
    body: String,
}

impl Module {
    pub fn export(&mut self, name: &'static str, root: Value) {
        let expression = Writer { module: self, root: &root }.expression(&root, "");
        self.body += &format!("\n{}export const {name} = {expression};\n", comment(&root, ""));
        self.exported.insert(root["title"].as_str().unwrap().into(), name);
    }

    pub fn source(&self) -> String {
        format!("import * as z from \"zod\";\n{}", self.body)
    }
}

fn comment(schema: &Value, indent: &str) -> String {
    schema["description"].as_str().map(|text| format!("{indent}/** {text} */\n")).unwrap_or_default()
}

struct Writer<'a> {
    module: &'a Module,
    root: &'a Value,
}

impl Writer<'_> {
    fn expression(&self, schema: &Value, indent: &str) -> String {
        let nested = |inner: &Value| self.expression(inner, indent);
        let list = |options: &[Value]| options.iter().map(nested).collect::<Vec<_>>().join(", ");
        let array_at = |keyword: &str| schema[keyword].as_array().map(Vec::as_slice);

        if let Some(name) = schema["$ref"].as_str().and_then(|target| target.strip_prefix("#/definitions/")) {
            let exported = self.module.exported.get(name);
            return exported.map_or_else(|| nested(&self.root["definitions"][name]), |&export| export.into());
        }
        if let Some(only) = schema.get("const") {
            return format!("z.literal({only})");
        }
        match (array_at("allOf"), array_at("oneOf"), array_at("anyOf"), array_at("enum")) {
            (Some([only]), ..) => return nested(only),
            (_, Some([value, null]), ..) if null["type"] == "null" => return nested(value) + ".nullable()",
            (_, Some(options), ..) => return format!("z.discriminatedUnion(\"kind\", [{}])", list(options)),
            (.., Some(options), _) => return format!("z.union([{}])", list(options)),
            (.., Some([only])) => return format!("z.literal({only})"),
            (.., Some(_)) => return format!("z.enum({})", schema["enum"]),
            _ => {}
        }
        match schema["type"].as_str().unwrap_or_default() {
            "object" if schema.get("properties").is_some() => self.object(schema, indent),
            "object" => format!("z.record(z.string(), {})", nested(&schema["additionalProperties"])),
            "array" => format!("z.array({})", nested(&schema["items"])),
            "string" if schema["format"] == "date-time" => "z.iso.datetime({ offset: true })".into(),
            "string" => format!("z.string(){}", checks(schema)),
            "integer" => format!("z.number().int(){}", checks(schema)),
            "number" => format!("z.number(){}", checks(schema)),
            "boolean" => "z.boolean()".into(),
            _ => panic!("no zod for {schema}"),
        }
    }

    fn object(&self, schema: &Value, indent: &str) -> String {
        let inner = format!("{indent}  ");
        let mut source = String::from("z.strictObject({\n");
        for (key, field) in schema["properties"].as_object().unwrap() {
            let required = schema["required"].as_array().is_some_and(|keys| keys.iter().any(|each| each == key));
            let optional = if required { "" } else { ".optional()" };
            source += &format!("{inner}{key}: {}{optional},\n", self.expression(field, &inner));
        }
        format!("{source}{indent}}})")
    }
}

/// zod's `int` already keeps to the safe integers.
fn checks(schema: &Value) -> String {
    [("minLength", "min"), ("minimum", "min"), ("exclusiveMinimum", "gt"), ("maximum", "max")]
        .into_iter()
        .filter_map(|(keyword, method)| Some((method, schema[keyword].as_f64()?)))
        .filter(|(_, bound)| bound.abs() != MAX_WHOLE)
        .map(|(method, bound)| format!(".{method}({bound})"))
        .collect()
}
