//! Columns that Lance stores as bytes, as the text or the numbers that they stand for.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, FixedSizeListArray, Float32Array};
use arrow::datatypes::{DataType, Field};
use lance_arrow::bfloat16::is_bfloat16_field;
use lance_arrow::json::lance_json_to_arrow_json;

pub(crate) fn shown_field(stored: &Field) -> Field {
    let data_type = match stored.data_type() {
        DataType::FixedSizeList(item, length) if is_bfloat16_field(item) => {
            DataType::new_fixed_size_list(DataType::Float32, *length, true)
        }
        _ if is_bfloat16_field(stored) => DataType::Float32,
        // Lance's scanner makes text of the values, but not of the type.
        _ => lance_json_to_arrow_json(stored).data_type().clone(),
    };
    Field::new(stored.name(), data_type, true)
}

pub(crate) fn shown_values(scanned: &ArrayRef, shown: &Field) -> ArrayRef {
    match (scanned.data_type(), shown.data_type()) {
        (DataType::FixedSizeBinary(2), DataType::Float32) => {
            // A bfloat16 is the upper half of an f32.
            let widen = |bytes: &[u8]| f32::from_le_bytes([0, 0, bytes[0], bytes[1]]);
            Arc::new(scanned.as_fixed_size_binary().iter().map(|bytes| bytes.map(widen)).collect::<Float32Array>())
        }
        (DataType::FixedSizeList(stored, _), DataType::FixedSizeList(item, length)) if is_bfloat16_field(stored) => {
            let values = shown_values(scanned.as_fixed_size_list().values(), item);
            Arc::new(FixedSizeListArray::new(Arc::clone(item), *length, values, scanned.nulls().cloned()))
        }
        _ => Arc::clone(scanned),
    }
}
