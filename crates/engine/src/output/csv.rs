use std::borrow::Cow;
use std::io::{self, Write};

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::{DataType, Field};
use datafusion_cypher_udfs::export_array;

use super::OutputError;
use crate::{QueryStream, Result, Type, Value};

pub(super) fn write(mut stream: QueryStream, out: &mut impl Write) -> Result<(), OutputError> {
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(stream.columns().iter().map(|name| defused(name).into_owned())).map_err(io_error)?;
    while let Some(result) = stream.next_result() {
        let result = result?;
        for batch in &result.batches {
            let columns = batch.columns().iter().zip(result.types());
            let columns = columns.map(|(column, ty)| unmixed(column, ty)).collect::<Result<Vec<_>>>()?;
            for row in 0..batch.num_rows() {
                for (column, ty) in &columns {
                    let text = cell(Value::from_array(column, ty, row)?);
                    writer.write_field(defused(&text).as_bytes()).map_err(io_error)?;
                }
                writer.write_record(None::<&[u8]>).map_err(io_error)?;
            }
        }
    }
    Ok(writer.flush()?)
}

/// Turns values of mixed types into the same strings as in Arrow and Parquet results, and SQL's decimals into their digits.
fn unmixed(column: &ArrayRef, ty: &Type) -> Result<(ArrayRef, Type)> {
    fn is_mixed(ty: &Type) -> bool {
        matches!(ty, Type::Any) || matches!(ty, Type::List(item) if is_mixed(item))
    }
    if column.data_type().is_decimal() {
        return Ok((arrow::compute::cast(column, &DataType::Utf8)?, Type::String));
    }
    if !is_mixed(ty) {
        return Ok((ArrayRef::clone(column), ty.clone()));
    }
    let strings = export_array(column, ty)?;
    let ty = Type::of_column(&Field::new("", strings.data_type().clone(), true))?;
    Ok((strings, ty))
}

fn cell(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text,
        other => match other.to_json() {
            serde_json::Value::String(text) => text,
            json => json.to_string(),
        },
    }
}

/// Keeps a spreadsheet from running text as a formula. A signed number is harmless, and stays a number.
fn defused(text: &str) -> Cow<'_, str> {
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula && text.parse::<f64>().is_err() { format!("'{text}").into() } else { text.into() }
}

/// Keeps the error's kind, by which callers recognise a closed pipe.
fn io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}
