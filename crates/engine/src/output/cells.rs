//! The cells of a result, for the formats that show them as text.

use crate::{QueryResult, Result, Value};

pub(super) enum Cell {
    Value(Value),
    /// The digits of a SQL query's decimal, which a float may not hold.
    Decimal(String),
}

pub(super) fn rows(result: &QueryResult) -> Result<Vec<Vec<Cell>>> {
    let mut rows: Vec<Vec<_>> =
        result.rows()?.into_iter().map(|row| row.into_iter().map(Cell::Value).collect()).collect();
    for (column, digits) in result.decimal_digits()? {
        for (row, digits) in rows.iter_mut().zip(digits) {
            row[column] = digits.map_or(Cell::Value(Value::Null), Cell::Decimal);
        }
    }
    Ok(rows)
}
