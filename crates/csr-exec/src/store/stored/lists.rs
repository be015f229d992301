//! An adjacency: both directions' lists, written from sorted relationships and mapped as they lie.

use std::path::Path;
use std::sync::Arc;

use arrow::array::BooleanBufferBuilder;
use datafusion::common::Result;
use tokio::runtime::Handle;

use super::Piece;
use super::external_sort::{ExternalSort, Record};
use super::format::{AdjacencyLayout, Content, DanglingLayout, ListsLayout};
use super::piece_writer::{PieceWriter, Words};
use super::writer::window_bytes;
use crate::id::NO_ROW;
use crate::store::adjacency::true_rows;
use crate::store::counting_sort::needs_no_offsets;
use crate::store::csr::CsrArrays;
use crate::store::endpoints::Endpoints;
use crate::store::reader::{ExprReader, Windows};
use crate::store::table::Origin;
use crate::store::{Csr, Dangling, DanglingEnds};

/// What an adjacency is made from.
#[derive(Clone)]
pub(in crate::store) struct ListsSource {
    pub source: Endpoints,
    pub target: Endpoints,
    pub only_rows: Option<ExprReader>,
}

impl ListsSource {
    pub fn readers(&self) -> Vec<&ExprReader> {
        [&self.source.keys, &self.target.keys].into_iter().chain(&self.only_rows).collect()
    }

    pub fn piece_id(&self) -> Option<super::PieceId> {
        let keys = [self.source.nodes.key().reader.as_ref()?, self.target.nodes.key().reader.as_ref()?];
        super::PieceId::of_adjacency(&self.readers(), keys)
    }

    /// It blocks, and reads on `runtime`.
    pub(super) fn write(&self, piece: &mut PieceWriter, folder: &Path, runtime: &Handle) -> Result<Content> {
        let (origin, ends) = (&self.source.keys.origin, [&self.source, &self.target]);
        let (rows, bytes) = (origin.rows().unwrap_or(0), window_bytes(origin));
        let _window = origin.reserve("storing the adjacency", bytes)?;
        let direction = |end: &Endpoints| Direction::new(runtime.block_on(end.nodes.count())?, origin, folder);
        let (mut forward, mut backward) = (direction(&self.source)?, direction(&self.target)?);
        let (mut dangling, mut loops) = ([DanglingEnds::default(), DanglingEnds::default()], 0);
        let mut by_row = self.only_rows.is_none().then(|| [rows, rows].map(|rows| Words::new(piece, rows)));
        let is_one_table = self.source.nodes.number() == self.target.nodes.number();

        // Half of the window is for the keys of one end, and half for the rows of both.
        let mut windows = Windows::new(&self.readers(), bytes / 2);
        while let Some(window) = windows.next() {
            let filter = self.only_rows.as_ref().map(|filter| runtime.block_on(windows.read(filter, window.clone())));
            let selected = filter.transpose()?.as_deref().map(true_rows);
            let mut nodes = [Vec::new(), Vec::new()];
            for ((end, nodes), dangling) in ends.iter().zip(&mut nodes).zip(&mut dangling) {
                let keys = runtime.block_on(windows.read(&end.keys, window.clone()))?;
                let (found, faults) = runtime.block_on(end.resolve(keys, selected.clone()))?;
                *nodes = found;
                dangling.merge(faults);
            }
            for (words, nodes) in by_row.iter_mut().flatten().zip(&nodes) {
                nodes.iter().try_for_each(|&node| words.push(piece, node))?;
            }
            for ((&source, &target), row) in nodes[0].iter().zip(&nodes[1]).zip(window) {
                if source != NO_ROW && target != NO_ROW {
                    loops += usize::from(is_one_table && source == target);
                    forward.push([source, target, row as u32])?;
                    backward.push([target, source, row as u32])?;
                }
            }
        }
        let mut both = |loops| Result::<_>::Ok([forward.write(loops, piece)?, backward.write(loops, piece)?]);
        let (directions, without_loops) = (both(0)?, (loops > 0).then(|| both(loops)).transpose()?);
        let ends = by_row
            .map(|[sources, targets]| Result::<_>::Ok([sources.finish(piece)?, targets.finish(piece)?]))
            .transpose()?;
        let dangling =
            dangling.map(|DanglingEnds { null, unknown, samples }| DanglingLayout { null, unknown, samples });
        Ok(Content::Adjacency(AdjacencyLayout { rows, directions, without_loops, ends, dangling }))
    }
}

/// Records of a node, a neighbour and a relationship.
struct Direction {
    sort: ExternalSort,
    /// For each node.
    has_neighbour: BooleanBufferBuilder,
    has_longer_lists: bool,
}

impl Direction {
    fn new(nodes: usize, origin: &Origin, folder: &Path) -> Result<Self> {
        let mut has_neighbour = BooleanBufferBuilder::new(nodes);
        has_neighbour.append_n(nodes, false);
        let sort = ExternalSort::new(origin.rows().unwrap_or(0), origin, folder)?;
        Ok(Self { sort, has_neighbour, has_longer_lists: false })
    }

    fn push(&mut self, record: Record) -> Result<()> {
        self.has_longer_lists |= self.has_neighbour.get_bit(record[0] as usize);
        self.has_neighbour.set_bit(record[0] as usize, true);
        Ok(self.sort.push(record)?)
    }

    /// Unless `loops` is 0, it is the number of all loops, and they are left out.
    fn write(&mut self, loops: usize, piece: &mut PieceWriter) -> Result<ListsLayout> {
        let (nodes, edges) = (self.has_neighbour.len(), self.sort.count() - loops);
        let is_single = !self.has_longer_lists && needs_no_offsets(edges, nodes);
        let (offset_count, slots) = if is_single { (0, nodes) } else { (nodes + 1, edges) };
        let [mut offsets, mut neighbours, mut relationships] =
            [offset_count, slots, slots].map(|count| Words::new(piece, count));
        let (mut latest, mut has_parallels) = (None, false);
        self.sort.for_each(|[node, neighbour, relationship]| {
            if loops > 0 && node == neighbour {
                return Ok(());
            }
            if is_single {
                neighbours.fill_to(piece, node as usize, NO_ROW)?;
                relationships.fill_to(piece, node as usize, 0)?;
            } else {
                offsets.fill_to(piece, node as usize + 1, neighbours.count() as u32)?;
            }
            has_parallels |= latest.replace((node, neighbour)) == Some((node, neighbour));
            neighbours.push(piece, neighbour)?;
            Ok(relationships.push(piece, relationship)?)
        })?;
        offsets.fill_to(piece, offset_count, edges as u32)?;
        neighbours.fill_to(piece, slots, NO_ROW)?;
        relationships.fill_to(piece, slots, 0)?;
        Ok(ListsLayout {
            offsets: offsets.finish(piece)?,
            neighbours: neighbours.finish(piece)?,
            relationships: relationships.finish(piece)?,
            has_parallels,
        })
    }
}

/// Both directions, or `None` if the piece is damaged. `number` is the relationship table's.
pub(in crate::store) fn mapped_lists(
    piece: &Piece,
    [forward, backward]: &[ListsLayout; 2],
    number: u32,
    from: &ListsSource,
) -> Option<[Arc<Csr>; 2]> {
    let direction = |layout: &ListsLayout, far_end: &Endpoints| {
        let arrays = CsrArrays {
            offsets: piece.words(layout.offsets)?,
            neighbours: piece.words(layout.neighbours)?,
            relationships: piece.words(layout.relationships)?,
            has_parallels: layout.has_parallels,
        };
        let nothing = far_end.keys.origin.consumer("the adjacency");
        Some(Arc::new(Csr::new(arrays, (far_end.nodes.number(), number), nothing)))
    };
    Some([direction(forward, &from.target)?, direction(backward, &from.source)?])
}

impl AdjacencyLayout {
    pub fn dangling(&self) -> Dangling {
        let ends = |ends: &DanglingLayout| DanglingEnds {
            null: ends.null,
            unknown: ends.unknown,
            samples: ends.samples.clone(),
        };
        Dangling { source: ends(&self.dangling[0]), target: ends(&self.dangling[1]) }
    }
}
