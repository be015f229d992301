//! `apoc.map`: the functions that look into nested maps.

use foldhash::HashSet;

use super::super::definition::{Definition as D, LIST, MAP, STRING, body};
use super::arguments::{Entries, NO_ENTRIES, optional, required};
use super::results::{TO_ANY, list_of, put};
use crate::Value::{List, Map, String as Text};
use crate::budget::Budget;
use crate::error::Result;
use crate::{CypherError, Value};

/// As deep as a query may write a map. Every walk of a value recurses.
const MAX_DEPTH: usize = 100;

pub(super) const FUNCTIONS: &[D] = &[
    D::new(
        "apoc.map.removeKey",
        &[MAP, STRING, MAP],
        TO_ANY,
        body! { budget; [Map(map), key @ Text(_), rest @ ..] => remove(map, std::slice::from_ref(*key), rest, budget)? },
    )
    .requiring(2),
    D::new(
        "apoc.map.removeKeys",
        &[MAP, LIST, MAP],
        TO_ANY,
        body! { budget; [Map(map), List(keys), rest @ ..] => remove(map, keys, rest, budget)? },
    )
    .requiring(2),
    D::new(
        "apoc.map.flatten",
        &[MAP, STRING],
        TO_ANY,
        body! { budget; [Map(map), rest @ ..] => flatten(Entries::new(), map, "", optional(rest, 0, ".")?, budget)? },
    )
    .requiring(1),
    D::new(
        "apoc.map.unflatten",
        &[MAP, STRING],
        TO_ANY,
        body! { budget; [Map(map), rest @ ..] => unflatten(map, optional(rest, 0, ".")?, budget)? },
    )
    .requiring(1),
];

/// `options` may hold the map `{recursive: true}`.
fn remove(map: &Entries, keys: &[Value], options: &[&Value], budget: &Budget) -> Result<Entries> {
    let is_recursive = optional(optional(options, 0, &NO_ENTRIES)?.get("recursive").as_slice(), 0, false)?;
    budget.reserve(2 * keys.len() * size_of::<&str>())?;
    let keys = keys.iter().filter(|key| !key.is_null()).map(required::<&str>).collect::<Result<_>>()?;
    without(map, &keys, is_recursive, budget)
}

/// An inner map or list that ends up empty goes too.
fn without(map: &Entries, keys: &HashSet<&str>, is_recursive: bool, budget: &Budget) -> Result<Entries> {
    let inside = |value: &Value| match value {
        Map(inner) => without(inner, keys, true, budget).map(Map),
        _ => Ok(value.clone()),
    };
    let is_kept = |item: &Result<Value>| !matches!(item, Ok(Map(entries)) if entries.is_empty());
    let mut kept = Entries::new();
    for (key, value) in map.iter().filter(|(key, _)| !keys.contains(key.as_str())) {
        match value {
            Map(_) | List(_) if is_recursive => {
                let cleaned = match value {
                    List(items) => list_of(items.iter().map(inside).filter(is_kept), budget)?,
                    _ => inside(value)?,
                };
                if cleaned != Map(Entries::new()) && cleaned != List(Vec::new()) {
                    put(&mut kept, key, cleaned, budget)?;
                }
            }
            _ => put(&mut kept, key, value, budget)?,
        }
    }
    Ok(kept)
}

fn flatten(mut flat: Entries, map: &Entries, prefix: &str, delimiter: &str, budget: &Budget) -> Result<Entries> {
    for (key, value) in map {
        budget.reserve(prefix.len() + key.len() + delimiter.len())?;
        match value {
            Map(inner) => flat = flatten(flat, inner, &format!("{prefix}{key}{delimiter}"), delimiter, budget)?,
            _ => put(&mut flat, format!("{prefix}{key}"), value, budget)?,
        }
    }
    Ok(flat)
}

fn unflatten(flat: &Entries, delimiter: &str, budget: &Budget) -> Result<Entries> {
    let delimiter = if delimiter.is_empty() { "." } else { delimiter };
    let mut nested = Entries::new();
    for (path, value) in flat {
        if path.matches(delimiter).nth(MAX_DEPTH).is_some() {
            return Err(CypherError::too_large(format!("A map would be nested more than {MAX_DEPTH} levels deep")));
        }
        let (mut map, mut rest) = (&mut nested, path.as_str());
        while let Some((key, after)) = rest.split_once(delimiter) {
            budget.reserve(key.len() + Value::map_weight(1))?;
            let Map(inner) = map.entry(key.to_owned()).or_insert_with(|| Map(Entries::new())) else {
                return Err(CypherError::wrong_value(format!("'{path}' leads through '{key}', which holds no map")));
            };
            (map, rest) = (inner, after);
        }
        put(map, rest, value, budget)?;
    }
    Ok(nested)
}
