//! Expressions, from left to right, and no further than their value needs.

use std::slice;

use itertools::Itertools;

use super::projection::{collect, ranked};
use super::{Interpreter, Row, find, with};
use crate::tree::{Expr, Iteration, Operator, Subquery};
use crate::value::{NoAnswer, Result, Value, all, any};

impl Interpreter<'_> {
    pub(super) fn value(&self, expr: &Expr, row: &Row) -> Result<Value> {
        Ok(match expr {
            Expr::Literal(value) => value.clone(),
            Expr::Parameter(number) => self.parameters[*number].clone(),
            Expr::Variable(name) => find(row, *name).ok_or(NoAnswer::Invalid)?.clone(),
            Expr::Apply(Operator::Case, parts) => {
                self.value(&parts[if self.value(&parts[0], row)?.truth()? == Some(true) { 1 } else { 2 }], row)?
            }
            Expr::Apply(operator, operands) => {
                let values = operands.iter().map(|operand| self.value(operand, row));
                self.apply(*operator, &until_settled(Some(*operator), values)?)?
            }
            Expr::Aggregate(..) => return Err(NoAnswer::Invalid),
            Expr::Subquery(kind, query) => {
                let rows = ranked(self.query(query, row, row)?);
                match kind {
                    Subquery::Exists => Value::Boolean(!rows.is_empty()),
                    Subquery::Count => Value::count(rows.len()),
                    Subquery::Collect => {
                        let only = |(run, row): (usize, Row)| Ok((run, row.last().ok_or(NoAnswer::Invalid)?.1.clone()));
                        collect(rows.into_iter().map(only).collect::<Result<_>>()?)
                    }
                }
            }
            Expr::PatternPredicate(path) => Value::Boolean(!self.matches(slice::from_ref(path), row)?.is_empty()),
            Expr::PatternComprehension { path, filter, value } => {
                let rows = self.filter(self.matches(slice::from_ref(path), row)?, filter.as_deref())?;
                Value::bag(rows.iter().map(|row| self.value(value, row)).collect::<Result<_>>()?)
            }
            Expr::Iterate { kind, item, list, body } => {
                let list = self.value(list, row)?;
                let Some(items) = list.items()? else { return Ok(Value::Null) };
                let results =
                    items.iter().map(|value| self.step().and(self.value(body, &with(row, *item, value.clone()))));
                let connective = match kind {
                    // The engine reads the graph for all items at once, and orders a bag as it likes.
                    _ if !body.is_plain() || matches!(list, Value::Bag(_)) => None,
                    Iteration::All => Some(Operator::And),
                    Iteration::Any | Iteration::None => Some(Operator::Or),
                    Iteration::Filter | Iteration::Map | Iteration::Total => None,
                };
                match self.iterate(*kind, items, until_settled(connective, results)?)? {
                    Value::List(items) if matches!(list, Value::Bag(_)) => Value::bag(items),
                    other => other,
                }
            }
        })
    }

    fn iterate(&self, kind: Iteration, items: &[Value], results: Vec<Value>) -> Result<Value> {
        Ok(match kind {
            Iteration::All => self.apply(Operator::And, &results)?,
            Iteration::Any => self.apply(Operator::Or, &results)?,
            Iteration::None => self.apply(Operator::Not, &[self.apply(Operator::Or, &results)?])?,
            Iteration::Filter => {
                let kept = items.iter().zip(truths(&results)?).filter(|(_, truth)| *truth == Some(true));
                Value::List(kept.map(|(item, _)| item.clone()).collect())
            }
            Iteration::Map => Value::List(results),
            Iteration::Total => {
                results.into_iter().try_fold(Value::Integer(0), |sum, term| self.apply(Operator::Add, &[sum, term]))?
            }
        })
    }

    pub(super) fn apply(&self, operator: Operator, operands: &[Value]) -> Result<Value> {
        use Operator::*;
        use Value::{Bag, Boolean, Integer, Node, Null, Path, Relationship, TiedPath};
        Ok(match (operator, operands) {
            (List, _) => Value::List(operands.to_vec()),
            (And, _) => Value::from_truth(all(&truths(operands)?)),
            (Or, _) => Value::from_truth(any(&truths(operands)?)),
            (IsNull, [value]) => Boolean(*value == Null),
            (IsNotNull, [value]) => Boolean(*value != Null),
            (Coalesce, _) => operands.iter().find(|value| **value != Null).cloned().unwrap_or(Null),
            (Case, [test, yes, no]) => if test.truth()? == Some(true) { yes } else { no }.clone(),
            (In, [value, list]) => match list.items()? {
                Some(items) => {
                    Value::from_truth(any(&items.iter().map(|item| value.equals(item)).collect::<Result<Vec<_>>>()?))
                }
                None => Null,
            },
            _ if operands.contains(&Null) => Null,
            (Not, [Boolean(truth)]) => Boolean(!truth),
            (Xor, [Boolean(a), Boolean(b)]) => Boolean(a != b),
            (Equal, [a, b]) => Value::from_truth(a.equals(b)?),
            (NotEqual, [a, b]) => Value::from_truth(a.equals(b)?.map(|equal| !equal)),
            (Less, [a, b]) => Value::from_truth(a.compare(b).map(|order| order.is_lt())),
            (LessOrEqual, [a, b]) => Value::from_truth(a.compare(b).map(|order| order.is_le())),
            (Greater, [a, b]) => Value::from_truth(a.compare(b).map(|order| order.is_gt())),
            (GreaterOrEqual, [a, b]) => Value::from_truth(a.compare(b).map(|order| order.is_ge())),
            (StartsWith, [Value::String(text), Value::String(start)]) => Boolean(text.starts_with(start)),
            (Add, [Integer(a), Integer(b)]) => small(a + b)?,
            (Subtract, [Integer(a), Integer(b)]) => small(a - b)?,
            (Multiply, [Integer(a), Integer(b)]) => small(a.saturating_mul(*b))?,
            (Divide, [Integer(a), Integer(b)]) => Integer(a.checked_div(*b).ok_or(NoAnswer::Fails)?),
            (Range, [Integer(first), Integer(last @ ..100)]) => Value::List((*first..=*last).map(Integer).collect()),
            (Index, [Value::List(items), Integer(index @ 0..)]) => items.get(*index as usize).cloned().unwrap_or(Null),
            (Take, [Value::List(items), Integer(count @ 0..)]) => {
                Value::List(items.iter().take(*count as usize).cloned().collect())
            }
            (Labels, [node @ Node(_)]) => {
                Value::List(self.graph.contents(node)?.labels.iter().cloned().map(Value::String).collect())
            }
            (Add, [Value::List(a), Value::List(b)]) => Value::List([a.as_slice(), b].concat()),
            (Add, [a, b]) => Value::bag([a.items()?, b.items()?].into_iter().flatten().flatten().cloned().collect()),
            (Size, [list]) => Value::count(list.items()?.unwrap_or_default().len()),
            (Head, [Value::List(items)]) => items.first().cloned().unwrap_or(Null),
            (Last, [Value::List(items)]) => items.last().cloned().unwrap_or(Null),
            (Property(name), [element]) => self.graph.contents(element)?.property(name),
            (HasLabel(label), [element]) => Boolean(self.graph.contents(element)?.has_label(label)),
            (Type, [Relationship(number)]) => Value::String(self.graph.relationships[*number].contents.labels.concat()),
            (StartNode, [Relationship(number)]) => Node(self.graph.relationships[*number].source),
            (EndNode, [Relationship(number)]) => Node(self.graph.relationships[*number].target),
            (Length, [Path(_, relationships)]) => Value::count(relationships.len()),
            (Length, [TiedPath(length)]) => Value::count(*length),
            (Nodes, [Path(nodes, _)]) => Value::List(nodes.iter().copied().map(Node).collect()),
            (Relationships, [Path(_, walked)]) => Value::List(walked.iter().copied().map(Relationship).collect()),
            (_, [Bag(_) | TiedPath(_), ..]) => return Err(NoAnswer::Undetermined),
            _ => return Err(NoAnswer::Invalid),
        })
    }
}

/// The values up to the one that decides the operator's result.
fn until_settled(operator: Option<Operator>, values: impl Iterator<Item = Result<Value>>) -> Result<Vec<Value>> {
    let is_open = |value: &Result<Value>| match (operator, value) {
        (Some(Operator::And), Ok(value)) => *value != Value::Boolean(false),
        (Some(Operator::Or), Ok(value)) => *value != Value::Boolean(true),
        (Some(Operator::Coalesce), Ok(value)) => *value == Value::Null,
        _ => true,
    };
    values.take_while_inclusive(is_open).collect()
}

fn truths(values: &[Value]) -> Result<Vec<Option<bool>>> {
    values.iter().map(Value::truth).collect()
}

/// Keeps every sum exact, even as a float.
fn small(number: i64) -> Result<Value> {
    if i32::try_from(number).is_ok() { Ok(Value::Integer(number)) } else { Err(NoAnswer::TooMuchWork) }
}
