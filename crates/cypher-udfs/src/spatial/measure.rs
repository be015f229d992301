//! `point.distance` and `point.withinBBox`. Both are null for points of different systems.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Float64Array};

use super::Point;
use crate::error::Result;
use crate::kernel::{Column, Input};
use crate::temporal::Layout;

/// The radius that Neo4j uses, in metres: that of the equator.
const EARTH_RADIUS: f64 = 6_378_140.0;

impl Point {
    /// The straight distance between Cartesian points. Between geographic ones, the metres along a great circle at
    /// their mean height, combined with the difference of their heights.
    #[inline]
    pub(crate) fn distance(&self, other: &Self) -> Option<f64> {
        (self.crs == other.crs).then_some(())?;
        let ([x1, y1, z1], [x2, y2, z2]) = (self.coordinates, other.coordinates);
        if !self.is_geographic() {
            return Some(((x2 - x1).powi(2) + (y2 - y1).powi(2) + (z2 - z1).powi(2)).sqrt());
        }
        let [x1, y1, x2, y2] = [x1, y1, x2, y2].map(f64::to_radians);
        let haversine = |angle: f64| (angle / 2.0).sin().powi(2);
        // Between antipodes, rounding can take it above 1.
        let of_angle = (haversine(y2 - y1) + y1.cos() * y2.cos() * haversine(x2 - x1)).min(1.0);
        let arc = (EARTH_RADIUS + (z1 + z2) / 2.0) * (2.0 * of_angle.sqrt().atan2((1.0 - of_angle).sqrt()));
        Some(if z1 == z2 { arc.abs() } else { (arc.powi(2) + (z2 - z1).powi(2)).sqrt() })
    }

    /// The edges belong to the box. A geographic box whose left edge is east of its right one crosses the date line.
    #[inline]
    pub(crate) fn is_within(&self, lower_left: &Self, upper_right: &Self) -> Option<bool> {
        (self.crs == lower_left.crs && self.crs == upper_right.crs).then_some(())?;
        let (own, lower, upper) = (self.coordinates, lower_left.coordinates, upper_right.coordinates);
        let is_between = |axis: usize| (lower[axis]..=upper[axis]).contains(&own[axis]);
        let wraps = self.is_geographic() && lower[0] > upper[0];
        Some(if wraps { own[0] >= lower[0] || own[0] <= upper[0] } else { is_between(0) } && (1..3).all(is_between))
    }
}

pub(crate) fn distances(input: &Input) -> Result<ArrayRef> {
    let (from, to) = (points(&input.args[0])?, points(&input.args[1])?);
    input.budget.spend(input.rows)?;
    Ok(Arc::new((0..input.rows).map(|row| from(row)?.distance(&to(row)?)).collect::<Float64Array>()))
}

pub(crate) fn within_boxes(input: &Input) -> Result<ArrayRef> {
    let (point, lower, upper) = (points(&input.args[0])?, points(&input.args[1])?, points(&input.args[2])?);
    let is_within = |row| point(row)?.is_within(&lower(row)?, &upper(row)?);
    Ok(Arc::new((0..input.rows).map(is_within).collect::<BooleanArray>()))
}

fn points(column: &Column) -> Result<impl Fn(usize) -> Option<Point>> {
    let read = Point::reader(column.array.as_ref())?;
    Ok(move |row| read(column.at(row)))
}
