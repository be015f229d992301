//! Reads the cells of a CSV file as text.

use std::io::BufRead;
use std::sync::Arc;

use arrow::array::{Array, ArrayBuilder, RecordBatch, StringBuilder};
use itertools::Itertools;

use super::layout::Layout;
use super::records::{Record, Records};
use crate::TextOptions;
use crate::memory::{Rows, SLICE_ROWS};

/// Keeps the text of a batch within Arrow's 32-bit offsets.
const MAX_BATCH_BYTES: usize = 1 << 29;

pub(super) fn read(
    text: impl BufRead,
    layout: &Layout,
    names: &[String],
    options: &TextOptions,
) -> Result<Rows, String> {
    let mut records = Records::new(text, &layout.delimiter, options)?;
    let twice = names.iter().duplicates().next();
    if let Some(name) = twice.filter(|_| options.columns.is_some()) {
        return Err(format!("`columns` has `{name}` twice"));
    }
    if let Some((_, rows_above)) = layout.header {
        for _ in 0..rows_above {
            records.next()?;
        }
        let header = records.next()?.ok_or("the file has no header row")?;
        let line = header.line;
        text_of(&header).map_err(|cause| format!("line {line} {cause}"))?;
        if let Some(name) = twice {
            return Err(format!("line {line} names the column `{name}` twice; give `columns` to rename them"));
        }
    }
    let mut table = TextTable::new(layout, names, options);
    while let Some(record) = records.next()? {
        table.push(&record).map_err(|cause| format!("line {} {cause}", record.line))?;
    }
    table.end_batch()?;
    Ok(table.rows)
}

fn text_of<'a>(record: &Record<'a>) -> Result<&'a str, &'static str> {
    let text = str::from_utf8(record.bytes).ok();
    text.filter(|text| record.ranges().all(|field| text.is_char_boundary(field.end)))
        .ok_or("is not UTF-8 text; save the file as UTF-8, or give its `encoding`")
}

/// The parser takes a quote after a space for text, so it is still around the cell.
fn trimmed<'t>(cell: &'t str, quote: &str) -> &'t str {
    let text = cell.trim_ascii();
    let inside = text.strip_prefix(quote).and_then(|rest| rest.strip_suffix(quote));
    inside.filter(|inside| cell.starts_with(' ') && !inside.contains(quote)).unwrap_or(text)
}

struct TextTable<'a> {
    /// The text of the header's cells, one after the other.
    header: String,
    /// What gives the number of columns, for messages.
    measure: &'static str,
    /// Whether a space follows each delimiter of the header, as when a file is typed or aligned by hand.
    is_aligned: bool,
    quote: &'a str,
    allows_short_rows: bool,
    /// Each with the texts that stand for null in it.
    columns: Vec<(StringBuilder, Vec<&'a str>)>,
    pending_bytes: usize,
    rows: Rows,
}

impl<'a> TextTable<'a> {
    fn new(layout: &Layout, names: &[String], options: &'a TextOptions) -> Self {
        let header = layout.header.as_ref().map_or(names, |(cells, _)| cells);
        let nulls = |name| options.nulls.iter().chain(options.column_nulls.get(name)).flatten().map(String::as_str);
        Self {
            header: header.concat(),
            measure: match (&options.columns, &layout.header) {
                (Some(_), _) => "`columns` has",
                (None, Some(_)) => "the header has",
                (None, None) => "most rows have",
            },
            is_aligned: header.len() > 1 && header.iter().skip(1).all(|cell| cell.starts_with(' ')),
            quote: options.quote.as_deref().unwrap_or("\""),
            allows_short_rows: options.null_padding == Some(true),
            columns: names.iter().map(|name| (StringBuilder::new(), nulls(name).collect())).collect(),
            pending_bytes: 0,
            rows: Rows { batches: Vec::new(), ..Rows::empty_text(names) },
        }
    }

    fn push(&mut self, record: &Record) -> Result<(), String> {
        let (text, width, is_aligned, quote) = (text_of(record)?, self.columns.len(), self.is_aligned, self.quote);
        if text.trim_ascii().is_empty() {
            return Ok(());
        }
        let mut cells =
            record.ranges().map(|field| if is_aligned { trimmed(&text[field], quote) } else { &text[field] });
        let fields = cells.len();
        if fields < width && !self.allows_short_rows
            || fields > width && cells.clone().skip(width).any(|cell| !cell.is_empty())
        {
            let advice = if fields < width { "; `null_padding = true` reads the rest as null" } else { "" };
            return Err(format!("has {fields} fields, but {} {width}{advice}", self.measure));
        }
        if width > 1 && text.trim_start_matches('\u{feff}') == self.header {
            return Err("repeats the header".into());
        }
        if text.len() > MAX_BATCH_BYTES {
            return Err(format!("is longer than {MAX_BATCH_BYTES} bytes"));
        }
        for (column, nulls) in &mut self.columns {
            column.append_option(cells.next().filter(|cell| !cell.is_empty() && !nulls.contains(cell)));
        }
        self.pending_bytes += text.len();
        if self.pending_rows() == SLICE_ROWS || self.pending_bytes > MAX_BATCH_BYTES {
            self.end_batch()?;
        }
        Ok(())
    }

    fn pending_rows(&self) -> usize {
        self.columns.first().map_or(0, |(column, _)| column.len())
    }

    fn end_batch(&mut self) -> Result<(), String> {
        let mut columns: Vec<_> = self.columns.iter_mut().map(|(column, _)| ArrayBuilder::finish(column)).collect();
        columns.iter_mut().for_each(|column| column.shrink_to_fit());
        let batch = RecordBatch::try_new(Arc::clone(&self.rows.schema), columns);
        self.rows.batches.push(batch.map_err(|error| error.to_string())?);
        self.pending_bytes = 0;
        Ok(())
    }
}
