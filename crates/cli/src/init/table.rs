//! What the guesses need to know of a table: its columns, and which values they hold.

use std::hash::BuildHasher;
use std::path::Path;

use anyhow::Result;
use datafusion_cypher::arrow::array::{ArrayRef, AsArray};
use datafusion_cypher::arrow::compute::cast;
use datafusion_cypher::arrow::datatypes::DataType;
use datafusion_cypher::{Graph, NodeTable, Type};
use foldhash::quality::FixedState;

use super::files::{Format, Found};
use super::header::first_column;

/// How many of a column's distinct values are looked up among a table's keys.
const SAMPLE: usize = 2000;

pub struct Table {
    pub path: String,
    /// The file's name without its extension.
    pub stem: String,
    pub columns: Vec<Column>,
}

pub struct Column {
    pub name: String,
    pub is_text: bool,
    /// Whether every row has a value of its own.
    pub is_unique: bool,
    pub distinct: usize,
    /// The sorted hashes of the values: all if they are unique, otherwise the smallest, which are a random sample.
    /// None if the column's type is not one that a key can have.
    hashes: Vec<u64>,
}

impl Table {
    pub fn read(folder: &Path, found: &Found) -> Result<Self> {
        let key = first_column(&found.first_file, found.format)?;
        let table = NodeTable::new("t", folder.join(&found.path), key);
        let graph = Graph::builder().nodes(table).index(false).build()?;
        let all = graph.sql_query("SELECT * FROM t LIMIT 0").execute()?;
        let columns = all.columns().iter().zip(all.types()).map(|(name, ty)| {
            // Data frames write an integer column with gaps as 1.0, 2.0 and so on.
            let may_be_key = matches!(ty, Type::Integer | Type::String | Type::Bytes)
                || *ty == Type::Float && found.format == Format::Csv;
            let (hashes, rows) = if may_be_key { hash_column(&graph, name)? } else { (Vec::new(), 0) };
            Ok(Column::new(name, ty, hashes, rows))
        });
        let stem = Path::new(&found.path).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { path: found.path.clone(), stem, columns: columns.collect::<Result<_>>()? })
    }
}

impl Column {
    fn new(name: &str, ty: &Type, mut hashes: Vec<u64>, rows: usize) -> Self {
        hashes.sort_unstable();
        hashes.dedup();
        let distinct = hashes.len();
        let is_unique = distinct == rows && rows > 0 && *ty != Type::Float;
        if !is_unique {
            hashes.truncate(SAMPLE);
            hashes.shrink_to_fit();
        }
        Self { name: name.to_owned(), is_text: *ty == Type::String, is_unique, distinct, hashes }
    }

    /// The percentage of this column's distinct values that the unique column `key` has too, rounded down.
    pub fn percent_in(&self, key: &Self) -> usize {
        let sample = &self.hashes[..self.hashes.len().min(SAMPLE)];
        100 * sample.iter().filter(|hash| key.hashes.binary_search(hash).is_ok()).count() / sample.len().max(1)
    }
}

/// A hash for each cell that is not null, and the number of rows.
fn hash_column(graph: &Graph, name: &str) -> Result<(Vec<u64>, usize)> {
    let (mut hashes, mut rows) = (Vec::new(), 0);
    for batch in graph.sql_query(&format!(r#"SELECT "{}" FROM t"#, name.replace('"', r#""""#))).stream()? {
        let batch = batch?;
        rows += batch.num_rows();
        add_hashes(batch.column(0), &mut hashes)?;
    }
    Ok((hashes, rows))
}

/// Numbers are hashed as their text, since a CSV file's 7 refers to a key "7" too.
fn add_hashes(cells: &ArrayRef, hashes: &mut Vec<u64>) -> Result<()> {
    let is_number = cells.data_type().is_numeric();
    let text = if is_number { &cast(cells, &DataType::Utf8)? } else { cells };
    let bytes = cast(text, &DataType::Binary)?;
    let cells = bytes.as_binary::<i32>().iter().flatten();
    let cells = cells.map(|cell| cell.strip_suffix(b".0").filter(|_| is_number).unwrap_or(cell));
    hashes.extend(cells.map(|cell| FixedState::default().hash_one(cell)));
    Ok(())
}
