//! The options that choose a procedure's graph: `nodes`, `relationships`, `direction` and `weight`.

use datafusion_cypher_algorithms::Orientation;
use datafusion_cypher_parser::ast::{LabelExpr, Spanned};
use datafusion_cypher_udfs::{Type, Value};

use super::{Options, Wanted};
use crate::bind::binder::Binder;
use crate::bind::catalog::Coverage;
use crate::bind::expr::{ElementKind, item_type};
use crate::bind::{Result, errors};
use crate::plan::{Callee, Expr, GraphChoice, Route};

impl Binder<'_> {
    /// The graph, and the list of nodes that narrows it for each row.
    pub(super) fn choose_graph(
        &mut self,
        callee: &Callee,
        mut options: Options,
    ) -> Result<(GraphChoice, Option<Expr>)> {
        let catalog = self.catalog;
        let whole = |table| (table, Vec::new());
        let (nodes, among) = match options.remove("nodes") {
            None => (catalog.node_tables().map(whole).collect(), None),
            Some(labels) if labels.ty == Type::String || item_type(&labels) == Type::String => {
                (self.tables_with_labels(&labels)?, None)
            }
            Some(list) if !matches!(list.ty, Type::List(_) | Type::Any) => {
                return Err(errors::wrong_type("a label, a list of labels or a list of nodes for `nodes`", &list.ty));
            }
            Some(list) => {
                let list = self.call_argument("nodes", list, &Wanted::Nodes)?;
                let Type::Node(tables) = item_type(&list) else { return Err(errors::wrong_type("nodes", &list.ty)) };
                (tables.numbers().iter().copied().map(whole).collect(), Some(list))
            }
        };
        let types = options.get("relationships");
        let types =
            types.map(|types| self.names_option("relationships", types, ElementKind::Relationship)).transpose()?;
        let is_chosen = |route: &Route| {
            let (from, to) = catalog.ends(*route);
            [from, to].iter().all(|end| nodes.iter().any(|(table, _)| table == end))
                && types.as_ref().is_none_or(|types| types.contains(&catalog.edge_set(*route).relationship_type))
        };
        let routes = (0..catalog.schema.edge_sets.len() as u32).map(|edge_set| Route { edge_set, forward: true });
        let routes: Vec<Route> = routes.filter(is_chosen).collect();
        let is_cut_off = |name: &&String| {
            catalog.relationship_types().any(|known| known == *name)
                && routes.iter().all(|route| catalog.edge_set(*route).relationship_type != **name)
        };
        for name in types.iter().flatten().filter(is_cut_off) {
            self.warn(|_| format!("No relationship of the type `{name}` has both of its ends in `nodes`"));
        }

        let orientation = match self.text_option("direction", &options)?.map(|text| text.to_lowercase()).as_deref() {
            None | Some("out") => Orientation::Out,
            Some("in") => Orientation::In,
            Some("both") => Orientation::Both,
            Some(other) => return Err(invalid(format!("`direction` must be 'out', 'in' or 'both', not '{other}'"))),
        };
        let mut weight = self.text_option("weight", &options)?;
        if let Some(name) = &weight {
            routes.iter().try_for_each(|route| self.check_weight(name, *route))?;
        }
        if weight.is_some() && matches!(callee, Callee::Algorithm(algorithm) if !algorithm.uses_weights()) {
            self.warn(|_| format!("`weight` changes nothing for {}", callee.name()));
            weight = None;
        }
        Ok((GraphChoice { nodes, routes, orientation, weight }, among))
    }

    /// The tables that have any of these labels, each with the labels that its rows must be tested for.
    fn tables_with_labels(&mut self, labels: &Expr) -> Result<Vec<(u32, Vec<String>)>> {
        let (catalog, labels) = (self.catalog, self.names_option("nodes", labels, ElementKind::Node)?);
        let chosen = catalog.node_tables().filter_map(|table| {
            let coverage = |name: &String| catalog.rows_with_labels(table, &label(name));
            match labels.iter().map(coverage).max()? {
                Coverage::None => None,
                Coverage::Some => Some((table, labels.clone())),
                Coverage::All => Some((table, Vec::new())),
            }
        });
        Ok(chosen.collect())
    }

    fn check_weight(&self, name: &str, route: Route) -> Result<()> {
        let edge_set = self.catalog.edge_set(route);
        let (of_type, table) =
            (&edge_set.relationship_type, &self.catalog.schema.relationships[edge_set.table as usize]);
        match table.table.properties.get(name).map(|column| &column.ty) {
            Some(Type::Integer | Type::Float | Type::Null) => Ok(()),
            Some(other) => Err(errors::wrong_type(format!("a number for the weight `{name}` of `{of_type}`"), other)),
            None => {
                let hint = errors::did_you_mean(name, table.table.properties.keys());
                let hint = if hint.is_empty() { ". Name the types that have it in `relationships`" } else { &hint };
                Err(invalid(format!("The weight `{name}` is no property of `{of_type}`{hint}")))
            }
        }
    }

    /// One label or type, or a list of them. One that the graph does not have gets a warning, as in a pattern.
    fn names_option(&mut self, option: &str, names: &Expr, kind: ElementKind) -> Result<Vec<String>> {
        let items = match self.constant_option(option, names)? {
            Value::List(items) => items,
            one => vec![one],
        };
        let name = |item| match item {
            Value::String(name) => {
                self.check_labels(&label(&name), kind);
                Ok(name)
            }
            other => Err(errors::wrong_type(format!("a name or a list of names for `{option}`"), other)),
        };
        items.into_iter().map(name).collect()
    }

    fn text_option(&mut self, option: &str, options: &Options) -> Result<Option<String>> {
        match options.get(option).map(|value| self.constant_option(option, value)).transpose()? {
            None | Some(Value::Null) => Ok(None),
            Some(Value::String(text)) => Ok(Some(text)),
            Some(other) => Err(errors::wrong_type(format!("a string for `{option}`"), other)),
        }
    }

    fn constant_option(&mut self, option: &str, value: &Expr) -> Result<Value> {
        if !value.free_variables().is_empty() {
            let message = format!("The names in `{option}` must be literals or parameters, and cannot read variables");
            return Err(errors::syntax("NonConstantExpression", message));
        }
        self.evaluate(&format!("`{option}`"), value)
    }
}

fn label(name: &str) -> LabelExpr {
    LabelExpr::Name(Spanned { node: name.to_owned(), span: 0..0 })
}

fn invalid(message: String) -> datafusion_cypher_udfs::CypherError {
    errors::syntax("InvalidArgumentValue", message)
}
