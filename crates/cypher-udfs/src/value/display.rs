use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter, Write};

use itertools::Itertools;

use super::{ElementId, Node, Path, Relationship};
use crate::{Type, Value};

impl Value {
    /// What `toString()` gives. Unlike [`to_text`](Self::to_text), a time always has its seconds, and its fraction no
    /// trailing zeros.
    pub(crate) fn as_string(&self) -> impl Display {
        fmt::from_fn(move |f| match self {
            Self::String(value) => f.write_str(value),
            Self::Date(value) => value.fmt(f),
            Self::LocalTime(value) => write!(f, "{value:#}"),
            Self::Time(value) => write!(f, "{value:#}"),
            Self::LocalDateTime(value) => write!(f, "{value:#}"),
            Self::DateTime(value) => write!(f, "{value:#}"),
            Self::Duration(value) => value.fmt(f),
            _ => self.fmt(f),
        })
    }

    /// The value as text: a string as it is, a temporal value in its shortest ISO 8601 form with a fraction of 3, 6 or
    /// 9 digits, and any other as its literal.
    pub fn to_text(&self) -> String {
        match self {
            Self::String(value) => value.clone(),
            Self::Date(value) => value.to_string(),
            Self::LocalTime(value) => value.to_string(),
            Self::Time(value) => value.to_string(),
            Self::LocalDateTime(value) => value.to_string(),
            Self::DateTime(value) => value.to_string(),
            Self::Duration(value) => value.to_string(),
            _ => self.to_string(),
        }
    }
}

/// With `{:#}`, a longer list shows only its first few items, and a longer byte array its first bytes.
/// An embedding would otherwise swamp a table.
const LONG_LIST: usize = 24;
const FIRST_ITEMS: usize = 3;

/// Writes the value as a Cypher literal, and graph elements as patterns. `{:#}` shortens long lists, and says by how much.
impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Boolean(value) => write!(f, "{value}"),
            Self::Integer(value) => write!(f, "{value}"),
            Self::Float(value) => f.write_str(&format_float(*value)),
            Self::String(value) => write_string(f, value),
            Self::Bytes(value) if f.alternate() && value.len() > 2 * LONG_LIST => {
                write!(f, "0x{}… {} more bytes", hex::encode(&value[..LONG_LIST]), value.len() - LONG_LIST)
            }
            Self::Bytes(value) => write!(f, "0x{}", hex::encode(value)),
            Self::List(items) => write_list(f, items),
            Self::Map(entries) => write_map(f, entries),
            Self::NodeId(id) => write!(f, "({id})"),
            Self::RelationshipId(id) => write!(f, "[{id}]"),
            Self::PathIds(path) => write!(f, "<{}>", path.nodes.iter().interleave(&path.relationships).format(", ")),
            Self::Node(node) => node.fmt(f),
            Self::Relationship(relationship) => relationship.fmt(f),
            Self::Path(path) => path.fmt(f),
            Self::Point(point) => point.fmt(f),
            Self::Date(_)
            | Self::LocalTime(_)
            | Self::Time(_)
            | Self::LocalDateTime(_)
            | Self::DateTime(_)
            | Self::Duration(_) => write!(f, "{}('{}')", Type::of(self).to_string().to_lowercase(), self.to_text()),
        }
    }
}

impl Display for ElementId {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Row(id) => write!(f, "#{}:{}", self.table(), *id as u32),
            Self::Key(id) => write!(f, "#{}", hex::encode(id)),
        }
    }
}

impl Display for Node {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_element(f, ['(', ')'], &self.labels, &self.properties)
    }
}

impl Display for Relationship {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_element(f, ['[', ']'], std::slice::from_ref(&self.rel_type), &self.properties)
    }
}

impl Display for Path {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_char('<')?;
        self.nodes.iter().take(1).try_for_each(|start| start.fmt(f))?;
        for ((from, to), relationship) in self.nodes.iter().tuple_windows().zip(&self.relationships) {
            let (left, right) = if relationship.start == from.id { ("-", "->") } else { ("<-", "-") };
            f.write_str(left)?;
            relationship.fmt(f)?;
            f.write_str(right)?;
            to.fmt(f)?;
        }
        f.write_char('>')
    }
}

/// The shortest text that reads back as `value`, laid out as Neo4j does.
fn format_float(value: f64) -> String {
    if value.is_infinite() {
        return if value > 0.0 { "Infinity" } else { "-Infinity" }.to_owned();
    }
    if value.is_nan() || value == 0.0 || (1e-3..1e7).contains(&value.abs()) {
        return format!("{value:?}");
    }
    let text = format!("{value:E}");
    if text.contains('.') { text } else { text.replace('E', ".0E") }
}

fn write_element(
    f: &mut Formatter<'_>,
    [open, close]: [char; 2],
    names: &[String],
    properties: &BTreeMap<String, Value>,
) -> fmt::Result {
    f.write_char(open)?;
    for name in names {
        f.write_char(':')?;
        write_name(f, name)?;
    }
    if !properties.is_empty() {
        f.write_str(if names.is_empty() { "" } else { " " })?;
        write_map(f, properties)?;
    }
    f.write_char(close)
}

fn write_list(f: &mut Formatter<'_>, items: &[Value]) -> fmt::Result {
    if f.alternate() && items.len() > LONG_LIST {
        return write!(f, "[{:#}, … {} more]", items[..FIRST_ITEMS].iter().format(", "), items.len() - FIRST_ITEMS);
    }
    f.write_char('[')?;
    items.iter().format(", ").fmt(f)?;
    f.write_char(']')
}

fn write_map(f: &mut Formatter<'_>, entries: &BTreeMap<String, Value>) -> fmt::Result {
    f.write_char('{')?;
    for (index, (key, value)) in entries.iter().enumerate() {
        f.write_str(if index == 0 { "" } else { ", " })?;
        write_name(f, key)?;
        f.write_str(": ")?;
        value.fmt(f)?;
    }
    f.write_char('}')
}

fn write_name(f: &mut Formatter<'_>, name: &str) -> fmt::Result {
    let starts_plainly = name.starts_with(|c: char| c.is_alphabetic() || c == '_');
    if starts_plainly && name.chars().all(|c| c.is_alphanumeric() || c == '_') {
        f.write_str(name)
    } else {
        write!(f, "`{}`", name.replace('`', "``"))
    }
}

fn write_string(f: &mut Formatter<'_>, text: &str) -> fmt::Result {
    f.write_char('\'')?;
    for c in text.chars() {
        match c {
            '\'' | '\\' | '\n' | '\r' | '\t' => write!(f, "{}", c.escape_default())?,
            _ if c.is_control() => write!(f, "\\u{:04X}", u32::from(c))?,
            _ => f.write_char(c)?,
        }
    }
    f.write_char('\'')
}
