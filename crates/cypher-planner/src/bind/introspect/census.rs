//! Which labels, types and properties occur together, and how often.

use std::collections::{BTreeMap, BTreeSet};

use datafusion_cypher_udfs::{Aggregator, Function, Type, Value};

use super::items;
use crate::bind::Result;
use crate::bind::binder::Binder;
use crate::plan::{
    Access, Aggregate, Expr, ExprKind, Pattern, PatternHop, PatternNode, Route, Step, SubqueryKind, Var,
};
use crate::schema::TableSchema;

/// What must be exact. Each reads more of the data than the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Depth {
    /// Only tables whose rows differ in their labels or types are read.
    Names,
    /// A relationship table's rows are no count, since some may lead nowhere.
    Counts,
    /// Whether every element has a property.
    Nulls,
}

#[derive(Clone, Default)]
pub(super) struct Census {
    pub nodes: Vec<Group>,
    pub relationships: Vec<Group>,
}

/// The nodes of a table that have the same labels, or its relationships with the same type and labels at their ends.
#[derive(Clone, Default)]
pub(super) struct Group {
    /// The labels, or the one type.
    pub names: Vec<String>,
    pub from: Vec<String>,
    pub to: Vec<String>,
    pub count: i64,
    pub properties: BTreeMap<String, Property>,
    /// Set while the group stands for a whole table whose query has yet to run: the properties that it counts.
    pending: Option<Vec<String>>,
}

#[derive(Clone)]
pub(super) struct Property {
    pub ty: Type,
    pub is_mandatory: bool,
}

/// What a query groups by, for the names, the start and the end. `None` where all rows agree.
type Keys = [Option<Expr>; 3];
const KEY_NAMES: [&str; 3] = ["names", "from", "to"];

impl Binder<'_> {
    /// Gives `census` a group for each table. Returns the queries whose results [`Census::complete`] takes.
    pub(super) fn census_queries(&mut self, depth: Depth, census: &mut Census) -> Result<Vec<Expr>> {
        let (schema, mut queries) = (self.catalog.schema, Vec::new());
        for (table, nodes) in (0..).zip(&schema.nodes) {
            let mut group = Group::of(&nodes.table, nodes.labels.clone());
            let (node, labels) = self.counted_node(table);
            if labels.is_some() || depth > Depth::Names {
                let element = node.var;
                let pattern = Pattern { nodes: vec![node], hops: Vec::new() };
                queries.push(self.count_groups(pattern, element, [labels, None, None], depth, &mut group)?);
            }
            census.nodes.push(group);
        }
        for (table, relationships) in (0..).zip(&schema.relationships) {
            let sets = (0..).zip(&schema.edge_sets).filter(|(_, set)| set.table == table);
            let routes: Vec<_> = sets.map(|(edge_set, _)| Route { edge_set, forward: true }).collect();
            let Some(first) = routes.first() else { continue };
            let own_type = self.catalog.edge_set(*first).relationship_type.clone();
            let (source, target) = self.catalog.endpoints(table);
            let [from, to] = [source, target].map(|table| schema.nodes[table as usize].labels.clone());
            let mut group = Group { from, to, ..Group::of(&relationships.table, vec![own_type]) };
            let [(left, from), (right, to)] = [source, target].map(|table| self.counted_node(table));
            let var = self.declare("relationship", self.catalog.relationship_type(&routes));
            let types = (routes.len() > 1).then(|| self.access(Access::Type, &self.var(var)));
            let keys = [types, from, to];
            if keys.iter().any(Option::is_some) || depth > Depth::Names {
                let hop = PatternHop { var, left: left.var, right: right.var, routes, range: None };
                let pattern = Pattern { nodes: vec![left, right], hops: vec![hop] };
                queries.push(self.count_groups(pattern, var, keys, depth, &mut group)?);
            }
            census.relationships.push(group);
        }
        Ok(queries)
    }

    /// A node of the table, with its labels if they differ between rows.
    fn counted_node(&mut self, table: u32) -> (PatternNode, Option<Expr>) {
        let var = self.declare("node", self.catalog.node_type([table]));
        let varies = !self.catalog.schema.nodes[table as usize].column_labels.is_empty();
        (PatternNode { var, tables: vec![table] }, varies.then(|| self.access(Access::Labels, &self.var(var))))
    }

    /// `COLLECT { MATCH pattern RETURN {names, from, to, counts: [count(*), count(element.p), ...]} }`
    fn count_groups(
        &mut self,
        pattern: Pattern,
        element: Var,
        keys: Keys,
        depth: Depth,
        group: &mut Group,
    ) -> Result<Expr> {
        // Where a table holds several labels or types, each tends to use its own columns. Embeddings are too large to ask.
        let is_counted = |ty: &Type| depth == Depth::Nulls || keys[0].is_some() && *ty != Type::list(Type::Float);
        let counted = group.properties.iter().filter(|(_, property)| is_counted(&property.ty));
        let counted: Vec<String> = counted.map(|(name, _)| name.clone()).collect();

        let mut steps = vec![Step::Match(pattern)];
        let keys = keys.map(|key| key.map(|key| self.define("key", key, &mut steps)));
        let values = counted.iter().map(|name| self.access(Access::Property(name.clone()), &self.var(element)));
        let calls = values.map(|value| (Aggregator::Count, vec![value]));
        let calls: Vec<_> = std::iter::once((Aggregator::CountRows, Vec::new())).chain(calls).collect();
        let count = |(function, arguments)| {
            (self.declare("count", Type::Integer), Aggregate { function, arguments, distinct: false })
        };
        let aggregates: Vec<_> = calls.into_iter().map(count).collect();
        let counts = self.call(Function::List, aggregates.iter().map(|(var, _)| self.var(*var)).collect())?;
        steps.push(Step::Aggregate { keys: keys.iter().flatten().copied().collect(), aggregates });

        let keys = KEY_NAMES.into_iter().zip(keys).filter_map(|(name, var)| Some((name.to_owned(), self.var(var?))));
        let row = self.map(keys.chain([("counts".to_owned(), counts)]).collect())?;
        group.pending = Some(counted);
        Ok(self.all_of(row, steps))
    }

    /// The list of the values that `value` has in the rows of `steps`.
    pub(super) fn all_of(&mut self, value: Expr, mut steps: Vec<Step>) -> Expr {
        let ty = Type::list(value.ty.clone());
        let var = self.define("item", value, &mut steps);
        Expr { kind: ExprKind::Subquery(SubqueryKind::Collect(var), steps), ty }
    }
}

impl Census {
    /// Splits each table that was read into the groups that its query found, and drops what is empty.
    pub fn complete(&mut self, results: &[Value]) {
        let mut results = results.iter();
        for groups in [&mut self.nodes, &mut self.relationships] {
            for mut table in std::mem::take(groups) {
                match table.pending.take() {
                    None => groups.push(table),
                    Some(counted) => {
                        let rows = results.next().map(items).unwrap_or_default();
                        groups.extend(rows.iter().filter_map(|row| table.part(row, &counted)));
                    }
                }
            }
            groups.retain(|group| group.count > 0);
        }
    }
}

impl Group {
    fn of(table: &TableSchema, names: Vec<String>) -> Self {
        let columns = table.properties.iter().filter(|(_, column)| column.ty != Type::Null);
        let properties =
            columns.map(|(name, column)| (name.clone(), Property { ty: column.ty.clone(), is_mandatory: false }));
        Self { names, count: table.rows as i64, properties: properties.collect(), ..Self::default() }
    }

    fn part(&self, row: &Value, counted: &[String]) -> Option<Self> {
        let Value::Map(row) = row else { return None };
        let mut part = self.clone();
        for (key, names) in KEY_NAMES.into_iter().zip([&mut part.names, &mut part.from, &mut part.to]) {
            if let Some(found) = row.get(key) {
                *names = texts(found);
            }
        }
        let [Value::Integer(rows), counts @ ..] = items(row.get("counts")?) else { return None };
        part.count = *rows;
        for (name, count) in counted.iter().zip(counts) {
            if *count == Value::Integer(0) {
                part.properties.remove(name);
            } else {
                part.properties.get_mut(name)?.is_mandatory = *count == Value::Integer(*rows);
            }
        }
        Some(part)
    }
}

/// A string, or the strings of a list.
pub(super) fn texts(value: &Value) -> Vec<String> {
    let all = if let Value::List(items) = value { items.as_slice() } else { std::slice::from_ref(value) };
    all.iter().filter_map(|item| if let Value::String(text) = item { Some(text.clone()) } else { None }).collect()
}

/// All elements with one label or type.
#[derive(Default)]
pub(super) struct Total<'a> {
    pub count: i64,
    /// Where tables disagree in a property's type, it is that of the first.
    pub properties: BTreeMap<&'a String, &'a Type>,
    /// The other labels of these nodes.
    pub beside: BTreeSet<&'a String>,
}

pub(super) fn totals(groups: &[Group]) -> BTreeMap<&String, Total<'_>> {
    let mut totals = BTreeMap::<_, Total>::new();
    for (group, name) in groups.iter().flat_map(|group| group.names.iter().map(move |name| (group, name))) {
        let total = totals.entry(name).or_default();
        total.count += group.count;
        total.beside.extend(group.names.iter().filter(|other| *other != name));
        for (name, property) in &group.properties {
            total.properties.entry(name).or_insert(&property.ty);
        }
    }
    totals
}

/// The relationships of one type at the nodes with one label.
#[derive(Default)]
pub(super) struct Link<'a> {
    pub count: i64,
    /// The labels at their other ends.
    pub others: BTreeSet<&'a String>,
}

/// By label and type: the relationships that leave such nodes, or else those that enter them.
pub(super) fn links(groups: &[Group], outgoing: bool) -> BTreeMap<(&String, &String), Link<'_>> {
    let mut links = BTreeMap::<_, Link>::new();
    for group in groups {
        let (near, far) = if outgoing { (&group.from, &group.to) } else { (&group.to, &group.from) };
        for label in near {
            let link = links.entry((label, &group.names[0])).or_default();
            link.count += group.count;
            link.others.extend(far);
        }
    }
    links
}
