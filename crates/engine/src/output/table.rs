use std::io::Write;

use comfy_table::{Cell, CellAlignment, Table};

use super::{OutputError, cells};
use crate::{QueryResult, QueryStream, Result, Value};

/// Columns can be aligned only over rows that are in memory, so a long result is written as several tables.
const PAGE_ROWS: usize = 10_000;
const BORDERS: &str = "││──├─┼┤│    ┬┴┌┐└┘";

pub(super) fn write(mut stream: QueryStream, out: &mut impl Write) -> Result<(), OutputError> {
    let (mut page, mut total) = (Vec::new(), 0);
    while let Some(batch) = stream.next_result() {
        for row in cells::rows(&batch?)? {
            if page.len() == PAGE_ROWS {
                writeln!(out, "{}", render(stream.columns(), &std::mem::take(&mut page)))?;
            }
            page.push(row);
            total += 1;
        }
    }
    Ok(writeln!(out, "{}\n{}", render(stream.columns(), &page), summary(total, total))?)
}

/// The first rows of a result as aligned text, and how many there are in all.
pub fn to_table(result: &QueryResult, max_rows: usize) -> Result<String> {
    let rows = cells::rows(&first_rows(result, max_rows))?;
    Ok(format!("{}\n{}", render(result.columns(), &rows), summary(rows.len(), result.num_rows())))
}

pub(super) fn first_rows(result: &QueryResult, max_rows: usize) -> QueryResult {
    let mut wanted = max_rows;
    let batches = result.batches.iter().map(|batch| {
        let rows = wanted.min(batch.num_rows());
        wanted -= rows;
        batch.slice(0, rows)
    });
    QueryResult { header: result.header.clone(), batches: batches.collect(), _reservation: None }
}

fn render(columns: &[String], rows: &[Vec<cells::Cell>]) -> Table {
    let cell = |cell: &cells::Cell| match cell {
        cells::Cell::Value(number @ (Value::Integer(_) | Value::Float(_))) => {
            Cell::new(number).set_alignment(CellAlignment::Right)
        }
        cells::Cell::Decimal(digits) => Cell::new(digits).set_alignment(CellAlignment::Right),
        cells::Cell::Value(value) => Cell::new(text(value)),
    };
    let mut table = Table::new();
    table.load_preset(BORDERS).set_header(columns.iter().map(|name| printable(name)));
    table.add_rows(rows.iter().map(|row| row.iter().map(cell)));
    table
}

pub(super) fn summary(shown: usize, total: usize) -> String {
    match total {
        _ if shown < total => format!("{shown} of {total} rows"),
        1 => "1 row".to_owned(),
        _ => format!("{total} rows"),
    }
}

pub(super) fn text(value: &Value) -> String {
    match value {
        Value::String(text) => printable(text),
        Value::Date(_)
        | Value::LocalTime(_)
        | Value::Time(_)
        | Value::LocalDateTime(_)
        | Value::DateTime(_)
        | Value::Duration(_) => value.to_json().as_str().map_or_else(|| value.to_string(), str::to_owned),
        _ => printable(&value.to_string()),
    }
}

/// Escapes what would move the cursor, break the line or turn the direction of the text.
pub(super) fn printable(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            printable.extend(character.escape_default());
        } else {
            printable.push(character);
        }
    }
    printable
}
