//! Guesses what the cells of a text table mean: null markers, lists, and the types that a header declares.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use datafusion_cypher::Format;
use itertools::Itertools;

use super::{Column, Kind, Source, Table};
use crate::init::import::{Role, heading};

/// The first is never meant as text.
pub const NULL_MARKERS: [&str; 12] =
    ["\\N", "NULL", "null", "Null", "NA", "N/A", "n/a", "#N/A", "None", "nan", "-", "?"];
/// What may stand between the items of a list, the likeliest first.
const LIST_DELIMITERS: [char; 3] = [';', '|', ','];

/// What the cells of a column of text look like, apart from null markers.
#[derive(Default)]
pub struct Looks {
    markers: BTreeSet<&'static str>,
    cells: usize,
    values: usize,
    /// Such as `NA` for Namibia.
    short_codes: usize,
    bracketed: usize,
    /// The widest type of the items in brackets: 0 for integers, 1 for floats, 2 for text.
    widest_item: usize,
    delimiters: BTreeSet<char>,
    has_prose: bool,
}

impl Looks {
    pub fn add(&mut self, cell: &str) {
        if let Some(marker) = NULL_MARKERS.iter().find(|marker| **marker == cell) {
            self.markers.insert(marker);
            return;
        }
        // Once a cell is plain text, the slower tests can change nothing.
        if self.values == self.cells && is_value(cell) {
            self.values += 1;
        }
        if self.bracketed == self.cells && cell.starts_with('[') && cell.ends_with(']') {
            let width =
                |item: &toml::Value| [item.is_integer(), item.is_float(), item.is_str()].iter().position(|is| *is);
            let list = cell.parse::<toml::Value>().ok();
            let widths = list.and_then(|list| list.as_array()?.iter().map(width).collect::<Option<Vec<_>>>());
            self.bracketed += usize::from(widths.is_some());
            self.widest_item = widths.into_iter().flatten().fold(self.widest_item, usize::max);
        }
        self.cells += 1;
        self.short_codes += usize::from(cell.len() == 2 && cell.bytes().all(|byte| byte.is_ascii_uppercase()));
        self.delimiters.extend(LIST_DELIMITERS.into_iter().filter(|delimiter| cell.contains(*delimiter)));
        self.has_prose = self.has_prose || cell.replace(", ", "").replace("; ", "").contains(' ');
    }

    pub fn delimiter(&self) -> Option<char> {
        LIST_DELIMITERS.into_iter().find(|delimiter| self.delimiters.contains(delimiter))
    }

    /// What stands between the items, if the cells may be lists of keys.
    pub fn key_delimiter(&self) -> Option<char> {
        self.delimiter().filter(|_| !self.has_prose)
    }
}

/// A number, a boolean, or what starts like a date or a time.
pub fn is_value(cell: &str) -> bool {
    let is_date = || {
        cell.starts_with(|c: char| c.is_ascii_digit())
            && cell.bytes().all(|byte| b"0123456789-/.,:+ TZ".contains(&byte))
    };
    cell.parse::<f64>().is_ok_and(f64::is_finite)
        || is_date()
        || ["true", "false"].iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// Reads the table, and again if its cells call for more options.
pub fn read(folder: &Path, mut source: Source) -> Result<Table> {
    let table = match Table::read(folder, source.clone()) {
        Err(error) if source.text.header.is_none() && error.to_string().contains("`null_padding") => {
            source.text.null_padding = Some(true);
            source
                .doubts
                .push("some rows are shorter than the header, and their last cells are read as null".to_owned());
            Table::read(folder, source.clone())?
        }
        table => table?,
    };
    if source.format != Format::Csv {
        return Ok(table);
    }
    add_nulls(&table, &mut source);
    add_lists(&table, &mut source);
    let undeclared = source.clone();
    add_import_types(&table, &mut source);
    if source.text == table.source.text {
        return Ok(table);
    }
    Table::read(folder, source.clone()).or_else(|_| {
        // One cell that is not of its type should not cost the graph a whole table.
        let mut kept = undeclared;
        kept.text.list_delimiter.clone_from(&source.text.list_delimiter);
        for (column, name) in &source.text.types {
            let mut tried = kept.clone();
            tried.text.types.insert(column.clone(), name.clone());
            match Table::open(folder, &tried) {
                Ok(_) => kept = tried,
                Err(_) => kept.doubts.push(format!("`{column}` is not read as {name}, as some cell is none")),
            }
        }
        Table::read(folder, kept)
    })
}

/// A marker is taken for null where it is all that keeps a column from being numbers or dates.
fn add_nulls(table: &Table, source: &mut Source) {
    let typed = table.stored().filter(|column| column.looks.values == column.looks.cells && column.looks.cells > 0);
    let typed = typed.collect_vec();
    for marker in NULL_MARKERS {
        let has = |column: &&Column| column.looks.markers.contains(marker);
        let others = table.stored().filter(has).filter(|column| column.looks.values < column.looks.cells).collect_vec();
        let is_plain = ["\\N", "NULL"].contains(&marker) && !others.is_empty();
        let is_only_cell = marker == "\\N" && table.stored().any(|column| has(&column));
        if !is_plain && !is_only_cell && !typed.iter().any(has) {
            continue;
        }
        let may_be_text = |column: &&Column| match marker {
            "\\N" => false,
            "NA" => column.looks.short_codes > 0 || column.is_unique,
            "-" | "?" | "None" => true,
            _ => column.is_unique && column.meaning.has_key_word(),
        };
        if others.iter().any(may_be_text) {
            for column in typed.iter().copied().filter(has) {
                source.text.column_nulls.entry(column.name.clone()).or_default().push(marker.to_owned());
            }
            continue;
        }
        source.text.nulls.get_or_insert_default().push(marker.to_owned());
        if let Some(column) = others.first().filter(|_| marker != "\\N") {
            source.doubts.push(format!("{marker:?} is read as null, also in the text of `{}`", column.name));
        }
    }
}

fn add_lists(table: &Table, source: &mut Source) {
    for Column { name, looks, has_decimal_commas, .. } in
        table.stored().filter(|column| heading(&column.name).is_none())
    {
        if looks.cells > 0 && looks.bracketed == looks.cells {
            source.text.types.insert(name.clone(), ["integer[]", "float[]", "string[]"][looks.widest_item].to_owned());
        } else if *has_decimal_commas {
            source.text.types.insert(name.clone(), "string".to_owned());
            source
                .doubts
                .push(format!("`{name}` is kept as text; the type \"float\" would read its commas as decimal commas"));
        }
    }
}

fn add_import_types(table: &Table, source: &mut Source) {
    let headed = table.stored().filter_map(|column| Some((column, heading(&column.name)?))).collect_vec();
    let is_nodes = table.column_for(Role::Source).is_none();
    let is_labels = |role| role == Role::Kind && is_nodes;
    let lists = headed.iter().filter(|(_, heading)| heading.is_list || is_labels(heading.role));
    // Commas are too common inside an item.
    let delimiter =
        lists.filter_map(|(column, _)| column.looks.delimiter()).filter(|delimiter| *delimiter != ',').min();
    if delimiter == Some('|') {
        source.text.list_delimiter = Some("|".to_owned());
        source.doubts.push("`|` is taken to stand between the items of lists".to_owned());
    }
    for (column, heading) in &headed {
        let has_several = delimiter.is_some_and(|delimiter| column.looks.delimiters.contains(&delimiter));
        let name = match heading.cell_type {
            _ if is_labels(heading.role) && has_several => "string[]".to_owned(),
            // Neptune's dates may have a time.
            Some("date") if column.kind == Kind::Time && !heading.is_list => "datetime".to_owned(),
            Some(name) => format!("{name}{}", if heading.is_list { "[]" } else { "" }),
            None => continue,
        };
        source.text.types.insert(column.name.clone(), name);
    }
}
