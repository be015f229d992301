//! Writes a query's rows as they are computed.
//!
//! ```
//! use datafusion_cypher::Graph;
//! use datafusion_cypher::output::{Format, write};
//!
//! let graph = Graph::builder().build()?;
//! let mut text = Vec::new();
//! write(graph.query("UNWIND [1, 2] AS n RETURN n").stream()?, Format::Csv, &mut text)?;
//! assert_eq!(text, b"n\n1\n2\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cells;
mod columnar;
mod csv;
mod file;
mod format;
mod html;
mod json;
mod table;

use std::io::{self, BufWriter, Write};

pub use file::write_file;
pub use format::Format;
pub use html::Html;
pub use table::{to_table, to_table_within};

use crate::{CypherError, QueryStream};

/// A result is written through a buffer of this size, so that the writes are few.
const BUFFER_BYTES: usize = 8 << 20;

/// Why a result was not written to its end.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OutputError {
    /// The query failed, or its values do not fit the format.
    #[error(transparent)]
    Query(#[from] CypherError),
    /// The destination failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Runs the query to its end and writes its rows to `out`, through a buffer of 8 MB.
///
/// If the query fails, what is still in the buffer is dropped.
pub fn write(stream: QueryStream, format: Format, out: impl Write + Send) -> Result<(), OutputError> {
    write_within(stream, format, None, out)
}

/// [`write`](fn@write), with a table fitted into `width` characters as [`to_table_within`] does it.
pub fn write_within(
    stream: QueryStream,
    format: Format,
    width: Option<u16>,
    out: impl Write + Send,
) -> Result<(), OutputError> {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, out);
    let written = match format {
        Format::Table => table::write(stream, width, &mut out),
        Format::Csv => csv::write(stream, &mut out),
        Format::Json => json::write_document(stream, &mut out),
        Format::JsonLines => json::write_lines(stream, &mut out),
        Format::Parquet => columnar::write_parquet(stream, &mut out),
        Format::Arrow => columnar::write_arrow(stream, &mut out),
        Format::Html => html::write(stream, &mut out),
    };
    if written.is_err() {
        drop(out.into_parts());
        return written;
    }
    Ok(out.flush()?)
}
