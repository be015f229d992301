//! Values and results as bytes, without loss, for Python's pickles. The encodings are internal, so only the release
//! that wrote them reads them.

use std::sync::Arc;

use arrow::array::{AsArray, LargeBinaryArray, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Schema};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use datafusion_cypher_planner::ResultColumns;
use datafusion_cypher_udfs::values_to_array;

use crate::result::Header;
use crate::{CypherError, ErrorKind, QueryResult, Result, Type, Value};

const MARK: &str = concat!("datafusion-cypher ", env!("CARGO_PKG_VERSION"), "\n");
/// The key of the Arrow metadata that holds a result's types and warnings.
const HEADER: &str = "cypher";

/// What [`load_value`] reads.
pub fn dump_value(value: &Value) -> Result<Vec<u8>> {
    let array = values_to_array(std::slice::from_ref(value), &Type::Any)?;
    Ok([MARK.as_bytes(), array.as_binary::<i64>().value(0)].concat())
}

/// The value that [`dump_value`] was given.
pub fn load_value(bytes: &[u8]) -> Result<Value> {
    Value::from_array(&LargeBinaryArray::from_vec(vec![unmarked(bytes)?]), &Type::Any, 0)
}

/// What [`load_result`] reads: an Arrow stream of the engine's own batches.
pub fn dump_result(result: &QueryResult) -> Result<Vec<u8>> {
    let exported = result.header.columns.arrow_schema()?;
    let fields = exported.fields().iter().zip(result.types()).map(|(field, ty)| {
        let data_type = if field.data_type().is_decimal() { field.data_type().clone() } else { ty.data_type() };
        Field::new(field.name(), data_type, true)
    });
    let header = serde_json::to_string(&(result.types(), result.warnings())).map_err(unfit)?;
    let schema = Arc::new(Schema::new_with_metadata(Vec::from_iter(fields), [(HEADER.to_owned(), header)].into()));
    let mut writer = StreamWriter::try_new(MARK.as_bytes().to_vec(), &schema)?;
    // The readers take less nesting than the writers, and a pickle that cannot be loaded must not be made.
    load_result(writer.get_ref()).map_err(|_| unfit("its values are nested too deeply"))?;
    for batch in &result.batches {
        let options = RecordBatchOptions::new().with_match_field_names(false).with_row_count(Some(batch.num_rows()));
        let columns = batch.columns()[..result.columns().len()].to_vec();
        writer.write(&RecordBatch::try_new_with_options(Arc::clone(&schema), columns, &options)?)?;
    }
    Ok(writer.into_inner()?)
}

/// The result that [`dump_result`] was given. It counts towards no graph's memory limit.
pub fn load_result(bytes: &[u8]) -> Result<QueryResult> {
    let reader = StreamReader::try_new(unmarked(bytes)?, None)?;
    let schema = reader.schema();
    let header = schema.metadata().get(HEADER).map_or("", String::as_str);
    let (types, warnings): (Vec<Type>, Vec<String>) = serde_json::from_str(header).map_err(unfit)?;
    let columns: ResultColumns = schema.fields().iter().map(|field| field.name().clone()).zip(types).collect();
    let data_types = schema.fields().iter().map(|field| field.data_type().clone()).enumerate();
    let columns = columns.with_decimals(data_types.filter(|(_, data_type)| data_type.is_decimal()).collect());
    let batches = reader.collect::<Result<_, _>>()?;
    Ok(QueryResult { header: Header::new(columns, &warnings), batches, _reservation: None })
}

fn unmarked(bytes: &[u8]) -> Result<&[u8]> {
    bytes.strip_prefix(MARK.as_bytes()).ok_or_else(|| unfit("another release of datafusion-cypher wrote it"))
}

fn unfit(cause: impl std::fmt::Display) -> CypherError {
    CypherError::new(ErrorKind::Unsupported, "Unsupported", format!("This cannot be pickled or unpickled: {cause}"))
}
