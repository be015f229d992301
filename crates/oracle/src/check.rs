//! What is checked of one query.

use std::fmt;

use datafusion_cypher::{CypherError, Value as Actual};
use itertools::Itertools;

use crate::compare::difference;
use crate::engines::{Engines, Setting, Way};
use crate::interpret::{Answer, Graph, answer};
use crate::tree::{Clause, Expr, Operator, Query};
use crate::value::{Result, Value};

/// A query, with the parameters for its first run and for a second that finds the first's plan in the cache.
#[derive(Debug, Clone)]
pub struct Case {
    pub query: Query,
    pub parameters: [Vec<Value>; 2],
}

#[derive(Debug, Clone, Copy)]
pub enum Check {
    /// The engine gives the interpreter's rows.
    Rows(Way),
    /// The rows for which a condition is true, false and null add up to all rows.
    Parts(Way),
}

pub struct Fault {
    /// The same for faults that probably have one cause.
    pub kind: String,
    pub details: String,
}

pub const WRONG_ROWS: &str = "wrong rows";

impl Case {
    pub fn expected(&self, graph: &Graph) -> Result<[Answer; 2]> {
        Ok([answer(graph, &self.query, &self.parameters[0])?, answer(graph, &self.query, &self.parameters[1])?])
    }
}

impl Check {
    /// The two usual ways come first.
    pub fn all() -> Vec<Self> {
        Way::all().into_iter().map(Self::Rows).chain([Way::INDEXED, Way::JOINS].map(Self::Parts)).collect()
    }

    /// Returns how many queries the engine answered.
    pub fn run(
        self,
        engines: &mut Engines,
        graph: &Graph,
        case: &Case,
        expected: &[Answer; 2],
    ) -> std::result::Result<usize, Fault> {
        match self {
            Self::Rows(way) => rows(way, engines, graph, case, expected),
            Self::Parts(way) => parts(way, engines, case),
        }
    }
}

fn rows(
    way: Way,
    engines: &mut Engines,
    graph: &Graph,
    case: &Case,
    expected: &[Answer; 2],
) -> std::result::Result<usize, Fault> {
    let text = case.query.to_string();
    let runs = if matches!(way.setting, Setting::Without(_)) { 1 } else { 2 };
    for (run, (parameters, expected)) in case.parameters.iter().zip(expected).take(runs).enumerate() {
        let outcome = engines.rows(way, &text, parameters).map_err(Fault::from).and_then(|actual| {
            difference(graph, &expected.rows, &actual)
                .map_or(Ok(()), |details| Err(Fault { kind: WRONG_ROWS.into(), details }))
        });
        outcome.map_err(|fault| Fault { details: format!("run {}:\n{}", run + 1, fault.details), ..fault })?;
    }
    Ok(runs)
}

/// Takes the query up to its last `MATCH ... WHERE`. The interpreter has no part in this.
fn parts(way: Way, engines: &mut Engines, case: &Case) -> std::result::Result<usize, Fault> {
    let clauses = &case.query.parts[0];
    let last = clauses.iter().enumerate().rev().find_map(|(position, clause)| match clause {
        Clause::Match { optional: false, paths, filter: Some(filter) } => Some((&clauses[..position], paths, filter)),
        _ => None,
    });
    let Some((earlier, paths, condition)) = last else { return Ok(0) };
    let negated = condition.clone().then(Operator::Not);
    let mut count = |filter: Option<Expr>| {
        let last = Clause::Match { optional: false, paths: paths.clone(), filter };
        let text = format!("{} RETURN count(*)", earlier.iter().chain([&last]).format(" "));
        match engines.rows(way, &text, &case.parameters[0])?.concat().as_slice() {
            [Actual::Integer(count)] => Ok(*count),
            other => Err(Fault { kind: WRONG_ROWS.into(), details: format!("{text} gave {other:?}") }),
        }
    };
    let (whole, yes) = (count(None)?, count(Some(condition.clone()))?);
    let (no, null) = (count(Some(negated.clone()))?, count(Some(negated.then(Operator::IsNull)))?);
    if yes + no + null == whole {
        return Ok(4);
    }
    Err(Fault {
        kind: WRONG_ROWS.into(),
        details: format!("{condition}: {yes} true, {no} false and {null} null of {whole}"),
    })
}

impl From<CypherError> for Fault {
    fn from(error: CypherError) -> Self {
        // Names and numbers come late in a message, and vary while a query shrinks.
        let words =
            error.message().split_whitespace().filter(|word| word.chars().all(char::is_alphabetic)).take(7).join(" ");
        let message: String = error.message().chars().take(600).collect();
        Self {
            kind: format!("{} {words}", error.kind()),
            details: format!("{} ({}): {message}", error.kind(), error.code()),
        }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rows(way) => way.fmt(f),
            Self::Parts(way) => write!(f, "{way}, the parts of a condition"),
        }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.query.to_string();
        f.write_str(&text)?;
        for (number, (first, second)) in self.parameters[0].iter().zip(&self.parameters[1]).enumerate() {
            if text.contains(&format!("$p{number}")) {
                write!(f, "\n$p{number} = {first}, then {second}")?;
            }
        }
        Ok(())
    }
}
