//! Reads the bytes of a file with the footer that was read at opening, and refuses any other version of it.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use futures::{FutureExt, TryFutureExt};
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::arrow::async_reader::AsyncFileReader;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ParquetMetaData;
use parquet::file::reader::ChunkReader;

use super::ParquetFile;
use super::file::Content;
use crate::TableError;
use crate::files::{PinnedFile, in_background};

#[derive(Clone)]
pub(super) struct PinnedReader(pub Arc<ParquetFile>);

impl AsyncFileReader for PinnedReader {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes>> {
        self.get_byte_ranges(vec![range]).map_ok(|mut chunks| chunks.pop().unwrap_or_default()).boxed()
    }

    fn get_byte_ranges(&mut self, ranges: Vec<Range<u64>>) -> BoxFuture<'_, Result<Vec<Bytes>>> {
        let read = async move {
            match &self.0.content {
                Content::Object(object) => object.read(&ranges).await,
                Content::File(file) => {
                    let file = file.clone();
                    in_background(file.path.clone(), move || read_ranges(&file, &ranges)).await
                }
            }
        };
        read.map_err(|error| ParquetError::External(Box::new(error))).boxed()
    }

    fn get_metadata<'a>(
        &'a mut self,
        _options: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, Result<Arc<ParquetMetaData>>> {
        futures::future::ok(Arc::clone(self.0.footer.reader.metadata())).boxed()
    }
}

fn read_ranges(file: &PinnedFile, ranges: &[Range<u64>]) -> Result<Vec<Bytes>, TableError> {
    file.read(|open| {
        let chunk = |range: &Range<u64>| {
            if range.start > range.end || range.end > file.bytes() {
                return Err(ParquetError::EOF("the footer points outside the file".into()));
            }
            open.get_bytes(range.start, usize::try_from(range.end - range.start)?)
        };
        ranges.iter().map(chunk).collect()
    })
}
