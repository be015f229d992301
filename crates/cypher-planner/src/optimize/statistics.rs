//! Estimates from table sizes, degrees and distinct values. They steer the order of work, and change no answer.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use datafusion_cypher_udfs::{Function, Type, Value};
use futures::future::try_join_all;
use itertools::Itertools;
use parking_lot::Mutex;

use super::sought::SoughtNodes;
use crate::backend::Backend;
use crate::plan::{Access, Expr, ExprKind, HopRange, Query, Route, Sought, Step, Var, any_expression, any_step};
use crate::schema::GraphSchema;
use crate::{Parameters, Result};

/// Assumed of a list whose length is not known until the query runs.
const USUAL_LIST_LENGTH: f64 = 10.0;

pub(crate) struct Statistics<'a> {
    pub schema: &'a GraphSchema,
    pub backend: &'a Backend,
    /// How many rows a query is taken to start from.
    pub first_rows: f64,
    /// By node table and property, for the properties that the query compares for equality or groups by: into how many
    /// parts of the size of one value's rows the table falls.
    distinct: BTreeMap<(u32, String), f64>,
    /// Those of these properties that are too large to load for it.
    unloaded: BTreeSet<(u32, String)>,
    parameter_lengths: Vec<Option<usize>>,
    /// The estimated lengths of collected lists.
    collected: Mutex<HashMap<Var, f64>>,
    degrees_after: Mutex<HashMap<(Route, Route), Option<f64>>>,
    scatters: Mutex<HashMap<Route, f64>>,
    sought: SoughtNodes,
}

/// The dictionary of a property with more values than this no longer fits a cache, and takes long to build.
const MOST_DICTIONARY_VALUES: f64 = 250_000.0;
/// An open range is costed as if it ended here.
const USUAL_DEPTH: u64 = 5;
/// Beyond this depth the estimate of trails is too large for more hops to change any choice.
const DEEPEST_ESTIMATE: u64 = 32;
/// Degrees are sampled only for hops with at most this many routes.
const MOST_SAMPLED_ROUTES: usize = 8;

impl<'a> Statistics<'a> {
    pub async fn gather(
        query: &Query,
        parameters: &Parameters,
        schema: &'a GraphSchema,
        backend: &'a Backend,
    ) -> Result<Self> {
        let length = |name: &String| match parameters.get(name) {
            Some(Value::List(items)) => Some(items.len()),
            _ => None,
        };
        let parameter_lengths = query.parameters.iter().map(|(name, _)| length(name)).collect();
        let mut statistics = Self {
            schema,
            distinct: BTreeMap::new(),
            unloaded: BTreeSet::new(),
            parameter_lengths,
            collected: Mutex::default(),
            backend,
            first_rows: 1.0,
            degrees_after: Mutex::default(),
            scatters: Mutex::default(),
            sought: SoughtNodes::default(),
        };
        let Some(index) = backend.index() else { return Ok(statistics) };
        let edge_sets = sampled_edge_sets(query);
        try_join_all(edge_sets.iter().map(|&set| index.edge_sets[set as usize].load())).await?;
        for (table, property) in compared_properties(query).into_iter().chain(grouped_properties(query)) {
            let known =
                statistics.is_key(table, &property) || statistics.distinct.contains_key(&(table, property.clone()));
            if !known
                && statistics.can_seek(&[table], &property)
                && let Some(column) = index.node_property(schema, table, &property)?
            {
                if column.load_if_narrow().await? {
                    statistics.distinct.insert(
                        (table, property),
                        column.distinct_estimate().await? as f64 / column.present_share().await?,
                    );
                } else {
                    statistics.unloaded.insert((table, property));
                }
            }
        }
        if !edge_sets.is_empty() {
            statistics.sought = SoughtNodes::sample(query, parameters, schema, index)?;
        }
        Ok(statistics)
    }

    pub fn nodes(&self, tables: &[u32]) -> f64 {
        tables.iter().map(|table| self.schema.nodes[*table as usize].table.rows as f64).sum::<f64>().max(1.0)
    }

    pub fn relationships(&self, routes: &[Route]) -> f64 {
        routes.iter().map(|route| self.schema.edge_sets[route.edge_set as usize].rows as f64).sum()
    }

    /// The mean degree on `routes` of the nodes that `arrival` leads to, each counted as often as it is reached.
    pub fn degree_after(&self, arrival: &[Route], routes: &[Route]) -> Option<f64> {
        let index = self.backend.index().filter(|_| arrival.len().max(routes.len()) <= MOST_SAMPLED_ROUTES)?;
        let (mut known, mut sum) = (self.degrees_after.lock(), 0.0);
        for (&first, &second) in arrival.iter().cartesian_product(routes) {
            let multiplicity = self.relationships(&[first]);
            if multiplicity > 0.0 && first.ends(self.schema).1 == second.ends(self.schema).0 {
                let sample = || index.hop(second).degree_after(&index.hop(first));
                sum += multiplicity * (*known.entry((first, second)).or_insert_with(sample))?;
            }
        }
        Some(sum / self.relationships(arrival).max(1.0))
    }

    /// The degree on `routes` of a node that a condition on `var` has found, where `mean` is that of all nodes.
    pub fn degree_of_sought(&self, var: Var, routes: &[Route], mean: f64) -> f64 {
        let back = routes.iter().map(|route| route.reversed()).collect_vec();
        // People ask about well-connected nodes more often than about others, and the plan will serve other values too.
        let usual = self.degree_after(&back, routes).map_or(mean, |skewed| (mean * skewed).sqrt());
        let index = self.backend.index().filter(|_| routes.len() <= MOST_SAMPLED_ROUTES);
        index
            .and_then(|index| self.sought.degree(var, routes, self.schema, index))
            .map_or(usual, |seen| seen.max(usual))
    }

    /// How many trails over `routes` start at one node, and how many of them are the longest.
    pub fn trails(&self, routes: &[Route], range: &HopRange) -> (f64, f64) {
        let starts = routes.iter().map(|route| route.ends(self.schema).0).sorted().dedup().collect_vec();
        let degree = self.relationships(routes) / self.nodes(&starts);
        let onward = self.degree_after(routes, routes).unwrap_or(degree);
        let depth = range.max.unwrap_or(u64::MAX).min(range.min.saturating_add(USUAL_DEPTH)).min(DEEPEST_ESTIMATE);
        let of_each_length = (0..depth as i32).map(|later_hops| degree * onward.powi(later_hops));
        of_each_length.fold((1.0, 0.0), |(all, _), longest| (all + longest, longest))
    }

    /// How many nodes one row finds by a property, or else by an id or by the node itself.
    pub fn nodes_found(&self, tables: &[u32], property: Option<&Sought>, probe: &Expr, any_of: bool) -> f64 {
        let probes = if any_of { self.list_length(probe) } else { 1.0 };
        match property {
            Some(Sought::Property(name)) => probes * self.nodes_per_value(tables, name),
            _ => probes,
        }
    }

    /// How often a node that `routes` lead to lies far from the one before it.
    pub fn scatter(&self, routes: &[Route]) -> f64 {
        let Some(index) = self.backend.index().filter(|_| routes.len() <= MOST_SAMPLED_ROUTES) else { return 1.0 };
        let mut known = self.scatters.lock();
        let far = routes.iter().map(|&route| {
            self.relationships(&[route])
                * *known.entry(route).or_insert_with(|| index.hop(route).scatter().unwrap_or(1.0))
        });
        far.sum::<f64>() / self.relationships(routes).max(1.0)
    }

    /// Whether it is certain that none of `routes` leads from a node to itself. Plans may rely on this.
    pub fn excludes_loops(&self, routes: &[Route]) -> bool {
        routes.iter().all(|route| {
            let (from, to) = route.ends(self.schema);
            from != to
                || self
                    .backend
                    .index()
                    .is_some_and(|index| index.edge_sets[route.edge_set as usize].has_loops() == Some(false))
        })
    }

    /// Whether numbering the property's values takes little time and memory.
    pub fn has_few_values(&self, table: u32, property: &str) -> bool {
        let property = (table, property.to_owned());
        let distinct = self.distinct.get(&property).copied().unwrap_or(f64::MAX);
        !self.unloaded.contains(&property) && distinct.min(self.nodes(&[table])) <= MOST_DICTIONARY_VALUES
    }

    pub fn is_key(&self, table: u32, property: &str) -> bool {
        let node = &self.schema.nodes[table as usize];
        node.table.properties.get(property).is_some_and(|column| column.field.name() == node.key.field.name())
    }

    /// Whether the property has a type that is indexed and is kept in memory, in each of the tables that has it.
    pub fn can_seek(&self, tables: &[u32], property: &str) -> bool {
        let mut columns =
            tables.iter().filter_map(|table| self.schema.nodes[*table as usize].table.properties.get(property));
        columns.all(|column| matches!(column.ty, Type::Integer | Type::String | Type::Bytes))
            && !tables.iter().any(|table| self.unloaded.contains(&(*table, property.to_owned())))
    }

    /// Whether the key can be read back from the id of a node of these tables.
    pub fn has_readable_keys(&self, tables: &[u32]) -> bool {
        tables.iter().all(|table| matches!(self.schema.nodes[*table as usize].key.ty, Type::Integer | Type::String))
    }

    /// How many nodes have any one value of the property.
    pub fn nodes_per_value(&self, tables: &[u32], property: &str) -> f64 {
        let having =
            tables.iter().filter(|table| self.schema.nodes[**table as usize].table.properties.contains_key(property));
        let per_table = having.map(|&table| {
            let rows = self.nodes(&[table]);
            match self.distinct.get(&(table, property.to_owned())) {
                _ if self.is_key(table, property) => 1.0 / tables.len() as f64,
                Some(distinct) => rows / distinct.max(1.0),
                None => rows.sqrt(),
            }
        });
        per_table.sum()
    }

    pub fn note_collected(&self, list: Var, length: f64) {
        self.collected.lock().insert(list, length);
    }

    pub fn list_length(&self, list: &Expr) -> f64 {
        match &list.kind {
            ExprKind::Variable(var) => self.collected.lock().get(var).copied().unwrap_or(USUAL_LIST_LENGTH),
            ExprKind::Call(Function::List, items) => items.len() as f64,
            ExprKind::Literal(Value::List(items)) => items.len() as f64,
            ExprKind::Parameter(index) => {
                self.parameter_lengths[*index].map_or(USUAL_LIST_LENGTH, |length| length as f64)
            }
            _ => USUAL_LIST_LENGTH,
        }
    }

    pub fn labelled(&self, tables: &[u32], label: &String) -> f64 {
        let rows = tables.iter().map(|table| &self.schema.nodes[*table as usize]).map(|node| {
            if node.labels.contains(label) {
                node.table.rows
            } else {
                node.column_labels.get(label).copied().unwrap_or(0)
            }
        });
        rows.sum::<usize>() as f64
    }
}

/// With one hop there is little to order, so planning it builds nothing.
fn sampled_edge_sets(query: &Query) -> BTreeSet<u32> {
    let hops = RefCell::new(Vec::new());
    any_step(&query.steps, &|step| {
        if let Step::Match(pattern) = step {
            hops.borrow_mut().extend(pattern.hops.iter().flat_map(|hop| {
                let repeats = hop.range.as_ref().is_some_and(|range| range.min > 1);
                std::iter::repeat_n(hop.routes.clone(), if repeats { 2 } else { 1 })
            }));
        }
        false
    });
    let hops = Some(hops.into_inner()).filter(|hops| hops.len() > 1).into_iter().flatten();
    hops.filter(|routes| routes.len() <= MOST_SAMPLED_ROUTES).flatten().map(|route| route.edge_set).collect()
}

fn grouped_properties(query: &Query) -> Vec<(u32, String)> {
    let keys =
        query.steps.iter().filter_map(|step| if let Step::Aggregate { keys, .. } = step { Some(keys) } else { None });
    let keys: BTreeSet<&Var> = keys.flatten().collect();
    let properties = query.steps.iter().filter_map(|step| match step {
        Step::Define(var, value) if keys.contains(var) => value.as_string_of_one_table(),
        _ => None,
    });
    properties.map(|(_, table, name)| (table, name.to_owned())).collect()
}

fn compared_properties(query: &Query) -> Vec<(u32, String)> {
    let mut compared = Vec::new();
    any_expression(&query.steps, &mut |expr| {
        for side in expr.arguments_of(&Function::Equal).or(expr.arguments_of(&Function::In)).unwrap_or_default() {
            if let ExprKind::Element(Access::Property(name), operand) = &side.kind
                && let Type::Node(tables) = &operand.ty
            {
                compared.extend(tables.numbers().iter().map(|table| (*table, name.clone())));
            }
        }
        false
    });
    compared
}
