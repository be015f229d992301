//! Hands open tables to the planner.

mod fulltext;
#[cfg(feature = "lance")]
mod search;

use std::sync::Arc;

use datafusion_cypher_planner as planner;
use datafusion_cypher_tables::{Fault, OpenNodes, OpenRelationships, TableError};

use crate::{CypherError, ErrorKind};
pub(crate) use fulltext::with_search;

/// Calls each option's builder method, if the option is given.
macro_rules! with_options {
    ($table:expr, $($method:ident: $option:expr),+) => {{
        let mut table = $table;
        $(if let Some(value) = $option {
            table = table.$method(value);
        })+
        table
    }};
}

pub(crate) fn node_table(nodes: &OpenNodes) -> planner::NodeTable {
    let table = planner::NodeTable::new(&nodes.name, Arc::clone(&nodes.table.provider), &nodes.key);
    #[cfg(feature = "lance")]
    let table = search::search_indexes(nodes).into_iter().fold(table, planner::NodeTable::search_index);
    with_options!(
        table,
        labels: nodes.labels.clone(),
        label_column: &nodes.label_column,
        named_properties: nodes.properties.clone(),
        column_source: nodes.table.columns.clone(),
        row_count: nodes.table.rows
    )
}

pub(crate) fn relationship_table(relationships: &OpenRelationships) -> planner::RelationshipTable {
    let OpenRelationships { name, table, source, target, key, relationship_type, type_column, properties, .. } =
        relationships.clone();
    with_options!(
        planner::RelationshipTable::new(name, table.provider, source, target),
        relationship_type: relationship_type,
        type_column: type_column,
        key: key,
        named_properties: properties,
        column_source: table.columns,
        row_count: table.rows
    )
}

/// The readers know nothing of Cypher, so their errors get their kind and code here.
pub(crate) fn cypher_error(error: TableError) -> CypherError {
    let message = error.to_string();
    match error.fault {
        Fault::InvalidFile(_) => CypherError::new(ErrorKind::DataError, "InvalidFile", message),
        Fault::Unsupported(_) => CypherError::new(ErrorKind::Unsupported, "UnsupportedTable", message),
        Fault::DataFusion(cause) => {
            let cause = CypherError::from(*cause);
            let table = error.table.map(|name| format!("Table `{name}`: ")).unwrap_or_default();
            CypherError::new(cause.kind(), cause.code(), table + cause.message())
        }
        _ => CypherError::new(ErrorKind::DataError, "InvalidTable", message),
    }
}
