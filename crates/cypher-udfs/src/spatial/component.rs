//! `point.x`, `point.latitude` and the other components.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array, StringArray};

use super::Point;
use crate::error::Result;
use crate::kernel::structs::member;
use crate::temporal::Layout;
use crate::{CypherError, Type, Value};

#[derive(Clone, Copy)]
enum Component {
    Srid,
    Crs,
    Coordinate { axis: usize, is_geographic: bool },
}

const COMPONENTS: [(&str, Component); 8] = [
    ("srid", Component::Srid),
    ("crs", Component::Crs),
    ("x", Component::Coordinate { axis: 0, is_geographic: false }),
    ("y", Component::Coordinate { axis: 1, is_geographic: false }),
    ("z", Component::Coordinate { axis: 2, is_geographic: false }),
    ("longitude", Component::Coordinate { axis: 0, is_geographic: true }),
    ("latitude", Component::Coordinate { axis: 1, is_geographic: true }),
    ("height", Component::Coordinate { axis: 2, is_geographic: true }),
];

fn named(name: &str) -> Result<Component> {
    let found = COMPONENTS.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    found.map(|(_, component)| component).ok_or_else(|| {
        let known = COMPONENTS.map(|(known, _)| known).join(", ");
        CypherError::wrong_value(format!("A point has no component `{name}`; it has {known}"))
    })
}

pub(crate) fn component_type(name: &str) -> Result<Type> {
    Ok(match named(name)? {
        Component::Srid => Type::Integer,
        Component::Crs => Type::String,
        Component::Coordinate { .. } => Type::Float,
    })
}

/// Whether reading it cannot fail.
pub(crate) fn is_in_every_point(name: &str) -> bool {
    use Component::{Coordinate, Crs, Srid};
    matches!(named(name), Ok(Srid | Crs | Coordinate { axis: 0 | 1, is_geographic: false }))
}

pub(crate) fn component(point: &Point, name: &str) -> Result<Value> {
    Ok(match named(name)? {
        Component::Srid => point.srid().into(),
        Component::Crs => point.crs_name().into(),
        Component::Coordinate { axis, is_geographic } => coordinate(point, axis, is_geographic, name)?.into(),
    })
}

pub(crate) fn component_array(array: &dyn Array, name: &str) -> Result<ArrayRef> {
    let points = (0..array.len()).map(Point::reader(array)?);
    Ok(match named(name)? {
        Component::Srid => member(array.as_struct(), 0)?,
        Component::Crs => Arc::new(points.map(|point| Some(point?.crs_name())).collect::<StringArray>()),
        Component::Coordinate { axis, is_geographic } => {
            let read = |point: Point| coordinate(&point, axis, is_geographic, name);
            Arc::new(points.map(|point| point.map(read).transpose()).collect::<Result<Float64Array>>()?)
        }
    })
}

fn coordinate(point: &Point, axis: usize, is_geographic: bool, name: &str) -> Result<f64> {
    let found = point.coordinates().get(axis).filter(|_| point.is_geographic() || !is_geographic);
    found.copied().ok_or_else(|| CypherError::wrong_value(format!("A point in '{}' has no `{name}`", point.crs_name())))
}
