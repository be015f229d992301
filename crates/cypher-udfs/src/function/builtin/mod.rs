//! The functions that are called by name.

mod apoc;
mod convert;
mod definition;
mod lists;
mod math;
mod points;
mod random;
mod round;
mod scalars;
mod strings;

use definition::Definition;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::positions::Steps;
use crate::budget::Budget;
use crate::error::Result;
use crate::kernel::Kernel;
use crate::temporal::TemporalFunction;
use crate::vector::VectorFunction;
use crate::{CypherError, Function, Type, Typed, Value};

/// A built-in function that has no variant of its own in [`Function`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Builtin(Family);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Family {
    Scalar(&'static Definition),
    Temporal(TemporalFunction),
    Vector(VectorFunction),
}

static TABLES: [&[Definition]; 6] =
    [convert::FUNCTIONS, lists::FUNCTIONS, math::FUNCTIONS, random::FUNCTIONS, scalars::FUNCTIONS, strings::FUNCTIONS];

impl Builtin {
    /// The functions that take any SQL column and need no clock.
    pub(crate) fn scalars() -> impl Iterator<Item = Self> {
        TABLES.into_iter().flatten().map(Family::Scalar).map(Self)
    }

    pub(super) fn all() -> impl Iterator<Item = Self> {
        let others = TemporalFunction::all().map(Family::Temporal).chain(VectorFunction::all().map(Family::Vector));
        Self::scalars().chain(Self::not_in_sql()).chain(others.map(Self))
    }

    /// SQL has no points, and its own counterparts of APOC's functions.
    pub(crate) fn not_in_sql() -> impl Iterator<Item = Self> {
        points::FUNCTIONS.iter().chain(apoc::TABLES.into_iter().flatten()).map(Family::Scalar).map(Self)
    }

    /// APOC's names for functions that Cypher has too.
    pub(super) fn aliases() -> impl Iterator<Item = &'static str> {
        apoc::ALIASES.into_iter().map(|(alias, _)| alias)
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        let other = || {
            TemporalFunction::named(name)
                .map(Family::Temporal)
                .or_else(|| VectorFunction::named(name).map(Family::Vector))
        };
        let alias = || apoc::ALIASES.into_iter().find(|(alias, _)| alias.eq_ignore_ascii_case(name));
        let defined = Self::scalars().chain(Self::not_in_sql()).find(|known| known.name().eq_ignore_ascii_case(name));
        defined.or_else(|| other().map(Self)).or_else(|| Self::named(alias()?.1))
    }

    pub(crate) fn name(self) -> &'static str {
        match self.0 {
            Family::Scalar(definition) => definition.name,
            Family::Temporal(function) => function.name(),
            Family::Vector(function) => function.name(),
        }
    }

    pub(super) fn is_deterministic(self) -> bool {
        match self.0 {
            Family::Scalar(definition) => !definition.is_random,
            Family::Temporal(function) => function.is_deterministic(),
            Family::Vector(_) => true,
        }
    }

    /// A plan holds what planning evaluates, so that must not be much larger than the query. An argument that is no
    /// constant yet may become one.
    pub(super) fn may_run_in_planning(self, args: &[Typed]) -> bool {
        const SHORT_RANGE: usize = 1024;
        let constants = || args.iter().map(Typed::as_constant).collect::<Option<Vec<_>>>();
        match self.name() {
            "range" => match constants().as_deref() {
                Some([Value::Integer(start), Value::Integer(end)]) => Steps::new(*start, *end, 1),
                Some([Value::Integer(start), Value::Integer(end), Value::Integer(step)]) => {
                    Steps::new(*start, *end, *step)
                }
                _ => return false,
            }
            .is_ok_and(|steps| steps.len <= SHORT_RANGE),
            "replace" => match (args.get(1).and_then(Typed::as_constant), args.get(2).and_then(Typed::as_constant)) {
                (Some(Value::String(old)), Some(Value::String(new))) => new.len() <= old.len(),
                _ => false,
            },
            // Many of these give more than they take, or need quadratic time, and planning has no deadline.
            name if name.starts_with("apoc.") => false,
            _ => self.is_deterministic(),
        }
    }

    pub(super) fn result_type(self, types: &[Type]) -> Result<Type> {
        match self.0 {
            Family::Scalar(definition) => definition.result_type(types),
            Family::Temporal(function) => function.result_type(types),
            Family::Vector(function) => function.result_type(types),
        }
    }

    pub(super) fn call(self, mut args: Vec<Typed>) -> Result<Typed> {
        match (self.0, args.as_slice()) {
            (Family::Temporal(function), _) => function.call(args),
            (Family::Vector(function), _) => function.call(args),
            (Family::Scalar(definition), [arg]) if definition.keeps(&arg.ty) => Ok(args.remove(0)),
            (Family::Scalar(_), _) => Function::Named(self).call_udf(args),
        }
    }

    pub(crate) fn kernel(self, types: &[Type]) -> Option<Kernel> {
        self.definition()?.kernel(types)
    }

    pub(super) fn evaluate(self, args: &[&Value], budget: &Budget) -> Result<Value> {
        let foreign = || CypherError::internal(format!("{} has its own DataFusion function", self.name()));
        self.definition().ok_or_else(foreign)?.evaluate(args, budget)
    }

    fn definition(self) -> Option<&'static Definition> {
        if let Family::Scalar(definition) = self.0 { Some(definition) } else { None }
    }
}

impl Serialize for Builtin {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Builtin {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let name = String::deserialize(input)?;
        Self::named(&name).ok_or_else(|| D::Error::custom(format!("there is no function {name}")))
    }
}
