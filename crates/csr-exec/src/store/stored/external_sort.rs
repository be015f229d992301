//! Sorts more records than fit in memory: sorted runs go to a temporary file, and are merged from there.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use arrow::buffer::Buffer;
use arrow::datatypes::ToByteSlice;
use datafusion::common::Result;
use datafusion::execution::memory_pool::MemoryReservation;
use itertools::Itertools;

use super::piece::map;
use crate::store::table::Origin;

/// Two pieces are written at once, and an adjacency has two sorts, so together they take half of the memory.
const SORTS_IN_MEMORY: usize = 8;
/// Longer runs are no faster.
const MOST_RUN_BYTES: usize = 128 << 20;

pub(super) type Record = [u32; 3];

pub(super) struct ExternalSort {
    run: Vec<Record>,
    run_length: usize,
    /// It has no name, so that it goes with the process.
    spilled: File,
    count: usize,
    _reservation: MemoryReservation,
}

impl ExternalSort {
    /// For up to `most` records.
    pub fn new(most: usize, origin: &Origin, folder: &Path) -> Result<Self> {
        let bytes = (origin.storage.memory_limit() / SORTS_IN_MEMORY).min(MOST_RUN_BYTES);
        let run_length = most.min(bytes / size_of::<Record>()).max(1);
        let _reservation = origin.reserve("sorting the index", run_length * size_of::<Record>())?;
        let (run, spilled) = (Vec::with_capacity(run_length), tempfile::tempfile_in(folder)?);
        Ok(Self { run, run_length, spilled, count: 0, _reservation })
    }

    pub fn count(&self) -> usize {
        self.count
    }

    #[inline]
    pub fn push(&mut self, record: Record) -> io::Result<()> {
        if self.run.len() == self.run_length {
            self.run.sort_unstable_by_key(packed);
            self.spilled.write_all(self.run.as_flattened().to_byte_slice())?;
            self.run.clear();
        }
        self.run.push(record);
        self.count += 1;
        Ok(())
    }

    /// Visits the records in ascending order.
    pub fn for_each(&mut self, mut visit: impl FnMut(Record) -> Result<()>) -> Result<()> {
        self.run.sort_unstable_by_key(packed);
        if self.count == self.run.len() {
            return self.run.iter().try_for_each(|&record| visit(record));
        }
        let spilled = Buffer::from(map(&self.spilled)?);
        let runs = spilled.typed_data::<u32>().as_chunks::<3>().0.chunks(self.run_length).chain([self.run.as_slice()]);
        runs.kmerge_by(|left, right| packed(left) < packed(right)).try_for_each(|&record| visit(record))
    }
}

/// One comparison in place of three.
#[inline]
fn packed(&[first, second, third]: &Record) -> u128 {
    u128::from(first) << 64 | u128::from(second) << 32 | u128::from(third)
}
