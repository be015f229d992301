//! How temporal values are stored in Arrow arrays and in bytes.

use std::sync::{Arc, LazyLock};

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, NullBufferBuilder, PrimitiveArray, StructArray};
use arrow::datatypes::{ArrowPrimitiveType, DataType, Date32Type, Field, Fields, Int64Type, Time64NanosecondType};

use super::zone::Zone;
use super::{Date, DateTime, Duration, LocalDateTime, LocalTime, Result, Time};
use crate::CypherError;

/// The Arrow and byte forms of a temporal type or of points. Both sort and compare equal as the values do.
pub(crate) trait Layout: Copy {
    fn data_type() -> DataType;

    /// Gives the value of each row of an array of [`data_type`](Self::data_type).
    fn reader(array: &dyn Array) -> Result<impl Fn(usize) -> Option<Self>>;

    fn to_array(values: impl IntoIterator<Item = Option<Self>>) -> ArrayRef;

    /// Appends a fixed number of bytes.
    fn encode(self, out: &mut Vec<u8>);

    /// Takes one value off the front of `bytes`.
    fn decode(bytes: &mut &[u8]) -> Option<Self>;

    fn from_array(array: &dyn Array, row: usize) -> Result<Option<Self>> {
        Ok(Self::reader(array)?(row))
    }
}

macro_rules! primitive_layout {
    ($type:ident, $arrow:ty) => {
        impl Layout for $type {
            fn data_type() -> DataType {
                <$arrow>::DATA_TYPE
            }

            fn reader(array: &dyn Array) -> Result<impl Fn(usize) -> Option<Self>> {
                let array = array.as_primitive_opt::<$arrow>().ok_or_else(|| mismatch(array, stringify!($type)))?;
                Ok(|row| array.is_valid(row).then(|| Self(array.value(row))))
            }

            fn to_array(values: impl IntoIterator<Item = Option<Self>>) -> ArrayRef {
                Arc::new(values.into_iter().map(|value| value.map(|value| value.0)).collect::<PrimitiveArray<$arrow>>())
            }

            fn encode(self, out: &mut Vec<u8>) {
                encode_part(self.0.into(), out);
            }

            fn decode(bytes: &mut &[u8]) -> Option<Self> {
                decode_part(bytes)?.try_into().ok().map(Self)
            }
        }
    };
}

/// A struct of Int64 columns, most significant first. `$part` is a field of the Rust type, in the order of its `Ord`.
macro_rules! struct_layout {
    ($type:ident, $($part:ident: $column:literal),+) => {
        impl Layout for $type {
            fn data_type() -> DataType {
                static FIELDS: LazyLock<Fields> =
                    LazyLock::new(|| [$($column),+].into_iter().map(|name| Field::new(name, DataType::Int64, true)).collect());
                DataType::Struct(FIELDS.clone())
            }

            fn reader(array: &dyn Array) -> Result<impl Fn(usize) -> Option<Self>> {
                let wrong = || mismatch(array, stringify!($type));
                let array = array.as_struct_opt().ok_or_else(wrong)?;
                let mut columns = array.columns().iter().map(|column| column.as_primitive_opt::<Int64Type>());
                $(let $part: &[i64] = columns.next().flatten().ok_or_else(wrong)?.values();)+
                Ok(move |row| array.is_valid(row).then(|| Self { $($part: $part[row].into()),+ }))
            }

            fn to_array(values: impl IntoIterator<Item = Option<Self>>) -> ArrayRef {
                let values = values.into_iter();
                let rows = values.size_hint().0;
                let mut nulls = NullBufferBuilder::new(rows);
                $(let mut $part = Vec::<i64>::with_capacity(rows);)+
                for value in values {
                    nulls.append(value.is_some());
                    $($part.push(value.map_or(0, |value| value.$part.into()));)+
                }
                let nulls = nulls.finish();
                let DataType::Struct(fields) = Self::data_type() else { unreachable!("the layout is a struct") };
                let columns: Vec<ArrayRef> = vec![$(Arc::new(Int64Array::new($part.into(), nulls.clone()))),+];
                Arc::new(StructArray::new(fields, columns, nulls))
            }

            fn encode(self, out: &mut Vec<u8>) {
                $(encode_part(self.$part.into(), out);)+
            }

            fn decode(bytes: &mut &[u8]) -> Option<Self> {
                Some(Self { $($part: decode_part(bytes)?.into()),+ })
            }
        }
    };
}

primitive_layout!(Date, Date32Type);
primitive_layout!(LocalTime, Time64NanosecondType);
struct_layout!(Time, utc_nanos: "time.utc_nanos", offset: "time.offset");
struct_layout!(LocalDateTime, seconds: "localdatetime.seconds", nanos: "localdatetime.nanos");
struct_layout!(DateTime, seconds: "datetime.seconds", nanos: "datetime.nanos", zone: "datetime.zone");
struct_layout!(Duration, length: "duration.length", nanos: "duration.nanos", months: "duration.months", days: "duration.days");

/// The offset above the 16 bits that number the region, so that equal instants sort from west to east.
impl From<Zone> for i64 {
    fn from(zone: Zone) -> Self {
        i64::from(zone.offset) << 16 | i64::from(zone.region)
    }
}

impl From<i64> for Zone {
    fn from(bits: i64) -> Self {
        Self { offset: (bits >> 16) as i32, region: bits as u16 }
    }
}

fn encode_part(part: i64, out: &mut Vec<u8>) {
    out.extend_from_slice(&(part ^ i64::MIN).to_be_bytes());
}

fn decode_part(bytes: &mut &[u8]) -> Option<i64> {
    let (part, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(i64::from_be_bytes(*part) ^ i64::MIN)
}

fn mismatch(array: &dyn Array, expected: &str) -> CypherError {
    let message = format!("expected an array of {expected}, found {}", array.data_type());
    CypherError::internal(message)
}
