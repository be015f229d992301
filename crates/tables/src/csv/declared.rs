//! Gives a column the type that `types` declares.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Float64Array, Int64Array, ListArray, ListBuilder, StringBuilder,
};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field};
use itertools::Itertools;
use serde_json::Value;

use super::dates::{self, Form};
use super::types::{TextColumn, boolean};
use crate::TableError;
use crate::error::invalid;

const SCALARS: [(&str, Scalar); 7] = [
    ("string", Scalar::String),
    ("integer", Scalar::Integer),
    ("float", Scalar::Float),
    ("boolean", Scalar::Boolean),
    ("date", Scalar::Time(Form::Date)),
    ("datetime", Scalar::Time(Form::DateTime)),
    ("localdatetime", Scalar::Time(Form::LocalDateTime)),
];

pub(crate) struct Declared {
    name: &'static str,
    scalar: Scalar,
    is_list: bool,
}

#[derive(Clone, Copy)]
enum Scalar {
    String,
    Integer,
    Float,
    Boolean,
    Time(Form),
}

impl Declared {
    pub fn named(column: &str, written: &str) -> Result<Self, TableError> {
        let item = written.strip_suffix("[]");
        let found = SCALARS.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(item.unwrap_or(written)));
        let (name, scalar) = found.ok_or_else(|| {
            let names = SCALARS.iter().map(|(name, _)| name).join(", ");
            invalid(format!("`types`: {written:?} for `{column}` is none of {names}, or a list such as string[]"))
        })?;
        Ok(Self { name, scalar, is_list: item.is_some() })
    }

    /// `column` has an array for each batch: of text from CSV, or of any type from JSON.
    pub fn convert(&self, column: &[ArrayRef], list_delimiter: &str) -> Result<Vec<ArrayRef>, String> {
        if !self.is_list {
            return self.convert_items(column);
        }
        if list_delimiter.is_empty() {
            return Err("is a list, but `list_delimiter` is empty".into());
        }
        let as_lists = |cells: &ArrayRef| match cells.as_list_opt() {
            Some(lists) => Ok(ListArray::clone(lists)),
            None => Ok::<_, String>(split_cells(&self.as_text(cells)?, list_delimiter)),
        };
        let lists: Vec<_> = column.iter().map(as_lists).try_collect()?;
        let items = self.convert_items(&lists.iter().map(|lists| Arc::clone(lists.values())).collect_vec())?;
        let rebuild = |(lists, items): (&ListArray, ArrayRef)| {
            let field = Arc::new(Field::new_list_field(items.data_type().clone(), true));
            Arc::new(ListArray::new(field, lists.offsets().clone(), items, lists.nulls().cloned())) as ArrayRef
        };
        Ok(lists.iter().zip(items).map(rebuild).collect())
    }

    fn as_text(&self, cells: &ArrayRef) -> Result<ArrayRef, String> {
        let text = cast(cells, &DataType::Utf8).ok().filter(|_| !cells.data_type().is_nested());
        text.ok_or_else(|| format!("is declared as {}, but holds arrays or objects", self.name))
    }

    fn convert_items(&self, column: &[ArrayRef]) -> Result<Vec<ArrayRef>, String> {
        let arrays: Vec<_> = column.iter().map(|cells| self.as_text(cells)).try_collect()?;
        let text = TextColumn(arrays.iter().map(|cells| cells.as_string().clone()).collect());
        let values = match self.scalar {
            Scalar::String => Ok(arrays),
            Scalar::Integer => text.parse::<Int64Array, _>(whole_number),
            Scalar::Float => text
                .parse::<Float64Array, _>(|cell| cell.parse::<f64>().ok())
                .or_else(|odd| text.with_decimal_commas().ok_or(odd)),
            Scalar::Boolean => text.parse::<BooleanArray, _>(flag),
            Scalar::Time(form) => {
                let cause = |misfit: dates::Misfit| format!("is declared as {}, but {}", self.name, misfit.cause());
                return dates::read(&text.0, Some(form)).map_err(cause);
            }
        };
        values.map_err(|odd| format!("is declared as {}, but holds {odd:?}", self.name))
    }
}

/// Also `007`, and the `3.0` of a data frame.
fn whole_number(text: &str) -> Option<i64> {
    text.strip_suffix(".0").unwrap_or(text).parse().ok()
}

fn flag(text: &str) -> Option<bool> {
    boolean(text).or_else(|| match text.to_ascii_lowercase().as_str() {
        "1" | "t" | "y" | "yes" => Some(true),
        "0" | "f" | "n" | "no" => Some(false),
        _ => None,
    })
}

fn split_cells(cells: &ArrayRef, delimiter: &str) -> ListArray {
    let mut lists = ListBuilder::new(StringBuilder::new());
    for cell in cells.as_string::<i32>() {
        lists.append_option(cell.map(|cell| bracketed(cell.trim()).unwrap_or_else(|| delimited(cell, delimiter))));
    }
    lists.finish()
}

/// A backslash keeps a delimiter in its item, as in Neptune's files. Empty items are dropped.
fn delimited(cell: &str, delimiter: &str) -> Vec<Option<String>> {
    let items = cell.split(delimiter).map(str::to_owned).coalesce(|item, next| match item.strip_suffix('\\') {
        Some(start) => Ok(format!("{start}{delimiter}{next}")),
        None => Err((item, next)),
    });
    items.filter(|item| !item.trim().is_empty()).map(|item| Some(item.trim().to_owned())).collect()
}

/// A list as JSON or Python writes it: `["a", "b"]` or `['a', 'b']`.
fn bracketed(cell: &str) -> Option<Vec<Option<String>>> {
    if !cell.starts_with('[') || !cell.ends_with(']') {
        return None;
    }
    // TOML's arrays take both kinds of quote.
    let python = || serde_json::from_value(serde_json::to_value(cell.parse::<toml::Value>().ok()?).ok()?).ok();
    let items: Vec<Value> = serde_json::from_str(cell).ok().or_else(python)?;
    let text = |item| match item {
        Value::Null => None,
        Value::String(text) => Some(text),
        other => Some(other.to_string()),
    };
    Some(items.into_iter().map(text).collect())
}
