//! Decides which files hold nodes and which hold relationships.

use std::collections::HashSet;

use itertools::Itertools;

use super::entry::Entry;
use super::import::Role;
use super::names::{self, is_key_word, nouns, words};
use super::reference::{Nodes, Reference, has_key_word, resolve};
use super::table::{Column, Table};

const END_WORDS: [[&str; 2]; 7] = [
    ["src", "dst"],
    ["src", "dest"],
    ["source", "target"],
    ["from", "to"],
    ["start", "end"],
    ["source", "destination"],
    ["origin", "destination"],
];
/// Text with fewer values than this may match keys by chance.
const MIN_UNNAMED_VALUES: usize = 3;

/// The nodes first. `left_out` gets the reason for each table that is neither.
pub fn entries(tables: &[Table], left_out: &mut Vec<String>) -> Vec<Entry> {
    let nodes = node_tables(tables);
    let mut entries = nodes.iter().map(Entry::nodes).collect_vec();
    for table in tables {
        if let Some(own) = nodes.iter().find(|nodes| std::ptr::eq(nodes.table, table)) {
            entries.extend(references(table, &nodes).map(|reference| Entry::reference(own, &reference)));
            continue;
        }
        match ends(table, &nodes) {
            Ok(ends) => entries.push(Entry::relationships(table, &ends)),
            Err(cause) => left_out.push(format!("{} is left out: {cause}", table.path)),
        }
    }
    let mut taken = HashSet::new();
    for entry in &mut entries {
        entry.rename(|name| unused(name, &mut taken));
    }
    entries
}

fn node_tables(tables: &[Table]) -> Vec<Nodes<'_>> {
    let candidates = || tables.iter().filter_map(Nodes::of);
    let without_pair = candidates().filter(|nodes| named_pair(nodes.table).is_none()).collect_vec();
    let holds_nodes = |nodes: &Nodes| match named_pair(nodes.table) {
        _ if nodes.table.column_for(Role::Source).is_some() => false,
        // `start` and `end` may as well be years.
        Some(_) => nodes.is_key_named && ends(nodes.table, &without_pair).is_err(),
        None => nodes.is_key_named || ends(nodes.table, &without_pair).is_err(),
    };
    let (mut nodes, mut taken) = (candidates().filter(holds_nodes).collect_vec(), HashSet::new());
    for nodes in &mut nodes {
        nodes.label = unused(&nodes.label, &mut taken);
    }
    nodes
}

fn unused(name: &str, taken: &mut HashSet<String>) -> String {
    let mut numbered = std::iter::once(name.to_owned()).chain((2..).map(|number| format!("{name}{number}")));
    numbered.find(|name| taken.insert(name.to_lowercase())).unwrap_or_default()
}

/// Two columns whose names say that they are a relationship's ends, as `from_station` and `to_station` do.
fn named_pair(table: &Table) -> Option<[&Column; 2]> {
    let declared = table.column_for(Role::Source).zip(table.column_for(Role::Target));
    let usable = table.columns.iter().filter(|column| column.distinct > 0);
    let are_ends = |(source, target): &(&Column, &Column)| {
        let (source, target) = (words(&source.name), words(&target.name));
        END_WORDS.iter().any(|[from, to]| {
            let rests = without(&source, from).zip(without(&target, to));
            rests.is_some_and(|(left, right)| left == right || [left, right].iter().all(|it| is_identifier(it)))
        })
    };
    declared.or_else(|| usable.clone().cartesian_product(usable).find(are_ends)).map(Into::into)
}

fn without<'a>(words: &'a [String], dropped: &str) -> Option<Vec<&'a String>> {
    words.iter().any(|word| word == dropped).then(|| words.iter().filter(|word| *word != dropped).collect())
}

fn is_identifier(words: &[&String]) -> bool {
    words.last().is_some_and(|word| is_key_word(word))
}

fn ends<'a>(table: &'a Table, nodes: &'a [Nodes<'a>]) -> Result<[Reference<'a>; 2], String> {
    let stem = nouns(&table.stem);
    let by_position = || {
        let found = references(table, nodes).map(|reference| reference.column);
        found.take(2).collect_array().or_else(|| lone_pair(table))
    };
    let Some([source, target]) = named_pair(table).or_else(by_position) else {
        return Err("it has no column of unique values, nor two that hold the keys of other tables".to_owned());
    };
    let unknown = |column: &Column| format!("no table has the values of `{}` as its keys", column.name);
    Ok([
        resolve(source, nodes, |label| stem.starts_with(&nouns(label))).ok_or_else(|| unknown(source))?,
        resolve(target, nodes, |label| stem.ends_with(&nouns(label))).ok_or_else(|| unknown(target))?,
    ])
}

/// The first two columns of a table that cannot hold nodes, whatever their names.
fn lone_pair(table: &Table) -> Option<[&Column; 2]> {
    table.columns.iter().take(2).filter(|column| column.distinct > 0 && !column.is_unique).collect_array()
}

/// The columns that refer to nodes. Matching numbers are not enough: a count of 1 to 5 fits nearly any key.
fn references<'a>(table: &'a Table, nodes: &'a [Nodes<'a>]) -> impl Iterator<Item = Reference<'a>> {
    let own = nodes.iter().find(|nodes| std::ptr::eq(nodes.table, table));
    let is_own_key = move |column: &Column| own.is_some_and(|own| own.is_key_named && std::ptr::eq(own.key, column));
    let columns = table.columns.iter().filter(move |column| !is_own_key(column));
    columns.filter_map(move |column| {
        let is_hierarchy = words(&column.name).iter().any(|word| ["parent", "manager"].contains(&word.as_str()));
        let reference = resolve(column, nodes, |label| is_hierarchy && label == names::label(&table.stem))?;
        let is_likely = if column.is_text { column.distinct >= MIN_UNNAMED_VALUES } else { has_key_word(column) };
        (reference.is_named || is_likely && !column.is_unique).then_some(reference)
    })
}
