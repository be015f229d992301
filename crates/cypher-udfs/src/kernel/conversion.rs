//! Functions of one array, where the argument or the result is not in a Cypher type's layout.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Float64Type};
use datafusion_common::utils::take_function_args;
use datafusion_expr::{ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility};
use serde::{Deserialize, Serialize};

use super::export::export_array;
use super::import::import_array;
use super::udf::{check_typed, convert};
use crate::error::Result;
use crate::typed::keys::{equal_keys, join_keys, key_bytes};
use crate::value::keys::canonical;
use crate::vector::as_floats;
use crate::{Type, Typed};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Conversion {
    Import,
    Export,
    SortKey,
    GroupKey,
    FloatKey,
    JoinKey,
    AsKey(Type),
    Vector,
    /// Changes nothing, and hides a condition from DataFusion's simplifier.
    Unmerged,
}

impl Conversion {
    pub fn apply(self, arg: Typed) -> Expr {
        self.udf(arg.ty).call(vec![arg.expr])
    }

    pub fn udf(self, ty: Type) -> ScalarUDF {
        let (name, result) = match &self {
            Self::Import => (format!("as_{}", ty.to_string().to_lowercase()), ty.data_type()),
            Self::Export => ("export".into(), ty.export_type()),
            Self::SortKey => ("sort_key".into(), DataType::LargeBinary),
            Self::GroupKey => ("group_key".into(), DataType::LargeBinary),
            Self::FloatKey => ("float_key".into(), DataType::Float64),
            Self::JoinKey => ("join_key".into(), DataType::LargeBinary),
            Self::AsKey(key) => (format!("{}_key", key.to_string().to_lowercase()), key.data_type()),
            Self::Vector => ("vector".into(), Type::list(Type::Float).data_type()),
            Self::Unmerged => ("unmerged".into(), DataType::Boolean),
        };
        ConversionUdf { conversion: self, ty, name, result, signature: Signature::any(1, Volatility::Immutable) }.into()
    }

    fn convert(&self, array: &ArrayRef, ty: &Type) -> Result<ArrayRef> {
        match self {
            Self::Import => import_array(array, ty),
            Self::Export => export_array(array, ty),
            Self::SortKey | Self::GroupKey => key_bytes(array, ty),
            Self::FloatKey => Ok(Arc::new(array.as_primitive::<Float64Type>().unary::<_, Float64Type>(canonical))),
            Self::JoinKey => join_keys(array, ty),
            Self::AsKey(key) => equal_keys(array, ty, key),
            Self::Vector => as_floats(array, ty),
            Self::Unmerged => Ok(array.clone()),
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
        let [arg] = take_function_args(&self.name, args.args)?;
        convert(arg, |array| self.conversion.convert(array, &self.ty))
    }
}
