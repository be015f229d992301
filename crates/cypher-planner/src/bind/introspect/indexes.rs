//! Keys and searches as Neo4j lists indexes. A key is a range index that a uniqueness constraint owns.

use std::collections::BTreeMap;

use arrow::datatypes::DataType;
use datafusion_cypher_udfs::{Function, Value};
use itertools::Itertools;

use super::{Survey, entries, items};
use crate::SearchKind;
use crate::bind::Result;
use crate::bind::binder::Binder;
use crate::plan::{Access, Expr, Pattern, PatternNode, Step};
use crate::schema::{GraphSchema, SearchMethod, Searchable};

#[derive(Clone)]
pub(super) struct ListedIndex {
    pub name: String,
    pub kind: &'static str,
    pub labels: Vec<String>,
    pub properties: Vec<String>,
    /// How the search is done.
    pub provider: &'static str,
    pub config: BTreeMap<String, Value>,
    /// For a key: its number of values.
    pub keys: Option<i64>,
    /// The tables to ask for the length of a vector, if the column's type does not tell it.
    unmeasured: Option<Vec<u32>>,
}

const DIMENSIONS: &str = "vector.dimensions";

/// By name.
pub(super) fn list(schema: &GraphSchema) -> Vec<ListedIndex> {
    let searches = schema.searchables().into_iter().filter(|index| index.is_listed(schema));
    let all = searches.map(|index| of_search(&index, schema)).chain(keys(schema));
    all.sorted_by(|a, b| a.name.cmp(&b.name)).collect()
}

/// A key is unique within its table, and so for each label that no other table has.
fn keys(schema: &GraphSchema) -> Vec<ListedIndex> {
    let labels = schema.nodes.iter().flat_map(|nodes| nodes.labels.iter().chain(nodes.column_labels.keys()).unique());
    let (tables_with, mut keys) = (labels.counts(), Vec::new());
    for nodes in &schema.nodes {
        let Some(property) = nodes.properties_of(nodes.key.field.name()).next() else { continue };
        let fixed = nodes.labels.iter().map(|label| (label, &nodes.table.rows));
        let labels = fixed.chain(&nodes.column_labels).unique_by(|(label, _)| *label);
        keys.extend(labels.filter(|(label, _)| tables_with[label] == 1).map(|(label, rows)| ListedIndex {
            name: key_name(label),
            kind: "RANGE",
            labels: vec![label.clone()],
            properties: vec![property.clone()],
            provider: "key",
            config: BTreeMap::new(),
            keys: Some(*rows as i64),
            unmeasured: None,
        }));
    }
    keys
}

fn of_search(index: &Searchable, schema: &GraphSchema) -> ListedIndex {
    let own = index.own(schema);
    let (provider, mut config) = match index.method {
        SearchMethod::Own(_) => ("table", BTreeMap::new()),
        SearchMethod::Bm25 { operators } => ("bm25", entries! { "fulltext.operators": operators }),
        SearchMethod::Cosine => ("exact", entries! { "vector.similarity_function": "COSINE" }),
        SearchMethod::Euclidean => ("exact", entries! { "vector.similarity_function": "EUCLIDEAN" }),
    };
    let metric = own.and_then(|own| own.metric());
    config.extend(metric.map(|metric| ("vector.similarity_function".to_owned(), metric.to_uppercase().into())));
    let mut unmeasured = None;
    if let (SearchKind::Vector, [property]) = (index.kind, index.properties.as_slice()) {
        match schema.nodes[index.tables[0] as usize].table.properties[property].field.data_type() {
            DataType::FixedSizeList(_, length) => drop(config.insert(DIMENSIONS.to_owned(), (*length).into())),
            _ => unmeasured = Some(index.tables.clone()),
        }
    }
    let properties = match own {
        Some(own) if index.properties.is_empty() => vec![own.column().to_owned()],
        _ => index.properties.clone(),
    };
    let kind = if index.kind == SearchKind::Vector { "VECTOR" } else { "FULLTEXT" };
    let labels = labels_of(&index.tables, schema);
    ListedIndex { name: index.name.clone(), kind, labels, properties, provider, config, keys: None, unmeasured }
}

/// Tools match the first label in place of the index. So it is one that all these nodes have and no others, if there is one.
fn labels_of(tables: &[u32], schema: &GraphSchema) -> Vec<String> {
    let fits = |label: &&String| {
        (0..).zip(&schema.nodes).all(|(table, nodes)| match tables.contains(&table) {
            true => nodes.labels.contains(label),
            false => !nodes.labels.contains(label) && !nodes.column_labels.contains_key(*label),
        })
    };
    let first = &schema.nodes[tables[0] as usize];
    if let Some(label) = std::iter::once(&first.table.name).chain(&first.labels).find(fits) {
        return vec![label.clone()];
    }
    let labels =
        tables.iter().map(|table| &schema.nodes[*table as usize]).flat_map(|nodes| match nodes.labels.first() {
            Some(label) => vec![label],
            None => nodes.column_labels.keys().collect(),
        });
    labels.unique().cloned().collect()
}

impl Binder<'_> {
    /// `COLLECT { MATCH (n) WHERE n.v IS NOT NULL RETURN size(n.v) LIMIT 1 }` for each index that needs it.
    pub(super) fn dimension_queries(&mut self, indexes: &[ListedIndex]) -> Result<Vec<Expr>> {
        let mut queries = Vec::new();
        for index in indexes {
            let Some(tables) = index.unmeasured.clone() else { continue };
            let var = self.declare("node", self.catalog.node_type(tables.iter().copied()));
            let vector = self.access(Access::Property(index.properties[0].clone()), &self.var(var));
            let steps = vec![
                Step::Match(Pattern { nodes: vec![PatternNode { var, tables }], hops: Vec::new() }),
                Step::Filter(self.call(Function::IsNotNull, vec![vector.clone()])?),
                Step::Slice { skip: 0, limit: Some(1) },
            ];
            let length = self.call(Function::Size, vec![vector])?;
            queries.push(self.all_of(length, steps));
        }
        Ok(queries)
    }
}

/// Takes the results of [`Binder::dimension_queries`].
pub(super) fn complete(indexes: &mut [ListedIndex], results: &[Value]) {
    for (index, lengths) in indexes.iter_mut().filter(|index| index.unmeasured.is_some()).zip(results) {
        index.config.extend(items(lengths).first().map(|length| (DIMENSIONS.to_owned(), length.clone())));
    }
}

impl ListedIndex {
    pub fn is_key(&self) -> bool {
        self.keys.is_some()
    }

    /// `:Label(property)`
    pub fn signature(&self) -> String {
        format!(":{}({})", self.labels.join("|"), self.properties.join(","))
    }
}

impl Survey {
    /// The key that tells the nodes with this label apart.
    pub(super) fn key_of(&self, label: &str) -> Option<&ListedIndex> {
        let name = key_name(label);
        let from_name = &self.indexes[self.indexes.partition_point(|index| index.name < name)..];
        from_name.iter().take_while(|index| index.name == name).find(|index| index.is_key())
    }

    pub(super) fn is_key(&self, label: &str, property: &String) -> bool {
        self.key_of(label).is_some_and(|key| key.properties.contains(property))
    }
}

fn key_name(label: &str) -> String {
    format!("{label}_key")
}
