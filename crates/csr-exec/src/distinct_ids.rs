//! Deduplicates and groups by element id, with arrays in place of a hash table.

use std::fmt;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowNativeTypeOp, AsArray, Int64Array, RecordBatch, UInt64Array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Field, Int64Type, UInt64Type};
use datafusion::common::{Result, resources_datafusion_err};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::logical_expr::LogicalPlan;
use datafusion_cypher_exec::operator::{
    Cursor, CursorOperator, Filtering, Flow, IdMap, Input, Keep, Operator, Producer, RowMapping, Run, Shape, Step,
    column, id_column,
};
use futures::TryStreamExt;

use crate::id::{element_id, row_of, table_of};

/// Streams the first row for each value of a UInt64 element-id column, null included, in one partition.
#[derive(Debug, Clone)]
pub struct DistinctIds {
    column: String,
    weight: Option<String>,
    keep: Keep,
}

impl DistinctIds {
    /// Deduplicates by the id column of this name.
    pub fn new(column: impl Into<String>) -> Self {
        Self { column: column.into(), weight: None, keep: Keep::default() }
    }

    /// Instead, gives each id once *for each partition*, with the sum of this Int64 column, and no other columns.
    pub fn weight(mut self, column: impl Into<String>) -> Self {
        self.weight = Some(column.into());
        self
    }

    /// Outputs only these columns.
    pub fn keep(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.keep = Keep::only(names);
        self
    }

    /// The plan that deduplicates the rows of `input`.
    pub fn build(self, input: LogicalPlan) -> Result<LogicalPlan> {
        let Self { column: id, weight, keep } = self;
        let ids = id_column(&input, &id)?;
        let Some(weight) = weight else {
            return Shape::new(vec![input], vec![ids], Vec::new(), &keep).plan(Firsts(id));
        };
        column(&input, &weight, &DataType::Int64)?;
        let mut own = vec![Field::new(&id, DataType::UInt64, true), Field::new(&weight, DataType::Int64, true)];
        own.retain(|field| keep.wants(field.name()));
        let reads = vec![vec![id.clone(), weight.clone()]];
        Shape { inputs: vec![input], reads, keep: Keep::nothing(), own, ..Default::default() }.plan(Sums {
            id,
            weight,
            keep,
        })
    }
}

struct Firsts(String);

impl CursorOperator for Firsts {
    fn name(&self) -> &'static str {
        "DistinctIdsExec"
    }

    fn cursor(self: Arc<Self>, run: &mut Run) -> Result<Box<dyn Cursor>> {
        let words = IdMap::new(run.reservation().new_empty());
        Ok(Box::new(Seen { progress: Filtering::default(), words, null: false }))
    }

    fn flow(&self) -> Flow {
        Flow { serial: true, unique: Some(self.0.clone()), ..Flow::of(RowMapping::InOrder) }
    }
}

struct Seen {
    progress: Filtering,
    /// A bit for each row.
    words: IdMap<u64>,
    null: bool,
}

impl Cursor for Seen {
    fn step(&mut self, input: &Input, run: &mut Run) -> Result<Step> {
        let ids = input.ids(0)?;
        self.progress.step(input, run, |rows, _| {
            // Every row is written and only a first one is kept, which saves a branch that cannot be predicted.
            let (mut firsts, mut count) = (vec![0; rows.len()], 0);
            for row in rows {
                let is_first = if ids.is_null(row) {
                    !std::mem::replace(&mut self.null, true)
                } else {
                    let id = ids.value(row);
                    let word = self.words.cell(element_id(table_of(id), row_of(id) / u64::BITS))?;
                    let bit = 1 << (row_of(id) % u64::BITS);
                    std::mem::replace(word, *word | bit) & bit == 0
                };
                firsts[count] = row as u32;
                count += usize::from(is_first);
            }
            firsts.truncate(count);
            Ok(firsts)
        })
    }
}

impl fmt::Display for Firsts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

struct Sums {
    id: String,
    weight: String,
    keep: Keep,
}

impl Operator for Sums {
    fn name(&self) -> &'static str {
        "DistinctIdsExec"
    }

    fn flow(&self) -> Flow {
        Flow::default()
    }

    fn execute(self: Arc<Self>, mut run: Run) -> Result<SendableRecordBatchStream> {
        let summing = Summing { operator: self, input: Some(run.input()?), memory: run.reservation().new_empty() };
        Ok(run.stream(summing))
    }
}

struct Summing {
    operator: Arc<Sums>,
    input: Option<SendableRecordBatchStream>,
    memory: MemoryReservation,
}

impl Producer for Summing {
    async fn next(&mut self, run: &mut Run) -> Result<Option<RecordBatch>> {
        let Some(mut input) = self.input.take() else { return Ok(None) };
        let Sums { id, weight, keep } = self.operator.as_ref();
        let positions = (input.schema().index_of(id)?, input.schema().index_of(weight)?);
        // Groups are numbered from 1.
        let (mut groups, mut null_group) = (IdMap::<u32>::new(self.memory.new_empty()), 0);
        let (mut ids, mut sums) = (Vec::new(), Vec::<i64>::new());
        while let Some(batch) = input.try_next().await? {
            run.pace.check().await?;
            let _timer = run.time.timer();
            let weights = batch.column(positions.1).as_primitive::<Int64Type>();
            for (id, weight) in batch.column(positions.0).as_primitive::<UInt64Type>().iter().zip(weights) {
                let group = if let Some(id) = id { groups.cell(id)? } else { &mut null_group };
                if *group == 0 {
                    ids.push(id.unwrap_or(0));
                    sums.push(0);
                    *group =
                        u32::try_from(ids.len()).map_err(|_| resources_datafusion_err!("too many distinct ids"))?;
                }
                let sum = &mut sums[*group as usize - 1];
                *sum = sum.add_checked(weight.unwrap_or(0))?;
            }
            self.memory.try_resize(2 * ids.capacity() * size_of::<(u64, i64)>())?;
        }
        // In the order of their tables, the nodes' lists and properties are read without cache misses.
        let null_sum = (null_group > 0)
            .then(|| (ids.swap_remove(null_group as usize - 1), sums.swap_remove(null_group as usize - 1)));
        let mut pairs: Vec<(u64, i64)> = ids.into_iter().zip(sums).collect();
        pairs.sort_unstable_by_key(|pair| pair.0);
        let (ids, sums): (Vec<_>, Vec<_>) = pairs.into_iter().chain(null_sum).unzip();
        let rows = ids.len();
        let nulls = null_sum.map(|_| (1..=rows).map(|row| row < rows).collect::<NullBuffer>());
        let columns: [(_, ArrayRef); 2] =
            [(id, Arc::new(UInt64Array::new(ids.into(), nulls))), (weight, Arc::new(Int64Array::from(sums)))];
        run.batch(columns.into_iter().filter(|(name, _)| keep.wants(name)).map(|(_, column)| column).collect(), rows)
            .map(Some)
    }
}

impl fmt::Display for Sums {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, sum of {}", self.id, self.weight)
    }
}
