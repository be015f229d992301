//! The tables of a generated graph, and how the engine gets them.

use std::fmt;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Int64Array, RecordBatch, StringArray};
use arrow::datatypes::DataType;
use datafusion_cypher::{GraphBuilder, NodeTable, RelationshipTable, TableData};
use itertools::Itertools;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;

use crate::value::Value;

pub const KEY: &str = "id";
/// Holds a node's further label, or a relationship's type.
pub const KIND: &str = "kind";
pub const SOURCE: &str = "src";
pub const TARGET: &str = "dst";
const BATCH_ROWS: usize = 7;

#[derive(Debug, Clone)]
pub struct Table {
    pub name: String,
    pub role: Role,
    pub columns: Vec<(&'static str, DataType)>,
    pub rows: Vec<Vec<Value>>,
}

#[derive(Debug, Clone)]
pub enum Role {
    Nodes {
        labels: Vec<&'static str>,
    },
    /// Without a type of its own, the table has the column [`KIND`]. The ends are names of tables.
    Relationships {
        own_type: Option<&'static str>,
        source: String,
        target: String,
    },
}

impl Table {
    fn has(&self, column: &str) -> bool {
        self.columns.iter().any(|(name, _)| *name == column)
    }

    pub fn add_to(&self, builder: GraphBuilder, data: TableData) -> GraphBuilder {
        match &self.role {
            Role::Nodes { labels } => {
                let table = NodeTable::new(&self.name, data, KEY).labels(labels.iter().copied());
                builder.nodes(if self.has(KIND) { table.label_column(KIND) } else { table })
            }
            Role::Relationships { own_type, source, target } => {
                let table = RelationshipTable::new(&self.name, data, (source, SOURCE), (target, TARGET));
                let table = if self.has(KEY) { table.key(KEY) } else { table };
                builder.relationships(match own_type {
                    Some(name) => table.relationship_type(*name),
                    None => table.type_column(KIND),
                })
            }
        }
    }

    /// As a file in `folder`, for workers.
    pub fn write_parquet(&self, folder: &Path) -> parquet::errors::Result<TableData> {
        let (path, batch) = (folder.join(format!("{}.parquet", self.name)), self.batch(&self.rows));
        let small_groups = WriterProperties::builder().set_max_row_group_row_count(Some(BATCH_ROWS)).build();
        let mut writer = ArrowWriter::try_new(File::create(&path)?, batch.schema(), Some(small_groups))?;
        writer.write(&batch)?;
        writer.close().map(|_| path.into())
    }

    pub fn data(&self) -> TableData {
        TableData::from_batches(
            self.batch(&[]).schema(),
            self.rows.chunks(BATCH_ROWS).map(|rows| self.batch(rows)).collect(),
        )
    }

    fn batch(&self, rows: &[Vec<Value>]) -> RecordBatch {
        let columns =
            self.columns.iter().enumerate().map(|(position, (name, data_type))| {
                (name, array(rows.iter().map(|row| &row[position]), data_type), true)
            });
        RecordBatch::try_from_iter_with_nullable(columns).expect("every row has every column")
    }
}

fn array<'a>(cells: impl Iterator<Item = &'a Value>, data_type: &DataType) -> ArrayRef {
    let array: ArrayRef = match data_type {
        DataType::Boolean => Arc::new(BooleanArray::from_iter(cells.map(|cell| cell.truth().ok().flatten()))),
        integer if integer.is_integer() => {
            Arc::new(Int64Array::from_iter(cells.map(|cell| Some(cell.number()? as i64))))
        }
        _ => Arc::new(StringArray::from_iter(cells.map(|cell| match cell {
            Value::String(text) => Some(text),
            _ => None,
        }))),
    };
    arrow::compute::cast(&array, data_type).expect("cells fit their column")
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.role {
            Role::Nodes { labels } => write!(f, "{} (:{})", self.name, labels.join(":"))?,
            Role::Relationships { own_type, source, target } => {
                write!(f, "{} ({source})-[:{}]->({target})", self.name, own_type.unwrap_or(KIND))?;
            }
        }
        write!(f, " {}:", self.columns.iter().map(|(name, data_type)| format!("{name} {data_type}")).format(", "))?;
        self.rows.iter().try_for_each(|row| write!(f, " ({})", row.iter().format(",")))
    }
}
