//! `Schema`.

use std::collections::BTreeMap;

use datafusion_cypher::output::Html;
use datafusion_cypher::{GraphDescription, Type};
use pyo3::prelude::*;

/// A graph's labels, relationship types and properties. `str()` gives compact text for a prompt.
#[pyclass(frozen, eq, module = "datafusion_cypher")]
#[derive(PartialEq)]
pub struct Schema(pub GraphDescription);

#[derive(IntoPyObject)]
struct Nodes<'a> {
    table: &'a str,
    labels: &'a [String],
    column_labels: &'a [String],
    key: &'a str,
    properties: BTreeMap<&'a str, String>,
    rows: usize,
}

#[derive(IntoPyObject)]
struct Relationships<'a> {
    table: &'a str,
    #[pyo3(item("type"))]
    relationship_type: &'a str,
    source: &'a str,
    target: &'a str,
    properties: BTreeMap<&'a str, String>,
    rows: usize,
}

#[pymethods]
impl Schema {
    /// A dict for each node table.
    #[getter]
    fn nodes(&self) -> Vec<Nodes<'_>> {
        let nodes = self.0.nodes.iter().map(|node| Nodes {
            table: &node.table,
            labels: &node.labels,
            column_labels: &node.column_labels,
            key: &node.key,
            properties: type_names(&node.properties),
            rows: node.rows,
        });
        nodes.collect()
    }

    /// A dict for each type in each relationship table.
    #[getter]
    fn relationships(&self) -> Vec<Relationships<'_>> {
        let relationships = self.0.relationships.iter().map(|set| Relationships {
            table: &set.table,
            relationship_type: &set.relationship_type,
            source: &set.source,
            target: &set.target,
            properties: type_names(&set.properties),
            rows: set.rows,
        });
        relationships.collect()
    }

    /// Returns an offline page that draws the schema.
    fn to_html(&self) -> String {
        Html::of_schema(&self.0).page()
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }

    fn _repr_html_(&self) -> String {
        Html::of_schema(&self.0).fragment()
    }
}

fn type_names(properties: &BTreeMap<String, Type>) -> BTreeMap<&str, String> {
    properties.iter().map(|(name, ty)| (name.as_str(), ty.to_string())).collect()
}
