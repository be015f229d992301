//! Probes each table for each input row.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt64Array};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion_cypher_exec::operator::{Cursor, Input, Loading, Run, Runs, Selection, Step};
use futures::future::try_join_all;

use super::{ProbePlan, SeekOperator, Sought, item_type};
use crate::element_id;
use crate::id::NO_ROW;
use crate::store::{Key, Keys};

/// The look-ups and scanned rows of one step.
const STEP_WORK: usize = 1 << 17;
const LOOK_UP_WORK: usize = 8;

pub(super) struct SeekCursor {
    seek: Arc<SeekOperator>,
    /// One for each argument. Empty between input batches.
    probes: Vec<Probes>,
    row: usize,
    table: usize,
    item: usize,
    resume: Resume,
}

/// Where the search for one value in one table goes on.
#[derive(Clone, Copy, PartialEq)]
enum Resume {
    Start,
    /// At this row, which has the value.
    Chain(u32),
    /// At this row of a scan.
    Scan(usize),
    Done,
}

impl SeekCursor {
    pub fn new(seek: Arc<SeekOperator>) -> Self {
        Self { seek, probes: Vec::new(), row: 0, table: 0, item: 0, resume: Resume::Start }
    }

    fn begin(&mut self, input: &Input) -> Result<Option<Loading>> {
        let probes = input.arguments.iter().zip(&self.seek.probes).map(|(values, plan)| Probes::new(values, plan));
        self.probes = probes.collect::<Result<_>>()?;
        let missing = self.seek.tables.iter().filter_map(|(sought, argument)| match sought {
            Sought::Key(nodes, map) => map.get().is_none().then(|| {
                let nodes = Arc::clone(nodes);
                Box::pin(async move { nodes.warm().await }) as Loading
            }),
            Sought::Column { index, .. } if index.get().is_some() => None,
            Sought::Column { column, .. } => column.prepare_probes(self.probes[*argument].keys.len()),
        });
        let missing: Vec<_> = missing.collect();
        Ok((!missing.is_empty()).then(|| Box::pin(async { try_join_all(missing).await.map(drop) }) as Loading))
    }
}

impl Cursor for SeekCursor {
    fn step(&mut self, input: &Input, run: &mut Run) -> Result<Step> {
        if self.probes.is_empty()
            && let Some(loading) = self.begin(input)?
        {
            return Ok(Step::Wait(loading));
        }
        let mut found = Found { ids: Vec::new(), limit: run.batch_size, work: 0 };
        let mut runs = Runs::default();
        while self.row < input.rows && found.ids.len() < found.limit && found.work < STEP_WORK {
            let Some((sought, argument)) = self.seek.tables.get(self.table) else {
                (self.row, self.table) = (self.row + 1, 0);
                continue;
            };
            let probes = &self.probes[*argument];
            let items = probes.items_of(self.row);
            if self.item < items.len() {
                let before = found.ids.len();
                let key = probes.key(items.start + self.item);
                self.resume = key.map_or(Ok(Resume::Done), |key| found.search(sought, key, self.resume))?;
                runs.push(self.row, found.ids.len() - before);
                if self.resume != Resume::Done {
                    continue;
                }
            }
            found.work += LOOK_UP_WORK;
            (self.item, self.resume) = (self.item + 1, Resume::Start);
            if self.item >= items.len() {
                (self.table, self.item) = (self.table + 1, 0);
            }
        }
        let finished = self.row == input.rows;
        if finished {
            self.row = 0;
            self.probes.clear();
        }
        let ids = self.seek.outputs_ids.then(|| Arc::new(UInt64Array::from(found.ids)) as ArrayRef);
        Ok(Step::Output { rows: Selection::Runs(runs), columns: ids.into_iter().collect(), finished })
    }
}

/// The output of one step.
struct Found {
    ids: Vec<u64>,
    limit: usize,
    work: usize,
}

impl Found {
    fn search(&mut self, sought: &Sought, key: Key<'_>, resume: Resume) -> Result<Resume> {
        let (table, data, index) = match sought {
            Sought::Key(nodes, map) => {
                self.ids.extend(map.loaded()?.find(key).map(|row| element_id(nodes.number(), row)));
                return Ok(Resume::Done);
            }
            Sought::Column { table, data, index, .. } => (*table, data, index),
        };
        // Another query may finish the index during a scan, which then runs to its end.
        let start = match (resume, index.get()) {
            (Resume::Start | Resume::Chain(_), Some(index)) => {
                let mut row = if let Resume::Chain(row) = resume { row } else { index.first(key) };
                while row != NO_ROW && self.ids.len() < self.limit {
                    self.ids.push(element_id(table, row));
                    row = index.next(row);
                }
                return Ok(if row == NO_ROW { Resume::Done } else { Resume::Chain(row) });
            }
            (Resume::Scan(start), _) => start,
            _ => 0,
        };
        let Some(window) = data.loaded()?.window(start, STEP_WORK) else { return Ok(Resume::Done) };
        let keys = Keys::of(&window)?;
        let mut scanned = 0;
        while scanned < keys.len() && self.ids.len() < self.limit {
            let found = keys.position(key, scanned);
            self.ids.extend(found.map(|row| element_id(table, (start + row) as u32)));
            scanned = found.map_or(keys.len(), |row| row + 1);
        }
        self.work += scanned;
        Ok(Resume::Scan(start + scanned))
    }
}

/// The values sought for one input batch.
struct Probes {
    keys: Keys,
    lists: Option<DistinctItems>,
}

/// Row `r` seeks the keys at `positions[offsets[r]..offsets[r + 1]]`.
struct DistinctItems {
    offsets: Vec<usize>,
    positions: Vec<usize>,
}

impl Probes {
    fn new(values: &ArrayRef, plan: &ProbePlan) -> Result<Self> {
        if !plan.is_list {
            return Ok(Self { keys: Keys::like(values, &plan.column_type)?, lists: None });
        }
        let lists = match values.data_type() {
            DataType::List(_) => Arc::clone(values),
            other => cast(values, &DataType::new_list(item_type(other)?.clone(), true))?,
        };
        let lists = lists.as_list::<i32>();
        let bounds = lists.value_offsets();
        let (first, end) = (bounds[0] as usize, bounds[lists.len()] as usize);
        let keys = Keys::like(&lists.values().slice(first, end - first), &plan.column_type)?;

        let mut items = DistinctItems { offsets: vec![0], positions: Vec::new() };
        let mut seen = HashSet::with_hasher(foldhash::fast::RandomState::default());
        for (row, bounds) in bounds.windows(2).enumerate() {
            if lists.is_valid(row) {
                let positions = bounds[0] as usize - first..bounds[1] as usize - first;
                seen.clear();
                seen.shrink_to(positions.len() * 4);
                items.positions.extend(positions.filter(|&at| keys.get(at).is_some_and(|key| seen.insert(key))));
            }
            items.offsets.push(items.positions.len());
        }
        drop(seen);
        Ok(Self { keys, lists: Some(items) })
    }

    fn items_of(&self, row: usize) -> Range<usize> {
        self.lists.as_ref().map_or(row..row + 1, |lists| lists.offsets[row]..lists.offsets[row + 1])
    }

    fn key(&self, item: usize) -> Option<Key<'_>> {
        self.keys.get(self.lists.as_ref().map_or(item, |lists| lists.positions[item]))
    }
}
