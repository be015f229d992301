//! Keeps DataFusion from moving or copying an expression.
//!
//! Its filter push-down replaces a column by the column's definition, and takes the result below joins, groupings and
//! other filters. It stops only at a column whose definition is volatile.

use arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use datafusion_cypher_udfs::Typed;

/// The definition of a column. It is pinned if it can fail, or if it reads columns more than once: a chain of such
/// definitions would double a filter at each link.
pub(super) fn definition(value: Typed) -> Result<Expr> {
    let mut reads = 0;
    value.expr.apply(|expr| {
        reads += usize::from(matches!(expr, Expr::Column(_)));
        Ok(if reads > 1 { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    })?;
    Ok(if reads > 1 || value.can_fail() { pinned(value.compact()) } else { value.compact() })
}

pub(super) fn pinned(value: Expr) -> Expr {
    Pinned::udf().call(vec![value])
}

/// A column that is not merged with its definition. DataFusion merges two projections unless the upper one reads a
/// computed column twice, and its time for one expression is far more than linear in that expression's depth.
pub(super) fn unmerged(column: Expr) -> Expr {
    Pinned::udf().call(vec![column.clone(), column])
}

/// A volatile function that gives its first argument.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Pinned(Signature);

impl Pinned {
    pub fn udf() -> ScalarUDF {
        Self(Signature::variadic_any(Volatility::Volatile)).into()
    }
}

impl ScalarUDFImpl for Pinned {
    fn name(&self) -> &str {
        "pinned"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(arguments[0].clone())
    }

    fn invoke_with_args(&self, mut args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        Ok(args.args.swap_remove(0))
    }
}
