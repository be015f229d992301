//! `point(map)`.

use std::collections::BTreeMap;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::NullBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type, Int64Type};

use super::{Crs, Point};
use crate::error::Result;
use crate::kernel::{Input, Kernel};
use crate::temporal::Layout;
use crate::{CypherError, ErrorKind, Type, Value};

const COORDINATES: [&str; 6] = ["x", "y", "z", "longitude", "latitude", "height"];
const NEEDS_COORDINATES: &str = "A point needs either `x` and `y`, or `longitude` and `latitude`";

/// What a map says of a point. Its other keys are ignored, so that a node can stand for it.
#[derive(Default)]
struct Description<'a> {
    /// In the order of [`COORDINATES`].
    coordinates: [Option<f64>; 6],
    crs: Option<&'a str>,
    srid: Option<i64>,
}

#[derive(Clone, Copy)]
enum Key {
    Coordinate(usize),
    Crs,
    Srid,
}

impl Key {
    fn named(name: &str) -> Option<Self> {
        let is = |known: &str| known.eq_ignore_ascii_case(name);
        let other = || is("crs").then_some(Self::Crs).or(is("srid").then_some(Self::Srid));
        COORDINATES.into_iter().position(is).map(Self::Coordinate).or_else(other)
    }

    fn takes(self, ty: &Type) -> bool {
        match self {
            Self::Coordinate(_) => ty.is_number(),
            Self::Crs => *ty == Type::String,
            Self::Srid => *ty == Type::Integer,
        }
    }
}

impl Description<'_> {
    #[inline]
    fn point(&self) -> Result<Point> {
        let (is_geographic, x, y, z) = match self.coordinates {
            [Some(x), Some(y), z, ..] => (false, x, y, z),
            [_, _, z, Some(longitude), Some(latitude), height] => (true, longitude, latitude, z.or(height)),
            _ => return Err(CypherError::wrong_value(NEEDS_COORDINATES)),
        };
        let crs = match (self.crs, self.srid, is_geographic, z) {
            (Some(_), Some(_), ..) => return Err(CypherError::wrong_value("A point takes `crs` or `srid`, not both")),
            (Some(name), ..) => Crs::named(name)?,
            (_, Some(srid), ..) => Crs::numbered(srid)?,
            (.., true, None) => Crs::Wgs84,
            (.., true, Some(_)) => Crs::Wgs84In3d,
            (.., false, None) => Crs::Cartesian,
            (.., false, Some(_)) => Crs::CartesianIn3d,
        };
        if is_geographic && !crs.is_geographic() {
            return Err(CypherError::wrong_value(format!("A point in '{}' has no latitude; give x and y", crs.name())));
        }
        z.map_or_else(|| Point::in_system(crs, &[x, y]), |z| Point::in_system(crs, &[x, y, z]))
    }
}

/// Refuses a map whose keys can describe no point, as `{lat: 1, lon: 2}`.
pub(crate) fn check_keys(types: &[Type]) -> Result<()> {
    let [Type::Map(entries)] = types else { return Ok(()) };
    let has = |wanted: &str| entries.iter().any(|(key, _)| key.eq_ignore_ascii_case(wanted));
    if (has("x") && has("y")) || (has("longitude") && has("latitude")) {
        return Ok(());
    }
    Err(CypherError::new(ErrorKind::SyntaxError, "InvalidArgumentValue", NEEDS_COORDINATES))
}

/// `None` if the map holds a null.
pub(crate) fn construct(entries: &BTreeMap<String, Value>) -> Result<Option<Point>> {
    if entries.values().any(Value::is_null) {
        return Ok(None);
    }
    let mut description = Description::default();
    for (name, value) in entries {
        match (Key::named(name), value) {
            (None, _) => {}
            (Some(Key::Coordinate(at)), Value::Integer(_) | Value::Float(_)) => {
                description.coordinates[at] = value.as_f64();
            }
            (Some(Key::Crs), Value::String(crs)) => description.crs = Some(crs),
            (Some(Key::Srid), Value::Integer(srid)) => description.srid = Some(*srid),
            _ => return Err(CypherError::wrong_type(format!("A point's `{name}` cannot be a {}", value.type_name()))),
        }
    }
    description.point().map(Some)
}

pub(crate) fn construct_kernel(types: &[Type]) -> Option<Kernel> {
    let [Type::Map(entries)] = types else { return None };
    entries.iter().all(|(name, ty)| Key::named(name).is_some_and(|key| key.takes(ty))).then_some(from_columns)
}

fn from_columns(input: &Input) -> Result<ArrayRef> {
    let maps = input.args[0].array.as_struct();
    let (mut nulls, mut coordinates, mut crs, mut srid) = (maps.nulls().cloned(), Vec::new(), None, None);
    for (field, column) in maps.fields().iter().zip(maps.columns()) {
        nulls = NullBuffer::union(nulls.as_ref(), column.nulls());
        match Key::named(field.name()) {
            Some(Key::Coordinate(at)) => {
                coordinates.push((at, cast(column, &DataType::Float64)?.as_primitive::<Float64Type>().clone()));
            }
            Some(Key::Crs) => crs = Some(column.as_string::<i32>()),
            Some(Key::Srid) => srid = Some(column.as_primitive::<Int64Type>()),
            None => {}
        }
    }
    let mut points = input.budget.allocate(maps.len())?;
    for row in 0..maps.len() {
        let (crs, srid) = (crs.map(|crs| crs.value(row)), srid.map(|srid| srid.value(row)));
        let mut description = Description { crs, srid, ..Description::default() };
        coordinates.iter().for_each(|(at, column)| description.coordinates[*at] = Some(column.value(row)));
        let is_null = nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
        points.push(if is_null { None } else { Some(description.point()?) });
    }
    Ok(Point::to_array(points))
}
