//! A 64-bit word for each value of a sort key. A value that sorts before another never has the greater word.

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray};
use arrow::buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow::compute::SortOptions;
use arrow::datatypes::{ArrowNativeType, DataType};

pub(crate) struct Abbreviator {
    values: Values,
    nulls: Option<NullBuffer>,
    /// All ones for a descending key.
    inversion: u64,
    null_word: u64,
}

enum Values {
    Unsigned(ScalarBuffer<u64>),
    Signed(ScalarBuffer<i64>),
    Narrow(ScalarBuffer<i32>),
    Floats(ScalarBuffer<i64>),
    Truths(BooleanBuffer),
    Bytes(BinaryArray),
    /// All have one word.
    Other,
}

/// A string's word is this many bytes, then its length, up to one more.
const PREFIX: usize = 7;

impl Abbreviator {
    pub fn new(array: &ArrayRef, options: SortOptions) -> Self {
        let values = match array.data_type() {
            DataType::UInt64 => Values::Unsigned(buffer(array)),
            DataType::Int64 | DataType::Time64(_) | DataType::Timestamp(..) => Values::Signed(buffer(array)),
            DataType::Int32 | DataType::Date32 => Values::Narrow(buffer(array)),
            DataType::Float64 => Values::Floats(buffer(array)),
            DataType::Boolean => Values::Truths(array.as_boolean().values().clone()),
            DataType::Utf8 => Values::Bytes(array.as_string::<i32>().clone().into()),
            DataType::Binary => Values::Bytes(array.as_binary::<i32>().clone()),
            _ => Values::Other,
        };
        let ones_if = |condition: bool| if condition { u64::MAX } else { 0 };
        let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
        Self { values, nulls, inversion: ones_if(options.descending), null_word: ones_if(!options.nulls_first) }
    }

    /// Sets the word of each entry to that of its row.
    pub fn fill(&self, entries: &mut [(u64, u32)]) {
        let unsigned = |value: i64| (value ^ i64::MIN) as u64;
        match &self.values {
            Values::Unsigned(values) => self.fill_with(entries, |row| values[row]),
            Values::Signed(values) => self.fill_with(entries, |row| unsigned(values[row])),
            Values::Narrow(values) => self.fill_with(entries, |row| unsigned(values[row].into())),
            // IEEE 754's total order: the bits of a negative number count downwards.
            Values::Floats(bits) => self.fill_with(entries, |row| unsigned(bits[row] ^ (bits[row] >> 63 & i64::MAX))),
            Values::Truths(values) => self.fill_with(entries, |row| 1 + u64::from(values.value(row))),
            Values::Bytes(values) => self.fill_with(entries, |row| {
                let (value, mut word) = (values.value(row), [0; 8]);
                word.iter_mut().zip(value).for_each(|(place, byte)| *place = *byte);
                word[PREFIX] = value.len().min(PREFIX + 1) as u8;
                u64::from_be_bytes(word)
            }),
            Values::Other => self.fill_with(entries, |_| 1),
        }
    }

    /// Whether all rows with this word have the same value.
    pub fn is_one_value(&self, word: u64) -> bool {
        match self.values {
            _ if self.nulls.is_some() && word == self.null_word => false,
            Values::Bytes(_) => usize::from((word ^ self.inversion) as u8) <= PREFIX,
            Values::Other => false,
            _ => true,
        }
    }

    #[inline]
    fn fill_with(&self, entries: &mut [(u64, u32)], word: impl Fn(usize) -> u64) {
        entries.iter_mut().for_each(|entry| entry.0 = word(entry.1 as usize) ^ self.inversion);
        if let Some(nulls) = &self.nulls {
            entries
                .iter_mut()
                .filter(|entry| nulls.is_null(entry.1 as usize))
                .for_each(|entry| entry.0 = self.null_word);
        }
    }
}

fn buffer<T: ArrowNativeType>(array: &ArrayRef) -> ScalarBuffer<T> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}
