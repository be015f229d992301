//! Columns over a relationship table's rows that come from its lists: the ids of the ends, and the ranks of parallels.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanBufferBuilder, UInt64Array};
use arrow::datatypes::DataType;
use async_trait::async_trait;
use datafusion::common::Result;
use datafusion::execution::memory_pool::MemoryReservation;

use super::Lists;
use crate::element_id;
use crate::id::NO_ROW;
use crate::store::column::Derivation;
use crate::store::lazy::compute;
use crate::store::stored::{Content, Piece};
use crate::store::{Csr, StoredColumn};

#[derive(Clone, Copy)]
pub(super) enum Fact {
    Source,
    Target,
    Rank,
}

struct EndColumn {
    lists: Arc<Lists>,
    fact: Fact,
}

impl Lists {
    /// UInt64, and null for a row that is in no list.
    pub(super) fn column(self: &Arc<Self>, name: &str, fact: Fact) -> Arc<StoredColumn> {
        let (name, column) = (format!("{}.<{name}>", self.origin().name), EndColumn { lists: Arc::clone(self), fact });
        StoredColumn::derived(name, DataType::UInt64, Arc::clone(self.origin()), Arc::new(column))
    }
}

#[async_trait]
impl Derivation for EndColumn {
    async fn all(&self) -> Result<(Vec<ArrayRef>, MemoryReservation)> {
        let (built, fact) = (self.lists.built().await?, self.fact);
        let rows = built.table_rows;
        let reservation = self.lists.origin().reserve("a column", rows * size_of::<u64>())?;
        compute(move || {
            let (mut values, mut valid) = (vec![0; rows], BooleanBufferBuilder::new(rows));
            valid.append_n(rows, false);
            fact.of_each_row(&built.directions, |row, value| {
                values[row as usize] = value;
                valid.set_bit(row as usize, true);
            });
            let values = UInt64Array::new(values.into(), Some(valid.finish().into()));
            Ok((vec![Arc::new(values) as ArrayRef], reservation))
        })
        .await
    }

    fn rows_to_take_from(&self) -> Option<usize> {
        let piece = self.lists.piece().filter(|piece| piece.damage().is_none())?;
        let Content::Adjacency(layout) = &piece.footer.content else { return None };
        layout.ends.map(|_| layout.rows)
    }

    async fn take(&self, rows: &[u32]) -> Result<Option<ArrayRef>> {
        let Some(piece) = self.lists.piece().cloned() else { return Ok(None) };
        let (built, fact, rows) = (self.lists.built().await?, self.fact, rows.to_vec());
        compute(move || Ok(fact.of_rows(&rows, &piece, &built.directions))).await
    }
}

impl Fact {
    fn of_each_row(self, [forward, backward]: &[Arc<Csr>; 2], mut set: impl FnMut(u32, u64)) {
        let lists = if matches!(self, Self::Source) { backward } else { forward };
        let (mut latest, mut rank) = (None, 0);
        lists.edges().for_each(|edge| {
            let ends = (edge.node, edge.neighbour);
            rank = if latest.replace(ends) == Some(ends) { rank + 1 } else { 1 };
            let neighbour = element_id(lists.neighbour_table(), edge.neighbour);
            set(edge.relationship, if matches!(self, Self::Rank) { rank } else { neighbour });
        });
    }

    /// `None` if the piece is damaged.
    fn of_rows(self, rows: &[u32], piece: &Piece, [forward, backward]: &[Arc<Csr>; 2]) -> Option<ArrayRef> {
        let Content::Adjacency(layout) = &piece.footer.content else { return None };
        let [sources, targets] = layout.ends?;
        let (sources, targets) = (piece.words(sources)?, piece.words(targets)?);
        let value = |&row: &u32| {
            let (source, target) = (sources[row as usize], targets[row as usize]);
            (source != NO_ROW && target != NO_ROW).then(|| match self {
                Self::Source => element_id(backward.neighbour_table(), source),
                Self::Target => element_id(forward.neighbour_table(), target),
                Self::Rank => {
                    let parallels = &forward.relationships()[forward.between(source, target)];
                    parallels.partition_point(|&other| other <= row) as u64
                }
            })
        };
        Some(Arc::new(rows.iter().map(value).collect::<UInt64Array>()))
    }
}
