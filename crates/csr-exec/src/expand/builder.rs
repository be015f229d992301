//! Describes an expansion and turns it into a logical plan.

use arrow::datatypes::{DataType, Field};
use datafusion::common::Result;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion_cypher_exec::operator::{Keep, Shape, column, id_column};

use super::{Adjacent, ExpandOperator, LegPlan, Mode, Other};
use crate::Hop;
use crate::pinning::Pins;
use crate::store::Hops;

/// Follows relationships from an id column to a target node.
///
/// A match is a target with one relationship for each [`Leg`]. A null id has no relationships, differs
/// from everything and is adjacent to nothing. As rows, the output has the input's columns, then the
/// new target, then the named relationships.
#[derive(Debug, Clone)]
pub struct Expand {
    legs: Vec<Leg>,
    new_target: Option<String>,
    bound_target: Option<String>,
    target_differs: Vec<String>,
    adjacent: Vec<(String, Vec<Hop>, bool)>,
    output: ExpandOutput,
    keep: Keep,
}

/// One relationship from the node in an id column to the target of an [`Expand`].
#[derive(Debug, Clone)]
pub struct Leg {
    from: String,
    hops: Vec<Hop>,
    relationship: Option<String>,
    differs: Vec<String>,
}

/// What an [`Expand`] gives for its matches. Only `Rows` outputs the target and the relationships.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExpandOutput {
    /// One row for each match.
    Rows,
    /// Each input row with its number of matches. It is an error if that overflows.
    Count {
        /// The new Int64 column. It replaces an input column of this name.
        name: String,
        /// An Int64 input column to multiply the number by.
        weight: Option<String>,
        /// What becomes of a row without a match.
        unmatched: Unmatched,
    },
    /// The input rows that have a match.
    Matched,
    /// The input rows that have no match.
    NotMatched,
    /// Each input row, with a Boolean column of this name that says whether it has a match.
    Exists(String),
}

/// How a row without a match is counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Unmatched {
    /// It is dropped, as an inner join does.
    Drop,
    /// It counts as 0.
    Zero,
    /// It counts as 1, the number of rows that an outer join gives.
    One,
}

impl Leg {
    /// A leg over any of these hops, from the id column `from`.
    pub fn new(from: impl Into<String>, hops: Vec<Hop>) -> Self {
        Self { from: from.into(), hops, relationship: None, differs: Vec::new() }
    }

    /// Adds the relationship as a new column.
    pub fn relationship(mut self, name: impl Into<String>) -> Self {
        self.relationship = Some(name.into());
        self
    }

    /// Requires the relationship to differ from each of these: input columns, or the relationships of earlier legs.
    pub fn relationship_differs_from(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.differs.extend(columns.into_iter().map(Into::into));
        self
    }
}

impl Expand {
    /// Gives a row for each relationship of `leg`, to any target.
    pub fn new(leg: Leg) -> Self {
        Self {
            legs: vec![leg],
            new_target: None,
            bound_target: None,
            target_differs: Vec::new(),
            adjacent: Vec::new(),
            output: ExpandOutput::Rows,
            keep: Keep::default(),
        }
    }

    /// Adds a leg that must reach the same target.
    pub fn intersect(mut self, leg: Leg) -> Self {
        self.legs.push(leg);
        self
    }

    /// Adds the target as a new column.
    pub fn to_new(mut self, name: impl Into<String>) -> Self {
        self.new_target = Some(name.into());
        self
    }

    /// Requires the target to be the node in this input column.
    pub fn to_bound(mut self, column: impl Into<String>) -> Self {
        self.bound_target = Some(column.into());
        self
    }

    /// Requires the target to differ from the nodes in these input columns.
    pub fn target_differs_from(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.target_differs.extend(columns.into_iter().map(Into::into));
        self
    }

    /// Requires that one of `hops` leads from the node in `column` to the target. How many do is not counted.
    pub fn adjacent_to(mut self, column: impl Into<String>, hops: Vec<Hop>) -> Self {
        self.adjacent.push((column.into(), hops, true));
        self
    }

    /// Requires that none of `hops` leads from the node in `column` to the target.
    pub fn not_adjacent_to(mut self, column: impl Into<String>, hops: Vec<Hop>) -> Self {
        self.adjacent.push((column.into(), hops, false));
        self
    }

    /// Sets what is given for the matches.
    pub fn output(mut self, output: ExpandOutput) -> Self {
        self.output = output;
        self
    }

    /// Outputs only these columns.
    pub fn keep(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.keep = Keep::only(names);
        self
    }

    /// The plan that expands the rows of `input`.
    pub fn build(self, input: LogicalPlan) -> Result<LogicalPlan> {
        let description = self.describe();
        let Self { legs: leg_list, mut keep, .. } = self;
        let mut arguments: Vec<Expr> = Vec::new();
        let mut argument = |name: &str| {
            arguments.push(id_column(&input, name)?);
            Result::<usize>::Ok(arguments.len() - 1)
        };

        let mut own = Vec::new();
        let lists_rows = self.output == ExpandOutput::Rows;
        let mut add_ids = |name: &Option<String>| {
            let name = name.as_ref().filter(|name| lists_rows && keep.wants(name));
            own.extend(name.map(|name| Field::new(name, DataType::UInt64, false)));
            name.is_some()
        };
        let outputs_target = add_ids(&self.new_target);

        let mut legs = Vec::new();
        for (position, leg) in leg_list.iter().enumerate() {
            let differs = leg.differs.iter().map(|name| {
                match leg_list[..position].iter().position(|earlier| earlier.relationship.as_ref() == Some(name)) {
                    Some(earlier) => Ok(Other::Leg(earlier)),
                    None => argument(name).map(Other::Argument),
                }
            });
            legs.push(LegPlan {
                differs: differs.collect::<Result<_>>()?,
                from: argument(&leg.from)?,
                hops: Hops::new(leg.hops.clone()),
                outputs_relationship: add_ids(&leg.relationship),
            });
        }
        let bound_target = self.bound_target.as_deref().map(&mut argument).transpose()?;
        let target_differs = self.target_differs.iter().map(|name| argument(name)).collect::<Result<_>>()?;
        let adjacent = self
            .adjacent
            .into_iter()
            .map(|(name, hops, wanted)| Ok(Adjacent { from: argument(&name)?, hops: Hops::new(hops), wanted }));
        let adjacent = adjacent.collect::<Result<_>>()?;

        let mode = match self.output {
            ExpandOutput::Rows => Mode::Rows,
            ExpandOutput::Count { name, weight, unmatched } if keep.wants(&name) => {
                let weight = weight.map(|weight| column(&input, &weight, &DataType::Int64)).transpose()?;
                let position = weight.is_some().then_some(arguments.len());
                arguments.extend(weight);
                let columns = input.schema().fields().iter().map(|field| field.name());
                keep = Keep::only(columns.filter(|other| **other != name && keep.wants(other)));
                own.push(Field::new(name, DataType::Int64, true));
                Mode::Count { weight: position, unmatched }
            }
            ExpandOutput::Exists(name) if keep.wants(&name) => {
                own.push(Field::new(name, DataType::Boolean, false));
                Mode::Exists
            }
            ExpandOutput::Matched | ExpandOutput::Count { unmatched: Unmatched::Drop, .. } => {
                Mode::Filter { matched: true }
            }
            ExpandOutput::NotMatched => Mode::Filter { matched: false },
            ExpandOutput::Count { .. } | ExpandOutput::Exists(_) => Mode::Unused,
        };
        let operator =
            ExpandOperator { description, legs, bound_target, outputs_target, target_differs, adjacent, mode };
        operator.into_plan(Shape::new(vec![input], arguments, own, &keep))
    }

    fn describe(&self) -> String {
        let target = self.bound_target.as_deref().or(self.new_target.as_deref()).unwrap_or_default();
        let mut parts = Vec::new();
        for leg in &self.legs {
            let name = leg.relationship.as_deref().unwrap_or_default();
            parts.push(format!("({})-[{name}:{}]-({target})", leg.from, Hops::new(leg.hops.clone())));
            parts.extend(leg.differs.iter().map(|other| format!("[{name}] != [{other}]")));
        }
        parts.extend(self.bound_target.iter().map(|name| format!("bound={name}")));
        parts.extend(self.target_differs.iter().map(|other| format!("({target}) != ({other})")));
        for (from, hops, wanted) in &self.adjacent {
            let test = if *wanted { "exists" } else { "not" };
            parts.push(format!("{test} ({from})-[:{}]-({target})", Hops::new(hops.clone())));
        }
        match &self.output {
            ExpandOutput::Rows => {}
            ExpandOutput::Count { name, weight, unmatched } => {
                parts.push(format!("count={name}, unmatched={unmatched:?}"));
                parts.extend(weight.iter().map(|weight| format!("weight={weight}")));
            }
            ExpandOutput::Matched => parts.push("keep matched".into()),
            ExpandOutput::NotMatched => parts.push("keep unmatched".into()),
            ExpandOutput::Exists(name) => parts.push(format!("exists={name}")),
        }
        parts.join(", ")
    }
}
