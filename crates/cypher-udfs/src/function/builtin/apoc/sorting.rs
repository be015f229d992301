//! `apoc.coll`: the sorts. All are stable.

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::super::definition::{Definition as D, INTEGER, LIST, Returns, STRING, body};
use super::arguments::{element_type, items_of, optional, required, with_entries};
use super::results::{SAME_LIST, copied};
use crate::budget::Budget;
use crate::error::Result;
use crate::{Type, Value};

/// Sorting so many items is not interrupted. The runs are then merged.
const RUN_LENGTH: usize = 1 << 14;

const ELEMENTS: Returns = |types| Type::list(element_type(types[0].item()));

const fn by_one_field(name: &'static str) -> D {
    D::new(
        name,
        &[LIST, STRING],
        ELEMENTS,
        body! { budget; [list, field] => copied(by_fields(items_of(list)?, std::slice::from_ref(*field), budget)?, budget)? },
    )
    .taking_nulls()
}

pub(super) const FUNCTIONS: &[D] = &[
    D::new(
        "apoc.coll.sort",
        &[LIST],
        SAME_LIST,
        body! { budget; [list] => copied(sorted(items_of(list)?, |item| Ok((item.key(), item)), budget)?, budget)? },
    )
    .taking_nulls(),
    D::new(
        "apoc.coll.sortText",
        &[LIST],
        SAME_LIST,
        body! { budget;
            [list] => copied(sorted(items_of(list)?, |item| Ok((dictionary_key(required(item)?), item)), budget)?, budget)?,
        },
    )
    .taking_nulls(),
    by_one_field("apoc.coll.sortMaps"),
    by_one_field("apoc.coll.sortNodes"),
    D::new(
        "apoc.coll.sortMulti",
        &[LIST, LIST, INTEGER, INTEGER],
        ELEMENTS,
        body! { budget; [list, rest @ ..] => {
            let items = by_fields(items_of(list)?, optional(rest, 0, &[] as &[Value])?, budget)?;
            let limit = usize::try_from(optional(rest, 1, -1_i64)?).unwrap_or(usize::MAX);
            let skip = usize::try_from(optional(rest, 2, 0_i64)?).unwrap_or(0);
            copied(items.into_iter().skip(skip).take(limit), budget)?
        } },
    )
    .requiring(1)
    .taking_nulls(),
];

/// `keyed` gives an item's sort key, and what stands for the item in the result.
fn sorted<'a>(
    items: &'a [Value],
    keyed: impl Fn(&'a Value) -> Result<(Vec<u8>, &'a Value)>,
    budget: &Budget,
) -> Result<Vec<&'a Value>> {
    let mut entries = budget.allocate(items.len())?;
    for (position, item) in items.iter().enumerate() {
        let (key, item) = keyed(item)?;
        budget.reserve(key.len())?;
        entries.push(((key, position), item));
    }
    for run in entries.chunks_mut(RUN_LENGTH) {
        run.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        budget.spend(run.len())?;
    }
    let merged = entries.chunks(RUN_LENGTH).kmerge_by(|a, b| a.0 < b.0);
    merged.map(|(_, item)| budget.tick().map(|()| *item)).collect()
}

/// A field sorts in descending order, unless its name follows a `^`. A null is the least value.
fn by_fields<'a>(items: &'a [Value], fields: &[Value], budget: &Budget) -> Result<Vec<&'a Value>> {
    let keyed = |item: &'a Value| {
        let ((item, entries), mut key) = (with_entries(item)?, Vec::new());
        for field in fields {
            let (field, start) = (required::<&str>(field)?, key.len());
            let ascending = field.strip_prefix('^');
            match entries.get(ascending.unwrap_or(field)).filter(|value| !value.is_null()) {
                Some(value) => value.write_key(&mut key),
                None => key.push(0),
            }
            budget.reserve(key.len() - start)?;
            // No value's key is the start of another's, so its complement sorts in reverse.
            if ascending.is_none() {
                key[start..].iter_mut().for_each(|byte| *byte = !*byte);
            }
        }
        Ok((key, item))
    };
    sorted(items, keyed, budget)
}

/// Letters decide first, then their accents, and then lower case comes before upper case.
fn dictionary_key(text: &str) -> Vec<u8> {
    let lower: String = text.nfd().flat_map(char::to_lowercase).collect();
    let letters: String = lower.chars().filter(|c| !is_combining_mark(*c)).collect();
    let cases: String = text.chars().map(|c| if c.is_uppercase() { 'u' } else { 'l' }).collect();
    Value::from(vec![letters, lower, cases]).key()
}
