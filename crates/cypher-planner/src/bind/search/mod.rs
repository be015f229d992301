//! The procedures that find nodes by a vector or by words.
//!
//! ```text
//! CALL db.index.fulltext.queryNodes('i', $t)
//!   =>  Search hits = i($t); Unwind hits AS hit; Match (node); Filter node.<key> = hit.key; Define score = hit.score
//! ```

mod exact;
mod names;

use datafusion_cypher_parser::ast::{self, ProcedureCall};
use datafusion_cypher_udfs::{CypherError, ErrorKind, Function, Type, Value};

use super::Result;
use super::binder::Binder;
use super::errors::{self, At};
use super::expr::{ElementKind, item_type};
use crate::SearchKind;
use crate::plan::{Access, Expr, ExprKind, IndexSearch, Pattern, PatternNode, Step, Var};
use crate::schema::{SearchMethod, Searchable};

pub(super) const SEARCHES: [(&str, SearchKind); 2] =
    [("db.index.vector.queryNodes", SearchKind::Vector), ("db.index.fulltext.queryNodes", SearchKind::Text)];

const VECTOR_OPTIONS: &[&str] = &["among", "probes", "refine"];
const TEXT_OPTIONS: &[&str] = &["among", "limit", "skip", "operators"];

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
        let index = self.search_index(name, kind).at(&name.span)?;
        let query_type = if kind == SearchKind::Vector { Type::list(Type::Any) } else { Type::String };
        let query = self.expr(query).and_then(|query| self.argument(query, &query_type)).at(&query.span)?;
        let mut search = IndexSearch { index, query, options: Vec::new() };
        if let Some(limit) = limit {
            let value = self.expr(limit).and_then(|limit| self.argument(limit, &Type::Integer)).at(&limit.span)?;
            search.options.push(("limit", value));
        }
        if let Some(options) = options {
            self.search_options(options, &mut search).at(&options.span)?;
        }
        let [node, score] = match search.index.method {
            SearchMethod::Cosine | SearchMethod::Euclidean => self.nearest_nodes(search, steps)?,
            _ => self.index_hits(search, steps).at(&name.span)?,
        };
        Ok(vec![("node".to_owned(), node), ("score".to_owned(), score)])
    }

    /// The node and the score.
    fn index_hits(&mut self, mut search: IndexSearch, steps: &mut Vec<Step>) -> Result<[Var; 2]> {
        let (tables, key) = (search.index.tables.clone(), self.hit_key(&search.index)?);
        let node_type = self.catalog.node_type(tables.iter().copied());
        for (_, nodes) in search.options.iter_mut().filter(|(name, _)| *name == "among") {
            *nodes = self.map_items(nodes.take(), |binder, node| Ok(binder.access(key.clone(), &node)))?;
        }
        let key_type = match key {
            Access::ElementId => Type::String,
            _ => self.catalog.schema.nodes[tables[0] as usize].key.ty.clone(),
        };
        let hit_type = Type::map([("key".to_owned(), key_type), ("score".to_owned(), Type::Float)]);
        let (hits, hit) = (self.declare("hits", Type::list(hit_type.clone())), self.declare("hit", hit_type));
        steps.extend([Step::Search(hits, Box::new(search)), Step::Unwind(hit, self.var(hits))]);
        let node = self.declare("node", node_type);
        let [found, score] = ["key", "score"].map(|name| self.call(Function::Field(name.into()), vec![self.var(hit)]));
        let is_found = self.call(Function::Equal, vec![self.access(key, &self.var(node)), found?])?;
        let nodes = vec![PatternNode { var: node, tables }];
        steps.extend([Step::Match(Pattern { nodes, hops: Vec::new() }), Step::Filter(is_found)]);
        Ok([node, self.define("score", score?, steps)])
    }

    /// What the index knows a node by.
    fn hit_key(&self, index: &Searchable) -> Result<Access> {
        if index.own(self.catalog.schema).is_none() {
            return Ok(Access::ElementId);
        }
        let nodes = &self.catalog.schema.nodes[index.tables[0] as usize];
        let (table, key) = (&nodes.table.name, nodes.key.field.name());
        let property = nodes.table.properties.iter().find(|(_, column)| column.field.name() == key);
        property.map(|(name, _)| Access::Property(name.clone())).ok_or_else(|| {
            let message = format!("To search `{table}`, list its key `{key}` among its properties");
            CypherError::new(ErrorKind::ProcedureError, "KeyIsNoProperty", message)
        })
    }

    fn search_options(&mut self, options: &ast::Expr, search: &mut IndexSearch) -> Result<()> {
        let known = if search.index.kind == SearchKind::Vector { VECTOR_OPTIONS } else { TEXT_OPTIONS };
        let options = self.expr(options)?;
        let Type::Map(entries) = &options.ty else {
            let is_empty = matches!(self.known_value(&options), Some(Value::Map(entries)) if entries.is_empty());
            return if is_empty { Ok(()) } else { Err(errors::wrong_type("a map of options", &options.ty)) };
        };
        for (name, _) in entries.iter() {
            let Some(&option) = known.iter().find(|known| *known == name) else {
                let message = format!("There is no option `{name}`. The options are {}", known.join(", "));
                return Err(errors::syntax("InvalidArgumentValue", message));
            };
            // An entry that is written out stays a constant, whatever the other entries are.
            let written = match &options.kind {
                ExprKind::Call(Function::Map(keys), values) => keys.iter().zip(values).rfind(|(key, _)| *key == name),
                _ => None,
            };
            let value = match written {
                Some((_, value)) => value.clone(),
                None => self.call(Function::Field(name.clone()), vec![options.clone()])?,
            };
            match option {
                "operators" => self.choose_syntax(&value, &mut search.index)?,
                "among" => search.options.push((option, self.nodes_of(value, &search.index)?)),
                _ => search.options.push((option, self.argument(value, &Type::Integer)?)),
            }
        }
        Ok(())
    }

    /// A table's own index knows only words, so a query with operators goes to ours.
    fn choose_syntax(&mut self, operators: &Expr, index: &mut Searchable) -> Result<()> {
        let operators = match self.evaluate("`operators`", operators)? {
            Value::Boolean(operators) => operators,
            other => return Err(errors::wrong_type("true or false for `operators`", other)),
        };
        let schema = self.catalog.schema;
        if index.own(schema).is_some() {
            if !operators {
                return Ok(());
            }
            let is_same = |text: &Searchable| {
                (text.kind, &text.tables, &text.properties) == (index.kind, &index.tables, &index.properties)
            };
            if !schema.searchable_properties().any(|text| is_same(&text)) {
                return Err(errors::unsupported("`operators` on a column that is no string property"));
            }
        }
        index.method = SearchMethod::Bm25 { operators };
        Ok(())
    }

    /// A list of nodes, with nulls for those of tables that the index does not cover.
    fn nodes_of(&mut self, nodes: Expr, index: &Searchable) -> Result<Expr> {
        let nodes = self.as_list(nodes)?;
        if !matches!(item_type(&nodes), Type::Node(_) | Type::Any | Type::Null) {
            return Err(errors::wrong_type("a list of nodes for `among`", &nodes.ty));
        }
        let node_type = self.catalog.node_type(index.tables.iter().copied());
        self.map_items(nodes, |binder, node| {
            let node = binder.as_element(node, ElementKind::Node)?;
            binder.call(Function::Narrow(node_type), vec![node])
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
