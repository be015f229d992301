//! Guesses what the cells of a text table mean: null markers, lists, times, and the types that a header declares.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use datafusion_cypher::Format;
use itertools::Itertools;
use regex::Regex;

use super::{Column, Kind, Source, Table};
use crate::init::import::{Role, heading};

/// The first is never meant as text.
pub const NULL_MARKERS: [&str; 12] =
    ["\\N", "NULL", "null", "Null", "NA", "N/A", "n/a", "#N/A", "None", "nan", "-", "?"];
/// What may stand between the items of a list, the likeliest first.
const LIST_DELIMITERS: [char; 3] = [';', '|', ','];
/// Partitions and columns with these names hold numbers, even if they are written as `01`.
const PADDED_NUMBERS: [&str; 5] = ["month", "week", "day", "hour", "minute"];

/// What the cells of a column of text look like, apart from null markers.
#[derive(Default)]
pub struct Looks {
    markers: BTreeSet<&'static str>,
    cells: usize,
    values: usize,
    times: usize,
    /// The types that those times have by how they are written.
    time_types: BTreeSet<&'static str>,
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
        if self.times == self.cells
            && let Some(name) = time_type(cell)
        {
            self.times += 1;
            self.time_types.insert(name);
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

/// The type of a cell that is written as ISO 8601 has it.
fn time_type(cell: &str) -> Option<&'static str> {
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^\d{4}-\d\d-\d\d(?:([T ]\d\d:\d\d[\d:.]*)( ?(?:Z|UTC|[-+]\d\d[\d:]*))?)?$")
            .expect("the pattern is valid")
    });
    Some(["date", "localdatetime", "datetime"][TIME.captures(cell)?.iter().flatten().count() - 1])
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
    if source.format == Format::Csv {
        add_nulls(&table, &mut source);
        add_lists(&table, &mut source);
    }
    let undeclared = source.clone();
    add_types(&table, &mut source);
    if source.format == Format::Csv {
        add_import_types(&table, &mut source);
    }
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
                // Of a typed file, only the partitions can be declared.
                Err(_) if !kept.is_text() => {}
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
    for Column { name, meaning, looks, has_decimal_commas, .. } in
        table.stored().filter(|column| heading(&column.name).is_none())
    {
        if looks.cells > 0 && looks.bracketed == looks.cells {
            source.text.types.insert(name.clone(), ["integer[]", "float[]", "string[]"][looks.widest_item].to_owned());
        } else if let Some(delimiter @ (';' | '|')) = looks.key_delimiter()
            && meaning.is_one_of(&["label", "labels"])
        {
            source.text.types.insert(name.clone(), "string[]".to_owned());
            source.text.list_delimiter = Some(delimiter.to_string());
        } else if *has_decimal_commas {
            source.text.types.insert(name.clone(), "string".to_owned());
            source
                .doubts
                .push(format!("`{name}` is kept as text; the type \"float\" would read its commas as decimal commas"));
        }
    }
}

/// For what the readers take as written: times in JSON, with nanoseconds or among dates; `month=01`; an id `1.0`.
fn add_types(table: &Table, source: &mut Source) {
    for column in table.stored().filter(|column| !column.is_list && heading(&column.name).is_none()) {
        let (looks, mut texts) = (&column.looks, column.kinds.iter().flatten().peekable());
        let is_padded = column.meaning.is_one_of(&PADDED_NUMBERS)
            && texts.peek().is_some()
            && texts.all(|text| text.len() <= 2 && text.parse::<u8>().is_ok());
        let is_float_id = column.kind == Kind::WholeFloat && column.meaning.has_id_word() && source.is_text();
        let name = match looks.time_types.iter().copied().collect_vec()[..] {
            _ if is_padded || is_float_id => "integer",
            _ if looks.times < looks.cells => continue,
            [name] | ["date", name @ "localdatetime"] => name,
            _ => continue,
        };
        // The CSV reader finds the type by itself once `nulls` has the markers.
        if is_padded || looks.markers.is_empty() {
            source.text.types.insert(column.name.clone(), name.to_owned());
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
        let has_times = column.kind == Kind::Time || column.looks.time_types.iter().any(|name| *name != "date");
        if let Some(zone) = heading.zone.filter(|_| heading.cell_type == Some("datetime")) {
            // As a `datetime`, they would be in UTC.
            source.doubts.push(format!("a time in `{}` that has no offset is local, and not in {zone}", column.name));
            continue;
        }
        let name = match heading.cell_type {
            _ if is_labels(heading.role) && has_several => "string[]".to_owned(),
            // Neptune's dates may have a time.
            Some("date") if has_times && !heading.is_list => "datetime".to_owned(),
            Some(name) => format!("{name}{}", if heading.is_list { "[]" } else { "" }),
            None => continue,
        };
        source.text.types.insert(column.name.clone(), name);
    }
}
