//! What later steps need to know about rows that are alike.

use datafusion_cypher_udfs::{Aggregator, Function, Type};

use crate::Result;
use crate::plan::{Aggregate, Expr, Step};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Demand {
    /// Only that there is such a row.
    Presence,
    /// How many there are, so one row with a multiplicity can stand for them.
    Count,
    /// Each of them.
    Rows,
}

impl Demand {
    /// The demand before each of `steps`, and last this one, which is that after them.
    pub fn along(self, steps: &[Step]) -> Vec<Self> {
        let mut demands = vec![self; steps.len() + 1];
        for (position, step) in steps.iter().enumerate().rev() {
            demands[position] = demands[position + 1].before(step);
        }
        demands
    }

    /// The demand on the input of `step`, when this is the demand on its output.
    pub fn before(self, step: &Step) -> Self {
        let steps = std::slice::from_ref(step);
        if crate::plan::any_expression(
            steps,
            &mut |expr| matches!(&expr.kind, crate::plan::ExprKind::Call(function, _) if !function.is_deterministic()),
        ) {
            return Self::Rows;
        }
        match step {
            Step::Aggregate { aggregates, .. } => {
                aggregates.iter().map(|(_, call)| Self::of_aggregate(call)).max().unwrap_or(Self::Presence)
            }
            Step::Slice { .. } | Step::FirstGroups { .. } => Self::Rows,
            _ => self,
        }
    }

    fn of_aggregate(call: &Aggregate) -> Self {
        match call.function {
            _ if call.distinct => Self::Presence,
            Aggregator::Min | Aggregator::Max => Self::Presence,
            Aggregator::CountRows | Aggregator::Count => Self::Count,
            Aggregator::Sum if call.arguments[0].ty == Type::Integer => Self::Count,
            _ => Self::Rows,
        }
    }
}

/// Makes each row count `multiplicity` times in `call`.
pub(super) fn apply_multiplicity(call: &mut Aggregate, multiplicity: Expr) -> Result<()> {
    if Demand::of_aggregate(call) != Demand::Count {
        return Ok(());
    }
    let term = match (call.function, call.arguments.pop()) {
        (Aggregator::Sum, Some(value)) => {
            *call =
                Aggregate { function: Aggregator::WeightedSum, arguments: vec![value, multiplicity], distinct: false };
            return Ok(());
        }
        (_, Some(value)) => {
            let is_null = Expr::call(Function::IsNull, vec![value])?;
            Expr::call(Function::Case, vec![is_null, Expr::literal(0), multiplicity])?
        }
        (_, None) => multiplicity,
    };
    *call = Aggregate { function: Aggregator::Sum, arguments: vec![term], distinct: false };
    Ok(())
}
