//! From the numbers of a subgraph to the ids of a plan, and back.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, ListArray, StructArray, UInt32Array, UInt64Array, new_null_array,
};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{concat, take};
use arrow::datatypes::{DataType, Field, Fields};
use datafusion::common::{Result, plan_err};
use datafusion_csr_exec::element_id;

use super::Subgraph;
use crate::kernels::Path;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Id<'a> {
    Row(u64),
    Key(&'a [u8]),
}

/// A column of ids of either type.
#[derive(Clone, Copy)]
pub(super) enum Ids<'a> {
    Rows(&'a UInt64Array),
    Keys(&'a BinaryArray),
}

impl<'a> Ids<'a> {
    pub fn of(array: &'a dyn Array) -> Result<Self> {
        match array.data_type() {
            DataType::UInt64 => Ok(Self::Rows(array.as_primitive())),
            DataType::Binary => Ok(Self::Keys(array.as_binary())),
            other => plan_err!("ids must be UInt64 or Binary, not {other}"),
        }
    }

    #[inline]
    pub fn get(self, row: usize) -> Option<Id<'a>> {
        match self {
            Self::Rows(ids) => ids.is_valid(row).then(|| Id::Row(ids.value(row))),
            Self::Keys(ids) => ids.is_valid(row).then(|| Id::Key(ids.value(row))),
        }
    }
}

pub(super) enum NodeIds {
    /// All rows of some tables, in the order of the tables' numbers.
    Tables(Vec<NodeTable>),
    /// Ascending.
    Listed(ArrayRef),
}

#[derive(Clone, Copy)]
pub(super) struct NodeTable {
    pub number: u32,
    /// The node in its first row.
    pub first: u32,
    pub rows: u32,
}

pub(super) enum RelationshipIds {
    /// The number of a table in the index.
    Table(u32),
    Listed(ArrayRef),
    /// Only where no path is read.
    Unknown,
}

impl NodeIds {
    pub fn len(&self) -> usize {
        match self {
            Self::Tables(tables) => tables.iter().map(|table| table.rows as usize).sum(),
            Self::Listed(ids) => ids.len(),
        }
    }

    pub fn numbers(&self, ids: &dyn Array) -> Result<UInt32Array> {
        let (rows, ids) = (0..ids.len(), Ids::of(ids)?);
        Ok(match self {
            Self::Tables(tables) => {
                let number = |row| {
                    let Id::Row(id) = ids.get(row)? else { return None };
                    let table = tables[tables.binary_search_by_key(&(id >> 32), |table| table.number.into()).ok()?];
                    ((id as u32) < table.rows).then(|| table.first + id as u32)
                };
                rows.map(number).collect()
            }
            Self::Listed(own) => {
                let (count, own) = (own.len(), Ids::of(own)?);
                let number = |row| {
                    let (id, mut low, mut high) = (Some(ids.get(row)?), 0, count);
                    while low < high {
                        let middle = usize::midpoint(low, high);
                        if own.get(middle) < id { low = middle + 1 } else { high = middle }
                    }
                    (low < count && own.get(low) == id).then_some(low as u32)
                };
                rows.map(number).collect()
            }
        })
    }

    /// All `numbers` are nodes, or null.
    pub fn ids(&self, numbers: &UInt32Array) -> Result<ArrayRef> {
        let id = |table: &NodeTable, node: u32| element_id(table.number, node - table.first);
        let ids: UInt64Array = match self {
            Self::Listed(ids) => return Ok(take(ids, numbers, None)?),
            Self::Tables(tables) => match tables.as_slice() {
                [] => UInt64Array::new_null(numbers.len()),
                [table] => numbers.unary(|node| id(table, node)),
                _ => numbers.unary(|node| id(&tables[tables.partition_point(|table| table.first <= node) - 1], node)),
            },
        };
        Ok(Arc::new(ids))
    }
}

pub(crate) fn path_fields(id: &DataType) -> Fields {
    ["nodes", "relationships"].map(|name| Field::new(name, DataType::new_list(id.clone(), true), true)).to_vec().into()
}

impl Subgraph {
    /// The ids of the nodes that a procedure gave. `None` if one is no node.
    pub(crate) fn node_ids(&self, numbers: &UInt32Array) -> Result<Option<ArrayRef>> {
        let are_nodes = arrow::compute::max(numbers).is_none_or(|last| (last as usize) < self.node_count());
        are_nodes.then(|| self.0.nodes.ids(numbers)).transpose()
    }

    /// An array of one path.
    pub(crate) fn path(&self, path: &Path) -> Result<ArrayRef> {
        let nodes = self.0.nodes.ids(&path.nodes.clone().into())?;
        let mut runs = vec![nodes.slice(0, 0)];
        for run in path.relationships.chunk_by(|a, b| a.0 == b.0) {
            let (table, rows) = (&self.0.common.tables[run[0].0 as usize], run.iter().map(|&(_, row)| row));
            runs.push(match &table.ids {
                RelationshipIds::Table(number) => {
                    Arc::new(UInt64Array::from_iter_values(rows.map(|row| element_id(*number, row))))
                }
                RelationshipIds::Listed(ids) => take(ids, &UInt32Array::from_iter_values(rows), None)?,
                RelationshipIds::Unknown => new_null_array(nodes.data_type(), run.len()),
            });
        }
        let relationships = concat(&runs.iter().map(AsRef::as_ref).collect::<Vec<_>>())?;
        let item = Arc::new(Field::new_list_field(nodes.data_type().clone(), true));
        let list = |ids: ArrayRef| -> ArrayRef {
            Arc::new(ListArray::new(Arc::clone(&item), OffsetBuffer::from_lengths([ids.len()]), ids, None))
        };
        let fields = path_fields(item.data_type());
        Ok(Arc::new(StructArray::try_new(fields, vec![list(nodes), list(relationships)], None)?))
    }
}
