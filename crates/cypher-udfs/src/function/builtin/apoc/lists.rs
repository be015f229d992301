//! `apoc.coll`: the functions that go by position.

use std::iter::{repeat, repeat_n};

use super::super::definition::{ANY, Definition as D, INTEGER, LIST, Returns, body};
use super::arguments::{BOOLEAN, items_of, optional};
use super::results::{SAME_LIST, copied, list_of};
use crate::Value::{Integer, List, Null};
use crate::budget::Budget;
use crate::error::Result;
use crate::{CypherError, Type, Value};

const LISTS: Returns = |types| Type::list(SAME_LIST(types));
const WITH_VALUE: Returns = |types| Type::list(types[0].item().unify(&types[2]));

pub(super) const FUNCTIONS: &[D] = &[
    D::new(
        "apoc.coll.zip",
        &[LIST, LIST],
        |types| Type::list(Type::list(types[0].item().unify(&types[1].item()))),
        body! { budget; [List(first), List(second)] => zip(first, second, budget)? },
    ),
    D::new("apoc.coll.pairs", &[LIST], LISTS, body! { budget; [List(items)] => pairs(items, 1, budget)? }),
    D::new(
        "apoc.coll.pairsMin",
        &[LIST],
        LISTS,
        body! { budget; [List(items)] => list_of(items.windows(2).map(|pair| Ok(List(pair.to_vec()))), budget)? },
    ),
    D::new(
        "apoc.coll.pairWithOffset",
        &[LIST, INTEGER],
        LISTS,
        body! { budget; [List(items), Integer(offset)] => pairs(items, *offset, budget)? },
    ),
    D::new(
        "apoc.coll.partition",
        &[LIST, INTEGER],
        LISTS,
        body! { budget; [List(items), Integer(size)] => partition(items, *size, budget)? },
    ),
    D::new(
        "apoc.coll.flatten",
        &[LIST, BOOLEAN],
        flattened_type,
        body! { budget; [list, rest @ ..] => flatten(items_of(list)?, optional(rest, 0, false)?, budget)? },
    )
    .requiring(1)
    .taking_nulls(),
    D::new(
        "apoc.coll.set",
        &[LIST, INTEGER, ANY],
        WITH_VALUE,
        body! { budget;
            [List(items), Integer(_), Null] => items.clone(),
            [List(items), Integer(index), value] => splice(items, *index, 1, std::slice::from_ref(*value), budget)?,
        },
    )
    .taking_nulls(),
    D::new(
        "apoc.coll.insert",
        &[LIST, INTEGER, ANY],
        WITH_VALUE,
        body! { budget;
            [List(items), Integer(_), Null] => items.clone(),
            [List(items), Integer(index), value] => splice(items, *index, 0, std::slice::from_ref(*value), budget)?,
        },
    )
    .taking_nulls(),
    D::new(
        "apoc.coll.insertAll",
        &[LIST, INTEGER, LIST],
        |types| Type::list(types[0].item().unify(&types[2].item())),
        body! { budget; [List(items), Integer(index), values] => splice(items, *index, 0, items_of(values)?, budget)? },
    )
    .taking_nulls(),
    D::new(
        "apoc.coll.remove",
        &[LIST, INTEGER, INTEGER],
        SAME_LIST,
        body! { budget;
            [List(items), Integer(index), rest @ ..] => splice(items, *index, optional(rest, 0, 1)?, &[], budget)?,
        },
    )
    .requiring(2),
    D::new(
        "apoc.coll.fill",
        &[ANY, INTEGER],
        |types| Type::list(types[0].clone()),
        body! { budget; [item, Integer(count)] => fill(item, *count, budget)? },
    )
    .taking_nulls(),
    D::new(
        "apoc.convert.toList",
        &[ANY],
        |types| Some(types[0].clone()).filter(LIST).unwrap_or(Type::Any),
        body! { [List(items)] => items.clone(), [_] => Null },
    ),
];

/// The second list is padded with nulls, or cut, to the length of the first. As in APOC, an empty one gives no pairs.
fn zip(first: &[Value], second: &[Value], budget: &Budget) -> Result<Value> {
    let first = if second.is_empty() { second } else { first };
    let pairs = first.iter().zip(second.iter().chain(repeat(&Null)));
    list_of(pairs.map(|(a, b)| Ok(List(vec![a.clone(), b.clone()]))), budget)
}

/// Each item with the one `offset` places on, or with null.
fn pairs(items: &[Value], offset: i64, budget: &Budget) -> Result<Value> {
    let other = |at: usize| items.get(at.checked_add_signed(offset.try_into().ok()?)?).cloned();
    list_of(items.iter().enumerate().map(|(at, item)| Ok(List(vec![item.clone(), other(at).into()]))), budget)
}

fn partition(items: &[Value], size: i64, budget: &Budget) -> Result<Value> {
    let too_small = || CypherError::out_of_range(format!("A partition needs at least 1 item, not {size}"));
    let size = usize::try_from(size).ok().filter(|size| *size > 0).ok_or_else(too_small)?;
    list_of(items.chunks(size).map(|part| Ok(List(part.to_vec()))), budget)
}

/// Whether to go deeper than one level is known only when the query runs.
fn flattened_type(types: &[Type]) -> Type {
    let unwrapped = |ty: Type| if LIST(&ty) { ty.item() } else { ty };
    let item = unwrapped(types[0].item());
    Type::list(if types.len() > 1 && LIST(&item) { Type::Any } else { item })
}

fn flatten(items: &[Value], is_recursive: bool, budget: &Budget) -> Result<Value> {
    let mut open = vec![items.iter()];
    let leaves = std::iter::from_fn(|| {
        loop {
            match (open.len(), open.last_mut()?.next()) {
                (depth, Some(List(inner))) if is_recursive || depth == 1 => open.push(inner.iter()),
                (_, Some(item)) => return Some(item),
                (_, None) => open.truncate(open.len() - 1),
            }
        }
    });
    copied(leaves, budget)
}

/// Replaces `removed` items from `index` on. An index outside the list changes nothing.
fn splice(items: &[Value], index: i64, removed: i64, inserted: &[Value], budget: &Budget) -> Result<Value> {
    let removed = usize::try_from(removed).unwrap_or(0);
    let parts = usize::try_from(index).ok().and_then(|index| items.split_at_checked(index));
    match parts.filter(|(_, after)| removed == 0 || !after.is_empty()) {
        Some((before, after)) => copied(before.iter().chain(inserted).chain(after.iter().skip(removed)), budget),
        None => copied(items, budget),
    }
}

fn fill(item: &Value, count: i64, budget: &Budget) -> Result<Value> {
    let count = usize::try_from(count).unwrap_or(0);
    crate::budget::offset(count)?;
    copied(repeat_n(item, count), budget)
}
