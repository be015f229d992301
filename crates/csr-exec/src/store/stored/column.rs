//! A column as Arrow's buffers. Values of a fixed width are one array; others are chunks that are verified one by one.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, BooleanBufferBuilder, MutableArrayData, NullBufferBuilder, make_array,
};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::DataType;
use datafusion::common::{Result, not_impl_err};
use tokio::runtime::Handle;

use super::format::{ArrayLayout, BufferId, Content};
use super::piece_writer::PieceWriter;
use super::writer::window_bytes;
use super::{Piece, PieceId};
use crate::store::column_data::{is_fixed_width, joined, memory_size};
use crate::store::reader::{ExprReader, Windows};

/// What reading one value must verify, the first time.
const CHUNK_BYTES: usize = 1 << 20;

pub(in crate::store) struct MappedColumn {
    piece: Arc<Piece>,
    data_type: DataType,
    /// The first row of each chunk, then the number of rows.
    starts: Vec<usize>,
    chunks: Vec<OnceLock<Option<ArrayRef>>>,
}

impl MappedColumn {
    pub fn find(reader: &ExprReader) -> Option<Self> {
        let piece = PieceId::find(|| PieceId::of_column(reader), reader)?;
        let Content::Column { chunks } = &piece.footer.content else { return None };
        let ends = chunks.iter().scan(0, |end: &mut usize, chunk| {
            *end = end.saturating_add(chunk.rows);
            Some(*end)
        });
        let (starts, chunks) =
            ([0].into_iter().chain(ends).collect(), chunks.iter().map(|_| OnceLock::new()).collect());
        Some(Self { piece, data_type: reader.data_type.clone(), starts, chunks })
    }

    pub fn is_sound(&self) -> bool {
        self.piece.damage().is_none()
    }

    /// Whether taking this many rows may verify so many chunks that the rest might as well follow.
    pub fn load_pays(&self, rows: usize) -> bool {
        rows >= self.chunks.len() / 2
    }

    /// `None` if the piece is damaged.
    pub fn all(&self) -> Option<Vec<ArrayRef>> {
        (0..self.chunks.len()).map(|chunk| self.chunk(chunk).cloned()).collect()
    }

    /// `None` if the piece is damaged.
    pub fn rows(&self, ranges: &[Range<usize>]) -> Option<Vec<ArrayRef>> {
        let mut slices = Vec::new();
        for mut rows in ranges.iter().cloned() {
            while !rows.is_empty() {
                let position = self.starts.partition_point(|&start| start <= rows.start) - 1;
                let chunk = self.chunk(position)?;
                let count = rows.end.min(self.starts[position + 1]) - rows.start;
                slices.push(chunk.slice(rows.start - self.starts[position], count));
                rows.start += count;
            }
        }
        Some(slices)
    }

    fn chunk(&self, position: usize) -> Option<&ArrayRef> {
        let Content::Column { chunks } = &self.piece.footer.content else { return None };
        let chunk = self.chunks.get(position).and_then(|chunk| {
            chunk.get_or_init(|| self.array(&chunks[position], &self.data_type).map(make_array)).as_ref()
        });
        self.piece.require(chunk, "its values are no valid Arrow array")
    }

    /// Arrow validates offsets and text.
    fn array(&self, layout: &ArrayLayout, data_type: &DataType) -> Option<ArrayData> {
        let mut array = ArrayData::builder(data_type.clone()).len(layout.rows).offset(layout.offset);
        if let Some(validity) = layout.validity {
            let bits = self.piece.buffer(validity).filter(|bits| bits.len() >= layout.rows.div_ceil(8))?;
            array = array.nulls(Some(NullBuffer::new(BooleanBuffer::new(bits, 0, layout.rows))));
        }
        let buffers = layout.buffers.iter().map(|&id| self.piece.buffer(id)).collect::<Option<_>>()?;
        let children = layout.children.iter().zip(child_types(data_type));
        let children = children.map(|(layout, data_type)| self.array(layout, data_type)).collect::<Option<_>>()?;
        array.buffers(buffers).child_data(children).build().ok()
    }
}

fn child_types(data_type: &DataType) -> Vec<&DataType> {
    use DataType::*;
    match data_type {
        List(item) | LargeList(item) | FixedSizeList(item, _) | Map(item, _) => vec![item.data_type()],
        Struct(fields) => fields.iter().map(|field| field.data_type()).collect(),
        Dictionary(_, values) => vec![values],
        _ => Vec::new(),
    }
}

/// It blocks, and reads on `runtime`.
pub(super) fn write(reader: &ExprReader, piece: &mut PieceWriter, runtime: &Handle) -> Result<Content> {
    let (origin, bytes) = (&reader.origin, window_bytes(&reader.origin));
    let rows = origin.rows().unwrap_or(0);
    // The window, and the bits that are written last.
    let _reservation = origin.reserve("storing a column", bytes + rows / 4)?;
    let mut contiguous = is_fixed_width(&reader.data_type).then(|| Contiguous::new(&reader.data_type, rows, piece));
    let (mut windows, mut chunks) = (Windows::new(&[reader], bytes), Vec::new());
    while let Some(rows) = windows.next() {
        let window = runtime.block_on(windows.read(reader, rows))?;
        if let Some(contiguous) = &mut contiguous {
            window.iter().try_for_each(|values| contiguous.extend(values, piece))?;
            continue;
        }
        for values in joined(window)? {
            let count = memory_size(std::slice::from_ref(&values))?.div_ceil(CHUNK_BYTES).max(1);
            let (data, step) = (values.to_data(), values.len().div_ceil(count));
            for start in (0..data.len()).step_by(step) {
                // A slice would bring the buffers of its whole array.
                let mut copy = MutableArrayData::new(vec![&data], false, step);
                copy.extend(0, start, data.len().min(start + step));
                chunks.push(write_array(&copy.freeze(), piece)?);
            }
        }
    }
    chunks.extend(contiguous.map(|contiguous| contiguous.finish(piece)).transpose()?);
    Ok(Content::Column { chunks })
}

fn write_array(data: &ArrayData, piece: &mut PieceWriter) -> Result<ArrayLayout> {
    if data.child_data().len() != child_types(data.data_type()).len() {
        return not_impl_err!("values of type {} cannot be stored", data.data_type());
    }
    Ok(ArrayLayout {
        rows: data.len(),
        offset: data.offset(),
        validity: data.nulls().map(|nulls| piece.append(&nulls.inner().sliced())).transpose()?,
        buffers: data.buffers().iter().map(|buffer| piece.append(buffer)).collect::<Result<_, _>>()?,
        children: data.child_data().iter().map(|child| write_array(child, piece)).collect::<Result<_>>()?,
    })
}

/// Joins arrays of a fixed width in the file, without holding them.
struct Contiguous {
    validity: NullBufferBuilder,
    values: Values,
}

enum Values {
    Primitive { buffer: BufferId, width: usize },
    Bits(BooleanBufferBuilder),
    Fields(Vec<Contiguous>),
}

impl Contiguous {
    fn new(data_type: &DataType, rows: usize, piece: &mut PieceWriter) -> Self {
        let values = match data_type.primitive_width() {
            Some(width) => Values::Primitive { buffer: piece.allocate(rows * width), width },
            None if *data_type == DataType::Boolean => Values::Bits(BooleanBufferBuilder::new(rows)),
            None => Values::Fields(child_types(data_type).iter().map(|field| Self::new(field, rows, piece)).collect()),
        };
        Self { validity: NullBufferBuilder::new(rows), values }
    }

    fn extend(&mut self, values: &ArrayRef, piece: &mut PieceWriter) -> Result<()> {
        match values.nulls() {
            Some(nulls) => self.validity.append_buffer(nulls),
            None => self.validity.append_n_non_nulls(values.len()),
        }
        match &mut self.values {
            Values::Primitive { buffer, width } => {
                let data = values.to_data();
                piece.extend(*buffer, &data.buffers()[0][data.offset() * *width..][..data.len() * *width])?;
            }
            Values::Bits(bits) => bits.append_buffer(values.as_boolean().values()),
            Values::Fields(fields) => {
                for (field, values) in fields.iter_mut().zip(values.as_struct().columns()) {
                    field.extend(values, piece)?;
                }
            }
        }
        Ok(())
    }

    fn finish(mut self, piece: &mut PieceWriter) -> Result<ArrayLayout> {
        let rows = self.validity.len();
        let validity = self.validity.finish().map(|nulls| piece.append(nulls.validity())).transpose()?;
        let (buffers, fields) = match self.values {
            Values::Primitive { buffer, .. } => (vec![buffer], Vec::new()),
            Values::Bits(bits) => (vec![piece.append(bits.as_slice())?], Vec::new()),
            Values::Fields(fields) => (Vec::new(), fields),
        };
        let children = fields.into_iter().map(|field| field.finish(piece)).collect::<Result<_>>()?;
        Ok(ArrayLayout { rows, offset: 0, validity, buffers, children })
    }
}
