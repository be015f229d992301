//! A finished query's rows.

use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch, RecordBatchOptions, new_empty_array};
use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::error::DataFusionError;
use datafusion_cypher_udfs::export_array;

use crate::{Result, Type, Value};

/// The rows of a query. Clones share them.
#[derive(Debug, Clone)]
pub struct QueryResult {
    pub(crate) header: Arc<Header>,
    /// In the engine's own encoding: a column's Arrow type is its [`Type::data_type`].
    pub(crate) batches: Vec<RecordBatch>,
}

impl QueryResult {
    /// The names of the columns.
    pub fn columns(&self) -> &[String] {
        &self.header.columns
    }

    /// The Cypher type of each column.
    pub fn types(&self) -> &[Type] {
        &self.header.types
    }

    /// What looks mistaken in the query, such as a label that the graph does not have.
    pub fn warnings(&self) -> &[String] {
        &self.header.warnings
    }

    /// The number of rows.
    pub fn num_rows(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    /// Every row as Cypher values. Each value keeps its own type, even in a column of mixed types.
    pub fn rows(&self) -> Result<Vec<Vec<Value>>> {
        let mut rows = Vec::with_capacity(self.num_rows());
        for batch in &self.batches {
            for row in 0..batch.num_rows() {
                let cells = batch.columns().iter().zip(self.types());
                rows.push(cells.map(|(column, ty)| Value::from_array(column, ty, row)).collect::<Result<_, _>>()?);
            }
        }
        Ok(rows)
    }

    /// The rows in types that every Arrow reader takes. Values of mixed types become strings.
    pub fn to_arrow(&self) -> Result<(SchemaRef, Vec<RecordBatch>)> {
        let schema = self.header.export_schema()?;
        let batches = self.batches.iter().map(|batch| self.header.export(batch, &schema)).collect::<Result<_>>()?;
        Ok((schema, batches))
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
    pub columns: Vec<String>,
    pub types: Vec<Type>,
    pub warnings: Vec<String>,
}

impl Header {
    pub fn new(columns: impl IntoIterator<Item = (String, Type)>, warnings: &[String]) -> Arc<Self> {
        let (columns, types) = columns.into_iter().unzip();
        Arc::new(Self { columns, types, warnings: warnings.to_vec() })
    }

    pub fn select(&self, columns: &[usize]) -> Arc<Self> {
        Self::new(columns.iter().map(|&at| (self.columns[at].clone(), self.types[at].clone())), &self.warnings)
    }

    pub fn export_schema(&self) -> Result<SchemaRef> {
        let fields = self.columns.iter().zip(&self.types).map(|(name, ty)| {
            let exported = export_array(&new_empty_array(&ty.data_type()), ty)?;
            Ok(Field::new(name, exported.data_type().clone(), true))
        });
        Ok(Arc::new(Schema::new(fields.collect::<Result<Vec<_>>>()?)))
    }

    /// `schema` is this header's [`export_schema`](Self::export_schema).
    pub fn export(&self, batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
        let columns = batch.columns().iter().zip(&self.types).map(|(column, ty)| export_array(column, ty));
        let columns = columns.collect::<Result<_, _>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        Ok(RecordBatch::try_new_with_options(Arc::clone(schema), columns, &options).map_err(DataFusionError::from)?)
    }
}
