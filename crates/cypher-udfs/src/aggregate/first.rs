//! The first of a group's values, for a grouping key that rows share. Groups with the same large value share it too.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int32Array, UInt64Array};
use arrow::datatypes::{DataType, Field, FieldRef, Int32Type, UInt64Type};
use datafusion_common::{Result, internal_err};
use datafusion_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion_expr::utils::{AggregateOrderSensitivity, format_state_name};
use datafusion_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility};

use super::udaf::OneGroup;
use crate::budget::{Budget, total_weight, weight};
use crate::kernel::lists::concatenated;
use crate::shared::arrays::{are_identical, copy_rows, select};
use crate::shared::{LARGE_VALUE_BYTES, Memo};

/// Takes a dictionary and, if the rows have an order, their positions. Its state is the same.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct FirstShared(Signature);

impl FirstShared {
    pub fn udaf() -> AggregateUDF {
        Self(Signature::variadic_any(Volatility::Immutable)).into()
    }
}

impl AggregateUDFImpl for FirstShared {
    fn name(&self) -> &str {
        "first_shared"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        Ok(types[0].clone())
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let field = |(index, input): (usize, &FieldRef)| {
            Arc::new(Field::new(format_state_name(args.name, &index.to_string()), input.data_type().clone(), true))
        };
        Ok(args.input_fields.iter().enumerate().map(field).collect())
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(OneGroup::new(self.create_groups_accumulator(args)?)))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        let DataType::Dictionary(_, values) = args.return_type() else {
            return internal_err!("first_shared takes a dictionary");
        };
        Ok(Box::new(Firsts::new(DataType::clone(values), args.exprs.len() > 1)))
    }
}

struct Firsts {
    data_type: DataType,
    is_ordered: bool,
    /// The values, which are numbered through all chunks. A large one has a chunk of its own.
    chunks: Vec<ArrayRef>,
    values: u32,
    /// The numbers and the chunks of the latest large values.
    latest_large: VecDeque<(u32, usize)>,
    /// For each group, the number of its value unless that is null, and the position of the row that had it.
    groups: Vec<(Option<u32>, u64)>,
    chunk_bytes: usize,
}

const UNSEEN: (Option<u32>, u64) = (None, u64::MAX);

impl Firsts {
    fn new(data_type: DataType, is_ordered: bool) -> Self {
        let (chunks, values, latest_large, groups) = Default::default();
        Self { data_type, is_ordered, chunks, values, latest_large, groups, chunk_bytes: 0 }
    }

    /// Keeps the values at these keys, and gives the number of the first.
    fn keep(&mut self, values: &ArrayRef, keys: Vec<i32>) -> Result<u32> {
        let (first, keys) = (self.values, Int32Array::from(keys));
        // A slice would keep alive all the values around it.
        let is_tight = values.len() == 1 && values.get_buffer_memory_size() <= 2 * total_weight(values);
        let chunk = if is_tight { values.clone() } else { copy_rows(values, &keys)? };
        self.values += chunk.len() as u32;
        self.chunk_bytes += total_weight(&chunk);
        self.chunks.push(chunk);
        Ok(first)
    }

    fn keep_large(&mut self, values: &ArrayRef, key: i32) -> Result<u32> {
        let value = values.slice(key as usize, 1);
        let is_same = |(_, chunk): &&(u32, usize)| are_identical(&self.chunks[*chunk], &value);
        if let Some((known, _)) = self.latest_large.iter().find(is_same) {
            return Ok(*known);
        }
        let number = self.keep(values, vec![key])?;
        self.latest_large.truncate(Memo::ENTRIES - 1);
        self.latest_large.push_front((number, self.chunks.len() - 1));
        Ok(number)
    }

    /// The state of the emitted groups. The later ones start again, so that the values of these are freed.
    fn emit(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        let Self { chunks, mut groups, .. } =
            std::mem::replace(self, Self::new(self.data_type.clone(), self.is_ordered));
        let emitted = if let EmitTo::First(count) = emit_to { count } else { groups.len() };
        groups.resize(groups.len().max(emitted), UNSEEN);
        let values = concatenated(chunks, &self.data_type, &Budget::default())?;
        let state = |groups: &[(Option<u32>, u64)]| -> Result<Vec<ArrayRef>> {
            let keys = groups.iter().map(|(number, _)| number.map(|number| number as i32)).collect();
            let positions = || Arc::new(UInt64Array::from_iter_values(groups.iter().map(|group| group.1))) as ArrayRef;
            Ok([select(&values, keys)?].into_iter().chain(self.is_ordered.then(positions)).collect())
        };
        let (state, later) = (state(&groups[..emitted])?, state(&groups[emitted..])?);
        self.update_batch(&later, &(0..later[0].len()).collect::<Vec<_>>(), None, later[0].len())?;
        Ok(state)
    }
}

impl GroupsAccumulator for Firsts {
    fn update_batch(
        &mut self,
        args: &[ArrayRef],
        groups: &[usize],
        _: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        self.groups.resize(total, UNSEEN);
        let dictionary = args[0].as_dictionary::<Int32Type>();
        let positions = args.get(1).map(|positions| positions.as_primitive::<UInt64Type>().values());
        let mut firsts = Vec::new();
        for (row, group) in groups.iter().enumerate() {
            let position = positions.map_or(0, |positions| positions[row]);
            if position < self.groups[*group].1 {
                self.groups[*group].1 = position;
                firsts.push((*group, dictionary.key(row)));
            }
        }
        let (values, mut numbers) = (dictionary.values(), foldhash::HashMap::default());
        let mut small = Vec::new();
        for key in firsts.iter().filter_map(|(_, key)| *key) {
            if let std::collections::hash_map::Entry::Vacant(number) = numbers.entry(key) {
                if weight(values, key..key + 1) > LARGE_VALUE_BYTES {
                    number.insert(self.keep_large(values, key as i32)?);
                } else {
                    number.insert(0);
                    small.push(key as i32);
                }
            }
        }
        if !small.is_empty() {
            let first = self.keep(values, small.clone())?;
            numbers.extend(small.into_iter().map(|key| key as usize).zip(first..));
        }
        firsts.into_iter().for_each(|(group, key)| self.groups[group].0 = key.map(|key| numbers[&key]));
        Ok(())
    }

    fn merge_batch(
        &mut self,
        states: &[ArrayRef],
        groups: &[usize],
        _: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        self.update_batch(states, groups, None, total)
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        Ok(self.emit(emit_to)?.swap_remove(0))
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        self.emit(emit_to)
    }

    fn convert_to_state(&self, args: &[ArrayRef], _: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        Ok(args.to_vec())
    }

    fn supports_convert_to_state(&self) -> bool {
        true
    }

    fn size(&self) -> usize {
        // Emitting copies the chunks into one.
        2 * self.chunk_bytes + size_of_val(&self.groups[..])
    }
}
