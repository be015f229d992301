//! Guesses how each file is read, and reads it to learn which values its columns hold.

mod cells;
mod dialect;
mod header;
mod nameless;
mod published;
mod table;
mod values;

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use datafusion_cypher::preview::Document;
use datafusion_cypher::{Format, TextOptions};
use itertools::Itertools;

use super::LeftOut;
use super::find::Found;
use super::names::words;
use crate::progress;
pub use table::{Column, Kind, Table};
pub use values::Values;

/// Where a table is, and how it is read.
#[derive(Clone)]
pub struct Source {
    pub path: String,
    pub stem: String,
    pub format: Format,
    /// Whether graph.toml should name the format.
    pub needs_format: bool,
    pub text: TextOptions,
    pub doubts: Vec<String>,
}

impl Source {
    /// Its path, and its member if it has one.
    pub fn title(&self) -> String {
        self.text.member.as_ref().map_or_else(|| self.path.clone(), |member| format!("{} (`{member}`)", self.path))
    }

    pub fn is_text(&self) -> bool {
        matches!(self.format, Format::Csv | Format::Json | Format::Jsonl)
    }
}

pub fn tables(folder: &Path, found: &[Found], left_out: &mut LeftOut) -> Vec<Table> {
    let bar = progress::bar(found.iter().map(|found| found.bytes).sum());
    let mut tables: Vec<Table> = Vec::new();
    for found in found {
        bar.set_message(found.path.clone());
        let sources = sources(found).inspect_err(|error| left_out.file(&found.path, format!("{error:#}")));
        for source in sources.into_iter().flatten() {
            let title = source.title();
            match cells::read(folder, source) {
                Ok(table) => match tables.iter().find(|earlier| is_copy(&table, earlier)) {
                    Some(earlier) => left_out.file(&title, format!("it seems to be a copy of {}", earlier.source.path)),
                    None => tables.push(table),
                },
                Err(error) => left_out.file(&title, format!("{error:#}").trim_start_matches("Table `t`: ")),
            }
        }
        bar.inc(found.bytes);
    }
    nameless::name_columns(&mut tables);
    drop_shared_words(&mut tables);
    tables
}

fn sources(found: &Found) -> Result<Vec<Source>> {
    let source = Source {
        path: found.path.clone(),
        stem: found.stem.clone(),
        format: found.format.unwrap_or(Format::Csv),
        needs_format: matches!(found.format, None | Some(Format::Delta | Format::Iceberg)),
        text: TextOptions::default(),
        doubts: Vec::new(),
    };
    let source = if source.format == Format::Csv { dialect::guess(found, source)? } else { source };
    if source.format == Format::Json { members(found, source) } else { Ok(vec![source]) }
}

/// Each array of objects in a JSON document is a table.
fn members(found: &Found, source: Source) -> Result<Vec<Source>> {
    let document = Document::read(source.text.open_path(&found.first_file)?).map_err(|cause| anyhow!(cause))?;
    let members = document.members();
    if members.is_empty() {
        let is_one_file = found.first_file.ends_with(&found.path);
        ensure!(!is_one_file || !document.is_one_object(), "it is one object, with no array of objects in it");
        return Ok(vec![source]);
    }
    let is_only = members.len() == 1;
    let of_member = |member: String| {
        let mut source = source.clone();
        if !is_only {
            source.stem = member.trim_end_matches(".data").rsplit('.').next().unwrap_or_default().to_owned();
        }
        source.text.member = Some(member);
        source
    };
    Ok(members.into_iter().map(of_member).collect())
}

/// Data sets often come in two formats, or both packed and unpacked.
fn is_copy(table: &Table, other: &Table) -> bool {
    let is_alike = |(own, other): (&Column, &Column)| {
        own.name == other.name
            && (own.kind != other.kind || own.values.shared_with(&other.values) == own.values.distinct())
    };
    table.source.stem == other.source.stem
        && table.source.text.member == other.source.text.member
        && (table.rows, table.stored().count()) == (other.rows, other.stored().count())
        && table.stored().zip(other.stored()).all(is_alike)
}

/// Words that start or end every name, as in `shop_orders_dataset`, say nothing of any one table.
fn drop_shared_words(tables: &mut [Table]) {
    /// Fewer names may share a word by chance.
    const MIN_TABLES: usize = 3;
    let mut stems = tables.iter().map(|table| words(&table.source.stem)).collect_vec();
    let before = stems.clone();
    for _ in ["starts", "ends"] {
        while stems.len() >= MIN_TABLES
            && stems.iter().all(|stem| stem.len() > 1)
            && stems.iter().map(|stem| &stem[0]).all_equal()
        {
            stems.iter_mut().for_each(|stem| drop(stem.remove(0)));
        }
        stems.iter_mut().for_each(|stem| stem.reverse());
    }
    if stems != before {
        tables.iter_mut().zip(stems).for_each(|(table, stem)| table.source.stem = stem.join("_"));
    }
}
