//! Ids of either type, UInt64 or Binary.

use std::hash::BuildHasher;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, UInt64Array};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::DataType;
use datafusion::common::{Result, internal_err, resources_datafusion_err};
use hashbrown::{DefaultHashBuilder, HashTable};

use crate::id::table_of;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Id<'a> {
    Row(u64),
    Key(&'a [u8]),
}

impl Id<'_> {
    pub fn table(self) -> u32 {
        match self {
            Self::Row(id) => table_of(id),
            Self::Key(bytes) => bytes.first_chunk().map_or(u32::MAX, |&table| u32::from_be_bytes(table)),
        }
    }
}

pub(super) enum IdColumn {
    Rows(UInt64Array),
    Keys(BinaryArray),
}

impl IdColumn {
    pub fn new(array: &ArrayRef) -> Result<Self> {
        match array.data_type() {
            DataType::UInt64 => Ok(Self::Rows(array.as_primitive().clone())),
            DataType::Binary => Ok(Self::Keys(array.as_binary().clone())),
            other => internal_err!("{other} is not a type of id"),
        }
    }

    #[inline]
    pub fn get(&self, row: usize) -> Option<Id<'_>> {
        match self {
            Self::Rows(ids) => ids.is_valid(row).then(|| self.value(row)),
            Self::Keys(ids) => ids.is_valid(row).then(|| self.value(row)),
        }
    }

    #[inline]
    pub fn value(&self, row: usize) -> Id<'_> {
        match self {
            Self::Rows(ids) => Id::Row(ids.value(row)),
            Self::Keys(ids) => Id::Key(ids.value(row)),
        }
    }
}

/// A growing list of ids of one type.
pub(super) struct IdList {
    /// The ids, or for keys where each ends in `key_bytes`.
    words: Vec<u64>,
    key_bytes: Option<Vec<u8>>,
}

impl IdList {
    pub fn new(of_keys: bool) -> Self {
        Self { words: Vec::new(), key_bytes: of_keys.then(Vec::new) }
    }

    pub fn push(&mut self, id: Id<'_>) {
        self.words.push(match id {
            Id::Row(id) => id,
            Id::Key(key) => {
                let bytes = self.key_bytes.get_or_insert_default();
                bytes.extend(key);
                bytes.len() as u64
            }
        });
    }

    pub fn get(&self, index: u32) -> Id<'_> {
        let word = self.words[index as usize];
        let Some(bytes) = &self.key_bytes else { return Id::Row(word) };
        let start = index.checked_sub(1).map_or(0, |before| self.words[before as usize]);
        Id::Key(&bytes[start as usize..word as usize])
    }

    pub fn bytes(&self) -> usize {
        self.key_bytes.as_ref().map_or(0, Vec::capacity) + self.words.capacity() * size_of::<u64>()
    }

    pub fn into_array(self) -> Result<ArrayRef> {
        let Some(bytes) = self.key_bytes else { return Ok(Arc::new(UInt64Array::from(self.words))) };
        i32::try_from(bytes.len())
            .map_err(|_| resources_datafusion_err!("the ids of one batch of paths exceed 2 GB"))?;
        let offsets = OffsetBuffer::new(std::iter::once(0).chain(self.words.iter().map(|&end| end as i32)).collect());
        Ok(Arc::new(BinaryArray::try_new(offsets, bytes.into(), None)?))
    }
}

/// Numbers ids in the order they are first seen.
pub(super) struct Numbering {
    ids: IdList,
    numbers: HashTable<u32>,
    hasher: DefaultHashBuilder,
}

impl Numbering {
    pub fn new(id_type: &DataType) -> Self {
        Self { ids: IdList::new(*id_type == DataType::Binary), numbers: HashTable::new(), hasher: Default::default() }
    }

    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    pub fn number(&mut self, id: Id<'_>) -> u32 {
        let Self { ids, numbers, hasher } = self;
        let next = numbers.len() as u32;
        let entry =
            numbers.entry(hasher.hash_one(id), |&known| ids.get(known) == id, |&known| hasher.hash_one(ids.get(known)));
        let number = *entry.or_insert(next).get();
        if number == next {
            ids.push(id);
        }
        number
    }

    /// A number for an id that need not be found again. A row id gets a new one each time, which saves hashing it.
    pub fn add(&mut self, id: Id<'_>) -> u32 {
        if let Id::Key(_) = id {
            return self.number(id);
        }
        self.ids.push(id);
        self.ids.words.len() as u32 - 1
    }

    /// Equal for two numbers exactly when their ids are.
    #[inline]
    pub fn identity(&self, number: u32) -> u64 {
        if self.ids.key_bytes.is_some() { number.into() } else { self.ids.words[number as usize] }
    }

    pub fn find(&self, id: Id<'_>) -> Option<u32> {
        self.numbers.find(self.hasher.hash_one(id), |&known| self.ids.get(known) == id).copied()
    }

    pub fn id(&self, number: u32) -> Id<'_> {
        self.ids.get(number)
    }

    /// An array of ids of this numbering's type.
    pub fn array<'a>(&self, ids: impl Iterator<Item = Id<'a>>) -> Result<ArrayRef> {
        let mut list = IdList::new(self.ids.key_bytes.is_some());
        ids.for_each(|id| list.push(id));
        list.into_array()
    }

    pub fn bytes(&self) -> usize {
        self.ids.bytes() + self.numbers.allocation_size()
    }
}
