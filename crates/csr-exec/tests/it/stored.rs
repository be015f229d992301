//! The stored index against the one that is built in memory.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow::array::{
    ArrayRef, BooleanArray, DictionaryArray, Float64Array, Int32Array, ListArray, NullArray, RecordBatch, StringArray,
    StructArray,
};
use arrow::compute::concat_batches;
use arrow::datatypes::{Float32Type, Int32Type, SchemaRef};
use async_trait::async_trait;
use datafusion::common::Result;
use datafusion::prelude::*;
use datafusion_csr_exec::*;
use datafusion_cypher_exec::HeadroomPool;

use crate::graph::*;

/// Rows with an identity, which count how often they are read.
struct Known {
    rows: Vec<RecordBatch>,
    reads: Arc<AtomicUsize>,
}

#[async_trait]
impl ColumnSource for Known {
    fn schema(&self) -> SchemaRef {
        self.rows.schema()
    }

    async fn read(&self, columns: &[usize]) -> Result<Vec<RecordBatch>> {
        self.reads.fetch_add(1, Ordering::Relaxed);
        self.rows.read(columns).await
    }

    fn parts(&self, _: &[usize]) -> Option<Vec<Part>> {
        Some(vec![Part::new("all rows", self.rows[0].num_rows())])
    }
}

/// Three keys of one table, and relationships by each. The fixture holds this graph, so it must not change.
struct Towns {
    rows: i64,
    columns: Vec<Arc<StoredColumn>>,
    keys: Vec<(Arc<NodeIndex>, ArrayRef)>,
    roads: Vec<Arc<Adjacency>>,
    reads: Arc<AtomicUsize>,
}

fn keys(rows: impl Iterator<Item = i64> + Clone) -> [ArrayRef; 3] {
    let names = StringArray::from_iter_values(rows.clone().map(|row| format!("tøwn {row}")));
    [integers(rows.clone().map(|row| row * 2 - 5)), integers(rows.map(|row| row * row * 1_000_003)), Arc::new(names)]
}

fn properties(rows: i64) -> Vec<(&'static str, ArrayRef)> {
    let some = |every: i64| (0..rows).map(move |row| (row % every != 1).then_some(row));
    let flags: ArrayRef = Arc::new(BooleanArray::from_iter(some(5).map(|row| row.map(|row| row % 3 == 0))));
    let days: ArrayRef = Arc::new(Int32Array::from_iter(some(4).map(|row| row.map(|row| row as i32))));
    let notes: ArrayRef = Arc::new(StringArray::from_iter(some(3).map(|row| Some("é".repeat(row? as usize % 40)))));
    let vectors = some(6).map(|row| row.map(|row| (0..row % 4).map(|item| Some(item as f32))));
    let kinds = some(7).map(|row| row.map(|row| ["port", "spa"][row as usize % 2]));
    let pair = |first: &ArrayRef| StructArray::try_from(vec![("first", first.clone()), ("day", days.clone())]).unwrap();
    vec![
        ("area", Arc::new(Float64Array::from_iter(some(2).map(|row| row.map(|row| row as f64 / 4.0))))),
        ("fixed", Arc::new(pair(&flags))),
        ("varying", Arc::new(pair(&notes))),
        ("flag", flags),
        ("note", notes),
        ("vector", Arc::new(ListArray::from_iter_primitive::<Float32Type, _, _>(vectors))),
        ("kind", Arc::new(DictionaryArray::<Int32Type>::from_iter(kinds))),
        ("nothing", Arc::new(NullArray::new(rows as usize))),
    ]
}

impl Towns {
    fn new(rows: i64, memory: usize, folder: Option<&Path>) -> Self {
        let index_dir = folder.map(|folder| Arc::new(IndexDir::new(folder)));
        let (storage, reads) = (Storage::new(Arc::new(HeadroomPool::new(memory))).index_dir(index_dir), Arc::default());
        let table = |name: &str, columns: Vec<(&str, ArrayRef)>| {
            let rows = Known { rows: vec![RecordBatch::try_from_iter(columns).unwrap()], reads: Arc::clone(&reads) };
            Arc::new(StoredTable::in_storage(name, Arc::new(rows), storage.clone()))
        };
        let all: Vec<_> = ["dense", "sparse", "name"].into_iter().zip(keys(0..rows)).chain(properties(rows)).collect();
        let towns = table("towns", all.clone());
        let columns = all.iter().map(|(name, _)| towns.column(col(*name)).unwrap()).collect();
        let index = |(name, _): &(&str, _)| Arc::new(NodeIndex::new(0, towns.clone(), col(*name)).unwrap());
        let indexes: Vec<_> = all[..3].iter().map(index).collect();

        // Some roads are loops, some parallel, and some end at no town. Those that are `first` leave a town once.
        let [from, to] = [1, 7].map(|step| keys((0..3 * rows).map(move |road| road * step % (rows + 2))));
        let first: ArrayRef = Arc::new(BooleanArray::from_iter((0..3 * rows).map(|road| Some(road < rows))));
        let mut roads = Vec::new();
        for (kind, ((from, to), index)) in from.into_iter().zip(to).zip(&indexes).enumerate() {
            let table = table(&format!("roads {kind}"), vec![("from", from), ("to", to), ("first", first.clone())]);
            let (source, target) = ((index.clone(), col("from")), (index.clone(), col("to")));
            roads.push(Arc::new(Adjacency::new(0, table, source, target, (kind == 1).then(|| col("first"))).unwrap()));
        }
        Self { rows, columns, keys: indexes.into_iter().zip(keys(-3..rows + 3)).collect(), roads, reads }
    }

    async fn store(&self, folder: &Path) -> Vec<PieceOutcome> {
        let (writer, mut outcomes) = (IndexWriter::open(folder).await.unwrap(), Vec::new());
        for column in &self.columns {
            outcomes.push(writer.column(column).await.unwrap());
        }
        for (index, _) in &self.keys {
            outcomes.push(writer.keys(index).await.unwrap());
        }
        for roads in &self.roads {
            outcomes.push(writer.adjacency(roads).await.unwrap());
        }
        assert!(writer.finish().unwrap() > 0);
        outcomes.dedup();
        outcomes
    }

    /// Every value, key and list.
    async fn contents(&self) -> (Vec<RecordBatch>, Vec<Dangling>) {
        let session = session(8192, 1);
        let towns = || input(&session, vec![("town", ids((0..self.rows).rev().map(Some)))]);
        let mut plans = vec![Scan::new("town", [self.keys[0].0.clone()]).build()];
        for column in &self.columns {
            plans.push(Fetch::new().column("value", "town", [(0, FetchSource::Column(column.clone()))]).build(towns()));
        }
        for (index, keys) in &self.keys {
            let keys = input(&session, vec![("key", keys.clone())]);
            plans.push(Seek::new("town").by_key(index.clone(), Probe::Value(col("key"))).build(keys));
        }
        let (mut results, mut dangling) = (Vec::new(), Vec::new());
        for roads in &self.roads {
            dangling.push(roads.dangling().await.unwrap());
            // A few rows are derived singly, and many all at once.
            for rows in [[0, 1, self.rows + 2].to_vec(), Vec::from_iter(0..3 * self.rows)] {
                for column in [roads.source_ids(), roads.target_ids(), roads.parallel_ranks()] {
                    let roads = input(&session, vec![("road", ids(rows.iter().copied().map(Some)))]);
                    plans.push(Fetch::new().column("value", "road", [(0, FetchSource::Column(column))]).build(roads));
                }
            }
            for direction in [Direction::Forward, Direction::Backward] {
                let hop = Hop::new(roads.clone(), direction).skip_loops(direction == Direction::Backward);
                plans.push(Expand::new(Leg::new("town", vec![hop]).relationship("road")).to_new("next").build(towns()));
            }
        }
        for plan in plans.into_iter().map(Result::unwrap) {
            let schema = Arc::clone(plan.schema().inner());
            results.push(concat_batches(&schema, &run(&session, plan).await).unwrap());
        }
        (results, dangling)
    }

    async fn assert_mapped(rows: i64, folder: &Path) {
        let mapped = Self::new(rows, AMPLE, Some(folder));
        assert!(mapped.contents().await == Self::new(rows, AMPLE, None).contents().await);
        assert_eq!(mapped.reads.load(Ordering::Relaxed), 0);
    }
}

const AMPLE: usize = 1 << 30;

/// The memory is so small that the columns take many windows, and the sorts many runs.
#[tokio::test]
async fn what_is_stored_equals_what_is_built_and_needs_no_table() {
    for (rows, memory) in [(0, AMPLE), (1, AMPLE), (70, AMPLE), (1500, 100_000)] {
        let folder = tempfile::tempdir().unwrap();
        let store = async || Towns::new(rows, memory, Some(folder.path())).store(folder.path()).await;
        assert_eq!(store().await, [PieceOutcome::Written]);
        Towns::assert_mapped(rows, folder.path()).await;
        assert_eq!(store().await, [PieceOutcome::Kept]);
    }
}

/// Written once, by the release that introduced the format. Never write it again.
#[cfg(target_endian = "little")]
#[tokio::test]
async fn an_index_of_the_first_format_is_used_whole() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored-v1");
    IndexDir::new(&folder).verify().await.unwrap();
    Towns::assert_mapped(12, &folder).await;
}

#[tokio::test]
async fn any_flipped_byte_is_found() {
    let (folder, alone) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    Towns::new(12, AMPLE, Some(folder.path())).store(folder.path()).await;
    for kind in ["towns_note.column", "towns_sparse.keys", "roads_0.adjacency"] {
        let mut files = std::fs::read_dir(folder.path()).unwrap().map(|file| file.unwrap());
        let file = files.find(|file| file.file_name().to_string_lossy().starts_with(kind)).unwrap();
        let (bytes, copy) = (std::fs::read(file.path()).unwrap(), alone.path().join(file.file_name()));
        for position in 0..bytes.len() {
            let mut flipped = bytes.clone();
            flipped[position] ^= 0x10;
            std::fs::write(&copy, flipped).unwrap();
            let error = IndexDir::new(alone.path()).verify().await.unwrap_err();
            assert!(error.to_string().contains(kind), "{position}: {error}");
        }
        std::fs::remove_file(copy).unwrap();
    }
}

#[tokio::test]
async fn the_least_recently_used_column_gives_way_though_a_plan_is_kept() {
    let (session, reads) = (session(8192, 1), Arc::new(AtomicUsize::new(0)));
    let rows = vec![RecordBatch::try_from_iter(["a", "b", "c"].map(|name| (name, integers(0..1000)))).unwrap()];
    let table =
        StoredTable::new("t", Arc::new(Known { rows, reads: reads.clone() }), Arc::new(HeadroomPool::new(25_000)));
    let [a, b, c] = ["a", "b", "c"].map(|name| {
        let source = [(0, FetchSource::Column(table.column(col(name)).unwrap()))];
        Fetch::new().column("x", "id", source).keep(["x"]).build(input(&session, vec![("id", ids([Some(7)]))])).unwrap()
    });
    for (plan, reads_so_far) in [(&a, 1), (&b, 2), (&a, 2), (&c, 3), (&a, 3), (&c, 3), (&b, 4), (&c, 4), (&a, 5)] {
        assert_eq!(crate::graph::rows(&run(&session, plan.clone()).await), [[Some(7)]]);
        assert_eq!(reads.load(Ordering::Relaxed), reads_so_far);
    }
}
