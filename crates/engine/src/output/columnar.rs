use std::io::{self, Write};

use arrow::error::ArrowError;
use arrow::ipc::writer::FileWriter;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;

use super::OutputError;
use crate::{CypherError, ErrorKind, QueryStream};

/// A row group is held in memory until it ends.
const MAX_ROW_GROUP_BYTES: usize = 64 << 20;

pub(super) fn write_parquet(stream: QueryStream, out: &mut (impl Write + Send)) -> Result<(), OutputError> {
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_max_row_group_bytes(Some(MAX_ROW_GROUP_BYTES));
    let mut writer = ArrowWriter::try_new(out, stream.schema()?, Some(properties.build())).map_err(parquet_error)?;
    for batch in stream {
        writer.write(&batch?).map_err(parquet_error)?;
    }
    writer.close().map(drop).map_err(parquet_error)
}

pub(super) fn write_arrow(stream: QueryStream, out: &mut impl Write) -> Result<(), OutputError> {
    let mut writer = FileWriter::try_new(out, stream.schema()?.as_ref()).map_err(arrow_error)?;
    for batch in stream {
        writer.write(&batch?).map_err(arrow_error)?;
    }
    writer.finish().map_err(arrow_error)
}

fn parquet_error(error: ParquetError) -> OutputError {
    let cause = match error {
        ParquetError::External(cause) => match cause.downcast::<io::Error>() {
            Ok(cause) => return OutputError::Io(*cause),
            Err(cause) => cause.to_string(),
        },
        other => other.to_string(),
    };
    let message = format!("The result cannot be written as Parquet: {cause}");
    CypherError::new(ErrorKind::Unsupported, "UnsupportedOutput", message).into()
}

fn arrow_error(error: ArrowError) -> OutputError {
    match error {
        ArrowError::IoError(_, cause) => OutputError::Io(cause),
        other => OutputError::Query(other.into()),
    }
}
