//! Runs a subquery once for each different value of what it reads, and looks the outer rows up in its results.

use std::fmt;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, ArrowNativeTypeOp, AsArray, BooleanArray, Int64Array, RecordBatch, UInt32Array, new_null_array,
};
use arrow::compute::{interleave, take, take_record_batch};
use arrow::datatypes::{DataType, Int64Type, UInt32Type};
use datafusion::common::Result;
use datafusion::execution::SendableRecordBatchStream;
use futures::TryStreamExt;

use super::ApplyMode;
use super::inner::Inner;
use super::operator::ApplyOperator;
use crate::keys::{ABSENT, KeyTable};
use crate::operator::{Flow, Operator, Producer, RowMapping, Run, held_bytes};

/// A subject is one value of the shared columns. An entry is a subject with one value of the join keys.
pub(super) struct Lookup {
    pub apply: ApplyOperator,
    pub keys: Vec<String>,
}

impl Lookup {
    /// Then the inner plan runs once, on all cores, and has no row number.
    fn is_uncorrelated(&self) -> bool {
        self.apply.shared.columns.is_empty()
    }
}

impl Operator for Lookup {
    fn name(&self) -> &'static str {
        "LookupExec"
    }

    fn flow(&self) -> Flow {
        let rows = if self.apply.joins() { RowMapping::InOrder } else { RowMapping::OneToOne };
        Flow { serial: self.is_uncorrelated(), ..Flow::of(rows) }
    }

    fn execute(self: Arc<Self>, run: Run) -> Result<SendableRecordBatchStream> {
        let (outer, inner) = (run.input()?, Inner::new(run.plan.input(1)?, &run.task)?);
        let results = Results::new(&self, &run)?;
        Ok(run.stream(LookingUp { lookup: self, outer, inner, results, joining: None }))
    }
}

/// What the inner plan has given so far.
struct Results {
    subjects: KeyTable,
    entries: KeyTable,
    /// For each entry, the number of its rows. For a join it is instead its last row, plus one.
    totals: Vec<i64>,
    /// For each row of a join: its batch, its place there, and the entry's row before it, plus one.
    rows: Vec<(u32, u32, i64)>,
    /// For each column that a join adds, a null and then its batches.
    columns: Vec<Vec<ArrayRef>>,
    column_bytes: usize,
}

impl Results {
    fn new(lookup: &Lookup, run: &Run) -> Result<Self> {
        let outer = run.plan.input(0)?.schema();
        let types = |names: &[String]| -> Result<Vec<_>> {
            names.iter().map(|name| Ok(outer.field_with_name(name)?.data_type())).collect()
        };
        Ok(Self {
            subjects: KeyTable::new(types(&lookup.apply.shared.columns)?)?,
            entries: KeyTable::new(std::iter::once(&DataType::UInt32).chain(types(&lookup.keys)?))?,
            totals: Vec::new(),
            rows: Vec::new(),
            columns: lookup.apply.own.iter().map(|field| vec![new_null_array(field.data_type(), 1)]).collect(),
            column_bytes: 0,
        })
    }

    fn bytes(&self) -> usize {
        let lists = self.totals.capacity() * size_of::<i64>() + self.rows.capacity() * size_of::<(u32, u32, i64)>();
        self.subjects.bytes() + self.entries.bytes() + lists + self.column_bytes
    }

    fn add(&mut self, lookup: &Lookup, batch: &RecordBatch, first_subject: u32) -> Result<()> {
        let subjects = match lookup.is_uncorrelated() {
            true => vec![0; batch.num_rows()].into(),
            false => column(batch, &lookup.apply.shared.row_number)?
                .as_primitive::<UInt32Type>()
                .unary(|row| first_subject + row),
        };
        let mut entries = Vec::new();
        self.entries.insert(&entry_keys(subjects, lookup, batch)?, batch.num_rows(), &mut entries)?;
        self.totals.resize(self.entries.len(), 0);
        if lookup.apply.joins() {
            let piece = self.columns.first().map_or(0, Vec::len) as u32;
            for (pieces, field) in self.columns.iter_mut().zip(&lookup.apply.own) {
                pieces.push(column(batch, field.name())?);
                self.column_bytes += held_bytes(&pieces[piece as usize]);
            }
            for (place, &entry) in (0..).zip(&entries) {
                let before = std::mem::replace(&mut self.totals[entry], self.rows.len() as i64 + 1);
                self.rows.push((piece, place, before));
            }
        } else if let ApplyMode::Count { weight: Some(weight), .. } = &lookup.apply.mode {
            for (&entry, weight) in entries.iter().zip(column(batch, weight)?.as_primitive::<Int64Type>()) {
                self.totals[entry] = self.totals[entry].add_checked(weight.unwrap_or(0))?;
            }
        } else {
            entries.iter().for_each(|&entry| self.totals[entry] += 1);
        }
        Ok(())
    }
}

fn column(batch: &RecordBatch, name: &str) -> Result<ArrayRef> {
    Ok(Arc::clone(batch.column(batch.schema_ref().index_of(name)?)))
}

fn entry_keys(subjects: UInt32Array, lookup: &Lookup, batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
    std::iter::once(Ok(Arc::new(subjects) as _)).chain(lookup.keys.iter().map(|key| column(batch, key))).collect()
}

struct LookingUp {
    lookup: Arc<Lookup>,
    outer: SendableRecordBatchStream,
    inner: Inner,
    results: Results,
    /// An outer batch, for each of its rows the next inner row plus one, and the first row that is not finished.
    joining: Option<(RecordBatch, Vec<i64>, usize)>,
}

impl Producer for LookingUp {
    async fn next(&mut self, run: &mut Run) -> Result<Option<RecordBatch>> {
        if let Some(joining) = self.joining.take() {
            return self.join(joining, run).map(Some);
        }
        let Some(outer) = self.outer.try_next().await? else { return Ok(None) };
        if !self.lookup.is_uncorrelated() && !run.try_hold(self.results.bytes()) {
            self.results = Results::new(&self.lookup, run)?;
        }
        let subjects = self.learn(&outer, run).await?;
        let (timer, mut entries) = (run.time.timer(), Vec::new());
        self.results.entries.find(&entry_keys(subjects, &self.lookup, &outer)?, outer.num_rows(), &mut entries)?;
        let totals = entries.into_iter().map(|entry| if entry == ABSENT { 0 } else { self.results.totals[entry] });
        let summary: ArrayRef = match self.lookup.apply.mode {
            ApplyMode::Exists { .. } => Arc::new(BooleanArray::new(totals.map(|total| total > 0).collect(), None)),
            ApplyMode::Count { .. } => Arc::new(Int64Array::from_iter_values(totals)),
            _ => {
                let next_rows = totals.collect();
                drop(timer);
                return self.join((outer, next_rows, 0), run).map(Some);
            }
        };
        run.extended(&outer, self.lookup.apply.own.first().map(|_| summary)).map(Some)
    }
}

impl LookingUp {
    /// Runs the inner plan for the new subjects of a batch, and returns the subject of each row.
    async fn learn(&mut self, outer: &RecordBatch, run: &mut Run) -> Result<UInt32Array> {
        let Self { lookup, results, inner, .. } = self;
        let shared = &lookup.apply.shared;
        let values = shared.columns.iter().map(|name| column(outer, name)).collect::<Result<Vec<_>>>()?;
        let (first_subject, mut subjects) = (results.subjects.len() as u32, Vec::new());
        let new_rows = UInt32Array::from(results.subjects.insert(&values, outer.num_rows(), &mut subjects)?);
        if !new_rows.is_empty() {
            // Arrow takes no rows from a batch without columns.
            let chunk = if values.is_empty() { outer.slice(0, 1) } else { take_record_batch(outer, &new_rows)? };
            let only_tests = lookup.keys.is_empty() && matches!(lookup.apply.mode, ApplyMode::Exists { .. });
            let enough_entries = if only_tests { results.entries.len() + new_rows.len() } else { usize::MAX };
            let mut rows = inner.start(shared, &chunk, &run.task, lookup.is_uncorrelated())?;
            while results.entries.len() < enough_entries
                && let Some(batch) = rows.try_next().await?
            {
                run.pace.check().await?;
                run.reservation().try_resize(results.bytes())?;
                let _timer = run.time.timer();
                results.add(lookup, &batch, first_subject)?;
            }
        }
        Ok(UInt32Array::from_iter_values(subjects.into_iter().map(|subject| subject as u32)))
    }

    fn join(
        &mut self,
        (outer, mut next_rows, mut row): (RecordBatch, Vec<i64>, usize),
        run: &Run,
    ) -> Result<RecordBatch> {
        let _timer = run.time.timer();
        let (mut outer_rows, mut inner_rows) = (Vec::new(), Vec::new());
        while row < outer.num_rows() && outer_rows.len() < run.batch_size {
            let found = (next_rows[row] > 0).then(|| self.results.rows[next_rows[row] as usize - 1]);
            let (piece, place, next) = found.unwrap_or_default();
            if found.is_some() || self.lookup.apply.mode == ApplyMode::OptionalJoin {
                outer_rows.push(row as u32);
                inner_rows.push((piece as usize, place as usize));
            }
            next_rows[row] = next;
            row += usize::from(next == 0);
        }
        let outer_rows = UInt32Array::from(outer_rows);
        let mut columns =
            run.carried(&outer).map(|column| take(column, &outer_rows, None)).collect::<Result<Vec<_>, _>>()?;
        for pieces in &self.results.columns {
            columns.push(interleave(&pieces.iter().map(AsRef::as_ref).collect::<Vec<&dyn Array>>(), &inner_rows)?);
        }
        self.joining = (row < outer.num_rows()).then_some((outer, next_rows, row));
        run.batch(columns, outer_rows.len())
    }
}

impl fmt::Display for Lookup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subjects = self.apply.shared.columns.join(", ");
        write!(f, "{}, once for each [{subjects}], on [{}]", self.apply.mode, self.keys.join(", "))
    }
}
