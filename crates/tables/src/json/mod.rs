//! Reads JSON and JSON Lines files. One pass finds the types of all rows, and a second decodes them.

mod document;
mod shapes;

use std::collections::BTreeSet;
use std::io::BufRead;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use arrow::json::ReaderBuilder;
use itertools::Itertools;
use serde_json::{Map, Value};

use crate::error::file_error;
use crate::files::{FileFormat, FileSet, PinnedFile};
use crate::memory::{Rows, SLICE_ROWS};
use crate::{TableError, TextOptions};
pub use document::Document;
use shapes::Members;

/// Reads the files as one table. The `identifiers` tell which of a document's arrays is meant.
pub(crate) fn read(
    files: &FileSet,
    options: &TextOptions,
    identifiers: &[String],
    warnings: &mut Vec<String>,
) -> Result<Rows, TableError> {
    let mut columns = Members::default();
    // With the rows of a document, as JSON Lines.
    let mut parts = Vec::new();
    for path in &files.paths {
        let (file, mut mixed) = (PinnedFile::new(path)?, BTreeSet::new());
        let mut observe = |row: &Map<String, Value>| {
            columns
                .observe(row, &mut mixed)
                .map_err(|name| format!("`{name}` mixes lists, objects and single values; a column must keep to one"))
        };
        let lines = file.read(|file| {
            let text = options.open(path, file)?;
            if files.format == FileFormat::JsonLines {
                return observe_lines(text, &mut observe).map(|()| None);
            }
            let (document, mut lines) = (Document::read(text)?, Vec::new());
            for (row, number) in document.rows(options.member.as_deref(), identifiers)?.into_iter().zip(1..) {
                observe(row).map_err(|cause| format!("item {number}: {cause}"))?;
                serde_json::to_writer(&mut lines, row).map_err(|error| error.to_string())?;
                lines.push(b'\n');
            }
            Ok(Some(lines))
        })?;
        let undeclared = mixed.iter().filter(|name| !options.types.contains_key(*name));
        let shown = path.display();
        warnings
            .extend(undeclared.map(|name| format!("{shown}: `{name}` mixes kinds of values, so it is read as text")));
        parts.push((file, lines));
    }
    let schema = Arc::new(Schema::new(columns.fields()));
    if schema.fields().is_empty() {
        // Without a row there are no columns either, so this is like a CSV file with only a header.
        return Ok(Rows::empty_text(&identifiers.iter().chain(options.types.keys()).unique().cloned().collect_vec()));
    }
    let partitions = crate::hive::partitions(&files.folders(), &options.types, |_| true)?;
    let mut all = Rows { schema: Arc::clone(&schema), batches: Vec::new() };
    for (position, (file, lines)) in parts.into_iter().enumerate() {
        let batches = match lines {
            Some(lines) => decode(lines.as_slice(), &schema).map_err(|cause| file_error(&file.path, cause))?,
            None => file.read(|opened| decode(options.open(&file.path, opened)?, &schema))?,
        };
        let rows = crate::hive::with_partitions(Rows { schema: Arc::clone(&schema), batches }, &partitions, position)?;
        all.schema = rows.schema;
        all.batches.extend(rows.batches);
    }
    Ok(all)
}

fn observe_lines(
    text: impl BufRead,
    mut observe: impl FnMut(&Map<String, Value>) -> Result<(), String>,
) -> Result<(), String> {
    for (number, line) in (1_u64..).zip(text.lines()) {
        let line = line.map_err(|error| format!("line {number}: {error}"))?;
        if line.trim_ascii().is_empty() {
            continue;
        }
        let row = serde_json::from_str(&line).map_err(|error| {
            let cause = error.to_string().replace(" at line 1 column ", " at column ");
            format!("line {number} is not one whole JSON object: {cause}")
        })?;
        observe(&row).map_err(|cause| format!("line {number}: {cause}"))?;
    }
    Ok(())
}

fn decode(lines: impl BufRead, schema: &SchemaRef) -> Result<Vec<RecordBatch>, String> {
    let decoder = ReaderBuilder::new(Arc::clone(schema)).with_batch_size(SLICE_ROWS).with_coerce_primitive(true);
    decoder.build(lines).and_then(Iterator::collect).map_err(|error| error.to_string())
}
