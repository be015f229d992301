//! Guesses the graph that the tables make.

mod loose;
mod nodes;
mod pair;
mod reference;
mod shape;

use std::collections::HashSet;

use itertools::Itertools;

use super::LeftOut;
use super::import::heading;
use super::names::{self, nouns, unused};
use super::read::{Column, Table};
pub use nodes::Nodes;
pub use reference::Reference;
use reference::{Place, Tie, resolve, resolve_composite, table_column_of};
use shape::Shape;

/// A table whose rows are relationships, with the columns of each end, and a doubt.
type Edges<'a> = (&'a Table, [Vec<&'a Column>; 2], Option<&'static str>);

/// What each table is.
pub struct Shapes<'a> {
    pub nodes: Vec<Nodes<'a>>,
    edges: Vec<Edges<'a>>,
}

pub enum End<'a> {
    Table(Reference<'a>),
    /// Nodes that no table lists, with their label.
    Implied(&'a Column, String),
}

pub enum Link<'a> {
    /// Each row of the table is a relationship.
    Rows { table: &'a Table, ends: [End<'a>; 2], key: Option<&'a Column>, doubt: Option<&'static str> },
    /// A column of a table of nodes refers to other nodes.
    Column { own: &'a Nodes<'a>, target: End<'a> },
}

impl<'a> Shapes<'a> {
    pub fn of(tables: &'a [Table], left_out: &mut LeftOut) -> Self {
        let candidates = shape::candidates(tables);
        let (mut nodes, mut edges) = (Vec::new(), Vec::new());
        for table in tables {
            match shape::of(table, tables, &candidates) {
                Some(Shape::Nodes(own)) => nodes.push(own),
                Some(Shape::Relationships(ends, doubt)) => edges.push((table, ends, doubt)),
                None => left_out
                    .file(&table.source.title(), "no columns of it make a key, or the two ends of a relationship"),
            }
        }
        // A `table_column` has to spell a table's name, as with `birds` for the label `Bird`.
        let table_columns =
            tables.iter().flat_map(|table| table.stored().filter_map(|column| table_column_of(table, column)));
        let spellings = table_columns.flat_map(|column| column.kinds.iter().flatten()).collect_vec();
        let mut taken = HashSet::new();
        for own in &mut nodes {
            let spelled = spellings
                .iter()
                .find(|name| nouns(name) == nouns(&own.label) && !name.eq_ignore_ascii_case(&own.label));
            own.name = unused(spelled.map_or(&own.label, |name| name), &mut taken);
        }
        Self { nodes, edges }
    }

    pub fn links(&'a self, tables: &'a [Table], left_out: &mut LeftOut) -> Vec<Link<'a>> {
        let mut links = Vec::new();
        for (table, columns, doubt) in &self.edges {
            let key = Nodes::of(table, tables).filter(|own| own.is_key_named).and_then(|own| own.single_key());
            let is_end = |key: &Column| columns.iter().flatten().any(|column| std::ptr::eq(*column, key));
            // A row with a list of ends is several relationships.
            let has_lists = columns.iter().flatten().any(|column| column.is_list || column.items.is_some());
            let key = key.filter(|key| key.is_unique && !is_end(key) && !has_lists);
            match self.ends(table, columns) {
                Some(ends) => links.push(Link::Rows { table, ends, key, doubt: *doubt }),
                None => left_out.file(&table.source.title(), "no table has keys for its ends of several columns"),
            }
        }
        let mut unresolved = Vec::new();
        for own in &self.nodes {
            let ends = pair::named(own.table).filter(|pair| pair.certainty > super::vocabulary::Certainty::Weak);
            for column in own.table.stored().filter(|column| !own.is_key_named || !own.is_key(column)) {
                let position = ends.and_then(|pair| pair.columns.iter().position(|end| std::ptr::eq(*end, column)));
                let place = position.map_or(Place::Unknown, |position| [Place::Source, Place::Target][position]);
                match resolve(own.table, column, place, &self.nodes).filter(|found| may_link(own.table, found)) {
                    Some(reference) => links.push(Link::Column { own, target: End::Table(reference) }),
                    None if column.may_refer() && column.meaning.is_id_of_something() && !own.is_key(column) => {
                        unresolved.push((own, column))
                    }
                    None => {}
                }
            }
            let composites = self.nodes.iter().filter(|other| other.key.len() > 1 && !std::ptr::eq(*other, own));
            let namesakes = composites.filter_map(|other| {
                let namesake =
                    |key: &&Column| own.table.stored().find(|column| column.meaning.words == key.meaning.words);
                let columns: Vec<_> = other.key.iter().map(namesake).collect::<Option<_>>()?;
                // Two tables that are keyed alike are not each other's owners.
                let is_own_key = columns.iter().map(|column| &column.name).eq(own.key.iter().map(|key| &key.name));
                resolve_composite(own.table, columns, other).filter(|_| !is_own_key)
            });
            links.extend(namesakes.map(|reference| Link::Column { own, target: End::Table(reference) }));
        }
        // An id that no table lists is a node if it owns rows, or if other rows lead to it too.
        let owners = unresolved.iter().filter(|(own, column)| std::ptr::eq(own.key[0], *column));
        let owners = owners.map(|(_, column)| implied_label(column, "Node"));
        let implied: HashSet<_> =
            links.iter().flat_map(Link::implied).map(|(_, label)| label.to_owned()).chain(owners).collect();
        for (own, column) in unresolved {
            let label = implied_label(column, "Node");
            if implied.contains(&label) && !column.meaning.is_generic() {
                links.push(Link::Column { own, target: End::Implied(column, label) });
            }
        }
        loose::name_likely_keys(self, &links, left_out);
        links
    }

    fn ends(&'a self, table: &'a Table, columns: &[Vec<&'a Column>; 2]) -> Option<[End<'a>; 2]> {
        if columns.iter().any(|columns| columns.len() > 1) {
            let end = |columns: &Vec<&'a Column>| {
                let space = heading(&columns[0].name)?.space;
                let mut fitting = self.nodes.iter().filter(|nodes| nodes.space() == space);
                fitting.find_map(|nodes| resolve_composite(table, columns.clone(), nodes)).map(End::Table)
            };
            return Some([end(&columns[0])?, end(&columns[1])?]);
        }
        let [source, target] = [columns[0][0], columns[1][0]];
        let mut found = [(source, Place::Source), (target, Place::Target)]
            .map(|(column, place)| resolve(table, column, place, &self.nodes));
        align_positions(&mut found);
        let is_triples = table.stored().any(|column| column.meaning.is_one_of(&["predicate", "relation", "p"]));
        let default = if is_triples { "Entity" } else { "Node" };
        let mut labels = [source, target].map(|column| implied_label(column, default));
        // Ends that name no kind of thing, or share their texts, are of one kind.
        let [source_is_vague, target_is_vague] =
            [source, target].map(|column| column.meaning.is_generic() || column.meaning.is_role());
        if found.iter().all(Option::is_none) && labels[0] != labels[1] {
            let are_people = source.meaning.is_person() && target.meaning.is_person();
            if source_is_vague && target_is_vague {
                labels = [default.to_owned(), default.to_owned()];
            } else if source_is_vague && are_people {
                labels[0] = labels[1].clone();
            } else if target_is_vague && are_people || source.values.range().is_none() && source.overlaps(target) {
                labels[1] = labels[0].clone();
            }
        }
        let ends = found.into_iter().zip([source, target]).zip(labels);
        ends.map(|((found, column), label)| found.map_or(End::Implied(column, label), End::Table)).collect_array()
    }
}

/// If one end of a link counts the nodes, so does the other, even where its numbers are ids too.
fn align_positions(ends: &mut [Option<Reference>; 2]) {
    let counted = ends.iter().flatten().find_map(|end| end.references.filter(|column| column.is_position));
    for end in ends.iter_mut().flatten() {
        if let Some(position) =
            counted.filter(|position| end.nodes[0].table.has(position) && !end.nodes[0].is_key(position))
        {
            end.references = Some(position);
        }
    }
}

/// Two unique columns of one name refer to each other. Only the one whose values are all in the other counts.
fn may_link(table: &Table, reference: &Reference) -> bool {
    let (column, nodes) = (reference.columns[0], reference.nodes[0]);
    let (own, theirs) = (&column.values, &nodes.key[0].values);
    let is_mutual = column.is_unique && reference.tie == Tie::SameName && !nodes.is_key_named;
    let is_smaller = (own.distinct(), &nodes.table.source.path) < (theirs.distinct(), &table.source.path);
    !is_mutual || is_smaller && own.percent_in(theirs) == 100
}

fn implied_label(column: &Column, default: &str) -> String {
    let space = heading(&column.name).and_then(|heading| heading.space);
    let subject = column.meaning.subject.iter().filter(|noun| *noun != "name").join("_");
    space.map_or_else(
        || if column.meaning.is_generic() { default.to_owned() } else { names::label(&subject) },
        str::to_owned,
    )
}

impl<'a> Link<'a> {
    pub fn table(&self) -> &'a Table {
        match self {
            Self::Rows { table, .. } => table,
            Self::Column { own, .. } => own.table,
        }
    }

    pub fn ends(&self) -> &[End<'a>] {
        match self {
            Self::Rows { ends, .. } => ends,
            Self::Column { target, .. } => std::slice::from_ref(target),
        }
    }

    pub fn implied(&self) -> impl Iterator<Item = (&'a Column, &str)> {
        self.ends().iter().filter_map(|end| match end {
            End::Implied(column, label) => Some((*column, label.as_str())),
            End::Table(_) => None,
        })
    }
}

impl<'a> End<'a> {
    pub fn columns(&self) -> &[&'a Column] {
        match self {
            Self::Table(reference) => &reference.columns,
            Self::Implied(column, _) => std::slice::from_ref(column),
        }
    }

    /// For a pattern and a relationship's type.
    pub fn label(&self) -> String {
        match self {
            Self::Table(reference) => reference.nodes.iter().map(|nodes| &nodes.label).unique().join("|"),
            Self::Implied(_, label) => label.clone(),
        }
    }
}
