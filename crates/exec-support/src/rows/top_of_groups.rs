//! Top-k prefilters for rows in groups. They compare abbreviated keys, so a row that ties with the k-th passes.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, SortExpr};

use super::row_number::sort_options;
use crate::keys::KeyTable;
use crate::operator::{Cursor, CursorOperator, Filtering, Flow, Input, Keep, RowMapping, Run, Shape, Step};
use crate::sort::Abbreviator;

/// Drops rows that cannot be among the first of their group, or cannot be the first row of one of the first groups.
#[derive(Debug, Clone)]
pub struct TopOfGroups {
    k: usize,
    key: SortExpr,
    groups: Vec<Expr>,
    /// Which rows count towards `k`. Without it, groups count.
    counted: Option<Expr>,
}

impl TopOfGroups {
    /// Passes, of each group, at least the rows up to the `k`-th by `key` for which `counted` is true and the key is not
    /// null. The work for a row grows with `k`.
    pub fn rows_of_each(k: usize, key: SortExpr, groups: Vec<Expr>, counted: Expr) -> Self {
        Self { k, key, groups, counted: Some(counted) }
    }

    /// Passes at least the first row by `key` of the `k` groups that come first.
    pub fn first_groups(k: usize, key: SortExpr, groups: Vec<Expr>) -> Self {
        Self { k, key, groups, counted: None }
    }

    /// The plan that filters the rows of `input`.
    pub fn build(self, input: LogicalPlan) -> Result<LogicalPlan> {
        let types = self.groups.iter().map(|group| group.get_type(input.schema())).collect::<Result<_>>()?;
        let arguments = std::iter::once(&self.key.expr).chain(&self.groups).chain(&self.counted).cloned().collect();
        Shape::new(vec![input], arguments, Vec::new(), &Keep::default()).plan(Prefilter { request: self, types })
    }
}

struct Prefilter {
    request: TopOfGroups,
    types: Vec<DataType>,
}

impl CursorOperator for Prefilter {
    fn name(&self) -> &'static str {
        "TopOfGroupsExec"
    }

    fn flow(&self) -> Flow {
        Flow { never_repeats: true, precedes_sort: true, ..Flow::of(RowMapping::InOrder) }
    }

    fn cursor(self: Arc<Self>, _run: &mut Run) -> Result<Box<dyn Cursor>> {
        let groups = KeyTable::new(&self.types)?;
        let leaders =
            Leaders { prefilter: self, groups, numbers: Vec::new(), best: Vec::new(), cut: u64::MAX, passed: 0 };
        Ok(Box::new(Prefiltering(Filtering::default(), leaders)))
    }
}

struct Prefiltering(Filtering, Leaders);

impl Cursor for Prefiltering {
    fn step(&mut self, input: &Input, run: &mut Run) -> Result<Step> {
        self.0.step(input, run, |rows, run| self.1.admit(&input.arguments, rows, run))
    }
}

struct Leaders {
    prefilter: Arc<Prefilter>,
    groups: KeyTable,
    numbers: Vec<usize>,
    /// For each group its best words, ascending: `k` of them, or one if groups are counted.
    best: Vec<u64>,
    /// Where groups are counted: the word of the k-th, and how many rows have passed since it was found.
    cut: u64,
    passed: usize,
}

impl Leaders {
    fn admit(&mut self, arguments: &[ArrayRef], rows: Range<usize>, run: &mut Run) -> Result<Vec<u32>> {
        let TopOfGroups { k, ref key, ref counted, .. } = self.prefilter.request;
        let mut entries: Vec<_> = rows.map(|row| (0, row as u32)).collect();
        Abbreviator::new(&arguments[0], sort_options(key)).fill(&mut entries);
        entries.retain(|entry| entry.0 <= self.cut);
        // To forget groups only lets more rows pass.
        if !run.try_hold(self.groups.bytes() + self.best.capacity() * size_of::<u64>()) {
            (self.groups, self.best) = (KeyTable::new(&self.prefilter.types)?, Vec::new());
        }
        let mut keys = arguments[1..=self.prefilter.types.len()].to_vec();
        if entries.len() < arguments[0].len() {
            let rows = UInt32Array::from_iter_values(entries.iter().map(|entry| entry.1));
            keys = keys.iter().map(|column| take(column, &rows, None)).collect::<Result<_, _>>()?;
        }
        self.groups.insert(&keys, entries.len(), &mut self.numbers)?;
        let width = if counted.is_some() { k.max(1) } else { 1 };
        self.best.resize(self.groups.len() * width, u64::MAX);

        let nulls = arguments[0].logical_nulls();
        let counted = counted.as_ref().map(|_| arguments[arguments.len() - 1].as_boolean());
        for (&(word, row), &group) in entries.iter().zip(&self.numbers) {
            let (best, row) = (&mut self.best[group * width..][..width], row as usize);
            if word < best[width - 1]
                && counted.is_none_or(|counted| {
                    counted.is_valid(row)
                        && counted.value(row)
                        && nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row))
                })
            {
                let place = best.partition_point(|&other| other <= word);
                best.copy_within(place..width - 1, place + 1);
                best[place] = word;
            }
        }
        self.passed += entries.len();
        // Finding the k-th group takes time for each group, which as many passing rows have paid for.
        if counted.is_none() && (1..=self.best.len()).contains(&k) && self.passed >= self.best.len() {
            (self.cut, self.passed) = (self.cut.min(*self.best.clone().select_nth_unstable(k - 1).1), 0);
        }
        let passes =
            |((word, _), group): &(&(u64, u32), &usize)| *word <= self.cut.min(self.best[(**group + 1) * width - 1]);
        Ok(entries.iter().zip(&self.numbers).filter(passes).map(|(entry, _)| entry.1).collect())
    }
}

impl fmt::Display for Prefilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let TopOfGroups { k, key, groups, counted } = &self.request;
        let groups: Vec<_> = groups.iter().map(Expr::to_string).collect();
        let what = if counted.is_some() { "rows of each group" } else { "groups" };
        write!(f, "{k} {what} of [{}], key={key}", groups.join(", "))
    }
}
