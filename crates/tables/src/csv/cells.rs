//! Reads the cells below a CSV header as text.

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::sync::Arc;

use arrow::array::{Array, ArrayBuilder, RecordBatch, StringBuilder};
use csv::{ByteRecord, StringRecord};
use itertools::Itertools;

use super::header::{Header, records};
use crate::files::open_text;
use crate::memory::{Rows, SLICE_ROWS};

/// A row added after the file's last. The CSV parser ends an open quote at the end of its input without a word,
/// so only the loss of this row shows that a quote swallowed the rest of the file.
const END_ROW: &[u8] = b"\n\0end\0";

/// Keeps the text of a batch within Arrow's 32-bit offsets.
const MAX_BATCH_BYTES: usize = 1 << 29;

pub(super) fn read(file: &File, header: &Header) -> Result<Rows, String> {
    let mut reader = records(open_text(file).chain(END_ROW), header.delimiter);
    let mut table: Option<TextTable> = None;
    let mut record = ByteRecord::new();
    let mut rows_above = header.rows_above;
    let mut start = 0;
    while reader.read_byte_record(&mut record).map_err(|error| error.to_string())? {
        if record.len() == 1 && record.as_slice() == END_ROW.trim_ascii() {
            return table.ok_or("the file has no header row")?.finish();
        }
        start = record.position().map_or(0, csv::Position::byte);
        if record.as_slice().ends_with(END_ROW) {
            break;
        }
        if rows_above > 0 {
            rows_above -= 1;
            continue;
        }
        if header.padded {
            record.trim();
        }
        let on_line = |cause: &str| format!("line {} {cause}", line_of(file, start));
        let row =
            StringRecord::from_byte_record(record).map_err(|_| on_line("is not UTF-8 text; save the file as UTF-8"))?;
        let pushed = match &mut table {
            Some(table) => table.push(&row),
            None => TextTable::new(&row).map(|empty| table = Some(empty)),
        };
        pushed.map_err(|cause| on_line(&cause))?;
        record = row.into_byte_record();
    }
    Err(format!("a quote on line {} is never closed", line_of(file, start)))
}

/// The line of the first record from this byte of the text on. The parser's own count is too low after CRLF or an
/// empty line, so an error reads the file again.
fn line_of(mut file: &File, start: u64) -> usize {
    let rewound = file.rewind().ok().map(|()| BufReader::new(open_text(file)).bytes().map_while(Result::ok));
    let before =
        (0..).zip(rewound.into_iter().flatten()).take_while(|(at, byte)| *at < start || b"\r\n".contains(byte));
    let pairs = std::iter::once(0).chain(before.map(|(_, byte)| byte)).tuple_windows();
    pairs.filter(|&(previous, byte)| byte == b'\r' || byte == b'\n' && previous != b'\r').count() + 1
}

struct TextTable {
    header: StringRecord,
    columns: Vec<StringBuilder>,
    pending_bytes: usize,
    rows: Rows,
}

impl TextTable {
    fn new(header: &StringRecord) -> Result<Self, String> {
        let name = |(position, cell): (usize, &str)| match cell.trim() {
            "" => format!("column{}", position + 1),
            name => name.to_owned(),
        };
        let names: Vec<_> = header.iter().enumerate().map(name).collect();
        if let Some(name) = names.iter().duplicates().next() {
            return Err(format!("names the column `{name}` twice"));
        }
        Ok(Self {
            header: header.clone(),
            columns: names.iter().map(|_| StringBuilder::new()).collect(),
            pending_bytes: 0,
            rows: Rows { batches: Vec::new(), ..Rows::empty_text(&names) },
        })
    }

    fn push(&mut self, row: &StringRecord) -> Result<(), String> {
        let (text, width) = (row.as_slice(), self.columns.len());
        if text.trim_ascii().is_empty() {
            return Ok(());
        }
        if row.len() < width || row.iter().skip(width).any(|cell| !cell.is_empty()) {
            return Err(format!("has {} fields, but the header has {width}", row.len()));
        }
        if width > 1 && text.trim_start_matches('\u{feff}') == self.header.as_slice() {
            return Err("repeats the header".into());
        }
        if text.len() > MAX_BATCH_BYTES {
            return Err(format!("is longer than {MAX_BATCH_BYTES} bytes"));
        }
        for (column, cell) in self.columns.iter_mut().zip(row) {
            column.append_option(Some(cell).filter(|cell| !cell.is_empty()));
        }
        self.pending_bytes += text.len();
        if self.pending_rows() == SLICE_ROWS || self.pending_bytes > MAX_BATCH_BYTES {
            self.end_batch()?;
        }
        Ok(())
    }

    fn pending_rows(&self) -> usize {
        self.columns.first().map_or(0, ArrayBuilder::len)
    }

    fn end_batch(&mut self) -> Result<(), String> {
        let mut columns: Vec<_> = self.columns.iter_mut().map(ArrayBuilder::finish).collect();
        columns.iter_mut().for_each(|column| column.shrink_to_fit());
        let batch = RecordBatch::try_new(Arc::clone(&self.rows.schema), columns);
        self.rows.batches.push(batch.map_err(|error| error.to_string())?);
        self.pending_bytes = 0;
        Ok(())
    }

    fn finish(mut self) -> Result<Rows, String> {
        self.end_batch()?;
        Ok(self.rows)
    }
}
