//! `apoc.map`, but for the functions that look into nested maps.

use itertools::Itertools;

use super::super::definition::{ANY, Definition as D, LIST, MAP, STRING, body};
use super::arguments::{BOOLEAN, Entries, entries_of, items_of, optional, required, with_entries};
use super::results::{TO_ANY, copied, java_text, list_of, put};
use super::sets::Counts;
use crate::Value::{List, Map, Null, String as Text};
use crate::budget::Budget;
use crate::error::Result;
use crate::{CypherError, Type, Value};

/// `from...(lists)` makes a map, and `set...(map, lists)` adds to one.
macro_rules! from_and_set {
    ($kind:literal, [$($parameter:expr),+], [$($list:ident),+] => $add:ident) => {[
        D::new(
            concat!("apoc.map.from", $kind),
            &[$($parameter),+],
            TO_ANY,
            body! { budget; [$(List($list)),+] => $add(Entries::new(), $($list),+, budget)? },
        ),
        D::new(
            concat!("apoc.map.set", $kind),
            &[MAP, $($parameter),+],
            TO_ANY,
            body! { budget; [Map(map), $(List($list)),+] => $add(map.clone(), $($list),+, budget)? },
        ),
    ]};
}

pub(super) const FROM_PAIRS: &[D] = &from_and_set!("Pairs", [LIST], [pairs] => add_pairs);
pub(super) const FROM_LISTS: &[D] = &from_and_set!("Lists", [LIST, LIST], [keys, values] => add_lists);
pub(super) const FROM_VALUES: &[D] = &from_and_set!("Values", [LIST], [values] => add_alternating);

pub(super) const FUNCTIONS: &[D] = &[
    D::new("apoc.map.merge", &[MAP, MAP], TO_ANY, body! { budget; maps @ [_, _] => merge(maps.iter().copied(), budget)? })
        .taking_nulls(),
    D::new("apoc.map.mergeList", &[LIST], TO_ANY, body! { budget; [List(maps)] => merge(maps, budget)? }),
    D::new(
        "apoc.map.setKey",
        &[MAP, STRING, ANY],
        TO_ANY,
        body! { budget; [Map(map), key @ Text(_), value] => add(map.clone(), [(*key, *value)], budget)? },
    )
    .taking_nulls(),
    D::new(
        "apoc.map.clean",
        &[MAP, LIST, LIST],
        TO_ANY,
        body! { budget; [Map(map), keys, values] => clean(map, items_of(keys)?, items_of(values)?, budget)? },
    )
    .taking_nulls(),
    D::new(
        "apoc.map.get",
        &[MAP, STRING, ANY, BOOLEAN],
        |types| value_type(&types[0]).unify(types.get(2).unwrap_or(&Type::Null)),
        body! { [Map(map), Text(key), rest @ ..] => get(map, key, rest.first().copied(), optional(rest, 1, true)?)?.clone() },
    )
    .requiring(2)
    .taking_nulls(),
    D::new(
        "apoc.map.mget",
        &[MAP, LIST, LIST, BOOLEAN],
        |types| Type::list(value_type(&types[0]).unify(&types.get(2).map_or(Type::Null, Type::item))),
        body! { budget; [Map(map), List(keys), rest @ ..] => copied(get_each(map, keys, rest, budget)?, budget)? },
    )
    .requiring(2)
    .taking_nulls(),
    D::new(
        "apoc.map.submap",
        &[MAP, LIST, LIST, BOOLEAN],
        TO_ANY,
        body! { budget;
            [Map(map), List(keys), rest @ ..] => add(Entries::new(), keys.iter().zip(get_each(map, keys, rest, budget)?), budget)?,
        },
    )
    .requiring(2)
    .taking_nulls(),
    D::new(
        "apoc.map.values",
        &[MAP, LIST, BOOLEAN],
        |types| Type::list(value_type(&types[0])),
        body! { budget;
            [Map(map), rest @ ..] => values(map, optional(rest, 0, &[] as &[Value])?, optional(rest, 1, false)?, budget)?,
        },
    )
    .requiring(1),
    D::new(
        "apoc.map.sortedProperties",
        &[MAP, BOOLEAN],
        |types| Type::list(Type::list(value_type(&types[0]).unify(&Type::String))),
        body! { budget; [Map(map), rest @ ..] => {
            let entries = sorted_entries(map, optional(rest, 0, true)?);
            list_of(entries.into_iter().map(|(key, value)| Ok(List(vec![key.into(), value.clone()]))), budget)?
        } },
    )
    .requiring(1),
    D::new(
        "apoc.map.groupBy",
        &[LIST, STRING],
        TO_ANY,
        body! { budget; [List(items), Text(key)] => group(items, key, |slot, item| *slot = item, budget)? },
    ),
    D::new(
        "apoc.map.groupByMulti",
        &[LIST, STRING],
        TO_ANY,
        body! { budget; [List(items), Text(key)] => group(items, key, push, budget)? },
    ),
    D::new("apoc.convert.toMap", &[ANY], |types| Some(types[0].clone()).filter(MAP).unwrap_or(Type::Any), body! { [Map(map)] => map.clone(), [_] => Null }).keeping(MAP),
];

/// The type of any of a map's values.
fn value_type(map: &Type) -> Type {
    match map {
        Type::Map(entries) => entries.iter().fold(Type::Null, |all, (_, ty)| all.unify(ty)),
        _ => Type::Any,
    }
}

/// A key that is no string becomes its text.
fn add<'a>(
    mut map: Entries,
    pairs: impl IntoIterator<Item = (&'a Value, &'a Value)>,
    budget: &Budget,
) -> Result<Entries> {
    for (key, value) in pairs {
        if key.is_null() {
            return Err(CypherError::wrong_value("The key of a map cannot be null"));
        }
        put(&mut map, java_text(key, budget)?, value, budget)?;
    }
    Ok(map)
}

fn add_pairs(map: Entries, pairs: &[Value], budget: &Budget) -> Result<Entries> {
    pairs.iter().try_fold(map, |map, pair| {
        let pair = items_of(pair)?;
        add(map, pair.first().map(|key| (key, pair.get(1).unwrap_or(&Null))), budget)
    })
}

fn add_lists(map: Entries, keys: &[Value], values: &[Value], budget: &Budget) -> Result<Entries> {
    if keys.len() != values.len() {
        return Err(CypherError::wrong_value(format!("There are {} keys for {} values", keys.len(), values.len())));
    }
    add(map, keys.iter().zip(values), budget)
}

fn add_alternating(map: Entries, items: &[Value], budget: &Budget) -> Result<Entries> {
    if !items.len().is_multiple_of(2) {
        return Err(CypherError::wrong_value("Keys and values must alternate, but the last key has no value"));
    }
    add(map, items.iter().tuples::<(_, _)>().filter(|(key, _)| !key.is_null()), budget)
}

fn merge<'a>(maps: impl IntoIterator<Item = &'a Value>, budget: &Budget) -> Result<Entries> {
    let mut merged = Entries::new();
    for map in maps {
        entries_of(map)?.iter().try_for_each(|(key, value)| put(&mut merged, key, value, budget))?;
    }
    Ok(merged)
}

/// Without these keys, without nulls, and without these values, which may be given as their text.
fn clean(map: &Entries, keys: &[Value], values: &[Value], budget: &Budget) -> Result<Entries> {
    let (keys, values, mut kept) = (Counts::of(keys, budget)?, Counts::of(values, budget)?, Entries::new());
    for (key, value) in map {
        let is_scalar = matches!(value, Value::Boolean(_) | Value::Integer(_) | Value::Float(_));
        let is_listed = || values.contains(value) || (is_scalar && values.contains(&value.to_text().into()));
        if !value.is_null() && !keys.contains(&key.as_str().into()) && !is_listed() {
            put(&mut kept, key, value, budget)?;
        }
    }
    Ok(kept)
}

fn get<'a>(map: &'a Entries, key: &str, default: Option<&'a Value>, must_exist: bool) -> Result<&'a Value> {
    match map.get(key).or(default.filter(|default| !default.is_null())) {
        None if must_exist => {
            let message = format!("The map has no key '{key}'; its keys are [{}]", map.keys().format(", "));
            Err(CypherError::wrong_value(message))
        }
        found => Ok(found.unwrap_or(&Null)),
    }
}

/// `options` are a default for each key, and whether a key without one must exist.
fn get_each<'a>(map: &'a Entries, keys: &[Value], options: &[&'a Value], budget: &Budget) -> Result<Vec<&'a Value>> {
    let (defaults, must_exist) = (optional(options, 0, &[] as &[Value])?, optional(options, 1, true)?);
    let value =
        |(at, key)| budget.tick().and_then(|()| get(map, required(key)?, defaults.get::<usize>(at), must_exist));
    keys.iter().enumerate().map(value).collect()
}

fn values(map: &Entries, keys: &[Value], pads: bool, budget: &Budget) -> Result<Value> {
    let found = keys.iter().map(|key| Ok(map.get(required::<&str>(key)?).cloned().or(pads.then_some(Null))));
    list_of(found.filter_map(Result::transpose), budget)
}

pub(super) fn sorted_entries(map: &Entries, ignores_case: bool) -> Vec<(&str, &Value)> {
    let mut entries = map.iter().map(|(key, value)| (key.as_str(), value)).collect_vec();
    if ignores_case {
        entries.sort_by_cached_key(|(key, _)| key.to_lowercase());
    }
    entries
}

/// `collect` puts an item into the value of its group, which is null at first. Items without the key are left out.
fn group(items: &[Value], key: &str, collect: fn(&mut Value, Value), budget: &Budget) -> Result<Entries> {
    let mut groups = Entries::new();
    for item in items {
        let (item, entries) = with_entries(item)?;
        budget.reserve(size_of::<(String, Value)>() + item.weight())?;
        if let Some(value) = entries.get(key).filter(|value| !value.is_null()) {
            collect(groups.entry(java_text(value, budget)?).or_default(), item.clone());
        }
    }
    Ok(groups)
}

fn push(group: &mut Value, item: Value) {
    match group {
        List(items) => items.push(item),
        _ => *group = List(vec![item]),
    }
}
