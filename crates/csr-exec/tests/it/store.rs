//! Loading columns and building indexes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow::array::{RecordBatch, RecordBatchOptions, StringArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::common::{DataFusionError, Result, exec_err};
use datafusion::datasource::MemTable;
use datafusion::execution::memory_pool::{GreedyMemoryPool, MemoryPool};
use datafusion::prelude::*;
use datafusion_csr_exec::*;
use futures::FutureExt;
use rand::prelude::*;

use crate::graph::*;

fn pool(bytes: usize) -> Arc<dyn MemoryPool> {
    Arc::new(GreedyMemoryPool::new(bytes))
}

async fn values(column: Arc<StoredColumn>, len: i64) -> Row {
    let session = session(8192, 1);
    let fetch = Fetch::new().column("x", "id", [(0, FetchSource::Column(column))]).keep(["x"]);
    rows(&run(&session, fetch.build(input(&session, vec![("id", ids((0..len).map(Some)))])).unwrap()).await).concat()
}

#[tokio::test]
async fn a_duplicate_or_null_key_is_named() {
    for (keys, message) in [
        (integers([1, 2, 3, 2]), "`towns` has the duplicate key `2`, in rows 2 and 4"),
        (integers([i64::MIN, i64::MAX, i64::MAX]), "duplicate key `9223372036854775807`"),
        (Arc::new(StringArray::from(vec!["a", "b", "a"])), "duplicate key `a`"),
        (integers([Some(1), None]), "`towns` has a null key, in row 2"),
    ] {
        let error =
            NodeIndex::new(0, table("towns", vec![("key", keys)]), col("key")).unwrap().warm().await.unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
}

#[tokio::test]
async fn an_adjacency_tells_the_ends_ranks_and_faults_of_its_rows() {
    let nodes = Arc::new(NodeIndex::new(0, table("nodes", vec![("key", integers([10, 20]))]), col("key")).unwrap());
    let sources =
        cast(&integers([Some(10), Some(20), Some(10), None, Some(10), Some(10), None]), &DataType::Int16).unwrap();
    let kinds = integers([Some(1), Some(1), Some(1), Some(1), Some(1), Some(2), None]);
    let links = table("links", vec![("s", sources), ("t", integers([20, 20, 20, 10, 99, 20, 98])), ("kind", kinds)]);
    let links = Adjacency::new(0, links, (nodes.clone(), col("s")), (nodes, col("t")), Some(col("kind").eq(lit(1i32))))
        .unwrap();

    let padded = |values: [i64; 3]| values.map(Some).into_iter().chain([None; 4]).collect::<Row>();
    assert_eq!(values(links.source_ids(), 7).await, padded([0, 1, 0]));
    assert_eq!(values(links.target_ids(), 7).await, padded([1, 1, 1]));
    assert_eq!(values(links.parallel_ranks(), 7).await, padded([1, 1, 2]));
    let Dangling { source, target, .. } = links.dangling().await.unwrap();
    assert_eq!((source.null, source.unknown, target.null, target.unknown), (1, 0, 0, 1));
    assert_eq!(target.samples, ["99"]);
}

#[tokio::test]
async fn sparse_keys_resolve_in_order_and_out_of_order() {
    let random = &mut StdRng::seed_from_u64(0);
    let keys: Vec<i64> = (0..1023).map(|_| random.random()).collect();
    let ends: Vec<i64> =
        (0..1023).flat_map(|row| [row, row]).chain((0..3000).map(|_| random.random_range(0..1100))).collect();
    let nodes = Arc::new(NodeIndex::new(0, table("nodes", vec![("key", integers(keys.clone()))]), col("key")).unwrap());
    let ends_keys = integers(ends.iter().map(|&row| keys.get(row as usize).copied().unwrap_or(row)));
    let links = vec![RecordBatch::try_from_iter([("s", ends_keys)]).unwrap()];
    let links = Arc::new(StoredTable::new("links", Arc::new(links), pool(1 << 20)));
    let links = Adjacency::new(0, links, (nodes.clone(), col("s")), (nodes, col("s")), None).unwrap();
    let expected: Row = ends.iter().map(|&row| (row < 1023).then_some(row)).collect();
    assert_eq!(values(links.source_ids(), ends.len() as i64).await, expected);
}

/// Fails its first read.
struct Flaky(Vec<RecordBatch>, AtomicUsize);

#[async_trait]
impl ColumnSource for Flaky {
    fn schema(&self) -> SchemaRef {
        self.0.schema()
    }

    async fn read(&self, columns: &[usize]) -> Result<Vec<RecordBatch>> {
        if self.1.fetch_add(1, Ordering::Relaxed) == 0 {
            return exec_err!("not yet");
        }
        tokio::task::yield_now().await;
        self.0.read(columns).await
    }
}

#[tokio::test]
async fn a_load_is_retried_after_an_error_and_shared_after_a_cancellation() {
    let source = Arc::new(Flaky(batches(vec![("x", integers(0..20))]), AtomicUsize::new(0)));
    let table = StoredTable::new("t", source.clone(), pool(1 << 20));
    let column = table.column(col("x")).unwrap();
    assert!(Arc::ptr_eq(&column, &table.column(col("x")).unwrap()));
    assert!(column.load().await.is_err());
    assert!(column.load().now_or_never().is_none());
    futures::try_join!(column.load(), column.load()).unwrap();
    assert_eq!(source.1.load(Ordering::Relaxed), 2);
}

#[tokio::test]
async fn stored_data_is_reserved_and_given_back() {
    for (limit, fits) in [(20_000, false), (200_000, true)] {
        let pool = pool(limit);
        let table = Arc::new(StoredTable::new("t", Arc::new(batches(vec![("x", integers(0..1000))])), pool.clone()));
        let nodes = Arc::new(NodeIndex::new(0, table.clone(), col("x")).unwrap());
        let links = Adjacency::new(0, table, (nodes.clone(), col("x")), (nodes, col("x")), None).unwrap();
        match links.warm().await {
            Ok(()) => {
                assert!(fits && pool.reserved() >= 28_000);
                drop(links);
                assert_eq!(pool.reserved(), 0);
            }
            Err(error) => assert!(!fits && matches!(error, DataFusionError::ResourcesExhausted(_)), "{error}"),
        }
    }
}

#[tokio::test]
async fn a_table_with_too_many_rows_is_refused_by_name() {
    let options = RecordBatchOptions::new().with_row_count(Some(1 << 32));
    let batch = RecordBatch::try_new_with_options(Arc::new(Schema::empty()), Vec::new(), &options).unwrap();
    let column = StoredTable::new("grains", Arc::new(vec![batch]), pool(1 << 20)).column(lit(1)).unwrap();
    let error = column.load().await.unwrap_err();
    assert!(error.to_string().contains("table `grains` has 4294967296 rows"), "{error}");
}

#[tokio::test]
async fn the_columns_of_a_provider_line_up() {
    let parts = batches(vec![("x", integers(0..40)), ("y", integers(100..140))]);
    let provider = MemTable::try_new(parts[0].schema(), parts.chunks(3).map(<[_]>::to_vec).collect()).unwrap();
    let source = ProviderSource::new(Arc::new(provider), session(8192, 4).state());
    let table = StoredTable::new("t", Arc::new(source), pool(1 << 20));
    let x = values(table.column(col("x") + lit(100)).unwrap(), 40).await;
    assert_eq!(x, values(table.column(col("y")).unwrap(), 40).await);
}

#[tokio::test]
async fn distinct_values_are_estimated_within_a_factor_of_two() {
    for distinct in [1, 50, 5000, 50_000] {
        let batch =
            RecordBatch::try_from_iter([("x", integers((0..50_000).map(|row| row * distinct / 50_000)))]).unwrap();
        let column = StoredTable::new("t", Arc::new(vec![batch]), pool(1 << 20)).column(col("x")).unwrap();
        let estimate = column.distinct_estimate().await.unwrap() as i64;
        assert!(estimate * 2 > distinct && estimate < distinct * 2, "{estimate} for {distinct}");
    }
}
