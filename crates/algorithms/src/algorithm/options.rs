//! Reads and checks the arguments of an algorithm.

use std::fmt::Display;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type, Int64Type};
use datafusion::common::{DataFusionError, Result};

use crate::{Algorithm, Arguments, Procedure, Subgraph, invalid};

pub(super) struct Options<'a> {
    algorithm: Algorithm,
    arguments: &'a Arguments<'a>,
    graph: &'a Subgraph,
}

impl<'a> Options<'a> {
    pub fn new(algorithm: Algorithm, arguments: &'a Arguments, graph: &'a Subgraph) -> Result<Self> {
        let is_known = |name: &&String| algorithm.parameters().iter().any(|(known, _)| known == name);
        match arguments.names().iter().find(|name| !is_known(name)) {
            Some(name) => Err(invalid(format!("{} has no option `{name}`", algorithm.name()))),
            None => Ok(Self { algorithm, arguments, graph }),
        }
    }

    pub fn wrong(&self, name: &str, wanted: impl Display, found: impl Display) -> DataFusionError {
        invalid(format!("`{name}` of {} must be {wanted}, not {found}", self.algorithm.name()))
    }

    /// The value as `to`, if its type `fits`.
    fn get(&self, name: &str, to: &DataType, fits: fn(&DataType) -> bool) -> Result<Option<ArrayRef>> {
        match self.arguments.get(name) {
            Some(value) if !fits(value.data_type()) => Err(self.wrong(name, to, value.data_type())),
            value => Ok(value.map(|value| cast(&value, to)).transpose()?),
        }
    }

    /// A number from 0 to `most`.
    pub fn float(&self, name: &str, default: f64, most: f64) -> Result<f64> {
        let value = self.get(name, &DataType::Float64, DataType::is_numeric)?;
        match value.map_or(default, |value| value.as_primitive::<Float64Type>().value(0)) {
            value if (0.0..=most).contains(&value) => Ok(value),
            value if most.is_finite() => Err(self.wrong(name, format!("from 0 to {most:?}"), format!("{value:?}"))),
            value => Err(self.wrong(name, "at least 0", format!("{value:?}"))),
        }
    }

    fn integer(&self, name: &str) -> Result<Option<i64>> {
        let value = self.get(name, &DataType::Int64, DataType::is_integer)?;
        Ok(value.map(|value| value.as_primitive::<Int64Type>().value(0)))
    }

    /// A positive integer.
    pub fn count(&self, name: &str, default: usize) -> Result<usize> {
        match self.integer(name)? {
            None => Ok(default),
            Some(count @ 1..) => Ok(usize::try_from(count).unwrap_or(usize::MAX)),
            Some(other) => Err(self.wrong(name, "at least 1", other)),
        }
    }

    pub fn seed(&self) -> Result<u64> {
        Ok(self.integer("seed")?.unwrap_or(0) as u64)
    }

    pub fn text(&self, name: &str) -> Result<Option<String>> {
        let value = self.get(name, &DataType::Utf8, DataType::is_string)?;
        Ok(value.map(|value| value.as_string::<i32>().value(0).to_owned()))
    }

    /// `None` for a null, or a node that is not in the graph.
    pub fn node(&self, name: &str) -> Result<Option<u32>> {
        if !self.arguments.names().iter().any(|given| given == name) {
            return Err(invalid(format!("{} needs the argument `{name}`", self.algorithm.name())));
        }
        let numbers = self.arguments.get(name).map(|id| self.graph.numbers(&id)).transpose()?;
        Ok(numbers.and_then(|numbers| numbers.iter().next().flatten()))
    }

    /// Each node of a list once, without its nulls. It is empty only if no list is given.
    pub fn nodes(&self, name: &str) -> Result<Vec<u32>> {
        let Some(value) = self.arguments.get(name) else {
            let is_given = self.arguments.names().iter().any(|given| given == name);
            return if is_given {
                Err(self.wrong(name, "a list of at least one node", "null"))
            } else {
                Ok(Vec::new())
            };
        };
        let ids = value.as_list_opt::<i32>().ok_or_else(|| self.wrong(name, "a list", value.data_type()))?.value(0);
        if ids.logical_null_count() == ids.len() {
            return Err(self.wrong(name, "a list of at least one node", "an empty one"));
        }
        let numbers = self.graph.numbers(&ids)?;
        if numbers.null_count() > ids.null_count() {
            return Err(invalid(format!("`{name}` of {} has a node that is not in `nodes`", self.algorithm.name())));
        }
        let mut nodes: Vec<u32> = numbers.iter().flatten().collect();
        nodes.sort_unstable();
        nodes.dedup();
        Ok(nodes)
    }
}
