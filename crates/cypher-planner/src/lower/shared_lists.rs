//! Lists that many rows have in common. An operator that repeats rows would copy a plain list for each of them, so
//! it gets a dictionary of lists instead, of which it copies only the keys.

use std::sync::Arc;

use arrow::array::{Array, AsArray, DictionaryArray, Int32Array};
use arrow::compute::take;
use arrow::datatypes::{DataType, Int32Type};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

pub(super) fn is_shared(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Dictionary(..))
}

pub(super) fn shared(list: Expr) -> Expr {
    Recode::udf(true).call(vec![list])
}

/// The column as a plain array.
pub(super) fn plain(column: Expr, data_type: &DataType) -> Expr {
    if is_shared(data_type) { Recode::udf(false).call(vec![column]) } else { column }
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Recode {
    pub share: bool,
    signature: Signature,
}

impl Recode {
    /// It is volatile so that no rule moves it past the operator that it is there for.
    pub fn udf(share: bool) -> ScalarUDF {
        let volatility = if share { Volatility::Volatile } else { Volatility::Immutable };
        Self { share, signature: Signature::any(1, volatility) }.into()
    }
}

impl ScalarUDFImpl for Recode {
    fn name(&self) -> &str {
        if self.share { "share_list" } else { "copy_list" }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(match &arguments[0] {
            DataType::Dictionary(_, list) => list.as_ref().clone(),
            list => DataType::Dictionary(Box::new(DataType::Int32), Box::new(list.clone())),
        })
    }

    fn invoke_with_args(&self, mut args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        Ok(match args.args.remove(0) {
            ColumnarValue::Scalar(ScalarValue::Dictionary(_, list)) => ColumnarValue::Scalar(*list),
            ColumnarValue::Scalar(list) => ScalarValue::Dictionary(Box::new(DataType::Int32), Box::new(list)).into(),
            ColumnarValue::Array(lists) => ColumnarValue::Array(match lists.as_dictionary_opt::<Int32Type>() {
                Some(shared) => take(shared.values(), shared.keys(), None)?,
                None => {
                    let keys = Int32Array::new((0..).take(lists.len()).collect(), lists.nulls().cloned());
                    Arc::new(DictionaryArray::try_new(keys, lists)?)
                }
            }),
        })
    }
}
