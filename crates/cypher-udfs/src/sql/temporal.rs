use arrow::datatypes::DataType;
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::simplify::{ExprSimplifyResult, SimplifyContext};
use datafusion_expr::{ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility};

use super::{any_number_of_arguments, cypher_types, export, export_type, import};
use crate::kernel::udf::convert;
use crate::temporal::{Clock, TemporalFunction};

/// One of Cypher's temporal functions, over SQL's own temporal types.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct SqlTemporal {
    name: String,
    function: TemporalFunction,
    /// When the query began, once planning has told.
    start: Option<ScalarValue>,
    signature: Signature,
}

impl SqlTemporal {
    pub fn new(function: TemporalFunction) -> Self {
        let name = format!("cypher_{}", function.name().to_lowercase().replace('.', "_"));
        Self { name, function, start: None, signature: any_number_of_arguments(Volatility::Volatile) }
    }
}

impl ScalarUDFImpl for SqlTemporal {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        Ok(export_type(&self.function.result_type(&cypher_types(types)?)?))
    }

    /// A call is volatile until its arguments, or the query's start, show that it does not depend on when it runs.
    fn simplify(&self, args: Vec<Expr>, context: &SimplifyContext) -> Result<ExprSimplifyResult> {
        if self.signature.volatility != Volatility::Volatile || !self.function.is_deterministic() {
            return Ok(ExprSimplifyResult::Original(args));
        }
        let types = args.iter().map(|arg| context.get_data_type(arg)).collect::<Result<Vec<_>>>()?;
        let start = match self.function.may_read_clock(&cypher_types(&types)?).then(|| Clock::planned_start(context)) {
            Some(Ok(None)) => return Ok(ExprSimplifyResult::Original(args)),
            start => start.transpose()?.flatten(),
        };
        let fixed = Self { start, signature: any_number_of_arguments(Volatility::Immutable), ..self.clone() };
        Ok(ExprSimplifyResult::Simplified(ScalarUDF::from(fixed).call(args)))
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let (mut values, types) = import(&args)?;
        if self.function.may_read_clock(&types) {
            let now = || Clock::time(!self.function.is_deterministic(), &args.config_options);
            values.push(self.start.clone().map_or_else(now, Ok)?.into());
        }
        let udf = self.function.udf(types)?;
        convert(udf.run(values, args.number_rows, &args.config_options)?, |array| export(array, &udf.result))
    }
}
