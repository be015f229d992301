//! Groups by a node's id instead of by its properties, and reads them once for each group.
//!
//! ```text
//! Define k = n.key; Define a = n.name; Aggregate by k, a   =>   Aggregate by n; Define k = n.key; Define a = n.name
//! ```
//! It is valid when the keys tell the node: one of them is the node itself, or the key of its only table.

use datafusion_cypher_udfs::Type;

use super::Statistics;
use crate::Result;
use crate::plan::{Expr, ExprKind, Step, Var, VarSet, Variables, rewrite_lists};

pub(super) fn group_by_element(steps: &mut Vec<Step>, variables: &Variables, statistics: &Statistics) -> Result<()> {
    rewrite_lists(steps, &mut |steps| {
        for mut step in std::mem::take(steps) {
            let moved = take_dependent_keys(&mut step, steps, variables, statistics);
            steps.push(step);
            steps.extend(moved);
        }
        Ok(())
    })
}

fn take_dependent_keys(
    step: &mut Step,
    earlier: &mut Vec<Step>,
    variables: &Variables,
    statistics: &Statistics,
) -> Vec<Step> {
    let mut read: VarSet = step.expressions().into_iter().flat_map(Expr::free_variables).collect();
    let Step::Aggregate { keys, .. } = step else { return Vec::new() };
    let first = earlier.len() - earlier.iter().rev().take_while(|step| matches!(step, Step::Define(..))).count();
    read.extend(earlier[first..].iter().flat_map(Step::expressions).flat_map(Expr::free_variables));

    let is_element = |key: &Var| matches!(variables.ty(*key), Type::Node(_) | Type::Relationship(_));
    let mut elements: VarSet = keys.iter().copied().filter(is_element).collect();
    elements.extend(earlier[first..].iter().filter_map(|step| match step {
        Step::Define(key, value) if keys.contains(key) => identified_node(value, variables, statistics),
        _ => None,
    }));
    let is_dependent = |step: &mut Step| {
        let Step::Define(key, value) = step else { return false };
        let reads = value.free_variables();
        keys.contains(key)
            && !read.contains(key)
            && value.is_deterministic()
            && !reads.is_empty()
            && reads.is_subset(&elements)
    };
    let moved: Vec<Step> = earlier.extract_if(first.., is_dependent).collect();
    for definition in &moved {
        keys.retain(|key| !definition.binds().contains(key));
        let needed = definition.expressions().into_iter().flat_map(Expr::free_variables);
        keys.extend(needed.filter(|var| !keys.contains(var)).collect::<Vec<_>>());
    }
    moved
}

fn identified_node(value: &Expr, variables: &Variables, statistics: &Statistics) -> Option<Var> {
    let (node, property) = value.as_property()?;
    let ExprKind::Element(_, operand) = &value.kind else { return None };
    let Type::Node(tables) = &operand.ty else { return None };
    let [table] = tables.numbers() else { return None };
    (matches!(variables.ty(node), Type::Node(_)) && statistics.is_key(*table, property)).then_some(node)
}
