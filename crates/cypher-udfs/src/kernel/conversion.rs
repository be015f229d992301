//! Functions of one array, where the argument or the result is not in a Cypher type's layout.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Float64Type};
use datafusion_common::ScalarValue;
use datafusion_common::utils::take_function_args;
use datafusion_expr::{ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility};
use serde::{Deserialize, Serialize};

use super::export::export_within;
use super::import::import_array;
use super::udf::{check_typed, convert, scalar_array};
use crate::budget::Budget;
use crate::error::Result;
use crate::shared::arrays::{copy, dictionary_type, repeated, select, share};
use crate::shared::{Invocation, Memo};
use crate::typed::keys::{equal_keys, join_keys, key_bytes, short_keys};
use crate::value::keys::canonical;
use crate::vector::as_floats;
use crate::{Type, Typed};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Conversion {
    Import,
    /// A column of decimals as exact numbers.
    Decimal,
    Export,
    SortKey,
    GroupKey,
    /// A group key of bounded length.
    ShortKey,
    /// A sort key as a dictionary.
    SharedSortKey,
    FloatKey,
    JoinKey,
    AsKey(Type),
    Vector,
    /// Changes nothing, and hides a condition from DataFusion's simplifier.
    Unmerged,
    /// To a dictionary.
    Share,
    /// As `Share`, but never folded into a literal, of which DataFusion would make a new dictionary for each batch.
    ShareConstant,
    /// From a dictionary.
    Copy,
}

impl Conversion {
    pub fn apply(self, arg: Typed) -> Expr {
        let ty = arg.ty.clone();
        let operand = if self.keeps_sharing() { arg.into_operand() } else { arg.expr };
        self.udf(ty).call(vec![operand])
    }

    /// Whether it runs once for each entry of a dictionary. The others' results are a copy for each row anyway.
    fn keeps_sharing(&self) -> bool {
        matches!(self, Self::ShortKey | Self::SharedSortKey)
    }

    pub fn udf(self, ty: Type) -> ScalarUDF {
        let (name, result) = match &self {
            Self::Import => (format!("as_{}", ty.to_string().to_lowercase()), ty.data_type()),
            Self::Decimal => ("exact".into(), DataType::Binary),
            Self::Export => ("export".into(), ty.export_type()),
            Self::SortKey => ("sort_key".into(), DataType::LargeBinary),
            Self::GroupKey => ("group_key".into(), DataType::LargeBinary),
            Self::ShortKey => ("short_key".into(), DataType::Binary),
            Self::SharedSortKey => ("shared_sort_key".into(), dictionary_type(DataType::LargeBinary)),
            Self::FloatKey => ("float_key".into(), DataType::Float64),
            Self::JoinKey => ("join_key".into(), DataType::LargeBinary),
            Self::AsKey(key) => (format!("{}_key", key.to_string().to_lowercase()), key.data_type()),
            Self::Vector => ("vector".into(), Type::list(Type::Float).data_type()),
            Self::Unmerged => ("unmerged".into(), DataType::Boolean),
            Self::Share | Self::ShareConstant => ("share".into(), dictionary_type(ty.data_type())),
            Self::Copy => ("copy".into(), ty.data_type()),
        };
        let volatility = if self == Self::ShareConstant { Volatility::Volatile } else { Volatility::Immutable };
        let (signature, memo) = (Signature::any(1, volatility), Memo::default());
        ConversionUdf { conversion: self, ty, name, result, signature, memo }.into()
    }

    fn convert(&self, array: &ArrayRef, ty: &Type, budget: &Budget) -> Result<ArrayRef> {
        match self {
            Self::Import => import_array(array, ty),
            Self::Decimal => crate::decimal::import_exact(array),
            Self::Export => export_within(array, ty, budget),
            Self::SortKey | Self::SharedSortKey | Self::GroupKey => key_bytes(array, ty, budget),
            Self::ShortKey => short_keys(array, ty, budget),
            Self::FloatKey => Ok(Arc::new(array.as_primitive::<Float64Type>().unary::<_, Float64Type>(canonical))),
            Self::JoinKey => join_keys(array, ty, budget),
            Self::AsKey(key) => equal_keys(array, ty, key, budget),
            Self::Vector => as_floats(array, ty, budget),
            Self::Unmerged => Ok(array.clone()),
            Self::Share | Self::ShareConstant => share(array),
            Self::Copy => copy(array, budget),
        }
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct ConversionUdf {
    pub conversion: Conversion,
    pub ty: Type,
    name: String,
    result: DataType,
    signature: Signature,
    memo: Memo,
}

impl ScalarUDFImpl for ConversionUdf {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> datafusion_common::Result<DataType> {
        Ok(self.result.clone())
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> datafusion_common::Result<ColumnarValue> {
        if self.ty != Type::Null {
            check_typed(&self.name, &args.args)?;
        }
        let (rows, options) = (args.number_rows, &*args.config_options);
        if self.conversion.keeps_sharing() {
            let (result, memo) = (&self.result, &self.memo);
            let invocation = Invocation { result, is_deterministic: true, reads_dictionary: &|_| false, memo, options };
            return invocation.run(args.args, rows, &|args, _, budget| {
                Ok(self.conversion.convert(&args[0].array, &self.ty, budget)?)
            });
        }
        match (&self.conversion, take_function_args(&self.name, args.args)?) {
            (Conversion::Share | Conversion::ShareConstant, [ColumnarValue::Scalar(value)]) => {
                Ok(ColumnarValue::Array(select(&scalar_array(value)?, repeated(rows))?))
            }
            (Conversion::Copy, [ColumnarValue::Scalar(ScalarValue::Dictionary(_, value))]) => Ok((*value).into()),
            (conversion, [arg]) => {
                convert(arg, |array| conversion.convert(array, &self.ty, &Budget::new(options, array.len())))
            }
        }
    }
}
