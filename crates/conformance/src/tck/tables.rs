//! Lays out a set-up graph as ordinary tables.
//!
//! Nodes share a table if they have the same labels, and relationships if they have the same type and node tables. A
//! column has one type, so elements that disagree on a property's type go to different tables.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use datafusion_cypher::arrow::array::{ArrayRef, Int64Array, RecordBatch};
use datafusion_cypher::{GraphBuilder, NodeTable, RelationshipTable, TableData, Type, Value};
use datafusion_cypher_udfs::values_to_array;
use itertools::Itertools;
use tempfile::TempDir;

use super::setup::{Properties, SetupGraph};
use crate::workers::write_parquet;

const KEY: &str = "element key";
const SOURCE: &str = "source key";
const TARGET: &str = "target key";

/// `kind` is what all rows have in common.
struct Table<'a, Kind> {
    kind: Kind,
    types: BTreeMap<&'a str, Type>,
    /// Each row's keys and properties.
    rows: Vec<(Vec<usize>, &'a Properties)>,
}

/// With a `folder`, the tables are Parquet files in it.
pub fn add(mut builder: GraphBuilder, graph: &SetupGraph, folder: Option<&TempDir>) -> Result<GraphBuilder> {
    let data = |name: &str, batch: RecordBatch| match folder {
        Some(folder) => write_parquet(&batch, name, folder).map(TableData::from),
        None => Ok(batch.into()),
    };
    let (mut node_tables, mut relationship_tables) = (Vec::new(), Vec::new());
    let nodes = graph.nodes.iter().enumerate();
    let table_of: Vec<usize> =
        nodes.map(|(key, node)| place(&mut node_tables, &node.labels, vec![key], &node.properties)).try_collect()?;
    for relationship in graph.relationships.iter().flatten() {
        let (source, target) = (relationship.source, relationship.target);
        let kind = (&relationship.rel_type, table_of[source], table_of[target]);
        place(&mut relationship_tables, kind, vec![source, target], &relationship.properties)?;
    }
    let node_table_name = |number: usize| format!("nodes{number}");
    for (number, table) in node_tables.iter().enumerate() {
        let name = node_table_name(number);
        let nodes = NodeTable::new(&name, data(&name, table.batch(&[KEY])?)?, KEY);
        builder = builder.nodes(nodes.labels(table.kind).properties(table.types.keys().copied()));
    }
    for (number, table) in relationship_tables.iter().enumerate() {
        let (rel_type, source, target) = table.kind;
        let (source, target) = ((node_table_name(source), SOURCE), (node_table_name(target), TARGET));
        let name = format!("links{number}");
        let relationships =
            RelationshipTable::new(&name, data(&name, table.batch(&[SOURCE, TARGET])?)?, source, target);
        builder = builder.relationships(relationships.relationship_type(rel_type));
    }
    Ok(builder)
}

/// Adds a row to the first table that can hold it, and returns that table's number.
fn place<'a, Kind: PartialEq>(
    tables: &mut Vec<Table<'a, Kind>>,
    kind: Kind,
    keys: Vec<usize>,
    properties: &'a Properties,
) -> Result<usize> {
    let found = tables.iter().position(|table| table.kind == kind && table.can_hold(properties));
    let number = found.unwrap_or_else(|| {
        tables.push(Table { kind, types: BTreeMap::new(), rows: Vec::new() });
        tables.len() - 1
    });
    let table = &mut tables[number];
    for (name, value) in properties {
        let ty = table.type_with(name, value);
        ensure!(!ty.holds_any(), "no column can hold {value}");
        table.types.insert(name, ty);
    }
    table.rows.push((keys, properties));
    Ok(number)
}

impl<Kind> Table<'_, Kind> {
    fn can_hold(&self, properties: &Properties) -> bool {
        properties.iter().all(|(name, value)| !self.type_with(name, value).holds_any())
    }

    fn type_with(&self, name: &str, value: &Value) -> Type {
        self.types.get(name).unwrap_or(&Type::Null).unify(&Type::of(value))
    }

    fn batch(&self, key_columns: &[&str]) -> Result<RecordBatch> {
        let mut columns: Vec<(&str, ArrayRef)> = Vec::new();
        for (position, name) in key_columns.iter().enumerate() {
            let keys = self.rows.iter().map(|(keys, _)| keys[position] as i64);
            columns.push((name, Arc::new(Int64Array::from_iter_values(keys))));
        }
        for (name, ty) in &self.types {
            let values = self.rows.iter().map(|(_, properties)| properties.get(*name).cloned().unwrap_or_default());
            columns.push((name, values_to_array(&values.collect_vec(), ty)?));
        }
        Ok(RecordBatch::try_from_iter(columns)?)
    }
}
