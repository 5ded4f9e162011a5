//! The keywords of draft 2020-12, by what they hold.

use serde_json::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    Schema,
    SchemaList,
    SchemaMap,
    /// A rule that looks at one value and at no other schema.
    Assertion,
    /// A rule that `rules` reads along with another, or applies by itself.
    Parameter,
    /// Words for the reader.
    Annotation,
}

/// `None` for a keyword that says nothing about an answer, such as `$comment`, `discriminator` or `x-order`.
#[rustfmt::skip]
pub fn holds(keyword: &str) -> Option<Holds> {
    Some(match keyword {
        "not" | "if" | "then" | "else" | "items" | "contains" | "additionalProperties" | "propertyNames"
        | "unevaluatedItems" | "unevaluatedProperties" => Holds::Schema,
        "allOf" | "anyOf" | "oneOf" | "prefixItems" => Holds::SchemaList,
        "properties" | "patternProperties" | "dependentSchemas" => Holds::SchemaMap,
        "type" | "const" | "enum" | "format" | "required" | "dependentRequired" | "multipleOf" | "minimum" | "maximum"
        | "exclusiveMinimum" | "exclusiveMaximum" | "minLength" | "maxLength" | "minItems" | "maxItems" | "uniqueItems"
        | "minProperties" | "maxProperties" => Holds::Assertion,
        "pattern" | "minContains" | "maxContains" => Holds::Parameter,
        "title" | "description" | "default" | "examples" | "example" | "deprecated" | "contentEncoding"
        | "contentMediaType" => Holds::Annotation,
        _ => return None,
    })
}

/// Whether the keyword's schemas apply to the value itself, and not to its items or properties.
pub fn applies_in_place(keyword: &str) -> bool {
    matches!(keyword, "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else" | "dependentSchemas")
}

/// The index of the definition that a normalized schema refers to.
pub fn reference(schema: &Value) -> Option<usize> {
    schema["$ref"].as_u64().map(|index| index as usize)
}
