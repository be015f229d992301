//! Finds the type that holds all the values of each member.

use std::collections::BTreeSet;

use arrow::datatypes::{DataType, Field, Fields};
use indexmap::IndexMap;
use serde_json::{Map, Value};

/// What the values seen so far at one place have in common.
#[derive(Default)]
enum Shape {
    #[default]
    Unknown,
    Scalar(DataType),
    List(Box<Shape>),
    Object(Members),
}

#[derive(Default)]
pub(super) struct Members(IndexMap<String, Shape>);

impl Members {
    /// Fails with the name of a member that no type can hold.
    pub fn observe(&mut self, object: &Map<String, Value>, mixed: &mut BTreeSet<String>) -> Result<(), String> {
        for (name, value) in object {
            match self.0.get_mut(name) {
                Some(shape) => shape.observe(name, value, mixed)?,
                None => self.0.entry(name.clone()).or_default().observe(name, value, mixed)?,
            }
        }
        Ok(())
    }

    pub fn fields(&self) -> Fields {
        self.0.iter().map(|(name, shape)| Field::new(name, shape.data_type(), true)).collect()
    }
}

impl Shape {
    fn observe(&mut self, name: &str, value: &Value, mixed: &mut BTreeSet<String>) -> Result<(), String> {
        if matches!(self, Self::Unknown) {
            *self = match value {
                Value::Null => Self::Unknown,
                Value::Array(_) => Self::List(Box::default()),
                Value::Object(_) => Self::Object(Members::default()),
                scalar => Self::Scalar(scalar_type(scalar)),
            };
        }
        match (self, value) {
            (_, Value::Null) => Ok(()),
            (Self::List(shape), Value::Array(items)) => {
                items.iter().try_for_each(|item| shape.observe(name, item, mixed))
            }
            (Self::Object(members), Value::Object(object)) => members.observe(object, mixed),
            (Self::Scalar(seen), Value::Bool(_) | Value::Number(_) | Value::String(_)) => {
                let next = scalar_type(value);
                if next != *seen && next.is_numeric() && seen.is_numeric() {
                    *seen = DataType::Float64;
                } else if next != *seen {
                    mixed.insert(name.to_owned());
                    *seen = DataType::Utf8;
                }
                Ok(())
            }
            _ => Err(name.to_owned()),
        }
    }

    fn data_type(&self) -> DataType {
        match self {
            Self::Unknown => DataType::Null,
            Self::Scalar(data_type) => data_type.clone(),
            Self::List(item) => DataType::new_list(item.data_type(), true),
            Self::Object(members) => DataType::Struct(members.fields()),
        }
    }
}

fn scalar_type(value: &Value) -> DataType {
    match value {
        Value::Bool(_) => DataType::Boolean,
        Value::Number(number) if number.is_i64() => DataType::Int64,
        Value::Number(number) if number.is_f64() => DataType::Float64,
        // Also integers too large for Cypher, which a float would round.
        _ => DataType::Utf8,
    }
}
