//! The relationships of one table, listed by node in both directions.

mod build;
mod ends;
mod inherit;

use std::fmt;
use std::sync::{Arc, OnceLock};

use arrow::datatypes::DataType;
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::Expr;

use super::counting_sort;
use super::endpoints::Endpoints;
use super::lazy::compute;
use super::stored::{Content, ListsSource, Piece, PieceId, mapped_lists};
use super::table::Origin;
use super::{Cached, Csr, Dangling, Direction, NodeIndex, StoredColumn, StoredTable};
use build::Built;
pub(super) use build::true_rows;
use ends::Fact;

/// The sorted neighbour lists of one relationship table, built on first use.
///
/// A row with a null or unknown endpoint is in no list.
pub struct Adjacency {
    lists: Arc<Lists>,
    source_ids: Arc<StoredColumn>,
    target_ids: Arc<StoredColumn>,
    parallel_ranks: Arc<StoredColumn>,
}

/// The part that the derived columns share.
struct Lists {
    number: u32,
    from: ListsSource,
    piece: OnceLock<Option<Arc<Piece>>>,
    built: Cached<Built>,
    without_loops: Cached<[Arc<Csr>; 2]>,
}

/// Forward, then backward. They are not evicted while this exists.
pub(super) struct BothDirections {
    pub lists: [Arc<Csr>; 2],
    _owner: Arc<dyn Send + Sync>,
}

impl Adjacency {
    /// The adjacency of the relationship table with this number.
    ///
    /// Each end is a node table and an expression for its key, over the relationship table's unqualified
    /// columns. If `only_rows` is given, only the rows for which it is true are relationships.
    pub fn new(
        number: u32,
        table: Arc<StoredTable>,
        source: (Arc<NodeIndex>, Expr),
        target: (Arc<NodeIndex>, Expr),
        only_rows: Option<Expr>,
    ) -> Result<Self> {
        let only_rows = only_rows.map(|filter| table.reader(filter)).transpose()?;
        if let Some(filter) = only_rows.as_ref().filter(|filter| filter.data_type != DataType::Boolean) {
            return plan_err!("the filter on {} must be Boolean, but is {}", filter.name, filter.data_type);
        }
        let (source, target) = (Endpoints::new(&table, source)?, Endpoints::new(&table, target)?);
        let lists = Arc::new(Lists {
            number,
            from: ListsSource { source, target, only_rows },
            piece: OnceLock::new(),
            built: table.origin.cached(),
            without_loops: table.origin.cached(),
        });
        Ok(Self {
            source_ids: lists.column("source", Fact::Source),
            target_ids: lists.column("target", Fact::Target),
            parallel_ranks: lists.column("rank", Fact::Rank),
            lists,
        })
    }

    /// Builds the lists and both node indexes now, unless that was done.
    pub async fn warm(&self) -> Result<()> {
        self.lists(true).await.map(drop)
    }

    /// As [`warm`](Self::warm), but without the second copy that only hops which skip loops use.
    pub async fn load(&self) -> Result<()> {
        self.lists.built().await.map(drop)
    }

    /// Whether some relationship leads from a node to itself, if the lists are built.
    pub fn has_loops(&self) -> Option<bool> {
        Some(self.lists.built.get()?.has_loops)
    }

    /// The lists of one direction, if they are built.
    pub(super) fn loaded(&self, direction: Direction) -> Option<Arc<Csr>> {
        Some(Arc::clone(&self.lists.built.get()?.directions[usize::from(direction == Direction::Backward)]))
    }

    /// The id of each row's source node. It is null for a row that is in no list.
    pub fn source_ids(&self) -> Arc<StoredColumn> {
        Arc::clone(&self.source_ids)
    }

    /// The id of each row's target node. It is null for a row that is in no list.
    pub fn target_ids(&self) -> Arc<StoredColumn> {
        Arc::clone(&self.target_ids)
    }

    /// Each row's place among those with the same source and target, as UInt64 from 1.
    pub fn parallel_ranks(&self) -> Arc<StoredColumn> {
        Arc::clone(&self.parallel_ranks)
    }

    /// The rows that were left out for a null or unknown endpoint. Builds the lists.
    pub async fn dangling(&self) -> Result<Dangling> {
        Ok(self.lists.built().await?.left_out.dangling.clone())
    }

    pub(crate) fn name(&self) -> &str {
        &self.lists.origin().name
    }

    pub(super) fn source(&self) -> &ListsSource {
        &self.lists.from
    }

    /// Lists without loops are a second copy, so that no operator has to test for them.
    pub(super) async fn lists(&self, skip_loops: bool) -> Result<BothDirections> {
        let built = self.lists.built().await?;
        if !(skip_loops && built.has_loops) {
            return Ok(BothDirections { lists: built.directions.clone(), _owner: built });
        }
        let (own, origin) = (Arc::clone(&self.lists), Arc::clone(self.lists.origin()));
        let build = compute(move || {
            if let Some(mapped) = own.mapped_without_loops() {
                return Ok(Arc::new(mapped));
            }
            let [forward, backward] =
                built.directions.each_ref().map(|lists| counting_sort::without_loops(lists, &origin));
            Ok(Arc::new([Arc::new(forward?), Arc::new(backward?)]))
        });
        let without_loops = self.lists.without_loops.load(build).await?;
        Ok(BothDirections { lists: without_loops.as_ref().clone(), _owner: without_loops })
    }
}

impl Lists {
    fn origin(&self) -> &Arc<Origin> {
        &self.from.source.keys.origin
    }

    fn piece(&self) -> Option<&Arc<Piece>> {
        self.piece.get_or_init(|| PieceId::find(|| self.from.piece_id(), &self.from.source.keys)).as_ref()
    }

    async fn built(self: &Arc<Self>) -> Result<Arc<Built>> {
        self.built.load(Arc::clone(self).build()).await
    }

    /// `None` unless the stored index has them, undamaged.
    fn mapped_without_loops(&self) -> Option<[Arc<Csr>; 2]> {
        let piece = self.piece()?;
        let Content::Adjacency(layout) = &piece.footer.content else { return None };
        mapped_lists(piece, layout.without_loops.as_ref()?, self.number, &self.from)
    }
}

impl fmt::Debug for Adjacency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Adjacency").field(&self.name()).finish()
    }
}
