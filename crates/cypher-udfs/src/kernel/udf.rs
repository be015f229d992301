//! Kernels as DataFusion functions.

use std::fmt;
use std::hash::{Hash, Hasher};

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use datafusion_common::config::ConfigOptions;
use datafusion_common::{Result as DataFusionResult, ScalarValue};
use datafusion_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDFImpl, Signature, Volatility};

use super::{Input, Kernel, reference};
use crate::error::Result;
use crate::shared::arrays::dictionary_type;
use crate::shared::{Invocation, Memo};
use crate::{Function, Type};

/// A function with the types of its arguments.
pub(crate) struct Call {
    pub function: Function,
    pub types: Vec<Type>,
    pub result: Type,
    /// `None` if it runs value by value.
    pub kernel: Option<Kernel>,
    pub(super) memo: Memo,
    data_type: DataType,
    name: String,
    signature: Signature,
}

impl Call {
    pub fn new(function: Function, types: Vec<Type>, volatility: Volatility) -> Result<Self> {
        let result = function.result_type(&types)?;
        Ok(Self {
            kernel: super::select(&function, &types, &result),
            memo: Memo::default(),
            data_type: result.data_type(),
            name: function.plan_name(),
            signature: any_arguments(types.len(), volatility),
            function,
            types,
            result,
        })
    }

    /// The same call, with a dictionary as its result if `shares`.
    pub fn sharing_result(self, shares: bool) -> Self {
        if shares { Self { data_type: dictionary_type(self.result.data_type()), ..self } } else { self }
    }

    pub fn shares_result(&self) -> bool {
        matches!(self.data_type, DataType::Dictionary(..))
    }

    /// Computes one value if all arguments are scalars.
    pub fn run(
        &self,
        args: Vec<ColumnarValue>,
        rows: usize,
        options: &ConfigOptions,
    ) -> DataFusionResult<ColumnarValue> {
        let invocation = Invocation {
            result: &self.data_type,
            is_deterministic: self.function.is_deterministic(),
            reads_dictionary: &|position| self.kernel.is_none() || super::reads_dictionary(self, position),
            memo: &self.memo,
            options,
        };
        let kernel = self.kernel.unwrap_or(reference::evaluate);
        invocation.run(args, rows, &|args, rows, budget| Ok(kernel(&Input { call: self, args, rows, budget })?))
    }
}

/// `ScalarValue::to_array` would copy a list.
pub(crate) fn scalar_array(scalar: ScalarValue) -> DataFusionResult<ArrayRef> {
    match scalar {
        ScalarValue::List(array) => Ok(array),
        ScalarValue::Struct(array) => Ok(array),
        other => other.to_array(),
    }
}

pub(crate) fn into_scalar(array: &ArrayRef) -> DataFusionResult<ColumnarValue> {
    ScalarValue::try_from_array(array, 0).map(ColumnarValue::Scalar)
}

/// Converts an argument, which stays a scalar if it is one.
pub(crate) fn convert(
    arg: ColumnarValue,
    conversion: impl FnOnce(&ArrayRef) -> Result<ArrayRef>,
) -> DataFusionResult<ColumnarValue> {
    match arg {
        ColumnarValue::Array(array) => Ok(ColumnarValue::Array(conversion(&array)?)),
        ColumnarValue::Scalar(scalar) => into_scalar(&conversion(&scalar_array(scalar)?)?),
    }
}

/// To learn whether a join's condition rejects nulls, DataFusion tries it on columns of the type `Null`. It takes an
/// error as "not known".
pub(crate) fn check_typed(name: &str, args: &[ColumnarValue]) -> DataFusionResult<()> {
    if args.iter().any(|arg| matches!(arg, ColumnarValue::Array(array) if array.data_type().is_null())) {
        return datafusion_common::plan_err!("{name} takes no column without a type");
    }
    Ok(())
}

fn any_arguments(count: usize, volatility: Volatility) -> Signature {
    if count == 0 { Signature::nullary(volatility) } else { Signature::any(count, volatility) }
}

impl PartialEq for Call {
    fn eq(&self, other: &Self) -> bool {
        self.function == other.function
            && self.types == other.types
            && self.signature == other.signature
            && self.shares_result() == other.shares_result()
    }
}

impl Eq for Call {}

impl Hash for Call {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl ScalarUDFImpl for Call {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> DataFusionResult<DataType> {
        Ok(self.data_type.clone())
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> DataFusionResult<ColumnarValue> {
        check_typed(&self.name, &args.args)?;
        self.run(args.args, args.number_rows, &args.config_options)
    }
}
