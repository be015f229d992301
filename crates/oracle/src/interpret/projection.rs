//! `WITH` and `RETURN`: grouping, `DISTINCT`, `ORDER BY`, `SKIP` and `LIMIT`.

use std::cmp::Ordering;

use indexmap::IndexMap;
use itertools::Itertools;

use super::{Interpreter, Row, Runs};
use crate::tree::{Aggregator, Expr, Projection};
use crate::value::{NoAnswer, Result, Value};

/// A row with the number of its run.
type Ranked<T> = (usize, T);

/// A projected row, after the variables that `ORDER BY` may also read.
type Projected = (Row, Row);

impl Interpreter<'_> {
    pub(super) fn project(&self, projection: &Projection, runs: Runs, outer: &Row) -> Result<Runs> {
        let mut rows = Vec::new();
        if projection.aggregates() {
            rows.extend(self.group(projection, ranked(runs))?.into_iter().map(|row| (outer.clone(), row)));
        } else {
            for row in runs.into_iter().flatten() {
                let items = projection.items.iter().map(|(item, name)| Ok((*name, self.value(item, &row)?)));
                let items: Row = items.collect::<Result<_>>()?;
                rows.push((row, items));
            }
        }
        if projection.distinct {
            rows = distinct(rows, |(_, row)| row.iter().map(|(_, value)| value.clone()).collect())?;
        }
        let count = |count: &Option<Expr>, otherwise| match count.as_ref().map(|count| self.value(count, outer)) {
            None => Ok(otherwise),
            Some(Ok(Value::Integer(count @ 0..))) => Ok(count as usize),
            Some(_) => Err(NoAnswer::Invalid),
        };
        slice(self.sort(&projection.order, rows)?, count(&projection.skip, 0)?, count(&projection.limit, usize::MAX)?)
    }

    fn group(&self, projection: &Projection, rows: Vec<Ranked<Row>>) -> Result<Vec<Row>> {
        let keys: Vec<&Expr> =
            projection.items.iter().map(|(item, _)| item).filter(|item| !item.aggregates()).collect();
        let mut groups = grouped(rows, |(_, row)| keys.iter().map(|key| self.value(key, row)).collect())?;
        if keys.is_empty() && groups.is_empty() {
            groups.push(Vec::new());
        }
        let row = |group: Vec<Ranked<Row>>| {
            projection.items.iter().map(|(item, name)| Ok((*name, self.of_group(item, &group)?))).collect()
        };
        groups.into_iter().map(row).collect()
    }

    fn of_group(&self, item: &Expr, group: &[Ranked<Row>]) -> Result<Value> {
        match item {
            Expr::Aggregate(_, _, None) => Ok(Value::count(group.len())),
            Expr::Aggregate(function, is_distinct, Some(argument)) => {
                let values = group.iter().map(|(run, row)| Ok((*run, self.value(argument, row)?)));
                let mut values: Vec<Ranked<Value>> = values.collect::<Result<_>>()?;
                values.retain(|(_, value)| *value != Value::Null);
                if *is_distinct {
                    values = distinct(values, |(_, value)| vec![value.clone()])?;
                }
                aggregate(*function, values)
            }
            Expr::Apply(operator, operands) if item.aggregates() => self
                .apply(*operator, &operands.iter().map(|part| self.of_group(part, group)).collect::<Result<Vec<_>>>()?),
            _ => self.value(item, group.first().map_or(&Row::new(), |(_, row)| row)),
        }
    }

    fn sort(&self, order: &[(Expr, bool)], rows: Vec<Projected>) -> Result<Runs> {
        let mut keyed = Vec::new();
        for (hidden, row) in rows {
            let scope = [hidden, row.clone()].concat();
            let keys: Vec<Value> = order.iter().map(|(key, _)| self.value(key, &scope)).collect::<Result<_>>()?;
            keys.iter().try_for_each(|key| key.rank().map(drop))?;
            keyed.push((keys, row));
        }
        let compare = |(a, _): &(Vec<Value>, Row), (b, _): &(Vec<Value>, Row)| {
            let by_key = a
                .iter()
                .zip(b)
                .zip(order)
                .map(|((a, b), (_, descends))| if *descends { b.order(a) } else { a.order(b) });
            by_key.fold(Ordering::Equal, Ordering::then)
        };
        keyed.sort_by(compare);
        let runs = keyed.chunk_by(|a, b| compare(a, b).is_eq());
        Ok(runs.map(|run| run.iter().map(|(_, row)| row.clone()).collect()).collect())
    }
}

fn aggregate(function: Aggregator, ranked: Vec<Ranked<Value>>) -> Result<Value> {
    let values = ranked.iter().map(|(_, value)| value);
    let total = || values.clone().map(|value| value.number().ok_or(NoAnswer::Invalid)).sum::<Result<f64>>();
    Ok(match function {
        Aggregator::Count => Value::count(ranked.len()),
        Aggregator::Collect => collect(ranked),
        Aggregator::Sum => Value::Integer(total()? as i64),
        _ if ranked.is_empty() => Value::Null,
        Aggregator::Avg => Value::Float(total()? / ranked.len() as f64),
        Aggregator::Min | Aggregator::Max => {
            values.clone().try_for_each(|value| value.rank().map(drop))?;
            let sorted: Vec<&Value> = values.sorted_by(|a, b| a.order(b)).collect();
            sorted[if function == Aggregator::Min { 0 } else { sorted.len() - 1 }].clone()
        }
    })
}

pub(super) fn ranked<T>(runs: Runs<T>) -> Vec<Ranked<T>> {
    runs.into_iter().enumerate().flat_map(|(number, run)| run.into_iter().map(move |item| (number, item))).collect()
}

/// A list if the runs fix the order, or else a bag.
pub(super) fn collect(values: Vec<Ranked<Value>>) -> Value {
    let is_ordered = values.iter().tuple_windows().all(|(a, b)| a.0 != b.0 || a.1 == b.1);
    let values = values.into_iter().map(|(_, value)| value).collect();
    if is_ordered { Value::List(values) } else { Value::bag(values) }
}

fn slice(runs: Runs, mut skip: usize, mut limit: usize) -> Result<Runs> {
    let mut kept = Vec::new();
    for run in runs {
        let part: Vec<Row> = run.iter().skip(skip).take(limit).cloned().collect();
        if !part.is_empty() && part.len() < run.len() && !run.iter().all_equal() {
            return Err(NoAnswer::Undetermined);
        }
        skip = skip.saturating_sub(run.len());
        limit -= part.len();
        kept.push(part);
    }
    Ok(kept)
}

pub(super) fn distinct<T>(items: Vec<T>, key: impl Fn(&T) -> Vec<Value>) -> Result<Vec<T>> {
    Ok(grouped(items, |item| Ok(key(item)))?.into_iter().map(|mut group| group.swap_remove(0)).collect())
}

fn grouped<T>(items: Vec<T>, key: impl Fn(&T) -> Result<Vec<Value>>) -> Result<Vec<Vec<T>>> {
    let mut by_look: IndexMap<String, Vec<(Value, Vec<T>)>> = IndexMap::new();
    for item in items {
        let key = Value::List(key(&item)?);
        let groups = by_look.entry(look(&key)).or_default();
        let same: Vec<bool> = groups.iter().map(|(other, _)| key.groups_with(other)).collect::<Result<_>>()?;
        match same.iter().position(|same| *same) {
            Some(position) => groups[position].1.push(item),
            None => groups.push((key, vec![item])),
        }
    }
    Ok(by_look.into_values().flatten().map(|(_, group)| group).collect())
}

/// The same for any two values that the engine might find to be the same, and for some that it would not.
fn look(value: &Value) -> String {
    match value {
        Value::List(items) => format!("[{}]", items.iter().map(look).sorted().format(",")),
        Value::Bag(items) => format!("[{}]", items.iter().map(look).sorted().format(",")),
        Value::Path(_, relationships) => format!("path of {}", relationships.len()),
        Value::TiedPath(length) => format!("path of {length}"),
        other => other.to_string(),
    }
}
