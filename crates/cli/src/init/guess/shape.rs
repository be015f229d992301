//! Decides whether a table's rows are nodes or relationships.

use itertools::Itertools;

use super::nodes::Nodes;
use super::pair::{self, Pair};
use super::reference::{Place, Reference, Tie, is_beyond_chance, resolve};
use crate::init::import::Role;
use crate::init::names::{nouns, starts_with};
use crate::init::read::{Column, Table};
use crate::init::vocabulary::Certainty;

/// Among fewer rows than this, a column may be unique by chance.
const MANY_ROWS: usize = 20;
/// An edge list has at most a weight and a time besides its ends.
const MAX_EDGE_LIST_COLUMNS: usize = 4;

pub enum Shape<'a> {
    Nodes(Nodes<'a>),
    /// The columns of each end, and a doubt.
    Relationships([Vec<&'a Column>; 2], Option<&'static str>),
}

/// The tables that references may point to while the shapes are still open.
pub fn candidates(tables: &[Table]) -> Vec<Nodes<'_>> {
    let is_edges = |table: &Table| {
        table.column_for(Role::Source).is_some()
            || pair::named(table).is_some_and(|pair| pair.certainty == Certainty::Firm)
    };
    let nodes = |table| Nodes::of(table, tables).or_else(|| Nodes::by_position(table));
    let keyed = tables.iter().filter(|table| !is_edges(table)).filter_map(nodes);
    keyed
        .filter(|nodes| {
            nodes.is_key_named || pair::named(nodes.table).is_none_or(|pair| pair.certainty == Certainty::Weak)
        })
        .collect()
}

pub fn of<'a>(table: &'a Table, tables: &'a [Table], candidates: &[Nodes<'a>]) -> Option<Shape<'a>> {
    let declared = [Role::Source, Role::Target].map(|role| table.columns_for(role).collect_vec());
    if declared.iter().all(|columns| !columns.is_empty()) {
        return Some(Shape::Relationships(declared, None));
    }
    let judge = Judge { table, tables, candidates };
    let (named, unnamed) = match Nodes::of(table, tables) {
        Some(own) if own.is_key_named => (Some(own), None),
        own => (None, own),
    };
    match (pair::named(table).filter(|pair| judge.are_ends(pair, named.as_ref())), named) {
        (Some(pair), _) => Some(relationships(pair.columns, None)),
        (None, Some(own)) => Some(Shape::Nodes(own)),
        (None, None) => judge.without_names(unnamed),
    }
}

fn relationships<'a>(ends: [&'a Column; 2], doubt: Option<&'static str>) -> Shape<'a> {
    Shape::Relationships(ends.map(|column| vec![column]), doubt)
}

struct Judge<'a, 'b> {
    table: &'a Table,
    tables: &'a [Table],
    candidates: &'b [Nodes<'a>],
}

impl<'a> Judge<'a, '_> {
    /// `own` is the table as nodes, if it has a key by name.
    fn are_ends(&self, pair: &Pair, own: Option<&Nodes>) -> bool {
        let [source, target] = pair.columns;
        let ends = [(source, Place::Source), (target, Place::Target)];
        let found = ends.map(|(column, place)| resolve(self.table, column, place, self.candidates));
        let found = found.iter().flatten().filter(|end| !std::ptr::eq(end.nodes[0].table, self.table)).collect_vec();
        let is_sure = |end: &&Reference| {
            end.tie > Tie::None
                || is_beyond_chance(&end.columns[0].values, end.references.unwrap_or(end.nodes[0].key[0]))
        };
        let is_clear = found.iter().all(is_sure);
        let is_narrow = self.table.stored().count() <= MAX_EDGE_LIST_COLUMNS;
        let is_plain = std::ptr::eq(source, &self.table.columns[0]) && is_narrow && source.meaning.nouns != ["x"];
        match (pair.certainty, own) {
            _ if self.table.column_for(Role::Key).is_some() => false,
            (Certainty::Firm, _) => true,
            (_, Some(own)) if self.is_referred_to(own) => false,
            // A node may list its `children` beside its `parent`.
            (_, Some(_)) if source.is_list || target.is_list => false,
            _ if !found.iter().any(is_sure) && self.has_named_ends_before(pair) => false,
            (Certainty::Likely, None) => found.len() == 2 || !pair.may_be_years(),
            // A row with a key of its own may be anything, such as a message with its sender and its recipient.
            (Certainty::Likely, Some(_)) => found.len() == 2 || found.is_empty() && !pair.may_be_years(),
            (Certainty::Weak, Some(_)) => {
                pair.has_ids() && !source.meaning.is_hierarchy() || found.len() == 2 && is_clear
            }
            (Certainty::Weak, None) => {
                pair.has_ids() || found.len() == 2 && is_clear || is_plain && !pair.may_be_years()
            }
        }
    }

    /// Whether the columns before the pair name two tables, as `fare_id` and `route_id` do before two zones.
    fn has_named_ends_before(&self, pair: &Pair) -> bool {
        let before = self.table.stored().take_while(|column| !std::ptr::eq(*column, pair.columns[0]));
        let found = before.filter_map(|column| resolve(self.table, column, Place::Unknown, self.candidates));
        found.filter(|end| end.tie >= Tie::Partial && !std::ptr::eq(end.nodes[0].table, self.table)).count() >= 2
    }

    /// Whether a column of another table names this one.
    fn is_referred_to(&self, own: &Nodes) -> bool {
        let others = self.tables.iter().filter(|other| !std::ptr::eq(*other, self.table));
        let mut columns = others.flat_map(|other| other.stored().map(move |column| (other, column)));
        let own = std::slice::from_ref(own);
        columns.any(|(other, column)| {
            resolve(other, column, Place::Unknown, own).is_some_and(|end| end.tie >= Tie::SameName)
        })
    }

    /// For a table whose names give neither a key nor a pair of ends. `own` has its likeliest unique column.
    fn without_names(&self, own: Option<Nodes<'a>>) -> Option<Shape<'a>> {
        let (table, columns) = (self.table, self.table.stored().collect_vec());
        let refers = |column: &&Column| {
            let found = resolve(table, column, Place::Unknown, self.candidates);
            found.is_some_and(|found| super::may_link(table, &found) && !std::ptr::eq(found.nodes[0].table, table))
        };
        let known = columns.iter().copied().filter(refers).collect_vec();
        let is_known = |column: &Column| known.iter().any(|known| std::ptr::eq(*known, column));
        let is_link = |column: &&Column| is_known(column) || column.may_refer() && column.meaning.is_id_of_something();
        let links = columns.iter().copied().filter(is_link).collect_vec();
        let first = columns[0];
        let leading = own.clone().filter(|own| own.is_key(first));

        if links.len() >= 2 {
            if let Some(own) = leading.filter(|_| self.is_own_key(first, &links, &known)) {
                return Some(Shape::Nodes(own));
            }
            // A row that refers to three things is a node, or the third would be lost.
            let fact = (known.len() > 2).then(|| Nodes::composite(table, &known).or_else(|| Nodes::by_position(table)));
            if let Some(nodes) = fact.flatten() {
                return Some(Shape::Nodes(nodes));
            }
            let likeliest = links.iter().enumerate().sorted_by_key(|(_, column)| !is_known(column)).take(2);
            let ends = likeliest.sorted_by_key(|(position, _)| *position).map(|(_, column)| *column);
            return Some(relationships(ends.collect_array()?, None));
        }
        let referring =
            columns.iter().copied().filter(|column| column.may_refer() && !column.meaning.is_measure()).collect_vec();
        if let (&[owner, value], [_]) = (referring.as_slice(), known.as_slice()) {
            // LDBC's `person_speaks_language` lists the values that each node has.
            let stem = nouns(&table.source.stem);
            let is_phrase = stem.len() > 2 && starts_with(&stem, &owner.meaning.subject.join("_")).is_some();
            if is_known(owner) && value.is_text() && (is_phrase || !owner.is_unique && columns.len() == 2) {
                return Some(relationships([owner, value], None));
            }
        }
        // A key with a few duplicates does not make its table an edge list.
        let repeats =
            10 * first.values.distinct() < 9 * table.rows && !first.meaning.is_one_of(&["id", "name", "title"]);
        let bare = columns.iter().copied().take(2).collect_array().filter(|ends: &[&Column; 2]| {
            ends.iter().all(|column| column.may_refer() && !column.meaning.is_measure()) && repeats
        });
        let as_edges =
            |ends| relationships(ends, Some("the first two columns are the ends only because none is a key"));
        if let Some(ends) = bare.filter(|[source, target]| source.values.range().is_none() && source.overlaps(target)) {
            return Some(as_edges(ends));
        }
        let owned =
            (links.iter().any(|link| !link.is_unique) && leading.is_none()).then(|| Nodes::composite(table, &links));
        let keyed = owned.flatten().or(own).map(Shape::Nodes);
        let is_narrow = columns.len() <= MAX_EDGE_LIST_COLUMNS;
        keyed
            .or_else(|| bare.filter(|_| is_narrow).map(as_edges))
            .or_else(|| Nodes::composite(table, &links).or_else(|| Nodes::by_position(table)).map(Shape::Nodes))
    }

    /// Whether a unique first column is the table's key, though it has two `links` or more, of which `known` resolve.
    fn is_own_key(&self, first: &Column, links: &[&Column], known: &[&Column]) -> bool {
        let table = self.table;
        if !std::ptr::eq(links[0], first) {
            return true;
        }
        if known.first().is_some_and(|known| std::ptr::eq(*known, first)) {
            // More ids of the same things, as in a table of `movieId` and `imdbId`.
            let is_alias = |column: &&Column| {
                10 * column.values.distinct() >= 9 * column.values.count && !column.meaning.is_person()
            };
            return known.len() > 2 || known.len() == 1 && links.len() > 2 && links[1..].iter().all(is_alias);
        }
        let has_name = table.stored().any(|column| column.meaning.is_one_of(&["name", "title"]));
        let is_in_stem = nouns(&table.source.stem).first().is_some_and(|noun| first.meaning.nouns.contains(noun));
        let is_sure = table.rows >= MANY_ROWS
            || links.len() > 2 && !first.meaning.is_person()
            || has_name
            || is_in_stem && table.stored().count() > 3;
        is_sure && table.stored().count() > 2
    }
}
