//! Parquet's INTERVAL, of which Arrow's reader gives either the months or the rest.

use std::sync::Arc;

use arrow::array::{Array, ArrayData, AsArray, IntervalMonthDayNanoArray, make_array};
use arrow::datatypes::{DataType, Field, Fields, IntervalMonthDayNano, IntervalUnit};
use arrow::error::Result;
use datafusion::logical_expr::{ColumnarValue, Expr, Volatility, create_udf, ident};

use super::footer::map_leaves;

/// Months, days and milliseconds, each in four bytes with the least first.
pub(super) const STORED_INTERVAL: DataType = DataType::FixedSizeBinary(12);
const NANOSECONDS_PER_MILLISECOND: i64 = 1_000_000;

/// The types in which these columns are read.
pub(super) fn as_stored(fields: &Fields) -> Fields {
    map_leaves(fields, &mut |leaf| match leaf {
        DataType::Interval(IntervalUnit::MonthDayNano) => STORED_INTERVAL,
        other => other.clone(),
    })
}

/// A column with intervals, given the type in which it is read.
pub(super) fn decoded(meant: &Field, stored: &DataType) -> Expr {
    let wanted = meant.data_type().clone();
    let function = move |arguments: &[ColumnarValue]| {
        let stored = ColumnarValue::values_to_arrays(arguments)?.remove(0);
        Ok(ColumnarValue::Array(make_array(decode(stored.to_data(), &wanted)?)))
    };
    create_udf(
        "parquet_interval",
        vec![stored.clone()],
        meant.data_type().clone(),
        Volatility::Immutable,
        Arc::new(function),
    )
    .call(vec![ident(meant.name())])
}

fn decode(stored: ArrayData, wanted: &DataType) -> Result<ArrayData> {
    use DataType::*;
    let inner: Vec<&DataType> = match wanted {
        _ if stored.data_type() == wanted => return Ok(stored),
        Struct(fields) => fields.iter().map(|field| field.data_type()).collect(),
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) | FixedSizeList(item, _) | Map(item, _) => {
            vec![item.data_type()]
        }
        _ => {
            let stored = make_array(stored);
            let intervals: IntervalMonthDayNanoArray =
                stored.as_fixed_size_binary().iter().map(|bytes| interval(bytes?)).collect();
            return Ok(intervals.into_data());
        }
    };
    let children = stored.child_data().iter().zip(inner).map(|(child, wanted)| decode(child.clone(), wanted));
    let children = children.collect::<Result<_>>()?;
    stored.into_builder().data_type(wanted.clone()).child_data(children).build()
}

/// The format calls the parts unsigned, but writers put negative ones there too.
fn interval(bytes: &[u8]) -> Option<IntervalMonthDayNano> {
    let (&[months, days, milliseconds], []) = bytes.as_chunks::<4>() else { return None };
    let [months, days, milliseconds] = [months, days, milliseconds].map(i32::from_le_bytes);
    Some(IntervalMonthDayNano::new(months, days, i64::from(milliseconds) * NANOSECONDS_PER_MILLISECOND))
}
