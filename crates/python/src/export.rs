//! Gives an exported Arrow C stream enough stack. Its reader calls it from outside any method of ours.
#![expect(unsafe_code, reason = "the C stream interface is made of pointers")]

use std::ffi::{c_char, c_int};
use std::ptr;

use datafusion_cypher::arrow::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use datafusion_cypher::arrow::ffi_stream::FFI_ArrowArrayStream as Stream;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::guard::with_stack;

const EINVAL: c_int = 22;

/// Replaces the stream in `capsule` by one that owns it, and passes each call on.
pub fn with_own_stack(capsule: Bound<'_, PyCapsule>) -> PyResult<Bound<'_, PyCapsule>> {
    let place: *mut Stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?.cast().as_ptr();
    // SAFETY: a capsule of this name holds a stream. What `from_raw` leaves behind is released, and needs no drop.
    unsafe {
        let private_data = Box::into_raw(Box::new(Stream::from_raw(place))).cast();
        place.write(Stream {
            get_schema: Some(get_schema),
            get_next: Some(get_next),
            get_last_error: Some(get_last_error),
            release: Some(release),
            private_data,
        });
    }
    Ok(capsule)
}

unsafe extern "C" fn get_schema(outer: *mut Stream, out: *mut FFI_ArrowSchema) -> c_int {
    // SAFETY: `outer` was made by `with_own_stack`, and is not released.
    with_stack(|| unsafe {
        let inner = (*outer).private_data.cast::<Stream>();
        (*inner).get_schema.map_or(EINVAL, |get| get(inner, out))
    })
}

unsafe extern "C" fn get_next(outer: *mut Stream, out: *mut FFI_ArrowArray) -> c_int {
    // SAFETY: `outer` was made by `with_own_stack`, and is not released.
    with_stack(|| unsafe {
        let inner = (*outer).private_data.cast::<Stream>();
        (*inner).get_next.map_or(EINVAL, |get| get(inner, out))
    })
}

unsafe extern "C" fn get_last_error(outer: *mut Stream) -> *const c_char {
    // SAFETY: `outer` was made by `with_own_stack`, and is not released.
    unsafe {
        let inner = (*outer).private_data.cast::<Stream>();
        (*inner).get_last_error.map_or(ptr::null(), |get| get(inner))
    }
}

unsafe extern "C" fn release(outer: *mut Stream) {
    // SAFETY: `outer` was made by `with_own_stack`, and is not released.
    with_stack(|| unsafe {
        drop(Box::from_raw((*outer).private_data.cast::<Stream>()));
        outer.write(Stream::empty());
    });
}
