//! The procedures that search a table's own indexes.
//!
//! ```text
//! CALL db.index.vector.queryNodes('i', 5, $v)
//!   =>  Search hits = i($v, 5); Unwind hits AS hit; Match (node); Filter node.<key> = hit.key; Define score = hit.score
//! ```

use datafusion_cypher_parser::ast::{self, ProcedureCall};
use datafusion_cypher_udfs::{CypherError, ErrorKind, Function, Type, Value};
use itertools::Itertools;

use super::Result;
use super::binder::Binder;
use super::errors::{self, At};
use super::expr::{ElementKind, item_type};
use crate::SearchKind;
use crate::plan::{Access, Expr, IndexSearch, Pattern, PatternNode, Step, Var};

pub(super) const SEARCHES: [(&str, SearchKind); 2] =
    [("db.index.vector.queryNodes", SearchKind::Vector), ("db.index.fulltext.queryNodes", SearchKind::Text)];

impl Binder<'_> {
    pub fn search_rows(
        &mut self,
        call: &ProcedureCall,
        kind: SearchKind,
        steps: &mut Vec<Step>,
    ) -> Result<Vec<(String, Var)>> {
        let (name, limit, query, options) = match (kind, call.arguments.as_deref().unwrap_or_default()) {
            (SearchKind::Vector, [name, limit, vector, options @ ..]) if options.len() < 2 => {
                (name, Some(limit), vector, options.first())
            }
            (SearchKind::Text, [name, text, options @ ..]) if options.len() < 2 => (name, None, text, options.first()),
            _ => {
                let needs = if kind == SearchKind::Vector { ", a number of nodes, a vector" } else { ", a text" };
                let message =
                    format!("{}() takes an index's name{needs} and, if wanted, a map of options", call.name.node);
                return Err(errors::syntax("InvalidNumberOfArguments", message)).at(&call.name.span);
            }
        };
        let (table, index) = self.search_index(name, kind).at(&name.span)?;
        let (node_type, key) = (self.catalog.node_type([table]), self.key_property(table).at(&name.span)?);
        let query_type = if kind == SearchKind::Vector { Type::list(Type::Any) } else { Type::String };
        let query = self.expr(query).and_then(|query| self.argument(query, &query_type)).at(&query.span)?;
        let mut search = IndexSearch { table, index, query, options: Vec::new() };
        if let Some(limit) = limit {
            let value = self.expr(limit).and_then(|limit| self.argument(limit, &Type::Integer)).at(&limit.span)?;
            search.options.push(("limit", value));
        }
        if let Some(options) = options {
            search.options.extend(self.search_options(options, kind, &node_type, &key).at(&options.span)?);
        }

        let key_type = self.catalog.schema.nodes[table as usize].key.ty.clone();
        let hit_type = Type::map([("key".to_owned(), key_type), ("score".to_owned(), Type::Float)]);
        let (hits, hit) = (self.declare("hits", Type::list(hit_type.clone())), self.declare("hit", hit_type));
        steps.extend([Step::Search(hits, Box::new(search)), Step::Unwind(hit, self.var(hits))]);
        let node = self.declare("node", node_type);
        let [found, score] = ["key", "score"].map(|name| self.call(Function::Field(name.into()), vec![self.var(hit)]));
        let is_found = self.call(Function::Equal, vec![self.access(key, &self.var(node)), found?])?;
        let nodes = vec![PatternNode { var: node, tables: vec![table] }];
        steps.extend([Step::Match(Pattern { nodes, hops: Vec::new() }), Step::Filter(is_found)]);
        Ok(vec![("node".to_owned(), node), ("score".to_owned(), self.define("score", score?, steps))])
    }

    /// The node table, and the index's place in it. It goes by its name, column or property, with or without the table's name.
    fn search_index(&mut self, name: &ast::Expr, kind: SearchKind) -> Result<(u32, usize)> {
        let name = self.expr(name)?;
        let Some(Value::String(name)) = self.known_value(&name) else {
            return Err(errors::syntax("NonConstantExpression", "An index's name must be a string or a parameter"));
        };
        let tables = (0..).zip(&self.catalog.schema.nodes);
        let all = tables.flat_map(|(number, nodes)| {
            let indexes = nodes.search_indexes.iter().enumerate().filter(|(_, index)| index.kind() == kind);
            indexes.map(move |(position, index)| ((number, position), &nodes.table.name, index))
        });
        let all = all.collect_vec();
        let is_called = |table: &str, own: &str| *name == *own || *name == format!("{table}.{own}");
        let mut found = all.iter().filter(|(_, table, index)| is_called(table, index.name())).collect_vec();
        if found.is_empty() {
            found.extend(all.iter().filter(|((number, _), table, index)| {
                // A column whose name is no plain word comes in backticks.
                let column = index.column().replace('`', "");
                let properties = &self.catalog.schema.nodes[*number as usize].table.properties;
                let of_column = properties.iter().filter(|(_, stored)| *stored.field.name() == column);
                of_column
                    .map(|(name, _)| name.as_str())
                    .chain([index.column(), &column])
                    .any(|own| is_called(table, own))
            }));
        }
        if let [(place, ..)] = found.as_slice() {
            return Ok(*place);
        }
        let what = if kind == SearchKind::Vector { "vector index" } else { "full-text index" };
        let known = if found.is_empty() { all.iter().collect() } else { found.clone() };
        let known = known.iter().map(|(_, table, index)| format!("'{table}.{}'", index.name())).join(", ");
        let message = match (found.len(), all.len()) {
            (0, 0) => format!("There is no {what} `{name}`, nor any other; build one on a Lance dataset of nodes"),
            (0, _) => format!("There is no {what} `{name}`. The graph has {known}"),
            _ => format!("`{name}` names more than one {what}; write one of {known}"),
        };
        Err(CypherError::new(ErrorKind::ProcedureError, "IndexNotFound", message))
    }

    fn key_property(&self, table: u32) -> Result<Access> {
        let nodes = &self.catalog.schema.nodes[table as usize];
        let (table, key) = (&nodes.table.name, nodes.key.field.name());
        let property = nodes.table.properties.iter().find(|(_, column)| column.field.name() == key);
        property.map(|(name, _)| Access::Property(name.clone())).ok_or_else(|| {
            let message = format!("To search `{table}`, list its key `{key}` among its properties");
            CypherError::new(ErrorKind::ProcedureError, "KeyIsNoProperty", message)
        })
    }

    fn search_options(
        &mut self,
        options: &ast::Expr,
        kind: SearchKind,
        node_type: &Type,
        key: &Access,
    ) -> Result<Vec<(&'static str, Expr)>> {
        let known = if kind == SearchKind::Vector { ["among", "probes", "refine"] } else { ["among", "limit", "skip"] };
        let options = self.expr(options)?;
        let Type::Map(entries) = &options.ty else {
            let is_empty = matches!(self.known_value(&options), Some(Value::Map(entries)) if entries.is_empty());
            return if is_empty { Ok(Vec::new()) } else { Err(errors::wrong_type("a map of options", &options.ty)) };
        };
        let mut bound = Vec::new();
        for (name, _) in entries.iter() {
            let Some(option) = known.into_iter().find(|known| known == name) else {
                let message = format!("There is no option `{name}`. The options are {}", known.join(", "));
                return Err(errors::syntax("InvalidArgumentValue", message));
            };
            let value = self.call(Function::Field(name.clone()), vec![options.clone()])?;
            bound.push(match option {
                "among" => (option, self.keys_of(value, node_type, key)?),
                _ => (option, self.argument(value, &Type::Integer)?),
            });
        }
        Ok(bound)
    }

    /// The keys of a list of nodes, with nulls for those of other tables.
    fn keys_of(&mut self, nodes: Expr, node_type: &Type, key: &Access) -> Result<Expr> {
        let nodes = self.as_list(nodes)?;
        if !matches!(item_type(&nodes), Type::Node(_) | Type::Any | Type::Null) {
            return Err(errors::wrong_type("a list of nodes for `among`", &nodes.ty));
        }
        self.map_items(nodes, |binder, node| {
            let node = binder.as_element(node, ElementKind::Node)?;
            let node = binder.call(Function::Narrow(node_type.clone()), vec![node])?;
            Ok(binder.access(key.clone(), &node))
        })
    }

    /// The items of a list are checked when the query runs.
    fn argument(&mut self, value: Expr, wanted: &Type) -> Result<Expr> {
        match (&value.ty, wanted) {
            (_, Type::List(_)) => self.as_list(value),
            (ty, _) if ty == wanted || matches!(ty, Type::Any | Type::Null) => self.cast(value, wanted),
            (ty, _) => Err(errors::wrong_type(wanted, ty)),
        }
    }
}
