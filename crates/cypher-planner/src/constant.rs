//! What planning evaluates.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::Schema;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::config::ConfigOptions;
use datafusion::execution::context::ExecutionProps;
use datafusion::execution::memory_pool::GreedyMemoryPool;
use datafusion::logical_expr::{ColumnarValue, Expr};
use datafusion::physical_expr::create_physical_expr;
use datafusion_cypher_slot::ExecutionSlot;
use datafusion_cypher_udfs::Typed;

use crate::Result;

/// The memory for what planning evaluates, unless the caller gives a pool. A `LIMIT` needs next to none.
const DEFAULT_MEMORY: usize = 64 << 20;

/// A slot without a deadline.
pub(crate) fn default_slot() -> ExecutionSlot {
    ExecutionSlot::new(Some(Arc::new(GreedyMemoryPool::new(DEFAULT_MEMORY))))
}

/// The value of an expression without columns, within the deadline and the memory of `slot`.
pub(crate) fn evaluate(constant: &Expr, slot: Option<&ExecutionSlot>) -> Result<ScalarValue> {
    let mut properties = ExecutionProps::new();
    properties.config_options = slot.map(|slot| {
        let mut options = ConfigOptions::new();
        slot.install(&mut options);
        Arc::new(options)
    });
    let one_row = RecordBatchOptions::new().with_row_count(Some(1));
    let batch = RecordBatch::try_new_with_options(Schema::empty().into(), Vec::new(), &one_row)?;
    Ok(match create_physical_expr(constant, &DFSchema::empty(), &properties)?.evaluate(&batch)? {
        ColumnarValue::Scalar(value) => value,
        ColumnarValue::Array(array) => ScalarValue::try_from_array(&array, 0)?,
    })
}

/// The value of a call on literals that could fail, if it does not. A function whose result can be much larger than
/// its arguments is volatile, and is left for the query's run.
pub(crate) fn fold(call: &Typed) -> Option<ScalarValue> {
    let Expr::ScalarFunction(function) = &call.expr else { return None };
    let is_constant = function.args.iter().all(|argument| matches!(argument, Expr::Literal(..)));
    (is_constant && !call.expr.is_volatile() && call.can_fail()).then(|| evaluate(&call.expr, None).ok())?
}
