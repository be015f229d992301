//! What a table's `data` may be.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;

use datafusion_cypher::{CypherError, ErrorKind, TableData};
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;
use pyo3_arrow::PyRecordBatchReader;

use crate::error::{raise, wrong_type};

pub type StorageOptions = BTreeMap<String, String>;

/// Options that tune pylance's own client. They do not say where a dataset is or who reads it.
const PYLANCE_TUNING: [&str; 5] =
    ["block_size", "client_max_retries", "client_retry_timeout", "download_retry_count", "use_opendal"];

pub struct Data {
    pub rows: TableData,
    /// The version that a Lance dataset was opened at.
    pub first_version: Option<u64>,
    pub storage: StorageOptions,
}

impl Data {
    pub fn of(name: &str, data: &Bound<'_, PyAny>, storage: Option<StorageOptions>) -> PyResult<Self> {
        if !is_lance_dataset(data)? {
            return Ok(Self {
                rows: table_data(name, data)?,
                first_version: None,
                storage: storage.unwrap_or_default(),
            });
        }
        if let Some(cause) = why_not_its_uri(data)? {
            return Err(unreadable(name, cause));
        }
        let own = data.getattr_opt("initial_storage_options")?.filter(|_| storage.is_none());
        let own: Option<StorageOptions> = own.map(|options| options.extract()).transpose()?.flatten();
        let mut own = own.unwrap_or_default();
        own.retain(|name, _| !PYLANCE_TUNING.contains(&name.to_lowercase().as_str()));
        Ok(Self {
            rows: TableData::lance(data.getattr("uri")?.extract::<PathBuf>()?),
            first_version: Some(data.getattr("version")?.extract()?),
            storage: storage.unwrap_or(own),
        })
    }
}

/// Whoever has a dataset has imported `lance`, so this never needs to.
fn is_lance_dataset(data: &Bound<'_, PyAny>) -> PyResult<bool> {
    let Ok(lance) = data.py().import("sys")?.getattr("modules")?.get_item("lance") else { return Ok(false) };
    lance.getattr_opt("LanceDataset")?.map_or(Ok(false), |class| data.is_instance(&class))
}

/// A dataset is opened anew by its URI and version, which do not tell all that the object may be set to show.
fn why_not_its_uri(dataset: &Bound<'_, PyAny>) -> PyResult<Option<String>> {
    let options = dataset.getattr_opt("_default_scan_options")?.filter(|options| !options.is_none());
    if options.map_or(Ok(false), |options| options.contains("filter"))? {
        return Ok(Some("a dataset's default filter is not applied; pass `dataset.to_table()`".into()));
    }
    let Some(branches) = dataset.getattr_opt("branches")? else { return Ok(None) };
    if branches.call_method0("list")?.is_empty()? {
        return Ok(None);
    }
    // The object does not tell its branch, but each branch's history has a start of its own.
    let start =
        |dataset: &Bound<'_, PyAny>| dataset.call_method0("versions")?.get_item(0)?.str().map(|s| s.to_string());
    let (py, uri) = (dataset.py(), dataset.getattr("uri")?);
    let storage = [("storage_options", dataset.getattr_opt("initial_storage_options")?)].into_py_dict(py)?;
    let at_uri = py.import("lance")?.call_method("dataset", (&uri,), Some(&storage))?;
    Ok((start(&at_uri)? != start(dataset)?)
        .then(|| format!("the dataset is at another branch than its path, {uri}; pass 'DATASET/tree/BRANCH'")))
}

fn unreadable(name: &str, cause: impl Display) -> PyErr {
    raise(CypherError::new(ErrorKind::DataError, "InvalidTable", format!("Table `{name}`: {cause}")))
}

/// A stream can be read only once, so it is read now. Its buffers are shared, not copied.
fn table_data(name: &str, data: &Bound<'_, PyAny>) -> PyResult<TableData> {
    if let Ok(path) = data.extract::<PathBuf>() {
        return Ok(path.into());
    }
    if !data.hasattr("__arrow_c_stream__")? {
        let found = data.get_type().fully_qualified_name()?;
        let message = format!(
            "Table `{name}`: expected a path, a Lance dataset or an object with __arrow_c_stream__, not {found}"
        );
        return Err(raise(wrong_type(message)));
    }
    let reader = data.extract::<PyRecordBatchReader>().and_then(PyRecordBatchReader::into_reader);
    let reader = reader.map_err(|error| unreadable(name, error))?;
    let schema = reader.schema();
    let batches = data.py().detach(|| reader.collect::<Result<_, _>>()).map_err(|error| unreadable(name, error))?;
    Ok(TableData::from_batches(schema, batches))
}
