//! Delta Lake tables, through `delta_kernel`.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{Field, Schema};
use delta_kernel::engine::arrow_conversion::TryFromKernel;
use delta_kernel::scan::state::ScanFile;
use delta_kernel::table_features::ColumnMappingMode;
use delta_kernel::{DeltaResult, Engine, Snapshot};
use delta_kernel_default_engine::DefaultEngineBuilder;
use delta_kernel_default_engine::executor::tokio::TokioMultiThreadExecutor;
use object_store::path::Path;
use parquet::schema::types::Type;
use tokio::runtime::{Handle, RuntimeFlavor};
use url::Url;

use super::{Folder, Result, field_id};
use crate::files::in_background;
use crate::hive::batch_of;
use crate::place::Dataset;
use crate::{OpenTable, Opener};

const STORED_NAME: &str = "delta.columnMapping.physicalName";
const STORED_ID: &str = "delta.columnMapping.id";

/// What the log says of one version.
struct Version {
    number: u64,
    schema: Schema,
    mapping: ColumnMappingMode,
    partition_columns: Vec<String>,
    files: Vec<DataFile>,
}

struct DataFile {
    url: Url,
    /// As text, by the stored name of their column.
    partition_values: HashMap<String, String>,
    deleted: Vec<u64>,
}

pub(crate) async fn open(dataset: &Dataset, opener: &Opener<'_>) -> Result<OpenTable> {
    let folder = Folder::of(dataset, opener)?;
    let (place, wanted, runtime) = (folder.clone(), dataset.version, Handle::current());
    let read = move || {
        let version = wanted.map(|number| format!("version {number} cannot be read: ")).unwrap_or_default();
        read_log(&place, wanted, runtime).map_err(|error| place.error(format!("{version}{}", without_backtrace(error))))
    };
    let version = in_background(dataset.uri.clone().into(), read).await?;
    let path = |DataFile { url, .. }: &DataFile| {
        folder.check_host(url.as_str(), url.host_str())?;
        Path::from_url_path(url.path()).map_err(|error| folder.error(error))
    };
    let opened = folder.open_files(version.files.iter().map(path).collect::<Result<_>>()?).await?;
    let fields = version.schema.fields();
    let mut files = Vec::new();
    for (file, listed) in opened.into_iter().zip(&version.files) {
        files.push(
            file.renamed(fields, &|field, column| version.is_stored_in(field, column))?.without(&listed.deleted)?,
        );
    }
    let partitions = version.partition_columns.iter().map(|name| Ok((name.clone(), version.partition_values(name)?)));
    let partitions = partitions.collect::<arrow::error::Result<Vec<_>>>().map_err(|error| folder.error(error))?;
    let partitions = batch_of(partitions, files.len())?;
    Ok(OpenTable { version: Some(version.number), ..folder.table(fields, files, partitions, opener)? })
}

fn read_log(folder: &Folder, wanted: Option<u64>, runtime: Handle) -> DeltaResult<Version> {
    let builder = DefaultEngineBuilder::new(Arc::clone(&folder.bucket.store));
    // Connections belong to the runtime that made them, and the kernel's own would end with this call.
    let engine: Box<dyn Engine> = match runtime.runtime_flavor() {
        RuntimeFlavor::MultiThread => {
            Box::new(builder.with_task_executor(Arc::new(TokioMultiThreadExecutor::new(runtime))).build())
        }
        _ => Box::new(builder.build()),
    };
    let mut root = folder.bucket.url.clone();
    if let Ok(mut segments) = root.path_segments_mut() {
        segments.pop_if_empty().extend(folder.root.parts()).push("");
    }
    let snapshot = wanted.into_iter().fold(Snapshot::builder_for(&root), |builder, number| builder.at_version(number));
    let snapshot = snapshot.build(engine.as_ref())?;
    let mut listed: Vec<ScanFile> = Vec::new();
    for batch in Arc::clone(&snapshot).scan_builder().build()?.scan_metadata(engine.as_ref())? {
        listed = batch?.visit_scan_files(listed, Vec::push)?;
    }
    // Oldest first, so that after an append the rows before it keep their places.
    listed.sort_by(|a, b| (a.modification_time, &a.path).cmp(&(b.modification_time, &b.path)));
    let file = |file: ScanFile| {
        let deleted = file.dv_info.get_row_indexes(engine.as_ref(), &root)?.unwrap_or_default();
        Ok(DataFile { url: root.join(&file.path)?, partition_values: file.partition_values, deleted })
    };
    Ok(Version {
        number: snapshot.version(),
        schema: Schema::try_from_kernel(snapshot.schema().as_ref())?,
        mapping: snapshot.table_configuration().column_mapping_mode(),
        partition_columns: snapshot.table_configuration().logical_partition_columns().to_vec(),
        files: listed.into_iter().map(file).collect::<DeltaResult<_>>()?,
    })
}

fn without_backtrace(error: delta_kernel::Error) -> delta_kernel::Error {
    match error {
        delta_kernel::Error::Backtraced { source, .. } => *source,
        other => other,
    }
}

impl Version {
    fn stored_name<'f>(&self, field: &'f Field) -> &'f str {
        field.metadata().get(STORED_NAME).filter(|_| self.mapping != ColumnMappingMode::None).unwrap_or(field.name())
    }

    fn is_stored_in(&self, field: &Field, column: &Type) -> bool {
        let stored = column.get_basic_info();
        match self.mapping {
            ColumnMappingMode::Id if stored.has_id() => field_id(field, STORED_ID) == Some(stored.id()),
            // Delta's names are not case-sensitive.
            _ => self.stored_name(field).eq_ignore_ascii_case(column.name()),
        }
    }

    /// A value for each file.
    fn partition_values(&self, column: &str) -> arrow::error::Result<ArrayRef> {
        let field = self.schema.field_with_name(column)?;
        let texts = self.files.iter().map(|file| file.partition_values.get(self.stored_name(field)));
        let texts: StringArray = texts.map(|text| text.filter(|text| !text.is_empty())).collect();
        cast_with_options(&texts, field.data_type(), &CastOptions { safe: false, ..Default::default() })
    }
}
