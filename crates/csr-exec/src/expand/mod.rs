//! Follows relationships one hop.
//!
//! A hop that only lists neighbours copies slices (`neighbours`), and one that only counts them or joins two bound
//! nodes works on whole `columns`. Every other kind looks at one input row at a time
//! (`matcher`), and lists its matches (`matches`) or counts them (`count`).

mod builder;
mod columns;
mod count;
mod matcher;
mod matches;
mod neighbours;
mod side;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt64Array};
use datafusion::common::Result;
use datafusion_cypher_exec::Evictor;
use datafusion_cypher_exec::operator::{Cursor, CursorOperator, Flow, Input, Loading, RowMapping, Run};

pub use builder::{Expand, ExpandOutput, Leg, Unmatched};

use crate::pinning::Pins;
use crate::store::Hops;

/// Stands for a null id. No table has such a row, so it has no relationships and equals no element.
const NULL_ID: u64 = u64::MAX;
/// About how many list entries one step may visit.
const STEP_WORK: usize = 1 << 19;
/// What an input row counts as, in list entries.
const ROW_WORK: usize = 16;

/// Columns are given as positions among the arguments.
#[derive(Clone)]
struct ExpandOperator {
    description: String,
    legs: Vec<LegPlan>,
    bound_target: Option<usize>,
    outputs_target: bool,
    target_differs: Vec<usize>,
    adjacent: Vec<Adjacent>,
    mode: Mode,
}

#[derive(Clone)]
struct LegPlan {
    from: usize,
    hops: Hops,
    outputs_relationship: bool,
    differs: Vec<Other>,
}

/// A relationship that a leg's must differ from.
#[derive(Clone, Copy)]
enum Other {
    Argument(usize),
    Leg(usize),
}

#[derive(Clone)]
struct Adjacent {
    from: usize,
    hops: Hops,
    wanted: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Rows,
    Count {
        weight: Option<usize>,
        unmatched: Unmatched,
    },
    Exists,
    Filter {
        matched: bool,
    },
    /// Every input row is kept, and nothing above reads the result.
    Unused,
}

impl LegPlan {
    fn differing_arguments(&self) -> impl Iterator<Item = usize> {
        self.differs
            .iter()
            .filter_map(|other| if let Other::Argument(argument) = other { Some(*argument) } else { None })
    }

    fn differing_legs(&self) -> impl Iterator<Item = usize> {
        self.differs.iter().filter_map(|other| if let Other::Leg(leg) = other { Some(*leg) } else { None })
    }
}

impl ExpandOperator {
    /// The leg, if there is just one and no test of adjacency.
    fn only_leg(&self) -> Option<&LegPlan> {
        if let ([leg], []) = (&self.legs[..], &self.adjacent[..]) { Some(leg) } else { None }
    }

    /// For each of these rows, the first leg's relationships to the target, if that is bound.
    fn connections(&self, input: &Input, rows: Range<usize>) -> Result<Option<Vec<u64>>> {
        let (Some(target), leg) = (self.bound_target, &self.legs[0]) else { return Ok(None) };
        let [nodes, targets] =
            [input.ids(leg.from)?, input.ids(target)?].map(|ids| columns::plain_ids(ids, rows.clone()));
        Ok(Some(columns::connections(leg.hops.index()?, &nodes, &targets)))
    }
}

impl CursorOperator for ExpandOperator {
    fn name(&self) -> &'static str {
        "CsrExpandExec"
    }

    fn flow(&self) -> Flow {
        Flow { never_repeats: self.mode != Mode::Rows, ..Flow::of(RowMapping::InOrder) }
    }

    fn prepare(self: Arc<Self>) -> Option<Loading> {
        Hops::prepare(self.legs.iter().map(|leg| &leg.hops).chain(self.adjacent.iter().map(|test| &test.hops)))
    }

    fn cursor(self: Arc<Self>, _run: &mut Run) -> Result<Box<dyn Cursor>> {
        Ok(match self.mode {
            Mode::Rows if self.only_leg().is_some() && self.bound_target.is_none() => {
                Box::new(neighbours::NeighboursCursor::new(self))
            }
            Mode::Rows => Box::new(matches::MatchesCursor::new(self)),
            _ => Box::new(count::CountCursor::new(self)),
        })
    }
}

impl Pins for ExpandOperator {
    fn evictor(&self) -> Option<&Arc<Evictor>> {
        self.legs.iter().map(|leg| &leg.hops).chain(self.adjacent.iter().map(|test| &test.hops)).find_map(Hops::evictor)
    }

    fn pinned(&self) -> Self {
        let mut copy = self.clone();
        let hops = copy.legs.iter_mut().map(|leg| &mut leg.hops);
        hops.chain(copy.adjacent.iter_mut().map(|test| &mut test.hops)).for_each(|hops| *hops = hops.unloaded());
        copy
    }
}

impl fmt::Display for ExpandOperator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}

/// The id arguments, which come before any other.
fn id_arguments(input: &Input) -> Vec<&UInt64Array> {
    input.arguments.iter().map_while(|argument| argument.as_primitive_opt()).collect()
}

#[inline]
fn id_at(ids: &UInt64Array, row: usize) -> u64 {
    if ids.is_valid(row) { ids.values()[row] } else { NULL_ID }
}

fn id_array(ids: Vec<u64>) -> ArrayRef {
    Arc::new(UInt64Array::from(ids))
}
