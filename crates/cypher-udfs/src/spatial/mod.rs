//! Points in the plane, in space and on the Earth.

mod component;
mod construct;
mod layout;
mod measure;

use std::fmt;
use std::hash::{Hash, Hasher};

pub(crate) use component::{component, component_array, component_type, is_in_every_point};
pub(crate) use construct::{check_keys, construct, construct_kernel};
pub(crate) use measure::{distances, within_boxes};

use crate::error::Result;
use crate::{CypherError, Value};

/// Two or three finite coordinates in a coordinate reference system.
///
/// | SRID | System | Coordinates |
/// |---|---|---|
/// | 7203 | `cartesian` | x, y |
/// | 9157 | `cartesian-3d` | x, y, z |
/// | 4326 | `wgs-84` | longitude, latitude, in degrees |
/// | 4979 | `wgs-84-3d` | longitude, latitude, and height in metres |
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Point {
    crs: Crs,
    /// The third is zero in two dimensions. None is a negative zero, so equal points have equal bits.
    coordinates: [f64; 3],
}

/// A coordinate reference system, numbered by its SRID.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Crs {
    Wgs84 = 4326,
    Wgs84In3d = 4979,
    Cartesian = 7203,
    CartesianIn3d = 9157,
}

impl Point {
    /// The point with these coordinates in the system `srid`. A longitude is wrapped to between -180 and 180.
    ///
    /// An unknown system, the wrong number of coordinates, a NaN, an infinity and a latitude beyond a pole are errors.
    pub fn new(srid: u32, coordinates: &[f64]) -> Result<Self, CypherError> {
        Self::in_system(Crs::numbered(srid.into())?, coordinates)
    }

    /// The number of its coordinate reference system.
    pub fn srid(&self) -> u32 {
        self.crs as u32
    }

    /// x, y and maybe z; or the longitude, the latitude and maybe the height.
    pub fn coordinates(&self) -> &[f64] {
        &self.coordinates[..self.crs.dimensions()]
    }

    #[inline]
    fn in_system(crs: Crs, coordinates: &[f64]) -> Result<Self> {
        let [mut x, y, z] = match (coordinates, crs.dimensions()) {
            (&[x, y], 2) => [x, y, 0.0],
            (&[x, y, z], 3) => [x, y, z],
            (given, needed) => {
                let message = format!("A point in '{}' has {needed} coordinates, not {}", crs.name(), given.len());
                return Err(CypherError::wrong_value(message));
            }
        };
        if let Some(wrong) = [x, y, z].into_iter().find(|coordinate| !coordinate.is_finite()) {
            return Err(CypherError::wrong_value(format!("A point's coordinates must be finite, not {wrong}")));
        }
        if crs.is_geographic() && y.abs() > 90.0 {
            return Err(CypherError::wrong_value(format!("A latitude must be between -90 and 90, not {y}")));
        }
        if crs.is_geographic() && x.abs() > 180.0 {
            x %= 360.0;
            x -= if x.abs() > 180.0 { 360.0_f64.copysign(x) } else { 0.0 };
        }
        Ok(Self { crs, coordinates: [x + 0.0, y + 0.0, z + 0.0] })
    }

    pub(crate) fn crs_name(&self) -> &'static str {
        self.crs.name()
    }

    pub(crate) fn is_geographic(&self) -> bool {
        self.crs.is_geographic()
    }

    /// The coordinates under the names that every system has for them.
    pub(crate) fn axes(&self) -> impl Iterator<Item = (&'static str, f64)> {
        ["x", "y", "z"].into_iter().zip(self.coordinates().iter().copied())
    }
}

impl Eq for Point {}

impl Hash for Point {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.srid(), self.coordinates.map(f64::to_bits)).hash(state);
    }
}

/// Writes the call of `point()` that gives it.
impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("point({")?;
        self.axes().try_for_each(|(axis, coordinate)| write!(f, "{axis}: {}, ", Value::Float(coordinate)))?;
        write!(f, "crs: '{}'}})", self.crs.name())
    }
}

impl Crs {
    const ALL: [Self; 4] = [Self::Wgs84, Self::Wgs84In3d, Self::Cartesian, Self::CartesianIn3d];

    #[inline]
    fn numbered(srid: i64) -> Result<Self> {
        let unknown = || CypherError::wrong_value(format!("Unknown SRID {srid}: expected 4326, 4979, 7203 or 9157"));
        Self::ALL.into_iter().find(|crs| *crs as i64 == srid).ok_or_else(unknown)
    }

    fn named(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|crs| crs.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let known = "'wgs-84', 'wgs-84-3d', 'cartesian' or 'cartesian-3d'";
            CypherError::wrong_value(format!("Unknown coordinate reference system '{name}': expected {known}"))
        })
    }

    fn name(self) -> &'static str {
        match self {
            Self::Wgs84 => "wgs-84",
            Self::Wgs84In3d => "wgs-84-3d",
            Self::Cartesian => "cartesian",
            Self::CartesianIn3d => "cartesian-3d",
        }
    }

    fn dimensions(self) -> usize {
        if matches!(self, Self::Wgs84 | Self::Cartesian) { 2 } else { 3 }
    }

    fn is_geographic(self) -> bool {
        matches!(self, Self::Wgs84 | Self::Wgs84In3d)
    }
}
