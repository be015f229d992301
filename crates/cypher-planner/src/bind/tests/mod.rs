mod checks;
mod plans;

use std::sync::Arc;

use arrow::datatypes::{Field, Schema};
use datafusion::datasource::empty::EmptyTable;
use datafusion_cypher_slot::ExecutionSlot;
use datafusion_cypher_udfs::{IdKind, Procedure, Type, Value};

use super::{Result, bind};
use crate::Parameters;
use crate::plan::Query;
use crate::schema::{EdgeSet, Endpoint, GraphSchema, NodeSchema, RelationshipSchema, TableColumn, TableSchema};

fn bound(text: &str) -> Result<Query> {
    let statement = datafusion_cypher_parser::parse(text).unwrap_or_else(|error| panic!("{text}: {error}"));
    let parameters = Parameters::from([("two".into(), Value::Integer(2)), ("half".into(), Value::Float(0.5))]);
    let signature = |name: &str| vec![(name.to_owned(), Type::Integer)];
    let echo = Procedure::new("test.echo", signature("two"), signature("out"), |row| Ok(vec![row.to_vec()]));
    bind(&statement, &library(), IdKind::Row, &parameters, &[Arc::new(echo)], &ExecutionSlot::new(None))
}

/// Authors write books and essays, which are both works. Works cite books, and a place's label is in a column.
fn library() -> GraphSchema {
    let nodes = vec![
        nodes("Author", &["Author"], &[], &[("name", Type::String), ("born", Type::Integer)]),
        nodes("Book", &["Book", "Work"], &[], &[("title", Type::String), ("size", Type::Integer)]),
        nodes("Essay", &["Essay", "Work"], &[], &[("title", Type::String), ("size", Type::Float)]),
        nodes("Place", &[], &["City", "Village"], &[("name", Type::String)]),
    ];
    let kinds = [("WROTE", 0, 1), ("WROTE", 0, 2), ("CITES", 1, 1), ("CITES", 2, 1), ("LIVES_IN", 0, 3)];
    let end = |node_table| Endpoint { node_table, column: column("end", Type::Integer) };
    let relationships = kinds.map(|(name, source, target)| RelationshipSchema {
        table: table(name, &[("year", Type::Integer)]),
        key: None,
        source: end(source),
        target: end(target),
        type_column: None,
    });
    let edge_sets =
        (0..).zip(kinds).map(|(table, (name, ..))| EdgeSet { table, relationship_type: name.into(), rows: 1 });
    GraphSchema {
        nodes,
        relationships: relationships.into(),
        edge_sets: edge_sets.collect(),
        searches: Default::default(),
    }
}

fn nodes(name: &str, labels: &[&str], column_labels: &[&str], properties: &[(&str, Type)]) -> NodeSchema {
    NodeSchema {
        search_indexes: Vec::new(),
        table: table(name, properties),
        key: column("id", Type::Integer),
        labels: labels.iter().map(|label| label.to_string()).collect(),
        label_column: (!column_labels.is_empty()).then(|| column("kind", Type::String)),
        column_labels: column_labels.iter().map(|label| (label.to_string(), 1)).collect(),
    }
}

fn table(name: &str, properties: &[(&str, Type)]) -> TableSchema {
    TableSchema {
        names: Default::default(),
        name: name.into(),
        provider: Arc::new(EmptyTable::new(Arc::new(Schema::empty()))),
        columns: None,
        rows: 1,
        properties: properties.iter().map(|(name, ty)| (name.to_string(), column(name, ty.clone()))).collect(),
    }
}

fn column(name: &str, ty: Type) -> TableColumn {
    TableColumn { field: Arc::new(Field::new(name, ty.data_type(), true)), ty }
}
