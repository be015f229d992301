//! How points are stored in Arrow arrays and in bytes.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array, Int64Array, StructArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Float64Type, Int64Type};

use super::{Crs, Point};
use crate::error::Result;
use crate::temporal::Layout;
use crate::{CypherError, Type};

const SIGN: u64 = 1 << 63;

impl Layout for Point {
    fn data_type() -> DataType {
        Type::Point.data_type()
    }

    fn reader(array: &dyn Array) -> Result<impl Fn(usize) -> Option<Self>> {
        let Some(points) = array.as_struct_opt().filter(|_| *array.data_type() == Self::data_type()) else {
            return Err(CypherError::internal(format!("expected an array of points, found {}", array.data_type())));
        };
        let srids: &[i64] = points.column(0).as_primitive::<Int64Type>().values();
        let [x, y, z] = [1, 2, 3].map(|axis| &points.column(axis).as_primitive::<Float64Type>().values()[..]);
        Ok(move |row: usize| {
            let crs = points.is_valid(row).then(|| Crs::numbered(srids[row]).ok())??;
            Some(Self { crs, coordinates: [x[row], y[row], if crs.dimensions() == 3 { z[row] } else { 0.0 }] })
        })
    }

    fn to_array(values: impl IntoIterator<Item = Option<Self>>) -> ArrayRef {
        let points: Vec<Option<Self>> = values.into_iter().collect();
        let valid_from = |dimensions: usize| {
            let valid = points.iter().map(|point| point.is_some_and(|point| point.crs.dimensions() >= dimensions));
            Some(valid.collect::<NullBuffer>()).filter(|nulls| nulls.null_count() > 0)
        };
        let nulls = valid_from(2);
        let srids = points.iter().map(|point| point.map_or(0, |point| point.crs as i64));
        let axis = |axis: usize, nulls| -> ArrayRef {
            let coordinates = points.iter().map(|point| point.map_or(0.0, |point| point.coordinates[axis]));
            Arc::new(Float64Array::new(coordinates.collect(), nulls))
        };
        let srids: ArrayRef = Arc::new(Int64Array::new(srids.collect(), nulls.clone()));
        let columns = vec![srids, axis(0, nulls.clone()), axis(1, nulls.clone()), axis(2, valid_from(3))];
        Arc::new(StructArray::new(Type::Point.fields(), columns, nulls))
    }

    /// The bytes sort by the SRID, and then by each coordinate.
    fn encode(self, out: &mut Vec<u8>) {
        out.extend(self.srid().to_be_bytes());
        for bits in self.coordinates.map(f64::to_bits) {
            out.extend(if bits & SIGN == 0 { bits | SIGN } else { !bits }.to_be_bytes());
        }
    }

    fn decode(bytes: &mut &[u8]) -> Option<Self> {
        let crs = Crs::numbered(u32::from_be_bytes(bytes.split_off(..4)?.try_into().ok()?).into()).ok()?;
        let mut coordinate = || {
            let bits = u64::from_be_bytes(bytes.split_off(..8)?.try_into().ok()?);
            Some(f64::from_bits(if bits & SIGN == 0 { !bits } else { bits ^ SIGN }))
        };
        Some(Self { crs, coordinates: [coordinate()?, coordinate()?, coordinate()?] })
    }
}
