//! `item IN list`.

use std::ops::Range;
use std::sync::{Arc, Weak};

use arrow::array::*;
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::{DataType, Int64Type, UInt64Type};
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use super::Input;
use super::cast::same_layout;
use crate::budget::{Budget, weight};
use crate::error::Result;
use crate::value::{array_to_values, encoding};
use crate::{Type, Value};

/// Up to here, a search is as fast as a hash look-up.
const SHORT_LIST: usize = 8;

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
        _ => Keys::encode(array, ty, &input.budget),
    };
    let items = keys(&column.array, input.ty(0))?;
    let members = (in_place || !lists.are_shared()).then(|| keys(lists.items(), &member)).transpose()?;
    let (item_nulls, member_nulls) = (column.array.nulls(), lists.items().nulls());

    let mut hashed: Option<(Range<usize>, Arc<Members>)> = None;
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
        let (found, has_null) = match &members {
            Some(members) if !lists.are_shared() || range.len() <= SHORT_LIST => {
                let is_null = |member| member_nulls.is_some_and(|nulls| nulls.is_null(member));
                let item = items.get(at);
                (
                    range.clone().any(|member| members.get(member) == item && !is_null(member)),
                    range.clone().any(is_null),
                )
            }
            _ => {
                let (_, set) = match &mut hashed {
                    Some(last) if last.0 == range => last,
                    other => other.insert((
                        range.clone(),
                        input.call.hashed_lists.get(lists.items(), range.clone(), || {
                            let list = lists.items().slice(range.start, range.len());
                            Members::new(&list, &keys(&list, &member)?, &input.budget)
                        })?,
                    )),
                };
                (set.contains(items.get(at)), set.has_null)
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
        budget.reserve(8 * weight(array, 0..array.len()))?;
        let values = array_to_values(array, ty)?;
        let keys = encoding::to_array(&values.iter().collect::<Vec<_>>(), Value::write_key);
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

    fn is_nan(&self, at: usize) -> bool {
        matches!(self, Self::Encoded(_, nans) if nans[at])
    }
}

#[derive(Default)]
struct Members {
    words: HashSet<u64>,
    bytes: HashSet<Box<[u8]>>,
    has_null: bool,
}

impl Members {
    fn new(list: &ArrayRef, keys: &Keys, budget: &Budget) -> Result<Self> {
        budget.reserve(2 * weight(list, 0..list.len()))?;
        let mut members = Self { has_null: list.null_count() > 0, ..Self::default() };
        for at in (0..list.len()).filter(|at| list.is_valid(*at)) {
            budget.tick()?;
            match keys.get(at) {
                Key::Word(word) => members.words.insert(word),
                Key::Bytes(bytes) => members.bytes.insert(bytes.into()),
            };
        }
        Ok(members)
    }

    fn contains(&self, key: Key) -> bool {
        match key {
            Key::Word(word) => self.words.contains(&word),
            Key::Bytes(bytes) => self.bytes.contains(bytes),
        }
    }
}

/// The lists that earlier batches hashed, by the array that holds their items.
#[derive(Default)]
pub(super) struct HashedLists(Mutex<Vec<HashedArray>>);

struct HashedArray {
    /// While this exists, no other array can get the same address.
    items: Weak<dyn Array>,
    lists: HashMap<Range<usize>, Arc<Members>>,
}

impl HashedLists {
    fn get(
        &self,
        items: &ArrayRef,
        range: Range<usize>,
        hash: impl FnOnce() -> Result<Members>,
    ) -> Result<Arc<Members>> {
        let mut arrays = self.0.lock();
        arrays.retain(|array| array.items.strong_count() > 0);
        let known = arrays.iter().position(|array| std::ptr::addr_eq(array.items.as_ptr(), Arc::as_ptr(items)));
        let at = known.unwrap_or_else(|| {
            arrays.push(HashedArray { items: Arc::downgrade(items), lists: HashMap::default() });
            arrays.len() - 1
        });
        if let Some(members) = arrays[at].lists.get(&range) {
            return Ok(members.clone());
        }
        let members = Arc::new(hash()?);
        arrays[at].lists.insert(range, members.clone());
        Ok(members)
    }
}
