//! Makes one filter of the two ends of a range, and of the tail of a very long run of filters.
//!
//! ```text
//! Filter 1 < n.x; Filter n.x < 9        =>   Filter 1 < n.x AND n.x < 9
//! Filter a; ...; Filter y; Filter z   =>   Filter a; ...; Filter CASE WHEN y fails THEN false WHEN z fails THEN ...
//! ```
//! DataFusion's planning is quadratic in a plan's depth. `CASE` tests the conditions in their order, as the filters did.

use datafusion_cypher_udfs::Function;
use itertools::Itertools;

use crate::Result;
use crate::plan::{Expr, ExprKind, Step, rewrite_lists};

/// This many filters stay apart, so that each fetches its properties only for the rows that reach it.
const KEPT_APART: usize = 16;

pub(super) fn merge_filters(steps: &mut Vec<Step>) -> Result<()> {
    rewrite_lists(steps, &mut |steps| {
        for (are_filters, mut run) in &with_whole_ranges(std::mem::take(steps))?.into_iter().chunk_by(is_plain_filter) {
            steps.extend(run.by_ref().take(if are_filters { KEPT_APART } else { usize::MAX }));
            let mut branches = Vec::new();
            for step in run {
                let Step::Filter(predicate) = step else { continue };
                branches.extend([predicate.into_is_not_true()?, Expr::literal(false)]);
            }
            if !branches.is_empty() {
                branches.push(Expr::literal(true));
                steps.push(Step::Filter(Expr::call(Function::Case, branches)?));
            }
        }
        Ok(())
    })
}

/// Each filter copies the rows that pass, which costs more than a second comparison.
fn with_whole_ranges(steps: Vec<Step>) -> Result<Vec<Step>> {
    let mut merged = Vec::with_capacity(steps.len());
    for step in steps {
        match (merged.last_mut(), step) {
            (Some(Step::Filter(first)), Step::Filter(second))
                if bounded(first).is_some_and(|own| Some(own) == bounded(&second)) =>
            {
                *first = Expr::call(Function::And, vec![first.take(), second])?;
            }
            (_, step) => merged.push(step),
        }
    }
    Ok(merged)
}

/// The property that `predicate` compares with a constant.
fn bounded(predicate: &Expr) -> Option<&Expr> {
    use Function::{Greater, GreaterOrEqual, Less, LessOrEqual};
    let ExprKind::Call(Less | LessOrEqual | Greater | GreaterOrEqual, sides) = &predicate.kind else { return None };
    let varying = sides.iter().filter(|side| !matches!(side.kind, ExprKind::Literal(_) | ExprKind::Parameter(_)));
    varying.exactly_one().ok().filter(|side| side.as_property().is_some() && !predicate.can_fail())
}

fn is_plain_filter(step: &Step) -> bool {
    matches!(step, Step::Filter(predicate) if !predicate.any(&mut |expr| matches!(expr.kind, ExprKind::Subquery(..))))
}
