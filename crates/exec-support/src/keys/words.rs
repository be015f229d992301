//! Key columns as 64-bit words that are equal where the keys are.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::{DataType, Field, Int32Type, Schema};
use datafusion::common::{Result, plan_err};
use datafusion::physical_plan::aggregates::group_values::{GroupValues, new_group_values};
use datafusion::physical_plan::aggregates::order::GroupOrdering;

use super::strings::StringNumbers;

/// One word tells which keys of a row are null.
pub(crate) const MOST_KEYS: usize = u64::BITS as usize;

/// A word for each row of a batch.
pub(super) enum Words {
    Each(ScalarBuffer<u64>),
    Same(u64),
}

impl Words {
    #[inline]
    pub fn get(&self, row: usize) -> u64 {
        match self {
            Self::Each(words) => words[row],
            Self::Same(word) => *word,
        }
    }

    pub fn values(&self) -> Option<&[u64]> {
        if let Self::Each(words) = self { Some(words) } else { None }
    }
}

/// Gives a column of words for each key, then one for their nulls.
pub(super) struct Encoder(Vec<Key>);

struct Key {
    data_type: DataType,
    strings: StringNumbers,
    /// Numbers the other values that do not fit a word.
    dictionary: Option<Box<dyn GroupValues>>,
    /// The values of the last Arrow dictionary, with their numbers. Many batches share them, and they may be huge.
    shared: Option<(ArrayRef, Vec<usize>)>,
    /// The word of a null: one that a value has too, so that nulls make no further bits vary.
    filler: Option<u64>,
}

impl Encoder {
    pub fn new<'a>(types: impl IntoIterator<Item = &'a DataType>) -> Result<Self> {
        let keys = types.into_iter().map(Key::new).collect::<Result<Vec<_>>>()?;
        if keys.len() > MOST_KEYS {
            return plan_err!("a key cannot have more than {MOST_KEYS} columns");
        }
        Ok(Self(keys))
    }

    pub fn width(&self) -> usize {
        self.0.len() + 1
    }

    pub fn encode(&mut self, columns: &[ArrayRef]) -> Result<Vec<Words>> {
        let (mut all, mut null_flags) = (Vec::with_capacity(self.width()), Vec::new());
        for (position, (key, column)) in self.0.iter_mut().zip(columns).enumerate() {
            let mut words = key.words(column)?;
            if let Some(nulls) = column.logical_nulls().filter(|nulls| nulls.null_count() > 0) {
                let filler =
                    *key.filler.get_or_insert_with(|| nulls.valid_indices().next().map_or(0, |row| words[row]));
                let mut filled = words.to_vec();
                null_flags.resize(filled.len(), 0);
                for row in (!nulls.inner()).set_indices() {
                    filled[row] = filler;
                    null_flags[row] |= 1 << position;
                }
                words = filled.into();
            }
            all.push(Words::Each(words));
        }
        all.push(if null_flags.is_empty() { Words::Same(0) } else { Words::Each(null_flags.into()) });
        Ok(all)
    }

    pub fn clear(&mut self) -> Result<()> {
        self.0.iter_mut().try_for_each(|key| Key::new(&key.data_type).map(|new| *key = new))
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(|key| key.strings.bytes() + key.dictionary.as_ref().map_or(0, |values| values.size())).sum()
    }
}

impl Key {
    fn new(data_type: &DataType) -> Result<Self> {
        let values = match data_type {
            DataType::Boolean | DataType::Null | DataType::Utf8 => None,
            _ if matches!(data_type.primitive_width(), Some(4 | 8)) => None,
            DataType::Dictionary(keys, values) if **keys == DataType::Int32 => Some(values.as_ref()),
            other => Some(other),
        };
        let numbering = |values: &DataType| {
            new_group_values(Arc::new(Schema::new(vec![Field::new("key", values.clone(), true)])), &GroupOrdering::None)
        };
        Ok(Self {
            data_type: data_type.clone(),
            strings: StringNumbers::default(),
            dictionary: values.map(numbering).transpose()?,
            shared: None,
            filler: None,
        })
    }

    fn words(&mut self, column: &ArrayRef) -> Result<ScalarBuffer<u64>> {
        if let Some(strings) = column.as_string_opt() {
            return Ok(self.strings.of(strings).into());
        }
        let Some(dictionary) = &mut self.dictionary else { return Ok(bits_of(column)) };
        let mut numbers = Vec::new();
        let Some(shared) = column.as_dictionary_opt::<Int32Type>() else {
            dictionary.intern(std::slice::from_ref(column), &mut numbers)?;
            return Ok(numbers.into_iter().map(|number| number as u64).collect());
        };
        let is_known = |(values, _): &mut (ArrayRef, _)| values.to_data().ptr_eq(&shared.values().to_data());
        match self.shared.take_if(is_known) {
            Some((_, known)) => numbers = known,
            None => dictionary.intern(std::slice::from_ref(shared.values()), &mut numbers)?,
        }
        // The key of a null may be anything.
        let words =
            shared.keys().values().iter().map(|&key| numbers.get(key as usize).map_or(0, |&number| number as u64));
        let words = words.collect();
        self.shared = Some((Arc::clone(shared.values()), numbers));
        Ok(words)
    }
}

/// For booleans, and values of four or eight bytes.
pub(crate) fn bits_of(column: &ArrayRef) -> ScalarBuffer<u64> {
    if let Some(truths) = column.as_boolean_opt() {
        return truths.values().iter().map(u64::from).collect();
    }
    let data = column.to_data();
    match column.data_type().primitive_width() {
        Some(8) => ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len()),
        Some(_) => data.buffer::<u32>(0)[..data.len()].iter().map(|&bits| u64::from(bits)).collect(),
        None => vec![0; data.len()].into(),
    }
}
