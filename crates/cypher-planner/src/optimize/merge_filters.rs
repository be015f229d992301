//! Makes one filter of the tail of a very long run of filters.
//!
//! ```text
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
        for (are_filters, mut run) in &std::mem::take(steps).into_iter().chunk_by(is_plain_filter) {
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

fn is_plain_filter(step: &Step) -> bool {
    matches!(step, Step::Filter(predicate) if !predicate.any(&mut |expr| matches!(expr.kind, ExprKind::Subquery(..))))
}
