//! Reads JSON Lines files. One pass finds the types of all rows, and a second decodes them.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields, Schema};
use arrow::json::ReaderBuilder;
use indexmap::IndexMap;
use serde_json::{Map, Value};

use crate::TableError;
use crate::files::{PinnedFile, open_text};
use crate::memory::{Rows, SLICE_ROWS};

/// Reads the files as one table.
pub(crate) fn read(paths: &[PathBuf], warnings: &mut Vec<String>) -> Result<Rows, TableError> {
    let files = paths.iter().map(|path| PinnedFile::new(path)).collect::<Result<Vec<_>, _>>()?;
    let mut columns = Members::default();
    for file in &files {
        let mixed = file.read(|file| observe_lines(file, &mut columns))?;
        let path = file.path.display();
        warnings
            .extend(mixed.iter().map(|name| format!("{path}: `{name}` mixes kinds of values, so it is read as text")));
    }
    let schema = Arc::new(Schema::new(columns.fields()));
    let mut batches = Vec::new();
    for file in &files {
        let decoder = ReaderBuilder::new(Arc::clone(&schema)).with_batch_size(SLICE_ROWS).with_coerce_primitive(true);
        batches
            .extend(file.read(|file| decoder.build(BufReader::new(open_text(file)))?.collect::<Result<Vec<_>, _>>())?);
    }
    Ok(Rows { schema, batches })
}

/// Widens `columns` to hold every line. Returns the members that became text because they mix kinds.
fn observe_lines(file: &File, columns: &mut Members) -> Result<BTreeSet<String>, String> {
    let mut mixed = BTreeSet::new();
    for (number, line) in (1_u64..).zip(BufReader::new(open_text(file)).lines()) {
        let line = line.map_err(|error| format!("line {number}: {error}"))?;
        if line.trim_ascii().is_empty() {
            continue;
        }
        let row: Map<String, Value> = serde_json::from_str(&line).map_err(|error| {
            let cause = error.to_string().replace(" at line 1 column ", " at column ");
            format!("line {number} is not one whole JSON object: {cause}")
        })?;
        columns.observe(&row, &mut mixed).map_err(|name| {
            format!("line {number}: `{name}` mixes lists, objects and single values; a column must keep to one")
        })?;
    }
    Ok(mixed)
}

/// What the values seen so far at one place have in common.
#[derive(Default)]
enum Shape {
    #[default]
    Unknown,
    Scalar(DataType),
    List(Box<Shape>),
    Object(Members),
}

#[derive(Default)]
struct Members(IndexMap<String, Shape>);

impl Members {
    /// Fails with the name of a member that no type can hold.
    fn observe(&mut self, object: &Map<String, Value>, mixed: &mut BTreeSet<String>) -> Result<(), String> {
        for (name, value) in object {
            match self.0.get_mut(name) {
                Some(shape) => shape.observe(name, value, mixed)?,
                None => self.0.entry(name.clone()).or_default().observe(name, value, mixed)?,
            }
        }
        Ok(())
    }

    fn fields(&self) -> Fields {
        self.0.iter().map(|(name, shape)| Field::new(name, shape.data_type(), true)).collect()
    }
}

impl Shape {
    fn observe(&mut self, name: &str, value: &Value, mixed: &mut BTreeSet<String>) -> Result<(), String> {
        if matches!(self, Self::Unknown) {
            *self = match value {
                Value::Null => Self::Unknown,
                Value::Array(_) => Self::List(Box::default()),
                Value::Object(_) => Self::Object(Members::default()),
                scalar => Self::Scalar(scalar_type(scalar)),
            };
        }
        match (self, value) {
            (_, Value::Null) => Ok(()),
            (Self::List(shape), Value::Array(items)) => {
                items.iter().try_for_each(|item| shape.observe(name, item, mixed))
            }
            (Self::Object(members), Value::Object(object)) => members.observe(object, mixed),
            (Self::Scalar(seen), Value::Bool(_) | Value::Number(_) | Value::String(_)) => {
                let next = scalar_type(value);
                if next != *seen && next.is_numeric() && seen.is_numeric() {
                    *seen = DataType::Float64;
                } else if next != *seen {
                    mixed.insert(name.to_owned());
                    *seen = DataType::Utf8;
                }
                Ok(())
            }
            _ => Err(name.to_owned()),
        }
    }

    fn data_type(&self) -> DataType {
        match self {
            Self::Unknown => DataType::Null,
            Self::Scalar(data_type) => data_type.clone(),
            Self::List(item) => DataType::new_list(item.data_type(), true),
            Self::Object(members) => DataType::Struct(members.fields()),
        }
    }
}

fn scalar_type(value: &Value) -> DataType {
    match value {
        Value::Bool(_) => DataType::Boolean,
        Value::Number(number) if number.is_i64() => DataType::Int64,
        Value::Number(number) if number.is_f64() => DataType::Float64,
        // Also integers too large for Cypher, which a float would round.
        _ => DataType::Utf8,
    }
}
