//! A table whose columns are kept in memory once they are used.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::{Arc, OnceLock};

use datafusion::common::{DFSchema, Result, exec_err, plan_err, resources_err};
use datafusion::execution::context::ExecutionProps;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryPool, MemoryReservation};
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::physical_expr::create_physical_expr;
use datafusion_cypher_exec::HeadroomPool;
use futures::future::try_join_all;
use parking_lot::Mutex;

use super::reader::ExprReader;
use super::{Cached, ColumnSource, Part, Storage, StoredColumn};
use crate::id::NO_ROW;

/// A [`ColumnSource`] with a name, a memory pool and the columns that were asked of it.
pub struct StoredTable {
    pub(super) origin: Arc<Origin>,
    columns: Mutex<HashMap<Expr, Arc<StoredColumn>>>,
}

/// What a table's columns and indexes need of it. It does not own them, so there is no cycle.
pub(super) struct Origin {
    pub name: String,
    pub source: Arc<dyn ColumnSource>,
    pub storage: Storage,
    rows_in_parts: OnceLock<Option<usize>>,
    /// Set by the first read.
    rows_read: OnceLock<usize>,
}

impl StoredTable {
    /// A table of which nothing is read yet. Error messages and EXPLAIN use `name`.
    pub fn new(name: impl Into<String>, source: Arc<dyn ColumnSource>, pool: Arc<dyn MemoryPool>) -> Self {
        Self::in_storage(name, source, Storage::new(pool))
    }

    /// As [`new`](Self::new), for tables that share their [`Storage`].
    pub fn in_storage(name: impl Into<String>, source: Arc<dyn ColumnSource>, storage: Storage) -> Self {
        let (rows_in_parts, rows_read) = Default::default();
        let origin = Origin { name: name.into(), source, storage, rows_in_parts, rows_read };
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
    /// The number of rows, if the source tells it. Some of them can then be read without the others.
    pub fn rows(&self) -> Option<usize> {
        *self.rows_in_parts.get_or_init(|| Some(self.source.parts(&[])?.iter().map(Part::rows).sum()))
    }

    pub fn cached<T: Send + Sync + 'static>(&self) -> Cached<T> {
        Cached::new(&self.storage.evictor)
    }

    /// An empty reservation for a part of this table, such as "the key index".
    pub fn consumer(&self, part: &str) -> MemoryReservation {
        MemoryConsumer::new(format!("{part} of {}", self.name)).register(&self.storage.pool)
    }

    pub fn reserve(&self, part: &str, bytes: usize) -> Result<MemoryReservation> {
        let reservation = self.consumer(part);
        self.resize(&reservation, bytes).map(|()| reservation)
    }

    /// Evicts what it must, in a pool that does not do so itself.
    pub fn resize(&self, reservation: &MemoryReservation, bytes: usize) -> Result<()> {
        if self.storage.pool.is::<HeadroomPool>() || bytes > self.storage.memory_limit() {
            return reservation.try_resize(bytes);
        }
        self.storage.evictor.make_room(|| reservation.try_resize(bytes))
    }

    pub fn check_fits(&self, rows: usize) -> Result<()> {
        if rows >= NO_ROW as usize {
            return resources_err!("table `{}` has {rows} rows, but an index holds at most {}", self.name, NO_ROW - 1);
        }
        Ok(())
    }

    pub fn check_row_count(&self, rows: usize) -> Result<()> {
        self.check_fits(rows)?;
        let expected = *self.rows_read.get_or_init(|| rows);
        if rows != expected {
            return exec_err!("table `{}` changed while in use: it had {expected} rows and now has {rows}", self.name);
        }
        Ok(())
    }
}
