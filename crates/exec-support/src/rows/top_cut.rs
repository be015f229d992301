//! Drops rows that cannot be among the first of an order.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Scalar, UInt32Array, make_comparator};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::cmp;
use arrow::compute::{SortColumn, SortOptions, concat, lexsort_to_indices, take};
use datafusion::common::Result;
use datafusion::logical_expr::{LogicalPlan, SortExpr};

use super::row_number::sort_options;
use crate::operator::{Cursor, CursorOperator, Filtering, Flow, Input, Keep, RowMapping, Run, Shape, Step, held_bytes};

/// A top-k prefilter. It drops rows that sort strictly after the k-th best value that their partition has seen,
/// their own batch included.
///
/// The first `k` rows of any order that starts with this key all pass, so a sort above it sees few rows.
#[derive(Debug, Clone)]
pub struct TopCut {
    k: usize,
    key: SortExpr,
    keep: Keep,
}

impl TopCut {
    /// Passes at least the first `k` rows by `key`, and their ties.
    pub fn new(k: usize, key: SortExpr) -> Self {
        Self { k, key, keep: Keep::default() }
    }

    /// Outputs only these columns.
    pub fn keep(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.keep = Keep::only(names);
        self
    }

    /// The plan that cuts the rows of `input`.
    pub fn build(self, input: LogicalPlan) -> Result<LogicalPlan> {
        let Self { k, key, keep } = self;
        let arguments = vec![key.expr.clone()];
        Shape::new(vec![input], arguments, Vec::new(), &keep).plan(TopKPrefilter { k, key })
    }
}

struct TopKPrefilter {
    k: usize,
    key: SortExpr,
}

impl CursorOperator for TopKPrefilter {
    fn name(&self) -> &'static str {
        "TopCutExec"
    }

    fn flow(&self) -> Flow {
        Flow { never_repeats: true, precedes_sort: true, ..Flow::of(RowMapping::InOrder) }
    }

    fn cursor(self: Arc<Self>, _run: &mut Run) -> Result<Box<dyn Cursor>> {
        let best = Best { k: self.k, options: sort_options(&self.key), values: Vec::new(), count: 0, cut: None };
        Ok(Box::new(Prefiltering(Filtering::default(), best)))
    }
}

struct Prefiltering(Filtering, Best);

impl Cursor for Prefiltering {
    fn step(&mut self, input: &Input, run: &mut Run) -> Result<Step> {
        self.0.step(input, run, |rows, run| self.1.admit(&input.arguments[0], rows, run))
    }
}

struct Best {
    k: usize,
    options: SortOptions,
    /// Holds the best `k` values so far.
    values: Vec<ArrayRef>,
    count: usize,
    /// One value, which `k` others are as good as.
    cut: Option<ArrayRef>,
}

/// A large `k` is selected anew only once this fraction of it has been added, which keeps the work linear.
const SLACK_DIVISOR: usize = 16;

impl Best {
    fn admit(&mut self, keys: &ArrayRef, rows: Range<usize>, run: &mut Run) -> Result<Vec<u32>> {
        if self.k == 0 {
            return Ok(Vec::new());
        }
        let passing = self.passing(&keys.slice(rows.start, rows.len()))?;
        let passing: UInt32Array = passing.set_indices().map(|at| (rows.start + at) as u32).collect::<Vec<_>>().into();
        if passing.is_empty() {
            return Ok(Vec::new());
        }
        let candidates = if passing.len() == keys.len() { Arc::clone(keys) } else { take(keys, &passing, None)? };
        self.count += candidates.len();
        self.values.push(Arc::clone(&candidates));
        if self.count <= self.k.saturating_add(self.k / SLACK_DIVISOR) {
            run.reservation().try_grow(held_bytes(&candidates))?;
            return Ok(passing.values().to_vec());
        }
        let values = concat(&self.values.iter().map(AsRef::as_ref).collect::<Vec<_>>())?;
        let column = SortColumn { values: Arc::clone(&values), options: Some(self.options) };
        let best = take(&values, &lexsort_to_indices(&[column], Some(self.k))?, None)?;
        run.reservation().try_resize(held_bytes(&best))?;
        (self.cut, self.values, self.count) = (Some(best.slice(self.k - 1, 1)), vec![best], self.k);
        Ok(self.passing(&candidates)?.set_indices().map(|at| passing.value(at)).collect())
    }

    /// Which keys do not sort after the cut.
    fn passing(&self, keys: &ArrayRef) -> Result<BooleanBuffer> {
        let Some(cut) = &self.cut else { return Ok(BooleanBuffer::new_set(keys.len())) };
        if !keys.data_type().is_primitive() || cut.is_null(0) {
            let compare = make_comparator(keys, cut, self.options)?;
            return Ok(BooleanBuffer::collect_bool(keys.len(), |row| compare(row, 0).is_le()));
        }
        let compare = if self.options.descending { cmp::gt_eq } else { cmp::lt_eq };
        Ok(match compare(keys, &Scalar::new(cut))?.into_parts() {
            (passing, None) => passing,
            (passing, Some(valid)) if self.options.nulls_first => &passing | &!valid.inner(),
            (passing, Some(valid)) => &passing & valid.inner(),
        })
    }
}

impl fmt::Display for TopKPrefilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "k={}, key={}", self.k, self.key)
    }
}
