//! From the keys at the ends of relationships to their lists.

use std::num::NonZero;
use std::sync::{Arc, LazyLock};

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, BooleanBufferBuilder};
use arrow::buffer::BooleanBuffer;
use arrow::compute::filter;
use datafusion::common::Result;
use datafusion::execution::memory_pool::MemoryReservation;
use futures::try_join;
use tokio::sync::Semaphore;

use super::Lists;
use crate::id::NO_ROW;
use crate::store::column_data::memory_size;
use crate::store::counting_sort::{self, Nodes};
use crate::store::lazy::compute;
use crate::store::stored::{Content, Piece, mapped_lists};
use crate::store::{Csr, Dangling};

/// More builds at once than there are cores would raise peak memory and gain nothing.
pub(super) static BUILDS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(std::thread::available_parallelism().map_or(1, NonZero::get).max(2)));

pub(super) struct Built {
    /// Forward, then backward.
    pub directions: [Arc<Csr>; 2],
    pub table_rows: usize,
    pub has_loops: bool,
    pub left_out: LeftOut,
}

/// The relationships that lack a node at an end. Their keys are kept, since a later version may have that node.
pub(super) struct LeftOut {
    pub rows: Vec<u32>,
    pub keys: Keys,
    pub dangling: Dangling,
    /// Mapped lists have none, and neither rows nor keys.
    pub reservation: Option<MemoryReservation>,
}

/// The keys of sources, then of targets.
pub(super) type Keys = [Vec<ArrayRef>; 2];

/// The rows of sources, then of targets. `NO_ROW` at either end leaves a relationship out.
pub(super) type Ends = [Vec<u32>; 2];

impl Lists {
    pub(super) async fn build(self: Arc<Self>) -> Result<Arc<Built>> {
        if let Some(piece) = self.piece().cloned() {
            let lists = Arc::clone(&self);
            if let Some(built) = compute(move || Ok(lists.mapped(&piece))).await? {
                return Ok(Arc::new(built));
            }
        }
        let nodes = self.nodes().await?;
        let _permit = BUILDS.acquire().await;
        let selected = match &self.from.only_rows {
            Some(filter) => Some(true_rows(&filter.read().await?.0)),
            None => None,
        };
        let keys = try_join!(self.from.source.keys.read(), self.from.target.keys.read())?;
        // Their reservations end here, since `resolve` reserves the keys again.
        let keys = <[_; 2]>::from(keys).map(|(chunks, _)| chunks);
        let (ends, left_out) = self.resolve(keys, selected).await?;
        compute(move || self.sort(nodes, ends, left_out)).await
    }

    /// `None` if the piece is damaged.
    fn mapped(&self, piece: &Piece) -> Option<Built> {
        let Content::Adjacency(layout) = &piece.footer.content else { return None };
        let (directions, dangling) =
            (mapped_lists(piece, &layout.directions, self.number, &self.from)?, layout.dangling());
        let left_out = LeftOut { rows: Vec::new(), keys: Keys::default(), dangling, reservation: None };
        Some(Built { directions, table_rows: layout.rows, has_loops: layout.without_loops.is_some(), left_out })
    }

    /// The source table, then the target table.
    pub(super) async fn nodes(&self) -> Result<[Nodes; 2]> {
        let (source, target) = (&self.from.source.nodes, &self.from.target.nodes);
        let (sources, targets) = try_join!(source.count(), target.count())?;
        Ok([(source, sources), (target, targets)].map(|(nodes, count)| Nodes { table: nodes.number(), count }))
    }

    /// The rows of what is left out are positions among `keys`.
    pub(super) async fn resolve(&self, keys: Keys, selected: Option<BooleanBuffer>) -> Result<(Ends, LeftOut)> {
        let count: usize = keys[0].iter().map(|chunk| chunk.len()).sum();
        let reservation = self.origin().reserve("the endpoints", size(&keys)? + 2 * count * size_of::<u32>())?;
        let ((sources, source), (targets, target)) = try_join!(
            self.from.source.resolve(keys[0].clone(), selected.clone()),
            self.from.target.resolve(keys[1].clone(), selected.clone())
        )?;
        let dangling = Dangling { source, target };
        compute(move || {
            let (mut rows, mut kept_keys) = (Vec::new(), Keys::default());
            if dangling != Dangling::default() {
                let lacks_end = BooleanBuffer::collect_bool(count, |at| sources[at] == NO_ROW || targets[at] == NO_ROW);
                let is_left_out = selected.map_or(lacks_end.clone(), |selected| &selected & &lacks_end);
                (rows, kept_keys) = (is_left_out.set_indices_u32().collect(), only(&keys, &is_left_out)?);
            }
            reservation.try_resize(size(&kept_keys)? + rows.len() * size_of::<u32>())?;
            Ok(([sources, targets], LeftOut { rows, keys: kept_keys, dangling, reservation: Some(reservation) }))
        })
        .await
    }

    pub(super) fn sort(&self, nodes: [Nodes; 2], [sources, targets]: Ends, left_out: LeftOut) -> Result<Arc<Built>> {
        let table_rows = sources.len();
        let is_loop = |(&source, &target): (&u32, &u32)| source == target && source != NO_ROW;
        let has_loops = nodes[0].table == nodes[1].table && sources.iter().zip(&targets).any(is_loop);
        let directions =
            counting_sort::both_directions(self.number, (nodes[0], sources), (nodes[1], targets), self.origin())?;
        Ok(Arc::new(Built { directions: directions.map(Arc::new), table_rows, has_loops, left_out }))
    }
}

fn size(keys: &Keys) -> Result<usize> {
    Ok(memory_size(&keys[0])? + memory_size(&keys[1])?)
}

pub(super) fn only(keys: &Keys, wanted: &BooleanBuffer) -> Result<Keys> {
    let mut kept = Keys::default();
    for (chunks, kept) in keys.iter().zip(&mut kept) {
        let mut start = 0;
        for chunk in chunks {
            kept.push(filter(chunk, &BooleanArray::from(wanted.slice(start, chunk.len())))?);
            start += chunk.len();
        }
        kept.retain(|chunk| !chunk.is_empty());
    }
    Ok(kept)
}

pub(in crate::store) fn true_rows(chunks: &[ArrayRef]) -> BooleanBuffer {
    let mut selected = BooleanBufferBuilder::new(0);
    for chunk in chunks.iter().map(AsArray::as_boolean) {
        match chunk.nulls() {
            Some(nulls) => selected.append_buffer(&(chunk.values() & nulls.inner())),
            None => selected.append_buffer(chunk.values()),
        }
    }
    selected.finish()
}
