//! Collects what a page draws.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use crate::output::table::{printable, text};
use crate::{Node, Path, Relationship, Value};

/// More would freeze the browser. The page says when it has left some out.
const MAX_ELEMENTS: usize = 3000;
/// The properties that name a node, the best first.
const CAPTIONS: [&str; 4] = ["name", "title", "code", "firstName"];

#[derive(Debug, Default)]
pub(super) struct Picture {
    elements: IndexMap<Key, Element>,
    /// The numbers of the nodes that paths start from.
    starts: Vec<usize>,
    is_partial: bool,
}

#[derive(Debug, PartialEq, Eq, Hash)]
enum Key {
    Node(String),
    Relationship(String),
}

#[derive(Debug, Default, Serialize)]
pub(super) struct Element {
    pub caption: String,
    /// What decides a node's colour. A node that is known only as a relationship's end has none.
    pub group: Option<String>,
    /// Names with their values as text, since JavaScript would round large integers.
    pub details: Vec<(String, String)>,
    /// The numbers of a relationship's two nodes.
    pub ends: Option<[usize; 2]>,
}

impl Picture {
    pub fn is_empty(&self) -> bool {
        self.elements.is_empty()
    }

    pub fn to_json(&self) -> serde_json::Value {
        let elements = self.elements.values().collect_vec();
        serde_json::json!({ "elements": elements, "starts": self.starts, "partial": self.is_partial })
    }

    /// Adds the graph values in `value`, however deep, and pushes their numbers on `drawn`.
    pub fn add(&mut self, value: &Value, drawn: &mut Vec<usize>) {
        match value {
            Value::Node(node) => drawn.extend(self.add_node(node)),
            Value::Relationship(relationship) => drawn.extend(self.add_relationship(relationship)),
            Value::Path(path) => {
                let start = path.nodes.first().and_then(|node| self.add_node(node));
                self.starts.extend(start.filter(|start| !self.starts.contains(start)));
                drawn.extend(path.nodes.iter().filter_map(|node| self.add_node(node)));
                drawn.extend(path.relationships.iter().filter_map(|relationship| self.add_relationship(relationship)));
            }
            Value::List(items) => items.iter().for_each(|item| self.add(item, drawn)),
            Value::Map(entries) => entries.values().for_each(|item| self.add(item, drawn)),
            _ => {}
        }
    }

    fn add_node(&mut self, node: &Node) -> Option<usize> {
        self.node(&node.id, || Element {
            caption: printable(&caption(node)),
            group: Some(printable(&node.labels.join(":"))),
            details: details(&node.id, &node.properties),
            ends: None,
        })
    }

    fn add_relationship(&mut self, relationship: &Relationship) -> Option<usize> {
        let Relationship { id, rel_type, start, end, properties } = relationship;
        self.relationship(id, [start, end], rel_type, || details(id, properties))
    }

    /// The node's number, unless the picture is full.
    pub fn node(&mut self, id: &str, describe: impl FnOnce() -> Element) -> Option<usize> {
        let key = Key::Node(id.to_owned());
        match self.elements.get_full_mut(&key) {
            Some((number, _, known)) => {
                if known.group.is_none() {
                    *known = describe();
                }
                Some(number)
            }
            None => self.has_room().then(|| self.elements.insert_full(key, describe()).0),
        }
    }

    /// The relationship's number, unless the picture is full.
    pub fn relationship(
        &mut self,
        id: &str,
        [start, end]: [&String; 2],
        caption: &str,
        details: impl FnOnce() -> Vec<(String, String)>,
    ) -> Option<usize> {
        let key = Key::Relationship(id.to_owned());
        if let Some(number) = self.elements.get_index_of(&key) {
            return Some(number);
        }
        let mut bare = |id: &str| self.node(id, || Element { caption: printable(id), ..Element::default() });
        let ends = Some([bare(start)?, bare(end)?]);
        let element = || Element { caption: printable(caption), group: None, details: details(), ends };
        self.has_room().then(|| self.elements.insert_full(key, element()).0)
    }

    fn has_room(&mut self) -> bool {
        self.is_partial |= self.elements.len() == MAX_ELEMENTS;
        !self.is_partial
    }
}

fn details(id: &str, properties: &BTreeMap<String, Value>) -> Vec<(String, String)> {
    let properties = properties.iter().map(|(name, value)| (printable(name), text(value)));
    std::iter::once(("elementId".to_owned(), printable(id))).chain(properties).collect()
}

fn caption(node: &Node) -> String {
    let named = |wanted: &&str| node.properties.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
    CAPTIONS.iter().find_map(named).map_or_else(|| node.id.clone(), |(_, value)| text(value))
}

/// A graph value, or a list of them, without its properties.
pub(super) fn outline(value: &Value) -> Option<String> {
    match value {
        Value::Node(node) => Some(format!("({})", caption(node))),
        Value::Relationship(relationship) => Some(format!("[:{}]", relationship.rel_type)),
        Value::Path(path) => path_outline(path),
        Value::List(items) if !items.is_empty() => {
            Some(format!("[{}]", items.iter().map(outline).collect::<Option<Vec<_>>>()?.join(", ")))
        }
        _ => None,
    }
}

fn path_outline(path: &Path) -> Option<String> {
    let hops = path.relationships.iter().zip(path.nodes.iter().skip(1)).map(|(relationship, node)| {
        let arrow = if relationship.end == node.id { '→' } else { '←' };
        format!(" {arrow} {}", caption(node))
    });
    Some(caption(path.nodes.first()?) + &hops.collect::<String>())
}
