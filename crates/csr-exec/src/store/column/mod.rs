//! One column, in memory or mapped, and its index by value.

mod derived;
mod inherit;
mod takes;

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use arrow::array::Array;
use arrow::datatypes::DataType;
use datafusion::common::{DataFusionError, Result, ScalarValue, exec_datafusion_err, exec_err};
use datafusion_cypher_exec::Evictor;
use datafusion_cypher_exec::operator::Loading;
use parking_lot::Mutex;

use super::column_data::ColumnData;
use super::key_map::ValueIndex;
use super::lazy::{Lazy, compute};
use super::reader::ExprReader;
use super::stored::MappedColumn;
use super::table::Origin;
use super::{Cached, Pin};
pub(super) use derived::Derivation;
pub(crate) use takes::Access;
use takes::Takes;

/// A value for each row of a [`StoredTable`](super::StoredTable), read on first use.
pub struct StoredColumn {
    name: String,
    data_type: DataType,
    pub(super) origin: Arc<Origin>,
    derivation: Arc<dyn Derivation>,
    /// The derivation, unless the column is derived from an index.
    pub(super) reader: Option<ExprReader>,
    mapped: OnceLock<Option<Arc<MappedColumn>>>,
    takes: Mutex<Takes>,
    sampled_width: Lazy<usize>,
    data: Cached<ColumnData>,
    index: Cached<ValueIndex>,
    /// How many values were sought without the index.
    probes: AtomicUsize,
    distinct: OnceLock<usize>,
    first_equals: OnceLock<Arc<Self>>,
}

/// The number of scans after which an index is likely to pay.
const SCANS_BEFORE_INDEX: usize = 2;
const SAMPLE_ROWS: usize = 4096;

impl StoredColumn {
    pub(super) fn derived(
        name: String,
        data_type: DataType,
        origin: Arc<Origin>,
        derivation: Arc<dyn Derivation>,
    ) -> Arc<Self> {
        Self::with_reader(name, data_type, origin, derivation, None)
    }

    pub(super) fn of(reader: ExprReader) -> Arc<Self> {
        let (name, data_type, origin) = (reader.name.clone(), reader.data_type.clone(), Arc::clone(&reader.origin));
        Self::with_reader(name, data_type, origin, Arc::new(reader.clone()), Some(reader))
    }

    fn with_reader(
        name: String,
        data_type: DataType,
        origin: Arc<Origin>,
        derivation: Arc<dyn Derivation>,
        reader: Option<ExprReader>,
    ) -> Arc<Self> {
        Arc::new(Self {
            name,
            data_type,
            derivation,
            reader,
            mapped: OnceLock::new(),
            takes: Mutex::default(),
            sampled_width: Lazy::default(),
            data: origin.cached(),
            index: origin.cached(),
            origin,
            probes: AtomicUsize::new(0),
            distinct: OnceLock::new(),
            first_equals: OnceLock::new(),
        })
    }

    /// The type of the values.
    pub fn data_type(&self) -> &DataType {
        &self.data_type
    }

    /// Reads the values now, unless that was done.
    pub async fn load(&self) -> Result<()> {
        self.values().await.map(drop)
    }

    /// Builds now the index that a [`Seek`](crate::Seek) on this column would build after a few uses.
    pub async fn warm_index(&self) -> Result<()> {
        let (data, origin) = (self.values().await?, Arc::clone(&self.origin));
        self.index.load(compute(move || ValueIndex::new(&data, &origin).map(Arc::new))).await.map(drop)
    }

    /// About how many distinct values other than null there are, judged from a sample. Loads the column.
    pub async fn distinct_estimate(&self) -> Result<usize> {
        if let Some(&estimate) = self.distinct.get() {
            return Ok(estimate);
        }
        let estimate = estimate_distinct(self.values().await?.as_ref())?;
        Ok(*self.distinct.get_or_init(|| estimate))
    }

    /// The share of rows that are not null, or that of one row if all are. Loads the column.
    pub async fn present_share(&self) -> Result<f64> {
        let data = self.values().await?;
        let nulls: usize = data.chunks().iter().map(|chunk| chunk.logical_null_count()).sum();
        Ok((data.len() - nulls).max(1) as f64 / data.len().max(1) as f64)
    }

    pub(super) async fn values(&self) -> Result<Arc<ColumnData>> {
        let (derivation, mapped, data_type) =
            (Arc::clone(&self.derivation), self.mapped().cloned(), self.data_type.clone());
        let load = async move {
            if let Some(mapped) = mapped
                && let Some(chunks) = compute(move || Ok(mapped.all())).await?
            {
                return Ok(Arc::new(ColumnData::new(&data_type, chunks)?));
            }
            let (chunks, reservation) = derivation.all().await?;
            compute(move || Ok(Arc::new(ColumnData::new(&data_type, chunks)?.reserved(reservation)))).await
        };
        self.data.load(load).await
    }

    /// Its piece of the stored index, unless that is missing or stale, or has proved damaged.
    fn mapped(&self) -> Option<&Arc<MappedColumn>> {
        let find = || self.reader.as_ref().and_then(MappedColumn::find).map(Arc::new);
        self.mapped.get_or_init(find).as_ref().filter(|mapped| mapped.is_sound())
    }

    pub(super) fn null_key(&self, row: u32) -> DataFusionError {
        exec_datafusion_err!("node table `{}` has a null key, in row {} of {}", self.origin.name, row + 1, self.name)
    }

    pub(super) fn duplicate_key(&self, values: &ColumnData, row: u32, later: u32) -> Result<()> {
        let (table, column) = (&self.origin.name, &self.name);
        let (value, first, second) = (values.value(row as usize)?, row + 1, later + 1);
        exec_err!("node table `{table}` has the duplicate key `{value}`, in rows {first} and {second} of {column}")
    }

    /// `table.column`.
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn evictor(&self) -> &Arc<Evictor> {
        &self.origin.storage.evictor
    }

    pub(crate) fn pin(&self) -> Pin<ColumnData> {
        self.data.pin()
    }

    pub(crate) fn pin_index(&self) -> Pin<ValueIndex> {
        self.index.pin()
    }

    /// Loads what is needed to seek this many more values: the column, or its index too.
    pub(crate) fn prepare_probes(self: &Arc<Self>, probes: usize) -> Option<Loading> {
        if self.index.get().is_some() {
            return None;
        }
        let column = Arc::clone(self);
        if self.probes.fetch_add(probes, Ordering::Relaxed) + probes > SCANS_BEFORE_INDEX {
            return Some(Box::pin(async move { column.warm_index().await }));
        }
        self.data.get().is_none().then(|| Box::pin(async move { column.load().await }) as Loading)
    }
}

/// About `count` of the rows, and the same ones each time.
fn sample_rows(count: usize, rows: usize) -> BTreeSet<usize> {
    if rows <= count {
        return (0..rows).collect();
    }
    let random = foldhash::quality::FixedState::default();
    (0..count).map(|draw| (random.hash_one(draw) % rows as u64) as usize).collect()
}

/// Haas and Stokes' first-order estimator: the more values the sample holds just once, the more it has missed.
fn estimate_distinct(data: &ColumnData) -> Result<usize> {
    let rows = sample_rows(SAMPLE_ROWS, data.len());
    let mut counts: HashMap<ScalarValue, usize> = HashMap::new();
    for &row in &rows {
        let value = data.value(row)?;
        if !value.is_null() {
            *counts.entry(value).or_default() += 1;
        }
    }
    if counts.is_empty() {
        return Ok(0);
    }
    let sampled = counts.values().sum::<usize>() as f64;
    let once = counts.values().filter(|&&count| count == 1).count() as f64;
    let share = rows.len() as f64 / data.len() as f64;
    Ok((counts.len() as f64 * sampled / (sampled - once + once * share)).round() as usize)
}

impl fmt::Debug for StoredColumn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StoredColumn").field(&self.name).finish()
    }
}
