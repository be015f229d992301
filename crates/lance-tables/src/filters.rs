//! Which filters Lance is given. Its own provider takes every one, even with functions that only the caller's plan knows.

use arrow::datatypes::{DataType, Schema};
use datafusion::logical_expr::{Between, BinaryExpr, Expr, Operator};

/// Whether it only compares plain columns with constants of their types.
pub(crate) fn is_plain(filter: &Expr, schema: &Schema) -> bool {
    let compares = |column: &Expr, constant: &Expr| match (column_type(column, schema), constant) {
        (Some(data_type), Expr::Literal(value, _)) => !value.is_null() && value.data_type() == *data_type,
        _ => false,
    };
    match filter {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => match op {
            Operator::And | Operator::Or => is_plain(left, schema) && is_plain(right, schema),
            Operator::Eq | Operator::NotEq | Operator::Lt | Operator::LtEq | Operator::Gt | Operator::GtEq => {
                compares(left, right) || compares(right, left)
            }
            _ => false,
        },
        Expr::Between(Between { expr, low, high, .. }) => compares(expr, low) && compares(expr, high),
        Expr::InList(list) => list.list.iter().all(|item| compares(&list.expr, item)),
        Expr::IsNull(column) | Expr::IsNotNull(column) => column_type(column, schema).is_some(),
        _ => column_type(filter, schema) == Some(&DataType::Boolean),
    }
}

fn column_type<'a>(expr: &Expr, schema: &'a Schema) -> Option<&'a DataType> {
    let data_type = schema.field_with_name(&expr.try_as_col()?.name).ok()?.data_type();
    let is_text = matches!(data_type, DataType::Utf8 | DataType::LargeUtf8);
    (data_type.is_primitive() || is_text || *data_type == DataType::Boolean).then_some(data_type)
}
