//! Names the columns of a CSV file.

use itertools::Itertools;

use super::layout::{Layout, same_but_for_case};
use crate::TextOptions;

/// The names from `columns`, the header or the positions. One that is `known` in another letter case is spelled so.
pub(super) fn of(layout: &Layout, options: &TextOptions, known: &[String]) -> Result<Vec<String>, String> {
    let mut names = match (&options.columns, &layout.header) {
        (Some(columns), Some((header, _)))
            if header.len() < columns.len() || header[columns.len()..].iter().any(|cell| !cell.trim().is_empty()) =>
        {
            return Err(format!("the header has {} fields, but `columns` has {}", header.len(), columns.len()));
        }
        (Some(columns), _) => columns.clone(),
        (None, Some((header, _))) => {
            let name = |(position, cell): (usize, &String)| match cell.trim() {
                "" => by_position(position),
                name => name.to_owned(),
            };
            header.iter().enumerate().map(name).collect()
        }
        (None, None) => (0..layout.width).map(by_position).collect(),
    };
    if options.columns.is_none() {
        respell(&mut names, known);
    }
    Ok(names)
}

pub(super) fn by_position(position: usize) -> String {
    format!("column{}", position + 1)
}

fn respell(names: &mut [String], known: &[String]) {
    let missing = known.iter().filter(|name| !names.contains(name)).unique();
    let matches = missing.filter_map(|name| {
        let alike = names.iter().positions(|own| !known.contains(own) && same_but_for_case(own, name));
        Some((alike.exactly_one().ok()?, name))
    });
    let matches = matches.collect_vec();
    // If `id` has become `ID` because the whole header is in capitals, then `NAME` is `name` too.
    let is_lower = |name: &str| name == name.to_lowercase();
    let is_capitalized = |name: &String| !is_lower(name) && !name.chars().skip(1).any(char::is_uppercase);
    let is_restyled = names.iter().all(|name| *name == name.to_uppercase()) || names.iter().all(is_capitalized);
    if is_restyled && !matches.is_empty() && known.iter().all(|name| is_lower(name)) {
        names.iter_mut().for_each(|name| *name = name.to_lowercase());
    }
    for (position, name) in matches {
        names[position].clone_from(name);
    }
}
