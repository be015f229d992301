//! Finds a table's key, and the table of nodes that a column refers to.

use std::cmp::Reverse;

use itertools::Itertools;

use super::import::{Role, heading};
use super::names::{self, is_key_word, mentions, nouns, words};
use super::table::{Column, Table};

/// The percentage of a column's values that must be keys of a table, if a name ties the two and if none does.
const NAMED_PERCENT: usize = 50;
const UNNAMED_PERCENT: usize = 90;

/// A table that may hold nodes.
pub struct Nodes<'a> {
    pub table: &'a Table,
    pub label: String,
    pub key: &'a Column,
    /// Whether the key's name says that it is one, and not only its values.
    pub is_key_named: bool,
}

/// A column whose values are the keys of nodes.
#[derive(Clone)]
pub struct Reference<'a> {
    pub column: &'a Column,
    pub nodes: &'a Nodes<'a>,
    pub percent: usize,
    /// Whether the column's name, or the file's, mentions the nodes.
    pub is_named: bool,
    /// Other tables that the values fit as well.
    pub rivals: Vec<&'a str>,
}

impl<'a> Nodes<'a> {
    pub fn of(table: &'a Table) -> Option<Self> {
        let declared = table.column_for(Role::Key);
        let space = declared.and_then(|key| heading(&key.name)?.space);
        let label = space.map_or_else(|| names::label(&table.stem), str::to_owned);
        let is_key = |column: &&Column| match nouns(&column.name).as_slice() {
            [owner @ .., last] if is_key_word(last) => nouns(&label).ends_with(owner),
            all => all.concat() == label.to_lowercase() + "id",
        };
        let unique = || table.columns.iter().filter(|column| column.is_unique);
        let named = declared.or_else(|| unique().find(is_key));
        let is_first = |column: &&Column| table.columns.first().is_some_and(|first| first.name == column.name);
        let is_likely = |column: &&Column| is_first(column) || column.is_text || has_key_word(column);
        Some(Self { table, key: named.or_else(|| unique().find(is_likely))?, label, is_key_named: named.is_some() })
    }

    fn is_named_by(&self, column: &Column) -> bool {
        match heading(&column.name).and_then(|heading| heading.space) {
            Some(space) => heading(&self.key.name).and_then(|heading| heading.space) == Some(space),
            None => {
                mentions(&column.name, &self.label) || words(&column.name).len() > 1 && column.name == self.key.name
            }
        }
    }
}

impl Table {
    /// The column that an import header gives this role.
    pub fn column_for(&self, role: Role) -> Option<&Column> {
        self.columns.iter().find(|column| heading(&column.name).is_some_and(|heading| heading.role == role))
    }
}

pub fn has_key_word(column: &Column) -> bool {
    words(&column.name).last().is_some_and(|word| is_key_word(word))
}

/// The nodes that `column` fits best. `is_hinted` says whether the file's name points to a label.
///
/// Small integers fit many tables. Names decide first, and then the smallest table, which is the least likely to hold
/// all the values by chance.
pub fn resolve<'a>(
    column: &'a Column,
    all: &'a [Nodes<'a>],
    is_hinted: impl Fn(&str) -> bool,
) -> Option<Reference<'a>> {
    let others = all.iter().filter(|nodes| !std::ptr::eq(nodes.key, column));
    let fits = others.filter_map(|nodes| {
        let (percent, by_column) = (column.percent_in(nodes.key), nodes.is_named_by(column));
        let by_file = percent >= UNNAMED_PERCENT && is_hinted(&nodes.label);
        let rank = (by_column, by_file, percent, nodes.is_key_named, Reverse(nodes.key.distinct));
        let reference = Reference { column, nodes, percent, is_named: by_column || by_file, rivals: Vec::new() };
        (percent >= if by_column { NAMED_PERCENT } else { UNNAMED_PERCENT }).then_some((rank, reference))
    });
    let mut fits = fits.sorted_by_key(|(rank, _)| Reverse(*rank)).map(|(_, reference)| reference);
    let best = fits.next()?;
    let rivals = fits.filter(|other| other.percent >= best.percent && other.is_named == best.is_named);
    let rivals = rivals.map(|other| other.nodes.label.as_str()).collect();
    Some(Reference { rivals, ..best })
}
