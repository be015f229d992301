//! The bytes of an `Any` value: a tag, then the contents.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, LargeBinaryArray};
use arrow::buffer::{NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow::datatypes::{Float64Type, Int64Type};

use super::{ElementId, assemble, disassemble};
use crate::budget::Budget;
use crate::error::Result;
use crate::temporal::Layout;
use crate::{CypherError, IdKind, Tables, Type, Value};

const NULL: u8 = 0;
const BOOLEAN: u8 = 1;
const INTEGER: u8 = 2;
const FLOAT: u8 = 3;
const STRING: u8 = 4;
const BYTES: u8 = 5;
const DATE: u8 = 6;
const LOCAL_TIME: u8 = 7;
const TIME: u8 = 8;
const LOCAL_DATE_TIME: u8 = 9;
const DATE_TIME: u8 = 10;
const DURATION: u8 = 11;
const LIST: u8 = 12;
const MAP: u8 = 13;
const NODE_ID: u8 = 14;
const RELATIONSHIP_ID: u8 = 15;
const PATH_IDS: u8 = 16;
const NODE: u8 = 17;
const RELATIONSHIP: u8 = 18;
const PATH: u8 = 19;
const POINT: u8 = 20;

/// A fold can nest a value deeper than any query text does, and every walk of a value recurses.
const MAX_DEPTH: usize = 256;

/// A `LargeBinary` of what `write` gives for each value that is not null.
pub(crate) fn to_array(values: &[&Value], write: impl Fn(&Value, &mut Vec<u8>), budget: &Budget) -> Result<ArrayRef> {
    let (mut bytes, mut ends, mut reserved) = (Vec::new(), Vec::with_capacity(values.len() + 1), 0);
    ends.push(0);
    for value in values {
        if !value.is_null() {
            write(value, &mut bytes);
        }
        // No value's bytes are more than the value took itself.
        budget.reserve(bytes.capacity() - std::mem::replace(&mut reserved, bytes.capacity()))?;
        ends.push(bytes.len() as i64);
    }
    let nulls = Some(values.iter().map(|value| !value.is_null()).collect::<NullBuffer>());
    let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
    Ok(Arc::new(LargeBinaryArray::try_new(OffsetBuffer::new(ends.into()), bytes.into(), nulls)?))
}

/// Integers or floats as `Any` values.
pub(crate) fn numbers_to_array(numbers: &dyn Array) -> Result<ArrayRef> {
    const WIDTH: usize = 1 + size_of::<u64>();
    let (tag, words): (u8, ScalarBuffer<u64>) = match numbers.as_primitive_opt::<Int64Type>() {
        Some(integers) => (INTEGER, integers.values().inner().clone().into()),
        None => (FLOAT, numbers.as_primitive::<Float64Type>().values().inner().clone().into()),
    };
    let mut bytes = vec![tag; WIDTH * words.len()];
    let values = bytes.as_chunks_mut::<WIDTH>().0.iter_mut().zip(words.iter());
    values.for_each(|(value, word)| value[1..].copy_from_slice(&word.to_le_bytes()));
    let offsets = OffsetBuffer::from_repeated_length(WIDTH, words.len());
    Ok(Arc::new(LargeBinaryArray::try_new(offsets, bytes.into(), numbers.nulls().cloned())?))
}

pub(crate) fn encode(value: &Value, out: &mut Vec<u8>) {
    // The tag is known once the contents are written.
    let start = out.len();
    out.push(NULL);
    let (tag, ()) = match value {
        Value::Null => return,
        Value::Boolean(value) => (BOOLEAN, out.push(u8::from(*value))),
        Value::Integer(value) => (INTEGER, out.extend(value.to_le_bytes())),
        Value::Float(value) => (FLOAT, out.extend(value.to_le_bytes())),
        Value::String(value) => (STRING, write_bytes(value.as_bytes(), out)),
        Value::Bytes(value) => (BYTES, write_bytes(value, out)),
        Value::Date(value) => (DATE, value.encode(out)),
        Value::LocalTime(value) => (LOCAL_TIME, value.encode(out)),
        Value::Time(value) => (TIME, value.encode(out)),
        Value::LocalDateTime(value) => (LOCAL_DATE_TIME, value.encode(out)),
        Value::DateTime(value) => (DATE_TIME, value.encode(out)),
        Value::Duration(value) => (DURATION, value.encode(out)),
        Value::Point(value) => (POINT, value.encode(out)),
        Value::List(items) => (LIST, write_items(items, out)),
        Value::Map(entries) => {
            write_length(entries.len(), out);
            for (key, value) in entries {
                write_bytes(key.as_bytes(), out);
                encode(value, out);
            }
            (MAP, ())
        }
        Value::NodeId(id) => (NODE_ID, write_id(id, out)),
        Value::RelationshipId(id) => (RELATIONSHIP_ID, write_id(id, out)),
        Value::PathIds(_) => (PATH_IDS, write_items(&disassemble(value), out)),
        Value::Node(_) => (NODE, write_items(&disassemble(value), out)),
        Value::Relationship(_) => (RELATIONSHIP, write_items(&disassemble(value), out)),
        Value::Path(_) => (PATH, write_items(&disassemble(value), out)),
    };
    out[start] = tag;
}

fn write_length(length: usize, out: &mut Vec<u8>) {
    match u8::try_from(length) {
        Ok(short) if short < u8::MAX => out.push(short),
        _ => out.extend([u8::MAX].into_iter().chain((length as u64).to_le_bytes())),
    }
}

fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    write_length(bytes.len(), out);
    out.extend_from_slice(bytes);
}

fn write_items(items: &[Value], out: &mut Vec<u8>) {
    write_length(items.len(), out);
    items.iter().for_each(|item| encode(item, out));
}

fn write_id(id: &ElementId, out: &mut Vec<u8>) {
    out.push(u8::from(id.kind() == IdKind::Key));
    match id {
        ElementId::Row(id) => out.extend(id.to_le_bytes()),
        ElementId::Key(id) => write_bytes(id, out),
    }
}

pub(crate) fn decode(bytes: &[u8], budget: &Budget) -> Result<Value> {
    let mut reader = Reader { bytes, depth: 0, budget, exceeded: None };
    reader.value().ok_or_else(|| match (reader.exceeded, reader.depth) {
        (Some(limit), _) => limit,
        (None, ..=MAX_DEPTH) => CypherError::internal("these bytes are not a Cypher value"),
        _ => CypherError::too_large(format!("A list or map is nested more than {MAX_DEPTH} levels deep")),
    })
}

struct Reader<'a> {
    bytes: &'a [u8],
    depth: usize,
    budget: &'a Budget<'a>,
    exceeded: Option<CypherError>,
}

impl<'a> Reader<'a> {
    fn value(&mut self) -> Option<Value> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return None;
        }
        let value = match self.byte()? {
            LIST => Value::List(self.items()?),
            MAP => {
                let entries = self.length().filter(|entries| *entries <= self.bytes.len())?;
                self.within(self.budget.reserve(Value::map_weight(entries)))?;
                Value::Map((0..entries).map(|_| Some((self.text()?, self.value()?))).collect::<Option<_>>()?)
            }
            tag => self.leaf(tag)?,
        };
        self.depth -= 1;
        Some(value)
    }

    fn leaf(&mut self, tag: u8) -> Option<Value> {
        let any = || Arc::new(Type::Any);
        let no_tables = || Tables::new(IdKind::Row, []);
        Some(match tag {
            NULL => Value::Null,
            BOOLEAN => Value::Boolean(self.byte()? != 0),
            INTEGER => Value::Integer(self.word()? as i64),
            FLOAT => Value::Float(f64::from_bits(self.word()?)),
            STRING => Value::String(self.text()?),
            BYTES => Value::Bytes(self.slice()?.to_vec()),
            DATE => Value::Date(Layout::decode(&mut self.bytes)?),
            LOCAL_TIME => Value::LocalTime(Layout::decode(&mut self.bytes)?),
            TIME => Value::Time(Layout::decode(&mut self.bytes)?),
            LOCAL_DATE_TIME => Value::LocalDateTime(Layout::decode(&mut self.bytes)?),
            DATE_TIME => Value::DateTime(Layout::decode(&mut self.bytes)?),
            DURATION => Value::Duration(Layout::decode(&mut self.bytes)?),
            POINT => Value::Point(Layout::decode(&mut self.bytes)?),
            NODE_ID => Value::NodeId(self.id()?),
            RELATIONSHIP_ID => Value::RelationshipId(self.id()?),
            PATH_IDS => assemble(&Type::Path(no_tables(), no_tables()), self.items()?).ok()?,
            NODE => assemble(&Type::NodeRecord(any()), self.items()?).ok()?,
            RELATIONSHIP => assemble(&Type::RelationshipRecord(any()), self.items()?).ok()?,
            PATH => assemble(&Type::PathRecord(any(), any()), self.items()?).ok()?,
            _ => return None,
        })
    }

    fn items(&mut self) -> Option<Vec<Value>> {
        let length = self.length().filter(|length| *length <= self.bytes.len())?;
        let mut items = self.within(self.budget.allocate(length))?;
        for _ in 0..length {
            self.within(self.budget.tick())?;
            items.push(self.value()?);
        }
        Some(items)
    }

    fn within<T>(&mut self, limits: Result<T>) -> Option<T> {
        limits.map_err(|error| self.exceeded = Some(error)).ok()
    }

    fn id(&mut self) -> Option<ElementId> {
        Some(if self.byte()? == 0 { ElementId::Row(self.word()?) } else { ElementId::Key(self.slice()?.to_vec()) })
    }

    fn text(&mut self) -> Option<String> {
        str::from_utf8(self.slice()?).ok().map(str::to_owned)
    }

    fn slice(&mut self) -> Option<&'a [u8]> {
        let length = self.length()?;
        self.bytes.split_off(..length)
    }

    fn length(&mut self) -> Option<usize> {
        match self.byte()? {
            u8::MAX => self.word()?.try_into().ok(),
            short => Some(short.into()),
        }
    }

    fn word(&mut self) -> Option<u64> {
        self.bytes.split_off(..8)?.try_into().ok().map(u64::from_le_bytes)
    }

    fn byte(&mut self) -> Option<u8> {
        self.bytes.split_off_first().copied()
    }
}
