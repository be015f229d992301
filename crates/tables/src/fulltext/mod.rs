//! A full-text index in memory, over columns of any table. tantivy holds the words and scores them by BM25.

mod build;
mod query;
mod words;

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::StringArray;
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::{DataFusionError, Result};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation};
use tantivy::query::{Bm25StatisticsProvider, EnableScoring};
use tantivy::schema::Field;
use tantivy::{TantivyError, Term};

use build::Segment;
pub use query::TextQuery;

/// The bounds of what a segment's writer holds. An empty one takes half of the least.
const LEAST_SEGMENT_BYTES: usize = 4 << 20;
const MOST_SEGMENT_BYTES: usize = 32 << 20;
/// All writers together get this part of the memory limit.
const WRITERS_SHARE: usize = 16;

/// The words of some columns. Its memory stays reserved until it is dropped.
pub struct TextIndex {
    segments: Vec<Segment>,
    pool: Arc<dyn MemoryPool>,
}

/// A score and a key.
type Hit<'a> = (f32, &'a str);

impl TextIndex {
    /// Reads the streams side by side. Each has a key and then the texts, all as `Utf8`. `name` is for messages.
    pub async fn build(name: &str, streams: Vec<SendableRecordBatchStream>, pool: Arc<dyn MemoryPool>) -> Result<Self> {
        let limit = if let MemoryLimit::Finite(limit) = pool.memory_limit() { limit } else { usize::MAX };
        let segment_bytes =
            (limit / WRITERS_SHARE / streams.len().max(1)).clamp(LEAST_SEGMENT_BYTES, MOST_SEGMENT_BYTES);
        let memory = MemoryConsumer::new(format!("the full-text index of {name}")).register(&pool);
        let start = |rows| SpawnedTask::spawn(build::segments(rows, segment_bytes, memory.new_empty()));
        let tasks: Vec<_> = streams.into_iter().map(start).collect();
        let mut segments = Vec::new();
        for task in tasks {
            segments.extend(task.join().await.map_err(|error| DataFusionError::ExecutionJoin(Box::new(error)))??);
        }
        Ok(Self { segments, pool })
    }

    /// The keys and scores of the best `limit` matches, the highest first and equal ones by their keys.
    pub async fn search(
        &self,
        query: &TextQuery,
        limit: Option<usize>,
        among: Option<&StringArray>,
    ) -> Result<(StringArray, Vec<f64>)> {
        let (mut hits, limit): (Vec<Hit>, _) = (Vec::new(), limit.unwrap_or(usize::MAX));
        let memory = MemoryConsumer::new("a full-text search").register(&self.pool);
        let among: Option<HashSet<&str>> = among.map(|keys| keys.iter().flatten().collect());
        if let Some(first) = self.segments.first() {
            let weight = query.0.weight(EnableScoring::enabled_from_statistics_provider(self, &first.searcher));
            let weight = weight.map_err(failed)?;
            let mut least = f32::MIN;
            for Segment { searcher, keys, .. } in &self.segments {
                let most = (hits.len() + searcher.num_docs() as usize).min(limit.saturating_mul(2));
                reserve_hits(&memory, most, 0)?;
                let mut add = |document: u32, score: f32| {
                    let key = keys.value(document as usize);
                    if score >= least && among.as_ref().is_none_or(|keys| keys.contains(key)) {
                        hits.push((score, key));
                        if hits.len() / 2 >= limit {
                            keep_best(&mut hits, limit);
                            least = hits.last().map_or(least, |(score, _)| *score);
                        }
                    }
                };
                // Skipping blocks would need each segment's mean length of a text to be that of all.
                weight.for_each(searcher.segment_reader(0), &mut add).map_err(failed)?;
                tokio::task::yield_now().await;
            }
        }
        keep_best(&mut hits, limit);
        reserve_hits(&memory, hits.len(), hits.iter().map(|(_, key)| key.len()).sum())?;
        let keys = StringArray::from_iter_values(hits.iter().map(|(_, key)| key));
        Ok((keys, hits.iter().map(|(score, _)| f64::from(*score)).collect()))
    }

    fn sum(&self, of: impl Fn(&dyn Bm25StatisticsProvider) -> tantivy::Result<u64>) -> tantivy::Result<u64> {
        self.segments.iter().map(|segment| of(&segment.searcher)).sum()
    }
}

/// A vector may have room for twice its items.
fn reserve_hits(memory: &MemoryReservation, hits: usize, key_bytes: usize) -> Result<()> {
    memory.try_resize(2 * hits * size_of::<Hit>() + key_bytes)
}

fn keep_best(hits: &mut Vec<Hit>, count: usize) {
    hits.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    hits.truncate(count);
}

/// Scores do not depend on how the rows were split into segments.
impl Bm25StatisticsProvider for TextIndex {
    fn total_num_tokens(&self, field: Field) -> tantivy::Result<u64> {
        self.sum(|segment| segment.total_num_tokens(field))
    }

    fn total_num_docs(&self) -> tantivy::Result<u64> {
        self.sum(|segment| segment.total_num_docs())
    }

    fn doc_freq(&self, term: &Term) -> tantivy::Result<u64> {
        self.sum(|segment| segment.doc_freq(term))
    }
}

fn failed(error: TantivyError) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}
