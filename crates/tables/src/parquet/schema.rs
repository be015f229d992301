//! The columns of a table whose files have no common definition but their own footers.

use std::collections::HashMap;

use arrow::datatypes::{DataType, Field, Fields};
use itertools::Itertools;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;

use super::ParquetFile;
use crate::TableError;
use crate::error::file_error;
use crate::merge::merge_columns;

/// The columns of all files, and the files as they are to be read for those.
pub(super) fn merged(files: Vec<ParquetFile>) -> Result<(Fields, Vec<ParquetFile>), TableError> {
    let (mut fields, all) = (Fields::empty(), files.iter().map(|file| file.footer.fields()).collect_vec());
    let types = all.iter().flatten().map(|field| (field.name(), field.data_type())).unique().into_group_map();
    // A column without values gets an arbitrary type from whatever wrote it.
    let mut types_with_values = HashMap::new();
    for (file, own) in files.iter().zip(&all) {
        for field in own.iter().filter(|field| types[field.name()].len() > 1 && !file.has_only_nulls(field.name())) {
            types_with_values.entry(field.name()).or_insert(field.data_type());
        }
    }
    let is_misfit = |file: &ParquetFile, field: &Field| {
        types_with_values.get(field.name()).is_some_and(|typed| *typed != field.data_type())
            && file.has_only_nulls(field.name())
    };
    let mut readable = Vec::new();
    for (mut file, own) in files.into_iter().zip(&all) {
        let untyped = |field: &Field| field.clone().with_data_type(DataType::Null);
        let typed =
            own.iter().map(|field| if is_misfit(&file, field) { untyped(field) } else { field.as_ref().clone() });
        fields = merge_columns(&fields, &typed.collect()).map_err(|cause| file_error(file.name(), cause))?;
        let kept: Fields = own.iter().filter(|field| !is_misfit(&file, field)).cloned().collect();
        if kept.len() < own.len() {
            file = file.renamed(&kept, &|field, column| field.name() == column.name())?;
        }
        readable.push(file);
    }
    for field in fields.iter().filter(|field| field.data_type().is_floating()) {
        if let Some(file) = readable.iter().find(|file| file.has_integers_beyond_floats(field.name())) {
            let cause = "has floats in other files, and here integers that a float would round";
            return Err(file_error(file.name(), format!("column `{}` {cause}", field.name())));
        }
    }
    Ok((fields, readable))
}

impl ParquetFile {
    /// Of a column that is not nested.
    fn chunks(&self, name: &str) -> Option<impl Iterator<Item = &ColumnChunkMetaData>> {
        let leaf =
            self.footer.reader.parquet_schema().columns().iter().position(|leaf| leaf.path().parts() == [name])?;
        Some(self.footer.reader.metadata().row_groups().iter().map(move |group| group.column(leaf)))
    }

    fn has_only_nulls(&self, name: &str) -> bool {
        let is_null = |chunk: &ColumnChunkMetaData| {
            let nulls = chunk.statistics().and_then(Statistics::null_count_opt);
            nulls == u64::try_from(chunk.num_values()).ok()
        };
        let is_untyped =
            self.footer.reader.schema().field_with_name(name).is_ok_and(|field| field.data_type().is_null());
        is_untyped || self.stored_rows() == 0 || self.chunks(name).is_some_and(|mut chunks| chunks.all(is_null))
    }

    fn has_integers_beyond_floats(&self, name: &str) -> bool {
        self.chunks(name).into_iter().flatten().any(|chunk| match chunk.statistics() {
            Some(Statistics::Int64(range)) => range
                .min_opt()
                .into_iter()
                .chain(range.max_opt())
                .any(|end| end.unsigned_abs() > 1 << f64::MANTISSA_DIGITS),
            _ => false,
        })
    }
}
