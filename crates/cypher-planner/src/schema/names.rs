//! Counts the rows for each value of a label or type column.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StringBuilder};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type};
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::execution::SessionState;
use datafusion::functions_aggregate::count::count_all;
use datafusion::logical_expr::ident;
use datafusion_csr_exec::{ColumnSource, Part};
use futures::{StreamExt, TryStreamExt, stream};

use super::TableColumn;
use super::counts::scan;
use super::definition::Table;

/// The number of rows with each name, null included.
pub(super) type NameCounts = BTreeMap<Option<String>, usize>;

/// The counts of each part of a table, so that its next version counts only the parts that are new.
pub(crate) type CountsByPart = HashMap<Part, Arc<NameCounts>>;

/// It stops once it has `most` names.
pub(super) async fn rows_by_name(
    state: &SessionState,
    table: &Table,
    column: &TableColumn,
    most: usize,
    earlier: Option<&CountsByPart>,
) -> Result<(NameCounts, CountsByPart)> {
    let position = table.provider.schema().index_of(column.field.name())?;
    let Some((source, parts)) = table.columns.as_ref().and_then(|source| Some((source, source.parts(&[position])?)))
    else {
        return Ok((by_grouping(state, table, column, most).await?, CountsByPart::new()));
    };
    let (mut start, mut reads) = (0, Vec::new());
    for part in parts {
        let (rows, known) = (start..start + part.rows(), earlier.and_then(|earlier| earlier.get(&part)).cloned());
        start = rows.end;
        reads.push(async move {
            let counts = match known {
                Some(counts) => counts,
                None => Arc::new(of_rows(source.as_ref(), position, rows).await?),
            };
            Result::<_>::Ok((part, counts))
        });
    }
    let mut counted = stream::iter(reads).buffer_unordered(state.config().target_partitions());
    let (mut total, mut by_part) = (NameCounts::new(), CountsByPart::new());
    while total.len() < most
        && let Some((part, counts)) = counted.try_next().await?
    {
        counts.iter().for_each(|(name, rows)| *total.entry(name.clone()).or_default() += rows);
        by_part.insert(part, counts);
    }
    Ok((total, by_part))
}

async fn of_rows(source: &dyn ColumnSource, column: usize, rows: std::ops::Range<usize>) -> Result<NameCounts> {
    let batches = source.read_rows(&[column], &[rows]).await?;
    let chunks = batches.iter().map(|batch| all_names(batch.column(0))).collect::<Result<Vec<_>>>()?;
    let mut counts = BTreeMap::new();
    for name in chunks.iter().flat_map(|chunk| chunk.as_string::<i32>()) {
        *counts.entry(name).or_default() += 1;
    }
    Ok(counts.into_iter().map(|(name, rows)| (name.map(str::to_owned), rows)).collect())
}

/// The values of a column, or the items of its lists.
fn all_names(column: &ArrayRef) -> Result<ArrayRef> {
    if !column.data_type().is_nested() {
        return Ok(cast(column, &DataType::Utf8)?);
    }
    let lists = cast(column, &DataType::new_list(DataType::Utf8, true))?;
    let mut names = StringBuilder::new();
    for items in lists.as_list::<i32>().iter().flatten() {
        names.append_array(items.as_string())?;
    }
    Ok(Arc::new(names.finish()))
}

async fn by_grouping(state: &SessionState, table: &Table, column: &TableColumn, most: usize) -> Result<NameCounts> {
    let names = match column.label_lists()? {
        Some(lists) => scan(state, table)?.select([lists.alias("name")])?.unnest_columns(&["name"])?,
        None => scan(state, table)?.select([column.names()?.alias("name")])?,
    };
    let groups = names.aggregate(vec![ident("name")], vec![count_all()])?.limit(0, Some(most))?;
    let mut counts = BTreeMap::new();
    for batch in groups.collect().await? {
        add_groups(&batch, &mut counts).ok_or_else(|| internal_datafusion_err!("names must be counted as Utf8"))?;
    }
    Ok(counts)
}

fn add_groups(batch: &RecordBatch, counts: &mut NameCounts) -> Option<()> {
    let [names, rows] = batch.columns() else { return None };
    for (name, &rows) in names.as_string_opt::<i32>()?.iter().zip(rows.as_primitive_opt::<Int64Type>()?.values()) {
        counts.insert(name.map(str::to_owned), rows.try_into().ok()?);
    }
    Some(())
}
