//! The values of a loaded column, laid out for reading by row number.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, new_empty_array};
use arrow::buffer::{Buffer, NullBuffer};
use arrow::compute::{concat, interleave};
use arrow::datatypes::{ArrowNativeType, DataType};
use datafusion::common::{Result, ScalarValue};
use datafusion::execution::memory_pool::MemoryReservation;

/// Fixed-width values are in one chunk. Others stay in the chunks they were read in, so they are
/// not copied and their total size has no limit.
pub(crate) struct ColumnData {
    data_type: DataType,
    chunks: Vec<ArrayRef>,
    /// The first row of each chunk, then the number of rows.
    starts: Vec<usize>,
    /// The chunk of the first row of each block.
    blocks: Vec<u32>,
    /// The values and nulls of a primitive column.
    fixed: Buffer,
    fixed_nulls: Option<NullBuffer>,
    /// The chunks of a Utf8 or Binary column.
    binary: Vec<BinaryArray>,
    reservation: Option<MemoryReservation>,
}

const BLOCK_ROWS: usize = 512;

impl ColumnData {
    pub fn new(data_type: &DataType, mut chunks: Vec<ArrayRef>) -> Result<Self> {
        chunks.retain(|chunk| !chunk.is_empty());
        if chunks.is_empty() {
            chunks.push(new_empty_array(data_type));
        } else if chunks.len() > 1 && is_fixed_width(data_type) {
            chunks = vec![concat(&chunks.iter().map(AsRef::as_ref).collect::<Vec<_>>())?];
        }
        let mut starts = vec![0];
        let mut blocks = Vec::new();
        for (position, chunk) in chunks.iter().enumerate() {
            let end = starts[position] + chunk.len();
            starts.push(end);
            blocks.resize(end.div_ceil(BLOCK_ROWS), position as u32);
        }
        let (mut fixed, mut fixed_nulls) = (Buffer::from_vec(Vec::<i64>::new()), None);
        if let Some(width) = data_type.primitive_width() {
            let data = chunks[0].to_data();
            fixed = data.buffers()[0].slice_with_length(data.offset() * width, data.len() * width);
            fixed_nulls = data.nulls().filter(|nulls| nulls.null_count() > 0).cloned();
        }
        let binary = chunks.iter().filter_map(as_binary).collect();
        Ok(Self { data_type: data_type.clone(), chunks, starts, blocks, fixed, fixed_nulls, binary, reservation: None })
    }

    /// Whether it may lie in a file of a stored index, which a later version of the table no longer watches.
    pub fn is_mapped(&self) -> bool {
        self.reservation.is_none()
    }

    /// Holds `reservation` as long as the values.
    pub fn reserved(self, reservation: MemoryReservation) -> Self {
        Self { reservation: Some(reservation), ..self }
    }

    pub fn data_type(&self) -> &DataType {
        &self.data_type
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.starts[self.chunks.len()]
    }

    pub fn chunks(&self) -> &[ArrayRef] {
        &self.chunks
    }

    /// The chunk of a row, and the row within it.
    #[inline]
    pub fn locate(&self, row: usize) -> (usize, usize) {
        let mut chunk = self.blocks[row / BLOCK_ROWS] as usize;
        while self.starts[chunk + 1] <= row {
            chunk += 1;
        }
        (chunk, row - self.starts[chunk])
    }

    /// Up to `rows` rows from `start` on, as far as their chunk goes. `None` past the last row.
    pub fn window(&self, start: usize, rows: usize) -> Option<ArrayRef> {
        let (chunk, row) = (start < self.len()).then(|| self.locate(start))?;
        let chunk = &self.chunks[chunk];
        Some(chunk.slice(row, rows.min(chunk.len() - row)))
    }

    /// The values of a primitive column, as a type of the same width.
    #[inline]
    pub fn fixed<T: ArrowNativeType>(&self) -> &[T] {
        self.fixed.typed_data()
    }

    #[inline]
    pub fn fixed_nulls(&self) -> Option<&NullBuffer> {
        self.fixed_nulls.as_ref()
    }

    /// A value of a Utf8 or Binary column, unless it is null.
    #[inline]
    pub fn bytes(&self, row: usize) -> Option<&[u8]> {
        let (chunk, row) = self.locate(row);
        let chunk = &self.binary[chunk];
        chunk.is_valid(row).then(|| chunk.value(row))
    }

    /// The stored bytes from the start of such a value on, and its length.
    #[inline]
    pub fn bytes_from(&self, row: usize) -> Option<(&[u8], usize)> {
        let (chunk, row) = self.locate(row);
        let chunk = &self.binary[chunk];
        let (start, end) = (chunk.value_offsets()[row] as usize, chunk.value_offsets()[row + 1] as usize);
        chunk.is_valid(row).then(|| (&chunk.value_data()[start..], end - start))
    }

    pub fn take(&self, rows: &[u32]) -> Result<ArrayRef> {
        let chunks: Vec<&dyn Array> = self.chunks.iter().map(AsRef::as_ref).collect();
        Ok(interleave(&chunks, &rows.iter().map(|&row| self.locate(row as usize)).collect::<Vec<_>>())?)
    }

    /// The rows in `range`, a slice for each chunk.
    pub fn slices(&self, mut range: Range<usize>) -> impl Iterator<Item = ArrayRef> {
        std::iter::from_fn(move || {
            let slice = self.window(range.start, range.len()).filter(|slice| !slice.is_empty())?;
            range.start += slice.len();
            Some(slice)
        })
    }

    pub fn value(&self, row: usize) -> Result<ScalarValue> {
        let (chunk, row) = self.locate(row);
        ScalarValue::try_from_array(&self.chunks[chunk], row)
    }
}

/// Joins neighbours that are small, as deleted rows and frequent appends leave them.
pub(super) fn joined(chunks: Vec<ArrayRef>) -> Result<Vec<ArrayRef>> {
    const SMALL_BYTES: usize = 256 << 10;
    let (mut groups, mut bytes): (Vec<Vec<&dyn Array>>, _) = (Vec::new(), 0);
    for chunk in &chunks {
        let size = visible_size(chunk)?;
        bytes += size;
        match groups.last_mut() {
            Some(group) if bytes <= SMALL_BYTES => group.push(chunk),
            _ => {
                groups.push(vec![chunk]);
                bytes = size;
            }
        }
    }
    groups.iter().map(|group| Ok(concat(group)?)).collect()
}

pub(super) fn is_fixed_width(data_type: &DataType) -> bool {
    match data_type {
        DataType::Struct(fields) => fields.iter().all(|field| is_fixed_width(field.data_type())),
        other => other.is_primitive() || *other == DataType::Boolean,
    }
}

/// A Utf8 or Binary array as Binary, without a copy.
pub(super) fn as_binary(array: &ArrayRef) -> Option<BinaryArray> {
    match array.data_type() {
        DataType::Utf8 => Some(array.as_string::<i32>().clone().into()),
        DataType::Binary => Some(array.as_binary::<i32>().clone()),
        _ => None,
    }
}

/// The bytes that these arrays show of their buffers, so that slices of one buffer add up to it.
pub(super) fn memory_size(arrays: &[ArrayRef]) -> Result<usize> {
    arrays.iter().map(|array| visible_size(array.as_ref())).sum()
}

fn visible_size(array: &dyn Array) -> Result<usize> {
    Ok(match array.data_type() {
        DataType::Utf8View => array.len() * size_of::<u128>() + array.as_string_view().total_buffer_bytes_used(),
        DataType::BinaryView => array.len() * size_of::<u128>() + array.as_binary_view().total_buffer_bytes_used(),
        DataType::List(_) => {
            let lists = array.as_list::<i32>();
            let (start, end) = (lists.value_offsets()[0] as usize, lists.value_offsets()[lists.len()] as usize);
            lists.len() * size_of::<i32>() + visible_size(&lists.values().slice(start, end - start))?
        }
        DataType::Struct(_) => memory_size(array.as_struct().columns())?,
        _ => array.to_data().get_slice_memory_size()?,
    })
}
