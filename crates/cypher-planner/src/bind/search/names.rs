//! Finds the index that a query names.

use datafusion_cypher_parser::ast;
use datafusion_cypher_udfs::{CypherError, ErrorKind, Value};
use itertools::Itertools;

use crate::SearchKind;
use crate::bind::binder::Binder;
use crate::bind::{Result, errors};
use crate::schema::{GraphSchema, Origin, Searchable};

/// The most indexes that a message lists.
const SHOWN: usize = 20;

impl Binder<'_> {
    /// An index goes by its name, or else by its column or property. The table's name or a label may come first.
    pub(super) fn search_index(&mut self, name: &ast::Expr, kind: SearchKind) -> Result<Searchable> {
        let name = self.expr(name)?;
        let Some(Value::String(name)) = self.known_value(&name) else {
            return Err(errors::syntax("NonConstantExpression", "An index's name must be a string or a parameter"));
        };
        let schema = self.catalog.schema;
        let all = schema.searchables().into_iter().filter(|index| index.kind == kind).collect_vec();
        let ranked = all.iter().filter_map(|index| Some((closeness(&name, index, schema)?, index)));
        let found = ranked.min_set_by_key(|(rank, _)| *rank).into_iter().map(|(_, index)| index).collect_vec();
        if let [index] = found.as_slice() {
            return Ok(Searchable::clone(index));
        }
        let (what, holds) = match kind {
            SearchKind::Vector => ("vector index", "no property of nodes holds lists of numbers"),
            _ if schema.searches.text_indexer.is_some() => ("full-text index", "no property of nodes holds text"),
            _ => ("full-text index", "no node table has one"),
        };
        let known = if found.is_empty() { all.iter().collect() } else { found.clone() };
        let more = if known.len() > SHOWN { " and more, which SHOW INDEXES lists" } else { "" };
        let known = known.iter().take(SHOWN).map(|index| format!("'{}'", index.full_name(schema))).join(", ");
        let message = match (found.len(), all.len()) {
            (0, 0) => format!("There is no {what} `{name}`, nor any other: {holds}"),
            (0, _) => format!("There is no {what} `{name}`. The graph has {known}{more}"),
            _ => format!("`{name}` names more than one {what}; write one of {known}{more}"),
        };
        Err(CypherError::new(ErrorKind::ProcedureError, "IndexNotFound", message))
    }
}

/// `None` if `name` does not mean the index. Of those that it could mean, it means the one with the least value.
fn closeness(name: &str, index: &Searchable, schema: &GraphSchema) -> Option<(u8, Origin)> {
    let tables = index.tables.iter().map(|table| &schema.nodes[*table as usize]).collect_vec();
    let is_after = |prefix: &String, own: &str| {
        name.strip_prefix(prefix.as_str()).and_then(|rest| rest.strip_prefix('.')) == Some(own)
    };
    let is_called = |own: &str| name == own || tables.iter().any(|nodes| is_after(&nodes.table.name, own));
    let has_label = |own: &str| tables.iter().flat_map(|nodes| &nodes.labels).any(|label| is_after(label, own));

    let own = index.own(schema).filter(|_| index.origin == Origin::Table);
    let column = match (own, index.properties.as_slice()) {
        (Some(own), _) => Some(own.column()),
        (None, [only]) => Some(tables[0].table.properties[only].field.name().as_str()),
        _ => None,
    };
    let plain = column.map(|column| column.replace('`', ""));
    let properties = column.into_iter().flat_map(|column| tables[0].properties_of(column)).map(String::as_str);
    let aliases = properties.chain(column).chain(plain.as_deref()).collect_vec();
    let own_name = own.map_or(index.name.as_str(), |own| own.name());
    let rank = match () {
        () if index.origin != Origin::Property && is_called(own_name) => 0,
        // An index over several tables is more than `Table.property` asks for.
        () if tables.len() == 1 && aliases.iter().any(|alias| is_called(alias)) => 1,
        () if tables.len() == 1 && aliases.iter().any(|alias| has_label(alias)) => 2,
        () => return None,
    };
    Some((rank, index.origin))
}
