//! `apoc.coll`: sums and extremes. Like the aggregates, they skip nulls.

use super::super::definition::{Definition as D, LIST, body};
use super::arguments::{BOOLEAN, optional, required};
use super::results::{TO_FLOAT, TO_INTEGER, list_of};
use crate::Value::{Float, Integer, List};
use crate::budget::Budget;
use crate::error::Result;
use crate::function::arithmetic::{evaluate, overflow};
use crate::{Function, Type, Value};

pub(super) const FUNCTIONS: &[D] = &[
    D::new("apoc.coll.sum", &[LIST], TO_FLOAT, body! { [List(items)] => total(items, |x| x)?.map(|(sum, _)| sum) }),
    D::new("apoc.coll.avg", &[LIST], TO_FLOAT, body! { [List(items)] => mean(items)? }),
    D::new("apoc.coll.sumLongs", &[LIST], TO_INTEGER, body! { [List(items)] => whole_sum(items)? }),
    D::new(
        "apoc.coll.stdev",
        &[LIST, BOOLEAN],
        TO_FLOAT,
        body! { [List(items), rest @ ..] => deviation(items, optional(rest, 0, true)?)? },
    )
    .requiring(1),
    D::new(
        "apoc.coll.runningTotal",
        &[LIST],
        |types| Type::list(Some(types[0].item()).filter(Type::is_number).unwrap_or(Type::Any)),
        body! { budget; [List(items)] => running_total(items, budget)? },
    ),
    D::new(
        "apoc.coll.min",
        &[LIST],
        |types| types[0].item(),
        body! { budget; [List(items)] => extreme(items, std::cmp::Ordering::Less, budget)? },
    ),
    D::new(
        "apoc.coll.max",
        &[LIST],
        |types| types[0].item(),
        body! { budget; [List(items)] => extreme(items, std::cmp::Ordering::Greater, budget)? },
    ),
];

fn present(items: &[Value]) -> impl Iterator<Item = &Value> {
    items.iter().filter(|item| !item.is_null())
}

/// The sum of `term` over the numbers, and how many they are. `None` if there are none.
fn total(items: &[Value], term: impl Fn(f64) -> f64) -> Result<Option<(f64, f64)>> {
    let (mut sum, mut count) = (0.0, 0.0);
    for item in present(items) {
        (sum, count) = (sum + term(required(item)?), count + 1.0);
    }
    Ok((count > 0.0).then_some((sum, count)))
}

fn mean(items: &[Value]) -> Result<Option<f64>> {
    Ok(total(items, |x| x)?.map(|(sum, count)| sum / count))
}

fn deviation(items: &[Value], is_sample: bool) -> Result<Option<f64>> {
    let Some(mean) = mean(items)? else { return Ok(None) };
    let squares = total(items, |x| (x - mean).powi(2))?;
    Ok(squares.map(|(sum, count)| (sum / if is_sample { (count - 1.0).max(1.0) } else { count }).sqrt()))
}

/// Floats are cut to integers first.
fn whole_sum(items: &[Value]) -> Result<i64> {
    present(items).try_fold(0_i64, |sum, item| {
        let number = if let Float(float) = item { *float as i64 } else { required(item)? };
        sum.checked_add(number).ok_or_else(|| overflow("apoc.coll.sumLongs()"))
    })
}

fn running_total(items: &[Value], budget: &Budget) -> Result<Value> {
    let mut sum = Integer(0);
    let add = |item: &Value| {
        if !item.is_null() {
            required::<f64>(item)?;
            sum = evaluate(&Function::Add, &sum, item, budget)?;
        }
        Ok(sum.clone())
    };
    list_of(items.iter().map(add), budget)
}

/// The first or the last in the order of `ORDER BY`.
fn extreme(items: &[Value], side: std::cmp::Ordering, budget: &Budget) -> Result<Option<Value>> {
    let mut best: Option<(Vec<u8>, &Value)> = None;
    for item in present(items) {
        let key = item.key();
        budget.scan(key.len())?;
        if best.as_ref().is_none_or(|(best, _)| key.cmp(best) == side) {
            best = Some((key, item));
        }
    }
    Ok(best.map(|(_, item)| item.clone()))
}
