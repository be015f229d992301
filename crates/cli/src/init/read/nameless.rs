//! Names the columns of a table that has no header, after what their values suggest.

use itertools::Itertools;

use super::{Column, Kind, Table};
use crate::init::names::{Meaning, nouns};

/// An edge list has at most a weight and a time besides its ends.
const MAX_EDGE_LIST_COLUMNS: usize = 4;
pub const TRIPLE_STEMS: [&str; 8] = ["train", "valid", "dev", "test", "triple", "fact", "kb", "kg"];
const EDGE_STEMS: [&str; 7] = ["edge", "edgelist", "link", "el", "cite", "arc", "relationship"];
const RATING_STEMS: [&str; 3] = ["rating", "review", "play"];
const NODE_STEMS: [&str; 5] = ["node", "vertex", "vertice", "label", "feature"];

pub fn name_columns(tables: &mut [Table]) {
    let is_nameless = |table: &Table| table.source.text.header == Some(false) && table.source.text.columns.is_none();
    let guesses = tables.iter().map(|table| is_nameless(table).then(|| roles(table, tables))).collect_vec();
    for (table, roles) in tables.iter_mut().zip(guesses) {
        let Some(roles) = roles else { continue };
        // The columns of Hive partitions follow those of the file.
        let width = table.stored().take_while(|column| column.name.starts_with("column")).count();
        for &(position, name) in &roles {
            let (column, text) = (&mut table.columns[position], &mut table.source.text);
            let old = std::mem::replace(&mut column.name, name.to_owned());
            column.meaning = Meaning::of(name);
            let (ty, nulls) = (text.types.remove(&old), text.column_nulls.remove(&old));
            text.types.extend(ty.map(|ty| (name.to_owned(), ty)));
            text.column_nulls.extend(nulls.map(|nulls| (name.to_owned(), nulls)));
        }
        table.source.text.columns = Some(table.stored().take(width).map(|column| column.name.clone()).collect());
        table.source.doubts.push("it has no header, so the names in `columns` are guesses".to_owned());
    }
}

fn roles(table: &Table, all: &[Table]) -> Vec<(usize, &'static str)> {
    let columns = table.stored().take_while(|column| column.name.starts_with("column")).collect_vec();
    let stem_has = |words: &[&str]| nouns(&table.source.stem).iter().any(|noun| words.contains(&noun.as_str()));
    if let Some(predicate) = predicate_position(&columns, stem_has(&TRIPLE_STEMS)) {
        return vec![(0, "subject"), (predicate, "predicate"), (3 - predicate, "object")];
    }
    let first = columns[0];
    let pair = columns.get(1).filter(|second| first.may_refer() && second.may_refer());
    // Users and what they rate are numbered apart, though their numbers overlap.
    if stem_has(&RATING_STEMS) && pair.is_some() && columns.len() > 2 && !first.is_unique {
        return vec![(0, "user_id"), (1, "item_id")];
    }
    // As nodes, two integers with no table beside them would make no graph.
    let are_ends = stem_has(&EDGE_STEMS) || all.len() == 1 && columns.len() == 2 && first.kind == Kind::Integer;
    let may_be_edges = columns.len() <= MAX_EDGE_LIST_COLUMNS
        && !stem_has(&NODE_STEMS)
        && pair.is_some_and(|second| first.kind == second.kind && (are_ends || first.overlaps(second)));
    // A table of nodes and their classes looks like an edge list, but other tables refer to it.
    let is_referred_to = || {
        let others = all.iter().filter(|other| other.rows > table.rows).map(|other| &other.columns[0]);
        !stem_has(&EDGE_STEMS)
            && others.into_iter().any(|other| !other.is_unique && other.values.percent_in(&first.values) == 100)
    };
    if first.is_unique && (!may_be_edges || is_referred_to()) {
        return vec![(0, "id")];
    }
    // In a wide table, the ends are the two columns that share the most of their values.
    let shared = |&(left, right): &(usize, usize)| {
        let (left, right) = (&columns[left].values, &columns[right].values);
        (left.percent_in(right).min(right.percent_in(left)) >= 50)
            .then(|| (left.shared_with(right), left.range().is_some()))
    };
    let pairs = (0..columns.len()).filter(|&position| columns[position].values.distinct() > 2).tuple_combinations();
    let best =
        pairs.filter(|_| columns.len() > MAX_EDGE_LIST_COLUMNS).filter_map(|pair| Some((shared(&pair)?, pair))).max();
    let ends = best.map(|(_, pair)| pair).or(pair.map(|_| (0, 1)));
    ends.map_or_else(Vec::new, |(source, target)| vec![(source, "source"), (target, "target")])
}

/// For a table of triples: where the relationship's type stands, in the middle or last.
fn predicate_position(columns: &[&Column], is_named: bool) -> Option<usize> {
    let &[first, second, third] = columns else { return None };
    let shared = |other: &Column| first.values.shared_with(&other.values);
    if columns.iter().all(|column| column.kind == Kind::Integer) {
        return is_named.then_some(if third.values.distinct() < second.values.distinct() { 2 } else { 1 });
    }
    // Numbers such as `00260881` are text in one column, but may be integers in the other.
    let is_last = third.is_text() && second.may_refer() && shared(second) > shared(third);
    let (predicate, object) = if is_last { (third, second) } else { (second, third) };
    let is_likely = is_named
        || shared(object) > 0 && (first.is_text() || !first.is_unique)
        || !first.is_unique && first.is_text() && object.is_text();
    (predicate.is_text() && first.may_refer() && object.may_refer() && is_likely).then_some(if is_last { 2 } else { 1 })
}
