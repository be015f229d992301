//! What the coordinator knows of a Parquet file and a worker cannot find in it.
//!
//! A scan has these as extensions of its files, which protobuf drops: a [`ParquetAccessPlan`] for a file with deleted
//! rows, and a [`FileMetaData`] for one whose columns are read under other names or types than its footer gives.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use datafusion::common::{Result, internal_err};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::parquet::{ParquetAccessPlan, RowGroupAccess};
use datafusion::parquet::arrow::arrow_reader::RowSelector;
use datafusion::parquet::file::metadata::{
    FileMetaData, ParquetMetaData, ParquetMetaDataReader, ParquetMetaDataWriter,
};
use prost::Message;

/// By the path of each file that has any.
#[derive(Clone, Message)]
pub(crate) struct Corrections {
    #[prost(map = "string, message", tag = "1")]
    files: HashMap<String, Correction>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Correction {
    /// A footer without row groups.
    #[prost(bytes = "bytes", optional, tag = "1")]
    columns: Option<Bytes>,
    #[prost(message, repeated, tag = "2")]
    row_groups: Vec<KeptRows>,
}

/// Of a row group from which rows are deleted.
#[derive(Clone, PartialEq, Message)]
struct KeptRows {
    #[prost(uint64, tag = "1")]
    row_group: u64,
    /// The lengths of runs of rows, negative for those that are deleted. None if all are.
    #[prost(sint64, repeated, tag = "2")]
    runs: Vec<i64>,
}

/// `plain` with the extensions of `file` that [`Corrections`] are made of.
pub(super) fn keep_extensions(file: &PartitionedFile, plain: PartitionedFile) -> PartitionedFile {
    let plain = file.extension::<FileMetaData>().cloned().into_iter().fold(plain, PartitionedFile::with_extension);
    file.extension::<ParquetAccessPlan>().cloned().into_iter().fold(plain, PartitionedFile::with_extension)
}

impl Corrections {
    pub fn of(files: impl Iterator<Item = PartitionedFile>) -> Result<Self> {
        let mut all = Self::default();
        for file in files {
            let mut correction = Correction::default();
            if let Some(columns) = file.extension::<FileMetaData>() {
                let mut bytes = Vec::new();
                ParquetMetaDataWriter::new(&mut bytes, &ParquetMetaData::new(columns.clone(), Vec::new())).finish()?;
                correction.columns = Some(bytes.into());
            }
            let accesses = file.extension::<ParquetAccessPlan>().map_or(&[][..], ParquetAccessPlan::inner);
            for (row_group, access) in (0..).zip(accesses) {
                let signed = |run: &RowSelector| run.row_count as i64 * if run.skip { -1 } else { 1 };
                let runs = match access {
                    RowGroupAccess::Scan => continue,
                    RowGroupAccess::Skip => Vec::new(),
                    RowGroupAccess::Selection(rows) => rows.iter().map(signed).collect(),
                };
                correction.row_groups.push(KeptRows { row_group, runs });
            }
            if correction != Correction::default() {
                all.files.insert(file.path().to_string(), correction);
            }
        }
        Ok(all)
    }

    pub(super) fn of_file(&self, file: &PartitionedFile) -> Correction {
        self.files.get(file.path().as_ref()).cloned().unwrap_or_default()
    }
}

impl Correction {
    pub fn footer(&self, found: &Arc<ParquetMetaData>) -> Result<Arc<ParquetMetaData>> {
        let Some(columns) = &self.columns else { return Ok(Arc::clone(found)) };
        let sent = ParquetMetaDataReader::new().parse_and_finish(columns)?;
        let (sent, own, row_groups) = (sent.file_metadata(), found.file_metadata(), found.row_groups());
        let file = FileMetaData::new(
            own.version(),
            row_groups.iter().map(|group| group.num_rows()).sum(),
            own.created_by().map(str::to_owned),
            sent.key_value_metadata().cloned(),
            sent.schema_descr_ptr(),
            own.column_orders().cloned(),
        );
        Ok(Arc::new(ParquetMetaData::new(file, row_groups.to_vec())))
    }

    pub fn leave_out_deleted(&self, plan: &mut ParquetAccessPlan) -> Result<()> {
        for KeptRows { row_group, runs } in &self.row_groups {
            let selector = |run: &i64| RowSelector { row_count: run.unsigned_abs() as usize, skip: *run < 0 };
            match *row_group as usize {
                position if position >= plan.len() => return internal_err!("a file has no row group {position}"),
                position if runs.is_empty() => plan.skip(position),
                position => plan.scan_selection(position, runs.iter().map(selector).collect()),
            }
        }
        Ok(())
    }
}
