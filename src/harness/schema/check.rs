//! Whether a value passes a schema. Each definition judges each part of the value at most once.

use std::collections::{HashMap, HashSet};
use std::{mem, ptr};

use serde_json::Value;

use super::budget::{Budget, TooCostly};
use super::pattern::Pattern;
use super::rules::{Node, Rule};

/// Bounds the stack. An answer of the greatest depth has room for 16 schemas, one inside the other, at each level.
const MAX_DEPTH: usize = 2048;

pub struct Checker<'a> {
    pub definitions: &'a [Node],
    pub budget: Budget,
    verdicts: HashMap<(usize, *const Value), bool>,
    depth: usize,
}

/// A schema that a rule requires a value, or a part of it, to pass.
pub struct Demand<'a, 'v> {
    pub node: &'a Node,
    pub value: &'v Value,
    pub step: Step<'v>,
}

/// How a demand's value is reached from the rule's.
#[derive(Clone, Copy, PartialEq)]
pub enum Step<'v> {
    Same,
    Key(&'v str),
    Index(usize),
}

impl<'a> Checker<'a> {
    pub fn new(definitions: &'a [Node]) -> Self {
        Self { definitions, budget: Budget::for_checking(), verdicts: HashMap::new(), depth: 0 }
    }

    pub fn passes(&mut self, node: &'a Node, value: &Value) -> Result<bool, TooCostly> {
        self.budget.step()?;
        if self.depth == MAX_DEPTH {
            return Err(TooCostly);
        }
        self.depth += 1;
        let mut passes = true;
        for rule in &node.rules {
            passes = passes && self.passes_rule(node, rule, value)?;
        }
        self.depth -= 1;
        Ok(passes)
    }

    /// `rule` is one of `node`'s.
    pub fn passes_rule(&mut self, node: &'a Node, rule: &'a Rule, value: &Value) -> Result<bool, TooCostly> {
        Ok(match (rule, value) {
            (Rule::Never, _) => false,
            (Rule::Assertions(assertions), _) => assertions.validator.is_valid(value),
            (Rule::Pattern(pattern), Value::String(text)) => self.matches(pattern, text)?,
            (&Rule::Reference(index), _) => {
                let key = (index, ptr::from_ref(value));
                if !self.verdicts.contains_key(&key) {
                    let verdict = self.passes(&self.definitions[index], value)?;
                    self.verdicts.insert(key, verdict);
                }
                self.verdicts[&key]
            }
            (Rule::AnyOf(choices), _) => self.passing(choices, value, 1)?.len() == 1,
            (Rule::OneOf(choices), _) => self.passing(choices, value, 2)?.len() == 1,
            (Rule::Not(inner), _) => !self.passes(inner, value)?,
            (Rule::PropertyNames(names), _) => self.refused_key(names, value)?.is_none(),
            (Rule::Contains { item, min, max }, Value::Array(items)) => {
                (*min..=*max).contains(&(self.contained(item, items)?.len() as u64))
            }
            _ => {
                for demand in self.demands(node, rule, value)? {
                    if !self.passes(demand.node, demand.value)? {
                        return Ok(false);
                    }
                }
                true
            }
        })
    }

    /// Empty for a rule that is not just a list of demands, and for a value of a type that the rule ignores.
    pub fn demands<'v>(
        &mut self,
        node: &'a Node,
        rule: &'a Rule,
        value: &'v Value,
    ) -> Result<Vec<Demand<'a, 'v>>, TooCostly> {
        let same = |node| Demand { node, value, step: Step::Same };
        Ok(match (rule, value) {
            (&Rule::Reference(index), _) => vec![same(&self.definitions[index])],
            (Rule::AllOf(parts), _) => parts.iter().map(same).collect(),
            (Rule::If { condition, then, otherwise }, _) => {
                let branch = if self.passes(condition, value)? { then } else { otherwise };
                branch.as_deref().map(same).into_iter().collect()
            }
            (Rule::Dependent(by_key), Value::Object(fields)) => {
                fields.keys().filter_map(|key| by_key.get(key)).map(same).collect()
            }
            (Rule::Properties { named, patterned, others }, Value::Object(fields)) => {
                let mut demands = Vec::with_capacity(fields.len());
                for (key, value) in fields {
                    let (before, demand) = (demands.len(), |node| Demand { node, value, step: Step::Key(key) });
                    demands.extend(named.get(key).map(demand));
                    for (pattern, node) in patterned {
                        demands.extend(self.matches(pattern, key)?.then(|| demand(node)));
                    }
                    demands.extend(others.as_deref().filter(|_| demands.len() == before).map(demand));
                }
                demands
            }
            (Rule::Items { first, others }, Value::Array(_)) => {
                let nodes = first.iter().chain(others.iter().cycle());
                parts_of(value).zip(nodes).map(|((step, value), node)| Demand { node, value, step }).collect()
            }
            (Rule::UnevaluatedProperties(rest), Value::Object(_)) | (Rule::UnevaluatedItems(rest), Value::Array(_)) => {
                let evaluated = self.evaluated_parts(node, value)?;
                let parts = parts_of(value).filter(|&(_, part)| !evaluated.contains(&ptr::from_ref(part)));
                parts.map(|(step, value)| Demand { node: rest, value, step }).collect()
            }
            _ => Vec::new(),
        })
    }

    /// The first `limit` of `choices` that `value` passes.
    pub fn passing(&mut self, choices: &'a [Node], value: &Value, limit: usize) -> Result<Vec<&'a Node>, TooCostly> {
        let mut passing = Vec::new();
        for choice in choices {
            if passing.len() < limit && self.passes(choice, value)? {
                passing.push(choice);
            }
        }
        Ok(passing)
    }

    pub fn refused_key<'v>(&mut self, names: &'a Node, value: &'v Value) -> Result<Option<&'v String>, TooCostly> {
        for key in value.as_object().into_iter().flat_map(|fields| fields.keys()) {
            // Verdicts are kept by address, and each key's value may get the address of the one before.
            let kept = mem::take(&mut self.verdicts);
            let passes = self.passes(names, &Value::from(key.as_str()))?;
            self.verdicts = kept;
            if !passes {
                return Ok(Some(key));
            }
        }
        Ok(None)
    }

    fn matches(&mut self, pattern: &Pattern, text: &str) -> Result<bool, TooCostly> {
        self.budget.check()?;
        pattern.is_match(text)
    }

    fn contained(&mut self, item: &'a Node, items: &[Value]) -> Result<Vec<*const Value>, TooCostly> {
        let mut contained = Vec::new();
        for value in items {
            contained.extend(self.passes(item, value)?.then_some(ptr::from_ref(value)));
        }
        Ok(contained)
    }

    /// The items or properties of `value` that `start`, or a schema that it applies in place, has a rule for.
    fn evaluated_parts(&mut self, start: &'a Node, value: &Value) -> Result<HashSet<*const Value>, TooCostly> {
        let (mut evaluated, mut seen, mut pending) = (HashSet::new(), HashSet::new(), vec![start]);
        while let Some(node) = pending.pop() {
            self.budget.step()?;
            if !seen.insert(ptr::from_ref(node)) {
                continue;
            }
            for rule in &node.rules {
                match (rule, value) {
                    (Rule::UnevaluatedProperties(_), Value::Object(_))
                    | (Rule::UnevaluatedItems(_), Value::Array(_)) => {
                        if !ptr::eq(node, start) {
                            return Ok(parts_of(value).map(|(_, part)| ptr::from_ref(part)).collect());
                        }
                        continue;
                    }
                    (Rule::AnyOf(choices) | Rule::OneOf(choices), _) => {
                        pending.extend(self.passing(choices, value, usize::MAX)?)
                    }
                    (Rule::If { condition, .. }, _) => {
                        pending.extend(self.passes(condition, value)?.then_some(condition))
                    }
                    (Rule::Contains { item, .. }, Value::Array(items)) => {
                        evaluated.extend(self.contained(item, items)?)
                    }
                    _ => {}
                }
                for demand in self.demands(node, rule, value)? {
                    if demand.step == Step::Same {
                        pending.push(demand.node);
                    } else {
                        evaluated.insert(ptr::from_ref(demand.value));
                    }
                }
            }
        }
        Ok(evaluated)
    }
}

fn parts_of(value: &Value) -> impl Iterator<Item = (Step<'_>, &Value)> {
    let fields = value.as_object().into_iter().flatten().map(|(key, field)| (Step::Key(key), field));
    fields.chain(value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (Step::Index(index), item)))
}
