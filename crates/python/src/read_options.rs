//! The keywords that every kind of table takes.

use datafusion_cypher::{Format, TableData, TextOptions};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::data::{Data, StorageOptions};
use crate::error::{raise, wrong_value};

#[derive(Default)]
pub struct ReadOptions {
    /// `None` if neither `data` nor `sql` is given.
    pub rows: Option<TableData>,
    pub format: Option<Format>,
    pub text: TextOptions,
    pub version: Option<u64>,
    /// The version that a table object is at.
    pub first_version: Option<u64>,
    pub storage: StorageOptions,
}

impl ReadOptions {
    pub fn of(name: &str, data: Option<&Bound<'_, PyAny>>, keywords: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        let (mut options, mut storage) = (Self::default(), None);
        for (keyword, value) in keywords.into_iter().flatten().filter(|(_, value)| !value.is_none()) {
            let keyword: String = keyword.extract()?;
            let result = match keyword.as_str() {
                "storage_options" => value.extract().map(|given| storage = Some(given)),
                _ => options.set(&keyword, &value),
            };
            result.map_err(|error| match error.is_instance_of::<PyTypeError>(value.py()) {
                true => PyTypeError::new_err(format!("argument '{keyword}': {}", error.value(value.py()))),
                false => error,
            })?;
        }
        let Some(data) = data else { return Ok(Self { storage: storage.unwrap_or_default(), ..options }) };
        if options.rows.is_some() {
            return Err(PyTypeError::new_err("give `data` or `sql`, not both"));
        }
        let Data { rows, format, first_version, storage } = Data::of(name, data, storage)?;
        Ok(Self { rows: Some(rows), format: options.format.or(format), first_version, storage, ..options })
    }

    fn set(&mut self, keyword: &str, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let text = &mut self.text;
        match keyword {
            "sql" => self.rows = Some(TableData::sql(value.extract::<String>()?)),
            "version" => self.version = value.extract()?,
            "format" => {
                let format = value.extract::<String>()?.parse::<Format>();
                self.format = Some(format.map_err(|error| raise(wrong_value(error.to_string())))?);
            }
            "delimiter" => text.delimiter = value.extract()?,
            "quote" => text.quote = value.extract()?,
            "comment" => text.comment = value.extract()?,
            "encoding" => text.encoding = value.extract()?,
            "header" => text.header = value.extract()?,
            "columns" => text.columns = value.extract()?,
            "null_padding" => text.null_padding = value.extract()?,
            "nulls" => text.nulls = value.extract()?,
            "column_nulls" => text.column_nulls = value.extract()?,
            "types" => text.types = value.extract()?,
            "list_delimiter" => text.list_delimiter = value.extract()?,
            "member" => text.member = value.extract()?,
            "position_column" => text.position_column = value.extract()?,
            _ => return Err(PyTypeError::new_err("a table has no such keyword")),
        }
        Ok(())
    }
}
