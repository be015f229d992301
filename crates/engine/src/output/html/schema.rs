//! Draws a graph's schema: a node for each node table, and an arrow for each relationship type between two tables.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::picture::{Element, Picture};
use super::{Html, cell, row_start, table_end, table_start};
use crate::output::table::printable;
use crate::{GraphDescription, Type, Value};

pub(super) fn draw(description: &GraphDescription) -> Html {
    let mut picture = Picture::default();
    let mut table = table_start(&["labels or type", "rows", "properties"]);
    for node in &description.nodes {
        let always = node.labels.iter().map(|label| format!(":{label}")).join("");
        let by_row = (!node.column_labels.is_empty()).then(|| format!(":{}", node.column_labels.join("|")));
        let drawn = picture.node(&node.table, || Element {
            caption: printable(&node.table),
            group: Some(printable(&node.table)),
            details: details(&node.properties),
            ends: None,
        });
        table += &row(drawn, format!("({always}{})", by_row.unwrap_or_default()), node.rows, &node.properties);
    }
    for (number, set) in description.relationships.iter().enumerate() {
        let (name, ends) = (&set.relationship_type, [&set.source, &set.target]);
        let drawn = picture.relationship(&number.to_string(), ends, name, || details(&set.properties));
        table += &row(drawn, format!("{} –[:{name}]→ {}", set.source, set.target), set.rows, &set.properties);
    }
    Html { table: table + &table_end("Numbers of rows may be estimates."), picture }
}

fn row(drawn: Option<usize>, pattern: String, rows: usize, properties: &BTreeMap<String, Type>) -> String {
    let rows = Value::Integer(rows.try_into().unwrap_or(i64::MAX));
    let values = [Value::String(pattern), rows, Value::String(properties.keys().join(", "))];
    format!("{}{}</tr>\n", row_start(drawn.as_slice()), values.iter().map(cell).join(""))
}

fn details(properties: &BTreeMap<String, Type>) -> Vec<(String, String)> {
    properties.iter().map(|(name, ty)| (printable(name), ty.to_string())).collect()
}
