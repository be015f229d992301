//! `point`, `point.distance` and `point.withinBBox`.

use super::definition::{Accepts, Definition as D, MAP, body};
use crate::Value::{Map, Null, Point};
use crate::{Type, spatial};

const POINT: Accepts = |ty| *ty == Type::Point;

// As in Neo4j, the measures are null where a value turns out to be no point.
pub(super) const FUNCTIONS: &[D] = &[
    D::new(
        "point",
        &[|ty| MAP(ty) || POINT(ty)],
        |_| Type::Point,
        body! { [Map(entries)] => spatial::construct(entries)?, [Point(point)] => *point },
    )
    .checking(spatial::check_keys)
    .keeping(POINT)
    .with_kernel(spatial::construct_kernel),
    D::new(
        "point.distance",
        &[POINT, POINT],
        |_| Type::Float,
        body! { [Point(from), Point(to)] => from.distance(to), [_, _] => Null },
    )
    .with_kernel(|types| types.iter().all(POINT).then_some(spatial::distances)),
    D::new(
        "point.withinBBox",
        &[POINT, POINT, POINT],
        |_| Type::Boolean,
        body! { [Point(point), Point(lower), Point(upper)] => point.is_within(lower, upper), [_, _, _] => Null },
    )
    .with_kernel(|types| types.iter().all(POINT).then_some(spatial::within_boxes)),
];
