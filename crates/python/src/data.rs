//! What a table's `data` may be.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;

use datafusion_cypher::{CypherError, ErrorKind, Format, TableData};
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;

use crate::error::{raise, wrong_type};
use crate::guard::guarded;
use crate::import::CStream;

pub type StorageOptions = BTreeMap<String, String>;

/// Options that tune pylance's own client. They do not say where a dataset is or who reads it.
const PYLANCE_TUNING: [&str; 5] =
    ["block_size", "client_max_retries", "client_retry_timeout", "download_retry_count", "use_opendal"];

/// Parts of the names of deltalake's options for writing, which a reader has no use for.
const DELTA_WRITING: [&str; 3] = ["unsafe_rename", "locking_provider", "dynamo"];

/// PyIceberg's properties, each with object_store's name for it.
const ICEBERG_OPTIONS: [(&str, &str); 15] = [
    ("client.access-key-id", "aws_access_key_id"),
    ("client.secret-access-key", "aws_secret_access_key"),
    ("client.session-token", "aws_session_token"),
    ("client.region", "aws_region"),
    ("s3.access-key-id", "aws_access_key_id"),
    ("s3.secret-access-key", "aws_secret_access_key"),
    ("s3.session-token", "aws_session_token"),
    ("s3.region", "aws_region"),
    ("s3.endpoint", "aws_endpoint"),
    ("adls.account-name", "azure_storage_account_name"),
    ("adls.account-key", "azure_storage_account_key"),
    ("adls.sas-token", "azure_storage_sas_key"),
    ("adls.tenant-id", "azure_storage_tenant_id"),
    ("adls.client-id", "azure_storage_client_id"),
    ("adls.client-secret", "azure_storage_client_secret"),
];

pub struct Data {
    pub rows: TableData,
    pub format: Option<Format>,
    /// The version that a table object is at.
    pub first_version: Option<u64>,
    pub storage: StorageOptions,
}

impl Data {
    /// A Lance, Delta or Iceberg object is opened anew by its location, with its own options unless `storage` is given.
    pub fn of(name: &str, data: &Bound<'_, PyAny>, storage: Option<StorageOptions>) -> PyResult<Self> {
        guarded(data.py(), || Self::of_any_kind(name, data, storage))
    }

    fn of_any_kind(name: &str, data: &Bound<'_, PyAny>, storage: Option<StorageOptions>) -> PyResult<Self> {
        if is_instance(data, "lance", "LanceDataset")? {
            Self::lance(name, data, storage)
        } else if is_instance(data, "deltalake", "DeltaTable")? {
            Self::delta(data, storage)
        } else if is_instance(data, "pyiceberg.table", "Table")? {
            Self::iceberg(data, storage)
        } else {
            Ok(Self {
                rows: table_data(name, data)?,
                format: None,
                first_version: None,
                storage: storage.unwrap_or_default(),
            })
        }
    }

    fn delta(table: &Bound<'_, PyAny>, storage: Option<StorageOptions>) -> PyResult<Self> {
        let own = table.getattr_opt("_storage_options")?.filter(|_| storage.is_none());
        let mut own =
            own.map(|options| options.extract::<Option<StorageOptions>>()).transpose()?.flatten().unwrap_or_default();
        own.retain(|name, _| !DELTA_WRITING.iter().any(|part| name.to_lowercase().contains(part)));
        Ok(Self {
            rows: location(&table.getattr("table_uri")?)?,
            format: Some(Format::Delta),
            first_version: Some(table.call_method0("version")?.extract()?),
            storage: storage.unwrap_or(own),
        })
    }

    fn iceberg(table: &Bound<'_, PyAny>, storage: Option<StorageOptions>) -> PyResult<Self> {
        let (properties, mut own) = (table.getattr("io")?.getattr("properties")?, StorageOptions::new());
        for (property, option) in ICEBERG_OPTIONS {
            let value: Option<String> = properties.call_method1("get", (property,))?.extract()?;
            own.extend(value.map(|value| (option.to_owned(), value)));
        }
        if own.get("aws_endpoint").is_some_and(|endpoint| endpoint.starts_with("http://")) {
            own.insert("aws_allow_http".into(), "true".into());
        }
        let snapshot: Option<i64> = table.getattr("metadata")?.getattr("current_snapshot_id")?.extract()?;
        Ok(Self {
            rows: location(&table.getattr("metadata_location")?)?,
            format: Some(Format::Iceberg),
            // Also a table that has no snapshot yet must move on at a refresh.
            first_version: Some(snapshot.unwrap_or_default().cast_unsigned()),
            storage: storage.unwrap_or(own),
        })
    }

    fn lance(name: &str, data: &Bound<'_, PyAny>, storage: Option<StorageOptions>) -> PyResult<Self> {
        if let Some(cause) = why_not_its_uri(data)? {
            return Err(unreadable(name, cause));
        }
        let own = data.getattr_opt("initial_storage_options")?.filter(|_| storage.is_none());
        let own: Option<StorageOptions> = own.map(|options| options.extract()).transpose()?.flatten();
        let mut own = own.unwrap_or_default();
        own.retain(|name, _| !PYLANCE_TUNING.contains(&name.to_lowercase().as_str()));
        Ok(Self {
            rows: TableData::lance(data.getattr("uri")?.extract::<PathBuf>()?),
            format: None,
            first_version: Some(data.getattr("version")?.extract()?),
            storage: storage.unwrap_or(own),
        })
    }
}

/// Hadoop's name for S3 is common in the metadata of such tables.
fn location(url: &Bound<'_, PyAny>) -> PyResult<TableData> {
    Ok(url.extract::<String>()?.replacen("s3a://", "s3://", 1).as_str().into())
}

/// Whoever has such an object has imported its module, so this never needs to.
fn is_instance(data: &Bound<'_, PyAny>, module: &str, class: &str) -> PyResult<bool> {
    let Ok(module) = data.py().import("sys")?.getattr("modules")?.get_item(module) else { return Ok(false) };
    module.getattr_opt(class)?.map_or(Ok(false), |class| data.is_instance(&class))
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
    let computed = if is_instance(data, "polars", "LazyFrame")? {
        Some(data.call_method0("collect"))
    } else if is_instance(data, "pyarrow.dataset", "Dataset")? || is_instance(data, "pyarrow.dataset", "Scanner")? {
        Some(data.call_method0("to_table"))
    } else {
        None
    };
    let computed = computed.transpose().map_err(|error| unreadable(name, error))?;
    let data = computed.as_ref().unwrap_or(data);
    if !data.hasattr("__arrow_c_stream__")? {
        let found = data.get_type().fully_qualified_name()?;
        let message = format!(
            "Table `{name}`: expected a path, a dataset, a lazy frame, a Delta or Iceberg table, or an object with __arrow_c_stream__, not {found}"
        );
        return Err(raise(wrong_type(message)));
    }
    let stream = CStream::of(data).map_err(|error| unreadable(name, error))?;
    // Not `detached`: a stream may take the GIL to run Python code.
    let (schema, batches) = data.py().detach(|| stream.read_all()).map_err(|error| unreadable(name, error))?;
    Ok(TableData::from_batches(schema, batches))
}
