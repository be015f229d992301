//! Whole columns and single rows, by row number, for the index.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::common::Result;
use datafusion_csr_exec::{ColumnSource, Part, ranges_within};
use futures::{StreamExt, TryStreamExt, stream};
use lance::dataset::scanner::RowAddrTreeMap;
use lance_core::utils::address::RowAddress;
use lance_file::version::ConcreteFileVersion;
use lance_table::format::{DataFile, Fragment};

use crate::LanceTable;
use crate::table::LiveFragment;

/// Large, since the index joins the batches anyway.
const BATCH_ROWS: usize = 64 * 1024;
/// Fragments are read by one scanner until they have this many rows, and the scanners run side by side.
const ROWS_PER_SCANNER: usize = 256 * 1024;

/// Fragments that follow each other, and the addresses of the rows that are wanted of them.
#[derive(Default)]
struct Group {
    fragments: Vec<Fragment>,
    addresses: RowAddrTreeMap,
    rows: usize,
    is_partial: bool,
}

#[async_trait]
impl ColumnSource for LanceTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.0.schema)
    }

    async fn read(&self, columns: &[usize]) -> Result<Vec<RecordBatch>> {
        self.read_rows(columns, std::slice::from_ref(&(0..self.rows()))).await
    }

    async fn read_rows(&self, columns: &[usize], rows: &[Range<usize>]) -> Result<Vec<RecordBatch>> {
        let groups = self.groups(rows);
        if !self.has_random_access() && groups.iter().any(|group| group.is_partial) {
            return self.read(columns).await?.read_rows(&Vec::from_iter(0..columns.len()), rows).await;
        }
        let schema = Arc::new(self.0.schema.project(columns)?);
        let read = |group: Group| {
            let batches = self.batches(Arc::clone(&schema), move |scanner| {
                scanner.with_fragments(group.fragments).scan_in_order(true).batch_size(BATCH_ROWS);
                if group.is_partial {
                    scanner.with_physical_row_addr_prefilter(group.addresses);
                }
                Ok(())
            });
            batches.try_collect::<Vec<_>>()
        };
        let reads: Vec<_> = groups.into_iter().map(read).collect();
        stream::iter(reads).buffered(std::thread::available_parallelism().map_or(1, usize::from)).try_concat().await
    }

    fn parts(&self, columns: &[usize]) -> Option<Vec<Part>> {
        let fields = columns.iter().map(|&column| self.dataset().schema().fields.get(column).map(|field| field.id));
        let fields = self.dataset().schema().project_by_ids(&fields.collect::<Option<Vec<_>>>()?, true).field_ids();
        // Two columns that swap their names keep their numbers and files.
        let named = columns.iter().map(|&column| self.0.schema.field(column));
        let named: Vec<_> = named.map(|field| (field.name(), field.data_type())).collect();
        let has_a_field = |file: &DataFile| file.fields.iter().any(|field| fields.contains(field));
        let part = |fragment: &LiveFragment| {
            let Fragment { id, files, overlays, .. } = &fragment.metadata;
            // Data files have random names and are never rewritten, and a replaced column loses its number in its old file.
            let files = files.iter().filter(|file| has_a_field(file)).map(|file| {
                (&file.path, file.base_id, Vec::from_iter(file.fields.iter().filter(|field| fields.contains(field))))
            });
            let overlays = overlays.iter().map(|overlay| &overlay.data_file).filter(|file| has_a_field(file));
            let (files, overlays) = (Vec::from_iter(files), Vec::from_iter(overlays.map(|file| &file.path)));
            let identity = format!("{:?}", (id, fragment.stored_rows, &fields, &named, files, overlays));
            Part::new(identity, fragment.stored_rows).without(Arc::clone(&fragment.deleted))
        };
        Some(self.0.fragments.iter().map(part).collect())
    }

    /// Lance cannot select rows by address in its first file format.
    fn has_random_access(&self) -> bool {
        self.dataset().manifest().data_storage_format.lance_file_format() != ConcreteFileVersion::V1
    }
}

impl LanceTable {
    fn groups(&self, rows: &[Range<usize>]) -> Vec<Group> {
        let (mut groups, mut group, mut start) = (Vec::new(), Group::default(), 0);
        for fragment in &self.0.fragments {
            let before = group.rows;
            for rows in ranges_within(rows, start..start + fragment.rows()) {
                group.addresses.insert_range(fragment.address(rows.start)..=fragment.address(rows.end - 1));
                group.rows += rows.len();
            }
            start += fragment.rows();
            if group.rows > before {
                group.is_partial |= group.rows - before < fragment.rows();
                group.fragments.push(fragment.metadata.clone());
            }
            if group.rows >= ROWS_PER_SCANNER {
                groups.push(std::mem::take(&mut group));
            }
        }
        groups.extend((group.rows > 0).then_some(group));
        groups
    }
}

impl LiveFragment {
    /// The address of the row that has this many live ones before it.
    fn address(&self, row: usize) -> u64 {
        let (mut passed, mut end) = (0, self.deleted.len());
        while passed < end {
            let middle = passed.midpoint(end);
            if self.deleted[middle] as usize - middle <= row { passed = middle + 1 } else { end = middle }
        }
        RowAddress::new_from_parts(self.metadata.id as u32, (row + passed) as u32).into()
    }
}
