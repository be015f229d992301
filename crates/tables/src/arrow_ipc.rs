//! Reads Arrow IPC files, in the file format or the stream format.

use std::fs::File;
use std::io::{Read, Seek};
use std::sync::Arc;

use arrow::array::RecordBatchReader;
use arrow::datatypes::{Fields, Schema};
use arrow::error::ArrowError;
use arrow::ipc::reader::{FileReader, StreamReader};
use arrow::ipc::{Endianness, root_as_message};

use crate::error::file_error;
use crate::files::{FileSet, PinnedFile, buffered};
use crate::memory::Rows;
use crate::merge::{conform, merge_columns};
use crate::{TableError, hive};

const FILE_FORMAT_MAGIC: &[u8; 6] = b"ARROW1";

/// Reads the files as one table, whose columns are those of any of them.
pub(crate) fn read(set: &FileSet) -> Result<Rows, TableError> {
    let (mut fields, mut files) = (Fields::empty(), Vec::new());
    let partitions = hive::partitions(&set.folders(), &Default::default(), |_| true)?;
    for (position, path) in set.paths.iter().enumerate() {
        let rows = PinnedFile::new(path)?.read(|file| {
            if is_big_endian_stream(file) {
                return Err("its numbers are big-endian, which is not supported".to_owned());
            }
            read_batches(file).map_err(|error| format!("not a complete Arrow file ({error})"))
        })?;
        let rows = hive::with_partitions(rows, &partitions, position)?;
        fields = merge_columns(&fields, rows.schema.fields()).map_err(|cause| file_error(path, cause))?;
        files.push((path, rows.batches));
    }
    let mut rows = Rows { schema: Arc::new(Schema::new(fields)), batches: Vec::new() };
    for (path, batches) in files {
        for batch in batches {
            rows.batches.push(conform(&batch, &rows.schema, |_| None).map_err(|cause| file_error(path, cause))?);
        }
    }
    Ok(rows)
}

/// Arrow's reader of the file format checks this, but its reader of streams does not.
fn is_big_endian_stream(mut file: &File) -> bool {
    let mut first_message = || {
        let mut word = [0xff; 4];
        // In all but old streams, a word of ones stands before the length.
        for _ in 0..2 {
            if word == [0xff; 4] {
                file.read_exact(&mut word).ok()?;
            }
        }
        let mut message = Vec::new();
        (!FILE_FORMAT_MAGIC.starts_with(&word))
            .then(|| file.take(u32::from_le_bytes(word).into()).read_to_end(&mut message))?
            .ok()?;
        Some(message)
    };
    first_message().is_some_and(|bytes| {
        let schema = root_as_message(&bytes).ok().and_then(|message| message.header_as_schema());
        schema.is_some_and(|schema| schema.endianness() == Endianness::Big)
    })
}

fn read_batches(mut file: &File) -> Result<Rows, ArrowError> {
    let mut magic = [0; FILE_FORMAT_MAGIC.len()];
    file.rewind()?;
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
