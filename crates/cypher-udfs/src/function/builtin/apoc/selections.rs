//! Choosing items: all combinations, and at random.

use rand::seq::{IndexedRandom, SliceRandom};

use super::super::definition::{Definition as D, INTEGER, LIST, STRING, body};
use super::super::random::generator;
use super::arguments::{BOOLEAN, items_of, optional};
use super::results::{SAME_LIST, TO_STRING, append, copied, list_of};
use crate::Value::{Integer, List};
use crate::budget::{Budget, offset};
use crate::error::Result;
use crate::{CypherError, Type, Value};

pub(super) const FUNCTIONS: &[D] = &[
    D::new(
        "apoc.coll.combinations",
        &[LIST, INTEGER, INTEGER],
        |types| Type::list(SAME_LIST(types)),
        body! { budget;
            [list, Integer(least), rest @ ..] => combinations(items_of(list)?, *least, optional(rest, 0, -1)?, budget)?,
        },
    )
    .requiring(2)
    .taking_nulls(),
    D::new(
        "apoc.coll.shuffle",
        &[LIST],
        SAME_LIST,
        body! { budget; [list] => sample(items_of(list)?, i64::MAX, false, budget)? },
    )
    .taking_nulls()
    .random(),
    D::new(
        "apoc.coll.randomItem",
        &[LIST],
        |types| types[0].item(),
        body! { [List(items)] => items.choose(&mut generator()?).cloned() },
    )
    .random(),
    D::new(
        "apoc.coll.randomItems",
        &[LIST, INTEGER, BOOLEAN],
        SAME_LIST,
        body! { budget;
            [list, Integer(count), rest @ ..] => sample(items_of(list)?, *count, optional(rest, 0, false)?, budget)?,
        },
    )
    .requiring(2)
    .taking_nulls()
    .random(),
    D::new(
        "apoc.text.random",
        &[INTEGER, STRING],
        TO_STRING,
        body! { budget; [Integer(length), rest @ ..] => random_text(*length, optional(rest, 0, "A-Za-z0-9")?, budget)? },
    )
    .requiring(1)
    .random(),
];

/// The subsets of `least` to `most` items, or of just `least` if `most` is -1.
fn combinations(items: &[Value], least: i64, most: i64, budget: &Budget) -> Result<Value> {
    let most = if most == -1 { least } else { most }.min(items.len() as i64);
    let sizes = (least..=most).take_while(|size| *size > 0);
    let subsets = sizes.flat_map(|size| {
        std::iter::successors(Some((0..size as usize).collect()), |last: &Vec<usize>| next_subset(last, items.len()))
    });
    list_of(subsets.map(|positions| Ok(List(positions.iter().map(|at| items[*at].clone()).collect()))), budget)
}

/// APOC's order is colexicographic: the first position that can move up does, and those before it start again.
fn next_subset(positions: &[usize], length: usize) -> Option<Vec<usize>> {
    let bound = |at: usize| positions.get(at + 1).copied().unwrap_or(length);
    let moved = (0..positions.len()).find(|at| positions[*at] + 1 < bound(*at))?;
    Some((0..moved).chain([positions[moved] + 1]).chain(positions[moved + 1..].iter().copied()).collect())
}

fn sample(items: &[Value], count: i64, may_repeat: bool, budget: &Budget) -> Result<Value> {
    let (count, mut generator) = (usize::try_from(count).unwrap_or(0), generator()?);
    if may_repeat {
        offset(count)?;
        return copied((0..count).map_while(|_| items.choose(&mut generator)), budget);
    }
    let mut shuffled: Vec<&Value> = budget.allocate(items.len())?;
    shuffled.extend(items);
    copied(shuffled.partial_shuffle(&mut generator, count).0.iter().copied(), budget)
}

/// `valid` has characters and ranges of them, as `a-f0-9_`.
fn random_text(length: i64, valid: &str, budget: &Budget) -> Result<String> {
    let (mut alphabet, mut rest) = (std::collections::BTreeSet::new(), valid.chars());
    while let Some(first) = rest.next() {
        let mut ahead = rest.clone();
        let last = ahead.next().filter(|c| *c == '-').and_then(|_| ahead.next());
        if last.is_some() {
            rest = ahead;
        }
        for c in first..=last.unwrap_or(first) {
            budget.reserve(if alphabet.insert(c) { 4 * size_of::<char>() } else { 0 })?;
        }
    }
    let (alphabet, mut generator, mut text) = (Vec::from_iter(alphabet), generator()?, String::new());
    for _ in 0..offset(usize::try_from(length).unwrap_or(0))? {
        let empty = || CypherError::wrong_value(format!("'{valid}' allows no character"));
        append(&mut text, alphabet.choose(&mut generator).ok_or_else(empty)?.encode_utf8(&mut [0; 4]), budget)?;
    }
    Ok(text)
}
