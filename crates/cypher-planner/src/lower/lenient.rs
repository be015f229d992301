//! A condition that is true where it would fail. DataFusion evaluates a function's arguments first, so the condition is
//! part of the function, and the columns that it reads are the arguments.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions};
use arrow::compute::concat;
use arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::{Column, DFSchema, Result};
use datafusion::execution::context::ExecutionProps;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use datafusion::physical_expr::{PhysicalExpr, create_physical_expr};
use datafusion_cypher_slot::ExecutionSlot;
use datafusion_cypher_udfs::{CypherError, ErrorKind};
use itertools::Itertools;

use crate::plan::Leniency;

pub(super) fn lenient(condition: Expr, leniency: Leniency) -> Expr {
    let columns: Vec<Column> = condition.column_refs().into_iter().cloned().sorted().collect();
    let volatility = if condition.is_volatile() { Volatility::Volatile } else { Volatility::Immutable };
    let signature =
        if columns.is_empty() { Signature::nullary(volatility) } else { Signature::variadic_any(volatility) };
    let (name, arguments) = (format!("true_or_error[{condition}]"), columns.iter().cloned().map(Expr::from).collect());
    ScalarUDF::from(Lenient { name, condition, columns, leniency, signature }).call(arguments)
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Lenient {
    /// Spells out the condition, because DataFusion tells expressions apart by name.
    name: String,
    condition: Expr,
    columns: Vec<Column>,
    leniency: Leniency,
    signature: Signature,
}

impl Lenient {
    /// After an error, each half of the rows is tried by itself.
    fn test(
        &self,
        condition: &dyn PhysicalExpr,
        batch: &RecordBatch,
        slot: Option<&ExecutionSlot>,
    ) -> Result<ArrayRef> {
        let rows = batch.num_rows();
        let error = match condition.evaluate(batch) {
            Ok(truths) => return truths.into_array(rows),
            Err(error) => CypherError::from(error),
        };
        if matches!(error.kind(), ErrorKind::Timeout | ErrorKind::MemoryLimit | ErrorKind::Internal) {
            return Err(error.into());
        }
        if rows <= 1 || self.leniency == Leniency::Batch {
            return Ok(Arc::new(BooleanArray::from(vec![true; rows])));
        }
        slot.map_or(Ok(()), ExecutionSlot::check)?;
        let first = self.test(condition, &batch.slice(0, rows / 2), slot)?;
        Ok(concat(&[&first, &self.test(condition, &batch.slice(rows / 2, rows - rows / 2), slot)?])?)
    }
}

impl ScalarUDFImpl for Lenient {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Boolean)
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let arrays = args.args.iter().map(|value| value.to_array(args.number_rows)).collect::<Result<Vec<_>>>()?;
        let field = |(column, array): (&Column, &ArrayRef)| Field::new(&column.name, array.data_type().clone(), true);
        let schema = Arc::new(Schema::new(self.columns.iter().zip(&arrays).map(field).collect_vec()));
        let mut properties = ExecutionProps::new();
        properties.config_options = Some(Arc::clone(&args.config_options));
        let condition = create_physical_expr(&self.condition, &DFSchema::try_from(Arc::clone(&schema))?, &properties)?;
        let options = RecordBatchOptions::new().with_row_count(Some(args.number_rows));
        let batch = RecordBatch::try_new_with_options(schema, arrays, &options)?;
        self.test(condition.as_ref(), &batch, ExecutionSlot::of(&args.config_options)).map(ColumnarValue::Array)
    }
}
