//! Interprets the queries that make a scenario's graph, since the engine does not write.
//!
//! It knows the few clauses and expressions that those queries use, and anything else is an error.

mod expression;
mod pattern;

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use datafusion_cypher::{Graph, Value};
use datafusion_cypher_parser::ast::{Clause, ClauseKind, Match, Projection, Update};
use datafusion_cypher_udfs::ElementId;
use itertools::Itertools;

pub type Properties = BTreeMap<String, Value>;

/// The values of variables. An element's id is its position in the [`SetupGraph`].
type Row = BTreeMap<String, Value>;

#[derive(Default)]
pub struct SetupGraph {
    pub nodes: Vec<SetupNode>,
    /// A deleted one is `None`.
    pub relationships: Vec<Option<SetupRelationship>>,
}

pub struct SetupNode {
    /// Sorted.
    pub labels: Vec<String>,
    pub properties: Properties,
}

pub struct SetupRelationship {
    pub rel_type: String,
    pub source: usize,
    pub target: usize,
    pub properties: Properties,
}

struct Interpreter<'a> {
    graph: SetupGraph,
    /// Makes the temporal values.
    engine: &'a Graph,
}

impl SetupGraph {
    pub fn build(queries: &[String], engine: &Graph) -> Result<Self> {
        let mut interpreter = Interpreter { graph: Self::default(), engine };
        for query in queries {
            for clauses in datafusion_cypher_parser::parse(query)?.query.parts {
                clauses.iter().try_fold(vec![Row::new()], |rows, clause| interpreter.clause(clause, rows))?;
            }
        }
        Ok(interpreter.graph)
    }
}

impl Interpreter<'_> {
    fn clause(&mut self, clause: &Clause, mut rows: Vec<Row>) -> Result<Vec<Row>> {
        match &clause.node {
            ClauseKind::Update(Update::Create(patterns)) => {
                for row in &mut rows {
                    patterns.iter().try_for_each(|pattern| self.create(pattern, row))?;
                }
                Ok(rows)
            }
            ClauseKind::Update(Update::Delete { targets, .. }) => {
                for (row, target) in rows.iter().cartesian_product(targets) {
                    let Value::RelationshipId(ElementId::Row(id)) = self.evaluate(target, row)? else {
                        bail!("only relationships can be deleted");
                    };
                    self.graph.relationships[id as usize] = None;
                }
                Ok(rows)
            }
            ClauseKind::Unwind { list, variable } => {
                let mut unwound = Vec::new();
                for row in &rows {
                    let Value::List(items) = self.evaluate(list, row)? else { bail!("`{list}` is not a list") };
                    for item in items {
                        unwound.push(row.clone().into_iter().chain([(variable.node.clone(), item)]).collect());
                    }
                }
                Ok(unwound)
            }
            ClauseKind::Match(Match { optional: false, patterns, filter }) if patterns.len() == 1 => {
                let mut kept = Vec::new();
                for row in rows.iter().map(|row| self.matches(&patterns[0], row)).flatten_ok() {
                    let row = row?;
                    let verdict = filter.as_ref().map(|filter| self.evaluate(filter, &row)).transpose()?;
                    kept.extend(verdict.is_none_or(|verdict| verdict == Value::Boolean(true)).then_some(row));
                }
                Ok(kept)
            }
            ClauseKind::With { projection, filter: None } => self.project(projection, &rows),
            _ => bail!("cannot interpret `{clause}`"),
        }
    }

    fn project(&self, projection: &Projection, rows: &[Row]) -> Result<Vec<Row>> {
        let Projection { distinct, star, items, order_by, skip, limit } = projection;
        ensure!(!distinct && order_by.is_empty() && skip.is_none() && limit.is_none(), "WITH can only name values");
        let (aggregates, keys): (Vec<_>, Vec<_>) = items.iter().partition(|item| expression::aggregates(&item.expr));
        let mut groups: Vec<(Row, Vec<Row>)> = Vec::new();
        for row in rows {
            let mut key = if *star { row.clone() } else { Row::new() };
            for item in &keys {
                key.insert(item.column_name.clone(), self.evaluate(&item.expr, row)?);
            }
            match groups.iter_mut().find(|(other, _)| !aggregates.is_empty() && *other == key) {
                Some((_, members)) => members.push(row.clone()),
                None => groups.push((key, vec![row.clone()])),
            }
        }
        let finish = |(mut row, members): (Row, Vec<Row>)| {
            for item in &aggregates {
                row.insert(item.column_name.clone(), self.evaluate_in_group(&item.expr, &members[0], &members)?);
            }
            Ok(row)
        };
        groups.into_iter().map(finish).collect()
    }
}
