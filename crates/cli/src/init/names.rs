//! Reads meaning into the names of files and columns.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

const KEY_WORDS: [&str; 7] = ["id", "key", "uuid", "guid", "pk", "code", "fk"];
/// Words in a file's name that say nothing of what it holds.
const FILLERS: [&str; 8] = ["node", "vertex", "vertice", "edge", "rel", "relationship", "latest", "table"];

/// A name's words in lower case, however it joins them.
pub fn words(name: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\p{Lu}{2,}|\p{Lu}?[\p{Alphabetic}\p{M}--\p{Lu}]+|\p{Lu}").expect("the pattern is valid")
    });
    WORD.find_iter(name).map(|word| word.as_str().to_lowercase()).collect()
}

/// The words in the singular, so that `towns` and `town_id` have one in common.
pub fn nouns(name: &str) -> Vec<String> {
    words(name).iter().map(|word| singular(word)).collect()
}

fn singular(word: &str) -> String {
    let ends = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    match word {
        "people" => "person".to_owned(),
        "series" | "species" | "news" => word.to_owned(),
        _ if word.len() <= 3 || ends(&["ss", "us", "is"]) => word.to_owned(),
        _ if ends(&["sses", "xes", "ches", "shes", "tuses", "buses"]) => word[..word.len() - 2].to_owned(),
        _ if ends(&["ies"]) && !ends(&["movies", "cookies"]) => format!("{}y", &word[..word.len() - 3]),
        _ => word.strip_suffix('s').unwrap_or(word).to_owned(),
    }
}

pub fn is_key_word(word: &str) -> bool {
    KEY_WORDS.contains(&word)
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

/// `person_knows_person` is `KNOWS`, given the labels of its ends.
pub fn relationship_type(stem: &str, source: &str, target: &str) -> String {
    let words = telling_words(stem);
    let nouns = words.iter().map(|word| singular(word)).collect_vec();
    let (source, target) = (self::nouns(source), self::nouns(target));
    let start = if nouns.starts_with(&source) && nouns.len() > source.len() { source.len() } else { 0 };
    let end = nouns.len() - if nouns[start..].ends_with(&target) { target.len() } else { 0 };
    let kept = match &words[start..end] {
        [] => [&["has".to_owned()], target.as_slice()].concat(),
        [verb] if verb == "has" => words[start..].to_vec(),
        middle => middle.to_vec(),
    };
    kept.join("_").to_uppercase()
}

/// `manager_id` is `HAS_MANAGER`.
pub fn reference_type(column: &str) -> String {
    let mut words = words(column);
    if words.len() > 1 {
        words.pop_if(|last| is_key_word(last));
    }
    let is_phrase = words.last().is_some_and(|last| ["by", "to", "of", "in", "at"].contains(&last.as_str()));
    format!("{}{}", if is_phrase { "" } else { "HAS_" }, words.join("_").to_uppercase())
}

/// Whether `name` has all the words of `label`, in order.
pub fn mentions(name: &str, label: &str) -> bool {
    let (name, label) = (nouns(name), nouns(label));
    !label.is_empty() && (name.windows(label.len()).any(|part| part == label) || name.concat() == label.concat() + "id")
}
