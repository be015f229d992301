//! `apoc.coll`: the functions that compare items. Items are the same if `DISTINCT` would merge them, and a set keeps
//! the order in which they first come.

use foldhash::HashMap;
use itertools::Itertools;

use super::super::definition::{ANY, Definition as D, LIST, Returns, body};
use super::arguments::{Entries, items_of, optional};
use super::results::{SAME_LIST, TO_ANY, TO_BOOLEAN, TO_INTEGER, copied, java_text, list_of, map_of, put};
use crate::Value::{List, Null};
use crate::budget::Budget;
use crate::error::Result;
use crate::value::compare::equals;
use crate::{Type, Value};

const BOTH_LISTS: Returns = |types| Type::list(types[0].item().unify(&types[1].item()));
const COUNTS: Returns =
    |types| Type::list(Type::map([("count".to_owned(), Type::Integer), ("item".to_owned(), types[0].item())]));

/// A function of two lists that gives the one if the other is null.
macro_rules! combination {
    ($name:literal, |$first:ident, $second:ident, $budget:ident| $items:expr) => {
        D::new(
            $name,
            &[LIST, LIST],
            BOTH_LISTS,
            body! { $budget;
                [List($first), List($second)] => copied($items, $budget)?,
                [List(items), Null] | [Null, List(items)] => items.clone(),
            },
        )
        .taking_nulls()
    };
}

/// A function of how often each item of one list occurs. A null list is empty.
macro_rules! of_counts {
    ($name:literal, $returns:expr, |$counts:ident, $budget:ident| $result:expr) => {
        D::new(
            $name,
            &[LIST],
            $returns,
            body! { $budget; [list] => {
                let $counts = Counts::of(items_of(list)?, $budget)?;
                $result
            } },
        )
        .taking_nulls()
    };
}

pub(super) const FUNCTIONS: &[D] = &[
    D::new(
        "apoc.coll.toSet",
        &[LIST],
        SAME_LIST,
        body! { budget; [List(items)] => copied(distinct(items, budget)?, budget)? },
    ),
    combination!("apoc.coll.union", |first, second, budget| distinct(first.iter().chain(second), budget)?),
    combination!("apoc.coll.unionAll", |first, second, budget| first.iter().chain(second)),
    combination!("apoc.coll.disjunction", |first, second, budget| {
        distinct([among(first, second, false, budget)?, among(second, first, false, budget)?].concat(), budget)?
    }),
    D::new(
        "apoc.coll.intersection",
        &[LIST, LIST],
        SAME_LIST,
        body! { budget;
            [first, second] => copied(distinct(among(items_of(first)?, items_of(second)?, true, budget)?, budget)?, budget)?,
        },
    )
    .taking_nulls(),
    D::new(
        "apoc.coll.subtract",
        &[LIST, LIST],
        SAME_LIST,
        body! { budget;
            [List(first), second] => copied(distinct(among(first, items_of(second)?, false, budget)?, budget)?, budget)?,
        },
    )
    .taking_nulls(),
    D::new(
        "apoc.coll.removeAll",
        &[LIST, LIST],
        SAME_LIST,
        body! { budget; [List(first), second] => copied(among(first, items_of(second)?, false, budget)?, budget)? },
    )
    .taking_nulls(),
    D::new(
        "apoc.coll.contains",
        &[LIST, ANY],
        TO_BOOLEAN,
        body! { [list, value] => items_of(list)?.iter().any(|item| is_same(item, value)) },
    )
    .taking_nulls(),
    D::new(
        "apoc.coll.indexOf",
        &[LIST, ANY],
        TO_INTEGER,
        body! { [list, value] => items_of(list)?.iter().position(|item| is_same(item, value)).map_or(-1, |at| at as i64) },
    )
    .taking_nulls(),
    D::new(
        "apoc.coll.occurrences",
        &[LIST, ANY],
        TO_INTEGER,
        body! { [list, value] => items_of(list)?.iter().filter(|item| is_same(item, value)).count() as i64 },
    )
    .taking_nulls(),
    D::new(
        "apoc.coll.containsAll",
        &[LIST, LIST],
        TO_BOOLEAN,
        body! { budget;
            [List(items), List(wanted)] => !items.is_empty() && among(wanted, items, false, budget)?.is_empty(),
            [Null, _] | [_, Null] => false,
        },
    )
    .taking_nulls(),
    D::new(
        "apoc.coll.isEqualCollection",
        &[LIST, LIST],
        TO_BOOLEAN,
        body! { budget;
            [List(first), List(second)] => Counts::of(first, budget)?.equals(&Counts::of(second, budget)?),
            [Null, other] | [other, Null] => other.is_null(),
        },
    )
    .taking_nulls(),
    D::new(
        "apoc.coll.dropDuplicateNeighbors",
        &[LIST],
        SAME_LIST,
        body! { budget; [List(items)] => copied(items.iter().dedup_by(|a, b| is_same(a, b)), budget)? },
    ),
    of_counts!("apoc.coll.containsDuplicates", TO_BOOLEAN, |counts, budget| counts.at_least(2).next().is_some()),
    of_counts!("apoc.coll.different", TO_BOOLEAN, |counts, budget| counts.at_least(2).next().is_none()),
    of_counts!("apoc.coll.duplicates", SAME_LIST, |counts, budget| copied(counts.at_least(2).map(|(item, _)| item), budget)?),
    of_counts!("apoc.coll.duplicatesWithCount", COUNTS, |counts, budget| counts.to_list(2, budget)?),
    of_counts!("apoc.coll.frequencies", COUNTS, |counts, budget| counts.to_list(1, budget)?),
    of_counts!("apoc.coll.frequenciesAsMap", TO_ANY, |counts, budget| counts.to_map(budget)?),
];

fn is_same(a: &Value, b: &Value) -> bool {
    equals(a, b).unwrap_or_else(|| a.key() == b.key()) || a == b
}

fn distinct<'a>(items: impl IntoIterator<Item = &'a Value>, budget: &Budget) -> Result<Vec<&'a Value>> {
    Ok(Counts::of(items, budget)?.at_least(1).map(|(item, _)| item).collect())
}

/// The items that are among `others`, or else those that are not.
fn among<'a>(items: &'a [Value], others: &[Value], is_wanted: bool, budget: &Budget) -> Result<Vec<&'a Value>> {
    let others = Counts::of(others, budget)?;
    let mut kept = Vec::new();
    for item in items {
        budget.tick()?;
        kept.extend((others.contains(item) == is_wanted).then_some(item));
    }
    Ok(kept)
}

/// The distinct items of a list, and how often each occurs.
#[derive(Default)]
pub(super) struct Counts<'a> {
    entries: Vec<(&'a Value, i64)>,
    position_of_key: HashMap<Vec<u8>, usize>,
}

impl<'a> Counts<'a> {
    pub fn of(items: impl IntoIterator<Item = &'a Value>, budget: &Budget) -> Result<Self> {
        let mut counts = Self::default();
        for item in items {
            let (key, next) = (item.key(), counts.entries.len());
            let bytes = key.len();
            let position = *counts.position_of_key.entry(key).or_insert(next);
            if position == next {
                // Both tables double as they grow.
                budget.reserve(bytes + 2 * size_of::<(&Value, i64, Vec<u8>, usize)>())?;
                counts.entries.push((item, 0));
            }
            budget.scan(bytes)?;
            counts.entries[position].1 += 1;
        }
        Ok(counts)
    }

    pub fn contains(&self, item: &Value) -> bool {
        self.position_of_key.contains_key(&item.key())
    }

    fn equals(&self, other: &Self) -> bool {
        let count_in_other = |key: &Vec<u8>| other.position_of_key.get(key).map(|at| other.entries[*at].1);
        self.entries.len() == other.entries.len()
            && self.position_of_key.iter().all(|(key, at)| count_in_other(key) == Some(self.entries[*at].1))
    }

    /// Those that occur at least `least` times.
    fn at_least(&self, least: i64) -> impl Iterator<Item = (&'a Value, i64)> {
        self.entries.iter().copied().filter(move |(_, count)| *count >= least)
    }

    fn to_list(&self, least: i64, budget: &Budget) -> Result<Value> {
        let entry = |(item, count): (&Value, i64)| Ok(map_of([("item", item.clone()), ("count", count.into())]));
        list_of(self.at_least(least).map(entry), budget)
    }

    fn to_map(&self, budget: &Budget) -> Result<Entries> {
        let mut map = Entries::new();
        for (item, count) in self.at_least(1) {
            // 1 and '1' have the same text.
            let key = java_text(item, budget)?;
            let earlier = optional(map.get(&key).as_slice(), 0, 0_i64)?;
            put(&mut map, key, Value::from(earlier + count), budget)?;
        }
        Ok(map)
    }
}
