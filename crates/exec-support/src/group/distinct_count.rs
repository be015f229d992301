//! `count(DISTINCT x)` for all groups in one table. Its state is DataFusion's, a list of each group's values.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int64Array, ListArray, UInt64Array, make_array};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{filter, is_not_null, take};
use arrow::datatypes::{Field, FieldRef, Schema};
use datafusion::common::{Result, internal_err, resources_datafusion_err};
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;
use datafusion::physical_plan::aggregates::group_values::{GroupValues, new_group_values};
use datafusion::physical_plan::aggregates::order::GroupOrdering;

use super::is_flat;
use super::pair_set::PairSet;
use crate::keys::bits_of;

pub(super) struct DistinctCount {
    item: FieldRef,
    /// Numbers the values that are not 64-bit words themselves.
    dictionary: Option<Box<dyn GroupValues>>,
    pairs: PairSet,
    counts: Vec<i64>,
}

impl DistinctCount {
    /// The field of the values, if `call` is such a count.
    pub fn item_of(call: &AggregateFunctionExpr, rows: &Schema) -> Option<FieldRef> {
        let [value] = &call.expressions()[..] else { return None };
        let item = Field::new_list_field(value.data_type(rows).ok()?, true);
        let is_count = call.is_distinct() && call.fun().name() == "count";
        (is_count && is_flat(item.data_type()) && !item.data_type().is_null()).then(|| Arc::new(item))
    }

    pub fn new(item: FieldRef) -> Result<Self> {
        let numbering = || new_group_values(Arc::new(Schema::new([Arc::clone(&item)])), &GroupOrdering::None);
        let dictionary = (item.data_type().primitive_width() != Some(8)).then(numbering).transpose()?;
        Ok(Self { item, dictionary, pairs: PairSet::default(), counts: Vec::new() })
    }

    fn add(&mut self, values: &ArrayRef, groups: &[usize], total: usize) -> Result<()> {
        if values.null_count() > 0 {
            let present = is_not_null(values)?;
            let groups: Vec<_> = present.values().set_indices().map(|row| groups[row]).collect();
            return self.add(&filter(values, &present)?, &groups, total);
        }
        let words = match &mut self.dictionary {
            Some(dictionary) => {
                let mut numbers = Vec::new();
                dictionary.intern(std::slice::from_ref(values), &mut numbers)?;
                numbers.into_iter().map(|number| number as u64).collect()
            }
            None => bits_of(values),
        };
        self.counts.resize(total, 0);
        self.pairs.insert(groups, &words, &mut self.counts);
        Ok(())
    }

    fn take_counts(&mut self, emit_to: EmitTo) -> Result<(Vec<i64>, PairSet)> {
        match emit_to {
            EmitTo::All => Ok((std::mem::take(&mut self.counts), std::mem::take(&mut self.pairs))),
            EmitTo::First(_) => internal_err!("a distinct count emits all its groups at once"),
        }
    }

    fn lists(&self, lengths: impl Iterator<Item = usize>, items: ArrayRef) -> Result<Vec<ArrayRef>> {
        i32::try_from(items.len())
            .map_err(|_| resources_datafusion_err!("too many distinct values in one partition"))?;
        let offsets = OffsetBuffer::from_lengths(lengths);
        Ok(vec![Arc::new(ListArray::try_new(Arc::clone(&self.item), offsets, items, None)?)])
    }
}

/// A grouping with filters on its aggregates stays DataFusion's, so none is given here.
impl GroupsAccumulator for DistinctCount {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        _: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        self.add(&values[0], groups, total)
    }

    fn merge_batch(
        &mut self,
        states: &[ArrayRef],
        groups: &[usize],
        _: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        let lists = states[0].as_list::<i32>();
        let owners = lists.offsets().lengths().zip(groups);
        let owners: Vec<_> = owners.flat_map(|(length, &group)| std::iter::repeat_n(group, length)).collect();
        self.add(&lists.values().slice(lists.offsets()[0] as usize, owners.len()), &owners, total)
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        Ok(Arc::new(Int64Array::from(self.take_counts(emit_to)?.0)))
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        let (counts, pairs) = self.take_counts(emit_to)?;
        let words = UInt64Array::from(pairs.into_words_by_group(&counts));
        let items = match &mut self.dictionary {
            Some(dictionary) => take(&dictionary.emit(EmitTo::All)?[0], &words, None)?,
            None => make_array(words.into_data().into_builder().data_type(self.item.data_type().clone()).build()?),
        };
        self.lists(counts.iter().map(|&count| count as usize), items)
    }

    fn convert_to_state(&self, values: &[ArrayRef], _: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let present = is_not_null(&values[0])?;
        self.lists(present.values().iter().map(usize::from), filter(&values[0], &present)?)
    }

    fn supports_convert_to_state(&self) -> bool {
        true
    }

    fn size(&self) -> usize {
        // The state lists every pair.
        let words = self.counts.capacity() + self.pairs.len();
        words * size_of::<u64>() + self.pairs.bytes() + self.dictionary.as_ref().map_or(0, |values| 2 * values.size())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use arrow::array::StringArray;
    use arrow::datatypes::Int64Type;

    use super::*;

    #[test]
    fn counts_as_a_set_does_directly_and_through_states() -> Result<()> {
        let numbers = (0..30_000_i64).map(|row| (row % 7 > 0).then_some((row * row % 4001 - 50) << (row % 3 * 20)));
        let groups: Vec<usize> = (0..30_000).map(|row| row % 21).collect();
        let pairs: HashSet<_> = groups.iter().zip(numbers.clone()).filter(|(_, value)| value.is_some()).collect();
        let expected = Vec::from_iter((0..21).map(|group| pairs.iter().filter(|pair| *pair.0 == group).count() as i64));
        let texts = StringArray::from_iter(numbers.clone().map(|number| Some(number?.to_string())));
        for values in [Arc::new(Int64Array::from_iter(numbers)) as ArrayRef, Arc::new(texts)] {
            let new = || DistinctCount::new(Arc::new(Field::new_list_field(values.data_type().clone(), true)));
            let (mut whole, mut partial, mut last) = (new()?, new()?, new()?);
            whole.update_batch(std::slice::from_ref(&values), &groups, None, 21)?;
            partial.update_batch(&[values.slice(0, 20_000)], &groups[..20_000], None, 21)?;
            let states = partial.state(EmitTo::All)?.remove(0);
            last.merge_batch(&[states.slice(0, 9)], &groups[..9], None, 21)?;
            last.merge_batch(&[states.slice(9, 12)], &groups[9..21], None, 21)?;
            let rows = partial.convert_to_state(&[values.slice(20_000, 10_000)], None)?;
            last.merge_batch(&rows, &groups[20_000..], None, 21)?;
            for mut counted in [whole, last] {
                assert_eq!(counted.evaluate(EmitTo::All)?.as_primitive::<Int64Type>().values(), &expected[..]);
            }
        }
        Ok(())
    }
}
