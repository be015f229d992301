//! What CSV and JSON files have in common: compression, encoding and declared types.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use itertools::Itertools;

use crate::csv::declared::Declared;
use crate::error::file_error;
use crate::files::{FileFormat, FileSet, buffered, extension};
use crate::memory::Rows;
use crate::{TableError, TextOptions, csv, json};

/// Small enough to stay in the processor's cache between decoding and parsing.
const TEXT_BUFFER_BYTES: usize = 64 << 10;

impl TextOptions {
    /// The text of the file at `path` as UTF-8, without its byte-order mark.
    pub(crate) fn open<'a, R: Read + 'a>(&self, path: &Path, file: R) -> Result<impl BufRead + use<'a, R>, String> {
        let encoding = self.encoding.as_ref().map(|name| {
            Encoding::for_label(name.as_bytes()).ok_or(format!("`encoding`: {name:?} is not one such as \"latin1\""))
        });
        let mut file = buffered(file);
        let bytes: Box<dyn Read + 'a> =
            match (extension(path).as_str(), file.fill_buf().map_err(|error| error.to_string())?) {
                ("gz", _) | (_, [0x1f, 0x8b, ..]) => Box::new(MultiGzDecoder::new(file)),
                ("zst", _) | (_, [0x28, 0xb5, 0x2f, 0xfd, ..]) => {
                    Box::new(zstd::Decoder::with_buffer(file).map_err(|error| error.to_string())?)
                }
                _ => Box::new(file),
            };
        let mut decoder = DecodeReaderBytesBuilder::new();
        // Decoding UTF-8 would put stand-ins for bad bytes, which the readers report instead.
        decoder.encoding(encoding.transpose()?.filter(|encoding| *encoding != encoding_rs::UTF_8));
        let text = decoder.utf8_passthru(true).strip_bom(true).build(bytes);
        Ok(BufReader::with_capacity(TEXT_BUFFER_BYTES, text))
    }

    /// The text of a file, decompressed and decoded.
    #[doc(hidden)]
    pub fn open_path(&self, path: &Path) -> io::Result<impl BufRead + use<>> {
        self.open(path, File::open(path)?).map_err(io::Error::other)
    }
}

/// Reads CSV or JSON files as one table, which must have the `identifiers`. In CSV, those without a declared type stay
/// text.
pub(crate) fn read(
    files: &FileSet,
    options: &TextOptions,
    identifiers: &[String],
    warnings: &mut Vec<String>,
) -> Result<Rows, TableError> {
    let types = options.types.iter().map(|(column, name)| Ok((column, Declared::named(column, name)?)));
    let types = types.collect::<Result<Vec<_>, TableError>>()?;
    let stored = identifiers.iter().filter(|name| Some(*name) != options.position_column.as_ref());
    let stored = stored.cloned().collect_vec();
    let mut rows = match files.format {
        FileFormat::Json | FileFormat::JsonLines => json::read(files, options, &stored, warnings)?,
        _ => csv::read(files, options, &stored, warnings)?,
    };
    let located = |cause: String| file_error(shown_path(files), cause);
    for (name, declared) in types {
        let position = column_position(&rows, "`types`", name).map_err(located)?;
        let cells = rows.batches.iter().map(|batch| Arc::clone(batch.column(position))).collect_vec();
        let values = declared.convert(&cells, options.list_delimiter.as_deref().unwrap_or(";"));
        rows.replace_column(name, values.map_err(|cause| located(format!("column `{name}` {cause}")))?)?;
    }
    match &options.position_column {
        Some(name) if rows.schema.index_of(name).is_ok() => {
            Err(located(format!("`position_column`: there is a column `{name}` already")))
        }
        Some(name) => Ok(with_positions(&rows, name)?),
        None => Ok(rows),
    }
}

/// What a message about all of a table's rows names: its file, or the folder of its files.
pub(crate) fn shown_path(files: &FileSet) -> &Path {
    let first = &files.paths[0];
    first.ancestors().find(|folder| files.paths.iter().all(|path| path.starts_with(folder))).unwrap_or(first)
}

/// Finds a column. `key` is what names it, for the message.
pub(crate) fn column_position(rows: &Rows, key: &str, name: &str) -> Result<usize, String> {
    rows.schema.index_of(name).map_err(|_| {
        let names = rows.schema.fields().iter().map(|field| format!("`{}`", field.name())).join(", ");
        format!("{key} names `{name}`, but the columns are {names}")
    })
}

fn with_positions(rows: &Rows, name: &str) -> arrow::error::Result<Rows> {
    let field = Arc::new(Field::new(name, DataType::Int64, true));
    let schema = Arc::new(Schema::new(rows.schema.fields().iter().cloned().chain([field]).collect_vec()));
    let mut positions = 0..;
    let batches = rows.batches.iter().map(|batch| {
        let own: ArrayRef = Arc::new(Int64Array::from_iter_values(positions.by_ref().take(batch.num_rows())));
        RecordBatch::try_new(Arc::clone(&schema), batch.columns().iter().cloned().chain([own]).collect())
    });
    Ok(Rows { batches: batches.try_collect()?, schema })
}
