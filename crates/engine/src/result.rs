//! A finished query's rows.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, SchemaRef};
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion_cypher_planner::ResultColumns;

use crate::{Result, Type, Value};

/// The rows of a query. Clones share them, and they count towards the graph's memory limit until the last is dropped.
#[derive(Debug, Clone)]
pub struct QueryResult {
    pub(crate) header: Arc<Header>,
    /// In the engine's own encoding: a column's Arrow type is its [`Type::data_type`].
    pub(crate) batches: Vec<RecordBatch>,
    /// Their share of the graph's memory limit.
    pub(crate) _reservation: Option<Arc<MemoryReservation>>,
}

impl QueryResult {
    /// The names of the columns.
    pub fn columns(&self) -> &[String] {
        self.header.columns.names()
    }

    /// The Cypher type of each column.
    pub fn types(&self) -> &[Type] {
        self.header.columns.types()
    }

    /// What looks mistaken in the query, such as a label that the graph does not have.
    pub fn warnings(&self) -> &[String] {
        &self.header.warnings
    }

    /// The number of rows.
    pub fn num_rows(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    /// At most `length` rows from `offset` on, without a copy.
    #[must_use]
    pub fn slice(&self, mut offset: usize, mut length: usize) -> Self {
        let batches = self.batches.iter().map(|batch| {
            let skipped = offset.min(batch.num_rows());
            let taken = length.min(batch.num_rows() - skipped);
            (offset, length) = (offset - skipped, length - taken);
            batch.slice(skipped, taken)
        });
        Self { header: Arc::clone(&self.header), batches: batches.collect(), _reservation: self._reservation.clone() }
    }

    /// Every row as Cypher values. Each value keeps its own type, even in a column of mixed types.
    pub fn rows(&self) -> Result<Vec<Vec<Value>>> {
        self.header.columns.to_values(&self.batches)
    }

    /// For each of a SQL query's columns of decimals, its position and the digits of each row.
    #[doc(hidden)]
    pub fn decimal_digits(&self) -> Result<BTreeMap<usize, Vec<Option<String>>>> {
        let mut digits: BTreeMap<usize, Vec<_>> = BTreeMap::new();
        let columns = self.batches.iter().flat_map(|batch| batch.columns().iter().enumerate());
        for (position, column) in columns.filter(|(_, column)| column.data_type().is_decimal()) {
            let texts = cast(column, &DataType::Utf8)?;
            digits
                .entry(position)
                .or_default()
                .extend(texts.as_string::<i32>().iter().map(|text| text.map(str::to_owned)));
        }
        Ok(digits)
    }

    /// The rows in types that every Arrow reader takes. Values of mixed types become strings.
    pub fn to_arrow(&self) -> Result<(SchemaRef, Vec<RecordBatch>)> {
        let columns = &self.header.columns;
        Ok((columns.arrow_schema()?, self.batches.iter().map(|batch| columns.to_arrow(batch)).collect::<Result<_>>()?))
    }

    /// `{"columns": [...], "rows": [[...], ...]}`. Each value keeps its own type.
    pub fn to_json(&self) -> Result<String> {
        let rows = self.rows()?;
        let rows: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(Value::to_json).collect()).collect();
        Ok(serde_json::json!({ "columns": self.columns(), "rows": rows }).to_string())
    }

    /// The text of a plan's rows.
    pub(crate) fn lines(&self) -> String {
        let columns = self.batches.iter().flat_map(RecordBatch::columns);
        let lines = columns.filter_map(|column| column.as_string_opt::<i32>()).flatten().flatten();
        lines.collect::<Vec<_>>().join("\n")
    }
}

/// What is known of a result before its first row.
#[derive(Debug)]
pub(crate) struct Header {
    pub columns: ResultColumns,
    pub warnings: Vec<String>,
}

impl Header {
    pub fn new(columns: ResultColumns, warnings: &[String]) -> Arc<Self> {
        Arc::new(Self { columns, warnings: warnings.to_vec() })
    }

    pub fn select(&self, columns: &[usize]) -> Arc<Self> {
        let (names, types) = (self.columns.names(), self.columns.types());
        Self::new(columns.iter().map(|&at| (names[at].clone(), types[at].clone())).collect(), &self.warnings)
    }

    pub fn with_names(self: &Arc<Self>, names: &[String]) -> Arc<Self> {
        if names == self.columns.names() {
            return Arc::clone(self);
        }
        Self::new(names.iter().cloned().zip(self.columns.types().to_vec()).collect(), &self.warnings)
    }
}
