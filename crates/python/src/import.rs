//! Reads an Arrow C stream.
//!
//! Arrow's own reader panics on buffers that are not aligned and on a sliced struct in a struct, and refuses polars'
//! columns of type Null. It offers no safe way to get at an array before it makes these assumptions.
#![expect(unsafe_code, reason = "the C stream interface is made of pointers")]

use std::ffi::CStr;
use std::sync::Arc;

use datafusion_cypher::arrow::array::{Array, ArrayData, AsArray, RecordBatch, RecordBatchOptions, make_array};
use datafusion_cypher::arrow::datatypes::{DataType, Schema, SchemaRef};
use datafusion_cypher::arrow::error::ArrowError;
use datafusion_cypher::arrow::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use datafusion_cypher::arrow::ffi_stream::FFI_ArrowArrayStream;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::guard::stop_if_exiting;

pub struct CStream(FFI_ArrowArrayStream);

impl CStream {
    /// Takes the stream of an object that has `__arrow_c_stream__`.
    pub fn of(data: &Bound<'_, PyAny>) -> PyResult<Self> {
        let capsule = data.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
        let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
        // SAFETY: a capsule of this name holds a stream. This moves it out, and leaves a released one behind.
        Ok(Self(unsafe { FFI_ArrowArrayStream::from_raw(stream.cast().as_ptr()) }))
    }

    /// The caller must have released the GIL.
    pub fn read_all(mut self) -> Result<(SchemaRef, Vec<RecordBatch>), ArrowError> {
        let (Some(get_schema), Some(get_next), Some(_)) = (self.0.get_schema, self.0.get_next, self.0.release) else {
            return Err(ArrowError::CDataInterface("the stream has been read already".into()));
        };
        let mut layout = FFI_ArrowSchema::empty();
        // SAFETY: the stream is not released, and `layout` is empty.
        let status = unsafe { get_schema(&mut self.0, &mut layout) };
        self.check(status)?;
        let (schema, mut batches) = (Arc::new(Schema::try_from(&layout)?), Vec::new());
        loop {
            stop_if_exiting();
            let mut array = FFI_ArrowArray::empty();
            // SAFETY: the stream is not released, and `array` is empty.
            let status = unsafe { get_next(&mut self.0, &mut array) };
            self.check(status)?;
            if array.is_released() {
                return Ok((schema, batches));
            }
            forget_buffers_of_nulls(&mut array, &layout);
            // SAFETY: a stream's arrays have its schema.
            let mut rows = unsafe { from_ffi(array, &layout) }?;
            rows.align_buffers();
            let rows = make_array(with_offsets_in_children(rows));
            let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
            let columns = rows.as_struct().columns().to_vec();
            batches.push(RecordBatch::try_new_with_options(Arc::clone(&schema), columns, &options)?);
        }
    }

    fn check(&mut self, status: i32) -> Result<(), ArrowError> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: the last call failed, and the text is null or lives until the next call.
        let text = self.0.get_last_error.and_then(|get| unsafe {
            let text = get(&mut self.0);
            (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
        });
        Err(ArrowError::CDataInterface(text.unwrap_or_else(|| format!("error {status}"))))
    }
}

/// polars gives an array of type Null a buffer, where the format has none.
fn forget_buffers_of_nulls(array: &mut FFI_ArrowArray, layout: &FFI_ArrowSchema) {
    if layout.format() == "n" {
        array.n_buffers = 0;
    }
    for (position, child) in layout.children().take(array.num_children()).enumerate() {
        // SAFETY: `children` has `num_children` pointers to arrays, which belong to `array`.
        forget_buffers_of_nulls(unsafe { &mut **array.children.add(position) }, child);
    }
}

/// Arrow applies a struct's offset twice when it slices the struct's data, so this slices arrays, from the inside out.
fn with_offsets_in_children(data: ArrayData) -> ArrayData {
    if data.child_data().is_empty() {
        return data;
    }
    let items_of_a_row = match data.data_type() {
        DataType::Struct(_) => Some(1),
        DataType::FixedSizeList(_, size) => Some(*size as usize),
        _ => None,
    };
    let children = data.child_data().iter().cloned().map(with_offsets_in_children).map(|child| match items_of_a_row {
        Some(items) => make_array(child).slice(data.offset() * items, data.len() * items).to_data(),
        None => child,
    });
    let (children, offset) = (children.collect(), items_of_a_row.map_or(data.offset(), |_| 0));
    // SAFETY: each row has the values that it had, and such a parent has no buffer that the offset would apply to.
    unsafe { data.into_builder().offset(offset).child_data(children).build_unchecked() }
}
