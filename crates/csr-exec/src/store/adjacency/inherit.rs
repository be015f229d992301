//! Lists made from those of an earlier version, reading only the relationships that are new.

use std::sync::Arc;

use arrow::buffer::BooleanBuffer;
use arrow::compute::cast;
use datafusion::common::Result;
use futures::try_join;

use super::build::{BUILDS, Built, Ends, Keys, LeftOut, only, true_rows};
use super::{Adjacency, Lists};
use crate::id::NO_ROW;
use crate::store::counting_sort::Nodes;
use crate::store::csr::Edge;
use crate::store::lazy::compute;
use crate::store::merge::with_edges;
use crate::store::parts::Kept;
use crate::store::reader::ExprReader;

/// Relationships whose ends must be looked up, by their rows in the new version.
#[derive(Default)]
struct Open {
    rows: Vec<u32>,
    keys: Keys,
}

/// For the sources and the targets, each old node's new row or `NO_ROW`. `None` if they are where they were.
type Moves = [Option<Vec<u32>>; 2];

impl Adjacency {
    /// Builds the lists from those of an earlier version of the same table, if these are built and both sources tell
    /// their [`parts`](crate::ColumnSource::parts). The node indexes should [inherit](crate::NodeIndex::inherit) first.
    pub async fn inherit(&self, earlier: &Self) -> Result<()> {
        let (new, old) = (&self.lists, &earlier.lists);
        // Mapped lists lack the keys of the rows that were left out.
        let built = old.built.get().filter(|built| built.left_out.reservation.is_some() && new.piece().is_none());
        let (Some(built), Some(kept)) = (built, ExprReader::kept(&old.from.readers(), &new.from.readers())) else {
            return Ok(());
        };
        let now = new.built.load(Arc::clone(new).build_from(Arc::clone(old), Arc::clone(&built), kept)).await?;
        if let Some(without_loops) = old.without_loops.get().filter(|_| Arc::ptr_eq(&now, &built)) {
            new.without_loops.set(without_loops);
        }
        Ok(())
    }
}

impl Lists {
    async fn build_from(self: Arc<Self>, earlier: Arc<Self>, old: Arc<Built>, kept: Kept) -> Result<Arc<Built>> {
        let key_types =
            |lists: &Self| [&lists.from.source, &lists.from.target].map(|end| end.nodes.key().data_type().clone());
        if kept.runs.is_empty() || key_types(&self) != key_types(&earlier) {
            return self.build().await;
        }
        let (nodes, old_nodes) = try_join!(self.nodes(), earlier.nodes())?;
        let moves: Moves = try_join!(
            self.from.source.nodes.moves_from(&earlier.from.source.nodes),
            self.from.target.nodes.moves_from(&earlier.from.target.nodes)
        )?
        .into();
        let numbers = |lists: &Self, nodes: [Nodes; 2]| (lists.number, nodes.map(|nodes| nodes.table));
        let is_in_place =
            kept.is_only_appended() && moves == [None, None] && numbers(&self, nodes) == numbers(&earlier, old_nodes);
        if is_in_place && kept.is_unchanged() && nodes == old_nodes {
            return Ok(old);
        }

        let _permit = BUILDS.acquire().await;
        let mut open = self.read_fresh(&kept).await?;
        open.add_left_out(&old.left_out, &kept)?;
        if moves != [None, None] {
            open.add_orphans(&earlier, &old, &kept, &moves).await?;
        }
        let (found, mut left_out) = self.resolve(open.keys, None).await?;
        left_out.rows.iter_mut().for_each(|row| *row = open.rows[*row as usize]);
        let edges = open.rows.iter().zip(&found[0]).zip(&found[1]);
        let edges = edges.map(|((&relationship, &node), &neighbour)| Edge { node, neighbour, relationship });
        let added: Vec<Edge> = edges.filter(|edge| edge.node != NO_ROW && edge.neighbour != NO_ROW).collect();

        if is_in_place {
            let merge = |side: usize, added: Vec<Edge>| {
                let (lists, origin) = (Arc::clone(&old.directions[side]), Arc::clone(self.origin()));
                compute(move || with_edges(&lists, added, nodes[side].count, &origin))
            };
            let reversed = added.iter().map(|edge| edge.reversed()).collect();
            if let (Some(forward), Some(backward)) = try_join!(merge(0, added.clone()), merge(1, reversed))? {
                let adds_loop = nodes[0].table == nodes[1].table && added.iter().any(|e| e.node == e.neighbour);
                let (directions, has_loops) = ([forward, backward].map(Arc::new), old.has_loops || adds_loop);
                return Ok(Arc::new(Built { directions, table_rows: kept.new_rows, has_loops, left_out }));
            }
        }
        compute(move || self.sort(nodes, remapped(&old, &kept, &moves, &added), left_out)).await
    }

    async fn read_fresh(&self, kept: &Kept) -> Result<Open> {
        let fresh = kept.fresh();
        let mut rows: Vec<u32> = fresh.iter().cloned().flatten().map(|row| row as u32).collect();
        let mut keys: Keys =
            try_join!(self.from.source.keys.read_rows(&fresh), self.from.target.keys.read_rows(&fresh))?.into();
        if let Some(filter) = &self.from.only_rows {
            let selected = true_rows(&filter.read_rows(&fresh).await?);
            (rows, keys) = (selected.set_indices().map(|at| rows[at]).collect(), only(&keys, &selected)?);
        }
        Ok(Open { rows, keys })
    }
}

impl Open {
    fn add_left_out(&mut self, left_out: &LeftOut, kept: &Kept) -> Result<()> {
        let rows: Vec<Option<u32>> = left_out.rows.iter().map(|&row| kept.new_row(row)).collect();
        let keys = only(&left_out.keys, &BooleanBuffer::collect_bool(rows.len(), |at| rows[at].is_some()))?;
        self.rows.extend(rows.into_iter().flatten());
        self.keys.iter_mut().zip(keys).for_each(|(all, more)| all.extend(more));
        Ok(())
    }

    /// Adds the relationships that have lost a node. The old node tables have their keys.
    async fn add_orphans(&mut self, earlier: &Lists, old: &Built, kept: &Kept, moves: &Moves) -> Result<()> {
        let mut nodes = Ends::default();
        for edge in old.directions[0].edges().filter(|edge| moved(edge, moves).contains(&NO_ROW)) {
            if let Some(row) = kept.new_row(edge.relationship) {
                self.rows.push(row);
                nodes[0].push(edge.node);
                nodes[1].push(edge.neighbour);
            }
        }
        for ((end, rows), keys) in
            [&earlier.from.source, &earlier.from.target].into_iter().zip(nodes).zip(&mut self.keys)
        {
            keys.push(cast(&end.nodes.key().values().await?.take(&rows)?, &end.keys.data_type)?);
        }
        Ok(())
    }
}

fn moved(edge: &Edge, moves: &Moves) -> [u32; 2] {
    let follow = |row: u32, moves: &Option<Vec<u32>>| moves.as_ref().map_or(row, |rows| rows[row as usize]);
    [follow(edge.node, &moves[0]), follow(edge.neighbour, &moves[1])]
}

/// The ends of every row of the new version.
fn remapped(old: &Built, kept: &Kept, moves: &Moves, added: &[Edge]) -> Ends {
    let new_rows = kept.new_row_of_each();
    let (mut sources, mut targets) = (vec![NO_ROW; kept.new_rows], vec![NO_ROW; kept.new_rows]);
    let listed = old.directions[0].edges().map(|edge| (new_rows[edge.relationship as usize], moved(&edge, moves)));
    let added = added.iter().map(|edge| (edge.relationship, [edge.node, edge.neighbour]));
    for (row, ends) in listed.chain(added).filter(|(row, _)| *row != NO_ROW) {
        [sources[row as usize], targets[row as usize]] = ends;
    }
    [sources, targets]
}
