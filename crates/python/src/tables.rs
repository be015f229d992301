//! `NodeTable`, `RelationshipTable` and `NamedTable`.

use std::collections::BTreeMap;

use datafusion_cypher::{self as engine, Endpoint, NamedIndex};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::read_options::ReadOptions;

/// A table whose rows are nodes. Without `data` or `sql`, they are the distinct values of the endpoints that name it.
#[pyclass(frozen, from_py_object, module = "datafusion_cypher")]
#[derive(Clone)]
pub struct NodeTable(pub engine::NodeTable);

/// A table whose rows are relationships. `source` and `target` each name a node table, then a column of `data`.
#[pyclass(frozen, from_py_object, module = "datafusion_cypher")]
#[derive(Clone)]
pub struct RelationshipTable(pub engine::RelationshipTable);

/// A table that views and SQL queries read by its name.
#[pyclass(frozen, from_py_object, module = "datafusion_cypher")]
#[derive(Clone)]
pub struct NamedTable(pub engine::NamedTable);

/// The three kinds of table have these methods, but no trait.
macro_rules! with_read_options {
    ($table:expr, $options:expr) => {{
        let ReadOptions { format, text, version, first_version, storage, .. } = $options;
        let table = $table.text_options(text).storage_options(storage);
        let table = format.into_iter().fold(table, |table, format| table.format(format));
        let table = first_version.into_iter().fold(table, |table, version| table.first_version(version));
        version.into_iter().fold(table, |table, version| table.version(version))
    }};
}

#[pymethods]
impl NodeTable {
    #[new]
    #[pyo3(signature = (name, data = None, key = None, *, labels = None, label_column = None, properties = None, indexes = None, **options))]
    #[expect(clippy::too_many_arguments, reason = "these are Python's keywords")]
    fn new(
        name: &str,
        data: Option<&Bound<'_, PyAny>>,
        key: Option<Names>,
        labels: Option<Vec<String>>,
        label_column: Option<&str>,
        properties: Option<Properties>,
        indexes: Option<Vec<Bound<'_, PyDict>>>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        use engine::NodeTable as Table;
        let (key, mut options) = (key.ok_or_else(|| missing("`key`"))?, ReadOptions::of(name, data, options)?);
        let table = options.rows.take().map_or_else(|| Table::implied(name, ""), |rows| Table::new(name, rows, ""));
        let table = labels.into_iter().fold(with_read_options!(table.key_columns(key.all()), options), Table::labels);
        let table = label_column.into_iter().fold(table, Table::label_column);
        let table = indexes
            .iter()
            .flatten()
            .try_fold(table, |table, keys| named_index(keys).map(|index| table.index(index)))?;
        Ok(Self(properties.map(Properties::pairs).into_iter().fold(table, Table::named_properties)))
    }
}

#[pymethods]
impl RelationshipTable {
    #[new]
    #[pyo3(signature = (
        name, data = None, source = None, target = None, *,
        r#type = None, type_column = None, key = None, properties = None, **options
    ))]
    #[expect(clippy::too_many_arguments, reason = "these are Python's keywords")]
    fn new(
        name: &str,
        data: Option<&Bound<'_, PyAny>>,
        source: Option<&Bound<'_, PyAny>>,
        target: Option<&Bound<'_, PyAny>>,
        r#type: Option<&str>,
        type_column: Option<&str>,
        key: Option<&str>,
        properties: Option<Properties>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        use engine::RelationshipTable as Table;
        let (source, target) = (endpoint("source", source)?, endpoint("target", target)?);
        let mut options = ReadOptions::of(name, data, options)?;
        let rows = options.rows.take().ok_or_else(|| missing("`data` or `sql`"))?;
        let table = with_read_options!(Table::between(name, rows, source, target), options);
        let table = r#type.into_iter().fold(table, Table::relationship_type);
        let table = type_column.into_iter().fold(table, Table::type_column);
        let table = key.into_iter().fold(table, Table::key);
        Ok(Self(properties.map(Properties::pairs).into_iter().fold(table, Table::named_properties)))
    }
}

#[pymethods]
impl NamedTable {
    #[new]
    #[pyo3(signature = (name, data = None, **options))]
    fn new(name: &str, data: Option<&Bound<'_, PyAny>>, options: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        let mut options = ReadOptions::of(name, data, options)?;
        let rows = options.rows.take().ok_or_else(|| missing("`data` or `sql`"))?;
        Ok(Self(with_read_options!(engine::NamedTable::new(name, rows), options)))
    }
}

fn missing(argument: &str) -> PyErr {
    PyTypeError::new_err(format!("the table needs {argument}"))
}

/// A pair of a table and a column, or a dict with the keys that graph.toml has.
fn endpoint(role: &str, end: Option<&Bound<'_, PyAny>>) -> PyResult<Endpoint> {
    let end = end.ok_or_else(|| missing(&format!("`{role}`")))?;
    let plain = |tables: Names, columns: Names| Endpoint::new("", "").tables(tables.all()).columns(columns.all());
    let Ok(keys) = end.cast::<PyDict>() else {
        let [tables, columns] = end.extract()?;
        return Ok(plain(tables, columns));
    };
    let required =
        |key: &str| keys.get_item(key)?.ok_or_else(|| missing(&format!("`{key}` in its `{role}`")))?.extract();
    let mut endpoint = plain(required("table")?, required("column")?);
    for (key, value) in keys.iter().filter(|(_, value)| !value.is_none()) {
        endpoint = match key.extract::<String>()?.as_str() {
            "table" | "column" => endpoint,
            "references" => endpoint.references(value.extract::<Names>()?.all()),
            "table_column" => endpoint.table_column(value.extract::<String>()?),
            other => return Err(PyTypeError::new_err(format!("`{role}` has an unexpected key '{other}'"))),
        };
    }
    Ok(endpoint)
}

/// A dict with the keys that graph.toml has.
fn named_index(keys: &Bound<'_, PyDict>) -> PyResult<NamedIndex> {
    let required = |key: &str| keys.get_item(key)?.ok_or_else(|| missing(&format!("`{key}` in each of its `indexes`")));
    let mut index =
        NamedIndex::new(required("name")?.extract::<String>()?, required("properties")?.extract::<Names>()?.all());
    for (key, value) in keys.iter().filter(|(_, value)| !value.is_none()) {
        match key.extract::<String>()?.as_str() {
            "name" | "properties" => {}
            "metric" => index.metric = Some(value.extract()?),
            "operators" => index.operators = value.extract()?,
            other => return Err(PyTypeError::new_err(format!("an index has an unexpected key '{other}'"))),
        }
    }
    Ok(index)
}

#[derive(FromPyObject)]
pub enum Names {
    #[pyo3(annotation = "str")]
    One(String),
    #[pyo3(annotation = "list[str]")]
    Several(Vec<String>),
}

impl Names {
    pub fn all(self) -> Vec<String> {
        match self {
            Self::One(name) => vec![name],
            Self::Several(names) => names,
        }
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
