//! Reads Arrow IPC files, in the file format or the stream format.

use std::fs::File;
use std::io::{Read, Seek};

use arrow::array::RecordBatchReader;
use arrow::error::ArrowError;
use arrow::ipc::reader::{FileReader, StreamReader};

use crate::TableError;
use crate::files::{PinnedFile, buffered};
use crate::memory::Rows;

const FILE_FORMAT_MAGIC: &[u8; 6] = b"ARROW1";

pub(crate) fn read(file: &PinnedFile) -> Result<Rows, TableError> {
    file.read(|file| read_batches(file).map_err(|error| format!("not a complete Arrow file ({error})")))
}

fn read_batches(mut file: &File) -> Result<Rows, ArrowError> {
    let mut magic = [0; FILE_FORMAT_MAGIC.len()];
    file.read_exact(&mut magic)?;
    file.rewind()?;
    if &magic == FILE_FORMAT_MAGIC {
        // This reader seeks to each batch and reads it whole, and every seek would discard a buffer.
        collect(FileReader::try_new(file, None)?)
    } else {
        collect(StreamReader::try_new(buffered(file), None)?)
    }
}

fn collect(reader: impl RecordBatchReader) -> Result<Rows, ArrowError> {
    Ok(Rows { schema: reader.schema(), batches: reader.collect::<Result<_, _>>()? })
}
