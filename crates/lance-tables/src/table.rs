//! One version of a dataset.

use std::fmt;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::{DataFusionError, Result, exec_datafusion_err};
use datafusion::execution::memory_pool::MemoryPool;
use futures::stream::BoxStream;
use futures::{StreamExt, TryFutureExt, TryStreamExt, stream};
use lance::Dataset;
use lance::dataset::fragment::FileFragment;
use lance::dataset::scanner::Scanner;
use lance::datatypes::BlobHandling;
use lance_table::format::Fragment;

use crate::columns::{shown_field, shown_values};
use crate::open::cause;
use crate::{LanceIndex, LanceOptions};

const FRAGMENTS_AT_ONCE: usize = 32;
/// Keeps a batch of blobs or embeddings small, whatever its number of rows.
const BATCH_BYTES: u64 = 16 << 20;

/// One version of a Lance dataset, as a `TableProvider` and a `ColumnSource`. Clones share everything.
///
/// Rows are numbered in the order of their fragments, without the deleted ones. Blobs are read as binary values, JSON as
/// text, and bfloat16 as Float32.
#[derive(Clone)]
pub struct LanceTable(pub(crate) Arc<Version>);

pub(crate) struct Version {
    dataset: Arc<Dataset>,
    options: LanceOptions,
    /// Where its caches are counted.
    pool: Arc<dyn MemoryPool>,
    pub schema: SchemaRef,
    pub fragments: Vec<LiveFragment>,
    indexes: Vec<LanceIndex>,
}

pub(crate) struct LiveFragment {
    pub metadata: Fragment,
    pub stored_rows: usize,
    /// Ascending. They are read on opening, because a refresh needs them after their file may have been cleaned up.
    pub deleted: Arc<[u32]>,
}

impl LanceTable {
    pub(crate) async fn new(dataset: Dataset, options: LanceOptions, pool: Arc<dyn MemoryPool>) -> Result<Self> {
        let dataset = Arc::new(dataset);
        let describe = async {
            let output = dataset.scan().blob_handling(BlobHandling::AllBinary).schema().await?;
            let reads: Vec<_> = dataset.get_fragments().into_iter().map(LiveFragment::read).collect();
            let fragments: Vec<_> = stream::iter(reads).buffered(FRAGMENTS_AT_ONCE).try_collect().await?;
            Ok((output, fragments, LanceIndex::all_of(&dataset).await?))
        };
        let (output, fragments, indexes) = Box::pin(describe).await.map_err(|error| failure(&dataset, error))?;
        let fields = output.fields().iter().map(|field| shown_field(field));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        Ok(Self(Arc::new(Version { dataset, options, pool, schema, fragments, indexes })))
    }

    /// The number of the version.
    pub fn version(&self) -> u64 {
        self.dataset().version_id()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.0.fragments.iter().map(LiveFragment::rows).sum()
    }

    /// The vector and full-text indexes.
    pub fn indexes(&self) -> &[LanceIndex] {
        &self.0.indexes
    }

    /// The dataset at this version.
    pub fn dataset(&self) -> &Arc<Dataset> {
        &self.0.dataset
    }

    pub(crate) fn options(&self) -> &LanceOptions {
        &self.0.options
    }

    pub(crate) fn pool(&self) -> &Arc<dyn MemoryPool> {
        &self.0.pool
    }

    /// Batches in `schema`, some of the table's columns, from a scanner that `configure` has narrowed.
    pub(crate) fn batches(
        &self,
        schema: SchemaRef,
        configure: impl FnOnce(&mut Scanner) -> lance::Result<()> + Send + 'static,
    ) -> BoxStream<'static, Result<RecordBatch>> {
        let (table, mut scanner) = (self.clone(), self.dataset().scan());
        let names: Vec<String> = schema.fields().iter().map(|field| field.name().clone()).collect();
        let readahead = self.options().readahead_bytes();
        let start = async move {
            scanner.blob_handling(BlobHandling::AllBinary).batch_size_bytes(BATCH_BYTES.min(readahead));
            scanner.io_buffer_size(readahead).materialization_readahead_bytes(readahead);
            // The quotes keep a dot in a name from being read as a path.
            let columns: Vec<_> = names.iter().map(|name| (name, format!("`{}`", name.replace('`', "``")))).collect();
            scanner.project_with_transform(&columns)?;
            if columns.is_empty() {
                scanner.with_row_address();
            }
            configure(&mut scanner)?;
            scanner.try_into_stream().await
        };
        let batches = start.try_flatten_stream().map(move |batch| {
            let batch = batch.map_err(|error| table.error(error))?;
            let columns = batch.columns().iter().zip(schema.fields());
            let columns = columns.map(|(values, field)| shown_values(values, field)).collect();
            let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows())).with_match_field_names(false);
            Ok(RecordBatch::try_new_with_options(Arc::clone(&schema), columns, &rows)?)
        });
        batches.boxed()
    }

    pub(crate) fn error(&self, error: lance::Error) -> DataFusionError {
        failure(self.dataset(), error)
    }
}

fn failure(dataset: &Dataset, error: lance::Error) -> DataFusionError {
    let (uri, version, cause) = (dataset.uri(), dataset.version_id(), cause(&error));
    // By the time it arrives here, a missing file may be only words inside another error.
    let is_missing = cause.to_lowercase().contains("not found");
    let advice = if is_missing { "; if that version was cleaned up, refresh or open a later one" } else { "" };
    exec_datafusion_err!("{uri}, version {version}: {cause}{advice}")
}

impl LiveFragment {
    async fn read(fragment: FileFragment) -> lance::Result<Self> {
        let deleted = fragment.get_deletion_vector().await?;
        let deleted = deleted.map(|rows| rows.to_sorted_iter().collect()).unwrap_or_default();
        Ok(Self { stored_rows: fragment.physical_rows().await?, deleted, metadata: fragment.metadata().clone() })
    }

    pub fn rows(&self) -> usize {
        self.stored_rows - self.deleted.len()
    }
}

impl fmt::Debug for LanceTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, version={}", self.dataset().uri(), self.version())
    }
}
