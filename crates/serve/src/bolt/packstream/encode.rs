//! Values to bytes.

use std::hash::{DefaultHasher, Hasher};

use datafusion_cypher::{CypherError, ErrorKind, Node, Path, Relationship, Result, Value};

use super::{
    BYTES, FALSE, FLOAT, INT_8, INT_16, INT_32, INT_64, LIST, MAP, Markers, NULL, STRING, STRUCTURE, TRUE, tag,
};
use crate::bolt::Map;

/// Appends to a buffer.
pub struct Encoder<'a>(pub &'a mut Vec<u8>);

impl Encoder<'_> {
    pub fn value(&mut self, value: &Value) -> Result<()> {
        match value {
            Value::Null => self.0.push(NULL),
            Value::Boolean(truth) => self.0.push(if *truth { TRUE } else { FALSE }),
            Value::Integer(number) => self.integer(*number),
            Value::Float(number) => self.marked(FLOAT, &number.to_be_bytes()),
            Value::String(text) => self.text(text)?,
            Value::Bytes(bytes) => {
                self.size(BYTES, bytes.len())?;
                self.0.extend_from_slice(bytes);
            }
            Value::List(items) => self.list(items, Self::value)?,
            Value::Map(entries) => self.map(entries)?,
            Value::Node(node) => self.node(node)?,
            Value::Relationship(relationship) => self.relationship(relationship)?,
            Value::Path(path) => self.path(path)?,
            Value::Date(date) => self.integers(tag::DATE, &[date.epoch_days().into()]),
            Value::LocalTime(time) => self.integers(tag::LOCAL_TIME, &[time.nanos_of_day()]),
            Value::Time(time) => self.integers(tag::TIME, &[time.local().nanos_of_day(), time.offset_seconds().into()]),
            Value::LocalDateTime(moment) => {
                let (seconds, nanos) = moment.to_epoch();
                self.integers(tag::LOCAL_DATE_TIME, &[seconds, nanos]);
            }
            Value::DateTime(moment) => {
                let ((local, nanos), offset) = (moment.local().to_epoch(), i64::from(moment.offset_seconds()));
                match moment.region() {
                    None => self.integers(tag::DATE_TIME, &[local - offset, nanos, offset]),
                    Some(region) => {
                        self.structure(tag::DATE_TIME_IN_REGION, 3);
                        self.integer(local - offset);
                        self.integer(nanos);
                        self.text(region.name())?;
                    }
                }
            }
            Value::Duration(span) => {
                self.integers(tag::DURATION, &[span.months(), span.days(), span.seconds(), span.nanoseconds().into()]);
            }
            Value::Point(point) => {
                let axes = point.coordinates().len() as u8;
                self.structure(if axes == 2 { tag::POINT_2D } else { tag::POINT_3D }, 1 + axes);
                self.integer(point.srid().into());
                point.coordinates().iter().for_each(|coordinate| self.marked(FLOAT, &coordinate.to_be_bytes()));
            }
            _ => {
                let message = format!("Bolt has no form for the value {value}");
                return Err(CypherError::new(ErrorKind::Unsupported, "Unsupported", message));
            }
        }
        Ok(())
    }

    /// The fields are to follow.
    pub fn structure(&mut self, tag: u8, fields: u8) {
        self.marked(STRUCTURE | fields, &[tag]);
    }

    fn list<T>(&mut self, items: &[T], mut item: impl FnMut(&mut Self, &T) -> Result<()>) -> Result<()> {
        self.size(LIST, items.len())?;
        items.iter().try_for_each(|each| item(self, each))
    }

    fn map(&mut self, entries: &Map) -> Result<()> {
        self.size(MAP, entries.len())?;
        entries.iter().try_for_each(|(key, value)| self.text(key).and_then(|()| self.value(value)))
    }

    fn node(&mut self, node: &Node) -> Result<()> {
        self.structure(tag::NODE, 4);
        self.integer(numeric_id(&node.id));
        self.list(&node.labels, |encoder, label| encoder.text(label))?;
        self.map(&node.properties)?;
        self.text(&node.id)
    }

    fn relationship(&mut self, relationship: &Relationship) -> Result<()> {
        let ids = [&relationship.id, &relationship.start, &relationship.end];
        self.structure(tag::RELATIONSHIP, 8);
        ids.iter().for_each(|id| self.integer(numeric_id(id)));
        self.text(&relationship.rel_type)?;
        self.map(&relationship.properties)?;
        ids.iter().try_for_each(|id| self.text(id))
    }

    /// Its nodes, its relationships without their ends, and for each hop the number of its relationship, negative if it
    /// is followed backwards, and of the node that it reaches.
    fn path(&mut self, path: &Path) -> Result<()> {
        self.structure(tag::PATH, 3);
        self.list(&path.nodes, Self::node)?;
        self.list(&path.relationships, |encoder, relationship| {
            encoder.structure(tag::UNBOUND_RELATIONSHIP, 4);
            encoder.integer(numeric_id(&relationship.id));
            encoder.text(&relationship.rel_type)?;
            encoder.map(&relationship.properties)?;
            encoder.text(&relationship.id)
        })?;
        self.size(LIST, 2 * path.relationships.len())?;
        for ((relationship, from), hop) in path.relationships.iter().zip(&path.nodes).zip(1..) {
            self.integer(if relationship.start == from.id { hop } else { -hop });
            self.integer(hop);
        }
        Ok(())
    }

    fn integers(&mut self, tag: u8, fields: &[i64]) {
        self.structure(tag, fields.len() as u8);
        fields.iter().for_each(|&field| self.integer(field));
    }

    fn integer(&mut self, number: i64) {
        let bytes = number.to_be_bytes();
        match number {
            -16..=127 => self.0.push(bytes[7]),
            _ if i8::try_from(number).is_ok() => self.marked(INT_8, &bytes[7..]),
            _ if i16::try_from(number).is_ok() => self.marked(INT_16, &bytes[6..]),
            _ if i32::try_from(number).is_ok() => self.marked(INT_32, &bytes[4..]),
            _ => self.marked(INT_64, &bytes),
        }
    }

    fn text(&mut self, text: &str) -> Result<()> {
        self.size(STRING, text.len())?;
        self.0.extend_from_slice(text.as_bytes());
        Ok(())
    }

    fn size(&mut self, markers: Markers, size: usize) -> Result<()> {
        let too_large =
            |_| CypherError::new(ErrorKind::LimitExceeded, "ValueTooLarge", "A value is too large for Bolt");
        let bytes = i32::try_from(size).map_err(too_large)?.to_be_bytes();
        match (markers.tiny, size) {
            (Some(tiny), ..16) => self.0.push(tiny | bytes[3]),
            (_, ..0x100) => self.marked(markers.sized, &bytes[3..]),
            (_, ..0x1_0000) => self.marked(markers.sized + 1, &bytes[2..]),
            _ => self.marked(markers.sized + 2, &bytes),
        }
        Ok(())
    }

    fn marked(&mut self, marker: u8, bytes: &[u8]) {
        self.0.push(marker);
        self.0.extend_from_slice(bytes);
    }
}

/// Bolt still carries the integer that element ids have replaced. Ours is a hash, of the 53 bits that JavaScript holds.
fn numeric_id(element_id: &str) -> i64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(element_id.as_bytes());
    (hasher.finish() >> (64 - f64::MANTISSA_DIGITS)) as i64
}
