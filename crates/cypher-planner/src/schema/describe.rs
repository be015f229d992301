//! A graph's schema as plain data and as text.

use std::collections::BTreeMap;
use std::fmt;

use datafusion_cypher_udfs::{Type, Value};
use itertools::Itertools;

use super::{GraphSchema, SearchKind, TableSchema};

/// What a graph holds. `Display` gives it as Cypher patterns, one a line, which suits a language model's prompt.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct GraphDescription {
    /// One entry for each node table.
    pub nodes: Vec<NodeDescription>,
    /// One entry for each type in each relationship table.
    pub relationships: Vec<RelationshipDescription>,
}

/// The nodes of one table.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct NodeDescription {
    /// The table's name.
    pub table: String,
    /// The labels that all of its nodes have.
    pub labels: Vec<String>,
    /// The values of its label column, of which a node has at most one.
    pub column_labels: Vec<String>,
    /// The name of its key column.
    pub key: String,
    /// The type of each property.
    pub properties: BTreeMap<String, Type>,
    /// The number of nodes, which may be an estimate.
    pub rows: usize,
    /// Its vector and full-text indexes.
    pub search_indexes: Vec<SearchIndexDescription>,
}

/// An index that finds the nodes of one table.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SearchIndexDescription {
    /// The index's name.
    pub name: String,
    /// The column that it is built on. For a named index, its properties with commas between them.
    pub column: String,
    /// What it is searched with.
    pub kind: SearchKind,
}

/// The relationships of one type in one table.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RelationshipDescription {
    /// The table's name.
    pub table: String,
    /// Their type.
    pub relationship_type: String,
    /// The node table that they start from.
    pub source: String,
    /// The node table that they lead to.
    pub target: String,
    /// The type of each property.
    pub properties: BTreeMap<String, Type>,
    /// The number of relationships, which may be an estimate.
    pub rows: usize,
}

impl GraphSchema {
    /// The labels, relationship types and properties.
    pub fn describe(&self) -> GraphDescription {
        let nodes = (0..).zip(&self.nodes).map(|(table, node)| NodeDescription {
            table: node.table.name.clone(),
            labels: node.labels.clone(),
            column_labels: node.column_labels.keys().cloned().collect(),
            key: node.key.field.name().clone(),
            properties: property_types(&node.table),
            rows: node.table.rows,
            search_indexes: self.describe_indexes(table),
        });
        let relationships = self.edge_sets.iter().map(|set| {
            let relationship = &self.relationships[set.table as usize];
            let [source, target] = [&relationship.source, &relationship.target]
                .map(|endpoint| self.nodes[endpoint.node_table as usize].table.name.clone());
            RelationshipDescription {
                table: relationship.table.name.clone(),
                relationship_type: set.relationship_type.clone(),
                source,
                target,
                properties: property_types(&relationship.table),
                rows: set.rows,
            }
        });
        GraphDescription { nodes: nodes.collect(), relationships: relationships.collect() }
    }

    /// The table's own, then those that the user has named.
    fn describe_indexes(&self, table: u32) -> Vec<SearchIndexDescription> {
        let own = self.nodes[table as usize].search_indexes.iter();
        let own = own.map(|index| (index.name().to_owned(), index.column().to_owned(), index.kind()));
        let declared = self.searches.declared.iter().filter(|index| index.tables.contains(&table));
        let declared = declared.map(|index| (index.name.clone(), index.properties.join(", "), index.kind));
        own.chain(declared).map(|(name, column, kind)| SearchIndexDescription { name, column, kind }).collect()
    }
}

fn property_types(table: &TableSchema) -> BTreeMap<String, Type> {
    table.properties.iter().map(|(name, column)| (name.clone(), column.ty.clone())).collect()
}

impl fmt::Display for GraphDescription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let labels: BTreeMap<_, _> = self.nodes.iter().map(|node| (&node.table, label_expression(node))).collect();
        let labels_of = |table| labels.get(table).map_or("", String::as_str);
        f.write_str("Nodes:")?;
        for node in &self.nodes {
            write!(f, "\n({}{})", labels_of(&node.table), property_map(&node.properties))?;
            if !node.labels.is_empty() && !node.column_labels.is_empty() {
                write!(f, " may also be :{}", alternatives(&node.column_labels))?;
            }
        }
        f.write_str("\nRelationships:")?;
        self.relationships.iter().try_for_each(|set| {
            let (source, target) = (labels_of(&set.source), labels_of(&set.target));
            write!(f, "\n({source})-[:{}{}]->({target})", quoted(&set.relationship_type), property_map(&set.properties))
        })?;
        let indexes = self.nodes.iter().flat_map(|node| node.search_indexes.iter().map(move |index| (node, index)));
        indexes.enumerate().try_for_each(|(position, (node, index))| {
            let name = Value::from(format!("{}.{}", node.table, index.name));
            let call = match index.kind {
                SearchKind::Vector => format!("vector.queryNodes({name}, $k, $vector)"),
                SearchKind::Text => format!("fulltext.queryNodes({name}, $text)"),
            };
            let (title, column) =
                (if position == 0 { "\nIndexes:" } else { "" }, index.column.split(", ").map(quoted).join(", "));
            write!(
                f,
                "{title}\nCALL db.index.{call} YIELD node, score searches {column} of ({})",
                labels_of(&node.table)
            )
        })
    }
}

fn label_expression(node: &NodeDescription) -> String {
    if node.labels.is_empty() && !node.column_labels.is_empty() {
        return format!(":{}", alternatives(&node.column_labels));
    }
    node.labels.iter().flat_map(|label| [":".to_owned(), quoted(label)]).collect()
}

fn alternatives(labels: &[String]) -> String {
    labels.iter().map(|label| quoted(label)).join("|")
}

fn property_map(properties: &BTreeMap<String, Type>) -> String {
    if properties.is_empty() {
        return String::new();
    }
    format!(" {{{}}}", properties.iter().map(|(name, ty)| format!("{}: {ty}", quoted(name))).join(", "))
}

/// The name as a query has to write it.
fn quoted(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_plain { name.to_owned() } else { format!("`{}`", name.replace('`', "``")) }
}
