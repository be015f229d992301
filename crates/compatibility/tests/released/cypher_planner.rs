//! `datafusion-cypher-planner`

use datafusion::arrow::array::ArrayRef;
use datafusion::catalog::TableProvider;
use datafusion::common::ScalarValue;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{LogicalPlan, ScalarUDF};
use datafusion_cypher_planner::{
    FastPath, GraphDescription, GraphSchema, Mode, NodeDescription, NodeTable, Parameters, PlannedQuery, Planner,
    RelationshipDescription, RelationshipTable, Search, SearchIndex, SearchIndexDescription, SearchKind, SentFunction,
};
use datafusion_cypher_udfs::{CypherError, Procedure, Type, Value};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::sync::Arc;

use super::CypherResult;

#[rustfmt::skip]
mod functions {
    use super::*;
    const _: fn(Parameters) -> BTreeMap<String, Value> = |it| it;
    fn nearest<'a, S>(name: &str, candidates: impl IntoIterator<Item = &'a S>) -> Option<&'a str> where S: AsRef<str> + ?Sized + 'a { datafusion_cypher_planner::nearest(name, candidates) }
}

#[rustfmt::skip]
mod of_fast_path {
    use super::*;
    fn traits(it: FastPath) -> impl Debug + Clone + Copy + PartialEq + Eq + Hash + Send + Sync + Unpin { it }
    fn variants(it: FastPath) {
        match it {
            FastPath::Seek => {}
            FastPath::OrImplications => {}
            FastPath::Factorize => {}
            FastPath::CountOptional => {}
            FastPath::MergeFrontier => {}
            FastPath::DistinctEnds => {}
            FastPath::Unroll => {}
            FastPath::Intersect => {}
            FastPath::ImpliedUniqueness => {}
            FastPath::TopCut => {}
            FastPath::Spread => {}
            FastPath::DistinctFirst => {}
            FastPath::Uncollect => {}
            FastPath::GroupByElement => {}
            FastPath::GroupByFirstAlike => {}
            FastPath::DenseCounts => {}
            FastPath::OncePerNode => {}
            _ => {}
        }
    }
    const _: &[FastPath] = FastPath::ALL;
}

#[rustfmt::skip]
mod of_graph_description {
    use super::*;
    fn traits(it: GraphDescription) -> impl Debug + Clone + PartialEq + Eq + Send + Sync + Unpin + Display { it }
    fn fields(GraphDescription { nodes, relationships, .. }: GraphDescription) -> (Vec<NodeDescription>, Vec<RelationshipDescription>) { (nodes, relationships) }
}

#[rustfmt::skip]
mod of_graph_schema {
    use super::*;
    fn traits(it: GraphSchema) -> impl Debug + Send + Sync + Unpin { it }
    fn describe(it: &GraphSchema) -> GraphDescription { GraphSchema::describe(it) }
    async fn try_new(state: &SessionState, nodes: Vec<NodeTable>, relationships: Vec<RelationshipTable>) -> CypherResult<GraphSchema> { GraphSchema::try_new(state, nodes, relationships).await }
    async fn next_version(it: &GraphSchema, state: &SessionState, nodes: Vec<NodeTable>, relationships: Vec<RelationshipTable>) -> CypherResult<GraphSchema> { GraphSchema::next_version(it, state, nodes, relationships).await }
    fn node_tables(it: &GraphSchema) -> impl Iterator<Item = (&str, &Arc<dyn TableProvider>)> { GraphSchema::node_tables(it) }
    fn relationship_tables(it: &GraphSchema) -> impl Iterator<Item = (&str, &Arc<dyn TableProvider>)> { GraphSchema::relationship_tables(it) }
}

#[rustfmt::skip]
mod of_node_description {
    use super::*;
    fn traits(it: NodeDescription) -> impl Debug + Clone + PartialEq + Eq + Send + Sync + Unpin { it }
    fn fields(NodeDescription { table, labels, column_labels, key, properties, rows, search_indexes, .. }: NodeDescription) -> (String, Vec<String>, Vec<String>, String, BTreeMap<String, Type>, usize, Vec<SearchIndexDescription>) { (table, labels, column_labels, key, properties, rows, search_indexes) }
}

#[rustfmt::skip]
mod of_node_table {
    use super::*;
    fn traits(it: NodeTable) -> impl Debug + Clone + Send + Sync + Unpin { it }
    fn new(name: impl Into<String>, provider: Arc<dyn TableProvider>, key: impl Into<String>) -> NodeTable { NodeTable::new(name, provider, key) }
    fn labels(it: NodeTable, labels: impl IntoIterator<Item = impl Into<String>>) -> NodeTable { NodeTable::labels(it, labels) }
    fn label_column(it: NodeTable, column: impl Into<String>) -> NodeTable { NodeTable::label_column(it, column) }
    fn search_index(it: NodeTable, index: Arc<dyn SearchIndex>) -> NodeTable { NodeTable::search_index(it, index) }
    fn properties(it: NodeTable, columns: impl IntoIterator<Item = impl Into<String>>) -> NodeTable { NodeTable::properties(it, columns) }
    fn named_properties(it: NodeTable, pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> NodeTable { NodeTable::named_properties(it, pairs) }
    fn column_source(it: NodeTable, columns: Arc<dyn datafusion_csr_exec::ColumnSource>) -> NodeTable { NodeTable::column_source(it, columns) }
    fn row_count(it: NodeTable, rows: usize) -> NodeTable { NodeTable::row_count(it, rows) }
}

#[rustfmt::skip]
mod of_planned_query {
    use super::*;
    fn traits(it: PlannedQuery) -> impl Send + Sync + Unpin + Debug { it }
    fn template(it: &PlannedQuery) -> &LogicalPlan { PlannedQuery::template(it) }
    fn slot_values(it: &PlannedQuery, parameters: &Parameters) -> CypherResult<Vec<ScalarValue>> { PlannedQuery::slot_values(it, parameters) }
    fn with_literals(it: &PlannedQuery, parameters: &Parameters) -> CypherResult<LogicalPlan> { PlannedQuery::with_literals(it, parameters) }
    fn fits(it: &PlannedQuery, parameters: &Parameters) -> bool { PlannedQuery::fits(it, parameters) }
    fn columns(it: &PlannedQuery) -> &[(String, Type)] { PlannedQuery::columns(it) }
    fn warnings(it: &PlannedQuery) -> &[String] { PlannedQuery::warnings(it) }
    fn mode(it: &PlannedQuery) -> Mode { PlannedQuery::mode(it) }
    fn calls_procedures(it: &PlannedQuery) -> bool { PlannedQuery::calls_procedures(it) }
    fn is_small(it: &PlannedQuery) -> bool { PlannedQuery::is_small(it) }
    fn graph_plan(it: &PlannedQuery) -> &str { PlannedQuery::graph_plan(it) }
}

#[rustfmt::skip]
mod of_planner {
    use super::*;
    fn traits(it: Planner) -> impl Clone + Send + Sync + Unpin + Debug { it }
    fn new(schema: Arc<GraphSchema>) -> Planner { Planner::new(schema) }
    fn distributed(schema: Arc<GraphSchema>) -> Planner { Planner::distributed(schema) }
    fn indexed(schema: Arc<GraphSchema>, session: &SessionState) -> CypherResult<Planner> { Planner::indexed(schema, session) }
    fn with_procedure(it: Planner, procedure: Arc<Procedure>) -> Planner { Planner::with_procedure(it, procedure) }
    fn with_disabled(it: Planner, fast_path: FastPath) -> Planner { Planner::with_disabled(it, fast_path) }
    async fn warm(it: &Planner) -> CypherResult<()> { Planner::warm(it).await }
    async fn inherit(it: &Planner, earlier: &Planner) -> CypherResult<()> { Planner::inherit(it, earlier).await }
    async fn check(it: &Planner) -> CypherResult<Vec<String>> { Planner::check(it).await }
    async fn plan(it: &Planner, text: &str, parameters: &Parameters) -> CypherResult<PlannedQuery> { Planner::plan(it, text, parameters).await }
}

#[rustfmt::skip]
mod of_relationship_description {
    use super::*;
    fn traits(it: RelationshipDescription) -> impl Debug + Clone + PartialEq + Eq + Send + Sync + Unpin { it }
    fn fields(RelationshipDescription { table, relationship_type, source, target, properties, rows, .. }: RelationshipDescription) -> (String, String, String, String, BTreeMap<String, Type>, usize) { (table, relationship_type, source, target, properties, rows) }
}

#[rustfmt::skip]
mod of_relationship_table {
    use super::*;
    fn traits(it: RelationshipTable) -> impl Debug + Clone + Send + Sync + Unpin { it }
    fn new(name: impl Into<String>, provider: Arc<dyn TableProvider>, source: (impl Into<String>, impl Into<String>), target: (impl Into<String>, impl Into<String>)) -> RelationshipTable { RelationshipTable::new(name, provider, source, target) }
    fn relationship_type(it: RelationshipTable, relationship_type: impl Into<String>) -> RelationshipTable { RelationshipTable::relationship_type(it, relationship_type) }
    fn type_column(it: RelationshipTable, column: impl Into<String>) -> RelationshipTable { RelationshipTable::type_column(it, column) }
    fn key(it: RelationshipTable, column: impl Into<String>) -> RelationshipTable { RelationshipTable::key(it, column) }
    fn properties(it: RelationshipTable, columns: impl IntoIterator<Item = impl Into<String>>) -> RelationshipTable { RelationshipTable::properties(it, columns) }
    fn named_properties(it: RelationshipTable, pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> RelationshipTable { RelationshipTable::named_properties(it, pairs) }
    fn column_source(it: RelationshipTable, columns: Arc<dyn datafusion_csr_exec::ColumnSource>) -> RelationshipTable { RelationshipTable::column_source(it, columns) }
    fn row_count(it: RelationshipTable, rows: usize) -> RelationshipTable { RelationshipTable::row_count(it, rows) }
}

#[rustfmt::skip]
mod of_search {
    use super::*;
    fn traits(it: Search) -> impl Debug + Clone + Default + Send + Sync + Unpin { it }
    fn fields(Search { vector, text, limit, among, probes, refine, .. }: Search) -> (Vec<f64>, String, Option<usize>, Option<ArrayRef>, Option<usize>, Option<usize>) { (vector, text, limit, among, probes, refine) }
}

#[rustfmt::skip]
mod of_search_index {
    use super::*;
    #[derive(Debug)]
    struct Own;
    #[async_trait::async_trait]
    impl SearchIndex for Own {
        fn name(&self) -> &str { unreachable!() }
        fn column(&self) -> &str { unreachable!() }
        fn kind(&self) -> SearchKind { unreachable!() }
        async fn search(&self, search: Search) -> Result<(ArrayRef, Vec<f64>), CypherError> { unreachable!() }
    }
    fn name() { let _ = <dyn SearchIndex>::name; }
    fn column() { let _ = <dyn SearchIndex>::column; }
    fn kind() { let _ = <dyn SearchIndex>::kind; }
    fn search() { let _ = <dyn SearchIndex>::search; }
}

#[rustfmt::skip]
mod of_search_index_description {
    use super::*;
    fn traits(it: SearchIndexDescription) -> impl Debug + Clone + PartialEq + Eq + Send + Sync + Unpin { it }
    fn fields(SearchIndexDescription { name, column, kind, .. }: SearchIndexDescription) -> (String, String, SearchKind) { (name, column, kind) }
}

#[rustfmt::skip]
mod of_search_kind {
    use super::*;
    fn traits(it: SearchKind) -> impl Debug + Clone + Copy + PartialEq + Eq + Send + Sync + Unpin { it }
    fn variants(it: SearchKind) {
        match it {
            SearchKind::Vector => {}
            SearchKind::Text => {}
            _ => {}
        }
    }
}

#[rustfmt::skip]
mod of_sent_function {
    use super::*;
    fn traits(it: SentFunction) -> impl Debug + Serialize + DeserializeOwned + Send + Sync + Unpin { it }
    fn of(udf: &ScalarUDF) -> Option<SentFunction> { SentFunction::of(udf) }
    fn into_udf(it: SentFunction) -> CypherResult<ScalarUDF> { SentFunction::into_udf(it) }
}
