use arrow::datatypes::{DataType, Field};
use datafusion_common::Result;
use datafusion_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDFImpl, Signature, TypeSignature, Volatility};

use crate::kernel::import::import_array;
use crate::kernel::udf::{Call, convert};
use crate::{Function, Type, export_array};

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
        let signature = Signature::one_of(vec![TypeSignature::Nullary, TypeSignature::VariadicAny], volatility);
        Self { name: format!("cypher_{name}"), function, signature }
    }
}

fn cypher_types<'a>(data_types: impl Iterator<Item = &'a DataType>) -> Result<Vec<Type>> {
    data_types.map(|data_type| Ok(Type::of_column(&Field::new("argument", data_type.clone(), true))?)).collect()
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
        let types = cypher_types(args.arg_fields.iter().map(|field| field.data_type()))?;
        let values = args.args.into_iter().zip(&types).map(|(arg, ty)| convert(arg, |array| import_array(array, ty)));
        let values = values.collect::<Result<_>>()?;
        let call = Call::new(self.function.clone(), types, self.signature.volatility)?;
        convert(call.run(values, args.number_rows, &args.config_options)?, |array| export_array(array, &call.result))
    }
}
