//! Gets the values whose columns are not in memory: it loads the columns, or takes only the rows that are asked for.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::UInt64Array;
use datafusion::common::Result;
use datafusion_cypher_exec::operator::{Awaited, Input, Loading, Step};
use futures::future::try_join_all;

use super::{Output, Source};
use crate::id::{ByTable, NO_ROW, row_of, table_of};
use crate::store::{Access, ColumnData};
use crate::{StoredColumn, element_id};

/// The rows of one column that one output needs.
pub(super) struct Missing {
    output: usize,
    table: u32,
    column: Arc<StoredColumn>,
    /// Ascending. Empty for a column that can only be loaded.
    rows: Vec<u32>,
}

/// The values that were taken for some rows of the input.
pub(super) struct Taken {
    pub input_rows: Range<usize>,
    values: Vec<(Missing, Arc<ColumnData>)>,
}

impl Missing {
    pub fn find(outputs: &[Output], input: &Input, rows: Range<usize>) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for (position, output) in outputs.iter().enumerate().filter(|(_, output)| !output.is_loaded()) {
            let ids = input.ids(output.argument)?.slice(rows.start, rows.len());
            let mut tables: Vec<u32> = ids.iter().flatten().map(table_of).collect();
            tables.dedup();
            tables.sort_unstable();
            tables.dedup();
            for table in tables {
                let [Source::Column(column, data), ..] = output.sources.get(table) else { continue };
                if data.get().is_some() {
                    continue;
                }
                let mut rows = Vec::new();
                if let Some(count) = column.rows_to_take_from() {
                    let own = ids.iter().flatten().filter(|&id| table_of(id) == table).map(row_of);
                    rows.extend(own.filter(|&row| (row as usize) < count));
                    rows.sort_unstable();
                    rows.dedup();
                }
                all.push(Self { output: position, table, column: Arc::clone(column), rows });
            }
        }
        Ok(all)
    }

    /// Loads the columns that are worth it. If there are none, it takes the values for the first of `rows`.
    pub fn obtain(
        missing: Vec<Self>,
        outputs: &[Output],
        input: &Input,
        mut rows: Range<usize>,
        taken: &mut Awaited<Taken>,
    ) -> Result<Step> {
        let (mut loads, all_rows) = (Vec::<Loading>::new(), rows.len());
        for Self { column, rows: wanted, .. } in &missing {
            let column = Arc::clone(column);
            match column.access(wanted.len()) {
                Access::Measure => loads.push(Box::pin(async move { column.measure().await.map(drop) })),
                Access::Load => loads.push(Box::pin(column.load_or_leave())),
                Access::Take { most_rows } if wanted.len() > most_rows => {
                    rows.end = rows.end.min(rows.start + most_rows);
                }
                Access::Take { .. } => {}
            }
        }
        if !loads.is_empty() {
            return Ok(Step::Wait(Box::pin(async { try_join_all(loads).await.map(drop) })));
        }
        let missing = if rows.len() < all_rows { Self::find(outputs, input, rows.clone())? } else { missing };
        Ok(taken.wait_for(async move {
            let values = try_join_all(missing.iter().map(|missing| missing.column.take(&missing.rows))).await?;
            Ok(Taken { input_rows: rows, values: missing.into_iter().zip(values).collect() })
        }))
    }
}

impl Taken {
    /// The output with what was taken in place of its missing columns, and the ids as rows of that.
    pub fn stand_in(&self, position: usize, output: &Output, ids: &UInt64Array) -> (Output, UInt64Array) {
        let own = self.values.iter().filter(|(missing, _)| missing.output == position);
        let own = ByTable::new(own.map(|(missing, data)| (missing.table, (&missing.rows, data))));
        let output = output.with_sources(|table, source| {
            own.get(table).first().map_or_else(|| source.clone(), |(_, data)| Source::Taken(Arc::clone(data)))
        });
        let ids = ids.unary(|id| match own.get(table_of(id)).first() {
            Some((rows, _)) => element_id(table_of(id), rows.binary_search(&row_of(id)).map_or(NO_ROW, |at| at as u32)),
            None => id,
        });
        (output, ids)
    }
}
