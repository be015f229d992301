//! Moves definitions after the filters, sorts and limits that do not read them, and drops those that nothing reads.
//!
//! ```text
//! Define name = n.name; Sort n.age; Limit 10   =>   Sort n.age; Limit 10; Define name = n.name
//! ```
//! This is what fetches properties late.

use recursive::recursive;

use crate::plan::{Expr, ExprKind, Step, VarSet};

#[recursive]
pub(super) fn delay_definitions(steps: &mut Vec<Step>, needed: VarSet) {
    drop_unread(steps, needed);
    let mut waiting: Vec<Step> = Vec::new();
    for step in std::mem::take(steps) {
        match &step {
            Step::Define(_, value) if value.is_deterministic() => {
                waiting.push(step);
                continue;
            }
            Step::Filter(_)
            | Step::Sort(_)
            | Step::Slice { .. }
            | Step::TopKPrefilter(..)
            | Step::GroupPrefilter(_) => {
                steps.extend(take_read_by(&step, &mut waiting));
            }
            _ => steps.append(&mut waiting),
        }
        steps.push(step);
    }
    steps.append(&mut waiting);
}

fn take_read_by(reader: &Step, waiting: &mut Vec<Step>) -> Vec<Step> {
    let mut live = VarSet::new();
    reader.make_live(&mut live);
    let mut read = Vec::new();
    for position in (0..waiting.len()).rev() {
        if matches!(&waiting[position], Step::Define(var, _) if live.contains(var)) {
            waiting[position].make_live(&mut live);
            read.push(waiting.remove(position));
        }
    }
    read.reverse();
    read
}

fn drop_unread(steps: &mut Vec<Step>, mut live: VarSet) {
    for mut step in std::mem::take(steps).into_iter().rev() {
        match &mut step {
            Step::Define(var, _) if !live.contains(var) => continue,
            Step::Apply { steps, .. } => delay_definitions(steps, live.clone()),
            Step::FactorizedCount(factor) => {
                delay_definitions(&mut factor.steps, factor.inner_multiplicity.into_iter().collect())
            }
            Step::Lookup(lookup) => {
                delay_definitions(&mut lookup.steps, live.iter().chain(&lookup.keys).copied().collect());
            }
            Step::Union { branches, .. } => {
                for (steps, outputs) in branches {
                    delay_definitions(steps, outputs.iter().copied().collect());
                }
            }
            _ => step.expressions_mut().into_iter().for_each(delay_in_subqueries),
        }
        step.make_live(&mut live);
        steps.push(step);
    }
    steps.reverse();
}

#[recursive]
fn delay_in_subqueries(expr: &mut Expr) {
    match &mut expr.kind {
        ExprKind::Subquery(kind, steps) => delay_definitions(steps, kind.reads().into_iter().collect()),
        _ => expr.children_mut().into_iter().for_each(delay_in_subqueries),
    }
}
