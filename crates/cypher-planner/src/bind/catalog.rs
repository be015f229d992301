//! The binder's questions to the graph's schema.

use std::collections::{BTreeMap, BTreeSet};

use datafusion_cypher_parser::ast::LabelExpr;
use datafusion_cypher_udfs::{IdKind, Tables, Type};
use itertools::Itertools;

use crate::plan::Route;
use crate::schema::{EdgeSet, GraphSchema, TableSchema};

#[derive(Clone, Copy)]
pub(super) struct Catalog<'a> {
    pub schema: &'a GraphSchema,
    pub ids: IdKind,
}

/// Which of a table's rows satisfy a label expression.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Coverage {
    None,
    Some,
    All,
}

impl<'a> Catalog<'a> {
    pub fn tables(self, numbers: impl IntoIterator<Item = u32>) -> Tables {
        Tables::new(self.ids, numbers)
    }

    pub fn node_type(self, tables: impl IntoIterator<Item = u32>) -> Type {
        Type::Node(self.tables(tables))
    }

    /// The type of the relationships on these routes.
    pub fn relationship_type(self, routes: &[Route]) -> Type {
        Type::Relationship(self.tables(routes.iter().map(|route| self.edge_set(*route).table)))
    }

    pub fn node_tables(self) -> impl Iterator<Item = u32> {
        0..self.schema.nodes.len() as u32
    }

    pub fn edge_set(self, route: Route) -> &'a EdgeSet {
        &self.schema.edge_sets[route.edge_set as usize]
    }

    /// The node tables at the source and the target of a relationship table.
    pub fn endpoints(self, table: u32) -> (u32, u32) {
        let table = &self.schema.relationships[table as usize];
        (table.source.node_table, table.target.node_table)
    }

    /// The node tables that a route leaves and reaches.
    pub fn ends(self, route: Route) -> (u32, u32) {
        let (source, target) = self.endpoints(self.edge_set(route).table);
        if route.forward { (source, target) } else { (target, source) }
    }

    /// The tables of a node or relationship type.
    pub fn tables_of(self, element: &Type) -> Vec<&'a TableSchema> {
        let schema = self.schema;
        match element {
            Type::Node(tables) => tables.numbers().iter().map(|&n| &schema.nodes[n as usize].table).collect(),
            Type::Relationship(tables) => {
                tables.numbers().iter().map(|&n| &schema.relationships[n as usize].table).collect()
            }
            _ => Vec::new(),
        }
    }

    /// `None` if none of the element's tables has the property.
    pub fn property_type(self, element: &Type, name: &str) -> Option<Type> {
        let columns = self.tables_of(element).into_iter().filter_map(|table| table.properties.get(name));
        columns.map(|column| column.ty.clone()).reduce(|a, b| a.unify(&b))
    }

    pub fn properties(self, element: &Type) -> BTreeMap<&'a str, Type> {
        let mut properties = BTreeMap::new();
        for (name, column) in self.tables_of(element).into_iter().flat_map(|table| &table.properties) {
            let ty = properties.entry(name.as_str()).or_insert(Type::Null);
            *ty = ty.unify(&column.ty);
        }
        properties
    }

    pub fn labels(self) -> impl Iterator<Item = &'a str> {
        let nodes = self.schema.nodes.iter();
        nodes.flat_map(|table| table.labels.iter().chain(table.column_labels.keys())).map(String::as_str)
    }

    pub fn relationship_types(self) -> impl Iterator<Item = &'a str> {
        self.schema.edge_sets.iter().map(|edge_set| edge_set.relationship_type.as_str())
    }

    pub fn property_keys(self) -> impl Iterator<Item = &'a str> {
        let nodes = self.schema.nodes.iter().map(|nodes| &nodes.table);
        let tables = nodes.chain(self.schema.relationships.iter().map(|relationships| &relationships.table));
        tables.flat_map(|table| table.properties.keys()).map(String::as_str)
    }

    pub fn rows_with_labels(self, table: u32, labels: &LabelExpr) -> Coverage {
        let table = &self.schema.nodes[table as usize];
        rows_matching(labels, &|label| match label {
            Some(label) if table.labels.iter().any(|fixed| fixed == label) => Coverage::All,
            Some(label) if table.column_labels.contains_key(label) => Coverage::Some,
            None if !table.labels.is_empty() => Coverage::All,
            None if !table.column_labels.is_empty() => Coverage::Some,
            _ => Coverage::None,
        })
    }

    pub fn has_type(self, route: Route, types: &LabelExpr) -> bool {
        let own = self.edge_set(route).relationship_type.as_str();
        let rows =
            |name: Option<&str>| if name.is_none_or(|name| name == own) { Coverage::All } else { Coverage::None };
        rows_matching(types, &rows) == Coverage::All
    }

    /// Node tables by name, for messages.
    pub fn describe_nodes(self, tables: &BTreeSet<u32>) -> String {
        describe(&self.tables_of(&self.node_type(tables.iter().copied())))
    }
}

/// A few tables by name, for messages.
pub(super) fn describe(tables: &[&TableSchema]) -> String {
    const SHOWN: usize = 4;
    let names = tables.iter().take(SHOWN).map(|table| format!("`{}`", table.name)).join(" or ");
    match tables.len().saturating_sub(SHOWN) {
        0 => names,
        more => format!("{names} or {more} more"),
    }
}

/// `leaf` answers for one label, or with `None` for any label at all.
#[recursive::recursive]
fn rows_matching(labels: &LabelExpr, leaf: &dyn Fn(Option<&str>) -> Coverage) -> Coverage {
    match labels {
        LabelExpr::Name(name) => leaf(Some(name)),
        LabelExpr::Wildcard => leaf(None),
        LabelExpr::Not(inner) => match rows_matching(inner, leaf) {
            Coverage::None => Coverage::All,
            Coverage::Some => Coverage::Some,
            Coverage::All => Coverage::None,
        },
        LabelExpr::And(all) => all.iter().map(|labels| rows_matching(labels, leaf)).min().unwrap_or(Coverage::All),
        LabelExpr::Or(any) => any.iter().map(|labels| rows_matching(labels, leaf)).max().unwrap_or(Coverage::None),
    }
}
