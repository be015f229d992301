//! `item IN list`.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow::datatypes::{DataType, Int32Type, Int64Type, UInt64Type};
use foldhash::HashSet;
use itertools::Itertools;

use super::Input;
use super::cast::same_layout;
use crate::budget::{Budget, total_weight};
use crate::error::Result;
use crate::shared::Memo;
use crate::shared::arrays::Distinct;
use crate::value::{encoding, read_values};
use crate::{Type, Value};

/// Up to here, a search is as fast as a hash look-up.
const SHORT_LIST: usize = 8;
/// Making a set of a list takes about as long as searching it so many times.
const SEARCHES_PER_SET: usize = 16;
/// The set of a shorter list is made again for each batch, which is as quick as finding it.
const REMEMBERED_LIST: usize = 64;
/// A set of numbers is a bitmap if that takes no more bits for each member than this, or is within the processor's cache.
const BITS_PER_MEMBER: usize = 128;
const SMALL_BITMAP_BITS: usize = 1 << 17;

/// Between two lists or maps, a null inside can make `=` null, which keys cannot express.
pub(super) fn supports(item: &Type, member: &Type) -> bool {
    let may_nest = |ty: &Type| matches!(ty, Type::Any | Type::List(_) | Type::Map(_));
    !(may_nest(item) && may_nest(member))
}

pub(super) fn contains(input: &Input) -> Result<ArrayRef> {
    let (column, lists, member) = (&input.args[0], input.args[1].lists(), input.ty(1).item());
    let in_place = same_layout(input.ty(0), &member) && Keys::in_place(&column.array).is_some();
    let keys = |array: &ArrayRef, ty| match Keys::in_place(array) {
        Some(keys) if in_place => Ok(keys),
        _ => Keys::encode(array, ty, input.budget),
    };
    let items = match column.constant {
        true => input.budget.for_all_rows(|| keys(&column.array, input.ty(0))),
        false => keys(&column.array, input.ty(0)),
    }?;
    let set_of = |range: Range<usize>, may_remember: bool| -> Result<Arc<Members>> {
        let list = [lists.items().slice(range.start, range.len())];
        let memo = Some(&input.call.memo).filter(|_| may_remember && range.len() >= REMEMBERED_LIST);
        if let Some(known) = memo.and_then(|memo| memo.get(&list, input.budget)) {
            return Ok(known);
        }
        let set = Arc::new(Members::new(&list[0], &keys(&list[0], &member)?, input.budget)?);
        memo.inspect(|memo| memo.keep(&list, set.clone(), set.bytes, input.budget));
        Ok(set)
    };
    if input.args[1].constant
        && let Some(range) = lists.range(0).filter(|range| !range.is_empty())
    {
        return Ok(input.budget.for_all_rows(|| set_of(range, true))?.look_up(&items, &column.array));
    }

    // A list becomes a set if enough rows ask for it. Later batches may too, if there are few lists.
    let (mut sets, mut number_of_row) = (Vec::new(), Vec::new());
    if let Some(dictionary) = input.args[1].array.as_dictionary_opt::<Int32Type>() {
        let distinct = Distinct::of([dictionary], input.rows);
        let mut uses = vec![0; distinct.first_rows.len()];
        distinct.number_of_row.iter().for_each(|number| uses[*number as usize] += 1);
        let are_few = uses.len() <= Memo::ENTRIES;
        for (row, uses) in distinct.first_rows.iter().zip(uses) {
            let pays = |range: &Range<usize>| range.len() > SHORT_LIST && (are_few || uses >= SEARCHES_PER_SET);
            let range = lists.range(*row as usize).filter(|range| !in_place || pays(range));
            sets.push(range.map(|range| set_of(range, are_few)).transpose()?);
        }
        number_of_row = distinct.number_of_row;
    }
    let members = (in_place || sets.is_empty()).then(|| keys(lists.items(), &member)).transpose()?;
    let (item_nulls, member_nulls) = (column.array.nulls(), lists.items().nulls());
    let mut results = BooleanBuilder::with_capacity(input.rows);
    for row in 0..input.rows {
        let at = column.at(row);
        let range = match lists.range(row) {
            Some(range) if !range.is_empty() && item_nulls.is_none_or(|nulls| nulls.is_valid(at)) => range,
            other => {
                results.append_option(other.filter(Range::is_empty).map(|_| false));
                continue;
            }
        };
        let set = number_of_row.get(row).and_then(|number| sets[*number as usize].as_ref());
        let (found, has_null) = match (set, &members) {
            (Some(set), _) => (set.contains(items.get(at)), set.has_null),
            (None, members) => {
                input.budget.spend(range.len())?;
                let nulls = member_nulls.filter(|nulls| range.clone().any(|member| nulls.is_null(member)));
                (members.as_ref().is_some_and(|members| members.search(range, items.get(at), nulls)), nulls.is_some())
            }
        };
        // NaN has a key, but equals nothing.
        let found = found && !items.is_nan(at);
        results.append_option((found || !has_null).then_some(found));
    }
    Ok(Arc::new(results.finish()))
}

/// An array's values in a form where equal values are equal keys.
enum Keys {
    Words(ScalarBuffer<u64>),
    Bytes(BinaryArray),
    Encoded(LargeBinaryArray, Vec<bool>),
}

#[derive(Clone, Copy, PartialEq)]
enum Key<'a> {
    Word(u64),
    Bytes(&'a [u8]),
}

impl Keys {
    fn in_place(array: &ArrayRef) -> Option<Self> {
        Some(match array.data_type() {
            DataType::Int64 => Self::Words(array.as_primitive::<Int64Type>().values().inner().clone().into()),
            DataType::UInt64 => Self::Words(array.as_primitive::<UInt64Type>().values().clone()),
            DataType::Utf8 => Self::Bytes(array.as_string::<i32>().clone().into()),
            DataType::Binary => Self::Bytes(array.as_binary().clone()),
            _ => return None,
        })
    }

    fn encode(array: &ArrayRef, ty: &Type, budget: &Budget) -> Result<Self> {
        let values = read_values(array, ty, budget)?;
        let keys = encoding::to_array(&values.iter().collect::<Vec<_>>(), Value::write_key, budget)?;
        Ok(Self::Encoded(
            keys.as_binary().clone(),
            values.iter().map(|value| value.as_f64().is_some_and(f64::is_nan)).collect(),
        ))
    }

    #[inline]
    fn get(&self, at: usize) -> Key<'_> {
        match self {
            Self::Words(words) => Key::Word(words[at]),
            Self::Bytes(bytes) => Key::Bytes(bytes.value(at)),
            Self::Encoded(bytes, _) => Key::Bytes(bytes.value(at)),
        }
    }

    fn search(&self, mut range: Range<usize>, key: Key, nulls: Option<&NullBuffer>) -> bool {
        match (self, key, nulls) {
            (Self::Words(words), Key::Word(word), None) => words[range].contains(&word),
            _ => range.any(|at| self.get(at) == key && nulls.is_none_or(|nulls| nulls.is_valid(at))),
        }
    }

    fn is_nan(&self, at: usize) -> bool {
        matches!(self, Self::Encoded(_, nans) if nans[at])
    }
}

struct Members {
    set: Set,
    has_null: bool,
    bytes: usize,
}

enum Set {
    /// A bit for each number from `first` on. The ids of one table are this dense.
    Bits {
        first: u64,
        bits: Vec<u64>,
    },
    Words(HashSet<u64>),
    Bytes(HashSet<Box<[u8]>>),
}

impl Members {
    fn new(list: &ArrayRef, keys: &Keys, budget: &Budget) -> Result<Self> {
        let nulls = list.nulls();
        let valid = || (0..list.len()).filter(|at| nulls.is_none_or(|nulls| nulls.is_valid(*at)));
        let most_bits = SMALL_BITMAP_BITS.max(list.len() * BITS_PER_MEMBER) as u64;
        let span =
            if let Keys::Words(words) = keys { valid().map(|at| words[at]).minmax().into_option() } else { None };
        // A hash table is up to half empty.
        let (bytes, mut set) = match span {
            Some((first, last)) if last - first < most_bits => {
                let words = (last - first) as usize / 64 + 1;
                budget.reserve(8 * words)?;
                (8 * words, Set::Bits { first, bits: vec![0; words] })
            }
            Some(_) => {
                budget.reserve(20 * list.len())?;
                (20 * list.len(), Set::Words(HashSet::with_capacity_and_hasher(list.len(), Default::default())))
            }
            None => {
                let bytes = 56 * list.len() + total_weight(list);
                budget.reserve(bytes)?;
                (bytes, Set::Bytes(HashSet::with_capacity_and_hasher(list.len(), Default::default())))
            }
        };
        for at in valid() {
            budget.tick()?;
            match (&mut set, keys.get(at)) {
                (Set::Bits { first, bits }, Key::Word(word)) => {
                    bits[(word - *first) as usize / 64] |= 1 << ((word - *first) % 64);
                }
                (Set::Words(words), Key::Word(word)) => words.extend([word]),
                (Set::Bytes(texts), Key::Bytes(bytes)) => texts.extend([bytes.into()]),
                _ => unreachable!("the set was chosen for these keys"),
            }
        }
        Ok(Self { set, has_null: list.null_count() > 0, bytes })
    }

    #[inline]
    fn contains(&self, key: Key) -> bool {
        match (&self.set, key) {
            (Set::Bits { first, bits }, Key::Word(word)) => has_bit(bits, word.wrapping_sub(*first)),
            (Set::Words(words), Key::Word(word)) => words.contains(&word),
            (Set::Bytes(texts), Key::Bytes(bytes)) => texts.contains(bytes),
            _ => false,
        }
    }

    /// For each of `items`, whose keys these are.
    fn look_up(&self, keys: &Keys, items: &ArrayRef) -> ArrayRef {
        let rows = items.len();
        let found = match (&self.set, keys) {
            (Set::Bits { first, bits }, Keys::Words(words)) => {
                BooleanBuffer::collect_bool(rows, |row| has_bit(bits, words[row].wrapping_sub(*first)))
            }
            (Set::Words(set), Keys::Words(words)) => BooleanBuffer::collect_bool(rows, |row| set.contains(&words[row])),
            _ => BooleanBuffer::collect_bool(rows, |row| self.contains(keys.get(row)) && !keys.is_nan(row)),
        };
        let decided = self.has_null.then(|| NullBuffer::new(found.clone()));
        Arc::new(BooleanArray::new(found, NullBuffer::union(items.nulls(), decided.as_ref())))
    }
}

#[inline]
fn has_bit(bits: &[u64], position: u64) -> bool {
    usize::try_from(position / 64).ok().and_then(|at| bits.get(at)).is_some_and(|word| word >> (position % 64) & 1 == 1)
}
