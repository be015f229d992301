//! Finds the key of a table that may hold nodes.

use itertools::Itertools;

use crate::init::import::{Role, heading};
use crate::init::names::{self, ends_with, is_one_of, nouns};
use crate::init::read::{Column, Kind, Table};
use crate::init::vocabulary::{KIND_WORDS, ORDINALS, PEOPLE};

/// Each try of a key of several columns scans the table.
const MAX_TRIED_KEYS: usize = 12;

#[derive(Clone)]
pub struct Nodes<'a> {
    pub table: &'a Table,
    /// The table's name in graph.toml, which is its label unless a column names the table otherwise.
    pub name: String,
    pub label: String,
    pub key: Vec<&'a Column>,
    /// Whether the key's name says that it is one, and not only its values.
    pub is_key_named: bool,
}

impl<'a> Nodes<'a> {
    pub fn new(table: &'a Table, key: Vec<&'a Column>, is_key_named: bool) -> Self {
        let declared = table.column_for(Role::Key).and_then(|key| heading(&key.name));
        let given = declared.and_then(|heading| heading.label.or(heading.space));
        let label =
            given.map_or_else(|| names::label(&table.source.stem), |name| name.trim_end_matches("-ID").to_owned());
        Self { table, name: label.clone(), label, key, is_key_named }
    }

    /// By the one column that is likeliest to be the key. `all` are the tables of the folder.
    pub fn of(table: &'a Table, all: &[Table]) -> Option<Self> {
        let declared = table.columns_for(Role::Key).collect_vec();
        if !declared.is_empty() {
            return Some(Self::new(table, declared, true));
        }
        let label = nouns(&names::label(&table.source.stem));
        let is_label = |owner: &[String]| all.iter().any(|other| nouns(&names::label(&other.source.stem)) == owner);
        let first_id = table.stored().find(|column| column.meaning.has_id_word());
        let is_first_id = |column: &Column| first_id.is_none_or(|first| std::ptr::eq(first, column));
        let is_key = |column: &&Column| match column.meaning.nouns.as_slice() {
            _ if !column.meaning.has_key_word() => false,
            [] => !column.meaning.is_one_of(&["number", "num", "no", "nr"]),
            owner if owner.concat() == label.concat() => true,
            // `item_id` in `order_items`, unless there are items too, or `cust` for `customer`.
            owner => {
                (label.ends_with(owner) || is_abbreviation(owner, &label)) && !is_label(owner) && is_first_id(column)
            }
        };
        let unique = || table.stored().filter(|column| column.is_unique);
        let is_first = |column: &Column| std::ptr::eq(column, &table.columns[0]);
        // `user_id` and `friend_id` alone in `friends` are two ends, even if no friend repeats.
        let is_pair = table.stored().count() == 2 && table.stored().all(|column| column.meaning.is_id_of_something());
        let named = unique().filter(is_key).filter(|column| !is_pair || is_first(column));
        let named = named.min_by_key(|column| !column.meaning.has_id_word());
        let is_likely = |column: &&Column| {
            let is_time_line = is_first(column) && column.kind == Kind::Date;
            is_time_line
                || !column.meaning.is_measure()
                    && (is_first(column) || column.is_text() || column.meaning.has_key_word())
        };
        Some(Self::new(table, vec![named.or_else(|| unique().find(is_likely))?], named.is_some()))
    }

    /// By several columns: an owner and the number of the row within it, or else all the `links`.
    pub fn composite(table: &'a Table, links: &[&'a Column]) -> Option<Self> {
        let is_complete =
            |column: &&Column| column.values.count == table.rows && !column.is_list && column.kind != Kind::WholeFloat;
        let usable = table.stored().filter(is_complete).collect_vec();
        let links = links.iter().copied().filter(is_complete).collect_vec();
        let owner = *links.first().or(usable.first())?;
        let is_ordinal = |column: &Column| {
            column.meaning.words.last().is_some_and(|last| is_one_of(last, &ORDINALS) || last.ends_with("number"))
        };
        let (ordinals, others): (Vec<_>, Vec<_>) = usable.iter().copied().partition(|column| is_ordinal(column));
        let with_owner = |columns: Vec<&'a Column>| columns.into_iter().map(|column| vec![owner, column]).collect_vec();
        let all_links = [links.clone(), links.iter().chain(ordinals.first()).copied().collect()];
        // A column further on, such as an amount, may be unique by chance.
        let neighbours = others.into_iter().take(if links.len() > 1 { 0 } else { 2 }).collect();
        let tried = with_owner(ordinals).into_iter().chain(all_links).chain(with_owner(neighbours));
        let may_suffice = |key: &Vec<&Column>| {
            let most = key.iter().fold(1_usize, |most, column| most.saturating_mul(column.values.distinct()));
            key.len() > 1 && key.iter().map(|column| &column.name).all_unique() && most >= table.rows
        };
        let key = tried
            .filter(may_suffice)
            .take(MAX_TRIED_KEYS)
            .find(|key| table.combinations(key).distinct() == table.rows)?;
        let mut nodes = Self::new(table, key, false);
        // The rows of `shapes` are not the shapes that `shape_id` names.
        if owner.meaning.is_id_of_something() && ends_with(&owner.meaning.nouns, &nodes.label).is_some() {
            nodes.label += "Row";
            nodes.name = nodes.label.clone();
        }
        Some(nodes)
    }

    pub fn by_position(table: &'a Table) -> Option<Self> {
        Some(Self::new(table, vec![table.position()?], false))
    }

    pub fn single_key(&self) -> Option<&'a Column> {
        self.key.iter().copied().exactly_one().ok()
    }

    pub fn is_key(&self, column: &Column) -> bool {
        self.single_key().is_some_and(|key| std::ptr::eq(key, column))
    }

    pub fn space(&self) -> Option<&str> {
        heading(&self.key[0].name)?.space
    }

    pub fn are_people(&self) -> bool {
        nouns(&self.label).last().is_some_and(|last| is_one_of(last, &PEOPLE))
    }

    /// The values of columns such as `type`, by which other files may call these nodes.
    pub fn kinds(&self) -> impl Iterator<Item = &String> {
        let columns = self.table.stored().filter(|column| column.meaning.is_one_of(&KIND_WORDS));
        columns.flat_map(|column| column.kinds.iter().flatten())
    }
}

pub fn is_abbreviation(short: &[String], label: &[String]) -> bool {
    matches!(short, [word] if word.len() >= 3 && label.len() == 1 && label[0].starts_with(word))
}
