//! Makes an order explicit, as a column.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt64Array};
use arrow::compute::SortOptions;
use arrow::datatypes::{DataType, Field};
use datafusion::common::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::logical_expr::{LogicalPlan, SortExpr};
use futures::TryStreamExt;

use crate::operator::{Flow, Keep, Operator, Producer, RowMapping, Run, Shape};

/// Adds each row's UInt64 position, from 0, in some order.
///
/// The output is one partition that is known to be sorted by the position, so a later sort by it costs nothing.
#[derive(Debug, Clone)]
pub struct RowNumber {
    name: String,
    order: Vec<SortExpr>,
    keep: Keep,
}

impl RowNumber {
    /// With no `order`, rows are numbered as they arrive.
    pub fn new(name: impl Into<String>, order: Vec<SortExpr>) -> Self {
        Self { name: name.into(), order, keep: Keep::default() }
    }

    /// Outputs only these columns.
    pub fn keep(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.keep = Keep::only(names);
        self
    }

    /// The plan that numbers the rows of `input`.
    pub fn build(self, input: LogicalPlan) -> Result<LogicalPlan> {
        let is_used = self.keep.wants(&self.name);
        let own = Vec::from_iter(is_used.then(|| Field::new(&self.name, DataType::UInt64, false)));
        let arguments = self.order.iter().map(|key| key.expr.clone()).collect();
        let shape = Shape::new(vec![input], arguments, own, &self.keep);
        shape.plan(Numbering { request: self, is_used })
    }
}

pub(super) fn sort_options(key: &SortExpr) -> SortOptions {
    SortOptions { descending: !key.asc, nulls_first: key.nulls_first }
}

struct Numbering {
    request: RowNumber,
    is_used: bool,
}

impl Operator for Numbering {
    fn name(&self) -> &'static str {
        "RowNumberExec"
    }

    fn flow(&self) -> Flow {
        let order = self.request.order.iter().map(sort_options).enumerate().collect();
        Flow { serial: true, order, numbered: self.is_used, ..Flow::of(RowMapping::OneToOne) }
    }

    fn execute(self: Arc<Self>, run: Run) -> Result<SendableRecordBatchStream> {
        let counter = Counter { input: run.input()?, next: self.is_used.then_some(0) };
        Ok(run.stream(counter))
    }
}

struct Counter {
    input: SendableRecordBatchStream,
    next: Option<u64>,
}

impl Producer for Counter {
    async fn next(&mut self, run: &mut Run) -> Result<Option<RecordBatch>> {
        let Some(batch) = self.input.try_next().await? else { return Ok(None) };
        let _timer = run.time.timer();
        let positions = self.next.as_mut().map(|next| {
            let first = std::mem::replace(next, *next + batch.num_rows() as u64);
            Arc::new(UInt64Array::from_iter_values(first..*next)) as ArrayRef
        });
        run.extended(&batch, positions).map(Some)
    }
}

impl fmt::Display for Numbering {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order: Vec<_> = self.request.order.iter().map(SortExpr::to_string).collect();
        write!(f, "{}, order=[{}]", self.request.name, order.join(", "))
    }
}
