//! The deadline check inside a join's filter or a sort's key.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{FieldRef, Schema};
use datafusion::common::Result;
use datafusion::common::utils::take_function_args;
use datafusion::logical_expr::ColumnarValue;
use datafusion::physical_expr::PhysicalExpr;
use datafusion_cypher_slot::ExecutionSlot;

/// Checks the slot, then evaluates an expression. Unlike an `AND`, it adds no work for each row.
#[derive(Debug)]
pub(crate) struct DeadlineCheck {
    condition: Arc<dyn PhysicalExpr>,
    slot: ExecutionSlot,
}

impl DeadlineCheck {
    pub fn before(condition: Arc<dyn PhysicalExpr>, slot: &ExecutionSlot) -> Arc<dyn PhysicalExpr> {
        let condition = condition.downcast_ref::<Self>().map_or(&condition, |checked| &checked.condition);
        Arc::new(Self { condition: Arc::clone(condition), slot: slot.clone() })
    }
}

impl PhysicalExpr for DeadlineCheck {
    fn evaluate(&self, batch: &RecordBatch) -> Result<ColumnarValue> {
        self.slot.check()?;
        // The join takes only an array.
        self.condition.evaluate(batch)?.into_array(batch.num_rows()).map(ColumnarValue::Array)
    }

    fn return_field(&self, input_schema: &Schema) -> Result<FieldRef> {
        self.condition.return_field(input_schema)
    }

    fn children(&self) -> Vec<&Arc<dyn PhysicalExpr>> {
        vec![&self.condition]
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Arc<dyn PhysicalExpr>>) -> Result<Arc<dyn PhysicalExpr>> {
        let [condition] = take_function_args("within_deadline", children)?;
        Ok(Self::before(condition, &self.slot))
    }

    fn is_volatile_node(&self) -> bool {
        true
    }

    fn fmt_sql(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.condition.fmt_sql(f)
    }
}

impl fmt::Display for DeadlineCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "within_deadline({})", self.condition)
    }
}

impl PartialEq for DeadlineCheck {
    fn eq(&self, other: &Self) -> bool {
        self.condition.eq(&other.condition)
    }
}

impl Eq for DeadlineCheck {}

impl Hash for DeadlineCheck {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.condition.hash(state);
    }
}
