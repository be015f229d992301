//! `NodeTable` and `RelationshipTable`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use datafusion_cypher::{self as engine, CypherError, ErrorKind, TableData};
use pyo3::prelude::*;
use pyo3_arrow::PyRecordBatchReader;

use crate::error::{raise, wrong_type};

/// A table whose rows are nodes. `data` is a path, or anything with `__arrow_c_stream__`.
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
    #[pyo3(signature = (name, data, key, *, labels = None, label_column = None, properties = None, delimiter = None))]
    fn new(
        name: &str,
        data: &Bound<'_, PyAny>,
        key: &str,
        labels: Option<Vec<String>>,
        label_column: Option<&str>,
        properties: Option<Properties>,
        delimiter: Option<char>,
    ) -> PyResult<Self> {
        use engine::NodeTable as Table;
        let table = Table::new(name, table_data(name, data)?, key);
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
        name, data, source, target, *, r#type = None, type_column = None, key = None, properties = None, delimiter = None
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
    ) -> PyResult<Self> {
        use engine::RelationshipTable as Table;
        let [source, target] = [source, target].map(|[table, column]| (table, column));
        let table = Table::new(name, table_data(name, data)?, source, target);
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

/// A stream can be read only once, so it is read now. Its buffers are shared, not copied.
fn table_data(name: &str, data: &Bound<'_, PyAny>) -> PyResult<TableData> {
    if let Ok(path) = data.extract::<PathBuf>() {
        return Ok(path.into());
    }
    if !data.hasattr("__arrow_c_stream__")? {
        let found = data.get_type().fully_qualified_name()?;
        let message = format!("Table `{name}`: expected a path or an object with __arrow_c_stream__, not {found}");
        return Err(raise(wrong_type(message)));
    }
    let unreadable = |cause: String| {
        raise(CypherError::new(ErrorKind::DataError, "InvalidTable", format!("Table `{name}`: {cause}")))
    };
    let reader = data.extract::<PyRecordBatchReader>().and_then(PyRecordBatchReader::into_reader);
    let reader = reader.map_err(|error| unreadable(error.to_string()))?;
    let schema = reader.schema();
    let batches =
        data.py().detach(|| reader.collect::<Result<_, _>>()).map_err(|error| unreadable(error.to_string()))?;
    Ok(TableData::from_batches(schema, batches))
}
