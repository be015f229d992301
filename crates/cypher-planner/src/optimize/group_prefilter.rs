//! Drops most rows before a sort of which only the first rows of each group matter, or only the first groups.
//!
//! ```text
//! Sort a; Aggregate l = collect(x) by k; Define l[..3]   =>   Prefilter the top 3 of each k by a; Sort a; ...
//! CALL { ...; Sort a; Limit 3 }                          =>   CALL { ...; Prefilter the top 3 by a; Sort a; Limit 3 }
//! Sort a; Distinct k; Limit 10                           =>   Prefilter the top 10 groups of k by a; Sort a; ...
//! Distinct k; Sort k; Limit 10                           =>   Prefilter the top 10 groups of k by k; Distinct k; ...
//! ```
//! The first is valid when every aggregate is such a list, or the extreme value that the sort puts first.

use std::collections::HashMap;

use datafusion_cypher_udfs::{Aggregator, Function, Type, Value};
use recursive::recursive;

use crate::Result;
use crate::plan::{
    Aggregate, Expr, ExprKind, GroupPrefilter, MOST_TOP_ROWS, SortKey, Step, Var, VarSet, live_before,
    rewrite_expressions,
};

/// With less work than this, the sort costs little.
const LEAST_WORK: f64 = 5_000.0;
/// The best keys of a group are kept by insertion, which is slow for more than so many.
const MOST_ROWS_OF_A_GROUP: u64 = 128;
/// Each is a column of a hash key.
const MOST_KEYS: usize = 8;

pub(super) fn group_prefilter(steps: &mut Vec<Step>, results: &VarSet, work: f64) -> Result<()> {
    if work < LEAST_WORK {
        return Ok(());
    }
    for position in (0..steps.len()).rev() {
        let Step::Aggregate { keys, aggregates } = &steps[position] else { continue };
        let definitions = steps[..position].iter().rev().take_while(|step| is_definition(step)).count();
        let sort = position.checked_sub(definitions + 1).filter(|&at| matches!(steps[at], Step::Sort(_)));
        let later = &steps[position + 1..];
        let prefilter = match sort.map(|at| &steps[at]) {
            _ if keys.len() > MOST_KEYS => None,
            Some(Step::Sort(order)) if aggregates.is_empty() => first_groups(keys, order.first(), later),
            Some(Step::Sort(order)) => first_of_each(keys, aggregates, order, later, results)?,
            _ => None,
        };
        if let Some((at, prefilter)) = sort.zip(prefilter) {
            steps[at..position].rotate_left(1);
            steps.insert(position - 1, Step::GroupPrefilter(prefilter));
        } else if let [Step::Aggregate { keys, aggregates }, Step::Sort(order), later @ ..] = &steps[position..]
            && aggregates.is_empty()
            && keys.len() <= MOST_KEYS
            && let Some(prefilter) = first_groups(keys, order.first(), later)
        {
            steps.insert(position, Step::GroupPrefilter(prefilter));
        }
    }
    steps.iter_mut().for_each(in_subqueries);
    Ok(())
}

fn is_definition(step: &Step) -> bool {
    matches!(step, Step::Define(_, value) if value.is_deterministic())
}

/// How many rows the limit at the start of `steps` lets through, skipped ones included.
fn limit_of(steps: &[Step]) -> Option<u64> {
    match steps.iter().find(|step| !matches!(step, Step::Define(_, value) if !value.can_fail()))? {
        Step::Slice { skip, limit: Some(limit @ 1..) } => Some(skip.saturating_add(*limit)),
        _ => None,
    }
}

fn first_groups(keys: &[Var], key: Option<&SortKey>, later: &[Step]) -> Option<GroupPrefilter> {
    let key = key.filter(|key| key.expr.is_deterministic())?.clone();
    let count = limit_of(later).filter(|count| *count <= MOST_TOP_ROWS)?;
    Some(GroupPrefilter { key, count, groups: keys.to_vec(), counted: None })
}

fn first_of_each(
    keys: &[Var],
    aggregates: &[(Var, Aggregate)],
    order: &[SortKey],
    later: &[Step],
    results: &VarSet,
) -> Result<Option<GroupPrefilter>> {
    let varies_in_a_group = |key: &&SortKey| key.expr.free_variables().iter().any(|var| !keys.contains(var));
    let Some(key) = order.iter().find(varies_in_a_group) else { return Ok(None) };
    let (mut count, mut present, lengths) = (0, Vec::new(), lengths_read(aggregates, later, results)?);
    for (list, call) in aggregates {
        let [value] = &call.arguments[..] else { return Ok(None) };
        let leading = if key.descending { Aggregator::Max } else { Aggregator::Min };
        if call.function == Aggregator::Collect
            && !call.distinct
            && let Some(&length) = lengths.get(list)
        {
            count = count.max(length);
            if !matches!(value.kind, ExprKind::Call(Function::Map(_) | Function::List, _)) {
                present.push(Expr::call(Function::IsNotNull, vec![value.clone()])?);
            }
        } else if call.function != leading || *value != key.expr {
            return Ok(None);
        }
    }
    let is_deterministic = order.iter().map(|key| &key.expr).chain(&present).all(Expr::is_deterministic);
    let counted = match present.len() {
        0 | 1 => present.pop().unwrap_or(Expr::literal(true)),
        _ => Expr::call(Function::And, present)?,
    };
    let prefilter = GroupPrefilter { key: key.clone(), count, groups: keys.to_vec(), counted: Some(counted) };
    Ok(Some(prefilter).filter(|_| is_deterministic && (1..=MOST_ROWS_OF_A_GROUP).contains(&count)))
}

/// For each aggregate of which the later steps read nothing but the first items, how many those are.
fn lengths_read(aggregates: &[(Var, Aggregate)], later: &[Step], results: &VarSet) -> Result<HashMap<Var, u64>> {
    let mut lengths: HashMap<Var, u64> = aggregates.iter().map(|(list, _)| (*list, 0)).collect();
    let mut later = later.to_vec();
    rewrite_expressions(&mut later, &mut |expr| {
        if let Some((list, end)) = as_prefix(expr)
            && let Some(length) = lengths.get_mut(&list)
        {
            *length = end.max(*length);
            expr.take();
        }
        Ok(())
    })?;
    let read_otherwise = live_before(&later, results.clone());
    lengths.retain(|list, _| !read_otherwise.contains(list));
    Ok(lengths)
}

/// The list, and how many of its items it takes to compute `expr`.
fn as_prefix(expr: &Expr) -> Option<(Var, u64)> {
    let ExprKind::Call(function, arguments) = &expr.kind else { return None };
    let (list, bounds) = arguments.split_first()?;
    let list = list.as_variable()?;
    let bounds = bounds.iter().map(|bound| match (&bound.kind, &bound.ty) {
        (ExprKind::Literal(Value::Integer(bound)), Type::Integer) => u64::try_from(*bound).ok(),
        _ => None,
    });
    match (function, &bounds.collect::<Option<Vec<_>>>()?[..]) {
        (Function::Index, [index]) => Some((list, index + 1)),
        (Function::Slice { to: true, .. }, [.., end]) => Some((list, *end)),
        (_, []) if Function::named("head").as_ref() == Some(function) => Some((list, 1)),
        _ => None,
    }
}

#[recursive]
fn in_subqueries(step: &mut Step) {
    match step {
        Step::Apply { steps, .. } => for_each_outer_row(steps),
        _ => step.expressions_mut().into_iter().for_each(in_expression),
    }
}

#[recursive]
fn in_expression(expr: &mut Expr) {
    match &mut expr.kind {
        ExprKind::Subquery(_, steps) => for_each_outer_row(steps),
        _ => expr.children_mut().into_iter().for_each(in_expression),
    }
}

fn for_each_outer_row(steps: &mut Vec<Step>) {
    for position in (0..steps.len()).rev() {
        in_subqueries(&mut steps[position]);
        if let [Step::Sort(order), later @ ..] = &steps[position..]
            && let Some(key) = order.first().filter(|key| key.expr.is_deterministic()).cloned()
            && let Some(count @ ..=MOST_ROWS_OF_A_GROUP) = limit_of(later)
        {
            let prefilter = GroupPrefilter { key, count, groups: Vec::new(), counted: Some(Expr::literal(true)) };
            steps.insert(position, Step::GroupPrefilter(prefilter));
        }
    }
}
