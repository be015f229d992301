//! A table whose columns are kept in memory once they are used.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use datafusion::common::{DFSchema, Result, exec_err, plan_err, resources_err};
use datafusion::execution::context::ExecutionProps;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryPool, MemoryReservation};
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::physical_expr::{PhysicalExpr, create_physical_expr};
use parking_lot::Mutex;

use super::lazy::compute;
use super::{ColumnSource, StoredColumn};
use crate::id::NO_ROW;

/// A [`ColumnSource`] with a name, a memory pool and the columns that were asked of it.
pub struct StoredTable {
    pub(super) origin: Arc<Origin>,
    columns: Mutex<HashMap<Expr, Arc<StoredColumn>>>,
}

/// What a table's columns and indexes need of it. It does not own them, so there is no cycle.
pub(super) struct Origin {
    pub name: String,
    source: Arc<dyn ColumnSource>,
    pool: Arc<dyn MemoryPool>,
    /// Set by the first read.
    rows: OnceLock<usize>,
}

impl StoredTable {
    /// A table of which nothing is read yet. Error messages and EXPLAIN use `name`.
    pub fn new(name: impl Into<String>, source: Arc<dyn ColumnSource>, pool: Arc<dyn MemoryPool>) -> Self {
        let origin = Origin { name: name.into(), source, pool, rows: OnceLock::new() };
        Self { origin: Arc::new(origin), columns: Mutex::default() }
    }

    /// The table's name.
    pub fn name(&self) -> &str {
        &self.origin.name
    }

    /// The values of an expression over the source's unqualified columns. Equal expressions give the
    /// same column. Nothing is read yet.
    pub fn column(&self, expr: Expr) -> Result<Arc<StoredColumn>> {
        if let Some(column) = self.columns.lock().get(&expr) {
            return Ok(Arc::clone(column));
        }
        let reader = self.reader(expr.clone())?;
        let (name, data_type) = (reader.name.clone(), reader.data_type.clone());
        let column = StoredColumn::new(name, data_type, Arc::clone(&self.origin), move || {
            let reader = reader.clone();
            Box::pin(async move { reader.read().await })
        });
        Ok(Arc::clone(self.columns.lock().entry(expr).or_insert(column)))
    }

    pub(super) fn reader(&self, expr: Expr) -> Result<ExprReader> {
        let schema = self.origin.source.schema();
        let names: BTreeSet<_> = expr.column_refs().into_iter().map(|column| column.name.as_str()).collect();
        let position = |name: &&str| match schema.index_of(name) {
            Ok(position) => Ok(position),
            Err(_) => plan_err!("table `{}` has no column `{name}`", self.name()),
        };
        let columns: BTreeSet<usize> = names.iter().map(position).collect::<Result<_>>()?;
        let columns: Vec<usize> = columns.into_iter().collect();
        let name = format!("{}.{}", self.name(), Vec::from_iter(names).join("+"));

        let schema = Arc::new(DFSchema::try_from(schema.project(&columns)?)?);
        let expr = if matches!(expr, Expr::Column(_)) {
            expr
        } else {
            let simplifier = ExprSimplifier::new(SimplifyContext::builder().with_schema(Arc::clone(&schema)).build());
            simplifier.simplify(simplifier.coerce(expr, &schema)?)?
        };
        let expr = create_physical_expr(&expr, &schema, &ExecutionProps::new())?;
        let data_type = expr.data_type(schema.as_arrow())?;
        Ok(ExprReader { name, data_type, origin: Arc::clone(&self.origin), columns, expr })
    }
}

impl fmt::Debug for StoredTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StoredTable").field(&self.name()).finish()
    }
}

impl Origin {
    /// Reserves memory for a part of this table, such as "the key index".
    pub fn reserve(&self, part: &str, bytes: usize) -> Result<MemoryReservation> {
        let reservation = MemoryConsumer::new(format!("{part} of {}", self.name)).register(&self.pool);
        reservation.try_grow(bytes)?;
        Ok(reservation)
    }

    fn check_row_count(&self, batches: &[RecordBatch]) -> Result<()> {
        let rows = batches.iter().map(RecordBatch::num_rows).sum();
        if rows >= NO_ROW as usize {
            return resources_err!("table `{}` has {rows} rows, but an index holds at most {}", self.name, NO_ROW - 1);
        }
        let expected = *self.rows.get_or_init(|| rows);
        if rows != expected {
            return exec_err!("table `{}` changed while in use: it had {expected} rows and now has {rows}", self.name);
        }
        Ok(())
    }
}

/// Evaluates an expression over a whole table, and keeps nothing.
#[derive(Clone)]
pub(super) struct ExprReader {
    /// `table.column`.
    pub name: String,
    pub data_type: DataType,
    pub origin: Arc<Origin>,
    columns: Vec<usize>,
    expr: Arc<dyn PhysicalExpr>,
}

impl ExprReader {
    pub async fn read(&self) -> Result<Vec<ArrayRef>> {
        let batches = self.origin.source.read(&self.columns).await?;
        self.origin.check_row_count(&batches)?;
        let (expr, data_type) = (Arc::clone(&self.expr), self.data_type.clone());
        let evaluate = move |batch: RecordBatch| {
            let values = expr.evaluate(&batch)?.into_array(batch.num_rows())?;
            Ok(if *values.data_type() == data_type { values } else { cast(&values, &data_type)? })
        };
        compute(move || batches.into_iter().filter(|batch| batch.num_rows() > 0).map(evaluate).collect()).await
    }
}
