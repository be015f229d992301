//! The functions of Neo4j's APOC library that only compute. Each namespace has its own ways with nulls, which are kept.

mod arguments;
mod casing;
mod dates;
mod encodings;
mod json;
mod lists;
mod maps;
mod nested_maps;
mod numbers;
mod printf;
mod regexes;
mod results;
mod selections;
mod sets;
mod similarity;
mod sorting;
mod text;

use super::definition::Definition;

pub(super) static TABLES: [&[Definition]; 18] = [
    casing::FUNCTIONS,
    dates::FUNCTIONS,
    encodings::FUNCTIONS,
    json::FUNCTIONS,
    lists::FUNCTIONS,
    maps::FROM_LISTS,
    maps::FROM_PAIRS,
    maps::FROM_VALUES,
    maps::FUNCTIONS,
    nested_maps::FUNCTIONS,
    numbers::FUNCTIONS,
    printf::FUNCTIONS,
    regexes::FUNCTIONS,
    selections::FUNCTIONS,
    sets::FUNCTIONS,
    similarity::FUNCTIONS,
    sorting::FUNCTIONS,
    text::FUNCTIONS,
];

/// Further names, each with the function that it stands for. APOC 5 dropped many of them, but they are still written.
pub(super) const ALIASES: [(&str, &str); 14] = [
    ("apoc.coll.reverse", "reverse"),
    ("apoc.convert.toBooleanList", "toBooleanList"),
    ("apoc.convert.toFloat", "toFloatOrNull"),
    ("apoc.convert.toIntList", "toIntegerList"),
    ("apoc.convert.toInteger", "toIntegerOrNull"),
    ("apoc.convert.toSet", "apoc.coll.toSet"),
    ("apoc.convert.toStringList", "toStringList"),
    ("apoc.create.uuid", "randomUUID"),
    ("apoc.date.currentTimestamp", "timestamp"),
    ("apoc.map.setEntry", "apoc.map.setKey"),
    ("apoc.coll.containsAllSorted", "apoc.coll.containsAll"),
    ("apoc.coll.containsSorted", "apoc.coll.contains"),
    ("apoc.text.levenshteinDistance", "apoc.text.distance"),
    ("apoc.text.regreplace", "apoc.text.replace"),
];
