//! Finds what a `$ref` points to, inside one document. Nothing is ever fetched.

use std::collections::HashMap;
use std::ptr;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::budget::{Budget, TooCostly};
use super::keywords::{Holds, holds};

/// What a relative `$id`, such as TypeBox's `"Plan"`, is resolved against.
const DEFAULT_BASE: &str = "schema:///";

/// A part of the document with an address of its own.
struct Resource<'a> {
    url: Url,
    root: &'a Value,
    anchors: HashMap<&'a str, &'a Value>,
    /// Draft 2019-09's `$recursiveAnchor` is here under the empty name.
    dynamic_anchors: Vec<&'a str>,
}

/// What decides the meaning of a reference.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Scope<'a> {
    resource: usize,
    /// For each dynamic anchor, the outermost resource on the way here that has it.
    outermost: Vec<(&'a str, usize)>,
}

pub struct References<'a> {
    id_keyword: &'static str,
    resources: Vec<Resource<'a>>,
    by_url: HashMap<Url, usize>,
    /// The resource that each object belongs to.
    owners: HashMap<*const Value, usize>,
}

impl<'a> References<'a> {
    pub fn new(root: &'a Value, id_keyword: &'static str, budget: &mut Budget) -> Result<Self, TooCostly> {
        let mut references = Self { id_keyword, resources: Vec::new(), by_url: HashMap::new(), owners: HashMap::new() };
        references.add_resource(Url::parse(DEFAULT_BASE).expect("it is a valid URL"), root);
        references.index(root, 0, budget)?;
        Ok(references)
    }

    fn add_resource(&mut self, url: Url, root: &'a Value) -> usize {
        // TypeBox repeats a schema, with its `$id`, wherever it is used.
        self.by_url.entry(url.clone()).or_insert(self.resources.len());
        self.resources.push(Resource { url, root, anchors: HashMap::new(), dynamic_anchors: Vec::new() });
        self.resources.len() - 1
    }

    fn index(&mut self, value: &'a Value, mut owner: usize, budget: &mut Budget) -> Result<(), TooCostly> {
        budget.step()?;
        if let Value::Array(items) = value {
            return items.iter().try_for_each(|item| self.index(item, owner, budget));
        }
        let Value::Object(keywords) = value else { return Ok(()) };
        let (address, old_style_anchor) = split(value[self.id_keyword].as_str().unwrap_or_default());
        if let Some(url) = self.resolve_address(owner, address).filter(|_| !address.is_empty()) {
            owner = self.add_resource(url, value);
        }
        self.owners.insert(value, owner);
        let dynamic_anchor = value["$dynamicAnchor"].as_str().or((value["$recursiveAnchor"] == true).then_some(""));
        let resource = &mut self.resources[owner];
        resource.dynamic_anchors.extend(dynamic_anchor);
        let anchors = [Some(old_style_anchor), value["$anchor"].as_str(), dynamic_anchor];
        resource
            .anchors
            .extend(anchors.into_iter().flatten().filter(|name| !name.is_empty()).map(|name| (name, value)));

        for (keyword, inner) in keywords {
            match (holds(keyword), inner) {
                (Some(Holds::Assertion | Holds::Annotation), _) => {}
                (kind, Value::Object(schemas)) if kind == Some(Holds::SchemaMap) || is_store(keyword) => {
                    schemas.values().try_for_each(|schema| self.index(schema, owner, budget))?;
                }
                _ => self.index(inner, owner, budget)?,
            }
        }
        Ok(())
    }

    fn resolve_address(&self, from: usize, address: &str) -> Option<Url> {
        // Nothing can be joined to a URN.
        self.resources[from].url.join(address).or_else(|_| self.resources[0].url.join(address)).ok()
    }

    /// The scope inside `schema`, when it is reached from `outer`.
    pub fn enter(&self, outer: &Scope<'a>, schema: &Value) -> Scope<'a> {
        let resource = self.owners.get(&ptr::from_ref(schema)).copied().unwrap_or(outer.resource);
        let is_new = |name: &&&str| outer.outermost.iter().all(|(known, _)| known != *name);
        let added = self.resources[resource].dynamic_anchors.iter().filter(is_new).map(|&name| (name, resource));
        Scope { resource, outermost: outer.outermost.iter().copied().chain(added).collect() }
    }

    pub fn resolve(&self, scope: &Scope, reference: &str, is_dynamic: bool) -> Option<&'a Value> {
        let (address, fragment) = split(reference);
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let mut resource = match address {
            "" => scope.resource,
            _ => *self.by_url.get(&self.resolve_address(scope.resource, address)?)?,
        };
        if is_dynamic && self.resources[resource].dynamic_anchors.contains(&&*fragment) {
            resource = scope.outermost.iter().find(|(name, _)| *name == fragment).map_or(resource, |&(_, outer)| outer);
        }
        let Resource { root, anchors, .. } = &self.resources[resource];
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return anchors.get(&*fragment).copied();
        }
        // Generators that give a definition an `$id` still write its pointers from the top of the document.
        root.pointer(&fragment).or_else(|| self.resources[0].root.pointer(&fragment).filter(|_| address.is_empty()))
    }
}

/// Whether the keyword keeps schemas under names of the author's, which may be those of keywords.
fn is_store(keyword: &str) -> bool {
    matches!(keyword, "$defs" | "definitions" | "dependencies" | "schemas")
}

fn split(reference: &str) -> (&str, &str) {
    reference.split_once('#').unwrap_or((reference, ""))
}
