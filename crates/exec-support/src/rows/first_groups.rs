//! A limit that counts groups of rows, and so can end an input that would never end by itself.

use std::fmt;
use std::sync::Arc;

use arrow::array::{AsArray, BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::datatypes::Int64Type;
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::logical_expr::{Expr, LogicalPlan};
use futures::TryStreamExt;

use crate::operator::{Flow, Keep, Operator, Producer, RowMapping, Run, Shape};

/// Of rows that arrive grouped by a key, keeps those that pass a condition, in the first groups that have any.
///
/// It tests the condition itself, since it must see that the last group is over even if no later row passes.
#[derive(Debug, Clone)]
pub struct FirstGroups {
    count: u64,
    key: Expr,
    condition: Expr,
}

impl FirstGroups {
    /// Keeps `count` groups. The key is an Int64, and the condition a Boolean.
    pub fn new(count: u64, key: Expr, condition: Expr) -> Self {
        Self { count, key, condition }
    }

    /// The plan that limits the rows of `input`.
    pub fn build(self, input: LogicalPlan) -> Result<LogicalPlan> {
        let shape = Shape::new(vec![input], vec![self.key, self.condition], Vec::new(), &Keep::default());
        shape.plan(GroupLimit(self.count))
    }
}

struct GroupLimit(u64);

impl Operator for GroupLimit {
    fn name(&self) -> &'static str {
        "FirstGroupsExec"
    }

    fn flow(&self) -> Flow {
        Flow { serial: true, ..Flow::of(RowMapping::InOrder) }
    }

    fn execute(self: Arc<Self>, run: Run) -> Result<SendableRecordBatchStream> {
        let counter = GroupCounter { input: Some(run.input()?), left: self.0, current: None };
        Ok(run.stream(counter))
    }
}

struct GroupCounter {
    input: Option<SendableRecordBatchStream>,
    /// How many more groups may be opened.
    left: u64,
    /// The key of the last row that was kept.
    current: Option<Option<i64>>,
}

impl Producer for GroupCounter {
    async fn next(&mut self, run: &mut Run) -> Result<Option<RecordBatch>> {
        let Some(input) = &mut self.input else { return Ok(None) };
        let Some(batch) = input.try_next().await? else { return Ok(None) };
        let _timer = run.time.timer();
        let arguments = run.plan.evaluate(&batch)?;
        let (keys, passes) =
            Option::zip(arguments[0].as_primitive_opt::<Int64Type>(), arguments[1].as_boolean_opt())
                .ok_or_else(|| internal_datafusion_err!("groups need an Int64 key and a Boolean condition"))?;
        let mut kept = vec![false; batch.num_rows()];
        for (row, (key, passes)) in keys.iter().zip(passes).enumerate() {
            let is_new = self.current != Some(key);
            if is_new && self.left == 0 {
                self.input = None;
                break;
            }
            if passes == Some(true) {
                (kept[row], self.current) = (true, Some(key));
                self.left -= u64::from(is_new);
            }
        }
        run.extended(&filter_record_batch(&batch, &BooleanArray::from(kept))?, None).map(Some)
    }
}

impl fmt::Display for GroupLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "count={}", self.0)
    }
}
