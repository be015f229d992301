//! Names the columns that look like keys, but that no relationship uses.

use itertools::Itertools;

use super::reference::{Place, resolve};
use super::{End, Link, Shapes};
use crate::init::LeftOut;
use crate::init::import::{Role, heading};
use crate::init::read::{Column, Table};

/// A message lists no more tables than this.
const MAX_LISTED: usize = 3;

pub fn name_likely_keys(shapes: &Shapes, links: &[Link], left_out: &mut LeftOut) {
    let keys = links.iter().filter_map(|link| if let Link::Rows { key, .. } = link { *key } else { None });
    let ends = links.iter().flat_map(Link::ends).flat_map(End::columns).copied();
    let used = keys.chain(ends).chain(shapes.nodes.iter().filter_map(|nodes| nodes.single_key())).collect_vec();
    let tables = shapes.nodes.iter().map(|nodes| nodes.table).chain(shapes.edges.iter().map(|(table, ..)| *table));
    for table in tables {
        let unused = table.stored().filter(|column| !used.iter().any(|used| std::ptr::eq(*used, *column)));
        for column in unused.filter(|column| heading(&column.name).is_none_or(|heading| heading.role == Role::Property))
        {
            if let Some(cause) = why_loose(shapes, table, column) {
                left_out.key(&table.source.title(), &column.name, cause);
            }
        }
    }
}

fn why_loose(shapes: &Shapes, table: &Table, column: &Column) -> Option<String> {
    let meaning = &column.meaning;
    if !column.may_refer() {
        return None;
    }
    let is_edges = shapes.edges.iter().any(|(edges, ..)| std::ptr::eq(*edges, table));
    if let Some(found) = resolve(table, column, Place::Unknown, &shapes.nodes).filter(|_| is_edges) {
        return Some(format!("it refers to {}, but a relationship has only two ends", found.nodes[0].name));
    }
    if meaning.has_id_word() && meaning.nouns.is_empty() {
        return (!column.is_unique && !is_edges).then(|| "its values repeat, or some are missing".to_owned());
    }
    let holds_values =
        |key: &Column| !std::ptr::eq(key, column) && !key.is_position && column.values.percent_in(&key.values) == 100;
    let fitting = shapes.nodes.iter().filter(|nodes| nodes.single_key().is_some_and(holds_values));
    let fitting = fitting.map(|nodes| &nodes.name).take(MAX_LISTED).join(", ");
    // Unlike a flag, `hasType` has many values.
    let is_phrase = meaning.words.first().is_some_and(|first| first == "has") && column.values.distinct() > 2;
    let is_likely = meaning.is_id_of_something() && (!column.is_unique || !fitting.is_empty())
        || !fitting.is_empty()
            && (meaning.is_hierarchy() || meaning.is_role() || is_phrase || column.values.range().is_none());
    let keys_of_edges = || {
        let mut edges = shapes.edges.iter().map(|(edges, ..)| edges);
        edges.find(|edges| {
            edges.stored().any(|key| key.is_unique && key.meaning.has_id_word() && key.is_text() && holds_values(key))
        })
    };
    is_likely.then(|| match keys_of_edges() {
        Some(edges) => format!("it refers to the rows of {}, which are relationships", edges.source.title()),
        None if fitting.is_empty() => "no table has its values as keys".to_owned(),
        None => format!("its values are among the keys of {fitting}, but that may be chance"),
    })
}
