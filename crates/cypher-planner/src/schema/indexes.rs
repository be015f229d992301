//! Everything that the search procedures can search: the tables' own indexes, those that the user has named, and each
//! other property that holds vectors or text.

use std::fmt::Debug;
use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use datafusion_cypher_udfs::{CypherError, ErrorKind, Type};
use itertools::Itertools;

use super::columns::hint;
use super::{GraphSchema, NodeSchema, SearchIndex, SearchKind};
use crate::Result;

/// A name for searching some properties of a node table. Tables that declare the same name are searched together.
#[derive(Debug, Clone)]
pub struct DeclaredIndex {
    /// The node table.
    pub table: String,
    /// The index's name.
    pub name: String,
    /// One that holds vectors, or any number that hold text.
    pub properties: Vec<String>,
    /// For vectors: `cosine` or `euclidean`.
    pub metric: Option<String>,
    /// For text: whether a query has operators, unless it says otherwise.
    pub operators: bool,
}

/// Makes the full-text indexes that tables do not bring along.
pub trait TextIndexer: Debug + Send + Sync {
    /// Gives the same index for the same tables and properties. Its keys are element ids.
    fn index(&self, corpus: Corpus) -> Arc<dyn SearchIndex>;
}

/// The texts of a full-text index.
#[derive(Debug)]
pub struct Corpus {
    /// The names of the node tables.
    pub tables: Vec<String>,
    /// The names of the properties.
    pub properties: Vec<String>,
    /// For each table: its nodes' element ids and then each property, all as `Utf8`.
    pub scans: Vec<LogicalPlan>,
}

#[derive(Debug, Default)]
pub(crate) struct Searches {
    pub declared: Vec<Searchable>,
    pub text_indexer: Option<Arc<dyn TextIndexer>>,
}

/// What queries call an index.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Searchable {
    /// No other of its kind has it.
    pub name: String,
    pub kind: SearchKind,
    pub origin: Origin,
    pub tables: Vec<u32>,
    /// None if a table's own index is on a column that is no property.
    pub properties: Vec<String>,
    pub method: SearchMethod,
}

/// Of several indexes that a name could mean, it means that of the first origin.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Origin {
    Declared,
    Table,
    Property,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum SearchMethod {
    /// By its place among the table's [`SearchIndex`]es.
    Own(usize),
    Cosine,
    Euclidean,
    Bm25 {
        operators: bool,
    },
}

impl GraphSchema {
    /// Adds named indexes, and a way to search text.
    #[doc(hidden)]
    pub fn with_search(mut self, declared: &[DeclaredIndex], text_indexer: Arc<dyn TextIndexer>) -> Result<Self> {
        let mut all: Vec<Searchable> = Vec::new();
        for declaration in declared {
            let invalid = |problem: String| {
                let message = format!("Node table `{}`, index `{}`: {problem}", declaration.table, declaration.name);
                CypherError::new(ErrorKind::DataError, "InvalidIndex", message)
            };
            let index = self.checked(declaration).map_err(invalid)?;
            match all.iter_mut().find(|earlier| earlier.name == index.name) {
                None => all.push(index),
                Some(earlier) if earlier.properties == index.properties && earlier.method == index.method => {
                    earlier.tables = earlier.tables.iter().chain(&index.tables).copied().sorted().dedup().collect();
                }
                Some(_) => return Err(invalid("another index of this name has other properties or options".into())),
            }
        }
        // A mere name for a column keeps the index that its table has.
        for index in &mut all {
            let has_metric = declared.iter().any(|own| own.name == index.name && own.metric.is_some());
            let is_plain = !has_metric && index.method != (SearchMethod::Bm25 { operators: true });
            let own = self.own_indexes().find(|own| own.covers(index)).filter(|_| is_plain);
            index.method = own.map_or(index.method, |own| own.method);
        }
        self.searches = Searches { declared: all, text_indexer: Some(text_indexer) };
        Ok(self)
    }

    fn checked(&self, declared: &DeclaredIndex) -> Result<Searchable, String> {
        let DeclaredIndex { table, name, properties, metric, operators } = declared;
        let table = self.node_number(table).ok_or("there is no such table")?;
        let known = &self.nodes[table].table.properties;
        let kind_of_property = |name: &String| {
            let Some(column) = known.get(name) else {
                let hint = hint(name, "Its properties", &known.keys().map(String::as_str).collect_vec());
                return Err(format!("there is no property `{name}`. {hint}"));
            };
            kind_of(&column.ty).ok_or_else(|| format!("`{name}` holds {}, not text or lists of numbers", column.ty))
        };
        let kinds: Vec<_> = properties.iter().map(kind_of_property).try_collect()?;
        let is_text = !kinds.is_empty() && kinds.iter().all(|kind| *kind == SearchKind::Text);
        let method = match (is_text, metric.as_deref()) {
            (true, None) if properties.iter().all_unique() => SearchMethod::Bm25 { operators: *operators },
            (true, None) => return Err("a property is listed twice".into()),
            (true, Some(_)) => return Err("`metric` is for vectors".into()),
            _ if kinds.len() != 1 => return Err("give one property of vectors, or any number of text".into()),
            _ if *operators => return Err("`operators` is for text".into()),
            (_, None | Some("cosine")) => SearchMethod::Cosine,
            (_, Some("euclidean")) => SearchMethod::Euclidean,
            (_, Some(other)) => return Err(format!("the metric must be `cosine` or `euclidean`, not `{other}`")),
        };
        let (name, tables, properties) = (name.clone(), vec![table as u32], properties.clone());
        Ok(Searchable { name, kind: kinds[0], origin: Origin::Declared, tables, properties, method })
    }

    /// In the order of their origins.
    pub(crate) fn searchables(&self) -> Vec<Searchable> {
        let mut all = self.searches.declared.clone();
        all.extend(self.own_indexes());
        let uses = all.iter().map(|index| index.name.clone()).counts();
        for index in all.iter_mut().filter(|index| index.origin == Origin::Table && uses[&index.name] > 1) {
            index.name = format!("{}.{}", self.nodes[index.tables[0] as usize].table.name, index.name);
        }
        let unindexed = self.searchable_properties().filter(|property| !all.iter().any(|index| index.covers(property)));
        let unindexed = unindexed.collect_vec();
        all.extend(unindexed);
        all
    }

    fn own_indexes(&self) -> impl Iterator<Item = Searchable> {
        (0..).zip(&self.nodes).flat_map(|(table, nodes)| {
            nodes.search_indexes.iter().enumerate().map(move |(position, index)| Searchable {
                name: index.name().to_owned(),
                kind: index.kind(),
                origin: Origin::Table,
                tables: vec![table],
                properties: nodes.properties_of(index.column()).take(1).cloned().collect(),
                method: SearchMethod::Own(position),
            })
        })
    }

    /// Each property of vectors or text by itself, whether or not another index covers it.
    pub(crate) fn searchable_properties(&self) -> impl Iterator<Item = Searchable> {
        let has_text = self.searches.text_indexer.is_some();
        (0..).zip(&self.nodes).flat_map(move |(table, nodes)| {
            nodes.table.properties.iter().filter_map(move |(property, column)| {
                let kind = kind_of(&column.ty).filter(|kind| has_text || *kind == SearchKind::Vector)?;
                let is_text = kind == SearchKind::Text;
                Some(Searchable {
                    name: format!("{}.{property}", nodes.table.name),
                    kind,
                    origin: Origin::Property,
                    tables: vec![table],
                    properties: vec![property.clone()],
                    method: if is_text { SearchMethod::Bm25 { operators: false } } else { SearchMethod::Cosine },
                })
            })
        })
    }
}

impl Searchable {
    fn covers(&self, other: &Self) -> bool {
        self.kind == other.kind && self.tables == other.tables && self.properties == other.properties
    }

    /// The table's own index, if that does the search.
    pub fn own<'a>(&self, schema: &'a GraphSchema) -> Option<&'a Arc<dyn SearchIndex>> {
        let SearchMethod::Own(position) = self.method else { return None };
        Some(&schema.nodes[self.tables[0] as usize].search_indexes[position])
    }

    /// Lists of integers can be searched, but are seldom vectors.
    pub fn is_listed(&self, schema: &GraphSchema) -> bool {
        let properties = &schema.nodes[self.tables[0] as usize].table.properties;
        self.origin != Origin::Property || properties[&self.properties[0]].ty != Type::list(Type::Integer)
    }

    /// Its name in plans and messages.
    pub fn full_name(&self, schema: &GraphSchema) -> String {
        match self.own(schema).filter(|_| self.origin == Origin::Table) {
            Some(own) => format!("{}.{}", schema.nodes[self.tables[0] as usize].table.name, own.name()),
            None => self.name.clone(),
        }
    }
}

impl NodeSchema {
    /// The properties that read a column. One whose name is no plain word may come in backticks.
    pub fn properties_of(&self, column: &str) -> impl Iterator<Item = &String> {
        let column = column.replace('`', "");
        self.table.properties.iter().filter(move |(_, stored)| *stored.field.name() == column).map(|(name, _)| name)
    }
}

fn kind_of(ty: &Type) -> Option<SearchKind> {
    match ty {
        Type::String => Some(SearchKind::Text),
        Type::List(item) if matches!(**item, Type::Float | Type::Integer) => Some(SearchKind::Vector),
        _ => None,
    }
}
