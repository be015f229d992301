use arrow::datatypes::DataType;
use datafusion_common::{Result, exec_datafusion_err};
use datafusion_cypher_slot::ExecutionSlot;
use datafusion_expr::{ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility};

use crate::Type;

pub(super) fn read(index: usize, name: &str, ty: &Type) -> Expr {
    let signature = Signature::nullary(Volatility::Volatile);
    ScalarUDF::from(Parameter { index, name: format!("${name}"), data_type: ty.data_type(), signature })
        .call(Vec::new())
}

pub(crate) fn is_parameter(udf: &ScalarUDF) -> bool {
    udf.inner().downcast_ref::<Parameter>().is_some()
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Parameter {
    index: usize,
    name: String,
    data_type: DataType,
    signature: Signature,
}

impl ScalarUDFImpl for Parameter {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.data_type.clone())
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let slot = ExecutionSlot::of(&args.config_options);
        let slot =
            slot.ok_or_else(|| exec_datafusion_err!("the session has no execution slot to hold {}", self.name))?;
        slot.parameter(self.index).map(ColumnarValue::Scalar)
    }
}
