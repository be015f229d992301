//! `NodeTable` and `RelationshipTable`.

use std::collections::BTreeMap;

use datafusion_cypher as engine;
use pyo3::prelude::*;

use crate::data::{Data, StorageOptions};

/// A table whose rows are nodes. `data` is a path, a URL, a Lance dataset, or anything with `__arrow_c_stream__`.
#[pyclass(frozen, from_py_object, module = "datafusion_cypher")]
#[derive(Clone)]
pub struct NodeTable(pub engine::NodeTable);

/// A table whose rows are relationships. `source` and `target` each name a node table, then a column of `data`.
#[pyclass(frozen, from_py_object, module = "datafusion_cypher")]
#[derive(Clone)]
pub struct RelationshipTable(pub engine::RelationshipTable);

#[pymethods]
impl NodeTable {
    #[new]
    #[pyo3(signature = (
        name, data, key, *, labels = None, label_column = None, properties = None, delimiter = None,
        version = None, storage_options = None
    ))]
    #[expect(clippy::too_many_arguments, reason = "these are Python's keywords")]
    fn new(
        name: &str,
        data: &Bound<'_, PyAny>,
        key: &str,
        labels: Option<Vec<String>>,
        label_column: Option<&str>,
        properties: Option<Properties>,
        delimiter: Option<char>,
        version: Option<u64>,
        storage_options: Option<StorageOptions>,
    ) -> PyResult<Self> {
        use engine::NodeTable as Table;
        let Data { rows, first_version, storage } = Data::of(name, data, storage_options)?;
        let table = Table::new(name, rows, key).storage_options(storage);
        let table =
            version.into_iter().fold(first_version.into_iter().fold(table, Table::first_version), Table::version);
        let table = labels.into_iter().fold(table, Table::labels);
        let table = label_column.into_iter().fold(table, Table::label_column);
        let table = properties.map(Properties::pairs).into_iter().fold(table, Table::named_properties);
        Ok(Self(delimiter.into_iter().fold(table, Table::delimiter)))
    }
}

#[pymethods]
impl RelationshipTable {
    #[new]
    #[pyo3(signature = (
        name, data, source, target, *, r#type = None, type_column = None, key = None, properties = None, delimiter = None,
        version = None, storage_options = None
    ))]
    #[expect(clippy::too_many_arguments, reason = "these are Python's keywords")]
    fn new(
        name: &str,
        data: &Bound<'_, PyAny>,
        source: [String; 2],
        target: [String; 2],
        r#type: Option<&str>,
        type_column: Option<&str>,
        key: Option<&str>,
        properties: Option<Properties>,
        delimiter: Option<char>,
        version: Option<u64>,
        storage_options: Option<StorageOptions>,
    ) -> PyResult<Self> {
        use engine::RelationshipTable as Table;
        let [source, target] = [source, target].map(|[table, column]| (table, column));
        let Data { rows, first_version, storage } = Data::of(name, data, storage_options)?;
        let table = Table::new(name, rows, source, target).storage_options(storage);
        let table =
            version.into_iter().fold(first_version.into_iter().fold(table, Table::first_version), Table::version);
        let table = r#type.into_iter().fold(table, Table::relationship_type);
        let table = type_column.into_iter().fold(table, Table::type_column);
        let table = key.into_iter().fold(table, Table::key);
        let table = properties.map(Properties::pairs).into_iter().fold(table, Table::named_properties);
        Ok(Self(delimiter.into_iter().fold(table, Table::delimiter)))
    }
}

#[derive(FromPyObject)]
enum Properties {
    #[pyo3(annotation = "dict[str, str]")]
    Named(BTreeMap<String, String>),
    #[pyo3(annotation = "list[str]")]
    Columns(Vec<String>),
}

impl Properties {
    fn pairs(self) -> BTreeMap<String, String> {
        match self {
            Self::Named(pairs) => pairs,
            Self::Columns(columns) => columns.into_iter().map(|column| (column.clone(), column)).collect(),
        }
    }
}
