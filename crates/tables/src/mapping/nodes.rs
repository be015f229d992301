//! Gives a node table one key column of integers, text or bytes.

use arrow::datatypes::DataType;
use datafusion::functions_aggregate::count::count_all;
use datafusion::logical_expr::{Expr, LogicalPlanBuilder, cast, ident, lit};
use itertools::Itertools;

use super::keys::{KeyPart, key_of};
use super::{Mapper, Result, cell_text, quoted, type_of};
use crate::error::invalid;
use crate::key_types::widest;
use crate::{NodeTable, OpenNodes, OpenTable};

/// An open node table, with what its relationships need to know of it.
pub(crate) struct MappedNodes {
    pub open: OpenNodes,
    /// The columns that the definition names as the key.
    pub(super) key_columns: Vec<String>,
    /// Whether its key is text that stands for integers, or has a type that was chosen for it.
    pub(super) is_loosely_typed: bool,
}

impl Mapper<'_> {
    pub async fn nodes(&mut self, definition: &NodeTable, data: OpenTable) -> Result<MappedNodes> {
        let NodeTable { table, key: key_columns, labels, label_column, indexes } = definition.clone();
        self.warn_of_long_decimals(&table.name, &data, table.properties.as_deref()).await?;
        let hashes = self.hashes_as_text(&table.name, &key_columns, &data).await?;
        let is_loosely_typed = !hashes.is_empty() || table.is_implied();
        let mut rows = data.with_computed(hashes, self.opener.session)?;
        let (schema, mut properties) = (rows.provider.schema(), table.properties);
        let is_temporal = |column| {
            schema
                .field_with_name(column)
                .ok()
                .and_then(|field| widest(field.data_type()))
                .is_some_and(|ty| ty.is_temporal())
        };
        let key = match key_columns.as_slice() {
            // Whoever reads the key reports a column that is missing or has a wrong type.
            [only] if !is_temporal(only) => only.clone(),
            _ => {
                let name = format!("key of {}", key_columns.join(", "));
                let key = key_of(parts(&rows, &key_columns, "the key")?);
                rows = rows.with_computed(vec![(name.clone(), key)], self.opener.session)?;
                let own = schema.fields().iter().map(|field| (field.name().clone(), field.name().clone()));
                properties.get_or_insert_with(|| own.collect());
                name
            }
        };
        let open = OpenNodes { name: table.name, data, table: rows, key, labels, label_column, properties, indexes };
        Ok(MappedNodes { open, key_columns, is_loosely_typed })
    }

    /// Integers are signed in a graph. As in a text file, a column with a larger number is read as text.
    pub(super) async fn hashes_as_text(
        &mut self,
        table: &str,
        key: &[String],
        data: &OpenTable,
    ) -> Result<Vec<(String, Expr)>> {
        let mut replaced = Vec::new();
        for column in key {
            if type_of(data, column, "the key").ok() != Some(DataType::UInt64) {
                continue;
            }
            let too_large = data.scan()?.filter(ident(column).gt(lit(i64::MAX.unsigned_abs())))?;
            if let Some(batch) = self.collect(too_large.project([ident(column)])?.limit(0, Some(1))?).await?.first() {
                let example = cell_text(batch, 0, 0)?;
                let cause =
                    format!("the key `{column}` is read as text, because {example} is too large for an integer");
                self.warn(table, cause);
                replaced.push((column.clone(), cast(ident(column), DataType::Utf8)));
            }
        }
        Ok(replaced)
    }

    /// A value that stands in several rows of the one column of `values`.
    pub(super) async fn repeated_value(&self, values: LogicalPlanBuilder) -> Result<Option<String>> {
        let value = Expr::from(values.schema().qualified_field(0));
        let counts = values.filter(value.clone().is_not_null())?.aggregate([value], [count_all().alias("rows")])?;
        let repeated = self.collect(counts.filter(ident("rows").gt(lit(1_i64)))?.limit(0, Some(1))?).await?;
        Ok(repeated.first().map(|batch| cell_text(batch, 0, 0)).transpose()?)
    }
}

impl MappedNodes {
    /// The columns that an endpoint refers to.
    pub(super) fn parts(&self, references: Option<&[String]>) -> Result<Vec<KeyPart>> {
        let (columns, purpose) =
            references.map_or((self.key_columns.as_slice(), "the key"), |own| (own, "`references`"));
        parts(&self.open.table, columns, purpose).map_err(|error| error.in_table(&self.open.name))
    }

    /// The type of the key, or of a column that is referred to, for the endpoints that are read from text.
    pub fn column_type(&self, column: &str) -> Option<DataType> {
        widest(&type_of(&self.open.table, column, "").ok()?)
    }
}

fn parts(table: &OpenTable, columns: &[String], purpose: &str) -> Result<Vec<KeyPart>> {
    if columns.is_empty() || !columns.iter().all_unique() {
        return Err(invalid(format!(
            "{purpose} needs one column, or several different ones, not [{}]",
            quoted(columns)
        )));
    }
    let part = |column: &String| {
        let stored = type_of(table, column, purpose)?;
        if stored.is_nested() || stored.is_floating() {
            let wanted = "must hold integers, strings, UUIDs, bytes, dates or times";
            return Err(invalid(format!("the column `{column}` of {purpose} has type {stored}, but {wanted}")));
        }
        Ok(KeyPart::of(ident(column), &stored))
    };
    columns.iter().map(part).collect()
}
