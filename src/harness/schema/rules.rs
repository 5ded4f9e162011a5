//! A normalized schema, compiled for `check`.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use jsonschema::Validator;
use serde_json::{Map, Value};

use super::budget::Budget;
use super::keywords::{Holds, holds, reference};
use super::normalize::Document;
use super::pattern::Pattern;
use super::{Place, Unusable};

/// One schema. A value must pass all of its rules.
pub struct Node {
    pub place: Place,
    pub rules: Vec<Rule>,
}

pub enum Rule {
    /// The schema `false`.
    Never,
    Assertions(Arc<Assertions>),
    Pattern(Arc<Pattern>),
    /// An index into the definitions.
    Reference(usize),
    AllOf(Vec<Node>),
    AnyOf(Vec<Node>),
    OneOf(Vec<Node>),
    Not(Node),
    If {
        condition: Node,
        then: Option<Box<Node>>,
        otherwise: Option<Box<Node>>,
    },
    /// Each applies to an object that has its key.
    Dependent(IndexMap<String, Node>),
    Properties {
        named: IndexMap<String, Node>,
        patterned: Vec<(Arc<Pattern>, Node)>,
        others: Option<Box<Node>>,
    },
    PropertyNames(Node),
    Items {
        first: Vec<Node>,
        others: Option<Node>,
    },
    Contains {
        item: Node,
        min: u64,
        max: u64,
    },
    UnevaluatedProperties(Node),
    UnevaluatedItems(Node),
}

/// The keywords of one schema that look at a single value.
pub struct Assertions {
    pub keywords: Value,
    pub validator: Validator,
}

struct Compiler<'b> {
    asserts_formats: bool,
    /// Most schemas say `{"type":"string"}` many times.
    assertions: HashMap<String, Arc<Assertions>>,
    patterns: HashMap<String, Arc<Pattern>>,
    budget: &'b mut Budget,
}

pub fn compile(document: &Document, budget: &mut Budget) -> Result<Vec<Node>, Unusable> {
    let mut compiler = Compiler {
        asserts_formats: document.asserts_formats,
        assertions: HashMap::new(),
        patterns: HashMap::new(),
        budget,
    };
    document.definitions.iter().map(|(place, schema)| compiler.node(schema, place.clone())).collect()
}

impl Compiler<'_> {
    fn node(&mut self, schema: &Value, place: Place) -> Result<Node, Unusable> {
        self.budget.step()?;
        let Value::Object(keywords) = schema else {
            return Ok(Node { place, rules: if schema == false { vec![Rule::Never] } else { Vec::new() } });
        };
        // The cheap rules come first, and those that depend on what the others evaluated come last.
        let mut rules = Vec::from_iter(self.assertions(keywords, &place)?.map(Rule::Assertions));
        if let Some(source) = keywords.get("pattern") {
            let place = place.join("pattern");
            let source = source.as_str().ok_or_else(|| place.unusable("expected a string"))?;
            rules.push(Rule::Pattern(self.pattern(source, &place)?));
        }
        self.add_object_rules(schema, &place, &mut rules)?;
        self.add_array_rules(schema, &place, &mut rules)?;
        self.add_in_place_rules(schema, &place, &mut rules)?;
        rules.extend(self.one(schema, "unevaluatedProperties", &place)?.map(Rule::UnevaluatedProperties));
        rules.extend(self.one(schema, "unevaluatedItems", &place)?.map(Rule::UnevaluatedItems));
        rules.shrink_to_fit();
        Ok(Node { place, rules })
    }

    fn add_object_rules(&mut self, schema: &Value, place: &Place, rules: &mut Vec<Rule>) -> Result<(), Unusable> {
        let named = self.map(schema, "properties", place)?;
        let mut patterned = Vec::new();
        for (source, node) in self.map(schema, "patternProperties", place)? {
            patterned.push((self.pattern(&source, &node.place)?, node));
        }
        let others = self.one(schema, "additionalProperties", place)?.map(Box::new);
        if !named.is_empty() || !patterned.is_empty() || others.is_some() {
            rules.push(Rule::Properties { named, patterned, others });
        }
        rules.extend(self.one(schema, "propertyNames", place)?.map(Rule::PropertyNames));
        Ok(())
    }

    fn add_array_rules(&mut self, schema: &Value, place: &Place, rules: &mut Vec<Rule>) -> Result<(), Unusable> {
        let (first, others) = (self.list(schema, "prefixItems", place)?, self.one(schema, "items", place)?);
        if first.is_some() || others.is_some() {
            rules.push(Rule::Items { first: first.unwrap_or_default(), others });
        }
        let count = |keyword: &str, default: u64| match schema.get(keyword).map(Value::as_f64) {
            None => Ok(default),
            Some(Some(count)) if count >= 0.0 => Ok(count as u64),
            Some(_) => Err(place.join(keyword).unusable("expected a count")),
        };
        if let Some(item) = self.one(schema, "contains", place)? {
            rules.push(Rule::Contains { item, min: count("minContains", 1)?, max: count("maxContains", u64::MAX)? });
        }
        Ok(())
    }

    fn add_in_place_rules(&mut self, schema: &Value, place: &Place, rules: &mut Vec<Rule>) -> Result<(), Unusable> {
        rules.extend(reference(schema).map(Rule::Reference));
        rules.extend(self.list(schema, "allOf", place)?.map(Rule::AllOf));
        rules.extend(self.list(schema, "anyOf", place)?.map(Rule::AnyOf));
        rules.extend(self.list(schema, "oneOf", place)?.map(Rule::OneOf));
        rules.extend(self.one(schema, "not", place)?.map(Rule::Not));
        if let Some(condition) = self.one(schema, "if", place)? {
            let (then, otherwise) = (self.one(schema, "then", place)?, self.one(schema, "else", place)?);
            rules.push(Rule::If { condition, then: then.map(Box::new), otherwise: otherwise.map(Box::new) });
        }
        if schema.get("dependentSchemas").is_some() {
            rules.push(Rule::Dependent(self.map(schema, "dependentSchemas", place)?));
        }
        Ok(())
    }

    fn one(&mut self, schema: &Value, keyword: &str, place: &Place) -> Result<Option<Node>, Unusable> {
        schema.get(keyword).map(|inner| self.node(inner, place.join(keyword))).transpose()
    }

    fn list(&mut self, schema: &Value, keyword: &str, place: &Place) -> Result<Option<Vec<Node>>, Unusable> {
        let Some(schemas) = schema[keyword].as_array() else { return Ok(None) };
        let each = |(index, inner): (usize, _)| self.node(inner, place.join(keyword).join(&index.to_string()));
        schemas.iter().enumerate().map(each).collect::<Result<_, _>>().map(Some)
    }

    fn map(&mut self, schema: &Value, keyword: &str, place: &Place) -> Result<IndexMap<String, Node>, Unusable> {
        let each = |(key, inner): (&String, _)| Ok((key.clone(), self.node(inner, place.join(keyword).join(key))?));
        schema[keyword].as_object().into_iter().flatten().map(each).collect()
    }

    fn assertions(&mut self, schema: &Map<String, Value>, place: &Place) -> Result<Option<Arc<Assertions>>, Unusable> {
        // A `$ref` that is still text names one of the drafts.
        let asserts = |(keyword, value): &(&String, &Value)| {
            holds(keyword) == Some(Holds::Assertion) || (*keyword == "$ref" && value.is_string())
        };
        let keywords: Map<_, _> =
            schema.iter().filter(asserts).map(|(keyword, value)| (keyword.clone(), value.clone())).collect();
        if keywords.is_empty() {
            return Ok(None);
        }
        let keywords = Value::Object(keywords);
        let text = keywords.to_string();
        if !self.assertions.contains_key(&text) {
            self.budget.check()?;
            let validator =
                jsonschema::options().offline().should_validate_formats(self.asserts_formats).build(&keywords);
            let validator = validator
                .map_err(|error| Place::new(&format!("{place}{}", error.instance_path())).unusable(error.masked()))?;
            self.assertions.insert(text.clone(), Arc::new(Assertions { keywords, validator }));
        }
        Ok(self.assertions.get(&text).cloned())
    }

    fn pattern(&mut self, source: &str, place: &Place) -> Result<Arc<Pattern>, Unusable> {
        if !self.patterns.contains_key(source) {
            self.budget.check()?;
            let pattern = Pattern::new(source).map_err(|fault| place.unusable(fault))?;
            self.patterns.insert(source.to_owned(), Arc::new(pattern));
        }
        Ok(Arc::clone(&self.patterns[source]))
    }
}
