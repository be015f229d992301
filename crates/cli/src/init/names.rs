//! Reads meaning into the names of files and columns.

use std::collections::HashSet;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::import::heading;
use super::vocabulary::{
    CODE_WORDS, COLUMN_WORDS, END_WORDS, FILLERS, HIERARCHY_WORDS, ID_WORDS, KIND_WORDS, MEASURES, NO_IDS, PEOPLE,
    QUANTIFIERS, ROLES, TYPE_WORDS,
};

/// What a column's name says.
pub struct Meaning {
    pub words: Vec<String>,
    /// The words in the singular, without one such as `id`.
    pub nouns: Vec<String>,
    /// The nouns without those that only tell a relationship's ends apart: `station` for `from_station_id`.
    pub subject: Vec<String>,
    /// The word such as `id` or `code`.
    key_word: Option<String>,
}

impl Meaning {
    pub fn of(name: &str) -> Self {
        let name = heading(name).map_or(name, |heading| heading.property.unwrap_or_default());
        let mut words = words(name);
        let unglued = words.last().and_then(|last| unglue(last));
        if let Some((owner, key_word)) = unglued {
            words.splice(words.len() - 1.., [owner, key_word]);
        }
        let mut nouns = words.iter().map(|word| singular(word)).collect_vec();
        let is_key_word = |word: &mut String| ID_WORDS.iter().chain(&CODE_WORDS).contains(&word.as_str());
        let leads = nouns.first().is_some_and(|first| ["id", "fk"].contains(&first.as_str()));
        let key_word = nouns.pop_if(is_key_word).or_else(|| leads.then(|| nouns.remove(0)));
        let is_side = |noun: &String| END_WORDS.iter().any(|(pair, _)| pair.contains(&noun.as_str()));
        let subject = nouns.iter().filter(|noun| !is_side(noun) || is_one_of(noun, &ROLES)).cloned().collect();
        Self { words, nouns, subject, key_word }
    }

    pub fn has_key_word(&self) -> bool {
        self.key_word.is_some()
    }

    /// Unlike `zip_code` or `phone_number`.
    pub fn has_id_word(&self) -> bool {
        self.key_word.as_ref().is_some_and(|word| is_one_of(word, &ID_WORDS))
    }

    /// Whether it is the id of something, as `user_id` is, and not just `id`.
    pub fn is_id_of_something(&self) -> bool {
        self.has_id_word() && !self.nouns.is_empty()
    }

    /// Whether it is an amount or a time, as `order_count` and `start_year` are.
    pub fn is_measure(&self) -> bool {
        let is_quantified = self.nouns.len() > 1 && is_one_of(&self.nouns[0], &QUANTIFIERS);
        let ends_so = |nouns: &[String]| nouns.last().is_some_and(|last| is_one_of(last, &MEASURES));
        !self.has_id_word() && (is_quantified || ends_so(&self.nouns) || ends_so(&self.subject))
    }

    pub fn is_plural(&self) -> bool {
        self.words.last().is_some_and(|last| singular(last) != *last)
    }

    /// Whether it names someone's part, as `author` does.
    pub fn is_role(&self) -> bool {
        self.nouns.last().is_some_and(|last| is_one_of(last, &ROLES) || last == "by" && self.nouns.len() > 1)
    }

    pub fn is_person(&self) -> bool {
        self.is_role() || self.subject.last().is_some_and(|last| is_one_of(last, &PEOPLE))
    }

    /// Whether it names another row of its own table, as `parent` does.
    pub fn is_hierarchy(&self) -> bool {
        !self.is_measure()
            && (self.nouns.iter().any(|noun| is_one_of(noun, &HIERARCHY_WORDS))
                || self.words.starts_with(&["reports".into(), "to".into()])
                || self.nouns.ends_with(&["part".into(), "of".into()]))
    }

    /// Whether it says nothing of what it refers to, as `src` and `node_1` do.
    pub fn is_generic(&self) -> bool {
        self.subject
            .iter()
            .all(|noun| is_one_of(noun, &FILLERS) || ["entity", "index", "name"].contains(&noun.as_str()))
    }

    pub fn is_one_of(&self, names: &[&str]) -> bool {
        names.contains(&self.words.join("_").as_str())
    }
}

/// `custkey` is `cust` and `key`.
fn unglue(word: &str) -> Option<(String, String)> {
    let split = |key_word: &str| Some((word.strip_suffix(key_word)?.to_owned(), key_word.to_owned()));
    let is_word = |(owner, _): &(String, String)| owner.len() >= 3 && !NO_IDS.contains(&singular(word).as_str());
    ["id", "ids", "key"].into_iter().filter_map(split).find(is_word)
}

pub fn is_one_of(word: &str, words: &[&str]) -> bool {
    words.contains(&word)
}

/// Whether the word is far likelier in a header than in a cell.
pub fn is_column_word(word: &str) -> bool {
    let lists: [&[&str]; 4] = [&COLUMN_WORDS, &ID_WORDS, &KIND_WORDS, &TYPE_WORDS];
    let is_end = END_WORDS.iter().any(|(pair, _)| pair.contains(&word)) && word.len() > 1;
    is_end || lists.iter().any(|list| list.contains(&word))
}

/// The length of a short prefix that all the columns have, as in `o_orderkey` and `o_custkey`.
pub fn shared_prefix(names: &[String]) -> usize {
    let prefixes = names.iter().map(|name| name.split_once('_').map(|(prefix, _)| prefix));
    let shared = prefixes.into_iter().all_equal_value().ok().flatten();
    shared
        .filter(|prefix| names.len() > 1 && prefix.len() <= 2 && !prefix.eq_ignore_ascii_case("id"))
        .map_or(0, |prefix| prefix.len() + 1)
}

/// The name, with a number if it is taken in any letter case.
pub fn unused(name: &str, taken: &mut HashSet<String>) -> String {
    let mut numbered = std::iter::once(name.to_owned()).chain((2..).map(|number| format!("{name}{number}")));
    numbered.find(|name| taken.insert(name.to_lowercase())).unwrap_or_default()
}

/// A name's words in lower case, however it joins them.
pub fn words(name: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\p{Lu}{2,}|\p{Lu}?[\p{Alphabetic}\p{M}--\p{Lu}]+|\p{Lu}").expect("the pattern is valid")
    });
    WORD.find_iter(&name.replace("IDs", "Ids")).map(|word| word.as_str().to_lowercase()).collect()
}

/// The words in the singular, so that `towns` and `town_id` have one in common.
pub fn nouns(name: &str) -> Vec<String> {
    words(name).iter().map(|word| singular(word)).collect()
}

pub fn singular(word: &str) -> String {
    let ends = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    match word {
        "ids" => "id".to_owned(),
        "children" => "child".to_owned(),
        "people" => "person".to_owned(),
        "series" | "species" | "news" => word.to_owned(),
        _ if word.len() <= 3 || ends(&["ss", "us", "is"]) => word.to_owned(),
        _ if ends(&["sses", "xes", "ches", "shes", "tuses", "buses", "puses"]) => word[..word.len() - 2].to_owned(),
        _ if ends(&["ies"]) && !ends(&["movies", "cookies"]) => format!("{}y", &word[..word.len() - 3]),
        _ => word.strip_suffix('s').unwrap_or(word).to_owned(),
    }
}

/// The words of a file's name that say what it holds, or all of them if none does.
fn telling_words(stem: &str) -> Vec<String> {
    let all = words(stem);
    let telling = all.iter().filter(|word| !FILLERS.contains(&singular(word).as_str())).cloned().collect_vec();
    if telling.is_empty() { all } else { telling }
}

/// `order_items` is `OrderItem`.
pub fn label(stem: &str) -> String {
    let mut words = telling_words(stem);
    let last = words.pop().map_or_else(|| "node".to_owned(), |last| singular(&last));
    let capitalized = |word: &String| {
        let mut letters = word.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>()
    };
    words.iter().chain([&last]).map(capitalized).collect()
}

/// How many of the first `nouns` spell the label, wherever each has its word breaks.
pub fn starts_with(nouns: &[String], label: &str) -> Option<usize> {
    let label = self::nouns(label).concat();
    (1..=nouns.len()).find(|&count| nouns[..count].concat() == label)
}

/// The same for the last.
pub fn ends_with(nouns: &[String], label: &str) -> Option<usize> {
    let label = self::nouns(label).concat();
    (1..=nouns.len()).find(|&count| nouns[nouns.len() - count..].concat() == label)
}

/// `person_knows_person` is `KNOWS`, given the labels of its ends.
pub fn relationship_type(stem: &str, source: &str, target: &str) -> String {
    let words = telling_words(stem);
    let nouns = words.iter().map(|word| singular(word)).collect_vec();
    let start = starts_with(&nouns, source).filter(|&count| count < nouns.len()).unwrap_or(0);
    let end = nouns.len() - ends_with(&nouns[start..], target).unwrap_or(0);
    let kept = match &words[start..end] {
        _ if words.is_empty() => vec!["edge".to_owned()],
        [] => [vec!["has".to_owned()], self::nouns(target)].concat(),
        [verb] if verb == "has" => words[start..].to_vec(),
        middle => middle.to_vec(),
    };
    kept.join("_").to_uppercase()
}

/// `manager_id` is `HAS_MANAGER`, and `o_custkey` is `HAS_CUSTOMER` if that is the label.
pub fn reference_type(column: &Meaning, label: &str) -> String {
    let last = column.words[..column.nouns.len()].last().map_or("", String::as_str);
    let is_phrase = ["by", "to", "of", "in", "at", "on", "cites", "follows", "knows"].contains(&last);
    let label = nouns(label);
    match column.nouns.as_slice() {
        _ if is_phrase => column.words[..column.nouns.len()].join("_"),
        nouns if label.concat().starts_with(&nouns.concat()) => format!("has_{}", label.join("_")),
        nouns => format!("has_{}", nouns.join("_")),
    }
    .to_uppercase()
}
