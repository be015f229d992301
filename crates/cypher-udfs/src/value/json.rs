use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::{Node, Relationship};
use crate::error::Result;
use crate::{CypherError, Value};

impl Value {
    /// The value of a JSON document. An integer beyond the signed 64-bit range is an error.
    pub fn from_json(json: &Json) -> Result<Self> {
        Ok(match json {
            Json::Null => Self::Null,
            Json::Bool(value) => Self::Boolean(*value),
            Json::Number(number) => {
                let value =
                    if number.is_f64() { number.as_f64().map(Self::Float) } else { number.as_i64().map(Self::Integer) };
                value.ok_or_else(|| CypherError::out_of_range(format!("{number} is too large for a 64-bit integer")))?
            }
            Json::String(value) => Self::String(value.clone()),
            Json::Array(items) => Self::List(items.iter().map(Self::from_json).collect::<Result<_>>()?),
            Json::Object(entries) => {
                let entries = entries.iter().map(|(key, value)| Ok((key.clone(), Self::from_json(value)?)));
                Self::Map(entries.collect::<Result<_>>()?)
            }
        })
    }

    /// The value as JSON. NaN, the infinities and temporal values become strings, bytes become hexadecimal text,
    /// a point becomes the map that `point()` takes, and a node, relationship or path an object with the key `element`.
    pub fn to_json(&self) -> Json {
        match self {
            Self::Null => Json::Null,
            Self::Boolean(value) => (*value).into(),
            Self::Integer(value) => (*value).into(),
            Self::Float(value) if value.is_finite() => (*value).into(),
            Self::Bytes(value) => hex::encode(value).into(),
            Self::List(items) => items.iter().map(Self::to_json).collect(),
            Self::Map(entries) => object(entries),
            Self::Point(point) => {
                let axes = point.axes().map(|(axis, coordinate)| (axis, Json::from(coordinate)));
                std::iter::once(("srid", Json::from(point.srid()))).chain(axes).collect()
            }
            Self::Node(value) => node(value),
            Self::Relationship(value) => relationship(value),
            Self::Path(path) => json!({
                "element": "path",
                "nodes": path.nodes.iter().map(node).collect::<Json>(),
                "relationships": path.relationships.iter().map(relationship).collect::<Json>(),
            }),
            _ => self.to_text().into(),
        }
    }
}

fn object(entries: &BTreeMap<String, Value>) -> Json {
    entries.iter().map(|(key, value)| (key.as_str(), value.to_json())).collect()
}

fn node(node: &Node) -> Json {
    json!({"element": "node", "id": node.id, "labels": node.labels, "properties": object(&node.properties)})
}

fn relationship(relationship: &Relationship) -> Json {
    json!({
        "element": "relationship",
        "id": relationship.id,
        "type": relationship.rel_type,
        "start": relationship.start,
        "end": relationship.end,
        "properties": object(&relationship.properties),
    })
}
