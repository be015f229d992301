//! Bytes that sort as `ORDER BY` does, and are equal exactly for values that `DISTINCT` merges.

use itertools::Itertools;

use super::ElementId;
use crate::Value;
use crate::temporal::Layout;

/// Less than every rank, so a list sorts before the longer lists that it starts.
const END: u8 = 0;

impl Value {
    pub(crate) fn key(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.write_key(&mut out);
        out
    }

    pub(crate) fn write_key(&self, out: &mut Vec<u8>) {
        out.push(self.rank());
        match self {
            Self::Null => {}
            Self::Boolean(value) => out.push(u8::from(*value)),
            Self::Integer(value) => {
                let nearest = *value as f64;
                write_number(nearest, (i128::from(*value) - nearest as i128) as i16, out);
            }
            Self::Float(value) => write_number(canonical(*value), 0, out),
            Self::String(value) => write_bytes(value.as_bytes(), out),
            Self::Bytes(value) => write_bytes(value, out),
            Self::Date(value) => value.encode(out),
            Self::LocalTime(value) => value.encode(out),
            Self::Time(value) => value.encode(out),
            Self::LocalDateTime(value) => value.encode(out),
            Self::DateTime(value) => value.encode(out),
            Self::Duration(value) => value.encode(out),
            Self::Point(value) => value.encode(out),
            Self::List(items) => {
                items.iter().for_each(|item| item.write_key(out));
                out.push(END);
            }
            Self::Map(entries) => {
                out.extend((entries.len() as u64).to_be_bytes());
                entries.keys().for_each(|key| write_bytes(key.as_bytes(), out));
                entries.values().for_each(|value| value.write_key(out));
            }
            Self::NodeId(id) | Self::RelationshipId(id) => write_id(id, out),
            Self::PathIds(path) => {
                path.nodes.iter().interleave(&path.relationships).for_each(|id| write_id(id, out));
                out.push(END);
            }
            Self::Node(node) => write_bytes(node.id.as_bytes(), out),
            Self::Relationship(relationship) => write_bytes(relationship.id.as_bytes(), out),
            Self::Path(path) => {
                for id in path.nodes.iter().map(|node| &node.id).interleave(path.relationships.iter().map(|r| &r.id)) {
                    out.push(1);
                    write_bytes(id.as_bytes(), out);
                }
                out.push(END);
            }
        }
    }

    /// The place of the value's type in the order across types.
    fn rank(&self) -> u8 {
        match self {
            Self::Map(_) => 1,
            Self::NodeId(_) => 2,
            Self::Node(_) => 3,
            Self::RelationshipId(_) => 4,
            Self::Relationship(_) => 5,
            Self::List(_) => 6,
            Self::PathIds(_) => 7,
            Self::Path(_) => 8,
            Self::Bytes(_) => 9,
            Self::Point(_) => 10,
            Self::DateTime(_) => 11,
            Self::LocalDateTime(_) => 12,
            Self::Date(_) => 13,
            Self::Time(_) => 14,
            Self::LocalTime(_) => 15,
            Self::Duration(_) => 16,
            Self::String(_) => 17,
            Self::Boolean(_) => 18,
            Self::Integer(_) | Self::Float(_) => 19,
            Self::Null => 20,
        }
    }
}

/// The one zero and the one NaN under which Arrow's total order is Cypher's.
pub(crate) fn canonical(value: f64) -> f64 {
    if value.is_nan() { f64::NAN.abs() } else { value + 0.0 }
}

/// `remainder` tells apart the integers that round to one float.
fn write_number(value: f64, remainder: i16, out: &mut Vec<u8>) {
    let bits = value.to_bits();
    out.extend(if value.is_sign_negative() { !bits } else { bits | 1 << 63 }.to_be_bytes());
    out.extend((remainder ^ i16::MIN).to_be_bytes());
}

fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    for (index, piece) in bytes.split(|byte| *byte == 0).enumerate() {
        if index > 0 {
            out.extend([0, u8::MAX]);
        }
        out.extend_from_slice(piece);
    }
    out.extend([0, 0]);
}

fn write_id(id: &ElementId, out: &mut Vec<u8>) {
    out.push(1);
    match id {
        ElementId::Row(id) => out.extend(id.to_be_bytes()),
        ElementId::Key(id) => write_bytes(id, out),
    }
}
