//! Writes all of a graph's index to a folder.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use datafusion::execution::SessionState;
use datafusion_csr_exec::{IndexDir, IndexWriter, PieceOutcome};
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, stream};
use itertools::Itertools;

use crate::index::GraphIndex;
use crate::schema::TableSchema;
use crate::{GraphSchema, Result};

/// As many as an [`IndexWriter`] has memory for.
const PIECES_AT_ONCE: usize = 2;

/// What [`store_index`] did. A piece is one file: a column, a key index or an adjacency.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct IndexReport {
    /// The pieces that were missing, stale or damaged.
    pub written: usize,
    /// The pieces that were up to date.
    pub kept: usize,
    /// The size of all pieces.
    pub bytes: u64,
    /// Names the tables and columns that could not be stored.
    pub warnings: Vec<String>,
}

/// How far [`store_index`] has come. Each piece counts by its table's rows.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct IndexProgress<'a> {
    /// The work that is done.
    pub done: u64,
    /// All the work.
    pub total: u64,
    /// The table of the piece that was finished last.
    pub table: &'a str,
}

struct Task<'a> {
    table: &'a str,
    rows: u64,
    work: BoxFuture<'a, datafusion::common::Result<PieceOutcome>>,
}

/// Brings the stored index in `folder` up to date with the tables of `schema`, within the memory pool of `session`.
/// [`Planner::with_stored_index`](crate::Planner::with_stored_index) then maps it.
pub async fn store_index(
    schema: &GraphSchema,
    session: &SessionState,
    folder: &Path,
    progress: impl Fn(IndexProgress<'_>) + Send,
) -> Result<IndexReport> {
    let writer = IndexWriter::open(folder).await?;
    let index = GraphIndex::new(schema, session, Some(Arc::new(IndexDir::new(folder))))?;
    let properties = index.properties(schema)?;
    let (mut columns, mut keys, mut lists) = (Vec::new(), Vec::new(), Vec::new());
    let key_columns = schema.nodes.iter().zip(&index.nodes).map(|(node, (_, nodes))| (&node.table, nodes.key()));
    let all_columns = properties.iter().map(|(table, column)| (*table, column)).chain(key_columns);
    for (table, column) in all_columns.unique_by(|(_, column)| Arc::as_ptr(column)) {
        columns.push(Task::new(table, writer.column(column)));
    }
    for (node, (_, nodes)) in schema.nodes.iter().zip(&index.nodes) {
        keys.push(Task::new(&node.table, writer.keys(nodes)));
    }
    let of_types = schema.edge_sets.iter().map(|set| set.table as usize).zip(&index.edge_sets);
    let of_tables = index.relationships.iter().map(|(_, adjacency)| adjacency).enumerate();
    for (table, adjacency) in of_types.chain(of_tables).unique_by(|(_, adjacency)| Arc::as_ptr(adjacency)) {
        lists.push(Task::new(&schema.relationships[table].table, writer.adjacency(adjacency)));
    }

    let steps = [columns, keys, lists];
    let (mut done, total) = (0, steps.iter().flatten().map(|task| task.rows).sum());
    let (mut report, mut left_out) = (IndexReport::default(), BTreeSet::new());
    for mut tasks in steps {
        // The largest first, so that no core is left alone with one at the end.
        tasks.sort_by_key(|task| std::cmp::Reverse(task.rows));
        let tasks = tasks.into_iter().map(Task::run).collect_vec();
        let mut outcomes = stream::iter(tasks).buffer_unordered(PIECES_AT_ONCE);
        while let Some(outcome) = outcomes.next().await {
            let (table, rows, outcome) = outcome?;
            match outcome {
                PieceOutcome::Written => report.written += 1,
                PieceOutcome::Kept => report.kept += 1,
                PieceOutcome::Unreadable(cause) => report.warnings.push(format!("Could not store {cause}")),
                _ => drop(left_out.insert(table.to_owned())),
            }
            done += rows;
            progress(IndexProgress { done, total, table });
        }
    }
    if !left_out.is_empty() {
        report.warnings.push(format!(
            "Each process still builds the index of {}. Only files and Lance, Delta and Iceberg tables are stored: no \
             view or table in memory, and no adjacency of their nodes",
            left_out.iter().map(|table| format!("`{table}`")).join(", ")
        ));
    }
    Ok(IndexReport { bytes: writer.finish()?, ..report })
}

impl<'a> Task<'a> {
    fn new(
        table: &'a TableSchema,
        work: impl Future<Output = datafusion::common::Result<PieceOutcome>> + Send + 'a,
    ) -> Self {
        Self { table: &table.name, rows: table.rows as u64 + 1, work: work.boxed() }
    }

    async fn run(self) -> Result<(&'a str, u64, PieceOutcome)> {
        Ok((self.table, self.rows, self.work.await?))
    }
}
