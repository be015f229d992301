//! Takes the outer rows in chunks, and joins the inner rows back.

use std::fmt;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt32Array, new_null_array};
use arrow::compute::{concat_batches, max, take};
use arrow::datatypes::{DataType, Field, UInt32Type};
use datafusion::common::{Result, exec_err, plan_err};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::ExecutionPlan;
use futures::TryStreamExt;

use super::inner::{Inner, without_round_robin};
use super::lookup::Lookup;
use super::memo::Memo;
use super::{Apply, ApplyMode, Chunk, SharedInput, summary};
use crate::operator::{Flow, Operator, Producer, RowMapping, Run, Shape, Slices, column, held_bytes, id_column};

impl Apply {
    /// The plan that applies the inner plan to the rows of `outer`.
    pub fn build(self, outer: LogicalPlan) -> Result<LogicalPlan> {
        let Self { shared, inner, mode, chunk, once_per_id, lookup_keys, keep } = self;
        let once_per_id = once_per_id && matches!(mode, ApplyMode::Exists { .. } | ApplyMode::Count { .. });
        match shared.columns.as_slice() {
            _ if !once_per_id => {}
            [ids] => drop(id_column(&outer, ids)?),
            _ => return plan_err!("a subquery that runs once for each id must share one column"),
        }
        let mut reads = Vec::new();
        let mut read =
            |name: &String, data_type: &DataType| column(&inner, name, data_type).map(|_| reads.push(name.clone()));
        if lookup_keys.is_none() || !shared.columns.is_empty() {
            read(&shared.row_number, &DataType::UInt32)?;
        }
        for key in lookup_keys.iter().flatten() {
            read(key, outer.schema().field_with_unqualified_name(key)?.data_type())?;
        }
        let mut own = Vec::new();
        match &mode {
            ApplyMode::Join | ApplyMode::OptionalJoin => {
                for field in inner.schema().fields() {
                    let name = field.name();
                    if keep.wants(name)
                        && *name != shared.row_number
                        && !outer.schema().has_column_with_unqualified_name(name)
                    {
                        read(name, field.data_type())?;
                        own.push(field.as_ref().clone().with_nullable(true));
                    }
                }
            }
            ApplyMode::Exists { name } => own.push(Field::new(name, DataType::Boolean, true)),
            ApplyMode::Count { name, weight } => {
                weight.iter().try_for_each(|weight| read(weight, &DataType::Int64))?;
                own.push(Field::new(name, DataType::Int64, true));
            }
            ApplyMode::Collect { .. } if lookup_keys.is_some() => return plan_err!("lists cannot be remembered"),
            ApplyMode::Collect { name, value, position } => {
                let item = inner.schema().field_with_unqualified_name(value)?.data_type();
                read(value, item)?;
                position.iter().try_for_each(|position| read(position, &DataType::UInt64))?;
                own.push(Field::new(name, DataType::new_list(item.clone(), true), true));
            }
        }
        own.retain(|field| keep.wants(field.name()));
        for name in &shared.columns {
            outer.schema().field_with_unqualified_name(name)?;
        }
        let reads = vec![shared.columns.iter().chain(lookup_keys.iter().flatten()).cloned().collect(), reads];
        let apply = ApplyOperator { shared, mode, chunk, once_per_id, own: own.clone() };
        let shape = Shape { inputs: vec![outer, inner], reads, keep, own, ..Default::default() };
        match lookup_keys {
            Some(keys) => shape.plan(Lookup { apply, keys }),
            None => shape.plan(apply),
        }
    }
}

pub(super) struct ApplyOperator {
    pub shared: SharedInput,
    pub mode: ApplyMode,
    chunk: Chunk,
    once_per_id: bool,
    pub own: Vec<Field>,
}

impl ApplyOperator {
    pub fn joins(&self) -> bool {
        matches!(self.mode, ApplyMode::Join | ApplyMode::OptionalJoin)
    }
}

impl Operator for ApplyOperator {
    fn name(&self) -> &'static str {
        "ApplyExec"
    }

    fn flow(&self) -> Flow {
        let rows = if self.joins() { RowMapping::Any } else { RowMapping::OneToOne };
        Flow { serial: self.chunk == Chunk::All, ..Flow::of(rows) }
    }

    fn adopt(&self, mut inputs: Vec<Arc<dyn ExecutionPlan>>) -> Result<Vec<Arc<dyn ExecutionPlan>>> {
        if let Some(inner) = inputs.get_mut(1).filter(|_| self.chunk != Chunk::All) {
            *inner = without_round_robin(Arc::clone(inner))?;
        }
        Ok(inputs)
    }

    fn execute(self: Arc<Self>, run: Run) -> Result<SendableRecordBatchStream> {
        let applying = Applying {
            operator: self,
            outer: Some(run.input()?),
            waiting: Slices::default(),
            inner: Inner::new(run.plan.input(1)?, &run.task)?,
            joining: None,
            memo: None,
            outer_memory: None,
            list_memory: None,
        };
        Ok(run.stream(applying))
    }
}

struct Applying {
    operator: Arc<ApplyOperator>,
    outer: Option<SendableRecordBatchStream>,
    waiting: Slices,
    inner: Inner,
    /// The current chunk and its run, and for an optional join which rows have a match.
    joining: Option<(RecordBatch, InnerRows, Vec<bool>)>,
    memo: Option<Memo>,
    outer_memory: Option<MemoryReservation>,
    list_memory: Option<MemoryReservation>,
}

impl Producer for Applying {
    async fn next(&mut self, run: &mut Run) -> Result<Option<RecordBatch>> {
        loop {
            if let Some(batch) = self.next_joined(run).await? {
                return Ok(Some(batch));
            }
            let Some(outer) = self.next_chunk(run).await? else { return Ok(None) };
            let operator = self.operator.as_ref();
            if !operator.joins() && operator.own.is_empty() {
                return run.extended(&outer, None).map(Some);
            }
            if operator.joins() {
                let tracked = if operator.mode == ApplyMode::Join { 0 } else { outer.num_rows() };
                let rows = self.start(&outer, run)?;
                self.joining = Some((outer, rows, vec![false; tracked]));
                continue;
            }
            let summary = if operator.once_per_id && self.memo.as_ref().is_none_or(Memo::pays) {
                self.remembered_summary(&outer, run).await?
            } else {
                self.summary(&outer, run).await?
            };
            return run.extended(&outer, [summary]).map(Some);
        }
    }
}

impl Applying {
    fn start(&mut self, outer: &RecordBatch, run: &Run) -> Result<InnerRows> {
        let (operator, _timer) = (self.operator.as_ref(), run.time.timer());
        let stream = self.inner.start(&operator.shared, outer, &run.task, operator.chunk == Chunk::All)?;
        let row_number = stream.schema().index_of(&operator.shared.row_number)?;
        Ok(InnerRows { stream, row_number, outer_rows: outer.num_rows() })
    }

    async fn summary(&mut self, outer: &RecordBatch, run: &mut Run) -> Result<ArrayRef> {
        let rows = self.start(outer, run)?;
        match &self.operator.mode {
            ApplyMode::Count { weight, .. } => summary::count(rows, weight.as_deref(), run).await,
            ApplyMode::Collect { value, position, .. } => {
                let memory = self.list_memory.get_or_insert_with(|| run.reservation().new_empty());
                summary::collect(rows, value, position.as_deref(), memory, run).await
            }
            _ => summary::exists(rows, run).await,
        }
    }

    async fn remembered_summary(&mut self, outer: &RecordBatch, run: &mut Run) -> Result<ArrayRef> {
        let name = self.operator.shared.columns[0].clone();
        let ids = outer.column(outer.schema_ref().index_of(&name)?).as_primitive();
        let mut memo = self.memo.take().unwrap_or_else(|| Memo::new(run.reservation().new_empty()));
        let unknown = memo.unknown(ids)?;
        if !unknown.is_empty() {
            let chunk =
                RecordBatch::try_from_iter_with_nullable([(name, Arc::new(unknown.clone()) as ArrayRef, true)])?;
            memo.learn(&unknown, &self.summary(&chunk, run).await?)?;
        }
        self.memo.insert(memo).values(ids, matches!(self.operator.mode, ApplyMode::Exists { .. }))
    }

    async fn next_chunk(&mut self, run: &mut Run) -> Result<Option<RecordBatch>> {
        let most_rows = match self.operator.chunk {
            Chunk::Row => 1,
            Chunk::Batch => run.batch_size,
            Chunk::All => return self.all_rows(run).await,
        };
        loop {
            run.pace.check().await?;
            if let Some(chunk) = self.waiting.next(most_rows) {
                return Ok(Some(chunk));
            }
            let Some(outer) = &mut self.outer else { return Ok(None) };
            match outer.try_next().await? {
                Some(batch) => self.waiting = Slices::new(batch),
                None => self.outer = None,
            }
        }
    }

    async fn all_rows(&mut self, run: &mut Run) -> Result<Option<RecordBatch>> {
        let Some(mut outer) = self.outer.take() else { return Ok(None) };
        let memory = self.outer_memory.insert(run.reservation().new_empty());
        let mut batches = Vec::new();
        while let Some(batch) = outer.try_next().await? {
            // The batch, its copy in the chunk, and for each row its number and its summary.
            let bytes: usize = batch.columns().iter().map(held_bytes).sum();
            memory.try_grow(2 * bytes + batch.num_rows() * size_of::<(u32, u64)>())?;
            batches.push(batch);
            run.pace.check().await?;
        }
        let _timer = run.time.timer();
        Ok(Some(concat_batches(&outer.schema(), &batches)?).filter(|chunk| chunk.num_rows() > 0))
    }

    async fn next_joined(&mut self, run: &mut Run) -> Result<Option<RecordBatch>> {
        let Some((outer, inner, matched)) = &mut self.joining else { return Ok(None) };
        let next = inner.next(run).await?;
        let _timer = run.time.timer();
        let rows = match &next {
            Some((rows, _)) => rows.clone(),
            None => UInt32Array::from_iter_values((0..).zip(matched.iter()).filter(|row| !row.1).map(|row| row.0)),
        };
        if !matched.is_empty() {
            rows.values().iter().for_each(|&row| matched[row as usize] = true);
        }
        let mut output = None;
        if !rows.is_empty() {
            let mut columns =
                run.carried(outer).map(|column| take(column, &rows, None)).collect::<Result<Vec<_>, _>>()?;
            for field in &self.operator.own {
                columns.push(match &next {
                    Some((_, batch)) => Arc::clone(batch.column(batch.schema_ref().index_of(field.name())?)),
                    None => new_null_array(field.data_type(), rows.len()),
                });
            }
            output = Some(run.batch(columns, rows.len())?);
        }
        if next.is_none() {
            self.joining = None;
        }
        Ok(output)
    }
}

/// One run of the inner plan.
pub(super) struct InnerRows {
    pub stream: SendableRecordBatchStream,
    row_number: usize,
    pub outer_rows: usize,
}

impl InnerRows {
    /// The next batch that has rows, after the outer row of each.
    pub async fn next(&mut self, run: &mut Run) -> Result<Option<(UInt32Array, RecordBatch)>> {
        while let Some(batch) = self.stream.try_next().await? {
            run.pace.check().await?;
            if batch.num_rows() > 0 {
                let rows = batch.column(self.row_number).as_primitive::<UInt32Type>().clone();
                if rows.null_count() > 0 || max(&rows).is_some_and(|row| row as usize >= self.outer_rows) {
                    return exec_err!("the inner plan of an Apply gave a row number that no outer row has");
                }
                return Ok(Some((rows, batch)));
            }
        }
        Ok(None)
    }
}

impl fmt::Display for ApplyOperator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let repeats = if self.once_per_id { ", once per id" } else { "" };
        write!(f, "{}, row={}, chunk={:?}{repeats}", self.mode, self.shared.row_number, self.chunk)
    }
}
