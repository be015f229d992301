use std::ops::Range;

use datafusion_common::arrow::array::{Array, AsArray};
use datafusion_common::arrow::datatypes::DataType;

/// Roughly how many bytes a copy of these rows takes; never less than any offset inside the copy. A
/// dictionary counts only its keys, since a copy shares its values.
pub fn weight(array: &dyn Array, rows: Range<usize>) -> usize {
    let span = |offsets: &[i32]| offsets[rows.start] as usize..offsets[rows.end] as usize;
    let large_span = |offsets: &[i64]| offsets[rows.start] as usize..offsets[rows.end] as usize;
    match array.data_type() {
        DataType::Utf8 => 4 * rows.len() + span(array.as_string::<i32>().value_offsets()).len(),
        DataType::Binary => 4 * rows.len() + span(array.as_binary::<i32>().value_offsets()).len(),
        DataType::LargeBinary => 8 * rows.len() + large_span(array.as_binary::<i64>().value_offsets()).len(),
        DataType::List(_) => {
            let lists = array.as_list::<i32>();
            4 * rows.len() + weight(lists.values(), span(lists.value_offsets()))
        }
        DataType::LargeUtf8 => 8 * rows.len() + large_span(array.as_string::<i64>().value_offsets()).len(),
        DataType::LargeList(_) => {
            let lists = array.as_list::<i64>();
            8 * rows.len() + weight(lists.values(), large_span(lists.value_offsets()))
        }
        DataType::FixedSizeList(_, size) => {
            weight(array.as_fixed_size_list().values(), rows.start * *size as usize..rows.end * *size as usize)
        }
        DataType::Struct(_) => array.as_struct().columns().iter().map(|column| weight(column, rows.clone())).sum(),
        DataType::Dictionary(key, _) => key.primitive_width().unwrap_or(1) * rows.len(),
        other => other.primitive_width().unwrap_or(1) * rows.len(),
    }
}
