//! Reads CSV and TSV files: first every cell as text, then each column as the type that all of its cells have.

mod cells;
mod dates;
pub(crate) mod declared;
mod layout;
mod names;
mod records;
pub(crate) mod types;

use std::sync::Arc;

use arrow::array::{Array, AsArray};
use arrow::datatypes::DataType;
use itertools::Itertools;

use crate::error::file_error;
use crate::files::{FileFormat, FileSet, PinnedFile};
use crate::memory::{Rows, read_each};
use crate::text::{column_position, shown_path};
use crate::{TableError, TextOptions, hive};
use layout::Layout;
pub use layout::Sample;
use types::TextColumn;

/// How spreadsheets head a last row that sums up the others.
const TOTAL_WORDS: [&str; 5] = ["total", "totals", "grand total", "subtotal", "sum"];

/// Reads the files as one table. It must have the `identifiers`. They stay text, as do columns with a declared type.
pub(crate) fn read(
    files: &FileSet,
    options: &TextOptions,
    identifiers: &[String],
    warnings: &mut Vec<String>,
) -> Result<Rows, TableError> {
    let path = shown_path(files);
    let mut known =
        identifiers.iter().chain(options.types.keys()).chain(options.column_nulls.keys()).cloned().collect_vec();
    let partitions = hive::partitions_as_text(&files.folders())?;
    let in_header = identifiers.iter().filter(|name| partitions.column_by_name(name).is_none()).cloned().collect_vec();
    let mut parts = indexmap::IndexMap::new();
    for (position, path) in files.paths.iter().enumerate() {
        let is_tsv = files.format == FileFormat::Tsv;
        let find = |file: &_| Layout::find(options.open(path, file)?, options, is_tsv, &in_header);
        // A job that writes many files leaves some empty.
        let Some(layout) = PinnedFile::new(path)?.read(find)? else { continue };
        let names = names::of(&layout, options, &known).map_err(|cause| file_error(path, cause))?;
        if parts.is_empty() {
            known.extend(names.iter().cloned());
            warnings.extend(why_no_header(&layout, options).map(|cause| format!("{}: {cause}", path.display())));
        }
        parts.insert(path.clone(), (layout, names, position));
    }
    let mut rows = match &options.columns {
        Some(columns) if parts.is_empty() && options.header == Some(false) => Rows::empty_text(columns),
        _ if parts.is_empty() => return Err(file_error(path, "the file is empty; it needs a header row")),
        _ => read_each(&parts.keys().cloned().collect_vec(), |file| {
            let (layout, names, position) = &parts[&file.path];
            let rows = file.read(|opened| cells::read(options.open(&file.path, opened)?, layout, names, options))?;
            hive::with_partitions(rows, &partitions, *position)
        })?,
    };
    let named = identifiers.iter().map(|name| ("the table", name));
    for (key, name) in named.chain(options.column_nulls.keys().map(|name| ("`column_nulls`", name))) {
        column_position(&rows, key, name).map_err(|cause| file_error(path, cause))?;
    }
    let mut causes = Vec::from_iter(totals_row(&rows));
    let has_commas_between = parts.values().any(|(layout, ..)| layout.delimiter == ",");
    // Neo4j's and Neptune's headers declare a column as text.
    let stays_text = |name: &String| {
        identifiers.contains(name) || options.types.contains_key(name) || name.to_ascii_lowercase().ends_with(":string")
    };
    for name in Arc::clone(&rows.schema).fields().iter().map(|field| field.name()).filter(|name| !stays_text(name)) {
        let column = TextColumn::of(&rows, name);
        match column.infer() {
            Ok(values) => {
                if has_commas_between && *values[0].data_type() == DataType::Float64 {
                    causes.extend(column.why_commas_are_unsure().map(|cause| format!("column `{name}` {cause}")));
                }
                causes.extend(column.why_days_are_unsure(name).map(|cause| format!("column `{name}` {cause}")));
                rows.replace_column(name, values)?;
            }
            Err(cause) => causes.extend(cause.map(|cause| format!("column `{name}` is read as text, because {cause}"))),
        }
    }
    warnings.extend(causes.iter().map(|cause| format!("{}: {cause}", path.display())));
    Ok(rows)
}

/// `columns` alone replaces the names of a header, which costs a file that has none its first row.
fn why_no_header(layout: &Layout, options: &TextOptions) -> Option<String> {
    let (header, _) = layout.header.as_ref().filter(|_| options.header.is_none() && options.columns.is_some())?;
    let number = header.iter().find(|cell| layout::is_number(cell))?;
    Some(format!("the row with {number:?} is taken for the header; if the file has none, give `header = false`"))
}

fn totals_row(rows: &Rows) -> Option<String> {
    let batch = rows.batches.iter().rfind(|batch| batch.num_rows() > 0)?;
    let last = batch.num_rows() - 1;
    let mut cells =
        batch.columns().iter().filter(|cells| cells.is_valid(last)).map(|cells| cells.as_string::<i32>().value(last));
    let first = cells.next()?;
    let is_total = TOTAL_WORDS.contains(&first.trim().trim_end_matches(':').to_lowercase().as_str());
    (is_total && cells.any(|cell| cell.contains(|c: char| c.is_ascii_digit()))).then(|| {
        format!("the last row starts with {first:?}, and is read like any other; remove it if it sums them up")
    })
}
