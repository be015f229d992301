//! Hive partitions: a folder named `year=2024` gives its files a column.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions, StringArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, TimeUnit};
use arrow::error::ArrowError;
use datafusion::common::ScalarValue;
use indexmap::IndexMap;
use percent_encoding::percent_decode_str;

use crate::TableError;
use crate::csv::declared::Declared;
use crate::error::invalid;
use crate::memory::Rows;
use crate::merge::conform;

/// How Hive and Spark name the folder of the nulls, and how DuckDB does.
const NULL_NAMES: [&str; 2] = ["__HIVE_DEFAULT_PARTITION__", "NULL"];

/// A row for each file, given the names of its folders, with a column for each partition key that is `wanted`.
///
/// `types` may declare the type of a key.
pub(crate) fn partitions(
    folders: &[Vec<String>],
    types: &BTreeMap<String, String>,
    wanted: impl Fn(&str) -> bool,
) -> Result<RecordBatch, TableError> {
    let mut columns = Vec::new();
    for (key, values) in values_by_key(folders).into_iter().filter(|(key, _)| wanted(key)) {
        let texts: ArrayRef = Arc::new(StringArray::from(values));
        let declared = types.get(&key).map(|name| Declared::named(&key, name)).transpose()?;
        let values = declared.map_or_else(
            || Ok(typed(Arc::clone(&texts))),
            |declared| Ok(declared.convert(std::slice::from_ref(&texts), ";")?.remove(0)),
        );
        let values = values.map_err(|cause: String| invalid(format!("the partition `{key}` {cause}")))?;
        columns.push((key, values));
    }
    Ok(batch_of(columns, folders.len())?)
}

/// Adds to the rows of a file the columns of `partitions` that they lack. `file` is its row there.
pub(crate) fn with_partitions(rows: Rows, partitions: &RecordBatch, file: usize) -> Result<Rows, TableError> {
    let own = |field: &&FieldRef| rows.schema.column_with_name(field.name()).is_none();
    let added = partitions.schema_ref().fields().iter().filter(own);
    let schema = Arc::new(Schema::new(rows.schema.fields().iter().chain(added).cloned().collect::<Fields>()));
    let extended = |batch: &RecordBatch| {
        conform(batch, &schema, |name| {
            let values = partitions.column_by_name(name).filter(|_| batch.column_by_name(name).is_none())?;
            Some(ScalarValue::try_from_array(values, file).and_then(|value| value.to_array_of_size(batch.num_rows())))
        })
    };
    let batches = rows.batches.iter().map(extended).collect::<Result<_, _>>()?;
    Ok(Rows { schema, batches })
}

/// As [`partitions`], for CSV files, whose reader gives every column its type.
pub(crate) fn partitions_as_text(folders: &[Vec<String>]) -> Result<RecordBatch, ArrowError> {
    let columns = values_by_key(folders).into_iter();
    batch_of(columns.map(|(key, values)| (key, Arc::new(StringArray::from(values)) as _)), folders.len())
}

fn values_by_key(folders: &[Vec<String>]) -> IndexMap<String, Vec<Option<String>>> {
    let mut columns: IndexMap<String, Vec<Option<String>>> = IndexMap::new();
    for (file, names) in folders.iter().enumerate() {
        for (key, value) in names.iter().filter_map(|name| name.split_once('=')).filter(|(key, _)| !key.is_empty()) {
            let [key, value] = [key, value].map(|text| percent_decode_str(text).decode_utf8_lossy().into_owned());
            let values = columns.entry(key).or_insert_with(|| vec![None; folders.len()]);
            values[file] = Some(value).filter(|value| !NULL_NAMES.contains(&value.as_str()));
        }
    }
    columns
}

pub(crate) fn batch_of(
    columns: impl IntoIterator<Item = (String, ArrayRef)>,
    rows: usize,
) -> Result<RecordBatch, ArrowError> {
    let column = |(name, values): (String, ArrayRef)| (Field::new(name, values.data_type().clone(), true), values);
    let (fields, arrays): (Vec<_>, Vec<_>) = columns.into_iter().map(column).unzip();
    RecordBatch::try_new_with_options(
        Arc::new(Schema::new(fields)),
        arrays,
        &RecordBatchOptions::new().with_row_count(Some(rows)),
    )
}

/// The first type in which every value is written just as it is here. So `007` stays text.
fn typed(texts: ArrayRef) -> ArrayRef {
    use DataType::{Boolean, Date32, Float64, Int64, Timestamp, Utf8};
    let fitting = |data_type: DataType| {
        let values = cast(&texts, &data_type).ok()?;
        let written = cast(&values, &Utf8).ok()?;
        let is_same = |(text, written): (Option<&str>, Option<&str>)| match (&data_type, text, written) {
            (Boolean, Some(text), Some(written)) => text.eq_ignore_ascii_case(written),
            (Float64, Some(text), Some(written)) => text == written || written.strip_suffix(".0") == Some(text),
            (Timestamp(..), Some(text), Some(written)) => {
                without_end_zeros(&text.replace(' ', "T")) == without_end_zeros(written)
            }
            _ => text == written,
        };
        texts.as_string::<i32>().iter().zip(written.as_string::<i32>()).all(is_same).then_some(values)
    };
    if texts.null_count() == texts.len() {
        return texts;
    }
    [Int64, Float64, Boolean, Date32, Timestamp(TimeUnit::Microsecond, None)]
        .into_iter()
        .find_map(fitting)
        .unwrap_or(texts)
}

/// Writers differ in how many digits they give a fraction of a second.
fn without_end_zeros(time: &str) -> &str {
    if time.contains('.') { time.trim_end_matches('0').trim_end_matches('.') } else { time }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_get_a_type_only_if_it_keeps_them_as_written() {
        for (values, expected) in [
            (["2024", "-3"], DataType::Int64),
            (["007", "8"], DataType::Utf8),
            (["1.5", "2"], DataType::Float64),
            (["1.10", "1.2"], DataType::Utf8),
            (["True", "false"], DataType::Boolean),
            (["y", "n"], DataType::Utf8),
            (["2024-02-29", "__HIVE_DEFAULT_PARTITION__"], DataType::Date32),
            (
                ["2024-02-29%2010%3A00%3A00.000000", "2024-02-29 10%3A00%3A00.5"],
                DataType::Timestamp(TimeUnit::Microsecond, None),
            ),
        ] {
            let found =
                partitions(&values.map(|value| vec![format!("key={value}")]), &BTreeMap::new(), |_| true).unwrap();
            assert_eq!(*found.column(0).data_type(), expected, "{values:?}");
        }
    }
}
