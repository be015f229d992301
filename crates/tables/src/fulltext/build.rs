//! Indexes a stream of texts, in segments of bounded size.

use arrow::array::{Array, AsArray, RecordBatch, StringArray, StringBuilder};
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::execution::memory_pool::MemoryReservation;
use futures::TryStreamExt;
use tantivy::directory::RamDirectory;
use tantivy::schema::{Field, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::tokenizer::TokenizerManager;
use tantivy::{Index, IndexReader, IndexSettings, ReloadPolicy, Searcher, SingleSegmentIndexWriter, TantivyDocument};

use super::failed;
use super::words::Words;

const TOKENIZER: &str = "words";
/// tantivy sizes its first hash table by this. The table grows as it must.
const FIRST_BUDGET: usize = 1 << 20;
/// The first pages of the two arenas that words go to.
const FIRST_PAGES: usize = 2 << 20;
/// About a millisecond's worth of text. Then the task yields, so that it can be cancelled.
const BYTES_BETWEEN_YIELDS: usize = 64 << 10;

/// A tantivy index of one segment.
pub(super) struct Segment {
    pub searcher: Searcher,
    /// Of each document, by its number.
    pub keys: StringArray,
    _memory: MemoryReservation,
}

struct Writer {
    index: SingleSegmentIndexWriter,
    /// What `index` reports while it is empty. Most of it is pages for columns, which are never touched here.
    empty_bytes: usize,
    directory: RamDirectory,
    keys: StringBuilder,
    memory: MemoryReservation,
}

/// A segment is finished once its writer holds `segment_bytes`. That bounds the memory of the build, and the time of each
/// step that cannot be interrupted, here and in a search.
pub(super) async fn segments(
    mut rows: SendableRecordBatchStream,
    segment_bytes: usize,
    memory: MemoryReservation,
) -> Result<Vec<Segment>> {
    let (mut segments, mut current, mut unyielded) = (Vec::new(), None, 0);
    while let Some(batch) = rows.try_next().await? {
        let columns = strings(&batch)?;
        let (keys, texts) = (columns[0], &columns[1..]);
        for row in (0..batch.num_rows()).filter(|&row| texts.iter().any(|column| column.is_valid(row))) {
            let mut document = TantivyDocument::new();
            for (field, column) in (0..).zip(texts).filter(|(_, column)| column.is_valid(row)) {
                document.add_text(Field::from_field_id(field), column.value(row));
                unyielded += column.value(row).len();
            }
            let writer = match &mut current {
                Some(writer) => writer,
                none => none.insert(Writer::new(texts.len(), memory.new_empty()).map_err(failed)?),
            };
            if writer.add(keys.value(row), document)? >= segment_bytes {
                segments.extend(current.take().map(Writer::finish).transpose()?);
            }
            unyielded += keys.value(row).len();
            if unyielded >= BYTES_BETWEEN_YIELDS {
                unyielded = 0;
                tokio::task::yield_now().await;
            }
        }
    }
    segments.extend(current.map(Writer::finish).transpose()?);
    Ok(segments)
}

fn strings(batch: &RecordBatch) -> Result<Vec<&StringArray>> {
    let columns: Option<Vec<_>> = batch.columns().iter().map(|column| column.as_string_opt()).collect();
    columns.filter(|columns| columns.len() > 1).ok_or_else(|| internal_datafusion_err!("keys and texts must be Utf8"))
}

impl Writer {
    fn new(fields: usize, memory: MemoryReservation) -> tantivy::Result<Self> {
        let indexing = TextFieldIndexing::default()
            .set_tokenizer(TOKENIZER)
            .set_index_option(IndexRecordOption::WithFreqsAndPositions);
        let mut schema = Schema::builder();
        for field in 0..fields {
            schema
                .add_text_field(&format!("text{field}"), TextOptions::default().set_indexing_options(indexing.clone()));
        }
        let tokenizers = TokenizerManager::new();
        tokenizers.register(TOKENIZER, Words::default());
        let settings = IndexSettings { docstore_compress_dedicated_thread: false, ..IndexSettings::default() };
        let builder = Index::builder().schema(schema.build()).tokenizers(tokenizers).settings(settings);
        // tantivy's usual writer has threads of its own, and does not tell how much memory it holds.
        let directory = RamDirectory::create();
        let index = builder.single_segment_index_writer(directory.clone(), FIRST_BUDGET)?;
        Ok(Self { empty_bytes: index.mem_usage(), index, directory, keys: StringBuilder::new(), memory })
    }

    /// Returns the bytes that it then holds.
    fn add(&mut self, key: &str, document: TantivyDocument) -> Result<usize> {
        self.index.add_document(document).map_err(failed)?;
        self.keys.append_value(key);
        let words = FIRST_PAGES + self.index.mem_usage().saturating_sub(self.empty_bytes);
        let held = words + self.keys.values_slice().len() + size_of_val(self.keys.offsets_slice());
        // Finishing writes a smaller copy of all of it.
        if self.memory.size() < held + held / 2 {
            self.memory.try_resize(2 * held)?;
        }
        Ok(held)
    }

    fn finish(mut self) -> Result<Segment> {
        let index = self.index.finalize().map_err(failed)?;
        let reader: IndexReader =
            index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into().map_err(failed)?;
        let mut keys = self.keys.finish();
        keys.shrink_to_fit();
        self.memory.try_resize(self.directory.total_mem_usage() + keys.get_array_memory_size())?;
        Ok(Segment { searcher: reader.searcher(), keys, _memory: self.memory })
    }
}
