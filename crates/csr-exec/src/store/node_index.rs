//! A node table and its key.

use std::fmt;
use std::sync::{Arc, OnceLock};

use datafusion::common::{Result, ScalarValue, internal_datafusion_err};
use datafusion::logical_expr::Expr;
use datafusion_cypher_exec::operator::Loading;
use futures::future::try_join_all;

use super::key_layout::KeyLayout;
use super::key_map::KeyMap;
use super::keys::Keys;
use super::lazy::compute;
use super::parts::Kept;
use super::stored::{Content, Piece, PieceId};
use super::{Cached, ColumnData, Pin, StoredColumn, StoredTable, check_comparable};
use crate::id::NO_ROW;

/// Finds the rows of a node table by key. It is built on first use.
pub struct NodeIndex {
    number: u32,
    key: Arc<StoredColumn>,
    map: Cached<KeyMap>,
    piece: OnceLock<Option<Arc<Piece>>>,
    /// Known once the keys have proved unique.
    count: OnceLock<usize>,
}

impl NodeIndex {
    /// An index for the node table with this number. `key` is an expression over its unqualified columns.
    pub fn new(number: u32, table: Arc<StoredTable>, key: Expr) -> Result<Self> {
        let key = table.column(key)?;
        check_comparable(key.name(), key.data_type(), key.name(), key.data_type())?;
        Ok(Self { number, map: key.origin.cached(), key, piece: OnceLock::new(), count: OnceLock::new() })
    }

    /// The table's number, which is the upper half of its nodes' ids.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// The key of each node.
    pub fn key(&self) -> &Arc<StoredColumn> {
        &self.key
    }

    /// Builds the index now, unless that was done. A null or duplicate key is an error.
    pub async fn warm(&self) -> Result<()> {
        self.map().await.map(drop)
    }

    /// Builds the index now if an earlier version of the same table has one, or shares that if the keys are the same.
    /// The table should [inherit](StoredTable::inherit) first.
    pub async fn inherit(&self, earlier: &Self) -> Result<()> {
        let is_mapped =
            |index: &Self| index.piece().is_some() || index.key.pin().get().is_some_and(|keys| keys.is_mapped());
        match (earlier.map.get().filter(|_| !is_mapped(earlier) && !is_mapped(self)), self.key.kept_from(&earlier.key))
        {
            (Some(map), Some(kept)) if kept.is_unchanged() => self.map.set(map),
            (Some(_), Some(_)) => self.warm().await?,
            _ => {}
        }
        Ok(())
    }

    /// The row that each node of `earlier` has here, or `NO_ROW`. `None` if they all are where they were.
    pub(super) async fn moves_from(&self, earlier: &Self) -> Result<Option<Vec<u32>>> {
        let kept = self.key.kept_from(&earlier.key);
        if kept.as_ref().is_some_and(Kept::is_only_appended) {
            return Ok(None);
        }
        let (old, new) = (earlier.map().await?, self.map().await?);
        compute(move || {
            let mut rows = kept.map_or_else(|| vec![NO_ROW; old.len()], |kept| kept.new_row_of_each());
            // An update or a compaction writes a node anew, under the same key.
            for (row, moved) in (0..).zip(&mut rows).filter(|(_, moved)| **moved == NO_ROW) {
                *moved = old.key(row).and_then(|key| new.find(key)).unwrap_or(NO_ROW);
            }
            Ok((0..).zip(&rows).any(|(row, &moved)| row != moved).then_some(rows))
        })
        .await
    }

    pub(super) async fn map(&self) -> Result<Arc<KeyMap>> {
        let (key, piece) = (Arc::clone(&self.key), self.piece().cloned());
        let build = async move {
            let values = key.values().await?;
            compute(move || {
                if let Some(map) = piece.and_then(|piece| mapped(&piece, &key, &values)) {
                    return map.map(Arc::new);
                }
                let map = KeyMap::new(&values, &key.origin, |row, later| key.duplicate_key(&values, row, later))?;
                match map.first_null() {
                    Some(row) => Err(key.null_key(row)),
                    None => Ok(Arc::new(map)),
                }
            })
            .await
        };
        self.map.load(build).await
    }

    fn piece(&self) -> Option<&Arc<Piece>> {
        let reader = self.key.reader.as_ref()?;
        self.piece.get_or_init(|| PieceId::find(|| PieceId::of_keys(reader), reader)).as_ref()
    }

    /// The number of nodes. A stored index tells it without being read.
    pub(super) async fn count(&self) -> Result<usize> {
        let count = match (self.count.get(), self.piece().map(|piece| &piece.footer.content)) {
            (Some(&count), _) => count,
            (_, Some(Content::Keys(layout))) => layout.rows,
            _ => self.map().await?.len(),
        };
        Ok(*self.count.get_or_init(|| count))
    }

    /// Counts several in parallel, or gives `None` if all are counted.
    pub(crate) fn prepare_counts(all: &[Arc<Self>]) -> Option<Loading> {
        let missing: Vec<_> = all.iter().filter(|index| index.count.get().is_none()).cloned().collect();
        if missing.is_empty() {
            return None;
        }
        Some(Box::pin(async move { try_join_all(missing.iter().map(|index| index.count())).await.map(drop) }))
    }

    /// Up to `most` of the rows that have `value` in one of this table's columns, as far as they are found at once in
    /// what is loaded. It serves estimates.
    pub fn sample(&self, column: &Arc<StoredColumn>, value: &ScalarValue, most: usize) -> Result<Vec<u32>> {
        /// A column without an index is searched this far.
        const SCANNED_ROWS: usize = 1 << 17;
        let keys = Keys::of(&value.to_array()?)?;
        let Some(key) = keys.get(0).filter(|_| value.data_type() == *column.data_type()) else { return Ok(Vec::new()) };
        if Arc::ptr_eq(column, self.key()) {
            return Ok(Vec::from_iter(self.map.get().and_then(|map| map.find(key))));
        }
        if let Some(index) = column.pin_index().get() {
            let found = |row: u32| (row != NO_ROW).then_some(row);
            return Ok(std::iter::successors(found(index.first(key)), |&row| found(index.next(row)))
                .take(most)
                .collect());
        }
        let (mut rows, mut start) = (Vec::new(), 0);
        let data = column.pin();
        for slice in data.get().iter().flat_map(|data| data.slices(0..data.len().min(SCANNED_ROWS))) {
            let values = Keys::of(&slice)?;
            let places = std::iter::successors(values.position(key, 0), |&at| values.position(key, at + 1));
            rows.extend(places.take(most - rows.len()).map(|at| (start + at) as u32));
            start += slice.len();
        }
        Ok(rows)
    }

    pub(crate) fn name(&self) -> &str {
        &self.key.origin.name
    }

    /// The number of nodes, after [`prepare_counts`](Self::prepare_counts).
    pub(crate) fn counted(&self) -> Result<usize> {
        self.count.get().copied().ok_or_else(|| internal_datafusion_err!("nodes were listed before they were counted"))
    }

    pub(crate) fn pin(&self) -> Pin<KeyMap> {
        self.map.pin()
    }
}

/// `None` if the piece is damaged.
fn mapped(piece: &Piece, key: &StoredColumn, values: &Arc<ColumnData>) -> Option<Result<KeyMap>> {
    let Content::Keys(stored) = &piece.footer.content else { return None };
    let layout = KeyLayout::new(stored.rows, stored.dense_from, stored.seed);
    Some(KeyMap::with_slots(values, &key.origin, layout, piece.words(stored.slots)?))
}

impl fmt::Debug for NodeIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("NodeIndex").field(&self.name()).finish()
    }
}
