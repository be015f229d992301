//! The leaf that reads the current chunk of outer rows, which travels in the task's context.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{DataType, Field};
use datafusion::common::{Result, exec_datafusion_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::SessionConfig;

use super::SharedInput;
use crate::operator::{Flow, Operator, Producer, Run, Shape};

impl SharedInput {
    /// A leaf for the inner plan, which may have any number of them, also inside other [`Apply`](super::Apply)s.
    pub fn build(&self, outer: &LogicalPlan) -> Result<LogicalPlan> {
        let mut own = vec![Field::new(&self.row_number, DataType::UInt32, false)];
        for name in &self.columns {
            own.push(outer.schema().field_with_unqualified_name(name)?.as_ref().clone().with_nullable(true));
        }
        Shape { own, ..Default::default() }.plan(Leaf(self.clone()))
    }

    /// A context in which this input's leaves give `columns`. It has no functions: physical plans hold their own.
    pub(super) fn context(
        &self,
        columns: Vec<ArrayRef>,
        config: &SessionConfig,
        task: &TaskContext,
    ) -> Arc<TaskContext> {
        let chunk = SharedChunk { id: self.id, columns, enclosing: config.get_extension() };
        Arc::new(TaskContext::new(
            task.task_id(),
            task.session_id(),
            config.clone().with_extension(Arc::new(chunk)),
            HashMap::new(),
            HashMap::new(),
            HashMap::new(),
            HashMap::new(),
            task.runtime_env(),
        ))
    }
}

struct SharedChunk {
    id: u64,
    columns: Vec<ArrayRef>,
    enclosing: Option<Arc<SharedChunk>>,
}

pub(super) struct Leaf(SharedInput);

impl Operator for Leaf {
    fn name(&self) -> &'static str {
        "SharedInputExec"
    }

    fn flow(&self) -> Flow {
        Flow { unique: Some(self.0.row_number.clone()), ..Flow::default() }
    }

    fn execute(self: Arc<Self>, run: Run) -> Result<SendableRecordBatchStream> {
        let innermost = run.task.session_config().get_extension::<SharedChunk>();
        let chunk = std::iter::successors(innermost.as_deref(), |chunk| chunk.enclosing.as_deref())
            .find(|chunk| chunk.id == self.0.id)
            .ok_or_else(|| exec_datafusion_err!("the shared input `{}` ran outside its Apply", self.0.row_number))?;
        let batch = run.batch(chunk.columns.clone(), chunk.columns[0].len())?;
        Ok(run.stream(OneBatch(Some(batch))))
    }
}

struct OneBatch(Option<RecordBatch>);

impl Producer for OneBatch {
    async fn next(&mut self, _job: &mut Run) -> Result<Option<RecordBatch>> {
        Ok(self.0.take())
    }
}

impl fmt::Display for Leaf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "row={}, columns=[{}]", self.0.row_number, self.0.columns.join(", "))
    }
}
