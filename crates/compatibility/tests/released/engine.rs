//! `datafusion-cypher`

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::TableProvider;
use datafusion::prelude::{DataFrame, SessionContext};
use datafusion_cypher::distributed::{Worker, WorkerCodec as _, Workers, datafusion_distributed as _};
use datafusion_cypher::output::{Format, Html, OutputError};
use datafusion_cypher::{
    CacheStats, Cancellation, CypherContext, CypherError, ErrorKind as _, FastPath, Graph, GraphBuilder,
    GraphDescription, Node as _, NodeDescription as _, NodeTable, Parameters, Path as _, Procedure, Query, QueryResult,
    QueryStream, Relationship as _, RelationshipDescription as _, RelationshipTable, SearchIndexDescription as _,
    SearchKind as _, TableData, Type, Value, arrow as _, datafusion as _, datafusion_cypher_lance as _,
    register_functions as _, temporal as _,
};
use futures::Stream;
use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::io::Write;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use super::{CypherResult, is};

#[rustfmt::skip]
mod functions {
    use super::*;
    fn write_file(stream: QueryStream, format: Format, path: impl AsRef<Path>) -> Result<(), OutputError> { datafusion_cypher::output::write_file(stream, format, path) }
    fn write(stream: QueryStream, format: Format, out: impl Write + Send) -> Result<(), OutputError> { datafusion_cypher::output::write(stream, format, out) }
    fn to_table(result: &QueryResult, max_rows: usize) -> CypherResult<String> { datafusion_cypher::output::to_table(result, max_rows) }
}

#[rustfmt::skip]
mod of_cache_stats {
    use super::*;
    fn traits(it: CacheStats) -> impl Debug + Clone + Copy + Default + PartialEq + Eq + Send + Sync + Unpin { it }
    fn fields(CacheStats { hits, misses, entries, .. }: CacheStats) -> (u64, u64, usize) { (hits, misses, entries) }
}

#[rustfmt::skip]
mod of_cancellation {
    use super::*;
    fn traits(it: Cancellation) -> impl Debug + Clone + Default + Send + Sync + Unpin { it }
    fn new() -> Cancellation { Cancellation::new() }
    fn cancel(it: &Cancellation) { Cancellation::cancel(it) }
    fn is_cancelled(it: &Cancellation) -> bool { Cancellation::is_cancelled(it) }
}

#[rustfmt::skip]
mod of_cypher_context {
    use super::*;
    fn traits(it: CypherContext) -> impl Clone + Send + Sync + Unpin + Debug { it }
    async fn cypher(it: &CypherContext, text: &str, parameters: &Parameters) -> CypherResult<DataFrame> { CypherContext::cypher(it, text, parameters).await }
    fn graph(it: &CypherContext) -> &Graph { CypherContext::graph(it) }
}

#[rustfmt::skip]
mod of_format {
    use super::*;
    fn traits(it: Format) -> impl Debug + Clone + Copy + PartialEq + Eq + Hash + Send + Sync + Unpin + FromStr + Display { it }
    fn variants(it: Format) {
        match it {
            Format::Table => {}
            Format::Csv => {}
            Format::Json => {}
            Format::JsonLines => {}
            Format::Parquet => {}
            Format::Arrow => {}
            Format::Html => {}
            _ => {}
        }
    }
    fn name(it: Format) -> &'static str { Format::name(it) }
    fn of_path(path: &Path) -> Option<Format> { Format::of_path(path) }
    fn is_binary(it: Format) -> bool { Format::is_binary(it) }
    const _: &[Format] = Format::ALL;
}

#[rustfmt::skip]
mod of_graph {
    use super::*;
    fn traits(it: Graph) -> impl Clone + Send + Sync + Unpin + Debug { it }
    fn open(manifest: impl AsRef<Path>) -> CypherResult<Graph> { Graph::open(manifest) }
    async fn open_async(manifest: impl AsRef<Path>) -> CypherResult<Graph> { Graph::open_async(manifest).await }
    fn builder() -> GraphBuilder { Graph::builder() }
    fn execute(it: &Graph, text: &str, parameters: &Parameters) -> CypherResult<QueryResult> { Graph::execute(it, text, parameters) }
    async fn execute_async(it: &Graph, text: &str, parameters: &Parameters) -> CypherResult<QueryResult> { Graph::execute_async(it, text, parameters).await }
    fn query<'a>(it: &'a Graph, text: &'a str) -> Query<'a> { Graph::query(it, text) }
    fn sql(it: &Graph, text: &str) -> CypherResult<QueryResult> { Graph::sql(it, text) }
    async fn sql_async(it: &Graph, text: &str) -> CypherResult<QueryResult> { Graph::sql_async(it, text).await }
    fn sql_query<'a>(it: &'a Graph, text: &'a str) -> Query<'a> { Graph::sql_query(it, text) }
    fn warm(it: &Graph) -> CypherResult<()> { Graph::warm(it) }
    async fn warm_async(it: &Graph) -> CypherResult<()> { Graph::warm_async(it).await }
    fn check(it: &Graph) -> CypherResult<Vec<String>> { Graph::check(it) }
    async fn check_async(it: &Graph) -> CypherResult<Vec<String>> { Graph::check_async(it).await }
    fn refresh(it: &Graph) -> CypherResult<()> { Graph::refresh(it) }
    async fn refresh_async(it: &Graph) -> CypherResult<()> { Graph::refresh_async(it).await }
    fn versions(it: &Graph) -> BTreeMap<String, u64> { Graph::versions(it) }
    fn schema(it: &Graph) -> GraphDescription { Graph::schema(it) }
    fn warnings(it: &Graph) -> Vec<String> { Graph::warnings(it) }
    fn cache_stats(it: &Graph) -> CacheStats { Graph::cache_stats(it) }
}

#[rustfmt::skip]
mod of_graph_builder {
    use super::*;
    fn traits(it: GraphBuilder) -> impl Clone + Default + Send + Sync + Unpin + Debug { it }
    fn manifest(it: GraphBuilder, path: impl AsRef<Path>) -> GraphBuilder { GraphBuilder::manifest(it, path) }
    fn nodes(it: GraphBuilder, table: NodeTable) -> GraphBuilder { GraphBuilder::nodes(it, table) }
    fn relationships(it: GraphBuilder, table: RelationshipTable) -> GraphBuilder { GraphBuilder::relationships(it, table) }
    fn index(it: GraphBuilder, index: bool) -> GraphBuilder { GraphBuilder::index(it, index) }
    fn strict(it: GraphBuilder, strict: bool) -> GraphBuilder { GraphBuilder::strict(it, strict) }
    fn memory_limit(it: GraphBuilder, bytes: usize) -> GraphBuilder { GraphBuilder::memory_limit(it, bytes) }
    fn threads(it: GraphBuilder, threads: usize) -> GraphBuilder { GraphBuilder::threads(it, threads) }
    fn batch_size(it: GraphBuilder, rows: usize) -> GraphBuilder { GraphBuilder::batch_size(it, rows) }
    fn workers(it: GraphBuilder, workers: Workers) -> GraphBuilder { GraphBuilder::workers(it, workers) }
    fn procedure(it: GraphBuilder, procedure: impl Into<Arc<Procedure>>) -> GraphBuilder { GraphBuilder::procedure(it, procedure) }
    fn disable(it: GraphBuilder, fast_path: FastPath) -> GraphBuilder { GraphBuilder::disable(it, fast_path) }
    fn parallel_small_queries(it: GraphBuilder, parallel: bool) -> GraphBuilder { GraphBuilder::parallel_small_queries(it, parallel) }
    fn build(it: GraphBuilder) -> CypherResult<Graph> { GraphBuilder::build(it) }
    async fn build_async(it: GraphBuilder) -> CypherResult<Graph> { GraphBuilder::build_async(it).await }
    async fn attach(it: GraphBuilder, host: &SessionContext) -> CypherResult<CypherContext> { GraphBuilder::attach(it, host).await }
}

#[rustfmt::skip]
mod of_html {
    use super::*;
    fn traits(it: Html) -> impl Debug + Send + Sync + Unpin { it }
    fn of_result(result: &QueryResult, max_rows: usize) -> CypherResult<Html> { Html::of_result(result, max_rows) }
    fn of_schema(description: &GraphDescription) -> Html { Html::of_schema(description) }
    fn has_picture(it: &Html) -> bool { Html::has_picture(it) }
    fn page(it: &Html) -> String { Html::page(it) }
    fn fragment(it: &Html) -> String { Html::fragment(it) }
}

#[rustfmt::skip]
mod of_node_table {
    use super::*;
    fn traits(it: NodeTable) -> impl Debug + Clone + Send + Sync + Unpin { it }
    fn new(name: impl Into<String>, data: impl Into<TableData>, key: impl Into<String>) -> NodeTable { NodeTable::new(name, data, key) }
    fn labels(it: NodeTable, labels: impl IntoIterator<Item = impl Into<String>>) -> NodeTable { NodeTable::labels(it, labels) }
    fn label_column(it: NodeTable, column: impl Into<String>) -> NodeTable { NodeTable::label_column(it, column) }
    fn properties(it: NodeTable, columns: impl IntoIterator<Item = impl Into<String>>) -> NodeTable { NodeTable::properties(it, columns) }
    fn named_properties(it: NodeTable, pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> NodeTable { NodeTable::named_properties(it, pairs) }
    fn delimiter(it: NodeTable, delimiter: char) -> NodeTable { NodeTable::delimiter(it, delimiter) }
    fn version(it: NodeTable, version: u64) -> NodeTable { NodeTable::version(it, version) }
    fn first_version(it: NodeTable, version: u64) -> NodeTable { NodeTable::first_version(it, version) }
    fn storage_options(it: NodeTable, options: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> NodeTable { NodeTable::storage_options(it, options) }
}

#[rustfmt::skip]
mod of_output_error {
    use super::*;
    fn traits(it: OutputError) -> impl Debug + Error + Send + Sync + Unpin { it }
    fn variants(it: OutputError) {
        match it {
            OutputError::Query(a) => { is::<CypherError>(a); }
            OutputError::Io(a) => { is::<std::io::Error>(a); }
            _ => {}
        }
    }
}

#[rustfmt::skip]
mod of_query {
    use super::*;
    fn traits(it: Query<'static>) -> impl Send + Sync + Unpin + Debug { it }
    fn parameters<'a>(it: Query<'a>, parameters: &'a Parameters) -> Query<'a> { Query::parameters(it, parameters) }
    fn timeout<'a>(it: Query<'a>, timeout: impl Into<Option<Duration>>) -> Query<'a> { Query::timeout(it, timeout) }
    fn cancellation<'a>(it: Query<'a>, cancellation: Cancellation) -> Query<'a> { Query::cancellation(it, cancellation) }
    fn interrupt_check<'a>(it: Query<'a>, interrupted: impl Fn() -> bool + Send + Sync + 'static) -> Query<'a> { Query::interrupt_check(it, interrupted) }
    fn execute<'a>(it: Query<'a>) -> CypherResult<QueryResult> { Query::execute(it) }
    async fn execute_async<'a>(it: Query<'a>) -> CypherResult<QueryResult> { Query::execute_async(it).await }
    fn stream<'a>(it: Query<'a>) -> CypherResult<QueryStream> { Query::stream(it) }
    async fn stream_async<'a>(it: Query<'a>) -> CypherResult<QueryStream> { Query::stream_async(it).await }
    fn explain<'a>(it: Query<'a>, analyze: bool) -> CypherResult<String> { Query::explain(it, analyze) }
    async fn explain_async<'a>(it: Query<'a>, analyze: bool) -> CypherResult<String> { Query::explain_async(it, analyze).await }
}

#[rustfmt::skip]
mod of_query_result {
    use super::*;
    fn traits(it: QueryResult) -> impl Debug + Clone + Send + Sync + Unpin { it }
    fn columns(it: &QueryResult) -> &[String] { QueryResult::columns(it) }
    fn types(it: &QueryResult) -> &[Type] { QueryResult::types(it) }
    fn warnings(it: &QueryResult) -> &[String] { QueryResult::warnings(it) }
    fn num_rows(it: &QueryResult) -> usize { QueryResult::num_rows(it) }
    fn rows(it: &QueryResult) -> CypherResult<Vec<Vec<Value>>> { QueryResult::rows(it) }
    fn to_arrow(it: &QueryResult) -> CypherResult<(SchemaRef, Vec<RecordBatch>)> { QueryResult::to_arrow(it) }
    fn to_json(it: &QueryResult) -> CypherResult<String> { QueryResult::to_json(it) }
}

#[rustfmt::skip]
mod of_query_stream {
    use super::*;
    fn traits(it: QueryStream) -> impl Send + Unpin + Iterator<Item = CypherResult<RecordBatch>> + Debug { it }
    fn columns(it: &QueryStream) -> &[String] { QueryStream::columns(it) }
    fn types(it: &QueryStream) -> &[Type] { QueryStream::types(it) }
    fn warnings(it: &QueryStream) -> &[String] { QueryStream::warnings(it) }
    fn schema(it: &QueryStream) -> CypherResult<SchemaRef> { QueryStream::schema(it) }
    fn next_result(it: &mut QueryStream) -> Option<CypherResult<QueryResult>> { QueryStream::next_result(it) }
    async fn next_result_async(it: &mut QueryStream) -> Option<CypherResult<QueryResult>> { QueryStream::next_result_async(it).await }
    fn into_async(it: QueryStream) -> impl Stream<Item = CypherResult<RecordBatch>> + Send + Unpin + 'static { QueryStream::into_async(it) }
}

#[rustfmt::skip]
mod of_relationship_table {
    use super::*;
    fn traits(it: RelationshipTable) -> impl Debug + Clone + Send + Sync + Unpin { it }
    fn new(name: impl Into<String>, data: impl Into<TableData>, source: (impl Into<String>, impl Into<String>), target: (impl Into<String>, impl Into<String>)) -> RelationshipTable { RelationshipTable::new(name, data, source, target) }
    fn relationship_type(it: RelationshipTable, relationship_type: impl Into<String>) -> RelationshipTable { RelationshipTable::relationship_type(it, relationship_type) }
    fn type_column(it: RelationshipTable, column: impl Into<String>) -> RelationshipTable { RelationshipTable::type_column(it, column) }
    fn key(it: RelationshipTable, column: impl Into<String>) -> RelationshipTable { RelationshipTable::key(it, column) }
    fn properties(it: RelationshipTable, columns: impl IntoIterator<Item = impl Into<String>>) -> RelationshipTable { RelationshipTable::properties(it, columns) }
    fn named_properties(it: RelationshipTable, pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> RelationshipTable { RelationshipTable::named_properties(it, pairs) }
    fn delimiter(it: RelationshipTable, delimiter: char) -> RelationshipTable { RelationshipTable::delimiter(it, delimiter) }
    fn version(it: RelationshipTable, version: u64) -> RelationshipTable { RelationshipTable::version(it, version) }
    fn first_version(it: RelationshipTable, version: u64) -> RelationshipTable { RelationshipTable::first_version(it, version) }
    fn storage_options(it: RelationshipTable, options: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> RelationshipTable { RelationshipTable::storage_options(it, options) }
}

#[rustfmt::skip]
mod of_table_data {
    use super::*;
    fn traits(it: TableData) -> impl Debug + Clone + Send + Sync + Unpin + From<PathBuf> + From<&'static Path> + From<&'static str> + From<RecordBatch> + From<Vec<RecordBatch>> + From<Arc<dyn TableProvider>> { it }
    fn from_batches(schema: SchemaRef, batches: Vec<RecordBatch>) -> TableData { TableData::from_batches(schema, batches) }
    fn lance(uri: impl Into<PathBuf>) -> TableData { TableData::lance(uri) }
}

#[rustfmt::skip]
mod of_worker {
    use super::*;
    fn traits(it: Worker) -> impl Debug + Send + Sync + Unpin { it }
    fn bind(address: SocketAddr, token: Option<&str>) -> CypherResult<Worker> { Worker::bind(address, token) }
    fn address(it: &Worker) -> SocketAddr { Worker::address(it) }
    fn memory_limit(it: Worker, bytes: usize) -> Worker { Worker::memory_limit(it, bytes) }
    fn threads(it: Worker, threads: usize) -> Worker { Worker::threads(it, threads) }
    fn storage_options(it: Worker, options: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Worker { Worker::storage_options(it, options) }
    fn serve(it: Worker) -> CypherResult<()> { Worker::serve(it) }
}
