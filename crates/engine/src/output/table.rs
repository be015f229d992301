use std::io::Write;

use comfy_table::{Cell, CellAlignment, ContentArrangement, Row, Table};

use super::{OutputError, cells};
use crate::{QueryResult, QueryStream, Result, Value};

/// Columns can be aligned only over rows that are in memory, so a long result is written as several tables.
const PAGE_ROWS: usize = 10_000;
const BORDERS: &str = "││──├─┼┤│    ┬┴┌┐└┘";
/// The border and the spaces between the texts of two columns.
const GAP: usize = 3;
/// Rather than wrap its text more tightly than this, a column is left out.
const NARROWEST_COLUMN: usize = 8;
/// A cell that wraps into more lines is cut, so that one value does not fill the screen.
const TALLEST_ROW: usize = 12;

pub(super) fn write(mut stream: QueryStream, width: Option<u16>, out: &mut impl Write) -> Result<(), OutputError> {
    let (mut page, mut total) = (Vec::new(), 0);
    while let Some(batch) = stream.next_result() {
        for row in cells::rows(&batch?)? {
            if page.len() == PAGE_ROWS {
                writeln!(out, "{}", render(stream.columns(), &std::mem::take(&mut page), width))?;
            }
            page.push(row);
            total += 1;
        }
    }
    Ok(writeln!(out, "{}\n{}", render(stream.columns(), &page, width), summary(total, total))?)
}

/// The first rows of a result as aligned text, and how many there are in all.
pub fn to_table(result: &QueryResult, max_rows: usize) -> Result<String> {
    to_table_within(result, max_rows, None)
}

/// [`to_table`] in lines of at most `width` characters. Long lists are shortened, cells are wrapped, and columns that do not fit are only counted.
pub fn to_table_within(result: &QueryResult, max_rows: usize, width: Option<u16>) -> Result<String> {
    let rows = cells::rows(&result.slice(0, max_rows))?;
    Ok(format!("{}\n{}", render(result.columns(), &rows, width), summary(rows.len(), result.num_rows())))
}

fn render(columns: &[String], rows: &[Vec<cells::Cell>], width: Option<u16>) -> String {
    let whole = table(columns, rows, None);
    let Some(width) = width else { return whole.to_string() };
    let ends = whole.column_max_content_widths().into_iter().scan(1, |end, content| {
        *end += usize::from(content).min(NARROWEST_COLUMN) + GAP;
        Some(*end)
    });
    let shown = ends.take_while(|&end| end <= usize::from(width)).count().max(1).min(columns.len());
    let mut fitted = table(&columns[..shown], rows, Some(TALLEST_ROW));
    fitted.set_content_arrangement(ContentArrangement::Dynamic).set_width(width).set_truncation_indicator("…");
    if shown < columns.len() { format!("{fitted}\n{shown} of {} columns", columns.len()) } else { fitted.to_string() }
}

/// Takes as many cells of each row as there are `columns`.
fn table(columns: &[String], rows: &[Vec<cells::Cell>], height: Option<usize>) -> Table {
    let cell = |cell: &cells::Cell| match cell {
        cells::Cell::Value(number @ (Value::Integer(_) | Value::Float(_))) => {
            Cell::new(number).set_alignment(CellAlignment::Right)
        }
        cells::Cell::Decimal(digits) => Cell::new(digits).set_alignment(CellAlignment::Right),
        cells::Cell::Value(
            value @ (Value::Bytes(_)
            | Value::List(_)
            | Value::Map(_)
            | Value::Node(_)
            | Value::Relationship(_)
            | Value::Path(_)),
        ) if height.is_some() => Cell::new(printable(&format!("{value:#}"))),
        cells::Cell::Value(value) => Cell::new(text(value)),
    };
    let mut table = Table::new();
    table.load_preset(BORDERS).set_header(columns.iter().map(|name| printable(name)));
    for cells in rows {
        let mut row = Row::from(cells[..columns.len()].iter().map(cell));
        if let Some(lines) = height {
            row.max_height(lines);
        }
        table.add_row(row);
    }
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
