//! `dfcypher init`: guesses a graph.toml from a folder's files.

mod entry;
mod files;
mod guess;
mod header;
mod import;
mod names;
mod reference;
mod table;

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use datafusion_cypher::Graph;
use itertools::Itertools;

use crate::messages::{tell, warn};
use crate::progress::{self, Spinner};
use entry::Entry;
use files::Found;
use table::Table;

const INTRODUCTION: &str = "# Guessed by `dfcypher init`. Correct what is wrong, then run `dfcypher check`.\n";

pub fn run(folder: &Path, dry_run: bool) -> Result<()> {
    let manifest = folder.join("graph.toml");
    ensure!(dry_run || !manifest.exists(), "{} exists already; --dry-run prints a new one", manifest.display());
    let found = files::find(folder).with_context(|| folder.display().to_string())?;
    ensure!(
        !found.is_empty(),
        "{} has no Parquet, CSV, TSV, JSON Lines or Arrow files, and no Lance datasets",
        folder.display()
    );
    let mut left_out = Vec::new();
    let tables = read(folder, found, &mut left_out);
    let entries = guess::entries(&tables, &mut left_out);
    entries.iter().for_each(|entry| tell(entry.summary()));
    warn(&left_out);
    ensure!(!entries.is_empty(), "no file in {} can be a table of nodes", folder.display());
    let notes = left_out.iter().map(|note| entry::comment(note)).join("");
    let text = format!("{INTRODUCTION}{notes}{}", entries.iter().map(Entry::to_toml).join(""));
    if dry_run {
        return Ok(io::stdout().write_all(text.as_bytes())?);
    }
    let written = File::create_new(&manifest).and_then(|mut file| file.write_all(text.as_bytes()));
    written.with_context(|| manifest.display().to_string())?;
    let check = || Graph::open(&manifest).and_then(|graph| Ok([graph.warnings().to_vec(), graph.check()?].concat()));
    let warnings = Spinner::during("Checking keys and endpoints", check);
    warn(&warnings.with_context(|| format!("{} is written, but needs a correction", manifest.display()))?);
    tell(format_args!("Wrote {0}. Try: dfcypher shell {0}", manifest.display()));
    Ok(())
}

fn read(folder: &Path, found: Vec<Found>, left_out: &mut Vec<String>) -> Vec<Table> {
    let bar = progress::bar(found.iter().map(|found| found.bytes).sum());
    let mut tables = Vec::new();
    for found in found {
        bar.set_message(found.path.clone());
        match Table::read(folder, &found) {
            Ok(table) => tables.push(table),
            Err(error) => left_out.push(format!("{} is left out: {error:#}", found.path)),
        }
        bar.inc(found.bytes);
    }
    tables
}
