//! The present time, as an argument for the functions that read it.

use std::time::SystemTime;

use arrow::datatypes::DataType;
use chrono::Utc;
use datafusion_common::config::ConfigOptions;
use datafusion_common::{Result, ScalarValue};
use datafusion_cypher_slot::ExecutionSlot;
use datafusion_expr::simplify::{ExprSimplifyResult, SimplifyContext};
use datafusion_expr::{ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility, lit};

use super::zone::Zone;
use super::{DateTime, Layout};

/// Volatile, so that a plan that is run again reads the time again.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Clock {
    /// Whether it runs on during a query, or stays at its start.
    pub realtime: bool,
    signature: Signature,
}

impl Clock {
    pub(super) fn read(realtime: bool) -> Expr {
        Self::udf(realtime).call(Vec::new())
    }

    pub fn time(realtime: bool, options: &ConfigOptions) -> Result<ScalarValue> {
        let slot = ExecutionSlot::of(options).filter(|_| !realtime);
        scalar(slot.map_or_else(SystemTime::now, ExecutionSlot::start_time).into())
    }

    /// When the query began, for a session without a slot. That plans for each execution, and DataFusion knows when.
    pub fn planned_start(context: &SimplifyContext) -> Result<Option<ScalarValue>> {
        let has_no_slot = ExecutionSlot::of(context.config_options()).is_none();
        context.query_execution_start_time().filter(|_| has_no_slot).map(scalar).transpose()
    }

    pub fn udf(realtime: bool) -> ScalarUDF {
        Self { realtime, signature: Signature::nullary(Volatility::Volatile) }.into()
    }
}

impl ScalarUDFImpl for Clock {
    fn name(&self) -> &str {
        if self.realtime { "cypher_realtime" } else { "cypher_query_start" }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DateTime::data_type())
    }

    fn simplify(&self, args: Vec<Expr>, context: &SimplifyContext) -> Result<ExprSimplifyResult> {
        Ok(match Self::planned_start(context)? {
            Some(start) if !self.realtime => ExprSimplifyResult::Simplified(lit(start)),
            _ => ExprSimplifyResult::Original(args),
        })
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        Self::time(self.realtime, &args.config_options).map(ColumnarValue::Scalar)
    }
}

fn scalar(time: chrono::DateTime<Utc>) -> Result<ScalarValue> {
    ScalarValue::try_from_array(&DateTime::to_array([Some(DateTime::at(time.naive_utc().into(), Zone::UTC))]), 0)
}
