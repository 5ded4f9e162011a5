//! A caller's JSON Schema: the judge of an answer, and the plainer form of it that a model is shown.
//!
//! `normalize` turns every dialect into one. From that, `portable` makes what the model sees and `rules` makes what
//! `check` and `explain` apply. The `jsonschema` crate judges the keywords that look at one value. Those that hold
//! other schemas are followed here, because the crate cannot be stopped, and explains a union by explaining every
//! branch, which in a recursive schema takes time and memory without bound.

mod budget;
mod check;
mod explain;
mod keywords;
mod normalize;
mod pattern;
mod portable;
mod references;
mod rules;

use serde_json::Value;

use super::invalid;
use crate::error::Result;
use crate::text::shortened;
use budget::{Budget, TooCostly};
use explain::Fault;
use portable::{DeepUnions, WRAPPER};
use rules::Node;

const MAX_BYTES: usize = 4 << 20;
const MAX_FAULTS_SHOWN: usize = 10;

pub struct Schema {
    /// An object schema in the keywords that drafts 07 and 2020-12 share. What it cannot enforce, it describes in
    /// words.
    pub portable: Value,
    /// The same for Claude Code's own check of an answer, which a recursive union would keep busy for hours.
    pub portable_for_claude: Value,
    is_wrapped: bool,
    /// The root, and then the target of each reference.
    definitions: Vec<Node>,
}

/// Why a schema cannot be used.
#[derive(Debug, thiserror::Error)]
enum Unusable {
    #[error("not a usable JSON Schema at {place}: {}", shortened(reason))]
    At { place: Place, reason: String },
    #[error("too large or too complex to compile")]
    TooCostly,
}

impl From<TooCostly> for Unusable {
    fn from(_: TooCostly) -> Self {
        Self::TooCostly
    }
}

/// A JSON pointer into a schema or an answer, for a message. Of a very long one only the end is kept.
#[derive(Clone, Debug, PartialEq)]
struct Place(String);

impl Place {
    const MAX_BYTES: usize = 300;

    fn new(pointer: &str) -> Self {
        match pointer.len().checked_sub(Self::MAX_BYTES) {
            Some(excess @ 1..) => Self(format!("…{}", &pointer[pointer.ceil_char_boundary(excess)..])),
            _ => Self(pointer.to_owned()),
        }
    }

    fn join(&self, step: &str) -> Self {
        Self::new(&format!("{}/{}", self.0, step.replace('~', "~0").replace('/', "~1")))
    }

    fn unusable(&self, reason: impl ToString) -> Unusable {
        Unusable::At { place: self.clone(), reason: reason.to_string() }
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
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
        Self::compile(&source).map_err(|fault| invalid(name, fault.to_string()))
    }

    fn compile(source: &Value) -> std::result::Result<Self, Unusable> {
        let mut budget = Budget::for_compiling();
        let document = normalize::normalize(source, &mut budget)?;
        let definitions = rules::compile(&document, &mut budget)?;
        let (portable, is_wrapped) = portable::translate(&document, DeepUnions::Kept);
        let (portable_for_claude, _) = portable::translate(&document, DeepUnions::Described);
        Ok(Self { portable, portable_for_claude, is_wrapped, definitions })
    }

    /// The caller's value inside an answer to [`Self::portable`].
    pub fn unwrap(&self, mut answer: Value) -> Option<Value> {
        if self.is_wrapped { answer.get_mut(WRAPPER).map(Value::take) } else { Some(answer) }
    }

    /// The first rule that `value` breaks. It names a place in the schema, since even a value's keys are model text.
    pub fn broken_rule(&self, value: &Value) -> Option<String> {
        match self.faults(value, 1) {
            Ok(faults) => faults.first().map(|fault| fault.rule.to_string()),
            Err(TooCostly) => Some("#, which is too costly to apply to it".to_owned()),
        }
    }

    /// What is wrong with an answer to [`Self::portable`], for the model that gave it.
    pub fn feedback(&self, answer: &Value) -> Option<String> {
        let Some(value) = (if self.is_wrapped { answer.get(WRAPPER) } else { Some(answer) }) else {
            return Some(format!("\"{WRAPPER}\" is a required property"));
        };
        let Ok(faults) = self.faults(value, MAX_FAULTS_SHOWN) else {
            return Some("it is too costly to check, so give one that is smaller or less deeply nested".to_owned());
        };
        let faults: Vec<_> =
            faults.iter().map(|fault| format!("at {}: {}", fault.at, shortened(&fault.message))).collect();
        (!faults.is_empty()).then(|| faults.join("; "))
    }

    fn faults(&self, value: &Value, limit: usize) -> std::result::Result<Vec<Fault>, TooCostly> {
        explain::faults(&self.definitions, value, limit)
    }
}

#[cfg(test)]
mod tests;
