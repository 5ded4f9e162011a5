//! Says what is wrong with a value. Of a union it explains only the choice that the value was meant to be.

use std::collections::HashSet;
use std::ptr;

use indexmap::IndexSet;
use jsonschema::error::ValidationErrorKind;
use serde_json::Value;

use super::Place;
use super::budget::TooCostly;
use super::check::{Checker, Step};
use super::rules::{Assertions, Node, Rule};

pub struct Fault {
    /// In the value.
    pub at: Place,
    /// In the schema.
    pub rule: Place,
    pub message: String,
}

struct Explainer<'a> {
    checker: Checker<'a>,
    faults: Vec<Fault>,
}

/// A schema that a part of the value may not pass.
struct Suspect<'a> {
    node: &'a Node,
    value: &'a Value,
    at: Place,
}

/// How well a value fits one choice of a union. A tag is a property that must have a fixed value, such as `kind`.
#[derive(Default)]
struct Fit<'a> {
    /// What the choice wants, if the value is not even of that type.
    other_type: Option<String>,
    right_tags: usize,
    /// Each with the values that it may have.
    wrong_tags: Vec<(&'a str, &'a [Value])>,
    known_keys: usize,
    missing_keys: usize,
}

/// At most `limit` faults, and none only if `value` passes the first of `definitions`.
pub fn faults(definitions: &[Node], value: &Value, limit: usize) -> Result<Vec<Fault>, TooCostly> {
    let mut explainer = Explainer { checker: Checker::new(definitions), faults: Vec::new() };
    let mut pending = vec![Suspect { node: &definitions[0], value, at: Place::new("#") }];
    let mut seen = HashSet::new();
    while let Some(suspect) = pending.pop().filter(|_| explainer.faults.len() < limit) {
        if seen.insert((ptr::from_ref(suspect.node), ptr::from_ref(suspect.value))) {
            pending.extend(explainer.explain(&suspect, limit)?.into_iter().rev());
        }
    }
    explainer.faults.truncate(limit);
    Ok(explainer.faults)
}

impl<'a> Explainer<'a> {
    /// Adds the faults that lie right here, and gives the schemas that have those further in.
    fn explain(&mut self, suspect: &Suspect<'a>, limit: usize) -> Result<Vec<Suspect<'a>>, TooCostly> {
        let Suspect { node, value, ref at } = *suspect;
        let mut further = Vec::new();
        for rule in &node.rules {
            if self.checker.passes_rule(node, rule, value)? {
                continue;
            }
            let (keyword, message) = match rule {
                Rule::Never => {
                    self.add(at.clone(), node.place.clone(), "nothing is allowed here".to_owned());
                    continue;
                }
                Rule::Assertions(assertions) => {
                    for error in assertions.validator.iter_errors(value).take(limit) {
                        let message = match error.kind() {
                            // The crate's message names only the first few.
                            ValidationErrorKind::Enum { options } => format!("value is not one of {options}"),
                            _ => error.masked().to_string(),
                        };
                        self.add(at.clone(), Place::new(&format!("{}{}", node.place, error.schema_path())), message);
                    }
                    continue;
                }
                Rule::Pattern(pattern) => ("pattern", format!("value does not match /{}/", pattern.source)),
                Rule::Not(_) => ("not", "value matches the schema under \"not\"".to_owned()),
                Rule::Contains { min, max: u64::MAX, .. } => {
                    ("contains", format!("at least {min} of the items must match \"contains\""))
                }
                Rule::Contains { min, max, .. } => {
                    ("contains", format!("{min} to {max} of the items must match \"contains\""))
                }
                Rule::PropertyNames(names) => {
                    let key = self.checker.refused_key(names, value)?.map_or("", String::as_str);
                    ("propertyNames", format!("{key:?} is not allowed as a key"))
                }
                Rule::OneOf(choices) if !self.checker.passing(choices, value, 1)?.is_empty() => {
                    ("oneOf", "value matches more than one of the choices".to_owned())
                }
                Rule::AnyOf(choices) | Rule::OneOf(choices) => {
                    let keyword = if matches!(rule, Rule::AnyOf(_)) { "anyOf" } else { "oneOf" };
                    further.extend(self.explain_union(suspect, choices, node.place.join(keyword))?);
                    continue;
                }
                _ => {
                    for demand in self.checker.demands(node, rule, value)? {
                        if further.len() < limit && !self.checker.passes(demand.node, demand.value)? {
                            let at = match demand.step {
                                Step::Same => at.clone(),
                                Step::Key(key) => at.join(key),
                                Step::Index(index) => at.join(&index.to_string()),
                            };
                            further.push(Suspect { node: demand.node, value: demand.value, at });
                        }
                    }
                    continue;
                }
            };
            self.add(at.clone(), node.place.join(keyword), message);
        }
        Ok(further)
    }

    fn add(&mut self, at: Place, rule: Place, message: String) {
        self.faults.push(Fault { at, rule, message });
    }

    /// Gives the choice that fits best, or adds a fault if the value's type or tag fits none.
    fn explain_union(
        &mut self,
        union: &Suspect<'a>,
        choices: &'a [Node],
        rule: Place,
    ) -> Result<Option<Suspect<'a>>, TooCostly> {
        let (mut candidates, mut other_types) = (Vec::new(), IndexSet::new());
        for choice in self.without_nesting(choices)? {
            let mut fit = self.fit(choice, union.value)?;
            match fit.other_type.take() {
                Some(wanted) => _ = other_types.insert(wanted),
                None => candidates.push((choice, fit)),
            }
        }
        let rank = |fit: &Fit| {
            (
                fit.right_tags as isize - fit.wrong_tags.len() as isize,
                fit.known_keys as isize - fit.missing_keys as isize,
            )
        };
        // Of equals, the first wins.
        let Some((best, fit)) = candidates.iter().rev().max_by_key(|(_, fit)| rank(fit)) else {
            self.add(union.at.clone(), rule, format!("expected {}", Vec::from_iter(other_types).join(" or ")));
            return Ok(None);
        };
        for (key, _) in &fit.wrong_tags {
            let wanted = candidates.iter().map(|(_, fit)| fit.wrong_tags.iter().find(|(other, _)| other == key));
            if let Some(wanted) = wanted.collect::<Option<Vec<_>>>().filter(|wanted| wanted.len() > 1) {
                let values: IndexSet<_> = wanted.iter().flat_map(|(_, values)| *values).map(Value::to_string).collect();
                self.add(union.at.join(key), rule, format!("expected {}", Vec::from_iter(values).join(" or ")));
                return Ok(None);
            }
        }
        Ok(Some(Suspect { node: best, value: union.value, at: union.at.clone() }))
    }

    /// `choices`, with the members of each that is only another `anyOf` in its place.
    fn without_nesting(&mut self, choices: &'a [Node]) -> Result<Vec<&'a Node>, TooCostly> {
        let (mut flat, mut seen, mut pending) = (Vec::new(), HashSet::new(), Vec::from_iter(choices.iter().rev()));
        while let Some(choice) = pending.pop() {
            self.checker.budget.step()?;
            match &choice.rules[..] {
                _ if !seen.insert(ptr::from_ref(choice)) => {}
                [Rule::Reference(index)] => pending.push(&self.checker.definitions[*index]),
                [Rule::AnyOf(inner)] => pending.extend(inner.iter().rev()),
                _ => flat.push(choice),
            }
        }
        Ok(flat)
    }

    fn fit(&mut self, choice: &'a Node, value: &'a Value) -> Result<Fit<'a>, TooCostly> {
        let mut fit = Fit::default();
        for rule in self.unconditional_rules(choice)? {
            match rule {
                Rule::Never => fit.other_type = Some("nothing".to_owned()),
                Rule::Assertions(assertions) => {
                    for error in assertions.validator.iter_errors(value) {
                        match (error.kind(), fixed_values(assertions)) {
                            (ValidationErrorKind::Required { .. }, _) => fit.missing_keys += 1,
                            (_, Some(values)) => {
                                fit.other_type =
                                    Some(values.iter().map(Value::to_string).collect::<Vec<_>>().join(" or "))
                            }
                            (ValidationErrorKind::Type { .. }, None) => {
                                fit.other_type = Some(format!("type {}", assertions.keywords["type"]))
                            }
                            _ => {}
                        }
                    }
                }
                Rule::Properties { named, .. } => {
                    for (key, field) in value.as_object().into_iter().flatten() {
                        let Some(property) = named.get(key) else { continue };
                        fit.known_keys += 1;
                        let values = self.unconditional_rules(property)?.into_iter().find_map(|rule| match rule {
                            Rule::Assertions(assertions) => fixed_values(assertions),
                            _ => None,
                        });
                        match values {
                            Some(values) if values.contains(field) => fit.right_tags += 1,
                            Some(values) => fit.wrong_tags.push((key, values)),
                            None => {}
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(fit)
    }

    /// The rules of `start`, and of all that it takes in by `$ref` and `allOf`.
    fn unconditional_rules(&mut self, start: &'a Node) -> Result<Vec<&'a Rule>, TooCostly> {
        let (mut rules, mut seen) = (Vec::from_iter(&start.rules), HashSet::new());
        let mut next = 0;
        while let Some(&rule) = rules.get(next) {
            self.checker.budget.step()?;
            match rule {
                &Rule::Reference(index) if seen.insert(index) => rules.extend(&self.checker.definitions[index].rules),
                Rule::AllOf(parts) => rules.extend(parts.iter().flat_map(|part| &part.rules)),
                _ => {}
            }
            next += 1;
        }
        Ok(rules)
    }
}

fn fixed_values(assertions: &Assertions) -> Option<&[Value]> {
    let keywords = &assertions.keywords;
    keywords.get("const").map(std::slice::from_ref).or(keywords["enum"].as_array().map(Vec::as_slice))
}
