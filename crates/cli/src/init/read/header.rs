//! Guesses whether a text table has a header, and gives each column a name of its own.

use std::collections::HashSet;

use datafusion_cypher::preview::Sample;
use itertools::Itertools;

use super::Source;
use super::cells::{NULL_MARKERS, is_value};
use crate::init::import::{Role, heading};
use crate::init::names::{Meaning, is_column_word, unused, words};

/// `comment` is the last one above the rows. `is_usual` says whether files with this extension mostly have a header.
pub fn guess(sample: &Sample, comment: Option<&str>, is_usual: bool, source: &mut Source) {
    let (first, body) = sample.rows[sample.header_position()..].split_first().expect("a sample has rows");
    let commented = comment.and_then(|comment| names_in(comment, sample));
    let verdict = is_header(first, body, is_usual);
    if verdict.unwrap_or(is_usual && commented.is_none()) {
        let names = first.iter().map(|name| name.trim()).filter(|name| !name.is_empty());
        if !names.into_iter().all_unique() {
            source.text.columns = Some(distinct_names(first));
        }
        source
            .doubts
            .extend(verdict.is_none().then(|| "the first row is taken for a header, though it may be data".to_owned()));
        return;
    }
    source.text.header = Some(false);
    source.text.columns = commented;
    if verdict.is_none() && source.text.columns.is_none() {
        source.doubts.push("the first row is taken for data, though it may be a header".to_owned());
    }
}

/// `Person.id|Person.id` becomes `Person.id` and `Person.id2`.
pub fn distinct_names(header: &[String]) -> Vec<String> {
    let mut taken = HashSet::new();
    let name = |(cell, number): (&String, usize)| match cell.trim() {
        "" => unused(&format!("column{number}"), &mut taken),
        // The role must stay at the end of an import file's name.
        name if name.starts_with(':') && !taken.insert(name.to_lowercase()) => format!("column{number}{name}"),
        name if name.starts_with(':') => name.to_owned(),
        name => unused(name, &mut taken),
    };
    header.iter().zip(1..).map(name).collect()
}

/// SNAP's files name their columns in their last comment.
fn names_in(comment: &str, sample: &Sample) -> Option<Vec<String>> {
    let is_spaced = ["\t", "whitespace"].contains(&sample.delimiter.as_str());
    let delimited = comment.trim().split(&sample.delimiter).map(|name| name.trim().to_owned()).collect_vec();
    let spaced = comment.split_whitespace().map(str::to_owned).collect_vec();
    // Any remark of two words would fit a table of two columns.
    let are_names = is_spaced && spaced.iter().any(|name| is_column_name(name));
    let names = if delimited.len() == sample.width { delimited } else { are_names.then_some(spaced)? };
    let are_plain = names.iter().all(|name| !is_value(name) && !name.contains(':'));
    (names.len() == sample.width && sample.width > 1 && are_plain).then(|| distinct_names(&names))
}

fn is_column_name(cell: &str) -> bool {
    // `P31` is an id, though `p` may head predicates.
    !cell.contains('/')
        && words(cell).last().is_some_and(|word| is_column_word(word) && (word.len() > 1 || cell.len() == 1))
}

/// `None` if nothing speaks for or against.
fn is_header(first: &[String], body: &[Vec<String>], is_usual: bool) -> Option<bool> {
    let is_filled = |cell: &&str| !cell.is_empty() && !NULL_MARKERS.contains(cell);
    let below = |position: usize| body.iter().filter_map(move |row| Some(row.get(position)?.trim())).filter(is_filled);
    let cells = || first.iter().map(|cell| cell.trim()).enumerate().filter(|(_, cell)| is_filled(cell));
    let holds_values = |position| below(position).next().is_some() && below(position).all(is_value);
    let is_year = |cell: &str| cell.parse().is_ok_and(|year: u16| (1900..2100).contains(&year));
    let recurs = |position: usize, cell: &str| below(position).any(|other| other == cell);
    let names = cells().filter(|&(position, cell)| is_column_name(cell) && !recurs(position, cell)).collect_vec();
    // One such word may be a triple's predicate, such as `type` or `adjacent_to`.
    let is_one_enough = is_usual && !cells().any(|(position, cell)| recurs(position, cell));
    let has_names = names.len() > 1 || names.iter().any(|(_, name)| is_one_enough || Meaning::of(name).has_id_word());
    let mut values = cells().filter(|(_, cell)| is_value(cell)).peekable();
    // `rdf:type` only looks like the heading of an import file.
    if cells().any(|(_, cell)| heading(cell).is_some_and(|heading| heading.role != Role::Kind)) {
        return Some(true);
    }
    if values.peek().is_some() {
        // A wide table has a column for each year.
        let are_years =
            values.clone().count() > 1 && values.all(|(position, cell)| is_year(cell) && !below(position).any(is_year));
        let heads_values = cells().any(|(position, cell)| is_column_name(cell) && holds_values(position));
        return Some(are_years || heads_values);
    }
    if has_names || cells().any(|(position, _)| holds_values(position)) {
        return Some(true);
    }
    let is_like_data = |(position, cell): (usize, &str)| {
        let is_odd = cell.contains(|c: char| c.is_ascii_digit() || "/@".contains(c));
        is_odd && below(position).any(|other| outline(other) == outline(cell)) || recurs(position, cell)
    };
    let is_in_body = |cell: &str| body.iter().flatten().any(|other| other.trim() == cell);
    (cells().any(is_like_data) || cells().filter(|(_, cell)| is_in_body(cell)).count() * 2 >= first.len())
        .then_some(false)
}

/// A cell's first character and its signs, which the ids of one column share.
fn outline(cell: &str) -> (Option<char>, String, bool) {
    (
        cell.chars().next(),
        cell.chars().filter(|c| "/@:".contains(*c)).collect(),
        cell.contains(|c: char| c.is_ascii_digit()),
    )
}
