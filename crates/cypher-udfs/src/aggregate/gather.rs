//! Gathers the rows of each group: batches are kept as they come, and sorted into groups by counting.

use std::hash::Hash;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int32Array, ListArray, make_comparator, new_empty_array};
use arrow::buffer::{BooleanBuffer, OffsetBuffer};
use arrow::compute::{SortOptions, concat};
use arrow::datatypes::{DataType, Int64Type, UInt64Type};
use arrow::row::{RowConverter, SortField};
use datafusion_common::Result;
use datafusion_expr::{EmitTo, GroupsAccumulator};
use serde::{Deserialize, Serialize};

use super::finish::Finish;
use crate::CypherError;
use crate::budget::{Budget, total_weight};
use crate::shared::arrays::{Dictionary, copy, copy_rows, plain_type};
use crate::types::item_field;

/// Fewer rows than this are not worth thinning out before the end.
const FIRST_THINNING: usize = 1 << 16;
/// Nor are fewer bytes.
const FIRST_THINNING_BYTES: usize = 8 << 20;

/// Which of a group's rows count, and in which order. The numbers are those of arguments.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Selection {
    pub keep: Keep,
    pub key: usize,
    pub position: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Keep {
    All,
    /// The first row with each key.
    Distinct,
    Least,
    Greatest,
}

/// Its state is a list for each argument. Rows whose first argument is null are dropped.
pub(super) struct Gather {
    types: Vec<DataType>,
    selection: Selection,
    finish: Finish,
    /// For each batch, an array for each argument.
    batches: Vec<Vec<ArrayRef>>,
    batch_bytes: usize,
    group_of_row: Vec<u32>,
    groups: usize,
    /// Whether the values come as dictionaries, which only grouping keeps from being copied for each row.
    reads_shared: bool,
    /// The rows and the bytes that the last thinning left.
    thinned: (usize, usize),
}

impl Gather {
    pub fn new(types: Vec<DataType>, selection: Selection, finish: Finish) -> Self {
        let (batches, group_of_row) = (Vec::new(), Vec::new());
        let reads_shared = matches!(types[0], DataType::Dictionary(..));
        let types = types.iter().map(plain_type).collect();
        Self {
            types,
            reads_shared,
            selection,
            finish,
            batches,
            batch_bytes: 0,
            group_of_row,
            groups: 0,
            thinned: (0, 0),
        }
    }

    /// Takes no slices, since one would keep alive, and be counted as, all of its buffers.
    fn push(&mut self, batch: Vec<ArrayRef>) -> Result<()> {
        if self.group_of_row.len() > i32::MAX as usize {
            return Err(CypherError::too_large("an aggregate cannot hold more than 2,147,483,647 values").into());
        }
        self.batch_bytes += batch.iter().map(|column| column.get_array_memory_size()).sum::<usize>();
        self.batches.push(batch);
        Ok(())
    }

    /// Drops the rows that no longer count whenever their number or size has doubled, which keeps the work linear.
    fn thin_out(&mut self) -> Result<()> {
        let has_many_rows = self.group_of_row.len() >= FIRST_THINNING.max(2 * self.thinned.0).max(self.groups);
        if self.selection.keep != Keep::All
            && (has_many_rows || self.batch_bytes >= FIRST_THINNING_BYTES.max(2 * self.thinned.1))
        {
            self.emit(EmitTo::First(0))?;
            self.thinned = (self.group_of_row.len(), self.batch_bytes);
        }
        Ok(())
    }

    /// Of the rows of one group that share a value, only the first can count. The others are dropped before they are copied.
    fn drop_repeats(&self, rows: &mut Vec<u32>, shared: &Dictionary, values: &[ArrayRef], groups: &[usize]) {
        if let Some(position) = self.selection.position {
            let positions = values[position].as_primitive::<UInt64Type>().values();
            rows.sort_by_key(|row| positions[*row as usize]);
        }
        let mut seen = foldhash::HashSet::default();
        rows.retain(|row| seen.insert((groups[*row as usize], shared.keys().value(*row as usize))));
    }

    /// A list for each argument and emitted group. The later groups are kept, with only the rows that count.
    fn emit(&mut self, emit_to: EmitTo) -> Result<Vec<ListArray>> {
        let emitted = match emit_to {
            EmitTo::All => self.groups,
            EmitTo::First(groups) => groups,
        };
        self.groups = self.groups.max(emitted);
        let batches = std::mem::take(&mut self.batches);
        let column = |(index, ty): (usize, _)| match batches.iter().map(|batch| &*batch[index]).collect::<Vec<_>>() {
            parts if parts.is_empty() => Ok(new_empty_array(ty)),
            parts => concat(&parts),
        };
        let columns = self.types.iter().enumerate().map(column).collect::<Result<Vec<_>, _>>()?;
        drop(batches);

        let mut grouped = Grouped::by_counting(&std::mem::take(&mut self.group_of_row), self.groups);
        grouped.select(self.selection, &columns)?;
        let Grouped { mut rows, mut offsets } = grouped;

        let later = rows.split_off(offsets[emitted] as usize);
        for (group, bounds) in offsets[emitted..].windows(2).enumerate() {
            self.group_of_row.extend(std::iter::repeat_n(group as u32, (bounds[1] - bounds[0]) as usize));
        }
        (self.groups, self.batch_bytes) = (self.groups - emitted, 0);
        if !later.is_empty() {
            self.push(take_all(&columns, later)?)?;
        }
        offsets.truncate(emitted + 1);
        Ok(lists(&OffsetBuffer::new(offsets.into()), take_all(&columns, rows)?))
    }
}

/// Row numbers, with those of group `g` at `offsets[g]..offsets[g + 1]`.
struct Grouped {
    rows: Vec<u32>,
    offsets: Vec<i32>,
}

impl Grouped {
    fn by_counting(group_of_row: &[u32], groups: usize) -> Self {
        // Each group's start stands one place late, where filling the group in moves it to its end.
        let mut offsets = vec![0; groups + 2];
        group_of_row.iter().for_each(|group| offsets[*group as usize + 2] += 1);
        (2..offsets.len()).for_each(|index| offsets[index] += offsets[index - 1]);
        let mut rows = vec![0; group_of_row.len()];
        for (row, group) in group_of_row.iter().enumerate() {
            let next = &mut offsets[*group as usize + 1];
            rows[*next as usize] = row as u32;
            *next += 1;
        }
        offsets.pop();
        Self { rows, offsets }
    }

    fn select(&mut self, selection: Selection, columns: &[ArrayRef]) -> Result<()> {
        if let Some(position) = selection.position {
            let positions = columns[position].as_primitive::<UInt64Type>().values();
            for bounds in self.offsets.windows(2) {
                self.rows[bounds[0] as usize..bounds[1] as usize].sort_by_key(|row| positions[*row as usize]);
            }
        }
        let keys = &columns[selection.key];
        match (selection.keep, keys.data_type()) {
            (Keep::All, _) => {}
            (Keep::Distinct, DataType::UInt64) => {
                self.keep_distinct(keys.as_primitive::<UInt64Type>(), |keys, row| keys.value(row))
            }
            (Keep::Distinct, DataType::Int64) => {
                self.keep_distinct(keys.as_primitive::<Int64Type>(), |keys, row| keys.value(row))
            }
            (Keep::Distinct, DataType::Utf8) => {
                self.keep_distinct(keys.as_string::<i32>(), |keys, row| keys.value(row))
            }
            (Keep::Distinct, other) => {
                let keys = RowConverter::new(vec![SortField::new(other.clone())])?
                    .convert_columns(std::slice::from_ref(keys))?;
                self.keep_distinct(&keys, |keys, row| keys.row(row));
            }
            (Keep::Least | Keep::Greatest, _) => {
                let descending = selection.keep == Keep::Greatest;
                // Inside a list or map, null is the greatest value.
                let compare = make_comparator(keys, keys, SortOptions { descending, nulls_first: descending })?;
                self.keep(|rows, kept| kept.extend(rows.iter().min_by(|a, b| compare(**a as usize, **b as usize))));
            }
        }
        Ok(())
    }

    fn keep_distinct<'a, A, K: Hash + Eq>(&mut self, keys: &'a A, key: impl Fn(&'a A, usize) -> K) {
        let mut seen = foldhash::HashSet::default();
        self.keep(|rows, kept| {
            if rows.len() < 2 {
                return kept.extend(rows);
            }
            // Clearing takes time by capacity, which one large group would make every later one pay.
            seen.clear();
            seen.shrink_to(rows.len().max(64) * 4);
            kept.extend(rows.iter().filter(|row| seen.insert(key(keys, **row as usize))));
        });
    }

    fn keep(&mut self, mut choose: impl FnMut(&[u32], &mut Vec<u32>)) {
        let (mut kept, mut start) = (Vec::new(), 0);
        for end in &mut self.offsets[1..] {
            choose(&self.rows[start..*end as usize], &mut kept);
            (start, *end) = (*end as usize, kept.len() as i32);
        }
        self.rows = kept;
    }
}

/// The rows that are not null and pass the filter; `None` for all.
pub(super) fn counted_rows(array: &ArrayRef, filter: Option<&BooleanArray>) -> Option<BooleanBuffer> {
    let valid = array.logical_nulls().filter(|nulls| nulls.null_count() > 0).map(|nulls| nulls.into_inner());
    let passed = filter
        .map(|filter| filter.nulls().map_or_else(|| filter.values().clone(), |nulls| nulls.inner() & filter.values()));
    valid.into_iter().chain(passed).reduce(|left, right| &left & &right)
}

pub(super) fn counted_row_numbers(array: &ArrayRef, filter: Option<&BooleanArray>) -> Vec<u32> {
    counted_rows(array, filter)
        .map_or_else(|| (0..array.len() as u32).collect(), |rows| rows.set_indices_u32().collect())
}

/// For each row that is not null and passes the filter.
#[inline]
pub(super) fn for_counted_rows(array: &ArrayRef, filter: Option<&BooleanArray>, visit: impl FnMut(usize)) {
    match counted_rows(array, filter) {
        Some(rows) => rows.set_indices().for_each(visit),
        None => (0..array.len()).for_each(visit),
    }
}

/// Plain arrays of these rows, in buffers that hold little else.
fn take_all(columns: &[ArrayRef], rows: Vec<u32>) -> Result<Vec<ArrayRef>> {
    let (are_first, rows) = (
        rows.iter().zip(0..).all(|(row, at)| *row == at),
        Int32Array::from_iter_values(rows.into_iter().map(|row| row as i32)),
    );
    let of_rows = |column: &ArrayRef| {
        let is_tight = || column.get_buffer_memory_size() <= 2 * total_weight(column);
        let taken =
            if are_first && rows.len() == column.len() && is_tight() { column } else { &copy_rows(column, &rows)? };
        Ok(copy(taken, &Budget::default())?)
    };
    columns.iter().map(of_rows).collect()
}

fn lists(offsets: &OffsetBuffer<i32>, columns: Vec<ArrayRef>) -> Vec<ListArray> {
    let list = |items: ArrayRef| ListArray::new(item_field(items.data_type().clone()), offsets.clone(), items, None);
    columns.into_iter().map(list).collect()
}

fn as_state(lists: Vec<ListArray>) -> Vec<ArrayRef> {
    lists.into_iter().map(|list| Arc::new(list) as ArrayRef).collect()
}

impl GroupsAccumulator for Gather {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        self.groups = total;
        let mut rows = counted_row_numbers(&values[0], filter);
        if let Some(shared) = values[0].as_dictionary_opt() {
            self.drop_repeats(&mut rows, shared, values, groups);
        }
        self.group_of_row.extend(rows.iter().map(|row| groups[*row as usize] as u32));
        self.push(take_all(values, rows)?)?;
        self.thin_out()
    }

    fn merge_batch(
        &mut self,
        states: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        self.groups = total;
        let counted = counted_row_numbers(&states[0], filter);
        let range = |state: &ArrayRef, row: u32| {
            let offsets = state.as_list::<i32>().offsets();
            offsets[row as usize] as u32..offsets[row as usize + 1] as u32
        };
        for row in &counted {
            self.group_of_row.extend(range(&states[0], *row).map(|_| groups[*row as usize] as u32));
        }
        // The lists have equal lengths, but need not start at the same place in their buffers.
        let items = |state: &ArrayRef| {
            let mut rows = Vec::new();
            counted.iter().for_each(|row| rows.extend(range(state, *row)));
            Ok(take_all(std::slice::from_ref(state.as_list::<i32>().values()), rows)?.remove(0))
        };
        self.push(states.iter().map(items).collect::<Result<_>>()?)?;
        self.thin_out()
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        let lists = self.emit(emit_to)?;
        Ok(self.finish.apply(&lists)?)
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        self.emit(emit_to).map(as_state)
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let rows = counted_row_numbers(&values[0], filter);
        let mut lengths = vec![0; values[0].len()];
        rows.iter().for_each(|row| lengths[*row as usize] = 1);
        Ok(as_state(lists(&OffsetBuffer::from_lengths(lengths), take_all(values, rows)?)))
    }

    fn supports_convert_to_state(&self) -> bool {
        !self.reads_shared
    }

    fn size(&self) -> usize {
        // Emitting copies the values, and numbers the rows.
        2 * (self.batch_bytes + self.group_of_row.capacity() * size_of::<u32>())
    }
}
