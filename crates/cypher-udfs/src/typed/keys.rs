//! Expressions under which DataFusion's sorting, grouping and joining follow Cypher's rules.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{Float64Type, Int64Type};
use datafusion_expr::Expr;

use crate::error::Result;
use crate::kernel::conversion::Conversion;
use crate::value::compare::{equals, exact_integer};
use crate::value::{array_to_values, encoding, refs_to_array};
use crate::{Type, Typed, Value};

impl Typed {
    /// An expression whose ascending order, with nulls last, is that of `ORDER BY`.
    pub fn sort_key(self) -> Expr {
        match self.ty {
            Type::Float => self.group_key(),
            _ if is_flat(&self.ty) => self.expr,
            _ => Conversion::SortKey.apply(self),
        }
    }

    /// An expression that is equal for the values that `DISTINCT` merges: `1` and `1.0`, two NaNs, two nulls.
    pub fn group_key(self) -> Expr {
        if self.ty == Type::Float {
            Conversion::FloatKey.apply(self)
        } else if self.ty.holds(&|ty| matches!(ty, Type::Float | Type::Any)) {
            Conversion::GroupKey.apply(self)
        } else {
            self.expr
        }
    }

    /// For `a = b`, `a.join_key(&b.ty)` and `b.join_key(&a.ty)` are equal and not null exactly when that is true.
    /// There is no key if either side is always null.
    pub fn join_key(self, other: &Type) -> Option<Expr> {
        Some(match (&self.ty, other) {
            (Type::Null, _) | (_, Type::Null) => return None,
            (Type::Node(_), Type::Node(_)) | (Type::Relationship(_), Type::Relationship(_)) => self.expr,
            (ty, _) if is_key(ty) && (ty == other || may_equal_key(other, ty)) => self.expr,
            (ty, key) if is_key(key) && may_equal_key(ty, key) => self.as_key(key),
            _ => Conversion::JoinKey.apply(self),
        })
    }

    /// The value of type `key` (`Integer`, `String`, `Bytes`, `Boolean` or `Date`) that equals this one, else null.
    pub fn as_key(self, key: &Type) -> Expr {
        if self.ty == *key {
            return self.expr;
        }
        Conversion::AsKey(key.clone()).apply(self)
    }
}

fn is_key(ty: &Type) -> bool {
    matches!(ty, Type::Integer | Type::String | Type::Bytes | Type::Boolean | Type::Date)
}

fn may_equal_key(ty: &Type, key: &Type) -> bool {
    matches!((ty, key), (Type::Any, _) | (Type::Float, Type::Integer))
}

fn is_flat(ty: &Type) -> bool {
    is_key(ty) || ty.is_temporal() || matches!(ty, Type::Null | Type::Node(_) | Type::Relationship(_))
}

pub(crate) fn join_keys(array: &ArrayRef, ty: &Type) -> Result<ArrayRef> {
    let values = array_to_values(array, ty)?;
    // A value that holds a null or a NaN equals nothing, not even itself.
    let joinable = |value| if equals(value, value) == Some(true) { value } else { &Value::Null };
    Ok(encoding::to_array(&values.iter().map(joinable).collect::<Vec<_>>(), Value::write_key))
}

pub(crate) fn key_bytes(array: &ArrayRef, ty: &Type) -> Result<ArrayRef> {
    Ok(encoding::to_array(&array_to_values(array, ty)?.iter().collect::<Vec<_>>(), Value::write_key))
}

pub(crate) fn equal_keys(array: &ArrayRef, ty: &Type, key: &Type) -> Result<ArrayRef> {
    if (ty, key) == (&Type::Float, &Type::Integer) {
        return Ok(Arc::new(array.as_primitive::<Float64Type>().unary_opt::<_, Int64Type>(exact_integer)));
    }
    let keys = array_to_values(array, ty)?.into_iter().map(|value| match value {
        Value::Float(float) if *key == Type::Integer => exact_integer(float).into(),
        Value::Integer(integer) if *key == Type::Float && exact_integer(integer as f64) == Some(integer) => value,
        _ if Type::of(&value) == *key => value,
        _ => Value::Null,
    });
    refs_to_array(&keys.collect::<Vec<_>>().iter().collect::<Vec<_>>(), key)
}
