//! `dfcypher init`: guesses a graph.toml from a folder's files.
//!
//! `find` groups the files into tables, `read` guesses their options and profiles their columns, `guess` decides on
//! keys and relationships, and `entry` writes them down. The readers guess none of this, so a graph.toml keeps its
//! meaning when the guesses improve.

mod declare;
mod entry;
mod find;
mod guess;
mod import;
mod names;
mod read;
mod vocabulary;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use datafusion_cypher::Graph;
use itertools::Itertools;

use crate::messages::{tell, warn};
use crate::progress::Spinner;
use declare::Declarations;
use guess::Shapes;

const INTRODUCTION: &str = "# Guessed by `dfcypher init`. Correct what is wrong, then run `dfcypher check`.\n";

/// A sentence for each file and likely key that the graph does not use.
#[derive(Default)]
struct LeftOut(Vec<String>);

impl LeftOut {
    fn file(&mut self, path: &str, cause: impl Display) {
        self.0.push(format!("{path} is left out: {cause}"));
    }

    fn key(&mut self, path: &str, column: &str, cause: impl Display) {
        self.0.push(format!("{path}: `{column}` looks like a key, but stays a property: {cause}"));
    }
}

pub fn run(folder: &Path, dry_run: bool) -> Result<()> {
    let manifest = folder.join("graph.toml");
    ensure!(dry_run || !manifest.exists(), "{} exists already; --dry-run prints a new one", manifest.display());
    let text = guess_manifest(folder)?;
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

/// The text of graph.toml. The guesses are told as well.
fn guess_manifest(folder: &Path) -> Result<String> {
    let mut left_out = LeftOut::default();
    let found = find::tables(folder, &mut left_out).with_context(|| folder.display().to_string())?;
    let tables = read::tables(folder, &found, &mut left_out);
    let shapes = Shapes::of(&tables, &mut left_out);
    let links = shapes.links(&tables, &mut left_out);
    let entries = entry::all(&shapes.nodes, &links);
    entries.iter().for_each(|entry| tell(entry.summary()));
    warn(&left_out.0);
    let shown = folder.display();
    ensure!(
        !found.is_empty(),
        "{shown} has no Parquet, CSV, JSON or Arrow files, and no Lance, Delta or Iceberg tables"
    );
    ensure!(!entries.is_empty(), "no file in {shown} can be a table of nodes or relationships");
    let declarations = Declarations::of(&shapes.nodes, &links);
    let notes = left_out.0.iter().map(|note| entry::comment(note)).join("");
    Ok(format!("{INTRODUCTION}{notes}{}", entries.iter().map(|entry| entry.to_toml(&declarations)).join("")))
}
