//! `all`, `any`, `none` and `single`. An error counts only for an item that comes before the verdict is settled.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Int32Array};
use datafusion_common::Result;

use super::Quantifier;
use super::body::Compiled;
use super::closed::{count_set, passed};
use super::items::{Items, Piece};
use crate::shared::arrays::gather;
use crate::{CypherError, ErrorKind};

/// How many items of one list have failed the test, passed it, and given null.
type Tally = [usize; 3];

pub(super) fn quantify(quantifier: Quantifier, items: &Items, body: &Compiled) -> Result<ArrayRef> {
    let tallies = match tally_all(items, body).map_err(CypherError::from) {
        Err(error) if !matches!(error.kind(), ErrorKind::Timeout | ErrorKind::MemoryLimit) => {
            tally_until_settled(quantifier, items, body)?
        }
        tallies => tallies?,
    };
    let verdict = |tally @ [_, passed, unknown]: Tally| match quantifier {
        _ if is_settled(quantifier, tally) => Some(quantifier == Quantifier::Any),
        _ if unknown > 0 => None,
        Quantifier::All | Quantifier::None => Some(true),
        Quantifier::Any | Quantifier::Single => Some(passed == 1),
    };
    let verdicts = tallies.into_iter().enumerate().map(|(row, tally)| items.range(row).and(verdict(tally)));
    Ok(Arc::new(verdicts.collect::<BooleanArray>()))
}

fn is_settled(quantifier: Quantifier, [failed, passed, _]: Tally) -> bool {
    match quantifier {
        Quantifier::All => failed > 0,
        Quantifier::Any | Quantifier::None => passed > 0,
        Quantifier::Single => passed > 1,
    }
}

fn tally_all(items: &Items, body: &Compiled) -> Result<Vec<Tally>> {
    let mut tallies = vec![Tally::default(); items.rows()];
    items.for_each_piece(body, |Piece { rows, results, .. }| count(&mut tallies, rows, &results))?;
    Ok(tallies)
}

/// One position at a time, over the lists that are still open. It is slower, so it runs only after an error.
fn tally_until_settled(quantifier: Quantifier, items: &Items, body: &Compiled) -> Result<Vec<Tally>> {
    /// Few enough lists at once that copies of what the body captures stay small.
    const LISTS_AT_ONCE: usize = 64;
    let mut tallies = vec![Tally::default(); items.rows()];
    let mut lists: Vec<_> = (0..items.rows()).filter_map(|row| Some((row, items.range(row)?))).collect();
    for lists in lists.chunks_mut(LISTS_AT_ONCE) {
        loop {
            let open = lists.iter_mut().filter(|(row, _)| !is_settled(quantifier, tallies[*row]));
            let (rows, positions): (Vec<usize>, Vec<i32>) =
                open.filter_map(|(row, rest)| Some((*row, rest.next()? as i32))).unzip();
            if rows.is_empty() {
                break;
            }
            let budget = body.budget(rows.len());
            let values = gather(items.values(), &Int32Array::from(positions), &budget)?;
            let captures = body.captures(|| rows.iter().map(|row| *row as i32).collect(), &budget)?;
            let places = rows.into_iter().enumerate().map(|(place, row)| (row, place..place + 1));
            count(&mut tallies, places, &body.evaluate(vec![values], &captures, &budget)?)?;
        }
    }
    Ok(tallies)
}

/// Each of `rows` comes with the positions of its items in `results`.
fn count(
    tallies: &mut [Tally],
    rows: impl IntoIterator<Item = (usize, Range<usize>)>,
    results: &ArrayRef,
) -> Result<()> {
    let truths = passed(results)?;
    for (row, within) in rows {
        let known = results.nulls().map_or(within.len(), |nulls| count_set(nulls.inner(), within.clone()));
        let (passed, [all_failed, all_passed, unknown]) = (count_set(&truths, within.clone()), tallies[row]);
        tallies[row] = [all_failed + known - passed, all_passed + passed, unknown + within.len() - known];
    }
    Ok(())
}
