//! One file of a table, at the version that was opened.

use std::path::Path;
use std::sync::Arc;

use arrow::datatypes::Fields;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, RowSelection};
use parquet::errors::ParquetError;

use super::footer::{Footer, IsStoredIn};
use super::objects::PinnedObject;
use crate::TableError;
use crate::error::file_error;
use crate::files::PinnedFile;

#[derive(Debug)]
pub(crate) struct ParquetFile {
    pub(super) content: Content,
    pub(super) footer: Footer,
    /// The same only for the same version of the same file.
    pub(super) identity: String,
    /// For each row group, the ascending positions in it of the rows that the table no longer has.
    pub(super) deleted: Vec<Arc<[u32]>>,
}

#[derive(Debug)]
pub(super) enum Content {
    File(PinnedFile),
    Object(PinnedObject),
}

impl ParquetFile {
    pub fn open(path: &Path) -> Result<Self, TableError> {
        let pinned = PinnedFile::new(path)?;
        let footer = pinned.read(|file| {
            ArrowReaderMetadata::load(file, ArrowReaderOptions::new()).and_then(Footer::corrected).map_err(incomplete)
        })?;
        Ok(Self::new(pinned.identity(), Content::File(pinned), footer))
    }

    pub(super) fn new(identity: String, content: Content, footer: Footer) -> Self {
        Self { deleted: footer.row_counts().map(|_| Arc::default()).collect(), content, footer, identity }
    }

    /// The path or the URL, for messages.
    pub fn name(&self) -> &Path {
        match &self.content {
            Content::File(file) => &file.path,
            Content::Object(object) => object.url.as_ref(),
        }
    }

    /// Reads the table's `fields` from the columns that they are stored in, whatever the file calls those.
    pub fn renamed(mut self, fields: &Fields, is_stored_in: IsStoredIn) -> Result<Self, TableError> {
        self.footer =
            self.footer.clone().renamed(fields, is_stored_in).map_err(|error| file_error(self.name(), error))?;
        Ok(self)
    }

    pub fn has_column(&self, name: &str) -> bool {
        self.footer.reader.schema().column_with_name(name).is_some()
    }

    /// The number of rows in the file, deleted or not.
    pub fn stored_rows(&self) -> usize {
        self.footer.row_counts().sum()
    }

    /// Leaves out the rows at these ascending positions.
    #[cfg(any(feature = "delta", feature = "iceberg"))]
    pub fn without(mut self, mut deleted: &[u64]) -> Result<Self, TableError> {
        let mut start = 0;
        for (rows, of_group) in self.footer.row_counts().zip(&mut self.deleted) {
            let own =
                deleted.split_off(..deleted.partition_point(|&row| row < start + rows as u64)).unwrap_or_default();
            *of_group = own.iter().map(|row| (row - start) as u32).collect();
            start += rows as u64;
        }
        if deleted.is_empty() {
            Ok(self)
        } else {
            Err(file_error(self.name(), "the table deletes rows that the file does not have"))
        }
    }

    /// The rows of a row group that the table has, unless it has all.
    pub(super) fn selection(&self, row_group: usize) -> Option<RowSelection> {
        let deleted = Some(&self.deleted[row_group]).filter(|deleted| !deleted.is_empty())?;
        let rows = self.footer.reader.metadata().row_group(row_group).num_rows() as usize;
        let starts = std::iter::once(0).chain(deleted.iter().map(|&row| row as usize + 1));
        let ends = deleted.iter().map(|&row| row as usize).chain([rows]);
        Some(RowSelection::from_consecutive_ranges(starts.zip(ends).map(|(start, end)| start..end), rows))
    }
}

pub(super) fn incomplete(error: ParquetError) -> String {
    format!("not a complete Parquet file ({error})")
}
