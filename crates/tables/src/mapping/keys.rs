//! Expressions that make keys and endpoints of any type comparable.
//!
//! They use DataFusion's own functions where it has them, since workers know only those.

use std::sync::Arc;

use arrow::array::{AsArray, StringArray};
use arrow::datatypes::DataType;
use datafusion::functions::string::expr_fn::replace;
use datafusion::logical_expr::{
    ColumnarValue, Expr, Operator, Volatility, binary_expr, cast, create_udf, lit, try_cast, when,
};
use uuid::Uuid;

use crate::key_types::widest;

/// A column of keys, or one part of them, in the [`widest`] type of its kind.
#[derive(Clone)]
pub(super) struct KeyPart {
    pub expr: Expr,
    pub data_type: DataType,
}

/// Whether an integer and its digits as text are the same key.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Digits {
    /// As when one column holds the keys of several tables, and only some of those have integers.
    MatchText,
    /// Such a pair of columns is more likely a mistake in the definition.
    Differ,
}

impl KeyPart {
    /// The values of a column as keys of their own kind. A float stands for the integer that it equals.
    pub fn of(column: Expr, stored: &DataType) -> Self {
        let data_type = match widest(stored) {
            Some(float) if float.is_floating() => return Self::exactly(column, &float, &DataType::Int64),
            Some(DataType::Utf8) if is_uuid(stored) => {
                return Self { expr: uuid_text(column), data_type: DataType::Utf8 };
            }
            widest => widest.unwrap_or(DataType::Utf8),
        };
        Self { expr: cast(column, data_type.clone()), data_type }
    }

    /// The values of a column as keys of the type `wanted`, or `None` if no value of the column could be one.
    pub fn like(column: Expr, stored: &DataType, wanted: &DataType, digits: Digits) -> Option<Self> {
        use DataType::{Date32, Date64, Int64, Null, Timestamp, UInt64, Utf8};
        let plain = |expr| Some(Self { expr: cast(expr, wanted.clone()), data_type: wanted.clone() });
        if *stored == Null || *stored == UInt64 && matches!(wanted, Utf8 | UInt64) {
            return plain(column);
        }
        let own = Self::of(column, stored);
        match (&own.data_type, wanted) {
            (own_type, _) if own_type == wanted => Some(own),
            (Int64, Utf8) if digits == Digits::MatchText => plain(own.expr),
            (Utf8, Int64) if digits == Digits::MatchText => Some(Self::exactly(own.expr, &Utf8, wanted)),
            (Timestamp(_, zone), Timestamp(_, other)) if zone.is_some() != other.is_some() => None,
            (Date32 | Date64 | Timestamp(_, None), Date32 | Date64 | Timestamp(_, None))
            | (Timestamp(..), Timestamp(..)) => Some(Self::exactly(own.expr, &own.data_type, wanted)),
            _ => None,
        }
    }

    /// Null where the cast would change the value.
    fn exactly(expr: Expr, from: &DataType, to: &DataType) -> Self {
        let (expr, converted) = (cast(expr.clone(), from.clone()), try_cast(expr, to.clone()));
        let is_same = cast(converted.clone(), from.clone()).eq(expr);
        let expr = when(is_same, converted).end().expect("a CASE with one branch has one type");
        Self { expr, data_type: to.clone() }
    }

    pub fn text(self) -> Expr {
        match self.data_type {
            DataType::Binary => bytes_text(self.expr),
            _ => cast(self.expr, DataType::Utf8),
        }
    }
}

/// Whether a column of this type can be a node's key as it is.
pub(super) fn is_plain_key(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Int64 | DataType::Utf8 | DataType::Binary)
}

/// One column that is equal in two rows exactly if all the parts are, and null if any is.
pub(super) fn key_of(mut parts: Vec<KeyPart>) -> Expr {
    match parts.as_slice() {
        [only] if is_plain_key(&only.data_type) => parts.remove(0).expr,
        _ => key_text(parts),
    }
}

/// The parts with commas between them, which is how `elementId` shows them.
pub(super) fn key_text(parts: Vec<KeyPart>) -> Expr {
    let must_escape = parts.len() > 1;
    let text = |part: KeyPart| match part.data_type {
        DataType::Utf8 if must_escape => replace(replace(part.expr, lit("\\"), lit("\\\\")), lit(","), lit("\\,")),
        _ => part.text(),
    };
    let concat = |left, right| binary_expr(left, Operator::StringConcat, right);
    let joined = parts.into_iter().map(text).reduce(|left, right| concat(concat(left, lit(",")), right));
    joined.unwrap_or(lit(""))
}

fn is_uuid(stored: &DataType) -> bool {
    match stored {
        DataType::Dictionary(_, values) => is_uuid(values),
        other => *other == DataType::FixedSizeBinary(16),
    }
}

fn uuid_text(column: Expr) -> Expr {
    text_function("uuid_text", |bytes| Some(Uuid::from_slice(bytes).ok()?.to_string()), column)
}

fn bytes_text(column: Expr) -> Expr {
    text_function("hex_text", |bytes| Some(hex::encode(bytes)), column)
}

fn text_function(name: &str, text: fn(&[u8]) -> Option<String>, column: Expr) -> Expr {
    let function = move |arguments: &[ColumnarValue]| {
        let bytes = ColumnarValue::values_to_arrays(arguments)?.remove(0);
        let texts: StringArray = bytes.as_binary::<i32>().iter().map(|bytes| text(bytes?)).collect();
        Ok(ColumnarValue::Array(Arc::new(texts)))
    };
    let function = create_udf(name, vec![DataType::Binary], DataType::Utf8, Volatility::Immutable, Arc::new(function));
    function.call(vec![cast(column, DataType::Binary)])
}
