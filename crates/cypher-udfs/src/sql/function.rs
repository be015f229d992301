use arrow::datatypes::DataType;
use datafusion_common::Result;
use datafusion_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDFImpl, Signature, Volatility};

use super::{any_number_of_arguments, cypher_types, import};
use crate::kernel::udf::{Call, convert};
use crate::{Function, export_array};

/// A Cypher function over SQL columns of any type, with a result that SQL can read.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct SqlFunction {
    name: String,
    function: Function,
    signature: Signature,
}

impl SqlFunction {
    pub fn new(function: Function) -> Self {
        let name = match function {
            Function::Slice { .. } => function.name().to_owned(),
            _ => function.plan_name().to_ascii_lowercase(),
        };
        let volatility = if function.is_deterministic() { Volatility::Immutable } else { Volatility::Volatile };
        let signature = any_number_of_arguments(volatility);
        Self { name: format!("cypher_{name}"), function, signature }
    }
}

impl ScalarUDFImpl for SqlFunction {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, arg_types: &[DataType]) -> Result<DataType> {
        Ok(self.function.result_type(&cypher_types(arg_types.iter())?)?.export_type())
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let (values, types) = import(&args)?;
        let call = Call::new(self.function.clone(), types, self.signature.volatility)?;
        convert(call.run(values, args.number_rows, &args.config_options)?, |array| export_array(array, &call.result))
    }
}
