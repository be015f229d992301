//! Weights, which are checked only where a relationship of the subgraph has them.

use arrow::array::{Array, ArrayRef, AsArray, Float64Array};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use datafusion::common::{Result, exec_err};
use datafusion_csr_exec::ColumnValues;
use rayon::prelude::*;

use super::{Subgraph, Table};
use crate::Shared;
use crate::budget::{Budget, Held};
use crate::kernels::NONE;

/// Sums and products of weights up to this do not overflow.
const LARGEST: f64 = 1e100;
/// The weights of one task.
const CHUNK: usize = 1 << 16;

pub(super) struct Weights {
    values: Float64Array,
    /// Whether all rows have a valid weight, and whether one is zero. This saves looking at most graphs' lists.
    are_valid: bool,
    has_zero: bool,
    _owner: (Option<ColumnValues>, Held),
}

impl Weights {
    /// `name` and `table` are for messages.
    pub fn new(
        column: &ArrayRef,
        owner: Option<ColumnValues>,
        name: &str,
        table: &str,
        budget: &Budget,
    ) -> Result<Self> {
        let data_type = column.data_type();
        if !data_type.is_numeric() && column.logical_null_count() < column.len() {
            return exec_err!("The weight `{name}` of `{table}` must be a number, but is {data_type}");
        }
        let is_in_place = owner.is_some() && *data_type == DataType::Float64;
        let memory = budget.reserve(if is_in_place { 0 } else { 8 * column.len() })?;
        let values: Float64Array = cast(column, &DataType::Float64)?.as_primitive().clone();
        let of_chunk = |weights: &[f64]| {
            weights
                .iter()
                .fold((true, false), |(valid, zero), &weight| (valid & is_valid(weight), zero | (weight == 0.0)))
        };
        let (are_valid, has_zero) =
            values.values().par_chunks(CHUNK).map(of_chunk).reduce(|| (true, false), |a, b| (a.0 && b.0, a.1 || b.1));
        Ok(Self { are_valid: are_valid && values.null_count() == 0, has_zero, values, _owner: (owner, memory) })
    }
}

#[inline]
fn is_valid(weight: f64) -> bool {
    (0.0..=LARGEST).contains(&weight)
}

impl Table {
    /// As a lane has them.
    pub(super) fn weights(&self) -> Shared<f64> {
        self.weights.as_ref().map_or_else(|| Vec::new().into(), |weights| weights.values.values().clone())
    }
}

impl Subgraph {
    /// Fails if a relationship's weight is null, negative or not finite. It looks only once.
    pub(crate) fn check_weights(&self) -> Result<()> {
        if self.0.has_valid_weights.get().is_none() {
            self.check_each_weight(true)?;
            self.0.has_valid_weights.get_or_init(|| ());
        }
        Ok(())
    }

    pub(crate) fn check_each_weight(&self, allows_zero: bool) -> Result<()> {
        for (table, lane) in self.0.common.tables.iter().zip(&self.0.forward) {
            let is_suspect = |weights: &&Weights| !weights.are_valid || weights.has_zero && !allows_zero;
            let Some(Weights { values, .. }) = table.weights.as_ref().filter(is_suspect) else { continue };
            self.check()?;
            let rows = lane.neighbours.iter().zip(lane.rows.iter()).filter(|(neighbour, _)| **neighbour != NONE);
            let mut weights = rows.map(|(_, &row)| values.is_valid(row as usize).then(|| values.value(row as usize)));
            let is_allowed = |weight| is_valid(weight) && (allows_zero || weight > 0.0);
            let (found, rule) = match weights.find(|weight| !weight.is_some_and(is_allowed)) {
                None => continue,
                Some(None) => ("null".to_owned(), "must be a number"),
                Some(Some(0.0)) => ("0".to_owned(), "must be above 0 for this algorithm"),
                Some(Some(weight)) if weight < 0.0 => (format!("{weight:?}"), "must not be negative"),
                Some(Some(weight)) => (format!("{weight:?}"), "must be a number up to 1e100"),
            };
            let (name, table) = (&self.0.common.weight, &table.name);
            return exec_err!("The weight `{name}` {rule}, but is {found} in a relationship of `{table}`");
        }
        Ok(())
    }
}
