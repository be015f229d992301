//! `SHOW`, and the procedures that describe the graph in the forms that Neo4j's tools expect.
//!
//! Each is a function from a [`Survey`] to rows. What the schema cannot tell, such as the labels that a relationship
//! really connects, is counted by subqueries, whose results are that function's arguments.
//!
//! ```text
//! CALL apoc.meta.graph($config)   =>   Unwind apoc.meta.graph($config, [COLLECT { <counts of a table> }, ...]) AS row
//! ```

mod apoc;
mod census;
mod db_schema;
mod indexes;
mod routines;
mod show;
mod virtual_elements;

use std::sync::Arc;

use datafusion_cypher_parser::ast::{ProcedureCall, Yield};
use datafusion_cypher_udfs::{Function, Procedure, Type, Value};

use super::Result;
use super::binder::Binder;
use super::errors::{self, At};
use super::expr::item_type;
use crate::plan::{Expr, Step, Var};
use census::{Census, Depth};
use indexes::ListedIndex;
use routines::Routines;
pub(super) use show::is_show;
pub(super) use virtual_elements::{ANY_FUNCTIONS, is_virtual};

type Rows = Vec<Vec<Value>>;

type IsYielded<'a> = &'a dyn Fn(&str) -> bool;

/// A procedure that describes the graph or the engine.
struct Report {
    name: &'static str,
    description: &'static str,
    takes_config: bool,
    columns: &'static [(&'static str, Column)],
    /// What it must find out in the data, if the query yields the columns for which the test holds.
    reads: fn(IsYielded) -> Reads,
    rows: fn(&Survey, &Value) -> Result<Rows>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reads {
    Nothing,
    Census(Depth),
    /// The length of each vector index's vectors.
    Dimensions,
}

#[derive(Clone, Copy)]
enum Column {
    Boolean,
    Integer,
    Float,
    String,
    Strings,
    Any,
    Nodes,
    Relationships,
}

/// All that reports are made from.
#[derive(Clone)]
struct Survey {
    census: Census,
    indexes: Vec<ListedIndex>,
    routines: Routines,
}

fn reports() -> impl Iterator<Item = &'static Report> {
    apoc::REPORTS.iter().chain(db_schema::REPORTS)
}

/// The names of the procedures here.
pub(super) fn report_names() -> impl Iterator<Item = &'static str> {
    reports().map(|report| report.name)
}

impl Binder<'_> {
    /// Adds the steps that give the rows, and returns the outputs. `None` if the procedure is none of these.
    pub fn report_rows(&mut self, call: &ProcedureCall, steps: &mut Vec<Step>) -> Result<Option<Vec<(String, Var)>>> {
        let Some(report) = reports().find(|report| report.name == call.name.node) else { return Ok(None) };
        let config = match call.arguments.as_deref().unwrap_or_default() {
            [] => Expr::literal(Value::Null),
            [config] if report.takes_config => match self.expr(config)? {
                config @ Expr { ty: Type::Map(_) | Type::Any | Type::Null, .. } => config,
                other => return Err(errors::wrong_type("a map of options", other.ty)).at(&config.span),
            },
            given => return Err(errors::argument_count(report.name, report.takes_config.into(), given.len())),
        };
        self.report(report, report.columns.len(), call, config, steps).map(Some)
    }

    /// Its outputs are the first `width` columns.
    fn report(
        &mut self,
        report: &'static Report,
        width: usize,
        call: &ProcedureCall,
        argument: Expr,
        steps: &mut Vec<Step>,
    ) -> Result<Vec<(String, Var)>> {
        let columns = &report.columns[..width];
        let reads = (report.reads)(&|column| match &call.yields {
            Some(Yield::Items { items, .. }) => items.iter().any(|item| item.field.node == column),
            _ => columns.iter().any(|(name, _)| *name == column),
        });
        let schema = self.catalog.schema;
        let mut survey =
            Survey { census: Census::default(), indexes: indexes::list(schema), routines: self.routines() };
        let queries = match reads {
            Reads::Nothing => Vec::new(),
            Reads::Census(depth) => self.census_queries(depth, &mut survey.census)?,
            Reads::Dimensions => self.dimension_queries(&survey.indexes)?,
        };
        let body = move |arguments: &[Value]| {
            let (mut survey, results) = (survey.clone(), items(&arguments[1]));
            match reads {
                Reads::Nothing => {}
                Reads::Census(_) => survey.census.complete(results),
                Reads::Dimensions => indexes::complete(&mut survey.indexes, results),
            }
            let mut rows = (report.rows)(&survey, &arguments[0])?;
            rows.iter_mut().for_each(|row| row.truncate(width));
            Ok(rows)
        };
        let inputs = ["config", "counts"].map(|name| (name.to_owned(), Type::Any)).into();
        let outputs = columns.iter().map(|(name, column)| (name.to_string(), column.ty())).collect();
        let procedure = Function::Procedure(Arc::new(Procedure::new(report.name, inputs, outputs, body)));
        let results = self.list(queries)?;
        let rows = self.call(procedure, vec![argument, results])?;
        let row = self.declare(report.name, item_type(&rows));
        steps.push(Step::Unwind(row, rows));
        let output = |(name, _): &(&str, Column)| {
            let value = self.call(Function::Field(name.to_string()), vec![self.var(row)])?;
            Ok((name.to_string(), self.define(name, value, steps)))
        };
        columns.iter().map(output).collect()
    }
}

impl Column {
    fn ty(self) -> Type {
        match self {
            Self::Boolean => Type::Boolean,
            Self::Integer => Type::Integer,
            Self::Float => Type::Float,
            Self::String => Type::String,
            Self::Strings => Type::list(Type::String),
            Self::Any => Type::Any,
            Self::Nodes => Type::list(Type::NodeRecord(Arc::new(Type::Any))),
            Self::Relationships => Type::list(Type::RelationshipRecord(Arc::new(Type::Any))),
        }
    }
}

/// None, if it is no list.
fn items(list: &Value) -> &[Value] {
    if let Value::List(items) = list { items } else { &[] }
}

fn strings<'a>(names: impl IntoIterator<Item = &'a String>) -> Value {
    Value::List(names.into_iter().cloned().map(Value::from).collect())
}

/// A row of anything that converts to values.
macro_rules! row {
    ($($value:expr),* $(,)?) => { vec![$(datafusion_cypher_udfs::Value::from($value)),*] };
}

/// The entries of a map, from anything that converts to values.
macro_rules! entries {
    ($($key:literal: $value:expr),* $(,)?) => {
        std::collections::BTreeMap::from([$(($key.to_owned(), datafusion_cypher_udfs::Value::from($value))),*])
    };
}
use {entries, row};
