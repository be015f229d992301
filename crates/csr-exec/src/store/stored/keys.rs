//! Writes a key index front to back. A key's first slot ascends with its hash, so the keys are sorted by that.

use std::path::Path;

use datafusion::common::Result;

use super::external_sort::ExternalSort;
use super::format::{Content, KeysLayout};
use super::piece_writer::{PieceWriter, Words};
use crate::NodeIndex;
use crate::id::NO_ROW;
use crate::store::key_layout::KeyLayout;
use crate::store::{ColumnData, Keys};

pub(super) fn write(nodes: &NodeIndex, keys: &ColumnData, piece: &mut PieceWriter, folder: &Path) -> Result<Content> {
    let (layout, slot_count) = KeyLayout::choose(keys)?;
    let mut sort = ExternalSort::new(keys.len(), &nodes.key().origin, folder)?;
    for chunk in keys.chunks() {
        let chunk = Keys::of(chunk)?;
        for at in 0..chunk.len() {
            let row = sort.count() as u32;
            let rank = layout.rank(chunk.get(at).ok_or_else(|| nodes.key().null_key(row))?);
            sort.push([(rank >> 32) as u32, rank as u32, row])?;
        }
    }

    let mut slots = Words::new(piece, 0);
    // The rows of the latest rank. Only they can have the same key as the next.
    let (mut latest, mut rows) = (0, Vec::<u32>::new());
    sort.for_each(|[high, low, row]| {
        let rank = u64::from(high) << 32 | u64::from(low);
        if std::mem::replace(&mut latest, rank) != rank {
            rows.clear();
        }
        for &earlier in &rows {
            if keys.value(earlier as usize)? == keys.value(row as usize)? {
                return nodes.key().duplicate_key(keys, earlier, row);
            }
        }
        rows.push(row);
        let (home, tag) = layout.place(rank);
        slots.fill_to(piece, home, NO_ROW)?;
        Ok(slots.push(piece, tag | row)?)
    })?;
    // Keys that overflow the last slot follow it and do not wrap around, so an empty slot must end their search.
    slots.fill_to(piece, slot_count.max(slots.count()) + 1, NO_ROW)?;
    let (dense_from, seed) = (layout.dense_from, layout.seed);
    Ok(Content::Keys(KeysLayout { rows: keys.len(), dense_from, seed, slots: slots.finish(piece)? }))
}
