//! Gives CSV keys and endpoints their types, so that an endpoint has the type of the key it refers to.

use arrow::array::{Array, ArrayRef};
use arrow::compute::cast;
use datafusion_cypher_udfs::{CypherError, Type};

use super::csv::types::{TextColumn, integer_endpoint};
use super::definition::{Endpoint, NodeTable, RelationshipTable, Table};
use super::memory::Rows;
use super::sources::{OpenTable, Source};

/// The type of a node table's key. A key in a CSV file is text if a typed endpoint that refers to it is text.
pub(super) fn key_type(node: &NodeTable, source: &Source, relationships: &[(&RelationshipTable, Source)]) -> Type {
    let Source::Text { rows, .. } = source else { return declared_type(source, &node.key).unwrap_or(Type::String) };
    let ends = relationships.iter().flat_map(|(table, source)| [(&table.source, source), (&table.target, source)]);
    let wanted = ends
        .filter(|(end, source)| end.table == node.table.name && matches!(source, Source::Ready(_)))
        .find_map(|(end, source)| declared_type(source, &end.column));
    let keys = TextColumn::of(rows, &node.key);
    match wanted {
        Some(ty @ (Type::String | Type::Bytes)) => ty,
        None if keys.cells().next().is_none() => Type::String,
        _ if keys.as_integer_keys().is_some() => Type::Integer,
        _ => Type::String,
    }
}

fn declared_type(source: &Source, column: &str) -> Option<Type> {
    Type::of_column(source.schema().field_with_name(column).ok()?).ok().filter(|ty| *ty != Type::Null)
}

/// What one table makes of a column of a CSV file.
pub(super) enum Role<'a> {
    Key(&'a Type),
    Endpoint(&'a Endpoint, &'a Type),
    /// A label or a relationship type, which is text even if it is all digits.
    Name,
}

/// Types the columns that are still text. The first role of a column counts.
pub(super) fn finish(
    table: &Table,
    source: Source,
    roles: &[(&str, Role)],
    partitions: usize,
    warnings: &mut Vec<String>,
) -> Result<OpenTable, CypherError> {
    let (mut rows, identifiers, identity) = match source {
        Source::Ready(open) => return Ok(open),
        Source::Text { rows, identifiers, identity } => (rows, identifiers, identity),
    };
    for name in &identifiers {
        let text = TextColumn::of(&rows, name);
        match roles.iter().find(|(column, _)| column == name).map(|(_, role)| role) {
            Some(Role::Name | Role::Endpoint(_, Type::String)) => {}
            Some(Role::Key(Type::String)) => warnings.extend(
                text.why_text_keys().map(|cause| table.error(format!("the key `{name}` {cause}")).message().into()),
            ),
            Some(Role::Endpoint(end, Type::Integer)) => {
                warnings.extend(check_integer_endpoints(table, end, &text)?);
                rows.replace_column(name, text.as_integer_endpoints())?;
            }
            None | Some(Role::Key(Type::Integer)) => {
                if let Some(integers) = text.as_integer_keys() {
                    rows.replace_column(name, integers)?;
                }
            }
            Some(Role::Key(ty) | Role::Endpoint(_, ty)) => cast_column(&mut rows, name, ty)?,
        }
    }
    Ok(rows.into_table(partitions, &identity)?)
}

/// A few cells that are no integers are unknown endpoints. All of them mean that this is the wrong column.
fn check_integer_endpoints(table: &Table, end: &Endpoint, text: &TextColumn) -> Result<Option<String>, CypherError> {
    let mut strays = text.cells().filter(|cell| integer_endpoint(cell.trim()).is_none());
    let Some(example) = strays.next() else { return Ok(None) };
    let count = strays.count() + 1;
    let Endpoint { table: nodes, column } = end;
    let cause = format!("column `{column}` holds text such as {example:?}, but the keys of `{nodes}` are integers");
    if count == text.cells().count() {
        return Err(table.error(cause));
    }
    Ok(Some(format!("{}; such cells ({count}) are read as null", table.error(cause).message())))
}

/// A column that cannot be cast stays text, and the planner then names the two types that differ.
fn cast_column(rows: &mut Rows, name: &str, ty: &Type) -> Result<(), CypherError> {
    let columns = rows.batches.iter().filter_map(|batch| batch.column_by_name(name));
    let exact =
        |column: &ArrayRef| cast(column, &ty.data_type()).ok().filter(|new| new.null_count() == column.null_count());
    if let Some(arrays) = columns.map(exact).collect() {
        rows.replace_column(name, arrays)?;
    }
    Ok(())
}
