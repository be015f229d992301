//! Tables as a plain list of nodes and a plain list of relationships.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::tables::{KEY, KIND, Role, SOURCE, TARGET, Table};
use crate::value::{NoAnswer, Result, Value};

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Contents>,
    pub relationships: Vec<Relationship>,
}

pub struct Contents {
    /// A relationship has one: its type.
    pub labels: Vec<String>,
    pub properties: BTreeMap<&'static str, Value>,
}

pub struct Relationship {
    pub contents: Contents,
    pub source: usize,
    pub target: usize,
}

impl Graph {
    /// Node tables come before the relationship tables that name them.
    pub fn new(tables: &[Table]) -> Self {
        let mut graph = Self::default();
        let mut keys = Vec::new();
        for (table, row) in tables.iter().flat_map(|table| table.rows.iter().map(move |row| (table, row))) {
            let cells = table.columns.iter().map(|(name, _)| *name).zip(row.iter().cloned());
            let mut properties: BTreeMap<_, _> = cells.filter(|(_, cell)| *cell != Value::Null).collect();
            let mut labels = match properties.get(KIND) {
                Some(Value::String(label)) => vec![label.clone()],
                _ => Vec::new(),
            };
            match &table.role {
                Role::Nodes { labels: own } => {
                    labels = own.iter().copied().map(String::from).chain(labels).unique().collect();
                    keys.push((&table.name, properties.get(KEY).cloned()));
                    graph.nodes.push(Contents { labels, properties });
                }
                Role::Relationships { own_type, source, target } => {
                    labels.extend(own_type.map(String::from));
                    let ends = [(source, properties.remove(SOURCE)), (target, properties.remove(TARGET))];
                    if let [Some(source), Some(target)] = ends.map(|end| keys.iter().position(|key| *key == end)) {
                        graph.relationships.push(Relationship {
                            contents: Contents { labels, properties },
                            source,
                            target,
                        });
                    }
                }
            }
        }
        graph
    }

    pub fn contents(&self, element: &Value) -> Result<&Contents> {
        match element {
            Value::Node(node) => Ok(&self.nodes[*node]),
            Value::Relationship(relationship) => Ok(&self.relationships[*relationship].contents),
            _ => Err(NoAnswer::Invalid),
        }
    }
}

impl Contents {
    pub fn has_label(&self, label: &str) -> bool {
        self.labels.iter().any(|own| own == label)
    }

    pub fn property(&self, name: &str) -> Value {
        self.properties.get(name).cloned().unwrap_or(Value::Null)
    }
}
