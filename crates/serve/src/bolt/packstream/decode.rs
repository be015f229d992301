//! Bytes to values. The bytes may be anything.

use datafusion_cypher::temporal::{Date, DateTime, Duration, LocalDateTime, LocalTime, Time};
use datafusion_cypher::{CypherError, ErrorKind, Point, Value};

use super::{
    BYTES, FALSE, FLOAT, INT_8, INT_16, INT_32, INT_64, LIST, MAP, Markers, NULL, STRING, STRUCTURE, TRUE, tag,
};
use crate::bolt::failure::Failure;
use crate::bolt::{Map, limits};

/// Memory is reserved in steps of this size, so a small message needs no reservation.
const RESERVATION_STEP: usize = 256 << 10;
/// Even one entry of a map gets a tree node with room for this many.
const ENTRIES_IN_A_NODE: usize = 11;

type Result<T> = std::result::Result<T, Failure>;

/// Reads one message.
pub struct Decoder<'a> {
    bytes: &'a [u8],
    /// Each item takes a byte at least, which bounds what all lists and maps together can claim to have.
    items_left: usize,
    used: usize,
    reserved: usize,
    /// Is told the total bytes that the values will take, before they are made.
    reserve: &'a mut dyn FnMut(usize) -> datafusion_cypher::Result<()>,
}

impl<'a> Decoder<'a> {
    pub fn new(bytes: &'a [u8], reserve: &'a mut dyn FnMut(usize) -> datafusion_cypher::Result<()>) -> Self {
        Self { bytes, items_left: bytes.len(), used: 0, reserved: RESERVATION_STEP, reserve }
    }

    /// The tag and the fields of the structure that is the whole message.
    pub fn message(mut self) -> Result<(u8, Vec<Value>)> {
        let [marker] = self.take()?;
        if marker & 0xF0 != STRUCTURE {
            return Err(Failure::malformed("A message must be a structure"));
        }
        let message = self.structure(marker, 0)?;
        if self.bytes.is_empty() { Ok(message) } else { Err(Failure::malformed("A message has bytes after its end")) }
    }

    fn structure(&mut self, marker: u8, depth: usize) -> Result<(u8, Vec<Value>)> {
        let [tag] = self.take()?;
        Ok((tag, self.items(usize::from(marker & 0x0F), depth)?))
    }

    fn value(&mut self, depth: usize) -> Result<Value> {
        // The map of all parameters is one more level.
        if depth > limits::NESTING + 1 {
            return Err(Failure::invalid(format!("A value is nested more than {} levels deep", limits::NESTING)));
        }
        let [marker] = self.take()?;
        Ok(match marker {
            0x00..=0x7F | 0xF0..=0xFF => Value::Integer(marker.cast_signed().into()),
            NULL => Value::Null,
            FALSE | TRUE => Value::Boolean(marker == TRUE),
            FLOAT => Value::Float(f64::from_be_bytes(self.take()?)),
            INT_8 => Value::Integer(i8::from_be_bytes(self.take()?).into()),
            INT_16 => Value::Integer(i16::from_be_bytes(self.take()?).into()),
            INT_32 => Value::Integer(i32::from_be_bytes(self.take()?).into()),
            INT_64 => Value::Integer(i64::from_be_bytes(self.take()?)),
            _ if marker & 0xF0 == STRUCTURE => {
                let (tag, fields) = self.structure(marker, depth + 1)?;
                structured(tag, &fields)?
            }
            _ => self.sized(marker, depth + 1)?,
        })
    }

    fn sized(&mut self, marker: u8, depth: usize) -> Result<Value> {
        Ok(if let Some(size) = self.size(STRING, marker)? {
            let text = String::from_utf8(self.copy(size)?);
            Value::String(text.map_err(|_| Failure::malformed("A string is not UTF-8"))?)
        } else if let Some(size) = self.size(LIST, marker)? {
            Value::List(self.items(size, depth)?)
        } else if let Some(size) = self.size(MAP, marker)? {
            Value::Map(self.entries(size, depth)?)
        } else if let Some(size) = self.size(BYTES, marker)? {
            Value::Bytes(self.copy(size)?)
        } else {
            return Err(Failure::malformed(format!("{marker:#04X} marks no value")));
        })
    }

    /// `None` if `marker` is another type's.
    fn size(&mut self, markers: Markers, marker: u8) -> Result<Option<usize>> {
        Ok(match marker.wrapping_sub(markers.sized) {
            0 => Some(u8::from_be_bytes(self.take()?).into()),
            1 => Some(u16::from_be_bytes(self.take()?).into()),
            2 => Some(u32::from_be_bytes(self.take()?) as usize),
            _ => (markers.tiny == Some(marker & 0xF0)).then_some(usize::from(marker & 0x0F)),
        })
    }

    fn items(&mut self, count: usize, depth: usize) -> Result<Vec<Value>> {
        self.items_left = self.items_left.checked_sub(count).ok_or_else(cut_short)?;
        self.allocate(count * size_of::<Value>())?;
        let mut items = Vec::with_capacity(count);
        for _ in 0..count {
            items.push(self.value(depth)?);
        }
        Ok(items)
    }

    fn entries(&mut self, count: usize, depth: usize) -> Result<Map> {
        self.items_left = self.items_left.checked_sub(count).ok_or_else(cut_short)?;
        self.allocate((2 * count).max(ENTRIES_IN_A_NODE) * size_of::<(String, Value)>())?;
        let mut entries = Map::new();
        for _ in 0..count {
            let Value::String(key) = self.value(depth)? else {
                return Err(Failure::malformed("The key of a map is not a string"));
            };
            entries.insert(key, self.value(depth)?);
        }
        Ok(entries)
    }

    fn copy(&mut self, size: usize) -> Result<Vec<u8>> {
        let bytes = self.bytes.split_off(..size).ok_or_else(cut_short)?;
        self.allocate(size).map(|()| bytes.to_vec())
    }

    fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (taken, rest) = self.bytes.split_first_chunk().ok_or_else(cut_short)?;
        self.bytes = rest;
        Ok(*taken)
    }

    fn allocate(&mut self, bytes: usize) -> Result<()> {
        self.used += bytes;
        if self.used > self.reserved {
            self.reserved = self.used.next_multiple_of(RESERVATION_STEP);
            (self.reserve)(self.reserved)?;
        }
        Ok(())
    }
}

fn cut_short() -> Failure {
    Failure::malformed("A message ends within a value")
}

fn structured(tag: u8, fields: &[Value]) -> Result<Value> {
    use Value::{Float, Integer};
    let wrong = |message: String| CypherError::new(ErrorKind::ArgumentError, "InvalidArgumentValue", message);
    let narrow = |number: i64| i32::try_from(number).map_err(|_| wrong(format!("{number} is out of range in a time")));
    let point = |srid: i64, coordinates: &[f64]| {
        Point::new(srid.try_into().map_err(|_| wrong(format!("There is no SRID {srid}")))?, coordinates)
    };
    Ok(match (tag, fields) {
        (tag::DATE, &[Integer(days)]) => Date::from_epoch_days(narrow(days)?).into(),
        (tag::LOCAL_TIME, &[Integer(nanos)]) => LocalTime::from_nanos_of_day(nanos)?.into(),
        (tag::TIME, &[Integer(nanos), Integer(offset)]) => {
            Time::new(LocalTime::from_nanos_of_day(nanos)?, narrow(offset)?)?.into()
        }
        (tag::LOCAL_DATE_TIME, &[Integer(seconds), Integer(nanos)]) => {
            LocalDateTime::from_epoch(seconds, nanos)?.into()
        }
        (tag::DATE_TIME, &[Integer(seconds), Integer(nanos), Integer(offset)]) => {
            DateTime::new(LocalDateTime::from_epoch(seconds.saturating_add(offset), nanos)?, narrow(offset)?)?.into()
        }
        (tag::DATE_TIME_IN_REGION, [Integer(seconds), Integer(nanos), Value::String(region)]) => {
            let region = region.parse().map_err(|_| wrong(format!("There is no time zone `{region}`")))?;
            DateTime::new(LocalDateTime::from_epoch(*seconds, *nanos)?, 0)?.in_region(region).into()
        }
        (tag::DURATION, &[Integer(months), Integer(days), Integer(seconds), Integer(nanos)]) => {
            Duration::new(months, days, seconds, nanos)?.into()
        }
        (tag::POINT_2D, &[Integer(srid), Float(x), Float(y)]) => point(srid, &[x, y])?.into(),
        (tag::POINT_3D, &[Integer(srid), Float(x), Float(y), Float(z)]) => point(srid, &[x, y, z])?.into(),
        (tag::NODE | tag::RELATIONSHIP | tag::UNBOUND_RELATIONSHIP | tag::PATH, _) => {
            let message = "A node, relationship or path cannot be a parameter; pass its element id";
            return Err(CypherError::new(ErrorKind::TypeError, "InvalidArgumentType", message).into());
        }
        _ => return Err(Failure::malformed(format!("The structure {tag:#04X} with these fields is no value"))),
    })
}
