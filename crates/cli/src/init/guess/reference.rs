//! Finds the nodes that a column refers to.
//!
//! Small integers are among the keys of nearly any table, so they refer to one only if a name says so too.

use std::cmp::Reverse;

use datafusion_cypher::Format;
use itertools::Itertools;

use super::nodes::{Nodes, is_abbreviation};
use crate::init::import::{Role, heading};
use crate::init::names::{Meaning, ends_with, is_column_word, is_one_of, nouns, starts_with};
use crate::init::read::{Column, Kind, Table, Values};
use crate::init::vocabulary::KIND_WORDS;

/// The percentage of a column's values that must be keys of a table, if a name ties the two and if none does.
const NAMED_PERCENT: usize = 50;
const UNNAMED_PERCENT: usize = 90;
/// Fewer values than this may match keys by chance.
const MIN_UNNAMED_VALUES: usize = 3;

/// Columns whose values name nodes.
pub struct Reference<'a> {
    pub columns: Vec<&'a Column>,
    pub nodes: Vec<&'a Nodes<'a>>,
    /// The column of the nodes that the values are of, if it is not their key.
    pub references: Option<&'a Column>,
    pub table_column: Option<&'a Column>,
    /// Whether it is the items of the cells that name them, as in `a;b`.
    pub is_split: bool,
    pub tie: Tie,
    pub doubts: Vec<String>,
}

/// What ties a column to a table besides its values, from the weakest to the strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tie {
    None,
    /// `author` and a table of people.
    Role,
    /// The file's name has the label, or the nodes are in the same file.
    File,
    /// The column has a part of the label, a short form, or a value of the nodes' `type`.
    Partial,
    /// `parent` and its own table.
    Hierarchy,
    /// The column has the name of the key.
    SameName,
    /// The column ends with the label, which has this length.
    Label(usize),
    /// An import header or a column of table names says so.
    Declared,
}

/// How a column is known to name nodes, before its values are looked at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Source,
    Target,
    /// It is not: it is any column.
    Unknown,
}

struct Fit<'a> {
    nodes: &'a Nodes<'a>,
    key: &'a Column,
    is_split: bool,
    tie: Tie,
    percent: usize,
}

pub fn resolve<'a>(table: &'a Table, column: &'a Column, place: Place, all: &'a [Nodes<'a>]) -> Option<Reference<'a>> {
    if column.values.distinct() == 0 || column.is_position {
        return None;
    }
    if let Some(reference) = by_table_column(table, column, all) {
        return Some(reference);
    }
    let keys = all.iter().flat_map(|nodes| nodes.table.columns.iter().map(move |key| (nodes, key)));
    let fits =
        keys.flat_map(|(nodes, key)| [false, true].map(|is_split| fit(table, column, place, nodes, key, is_split)));
    // Among equals, the smallest table is the least likely to hold all the values by chance. But of tables with one
    // name for their key, the largest lists the things, and the others add to some of them.
    let size = |fit: &Fit| fit.key.values.distinct() as i64 * if fit.tie == Tie::SameName { 1 } else { -1 };
    let rank =
        |fit: &Fit| (fit.tie, fit.percent, fit.nodes.is_key(fit.key), !fit.is_split, fit.nodes.is_key_named, size(fit));
    let fits = fits.flatten().sorted_by_key(|fit| Reverse(rank(fit))).collect_vec();
    let Some(best) = fits.first() else { return across_tables(table, column, place, all, 0) };
    let values = values_of(column, best.is_split)?;
    let found = values.shared_with(&best.key.values);
    let may_span = found < values.distinct() && !best.is_split && !matches!(best.tie, Tie::Label(_));
    if let Some(reference) = may_span.then(|| across_tables(table, column, place, all, found)).flatten() {
        return Some(reference);
    }
    let mut reference = Reference::new(vec![column], vec![best.nodes], best.tie);
    reference.references = Some(best.key).filter(|key| !best.nodes.is_key(key));
    reference.is_split = best.is_split;
    reference.note_share(found, values.distinct());
    let is_rival =
        |other: &&Fit| other.percent >= best.percent && other.tie == best.tie && !std::ptr::eq(other.nodes, best.nodes);
    let rivals = fits.iter().filter(is_rival).map(|other| &other.nodes.name).unique().join(", ");
    if !rivals.is_empty() {
        reference.doubts.push(format!("the values of `{}` also fit {rivals}", column.name));
    } else if best.tie <= Tie::Role && !is_beyond_chance(values, best.key) && (all.len() > 1 || place == Place::Unknown)
    {
        let (column, nodes) = (&column.name, &best.nodes.name);
        reference
            .doubts
            .push(format!("`{column}` does not name {nodes}, and its small integers may be their keys by chance"));
    }
    Some(reference)
}

/// Columns that have the names of a key of several, or the roles of an import file's endpoint.
pub fn resolve_composite<'a>(
    table: &'a Table,
    columns: Vec<&'a Column>,
    nodes: &'a Nodes<'a>,
) -> Option<Reference<'a>> {
    let values = (columns.len() == nodes.key.len()).then(|| table.combinations(&columns))?;
    let found = values.shared_with(&nodes.table.combinations(&nodes.key));
    let mut reference = Reference::new(columns, vec![nodes], Tie::SameName);
    reference.note_share(found, values.distinct());
    (found > 0 && 100 * found >= NAMED_PERCENT * values.distinct()).then_some(reference)
}

impl<'a> Reference<'a> {
    fn new(columns: Vec<&'a Column>, nodes: Vec<&'a Nodes<'a>>, tie: Tie) -> Self {
        Self { columns, nodes, references: None, table_column: None, is_split: false, tie, doubts: Vec::new() }
    }

    fn note_share(&mut self, found: usize, distinct: usize) {
        if found < distinct {
            let (percent, column) =
                (100 * found / distinct, self.columns.iter().map(|column| &column.name).join("`, `"));
            let nodes = self.nodes.iter().map(|nodes| &nodes.name).join(" or ");
            self.doubts.push(format!("about {percent}% of the values of `{column}` are keys of {nodes}"));
        }
    }
}

fn values_of(column: &Column, is_split: bool) -> Option<&Values> {
    if is_split { column.items.as_ref().map(|(_, items)| items) } else { Some(&column.values) }
}

fn fit<'a>(
    table: &Table,
    column: &Column,
    place: Place,
    nodes: &'a Nodes<'a>,
    key: &'a Column,
    is_split: bool,
) -> Option<Fit<'a>> {
    let values = values_of(column, is_split)?;
    let is_key = nodes.is_key(key);
    let is_unique = key.values.count == key.values.distinct() && !key.is_list && key.kind != Kind::WholeFloat;
    if std::ptr::eq(column, key) || !is_key && !is_unique || !are_comparable(table, column, nodes.table, key) {
        return None;
    }
    // Only D3's links count the rows of a table.
    if key.is_position && (table.source.path != nodes.table.source.path || place == Place::Unknown) {
        return None;
    }
    let tie = if is_key { tie(table, column, place, nodes) } else { tie_to_other(table, column, place, nodes, key)? };
    let is_list = column.is_list || is_split;
    let is_distinctive = is_beyond_chance(values, key);
    let needed = match (tie, place) {
        _ if is_in_other_space(column, nodes) || is_alias(table, column, nodes) => return None,
        // A column `orders` of numbers is likelier a count.
        _ if !is_distinctive && !is_list && column.meaning.is_plural() => return None,
        (Tie::Declared, _) => 1,
        (Tie::Label(_), _) if column.meaning.has_id_word() => 1,
        (Tie::Role, Place::Unknown) => UNNAMED_PERCENT,
        (Tie::None, Place::Unknown) => {
            let is_sign = values.distinct() >= MIN_UNNAMED_VALUES && !column.is_unique
                || column.is_text() && (is_list || column.meaning.has_id_word());
            (is_distinctive && is_sign && !column.meaning.is_measure() && column.kind != Kind::Date)
                .then_some(UNNAMED_PERCENT)?
        }
        (Tie::None, _) => {
            let is_vague = column.meaning.is_generic()
                || column.meaning.is_role() && Meaning::of(&nodes.label).is_generic()
                || column.meaning.subject == ["item"] && !nodes.are_people();
            (is_distinctive || is_vague).then_some(NAMED_PERCENT)?
        }
        _ => NAMED_PERCENT,
    };
    let percent = values.percent_in(&key.values);
    (percent >= needed).then_some(Fit { nodes, key, is_split, tie, percent })
}

/// Keys that are sparse as a whole often start with 1, 2 and 3, so the values that match them must be distinctive too.
pub fn is_beyond_chance(values: &Values, key: &Column) -> bool {
    values.are_distinctive() && key.values.are_distinctive() && !key.is_position
}

/// Whether it is another name of its own row, as `stop_code` is beside `stop_id`.
fn is_alias(table: &Table, column: &Column, nodes: &Nodes) -> bool {
    let meaning = &column.meaning;
    std::ptr::eq(table, nodes.table)
        && meaning.has_key_word()
        && (meaning.nouns.is_empty() || meaning.nouns == nouns(&nodes.label))
        && column.values.count == column.values.distinct()
}

/// A column of text files can be given the type of the other.
fn are_comparable(table: &Table, column: &Column, of_key: &Table, key: &Column) -> bool {
    match (column.kind, key.kind) {
        (Kind::WholeFloat, Kind::Integer) => true,
        (Kind::Integer, Kind::Text) => table.source.is_text(),
        (Kind::Text, Kind::Integer) => table.source.format == Format::Csv || of_key.source.is_text(),
        (own, other) => own == other,
    }
}

fn is_in_other_space(column: &Column, nodes: &Nodes) -> bool {
    let end = heading(&column.name).filter(|heading| matches!(heading.role, Role::Source | Role::Target));
    end.is_some_and(|end| nodes.table.column_for(Role::Key).is_some() && end.space != nodes.space())
}

/// Whether another column of this name is likely to refer to the key. Any table may have an `id` or a `name`.
fn is_telling(key: &Column) -> bool {
    let is_common = key.meaning.words.last().is_none_or(|last| is_column_word(last));
    if key.meaning.has_key_word() { !key.meaning.nouns.is_empty() } else { key.values.range().is_none() && !is_common }
}

fn tie(table: &Table, column: &Column, place: Place, nodes: &Nodes) -> Tie {
    let (meaning, label, is_own) = (&column.meaning, nouns(&nodes.label), std::ptr::eq(table, nodes.table));
    let names = |label: &str| ends_with(&meaning.nouns, label).or(ends_with(&meaning.subject, label)).is_some();
    let is_part =
        !meaning.subject.is_empty() && (label.ends_with(&meaning.subject) || is_abbreviation(&meaning.subject, &label));
    let is_kind = || nodes.kinds().any(|kind| names(kind));
    let stem = nouns(&table.source.stem);
    let is_in_stem = match place {
        Place::Source => starts_with(&stem, &nodes.label).is_some(),
        Place::Target => ends_with(&stem, &nodes.label).is_some(),
        Place::Unknown => false,
    };
    let is_user = |words: &[String]| words.last().is_some_and(|last| is_one_of(last, &["user", "person"]));
    let key = nodes.key[0];
    if heading(&column.name).is_some_and(|end| matches!(end.role, Role::Source | Role::Target))
        && nodes.table.column_for(Role::Key).is_some()
    {
        Tie::Declared
    } else if names(&nodes.label) && !meaning.is_measure() || column.kind == Kind::Date && names(&nodes.label) {
        Tie::Label(nodes.label.len())
    } else if meaning.words == key.meaning.words && is_telling(key) {
        Tie::SameName
    } else if is_own && (meaning.is_hierarchy() || column.is_list && meaning.is_one_of(&["references", "citations"])) {
        Tie::Hierarchy
    } else if meaning.has_key_word() && (is_part || is_kind()) {
        Tie::Partial
    } else if is_in_stem && (meaning.is_generic() || meaning.is_role())
        || place != Place::Unknown && !is_own && table.source.path == nodes.table.source.path
    {
        Tie::File
    } else if nodes.are_people() && meaning.is_role() || is_user(&meaning.subject) && is_user(&label) {
        Tie::Role
    } else {
        Tie::None
    }
}

/// The tie to a unique column that is not the key. `None` rules it out: most such columns are unique by chance.
fn tie_to_other(table: &Table, column: &Column, place: Place, nodes: &Nodes, other: &Column) -> Option<Tie> {
    let (own, theirs) = (&column.meaning, &other.meaning);
    let is_own = std::ptr::eq(table, nodes.table);
    if other.is_position {
        return (!is_own).then_some(Tie::File);
    }
    let before_theirs = own.words.strip_suffix(theirs.words.as_slice()).filter(|_| !theirs.words.is_empty());
    let names_both = before_theirs.is_some_and(|words| ends_with(&nouns(&words.join("_")), &nodes.label).is_some());
    let is_named_for_nodes = ends_with(&theirs.nouns, &nodes.label).is_some();
    let tie = tie(table, column, place, nodes);
    if names_both || is_named_for_nodes && own.words == theirs.words {
        Some(Tie::Label(nodes.label.len()))
    } else if other.values.range().is_none() {
        let is_named = tie > Tie::File && tie != Tie::Declared;
        (other.is_text() && (place != Place::Unknown && !is_own || is_named)).then_some(tie)
    } else {
        let is_index = place != Place::Unknown && theirs.words.last().is_some_and(|last| last == "index");
        (is_index || tie == Tie::Hierarchy && is_named_for_nodes).then_some(tie)
    }
}

/// Tables with no key in common, if between them they have more than `found` of the column's values.
fn across_tables<'a>(
    table: &Table,
    column: &'a Column,
    place: Place,
    all: &'a [Nodes<'a>],
    found: usize,
) -> Option<Reference<'a>> {
    let is_end = place != Place::Unknown && column.meaning.is_generic();
    if !is_end && !(column.values.range().is_none() && (place != Place::Unknown || column.meaning.has_id_word())) {
        return None;
    }
    let keyed = all
        .iter()
        .filter(|nodes| !is_in_other_space(column, nodes))
        .filter_map(|nodes| Some((nodes, nodes.single_key()?)));
    let usable = keyed.filter(|(nodes, key)| {
        !std::ptr::eq(*key, column) && !key.is_position && are_comparable(table, column, nodes.table, key)
    });
    let shares = usable.map(|(nodes, key)| (column.values.shared_with(&key.values), nodes, key));
    let (mut chosen, mut total) = (Vec::<&Nodes>::new(), 0);
    for (shared, nodes, key) in shares.filter(|(shared, ..)| *shared > 0).sorted_by_key(|(shared, ..)| Reverse(*shared))
    {
        if chosen.iter().all(|earlier| !earlier.key[0].overlaps(key)) {
            chosen.push(nodes);
            total += shared;
        }
    }
    let distinct = column.values.distinct();
    let is_better = chosen.len() > 1 && total > found && 100 * total >= NAMED_PERCENT * distinct;
    let mut reference = is_better.then(|| Reference::new(vec![column], chosen, Tie::None))?;
    reference.note_share(total, distinct);
    Some(reference)
}

/// `source_type` beside `source`, or `owner_type` beside `owner_id`, with the names of tables.
fn by_table_column<'a>(table: &'a Table, column: &'a Column, all: &'a [Nodes<'a>]) -> Option<Reference<'a>> {
    let table_column = table_column_of(table, column)?;
    let named = |kind: &String| all.iter().find(|nodes| nodes.key.len() == 1 && nouns(kind) == nouns(&nodes.label));
    let kinds = table_column.kinds.as_ref()?;
    let nodes = kinds.iter().filter_map(named).unique_by(|nodes| &nodes.name).collect_vec();
    let is_used = nodes.iter().any(|nodes| nodes.key[0].overlaps(column));
    let mut reference = is_used.then(|| Reference::new(vec![column], nodes, Tie::Declared))?;
    reference.table_column = Some(table_column);
    let unknown = kinds.iter().filter(|kind| named(kind).is_none()).map(|kind| format!("{kind:?}")).join(", ");
    if !unknown.is_empty() {
        reference.doubts.push(format!("no table is named {unknown}, as `{}` has it", table_column.name));
    }
    Some(reference)
}

pub fn table_column_of<'a>(table: &'a Table, column: &Column) -> Option<&'a Column> {
    let is_beside = |other: &&Column| match other.meaning.nouns.split_last() {
        Some((last, owner)) => {
            !owner.is_empty() && owner == column.meaning.nouns && (is_one_of(last, &KIND_WORDS) || last == "table")
        }
        None => false,
    };
    table.stored().filter(|other| other.kinds.is_some() && !other.is_list).find(is_beside)
}
