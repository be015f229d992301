//! Reads CSV and TSV files: first every cell as text, then each column as the type that all of its cells have.

mod cells;
mod dates;
mod header;
pub(super) mod types;

use std::path::PathBuf;
use std::sync::Arc;

use crate::TableError;
use crate::error::file_error;
use crate::memory::{Rows, read_each};

/// Reads the files as one table. Their header must have the `identifiers`, and those columns stay text.
pub(super) fn read(
    paths: &[PathBuf],
    delimiters: &[u8],
    identifiers: &[String],
    warnings: &mut Vec<String>,
) -> Result<Rows, TableError> {
    let mut rows = read_each(paths, |file| {
        let header = file.read(|file| header::find(file, delimiters, identifiers))?;
        file.read(|file| cells::read(file, &header))
    })?;
    let path = paths.first().cloned().unwrap_or_default();
    let columns = Arc::clone(&rows.schema);
    // Neo4j's and Neptune's headers declare a column as text.
    let stays_text = |name: &String| identifiers.contains(name) || name.to_ascii_lowercase().ends_with(":string");
    for name in columns.fields().iter().map(|field| field.name()).filter(|name| !stays_text(name)) {
        let column = types::TextColumn::of(&rows, name);
        match column.as_values() {
            Some(values) => rows.replace_column(name, values).map_err(|error| file_error(&path, error))?,
            None => {
                warnings.extend(column.why_text().map(|cause| format!("{}: column `{name}` {cause}", path.display())))
            }
        }
    }
    Ok(rows)
}
