//! `datafusion-csr-exec`

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::arrow::datatypes::{DataType, Field, SchemaRef};
use datafusion::catalog::TableProvider;
use datafusion::common::ScalarValue;
use datafusion::execution::SessionState;
use datafusion::execution::context::QueryPlanner;
use datafusion::execution::memory_pool::MemoryPool;
use datafusion::logical_expr::{Expr, LogicalPlan, SortExpr};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_planner::ExtensionPlanner;
use datafusion_csr_exec::{
    Adjacency, Apply, ApplyMode, AsyncColumn, Chunk, ColumnSource, CsrPlanner, Dangling, DanglingEnds, Direction,
    DistinctIds, Expand, ExpandOutput, Fetch, FetchSource, Hop, Leg, NodeIndex, Part, PathGraph, PathSearch, Paths,
    Probe, ProviderSource, RowNumber, Scan, Seek, SharedInput, Spread, StoredColumn, StoredTable, TopCut, Unmatched,
    Unwind,
};
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::num::NonZeroI64;
use std::ops::Range;
use std::sync::Arc;

use super::{DataFusionResult, is};

#[rustfmt::skip]
mod functions {
    use super::*;
    fn element_id(table: u32, row: u32) -> u64 { datafusion_csr_exec::element_id(table, row) }
    fn is_stateless(plan: &dyn ExecutionPlan) -> bool { datafusion_csr_exec::is_stateless(plan) }
    fn ranges_within(ranges: &[Range<usize>], part: Range<usize>) -> impl Iterator<Item = Range<usize>> { datafusion_csr_exec::ranges_within(ranges, part) }
}

#[rustfmt::skip]
mod of_adjacency {
    use super::*;
    fn traits(it: Adjacency) -> impl Send + Sync + Unpin + Debug { it }
    async fn inherit(it: &Adjacency, earlier: &Adjacency) -> DataFusionResult<()> { Adjacency::inherit(it, earlier).await }
    fn new(number: u32, table: Arc<StoredTable>, source: (Arc<NodeIndex>, Expr), target: (Arc<NodeIndex>, Expr), only_rows: Option<Expr>) -> DataFusionResult<Adjacency> { Adjacency::new(number, table, source, target, only_rows) }
    async fn warm(it: &Adjacency) -> DataFusionResult<()> { Adjacency::warm(it).await }
    async fn load(it: &Adjacency) -> DataFusionResult<()> { Adjacency::load(it).await }
    fn has_loops(it: &Adjacency) -> Option<bool> { Adjacency::has_loops(it) }
    fn source_ids(it: &Adjacency) -> Arc<StoredColumn> { Adjacency::source_ids(it) }
    fn target_ids(it: &Adjacency) -> Arc<StoredColumn> { Adjacency::target_ids(it) }
    fn parallel_ranks(it: &Adjacency) -> Arc<StoredColumn> { Adjacency::parallel_ranks(it) }
    async fn dangling(it: &Adjacency) -> DataFusionResult<Dangling> { Adjacency::dangling(it).await }
}

#[rustfmt::skip]
mod of_apply {
    use super::*;
    fn traits(it: Apply) -> impl Debug + Clone + Send + Sync + Unpin { it }
    fn new(shared: SharedInput, inner: LogicalPlan, mode: ApplyMode) -> Apply { Apply::new(shared, inner, mode) }
    fn once_per_id(it: Apply, once_per_id: bool) -> Apply { Apply::once_per_id(it, once_per_id) }
    fn chunk(it: Apply, chunk: Chunk) -> Apply { Apply::chunk(it, chunk) }
    fn keep(it: Apply, names: impl IntoIterator<Item = impl AsRef<str>>) -> Apply { Apply::keep(it, names) }
    fn build(it: Apply, outer: LogicalPlan) -> DataFusionResult<LogicalPlan> { Apply::build(it, outer) }
}

#[rustfmt::skip]
mod of_apply_mode {
    use super::*;
    fn traits(it: ApplyMode) -> impl Debug + Clone + PartialEq + Eq + Hash + Send + Sync + Unpin { it }
    fn variants(it: ApplyMode) {
        match it {
            ApplyMode::Join => {}
            ApplyMode::OptionalJoin => {}
            ApplyMode::Exists { name } => { is::<String>(name); }
            ApplyMode::Count { name, weight } => { is::<String>(name); is::<Option<String>>(weight); }
            ApplyMode::Collect { name, value, position } => { is::<String>(name); is::<String>(value); is::<Option<String>>(position); }
            _ => {}
        }
    }
}

#[rustfmt::skip]
mod of_async_column {
    use super::*;
    fn traits(it: AsyncColumn) -> impl Clone + Send + Sync + Unpin + Display + Debug { it }
    fn new<F>(field: Field, label: impl Into<String>, arguments: Vec<Expr>, function: impl Fn(Vec<ArrayRef>) -> F + Send + Sync + 'static) -> AsyncColumn where F: Future<Output = DataFusionResult<ArrayRef>> + Send + 'static { AsyncColumn::new(field, label, arguments, function) }
    fn keep(it: AsyncColumn, names: impl IntoIterator<Item = impl AsRef<str>>) -> AsyncColumn { AsyncColumn::keep(it, names) }
    fn build(it: AsyncColumn, input: LogicalPlan) -> DataFusionResult<LogicalPlan> { AsyncColumn::build(it, input) }
}

#[rustfmt::skip]
mod of_chunk {
    use super::*;
    fn traits(it: Chunk) -> impl Debug + Clone + Copy + PartialEq + Eq + Hash + Send + Sync + Unpin { it }
    fn variants(it: Chunk) {
        match it {
            Chunk::Row => {}
            Chunk::Batch => {}
            Chunk::All => {}
            _ => {}
        }
    }
}

#[rustfmt::skip]
mod of_column_source {
    use super::*;
    #[derive(Debug)]
    struct Own;
    #[async_trait::async_trait]
    impl ColumnSource for Own {
        fn schema(&self) -> SchemaRef { unreachable!() }
        async fn read(&self, columns: &[usize]) -> DataFusionResult<Vec<RecordBatch>> { unreachable!() }
    }
    fn schema() { let _ = <dyn ColumnSource>::schema; }
    fn read() { let _ = <dyn ColumnSource>::read; }
    fn read_rows() { let _ = <dyn ColumnSource>::read_rows; }
    fn parts() { let _ = <dyn ColumnSource>::parts; }
    fn has_random_access() { let _ = <dyn ColumnSource>::has_random_access; }
}

#[rustfmt::skip]
mod of_csr_planner {
    use super::*;
    fn traits(it: CsrPlanner) -> impl Debug + Clone + Copy + Default + Send + Sync + Unpin + ExtensionPlanner + QueryPlanner { it }
    const _: CsrPlanner = CsrPlanner;
}

#[rustfmt::skip]
mod of_dangling {
    use super::*;
    fn traits(it: Dangling) -> impl Debug + Clone + Default + PartialEq + Eq + Send + Sync + Unpin { it }
    fn fields(Dangling { source, target, .. }: Dangling) -> (DanglingEnds, DanglingEnds) { (source, target) }
}

#[rustfmt::skip]
mod of_dangling_ends {
    use super::*;
    fn traits(it: DanglingEnds) -> impl Debug + Clone + Default + PartialEq + Eq + Send + Sync + Unpin { it }
    fn fields(DanglingEnds { null, unknown, samples, .. }: DanglingEnds) -> (usize, usize, Vec<String>) { (null, unknown, samples) }
}

#[rustfmt::skip]
mod of_direction {
    use super::*;
    fn traits(it: Direction) -> impl Debug + Clone + Copy + PartialEq + Eq + Hash + Send + Sync + Unpin { it }
    fn variants(it: Direction) {
        match it {
            Direction::Forward => {}
            Direction::Backward => {}
        }
    }
}

#[rustfmt::skip]
mod of_distinct_ids {
    use super::*;
    fn traits(it: DistinctIds) -> impl Debug + Clone + Send + Sync + Unpin { it }
    fn new(column: impl Into<String>) -> DistinctIds { DistinctIds::new(column) }
    fn weight(it: DistinctIds, column: impl Into<String>) -> DistinctIds { DistinctIds::weight(it, column) }
    fn keep(it: DistinctIds, names: impl IntoIterator<Item = impl AsRef<str>>) -> DistinctIds { DistinctIds::keep(it, names) }
    fn build(it: DistinctIds, input: LogicalPlan) -> DataFusionResult<LogicalPlan> { DistinctIds::build(it, input) }
}

#[rustfmt::skip]
mod of_expand {
    use super::*;
    fn traits(it: Expand) -> impl Debug + Clone + Send + Sync + Unpin { it }
    fn new(leg: Leg) -> Expand { Expand::new(leg) }
    fn intersect(it: Expand, leg: Leg) -> Expand { Expand::intersect(it, leg) }
    fn to_new(it: Expand, name: impl Into<String>) -> Expand { Expand::to_new(it, name) }
    fn to_bound(it: Expand, column: impl Into<String>) -> Expand { Expand::to_bound(it, column) }
    fn target_differs_from(it: Expand, columns: impl IntoIterator<Item = impl Into<String>>) -> Expand { Expand::target_differs_from(it, columns) }
    fn adjacent_to(it: Expand, column: impl Into<String>, hops: Vec<Hop>) -> Expand { Expand::adjacent_to(it, column, hops) }
    fn not_adjacent_to(it: Expand, column: impl Into<String>, hops: Vec<Hop>) -> Expand { Expand::not_adjacent_to(it, column, hops) }
    fn output(it: Expand, output: ExpandOutput) -> Expand { Expand::output(it, output) }
    fn keep(it: Expand, names: impl IntoIterator<Item = impl AsRef<str>>) -> Expand { Expand::keep(it, names) }
    fn build(it: Expand, input: LogicalPlan) -> DataFusionResult<LogicalPlan> { Expand::build(it, input) }
}

#[rustfmt::skip]
mod of_expand_output {
    use super::*;
    fn traits(it: ExpandOutput) -> impl Debug + Clone + PartialEq + Eq + Send + Sync + Unpin { it }
    fn variants(it: ExpandOutput) {
        match it {
            ExpandOutput::Rows => {}
            ExpandOutput::Count { name, weight, unmatched } => { is::<String>(name); is::<Option<String>>(weight); is::<Unmatched>(unmatched); }
            ExpandOutput::Matched => {}
            ExpandOutput::NotMatched => {}
            ExpandOutput::Exists(a) => { is::<String>(a); }
            _ => {}
        }
    }
}

#[rustfmt::skip]
mod of_fetch {
    use super::*;
    fn traits(it: Fetch) -> impl Debug + Clone + Default + Send + Sync + Unpin { it }
    fn new() -> Fetch { Fetch::new() }
    fn column(it: Fetch, name: impl Into<String>, ids: impl Into<String>, tables: impl IntoIterator<Item = (u32, FetchSource)>) -> Fetch { Fetch::column(it, name, ids, tables) }
    fn keep(it: Fetch, names: impl IntoIterator<Item = impl AsRef<str>>) -> Fetch { Fetch::keep(it, names) }
    fn build(it: Fetch, input: LogicalPlan) -> DataFusionResult<LogicalPlan> { Fetch::build(it, input) }
}

#[rustfmt::skip]
mod of_fetch_source {
    use super::*;
    fn traits(it: FetchSource) -> impl Debug + Clone + Send + Sync + Unpin { it }
    fn variants(it: FetchSource) {
        match it {
            FetchSource::Column(a) => { is::<Arc<StoredColumn>>(a); }
            FetchSource::Constant(a) => { is::<ScalarValue>(a); }
            _ => {}
        }
    }
}

#[rustfmt::skip]
mod of_hop {
    use super::*;
    fn traits(it: Hop) -> impl Debug + Clone + Send + Sync + Unpin { it }
    fn fields(Hop { adjacency, direction, skip_loops, .. }: Hop) -> (Arc<Adjacency>, Direction, bool) { (adjacency, direction, skip_loops) }
    fn new(adjacency: Arc<Adjacency>, direction: Direction) -> Hop { Hop::new(adjacency, direction) }
    fn skip_loops(it: Hop, skip_loops: bool) -> Hop { Hop::skip_loops(it, skip_loops) }
    fn degree_after(it: &Hop, arrival: &Hop) -> Option<f64> { Hop::degree_after(it, arrival) }
    fn scatter(it: &Hop) -> Option<f64> { Hop::scatter(it) }
    fn reversed(it: &Hop) -> Hop { Hop::reversed(it) }
}

#[rustfmt::skip]
mod of_leg {
    use super::*;
    fn traits(it: Leg) -> impl Debug + Clone + Send + Sync + Unpin { it }
    fn new(from: impl Into<String>, hops: Vec<Hop>) -> Leg { Leg::new(from, hops) }
    fn relationship(it: Leg, name: impl Into<String>) -> Leg { Leg::relationship(it, name) }
    fn relationship_differs_from(it: Leg, columns: impl IntoIterator<Item = impl Into<String>>) -> Leg { Leg::relationship_differs_from(it, columns) }
}

#[rustfmt::skip]
mod of_node_index {
    use super::*;
    fn traits(it: NodeIndex) -> impl Send + Sync + Unpin + Debug { it }
    fn new(number: u32, table: Arc<StoredTable>, key: Expr) -> DataFusionResult<NodeIndex> { NodeIndex::new(number, table, key) }
    fn number(it: &NodeIndex) -> u32 { NodeIndex::number(it) }
    fn key(it: &NodeIndex) -> &Arc<StoredColumn> { NodeIndex::key(it) }
    async fn warm(it: &NodeIndex) -> DataFusionResult<()> { NodeIndex::warm(it).await }
    async fn inherit(it: &NodeIndex, earlier: &NodeIndex) -> DataFusionResult<()> { NodeIndex::inherit(it, earlier).await }
}

#[rustfmt::skip]
mod of_part {
    use super::*;
    fn traits(it: Part) -> impl Debug + Clone + PartialEq + Eq + Hash + Send + Sync + Unpin { it }
    fn new(identity: impl Into<String>, stored_rows: usize) -> Part { Part::new(identity, stored_rows) }
    fn without(it: Part, deleted: Arc<[u32]>) -> Part { Part::without(it, deleted) }
    fn rows(it: &Part) -> usize { Part::rows(it) }
}

#[rustfmt::skip]
mod of_path_graph {
    use super::*;
    fn traits(it: PathGraph) -> impl Debug + Clone + Send + Sync + Unpin { it }
    fn variants(it: PathGraph) {
        match it {
            PathGraph::Hops(a) => { is::<Vec<Hop>>(a); }
            PathGraph::Edges(a) => { is::<Arc<LogicalPlan>>(a); }
            _ => {}
        }
    }
}

#[rustfmt::skip]
mod of_path_search {
    use super::*;
    fn traits(it: PathSearch) -> impl Debug + Clone + Copy + PartialEq + Eq + Hash + Send + Sync + Unpin { it }
    fn variants(it: PathSearch) {
        match it {
            PathSearch::Trails => {}
            PathSearch::TrailsByLength => {}
            PathSearch::Ends => {}
            PathSearch::Shortest => {}
            PathSearch::AllShortest => {}
            _ => {}
        }
    }
}

#[rustfmt::skip]
mod of_paths {
    use super::*;
    fn traits(it: Paths) -> impl Debug + Clone + Send + Sync + Unpin { it }
    fn new(from: impl Into<String>, graph: PathGraph, search: PathSearch) -> Paths { Paths::new(from, graph, search) }
    fn range(it: Paths, min: usize, max: Option<usize>) -> Paths { Paths::range(it, min, max) }
    fn to_new(it: Paths, name: impl Into<String>) -> Paths { Paths::to_new(it, name) }
    fn to_bound(it: Paths, column: impl Into<String>) -> Paths { Paths::to_bound(it, column) }
    fn end_tables(it: Paths, tables: impl IntoIterator<Item = u32>) -> Paths { Paths::end_tables(it, tables) }
    fn nodes(it: Paths, name: impl Into<String>) -> Paths { Paths::nodes(it, name) }
    fn relationships(it: Paths, name: impl Into<String>) -> Paths { Paths::relationships(it, name) }
    fn length(it: Paths, name: impl Into<String>) -> Paths { Paths::length(it, name) }
    fn reversed(it: Paths, reversed: bool) -> Paths { Paths::reversed(it, reversed) }
    fn keep(it: Paths, names: impl IntoIterator<Item = impl AsRef<str>>) -> Paths { Paths::keep(it, names) }
    fn build(it: Paths, input: LogicalPlan) -> DataFusionResult<LogicalPlan> { Paths::build(it, input) }
}

#[rustfmt::skip]
mod of_probe {
    use super::*;
    fn traits(it: Probe) -> impl Debug + Clone + PartialEq + Eq + Send + Sync + Unpin { it }
    fn variants(it: Probe) {
        match it {
            Probe::Value(a) => { is::<Expr>(a); }
            Probe::AnyOf(a) => { is::<Expr>(a); }
            _ => {}
        }
    }
}

#[rustfmt::skip]
mod of_provider_source {
    use super::*;
    fn traits(it: ProviderSource) -> impl Send + Sync + Unpin + ColumnSource + Debug { it }
    fn new(provider: Arc<dyn TableProvider>, session: impl Into<Arc<SessionState>>) -> ProviderSource { ProviderSource::new(provider, session) }
}

#[rustfmt::skip]
mod of_row_number {
    use super::*;
    fn traits(it: RowNumber) -> impl Debug + Clone + Send + Sync + Unpin { it }
    fn new(name: impl Into<String>, order: Vec<SortExpr>) -> RowNumber { RowNumber::new(name, order) }
    fn keep(it: RowNumber, names: impl IntoIterator<Item = impl AsRef<str>>) -> RowNumber { RowNumber::keep(it, names) }
    fn build(it: RowNumber, input: LogicalPlan) -> DataFusionResult<LogicalPlan> { RowNumber::build(it, input) }
}

#[rustfmt::skip]
mod of_scan {
    use super::*;
    fn traits(it: Scan) -> impl Debug + Clone + Send + Sync + Unpin { it }
    fn new(name: impl Into<String>, tables: impl IntoIterator<Item = Arc<NodeIndex>>) -> Scan { Scan::new(name, tables) }
    fn keep(it: Scan, names: impl IntoIterator<Item = impl AsRef<str>>) -> Scan { Scan::keep(it, names) }
    fn build(it: Scan) -> DataFusionResult<LogicalPlan> { Scan::build(it) }
}

#[rustfmt::skip]
mod of_seek {
    use super::*;
    fn traits(it: Seek) -> impl Debug + Clone + Send + Sync + Unpin { it }
    fn new(name: impl Into<String>) -> Seek { Seek::new(name) }
    fn by_key(it: Seek, table: Arc<NodeIndex>, probe: Probe) -> Seek { Seek::by_key(it, table, probe) }
    fn by_column(it: Seek, table: u32, column: Arc<StoredColumn>, probe: Probe) -> Seek { Seek::by_column(it, table, column, probe) }
    fn keep(it: Seek, names: impl IntoIterator<Item = impl AsRef<str>>) -> Seek { Seek::keep(it, names) }
    fn build(it: Seek, input: LogicalPlan) -> DataFusionResult<LogicalPlan> { Seek::build(it, input) }
    fn build_leaf(it: Seek) -> DataFusionResult<LogicalPlan> { Seek::build_leaf(it) }
}

#[rustfmt::skip]
mod of_shared_input {
    use super::*;
    fn traits(it: SharedInput) -> impl Debug + Clone + PartialEq + Eq + Hash + Send + Sync + Unpin { it }
    fn new(row_number: impl Into<String>, columns: impl IntoIterator<Item = impl Into<String>>) -> SharedInput { SharedInput::new(row_number, columns) }
    fn build(it: &SharedInput, outer: &LogicalPlan) -> DataFusionResult<LogicalPlan> { SharedInput::build(it, outer) }
}

#[rustfmt::skip]
mod of_spread {
    use super::*;
    fn traits(it: Spread) -> impl Debug + Clone + Default + Send + Sync + Unpin { it }
    fn new() -> Spread { Spread::new() }
    fn keep(it: Spread, names: impl IntoIterator<Item = impl AsRef<str>>) -> Spread { Spread::keep(it, names) }
    fn build(it: Spread, input: LogicalPlan) -> DataFusionResult<LogicalPlan> { Spread::build(it, input) }
}

#[rustfmt::skip]
mod of_stored_column {
    use super::*;
    fn traits(it: StoredColumn) -> impl Send + Sync + Unpin + Debug { it }
    fn data_type(it: &StoredColumn) -> &DataType { StoredColumn::data_type(it) }
    async fn load(it: &StoredColumn) -> DataFusionResult<()> { StoredColumn::load(it).await }
    async fn warm_index(it: &StoredColumn) -> DataFusionResult<()> { StoredColumn::warm_index(it).await }
    fn first_equal_ids(it: &Arc<StoredColumn>, table: u32) -> Arc<StoredColumn> { StoredColumn::first_equal_ids(it, table) }
    async fn distinct_estimate(it: &StoredColumn) -> DataFusionResult<usize> { StoredColumn::distinct_estimate(it).await }
    async fn warm(it: &Arc<StoredColumn>) -> DataFusionResult<()> { StoredColumn::warm(it).await }
    async fn load_if_narrow(it: &Arc<StoredColumn>) -> DataFusionResult<bool> { StoredColumn::load_if_narrow(it).await }
}

#[rustfmt::skip]
mod of_stored_table {
    use super::*;
    fn traits(it: StoredTable) -> impl Send + Sync + Unpin + Debug { it }
    fn new(name: impl Into<String>, source: Arc<dyn ColumnSource>, pool: Arc<dyn MemoryPool>) -> StoredTable { StoredTable::new(name, source, pool) }
    fn name(it: &StoredTable) -> &str { StoredTable::name(it) }
    fn column(it: &StoredTable, expr: Expr) -> DataFusionResult<Arc<StoredColumn>> { StoredTable::column(it, expr) }
    async fn inherit(it: &StoredTable, earlier: &StoredTable) -> DataFusionResult<()> { StoredTable::inherit(it, earlier).await }
}

#[rustfmt::skip]
mod of_top_cut {
    use super::*;
    fn traits(it: TopCut) -> impl Debug + Clone + Send + Sync + Unpin { it }
    fn new(k: usize, key: SortExpr) -> TopCut { TopCut::new(k, key) }
    fn keep(it: TopCut, names: impl IntoIterator<Item = impl AsRef<str>>) -> TopCut { TopCut::keep(it, names) }
    fn build(it: TopCut, input: LogicalPlan) -> DataFusionResult<LogicalPlan> { TopCut::build(it, input) }
}

#[rustfmt::skip]
mod of_unmatched {
    use super::*;
    fn traits(it: Unmatched) -> impl Debug + Clone + Copy + PartialEq + Eq + Hash + Send + Sync + Unpin { it }
    fn variants(it: Unmatched) {
        match it {
            Unmatched::Drop => {}
            Unmatched::Zero => {}
            Unmatched::One => {}
            _ => {}
        }
    }
}

#[rustfmt::skip]
mod of_unwind {
    use super::*;
    fn traits(it: Unwind) -> impl Debug + Clone + Send + Sync + Unpin { it }
    fn new(list: Expr, name: impl Into<String>) -> Unwind { Unwind::new(list, name) }
    fn range(first: Expr, last: Expr, step: NonZeroI64, name: impl Into<String>) -> Unwind { Unwind::range(first, last, step, name) }
    fn position(it: Unwind, name: impl Into<String>, order: Vec<SortExpr>) -> Unwind { Unwind::position(it, name, order) }
    fn keep(it: Unwind, names: impl IntoIterator<Item = impl AsRef<str>>) -> Unwind { Unwind::keep(it, names) }
    fn build(it: Unwind, input: LogicalPlan) -> DataFusionResult<LogicalPlan> { Unwind::build(it, input) }
}
