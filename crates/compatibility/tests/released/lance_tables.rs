//! `datafusion-cypher-lance`

use datafusion::arrow::array::ArrayRef;
use datafusion::catalog::TableProvider;
use datafusion_csr_exec::ColumnSource;
use datafusion_cypher_lance::{Hits, IndexKind, LanceIndex, LanceOptions, LanceTable, Metric, Search, lance as _};
use lance::Dataset;
use std::fmt::Debug;
use std::sync::Arc;

use super::{DataFusionResult, is};

#[rustfmt::skip]
mod of_hits {
    use super::*;
    fn traits(it: Hits) -> impl Debug + Clone + Send + Sync + Unpin { it }
    fn fields(Hits { keys, measures, .. }: Hits) -> (ArrayRef, Vec<f64>) { (keys, measures) }
}

#[rustfmt::skip]
mod of_index_kind {
    use super::*;
    fn traits(it: IndexKind) -> impl Debug + Clone + Copy + PartialEq + Eq + Send + Sync + Unpin { it }
    fn variants(it: IndexKind) {
        match it {
            IndexKind::Vector(a) => { is::<Metric>(a); }
            IndexKind::Text => {}
            _ => {}
        }
    }
}

#[rustfmt::skip]
mod of_lance_index {
    use super::*;
    fn traits(it: LanceIndex) -> impl Debug + Clone + PartialEq + Eq + Send + Sync + Unpin { it }
    fn fields(LanceIndex { name, column, kind, .. }: LanceIndex) -> (String, String, IndexKind) { (name, column, kind) }
}

#[rustfmt::skip]
mod of_lance_options {
    use super::*;
    fn traits(it: LanceOptions) -> impl Clone + PartialEq + Eq + Send + Sync + Unpin + Debug { it }
    fn new(uri: impl Into<String>) -> LanceOptions { LanceOptions::new(uri) }
    fn version(it: LanceOptions, version: impl Into<Option<u64>>) -> LanceOptions { LanceOptions::version(it, version) }
    fn storage(it: LanceOptions, options: impl IntoIterator<Item = (String, String)>) -> LanceOptions { LanceOptions::storage(it, options) }
    fn cache_bytes(it: LanceOptions, cache_bytes: usize) -> LanceOptions { LanceOptions::cache_bytes(it, cache_bytes) }
    async fn open(it: &LanceOptions) -> DataFusionResult<LanceTable> { LanceOptions::open(it).await }
    async fn reopen(it: &LanceOptions, earlier: &LanceTable) -> DataFusionResult<LanceTable> { LanceOptions::reopen(it, earlier).await }
}

#[rustfmt::skip]
mod of_lance_table {
    use super::*;
    fn traits(it: LanceTable) -> impl Clone + Send + Sync + Unpin + ColumnSource + TableProvider + Debug { it }
    async fn search(it: &LanceTable, index: &LanceIndex, key: &str, search: Search) -> DataFusionResult<Hits> { LanceTable::search(it, index, key, search).await }
    fn version(it: &LanceTable) -> u64 { LanceTable::version(it) }
    fn rows(it: &LanceTable) -> usize { LanceTable::rows(it) }
    fn indexes(it: &LanceTable) -> &[LanceIndex] { LanceTable::indexes(it) }
    fn dataset(it: &LanceTable) -> &Arc<Dataset> { LanceTable::dataset(it) }
}

#[rustfmt::skip]
mod of_metric {
    use super::*;
    fn traits(it: Metric) -> impl Debug + Clone + Copy + PartialEq + Eq + Send + Sync + Unpin { it }
    fn variants(it: Metric) {
        match it {
            Metric::L2 => {}
            Metric::Cosine => {}
            Metric::Dot => {}
            Metric::Hamming => {}
            _ => {}
        }
    }
}

#[rustfmt::skip]
mod of_search {
    use super::*;
    fn traits(it: Search) -> impl Debug + Clone + Default + Send + Sync + Unpin { it }
    fn fields(Search { limit, among, probes, refine, .. }: Search) -> (Option<usize>, Option<ArrayRef>, Option<usize>, Option<usize>) { (limit, among, probes, refine) }
    fn near(vector: Vec<f64>) -> Search { Search::near(vector) }
    fn words(text: impl Into<String>) -> Search { Search::words(text) }
}
