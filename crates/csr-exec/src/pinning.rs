//! Lets a plan be kept for reuse without keeping what it has loaded.
//!
//! The operator in a plan is a template, which holds no data. Runs share a copy of it that does. When memory is short
//! and no run has that copy, it is evicted, and so frees its columns and indexes for eviction in turn.

use std::fmt;
use std::sync::Arc;

use datafusion::common::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::logical_expr::LogicalPlan;
use datafusion_cypher_exec::Evictor;
use datafusion_cypher_exec::operator::{CursorOperator, Flow, Operator, Run, Shape};

use crate::store::Cached;

/// An operator that reads stored data.
pub(crate) trait Pins: CursorOperator + Sized {
    /// The evictor of the tables that it reads, if it reads any.
    fn evictor(&self) -> Option<&Arc<Evictor>>;

    /// A copy that keeps what it loads.
    fn pinned(&self) -> Self;

    fn into_plan(self, shape: Shape) -> Result<LogicalPlan> {
        match self.evictor().map(Cached::new) {
            Some(pinned) => shape.plan(Pinning { template: self, pinned }),
            None => shape.plan(self),
        }
    }
}

struct Pinning<O> {
    template: O,
    pinned: Cached<O>,
}

impl<O: Pins> Operator for Pinning<O> {
    fn name(&self) -> &'static str {
        CursorOperator::name(&self.template)
    }

    fn flow(&self) -> Flow {
        CursorOperator::flow(&self.template)
    }

    fn execute(self: Arc<Self>, run: Run) -> Result<SendableRecordBatchStream> {
        let operator = self.pinned.get().unwrap_or_else(|| {
            let operator = Arc::new(self.template.pinned());
            self.pinned.set(Arc::clone(&operator));
            operator
        });
        operator.execute(run)
    }
}

impl<O: Pins> fmt::Display for Pinning<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.template.fmt(f)
    }
}
