//! Gives CSV keys and endpoints their types, so that an endpoint has the type of the key it refers to.

use arrow::array::{Array, ArrayRef};
use arrow::compute::cast;
use arrow::datatypes::DataType;

use crate::TableError;
use crate::csv::types::{TextColumn, integer_endpoint};
use crate::definition::{Endpoint, NodeTable, RelationshipTable, Table};
use crate::memory::Rows;
use crate::sources::{OpenTable, Source};

/// The type of a node table's key. A key in a CSV file is text if a typed endpoint that refers to it is text.
pub(crate) fn key_type(node: &NodeTable, source: &Source, relationships: &[(&RelationshipTable, Source)]) -> DataType {
    let Source::Text { rows, .. } = source else { return declared_type(source, &node.key).unwrap_or(DataType::Utf8) };
    let ends = relationships.iter().flat_map(|(table, source)| [(&table.source, source), (&table.target, source)]);
    let wanted = ends
        .filter(|(end, source)| end.table == node.table.name && matches!(source, Source::Ready(_)))
        .find_map(|(end, source)| declared_type(source, &end.column));
    let keys = TextColumn::of(rows, &node.key);
    match wanted {
        Some(ty @ (DataType::Utf8 | DataType::Binary)) => ty,
        None if keys.cells().next().is_none() => DataType::Utf8,
        _ if keys.as_integer_keys().is_some() => DataType::Int64,
        _ => DataType::Utf8,
    }
}

/// The widest type of the column's kind, so that every integer and every text compares as one type.
fn declared_type(source: &Source, column: &str) -> Option<DataType> {
    widest(source.schema().field_with_name(column).ok()?.data_type())
}

fn widest(data_type: &DataType) -> Option<DataType> {
    use DataType::*;
    Some(match data_type {
        Null => return None,
        Dictionary(_, values) => widest(values)?,
        RunEndEncoded(_, values) => widest(values.data_type())?,
        Decimal32(_, ..=0) | Decimal64(_, ..=0) | Decimal128(_, ..=0) | Decimal256(_, ..=0) => Int64,
        _ if data_type.is_integer() => Int64,
        // Sixteen bytes are a UUID.
        Utf8 | LargeUtf8 | Utf8View | FixedSizeBinary(16) => Utf8,
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Binary,
        other => other.clone(),
    })
}

/// What one table makes of a column of a CSV file.
pub(crate) enum Role<'a> {
    Key(&'a DataType),
    Endpoint(&'a Endpoint, &'a DataType),
    /// A label or a relationship type, which is text even if it is all digits.
    Name,
}

/// Types the columns that are still text. The first role of a column counts.
pub(crate) fn finish(
    table: &Table,
    source: Source,
    roles: &[(&str, Role)],
    partitions: usize,
    warnings: &mut Vec<String>,
) -> Result<OpenTable, TableError> {
    let (mut rows, identifiers, identity) = match source {
        Source::Ready(open) => return Ok(open),
        Source::Text { rows, identifiers, identity } => (rows, identifiers, identity),
    };
    for name in &identifiers {
        let text = TextColumn::of(&rows, name);
        match roles.iter().find(|(column, _)| column == name).map(|(_, role)| role) {
            Some(Role::Name | Role::Endpoint(_, DataType::Utf8)) => {}
            Some(Role::Key(DataType::Utf8)) => warnings
                .extend(text.why_text_keys().map(|cause| table.error(format!("the key `{name}` {cause}")).to_string())),
            Some(Role::Endpoint(end, DataType::Int64)) => {
                warnings.extend(check_integer_endpoints(table, end, &text)?);
                rows.replace_column(name, text.as_integer_endpoints())?;
            }
            None | Some(Role::Key(DataType::Int64)) => {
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
fn check_integer_endpoints(table: &Table, end: &Endpoint, text: &TextColumn) -> Result<Option<String>, TableError> {
    let mut strays = text.cells().filter(|cell| integer_endpoint(cell.trim()).is_none());
    let Some(example) = strays.next() else { return Ok(None) };
    let count = strays.count() + 1;
    let Endpoint { table: nodes, column } = end;
    let cause = format!("column `{column}` holds text such as {example:?}, but the keys of `{nodes}` are integers");
    if count == text.cells().count() {
        return Err(table.error(cause));
    }
    Ok(Some(format!("{}; such cells ({count}) are read as null", table.error(cause))))
}

/// A column that cannot be cast stays text, and the planner then names the two types that differ.
fn cast_column(rows: &mut Rows, name: &str, ty: &DataType) -> Result<(), TableError> {
    let columns = rows.batches.iter().filter_map(|batch| batch.column_by_name(name));
    let exact = |column: &ArrayRef| cast(column, ty).ok().filter(|new| new.null_count() == column.null_count());
    if let Some(arrays) = columns.map(exact).collect() {
        rows.replace_column(name, arrays)?;
    }
    Ok(())
}
