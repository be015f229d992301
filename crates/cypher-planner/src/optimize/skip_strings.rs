//! Tests strings without fetching them.
//!
//! ```text
//! n.text IS NULL    =>   presence of n.text IS NULL
//! a.name = b.name   =>   code of a.name = code of b.name
//! count(DISTINCT a.name)   =>   count(DISTINCT code of a.name)
//! ```
//! The presence of a value is true or null. The code of a string is the first node that has it, so codes compare as
//! their strings do when both nodes have the same one table.

use datafusion_cypher_udfs::{Aggregator, Function, Type};

use super::Statistics;
use crate::Result;
use crate::plan::{Access, Expr, ExprKind, Join, Step, Variables, rewrite_expressions, rewrite_lists};

/// Presences and codes are columns of their own, which a query with less work than this is not worth loading for.
const LEAST_WORK: f64 = 20_000.0;

pub(super) fn skip_strings(
    steps: &mut Vec<Step>,
    variables: &mut Variables,
    statistics: &Statistics,
    work: f64,
) -> Result<()> {
    if work < LEAST_WORK {
        return Ok(());
    }
    rewrite_lists(steps, &mut |steps| {
        for step in steps {
            if let Step::Join(join) = step {
                join_by_codes(join, variables, statistics);
            }
            let Step::Aggregate { aggregates, .. } = step else { continue };
            let counts = aggregates.iter_mut().filter(|(_, call)| call.function == Aggregator::Count && call.distinct);
            for value in counts.flat_map(|(_, call)| &mut call.arguments) {
                if value.as_string_of_one_table().is_some_and(|(_, table, name)| statistics.has_few_values(table, name))
                {
                    read_code(value);
                }
            }
        }
        Ok(())
    })?;
    rewrite_expressions(steps, &mut |expr| {
        let ExprKind::Call(function, operands) = &mut expr.kind else { return Ok(()) };
        match (function, &mut operands[..]) {
            (Function::IsNull | Function::IsNotNull, [Expr { kind: ExprKind::Element(access, _), ty }]) => {
                if let (Access::Property(name), Type::String | Type::Bytes | Type::List(_)) = (&*access, &*ty) {
                    (*access, *ty) = (Access::Presence(name.clone()), Type::Boolean);
                }
            }
            (Function::Equal | Function::NotEqual, [a, b]) if have_comparable_codes(a, b, statistics) => {
                [a, b].into_iter().for_each(read_code);
            }
            _ => {}
        }
        Ok(())
    })
}

fn have_comparable_codes(a: &Expr, b: &Expr, statistics: &Statistics) -> bool {
    let Some(((_, table, name), other)) = a.as_string_of_one_table().zip(b.as_string_of_one_table()) else {
        return false;
    };
    (table, name) == (other.1, other.2) && statistics.has_few_values(table, name)
}

fn join_by_codes(join: &mut Join, variables: &mut Variables, statistics: &Statistics) {
    for ((input, key), step) in join.keys.iter_mut().rev().zip(join.steps.iter_mut().rev()) {
        if let Step::Define(var, side) = step
            && key.as_variable() == Some(*var)
            && have_comparable_codes(input, side, statistics)
        {
            [input, &mut *side].into_iter().for_each(read_code);
            *var = variables.declare("key", side.ty.clone());
            *key = variables.expr(*var);
        }
    }
}

fn read_code(property: &mut Expr) {
    if let ExprKind::Element(access, node) = &mut property.kind
        && let Access::Property(name) = &*access
    {
        (*access, property.ty) = (Access::DictionaryCode(name.clone()), node.ty.clone());
    }
}
