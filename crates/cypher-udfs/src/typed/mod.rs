//! Expressions that know their Cypher type.

pub(crate) mod keys;
pub(crate) mod parameter;

use arrow::datatypes::Field;
use datafusion_expr::Expr;

use crate::error::Result;
use crate::kernel::cast;
use crate::kernel::conversion::Conversion;
use crate::{Function, Type, Value};

/// A DataFusion expression whose Arrow type is [`ty.data_type()`](Type::data_type).
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Typed {
    /// The expression.
    pub expr: Expr,
    /// The type of its values.
    pub ty: Type,
}

impl Typed {
    /// An expression that already has the layout of `ty`.
    pub fn new(expr: Expr, ty: Type) -> Self {
        Self { expr, ty }
    }

    /// A constant.
    pub fn literal(value: &Value, ty: &Type) -> Result<Self> {
        Ok(Self::new(Expr::Literal(value.to_scalar(ty)?, None), ty.clone()))
    }

    /// The parameter at `index` in the execution slot. It is volatile, so a plan can be reused with other values.
    pub fn parameter(index: usize, name: &str, ty: Type) -> Self {
        Self::new(parameter::read(index, name, &ty), ty)
    }

    /// A column of any supported Arrow type, converted to the layout of [`Type::of_column`] if it has another.
    pub fn column(column: Expr, field: &Field) -> Result<Self> {
        let ty = Type::of_column(field)?;
        if *field.data_type() == ty.data_type() {
            return Ok(Self::new(column, ty));
        }
        Ok(Self::new(Conversion::Import.apply(Self::new(column, ty.clone())), ty))
    }

    /// The same values under the type `to`. Widening, as [`Type::unify`] gives it, cannot fail.
    /// Otherwise each value is checked when the query runs, and one that does not fit is a `TypeError`.
    pub fn cast(self, to: &Type) -> Result<Self> {
        if cast::same_layout(&self.ty, to) {
            return Ok(Self::new(self.expr, to.clone()));
        }
        match self.as_constant().and_then(|value| Self::literal(&value, to).ok()) {
            Some(constant) => Ok(constant),
            None => Function::Cast(to.clone()).call_udf(vec![self]),
        }
    }

    /// The values as [`export_array`](crate::export_array) gives them.
    pub fn exportable(self) -> Expr {
        if self.ty.export_type() == self.ty.data_type() { self.expr } else { Conversion::Export.apply(self) }
    }

    pub(crate) fn as_constant(&self) -> Option<Value> {
        let Expr::Literal(scalar, _) = &self.expr else { return None };
        Value::from_array(&scalar.to_array().ok()?, &self.ty, 0).ok()
    }
}
