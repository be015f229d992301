//! The one schema of files whose columns differ, as when a table has grown over time.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, new_null_array};
use arrow::compute::CastOptions;
use arrow::datatypes::{
    DECIMAL128_MAX_PRECISION, DECIMAL256_MAX_PRECISION, DataType, Field, FieldRef, Fields, SchemaRef,
};
use datafusion::common::Result;
use datafusion::common::nested_struct::cast_column;

/// The columns of both, by name, each in a type that holds the values of both.
pub(crate) fn merge_columns(earlier: &Fields, file: &Fields) -> Result<Fields, String> {
    if !earlier.is_empty() && !file.is_empty() && file.iter().all(|field| earlier.find(field.name()).is_none()) {
        return Err("it has no column in common with the files before it; choose files with a glob".into());
    }
    merge_fields(earlier, file).map_err(|(before, here)| {
        format!(
            "column `{}` is {} here, but {} in the files before it",
            here.name(),
            here.data_type(),
            before.data_type()
        )
    })
}

/// Fails with two fields of one name that have no type in common.
fn merge_fields(earlier: &Fields, later: &Fields) -> Result<Fields, (FieldRef, FieldRef)> {
    let mut merged = earlier.to_vec();
    for field in later {
        match earlier.find(field.name()) {
            Some((at, known)) => {
                merged[at] = merge_field(known, field).ok_or_else(|| (Arc::clone(known), Arc::clone(field)))?
            }
            None => merged.push(Arc::clone(field)),
        }
    }
    Ok(merged.iter().map(|field| field.as_ref().clone().with_nullable(true)).collect())
}

fn merge_field(a: &FieldRef, b: &FieldRef) -> Option<FieldRef> {
    let field = a.as_ref().clone().with_data_type(merge_types(a.data_type(), b.data_type())?);
    Some(Arc::new(field.with_nullable(a.is_nullable() || b.is_nullable())))
}

fn merge_types(a: &DataType, b: &DataType) -> Option<DataType> {
    use DataType::*;
    let is_bytes = |ty: &DataType| matches!(ty, Binary | LargeBinary | BinaryView);
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Null, other) | (other, Null) => other.clone(),
        (Dictionary(_, values), other) | (other, Dictionary(_, values)) => merge_types(values, other)?,
        _ if a.is_string() && b.is_string() => Utf8,
        _ if is_bytes(a) && is_bytes(b) => Binary,
        _ if a.is_unsigned_integer() && b.is_unsigned_integer() => UInt64,
        _ if a.is_integer() && b.is_integer() => Int64,
        _ if (a.is_floating() || a.is_integer()) && (b.is_floating() || b.is_integer()) => Float64,
        (Date32 | Date64, Date32 | Date64) => Date32,
        (Timestamp(unit, zone), Timestamp(other, other_zone)) if zone.is_some() == other_zone.is_some() => {
            Timestamp(*unit.max(other), if zone == other_zone { zone.clone() } else { Some("UTC".into()) })
        }
        (Duration(unit), Duration(other)) => Duration(*unit.max(other)),
        (Time32(unit) | Time64(unit), Time64(other)) | (Time64(unit), Time32(other)) => Time64(*unit.max(other)),
        (FixedSizeList(item, size), FixedSizeList(other, other_size)) if size == other_size => {
            FixedSizeList(merge_field(item, other)?, *size)
        }
        (
            List(item) | LargeList(item) | FixedSizeList(item, _),
            List(other) | LargeList(other) | FixedSizeList(other, _),
        ) => List(merge_field(item, other)?),
        (Struct(fields), Struct(others)) => Struct(merge_fields(fields, others).ok()?),
        (Map(entries, _), Map(others, _)) => {
            let (Struct(pair), Struct(other)) = (entries.data_type(), others.data_type()) else { return None };
            let pair = pair.iter().zip(other).map(|(a, b)| merge_field(a, b)).collect::<Option<Fields>>()?;
            Map(Arc::new(Field::new(entries.name(), Struct(pair), false)), false)
        }
        _ => {
            let ((whole, scale), (other_whole, other_scale)) = (digits(a)?, digits(b)?);
            let scale = scale.max(other_scale);
            let (precision, scale) = (u8::try_from(whole.max(other_whole) + scale).ok()?, i8::try_from(scale).ok()?);
            match precision {
                ..=DECIMAL128_MAX_PRECISION => Decimal128(precision, scale),
                _ if precision <= DECIMAL256_MAX_PRECISION => Decimal256(precision, scale),
                _ => return None,
            }
        }
    })
}

/// How many digits an exact number has before its point, and after it.
fn digits(data_type: &DataType) -> Option<(i16, i16)> {
    use DataType::*;
    match *data_type {
        Decimal32(all, scale) | Decimal64(all, scale) | Decimal128(all, scale) | Decimal256(all, scale) => {
            Some((i16::from(all) - i16::from(scale), scale.into()))
        }
        _ => data_type.is_integer().then(|| (u64::MAX.ilog10() as i16 + 1, 0)),
    }
}

/// A file's rows in the columns of its table. A column is what `given` has for it, or the file's, or null.
pub(crate) fn conform(
    batch: &RecordBatch,
    schema: &SchemaRef,
    given: impl Fn(&str) -> Option<Result<ArrayRef>>,
) -> Result<RecordBatch> {
    let column = |field: &FieldRef| match (given(field.name()), batch.column_by_name(field.name())) {
        (Some(values), _) => values,
        (None, Some(values)) if values.data_type() == field.data_type() => Ok(Arc::clone(values)),
        (None, Some(values)) => {
            cast_column(values, field.data_type(), &CastOptions { safe: false, ..Default::default() })
        }
        (None, None) => Ok(new_null_array(field.data_type(), batch.num_rows())),
    };
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(
        Arc::clone(schema),
        schema.fields().iter().map(column).collect::<Result<_>>()?,
        &options,
    )?)
}
