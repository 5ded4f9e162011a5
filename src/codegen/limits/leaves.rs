//! How each kind of value appears in TypeScript and in JSON Schema.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::Value;
use ts_rs::{Config, TS};

use crate::limits::instant::Instant;
use crate::limits::value::*;

/// Describes a type that has no name of its own outside Rust. In `$typescript`, `T` stands for the type it holds.
macro_rules! leaf {
    ($type:ident$(<$inner:ident>)?, $typescript:literal, |$generator:pat_param| $schema:expr) => {
        impl$(<$inner: TS>)? TS for $type$(<$inner>)? {
            type WithoutGenerics = Self;
            type OptionInnerType = Self;

            fn name(_config: &Config) -> String {
                String::from($typescript)$(.replace('T', &$inner::name(_config)))?
            }

            fn inline(_config: &Config) -> String {
                String::from($typescript)$(.replace('T', &$inner::inline(_config)))?
            }
        }

        impl$(<$inner: JsonSchema>)? JsonSchema for $type$(<$inner>)? {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                (String::from(stringify!($type))$(+ &$inner::schema_name())?).into()
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                $schema
            }
        }
    };
}

leaf!(Str, "string", |_| json_schema!({ "type": "string" }));
leaf!(Name, "string", |_| json_schema!({ "type": "string", "minLength": 1 }));
leaf!(Instant, "string", |_| json_schema!({ "type": "string", "format": "date-time" }));
leaf!(VersionOne, "1", |_| json_schema!({ "const": 1 }));
leaf!(Whole, "number", |_| within(Whole::RANGE));
leaf!(Count, "number", |_| within(Count::RANGE));
leaf!(PositiveCount, "number", |_| within(PositiveCount::RANGE));
leaf!(Amount, "number", |_| within(Amount::RANGE));
leaf!(PositiveAmount, "number", |_| within(PositiveAmount::RANGE));
leaf!(HoursOfWeek, "number", |_| within(HoursOfWeek::RANGE));
leaf!(Entry<T>, "T", |all| all.subschema_for::<T>());
leaf!(Nullable<T>, "T | null", |all| json_schema!({ "oneOf": [all.subschema_for::<T>(), { "type": "null" }] }));
leaf!(Map<T>, "Record<string, T>", |all| {
    json_schema!({ "type": "object", "additionalProperties": all.subschema_for::<T>() })
});

fn within(range: Range) -> Schema {
    let mut schema = json_schema!({ "type": if range.whole { "integer" } else { "number" } });
    let mut bound = |keyword: &str, value: f64| schema.insert(keyword.into(), Value::from(value as i64));
    if range.min == ABOVE_ZERO {
        bound("exclusiveMinimum", 0.0);
    } else {
        bound("minimum", range.min);
    }
    if range.max < f64::MAX {
        bound("maximum", range.max);
    }
    schema
}
