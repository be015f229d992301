//! `apoc.text`: how alike two strings are. The usual libraries cannot stop at a deadline, and these take quadratic time.

use foldhash::HashMap;
use itertools::Itertools;

use super::super::definition::{Definition as D, STRING, body};
use super::results::{TO_BOOLEAN, TO_FLOAT, TO_INTEGER};
use crate::CypherError;
use crate::Value::String as Text;
use crate::budget::Budget;
use crate::error::Result;

/// What a measure takes for each byte of its strings, at most: a character, and a number or an entry of a table.
const BYTES_PER_BYTE: usize = 32;
/// Up to here that memory is not counted. It is freed after each row, but a reservation lasts for the batch.
const SHORT_TEXT: usize = 4096;

macro_rules! measure {
    ($name:literal, $returns:expr, $measure:expr) => {
        D::new(
            $name,
            &[STRING, STRING],
            $returns,
            body! { budget;
                [Text(a), Text(b)] => $measure(&characters(a, budget)?, &characters(b, budget)?, budget)?,
            },
        )
    };
}

pub(super) const FUNCTIONS: &[D] = &[
    measure!("apoc.text.distance", TO_INTEGER, levenshtein),
    measure!("apoc.text.levenshteinSimilarity", TO_FLOAT, levenshtein_similarity),
    measure!("apoc.text.fuzzyMatch", TO_BOOLEAN, is_fuzzy_match),
    measure!("apoc.text.hammingDistance", TO_INTEGER, hamming),
    measure!("apoc.text.jaroWinklerDistance", TO_FLOAT, jaro_winkler_distance),
    measure!("apoc.text.sorensenDiceSimilarity", TO_FLOAT, sorensen_dice),
];

fn characters(text: &str, budget: &Budget) -> Result<Vec<char>> {
    budget.reserve(if text.len() > SHORT_TEXT { text.len() * BYTES_PER_BYTE } else { 0 })?;
    Ok(text.chars().collect())
}

fn levenshtein(a: &[char], b: &[char], budget: &Budget) -> Result<i64> {
    let (long, short) = if a.len() < b.len() { (b, a) } else { (a, b) };
    // The distances from the part of `long` seen so far to each start of `short`.
    let mut row: Vec<i64> = (0..=short.len() as i64).collect();
    for from in long {
        budget.spend(row.len())?;
        let mut diagonal = row[0];
        row[0] += 1;
        for (at, to) in short.iter().enumerate() {
            let best = (diagonal + i64::from(from != to)).min(row[at].min(row[at + 1]) + 1);
            diagonal = std::mem::replace(&mut row[at + 1], best);
        }
    }
    Ok(row[short.len()])
}

fn levenshtein_similarity(a: &[char], b: &[char], budget: &Budget) -> Result<f64> {
    let length = a.len().max(b.len()).max(1) as f64;
    Ok((length - levenshtein(a, b, budget)? as f64) / length)
}

fn is_fuzzy_match(a: &[char], b: &[char], budget: &Budget) -> Result<bool> {
    let edits = match a.len() {
        0..3 => 0,
        3..5 => 1,
        _ => 2,
    };
    Ok(a.len().abs_diff(b.len()) <= 2 && levenshtein(a, b, budget)? <= edits)
}

fn hamming(a: &[char], b: &[char], budget: &Budget) -> Result<i64> {
    if a.len() != b.len() {
        let message = format!("The Hamming distance needs strings of one length, not {} and {}", a.len(), b.len());
        return Err(CypherError::wrong_value(message));
    }
    budget.scan(a.len())?;
    Ok(a.iter().zip(b).filter(|(a, b)| a != b).count() as i64)
}

fn jaro_winkler_distance(a: &[char], b: &[char], budget: &Budget) -> Result<f64> {
    let (long, short) = if a.len() > b.len() { (a, b) } else { (b, a) };
    let reach = (long.len() / 2).saturating_sub(1);
    let (mut is_matched, mut matches) = (vec![false; long.len()], Vec::new());
    for (at, c) in short.iter().enumerate() {
        budget.spend(1 + reach)?;
        let mut near = at.saturating_sub(reach)..long.len().min(at + reach + 1);
        if let Some(partner) = near.find(|other| long[*other] == *c && !is_matched[*other]) {
            is_matched[partner] = true;
            matches.push(*c);
        }
    }
    if matches.is_empty() {
        return Ok(if a == b { 0.0 } else { 1.0 });
    }
    let partners = long.iter().zip(is_matched).filter_map(|(c, is_matched)| is_matched.then_some(c));
    let transpositions = partners.zip(&matches).filter(|(a, b)| a != b).count() as f64 / 2.0;
    let matches = matches.len() as f64;
    let jaro = (matches / a.len() as f64 + matches / b.len() as f64 + (matches - transpositions) / matches) / 3.0;
    // Winkler's bonus, for similar strings that start with up to four equal characters.
    let prefix = a.iter().zip(b).take(4).take_while(|(a, b)| a == b).count() as f64;
    Ok(1.0 - if jaro < 0.7 { jaro } else { jaro + 0.1 * prefix * (1.0 - jaro) })
}

/// The share of the pairs of neighbouring characters, within words and in any case, that both strings have.
fn sorensen_dice(a: &[char], b: &[char], budget: &Budget) -> Result<f64> {
    let mut counts: HashMap<(char, char), [u32; 2]> = HashMap::default();
    for (side, text) in [a, b].into_iter().enumerate() {
        for (first, second) in text.iter().flat_map(|c| c.to_uppercase()).tuple_windows::<(char, char)>() {
            budget.tick()?;
            if !first.is_whitespace() && !second.is_whitespace() {
                counts.entry((first, second)).or_default()[side] += 1;
            }
        }
    }
    let shared: f64 = counts.values().map(|[a, b]| f64::from(*a.min(b))).sum();
    let all: f64 = counts.values().map(|[a, b]| f64::from(*a) + f64::from(*b)).sum();
    let upper = |text: &[char]| text.iter().flat_map(|c| c.to_uppercase()).collect::<String>();
    Ok(if counts.is_empty() { f64::from(upper(a) == upper(b)) } else { 2.0 * shared / all })
}
