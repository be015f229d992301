//! Reads the version of a Parquet file that the coordinator has opened, and refuses any other.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use datafusion::common::{DataFusionError, Result, exec_datafusion_err};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::ParquetFileReaderFactory;
use datafusion::datasource::physical_plan::parquet::metadata::{CachedParquetMetaData, DFParquetMetadata};
use datafusion::execution::cache::cache_manager::CachedFileMetadataEntry;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::parquet::arrow::arrow_reader::ArrowReaderOptions;
use datafusion::parquet::arrow::async_reader::AsyncFileReader;
use datafusion::parquet::errors::{ParquetError, Result as ParquetResult};
use datafusion::parquet::file::metadata::{PageIndexPolicy, ParquetMetaData};
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use futures::future::BoxFuture;
use futures::{FutureExt, TryFutureExt};
use object_store::path::Path;
use object_store::{
    GetOptions, OBJECT_STORE_COALESCE_DEFAULT, ObjectMeta, ObjectStore, ObjectStoreExt, coalesce_ranges,
};

#[derive(Debug, Clone)]
pub(super) struct FileVersion {
    pub footer: Arc<ParquetMetaData>,
    name: String,
    found: ObjectMeta,
    store: Arc<dyn ObjectStore>,
}

impl FileVersion {
    pub async fn find(runtime: &RuntimeEnv, store_url: &ObjectStoreUrl, planned: &ObjectMeta) -> Result<Self> {
        let store = runtime.object_store(store_url)?;
        let name = format!("{}{}", store_url.as_str().trim_start_matches("file://"), planned.location);
        let found = store.head(&planned.location).await.map_err(|error| {
            exec_datafusion_err!("{name} must be on storage that the workers share, at the same path ({error})")
        })?;
        if !is_same(planned, &found) {
            return Err(changed(&name));
        }
        let footer = cached_footer(runtime, store.as_ref(), &name, &found).await?;
        Ok(Self { footer, name, found, store })
    }

    async fn read(&self, ranges: Vec<Range<u64>>) -> Result<Vec<Bytes>> {
        let fetch = async |range: Range<u64>| {
            let options =
                GetOptions { if_match: self.found.e_tag.clone(), range: Some(range.into()), ..Default::default() };
            self.store.get_opts(&self.found.location, options).await?.bytes().await
        };
        coalesce_ranges(&ranges, fetch, OBJECT_STORE_COALESCE_DEFAULT).await.map_err(|error| match error {
            object_store::Error::Precondition { .. } => changed(&self.name),
            other => other.into(),
        })
    }
}

/// DataFusion would find a footer by the file's key alone, which another bucket may have too.
async fn cached_footer(
    runtime: &RuntimeEnv,
    store: &dyn ObjectStore,
    name: &str,
    file: &ObjectMeta,
) -> Result<Arc<ParquetMetaData>> {
    let (cache, key) = (runtime.cache_manager.get_file_metadata_cache(), Path::from_iter([name]));
    if let Some(cached) = cache.get(&key).filter(|cached| cached.meta == *file)
        && let Some(footer) = cached.file_metadata.as_any().downcast_ref::<CachedParquetMetaData>()
    {
        return Ok(Arc::clone(footer.parquet_metadata()));
    }
    let reader = DFParquetMetadata::new(store, file).with_page_index_policy(Some(PageIndexPolicy::Optional));
    let footer = reader.fetch_metadata().await?;
    let entry = Arc::new(CachedParquetMetaData::new(Arc::clone(&footer)));
    cache.put(&key, CachedFileMetadataEntry::new(file.clone(), entry));
    Ok(footer)
}

fn changed(name: &str) -> DataFusionError {
    exec_datafusion_err!("{name}: the file has changed since the graph was opened; refresh or reopen the graph")
}

fn is_same(planned: &ObjectMeta, found: &ObjectMeta) -> bool {
    // An object store tells fractions of a second in a listing, but not for one file.
    let is_coarse = found.last_modified.timestamp_subsec_nanos() == 0;
    let is_same_second = planned.last_modified.timestamp() == found.last_modified.timestamp();
    planned.size == found.size && (planned.last_modified == found.last_modified || is_coarse && is_same_second)
}

impl ParquetFileReaderFactory for FileVersion {
    fn create_reader(
        &self,
        _partition: usize,
        _file: PartitionedFile,
        _metadata_size_hint: Option<usize>,
        _metrics: &ExecutionPlanMetricsSet,
    ) -> Result<Box<dyn AsyncFileReader + Send>> {
        Ok(Box::new(self.clone()))
    }
}

impl AsyncFileReader for FileVersion {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, ParquetResult<Bytes>> {
        self.get_byte_ranges(vec![range]).map_ok(|mut chunks| chunks.pop().unwrap_or_default()).boxed()
    }

    fn get_byte_ranges(&mut self, ranges: Vec<Range<u64>>) -> BoxFuture<'_, ParquetResult<Vec<Bytes>>> {
        self.read(ranges).map_err(|error| ParquetError::External(Box::new(error))).boxed()
    }

    fn get_metadata<'a>(
        &'a mut self,
        _options: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, ParquetResult<Arc<ParquetMetaData>>> {
        futures::future::ok(Arc::clone(&self.footer)).boxed()
    }
}

#[cfg(test)]
mod tests {
    use arrow::datatypes::{DataType, Field, Schema};
    use datafusion::parquet::arrow::ArrowWriter;
    use object_store::local::LocalFileSystem;

    use super::*;

    #[tokio::test]
    async fn files_with_one_key_size_and_time_in_two_buckets_keep_their_own_footers() {
        let (runtime, time) = (RuntimeEnv::default(), std::time::SystemTime::now());
        for column in ["a", "b"] {
            let folder = tempfile::tempdir().unwrap();
            let file = std::fs::File::create(folder.path().join("rows")).unwrap();
            let schema = Arc::new(Schema::new(vec![Field::new(column, DataType::Int64, false)]));
            ArrowWriter::try_new(&file, schema, None).unwrap().close().unwrap();
            file.set_modified(time).unwrap();
            let url = ObjectStoreUrl::parse(format!("s3://{column}")).unwrap();
            let store = Arc::new(LocalFileSystem::new_with_prefix(&folder).unwrap());
            let planned = store.head(&"rows".into()).await.unwrap();
            runtime.register_object_store(url.as_ref(), store);
            let version = FileVersion::find(&runtime, &url, &planned).await.unwrap();
            assert_eq!(version.footer.file_metadata().schema_descr().column(0).name(), column);
        }
    }

    #[tokio::test]
    async fn a_file_that_is_replaced_during_a_scan_is_refused() {
        let (folder, runtime) = (tempfile::tempdir().unwrap(), RuntimeEnv::default());
        let [path, next] = ["rows", "next"].map(|name| folder.path().join(name));
        let schema = Arc::new(Schema::new(vec![Field::new("id", DataType::Int64, false)]));
        for path in [&path, &next] {
            ArrowWriter::try_new(std::fs::File::create(path).unwrap(), schema.clone(), None).unwrap().close().unwrap();
        }
        let (url, location) = (ObjectStoreUrl::local_filesystem(), Path::from_filesystem_path(&path).unwrap());
        let planned = runtime.object_store(&url).unwrap().head(&location).await.unwrap();
        let mut version = FileVersion::find(&runtime, &url, &planned).await.unwrap();
        assert_eq!(version.get_bytes(0..4).await.unwrap(), "PAR1");
        std::fs::rename(next, path).unwrap();
        assert!(version.get_bytes(0..4).await.unwrap_err().to_string().contains("the file has changed"));
    }
}
