//! Looks at the nodes that a query names by a constant. One of them may be a hub, which no mean degree would tell.

use std::collections::HashMap;

use datafusion_cypher_udfs::{Function, Type, Value};

use crate::index::GraphIndex;
use crate::plan::{Access, ExprKind, Query, Route, Var, any_expression};
use crate::schema::GraphSchema;
use crate::{Parameters, Result};

/// So many of the nodes with a value are looked at.
const SAMPLE: usize = 16;

/// For each variable, the table and row of some nodes that it will be.
#[derive(Default)]
pub(super) struct SoughtNodes(HashMap<Var, Vec<(u32, u32)>>);

impl SoughtNodes {
    /// It uses only what is loaded.
    pub fn sample(query: &Query, parameters: &Parameters, schema: &GraphSchema, index: &GraphIndex) -> Result<Self> {
        let mut constants = HashMap::new();
        any_expression(&query.steps, &mut |expr| {
            let Some([a, b]) = expr.arguments_of(&Function::Equal) else { return false };
            for (sought, probe) in [(a, b), (b, a)] {
                let value = match &probe.kind {
                    ExprKind::Literal(value) => Some(value.clone()),
                    ExprKind::Parameter(at) => parameters.get(&query.parameters[*at].0).cloned(),
                    _ => None,
                };
                if let ExprKind::Element(Access::Property(name), node) = &sought.kind
                    && let (Some(var), Type::Node(tables)) = (node.as_variable(), &node.ty)
                    && let Some(value @ (Value::Integer(_) | Value::String(_))) = value
                {
                    constants.entry(var).or_insert_with(|| (tables.clone(), name.clone(), value));
                }
            }
            false
        });
        let mut nodes: HashMap<Var, Vec<_>> = HashMap::new();
        for (var, (tables, name, value)) in constants {
            let value = value.to_scalar(&Type::of(&value))?;
            for &table in tables.numbers() {
                let Some(column) = index.node_property(schema, table, &name)? else { continue };
                let rows = index.nodes[table as usize].1.sample(&column, &value, SAMPLE)?;
                nodes.entry(var).or_default().extend(rows.into_iter().map(|row| (table, row)));
            }
        }
        Ok(Self(nodes))
    }

    /// The mean degree on `routes` of the nodes that were found for `var`.
    pub fn degree(&self, var: Var, routes: &[Route], schema: &GraphSchema, index: &GraphIndex) -> Option<f64> {
        let nodes = self.0.get(&var).filter(|nodes| !nodes.is_empty())?;
        let mut sum = 0;
        for &route in routes {
            let (hop, start) = (index.hop(route), route.ends(schema).0);
            for &(_, row) in nodes.iter().filter(|(table, _)| *table == start) {
                sum += hop.degree(row)?;
            }
        }
        Some(sum as f64 / nodes.len() as f64)
    }
}
