//! A table whose columns are kept in memory once they are used.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::ops::Range;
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
use futures::future::try_join_all;
use parking_lot::Mutex;

use super::lazy::compute;
use super::parts::Kept;
use super::{ColumnSource, Part, StoredColumn};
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
    pub pool: Arc<dyn MemoryPool>,
    /// The number of rows, if single ones can be read.
    pub rows_to_take_from: Option<usize>,
    /// Set by the first read.
    rows: OnceLock<usize>,
}

impl StoredTable {
    /// A table of which nothing is read yet. Error messages and EXPLAIN use `name`.
    pub fn new(name: impl Into<String>, source: Arc<dyn ColumnSource>, pool: Arc<dyn MemoryPool>) -> Self {
        let parts = source.has_random_access().then(|| source.parts(&[])).flatten();
        let rows_to_take_from = parts.map(|parts| parts.iter().map(Part::rows).sum());
        let origin = Origin { name: name.into(), source, pool, rows_to_take_from, rows: OnceLock::new() };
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
        let column = StoredColumn::of(self.reader(expr.clone())?);
        Ok(Arc::clone(self.columns.lock().entry(expr).or_insert(column)))
    }

    /// Takes over the columns that an earlier version of the same table has loaded, and reads only their new rows.
    /// Both sources must tell their [`parts`](ColumnSource::parts); otherwise columns are read on first use.
    pub async fn inherit(&self, earlier: &Self) -> Result<()> {
        let used = earlier.columns.lock().clone();
        // A column that the table no longer has is nobody's fault until a query asks for it.
        let pairs: Vec<_> = used.into_iter().filter_map(|(expr, old)| Some((self.column(expr).ok()?, old))).collect();
        try_join_all(pairs.iter().map(|(new, old)| new.inherit(old))).await.map(drop)
    }

    pub(super) fn reader(&self, expr: Expr) -> Result<ExprReader> {
        let written = expr.clone();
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
        Ok(ExprReader { name, data_type, origin: Arc::clone(&self.origin), columns, written, expr })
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

    fn check_fits(&self, rows: usize) -> Result<()> {
        if rows >= NO_ROW as usize {
            return resources_err!("table `{}` has {rows} rows, but an index holds at most {}", self.name, NO_ROW - 1);
        }
        Ok(())
    }

    fn check_row_count(&self, rows: usize) -> Result<()> {
        self.check_fits(rows)?;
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
    written: Expr,
    expr: Arc<dyn PhysicalExpr>,
}

impl ExprReader {
    /// The rows in which nothing that these read has changed. `None` if that cannot be told.
    pub fn kept(old: &[&Self], new: &[&Self]) -> Option<Kept> {
        let parts = |readers: &[&Self]| {
            let columns: BTreeSet<usize> = readers.iter().flat_map(|reader| &reader.columns).copied().collect();
            readers.first()?.origin.source.parts(&Vec::from_iter(columns))
        };
        let is_alike = old.iter().map(|reader| &reader.written).eq(new.iter().map(|reader| &reader.written));
        is_alike.then(|| Some(Kept::between(&parts(old)?, &parts(new)?)))?
    }

    pub async fn read(&self) -> Result<Vec<ArrayRef>> {
        let batches = self.origin.source.read(&self.columns).await?;
        self.origin.check_row_count(batches.iter().map(RecordBatch::num_rows).sum())?;
        self.evaluate(batches).await
    }

    /// The ranges ascend.
    pub async fn read_rows(&self, rows: &[Range<usize>]) -> Result<Vec<ArrayRef>> {
        let Some(last) = rows.last() else { return Ok(Vec::new()) };
        self.origin.check_fits(last.end)?;
        let batches = self.origin.source.read_rows(&self.columns, rows).await?;
        let wanted: usize = rows.iter().map(Range::len).sum();
        let given: usize = batches.iter().map(RecordBatch::num_rows).sum();
        if given != wanted {
            return exec_err!("table `{}` gave {given} rows when {wanted} were asked for", self.origin.name);
        }
        self.evaluate(batches).await
    }

    async fn evaluate(&self, batches: Vec<RecordBatch>) -> Result<Vec<ArrayRef>> {
        let (expr, data_type) = (Arc::clone(&self.expr), self.data_type.clone());
        let evaluate = move |batch: RecordBatch| {
            let values = expr.evaluate(&batch)?.into_array(batch.num_rows())?;
            Ok(if *values.data_type() == data_type { values } else { cast(&values, &data_type)? })
        };
        compute(move || batches.into_iter().filter(|batch| batch.num_rows() > 0).map(evaluate).collect()).await
    }
}
