//! Turns the batches of a plan into plain Arrow, or into values.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use arrow::array::{RecordBatch, RecordBatchOptions, new_empty_array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion_cypher_udfs::{CypherError, ErrorKind, Type, Value, export_array, import_decimals};

use crate::{PlannedQuery, Result};

/// The columns of a result, and the way to read its batches.
///
/// A plan's own batches have internal column names, and hold values of mixed types in an encoding of their own.
#[derive(Debug, Clone)]
pub struct ResultColumns {
    names: Vec<String>,
    types: Vec<Type>,
    /// By their positions, the columns whose batches hold decimals in place of their Cypher type.
    decimals: BTreeMap<usize, DataType>,
    arrow_schema: OnceLock<SchemaRef>,
}

impl PlannedQuery {
    /// What reads the batches of this query's plans.
    pub fn result_columns(&self) -> ResultColumns {
        self.columns().iter().cloned().collect()
    }
}

impl FromIterator<(String, Type)> for ResultColumns {
    fn from_iter<I: IntoIterator<Item = (String, Type)>>(columns: I) -> Self {
        let (names, types) = columns.into_iter().unzip();
        Self { names, types, decimals: BTreeMap::new(), arrow_schema: OnceLock::new() }
    }
}

impl ResultColumns {
    /// Says that the batches hold these decimal types at these positions, as those of a SQL query may. They stay
    /// decimals in Arrow, and are floats or integers as values.
    #[doc(hidden)]
    #[must_use]
    pub fn with_decimals(self, decimals: BTreeMap<usize, DataType>) -> Self {
        Self { decimals, arrow_schema: OnceLock::new(), ..self }
    }

    /// The name of each column.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The Cypher type of each column.
    pub fn types(&self) -> &[Type] {
        &self.types
    }

    /// The rows as Cypher values. Each value keeps its own type, even in a column of mixed types.
    pub fn to_values(&self, batches: &[RecordBatch]) -> Result<Vec<Vec<Value>>> {
        let mut rows = Vec::with_capacity(batches.iter().map(RecordBatch::num_rows).sum());
        for batch in batches {
            self.check_width(batch)?;
            let mut columns = batch.columns().to_vec();
            for &position in self.decimals.keys() {
                columns[position] = import_decimals(&columns[position], &self.types[position])?;
            }
            for row in 0..batch.num_rows() {
                let cells = columns.iter().zip(&self.types);
                rows.push(cells.map(|(column, ty)| Value::from_array(column, ty, row)).collect::<Result<_>>()?);
            }
        }
        Ok(rows)
    }

    /// The batch in types that every Arrow reader takes. Values of mixed types become strings.
    pub fn to_arrow(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        self.check_width(batch)?;
        let columns = batch.columns().iter().zip(&self.types).enumerate().map(|(position, (column, ty))| {
            if self.decimals.contains_key(&position) { Ok(Arc::clone(column)) } else { export_array(column, ty) }
        });
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        Ok(RecordBatch::try_new_with_options(self.arrow_schema()?, columns.collect::<Result<_>>()?, &options)?)
    }

    /// The schema of the batches that [`to_arrow`](Self::to_arrow) gives.
    pub fn arrow_schema(&self) -> Result<SchemaRef> {
        if let Some(schema) = self.arrow_schema.get() {
            return Ok(Arc::clone(schema));
        }
        let fields = self.names.iter().zip(&self.types).enumerate().map(|(position, (name, ty))| {
            let exported = export_array(&new_empty_array(&ty.data_type()), ty)?;
            Ok(Field::new(name, self.decimals.get(&position).unwrap_or(exported.data_type()).clone(), true))
        });
        let schema = Arc::new(Schema::new(fields.collect::<Result<Vec<_>>>()?));
        Ok(Arc::clone(self.arrow_schema.get_or_init(|| schema)))
    }

    fn check_width(&self, batch: &RecordBatch) -> Result<()> {
        if batch.num_columns() >= self.types.len() {
            return Ok(());
        }
        let message = format!("The batch has {} columns, and the query {}", batch.num_columns(), self.types.len());
        Err(CypherError::new(ErrorKind::ArgumentError, "InvalidArgumentValue", message))
    }
}
