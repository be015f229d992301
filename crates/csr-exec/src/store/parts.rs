//! Which rows two versions of a table have in common.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::Arc;

use crate::id::NO_ROW;

/// Rows of some columns that are stored together and never change, such as a Lance fragment or a Parquet row group.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Part {
    pub(super) identity: String,
    pub(super) stored_rows: usize,
    pub(super) deleted: Arc<[u32]>,
}

/// It survives being quoted in another identity.
const TRANSIENT: &str = "<transient rows>";

impl Part {
    /// Two parts with the same `identity` must hold the same values.
    pub fn new(identity: impl Into<String>, stored_rows: usize) -> Self {
        Self { identity: identity.into(), stored_rows, deleted: Arc::default() }
    }

    /// An identity that no other call gives, for rows that cannot be recognised again. An identity that contains it
    /// keeps a part out of stored indexes.
    pub fn transient_identity() -> String {
        let random = RandomState::new();
        format!(
            "{TRANSIENT}{:016x}{:016x}",
            random.hash_one(std::process::id()),
            random.hash_one(std::time::Instant::now())
        )
    }

    /// Whether its identity contains a [transient](Self::transient_identity) one.
    pub fn is_transient(&self) -> bool {
        self.identity.contains(TRANSIENT)
    }

    /// Leaves out the stored rows at these ascending positions.
    #[must_use]
    pub fn without(self, deleted: Arc<[u32]>) -> Self {
        Self { deleted, ..self }
    }

    /// The same rows of columns that are computed from these. `formulas` tells one way to compute them from another.
    #[must_use]
    pub fn derived(self, formulas: &str) -> Self {
        Self { identity: format!("{formulas} of {}", self.identity), ..self }
    }

    /// The number of rows that the table has from it.
    pub fn rows(&self) -> usize {
        self.stored_rows - self.deleted.len()
    }
}

/// The rows of a new version that an old one has too. They are in the same order in both.
pub(super) struct Kept {
    pub runs: Vec<KeptRun>,
    pub old_rows: usize,
    pub new_rows: usize,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct KeptRun {
    pub old: usize,
    pub new: usize,
    pub len: usize,
}

impl Kept {
    pub fn between(old: &[Part], new: &[Part]) -> Self {
        let mut kept = Self { runs: Vec::new(), old_rows: 0, new_rows: 0 };
        let mut earlier = HashMap::new();
        for part in old {
            earlier.insert(&part.identity, (part, kept.old_rows));
            kept.old_rows += part.rows();
        }
        for part in new {
            let passed = kept.runs.last().map_or(0, |run| run.old + run.len);
            if let Some(&(before, start)) = earlier.get(&part.identity).filter(|(_, start)| *start >= passed) {
                kept.add_part((before, start), (part, kept.new_rows));
            }
            kept.new_rows += part.rows();
        }
        kept
    }

    /// A restored version has rows again that were deleted, so either side may lack a row.
    fn add_part(&mut self, (before, mut old): (&Part, usize), (after, mut new): (&Part, usize)) {
        let (mut gone_before, mut gone_after, mut stored) = (&*before.deleted, &*after.deleted, 0);
        while stored < after.stored_rows {
            let next = |gone: &[u32]| gone.first().map_or(after.stored_rows, |&row| row as usize);
            let gap = next(gone_before).min(next(gone_after));
            self.push(KeptRun { old, new, len: gap - stored });
            for (gone, row) in [(&mut gone_before, &mut old), (&mut gone_after, &mut new)] {
                let is_gone = next(gone) == gap;
                *row += gap - stored + usize::from(!is_gone);
                *gone = gone.get(usize::from(is_gone)..).unwrap_or_default();
            }
            stored = gap + 1;
        }
    }

    fn push(&mut self, run: KeptRun) {
        match self.runs.last_mut() {
            Some(last) if (last.old + last.len, last.new + last.len) == (run.old, run.new) => last.len += run.len,
            _ if run.len > 0 => self.runs.push(run),
            _ => {}
        }
    }

    /// Whether every old row is where it was.
    pub fn is_only_appended(&self) -> bool {
        self.old_rows == 0 || self.runs.first() == Some(&KeptRun { old: 0, new: 0, len: self.old_rows })
    }

    pub fn is_unchanged(&self) -> bool {
        self.old_rows == self.new_rows && self.is_only_appended()
    }

    /// The new rows that must be read.
    pub fn fresh(&self) -> Vec<Range<usize>> {
        let starts = std::iter::once(0).chain(self.runs.iter().map(|run| run.new + run.len));
        let ends = self.runs.iter().map(|run| run.new).chain([self.new_rows]);
        starts.zip(ends).map(|(start, end)| start..end).filter(|rows| !rows.is_empty()).collect()
    }

    /// The new row of an old one, if it is kept.
    pub fn new_row(&self, old: u32) -> Option<u32> {
        let run = self.runs[..self.runs.partition_point(|run| run.old <= old as usize)].last()?;
        Some(old as usize - run.old).filter(|offset| *offset < run.len).map(|offset| (run.new + offset) as u32)
    }

    /// The new row of each old one, or `NO_ROW`.
    pub fn new_row_of_each(&self) -> Vec<u32> {
        let mut rows = vec![NO_ROW; self.old_rows];
        for run in &self.runs {
            rows[run.old..run.old + run.len].iter_mut().zip(run.new as u32..).for_each(|(row, new)| *row = new);
        }
        rows
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn part(identity: &str, deleted: &[u32]) -> Part {
        Part::new(identity, 4).without(deleted.into())
    }

    #[test]
    fn follows_deleted_restored_and_replaced_rows() {
        let old = [part("a", &[1]), part("b", &[]), part("c", &[3])];
        let kept = Kept::between(&old, &[part("a", &[0, 3]), part("c", &[3]), part("d", &[])]);
        assert_eq!(kept.new_row_of_each(), [NO_ROW, 1, NO_ROW, NO_ROW, NO_ROW, NO_ROW, NO_ROW, 2, 3, 4]);
        assert_eq!(kept.fresh(), [0..1, 5..9]);
        assert_eq!((kept.new_row(0), kept.new_row(2), kept.new_row(8)), (None, None, Some(3)));
        assert!(!kept.is_only_appended());
    }

    #[test]
    fn a_part_that_moves_before_another_is_read_again() {
        let kept = Kept::between(&[part("a", &[]), part("b", &[])], &[part("b", &[]), part("a", &[])]);
        assert_eq!(kept.runs, [KeptRun { old: 4, new: 0, len: 4 }]);
    }

    #[test]
    fn tells_an_append_from_no_change() {
        let parts = [part("a", &[2]), part("b", &[]), part("c", &[])];
        assert!(Kept::between(&parts, &parts).is_unchanged());
        let appended = Kept::between(&parts[..2], &parts);
        assert!(appended.is_only_appended() && !appended.is_unchanged());
    }
}
