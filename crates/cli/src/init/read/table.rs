//! What the guesses need to know of a table: its columns, and which values they hold.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use anyhow::{Result, ensure};
use datafusion_cypher::arrow::array::{Array, ArrayRef, AsArray, BinaryArray};
use datafusion_cypher::arrow::compute::{cast, concat};
use datafusion_cypher::arrow::datatypes::DataType;
use datafusion_cypher::{Graph, NamedTable, Type};
use itertools::Itertools;

use super::Source;
use super::cells::Looks;
use super::values::{Values, hash};
use crate::init::import::{Role, heading};
use crate::init::names::{Meaning, shared_prefix, unused};

/// A column with more values than this holds data, not labels or types.
const MAX_KINDS: usize = 100;

pub struct Table {
    pub source: Source,
    /// A text table's last is the position of each row.
    pub columns: Vec<Column>,
    pub rows: usize,
    graph: Graph,
}

pub struct Column {
    pub name: String,
    /// Its name in [`Table::graph`], which a later guess does not change.
    sql_name: String,
    pub meaning: Meaning,
    /// Of its cells, or of their items.
    pub kind: Kind,
    pub is_list: bool,
    pub is_position: bool,
    /// Whether every row has a value of its own.
    pub is_unique: bool,
    /// Empty if the column's type is not one that a key can have.
    pub values: Values,
    /// The texts, if they are few enough to be labels or types.
    pub kinds: Option<BTreeSet<String>>,
    /// The items, if the cells are text that may be lists, such as `a;b`.
    pub items: Option<(char, Values)>,
    pub(super) looks: Looks,
    pub(super) has_decimal_commas: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Integer,
    /// Data frames write an integer column with gaps as 1.0, 2.0 and so on.
    WholeFloat,
    Text,
    Bytes,
    Date,
    Time,
    Other,
}

impl Table {
    pub(super) fn open(folder: &Path, source: &Source) -> Result<Graph> {
        let path = folder.join(&source.path);
        let table = NamedTable::new("t", path).format(source.format).text_options(source.text.clone());
        Ok(Graph::builder().table(table).index(false).build()?)
    }

    pub(super) fn read(folder: &Path, source: Source) -> Result<Self> {
        let graph = Self::open(folder, &source)?;
        let all = graph.sql("SELECT * FROM t LIMIT 0")?;
        let count = graph.sql("SELECT count(*) FROM t")?.rows()?;
        let rows = count[0][0].to_string().parse()?;
        ensure!(rows > 0, "it has no rows");
        let prefix = shared_prefix(all.columns());
        let mut columns = Vec::new();
        for (name, ty) in all.columns().iter().zip(all.types()) {
            let mut column = Column::new(name, Meaning::of(&name[prefix..]), ty);
            let warning = format!("column `{name}` is read as floats, with a decimal comma");
            column.has_decimal_commas = graph.warnings().iter().any(|text| text.contains(&warning));
            column.read(&graph, rows, source.is_text())?;
            columns.push(column);
        }
        // A file has one `list_delimiter`.
        let has_lists = source.text.types.values().any(|name| name.ends_with("[]"));
        let declared = has_lists.then(|| source.text.list_delimiter.as_deref().unwrap_or(";").chars().next()).flatten();
        let likeliest =
            columns.iter().filter(|column| column.items.is_some()).min_by_key(|column| !column.meaning.has_key_word());
        let delimiter = declared.or(likeliest.and_then(|column| Some(column.items.as_ref()?.0)));
        columns.iter_mut().for_each(|column| drop(column.items.take_if(|(own, _)| Some(*own) != delimiter)));
        if source.is_text() {
            columns.push(Column::positions(all.columns(), rows));
        }
        Ok(Self { source, columns, rows, graph })
    }

    /// The columns that the file has.
    pub fn stored(&self) -> impl Iterator<Item = &Column> + Clone {
        self.columns.iter().filter(|column| !column.is_position)
    }

    pub fn position(&self) -> Option<&Column> {
        self.columns.last().filter(|column| column.is_position)
    }

    pub fn has(&self, column: &Column) -> bool {
        self.columns.iter().any(|own| std::ptr::eq(own, column))
    }

    /// The columns that an import header gives this role.
    pub fn columns_for(&self, role: Role) -> impl Iterator<Item = &Column> {
        self.stored().filter(move |column| heading(&column.name).is_some_and(|heading| heading.role == role))
    }

    pub fn column_for(&self, role: Role) -> Option<&Column> {
        self.columns_for(role).next()
    }

    /// The combinations of the columns' values, in the rows where none is null. Empty if they cannot be read.
    pub fn combinations(&self, columns: &[&Column]) -> Values {
        let mut values = Values::default();
        let read = scan(&self.graph, columns, |cells| {
            let cells: Vec<_> = cells.iter().map(as_bytes).try_collect()?;
            for row in (0..cells[0].len()).filter(|&row| cells.iter().all(|cells| cells.is_valid(row))) {
                values.add_hash(cells.iter().fold(0, |before, cells| hash((before, cells.value(row)))));
            }
            Ok(true)
        });
        read.map_or_else(|_| Values::default(), |()| values.finish())
    }
}

impl Column {
    fn new(name: &str, meaning: Meaning, ty: &Type) -> Self {
        let (item, is_list) = match ty {
            Type::List(item) => (item.as_ref(), true),
            _ => (ty, false),
        };
        let kind = match item {
            Type::Integer => Kind::Integer,
            Type::Float if !is_list => Kind::WholeFloat,
            Type::String => Kind::Text,
            Type::Bytes => Kind::Bytes,
            Type::Date => Kind::Date,
            Type::DateTime | Type::LocalDateTime => Kind::Time,
            _ => Kind::Other,
        };
        Self {
            name: name.to_owned(),
            sql_name: format!(r#""{}""#, name.replace('"', r#""""#)),
            meaning,
            kind,
            is_list,
            is_position: false,
            is_unique: false,
            values: Values::default(),
            kinds: None,
            items: None,
            looks: Looks::default(),
            has_decimal_commas: false,
        }
    }

    fn positions(others: &[String], rows: usize) -> Self {
        let name = unused("position", &mut others.iter().map(|name| name.to_lowercase()).collect::<HashSet<_>>());
        let mut values = Values::default();
        (0..rows).for_each(|row| values.add(row.to_string().as_bytes()));
        let column = Self::new(&name, Meaning::of(&name), &Type::Integer);
        Self { is_position: true, is_unique: true, values: values.finish(), ..column }
    }

    fn read(&mut self, graph: &Graph, rows: usize, is_text_file: bool) -> Result<()> {
        if matches!(self.kind, Kind::Time | Kind::Other) {
            return Ok(());
        }
        let (mut values, mut looks, mut is_whole) = (Values::default(), Looks::default(), true);
        let mut kinds = (self.kind == Kind::Text).then(BTreeSet::new);
        each_cell(graph, self, |mut cell| {
            if self.kind == Kind::WholeFloat {
                cell = cell.strip_suffix(b".0").unwrap_or(cell);
                is_whole = cell.strip_prefix(b"-").unwrap_or(cell).iter().all(u8::is_ascii_digit);
            } else if self.kind == Kind::Text {
                let text = str::from_utf8(cell).unwrap_or_default();
                kinds
                    .take_if(|kinds| !kinds.contains(text) && kinds.insert(text.to_owned()) && kinds.len() > MAX_KINDS);
                if is_text_file && !self.is_list {
                    looks.add(text);
                }
            }
            values.add(cell);
            is_whole
        })?;
        if !is_whole {
            self.kind = Kind::Other;
            return Ok(());
        }
        if let Some(delimiter) = looks.key_delimiter() {
            let mut items = Values::default();
            each_cell(graph, self, |cell| {
                let parts = cell.split(|byte| char::from(*byte) == delimiter).map(<[u8]>::trim_ascii);
                parts.filter(|item| !item.is_empty()).for_each(|item| items.add(item));
                true
            })?;
            self.items = Some((delimiter, items.finish()));
        }
        (self.values, self.looks, self.kinds) = (values.finish(), looks, kinds);
        self.is_unique = self.values.distinct() == rows && !self.is_list && self.kind != Kind::WholeFloat;
        Ok(())
    }

    /// Whether it has values, of a type that an endpoint commonly has.
    pub fn may_refer(&self) -> bool {
        self.values.distinct() > 0 && self.kind != Kind::Date && !self.is_position
    }

    pub fn is_text(&self) -> bool {
        self.kind == Kind::Text
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.values.shared_with(&other.values) > 0
    }
}

/// Visits the cells, or their items, that are not null, until `visit` returns false.
fn each_cell(graph: &Graph, column: &Column, mut visit: impl FnMut(&[u8]) -> bool) -> Result<()> {
    scan(graph, &[column], |cells| {
        let cells = match cells[0].as_list_opt::<i32>().map(|lists| lists.iter().flatten().collect_vec()) {
            Some(lists) if lists.is_empty() => return Ok(true),
            Some(lists) => as_bytes(&concat(&lists.iter().map(AsRef::as_ref).collect_vec())?)?,
            None => as_bytes(&cells[0])?,
        };
        Ok(cells.iter().flatten().all(&mut visit))
    })
}

fn scan(graph: &Graph, columns: &[&Column], mut visit: impl FnMut(&[ArrayRef]) -> Result<bool>) -> Result<()> {
    // An unsigned hash may be too large for a result's integers.
    let selected = columns.iter().map(|Column { sql_name, kind, is_list, .. }| match kind {
        Kind::Integer if !is_list => format!("CAST({sql_name} AS VARCHAR)"),
        _ => sql_name.clone(),
    });
    for batch in graph.sql_query(&format!("SELECT {} FROM t", selected.format(", "))).stream()? {
        if !visit(batch?.columns())? {
            break;
        }
    }
    Ok(())
}

fn as_bytes(cells: &ArrayRef) -> Result<BinaryArray> {
    let text = if cells.data_type().is_primitive() { &cast(cells, &DataType::Utf8)? } else { cells };
    Ok(cast(text, &DataType::Binary)?.as_binary().clone())
}
