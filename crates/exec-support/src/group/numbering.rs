//! Gives each row the number of its group.

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::DataType;
use datafusion::common::Result;

use super::locality::Locality;
use super::operator::{Grouping, Phase};
use crate::keys::{KeyTable, bits_of};

/// Groups are numbered from 0, in the order of their first rows.
pub(super) enum Numbering {
    Table(Box<KeyTable>),
    /// One of the keys is unique, so each row is a group.
    Rows(usize),
    /// The only key is an id whose rows come together, so a group starts wherever it changes.
    Runs {
        groups: usize,
        last: Option<u64>,
    },
}

impl Numbering {
    pub fn new(grouping: &Grouping) -> Result<Self> {
        let types = Vec::from_iter(grouping.state_schema.fields()[..grouping.keys].iter().map(|key| key.data_type()));
        Ok(match (grouping.phase, &types[..]) {
            (Phase::Whole { local_key: Some((Locality::Unique, _)) }, _) => Self::Rows(0),
            (Phase::Whole { local_key: Some((Locality::Clustered, _)) }, [DataType::UInt32 | DataType::UInt64]) => {
                Self::Runs { groups: 0, last: None }
            }
            _ => Self::Table(Box::new(KeyTable::new(types)?)),
        })
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Table(table) => table.len(),
            Self::Rows(groups) | Self::Runs { groups, .. } => *groups,
        }
    }

    pub fn bytes(&self) -> usize {
        if let Self::Table(table) = self { table.bytes() } else { 0 }
    }

    /// Sets `numbers` to the number of each row's group, and returns the rows whose groups are new.
    pub fn insert(&mut self, keys: &[ArrayRef], numbers: &mut Vec<usize>) -> Result<Vec<u32>> {
        let rows = keys[0].len();
        match self {
            Self::Table(table) => table.insert(keys, rows, numbers),
            Self::Rows(groups) => {
                numbers.clear();
                numbers.extend(*groups..*groups + rows);
                *groups += rows;
                Ok((0..rows as u32).collect())
            }
            Self::Runs { groups, last } => {
                let (ids, nulls) = (bits_of(&keys[0]), keys[0].nulls());
                let (mut starts, mut count) = (vec![0; rows], 0);
                numbers.resize(rows, 0);
                for (row, (number, &id)) in numbers.iter_mut().zip(ids.iter()).enumerate() {
                    let id = nulls.is_none_or(|nulls| nulls.is_valid(row)).then_some(id);
                    starts[count] = row as u32;
                    count += usize::from((std::mem::replace(last, id) != id) | (*groups + count == 0));
                    *number = *groups + count - 1;
                }
                *groups += count;
                starts.truncate(count);
                Ok(starts)
            }
        }
    }

    /// Forgets the groups.
    pub fn clear(&mut self) -> Result<()> {
        match self {
            Self::Table(table) => table.clear()?,
            Self::Rows(groups) | Self::Runs { groups, .. } => *groups = 0,
        }
        Ok(())
    }
}
