//! Gives CSV keys and endpoints their types, so that an endpoint has the type of the key it refers to.

use arrow::array::{Array, ArrayRef};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use itertools::Itertools;

use crate::TableError;
use crate::csv::types::{TextColumn, integer_endpoint};
use crate::definition::{Endpoint, RelationshipTable, Table};
use crate::memory::Rows;
use crate::sources::{OpenTable, Source};

/// A column, with the table that it is in.
#[derive(Clone, Copy)]
pub(crate) struct Column<'a> {
    pub table: &'a Table,
    pub source: &'a Source,
    pub name: &'a str,
}

impl Column<'_> {
    /// Its cells, if they are text only because their type is still to be chosen.
    fn untyped(self) -> Option<TextColumn> {
        let Source::Text { rows, identifiers, .. } = self.source else { return None };
        is_untyped(self.table, rows, identifiers, self.name).then(|| TextColumn::of(rows, self.name))
    }

    /// Of its values, or of the items of its lists.
    fn declared_type(self) -> Option<DataType> {
        let schema = Some(self.source.schema()).filter(|_| self.untyped().is_none())?;
        let stored = schema.field_with_name(self.name).ok()?.data_type();
        Some(item_type(stored).unwrap_or(stored).clone()).filter(|stored| !stored.is_null())
    }
}

fn is_untyped(table: &Table, rows: &Rows, identifiers: &[String], name: &str) -> bool {
    identifiers.iter().any(|identifier| identifier == name)
        && !table.text.types.contains_key(name)
        && rows.schema.field_with_name(name).is_ok_and(|field| *field.data_type() == DataType::Utf8)
}

/// The endpoint columns that refer to one column of a node table, each with its endpoint.
pub(crate) fn referring<'a>(
    relationships: &'a [(&RelationshipTable, Source)],
    (nodes, key): (&str, &[String]),
    column: &str,
) -> Vec<(&'a Endpoint, Column<'a>)> {
    let mut found = Vec::new();
    for (relationship, source) in relationships {
        for end in [&relationship.source, &relationship.target]
            .into_iter()
            .filter(|end| end.tables.iter().any(|table| table == nodes))
        {
            let pairs = end.columns.iter().zip(end.references.as_deref().unwrap_or(key));
            let own = pairs.filter(|(_, referred)| *referred == column);
            found.extend(own.map(|(name, _)| (end, Column { table: &relationship.table, source, name })));
        }
    }
    found
}

/// The type for a key in a CSV file. It is text, or a date, if a typed endpoint that refers to it is.
pub(crate) fn key_type(key: Column, referring: &[(&Endpoint, Column)]) -> Option<DataType> {
    let keys = key.untyped()?;
    let own_ends = referring.iter().filter(|(end, _)| end.tables.len() == 1);
    Some(match own_ends.filter_map(|(_, column)| widest(&column.declared_type()?)).next() {
        Some(ty) if matches!(ty, DataType::Utf8 | DataType::Binary) || ty.is_temporal() => ty,
        None if keys.cells().next().is_none() => DataType::Utf8,
        _ if keys.as_integer_keys().is_some() => DataType::Int64,
        _ => DataType::Utf8,
    })
}

/// The type for the key of a node table without data: one that holds the values of all its endpoints.
pub(crate) fn implied_type(referring: &[(&Endpoint, Column)]) -> DataType {
    use DataType::{Int64, UInt64, Utf8};
    let as_key = |stored: DataType| match widest(&stored)? {
        _ if stored == UInt64 => Some(UInt64),
        float if float.is_floating() => Some(Int64),
        other => Some(other),
    };
    let declared = referring.iter().filter_map(|(_, column)| as_key(column.declared_type()?)).unique().collect_vec();
    let untyped = referring.iter().filter_map(|(_, column)| column.untyped());
    let untyped = untyped.filter(|cells| cells.cells().next().is_some()).collect_vec();
    match declared.as_slice() {
        [] if untyped.is_empty() => Utf8,
        [UInt64] if untyped.is_empty() => UInt64,
        [first, ..] if !first.is_integer() => first.clone(),
        _ if declared.contains(&Utf8) || untyped.iter().any(|cells| cells.as_integer_keys().is_none()) => Utf8,
        _ => Int64,
    }
}

/// The widest type of a kind, so that all integers compare as one type, and all text. `None` for only nulls.
pub(crate) fn widest(data_type: &DataType) -> Option<DataType> {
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
        Date64 => Date32,
        other => other.clone(),
    })
}

pub(crate) fn item_type(data_type: &DataType) -> Option<&DataType> {
    use DataType::{FixedSizeList, LargeList, LargeListView, List, ListView};
    match data_type {
        List(item) | LargeList(item) | FixedSizeList(item, _) | ListView(item) | LargeListView(item) => {
            Some(item.data_type())
        }
        _ => None,
    }
}

/// What one table makes of a column of a CSV file.
pub(crate) enum Role<'a> {
    Key(DataType),
    /// With the node table, and the type there.
    Endpoint(&'a str, DataType),
    /// A label, a relationship type or a table, which is text even if it is all digits.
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
        if !is_untyped(table, &rows, &identifiers, name) {
            continue;
        }
        let text = TextColumn::of(&rows, name);
        match roles.iter().find(|(column, _)| column == name).map(|(_, role)| role) {
            Some(Role::Name | Role::Endpoint(_, DataType::Utf8)) => {}
            Some(Role::Key(DataType::Utf8)) => warnings
                .extend(text.why_text_keys().map(|cause| table.error(format!("the key `{name}` {cause}")).to_string())),
            Some(Role::Endpoint(nodes, DataType::Int64)) => {
                warnings.extend(check_integer_endpoints(table, name, nodes, &text)?);
                rows.replace_column(name, text.as_integer_endpoints())?;
            }
            None | Some(Role::Key(DataType::Int64)) => {
                if let Some(integers) = text.as_integer_keys() {
                    rows.replace_column(name, integers)?;
                }
            }
            // Dates have many spellings.
            Some(Role::Key(ty) | Role::Endpoint(_, ty)) if ty.is_temporal() => {
                if let Ok(values) = text.infer() {
                    rows.replace_column(name, values)?;
                }
            }
            Some(Role::Key(ty) | Role::Endpoint(_, ty)) => cast_column(&mut rows, name, ty)?,
        }
    }
    Ok(rows.into_table(partitions, &identity)?)
}

/// A few cells that are no integers are unknown endpoints. All of them mean that this is the wrong column.
fn check_integer_endpoints(
    table: &Table,
    column: &str,
    nodes: &str,
    text: &TextColumn,
) -> Result<Option<String>, TableError> {
    let mut strays = text.cells().filter(|cell| integer_endpoint(cell.trim()).is_none());
    let Some(example) = strays.next() else { return Ok(None) };
    let count = strays.count() + 1;
    let cause = format!("column `{column}` holds text such as {example:?}, but the keys of `{nodes}` are integers");
    if count == text.cells().count() {
        return Err(table.error(cause));
    }
    Ok(Some(format!("{}; such cells ({count}) are read as null", table.error(cause))))
}

/// A column that cannot be cast stays text, and a later error then names the two types that differ.
fn cast_column(rows: &mut Rows, name: &str, ty: &DataType) -> Result<(), TableError> {
    let columns = rows.batches.iter().filter_map(|batch| batch.column_by_name(name));
    let exact = |column: &ArrayRef| cast(column, ty).ok().filter(|new| new.null_count() == column.null_count());
    if let Some(arrays) = columns.map(exact).collect() {
        rows.replace_column(name, arrays)?;
    }
    Ok(())
}
