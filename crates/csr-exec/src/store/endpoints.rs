//! From the keys at one end of each relationship to the rows of their nodes.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrow::buffer::BooleanBuffer;
use arrow::util::display::array_value_to_string;
use datafusion::common::Result;
use datafusion::logical_expr::Expr;

use super::lazy::compute;
use super::reader::ExprReader;
use super::{Keys, NodeIndex, StoredTable, check_comparable};
use crate::id::NO_ROW;

/// The relationships that an [`Adjacency`](super::Adjacency) leaves out because an end has no node.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dangling {
    /// Those without a source node.
    pub source: DanglingEnds,
    /// Those without a target node.
    pub target: DanglingEnds,
}

/// The faults in one endpoint column.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DanglingEnds {
    /// The number of null endpoints.
    pub null: usize,
    /// The number of endpoints that are no node's key.
    pub unknown: usize,
    /// The first few distinct unknown endpoints, as text.
    pub samples: Vec<String>,
}

const SAMPLES: usize = 5;
/// Samples are sought only among this many unknown endpoints, since each is formatted.
const SAMPLED_ROWS: usize = 1000;

/// One endpoint column and the node table it refers to.
#[derive(Clone)]
pub(super) struct Endpoints {
    pub nodes: Arc<NodeIndex>,
    pub keys: ExprReader,
}

impl Endpoints {
    pub fn new(table: &StoredTable, (nodes, keys): (Arc<NodeIndex>, Expr)) -> Result<Self> {
        let keys = table.reader(keys)?;
        check_comparable(nodes.key().name(), nodes.key().data_type(), &keys.name, &keys.data_type)?;
        Ok(Self { nodes, keys })
    }

    /// The node's row for each relationship. It is `NO_ROW` if there is none, or the relationship is not `selected`.
    pub async fn resolve(
        &self,
        chunks: Vec<ArrayRef>,
        selected: Option<BooleanBuffer>,
    ) -> Result<(Vec<u32>, DanglingEnds)> {
        let (map, key_type) = (self.nodes.map().await?, self.nodes.key().data_type().clone());
        compute(move || {
            let mut rows = Vec::with_capacity(chunks.iter().map(|chunk| chunk.len()).sum());
            let mut faults = DanglingEnds::default();
            for chunk in chunks {
                let start = rows.len();
                map.find_all(&Keys::like(&chunk, &key_type)?, &mut rows);
                let selected = selected.as_ref().map(|selected| selected.slice(start, chunk.len()));
                faults.add(&chunk, &rows[start..], selected.as_ref())?;
                if let Some(selected) = selected {
                    (!&selected).set_indices().for_each(|at| rows[start + at] = NO_ROW);
                }
            }
            Ok((rows, faults))
        })
        .await
    }
}

impl DanglingEnds {
    /// Adds the faults of later rows.
    pub(super) fn merge(&mut self, later: Self) {
        (self.null, self.unknown) = (self.null + later.null, self.unknown + later.unknown);
        for sample in later.samples {
            if self.samples.len() < SAMPLES && !self.samples.contains(&sample) {
                self.samples.push(sample);
            }
        }
    }

    fn add(&mut self, keys: &ArrayRef, rows: &[u32], selected: Option<&BooleanBuffer>) -> Result<()> {
        if !rows.contains(&NO_ROW) {
            return Ok(());
        }
        let nulls = keys.logical_nulls();
        for at in (0..rows.len()).filter(|&at| rows[at] == NO_ROW && selected.is_none_or(|selected| selected.value(at)))
        {
            if nulls.as_ref().is_some_and(|nulls| nulls.is_null(at)) {
                self.null += 1;
                continue;
            }
            self.unknown += 1;
            if self.samples.len() < SAMPLES && self.unknown <= SAMPLED_ROWS {
                let sample = array_value_to_string(keys, at)?;
                if !self.samples.contains(&sample) {
                    self.samples.push(sample);
                }
            }
        }
        Ok(())
    }
}
