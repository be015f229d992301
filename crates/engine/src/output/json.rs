use std::io::{self, Write};

use super::OutputError;
use super::cells::{Cell, rows};
use crate::QueryStream;

pub(super) fn write_document(mut stream: QueryStream, out: &mut impl Write) -> Result<(), OutputError> {
    write!(out, r#"{{"columns":{},"rows":["#, serde_json::json!(stream.columns()))?;
    let (mut separator, prefixes) = ("[", prefixes(stream.columns(), |_| String::new()));
    while let Some(batch) = stream.next_result() {
        for row in rows(&batch?)? {
            out.write_all(std::mem::replace(&mut separator, ",[").as_bytes())?;
            write_cells(&prefixes, &row, out)?;
            out.write_all(b"]")?;
        }
    }
    Ok(out.write_all(b"]}\n")?)
}

pub(super) fn write_lines(mut stream: QueryStream, out: &mut impl Write) -> Result<(), OutputError> {
    let prefixes = prefixes(stream.columns(), |name| format!("{}:", serde_json::json!(name)));
    while let Some(batch) = stream.next_result() {
        for row in rows(&batch?)? {
            out.write_all(b"{")?;
            write_cells(&prefixes, &row, out)?;
            out.write_all(b"}\n")?;
        }
    }
    Ok(())
}

/// What stands before each cell of a row: a comma but for the first, and its `label`.
fn prefixes(columns: &[String], label: impl Fn(&str) -> String) -> Vec<String> {
    let commas = std::iter::once("").chain(std::iter::repeat(","));
    commas.zip(columns).map(|(comma, name)| format!("{comma}{}", label(name))).collect()
}

/// serde_json's numbers have no more digits than a float.
fn write_cells(prefixes: &[String], row: &[Cell], out: &mut impl Write) -> io::Result<()> {
    for (prefix, cell) in prefixes.iter().zip(row) {
        out.write_all(prefix.as_bytes())?;
        match cell {
            Cell::Value(value) => serde_json::to_writer(&mut *out, &value.to_json())?,
            Cell::Decimal(digits) => out.write_all(digits.as_bytes())?,
        }
    }
    Ok(())
}
