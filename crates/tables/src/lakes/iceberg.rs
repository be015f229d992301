//! Iceberg tables, through the `iceberg` crate. No catalog is asked: a table is its folder, or one metadata file.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{Field, Fields, Int64Type};
use datafusion::common::ScalarValue;
use futures::{StreamExt, TryStreamExt, stream};
use iceberg::TableIdent;
use iceberg::arrow::{ArrowReader, schema_to_arrow_schema};
use iceberg::metadata_columns::RESERVED_COL_NAME_POS;
use iceberg::scan::FileScanTask;
use iceberg::spec::{DataFileFormat, Literal, MappedField, PrimitiveLiteral, Schema, TableMetadata, Transform};
use iceberg::table::{StaticTable, Table};
use itertools::Itertools;
use object_store::ObjectMeta;
use object_store::path::Path;
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use parquet::schema::types::Type;

use super::iceberg_storage::TableFiles;
use super::{Folder, Result, field_id};
use crate::error::unsupported;
use crate::hive::batch_of;
use crate::listing::{ICEBERG_METADATA, is_iceberg_metadata};
use crate::parquet::ParquetFile;
use crate::place::Dataset;
use crate::{OpenTable, Opener};

pub(crate) async fn open(dataset: &Dataset, opener: &Opener<'_>) -> Result<OpenTable> {
    let (files, table) = read_metadata(dataset, opener).await?;
    let (folder, metadata) = (&files.folder, table.metadata());
    let current = metadata.current_snapshot_id();
    // A table object names its current snapshot, and has the columns that were added since that was written.
    let wanted =
        dataset.version.filter(|&id| !dataset.moves_on || current.is_some_and(|current| current != id.cast_signed()));
    let (snapshot, schema) = match wanted.map(u64::cast_signed) {
        None => (current, Arc::clone(metadata.current_schema())),
        Some(id) => {
            let snapshot =
                metadata.snapshot_by_id(id).ok_or_else(|| folder.error(format!("no snapshot has the id {id}")))?;
            (Some(id), snapshot.schema(metadata).map_err(|error| folder.error(error))?)
        }
    };
    let tasks = plan(&table, snapshot).await.map_err(|error| folder.error(error))?;
    if let Some(task) = tasks.iter().find(|task| task.data_file_format() != DataFileFormat::Parquet) {
        return Err(unsupported(format!("{}: only Iceberg tables of Parquet files are read", task.data_file_path())));
    }
    let fields = schema_to_arrow_schema(&schema).map_err(|error| folder.error(error))?.fields;
    let opened =
        folder.open_files(tasks.iter().map(|task| files.path(task.data_file_path())).collect::<Result<_>>()?).await?;
    let (reader, mut data_files) = (table.reader_builder().build(), Vec::new());
    let names =
        mapped_names(tasks.first().and_then(FileScanTask::name_mapping).map_or(&[], |mapping| mapping.fields()));
    for (file, task) in opened.into_iter().zip(&tasks) {
        let deleted = deleted_rows(&reader, task, file.stored_rows()).await.map_err(|error| folder.error(error))?;
        data_files
            .push(file.renamed(&fields, &|field, column| is_stored_in(field, column, &names))?.without(&deleted)?);
    }
    let partitions = batch_of(constant_columns(&schema, &fields, &tasks, &data_files)?, tasks.len())?;
    Ok(OpenTable {
        version: snapshot.map(i64::cast_unsigned),
        ..folder.table(&fields, data_files, partitions, opener)?
    })
}

async fn read_metadata(dataset: &Dataset, opener: &Opener<'_>) -> Result<(TableFiles, Table)> {
    let (mut folder, mut named) = (Folder::of(dataset, opener)?, None);
    if is_iceberg_metadata(folder.root.as_ref()) {
        named = Some(folder.root.clone()).filter(|_| !(dataset.moves_on && opener.earlier.is_some()));
        folder.root = folder.root.parent().and_then(|metadata| metadata.parent()).unwrap_or_default();
    }
    let file = match named {
        Some(file) => file,
        None => latest_metadata(&folder).await?,
    };
    let (name, mut files) = (folder.bucket.name(&file), TableFiles { folder: folder.clone(), written_location: None });
    let metadata = TableMetadata::read_from(&files.file_io(), &name).await.map_err(|error| folder.error(error))?;
    if file.parent() == Some(folder.root.clone().join(ICEBERG_METADATA)) {
        files.written_location = Some(metadata.location().to_owned());
    }
    let identifier = TableIdent::from_strs(["graph", "table"]).map_err(|error| folder.error(error))?;
    let table = StaticTable::from_metadata(metadata, identifier, files.file_io()).await;
    Ok((files, table.map_err(|error| folder.error(error))?.into_table()))
}

/// Each commit writes a file whose name starts with the next number, as in `00002-….metadata.json` or `v2.metadata.json`.
async fn latest_metadata(folder: &Folder) -> Result<Path> {
    let all = folder.bucket.store.list(Some(&folder.root.clone().join(ICEBERG_METADATA)));
    let all: Vec<ObjectMeta> = all.try_collect().await.map_err(|error| folder.error(error))?;
    let number = |file: &ObjectMeta| {
        let name = file.location.filename().filter(|name| is_iceberg_metadata(name))?;
        name.trim_start_matches('v').split(['-', '.']).next()?.parse::<u64>().ok()
    };
    let numbered = all.iter().filter_map(|file| Some((number(file)?, file))).collect_vec();
    let last = numbered.iter().max_by_key(|(number, _)| number);
    let &(highest, latest) =
        last.ok_or_else(|| folder.error("there is no numbered metadata file of an Iceberg table"))?;
    // A number repeats after a commit that failed, or when a table is made anew in the folder of one that was dropped.
    let has_repeats = !numbered.iter().map(|(number, _)| number).all_unique();
    let is_rival = |&&(number, file): &&(u64, &ObjectMeta)| {
        file != latest && (number == highest || has_repeats && file.last_modified > latest.last_modified)
    };
    match numbered.iter().find(is_rival) {
        None => Ok(latest.location.clone()),
        Some((_, rival)) => {
            let [one, other] = [latest, rival].map(|file| file.location.filename().unwrap_or_default());
            Err(folder.error(format!(
                "only its catalog knows whether {one} or {other} is current; give that file as the `path`"
            )))
        }
    }
}

/// The data files, oldest first, so that after an append the rows before it keep their places.
async fn plan(table: &Table, snapshot: Option<i64>) -> iceberg::Result<Vec<FileScanTask>> {
    let Some(snapshot) = snapshot else { return Ok(Vec::new()) };
    let scan = table.scan().snapshot_id(snapshot).select([RESERVED_COL_NAME_POS]).build()?;
    let mut tasks: Vec<FileScanTask> = scan.plan_files().await?.try_collect().await?;
    tasks.sort_by(|a, b| {
        (a.data_sequence_number(), a.data_file_path()).cmp(&(b.data_sequence_number(), b.data_file_path()))
    });
    Ok(tasks)
}

/// The library applies deletes of every kind as it reads. The positions that it does not give are the deleted ones.
async fn deleted_rows(reader: &ArrowReader, task: &FileScanTask, stored_rows: usize) -> iceberg::Result<Vec<u64>> {
    if task.deletes().is_empty() {
        return Ok(Vec::new());
    }
    let mut is_kept = vec![false; stored_rows];
    let mut batches = reader.clone().read(stream::iter([Ok(task.clone())]).boxed())?.stream();
    while let Some(batch) = batches.try_next().await? {
        for &position in batch.column(0).as_primitive::<Int64Type>().values() {
            is_kept[position as usize] = true;
        }
    }
    Ok((0..).zip(is_kept).filter(|(_, is_kept)| !is_kept).map(|(position, _)| position).collect())
}

/// By a field's id, the names that it has in files that were written without ids.
fn mapped_names(fields: &[MappedField]) -> HashMap<i32, Vec<String>> {
    let (mut names, mut waiting) = (HashMap::new(), fields.iter().collect_vec());
    while let Some(field) = waiting.pop() {
        names.extend(field.field_id().map(|id| (id, field.names().to_vec())));
        waiting.extend(field.fields().iter().map(Arc::as_ref));
    }
    names
}

fn is_stored_in(field: &Field, column: &Type, mapped_names: &HashMap<i32, Vec<String>>) -> bool {
    let (id, stored) = (field_id(field, PARQUET_FIELD_ID_META_KEY), column.get_basic_info());
    match id.and_then(|id| mapped_names.get(&id)) {
        _ if stored.has_id() => id == Some(stored.id()),
        Some(names) => names.iter().any(|name| name == column.name()),
        None => mapped_names.is_empty() && field.name() == column.name(),
    }
}

/// The columns that some file lacks but has a value for: that of its partition, or the column's default.
fn constant_columns(
    schema: &Schema,
    fields: &Fields,
    tasks: &[FileScanTask],
    files: &[ParquetFile],
) -> Result<Vec<(String, ArrayRef)>> {
    let mut columns = Vec::new();
    for (column, field) in schema.as_struct().fields().iter().zip(fields) {
        let constant = |(task, file): (&FileScanTask, &ParquetFile)| {
            let default = || (!file.has_column(field.name())).then(|| column.initial_default.clone());
            partition_value(task, column.id).or_else(default)
        };
        let constants = tasks.iter().zip(files).map(constant).collect_vec();
        let is_needed = |(constant, file): (&Option<Option<Literal>>, &ParquetFile)| {
            matches!(constant, Some(Some(_))) && !file.has_column(field.name())
        };
        if !constants.iter().zip(files).any(is_needed) {
            continue;
        }
        let values =
            constants.iter().map(|constant| scalar(constant.as_ref()?.as_ref())?.cast_to(field.data_type()).ok());
        let values = values.collect::<Option<Vec<_>>>().ok_or_else(|| {
            let cause = "is stored in some files, and is a default or a partition's value in others";
            unsupported(format!("the Iceberg column `{}` {cause}; rewrite the table's data files", field.name()))
        })?;
        columns.push((field.name().clone(), ScalarValue::iter_to_array(values)?));
    }
    Ok(columns)
}

/// `None` unless the file is partitioned by the column's own values. `Some(None)` is the partition of the nulls.
fn partition_value(task: &FileScanTask, column: i32) -> Option<Option<Literal>> {
    let mut parts = task.partition_spec()?.fields().iter().zip(task.partition()?.iter());
    parts
        .find(|(part, _)| part.source_id == column && part.transform == Transform::Identity)
        .map(|(_, value)| value.cloned())
}

fn scalar(value: Option<&Literal>) -> Option<ScalarValue> {
    let Some(value) = value else { return Some(ScalarValue::Null) };
    Some(match value.as_primitive_literal()? {
        PrimitiveLiteral::Boolean(value) => value.into(),
        PrimitiveLiteral::Int(value) => value.into(),
        PrimitiveLiteral::Long(value) => value.into(),
        PrimitiveLiteral::Float(value) => value.0.into(),
        PrimitiveLiteral::Double(value) => value.0.into(),
        PrimitiveLiteral::String(value) => value.into(),
        _ => return None,
    })
}
