//! The grouping operator, in one phase or two.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, make_comparator};
use arrow::compute::SortOptions;
use arrow::datatypes::SchemaRef;
use datafusion::common::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::aggregates::{AggregateExec, aggregate_expressions};
use futures::TryStreamExt;

use super::Plan;
use super::groups::Groups;
use super::locality::Locality;
use super::spill::Spilling;
use crate::operator::{Flow, Operator, OperatorExec, Producer, Run};

pub(super) struct Grouping {
    pub phase: Phase,
    /// How many of the operator's arguments, from the first on, are keys.
    pub keys: usize,
    pub calls: Vec<Arc<AggregateFunctionExpr>>,
    /// For each call, its arguments among the operator's.
    pub arguments: Vec<Range<usize>>,
    /// The keys, then the state of each call.
    pub state_schema: SchemaRef,
    pub rows_schema: SchemaRef,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    /// From rows to results. Without a key whose equal values are in one partition, it takes a single partition.
    Whole { local_key: Option<(Locality, usize)> },
    /// From rows to states. A key may come more than once.
    Partial,
    /// From states to results.
    Final,
}

/// A clustered grouping emits its finished groups after this many rows, so that its table stays in the cache.
const CLUSTER_ROWS: usize = 2048;

impl Grouping {
    /// One phase of what DataFusion's two aggregates do.
    pub fn plan(phase: Phase, first: &AggregateExec, last: &AggregateExec, input: Plan) -> Result<Plan> {
        let reader = if phase == Phase::Final { last } else { first };
        let mut expressions = reader.group_expr().input_exprs();
        let (keys, mut arguments) = (expressions.len(), Vec::new());
        for own in aggregate_expressions(reader.aggr_expr(), reader.mode(), keys)? {
            arguments.push(expressions.len()..expressions.len() + own.len());
            expressions.extend(own);
        }
        let (calls, state_schema, rows_schema) = (first.aggr_expr().to_vec(), first.schema(), first.input_schema());
        let schema = if phase == Phase::Partial { first.schema() } else { last.schema() };
        OperatorExec::over(
            Self { phase, keys, calls, arguments, state_schema, rows_schema },
            expressions,
            schema,
            input,
        )
    }

    pub fn clustered_key(&self) -> Option<usize> {
        match self.phase {
            Phase::Whole { local_key: Some((locality, key)) } if locality >= Locality::Clustered => Some(key),
            _ => None,
        }
    }
}

impl Operator for Grouping {
    fn name(&self) -> &'static str {
        "GroupExec"
    }

    fn flow(&self) -> Flow {
        let partitioned_by = if self.phase == Phase::Final { self.keys } else { 0 };
        Flow { serial: self.phase == Phase::Whole { local_key: None }, partitioned_by, ..Flow::default() }
    }

    fn execute(self: Arc<Self>, run: Run) -> Result<SendableRecordBatchStream> {
        let (input, groups) = (Some(run.input()?), Groups::new(Arc::clone(&self))?);
        Ok(run.stream(Aggregating { grouping: self, input, groups, passes_rows: false, spilling: None }))
    }
}

struct Aggregating {
    grouping: Arc<Grouping>,
    input: Option<SendableRecordBatchStream>,
    groups: Groups,
    passes_rows: bool,
    spilling: Option<Spilling>,
}

impl Producer for Aggregating {
    async fn next(&mut self, run: &mut Run) -> Result<Option<RecordBatch>> {
        let is_partial = self.grouping.phase == Phase::Partial;
        while let Some(input) = &mut self.input {
            let Some(batch) = input.try_next().await? else {
                self.input = None;
                let _timer = run.time.timer();
                return self.groups.emit(is_partial)?.map(|(columns, rows)| run.batch(columns, rows)).transpose();
            };
            run.pace.check().await?;
            if batch.num_rows() > 0
                && let Some(output) = self.add(&batch, run)?
            {
                return Ok(Some(output));
            }
        }
        match &mut self.spilling {
            Some(spilling) => spilling.next().await?.map(|(columns, rows)| run.batch(columns, rows)).transpose(),
            None => Ok(None),
        }
    }
}

impl Aggregating {
    /// Takes in a batch, and gives the groups that need not or cannot wait.
    fn add(&mut self, batch: &RecordBatch, run: &mut Run) -> Result<Option<RecordBatch>> {
        let time = run.time.clone();
        let (_timer, arguments) = (time.timer(), run.plan.evaluate(batch)?);
        let mut output = None;
        if self.passes_rows {
            output = Some(self.groups.states_of_rows(&arguments)?);
        } else if let Some(last_cluster) = self.start_of_last_cluster(&arguments)? {
            let part =
                |rows: Range<usize>| Vec::from_iter(arguments.iter().map(|all| all.slice(rows.start, rows.len())));
            self.groups.add(&part(0..last_cluster))?;
            output = self.groups.emit(false)?;
            self.groups.add(&part(last_cluster..batch.num_rows()))?;
        } else {
            self.groups.add(&arguments)?;
            let fits = run.try_hold(self.groups.bytes());
            if self.grouping.phase == Phase::Partial {
                self.passes_rows = self.groups.is_futile();
                if self.passes_rows || !fits {
                    output = self.groups.emit(true)?;
                    self.groups = Groups::new(Arc::clone(&self.grouping))?;
                    run.reservation().free();
                }
            } else if !fits && let Some(rest) = self.input.take() {
                let held = std::mem::replace(&mut self.groups, Groups::new(Arc::clone(&self.grouping))?);
                self.spilling = Some(Spilling::start(Arc::clone(&self.grouping), held, rest, run)?);
            }
        }
        output.map(|(columns, rows)| run.batch(columns, rows)).transpose()
    }

    /// The row from which on a batch's groups may go on in the next one, if those before it should be emitted now.
    fn start_of_last_cluster(&self, arguments: &[ArrayRef]) -> Result<Option<usize>> {
        let rows = arguments[0].len();
        let Some(key) = self.grouping.clustered_key().filter(|_| self.groups.rows + rows >= CLUSTER_ROWS) else {
            return Ok(None);
        };
        let compare = make_comparator(&arguments[key], &arguments[key], SortOptions::default())?;
        let (mut before, mut start) = (0, rows - 1);
        if compare(before, start).is_eq() {
            return Ok(None);
        }
        while before + 1 < start {
            let middle = before.midpoint(start);
            *(if compare(middle, rows - 1).is_eq() { &mut start } else { &mut before }) = middle;
        }
        Ok(Some(start))
    }
}

impl fmt::Display for Grouping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |key: usize| self.state_schema.field(key).name().as_str();
        let keys: Vec<_> = (0..self.keys).map(name).collect();
        let calls: Vec<_> = self.calls.iter().map(|call| call.name()).collect();
        write!(f, "by=[{}], calls=[{}]", keys.join(", "), calls.join(", "))?;
        match self.phase {
            Phase::Whole { local_key: Some((locality, key)) } => write!(f, ", {locality:?} on {}", name(key)),
            Phase::Whole { local_key: None } => Ok(()),
            Phase::Partial => f.write_str(", partial"),
            Phase::Final => f.write_str(", final"),
        }
    }
}
