//! Finds a table's declared columns, and words what is wrong with them.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion_cypher_udfs::{CypherError, ErrorKind, Type};
use itertools::Itertools;

use super::TableColumn;
use super::definition::Table;
use crate::suggest::nearest;

/// The columns of one declared table.
pub(super) struct Columns<'a> {
    /// "Node" or "Relationship".
    kind: &'static str,
    pub table: &'a Table,
    schema: SchemaRef,
}

impl<'a> Columns<'a> {
    pub fn new(kind: &'static str, table: &'a Table) -> Result<Self, CypherError> {
        let columns = Self { kind, table, schema: table.provider.schema() };
        if let Some(name) = columns.names().duplicates().next() {
            return Err(columns.error("DuplicateColumn", format_args!("two columns are named `{name}`")));
        }
        Ok(columns)
    }

    /// A column whose values tell rows apart.
    pub fn key(&self, name: &str) -> Result<TableColumn, CypherError> {
        let column = self.get("the key", name)?;
        match column.ty {
            Type::Integer | Type::String | Type::Bytes => Ok(column),
            _ => Err(self.wrong_type("the key", &column, "integers, strings, UUIDs or bytes")),
        }
    }

    /// A column with a label, or a list of labels, in each row.
    pub fn of_labels(&self, name: &str) -> Result<TableColumn, CypherError> {
        match self.get("the label column", name)? {
            column if [Type::String, Type::Null].map(Type::list).contains(&column.ty) => Ok(column),
            _ => self.of_names("the label column", name),
        }
    }

    /// A column of labels or of relationship types.
    pub fn of_names(&self, role: &str, name: &str) -> Result<TableColumn, CypherError> {
        let column = self.get(role, name)?;
        match column.ty {
            Type::String | Type::Null => Ok(column),
            _ => Err(self.wrong_type(role, &column, "strings")),
        }
    }

    /// The declared properties, or else every column that is not in `except`.
    pub fn properties(&self, except: &[&str]) -> Result<BTreeMap<String, TableColumn>, CypherError> {
        let pairs: Vec<(&str, &str)> = match &self.table.properties {
            Some(pairs) => pairs.iter().map(|(name, column)| (name.as_str(), column.as_str())).collect(),
            None => self.names().filter(|name| !except.contains(name)).map(|name| (name, name)).collect(),
        };
        if let Some(name) = pairs.iter().map(|(name, _)| name).duplicates().next() {
            return Err(self.error("DuplicateProperty", format_args!("the property `{name}` is declared twice")));
        }
        let property =
            |(name, column): (&str, &str)| Ok((name.to_owned(), self.get(&format!("the property `{name}`"), column)?));
        pairs.into_iter().map(property).collect()
    }

    pub fn get(&self, role: &str, name: &str) -> Result<TableColumn, CypherError> {
        let Some((_, field)) = self.schema.fields().find(name) else {
            let hint = hint(name, "Its columns", &self.names().collect_vec());
            return Err(self.error("UnknownColumn", format_args!("there is no column `{name}` for {role}. {hint}")));
        };
        let ty = Type::of_column(field).map_err(|_| {
            let problem = format!("Cypher cannot read the column `{name}`, of type {}", field.data_type());
            self.error("UnsupportedColumnType", format_args!("{problem}. Convert it, or list `properties` without it"))
        })?;
        Ok(TableColumn { field: Arc::clone(field), ty })
    }

    pub fn error(&self, code: &str, problem: impl Display) -> CypherError {
        CypherError::new(ErrorKind::DataError, code, format!("{} table `{}`: {problem}", self.kind, self.table.name))
    }

    fn wrong_type(&self, role: &str, column: &TableColumn, wanted: &str) -> CypherError {
        let (name, found) = (column.field.name(), column.field.data_type());
        self.error("InvalidColumnType", format_args!("{role} `{name}` has type {found}, but must hold {wanted}"))
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.schema.fields().iter().map(|field| field.name().as_str())
    }
}

/// A sentence that offers the nearest of `known`, or else lists the first of them.
pub(super) fn hint(name: &str, what: &str, known: &[&str]) -> String {
    const SHOWN: usize = 20;
    if let Some(nearest) = nearest(name, known) {
        return format!("Did you mean `{nearest}`?");
    }
    let listed = known.iter().take(SHOWN).map(|name| format!("`{name}`")).join(", ");
    match known.len() {
        0 => "There are none".to_owned(),
        1..=SHOWN => format!("{what} are {listed}"),
        count => format!("{what} are {listed} and {} more", count - SHOWN),
    }
}
