//! Finds two columns whose names say that they are a relationship's ends.

use itertools::Itertools;

use crate::init::read::{Column, Table};
use crate::init::vocabulary::{Certainty, END_WORDS, KIND_WORDS};

/// Every pair of these is tried, and a table of features may have thousands of numbered columns.
const MAX_CANDIDATES: usize = 100;

#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub columns: [&'a Column; 2],
    pub certainty: Certainty,
}

/// Such as `from_station` and `to_station`, or `user1` and `user2`. Ids are preferred to names.
pub fn named(table: &Table) -> Option<Pair<'_>> {
    let is_kind = |column: &Column| column.meaning.nouns.last().is_some_and(|last| KIND_WORDS.contains(&last.as_str()));
    let usable = table.stored().filter(|column| column.may_refer() && !column.meaning.is_measure() && !is_kind(column));
    let may_be_end = |column: &&Column| {
        column.meaning.nouns != column.meaning.subject
            || column.meaning.is_role()
            || column.name.contains(['1', '2'])
            || column.meaning.has_id_word()
    };
    let pairs = usable.filter(may_be_end).take(MAX_CANDIDATES).permutations(2).filter_map(|columns| {
        let columns = [columns[0], columns[1]];
        Some(Pair { columns, certainty: certainty(columns)? })
    });
    pairs.min_by_key(|pair| (std::cmp::Reverse(pair.certainty), !pair.has_ids(), !pair.columns[0].meaning.is_generic()))
}

impl Pair<'_> {
    pub fn has_ids(&self) -> bool {
        self.columns.iter().all(|column| column.meaning.has_id_word())
    }

    pub fn may_be_years(&self) -> bool {
        let is_years = |column: &&Column| column.values.range().is_some_and(|(low, high)| low >= 1000 && high < 2200);
        !self.has_ids() && self.columns.iter().all(is_years)
    }
}

fn certainty([source, target]: [&Column; 2]) -> Option<Certainty> {
    let without = |column: &Column, dropped: &str| {
        let nouns = &column.meaning.nouns;
        nouns
            .iter()
            .any(|noun| noun == dropped)
            .then(|| nouns.iter().filter(|noun| *noun != dropped).cloned().collect_vec())
    };
    let key_words = [source, target].map(|column| column.meaning.has_key_word());
    let by_words = END_WORDS.iter().find(|([from, to], certainty)| {
        let rests = without(source, from).zip(without(target, to));
        rests.is_some_and(|(left, right)| {
            left == right && key_words[0] == key_words[1] || key_words == [true; 2] && *certainty > Certainty::Weak
        })
    });
    let is_numbered = source.name.replacen('1', "2", 1) == target.name || format!("{}2", source.name) == target.name;
    by_words.map(|(_, certainty)| *certainty).or(is_numbered.then_some(Certainty::Weak))
}
