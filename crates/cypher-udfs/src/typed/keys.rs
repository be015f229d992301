//! Expressions under which DataFusion's sorting, grouping and joining follow Cypher's rules.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryBuilder};
use arrow::datatypes::{Float64Type, Int64Type};
use datafusion_expr::Expr;

use crate::budget::Budget;
use crate::error::Result;
use crate::kernel::conversion::Conversion;
use crate::value::compare::{equals, exact_integer};
use crate::value::{encoding, read_values, write_values};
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
        if self.is_shared() || self.may_be_large_constant() {
            Conversion::ShortKey.apply(self)
        } else if self.ty == Type::Float {
            Conversion::FloatKey.apply(self)
        } else if self.ty.holds(&|ty| matches!(ty, Type::Float | Type::Point | Type::Any)) {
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

pub(crate) fn join_keys(array: &ArrayRef, ty: &Type, budget: &Budget) -> Result<ArrayRef> {
    let values = read_values(array, ty, budget)?;
    // A value that holds a null or a NaN equals nothing, not even itself.
    let joinable = |value| if equals(value, value) == Some(true) { value } else { &Value::Null };
    encoding::to_array(&values.iter().map(joinable).collect::<Vec<_>>(), Value::write_key, budget)
}

pub(crate) fn key_bytes(array: &ArrayRef, ty: &Type, budget: &Budget) -> Result<ArrayRef> {
    encoding::to_array(&read_values(array, ty, budget)?.iter().collect::<Vec<_>>(), Value::write_key, budget)
}

/// Group keys, with a digest in place of each long one. Nobody can find two values with the same BLAKE3 digest.
pub(crate) fn short_keys(array: &ArrayRef, ty: &Type, budget: &Budget) -> Result<ArrayRef> {
    /// Up to here, comparing a key's bytes is quicker than computing their digest.
    const LONGEST_KEY: usize = 256;
    /// Starts no string and no value's key.
    const DIGEST: u8 = u8::MAX;
    let mut builder = BinaryBuilder::with_capacity(array.len(), 0);
    let mut append = |key: Option<&[u8]>| {
        let Some(long) = key.filter(|key| key.len() > LONGEST_KEY) else {
            builder.append_option(key);
            return Ok(());
        };
        let mut hasher = blake3::Hasher::new();
        long.chunks(1 << 20).try_for_each(|chunk| budget.scan(hasher.update(chunk).count() as usize))?;
        builder.append_value([&[DIGEST], &hasher.finalize().as_bytes()[..]].concat());
        Result::<()>::Ok(())
    };
    match array.as_string_opt::<i32>() {
        Some(texts) => texts.iter().try_for_each(|text| append(text.map(str::as_bytes))),
        None => key_bytes(array, ty, budget)?.as_binary::<i64>().iter().try_for_each(append),
    }?;
    Ok(Arc::new(builder.finish()))
}

pub(crate) fn equal_keys(array: &ArrayRef, ty: &Type, key: &Type, budget: &Budget) -> Result<ArrayRef> {
    if (ty, key) == (&Type::Float, &Type::Integer) {
        return Ok(Arc::new(array.as_primitive::<Float64Type>().unary_opt::<_, Int64Type>(exact_integer)));
    }
    let keys = read_values(array, ty, budget)?.into_iter().map(|value| match value {
        Value::Float(float) if *key == Type::Integer => exact_integer(float).into(),
        Value::Integer(integer) if *key == Type::Float && exact_integer(integer as f64) == Some(integer) => value,
        _ if Type::of(&value) == *key => value,
        _ => Value::Null,
    });
    write_values(&keys.collect::<Vec<_>>(), key, budget)
}
